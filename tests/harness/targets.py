"""How to build and run a program for each target."""

import os
import platform
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.tools import Argument, run


@dataclass(frozen=True)
class Target:
    name: str
    triple: str
    runners: Callable[[str], list[list[str]]]  # from a module's text, the commands that go before the program
    newer_cpu: str  # one with the optional instructions that Tessera uses
    runtime: tuple[Path, ...] = ()  # sources of what GCC's library lacks
    family: str = ""  # if it shares its folder in tests/run, and its GCC, with another
    tools: str = ""  # the triple that GCC's name starts with, if that is another
    features: tuple[str, ...] = ()  # for Tessera and llc, where the IR names none
    clang_flags: tuple[str, ...] = ()

    @property
    def folder(self) -> str:
        """That of tests/run whose programs are for this target alone."""
        return self.family or self.name

    @property
    def clang(self) -> list[str]:
        return ["clang", f"--target={self.triple}", *self.clang_flags]

    def link(self, program: Path, *inputs: Argument) -> None:
        run(f"{self.tools or self.triple}-gcc", *inputs, *self.runtime, "-o", program, "-lm", "-latomic", "-pthread")

    def runner(self, module: str = "") -> list[str]:
        return self.runners(module)[0]


# What x86-64's baseline lacks: LLVM's names, and those of QEMU and Linux.
X86_FEATURES = {
    "sse3": "pni", "ssse3": "ssse3", "sse4.1": "sse4_1", "sse4.2": "sse4_2", "crc32": "sse4_2", "avx": "avx",
    "avx2": "avx2", "fma": "fma", "f16c": "f16c", "popcnt": "popcnt", "lzcnt": "abm", "bmi": "bmi1", "bmi2": "bmi2",
    "movbe": "movbe", "cx16": "cx16", "sahf": "lahf_lm", "prfchw": "3dnowprefetch", "xsave": "xsave", "adx": "adx",
    "aes": "aes", "pclmul": "pclmulqdq",
}
X86_VECTOR_LADDER = ["pni", "ssse3", "sse4_1", "sse4_2", "xsave", "avx", "avx2"]  # each implies those before it
X86_LEVEL_2 = {"cx16", "lahf_lm", "popcnt", "sse4_2"}
X86_LEVEL_3 = X86_LEVEL_2 | {"avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe"}


def x86_features(module: str) -> set[str]:
    features = {X86_FEATURES[name] for name in re.findall(r'[",=]\+([\w.]+)', module) if name in X86_FEATURES}
    features |= X86_LEVEL_2 if "x86-64-v2" in module else set()
    features |= X86_LEVEL_3 if re.search("x86-64-v3|haswell", module) else set()
    features |= X86_LEVEL_2 | {"avx"} if "sandybridge" in module else set()
    features |= {"avx"} if features & {"fma", "f16c"} else set()
    for rung, name in enumerate(X86_VECTOR_LADDER):
        if name in features and name != "xsave":
            features.update(X86_VECTOR_LADDER[:rung])
    return features


def x86_runners(module: str) -> list[list[str]]:
    """The host if it can, and an emulated CPU that has nothing but what the module asks for."""
    features = x86_features(module)
    switches = [f"{name}={'on' if name in features else 'off'}" for name in sorted(set(X86_FEATURES.values()))]
    emulator = ["qemu-x86_64", "-cpu", ",".join(["qemu64", *switches])]
    host_can = platform.machine() == "x86_64" and features <= set(Path("/proc/cpuinfo").read_text().split())
    return [[], emulator] if host_can else [emulator]


def aarch64_runners(module: str) -> list[list[str]]:
    cpu = "neoverse-n1" if re.search(r"\+lse|\+v8\.\da|neoverse", module) else "cortex-a53"
    return [["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", cpu]]


def i686_runners(module: str) -> list[list[str]]:
    cpu = "max" if re.search(r"\+sse|pentium4|x86-64", module) else "pentium2"
    return [["qemu-i386", "-L", "/usr/i686-linux-gnu", "-E", "LD_LIBRARY_PATH=/usr/i686-linux-gnu/lib", "-cpu", cpu]]


def s390x_runners(_: str) -> list[list[str]]:
    return [["qemu-s390x", "-L", "/usr/s390x-linux-gnu", "-cpu", "max"]]


def riscv_runners(module: str) -> list[list[str]]:
    switches = [f"{name}={str(f'+{name}' in module or 'sifive-p' in module).lower()}" for name in ("zba", "zbb", "zbs")]
    return [["qemu-riscv64", "-L", "/usr/riscv64-linux-gnu", "-cpu", ",".join(["rv64", *switches])]]


def arm_runners(module: str) -> list[list[str]]:
    neon = "off" if re.search(r"-neon\b", module) and "+neon" not in module else "on"
    cpu = "cortex-a15" if "cortex-a15" in module else f"cortex-a9,neon={neon}"
    return [["qemu-arm", "-L", "/usr/arm-linux-gnueabihf", "-cpu", cpu]]


def armv6_runners(_: str) -> list[list[str]]:
    return [["qemu-arm", "-L", "/usr/arm-linux-gnueabi", "-cpu", "arm1176"]]


X86 = Target("x86_64", "x86_64-linux-gnu", x86_runners, "x86-64-v3")
I686 = Target("i686", "i686-linux-gnu", i686_runners, "pentium4")
AARCH64 = Target("aarch64", "aarch64-linux-gnu", aarch64_runners, "neoverse-n1")
S390X = Target("s390x", "s390x-linux-gnu", s390x_runners, "z15", (Path(__file__).with_name("half.c"),))
RISCV = Target("riscv64", "riscv64-linux-gnu", riscv_runners, "sifive-p450", (), "riscv",
               features=("-mattr=+m,+a,+f,+d,+c", "-target-abi=lp64d"))
ARM = Target("arm", "armv7-unknown-linux-gnueabihf", arm_runners, "cortex-a15", (), "arm", "arm-linux-gnueabihf",
             ("-mattr=-neon,-d32,+vfp3d16",))
THUMB = Target("thumb", "thumbv7-unknown-linux-gnueabihf", arm_runners, "cortex-a15", (), "arm", "arm-linux-gnueabihf",
               ("-mattr=+neon",), ("-mthumb", "-mfpu=neon"))
THUMB1 = Target("thumb1", "thumbv6-unknown-linux-gnueabi", armv6_runners, "arm1176jz-s", (), "arm", "arm-linux-gnueabi",
                ("-mattr=+strict-align",), ("-mthumb", "-march=armv6"))
TARGETS = [each for each in (X86, I686, AARCH64, S390X, RISCV, ARM, THUMB, THUMB1)
           if os.environ.get("TESSERA_TARGET", each.folder) == each.folder]
