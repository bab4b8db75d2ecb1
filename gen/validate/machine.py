"""Runs machine code on expressions, by the meanings of its instructions, as far as the next block, branch or call.

A register's bits beyond the value that is written are arbitrary, unless the description says that they are cleared.
Code from before allocation or before the frame can be run too, to find the first stage that is wrong.
"""

import bisect
from functools import partial
from typing import NamedTuple, Sequence

from ..language.description import Form, Operand as Declared
from ..language.values import wrap
from . import templates
from .bits import (FALSE, TRUE, Bits, add, both, choose, constant, displaced, either, equal, invert, join, less,
                   low_zeros,
                   made, part, plus, resize, subtract, variable)
from .memory import Memories, gathered, overwrite
from .operations import uninterpreted
from .places import Places
from .questions import assume
from .record import Function, Inst, Kind, Operand, Progress, Unknown
from .state import Access, Mismatch, Ordered, State
from .target import Target, View
from .traversal import Substitution, atoms, likely_most

BLOCK = "block"  # the name of a mark at the start of each
NO_CODE = frozenset(("nop", "unwind", "listed"))
VIRTUAL_BITS = 256
# Two made-up registers, which hold TRUE while nothing can have used the allocas, and until they are given back.
UNTOUCHED, ALLOCATED = "allocas untouched", "allocas kept"
MOST_KNOWN_VALUES = 128  # an immediate with no more has a template for each
MOST_FRAME_INDEX = 256
GROWTH = 64  # bytes


class Stop(NamedTuple):
    kind: str  # block, branch, call, tail call, return or trap
    inst: Inst
    to: Bits = FALSE  # the callee, or the address that is returned to
    ways: Sequence[tuple[Bits, int]] = ()  # each condition and where it leads, or -1 if out of the function


