"""What metadata, attributes and options say about where a global goes, and what a linker is told."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness import elf
from harness.tools import TESSERA, FileTest, attempt, run

HEAT = """
define void @marked_cold() cold { ret void }
define void @marked_hot() hot { ret void }
define void @ordinary() !prof !{!"function_entry_count", i64 100} { ret void }
define void @never() !prof !{!"function_entry_count", i64 0} { ret void }
define void @often() !prof !{!"function_entry_count", i64 5000} { ret void }
define void @looping(ptr %p) !prof !{!"function_entry_count", i64 1} {
  br label %loop
loop:
  %again = load volatile i1, ptr %p
  br i1 %again, label %loop, label %done, !prof !{!"branch_weights", i32 100000, i32 1}
done:
  ret void
}
define void @prefixed() !section_prefix !{!"section_prefix", !"startup"} { ret void }
define void @named() cold section "own" { ret void }
define void @by_pragma() "implicit-section-name"="pragma_text" { ret void }
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"ProfileSummary", !{!{!"ProfileFormat", !"InstrProf"}, !{!"TotalCount", i64 5000},
  !{!"MaxCount", i64 5000}, !{!"MaxInternalCount", i64 0}, !{!"MaxFunctionCount", i64 5000}, !{!"NumCounts", i64 2},
  !{!"NumFunctions", i64 2}, !{!"DetailedSummary", !{!{i32 990000, i64 500, i32 1}, !{i32 999999, i64 2, i32 1}}}}}
"""
PRAGMAS = """
@zero = global i32 0 #0
@one = global i32 1 #0
@two = constant i32 2 #0
@pointer = constant ptr @one #0
@own = thread_local global i32 1 #0
@warm = global i32 1, !section_prefix !{!"section_prefix", !"hot"}
attributes #0 = { "bss-section"="b" "data-section"="d" "rodata-section"="r" "relro-section"="l" }
"""
ASSOCIATED = """
@with_kept = internal global i64 1, section "notes", !associated !0
@with_lost = internal global i64 2, section "notes", !associated !1
@with_main = internal global i64 3, section "notes", !associated !2
@kept = global i32 0
@lost = internal global i32 0
@spare = constant i32 0, section "left_out", !exclude !{}
define i32 @main() {
  %status = load volatile i32, ptr @kept
  ret i32 %status
}
!0 = !{ptr @kept}
!1 = !{ptr @lost}
!2 = !{ptr @main}
"""
DISTANCE = """
declare i32 @abs(i32)
@distance = hidden constant i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @abs to i64),
                                                i64 ptrtoint (ptr @distance to i64)) to i32)
