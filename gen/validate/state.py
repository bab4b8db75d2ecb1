"""One path through a function: where its code and its IR have come to, and what each of them holds.

The code runs ahead. The IR follows, and where one of its addresses or values is shown to equal the code's, it takes the
code's expression for it. So the two memories are the same object whenever the IR has caught up.
"""

import copy
from dataclasses import dataclass, field
from typing import Callable, NamedTuple, Sequence

from .bits import FALSE, Bits
from .memory import Pieces
from .questions import Facts, evident


class Value(NamedTuple):
    """Of the IR: the lanes of all its scalars and vectors, in order. A poison lane still has bits."""
    lanes: tuple[Bits, ...]
    poison: tuple[Bits, ...]
    is_any_nan: bool = False  # a NaN in it stands for any NaN
    others: tuple[tuple[Bits, ...], ...] = ()  # lanes that it may have instead, if it has only one use


def plain(*lanes: Bits) -> Value:
    return Value(lanes, (FALSE,) * len(lanes))


class Access(NamedTuple):
    """By the code. A copy or a fill by a routine has no size."""
    base: Bits
    offset: int
    size: int
    is_write: bool
    after: Bits  # memory


class Touch(NamedTuple):
    """An access by the IR."""
    base: Bits
    offset: int
    size: int
    is_write: bool


class Ordered(NamedTuple):
    """A volatile or atomic instruction."""
    token: Bits
    accesses: list[Access]


@dataclass
class State:
    facts: Facts
    # The code.
    at: int
    registers: dict[str, Bits]  # one that is missing holds anything
    frame: Pieces  # what no pointer of the IR reaches
    memory: Bits
    flags: dict[str, Callable[[], Bits]] = field(default_factory=dict)
    # What it has done that the IR has yet to account for.
    accesses: list[Access] = field(default_factory=list)
    ordered: list[Ordered] = field(default_factory=list)
    needs: list[Bits] = field(default_factory=list)
    laps: int = 0  # jumps backwards
    # The IR.
    block: int = 0
    step: int = 0
    values: dict[int, Value] = field(default_factory=dict)  # by node; a pure one that is missing is computed again
    source_memory: Bits = FALSE
    touched: list[Touch] = field(default_factory=list)
    readable: frozenset[Touch] = frozenset()  # what it has touched since the latest call, before the latest meeting
    open: tuple[Bits, ...] = ()  # variables for frozen poison, which the IR may yet choose
    # For a counterexample: what it is to show, and what it must keep to.
    inputs: tuple[tuple[str, Bits], ...] = ()
    restrictions: tuple[Bits, ...] = ()

    def fork(self) -> "State":
        other = copy.copy(self)
        for name in ("facts", "registers", "frame", "flags", "accesses", "ordered", "needs", "values", "touched"):
            setattr(other, name, getattr(self, name).copy())
        return other

    def decides(self, condition: Bits) -> bool:
        return evident(self.facts, condition)

    def change(self, new: Callable[[Bits], Bits]) -> None:
        """Of all that it holds, but for the facts."""
        def access(old: Access) -> Access:
            return old._replace(base=new(old.base), after=new(old.after))

        self.registers = {name: new(value) for name, value in self.registers.items()}
        self.frame = {position: new(value) for position, value in self.frame.items()}
        self.memory, self.source_memory = new(self.memory), new(self.source_memory)
        self.accesses = list(map(access, self.accesses))
        self.ordered = [Ordered(token, list(map(access, made))) for token, made in self.ordered]
        self.values = {node: Value(tuple(map(new, value.lanes)), tuple(map(new, value.poison)), value.is_any_nan)
                       for node, value in self.values.items()}
        self.touched = [each._replace(base=new(each.base)) for each in self.touched]


class Mismatch(Exception):
    """Something could not be shown on a path. If the `witness` can hold there, the code is wrong."""

    def __init__(self, what: str, state: State, witness: Bits = FALSE, shown: Sequence[tuple[str, Bits]] = ()) -> None:
        super().__init__(what)
        self.state, self.witness, self.shown = state, witness, shown
