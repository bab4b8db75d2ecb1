"""Zig writes bitcode with a writer of its own. This builds a module with the habits in which it differs from LLVM's."""

import unittest
from collections.abc import Iterator
from contextlib import contextmanager

from harness.tools import TESSERA, attempt

FIXED, VARIABLE, ARRAY, BLOB = 1, 2, 3, 5
FIRST_ABBREVIATION = 4


class Stream:
    def __init__(self) -> None:
        self.bits, self.size, self.width = int.from_bytes(b"BC\xc0\xde", "little"), 32, 2

    def fixed(self, value: int, width: int) -> None:
        self.bits |= value << self.size
        self.size += width

    def variable(self, value: int, width: int) -> None:
        more = 1 << width - 1
        while value >= more:
            self.fixed(value % more | more, width)
            value //= more
        self.fixed(value, width)

    def align(self) -> None:
        self.size += -self.size % 32

    @contextmanager
    def block(self, kind: int) -> Iterator[None]:
        self.fixed(1, self.width)
        self.variable(kind, 8)
        self.variable(4, 4)
        self.align()
        header, outer, self.width = self.size, self.width, 4
        self.size += 32
        yield
        self.fixed(0, self.width)
        self.align()
        self.bits |= (self.size - header - 32) // 32 << header
        self.width = outer

    def record(self, code: int, *fields: int) -> None:
        self.fixed(3, self.width)
        for number in (code, len(fields), *fields):
            self.variable(number, 6)

    def abbreviation(self, code: int, *kinds: int) -> None:
        """Numbers have eight bits."""
        self.fixed(2, self.width)
        self.variable(1 + len(kinds), 5)
        self.fixed(1, 1)
        self.variable(code, 8)
        for kind in kinds:
            self.fixed(kind << 1, 4)
            if kind in (FIXED, VARIABLE):
                self.variable(8, 5)

    def blob(self, code: int, data: bytes) -> None:
        self.abbreviation(code, BLOB)
        self.fixed(FIRST_ABBREVIATION, self.width)
        self.variable(len(data), 6)
        self.align()
        self.fixed(int.from_bytes(data, "little"), 8 * len(data))
        self.align()


def module() -> bytes:
    stream = Stream()
    with stream.block(8):
        stream.record(1, 2)
        with stream.block(17):
            stream.abbreviation(26, ARRAY, FIXED, ARRAY, FIXED)  # which no record could use
            stream.record(7, 128)
            stream.record(15)  # ppc_fp128, and next an integer past the limit: declared but never used
            stream.record(7, 65535)
        stream.record(7, 0, 1, 0, 2, 2, 0, 0, 0)  # @g = global i128, initialised with value 1
        with stream.block(11):
            stream.record(1, 0)
            stream.record(4, 3)  # 2^64 - 1, as the 64-bit number -1
        with stream.block(15):
            stream.blob(6, bytes(40))
        with stream.block(0):  # the abbreviations for metadata, which hold only from here on
            stream.record(1, 15)
            stream.abbreviation(2, FIXED, FIXED)
    with stream.block(23):
        stream.blob(1, b"g")
    return stream.bits.to_bytes(stream.size // 8, "little")


class ZigBitcodeTest(unittest.TestCase):
    def test_habits(self) -> None:
        result = attempt(TESSERA, "-filetype=null", "-print-after=module", stdin=module())
        self.assertIn('variable @g: i128 external = "' + "\\FF" * 8 + '"\n', result.stderr.decode())
        self.assertEqual(result.returncode, 0)


if __name__ == "__main__":
    unittest.main()
