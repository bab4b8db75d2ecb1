"""Every name that LLVM 22's headers or clang's output have must be in the table of requests."""

import re
import unittest
from fnmatch import fnmatchcase
from pathlib import Path

from harness.tools import LLVM_TOOLS, ROOT, TESSERA, attempt, run

HEADERS = Path(LLVM_TOOLS).parent / "include" / "llvm"
ROWS = re.findall(r'^REQUEST\((\w+), (\w+),\s+"(.*)",\s+(.*)\)$', (ROOT / "src/ir/requests.def").read_text(), re.M)

SOURCE = """
#pragma clang section bss="b" data="d" rodata="r" relro="l" text="t"
#pragma comment(lib, "m")
#define WITH(attribute, name) __attribute__((attribute)) void name(void) {}
int zero, one = 1;
_Thread_local int own;
__attribute__((error("no"))) void forbidden(void);
__attribute__((warning("rather not"))) void discouraged(void);
WITH(hot, often) WITH(cold, seldom) WITH(patchable_function_entry(2, 1), patched) WITH(xray_always_instrument, traced)
#if __x86_64__
WITH(no_caller_saved_registers, saving) WITH(force_align_arg_pointer, aligning)
#elif __ARM_FEATURE_SME
void streaming(void) __arm_streaming __arm_inout("za") {}
__arm_locally_streaming __arm_new("za") void inside(void) {}
void compatible(void) __arm_streaming_compatible __arm_preserves("za") {}
#elif __ARM_FEATURE_CMSE == 3
WITH(cmse_nonsecure_entry, entry) WITH(interrupt, handler)
void leave(void __attribute__((cmse_nonsecure_call)) (*to)(void)) { to(); }
#endif
float f(int (*g)(char*), int n, float x) {
  char buffer[40];
  for (int i = 0; i < n; ++i) x = x / g(buffer) + own;
  if (__builtin_expect(n == 3, 0)) forbidden(), discouraged(), __builtin_trap();
  __asm__("");
  return x;
}
"""
# Each line is one run.
FLAGS = """
-g -gdwarf64 -fPIC -fno-plt -fstack-protector-all -mstack-protector-guard=tls -mstack-protector-guard-reg=gs
-mstack-protector-guard-offset=8 -mstack-protector-guard-symbol=s -fstack-clash-protection -mstack-probe-size=8192
-fcf-protection -mfunction-return=thunk-extern -mindirect-branch-cs-prefix -mskip-rax-setup -mno-tls-direct-seg-refs
-ffast-math -mrecip -fdenormal-fp-math=preserve-sign -mprefer-vector-width=128 -fno-jump-tables -fno-builtin
-pg -mfentry -finstrument-functions -fxray-instrument -fxray-ignore-loops -fxray-instrumentation-bundle=function-exit
-fsplit-stack -fzero-call-used-regs=all -fno-optimize-sibling-calls -mstackrealign -mstack-alignment=32 -fms-hotpatch
-ftrap-function=stop -Wframe-larger-than=9 -frecord-command-line -mcmodel=medium -fno-direct-access-external-data
-fsanitize=kcfi -fsanitize-kcfi-arity -fsanitize-cfi-icall-experimental-normalize-integers -fPIC
-fsanitize=address,function -fsanitize-coverage=trace-pc-guard,pc-table -fsemantic-interposition -fPIC -fexceptions
-fsanitize=cfi -fsanitize-cfi-cross-dso -flto=thin -fvisibility=hidden -fno-sanitize-ignorelist
-fprofile-generate -fpseudo-probe-for-profiling -fexperimental-sanitize-metadata=all -fprofile-sample-accurate
-fsanitize=thread -fopenmp -gno-inline-line-tables -g -flto -funified-lto
-m32 -mregparm=3 -msoft-float -mno-stack-arg-probe
--target=x86_64-w64-mingw32 -mguard=cf -gcodeview -g -Xclang -ehcontguard -fms-extensions
--target=aarch64-linux-gnu -march=armv9.5-a+sme -mbranch-protection=pac-ret+pc
--target=aarch64-linux-gnu -march=armv9.5-a -mbranch-protection=bti+gcs+pac-ret+b-key+leaf -mexecute-only
--target=aarch64-linux-pauthtest -fptrauth-elf-got -faarch64-jump-table-hardening
--target=thumbv8.1m.main-none-eabi -mcmse -mbranch-protection=standard -fshort-enums
--target=s390x-linux-gnu -march=z15 -mbackchain -pg -mfentry -mnop-mcount -mrecord-mcount -fno-pic
--target=s390x-linux-gnu -mpacked-stack
--target=riscv64-linux-gnu -march=rv64gcv_zba -msave-restore -msmall-data-limit=8
""".strip().splitlines()


def listed(kind: str) -> set[str]:
    return {name for each, _, names, _ in ROWS if each == kind for name in names.split("|")}


def header(name: str) -> str:
    return (HEADERS / name).read_text()


def enumerators(text: str, name: str) -> list[str]:
    body = re.findall(rf"enum {name} {{(.*?)}};", re.sub("//.*", "", text), re.S)[0]
    return [word for word in re.findall(r"(\w+)\s*,", body) if not word.startswith(("Unknown", "Last"))]


