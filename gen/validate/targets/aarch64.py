"""AArch64 on Linux."""

from typing import Sequence

from ...language.description import Form
from ..bits import Bits, resize
from ..conventions import Leaf, Parcel, Placer, is_integer, is_scalar, is_vector, refuse
from ..machine import Machine
from ..operations import Operations, element
from ..record import Inst, Signature
from ..routines import F128
from ..state import State, plain
from ..target import Target, View

ACROSS_LANES = {"ADDV": "add", "ADD_BOTH": "add", "SMAXV": "smax", "SMINV": "smin", "UMAXV": "umax", "UMINV": "umin"}


class AArch64(Target):
    link = "x30"
    long_double = F128
    saved = [*((f"x{number}", 0, 64) for number in range(19, 30)), *((f"v{number}", 0, 64) for number in range(8, 16))]

    def width(self, whole: str) -> int:
        return 128 if whole[0] == "v" else 64

    def views(self, register: str, width: int) -> list[View]:
        return [(f"v{register[1:]}" if register[0] in "dq" else register, 0, width)]

    def execute(self, machine: Machine, state: State, inst: Inst, form: Form) -> bool:
        if op := ACROSS_LANES.get(form.inst.name):
            of, operations = form.operand("a").type, Operations(self.description, False, False, 0)
            vector = plain(*operations.unpacked(machine.operand(state, inst.operands[1], of.size), of))
            machine.assign(state, inst.operands[0], resize(operations.folded(op, element(of), vector).lanes[0], 128))
        return form.inst.name in ("BTI_CALLS", "BTI_JUMPS", *ACROSS_LANES)

    def relocated(self, machine: Machine, name: str, args: Sequence[Bits]) -> Bits | None:
        return machine.places.entry_for(args[0]) if name == "entry in the global offset table" else None

    def placer(self, signature: Signature, is_result: bool, routine: str) -> Placer:
        return Placer([f"x{number}" for number in range(8)], [f"q{number}" for number in range(8)], 8)

    def place(self, placer: Placer, leaf: Leaf, signature: Signature, is_result: bool) -> list[Parcel]:
        if leaf.attributes.is_result:
            return [Parcel(0, 64, "x8")]
        is_float = is_scalar(leaf, "f", (16, 32, 64, 128)) or is_vector(leaf, 64, 128)
        free = placer.floats if is_float else placer.integers
        if leaf.group > 1 and not free:
            raise refuse(leaf)
        if is_integer(leaf, 64) or (is_float and "neon" in self.features):
            return placer.one(free, leaf.width, leaf.width // 8 * is_float)
        if is_scalar(leaf, "i", [128]):
            placer.skip_to_even(8)
            return placer.words(128) if free else [placer.on_stack(128, 16)]
        raise refuse(leaf)
