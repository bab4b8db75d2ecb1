"""The addresses of symbols, labels and the frame, and what is known to be at them.

The frame is at constant offsets from `stack`. The compiler's hints say where each alloca is, and are checked here: the
IR may put its allocas wherever they are aligned and apart. Those bytes are ordinary memory. All other bytes of the
frame are private to the code, since no pointer of the IR can reach them.
"""

import itertools
from typing import Iterator

from .bits import (TRUE, Bits, add, choose, constant, displaced, either, equal, less, part, plus, resize, subtract,
                   variable)
from .flow import may_live_together
from .record import Function, LocalKind, Module, Progress, SlotKind, Unknown
from .target import Target
from .traversal import atoms

LABEL_STEP, TABLE_STEP = 16, 1 << 20
HIDDEN = -1 << 30  # below this offset are the allocas for which the code has no room
MOST_TABLE_ENTRIES = 1024
FUNCTION = 0


class Places:
    def __init__(self, module: Module, function: Function, target: Target, skew: int) -> None:
        """The `skew` is the stack pointer modulo the frame's alignment. Each value of it needs a proof of its own."""
        self.module, self.function, self.target, self.skew = module, function, target, skew
        self.align = max(function.frame_align, target.stack_align)
        self.grows = False
        self.grown_below = HIDDEN  # the offset from which it has done so
        self.bits = 8 * target.word
        self.stack = variable("stack", self.bits, target.stack_align.bit_length() - 1)  # its pointer before the call
        self.code = variable("code", self.bits)  # labels and jump tables are at made-up distances from it
        self.table_base = variable("global offset table", self.bits)
        self.symbols: dict[int, Bits] = {}
        self.objects = [self.code, self.table_base]  # the variables for all addresses that the linker chooses
        self.contents: dict[Bits, bytes] = {}  # of constants
        self.sizes: dict[Bits, int] = {}  # of what is surely there
        self.pools: set[Bits] = set()  # the compiler's own constants
        self.routines: dict[Bits, str] = {}
        self.entries: dict[Bits, Bits] = {}  # the words that hold the addresses of symbols
        self.entry_of: dict[Bits, Bits] = {}
        self.allocas: dict[int, int] = {}  # the offset of each node's
        self.shared: list[range] = []
        self.lowest_alloca = 0
        # The offset that the locals count from. In a frame that is realigned, it is found by running the prologue.
        self.top = None if self.align > target.stack_align and function.progress >= Progress.FRAMED else -skew

    # Symbols.

    def symbol(self, number: int) -> Bits:
        if number not in self.symbols:
            is_global = number < len(self.module.globals)
            self.symbols[number] = self.new_global(number) if is_global else self.new_local(number)
        return self.symbols[number]

    def new_object(self, name: str, align: int) -> Bits:
        self.objects.append(variable(name, self.bits, max(align.bit_length() - 1, 0)))
        return self.objects[-1]

    def new_global(self, number: int) -> Bits:
        known = self.module.globals[number]
        if known.is_thread_local:
            raise Unknown("thread-local storage is not modelled")
        if known.neighbour_of not in (None, number):
            assert known.neighbour_of is not None
            anchor = self.symbol(known.neighbour_of)
            self.sizes[anchor] = max(self.sizes[anchor], known.distance + known.size)
            return plus(anchor, known.distance)
        address = self.new_object(f"@{known.name or number}", known.align if known.kind != FUNCTION else 1)
        self.sizes[address] = 0 if known.may_be_null else known.size
        if known.content is not None:
            self.contents[address] = known.content.encode("latin-1").ljust(known.size, b"\0")
        return address

    def new_local(self, number: int) -> Bits:
        index = number - len(self.module.globals)
        local = self.function.locals[index]
        if local.kind == LocalKind.JUMP_TABLE:
            return plus(self.code, TABLE_STEP * (index + 1))
        if local.kind == LocalKind.LABEL and local.block is not None:
            return self.label(local.block)
        if local.kind == LocalKind.STUB and local.target is not None:
            return self.entry_for(self.symbol(local.target))
        if self.target.import_prefix and local.name.startswith(self.target.import_prefix):
            for other, known in enumerate(self.module.globals):
                if self.target.import_prefix + known.name == local.name:
                    return self.entry_for(self.symbol(other))
        address = self.new_object(f"@{local.name or number}", local.align)
        if local.kind == LocalKind.ROUTINE:
            self.routines[address] = local.name
        else:
            self.contents[address] = local.content.encode("latin-1")
            self.pools.add(address)
        return address

    def label(self, block: int) -> Bits:
        return plus(self.code, LABEL_STEP * block)

    def entry_for(self, address: Bits) -> Bits:
        if address not in self.entry_of:
            self.entry_of[address] = self.new_object("entry", self.target.word)
            self.entries[self.entry_of[address]] = address
        return self.entry_of[address]

    def table_labels(self, table: Bits) -> list[Bits]:
        blocks = self.function.tables[max(displaced(table)[1] // TABLE_STEP - 1, 0):][:1]
        if not any(blocks) or displaced(table)[1] % TABLE_STEP:
            raise Unknown("the code reads its own instructions")
        return [self.label(block) for block in blocks[0]]

    def table_label(self, table: Bits, index: Bits) -> Bits:
        return add(self.code, picked(index, [subtract(each, self.code) for each in self.table_labels(table)], 1))

    def number_in(self, content: bytes) -> Bits:
        return constant(int.from_bytes(content, "big" if self.target.is_big_endian else "little"), 8 * len(content))

    def known_content(self, base: Bits, offset: int, size: int) -> Bits | None:
        """Of memory that never changes."""
        if base in self.entries and (offset, size) == (0, self.target.word):
            return self.entries[base]
        if base in self.contents and 0 <= offset <= len(self.contents[base]) - size:
            return self.number_in(self.contents[base][offset:offset + size])
        for start in base.args if base.op == "sum" else (base,):
            if start is self.code and size == 4 and offset > TABLE_STEP // 2:
                table = plus(start, round(offset / TABLE_STEP) * TABLE_STEP)
                distances = [resize(subtract(each, table), 32) for each in self.table_labels(table)]
                return picked(subtract(plus(base, offset), table), distances, 4)
            if start in self.pools and len(content := self.contents[start]) <= MOST_TABLE_ENTRIES * size:
                numbers = [self.number_in(content[at:at + size]) for at in range(0, len(content) - size + 1, size)]
                return picked(subtract(plus(base, offset), start), numbers, size)
        return None

    def is_usual_address(self, address: Bits) -> Bits:
        """Far from both ends of memory, and from where a counterexample has the stack."""
        return less("ult", plus(address, -(1 << 24)), address.like(0x3C000000))

    def is_in_alloca(self, base: Bits, offset: int) -> Bits:
        """Of an access by the code. At a computed address in the frame, it is followed rightly only if this holds."""
        if base is self.stack or self.stack not in atoms(base):
            return TRUE
        distance = subtract(plus(base, offset), self.stack)
        return either(*(less("ult", plus(distance, -each.start), base.like(len(each))) for each in self.shared))

    # The frame.

    def place_allocas(self) -> None:
        function, graph = self.function, self.function.source
        hints = {} if function.is_optimised else {node: (slot, offset) for node, slot, offset in function.allocas}
        ranges, hidden = {}, HIDDEN
        for number, node in enumerate(graph.nodes):
            if node.op != "alloca":
                continue
            size, align = graph.allocas[node.imm]
            if number not in graph.blocks[0].body or graph.nodes[node.args[0]].op != "const":
                self.grows = True
                continue
            size *= graph.nodes[node.args[0]].imm
            if number in hints and function.slots[hints[number][0]].is_placed:
                self.allocas[number] = self.slot_offset(hints[number][0]) + hints[number][1]
                ranges[number] = range(self.allocas[number], self.allocas[number] + size)
                if (self.skew + self.allocas[number]) % align or align > self.align:
                    raise Unknown("an alloca is not aligned")
            elif function.has_moving_frame:
                raise Unknown("an alloca has no fixed place")
            else:
                self.allocas[number] = hidden = (hidden - size - 1) // align * align
        if function.has_moving_frame and not self.grows and self.align == self.target.stack_align:
            raise Unknown("its frame is realigned on request")
        together = [(a, b) for a, b in itertools.combinations(ranges, 2)
                    if ranges[a].start < ranges[b].stop and ranges[b].start < ranges[a].stop]
        if together and may_live_together(graph, self.module, together):
            raise Unknown("two allocas that may be alive together share memory")
        self.shared = sorted(ranges.values(), key=lambda each: each.start)
        self.lowest_alloca = min((each.start for each in self.shared), default=0)
        if any(each.stop > self.target.callee_area - self.target.word * (not self.target.link) for each in self.shared):
            raise Unknown("an alloca is outside the frame")

    def alignment(self) -> Bits:
        """What is assumed of the stack pointer."""
        low = part(self.stack, 0, self.align.bit_length() - 1)
        return equal(low, low.like(self.skew))

    def slot_offset(self, number: int) -> int:
        slot = self.function.slots[number]
        if slot.kind == SlotKind.INCOMING:
            return slot.offset + self.incoming_start
        if slot.kind == SlotKind.OUTGOING:
            return self.lowest_offset() + slot.offset + self.incoming_start
        if slot.is_placed:
            return (self.top or 0) + slot.offset - self.function.locals_depth
        return -self.function.locals_depth - sum(-(-each.size // 64) * 64 for each in self.function.slots[:number + 1])

    @property
    def incoming_start(self) -> int:
        return self.target.callee_area * self.target.is_big_endian

    def lowest_offset(self) -> int:
        """Of the stack pointer, in code that has no prologue yet."""
        assert self.function.progress < Progress.FRAMED
        return -(self.function.locals_depth + sum(each.size + 64 for each in self.function.slots) + 4096) // 64 * 64

    def segments(self, offset: int, size: int) -> Iterator[tuple[int, int, bool]]:
        """The offset and size of each run of bytes in the frame, and whether it is private."""
        end = offset + size
        for each in (range(HIDDEN, self.grown_below), *self.shared):
            if each.start < end and offset < min(each.stop, end):
                if offset < each.start:
                    yield offset, each.start - offset, True
                    offset = each.start
                yield offset, min(end, each.stop) - offset, False
                offset = min(end, each.stop)
        if offset < end:
            yield offset, end - offset, True


def picked(distance: Bits, entries: list[Bits], step: int) -> Bits:
    """Past the table's end, it is anything."""
    result = variable("junk", entries[0].width)
    for index, entry in reversed(list(enumerate(entries))):
        result = choose(equal(distance, distance.like(index * step)), entry, result)
    return result
