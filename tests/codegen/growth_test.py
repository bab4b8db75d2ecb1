"""Functions whose naive cost is the square of their size. Memory is measured, since it does not depend on the clock."""

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.targets import TARGETS
from harness.tools import TESSERA, FileTest, run

HEAD = """declare i32 @g(i32)
declare i32 @__gxx_personality_v0(...)
define void @f(ptr %p, i32 %v) personality ptr @__gxx_personality_v0 {
"""


def many_entries(count: int) -> Iterator[str]:
    """One loop, which the search sees as thousands inside each other."""
    yield "switch i32 %v, label %end [" + " ".join(f"i32 {i}, label %b{i}" for i in range(count)) + "]"
    for i in range(count):
        yield f"b{i}: %x{i} = load volatile i1, ptr %p"
        yield f"br i1 %x{i}, label %b{(i + 1) % count}, label %b{(i * 31 + 5) % count}"


def live_past_side_exits(count: int) -> Iterator[str]:
    """Each value is live in every second block."""
    yield from (f"%x{i} = load volatile i32, ptr %p" for i in range(count))
    for i in range(count):
        yield f"%c{i} = load volatile i1, ptr %p\nbr i1 %c{i}, label %out{i}, label %on{i}"
        yield f"out{i}: store volatile i32 {i}, ptr %p\nret void\non{i}:"
    yield from (f"store volatile i32 %x{i}, ptr %p" for i in range(count))
    yield "br label %end"


def live_into_cleanups(count: int) -> Iterator[str]:
    for i in range(count):
        yield f"%x{i} = invoke i32 @g(i32 {i}) to label %on{i} unwind label %pad{i}\non{i}:"
    yield "br label %end"
    for i in range(count):
        yield f"pad{i}: landingpad {{ptr, i32}} cleanup\nbr label %undo{i}\nundo{i}:"
        yield f"store volatile i32 %x{i - 1}, ptr %p\nbr label %undo{i - 1}" if i else "br label %end"


class GrowthTest(FileTest):
    def module(self, shape: Callable[[int], Iterator[str]], count: int) -> Path:
        return self.write("shape.ll", HEAD + "\n".join(shape(count)) + "\nend: ret void }\n")

    def peak_memory(self, *arguments: str | Path) -> int:
        with subprocess.Popen([TESSERA, "-filetype=obj", "-o", self.directory / "shape.o", *arguments]) as process:
            _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(status, 0)
        return int(usage.ru_maxrss)

    def test_memory_grows_with_the_size(self) -> None:
        for shape in (many_entries, live_past_side_exits):
            for level in ("-O0", "-O2"):
                with self.subTest(shape.__name__, level=level):
                    small, large = (self.peak_memory(level, self.module(shape, count)) for count in (2000, 8000))
                    self.assertLess(large, 5 * small)

    def test_values_that_are_left_in_memory_pass_the_checker(self) -> None:
        module = self.module(live_into_cleanups, 900)
        for target in TARGETS[::2]:
            with self.subTest(target.name):
                run(TESSERA, "-verify-machineinstrs", f"-mtriple={target.triple}", "-filetype=obj", module, "-o",
                    self.directory / "shape.o")
