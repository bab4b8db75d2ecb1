"""RV64GC on Linux, with the lp64d ABI."""

from typing import Sequence

from ..bits import Bits, constant
from ..conventions import FAST, Leaf, Parcel, Placer, is_integer, is_scalar, refuse
from ..machine import Machine
from ..record import Signature
from ..routines import F128
from ..state import State
from ..target import Target


class RiscV(Target):
    link = "ra"
    extension = result_extension = 64
    long_double = F128
    saved = [(f"{letters}{number}", 0, 64) for letters in ("s", "fs") for number in range(12)]
    signs_words = True

    def enter(self, state: State, results: Sequence[Parcel]) -> None:
        state.registers["zero"] = constant(0, 64)

    def relocated(self, machine: Machine, name: str, args: Sequence[Bits]) -> Bits | None:
        return machine.places.entry_for(args[0]) if name == "entry in the global offset table" else None

    def placer(self, signature: Signature, is_result: bool, routine: str) -> Placer:
        count = 2 if is_result else 8
        more = ["t3", "t4", "t5", "t6"] * (signature.convention == FAST and not is_result)
        return Placer([*(f"a{number}" for number in range(count)), *more], [f"fa{number}" for number in range(count)],
                      8)

    def place(self, placer: Placer, leaf: Leaf, signature: Signature, is_result: bool) -> list[Parcel]:
        is_float = is_scalar(leaf, "f", (16, 32, 64))
        if is_float and placer.floats and not leaf.is_variadic:
            return placer.one(placer.floats, leaf.width)
        if signature.convention == FAST and (is_float or leaf.type.size > 64 or not placer.integers):
            raise refuse(leaf)
        if is_float or is_integer(leaf, 64):
            return placer.one(placer.integers, leaf.width)
        if leaf.type.lanes or leaf.type.bits != 128:
            raise refuse(leaf)
        if leaf.is_variadic:
            placer.skip_to_even(8)
        return placer.words(128) if placer.integers else [placer.on_stack(128, 16)]
