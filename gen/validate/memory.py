"""Memory as an expression with no width: an unknown state, and what has been written since.

    write    (before, base, value), at the offset `number`
    memcpy, memmove, memset   (before, to, from or byte, count)
    change   (before, token): whatever another thread or a device may do at an ordered access

An address is a base plus a constant. Accesses with the same base are compared by their offsets, and all others may
overlap. A run of writes with one base is kept sorted and merged, so their order and their sizes leave no trace. What is
not known is a slice of the `region` of the latest state that could have changed it.

A position counts bytes from the least significant, so on a big-endian target it runs against the offset.
"""

from .bits import (Bits, add, choose, constant, equal, join, less, made, part, plus, rebuilt, resize, subtract,
                   variable)
from .traversal import is_load, loaded_bytes

ORIGIN = 1 << 65  # the position of a region's base
Pieces = dict[int, Bits]  # by position; they do not overlap


def unknown_memory() -> Bits:
    return variable("memory", 0)


def overwrite(pieces: Pieces, position: int, size: int) -> None:
    """Removes these bytes."""
    for start, value in list(pieces.items()):
        end = start + value.width // 8
        if start < position + size and position < end:
            del pieces[start]
            if start < position:
                pieces[start] = part(value, 0, 8 * (position - start))
            if position + size < end:
                pieces[position + size] = part(value, 8 * (position + size - start), 8 * (end - position - size))


def gathered(pieces: Pieces, position: int, size: int) -> list[Bits | range]:
    """These bytes in order, with the positions of each gap."""
    found: list[Bits | range] = []
    end = position + size
    for start in sorted(at for at, value in pieces.items() if at < end and position < at + value.width // 8):
        if position < start:
            found.append(range(position, start))
            position = start
        stop = min(end, start + pieces[start].width // 8)
        found.append(part(pieces[start], 8 * (position - start), 8 * (stop - position)))
        position = stop
    return found + [range(position, end)] * (position < end)


class Memories:
    def __init__(self, is_big_endian: bool) -> None:
        self.is_big_endian = is_big_endian
        self.expansions: dict[Bits, Bits] = {}
        self.bytes: dict[tuple[Bits, Bits], Bits] = {}

    def position(self, offset: int, size: int) -> int:
        """It also gives the offset of a position."""
        return -offset - size if self.is_big_endian else offset

    def last_run(self, memory: Bits, base: Bits) -> tuple[Bits, Pieces]:
        pieces = {}
        while memory.op == "write" and memory.args[1] is base:
            pieces[self.position(memory.number, memory.args[2].width // 8)] = memory.args[2]
            memory = memory.args[0]
        return memory, pieces

    def read(self, memory: Bits, base: Bits, offset: int, size: int) -> Bits:
        before, pieces = self.last_run(memory, base)
        region = made("region", 16 * ORIGIN, (before, base))
        return join(part(region, 8 * (ORIGIN + each.start), 8 * len(each)) if isinstance(each, range) else each
                    for each in gathered(pieces, self.position(offset, size), size))

    def write(self, memory: Bits, base: Bits, offset: int, value: Bits) -> Bits:
        memory, pieces = self.last_run(memory, base)
        size = value.width // 8
        position = self.position(offset, size)
        overwrite(pieces, position, size)
        if position + size in pieces:
            value = join((value, pieces.pop(position + size)))
        for start, lower in pieces.items():
            if start + lower.width // 8 == position:
                position, value = start, join((lower, value))
                break
        pieces[position] = value
        for start in sorted(pieces):
            memory = made("write", 0, (memory, base, pieces[start]), self.position(start, pieces[start].width // 8))
        return memory

    def expanded(self, a: Bits, is_alone: bool) -> Bits:
        """With each load spelt out by comparing addresses. If the program `is_alone`, a `change` changes nothing."""
        if a not in self.expansions:
            if is_load(a):
                memory, base = a.args[0].args
                base = self.expanded(base, is_alone)
                found = (self.byte(memory, plus(base, self.position(each - ORIGIN, 1)), is_alone)
                         for each in loaded_bytes(a))
                self.expansions[a] = part(join(found), a.number % 8, a.width)
            else:
                self.expansions[a] = rebuilt(a, [self.expanded(arg, is_alone) for arg in a.args]) if a.args else a
        return self.expansions[a]

    def byte(self, memory: Bits, address: Bits, is_alone: bool) -> Bits:
        if (key := (memory, address)) not in self.bytes:
            self.bytes[key] = self.new_byte(memory, address, is_alone)
        return self.bytes[key]

    def new_byte(self, memory: Bits, address: Bits, is_alone: bool) -> Bits:
        if memory.op == "var" or (memory.op == "change" and not is_alone):
            return made("apply", 8, (address,), memory.serial, "memory")
        before, *operands = memory.args
        old = self.byte(before, address, is_alone)
        if memory.op == "change":
            return old
        to, value, *count = (self.expanded(each, is_alone) for each in operands)
        distance = subtract(address, plus(to, memory.number))
        if memory.op != "write":
            new = value if memory.op == "memset" else self.byte(before, add(value, distance), is_alone)
            return choose(less("ult", distance, count[0]), new, old)
        size = value.width // 8
        picked = part(value, 0, 8)
        index = resize(distance, size.bit_length())
        for at in range(1, size):
            offset = size - 1 - at if self.is_big_endian else at
            picked = choose(equal(index, index.like(offset)), part(value, 8 * at, 8), picked)
        return choose(less("ult", distance, constant(size, distance.width)), picked, old)