define i32 @main() {
  %offset = load volatile i32, ptr @distance
  %function = getelementptr i8, ptr @distance, i32 %offset
  %seven = call i32 %function(i32 -7)
  %status = sub i32 %seven, 7
  ret i32 %status
}
"""
WORDS_BEFORE = """
@number = external hidden global i8, !absolute_symbol !{i64 0, i64 256}
define i32 @main() prefix i32 5 !func_sanitize !{i32 70, i32 900} {
  %words = load volatile <3 x i32>, ptr getelementptr (i8, ptr @main, i64 -12), align 1
  %weighed = mul <3 x i32> %words, <i32 1, i32 2, i32 3>
  %sum = call i32 @llvm.vector.reduce.add(<3 x i32> %weighed)
  %all = add i32 %sum, ptrtoint (ptr @number to i32)
  %bad = icmp ne i32 %all, 2887
  %status = zext i1 %bad to i32
  ret i32 %status
}
"""
FOLDABLE = """
define internal i32 @taken() { ret i32 7 }
define i32 @also_taken() { ret i32 7 }
define private i32 @private_taken() { ret i32 7 }
define i32 @called() unnamed_addr { ret i32 7 }
define i32 @also_called() local_unnamed_addr { ret i32 7 }
@table = global [3 x ptr] [ptr @taken, ptr @also_taken, ptr @private_taken]
"""
LOOP = """
define void @f(ptr %p) {
  store volatile i8 0, ptr %p
  br label %loop
loop:
  store volatile float 1.2345678806304932, ptr %p
  %again = load volatile i1, ptr %p
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret void
}
"""


class PlacementTest(FileTest):
    def objects(self, module: str, *flags: str, triple: str = "x86_64-linux-gnu") -> Iterator[Path]:
        """From text and from bitcode, and by way of assembly text."""
        made = self.directory / "made.o"
        command: list[str | Path] = [TESSERA, f"-mtriple={triple}", "-relocation-model=pic", *flags]
        for form in (module.encode(), attempt("llvm-as", stdin=module.encode()).stdout):
            self.assertTrue(form)
            run(*command, "-filetype=obj", "-o", made, stdin=form)
            yield made
        run(f"{triple}-as", "-o", made, stdin=run(*command, stdin=module.encode()).encode())
        yield made

    def assert_sections(self, module: str, expected: dict[str, str], *flags: str) -> None:
        for made in self.objects(module, *flags):
            found = {name: symbol.section for name, symbol in elf.symbols(made).items() if name in expected}
            self.assertEqual(found, expected)

    def test_hot_and_cold_functions(self) -> None:
        self.assert_sections(HEAT, {"marked_cold": ".text.unlikely.", "marked_hot": ".text.hot.", "ordinary": ".text",
                                    "never": ".text.unlikely.", "often": ".text.hot.", "looping": ".text.hot.",
                                    "prefixed": ".text.startup.", "named": "own", "by_pragma": "pragma_text"})
        self.assert_sections(HEAT, {"never": ".text.unlikely.never", "ordinary": ".text.ordinary"},
                             "-function-sections")

    def test_sections_by_pragma(self) -> None:
        self.assert_sections(PRAGMAS, {"zero": "b", "one": "d", "two": "r", "pointer": "l", "own": ".tdata",
                                       "warm": ".data.hot."})
        for made in self.objects(PRAGMAS):
            self.assertRegex(run("readelf", "-SW", made), r" b +NOBITS")
        self.assert_sections("@zero = global i32 0", {"zero": ".data"}, "-nozero-initialized-in-bss")

    def test_a_global_lasts_as_long_as_its_associate(self) -> None:
        program = self.directory / "program"
        for made in self.objects(ASSOCIATED, "-data-sections"):
            self.assertRegex(run("readelf", "-SW", made), r"left_out .* E ")
            run("gcc", "-Wl,--gc-sections", made, "-o", program)
            self.assertEqual(set(re.findall(r"with_\w+", run("nm", program))), {"with_kept", "with_main"})

    def test_the_distance_to_a_function_in_another_library(self) -> None:
        library, program = self.directory / "libmain.so", self.directory / "program"
        for made in self.objects(DISTANCE):
            run("clang", "-fuse-ld=lld", "-shared", made, "-o", library)
            run("gcc", library, "-o", program)
            run(program)

    def test_words_before_a_function_and_an_absolute_symbol(self) -> None:
        program = self.directory / "program"
        number = self.write("number.s", '.globl number\nnumber = 42\n.section .note.GNU-stack,""\n')
        for made in self.objects(WORDS_BEFORE):
            run("clang", "-fuse-ld=lld", "-pie", made, number, "-o", program)
            run(program)

    def test_what_a_linker_is_told(self) -> None:
        module = ('source_filename = "/some/folder/unit.c"\n!llvm.dependent-libraries = !{!0}\n!0 = !{!"m"}\n'
                  '!llvm.commandline = !{!1}\n!1 = !{!"cc -DMARK"}\n@root = global ptr @cbrt\n'
                  "declare double @cbrt(double)\ndefine i32 @main() { ret i32 0 }")
        for made in self.objects(module):
            self.assertIn("cc -DMARK", run("readelf", "-p", ".GCC.command.line", made))
            self.assertRegex(run("readelf", "-s", made), r"FILE .* unit\.c\n")
            run("clang", "-fuse-ld=lld", made, "-o", self.directory / "program")

    def test_what_a_linker_for_windows_is_told(self) -> None:
        module = ('define hidden void @secret() { ret void }\n!llvm.linker.options = !{!0}\n!0 = !{!"-export:more"}')
        for made in self.objects(module, triple="x86_64-w64-mingw32"):
            self.assertIn('-export:more -exclude-symbols:"secret"', run("llvm-readobj", "--coff-directives", made))

    def test_only_functions_whose_addresses_do_not_matter_are_folded(self) -> None:
        made = self.directory / "made.o"
        run(TESSERA, "-filetype=obj", "-relocation-model=pic", "-function-sections", "-addrsig", "-o", made,
            stdin=FOLDABLE.replace("define i32", "define hidden i32").encode())
        folded = run("ld.lld", "-shared", "--icf=safe", "--print-icf-sections", made, "-o", self.directory / "made.so")
        self.assertEqual(set(re.findall(r"\(\.text\.(.*)\)", folded)), {"called", "also_called"})

    def test_loops_are_aligned_on_request(self) -> None:
        marked = LOOP + '!0 = distinct !{!0, !1}\n!1 = !{!"llvm.loop.align", i32 128}'
        for triple, cpu in (("x86_64-linux-gnu", "x86-64"), ("aarch64-linux-gnu", "generic"),
                            ("s390x-linux-gnu", "z10"), ("arm-linux-gnueabihf", "cortex-a9")):
            for module, flags in ((marked, "-align-loops=0"), (LOOP + "!0 = distinct !{!0}", "-align-loops=128")):
                for made in self.objects(module, f"-mcpu={cpu}", flags, triple=triple):
                    self.assertRegex(run(f"{triple}-objdump", "-d", made), r"\s80 <f\+0x80>", (triple, flags))
