"""The meaning of an operation or an instruction, worked out once on variables and then applied to many operands.

It comes from the interpreter that the prover uses and tests/oracle checks. The one change is that arithmetic always
gives the same NaN, on both sides: which NaN it gives is not compared.
"""

from dataclasses import dataclass, field
from functools import cache
from typing import Callable, Mapping, Sequence

from ..language.description import Description, Form
from ..language.syntax import Call, DescriptionError, Expr, walk
from ..language.values import Type
from ..semantics import ieee, terms
from ..semantics.machine import Instruction, Part, record_meaning, with_upper_bits
from ..semantics.meaning import Interpreter, is_well_typed, signature
from ..semantics.primitives import I64, NUMBER, Value, is_nan, number, packed, plain, unpacked
from ..semantics.state import Run, World
from ..semantics.terms import Term
from . import bits
from .bits import Bits
from .quotients import recognised
from .record import Unknown

Apply = Callable[[str, int, Sequence[Bits]], Bits]  # gives a function with no meaning one, where the target knows it
Input = Callable[[str, int], Bits]  # by name and width


class NamedFunctions(terms.Functions):
    def apply(self, name: str, width: int, *args: Term, commutes: bool = False) -> Term:
        return terms.interned("apply", width, args, name=name)


class Recording(Run):
    """Each read gives a new variable."""

    def read(self, address: Term, of: Type) -> Value:
        value = plain(of, terms.variable(f"read {len(self.accessed)}", of.size))
        self.accessed.append((address, of.bytes))
        return value

    def __init__(self, description: Description) -> None:
        super().__init__(World(description), "any")
        self.world.functions = NamedFunctions()
        self.accessed: list[tuple[Term, int]] = []


def with_one_nan(term: Term) -> Term:
    """Undoes `some_nan` of a choice."""
    if term.op == "ite" and term.args[0].width == 1 and term.width in (16, 32, 64, 80, 128):
        condition, a, b = term.args
        if a.name.startswith("any choice") and condition is is_nan(a):
            return b
        if a is unpacked(packed(a).like(ieee.nan(packed(a).width))) and condition is is_nan(b):
            inner = b if b.width != 80 else b.args[0].args[0] if b.op == "concat" and b.args[0].args else b
            if inner.op in terms.FLOAT_OPS and b is unpacked(inner):
                return b
    return term


def with_plain_overflow(term: Term) -> Term:
    """A subtraction overflows when its sign differs from the comparison. Said so, the two cancel in a condition."""
    if term.op == "eq" and term.args[0].op == term.args[1].op == "slt":
        (a, difference), (b, zero) = term.args[0].args, term.args[1].args
        if zero is zero.like(0) and a.width == b.width and difference is a - b:
            return ~(terms.binary("slt", a, b) ^ terms.binary("slt", difference, zero))
    return term


def tidied(root: Term) -> Term:
    new: dict[Term, Term] = {}
    for term in terms.subterms(root):
        args = [new[arg] for arg in term.args]
        same = terms.interned("apply", term.width, tuple(args), name=term.name) if term.op == "apply" else None
        new[term] = same or with_plain_overflow(with_one_nan(terms.rebuilt(term, args)))
    return new[root]


@cache
def truth_table(term: Term) -> tuple[Term, int] | None:
    """Of a condition that depends on nothing but a code of two bits."""
    found = [each for each in terms.subterms(term) if each.op in ("var", "apply")] if term.width == 1 else []
    if len(found) != 1 or found[0].width != 2:
        return None
    return found[0], sum(terms.substituted(term, {found[0]: found[0].like(code)}).number << code for code in range(4))


def looked_up(code: Bits, table: int) -> Bits:
    if code.op == "ite":
        return bits.choose(code.args[0], looked_up(code.args[1], table), looked_up(code.args[2], table))
    if table in (0, 15):
        return bits.constant(table, 1)
    low, high = bits.part(code, 0, 1), bits.part(code, 1, 1)
    return bits.choose(high, *(bits.choose(low, bits.constant(table >> at + 1, 1), bits.constant(table >> at, 1))
                               for at in (2, 0)))


class Evaluation:
    """One use of a template. It computes only what is asked for, and only the chosen side of a known choice."""

    def __init__(self, given: Input, apply: Apply) -> None:
        self.given, self.apply = given, apply
        self.known: dict[Term, Bits] = {}

    def __call__(self, term: Term) -> Bits:
        return self.known.get(term) or self.known.setdefault(term, self.computed(term))

    def computed(self, term: Term) -> Bits:
        op, args = term.op, term.args
        if op == "var":
            return self.given(term.name, term.width)
        if op == "const":
            return bits.constant(term.number, term.width)
        if op == "extract":
            found = bits.part(self(args[0]), term.number, term.width)
            return recognised(found) if term.number else found
        if term.width == 1 and (table := truth_table(term)):
            return looked_up(self(table[0]), table[1])
        if op == "ite":
            condition = self(args[0])
            if condition.op == "const":
                return self(args[1 if condition.number else 2])
            return bits.choose(condition, self(args[1]), self(args[2]))
        if op == "concat":
            return bits.join((self(args[1]), self(args[0])))
        if op == "sext":
            return bits.sign_resize(self(args[0]), term.width)
        if op == "apply":
            return self.apply(term.name.strip('"'), term.width, [self(arg) for arg in args])
        if op in terms.FLOAT_OPS:
            return bits.floating(op, term.width, [self(arg) for arg in args], term.name)
        found = bits.binary(op, self(args[0]), self(args[1]))
        return recognised(found) if op in ("lshr", "ashr") else found