class RequestNamesTest(unittest.TestCase):
    def test_the_attributes_in_the_headers(self) -> None:
        found = re.findall(r'^def \w+\s*:\s*(\w+)<\s*"([^"]+)"', header("IR/Attributes.td"), re.M)
        self.assertGreater(len(found), 100)
        self.assertEqual({name for kind, name in found if "Str" not in kind} - listed("Keyword"), set())
        self.assertEqual({name for kind, name in found if "Str" in kind} - listed("String"), set())
        last = max(map(int, re.findall(r"ATTR_KIND_\w+ = (\d+)", header("Bitcode/LLVMBitCodes.h"))))
        self.assertIn(f"LastKnown = {last},", (ROOT / "src/ir/attributes.h").read_text())

    def test_a_refused_keyword_has_its_number_in_bitcode(self) -> None:
        forms = {"RefusedInBody": "define void @f() {} {{ ret void }}",
                 "Refused": "define void @f(ptr {}) {{ ret void }}"}
        for _, treatment, name, _ in (row for row in ROWS if row[0] == "Keyword" and row[1] in forms):
            module = forms[treatment].format(f"{name}(i8)" if "alloca" in name else name)
            result = attempt(TESSERA, stdin=attempt("llvm-as", "-disable-verify", stdin=module.encode()).stdout)
            self.assertIn(f"the attribute {name} is not supported", result.stderr.decode())

    def test_the_kinds_of_metadata_in_the_headers(self) -> None:
        found = set(re.findall(r'^LLVM_FIXED_MD_KIND\(\w+,\s*"([^"]+)"', header("IR/FixedMetadataKinds.def"), re.M))
        self.assertGreater(len(found), 40)
        self.assertEqual(found - listed("Attachment"), set())

    def test_each_convention_has_the_name_that_llvm_prints(self) -> None:
        numbers = set(re.findall(r"^    \w+ = (\d+),", header("IR/CallingConv.h"), re.M))
        module = "".join(f"declare cc {number} void @f{number}()\n" for number in numbers)
        printed = re.findall(r"^declare (?!cc\d)(\w+) void @f(\d+)", run("opt", "-S", "-disable-verify",
                                                                         stdin=module.encode()), re.M)
        self.assertGreater(len(printed), 50)
        self.assertEqual(set(printed) - {(row[2], row[3]) for row in ROWS if row[0] == "Convention"}, set())

    def test_the_parts_of_triples_in_the_headers(self) -> None:
        spelled = {"hermitcore": "hermit", "gnuilp32": "gnu_ilp32", "openhos": "ohos", "macosx": "macos",
                   "wasip1": "wasi", "wasip2": "wasi", "wasip3": "wasi"}
        text = header("TargetParser/Triple.h")
        found = [word.lower() for name in ("OSType", "EnvironmentType", "ObjectFormatType")
                 for word in enumerators(text, name)]
        self.assertGreater(len(found), 90)
        self.assertEqual({spelled.get(word, word) for word in found} - listed("System"), set())

    def test_the_manual_lists_just_what_is_refused(self) -> None:
        kinds = {"Attributes": ("Keyword", "String"), "Conventions": ("Convention",), "Module": ("Flag",),
                 "Metadata": ("Attachment", "Named"), "Systems": ("System",)}
        table = (ROOT / "docs/unsupported.md").read_text().split("### By name")[1]
        stated = [(kinds[word], pattern) for word, names in re.findall(r"^\| (\w+)[^|]*\| (`.*)", table, re.M)
                  for pattern in re.findall("`([^`]*)`", names)]
        requests = [(kind, name, treatment) for kind, treatment, names, _ in ROWS for name in names.split("|")]
        covered = {(kind, name) for kind, name, _ in requests
                   if any(kind in its_kinds and fnmatchcase(name, pattern) for its_kinds, pattern in stated)}
        self.assertEqual(covered, {(kind, name) for kind, name, treatment in requests if "Refused" in treatment})
        self.assertEqual([pattern for its_kinds, pattern in stated
                          if not any(kind in its_kinds and fnmatchcase(name, pattern) for kind, name in covered)], [])

    def test_what_clang_writes(self) -> None:
        found: dict[str, set[str]] = {"String": set(), "Flag": set(), "Attachment": set(), "Named": set()}
        for flags in FLAGS:
            text = run("clang", "-O1", "-w", "-S", "-emit-llvm", *flags.split(), "-xc", "-", "-o", "-",
                       stdin=SOURCE.encode())
            for group in re.findall(r"^attributes #.*", text, re.M):
                found["String"].update(key for key, _ in re.findall(r'"([^"]*)"(="[^"]*")?', group))
            flag_nodes = re.findall(r"^!llvm.module.flags = !{(.*)}", text, re.M)[0].split(", ")
            found["Flag"].update(re.findall(rf'^{node} = !{{i32 \d+, !"([^"]*)"', text, re.M)[0] for node in flag_nodes)
            found["Attachment"].update(re.findall(r" !([a-zA-Z][\w.-]*) !\d", text))
            found["Named"].update(re.findall(r"^!([a-zA-Z]\S*) =", text, re.M))
        self.assertGreater(len(found["String"]), 50)
        self.assertEqual({kind: names - listed(kind) for kind, names in found.items() if names - listed(kind)}, {})
