"""What must hold at a function's entry, at its calls and at its returns, and what a call may change."""

from functools import cached_property
from typing import Sequence

from ..language.values import Type
from .accesses import allows, settle
from .bits import (FALSE, TRUE, Bits, displaced, equal, invert, join, made, part, plus, resize, sign_resize, variable)
from .conventions import C, FAST, Leaf, Parcel, Placer
from .flow import callee_name
from .machine import ALLOCATED, UNTOUCHED, Stop
from .memory import unknown_memory
from .operations import assembled, lanes_of
from .questions import assume
from .record import Aggregate, Attributes, Node, Progress, Signature, Unknown, leaves
from .routines import I32, Routine
from .source import Source
from .state import Access, Mismatch, State, Value, plain

Plan = list[tuple[int, Leaf, list[Parcel]]]  # each with the number of its argument
MOVES = ("memcpy", "memmove", "memset")
# The compiler may put code of its own in the place of a call to one of these.
BUILT_IN = frozenset(("memcmp", "bcmp", "sqrt", "sqrtf", "sqrtl", *MOVES))


class Calls:
    def __init__(self, source: Source) -> None:
        self.source, self.accesses, self.operations = source, source.accesses, source.operations
        self.machine, self.places, self.prover = self.accesses.machine, source.places, source.prover
        self.target, self.function = self.machine.target, self.machine.function
        self.word = Type("i", self.places.bits)
        self.is_framed = self.function.progress >= Progress.FRAMED
        self.return_address = variable("return address", self.places.bits)
        self.kept: dict[tuple[str, int, int], Bits] = {}
        self.result_address: Bits | None = None

    # Where values go.

    def plan(self, signature: Signature, is_result: bool, routine: str = "") -> tuple[Plan, Placer]:
        if signature.convention not in (C, FAST):
            raise Unknown(f"the calling convention {signature.convention} is not modelled")
        placer = self.target.placer(signature, is_result, routine)
        given = ([(signature.result, signature.result_attributes)] if is_result
                 else zip(signature.parameters, signature.attributes))
        plan, extension = [], self.target.result_extension if is_result else self.target.extension
        for index, (whole, attributes) in enumerate(given):
            if attributes.copied_bytes or attributes.is_special:
                raise Unknown("an argument is `byval` or has a special role")
            for _, of in (found := leaves(whole)):
                is_extended = (attributes.zero_extends or attributes.sign_extends) and not of.lanes
                leaf = Leaf(of, attributes, index >= signature.fixed and not is_result, len(found),
                            max(of.size, extension * is_extended))
                plan.append((index, leaf, self.target.place(placer, leaf, signature, is_result)))
        if is_result and not all(each.register for _, _, parcels in plan for each in parcels):
            raise Unknown("a result does not fit in registers")
        if self.places.grows and placer.stack and not is_result:
            raise Unknown("its frame grows")
        return plan, placer

    def extended(self, leaf: Leaf, bits: Bits) -> Bits:
        return (sign_resize if leaf.attributes.sign_extends else resize)(bits, leaf.width)

    def converted(self, value: Value, old: Type, new: Type) -> Value:
        return self.operations.apply("fpext" if old.bits < new.bits else "fptrunc", new, [(old, value)])[0]

    def fetch(self, state: State, parcels: Sequence[Parcel], stack: int) -> Bits:
        return join(self.machine.get(state, each.register, each.carrier.bits if each.carrier else each.width)
                    if each.register
                    else part(self.machine.read_frame(state, stack + each.offset, each.size), 0, each.width)
                    for each in parcels)

    def deliver(self, state: State, leaf: Leaf, parcels: Sequence[Parcel], bits: Bits) -> None:
        for each in parcels:
            piece = part(self.extended(leaf, bits), each.low, each.width)
            if each.carrier:
                piece = self.converted(plain(piece), leaf.type, each.carrier).lanes[0]
            if each.register:
                self.machine.put(state, each.register, piece)
            else:
                more = 8 * each.size - each.width
                self.machine.write_frame(state, each.offset, join([piece, *[variable("junk", more)] * bool(more)]))

    def receive(self, state: State, plan: Plan, name: str, given: Bits | None = None) -> dict[int, Value]:
        """New values, in their places."""
        values: dict[int, Value] = {}
        for index, leaf, parcels in plan:
            label = name.replace("#", str(index + 1), 1)
            lanes = [given] if given else [variable(label, leaf.type.bits) for _ in range(max(leaf.type.lanes, 1))]
            if carrier := parcels[0].carrier:
                self.machine.put(state, parcels[0].register, wide := variable(label, carrier.bits))
                lanes = list(self.converted(plain(wide), carrier, leaf.type).lanes)
            else:
                self.deliver(state, leaf, parcels, self.operations.packed(lanes))
            state.inputs += tuple((label, lane) for lane in lanes if self.source.is_exact and not given)
            values[index] = assembled([values.get(index, plain()), plain(*lanes)])
        return values

    def require(self, state: State, goal: Bits, what: str, own: Bits | None = None, given: Bits = FALSE) -> None:
        if not self.prover.proves_at_length(state.facts, goal):
            raise Mismatch(what, state, invert(goal), [("the IR's", own), ("the code's", given)] if own else [])

    def compare(self, state: State, plan: Plan, values: Sequence[Value], stack: int, what: str) -> None:
        first = dict.fromkeys(range(len(values)), 0)
        for index, leaf, parcels in plan:
            value = lanes_of(values[index], first[index], max(leaf.type.lanes, 1))
            first[index] += len(value.lanes)
            if carrier := parcels[0].carrier:
                value = self.converted(value, leaf.type, carrier)
            is_repeated = len(parcels) > 1 and parcels[1].low == 0
            for group in [[each] for each in parcels] if is_repeated else [parcels]:
                bits = self.fetch(state, group, stack)
                lanes = self.operations.unpacked(bits, leaf.type) if leaf.type.lanes else (bits,)
                value = settle(state, value, [part(each, 0, value.lanes[0].width) for each in lanes])
                if leaf.width > leaf.type.size:
                    value = Value((self.extended(leaf, value.lanes[0]),), value.poison)
                for lane, given in enumerate(lanes):
                    self.require(state, allows(value, lane, given), what.replace("#", str(index + 1), 1),
                                 value.lanes[lane], given)

    # The function itself.

    def enter(self) -> State:
        memory = unknown_memory()
        state = State({}, 0, {UNTOUCHED: TRUE, ALLOCATED: TRUE}, {}, memory, source_memory=memory)
        assume(state.facts, self.places.alignment())
        target, machine = self.target, self.machine
        plan, placer = self.plan(self.function.signature, False)
        machine.incoming_end = max(placer.stack, target.callee_area)
        for whole in dict.fromkeys(name for name, _, _ in target.saved):
            state.registers[whole] = variable(f"{whole} on entry", target.width(whole))
        state.registers[target.stack_pointer] = self.places.stack
        if not self.is_framed:
            state.registers[target.stack_pointer] = plus(self.places.stack, self.places.lowest_offset())
        elif target.link:
            state.registers[target.link] = self.return_address
        else:
            machine.push(state, [self.return_address])
        target.enter(state, [])
        values = self.receive(state, plan, "argument #")
        self.kept = {view: part(state.registers[view[0]], *view[1:]) for view in target.saved}
        state.values = {number: values.get(node.imm, plain()) for number, node in enumerate(self.source.nodes)
                        if node.op == "parameter"}
        for index, leaf, _ in plan:
            self.result_address = values[index].lanes[0] if leaf.attributes.is_result else self.result_address
        return state

    def leave(self, state: State, to: Bits, popped: int) -> None:
        """The caller's frame is back."""
        if not self.is_framed:
            return
        self.require(state, equal(to, self.return_address), "the return address is wrong", self.return_address, to)
        pointer = self.machine.whole(state, self.target.stack_pointer)
        expected = plus(self.places.stack, self.target.popped_bytes(self.function.signature) - popped)
        self.require(state, equal(pointer, expected), "the stack pointer is not restored", expected, pointer)
        for (name, low, width), value in self.kept.items():
            now = part(self.machine.whole(state, name), low, width)
            self.require(state, equal(now, value), f"{name} is not restored", value, now)

    def finish(self, state: State, node: Node) -> None:
        """Both are at their returns."""
        plan, _ = self.plan(self.function.signature, True)
        self.compare(state, plan, [self.source.value(state, arg) for arg in node.args], 0, "the result differs")
        for need in self.target.return_needs(state, [each for _, _, parcels in plan for each in parcels]):
            self.require(state, need, "the machine is left in another state")
        if self.result_address and (register := self.target.returned_address()):
            given = self.machine.get(state, register, self.places.bits)
            self.require(state, equal(given, self.result_address), "the result's address is not returned")
        self.accesses.check(state, self.source.is_exact, is_leaving=True)

    # Its calls.

    def outgoing(self, state: State, stop: Stop) -> int:
        """The offset of the stack pointer that the callee counts from."""
        if stop.kind == "tail call":
            return self.machine.stack_offset(state) + self.target.word * (not self.target.link) if self.is_framed else 0
        offset = self.machine.stack_offset(state)
        if offset % self.target.stack_align or self.places.lowest_alloca < offset + self.target.callee_area * (
                self.places.lowest_alloca < 0):
            raise Mismatch("the stack pointer is out of place at a call", state, TRUE)
        return offset

    def start(self, state: State, stop: Stop, signature: Signature, placer: Placer, stack: int) -> None:
        for need in self.target.call_needs(self.machine, state, stop.inst, signature, placer):
            self.require(state, need, "a call does not keep to the ABI")
        if stop.kind == "tail call":
            link = self.target.link
            to = self.machine.whole(state, link) if link else self.machine.pop(state, self.target.word)
            self.leave(state, to, self.target.popped_bytes(signature))
        if stack + placer.stack > self.machine.incoming_end:
            raise Mismatch("a callee's arguments are in the caller's frame", state, TRUE)

    def clobber(self, state: State, signature: Signature, placer: Placer, stack: int, results: Plan) -> None:
        machine, pointer = self.machine, self.target.stack_pointer
        old, state.registers = state.registers, {}
        for name, low, width in self.target.saved:
            if name in old:
                rest = self.target.width(name) - low - width
                state.registers[name] = join([*[variable("junk", low)] * bool(low), part(old[name], low, width),
                                              *[variable("junk", rest)] * bool(rest)])
        state.registers |= {name: value for name, value in old.items() if name[0] == "%" or name == ALLOCATED}
        state.registers[pointer] = plus(old[pointer], self.target.popped_bytes(signature) * self.is_framed)
        state.flags = {}
        machine.forget_frame(state, stack - (1 << 20), stack + max(placer.stack, self.target.callee_area))
        self.target.enter(state, [each for _, _, parcels in results for each in parcels])

    def call(self, state: State, stop: Stop, node: Node) -> None:
        """Both are at a call."""
        source = self.source
        info = source.graph.calls[node.imm]
        if info.is_special:
            raise Unknown("a call returns twice or has a stack map")
        if stop.kind == "tail call" and info.signature.is_variadic and self.function.signature.is_variadic:
            raise Unknown("a tail call may pass on variadic arguments")
        signature = info.signature._replace(parameters=tuple(source.nodes[arg].type for arg in node.args[1:]))
        name = callee_name(source.graph, self.places.module, node)
        callee = source.defined(state, node.args[0])
        if name in BUILT_IN and callee is not stop.to:
            raise Unknown(f"a call to {name} may have been replaced")
        self.require(state, equal(callee, stop.to), "another function is called", callee, stop.to)
        (plan, placer), results = self.plan(signature, False), self.plan(signature, True)[0]
        stack = self.outgoing(state, stop)
        values = [source.value(state, arg) for arg in node.args[1:]]
        self.compare(state, plan, values, stack, f"argument # of a call{f' to {name}' * bool(name)} differs")
        self.accesses.check(state, source.is_exact)
        if stop.kind == "tail call" and self.places.shared and not info.may_be_last:
            raise Mismatch("a callee may use a frame that is gone", state)
        self.start(state, stop, signature, placer, stack)
        returned = [self.fetch(state, parcels, stack) for _, leaf, parcels in plan
                    if leaf.attributes.is_returned or leaf.attributes.is_result]
        self.clobber(state, signature, placer, stack, results)
        state.memory = state.source_memory = unknown_memory()
        state.readable = frozenset()
        given = returned[0] if returned and signature.result == self.word == Type("i", returned[0].width) else None
        result = self.receive(state, results, f"the result of {name or 'a call'}",
                              given if any(each.is_returned for each in signature.attributes) else None)
        if any(each.is_result for each in signature.attributes) and (register := self.target.returned_address()):
            self.machine.put(state, register, returned[0])
        state.values[source.graph.blocks[state.block].body[state.step]] = result.get(0, plain())
        state.step += 1
        state.open = state.open if source.is_exact else ()
        if info.never_returns:
            state.facts[FALSE] = None
        self.machine.receive(state, stop.inst)

    @cached_property
    def routines(self) -> dict[str, Routine]:
        return self.target.routines()

    def routine(self, state: State, stop: Stop) -> None:
        """One that only the code calls."""
        name = self.places.routines[stop.to]
        if name == self.target.stack_probe:
            state.flags.clear()
            return
        routine = self.routines.get(name)
        if not routine and name not in MOVES:
            raise Unknown(f"the routine {name} has no meaning")
        word, target = self.word, self.target
        inputs = routine.parameters if routine else (word, I32 if name == "memset" else word, word)
        outputs = routine.results if routine else (word,)
        is_hidden, is_last = target.is_indirect(outputs[0], True), bool(routine and routine.stores_last)
        types = outputs[is_hidden:len(outputs) - is_last]
        parameters = (*[word] * is_hidden, *(word if target.is_indirect(each, False) else each for each in inputs),
                      *[word] * is_last)
        attributes = [Attributes(sign_extends=target.signs_words and each == I32)
                      for each in (outputs[0], *parameters)]
        attributes[1:2] = [each._replace(is_result=is_hidden) for each in attributes[1:2]]
        result = Aggregate(0, 1, len(types), tuple((0, each) for each in types))
        signature = Signature(C, False, result, parameters, len(parameters), attributes[0], tuple(attributes[1:]))
        (plan, placer), results = self.plan(signature, False, name), self.plan(signature, True, name)[0]
        stack = self.outgoing(state, stop)
        given = [part(self.fetch(state, parcels, stack), 0, leaf.type.size) for _, leaf, parcels in plan]
        args = [self.taken(state, each, of) if target.is_indirect(of, False) else each
                for each, of in zip(given[is_hidden:], inputs)]
        if routine:
            values = routine.compute(self.operations, args, state.needs)
        else:
            args[1] = part(args[1], 0, 8) if name == "memset" else args[1]
            state.memory, values = made(name, 0, (state.memory, *args)), args[:1]
            state.accesses.append(Access(*displaced(args[0]), 0, True, state.memory))
        self.start(state, stop, signature, placer, stack)
        self.clobber(state, signature, placer, stack, results)
        for (_, leaf, parcels), value in zip(results, values[is_hidden:]):
            self.deliver(state, leaf, parcels, value)
        for end in [0] * is_hidden + [-1] * is_last:
            self.machine.write(state, given[end], values[end])
        self.machine.receive(state, stop.inst)

    def taken(self, state: State, address: Bits, of: Type) -> Bits:
        """A routine may change the copy that it is given."""
        value = self.machine.read(state, address, of.bytes)
        self.machine.write(state, address, variable("junk", value.width))
        return part(value, 0, of.size)
