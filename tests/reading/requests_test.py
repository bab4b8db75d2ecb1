"""CPUs, features, and the attributes and conventions that must be refused rather than dropped."""

import re
import subprocess
import unittest

from harness.tools import TESSERA, attempt

COUNT = "define i32 @f(i32 %x) {attributes} {{\n %n = call i32 @llvm.ctpop.i32(i32 %x)\n ret i32 %n\n}}\n" \
        "declare i32 @llvm.ctpop.i32(i32)\n"

REFUSED = {
    "swifttailcc": "define swifttailcc void @f(...) { ret void }",
    "no register left": "define ghccc void @f([11 x i64] %a) { ret void }",
    "passes a value in its register": 'define ghccc void @f(i64 %a, i64 %b) "frame-pointer"="all" { ret void }',
    "cc 999": "define void @f(ptr %g) { call cc 999 void %g()\n ret void }",
    "preallocated": "define void @f(ptr preallocated(i8) %p) { ret void }",
    "x86_vectorcallcc": "define x86_vectorcallcc void @f() { ret void }",
    "shadowcallstack": "define void @f() shadowcallstack { ret void }",
    "lvi-cfi": 'define void @f() "target-features"="+lvi-cfi" { ret void }',
    "loses the frame pointer": 'declare void @g() "no_callee_saved_registers"\n'
                               'define void @f() "frame-pointer"="all" { call void @g()\n ret void }',
    "cmse_nonsecure_call": 'define void @f(ptr %g) { call void %g() "cmse_nonsecure_call"\n ret void }',
    "indirect-tls-seg-refs": 'define void @f() "indirect-tls-seg-refs" { ret void }',
    "16bit-mode": 'define void @f() "target-features"="+16bit-mode" { ret void }',
    "!pcsections": 'define i8 @f(ptr %p) { %x = load i8, ptr %p, !pcsections !0\n ret i8 %x }\n!0 = !{!"s"}',
    "'rxa'": 'define void @f() { call void asm "", "~{rxa}"()\n ret void }',
    "partition": 'define void @f() partition "p" { ret void }',
    "erlang": 'define void @f() gc "erlang" { ret void }',
    "sanitize_memtag": "@f = global i8 0, sanitize_memtag",
    "safestack": "define void @f() safestack { ret void }",
    "passing float": 'define void @f(float %x) "target-features"="-sse" { ret void }',
    "without SSE2": 'define void @f(ptr %p) "target-features"="-sse" { %x = atomicrmw fadd ptr %p, float 1.0 monotonic'
                    ' ret void }',
    "<16 x float>": 'define void @f(<16 x float> %v) "target-features"="+avx512f" { ret void }',
    "llvm.x86.avx512.rcp14.ps.512": 'define void @f(ptr %p) "target-features"="+avx512f" {'
                                    ' %v = load <16 x float>, ptr %p'
                                    ' %r = call <16 x float> @llvm.x86.avx512.rcp14.ps.512(<16 x float> %v,'
                                    ' <16 x float> %v, i16 -1) store <16 x float> %r, ptr %p ret void }',
    "llvm.x86.aesni.aesimc": 'define <2 x i64> @f(<2 x i64> %v) {'
                             ' %r = call <2 x i64> @llvm.x86.aesni.aesimc(<2 x i64> %v) ret <2 x i64> %r }',
    "kcfi-arity": 'define void @f() { ret void }\n!llvm.module.flags = !{!0}\n!0 = !{i32 8, !"kcfi-arity", i32 1}',
    '"=y"': 'define i64 @f() { %r = call i64 asm "", "=y"()\n ret i64 %r }',
    '"I"': 'define void @f() { call void asm "", "I"(i32 32)\n ret void }',
    "frame pointer": 'define void @f() "frame-pointer"="all" { call void asm sideeffect "", "~{rbp}"()\n ret void }',
}
REFUSED_ELSEWHERE = [
    ("aarch64", "fn_ret_thunk_extern", "define void @f() fn_ret_thunk_extern { ret void }"),
    ("armv7", "zero-call-used-regs", 'define void @f() "zero-call-used-regs"="all" { ret void }'),
    ("s390x", "kcfi", 'define void @f(ptr %g) { call void %g() ["kcfi"(i32 1)]\n ret void }\n'
                      '!llvm.module.flags = !{!0}\n!0 = !{i32 4, !"kcfi", i32 1}'),
    ("i686", "before the i686", 'define void @f() "target-cpu"="i386" { ret void }'),
    ("armv7", "sign-return-address", 'define void @f() "sign-return-address"="all" { ret void }'),
    ("armv7", "branch-target-enforcement", 'define void @f() "branch-target-enforcement" { ret void }'),
    ("aarch64", "NEON", 'define void @f() "target-features"="-neon" { ret void }'),
    ("aarch64", "x86_fp80", "define double @f(ptr %p) { %x = load x86_fp80, ptr %p\n"
                            " %r = fptrunc x86_fp80 %x to double\n ret double %r }"),
    *((old, "older than ARMv6", "define void @f() { ret void }") for old in ("arm", "armv5te", "thumbv4t")),
    ("armv7", "older than ARMv6", 'define void @f() "target-cpu"="arm7tdmi" { ret void }'),
    ("thumbv8.1m.main", "<4 x i32>", 'define void @f(<4 x i32> %v) "target-features"="+mve" { ret void }'),
    ("armv7eb", "big-endian", "define void @f() { ret void }"),
    ("armv7", "NMI", 'define void @f() "interrupt"="NMI" { ret void }'),
    ("armv7", "save-fp", 'define void @f() "interrupt"="IRQ" "save-fp" { ret void }'),
    ("thumbv7m", "cmse_nonsecure_entry", 'define void @f() "cmse_nonsecure_entry" { ret void }'),
    ("thumbv8m.main", "on the stack",
     'define void @f(i128 %a, i8 %b) "cmse_nonsecure_entry" "target-features"="+8msecext" { ret void }'),
    *((cpu, name, "define i32 @f() { %r = call i32 @llvm.read_register.i32(metadata !0)\n ret i32 %r }\n"
                  f'!0 = !{{!"{name}"}}')
      for cpu, name in (("armv7", "primask"), ("armv7", "sp_usr"), ("armv7", "cp16:0:c1:c0:0"), ("thumbv7m", "cpsr"))),
    ("aarch64", "execute-only", 'define void @f() "target-features"="+execute-only" { ret void }'),
    ("aarch64", "aarch64_pstate_sm_enabled", 'define void @f(ptr %g) { call void %g() "aarch64_pstate_sm_enabled"\n'
                                             ' ret void }'),
    ("aarch64", "far_el1",
     'define void @f() sspreq { ret void }\n!llvm.module.flags = !{!0, !1}\n'
     '!0 = !{i32 1, !"stack-protector-guard", !"sysreg"}\n'
     '!1 = !{i32 1, !"stack-protector-guard-reg", !"far_el1"}'),
    ("armv8", "fix-cortex-a57", 'define <16 x i8> @f(<16 x i8> %v) "target-features"="+fix-cortex-a57-aes-1742098" {'
                                " %r = call <16 x i8> @llvm.arm.neon.aesmc(<16 x i8> %v)\n ret <16 x i8> %r }"),
    ("i686", "inreg", 'define inreg double @f() "target-features"="+sse2" { ret double 1.0 }'),
    ("s390x", "packed-stack", 'define void @f() "packed-stack" { ret void }'),
    ("aarch64", "vscale", 'define void @f(<vscale x 4 x i32> %v) "target-features"="+sve" { ret void }'),
]
# With the triple, these are about the whole module.
REFUSED_MODULES = [
    ("x86_64-linux", "DWARF64", '!llvm.module.flags = !{!0}\n!0 = !{i32 7, !"DWARF64", i32 1}'),
    ("x86_64-w64-mingw32", "cfguard", '!llvm.module.flags = !{!0}\n!0 = !{i32 2, !"cfguard", i32 2}'),
    ("x86_64-linux", "llvm.pseudo_probe_desc", "!llvm.pseudo_probe_desc = !{!0}\n!0 = !{}"),
    ("aarch64-linux-android28", "emulated", "@v = thread_local global i8 0"),
    ("x86_64-unknown-openbsd", "emulated", "@v = external thread_local global i8\ndefine ptr @f() { ret ptr @v }"),
    ("x86_64-unknown-openbsd", "stack protector", "define void @f() sspreq { ret void }"),
    ("armv7-unknown-netbsd-eabihf", "netbsd", "define void @f() { ret void }"),
    *((triple, triple, "") for triple in ("x86_64-linux-gnux32", "i586-intel-elfiamcu", "x86_64-pc-windows",
                                          "aarch64-linux-pauthtest", "aarch64-w64-mingw32", "x86_64-pc-solaris2.11")),
]
HARMLESS = [
    ("x86_64-linux", 'define void @f() "a-front-ends-own"="1" "patchable-function-entry"="0" { ret void }'),
    ("x86_64-linux", 'define void @f() "target-features"="+lvi-cfi,-lvi-cfi,-warp" gc "coreclr" { ret void }'),
    ("x86_64-linux", 'declare void @g() safestack "interrupt"\ndefine void @f() { call void @g(), !own !0\n ret void }'
                     '\n!llvm.module.flags = !{!1, !2}\n!own = !{!0}\n!0 = !{}\n!1 = !{i32 1, !"own", i32 1}\n'
                     '!2 = !{i32 1, !"cfguard", i32 0}'),
    ("aarch64-linux-android29", "@v = thread_local global i8 0"),
    *((triple, f'define void @f() {{ call void asm "", "{",".join(f"~{{{name}}}" for name in names.split())}"()\n'
               " ret void }")
      for triple, names in (("x86_64-linux", "MEMORY st(3) mm7 k1 zmm31 tmm0 fpcr r11d AH"), ("i686-linux", "r9 xmm12"),
                            ("aarch64-linux", "NZCV x17 z3 p15 ffr LR"), ("s390x-linux", "a2 v20 R3 fpc"),
                            ("armv7-linux-gnueabihf", "CPSR q15 d31 v1 fpscr"))),
]


