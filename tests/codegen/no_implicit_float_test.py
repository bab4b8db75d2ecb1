"""Under noimplicitfloat, operations on integers and memory use no float or vector register."""

import re
from collections.abc import Iterator

from harness.tools import TESSERA, FileTest, run

X86_FLOATS = r"%[xy]?mm\d|^\tf[a-z]"
MACHINES = [
    ("x86_64-linux-gnu", "x86-64", X86_FLOATS),
    ("x86_64-linux-gnu", "x86-64-v3", X86_FLOATS),
    ("x86_64-w64-mingw32", "x86-64", X86_FLOATS),
    ("i686-linux-gnu", "i686", X86_FLOATS),
    ("i686-linux-gnu", "haswell", X86_FLOATS),
    ("aarch64-linux-gnu", "generic", r"\b[bhsdqv]\d+\b"),
    ("armv7-linux-gnueabihf", "cortex-a15", r"^\tv[a-z]"),
    ("thumbv7-linux-gnueabihf", "cortex-a15", r"^\tv[a-z]"),
    ("s390x-linux-gnu", "z10", r"%[fv]\d"),
    ("s390x-linux-gnu", "z15", r"%[fv]\d"),
]
BINARY = ("add", "mul", "udiv", "srem", "shl", "xor")
INTRINSICS = {"ctpop": 1, "bitreverse": 1, "sadd.sat": 2, "umin": 2, "fshl": 3}


def on_integers(of: str) -> Iterator[str]:
    """Each computes %r from %a and %b."""
    yield from (f"%r = {name} {of} %a, %b" for name in BINARY)
    for name, count in INTRINSICS.items():
        yield f"%r = call {of} @llvm.{name}.{of}({', '.join([f'{of} %a', f'{of} %b', f'{of} %b'][:count])})"
    for name in ("ctlz", "cttz", "abs"):
        yield f"%r = call {of} @llvm.{name}.{of}({of} %a, i1 false)"
    yield f"%ones = call {of} @llvm.ctpop.{of}({of} %a)\n%r = and {of} %ones, 1"
    yield f"%same = icmp eq {of} %a, %b\n%r = select i1 %same, {of} %a, {of} -77"
    yield f"%r = freeze {of} %a"
    yield f"%r = freeze {of} 0"


def bodies() -> Iterator[str]:
    for of in ("i8", "i16", "i32", "i64", "i128", "i256"):
        for body in on_integers(of):
            yield f"%a = load {of}, ptr %p\n%b = load {of}, ptr %q\n{body}\nstore {of} %r, ptr %q"
    for size in (8, 16, 31, 64, 128, 600):
        for name in ("memcpy", "memmove", "memcpy.inline"):
            yield f"call void @llvm.{name}.p0.p0.i32(ptr align 16 %p, ptr align 16 %q, i32 {size}, i1 false)"
        for name in ("memset", "memset.inline"):
            for byte in ("0", "%byte"):
                yield f"%byte = load i8, ptr %q\ncall void @llvm.{name}.p0.i32(ptr %p, i8 {byte}, i32 {size}, i1 false)"
        for name in ("memcmp", "bcmp"):
            yield f"%r = call i32 @{name}(ptr %p, ptr %q, WORD {size})\nstore i32 %r, ptr %p"
        yield f"call void @callee(ptr byval([{size} x i8]) align 8 %p)"
        yield f"%whole = load [{size // 8} x i64], ptr %p\nstore [{size // 8} x i64] %whole, ptr %q"
        yield f"store [{size // 8} x i64] zeroinitializer, ptr %p"
    # More values than there are registers, alive across a call.
    yield "\n".join([*(f"%v{n} = load volatile i64, ptr %p" for n in range(40)), "call void @callee(ptr %p)",
                     *(f"store volatile i64 %v{n}, ptr %q" for n in range(40))])


def module_for(functions: list[str], attribute: str) -> str:
    definitions = "".join(f"define void @case{number}(ptr %p, ptr %q) {attribute} {{\n{body}\nret void\n}}\n"
                          for number, body in enumerate(functions))
    calls = {call for body in functions for call in re.findall(r"call (\w+ @(?!callee)[\w.]+)\((.*)\)", body)}
    declarations = {f"declare {head}({', '.join(arg.split()[0] for arg in args.split(', '))})\n"
                    for head, args in calls}
    return "".join([definitions, *sorted(declarations), "declare void @callee(ptr)\n"])


class NoImplicitFloatTest(FileTest):
    def users(self, triple: str, cpu: str, floats: str, level: str, attribute: str) -> list[str]:
        """The functions that name such a register."""
        functions = list(bodies())
        if "mingw" in triple:  # the runtime library gives these results in xmm0
            functions = [body for body in functions if not re.search("(udiv|srem) i128", body)]
        word = "i64" if re.match("x86_64|aarch64|s390x", triple) else "i32"
        module = self.write("cases.ll", module_for(functions, attribute).replace("WORD", word))
        text = run(TESSERA, f"-mtriple={triple}", f"-mcpu={cpu}", level, module, "-o", "-")
        codes = re.split(r"^case\d+:", text, flags=re.MULTILINE)[1:]
        return [body for body, code in zip(functions, codes, strict=True) if re.search(floats, code, re.MULTILINE)]

    def test_none_is_used(self) -> None:
        for machine in MACHINES:
            for level in ("-O0", "-O2"):
                with self.subTest(machine=machine[:2], level=level):
                    self.assertEqual(self.users(*machine, level, "noimplicitfloat"), [])

    def test_other_functions_use_them(self) -> None:
        users = self.users(*next(each for each in MACHINES if "aarch64" in each[0]), "-O2", "nounwind")
        for name in ("ctpop", "memcpy", "memset"):
            self.assertTrue(any(name in body for body in users), name)
