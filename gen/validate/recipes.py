"""Guesses what several states have in common. Nothing here is trusted: invariants.py checks the result.

The states are columns of a table, with a row for each lane of the IR and for each register and slot. A row that is the
same in all columns stays. A lane that differs gets a variable, and a register is searched, in halves if need be, for
bits that follow some lane through all the columns. In a loop, what is left may step evenly with the count of turns.
"""

from enum import IntEnum
from typing import Iterator, Sequence

from ..language.values import wrap
from .accesses import allows
from .bits import (FALSE, TRUE, Bits, both, choose, equal, invert, low_zeros, multiply, part, signed_width, subtract,
                   unsigned_width)
from .bounds import always_adds
from .flow import is_pure
from .invariants import Held, Invariant, Lane, Linear, Own, Piece, Place, Recipe, Stride, content, held_bits, places_in
from .lockstep import Lockstep
from .state import State, Value, plain
from .traversal import atoms, sample

MOST_CHOICES = 6  # states that are merged exactly
MOST_BLIND_TRIES = 12
MOST_TIMES = 1 << 12


class Care(IntEnum):
    """How much a guess keeps. More makes harder questions."""
    PLAIN = 0
    NARROW = 1  # the bits that a lane has in all columns, and the last test of one if it holds in all
    EXACT = 2  # a choice between the columns' lanes, outside loops


def is_uniform(row: Sequence[object]) -> bool:
    return all(each is row[0] for each in row)


