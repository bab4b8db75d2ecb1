"""The IR's loads and stores, made after the code's, and the check that the two have then done the same to memory.

Taking the code's expression for an address or a value is always sound, since it is first proved to be one that the IR
allows. Which of the code's accesses is tried is only a guess.
"""

from typing import Callable, Iterable, Iterator, Sequence

from ..language.values import Type, wrap
from .bits import (FALSE, TRUE, Bits, both, displaced, either, equal, invert, less, made, part, plus,
                   resize, subtract, variable)
from .machine import Machine
from .operations import Operations, is_nan
from .places import HIDDEN
from .questions import Prover, assume
from .record import Unknown
from .state import Access, Mismatch, State, Touch, Value, plain
from .traversal import Substitution, atoms, sample

MOST_SPELT_BYTES = 1024
MOST_GUESSES = 3


def allows(value: Value, lane: int, given: Bits) -> Bits:
    """Whether the IR's lane may be this."""
    own = value.lanes[lane]
    if own is given:
        return TRUE
    return either(value.poison[lane], *(equal(each[lane], given) for each in (value.lanes, *value.others)),
                  both(is_nan(own), is_nan(given)) if value.is_any_nan else FALSE)


def settle(state: State, value: Value, lanes: Sequence[Bits]) -> Value:
    """Frozen poison becomes what the code has at its first use."""
    chosen = {own: given for own, given in zip(value.lanes, lanes) if own in state.open}
    if not chosen:
        return value
    state.open = tuple(each for each in state.open if each not in chosen)
    state.facts.update(dict.fromkeys(equal(own, given) for own, given in chosen.items()))
    new = Substitution(chosen)
    state.change(new)
    return value._replace(lanes=tuple(map(new, value.lanes)))


def overlaps(access: Access, base: Bits, offset: int, size: int) -> bool:
    return access.base is base and access.offset < offset + size and offset < access.offset + access.size


def is_covered(touched: Iterable[Touch], access: Access) -> bool:
    end = access.offset
    alike = (each for each in touched if each.base is access.base and each.is_write >= access.is_write)
    for start, size in sorted((each.offset, each.size) for each in alike):
        end = max(end, start + size) if start <= end else end
    return end >= access.offset + access.size