class Machine:
    def __init__(self, function: Function, target: Target, places: Places, memories: Memories) -> None:
        self.function, self.target, self.places, self.memories = function, target, places, memories
        self.description = target.description
        self.forms = templates.forms_by_name(self.description)
        self.variants = list(self.description.declared.variants)
        self.direct_variants = ["none", *self.description.listed("direct_variants")]
        self.bits = 8 * target.word
        self.insts: list[Inst] = []
        self.starts: dict[int, int] = {}
        for number, block in function.code.items():
            self.starts[number] = len(self.insts)
            self.insts += [Inst(BLOCK, number, []), *block.insts]
        self.blocks, self.first_insts = list(self.starts), list(self.starts.values())
        self.incoming_end = 0  # of its own arguments on the stack
        self.steps = 0
        # Of the instruction that is running.
        self.ways: list[tuple[Bits, int]] = []
        self.returned_to: Bits | None = None
        self.frame_offsets: list[int] = []

    def block_at(self, at: int) -> int:
        return self.blocks[bisect.bisect_right(self.first_insts, at) - 1]

    def fuses(self) -> bool:
        """Whether any of its instructions is a fused multiply-add."""
        forms = (self.forms.get(name) for name in {inst.name for inst in self.insts})
        return any(templates.is_fused(form) for form in forms if form)

    # Registers.

    def whole(self, state: State, name: str) -> Bits:
        if name not in state.registers:
            state.registers[name] = variable(f"junk in {name}", self.width(name))
        return state.registers[name]

    def width(self, name: str) -> int:
        return VIRTUAL_BITS if name[0] == "%" else 1 if name in (UNTOUCHED, ALLOCATED) else self.target.width(name)

    def views(self, name: str, width: int) -> list[View]:
        return [(name, 0, width)] if name[0] == "%" else self.target.views(name, width)

    def get(self, state: State, name: str, width: int) -> Bits:
        found = [part(self.whole(state, whole), low, size) for whole, low, size in self.views(name, width)]
        return found[0] if len(found) == 1 else join(found)

    def put(self, state: State, name: str, value: Bits) -> None:
        start = 0
        for whole, low, size in self.views(name, value.width):
            size = min(size, self.width(whole))
            rest = self.width(whole) - low - size
            kept = part(value, start, size)
            if low or rest:
                kept = join([*[variable("junk", low)] * bool(low), kept, *[variable("junk", rest)] * bool(rest)])
            state.registers[whole] = kept
            start += size

    def forget(self, state: State, name: str) -> None:
        for whole, _, _ in self.views(name, VIRTUAL_BITS):
            state.registers.pop(whole, None)

    # Operands.

    def register(self, operand: Operand) -> str:
        if operand.imm or (operand.kind != Kind.VIRTUAL and not operand.register):
            raise Unknown("an operand is part of a register, or is none")
        return f"%{operand.id}" if operand.kind == Kind.VIRTUAL else str(operand.register)

    def variant(self, operand: Operand) -> str:
        return self.variants[operand.variant] if operand.kind == Kind.SYMBOL else ""

    def operand(self, state: State, operand: Operand, width: int) -> Bits:
        if operand.kind in (Kind.PHYSICAL, Kind.VIRTUAL):
            name = self.register(operand)
            return self.get(state, name, width)
        if operand.kind == Kind.SYMBOL:
            address = plus(self.places.symbol(operand.id), operand.imm)
            is_direct = self.variant(operand) in self.direct_variants
            return resize(address if is_direct else self.apply(self.variant(operand), self.bits, [address]), width)
        if operand.kind == Kind.SLOT:
            return resize(plus(self.places.stack, self.places.slot_offset(operand.id) + operand.imm), width)
        return constant(operand.id if operand.kind == Kind.EDGE else operand.imm, width)

    def assign(self, state: State, operand: Operand, value: Bits) -> None:
        self.put(state, self.register(operand), value)

    def address(self, state: State, inst: Inst, operand: Declared) -> Bits:
        def field(name: str, width: int) -> Bits:
            return resize(self.operand(state, inst.operands[operand.first + int(name)], self.bits), width)

        return part(templates.Evaluation(field, self.apply)(templates.address(self.description, operand.record)), 0,
                    self.bits)

    def apply(self, name: str, width: int, args: Sequence[Bits]) -> Bits:
        if width < self.bits or any(arg.width < self.bits for arg in args):
            return uninterpreted(name, width, args)
        if name == "segment":
            raise Unknown("segments are not modelled")
        known = self.target.relocated(self, name, [part(arg, 0, self.bits) for arg in args])
        if not known and name in self.variants:
            known = uninterpreted(name, self.bits, [part(arg, 0, self.bits) for arg in args])
        return resize(known, width) if known else uninterpreted(name, width, args)

    # Memory.

    def read(self, state: State, address: Bits, size: int) -> Bits:
        base, offset = displaced(address)
        if base is not self.places.stack:
            if choices := self.private_choices(state, base, offset, size):
                value = self.read_frame(state, choices[0][1], size)
                for test, at in choices[1:]:
                    value = choose(test, self.read_frame(state, at, size), value)
                return value
            if known := self.places.known_content(base, offset, size):
                return known
            state.accesses.append(Access(base, offset, size, False, state.memory))
            return self.memories.read(state.memory, base, offset, size)
        self.frame_offsets.append(offset)
        found = []
        for start, count, is_private in self.places.segments(offset, size):
            if not is_private:
                state.accesses.append(Access(base, start, count, False, state.memory))
                state.registers.pop(UNTOUCHED, None)
            found.append(self.read_frame(state, start, count) if is_private
                         else self.memories.read(state.memory, base, start, count))
        return join(found[::-1] if self.target.is_big_endian else found)

    def private_choices(self, state: State, base: Bits, offset: int, size: int) -> list[tuple[Bits, int]]:
        """If the address is a small index into the private frame: the test for each offset that it may have."""
        if base.op != "sum" or self.places.stack not in base.args:
            return []
        spans = [wrap(factor, base.width) * likely_most(arg) for arg, factor in zip(base.args, base.detail)
                 if arg is not self.places.stack]
        least, most = sum(min(each, 0) for each in spans), sum(abs(each) for each in spans)
        index, offset = plus(subtract(base, self.places.stack), -least), offset + least
        if most > MOST_FRAME_INDEX or not all(each[2] for each in self.places.segments(offset, most + size)):
            return []
        state.needs.append(less("ult", index, index.like(most + 1)))
        self.frame_offsets.append(offset)
        return [(equal(index, index.like(at)), offset + at) for at in range(0, most + 1, 1 << low_zeros(index))]

    def read_frame(self, state: State, offset: int, size: int) -> Bits:
        position = self.memories.position(offset, size)
        if (exact := state.frame.get(position)) and exact.width == 8 * size:
            return exact
        found = []
        for each in gathered(state.frame, position, size):
            if isinstance(each, range):
                each = state.frame.setdefault(each.start, variable("junk in the frame", 8 * len(each)))
            found.append(each)
        return join(found)

    def write(self, state: State, address: Bits, value: Bits) -> None:
        base, offset = displaced(address)
        size = value.width // 8
        if (choices := self.private_choices(state, base, offset, size)) and choices[-1][1] + size <= self.incoming_end:
            for test, at in choices:
                self.write_frame(state, at, choose(test, value, self.read_frame(state, at, size)))
            return
        is_frame = base is self.places.stack
        self.frame_offsets += [offset] * is_frame
        for start, count, is_private in self.places.segments(offset, size) if is_frame else [(offset, size, False)]:
            low = self.memories.position(start, count) - self.memories.position(offset, size)
            piece = part(value, 8 * low, 8 * count)
            if not is_private:
                state.memory = self.memories.write(state.memory, base, start, piece)
                state.accesses.append(Access(base, start, count, True, state.memory))
                if is_frame:
                    state.registers.pop(UNTOUCHED, None)
            elif start + count > self.incoming_end:
                raise Mismatch("the code writes to its caller's frame", state, TRUE)
            else:
                self.write_frame(state, start, piece)

    def write_frame(self, state: State, offset: int, value: Bits) -> None:
        position = self.memories.position(offset, value.width // 8)
        overwrite(state.frame, position, value.width // 8)
        state.frame[position] = value

    def copy_upwards(self, state: State, to: Bits, origin: Bits, size: int) -> None:
        """Byte by byte. The IR's `memcpy` is what shows that the two do not overlap in part."""
        distance = subtract(to, origin)
        if distance.op == "const" and 0 < distance.number < size:
            for at in range(size):
                self.write(state, plus(to, at), self.read(state, plus(origin, at), 1))
            return
        state.needs.append(either(equal(to, origin), invert(less("ult", distance, distance.like(size)))))
        self.write(state, to, self.read(state, origin, size))

    def push(self, state: State, values: Sequence[Bits]) -> None:
        """The first goes lowest. A push may also just make room for an alloca, which starts as anything."""
        pointer = self.target.stack_pointer
        for value in reversed(values):
            state.registers[pointer] = plus(self.whole(state, pointer), -value.width // 8)
            runs = self.places.segments(self.stack_offset(state), value.width // 8)
            if state.registers.get(UNTOUCHED) is not TRUE or all(is_private for _, _, is_private in runs):
                self.write(state, state.registers[pointer], value)
            else:
                self.forget_frame(state, self.stack_offset(state), self.stack_offset(state) + value.width // 8)

    def pop(self, state: State, size: int) -> Bits:
        top = self.whole(state, self.target.stack_pointer)
        state.registers[self.target.stack_pointer] = plus(top, size)
        return self.read(state, top, size)

    def stack_offset(self, state: State) -> int:
        base, offset = displaced(self.whole(state, self.target.stack_pointer))
        if base is not self.places.stack:
            raise Mismatch("the stack pointer is lost", state, FALSE if self.places.stack in atoms(base) else TRUE)
        return offset

    def forget_frame(self, state: State, start: int, end: int) -> None:
        overwrite(state.frame, self.memories.position(start, end - start), end - start)

    # Control.

    def branch_to(self, condition: Bits, at: int) -> None:
        self.ways.append((condition, at))

    def take_edge(self, state: State, condition: Bits, edge: Operand | int) -> None:
        edges = self.function.code[self.block_at(state.at - 1)].edges
        to, args = edges[edge if isinstance(edge, int) else edge.id]
        if args and self.function.progress == Progress.SSA:  # they wait under other names until the block starts
            state.registers |= {f"%{name} next": self.whole(state, f"%{arg}")
                                for name, arg in zip(self.function.code[to].parameters, args) if arg is not None}
        self.branch_to(condition, self.starts[to])

    def return_to(self, address: Bits) -> None:
        self.returned_to = address

    def flag(self, state: State, name: str, width: int) -> Bits:
        if name not in state.flags:
            junk = variable(f"junk in {name}", width)
            state.flags[name] = lambda: junk
        return state.flags[name]()

    def branch_condition(self, state: State, name: str, **known: int) -> Bits:
        effects = templates.instruction(self.description, self.forms[name], tuple(known.items()), True)
        return templates.Evaluation(partial(self.flag, state), self.apply)(effects.exits[0][0])

    def run(self, state: State) -> Stop:
        while state.at < len(self.insts):
            inst = self.insts[state.at]
            if inst.name == BLOCK:
                state.at += 1
                for name in self.function.code[inst.flags].parameters if self.function.progress == Progress.SSA else ():
                    state.registers[f"%{name}"] = state.registers.pop(f"%{name} next", variable("junk", VIRTUAL_BITS))
                return Stop(BLOCK, inst)
            condition = self.target.condition(self, state, inst)
            if condition is not TRUE and not state.decides(condition):
                if state.decides(invert(condition)):
                    state.at += 1
                    continue
                return Stop("branch", inst, ways=[(condition, state.at), (invert(condition), state.at + 1)])
            state.at += 1
            if inst.name not in NO_CODE and (stop := self.step(state, inst)):
                return stop
        return Stop("trap", self.insts[-1])

    def step(self, state: State, inst: Inst) -> Stop | None:
        self.steps += 1
        self.ways, self.returned_to, self.frame_offsets = [], None, []
        pointer = self.target.stack_pointer
        before, first_access = state.registers.get(pointer), len(state.accesses)
        form = self.forms.get(inst.name)
        token = variable("ordered access", 1) if inst.is_ordered else None
        if token:
            state.memory = made("change", 0, (state.memory, token))
        stop = None
        if not form:
            self.generic(state, inst)
        elif form.inst.name == self.target.stack_setter:
            state.registers[pointer] = self.operand(state, inst.operands[0], self.bits)
        elif form.inst.name == self.target.stack_reader:
            self.assign(state, inst.operands[0], self.address(state, inst, form.operands[1]))
        elif not self.target.execute(self, state, inst, form):
            stop = self.described(state, inst, form)
        if token and len(state.accesses) > first_access:
            state.ordered.append(Ordered(token, state.accesses[first_access:]))
        elif token:  # it only helps one that is, as a barrier does
            state.memory = state.memory.args[0]
        if self.frame_offsets or state.registers.get(pointer) is not before:
            self.check_frame(state, displaced(before)[1] if before else 0)
        if self.returned_to:
            return Stop("return", inst, self.returned_to)
        if self.ways:
            rest = both(*(invert(condition) for condition, _ in self.ways))
            is_terminator = not form or "terminator" in form.traits and "conditional" not in form.traits
            return Stop("branch", inst, ways=[*self.ways, (rest, -1 if is_terminator else state.at)])
        return stop

    def check_frame(self, state: State, before: int) -> None:
        """A signal may overwrite what is below the stack pointer."""
        if displaced(self.whole(state, self.target.stack_pointer))[0] is not self.places.stack:
            self.follow_pointer(state, before)
        now = self.stack_offset(state)
        if min(self.frame_offsets, default=0) < min(before, now) - self.target.red_zone:
            raise Mismatch("the code uses memory below the stack pointer", state, TRUE)
        if now > before:
            self.forget_frame(state, before - self.target.red_zone, now - self.target.red_zone)
            if self.places.shared and now - self.target.red_zone > self.places.lowest_alloca:
                state.registers.pop(ALLOCATED, None)
        elif now < before and state.registers.get(ALLOCATED) is not TRUE:
            raise Mismatch("the code takes back a frame that it has given up", state)

    def follow_pointer(self, state: State, before: int) -> None:
        """It has been realigned, or the frame grows. Only a search comes to that, and it tries one size."""
        places, name = self.places, self.target.stack_pointer
        pointer, example = state.registers[name], places.stack.like((1 << 24) + places.skew)
        distance = subtract(Substitution({places.stack: example})(pointer), example)
        if distance.op == "const" and places.stack in atoms(pointer):
            state.registers[name] = add(places.stack, distance)
            state.needs.append(equal(pointer, state.registers[name]))
            if places.top is None:
                places.top = self.stack_offset(state) + self.target.above_realignment(self.function)
        elif places.grows:
            places.grown_below = max(places.grown_below, before)
            state.registers[name] = plus(places.stack, before - GROWTH)
            assume(state.facts, equal(pointer, state.registers[name]))

    def generic(self, state: State, inst: Inst) -> None:
        if inst.name == "jump":
            self.take_edge(state, TRUE, inst.operands[0])
        elif inst.name == "entry":
            self.receive(state, inst)
        elif inst.name == "undefined":
            self.forget(state, self.register(inst.operands[0]))
        elif inst.name in ("copy", "freeze"):
            to, origin = map(self.register, inst.operands)
            if to != origin:
                self.put(state, to, self.get(state, origin, VIRTUAL_BITS if origin[0] == "%" else self.bits))
        else:
            raise Unknown("inline assembly has no meaning")

    def fixed_width(self, operand: Operand) -> int:
        return 8 * self.function.value_bytes[operand.id]

    def receive(self, state: State, inst: Inst) -> None:
        """Before allocation, results come from the registers that they are fixed in."""
        for each in inst.operands:
            if each.kind == Kind.VIRTUAL and each.register and each.is_def:
                self.assign(state, each, self.get(state, each.register, self.fixed_width(each)))

    def described(self, state: State, inst: Inst, form: Form) -> Stop | None:
        known = tuple((each.name, inst.operands[each.first].imm) for each in form.operands
                      if each.sort == "imm" and each.limits[1] - each.limits[0] <= MOST_KNOWN_VALUES)
        effects = templates.instruction(self.description, form, known, self.target.needs_alignment(form))
        inputs = self.inputs(state, inst, form)
        flags = state.flags.copy() if "reads_flags" in form.traits else {}
        before = {name: self.whole(state, name) for name in self.description.declared.states
                  if name in effects.inputs or name in effects.states}
        inputs |= before

        def given(name: str, width: int) -> Bits:
            if name not in inputs:
                inputs[name] = flags[name]() if name in flags else variable("junk", width)
            return inputs[name]

        evaluate = templates.Evaluation(given, self.apply)
        for index, (address, size) in enumerate(effects.reads):
            inputs[f"read {index}"] = self.read(state, part(evaluate(address), 0, self.bits), size)
        state.needs += (need for need in map(evaluate, effects.needs) if need is not TRUE)
        if effects.events:
            return self.event(state, inst, effects.events[0][0], list(map(evaluate, effects.events[0][1])))
        if effects.is_opaque:
            raise Unknown(f"the instruction {form.inst.name} has no meaning")
        for address, value in effects.writes:
            self.write(state, part(evaluate(address), 0, self.bits), evaluate(value))
        for name in (*form.inst.words.get("clobbers", ()),
                     *(self.place_of(inst, each) for each in form.operands if each.role == "temp")):
            self.forget(state, name)
        for name, value in effects.results.items():
            self.put(state, self.place_of(inst, form.operand(name)), evaluate(value))
        for name, value in effects.states.items():
            if name in before:
                state.registers[name] = evaluate(value)
            else:
                state.flags[name] = partial(evaluate, value)
        self.target.after(state, inst, {name: before.get(name, FALSE) for name in effects.states})
        for condition, to in effects.exits:
            self.leave(state, form, evaluate(condition), evaluate(to))
        return None

    def place_of(self, inst: Inst, operand: Declared, is_use: bool = False) -> str:
        given = inst.operands[operand.first + is_use]
        return operand.fixed if operand.fixed and given.kind != Kind.VIRTUAL else self.register(given)

    def inputs(self, state: State, inst: Inst, form: Form) -> dict[str, Bits]:
        found = {}
        for each in form.operands:
            if each.sort == "record":
                value = resize(self.address(state, inst, each), 64)
            elif each.sort != "reg":
                value = self.operand(state, inst.operands[each.first], 64)
            elif each.is_input:
                is_untied = each.role == "inout" and (self.target.may_untie(form)
                                                      or self.function.progress < Progress.FRAMED)
                value = self.get(state, self.place_of(inst, each, is_untied), each.type.size)
            else:
                continue
            found[f"operand {each.name}"] = value
        return found

    def leave(self, state: State, form: Form, condition: Bits, to: Bits) -> None:
        if any(each.sort == "edge" for each in form.operands):
            return self.take_edge(state, condition, to.number)
        edges = self.function.code[self.block_at(state.at - 1)].edges
        for block, number in {block: number for number, (block, _) in enumerate(edges)}.items():
            self.take_edge(state, both(condition, equal(part(to, 0, self.bits), self.places.label(block))), number)

    def event(self, state: State, inst: Inst, name: str, args: list[Bits]) -> Stop:
        for each in inst.operands[self.first_passed(inst):]:
            if each.kind == Kind.VIRTUAL and each.register and not each.is_def:
                self.put(state, each.register, self.operand(state, each, self.fixed_width(each)))
        if name in ("call", "tail call"):
            return Stop(name, inst, args[0])
        if name == "return":
            if self.target.link:
                return Stop(name, inst, self.whole(state, self.target.link))
            address = self.pop(state, self.target.word)
            pointer = self.target.stack_pointer
            state.registers[pointer] = plus(state.registers[pointer], self.target.popped_by(inst))
            return Stop(name, inst, address)
        if name == "trap":
            return Stop(name, inst)
        raise Unknown(f"the instruction {inst.name} has no meaning")

    def first_passed(self, inst: Inst) -> int:
        return sum(map(self.description.width, self.forms[inst.name].operands))
