"""s390x on Linux."""

from typing import Sequence

from ...language.description import Form
from ...language.values import Type
from ..bits import Bits, constant, plus
from ..conventions import Leaf, Parcel, Placer, is_integer, is_scalar, is_vector, refuse
from ..machine import Machine
from ..record import Function, Inst, Signature, SlotKind
from ..routines import F128
from ..state import State
from ..target import Target, View


class S390x(Target):
    is_big_endian = True
    stack_pointer = "r15"
    stack_reader = "LA_STACK"
    link = "r14"
    stack_align = 8
    callee_area = 160
    extension = result_extension = 64
    count_bits = 6
    long_double = F128
    saved = [*((f"r{number}", 0, 64) for number in range(6, 14)), *((f"v{number}", 64, 64) for number in range(8, 16))]

    def width(self, whole: str) -> int:
        return 128 if whole[0] == "v" else 64

    def views(self, register: str, width: int) -> list[View]:
        if register[0] == "q":
            return [(f"v{int(register[1:]) + 2}", 64, 64), (f"v{register[1:]}", 64, 64)]
        return [(f"v{register[1:]}", 128 - width, width) if register[0] == "f" else (register, 0, width)]

    def above_realignment(self, function: Function) -> int:
        outgoing = max((each.offset + each.size for each in function.slots if each.kind == SlotKind.OUTGOING),
                       default=0)
        return function.locals_depth - (-self.callee_area - outgoing) // function.frame_align * function.frame_align

    def execute(self, machine: Machine, state: State, inst: Inst, form: Form) -> bool:
        name = form.inst.name
        if name in ("STMG", "LMG"):
            address = machine.address(state, inst, form.operands[1])
            first = int(str(inst.operands[0].register)[1:])
            places = {f"r{number}": plus(address, 8 * (number - first)) for number in range(first, 16)}
            for register, place in places.items():
                if name == "STMG":
                    machine.write(state, place, machine.get(state, register, 64))
                else:
                    state.registers[register] = machine.read(state, place, 8)
        elif name == "XC":
            machine.write(state, machine.address(state, inst, form.operands[1]), constant(0, 8 * inst.operands[0].imm))
            state.flags.clear()
        elif name == "MVC":
            to, origin = (machine.address(state, inst, each) for each in form.operands[1:])
            machine.copy_upwards(state, to, origin, inst.operands[0].imm)
        return name in ("STMG", "LMG", "XC", "MVC")

    def relocated(self, machine: Machine, name: str, args: Sequence[Bits]) -> Bits | None:
        return machine.places.entry_for(args[0]) if name == "gotent" else None

    def is_indirect(self, of: Type, is_result: bool) -> bool:
        return of.size == 128

    def placer(self, signature: Signature, is_result: bool, routine: str) -> Placer:
        vectors = [f"v{number}" for number in (24, 26, 28, 30, 25, 27, 29, 31)]
        return Placer(["r2", "r3", "r4", "r5", *["r6"] * (not is_result)], ["f0", "f2", "f4", "f6"], 8, 160,
                      vectors=vectors * ("vector" in self.features))

    def place(self, placer: Placer, leaf: Leaf, signature: Signature, is_result: bool) -> list[Parcel]:
        if is_integer(leaf, 64) or is_scalar(leaf, "f", (32, 64)):
            return placer.one(placer.integers if leaf.type.kind == "i" else placer.floats, leaf.width)
        if is_vector(leaf, 128) and placer.vectors and not leaf.is_variadic:
            return placer.one(placer.vectors, 128)
        raise refuse(leaf)
