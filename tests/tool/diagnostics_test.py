"""The errors and warnings that a module asks for."""

import unittest

from harness.tools import TESSERA, attempt

CALLS = """declare void @forbidden() "dontcall-error"="must not be called"
declare void @discouraged() "dontcall-warn"="rather not"
define void @f() {{
  br i1 false, label %never, label %always
never:
  call void @forbidden()
  ret void
always:
  tail call void @{}()
  ret void
}}
"""
FRAMES = """declare void @use(ptr)
define void @large() "warn-stack-size"="1000" {
  %buffer = alloca [5000 x i8]
  call void @use(ptr %buffer)
  ret void
}
define void @small() "warn-stack-size"="1000" {
  %buffer = alloca [50 x i8]
  call void @use(ptr %buffer)
  ret void
}
"""
TRAPS = """define void @f() {
  call void @llvm.debugtrap() "trap-func-name"="first"
  call void @llvm.ubsantrap(i8 77) "trap-func-name"="second"
  call void @llvm.trap() "trap-func-name"="third"
  unreachable
}
"""
TRIPLES = ["x86_64-linux-gnu", "i686-linux-gnu", "aarch64-linux-gnu", "armv7-linux-gnueabihf", "s390x-linux-gnu",
           "riscv64-linux-gnu"]


class DiagnosticsTest(unittest.TestCase):
    def test_a_forbidden_call_that_is_left_is_an_error(self) -> None:
        result = attempt(TESSERA, stdin=CALLS.format("forbidden").encode())
        self.assertEqual((result.returncode, result.stdout), (1, b""))
        self.assertEqual(result.stderr, b"<stdin>:9:3: error: in function 'f': a call to 'forbidden' is left: "
                                        b"must not be called\n")

    def test_a_discouraged_call_is_a_warning(self) -> None:
        result = attempt(TESSERA, stdin=attempt("llvm-as", stdin=CALLS.format("discouraged").encode()).stdout)
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stderr.decode(), r"^<stdin>: warning: .*'discouraged' is left: rather not\n$")

    def test_a_large_frame_is_a_warning(self) -> None:
        for triple in TRIPLES:
            result = attempt(TESSERA, f"-mtriple={triple}", stdin=FRAMES.encode())
            self.assertEqual(result.returncode, 0)
            self.assertRegex(result.stderr.decode(), r"^<stdin>: warning: in function 'large': .* 5\d\d\d bytes.*\n$")

    def test_a_trap_may_be_a_call(self) -> None:
        for triple in TRIPLES:
            result = attempt(TESSERA, f"-mtriple={triple}", stdin=TRAPS.encode())
            self.assertRegex(result.stdout.decode(), r"(?s)\bfirst\b.*77\b.*\bsecond\b.*\bthird\b")
