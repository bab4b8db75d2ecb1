"""The output and the error do not depend on the number of threads."""

import unittest

from harness.tools import TESSERA, attempt

THREADS = (1, 2, 3, 16)


def function(number: int, extra: str = "") -> str:
    """Sizes vary, so that the order of compilation is not the source's. Each has constants and a jump table."""
    cases = range(5 + number * 7 % 23)
    blocks = "".join(f"b{n}:\n%v{n} = call double @sink(double {number}.{n}e0)\n%r{n} = frem double %v{n}, %x\n"
                     f"ret double %r{n}\n" for n in cases)
    table = " ".join(f"i32 {n}, label %b{n}" for n in cases)
    return f"define double @f{number}(i32 %i, double %x) {{\n{extra}\nswitch i32 %i, label %b0 [{table}]\n{blocks}}}\n"


def module(extras: dict[int, str]) -> bytes:
    return ("declare double @sink(double)\n" + "".join(function(n, extras.get(n, "")) for n in range(120))).encode()


class ThreadsTest(unittest.TestCase):
    def test_same_bytes(self) -> None:
        text = module({n: f'call void asm sideeffect "addl $${n}, %eax", "~{{eax}}"()' for n in range(0, 120, 9)})
        for file_type in ("obj", "asm"):
            results = [attempt(TESSERA, f"-filetype={file_type}", f"-threads={n}", stdin=text) for n in THREADS]
            self.assertEqual([result.stderr for result in results], [b""] * len(THREADS))
            self.assertEqual(len({result.stdout for result in results}), 1)

    def test_same_first_error(self) -> None:
        text = module({n: 'call void asm sideeffect "$7", ""()' for n in (23, 26, 59, 118)})
        for threads in THREADS:
            result = attempt(TESSERA, f"-threads={threads}", stdin=text)
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stderr.decode(), r"\A<stdin>: error: in function 'f23': [^\n]*\n\Z")
