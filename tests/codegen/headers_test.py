"""Every function and macro of clang's intrinsics headers: Tessera's code for it must do what llc's does."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.headers import CONSTANT, Intrinsic, caller, compile_calls, intrinsics, lane_kind, mnemonics, run_calls
from harness.targets import AARCH64, I686, S390X, TARGETS, THUMB, X86, Target
from harness.tools import TESSERA, FileTest, attempt, run

CONSTANTS = (1, 2, 7, 26, 0, 64)  # each intrinsic gets the first few that clang accepts
CONSTANTS_EACH = 3
HOST_FEATURES = set(Path("/proc/cpuinfo").read_text().split())
Call = tuple[Intrinsic, int, bool]


@dataclass(frozen=True)
class Header:
    target: Target
    includes: tuple[str, ...]
    flags: tuple[str, ...]
    names: str
    only_compiled: str  # those with undefined results, that a program cannot simply call, or that llc fails on
    runner: tuple[str, ...]
    least: int  # how many distinct names must be tested
    # Where a call is not run, it must have each instruction that llc gives it but for these.
    ordinary: str = ".*"
    most_illegal: int = 40  # QEMU 7.2 lacks x86's SHA instructions, and s390x's vlrlr and vstrlr


def x86_runner(*needed: str) -> tuple[str, ...]:
    return () if HOST_FEATURES >= set(needed) else ("qemu-x86_64", "-cpu", "max")


def switches(names: str) -> tuple[str, ...]:
    return "-march=x86-64-v3", *(f"-m{name}" for name in names.split())


X86_ORDINARY = r"(v?mov[adlqsuwbz]|set|cmov|v?xor|and|or|add|sub|lea|sh|test[blq]|push[lq]|pop[lq]|j|nop|call|vzero).*"
X86_VECTORS = switches("gfni vaes vpclmulqdq avxvnni avxvnniint8 avxvnniint16 avxifma avxneconvert sha512 sm3 sm4 "
                       "sse4a")
X86_VECTOR_NAMES = (r"_mm(256)?_(gf2p8|dp[bw]|madd52|bcstne|cvtne|sha512|sm[34]|stream_s[sd])\w*"
                    r"|_mm256_(aes|clmul)\w+|_mm_(extract|insert)i?_si64")
X86_SYSTEM = switches("rdrnd rdseed rdpid rdpru fsgsbase rtm tsxldtrk xsavec xsaveopt xsaves pku waitpkg shstk "
                      "clflushopt clwb cldemote clzero mwaitx wbnoinvd invpcid ptwrite serialize movdiri movdir64b "
                      "enqcmd raoint kl widekl lwp movrs")
X86_SYSTEM_64 = switches("uintr cmpccxadd usermsr")
X86_SYSTEM_NAMES = (r"__?(rd|wr[psu]|(read|write)(eflags|[fg]sbase)|x[a-z]+|um|tpause|(get|inc)_?ssp|\w*ssbsy|rstorssp"
                    r"|saveprevssp|cldemote|wb|invpcid|ptwrite|serialize|directstore|movdir|enq|a(add|and|or|xor)_"
                    r"|.?lwp|clui|stui|testui|senduipi|cmpccxadd|u(rd|wr)msr|movrs|m_prefetchrs)\w*"
                    r"|_mm_(cl[fwz]\w+|monitorx|mwaitx|loadiwkey|encodekey\w+|aes\w+kl_u8)")
AMD_NAMES = (r"_mm(256)?_(macc|madd|msub|nmacc|nmsub|haddw|haddd|haddq|hsub[wdq]|perm_|sh[al]_|frcz|permute2_p|rot"
             r"|com|cmov)\w*|__bextri_u\d+")
NEWEST_ARM64 = (*AARCH64.runner()[:3], "-cpu", "max")
NEWEST_THUMB = (*THUMB.runner()[:3], "-cpu", "max")

HEADERS = [
    Header(X86, ("immintrin.h",), switches("aes pclmul sha"),
           r"_(?!mm512|tile)[a-z]\w+|__(andn|bextr|bls|lzcnt|tzcnt)\w+",
           r".*undefined.*|_mm256_cast.*128_.*256|_mm_setcsr|_mm_getcsr|__?rd.*|_x(save|rstor|setbv).*|_fx.*|_wbinvd"
           r"|_mm_malloc|_mm_free|_mm_monitor|_mm_mwait|_xgetbv|_bit_scan.*", x86_runner("sha_ni"), 950),
    Header(X86, ("x86intrin.h",), X86_VECTORS, X86_VECTOR_NAMES, "", x86_runner("gfni"), 75, X86_ORDINARY, 150),
    Header(I686, ("x86intrin.h",), X86_VECTORS, X86_VECTOR_NAMES, ".*", (), 70, X86_ORDINARY),
    Header(X86, ("x86intrin.h",), X86_SYSTEM + X86_SYSTEM_64, X86_SYSTEM_NAMES, ".*", (), 110, X86_ORDINARY),
    Header(I686, ("x86intrin.h",), X86_SYSTEM, X86_SYSTEM_NAMES, ".*", (), 70, X86_ORDINARY),
    # What clang gives as generic operations need not take XOP's instructions, and of FMA4 only the sum is used.
    Header(X86, ("x86intrin.h",), ("-march=bdver1", "-mtbm"), AMD_NAMES, ".*", (), 100,
           X86_ORDINARY + r"|vp(com|rot|cmov|cmp|xor).*|vf(n?msub|nmadd).*|v?u?comis.*|v(blend|insert).*"),
    Header(AARCH64, ("arm_neon.h", "arm_acle.h"), ("-march=armv8-a+crc+crypto",), r"(?!.*bf16)v\w+|__crc32\w+", "",
           NEWEST_ARM64, 3000),
    Header(AARCH64, ("arm_neon.h", "arm_fp16.h", "arm_acle.h"), ("-march=armv8.6-a+fp16fml+sha3+sm4",),
           r"(?!.*bf)v\w*(_f16|dot|mmla|qrdml|sha512|sm[34]|eor3|bcax|xar|rax1|rnd32|rnd64|cadd|cmla)\w*"
           r"|__(cls|jcvt|rint|rbit|rev|clz|ror)\w*", "", NEWEST_ARM64, 600),
    Header(THUMB, ("arm_neon.h",), ("-mfpu=neon-vfpv4",), r"(?!.*bf16)v\w+", r"vld[234]q_dup_.64", NEWEST_THUMB, 1800),
    Header(THUMB, ("arm_neon.h", "arm_acle.h"), ("-march=armv8-a+crc", "-mfpu=crypto-neon-fp-armv8"),
           r"v(aes|sha1|sha256|cvt[anpm]|m(ax|in)nm|rnd)\w+|__(crc32|cls)\w*", "", NEWEST_THUMB, 50),
    Header(S390X, ("vecintrin.h",), ("-march=z15", "-mzvector"), r"vec_\w+|__lcbb", "vec_promote|vec_floate",
           tuple(S390X.runner()), 190),
]


class IntrinsicsTest(FileTest):
    def test_agrees_with_llc(self) -> None:
        for header in (each for each in HEADERS if each.target in TARGETS):
            with self.subTest(f"{header.target.name} {header.flags[-1]}"):
                self.check(header)

    def compile(self, header: Header, lines: list[str], *flags: str | Path) -> set[int]:
        """The lines that clang rejects."""
        includes = [word for name in header.includes for word in ("-include", name)]
        source = self.write("calls.c", "\n".join(lines))
        result = attempt(*header.target.clang, *header.flags, *includes, "-w", "-ferror-limit=0", "-fPIE", "-c",
                         "-fno-caret-diagnostics", "-fno-strict-aliasing", "-emit-llvm", source, *flags)
        return {int(line) - 1 for line in re.findall(r"calls\.c:(\d+):\d+: error", result.stderr.decode())}

    def accepted(self, header: Header, calls: list[Call], *flags: str | Path) -> list[Call]:
        """The functions are static, since clang then reports the missing features of all and not just the first."""
        rows = "".join(f'{{"{each.name} {constant}", "{kinds(each)}", t{index}}},'
                       for index, (each, constant, _) in enumerate(calls))
        table = f"const struct {{ char *name, *kinds; void (*call)(char *); }} entries[] = {{{rows} {{0}}}};"
        rejected = self.compile(header, [*(caller(f"t{i}", *call) for i, call in enumerate(calls)), table], *flags)
        return [call for index, call in enumerate(calls) if index not in rejected]

    def make_module(self, header: Header, module: Path, is_run: bool) -> list[Call]:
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
        names: set[str] = set()
        for is_run in [False] * bool(header.only_compiled) + [True] * (header.only_compiled != ".*"):
            module = self.directory / "calls.bc"
            calls = self.make_module(header, module, is_run)
            self.assertTrue(calls)
            names |= {each.name for each, *_ in calls}
            if is_run:
                self.compare_results(header, module, calls)
            else:
                self.compare_instructions(header, module, dict(enumerate(calls)))
        self.assertGreaterEqual(len(names), header.least)

    def compare_results(self, header: Header, module: Path, calls: list[Call]) -> None:
        wanted = run_calls(header.target, header.runner, compile_calls(module, "llc", "-O1"))
        for level in ("-O0", "-O2"):
            made = compile_calls(module, TESSERA, level, "-verify-machineinstrs")
            got = run_calls(header.target, header.runner, made)
            self.assertEqual([label for label in wanted if got[label] != wanted[label]], [], level)
        illegal = {index: calls[index] for index, result in enumerate(wanted.values()) if result == "illegal"}
        self.assertLessEqual(len(illegal), header.most_illegal)
        if illegal:
            self.compare_instructions(header, module, illegal)

    def compare_instructions(self, header: Header, module: Path, calls: dict[int, Call]) -> None:
        compile_calls(module, TESSERA, "-O0", "-verify-machineinstrs")
        got = mnemonics(compile_calls(module, TESSERA, "-O2", "-verify-machineinstrs"))
        if header.ordinary == ".*":
            return
        wanted = mnemonics(compile_calls(module, "llc", "-O1"))
        missing = {(each.name, mnemonic) for index, (each, *_) in calls.items()
                   for mnemonic in wanted[f"t{index}"] - got[f"t{index}"]
                   if not re.fullmatch(header.ordinary, mnemonic)}
        self.assertEqual(sorted(missing), [])


def kinds(intrinsic: Intrinsic) -> str:
    def is_offset(index: int) -> bool:
        if re.match("vec_(gather|scatter)_element|vec_xst", intrinsic.name):
            return index == 1
        if intrinsic.name.startswith("vec_xl"):
            return index == 0
        return "gather" in intrinsic.name and index > 0 and "*" in intrinsic.parameters[index - 1]

    return "".join("x" if is_offset(index) else lane_kind(of) for index, of in enumerate(intrinsic.parameters))
