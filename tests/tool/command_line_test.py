"""Options, defaults, and what happens to the output file."""

import os
import re
import stat
import subprocess

from harness.tools import ROOT, TESSERA, Argument, FileTest, attempt, run

MODULE = """
@variable = dso_local global i32 1
define ptr @address() {
  ret ptr @variable
}
"""
PIC_FLAG = '!0 = !{i32 8, !"PIC Level", i32 2}\n'
PIC = MODULE + "!llvm.module.flags = !{!0}\n" + PIC_FLAG
LOCAL_EXEC = """
@variable = dso_local thread_local global i32 1
define ptr @address() {
  ret ptr @variable
}
"""
PIE = LOCAL_EXEC + '!llvm.module.flags = !{!0, !1}\n!1 = !{i32 7, !"PIE Level", i32 2}\n' + PIC_FLAG
BROKEN = "define void @f() {\n  nonsense\n}\n"


def assembly(*flags: str, module: str = MODULE) -> str:
    return run(TESSERA, *flags, stdin=module.encode())


class CommandLineTest(FileTest):
    def assert_fails(self, message: str, *arguments: Argument, module: str = MODULE) -> None:
        result = attempt(TESSERA, *arguments, stdin=module.encode())
        self.assertEqual((result.returncode, result.stdout), (1, b""))
        self.assertIn(message, result.stderr.decode())