class Accesses:
    def __init__(self, machine: Machine, operations: Operations, prover: Prover) -> None:
        self.machine, self.operations, self.prover = machine, operations, prover
        self.places, self.memories = machine.places, machine.memories
        # One of those may rightly be several instructions, after which the two sides are out of step.
        self.has_atomics = any(node.op.startswith(("atomic", "cmpxchg")) or node.op in ("load", "store")
                               and node.imm >> 16 & 0xFF for node in machine.function.source.nodes)

    def locate(self, state: State, address: Bits, size: int, is_write: bool) -> tuple[Bits, int]:
        base, offset = displaced(address)
        if offset <= HIDDEN // 2 and self.places.stack in atoms(base) and base is not self.places.stack:
            raise Unknown("an alloca with no place in the frame has a variable index")
        made_so = [each for each in state.accesses if each.is_write == is_write and each.size]
        if base is not self.places.stack and not any(overlaps(each, base, offset, size) for each in made_so):
            for other, at in self.guesses(state, made_so, address, size):
                if self.prover.proves(state.facts, equal(address, plus(other, at))):
                    base, offset = other, at
                    break
        state.touched.append(Touch(base, offset, size, is_write))
        return base, offset

    def guesses(self, state: State, made_so: list[Access], address: Bits, size: int) -> Iterator[tuple[Bits, int]]:
        distances = ((each, wrap(sample(address) - sample(each.base), address.width)) for each in made_so)
        yield from dict.fromkeys((each.base, at) for each, at in distances if overlaps(each, each.base, at, size))
        left = [each for each in made_so if not is_covered(state.touched, each) and each.base is not self.places.stack]
        yield from [(each.base, each.offset) for each in left if each.size == size][:MOST_GUESSES]

    def is_hidden(self, base: Bits, offset: int) -> bool:
        return base is self.places.stack and offset < HIDDEN

    def read(self, state: State, base: Bits, offset: int, size: int) -> Bits:
        if self.is_hidden(base, offset):
            return self.machine.read_frame(state, offset, size)
        return (self.places.known_content(base, offset, size)
                or self.memories.read(state.source_memory, base, offset, size))

    def load(self, state: State, address: Bits, of: Type) -> Value:
        whole = self.read(state, *self.locate(state, address, of.bytes, False), of.bytes)
        if of.size < whole.width:  # only a store of the same type may have written it
            padding = part(whole, of.size, whole.width - of.size)
            assume(state.facts, equal(padding, padding.like(0)))
        return plain(*self.operations.unpacked(part(whole, 0, of.size), of))

    def store(self, state: State, address: Bits, of: Type, value: Value) -> None:
        base, offset = self.locate(state, address, of.bytes, True)
        if self.is_hidden(base, offset):
            state.restrictions += tuple(map(invert, value.poison))
            return self.machine.write_frame(state, offset, resize(self.operations.packed(value.lanes), 8 * of.bytes))
        written = [self.operations.unpacked(part(self.memories.read(each.after, base, offset, of.bytes), 0, of.size),
                                            of)
                   for each in state.accesses if each.is_write and overlaps(each, base, offset, of.bytes)]
        if not written and set(value.poison) == {TRUE}:
            return None
        value = settle(state, value, written[-1]) if written else value
        lanes = [self.adopted(state, value, lane, [each[lane] for each in written]) for lane in range(len(value.lanes))]
        whole = resize(self.operations.packed(lanes), 8 * of.bytes)
        if written and of.size < whole.width:
            theirs = self.memories.read(state.memory, base, offset, of.bytes)
            whole = theirs if self.prover.proves(state.facts, equal(whole, theirs)) else whole
        state.source_memory = self.memories.write(state.source_memory, base, offset, whole)
        return None

    def adopted(self, state: State, value: Value, lane: int, written: list[Bits]) -> Bits:
        own = value.lanes[lane]
        if own in written and value.poison[lane] is not TRUE:
            return own
        likely = sorted(dict.fromkeys(reversed(written)), key=lambda each: sample(each) != sample(own))[:MOST_GUESSES]
        for proves in (self.prover.proves, self.prover.proves_at_length):
            for each in likely:
                if proves(state.facts, allows(value, lane, each)):
                    return each
            likely = likely[:1]
        state.restrictions += (invert(allows(value, lane, likely[0]) if likely else value.poison[lane]),)
        return own

    def move(self, state: State, op: str, to: Bits, origin: Bits, count: Bits) -> None:
        """A memcpy, memmove or memset; for the last, `origin` is the byte."""
        args = [to, origin, count]
        called = [each for each in state.accesses if not each.size and each.after.op in (op, op.replace("cpy", "move"))]
        for index, each in enumerate(called):
            theirs = each.after.args[1:]
            if all(self.prover.proves(state.facts, equal(a, b)) for a, b in zip(args, theirs)) and (
                    each.after.args[0] is state.source_memory or count.op != "const" or index + 1 == len(called)):
                state.accesses.remove(each)
                state.source_memory = made(each.after.op, 0, (state.source_memory, *theirs))
                return
        if count.op != "const" or count.number > MOST_SPELT_BYTES:
            state.source_memory = made(op, 0, (state.source_memory, *args))
        elif op == "memcpy" and count.number:
            self.copy(state, to, origin, count.number)
        elif count.number:
            of = Type("i", 8, count.number)
            self.store(state, to, of,
                       plain(*[origin] * count.number) if op == "memset" else self.load(state, origin, of))

    def copy(self, state: State, to: Bits, origin: Bits, size: int) -> None:
        """The two are the same or apart, so each byte may be read before or after any that are written."""
        distance = subtract(to, origin)
        if state.needs:
            apart = (invert(less("ult", each, each.like(size))) for each in (distance, subtract(origin, to)))
            assume(state.facts, either(equal(to, origin), both(*apart)))
        origin_base, start = self.locate(state, origin, size, False)
        base, offset = self.locate(state, to, size, True)
        if self.is_hidden(base, offset):
            return self.machine.write_frame(state, offset, self.read(state, origin_base, start, size))
        versions, left = [state.source_memory], set(range(size))
        for each in state.accesses:
            if not each.is_write or not overlaps(each, base, offset, size):
                continue
            first, end = max(each.offset - offset, 0), min(each.offset + each.size - offset, size)
            theirs = self.memories.read(each.after, base, offset + first, end - first)
            if any(self.memories.read(version, origin_base, start + first, end - first) is theirs
                   for version in versions):
                versions.append(self.memories.write(versions[-1], base, offset + first, theirs))
                left -= set(range(first, end))
        content = self.read(state, origin_base, start, size)
        state.source_memory = versions[-1]
        for at in sorted(left):
            byte = part(content, 8 * (size - 1 - at if self.memories.is_big_endian else at), 8)
            state.source_memory = self.memories.write(state.source_memory, base, offset + at, byte)
        return None

    def ordered(self, state: State, accesses: Callable[[], Value | None]) -> Value | None:
        """A volatile or atomic operation is the next such instruction, with the very same reads and writes."""
        if not state.ordered:
            raise Mismatch("a volatile or atomic access is missing", state)
        token, theirs = state.ordered.pop(0)
        state.source_memory = made("change", 0, (state.source_memory, token))
        others, state.accesses, first = state.accesses, theirs, len(state.touched)
        result = accesses()
        state.accesses = others
        if set(state.touched[first:]) != {Touch(*each[:4]) for each in theirs}:
            address = plus(*state.touched[first][:2])
            differ = both(*(invert(less("ult", subtract(plus(each.base, each.offset), plus(own.base, own.offset)),
                                        address.like(own.size))) for each in theirs for own in state.touched[first:]))
            raise Mismatch("a volatile or atomic access is at another address, or of another size", state,
                           FALSE if self.has_atomics else differ,
                           [("the IR's address", address), *(("the code's", plus(*each[:2])) for each in theirs[:1])])
        return result

    def check(self, state: State, is_exact: bool, is_leaving: bool = False) -> None:
        """Where the IR has caught up."""
        if state.ordered:
            raise Mismatch("there is a volatile or atomic access too many", state)
        for need in state.needs:
            if not self.prover.proves_at_length(state.facts, need):
                raise Mismatch("an instruction may fault", state, invert(need))
        if state.memory is not state.source_memory:
            self.compare_memories(state, is_exact, is_leaving)
        if not is_exact and not all(self.is_allowed(state, each) for each in state.accesses):
            if not self.prover.is_impossible(state.facts):
                raise Mismatch("the code accesses memory that the IR does not", state)
        state.restrictions += tuple(self.places.is_in_alloca(*each[:2]) for each in state.accesses if is_exact)
        state.source_memory = state.memory
        state.readable |= {each._replace(is_write=False) for each in state.touched}
        state.accesses, state.needs, state.touched = [], [], []

    def is_allowed(self, state: State, access: Access) -> bool:
        """A load may come later than the IR's, or be from what is always there."""
        if not access.size or is_covered(state.touched, access):
            return bool(access.size)
        if access.base is self.places.stack:
            return True
        if access.is_write:
            return False
        earlier = [*state.touched, *sorted(state.readable, key=lambda each: (-each.base.serial, each[1:]))]
        if 0 <= access.offset <= self.places.sizes.get(access.base, 0) - access.size or is_covered(earlier, access):
            return True
        address = plus(access.base, access.offset)
        return any(self.prover.proves(state.facts, equal(address, other)) for each in earlier
                   if each.size >= access.size and sample(other := plus(each.base, each.offset)) == sample(address))

    def compare_memories(self, state: State, is_exact: bool, is_leaving: bool) -> None:
        address = variable("address", self.places.bits)
        own, theirs = (self.memories.byte(each, address, is_exact) for each in (state.source_memory, state.memory))
        depth = subtract(self.places.stack, address)
        is_local = both(less("ult", depth.like(0), depth),
                        less("ult", depth, depth.like(1 - self.places.lowest_alloca)))
        is_grown = less("ult", depth, depth.like(-HIDDEN // 4)) if self.places.grows else FALSE
        differ = both(invert(equal(own, theirs)), invert(is_local) if is_leaving else TRUE, invert(is_grown))
        if is_exact or not self.prover.proves_at_length(state.facts, invert(differ)):
            raise Mismatch("memory differs", state, differ,
                           [("the address", address), ("the IR's byte", own), ("the code's byte", theirs)])
