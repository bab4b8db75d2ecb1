"""What `tessera -record` writes: see src/explain/record.cpp. Fields are in the order of its lists."""

import json
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

from ..language.values import VOID, Type


class Unknown(Exception):
    """The function cannot be validated. The text says why."""


class Aggregate(NamedTuple):
    size: int
    align: int
    length: int
    members: tuple[tuple[int, "AnyType"], ...]  # with their offsets; none if there are too many


AnyType = Type | Aggregate
OTHER = Type("?")  # has no meaning here


@cache
def simple_type(raw: int, pointer_bits: int) -> Type:
    kind, bits, lanes = raw & 7, raw >> 3 & 0x7FFF, raw >> 18
    if kind == 3 and bits == 0:
        return Type("i", pointer_bits, lanes)
    return {0: VOID, 1: Type("i", bits, lanes), 2: Type("f", bits, lanes)}.get(kind, OTHER)


def any_type(raw: Any, pointer_bits: int) -> AnyType:
    if not isinstance(raw, list):
        return OTHER if raw is None else simple_type(raw, pointer_bits)
    size, align, length, members = raw
    return Aggregate(size, align, length, tuple((offset, any_type(each, pointer_bits)) for offset, each in members))


def leaves(of: AnyType, offset: int = 0) -> list[tuple[int, Type]]:
    """The scalars and vectors in it, with their offsets."""
    if isinstance(of, Type):
        if of == OTHER:
            raise Unknown("a value's type has no meaning")
        return [(offset, of)] if of != VOID else []
    if len(of.members) != of.length:
        raise Unknown("an aggregate is too large")
    return [leaf for at, member in of.members for leaf in leaves(member, offset + at)]


class Attributes(NamedTuple):
    zero_extends: bool = False
    sign_extends: bool = False
    is_result: bool = False  # sret
    copied_bytes: int = 0  # byval
    align: int = 0
    is_returned: bool = False
    is_special: bool = False


class Signature(NamedTuple):
    convention: int
    is_variadic: bool
    result: AnyType
    parameters: tuple[AnyType, ...]  # at a call, the types of all its arguments
    fixed: int  # how many of those are not variadic
    result_attributes: Attributes
    attributes: tuple[Attributes, ...]


def signature(raw: Any, pointer_bits: int) -> Signature:
    convention, is_variadic, types, result, attributes = raw
    types = [any_type(each, pointer_bits) for each in types]
    return Signature(convention, is_variadic, types[0], tuple(types[1:]), len(types) - 1, Attributes(*result),
                     tuple(Attributes(*each) for each in attributes))


class Global(NamedTuple):
    name: str
    kind: int
    is_defined: bool
    is_local: bool
    may_be_null: bool
    is_thread_local: bool
    is_constant: bool
    size: int
    align: int
    content: str | None  # of a small constant with no addresses in it, but for its last zeros
    neighbour_of: int | None  # the variable from which the object file fixes its distance
    distance: int


class Module(NamedTuple):
    target: str
    triple: str
    globals: list[Global]


def read_module(line: str) -> Module:
    target, triple, symbols = json.loads(line)
    return Module(target, triple, [Global(*each) for each in symbols])


class Node(NamedTuple):
    op: str
    type: AnyType
    flags: int
    args: list[int]
    imm: int


class Block(NamedTuple):
    phis: list[int]
    body: list[int]
    edges: list[tuple[int, list[int]]]


class Call(NamedTuple):
    signature: Signature
    may_be_last: bool  # the callee does not use the caller's frame
    never_returns: bool
    is_special: bool


@dataclass
class Graph:
    nodes: list[Node]
    blocks: list[Block]
    calls: list[Call]
    allocas: list[tuple[int, int]]  # an element's size, and the alignment
    switches: list[list[tuple[int, int]]]  # each case's constant and edge
    masks: list[list[int]]


def graph(raw: Any, pointer_bits: int) -> Graph:
    nodes, blocks, calls, *rest = raw
    return Graph([Node(op, any_type(of, pointer_bits), *more) for op, of, *more in nodes],
                 [Block(*each) for each in blocks],
                 [Call(signature(first, pointer_bits), *more) for first, *more in calls], *rest)


class Kind(IntEnum):
    NONE, VIRTUAL, PHYSICAL, NUMBER, SYMBOL, SLOT, EDGE = range(7)


class Operand(NamedTuple):
    kind: int
    role: int
    register: str | None
    variant: int
    id: int
    imm: int

    @property
    def is_def(self) -> bool:
        return bool(self.role & 1)


class Inst(NamedTuple):
    name: str
    flags: int
    operands: list[Operand]

    @property
    def is_ordered(self) -> bool:
        return bool(self.flags & 2)


class CodeBlock(NamedTuple):
    parameters: list[int]
    insts: list[Inst]
    edges: list[tuple[int, list[int | None]]]


Code = dict[int, CodeBlock]  # in their order


def code(raw: Any) -> Code:
    return {number: CodeBlock(parameters, [Inst(name, flags, [Operand(*each) for each in operands])
                                           for name, flags, operands in insts], edges)
            for number, parameters, insts, edges in raw}


class Progress(IntEnum):
    SOURCE, LOWERED, PLACED, SSA, ALLOCATED, FRAMED, ORDERED, FINAL = range(8)


class Local(NamedTuple):
    """A symbol that the compiler has made for one function."""
    kind: int
    name: str
    align: int
    content: str
    block: int | None
    target: int | None


class LocalKind(IntEnum):
    ROUTINE, CONSTANT, LABEL, STUB, JUMP_TABLE = range(5)


class Slot(NamedTuple):
    kind: int
    size: int
    align: int
    offset: int
    is_placed: bool


class SlotKind(IntEnum):
    LOCAL, SPILL, INCOMING, OUTGOING = range(4)


@dataclass
class Function:
    symbol: int
    signature: Signature
    features: list[str]
    source: Graph
    code: Code
    tables: list[list[int]]  # by local symbol: the blocks of a jump table
    stages: list[tuple[str, int, Any]]  # each pass, its progress, and its graph or code, still as lists
    locals: list[Local]
    labels: list[tuple[int, int]]  # the symbol of a block, and the block
    numbered_labels: list[tuple[int, int]]
    sites: list[tuple[list[str], list[str]]]
    # The hints.
    slots: list[Slot]
    allocas: list[tuple[int, int, int]]  # the node, its slot, and the offset there
    headers: list[tuple[int, int]]  # a block of the source, and the one that stands for it if that has another number
    locals_depth: int
    has_moving_frame: bool
    value_bytes: list[int]  # of each virtual register
    progress: int = Progress.FINAL
    is_optimised: bool = False  # the code is not from `source` but from the optimiser's result, as are the hints

    @property
    def frame_align(self) -> int:
        return max((each.align for each in self.slots if each.is_placed and self.has_moving_frame), default=1)


def read_function(line: str, pointer_bits: int) -> Function:
    symbol, own, features, source, final, stages, symbols, labels, numbered, sites, slots, *hints = json.loads(line)
    return Function(symbol, signature(own, pointer_bits), features, graph(source, pointer_bits), code(final[0]),
                    final[1], stages, [Local(*each) for each in symbols], labels, numbered, sites,
                    [Slot(*each) for each in slots], *hints)
