"""What only 32-bit ARM has: Cortex-M, build attributes, mapping symbols, and forms that depend on their place."""

import re
import unittest
from pathlib import Path

from harness.targets import ARM, TARGETS, THUMB
from harness.tools import ROOT, TESSERA, FileTest, attempt, run

TOOLS = "arm-linux-gnueabihf-"
BOARDS = [("mps2-an385", "thumbv7m-none-eabi"), ("mps2-an385", "thumbv7m-none-eabi -mno-unaligned-access"),
          ("mps2-an386", "thumbv7em-none-eabi"), ("mps2-an386", "thumbv7em-none-eabihf -mcpu=cortex-m4"),
          ("mps2-an500", "thumbv7em-none-eabi -mcpu=cortex-m7 -mfloat-abi=softfp")]
PROGRAMS = ["atomics.c", "large_frames.c", "variadic.c", "arm/neon_intrinsics.c", "arm/interworking.c"]


@unittest.skipUnless(ARM in TARGETS, "another target is being tested")
class ArmTest(FileTest):
    def compile(self, source: Path, *clang: str) -> tuple[Path, Path]:
        """Tessera's object, and the one that the assembler makes of its text."""
        module, ours, text, theirs = (self.directory / name for name in ("in.ll", "ours.o", "ours.s", "theirs.o"))
        run(*clang, "-S", "-emit-llvm", source, "-o", module)
        run(TESSERA, "-verify-machineinstrs", "-filetype=obj", module, "-o", ours)
        run(TESSERA, module, "-o", text)
        run(f"{TOOLS}as", "--fatal-warnings", text, "-o", theirs)
        return ours, theirs

    def test_an_image_runs_on_cortex_m(self) -> None:
        image = self.directory / "image"
        # The library is for ARMv7-A, but the few routines that are needed are plain Thumb-2.
        library = run(f"{TOOLS}gcc", "-print-libgcc-file-name").strip()
        for board, flags in BOARDS:
            for level in ("-O0", "-O2"):
                clang = ["clang", *f"--target={flags}".split(), level, "-ffreestanding"]
                for made in self.compile(ROOT / "tests/inputs/cortex_m.c", *clang):
                    with self.subTest(flags=flags, level=level, made=made.name):
                        run(f"{TOOLS}ld", "--no-warn-mismatch", "--entry=reset", "--section-start=.vectors=0",
                            "-Ttext=0x100", "--defsym=raise=reset", "--defsym=__aeabi_unwind_cpp_pr0=reset", made,
                            library, "-o", image)
                        outcome = attempt("qemu-system-arm", "-machine", board, "-display", "none", "-nic", "none",
                                          "-semihosting", "-kernel", image)
                        self.assertEqual(outcome.returncode, 0, outcome.stderr)

    def test_text_gives_the_same_program(self) -> None:
        for target in (ARM, THUMB):
            for name in PROGRAMS:
                listings = []
                for made in self.compile(ROOT / "tests/run" / name, *target.clang, "-O2", "-funwind-tables",
                                         "-falign-functions=4", *(["-mfpu=neon"] if "neon" in name else [])):
                    target.link(self.directory / "program", made)
                    listings.append(run(f"{TOOLS}objdump", "-dj.text", self.directory / "program").splitlines())
                    listings[-1] += run(f"{TOOLS}readelf", "--unwind", self.directory / "program").splitlines()
                with self.subTest(target.name, name=name):
                    self.assertEqual([pair for pair in zip(*listings, strict=True) if pair[0] != pair[1]][:3], [])

    def test_attributes_say_what_the_code_needs(self) -> None:
        source = self.write("empty.c", "void f(void) {}")
        for flags, wanted in (
                ("armv7-linux-gnueabihf", {"CPU_arch: v7", "FP_arch: VFPv3-D16", "ABI_VFP_args: VFP registers"}),
                ("thumbv7-linux-gnueabi -mcpu=cortex-a15 -mfloat-abi=softfp -fshort-enums",
                 {"Advanced_SIMD_arch: NEONv1 with Fused-MAC", "ABI_enum_size: small",
                  "CPU_arch_profile: Application"}),
                ("thumbv6m-none-eabi", {"CPU_arch: v6S-M", "THUMB_ISA_use: Thumb-1"}),
                ("thumbv8m.base-none-eabi", {"CPU_arch: v8-M.baseline"}),
                ("armv6-linux-gnueabihf", {"CPU_arch: v6", "FP_arch: VFPv2"}),
                ("thumbv7em-none-eabi", {"CPU_arch: v7E-M", "CPU_arch_profile: Microcontroller"})):
            for made in self.compile(source, "clang", *f"--target={flags}".split()):
                with self.subTest(flags=flags, made=made.name):
                    tags = set(re.findall(r"Tag_(.*)", run(f"{TOOLS}readelf", "-A", made)))
                    self.assertLessEqual(wanted, tags)
                    self.assertEqual("ABI_VFP_args: VFP registers" in tags, "hf" in flags)
