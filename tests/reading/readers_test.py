"""Input from every supported producer reads alike in both formats, and bad input gets a message that says where."""

import random
import re
import struct
import unittest

from harness.tools import ROOT, TESSERA, FileTest, attempt, run

PROGRAM = ROOT / "tests" / "inputs" / "producers.c"


def function(body: str, top: str = "") -> str:
    return f"{top}\ndefine i32 @f(i32 %x, i1 %c, ptr %p) {{\n{body}\n}}\n"


def nested(opening: str, core: str, closing: str) -> str:
    return opening * 100_000 + core + closing * 100_000


DIAMOND = "br i1 %c, label %a, label %b\na:\n%v = add i32 %x, 1\nbr label %b\nb:\n"
# The verifier in llvm-as can be told to let these through, so they test both readers.
UNVERIFIED = {
    "does not dominate this use": function(DIAMOND + "ret i32 %v"),
    "an operand's definition does not dominate": function("%a = add i32 %b, 1\n%b = add i32 %x, 1\nret i32 %a"),
    "no value for one of its block's predecessors": function(DIAMOND + "%r = phi i32 [1, %a]\nret i32 %r"),
    "not a predecessor": function(DIAMOND + "%r = phi i32 [1, %a], [2, %b]\nret i32 %r"),
    "not defined on the way": function(DIAMOND + "%r = phi i32 [1, %a], [%v, %0]\nret i32 %r"),
    "two values for one predecessor": function("br i1 %c, label %a, label %a\na:\n%r = phi i32 [1, %0], [2, %0]\n"
                                               "ret i32 %r"),
    "the entry block is the target": function("e:\nbr label %e"),
    "leads to a cycle": "@a = alias i8, ptr @b\n@b = alias i8, ptr @a\n",
    "is not a constant": function("%r = call i32 @llvm.ctlz.i32(i32 %x, i1 %c)\nret i32 %r",
                                  "declare i32 @llvm.ctlz.i32(i32, i1)"),
    "the operand bundle \"other\" is not supported": function('call void %p() ["other"()]\nret i32 0'),
    "values of type ppc_fp128 are not supported": function("%v = load ppc_fp128, ptr %p\nret i32 0"),
    "values of type <vscale": function("%v = load <vscale x 4 x i32>, ptr %p\nret i32 0"),
    "wider than the limit of 4096 bits": function("%v = zext i32 %x to i4097\nret i32 0"),
    "longer than the limit of 4096": function("%v = load <4097 x i1>, ptr %p\nret i32 0"),
    "the limit of 16384 elements": function("%v = load [1000000 x {}], ptr %p\nret i32 0"),
    "the limit of 1 GiB": "@g = global {[1099511627776 x i8], i8} {[1099511627776 x i8] zeroinitializer, i8 1}",
    "larger than 2^62 bytes": "@g = external global [4294967296 x [4294967296 x i8]]",
    "has no relocation": "@g = global i64 add (i64 ptrtoint (ptr @g to i64), i64 ptrtoint (ptr @g to i64))",
}
ILL_FORMED = {
    "'%y' is not defined": function("ret i32 %y"),
    "'@g' is not defined": function("call void @g()\nret i32 0"),
    "'%x' has type i32, not i64": function("%v = add i64 %x, 1\nret i32 0"),
    "'%v' is defined twice": function("%v = add i32 %x, 1\n%v = add i32 %x, 1\nret i32 0"),
    "was used earlier as i32": function("br label %b\na:\nret i32 %v\nb:\n%v = add i8 1, 1\nbr label %a"),
    "has no terminator": function("%v = add i32 %x, 1"),
    "two cases for one value": function("switch i32 %x, label %a [i32 1, label %a i32 1, label %a]\na:\nret i32 0"),
    "cannot turn i32 into i8": function("%v = zext i32 %x to i8\nret i32 0"),
    "has no member 2": function("%v = extractvalue {i8, i8} undef, 2\nret i32 0"),
    "has no lane 4": function("%v = shufflevector <2 x i8> undef, <2 x i8> undef, <1 x i32> <i32 4>\nret i32 0"),
    "cannot have type i32 (i8)": function("%r = call i32 @llvm.ctpop.i32(i8 1)\nret i32 %r"),
    "contains itself": "%a = type {%b}\n%b = type {[2 x %a]}",
    "not exactly a value of type float": "@g = global float 0.1",
    "this string has no end": '@g = global [1 x i8] c"a',
    "this bracket is never closed": "define void @f() {\nret void\n",
    "nested more deeply than the limit": "@g = external global " + nested("[1 x ", "i8", "]"),
    "this is nested more deeply": "@g = global i8 " + nested("add (i8 1, i8 ", "1", ")"),
}


