"""Every function and macro of clang's intrinsics headers: Tessera's code for it must do what llc's does."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.headers import CONSTANT, Intrinsic, caller, intrinsics, lane_kind
from harness.targets import AARCH64, S390X, TARGETS, THUMB, X86, Target
from harness.tools import ROOT, TESSERA, FileTest, attempt, run

CONSTANTS = (1, 2, 7, 26, 0, 64)  # each intrinsic gets the first few that clang accepts
CONSTANTS_EACH = 3
HOST_HAS_SHA = "sha_ni" in Path("/proc/cpuinfo").read_text().split()
MOST_ILLEGAL = 40  # QEMU 7.2 lacks x86's SHA instructions, and s390x's vlrlr and vstrlr
FLAGS = ["-relocation-model=pic", "-filetype=obj"]


@dataclass(frozen=True)
class Header:
    target: Target
    includes: tuple[str, ...]
    flags: tuple[str, ...]
    names: str
    only_compiled: str  # those with undefined results, that a program cannot simply call, or that llc fails on
    runner: tuple[str, ...]
    least: int  # how many distinct names must be tested


HEADERS = [
    Header(X86, ("immintrin.h",), ("-march=x86-64-v3", "-maes", "-mpclmul", "-msha"),
           r"_(?!mm512|tile)[a-z]\w+|__(andn|bextr|bls|lzcnt|tzcnt)\w+",
           r".*undefined.*|_mm256_cast.*128_.*256|_mm_setcsr|_mm_getcsr|__?rd.*|_x(save|rstor|setbv).*|_fx.*|_wbinvd"
           r"|_mm_malloc|_mm_free|_mm_monitor|_mm_mwait|_xgetbv|_bit_scan.*",
           () if HOST_HAS_SHA else ("qemu-x86_64", "-cpu", "max"), 950),
    Header(AARCH64, ("arm_neon.h", "arm_acle.h"), ("-march=armv8-a+crc+crypto",), r"(?!.*bf16)v\w+|__crc32\w+", "",
           (*AARCH64.runner()[:3], "-cpu", "max"), 3000),
    Header(THUMB, ("arm_neon.h",), ("-mfpu=neon-vfpv4",), r"(?!.*bf16)v\w+", r"vld[234]q_dup_.64",
           (*THUMB.runner()[:3], "-cpu", "max"), 1800),
    Header(S390X, ("vecintrin.h",), ("-march=z15", "-mzvector"), r"vec_\w+|__lcbb", "vec_promote|vec_floate",
           tuple(S390X.runner()), 190),
]


class IntrinsicsTest(FileTest):
    def test_agrees_with_llc(self) -> None:
        for header in (each for each in HEADERS if each.target in TARGETS):
            with self.subTest(header.target.name):
                self.check(header)

    def compile(self, header: Header, lines: list[str], *flags: str | Path) -> set[int]:
        """The lines that clang rejects."""
        includes = [word for name in header.includes for word in ("-include", name)]
        source = self.write("calls.c", "\n".join(lines))
        result = attempt(*header.target.clang, *header.flags, *includes, "-w", "-ferror-limit=0", "-fPIE", "-c",
                         "-fno-caret-diagnostics", "-fno-strict-aliasing", "-emit-llvm", source, *flags)
        return {int(line) - 1 for line in re.findall(r"calls\.c:(\d+):\d+: error", result.stderr.decode())}

    def accepted(self, header: Header, calls: list[tuple[Intrinsic, int, bool]],
                 *flags: str | Path) -> list[tuple[Intrinsic, int, bool]]:
        """The functions are static, since clang then reports the missing features of all and not just the first."""
        rows = "".join(f'{{"{each.name} {constant}", "{kinds(each)}", t{index}}},'
                       for index, (each, constant, _) in enumerate(calls))
        table = f"const struct {{ char *name, *kinds; void (*call)(char *); }} entries[] = {{{rows} {{0}}}};"
        rejected = self.compile(header, [*(caller(f"t{i}", *call) for i, call in enumerate(calls)), table], *flags)
        return [call for index, call in enumerate(calls) if index not in rejected]

    def make_module(self, header: Header, module: Path, is_run: bool = True) -> list[tuple[Intrinsic, int, bool]]:
        """Whatever needs another CPU, or another constant, is found by clang's errors."""
        source = self.write("header.c", "".join(f"#include <{name}>\n" for name in header.includes))
        found = intrinsics(run(*header.target.clang, *header.flags, "-E", "-dD", source), header.names)
        tries = [(each, constant, gives_value) for each in found
                 if is_run != bool(re.fullmatch(header.only_compiled, each.name))
                 for constant in (CONSTANTS if CONSTANT in each.parameters else (0,)) for gives_value in (True, False)]
        chosen: dict[Intrinsic, dict[int, bool]] = {}
        for each, constant, gives_value in self.accepted(header, tries, "-fsyntax-only"):
            chosen.setdefault(each, {}).setdefault(constant, gives_value)
        calls = [(each, *way) for each, ways in chosen.items() for way in list(ways.items())[:CONSTANTS_EACH]]
        calls = self.accepted(header, calls, "-Xclang", "-emit-llvm-only")
        self.assertEqual(self.accepted(header, calls, "-O1", "-o", module), calls)
        return calls

    def check(self, header: Header) -> None:
        module = self.directory / f"{header.target.name}.bc"
        made, program = self.directory / "calls.o", self.directory / "program"
        if header.only_compiled:
            self.assertTrue(self.make_module(header, module, is_run=False))
            run(TESSERA, "-verify-machineinstrs", *FLAGS, module, "-o", made)
        calls = self.make_module(header, module)
        self.assertGreaterEqual(len({each.name for each, *_ in calls}), header.least)

        def results(*compiler: str | Path) -> list[str]:
            run(*compiler, *FLAGS, module, "-o", made)
            header.target.link(program, "-O2", made, ROOT / "tests/inputs/call_intrinsics.c")
            return run(*header.runner, program).splitlines()

        wanted = results("llc", "-O1")
        self.assertLessEqual(sum(line.endswith("illegal") for line in wanted), MOST_ILLEGAL)
        for level in ("-O0", "-O2"):
            got = results(TESSERA, level, "-verify-machineinstrs")
            wrong = [line.rpartition(" ")[0] for line, other in zip(got, wanted, strict=True) if line != other]
            self.assertEqual(wrong, [], level)


def kinds(intrinsic: Intrinsic) -> str:
    def is_offset(index: int) -> bool:
        if re.match("vec_(gather|scatter)_element|vec_xst", intrinsic.name):
            return index == 1
        if intrinsic.name.startswith("vec_xl"):
            return index == 0
        return "gather" in intrinsic.name and index > 0 and "*" in intrinsic.parameters[index - 1]

    return "".join("x" if is_offset(index) else lane_kind(of) for index, of in enumerate(intrinsic.parameters))
