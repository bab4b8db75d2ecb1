"""The optimiser on whole modules: its threads, its budgets, and how it is shown."""

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.tools import ROOT, TESSERA, FileTest, run

HEAD = "declare i32 @opaque(i32)\n"


def function(name: str, body: str, linkage: str = "internal", attributes: str = "") -> str:
    return f"define {linkage} i32 @{name}(i32 %x) {attributes} {{\n{body}\nret i32 %r\n}}"


def deep_chain(count: int) -> Iterator[str]:
    """Each has one caller."""
    yield function("f0", "%r = call i32 @opaque(i32 %x)")
    for i in range(1, count):
        yield function(f"f{i}", f"%a = call i32 @opaque(i32 %x)\n%r = call i32 @f{i - 1}(i32 %a)")
    yield function("top", f"%r = call i32 @f{count - 1}(i32 %x)", "")


def doubling(count: int) -> Iterator[str]:
    """Inlined in full, it would have two to the power of `count` calls."""
    yield function("f0", "%r = call i32 @opaque(i32 %x)")
    for i in range(1, count):
        yield function(f"f{i}", f"%a = call i32 @f{i - 1}(i32 %x)\n%r = call i32 @f{i - 1}(i32 %a)")
    yield function("top", f"%r = call i32 @f{count - 1}(i32 %x)", "")


def wide_fan(count: int) -> Iterator[str]:
    yield function("leaf", "\n".join(f"call i32 @opaque(i32 {i})" for i in range(6)) + "\n%r = add i32 %x, 1")
    yield function("top", "\n".join(f"call i32 @leaf(i32 {i})" for i in range(count)) + "\n%r = add i32 %x, 1", "")


def tangle(count: int) -> Iterator[str]:
    """All call each other."""
    for i in range(count):
        yield function(f"f{i}", f"%a = call i32 @f{(i + 1) % count}(i32 %x)\n%r = call i32 @f{i * 7 % count}(i32 %a)",
                       "" if i == 0 else "internal")


def many_variables(count: int) -> Iterator[str]:
    """One function, with a variable for each of its branches."""
    lines = [f"%v{i} = alloca i32" for i in range(count)]
    for i in range(count):
        lines += [f"store i32 0, ptr %v{i}", f"%c{i} = call i32 @opaque(i32 {i})", f"%t{i} = icmp eq i32 %c{i}, 0",
                  f"br i1 %t{i}, label %a{i}, label %b{i}", f"a{i}: store i32 %c{i}, ptr %v{i}", f"br label %b{i}",
                  f"b{i}: %l{i} = load i32, ptr %v{i}", f"call i32 @opaque(i32 %l{i})"]
    yield function("top", "\n".join([*lines, "%r = add i32 %x, 1"]), "")


class OptimiserTest(FileTest):
    def cost(self, shape: Callable[[int], Iterator[str]], count: int) -> tuple[int, int]:
        """Peak memory, which does not depend on the clock, and the object's size."""
        module, output = self.write("shape.ll", HEAD + "\n".join(shape(count))), self.directory / "shape.o"
        with subprocess.Popen([TESSERA, "-optimize", "-threads=1", "-filetype=obj", module, "-o", output]) as process:
            _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(status, 0)
        return int(usage.ru_maxrss), output.stat().st_size

    def unoptimised(self, source: Path, *flags: str) -> Path:
        module = self.directory / "module.bc"
        run("clang", "-O2", "-Xclang", "-disable-llvm-passes", "-w", "-c", "-emit-llvm", *flags, source, "-o", module)
        return module

    def test_memory_and_code_grow_with_the_size(self) -> None:
        for shape in (deep_chain, doubling, wide_fan, tangle, many_variables):
            with self.subTest(shape.__name__):
                for small, large in zip(self.cost(shape, 2000), self.cost(shape, 8000)):
                    self.assertLess(large, 5 * small)

    def test_even_required_inlining_ends(self) -> None:
        text = HEAD + "\n".join(doubling(40)).replace("(i32 %x)  {", "(i32 %x) alwaysinline {")
        self.assertIn("callq", run(TESSERA, "-optimize", self.write("shape.ll", text), "-o", "-"))

    def test_the_bytes_are_the_same_on_any_number_of_threads(self) -> None:
        modules = [self.write("tangle.ll", HEAD + "\n".join(tangle(500))),
                   self.unoptimised(ROOT / "tests/run/exceptions.cc", "-g", "-std=c++14")]
        for module in modules:
            outputs = {run(TESSERA, "-optimize", f"-threads={count}", module, "-o", "-") for count in (1, 2, 3, 16)}
            self.assertEqual(len(outputs), 1, module.name)

    def test_text_and_bitcode_give_the_same(self) -> None:
        bitcode = self.unoptimised(ROOT / "tests/run/exceptions.cc", "-std=c++14")
        text = self.write("module.ll", run("llvm-dis", bitcode, "-o", "-"))
        first, second = (run(TESSERA, "-optimize", each, "-o", "-") for each in (bitcode, text))
        self.assertTrue(first == second)

    def test_the_explorer_shows_its_result(self) -> None:
        module = self.write("pair.ll", function("inner", "%r = mul i32 %x, 12345") + "\n"
                            + function("outer", "%r = call i32 @inner(i32 %x)", ""))
        run(TESSERA, "-optimize", f"--explain={self.directory}/page.html", "-filetype=null", module)
        page = (self.directory / "page.html").read_text()
        self.assertIn("12345", page)
        self.assertNotIn("@inner", page)