class Guesser:
    """With a `previous` invariant, all columns but the first have come round a loop from that."""

    def __init__(self, walk: Lockstep, columns: list[State], live: set[int], used: set[str], previous: Invariant | None,
                 care: Care) -> None:
        self.walk, self.columns, self.live, self.used, self.previous = walk, columns, live, used, previous
        self.care = care
        self.recipe = Recipe()
        self.rows: dict[Lane, list[Value]] = {}  # those that differ
        self.strides: dict[Lane, Stride] = {}
        self.pinned: dict[tuple[Held, int], Bits] = {}  # what has been chosen for poison, by column
        self.tests = self.distinguish() if not previous and len(columns) <= MOST_CHOICES else None
        self.blind_tries = 0

    def distinguish(self) -> list[Bits] | None:
        """For each column but the last, what holds there and in no later one."""
        tests = []
        for index, column in enumerate(self.columns[:-1]):
            later = self.columns[index + 1:]
            own = [fact for fact in column.facts if not all(fact in each.facts for each in later)]
            needed = [next((fact for fact in own if each.decides(invert(fact))), None) for each in later]
            if None in needed:
                return None
            tests.append(both(*(each for each in needed if each)))
        return tests

    def merged(self, row: Sequence[Bits]) -> Bits:
        assert self.tests is not None
        result = row[-1]
        for test, each in reversed(list(zip(self.tests, row))):
            result = choose(test, each, result)
        return result

    def guess(self) -> Recipe:
        recipe, first = self.recipe, self.columns[0]
        recipe.changes_memory = not is_uniform([each.memory for each in self.columns])
        recipe.lost_facts = {fact for each in self.columns[1:] for fact in first.facts.keys() - each.facts.keys()}
        if self.care > Care.PLAIN and not self.previous and len(self.columns) <= MOST_CHOICES:
            recipe.new_facts = [fact for column in self.columns for fact in list(column.facts)[-1:]
                                if all(self.walk.prover.proves(each.facts, fact) for each in self.columns)]
        recipe.lost_accesses = frozenset().union(*(first.readable - each.readable for each in self.columns))
        self.guess_lanes()
        rows = {place: [content(self.walk, each, place) for each in self.columns] for place in self.all_places()}
        rows = {place: row for place, row in rows.items() if not is_uniform(row)}
        saved = {name for name, _, _ in self.walk.target.saved}
        for place in sorted(rows, key=lambda each: each not in self.used):
            is_used = not isinstance(place, str) or place in self.used
            recipe.places[place] = self.pieces(place, rows[place], 0, is_used) if is_used or place in saved else []
        self.seek_unheld(rows)
        for place, pieces in recipe.places.items():
            if (pieces and pieces[0].content is False and self.tests
                    and (place in self.used or not isinstance(place, str))):
                recipe.places[place] = [Piece(0, rows[place][0].width, self.merged(rows[place]))]
        is_needed = any(isinstance(piece.content, Stride) for pieces in recipe.places.values() for piece in pieces)
        recipe.lanes |= {lane: each for lane, each in self.strides.items() if is_needed or each.amount.op == "const"}
        if self.previous and self.strides:
            recipe.refuted_bounds = set(self.previous.recipe.refuted_bounds or ())
        return recipe

    def all_places(self) -> list[Place]:
        found: dict[Place, None] = {}
        taken: set[int] = set()
        for place in dict.fromkeys(place for column in self.columns for place in places_in(column)):
            if isinstance(place, str) or taken.isdisjoint(range(place[0], sum(place))):
                found[place] = None
                taken.update(() if isinstance(place, str) else range(place[0], sum(place)))
        return list(found)

    def guess_lanes(self) -> None:
        source = self.walk.source
        strides: dict[tuple[Bits, ...], Stride] = {}
        shared: dict[tuple[Bits, ...], Own] = {}
        for node in sorted(self.live, key=lambda each: (is_pure(source.nodes[each]), each)):
            is_leaf = not is_pure(source.nodes[node])
            if not is_leaf and not any((arg, 0) in self.rows or len(self.columns[0].values.get(arg, plain()).lanes) > 1
                                       for arg in source.nodes[node].args):
                continue
            values = [source.value(each, node) for each in self.columns]
            for lane in range(len(values[0].lanes)):
                row = tuple(each.lanes[lane] for each in values)
                poison = [each.poison[lane] for each in values]
                if is_uniform(row) and is_uniform(poison) and is_uniform([each.is_any_nan for each in values]):
                    continue
                self.rows[node, lane] = values
                if not is_leaf:
                    continue
                is_wild = TRUE in poison
                self.recipe.lanes[node, lane] = (Own((node, lane), row[0].width) if is_wild
                                                 else shared.setdefault(row, self.narrowest((node, lane), row)))
                given = [each for each, bad in zip(row, poison) if bad is not TRUE]
                if is_wild and given and is_uniform(given) and self.care == Care.NARROW and not self.previous:
                    self.recipe.lanes[node, lane] = given[0]
                if self.tests and self.care == Care.EXACT and not is_wild:
                    self.recipe.lanes[node, lane] = self.merged(row)
                stride = self.previous and self.stride(self.previous.state.values[node].lanes[lane], row)
                if stride and stride.amount is always_adds(source, self.columns[0], node, lane):
                    self.strides[node, lane] = strides[row] = stride
        for (node, lane), values in self.rows.items():  # what has kept pace so far may go on doing so
            if ((node, lane) in self.recipe.lanes
                    and (stride := strides.get(tuple(each.lanes[lane] for each in values)))):
                self.strides[node, lane] = stride

    def narrowest(self, lane: Lane, row: Sequence[Bits]) -> Own:
        """The compiler knows the bits that all of a phi's arguments have."""
        width = row[0].width
        if self.care == Care.PLAIN or (self.previous and any(each.op == "const" for each in row[1:])):
            return Own(lane, width)
        unsigned, signed = max(map(unsigned_width, row)), max(map(signed_width, row))
        needed = min(unsigned, signed)
        return Own(lane, needed, signed < unsigned, min(needed - 1, *map(low_zeros, row)))

    def linear(self, row: Sequence[Bits]) -> Linear | None:
        width = row[0].width
        other = next(index for index, each in enumerate(row) if each is not row[0])
        change = wrap(sample(row[other]) - sample(row[0]), width)
        for held in self.candidates(width):
            if held.low or not isinstance(self.recipe.lanes.get(held.lane), Own):
                continue
            own = [held_bits(value, held, width) for value in self.rows[held.lane]]
            step = wrap(sample(own[other]) - sample(own[0]), width)
            if step and change % step == 0 and abs(change // step) <= MOST_TIMES:
                rest = [subtract(a, multiply(b, b.like(change // step))) for a, b in zip(row, own)]
                if all(sample(each) == sample(rest[0]) and self.walk.prover.proves(column.facts, equal(each, rest[0]))
                       for each, column in zip(rest, self.columns)):
                    return Linear(held, change // step)
        return None

    def stride(self, before: Bits, row: Sequence[Bits]) -> Stride | None:
        assert self.previous
        steps = [subtract(each, before) for each in row[1:]]
        ages = ((each[0] if isinstance(each, tuple) else each).serial for each in atoms(steps[0]))
        is_fixed = is_uniform(steps) and all(age < self.previous.turns.serial for age in ages)
        return Stride(steps[0]) if is_fixed and steps[0] is not before.like(0) else None

    def candidates(self, width: int) -> Iterator[Held]:
        signs = (self.walk.target.signs_words, not self.walk.target.signs_words)
        for lane, values in self.rows.items():
            size = values[0].lanes[lane[1]].width
            if size >= width:
                yield from (Held(lane, low, width, False) for low in range(0, size - width + 1, width))
            elif size * 2 >= width or width <= 64:
                yield from (Held(lane, 0, size, is_signed) for is_signed in signs)
            if width == 64 and size == 64:
                yield from (Held(lane, 0, 32, is_signed) for is_signed in signs)

    def follows(self, held: Held, row: Sequence[Bits], is_blind: bool = False) -> bool:
        values, lane, width = self.rows[held.lane], held.lane[1], row[0].width
        pairs = [(index, held_bits(value, held, width), each) for index, (value, each) in enumerate(zip(values, row))]
        if not is_blind and any(own is not each and sample(own) != sample(each)
                                and values[index].poison[lane] is not TRUE
                                for index, own, each in pairs):
            return False
        chosen, key = {}, held._replace(is_signed=False)
        for index, own, each in pairs:
            facts, value = self.columns[index].facts, values[index]
            if (key, index) in self.pinned:
                own = held_bits(Value((self.pinned[key, index],), ()), Held((0, 0), 0, held.width, held.is_signed),
                                width)
            elif (isinstance(self.recipe.lanes.get(held.lane), Own)
                  and (value.poison[lane] is not FALSE or value.is_any_nan)):
                low = chosen[key, index] = part(each, 0, held.width)
                is_whole = held.width == value.lanes[lane].width
                own_low = Value((part(own, 0, held.width),), (value.poison[lane],), value.is_any_nan and is_whole)
                if not self.walk.prover.proves(facts, allows(own_low, 0, low)):
                    return False
                own = held_bits(Value((low,), ()), Held((0, 0), 0, held.width, held.is_signed), width)
            if not self.walk.prover.proves(facts, equal(own, each)):
                return False
        self.pinned |= chosen
        return True

    def pieces(self, place: Place, row: list[Bits], low: int, is_used: bool, may_step: bool = True) -> list[Piece]:
        width = row[0].width
        if is_uniform(row):
            return [Piece(low, width, True)]
        if all(each.op == "var" and each.detail.startswith("junk") for each in row[1:] + row[:1] * (not self.previous)):
            return [Piece(low, width, False)]
        for held in sorted(self.candidates(width), key=lambda each: self.unlikeness(each, row)) if is_used else ():
            if self.follows(held, row):
                return [Piece(low, width, held)]
        half = 1 << (width - 1).bit_length() - 1
        halves = [([part(each, 0, half) for each in row], low),
                  ([part(each, half, width - half) for each in row], low + half)
                  ] if width > (8 if is_used else 32) else []
        if is_used and may_step and width in (32, 64):
            found = [piece for each in halves for piece in self.pieces(place, *each, is_used, False)]
            if sum(isinstance(each.content, Held) for each in found) > 1 and all(each.content for each in found):
                return found
            if stepping := self.stepping(place, row, low):
                return [Piece(low, width, stepping)]
        if not halves:
            return [Piece(low, width, False)]
        found = [piece for each in halves for piece in self.pieces(place, *each, is_used, may_step)]
        lanes = [each.content.lane for each in found if isinstance(each.content, Held)]
        if lanes and any(each.content is False for each in found) and low == 0:
            whole = Held(lanes[0], 0, self.rows[lanes[0]][0].lanes[lanes[0][1]].width, False)
            if whole.width == width and self.follows(whole, row, is_blind=True):
                return [Piece(low, width, whole)]
        is_lost = all(isinstance(each.content, bool) for each in found) and found[0].content is False
        return [Piece(low, width, False)] if is_lost and (width <= 32 or not found[-1].content) else found

    def stepping(self, place: Place, row: list[Bits], low: int) -> Stride | Linear | None:
        if self.previous and self.strides:
            before = part(content(self.walk, self.previous.state, place), low, row[0].width)
            if stride := self.stride(before, row):
                return stride
        is_pointer = row[0].width == self.walk.places.bits and isinstance(place, str)
        return self.linear(row) if is_pointer and not self.previous else None

    def unlikeness(self, held: Held, row: Sequence[Bits]) -> int:
        values = self.rows[held.lane]
        return sum(2 if value.poison[held.lane[1]] is TRUE else held_bits(value, held, each.width) is not each
                   for value, each in zip(values, row))

    def seek_unheld(self, rows: dict[Place, list[Bits]]) -> None:
        """Some equalities hold only by the facts, so that no sample shows them."""
        places = self.recipe.places
        held = {self.recipe.lanes.get(piece.content.lane) for pieces in places.values() for piece in pieces
                if isinstance(piece.content, Held)}
        phis = self.walk.source.graph.blocks[self.columns[0].block].phis
        for lane, how in self.recipe.lanes.items():
            if how in held or lane[0] not in phis or isinstance(how, Bits):
                continue
            size = max(self.rows[lane][0].lanes[lane[1]].width, 8)
            for place, pieces in places.items():
                if not pieces or pieces[0].content is not False or rows[place][0].width < size:
                    continue
                self.blind_tries += 1
                whole = Held(lane, 0, self.rows[lane][0].lanes[lane[1]].width, False)
                if (self.blind_tries <= MOST_BLIND_TRIES
                        and self.follows(whole, [part(each, 0, size) for each in rows[place]], True)):
                    rest = rows[place][0].width - size
                    upper = (self.pieces(place, [part(each, size, rest) for each in rows[place]], size, False) if rest
                             else [])
                    places[place] = [Piece(0, size, whole), *upper]
                    break