class ReadersTest(FileTest):
    def graphs(self, module: bytes) -> list[str]:
        """Sorted, since the two formats list globals in different orders."""
        result = attempt(TESSERA, "-filetype=null", "-print-after=module", "-print-after=read", stdin=module)
        self.assertEqual(result.returncode, 0, result.stderr[-500:])
        return sorted(result.stderr.decode().splitlines())

    def refusal(self, module: bytes) -> str:
        result = attempt(TESSERA, "-filetype=null", stdin=module)
        self.assertEqual(result.returncode, 1)
        return result.stderr.decode(errors="replace")

    def produce(self, version: int, *flags: str) -> bytes:
        run(f"clang-{version}", "-fPIE", "-emit-llvm", *flags, PROGRAM, "-o", self.directory / "module")
        return (self.directory / "module").read_bytes()

    def test_producers(self) -> None:
        for version in (14, 19, 22):
            for level in ("-O0", "-O2"):
                with self.subTest(version=version, level=level):
                    bitcode = self.produce(version, level, "-g", "-c")
                    self.assertEqual(self.graphs(self.produce(version, level, "-g", "-S")), self.graphs(bitcode))
                    run(TESSERA, level, "-filetype=obj", "-o", self.directory / "module.o", stdin=bitcode)
                    run("gcc", self.directory / "module.o", "-o", self.directory / "program")
                    run(self.directory / "program")

    def test_line_ends_and_byte_order_mark(self) -> None:
        text = self.produce(22, "-O2", "-g", "-S")
        self.assertEqual(self.graphs(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")), self.graphs(text))
        self.assertEqual(self.graphs(text.replace(b"\n", b"\r")), self.graphs(text))

    def test_layout_of_text_is_free(self) -> None:
        plain = b'@g = global i32 1\ndefine i32 @f() {\n%v = load i32, ptr @g\nret i32 %v\n}\n'
        dense = (b'!0 = !{!"}"} @"g" = global\ni32 1 define i32 @"\\66"() { /* } */ '
                 b'%v = load i32, ptr @g ; }\nret i32 %v }')
        self.assertEqual(self.graphs(dense), self.graphs(plain))

    def test_wrapper(self) -> None:
        bitcode = self.produce(22, "-O2", "-c")
        wrapped = struct.pack("<5I", 0x0B17C0DE, 0, 24, len(bitcode), 7) + bytes(4) + bitcode + bytes(12)
        self.assertEqual(self.graphs(wrapped), self.graphs(bitcode))
        self.assertIn("wrapper is damaged", self.refusal(wrapped[:100]))

    def test_place_of_a_fault(self) -> None:
        message = self.refusal(b"define i32 @f() {\r\n\tret i32 %missing\r\n}\r\n")
        self.assertIn("<stdin>:2:10: error: in function 'f': '%missing' is not defined\n"
                      "\tret i32 %missing\n\t        ^\n", message)

    def test_bad_text(self) -> None:
        for expected, text in (UNVERIFIED | ILL_FORMED).items():
            with self.subTest(expected):
                self.assertRegex(self.refusal(text.encode()), rf":\d+:\d+: error: .*{re.escape(expected)}")

    def test_bad_bitcode(self) -> None:
        for expected, text in UNVERIFIED.items():
            with self.subTest(expected):
                bitcode = attempt("llvm-as", "-disable-verify", stdin=text.encode()).stdout
                self.assertRegex(self.refusal(bitcode), rf": byte \d+: error: .*{re.escape(expected)}")

    def test_truncated_bitcode(self) -> None:
        bitcode = self.produce(22, "-O2", "-c")
        for size in range(4, len(bitcode) - 8, 97):
            self.assertRegex(self.refusal(bitcode[:size]), r": byte \d+: error: ")

    def test_damaged_input(self) -> None:
        chance = random.Random(1)
        for version, flags in ((14, ["-c"]), (22, ["-g", "-c"]), (22, ["-S"])):
            module = self.produce(version, "-O2", *flags)
            for _ in range(150):
                damaged = bytearray(module)
                place = chance.randrange(len(damaged))
                damaged[place] ^= 1 << chance.randrange(8)
                result = attempt(TESSERA, "-o", "-", stdin=bytes(damaged))
                self.assertIn(result.returncode, (0, 1), place)
                self.assertNotIn(b"internal error", result.stderr, place)


if __name__ == "__main__":
    unittest.main()
