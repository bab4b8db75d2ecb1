"""tessera-validate as a user meets it."""

import sys

from harness.tools import TESSERA, FileTest, attempt, run
from validate.survey import VALIDATOR

MODULE = """
target triple = "aarch64-unknown-linux-gnu"
define i32 @difference(i32 %a, i32 %b) {
  %r = sub i32 %a, %b
  ret i32 %r
}
define i8 @"<sum>"(i8 %a, i8 %b) {
  %r = call i8 @llvm.sadd.sat.i8(i8 %a, i8 %b)
  ret i8 %r
}
declare i8 @llvm.sadd.sat.i8(i8, i8)
define void @assembly() {
  call void asm sideeffect "nop", ""()
  ret void
}
"""
# A compiler in which one stage turns the first function's subtraction into an addition.
FAULTY = """#!{python}
import json, subprocess, sys
subprocess.run([{tessera!r}, *sys.argv[1:]], check=True)
path = sys.argv[-1].removeprefix("-record=")
head, *lines = open(path).read().splitlines()
function = json.loads(lines[0])
spoil = lambda code: json.loads(json.dumps(code).replace('"SUB', '"ADD'))
names = [stage[0] for stage in function[5]]
function[4] = spoil(function[4])
function[5] = [spoil(each) if at >= names.index({stage!r}) else each for at, each in enumerate(function[5])]
open(path, "w").write("\\n".join([head, json.dumps(function), *lines[1:]]))
"""


class CommandTest(FileTest):
    def setUp(self):
        super().setUp()
        self.module = self.write("a module.ll", MODULE)
        self.command = [VALIDATOR, "--cache", self.directory / "cache"]

    def test_an_unknown_function_has_its_reason_and_is_no_failure(self):
        self.assertEqual(run(*self.command, self.module, "-O2"),
                         "assembly: unknown: inline assembly has no meaning\n2 validated, 0 refuted, 1 unknown\n")

    def test_one_function_of_standard_input_can_be_chosen(self):
        self.assertEqual(run(*self.command, "--verbose", "--function", "difference", "-", "-O0", stdin=MODULE.encode()),
                         "difference: validated\n1 validated, 0 refuted, 0 unknown\n")

    def test_the_output_is_the_compilers(self):
        run(*self.command, self.module, "-filetype=obj", "-o", self.directory / "validated.o")
        run(TESSERA, self.module, "-filetype=obj", "-o", self.directory / "plain.o")
        self.assertEqual(*((self.directory / name).read_bytes() for name in ("validated.o", "plain.o")))

    def test_a_refutation_has_inputs_both_results_and_the_first_wrong_stage(self):
        for stage in ("allocate", "frame"):
            compiler = self.write(stage, FAULTY.format(python=sys.executable, tessera=str(TESSERA), stage=stage))
            compiler.chmod(0o755)
            result = attempt(*self.command, "--no-cache", "--compiler", compiler, self.module, "-O2")
            self.assertEqual(result.returncode, 1, result.stderr)
            lines = result.stdout.decode().splitlines()
            first = lines.index("difference: refuted: the result differs")
            a, b, expected, got = (int(line.split("0x")[1].split()[0], 16) for line in lines[first + 1:first + 5])
            self.assertEqual((expected, got), ((a - b) % 2**32, (a + b) % 2**32))
            self.assertEqual(lines[first + 5:],
                             [f"  the first wrong stage: {stage}", "1 validated, 1 refuted, 1 unknown"])

    def test_only_what_has_changed_needs_the_solver_again(self):
        without_solver = ["env", "TESSERA_Z3=no-such-solver", *self.command, self.module]
        expected = run(*self.command, self.module)
        self.assertEqual(run(*without_solver), expected)
        self.module.write_text(MODULE.replace("(i8 %a, i8 %b)\n", "(i8 %a, i8 5)\n"))
        result = attempt(*without_solver)
        self.assertEqual(result.returncode, 2)
        self.assertIn(b"cannot run no-such-solver", result.stderr)

    def test_the_explorer_has_each_verdict(self):
        page = self.directory / "page.html"
        run(*self.command, self.module, f"-explain={page}")
        self.assertIn('class=verdict title="&lt;sum&gt;">validated<', page.read_text())

    def test_a_module_that_does_not_compile_is_an_error(self):
        result = attempt(*self.command, self.write("bad.ll", "define nonsense"))
        self.assertEqual((result.returncode, result.stdout), (2, b""))
        self.assertIn(b"bad.ll", result.stderr)
