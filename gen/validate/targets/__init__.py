"""For each target: its registers' overlaps, its ABI, and the few instructions that its description leaves opaque."""

from ..target import Target
from . import aarch64, arm, riscv, s390x, x86

TARGETS: dict[str, type[Target]] = {"x86": x86.X86_64, "i686": x86.I686, "aarch64": aarch64.AArch64, "arm": arm.Arm,
                                    "s390x": s390x.S390x, "riscv": riscv.RiscV, "windows": x86.Windows}


def target_class(name: str, triple: str) -> type[Target]:
    return TARGETS["windows" if "windows" in triple or "mingw" in triple else name]
