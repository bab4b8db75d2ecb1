"""When inline assembly needs GNU as, and how the assembler's errors are reported."""

import shutil
import signal
import subprocess

from harness.tools import TESSERA, FileTest, attempt, run


def module(*statements: str, top: str = "") -> str:
    functions = (f'define void @f{number}() {{\ncall void asm sideeffect "{text}", ""()\nret void\n}}\n'
                 for number, text in enumerate(statements))
    return (f'module asm "{top}"\n' if top else "") + "".join(functions)


class AssemblerTest(FileTest):
    def setUp(self) -> None:
        """The only assembler on the PATH is a wrapper that keeps what it is given."""
        super().setUp()
        (self.directory / "temporary").mkdir()
        self.log = self.write("log", "")
        self.wrapper = self.write("as", f'#!/bin/sh\necho RUN >>{self.log}\n'
                                        f'{shutil.which("tee")} -a {self.log} | {shutil.which("as")} "$@"\n')
        self.wrapper.chmod(0o755)

    def compile(self, text: str) -> subprocess.CompletedProcess[str]:
        self.log.write_text("")
        environment = {"PATH": str(self.directory), "TMPDIR": str(self.directory / "temporary")}
        result = subprocess.run([TESSERA, "-filetype=obj", "-o", self.directory / "out.o"], input=text, text=True,
                                capture_output=True, env=environment)
        self.assertEqual(list((self.directory / "temporary").iterdir()), [])
        return result

    def runs(self, text: str) -> list[str]:
        """What each run of the assembler was given."""
        result = self.compile(text)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return ["module" if "f0:" in source else "statements" for source in self.log.read_text().split("RUN")[1:]]

    def test_simple_statements_need_no_assembler(self) -> None:
        text = module("", "# note; more", "nop; pause\\0A\\09cpuid", ".p2align 4,,7", ".balign 8")
        self.assertEqual(self.runs(text), [])

    def test_other_statements_share_one_run(self) -> None:
        text = module("incl %eax", "1: decl %ecx; jnz 1b", "call f0", "call undeclared", ".byte 0x90", "incl %eax")
        self.assertEqual(self.runs(text), ["statements"])

    def test_what_sends_the_whole_module_through_text(self) -> None:
        self.assertEqual(self.runs(module("nop", top=".globl elsewhere")), ["module"])
        self.assertEqual(self.runs(module(".macro twice\\0Anop; nop\\0A.endm", "twice")), ["module"])
        self.assertEqual(self.runs(module(".cfi_undefined rip")), ["module"])
        self.assertEqual(self.runs(module(".pushsection .data; .long 1; .popsection")), ["module"])
        self.assertEqual(self.runs(module("jmp 1f", "1: nop")), ["statements", "module"])
        self.assertEqual(self.runs(module("named: nop")), ["statements", "module"])

    def test_errors_name_the_function_and_the_line(self) -> None:
        for text, message in [(module("nop", "nop\\0Afrobnicate %eax"), "in function 'f1'.*frobnicate %eax"),
                              (module("nop", top="frobnicate"), "in module-level assembly.*frobnicate"),
                              (module("mov ${0:z"), "in function 'f0'.*no operand"),
                              (module("$(a"), "in function 'f0'.*has no")]:
            result = self.compile(text)
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stderr, message)
            self.assertFalse((self.directory / "out.o").exists())

    def test_an_error_gives_the_place_of_its_statement(self) -> None:
        result = self.compile(module("nop", "incl %eax", "frobnicate", "nop"))
        self.assertRegex(result.stderr, r"^<stdin>:10:1: error: in function 'f2'.*frobnicate")

    def test_an_interrupt_leaves_no_file(self) -> None:
        self.wrapper.write_text("#!/bin/sh\nkill -TERM $PPID\n")
        self.assertEqual(self.compile(module("incl %eax")).returncode, -signal.SIGTERM)
        self.assertEqual(sorted(path.name for path in self.directory.iterdir()), ["as", "log", "temporary"])

    def test_children_may_be_ignored(self) -> None:
        for text, status in (("incl %eax", 0), ("frobnicate", 1), ("1: .skip 300; jrcxz 1b", 1)):
            result = subprocess.run([TESSERA, "-filetype=obj", "-o", "-"], input=module(text).encode(),
                                    capture_output=True,
                                    preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
            self.assertEqual((result.returncode, result.stdout[:4]), (status, b"" if status else b"\x7fELF"), text)

    def test_the_dialect_is_that_of_llvm(self) -> None:
        for text, top in [("pushq %rbx // a; note\\0Apopq %rbx", ""), ("", ".intel_syntax\\0Apush rbx\\0Apop rbx"),
                          (".intel_syntax // a note\\0Apush rbx; pop rbx", "")]:
            with self.subTest(text=text, top=top):
                self.runs(module(text, "incl %eax", top=top))
                code = run("objdump", "-dr", self.directory / "out.o")
                self.assertRegex(code, r"(?s)push +%rbx\n.*pop +%rbx\n.*inc +%eax")
                self.assertNotIn("R_X86_64", code)
        self.runs(module("nop", top='.data; .ascii \\22a//b\\5C\\22//c\\22 // d'))
        self.assertIn('a//b"//c\n', run("readelf", "-p", ".data", self.directory / "out.o"))

    def test_files_are_found_in_the_given_folders(self) -> None:
        self.write("temporary/blob", "contents")
        for flags in ([f"-I{self.directory}/temporary"], ["-I", f"{self.directory}/temporary"]):
            made = attempt(TESSERA, "-filetype=obj", *flags, stdin=module(".incbin \\22blob\\22").encode())
            self.assertIn(b"contents", made.stdout)

    def test_warnings_are_passed_on(self) -> None:
        result = self.compile(module(".byte 0x1234"))
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stderr, "warning: in function 'f0'.*truncated")

    def test_a_missing_or_broken_assembler(self) -> None:
        self.wrapper.write_text('#!/bin/sh\necho rubbish >"$2"\n')
        self.assertIn("did not write an ELF object", self.compile(module("incl %eax")).stderr)
        self.wrapper.unlink()
        self.assertIn("not supported without GNU as", self.compile(module("incl %eax")).stderr)