class OptionsTest(CommandLineTest):
    def test_spellings_agree(self) -> None:
        expected = assembly("-relocation-model=pic", "-function-sections")
        self.assertIn(".text.address", expected)
        for flags in ("--relocation-model=pic --function-sections", "-relocation-model pic -function-sections=true -",
                      "-O=2 -o=- -relocation-model=static -relocation-model=pic -function-sections=1 -- -",
                      "-O3 -march=x86-64 -mtriple=x86_64-linux-gnu -code-model=small -filetype=asm --threads=3 "
                      "-data-sections=false -relocation-model=pic -function-sections -verify-machineinstrs"):
            self.assertEqual(assembly(*flags.split()), expected, flags)

    def test_bad_options(self) -> None:
        for message, flags in [("unknown option '-nonsense'", "-nonsense"), ("not 's'", "-Os"), ("not '4'", "-O4"),
                               ("one of asm, obj, null", "-filetype=exe"), ("-o needs a value", "-o"),
                               ("not '-1'", "-threads=-1"), ("two inputs", "a.ll b.ll"),
                               ("not 'nowhere'", "-print-after=nowhere"), ("cannot read 'missing.ll'", "missing.ll"),
                               ("cannot read '/'", "/"), ("'mips' is not supported", "-march=mips"),
                               ("not supported", "-mtriple=x86_64-apple-darwin20"),
                               ("not supported", "-mtriple=x86_64-linux-gnux32")]:
            with self.subTest(flags):
                self.assert_fails(message, *flags.split())

    def test_options_of_llc_that_are_already_met(self) -> None:
        flags = ("-enable-tbaa -asm-verbose=false -x86-asm-syntax att -unique-section-names -enable-unsafe-fp-math "
                 "-tailcallopt=0 -regalloc=greedy -fp-contract=fast -debugger-tune=gdb -x ir -stack-alignment=16")
        self.assertEqual(assembly(*flags.split()), assembly())

    def test_options_of_llc_that_cannot_be_met(self) -> None:
        for flag in ("-use-ctors", "-x86-asm-syntax=intel", "-unique-section-names=false", "-stop-after=isel"):
            self.assert_fails(f"llc's option {flag} is not supported", flag)
        self.assert_fails("not 'maybe'", "-asm-verbose=maybe")

    def test_options_that_change_each_function(self) -> None:
        module = """define double @f(double %x) nounwind {
          %sum = call double @llvm.fmuladd.f64(double %x, double %x, double %x)
          %root = tail call double @sqrt(double %sum)
          %result = tail call double @g(double %root)
          ret double %result
        }
        declare double @g(double)
        declare double @sqrt(double) memory(none)"""
        plain = assembly("-mattr=+fma", module=module)
        for flag, word in (("-fp-contract=off", "vmulsd"), ("-disable-tail-calls", r"call\w*\tg"),
                           ("-disable-simplify-libcalls", r"(?s)^(?!.*sqrtsd)"), ("-stackrealign", r"\$-16, %rsp"),
                           ("-disable-fp-elim", "%rbp")):
            with self.subTest(flag):
                self.assertNotRegex(plain, word)
                extra = ["-disable-tail-calls"] * ("align" in flag)
                self.assertRegex(assembly("-mattr=+fma", flag, *extra, module=module), word)
        self.assertEqual(assembly("-mattr=+fma", "-disable-tail-calls", "-disable-tail-calls=0", module=module), plain)

    def test_stack_alignment_stands_for_the_module_flag(self) -> None:
        module = "declare void @g(ptr)\ndefine void @f() {\n %a = alloca i8, align 16\n" \
                 " call void @g(ptr %a)\n ret void }"
        flag = '\n!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"override-stack-alignment", i32 8}'
        self.assertEqual(assembly("-stack-alignment=8", module=module), assembly(module=module + flag))
        self.assertNotEqual(assembly("-stack-alignment=8", module=module), assembly(module=module))

    def test_unreachable_traps_on_request(self) -> None:
        module = "declare void @g() noreturn\ndefine void @f() {\n call void @g()\n unreachable\n}"
        self.assertNotIn("ud2", assembly(module=module))
        self.assertRegex(assembly("-trap-unreachable", module=module), r"call.*\n\tud2")

    def test_options_for_distant_and_thread_local_data(self) -> None:
        for threshold, is_distant in ((3, True), (4, False)):
            text = assembly("-code-model=medium", f"-large-data-threshold={threshold}")
            self.assertEqual(".ldata" in text, is_distant)
        self.assertIn("tlsdesc", assembly("-relocation-model=pic", "-enable-tlsdesc", module=LOCAL_EXEC).lower())

    def test_a_failure_leaves_both_split_outputs_as_they_were(self) -> None:
        code, entries, nowhere = self.write("old.o", "old"), self.write("old.dwo", "old"), self.directory / "no/file"
        for message, first, second, module in (("error", code, entries, BROKEN), ("both name", code, code, MODULE),
                                               ("cannot write", nowhere, entries, MODULE),
                                               ("cannot write", code, nowhere, MODULE)):
            self.assert_fails(message, "-filetype=obj", "-split-dwarf-file=x", "-o", first, "-split-dwarf-output",
                              second, module=module)
            self.assertEqual([each.read_text() for each in self.directory.iterdir()], ["old", "old"])

    def test_the_triple_option_overrides_the_module(self) -> None:
        foreign = 'target triple = "mips-unknown-linux-gnu"\n' + MODULE
        self.assert_fails("mips-unknown-linux-gnu", module=foreign)
        self.assertEqual(assembly("-mtriple=x86_64", module=foreign), assembly())

    def test_relocation_model_follows_the_module(self) -> None:
        self.assertIn("$variable", assembly())
        self.assertIn("(%rip)", assembly("-relocation-model=pic"))
        self.assertIn("(%rip)", assembly(module=PIC))
        self.assertIn("$variable", assembly("-relocation-model=static", module=PIC))
        self.assertIn("__tls_get_addr", assembly("-relocation-model=pic", module=LOCAL_EXEC))
        self.assertIn("@TPOFF", assembly("-relocation-model=pic", module=PIE))

    def test_frame_pointer(self) -> None:
        self.assertNotIn("%rbp", assembly())
        self.assertNotIn("%rbp", assembly("-frame-pointer=non-leaf"))
        self.assertIn("%rbp", assembly("-frame-pointer=all"))

    def test_cpu_and_features(self) -> None:
        count = "define i32 @f(i32 %x) {\n%n = call i32 @llvm.ctpop.i32(i32 %x)\nret i32 %n\n}\n" \
                "declare i32 @llvm.ctpop.i32(i32)"
        for flags, uses in [("-O2", False), ("-mattr=+popcnt", True), ("-mcpu=x86-64-v2", True),
                            ("-mcpu=x86-64-v2 -mattr=-popcnt", False), ("-mattr=+popcnt -mattr=+bmi", True)]:
            self.assertEqual("popcnt" in assembly(*flags.split(), module=count), uses, flags)
        self.assertIn("address:", assembly("-mcpu=native"))

    def test_an_unknown_feature_is_a_warning(self) -> None:
        result = attempt(TESSERA, "-mattr=+nonsense", stdin=MODULE.encode())
        self.assertEqual((result.returncode, result.stdout.decode()), (0, assembly()))
        self.assertRegex(result.stderr.decode(), "warning: .*nonsense")

    def test_every_option_is_in_the_manual(self) -> None:
        manual = (ROOT / "docs/command-line.md").read_text()
        options = re.findall(r"^  (-[\w-]+)", run(TESSERA, "--help"), re.MULTILINE)
        self.assertGreater(len(options), 15)
        self.assertEqual([option for option in options if f"`{option}" not in manual], [])

    def test_version(self) -> None:
        self.assertRegex(run(TESSERA, "--version"), r"(?s)^Tessera \d+\.\d+\.\d+\n.*x86-64")

    def test_dumps_and_times_go_to_standard_error(self) -> None:
        result = attempt(TESSERA, "-print-after=lower,layout", "-time-passes", stdin=MODULE.encode())
        self.assertEqual(result.stdout.decode(), assembly())
        self.assertEqual(re.findall(r"\*\*\* address after (\w+)", result.stderr.decode()), ["lower", "layout"])
        self.assertRegex(result.stderr.decode(), r"allocate +[\d.]+ ms")


