"""Looks for inputs on which a function's code and its IR differ. It follows single paths from the entry.

A counterexample must be one that can really happen. So it is an answer to the whole question, with the exact meaning of
every operation and load, in a world where nothing else writes memory and all objects are far apart. It keeps clear of
whatever the IR leaves open and the walk does not follow.
"""

import heapq
import itertools
from collections import Counter
from typing import Iterator, Mapping

from ..language.values import wrap
from .bits import FALSE, Bits, displaced, equal, invert
from .flow import distances_to
from .lockstep import Lockstep
from .questions import HARD_STEPS, Query
from .record import Unknown
from .state import Mismatch, State
from .traversal import atoms, in_order

MOST_SHOWN_BYTES = 96
FAR = 1000  # the distance of a block from which the suspect cannot be reached
STACK, FIRST_POINTER, FIRST_SYMBOL, SYMBOL_GAP = 0x3FF00000, 0x10000000, 0x20000000, 1 << 22


def number_text(number: int, width: int) -> str:
    signed = wrap(number, width)
    return f"i{width} {number:#x}" + f" ({signed})" * (-1000 < signed < 0 and width > 1)


def memory_lines(content: Mapping[tuple[int, int], int]) -> Iterator[str]:
    """The bytes are by their state of memory and their address."""
    ages = sorted({age for age, _ in content})
    places = sorted(content)[:MOST_SHOWN_BYTES]
    for _, group in itertools.groupby(enumerate(places), lambda each: (each[1][0], each[1][1] - each[0])):
        run = [place for _, place in group]
        when = f" (state {ages.index(run[0][0]) + 1})" * (len(ages) > 1)
        yield f"memory{when} at {run[0][1]:#x}: {' '.join(f'{content[each]:02x}' for each in run)}"
    if len(content) > len(places):
        yield f"and {len(content) - len(places)} more bytes"


class Search:
    def __init__(self, walk: Lockstep, suspect: int | None) -> None:
        """The `suspect` is the block of the code where the proof failed."""
        self.walk, self.suspect = walk, suspect
        successors = {number: [to for to, _ in block.edges] for number, block in walk.function.code.items()}
        self.distances = distances_to(successors, suspect) if suspect is not None else {}
        self.visits = Counter[tuple[int, bool]]()
        self.queue: list[tuple[int, int, bool, State]] = []
        self.turns = itertools.count(0, -1)  # among equals, the latest goes first

    def rank(self, state: State, has_passed: bool) -> int:
        block = self.walk.machine.block_at(state.at - 1)
        distance = 0 if has_passed or not self.distances else 2 + self.distances.get(block, FAR)
        return 3 * self.visits[state.at, has_passed] + distance

    def push(self, state: State, has_passed: bool) -> None:
        has_passed |= self.walk.machine.block_at(state.at - 1) == self.suspect
        heapq.heappush(self.queue, (self.rank(state, has_passed), next(self.turns), has_passed, state))

    def run(self) -> str | None:
        """Describes a counterexample."""
        self.push(self.walk.calls.enter(), False)
        while self.queue:
            rank, _, has_passed, state = heapq.heappop(self.queue)
            if rank < self.rank(state, has_passed):
                self.push(state, has_passed)
                continue
            self.visits[state.at, has_passed] += 1
            try:
                for each in self.to_fork(state):
                    self.push(each, has_passed)
            except Mismatch as mismatch:
                self.walk.mismatches.append(mismatch)
            except Unknown:
                self.walk.prover.spend(0)
            while self.walk.mismatches:
                if found := self.counterexample(self.walk.mismatches.pop(0)):
                    return found
        return None

    def to_fork(self, state: State) -> list[State]:
        known = state.facts.copy()
        states = self.walk.advance(state)[0]
        if len(states) < 2:
            return states
        return [each for each in states
                if not any(self.walk.prover.proves(known, invert(fact)) for fact in each.facts if fact not in known)]

    def layout(self) -> Iterator[Bits]:
        places = self.walk.places
        yield equal(places.stack, places.stack.like(STACK + places.skew))
        address = FIRST_SYMBOL
        for symbol in places.objects:
            yield equal(symbol, symbol.like(address))
            address += (places.sizes.get(symbol, 0) // SYMBOL_GAP + 1) * SYMBOL_GAP

    def counterexample(self, mismatch: Mismatch) -> str | None:
        state, memories = mismatch.state, self.walk.memories
        if mismatch.witness is FALSE:
            return None
        limits = [*state.restrictions, *(self.walk.places.is_in_alloca(*each[:2]) for each in state.accesses)]
        claims = [memories.expanded(each, True) for each in (*state.facts, *limits, mismatch.witness)]
        results = [(name, memories.expanded(each, True)) for name, each in mismatch.shown]
        used = in_order([*claims, *(each for _, each in results)])
        loads = [each for each in used if each.op == "apply" and each.detail == "memory"]
        if FALSE in claims or any(each.op == "apply" and each.detail != "memory" and each.detail not in
                                  self.walk.machine.variants for each in used):
            return None
        own = {self.walk.places.code, *self.walk.places.pools}  # whose contents are not in memory, as it is modelled
        if any(not own.isdisjoint(atoms(each.args[0])) for each in loads):
            return None
        named = [*state.inputs, *((each.detail, each) for each in used if each.op == "var" and each.detail[0] == "@")]
        shown = [*(each for _, each in (*named, *results)), *loads, *(each.args[0] for each in loads)]
        bases = {*(displaced(each.args[0])[0] for each in loads), *(each.base for each in state.touched)}
        pointers = [each for _, each in state.inputs if each in bases]
        chosen = [each for each in state.open if each in used]
        # It is easier to find one, and to read it, if the pointers are to different objects.
        apart = [equal(each, each.like(FIRST_POINTER + SYMBOL_GAP * index)) for index, each in enumerate(pointers)]
        for more in [apart] * bool(apart) + [[]]:
            answer = self.walk.prover.ask(Query([*claims, *self.layout(), *more], True, shown, chosen), HARD_STEPS)
            if answer.verdict == "sat":
                break
        else:
            return None
        model = answer.model
        inputs, outputs = ([f"{name}: {number_text(model[each], each.width)}" for name, each in group if each in model]
                           for group in (named, results))
        content = {(each.number, model[each.args[0]]): model[each] for each in loads
                   if each in model and each.args[0] in model}
        return "\n".join([str(mismatch), *inputs, *memory_lines(content), *outputs])
