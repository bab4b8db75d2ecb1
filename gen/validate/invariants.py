"""One state that stands for several that meet, and the check that it does.

It is the first of them, with variables of its own for what differs. A recipe says how to make it, and is only a guess:
`covers` decides. It finds values for those variables that give exactly the other state's registers, frame and memory,
make the facts true, and give values that the other's IR may have. Since the variables are new, nothing else mentions
them, and all that was known of other variables still holds.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from .accesses import allows
from .bits import (FALSE, Bits, add, constant, equal, join, low_zeros, multiply, part, plus, resize, sign_resize,
                   subtract, variable)
from .bounds import Name, guess_bounds
from .flow import is_pure
from .lockstep import Lockstep
from .memory import unknown_memory
from .questions import assume
from .state import State, Touch, Value
from .traversal import Substitution

Place = str | tuple[int, int]  # a whole register, or the position and the size of a part of the frame
Lane = tuple[int, int]  # of a node


class Held(NamedTuple):
    """Some bits of a lane of the IR, perhaps extended."""
    lane: Lane
    low: int
    width: int
    is_signed: bool


class Stride(NamedTuple):
    """What each turn of a loop adds."""
    amount: Bits


class Linear(NamedTuple):
    """It differs from what the first state holds by a multiple of what a lane does."""
    held: Held
    times: int


class Own(NamedTuple):
    """A variable for a lane, of which the lane is an extension. Lanes that are alike share one."""
    lane: Lane
    width: int
    is_signed: bool = False
    low_zeros: int = 0


class Piece(NamedTuple):
    low: int
    width: int
    content: Held | Linear | Stride | Bits | bool  # True if it is as in the first state, and False if it is anything


@dataclass
class Recipe:
    """What it does not mention is as in the first state."""
    lanes: dict[Lane, Own | Stride | Bits] = field(default_factory=dict)
    places: dict[Place, list[Piece]] = field(default_factory=dict)
    changes_memory: bool = False
    lost_facts: set[Bits] = field(default_factory=set)
    new_facts: list[Bits] = field(default_factory=list)
    lost_accesses: frozenset[Touch] = frozenset()
    refuted_bounds: set[Name] | None = None  # none if no bounds are to be guessed

    def strides(self) -> dict[Lane, Bits]:
        return {lane: how.amount for lane, how in self.lanes.items() if isinstance(how, Stride)}


def content(walk: Lockstep, state: State, place: Place) -> Bits:
    if isinstance(place, str):
        return walk.machine.whole(state, place)
    return walk.machine.read_frame(state, walk.memories.position(*place), place[1])


def places_in(state: State) -> list[Place]:
    return [*state.registers, *((position, value.width // 8) for position, value in state.frame.items())]


def held_bits(value: Value, held: Held, width: int) -> Bits:
    return (sign_resize if held.is_signed else resize)(part(value.lanes[held.lane[1]], held.low, held.width), width)


class Invariant:
    def __init__(self, walk: Lockstep, first: State, recipe: Recipe) -> None:
        self.walk, self.first, self.recipe = walk, first, recipe
        self.turns = variable("turns", 64)
        self.lane_variables: dict[Own, Bits] = {}
        self.junk: dict[Bits, tuple[Place, int]] = {}
        self.state = state = first.fork()
        state.values = {node: value for node, value in first.values.items() if not is_pure(walk.source.nodes[node])}
        for (node, lane), how in recipe.lanes.items():
            if old := state.values.get(node):
                lanes, poison = list(old.lanes), list(old.poison)
                lanes[lane], poison[lane] = self.lane(how, lanes[lane]), FALSE
                state.values[node] = Value(tuple(lanes), tuple(poison))
        for place, pieces in recipe.places.items():
            self.fill(place, pieces)
        if recipe.changes_memory:
            state.memory = state.source_memory = unknown_memory()
        for fact in recipe.lost_facts:
            state.facts.pop(fact, None)
        state.facts |= dict.fromkeys(recipe.new_facts)
        state.readable -= recipe.lost_accesses
        guessed = guess_bounds(walk, state, recipe.strides(), self.turns) if recipe.refuted_bounds is not None else ()
        self.bounds = {name: fact for name, fact in guessed if name not in (recipe.refuted_bounds or ())}
        for fact in self.bounds.values():
            assume(state.facts, fact)

    def drop_bounds(self, other: State, is_first: bool) -> bool:
        """Takes those that do not hold there out of the recipe, and says whether there were any."""
        new = self.binding(other, is_first)
        refuted = {name for name, fact in self.bounds.items() if not self.walk.prover.proves(other.facts, new(fact))}
        if self.recipe.refuted_bounds is not None:
            self.recipe.refuted_bounds |= refuted
        return bool(refuted)

    def stepped(self, start: Bits, stride: Stride) -> Bits:
        return add(start, multiply(resize(self.turns, start.width), stride.amount))

    def lane(self, how: Own | Stride | Bits, start: Bits) -> Bits:
        if isinstance(how, Stride):
            return self.stepped(start, how)
        if isinstance(how, Bits):
            return how
        own = self.lane_variables.setdefault(how, variable(f"%{how.lane[0]}", how.width, how.low_zeros))
        return (sign_resize if how.is_signed else resize)(own, start.width)

    def fill(self, place: Place, pieces: list[Piece]) -> None:
        walk, state = self.walk, self.state
        if isinstance(place, str):
            state.registers.pop(place, None)
        else:
            walk.machine.forget_frame(state, start := walk.memories.position(*place), start + place[1])
        if all(each.content is False for each in pieces):
            return
        parts = []
        for low, width, how in pieces:
            if isinstance(how, Held):
                parts.append(held_bits(walk.source.value(state, how.lane[0]), how, width))
            elif isinstance(how, Linear):
                now, then = (held_bits(walk.source.value(each, how.held.lane[0]), how.held, width)
                             for each in (state, self.first))
                old = part(content(walk, self.first, place), low, width)
                parts.append(add(old, multiply(subtract(now, then), old.like(how.times))))
            elif isinstance(how, Bits):
                parts.append(how)
            elif how is False:
                parts.append(variable(f"junk in {place}", width))
                self.junk[parts[-1]] = place, low
            else:
                old = part(content(walk, self.first, place), low, width)
                parts.append(self.stepped(old, how) if isinstance(how, Stride) else old)
        if isinstance(place, str):
            state.registers[place] = join(parts)
        else:
            state.frame[place[0]] = join(parts)

    def chosen_lane(self, other: State, own: Own) -> Bits:
        """Where it may be poison, it is whatever the code holds for it."""
        lane = own.lane
        value = other.values[lane[0]]
        bits = value.lanes[lane[1]]
        if value.poison[lane[1]] is FALSE and not value.is_any_nan:
            return bits
        holders = [(place, piece) for place, pieces in self.recipe.places.items() for piece in pieces
                   if isinstance(piece.content, Held) and self.recipe.lanes.get(piece.content.lane) == own]
        for place, (low, _, held) in reversed(holders):
            assert isinstance(held, Held)
            end = held.low + held.width
            bits = join([*([part(bits, 0, held.low)] if held.low else []),
                         part(content(self.walk, other, place), low, held.width),
                         *([part(bits, end, bits.width - end)] if end < bits.width else [])])
        return bits

    def binding(self, other: State, is_first: bool) -> Substitution:
        values = {each: aligned(part(self.chosen_lane(other, own), 0, own.width), own.low_zeros)
                  for own, each in self.lane_variables.items() if own.lane[0] in other.values}
        values |= {each: part(content(self.walk, other, place), low, each.width)
                   for each, (place, low) in self.junk.items()}
        values[self.turns] = constant(0, 64) if is_first else plus(self.turns, 1)
        if self.recipe.changes_memory:
            values[self.state.memory] = other.memory
        return Substitution(values)

    def covers(self, other: State, is_first: bool) -> bool:
        """`is_first` only says that the count of turns is zero there."""
        walk, state = self.walk, self.state
        new = self.binding(other, is_first)
        if new(state.memory) is not other.memory or not state.readable <= other.readable:
            return False
        goals = [new(fact) for fact in state.facts if fact.serial >= new.oldest or fact not in other.facts]
        for node, value in state.values.items():
            if (is_pure(walk.source.nodes[node])
                    or (value is other.values.get(node) and value is self.first.values[node])):
                continue
            if (theirs := other.values.get(node)) is None:
                return False
            for lane, (bits, poison) in enumerate(zip(value.lanes, value.poison)):
                if poison not in (FALSE, theirs.poison[lane]) or value.is_any_nan > theirs.is_any_nan:
                    return False
                goals.append(allows(theirs, lane, new(bits)))
        for place in places_in(state):
            goals += equalities(new(content(walk, state, place)), content(walk, other, place))
        return all(walk.prover.proves(other.facts, goal) for goal in goals) or walk.prover.is_impossible(other.facts)


def aligned(a: Bits, zeros: int) -> Bits:
    return a if low_zeros(a) >= zeros else join((constant(0, zeros), part(a, zeros, a.width - zeros)))


def equalities(a: Bits, b: Bits) -> list[Bits]:
    """One for each part, as the recipe was guessed."""
    if a is b:
        return []
    found, low = [], 0
    for each in a.args if a.op == "join" and any(each.op == "var" for each in a.args) else (a,):
        found.append(equal(each, part(b, low, each.width)))
        low += each.width
    return found