class OutputTest(CommandLineTest):
    def names(self) -> list[str]:
        return sorted(path.name for path in self.directory.iterdir())

    def test_default_names(self) -> None:
        run(TESSERA, self.write("a.ll", MODULE))
        run(TESSERA, "-filetype=obj", self.write("b.ir", MODULE))
        self.assertEqual(run(TESSERA, "-filetype=null", self.write("c.ll", MODULE)), "")
        self.assertEqual(self.names(), ["a.ll", "a.s", "b.ir", "b.ir.o", "c.ll"])

    def test_an_error_leaves_the_old_file(self) -> None:
        output = self.write("out.s", "old")
        self.assert_fails("<stdin>:2:3", "-o", output, module=BROKEN)
        self.assertEqual((output.read_text(), self.names()), ("old", ["out.s"]))

    def test_a_failed_write_leaves_the_old_file(self) -> None:
        output = self.write("out.s", "old")
        result = attempt("sh", "-c", 'ulimit -f 0; exec "$@"', "sh", TESSERA, "-o", output, stdin=MODULE.encode())
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"cannot write", result.stderr)
        self.assertEqual((output.read_text(), self.names()), ("old", ["out.s"]))

    def test_unwritable_places(self) -> None:
        self.assert_fails("No such file", "-o", self.directory / "missing" / "out.s")
        self.assert_fails("Is a directory", "-o", self.directory)

    def test_a_closed_pipe_is_an_error(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        result = subprocess.run([TESSERA], input=MODULE.encode(), stdout=writer, stderr=subprocess.PIPE)
        os.close(writer)
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"Broken pipe", result.stderr)

    def test_a_pipe_is_written_in_place(self) -> None:
        pipe = self.directory / "pipe"
        os.mkfifo(pipe)
        with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
            assembly("-o", str(pipe))
            self.assertEqual(reader.read(), assembly())
        self.assertTrue(stat.S_ISFIFO(pipe.stat().st_mode))

    def test_a_link_is_followed(self) -> None:
        link = self.directory / "link.s"
        link.symlink_to("real.s")
        for _ in ("dangling", "existing"):
            assembly("-o", str(link))
            self.assertTrue(link.is_symlink())
            self.assertEqual((self.directory / "real.s").read_text(), assembly())

    def test_the_output_is_never_the_input(self) -> None:
        module = self.write("a.ll", MODULE)
        (self.directory / "soft").symlink_to("a.ll")
        (self.directory / "hard").hardlink_to(module)
        for name in ("a.ll", "soft", "hard"):
            self.assert_fails("would replace the input", module, "-o", self.directory / name)
        self.assert_fails("would replace the input", module, f"-explain={module}")
        self.assertEqual(attempt("sh", "-c", '"$0" -o "$1" <"$1"', TESSERA, module).returncode, 1)
        self.assertEqual(module.read_text(), MODULE)

    def test_a_replaced_file_keeps_its_mode(self) -> None:
        output = self.write("out.s", "old")
        for mode in (0o600, 0o666, 0o751):
            output.chmod(mode)
            assembly("-o", str(output))
            self.assertEqual((stat.S_IMODE(output.stat().st_mode), output.read_text()), (mode, assembly()))

    def test_the_input_may_shrink(self) -> None:
        """The dump of the module fills a pipe, which holds the compiler before it reads the function's body."""
        module = self.write("a.ll", "".join(f"@v{i} = external global i32\n" for i in range(5000)) + MODULE)
        with subprocess.Popen([TESSERA, "-print-after=module", module, "-o", "-"], stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as process:
            assert process.stderr
            process.stderr.read(1)
            module.write_text("")
            output = process.communicate()[0]
        self.assertEqual((process.returncode, b"address:" in output), (0, True))

    def test_too_large_an_input_is_not_read(self) -> None:
        os.truncate(self.write("a.ll", ""), 1 << 32)
        self.assert_fails("limit of 4 GiB", self.directory / "a.ll")