def both_forms(module: str) -> list[bytes]:
    """As text, and as bitcode if LLVM's verifier has nothing against it."""
    bitcode = attempt("llvm-as", stdin=module.encode()).stdout
    return [module.encode(), *([bitcode] if bitcode else [])]


def compile_text(module: str, *flags: str) -> subprocess.CompletedProcess[bytes]:
    return attempt(TESSERA, "-mtriple=x86_64-linux-gnu", *flags, "-o", "-", stdin=module.encode())


class RequestsTest(unittest.TestCase):
    def test_features_come_from_cpus_attributes_and_flags(self) -> None:
        for attributes, flags, has_popcnt in (
                ("", "", False), ("", "-mcpu=nehalem", True), ("", "-mcpu=znver3 -mattr=-popcnt", False),
                ('"target-cpu"="x86-64"', "-mcpu=haswell", False), ('"target-cpu"="x86-64-v3"', "", True),
                ('"target-features"="+popcnt"', "", True), ('"target-features"="+popcnt,-popcnt"', "", False)):
            with self.subTest(attributes=attributes, flags=flags):
                result = compile_text(COUNT.format(attributes=attributes), *flags.split())
                self.assertEqual((result.returncode, result.stderr), (0, b""))
                self.assertEqual(b"popcnt" in result.stdout, has_popcnt)

    def test_unknown_names_warn_once(self) -> None:
        module = COUNT.format(attributes='"target-features"="+warp,-amx-tile"')
        result = compile_text(module, "-mcpu=z80", "-mattr=+warp")
        self.assertEqual(result.returncode, 0)
        self.assertEqual([result.stderr.count(name) for name in (b"warp", b"z80", b"amx")], [1, 1, 0])

    def test_vzeroupper_can_be_switched_off(self) -> None:
        module = "define void @f(ptr %p) { store <8 x float> splat (float 1.0), ptr %p\n ret void }"
        self.assertEqual([b"vzeroupper" in compile_text(module, "-mcpu=haswell", f"-mattr={sign}vzeroupper").stdout
                          for sign in "+-"], [True, False])

    def test_native_is_known(self) -> None:
        result = compile_text(COUNT.format(attributes=""), "-mcpu=native")
        self.assertEqual((result.returncode, result.stderr), (0, b""))

    def test_refusals_name_the_request_and_the_function(self) -> None:
        for machine, name, module in [*(("x86_64", *each) for each in REFUSED.items()), *REFUSED_ELSEWHERE]:
            for form in both_forms(module):
                with self.subTest(name, form=form[:2]):
                    result = attempt(TESSERA, f"-mtriple={machine}-linux-gnueabi", stdin=form)
                    self.assertEqual(result.returncode, 1)
                    self.assertIn(name, result.stderr.decode())
                    self.assertIn("'f'", result.stderr.decode())

    def test_refusals_of_whole_modules(self) -> None:
        for triple, name, module in REFUSED_MODULES:
            for form in both_forms(module):
                with self.subTest(name, form=form[:2]):
                    result = attempt(TESSERA, f"-mtriple={triple}", stdin=form)
                    self.assertEqual(result.returncode, 1)
                    self.assertRegex(result.stderr.decode(), f"{re.escape(name)}.* not supported")

    def test_harmless_requests_pass_in_silence(self) -> None:
        for triple, module in HARMLESS:
            for form in both_forms(module):
                with self.subTest(module, form=form[:2]):
                    result = attempt(TESSERA, f"-mtriple={triple}", stdin=form)
                    self.assertEqual((result.returncode, result.stderr), (0, b""))
