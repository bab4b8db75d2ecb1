"""NEON's saturating intrinsics set the flag for their own lanes, whatever the rest of their registers holds."""

from harness.headers import CONSTANT, SLOT_BYTES, Intrinsic, intrinsics
from harness.targets import AARCH64, TARGETS, THUMB, Target
from harness.tools import ROOT, TESSERA, Argument, FileTest, run

NAMES = r"(?!vqtb|vqrdml)v(q|uqadd|sqadd)\w+"
# Each operand is the start of a whole register.
PRELUDE = """#include <arm_neon.h>
#define FIRST(T, p) ({ int8x16_t whole = *(volatile int8x16_t *)(p); T x; __builtin_memcpy(&x, &whole, sizeof x); x; })
"""


def caller(intrinsic: Intrinsic) -> str:
    arguments = ("1" if of == CONSTANT else f"FIRST({of}, p + {index * SLOT_BYTES})"
                 for index, of in enumerate(intrinsic.parameters, 1))
    return (f"static void call_{intrinsic.name}(char *p) {{ __auto_type r = {intrinsic.name}({', '.join(arguments)}); "
            "__builtin_memcpy(p, &r, sizeof r); }\n")


def entry(intrinsic: Intrinsic) -> str:
    sizes = ", ".join(f"sizeof({of})" for of in intrinsic.parameters if of != CONSTANT)
    return f'{{"{intrinsic.name}", call_{intrinsic.name}, {{{sizes}}}}},\n'


class SaturationTest(FileTest):
    def test_no_false_flag(self) -> None:
        for target, least in ((AARCH64, 370), (THUMB, 165)):
            if target in TARGETS:
                with self.subTest(target.name):
                    self.check(target, least)

    def check(self, target: Target, least: int) -> None:
        """The true flags are those of llc's code, with zeros around the operands."""
        found = intrinsics(run(*target.clang, "-E", "-dD", self.write("header.c", PRELUDE)), NAMES)
        self.assertGreaterEqual(len(found), least)
        table = "const struct { char *name; void (*call)(char *); char sizes[3]; } entries[] = {"
        source = self.write("calls.c", "".join([PRELUDE, *map(caller, found), table, *map(entry, found), "{0}};"]))
        raw, module, code, program = (self.directory / name for name in ("raw.bc", "calls.bc", "calls.o", "program"))
        run(*target.clang, "-O2", "-Xclang", "-disable-llvm-passes", "-fPIE", "-fno-strict-aliasing", "-c",
            "-emit-llvm", source, "-o", raw)

        def flags(*compiler: Argument) -> list[list[str]]:
            """With zeros around the operands, and with extremes."""
            run(*compiler, "-relocation-model=pic", "-filetype=obj", module, "-o", code)
            target.link(program, code, ROOT / "tests/inputs/saturation_driver.c")
            return [run(*target.runner(), program, *arguments).splitlines() for arguments in ((), ("extremes",))]

        # The full optimiser itself widens a few calls to whole registers, as llc's code for them then shows.
        for passes, level, most_widened in (("always-inline,sroa", "-O0", 0), ("default<O2>", "-O2", 20)):
            run("opt", f"-passes={passes}", raw, "-o", module)
            wanted, with_extremes = flags("llc", "-O1")
            got = flags(TESSERA, level, "-verify-machineinstrs")[1]
            lines = zip(got, wanted, with_extremes, strict=True)
            wrong = [(ours, theirs) for ours, true, theirs in lines if ours != true]
            self.assertEqual([ours for ours, theirs in wrong if ours != theirs], [], passes)
            self.assertLessEqual(len(wrong), most_widened)
