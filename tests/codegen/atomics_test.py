"""Under noimplicitfloat, no atomic access of an integer or a pointer touches a float or vector register."""

import itertools
import re
from collections.abc import Iterator

from harness.targets import TARGETS
from harness.tools import TESSERA, FileTest, run

X86 = r"%[xyz]?mm\d|%st|^\s+f[a-z]+\s"
# For each target: what shows such a register, and the features that change its atomics.
SUBJECTS = {"x86_64": (X86, ["-cx16", "+cx16", "+cx16,+avx2"]),
            "i686": (X86, ["-sse2", "+sse2", "+avx2"]),
            "aarch64": (r"[\s{][bhsdqv]\d+\b", ["-lse", "+lse,+lse2", "+outline-atomics"]),
            "arm": (r"^\s+v[a-z]", ["+neon", "+neon,+v8"]),
            "riscv": (r"\bf[ast]\d", ["-zbb", "+zbb"]),
            "s390x": (r"%[fv]\d", ["-vector", "+vector"])}
UPDATES = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat".split()


def accesses(of: str, align: int) -> Iterator[str]:
    """Each takes its operands from %a and %b, and leaves a result in %r."""
    at = f"align {align}"
    for order in ("monotonic", "seq_cst"):
        yield f"%r = load atomic {of}, ptr %p {order}, {at}"
        yield f"store atomic {of} %a, ptr %p {order}, {at}\n%r = freeze {of} %b"
        yield f"store atomic {of} zeroinitializer, ptr %p {order}, {at}\n%r = freeze {of} %b"
    yield (f"%x = cmpxchg ptr %p, {of} %a, {of} %b seq_cst acquire, {at}\n%old = extractvalue {{{of}, i1}} %x, 0\n"
           f"%done = extractvalue {{{of}, i1}} %x, 1\n%r = select i1 %done, {of} %b, {of} %old")
    yield from (f"%r = atomicrmw {update} ptr %p, {of} %a acq_rel, {at}" for update in UPDATES)


def module() -> str:
    sizes = [(f"i{8 * size}", align) for size in (1, 4, 8, 16) for align in sorted({1, size})]
    bodies = ((of, body) for of, align in sizes for body in accesses(of, align))
    return "".join(f"define {of} @a{index}_(ptr %p, {of} %a, {of} %b) noimplicitfloat nounwind {{\n{body}\n"
                   f"ret {of} %r }}\n" for index, (of, body) in enumerate(bodies))


class AtomicsTest(FileTest):
    def test_no_float_register_is_implied(self) -> None:
        source = self.write("atomics.ll", module())
        for target in TARGETS:
            shows_float, choices = SUBJECTS[target.folder]
            for features, level in itertools.product(choices, ("-O0", "-O2")):
                with self.subTest(target.name, features=features, level=level):
                    text = run(TESSERA, "-verify-machineinstrs", f"-mtriple={target.triple}", f"-mattr={features}",
                               level, source, "-o", "-")
                    self.assertEqual([line for line in text.splitlines() if re.search(shows_float, line)][:5], [])