@dataclass
class Effects:
    """Inputs are named by their operands, states and flags by themselves, and the others `read N` or `any choice N`."""
    results: dict[str, Term] = field(default_factory=dict)
    states: dict[str, Term] = field(default_factory=dict)  # and flags
    reads: list[tuple[Term, int]] = field(default_factory=list)
    writes: list[tuple[Term, Term]] = field(default_factory=list)
    needs: list[Term] = field(default_factory=list)
    exits: list[tuple[Term, Term]] = field(default_factory=list)
    events: list[tuple[str, list[Term]]] = field(default_factory=list)
    is_opaque: bool = False
    inputs: set[str] = field(default_factory=set)


def effects_of(run: Recording, results: Mapping[str, Value], ignored: Sequence[str] = ()) -> Effects:
    needs = (tidied(need) for why, need in run.needs if not any(words in why for words in ignored))
    found = Effects({name: tidied(value.bits) for name, value in results.items()},
                    {name: tidied(value.bits) for name, value in run.changed.items()},
                    [(tidied(address), size) for address, size in run.accessed],
                    [(tidied(write.address), tidied(write.value.bits)) for write in run.writes],
                    [need for need in needs if need is not terms.TRUE],
                    [(tidied(condition), to) for condition, to in run.exits],
                    [(name.strip('"'), [tidied(arg.bits) for arg in args]) for name, args in run.events], run.is_opaque)
    roots = [*found.results.values(), *found.states.values(), *(value for _, value in found.writes), *found.needs]
    found.inputs = {each.name for each in terms.variables(*roots)}
    return found


@cache
def is_fused(form: Form) -> bool:
    return any(isinstance(each, Call) and each.name in ("fma", "float_fused") for each in walk(form.meaning))


@cache
def forms_by_name(description: Description) -> dict[str, Form]:
    return {form.name: form for form in description.forms}


@cache
def instruction(description: Description, form: Form, known: tuple[tuple[str, int], ...], aligns: bool) -> Effects:
    """The operands in `known` are constants."""
    run = Recording(description)
    inputs = {}
    for operand in (each for each in form.operands if each.is_input):
        of = operand.type if operand.sort == "reg" else NUMBER
        inputs[operand.name] = plain(of, terms.variable(f"operand {operand.name}", of.size))
    inputs |= {name: number(value) for name, value in known}
    try:
        results = Instruction(run, form, inputs).execute()
    except DescriptionError:
        raise Unknown(f"the instruction {form.inst.name} has no meaning") from None
    results = {name: with_upper_bits(form, form.operand(name), value) for name, value in results.items()}
    return effects_of(run, results, ["its immediate"] + ["unaligned"] * (not aligns))


@cache
def address(description: Description, record: str) -> Term:
    """Its fields are the variables 0, 1 and so on."""
    fields = [each.name for each in description.declared.records[record].params]
    parts = {name: Part(value := terms.variable(str(index), 64), value) for index, name in enumerate(fields)}
    return record_meaning(Recording(description), record, parts)[0]


@dataclass
class Operation:
    """Lane L of operand N is the variable `N L`, and is poison if `N L !` holds."""
    lanes: list[Term]
    poison: list[Term]
    needs: list[Term]
    effects: Effects


def inferred(description: Description, op: str, result: Type, operands: Sequence[Type]) -> tuple[tuple[str, Expr], ...]:
    definition = description.declared.ops[op]
    kinds = zip((definition.result, *(each.kind for each in definition.params)), (result, *operands))
    found: dict[str, Expr] = {str(kind): of for kind, of in kinds}
    types: dict[str, Expr] = {}
    for each in definition.types:
        types[each.name] = found.get(each.name) or description.type(each.default or I64, types)
    return tuple(types.items())


@cache
def operation(description: Description, op: str, result: Type, operands: tuple[Type, ...], flags: int) -> Operation:
    if op not in description.declared.ops:
        raise Unknown(f"the operation {op} has no meaning")
    run = Recording(description)
    args = [Value(of, tuple(terms.variable(f"{index} {lane}", of.bits) for lane in range(max(of.lanes, 1))),
                  tuple(terms.variable(f"{index} {lane} !", 1) for lane in range(max(of.lanes, 1))))
            for index, of in enumerate(operands)]
    first, second = terms.constant(flags, 1), terms.constant(flags >> 1, 1)
    on_floats = "f" in (result.kind, *(of.kind for of in operands[:1])) and op != "uitofp"
    names = ("nnan", "nsz") if on_floats else ("nuw", "nsw")
    chosen = dict.fromkeys(("nuw", "nsw", "nnan", "nsz"), terms.FALSE) | dict(zip(names, (first, second)))
    try:
        types = inferred(description, op, result, operands)
        if not is_well_typed(description, op, types) or signature(description, op, types)[0].size != result.size:
            raise DescriptionError("its types are not allowed")
        value = Interpreter(run, {}, {}).apply(op, types, args, chosen)
        run.commit()
    except (DescriptionError, KeyError):
        raise Unknown(f"the operation {op} has no meaning for {result}") from None
    effects = effects_of(run, {})
    return Operation([tidied(lane) for lane in value.lanes], [tidied(each) for each in value.poison], effects.needs,
                     effects)
