"""What the conventions of languages' runtimes promise beyond the places of values, with llc on the other side."""

import itertools
import random

from harness.targets import AARCH64, ARM, RISCV, S390X, TARGETS, THUMB, X86, Target
from harness.tools import ROOT, TESSERA, FileTest, run

FLAGS = ["-relocation-model=pic", "-filetype=obj"]
MASK = 0xFFFFFFFF
TURNS = 100_000  # with the frames that the functions have, more than a stack holds

# For each target, the conventions that keep other registers than C's does.
KEEPING = {X86: "preserve_mostcc preserve_allcc preserve_nonecc cxx_fast_tlscc intel_ocl_bicc x86_regcallcc graalcc"
                " swiftcc swifttailcc tailcc ghccc",
           AARCH64: "preserve_mostcc preserve_allcc preserve_nonecc aarch64_vector_pcs win64cc graalcc swifttailcc",
           ARM: "swiftcc swifttailcc preserve_mostcc", RISCV: "preserve_mostcc"}
REGISTERS = {X86: "rax rbx rcx rdx rsi rdi r8 r9 r10 r11 r12 r13".split() + [f"xmm{i}" for i in range(16)],
             AARCH64: [f"x{i}" for i in range(27)] + [f"v{i}" for i in range(32)],
             ARM: [f"r{i}" for i in (*range(11), 12)], RISCV: [f"x{i}" for i in (5, 7, *range(9, 32))]}
RUIN = {X86: lambda name: f"pcmpeqd %{name}, %{name}" if name[0] == "x" else f"movq $$-1, %{name}",
        AARCH64: lambda name: f"movi {name}.16b, #7" if name[0] == "v" else f"mov {name}, #-1",
        ARM: lambda name: f"mvn {name}, #0", RISCV: lambda name: f"li {name}, -1"}

SWIFT_CALLEES = """
define {cc} void @throws(ptr sret(i32) %out, i32 %x, ptr swiftself %self, ptr swiftasync %task,
    ptr swifterror %error) {{
  %a = load i32, ptr %self
  %b = load i32, ptr %task
  call void @busy()
  %sum = add i32 %a, %b
  store i32 %sum, ptr %out
  %fails = icmp ne i32 %x, 0
  br i1 %fails, label %throw, label %done
throw:
  store ptr %task, ptr %error
  br label %done
done:
  ret void
}}
define {cc} void @passes(ptr sret(i32) %out, i32 %x, ptr swiftself %self, ptr swiftasync %task,
    ptr swifterror %error) {{
  call {cc} void @throws(ptr sret(i32) %out, i32 %x, ptr swiftself %task, ptr swiftasync %self, ptr swifterror %error)
  ret void
}}
define void @busy() {{
  call void asm sideeffect "", "{clobbers}"()
  ret void
}}
"""
SWIFT_CALLERS = """
@self = global i32 40
@task = global i32 2
declare {cc} void @passes(ptr sret(i32), i32, ptr swiftself, ptr swiftasync, ptr swifterror)
define i1 @try(i32 %x, ptr %before, ptr %after) noinline {{
  %out = alloca i32
  %error = alloca swifterror ptr
  store ptr %before, ptr %error
  call {cc} void @passes(ptr sret(i32) %out, i32 %x, ptr swiftself @self, ptr swiftasync @task, ptr swifterror %error)
  %sum = load i32, ptr %out
  %thrown = load ptr, ptr %error
  %a = icmp eq i32 %sum, 42
  %b = icmp eq ptr %thrown, %after
  %both = and i1 %a, %b
  ret i1 %both
}}
define i32 @main() {{
  %a = call i1 @try(i32 0, ptr @task, ptr @task)
  %b = call i1 @try(i32 1, ptr null, ptr @self)
  %both = and i1 %a, %b
  %status = select i1 %both, i32 0, i32 1
  ret i32 %status
}}
"""

ASYNC_CONTEXT = """
@zero = global i32 0
define swifttailcc i32 @resumed(ptr swiftasync %context) noinline {
  %cell = call ptr @llvm.swift.async.context.addr()
  %found = load volatile ptr, ptr %cell
  %status = load i32, ptr %found
  ret i32 %status
}
define i32 @main() {
  %status = call swifttailcc i32 @resumed(ptr swiftasync @zero)
  ret i32 %status
}
"""

VARIADIC_WINDOWS = ("""
declare win64cc i64 @sum(double, i32, ...)
define i32 @main() {
  %sum = call win64cc i64 (double, i32, ...) @sum(double 5.0, i32 8, i64 1, i64 2, i64 3, i64 4, double 0x5, i64 6,
                                                  double 0x7, i64 8)
  %wrong = icmp ne i64 %sum, 41
  %status = zext i1 %wrong to i32
  ret i32 %status
}
""", """
define win64cc i64 @sum(double %first, i32 %count, ...) {
entry:
  %list = alloca [4 x ptr]
  call void @llvm.va_start(ptr %list)
  %start = load ptr, ptr %list
  %whole = fptosi double %first to i64
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i64 [%whole, %entry], [%more, %loop]
  %place = getelementptr i64, ptr %start, i32 %i
  %word = load i64, ptr %place
  %more = add i64 %sum, %word
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret i64 %more
}
""")


def ring(convention: str, word: str, counts: list[int], marker: str) -> tuple[str, str]:
    """Functions that each tail-call the next, in the other module, with another number of arguments."""
    rng = random.Random(sum(counts))
    sides, picks = ["", ""], []
    for number, count in enumerate(counts):
        following = (number + 1) % len(counts)
        picks.append([(rng.randrange(count), rng.randrange(count)) for _ in range(counts[following])])
        parameters = "".join(f", {word} %a{i}" for i in range(count))
        text = f"define {convention} void @f{number}({word} %left{parameters}) {{\n"
        if number % 3 == 1:  # a frame, and a call
            text += f"  %cell = alloca [128 x {word}]\n  store volatile {word} %a0, ptr %cell\n"
            text += "  call i32 @toupper(i32 0) nobuiltin\n"
        text += f"  %end = icmp eq {word} %left, 0\n  br i1 %end, label %done, label %on\n"
        text += f"done:\n  store {word} %a{count - 1}, ptr @result\n"
        text += f"  tail call {convention} void @finish()\n  ret void\n"
        text += f"on:\n  %less = sub {word} %left, 1\n"
        for i, (first, second) in enumerate(picks[-1]):
            text += f"  %t{i} = mul {word} %a{first}, 3\n  %b{i} = add {word} %t{i}, %a{second}\n"
        passed = "".join(f", {word} %{f'b{i}' if i % 2 == 0 else f'a{pick[0]}'}" for i, pick in enumerate(picks[-1]))
        callee = "%next" if number % 4 > 1 else f"@f{following}"
        text += f"  %next = load volatile ptr, ptr @after{number}\n"
        text += f"  {marker} call {convention} void {callee}({word} %less{passed})\n  ret void\n}}\n"
        sides[number % 2] += f"@after{number} = global ptr @f{following}\n{text}"
        sides[1 - number % 2] += f"declare {convention} void @f{number}({word}{f', {word}' * count})\n"
    values = list(range(1, counts[0] + 1))
    start = "".join(f", {word} {value}" for value in values)
    for turn in range(TURNS):
        values = [(values[first] * 3 + values[second]) & MASK if i % 2 == 0 else values[first]
                  for i, (first, second) in enumerate(picks[turn % len(counts)])]
    # Haskell's functions never come back to C's.
    ending = "call void @check()" if convention == "ghccc" else ""
    sides[0] += f"""@result = global {word} 0
define {convention} void @finish() {{\n  {ending}\n  ret void\n}}
define void @check() noinline {{
  %result = load {word}, ptr @result
  %difference = sub {word} %result, {values[-1]}
  %low = and {word} %difference, {MASK}
  %wrong = icmp ne {word} %low, 0
  %status = zext i1 %wrong to i32
  call void @exit(i32 %status)
  unreachable
}}
define i32 @main() {{
  %kept = alloca i32
  store volatile i32 77, ptr %kept
  call {convention} void @f0({word} {TURNS}{start})
  %found = load volatile i32, ptr %kept
  %same = icmp eq i32 %found, 77
  br i1 %same, label %good, label %bad
good:
  call void @check()
  br label %bad
bad:
  ret i32 2
}}
declare void @exit(i32)
"""
    sides[1] += f"@result = external global {word}\ndeclare {convention} void @finish()\n"
    return sides[0] + "declare i32 @toupper(i32)\n", sides[1] + "declare i32 @toupper(i32)\n"


def keeping(target: Target, convention: str, attributes: str = "") -> tuple[str, str]:
    """A caller with more live values than registers, and a callee that ruins them all."""
    kinds = ["i32"] * 30 + (["<4 x i32>"] * 32 if target != ARM else [])
    caller = f"@in = global [80 x i32] [{', '.join(f'i32 {i * i + 1}' for i in range(80))}]\n"
    caller += f"declare {convention} void @ruin(i32) {attributes}\ndefine i32 @main() {{\n  %sum0 = add i32 0, 0\n"
    for i, kind in enumerate(kinds):
        caller += f"  %v{i} = load volatile {kind}, ptr getelementptr (i32, ptr @in, i32 {i}), align 4\n"
    caller += f"  call {convention} void @ruin(i32 1) nounwind\n"
    for i, kind in enumerate(kinds):
        caller += f"  %w{i} = load volatile {kind}, ptr getelementptr (i32, ptr @in, i32 {i}), align 4\n"
        caller += f"  %d{i} = xor {kind} %v{i}, %w{i}\n"
        caller += f"  %r{i} = " + (f"add i32 %d{i}, 0" if kind == "i32" else
                                   f"call i32 @llvm.vector.reduce.or.v4i32({kind} %d{i})")
        caller += f"\n  %sum{i + 1} = or i32 %sum{i}, %r{i}\n"
    caller += f"  %wrong = icmp ne i32 %sum{len(kinds)}, 0\n  %status = zext i1 %wrong to i32\n  ret i32 %status\n}}\n"
    names = REGISTERS[target]
    code, clobbers = "; ".join(map(RUIN[target], names)), ",".join(f"~{{{name}}}" for name in names)
    return caller, (f'define {convention} void @ruin(i32) {attributes} {{\n'
                    f'  call void asm sideeffect "{code}", "{clobbers}"()\n  ret void\n}}\n')


class ConventionsTest(FileTest):
    def check(self, target: Target, modules: tuple[str, str], ours: tuple[str, ...] = ("first", "second", "both"),
              extra: tuple[str, ...] = ()) -> None:
        if target not in TARGETS:
            return
        flags = [f"-mtriple={target.triple}", *FLAGS, *target.features, *extra]
        sides = [self.write(f"side{i}.ll", text) for i, text in enumerate(modules)]
        for side in sides if ours != ("both",) else ():
            run("llc", *flags, side, "-o", side.with_suffix(".llc.o"))
        program = self.directory / "program"
        for level in ("-O0", "-O2"):
            for side in sides:
                run(TESSERA, level, "-verify-machineinstrs", *flags, side, "-o", side.with_suffix(".o"))
            for which in ours:
                with self.subTest(target.name, ours=which, level=level):
                    target.link(program, "-Wl,--no-warn-mismatch",
                                *(side.with_suffix(".o" if which in (name, "both") else ".llc.o")
                                  for name, side in zip(("first", "second"), sides)), "-lstdc++")
                    run(*target.runner(" ".join(flags)), program)

    def test_tail_calls_take_more_and_fewer_arguments(self) -> None:
        for convention, extra in (("tailcc", ()), ("swifttailcc", ("-frame-pointer=all",))):
            with self.subTest(convention):
                for target in (X86, AARCH64):
                    self.check(target, ring(convention, "i64", [2, 13, 6, 20, 9, 10], "tail"), extra=extra)
                    # llc's own code for x86-64 crashes if this is musttail.
                    self.check(target, ring(convention, "i64", [7, 1, 12, 8], "musttail"), ("both",), extra)
                # llc's callers there expect a callee to pop a multiple of 16 bytes, and its callees pop one of 8.
                for target in (ARM, THUMB):
                    self.check(target, ring(convention, "i32", [3, 11, 2, 19, 7, 15], "tail"), extra=extra)
                    self.check(target, ring(convention, "i32", [5, 12, 2, 8], "musttail"), ("both",), extra)

    def test_the_optimiser_keeps_tail_calls(self) -> None:
        first, second = ring("tailcc", "i64", [2, 13, 6, 9], "tail")
        whole = run("llvm-link", "-S", self.write("first.ll", first), self.write("second.ll", second))
        self.check(X86, (whole, ""), ("both",), ("-optimize",))

    def test_exceptions_pass_tail_calls(self) -> None:
        module = (ROOT / "tests" / "inputs" / "unwinding_tail_calls.ll").read_text()
        for target in (X86, AARCH64, ARM, THUMB):
            self.check(target, (module, ""), ("both",))

    def test_haskell_goes_on_by_tail_calls(self) -> None:
        for target, word, most in ((X86, "i64", 9), (AARCH64, "i64", 9), (ARM, "i32", 7), (RISCV, "i64", 10),
                                   (S390X, "i64", 11)):
            self.check(target, ring("ghccc", word, [most, 4, most, 6], "tail"))

    def test_swift_passes_self_and_errors_in_registers(self) -> None:
        for target, convention in itertools.product((X86, AARCH64, ARM, S390X), ("swiftcc", "ccc")):
            clobbers = {X86: "r12 r13 r14", AARCH64: "x20 x21 x22", ARM: "r8 r10", S390X: "r7 r9 r10"}[target].split()
            callees = SWIFT_CALLEES.format(cc=convention, clobbers=",".join(f"~{{{name}}}" for name in clobbers))
            with self.subTest(convention):
                modules = (SWIFT_CALLERS.format(cc=convention), callees)
                # Where llc restores r7 on s390x, it overwrites the error in r9.
                self.check(target, modules, ("second", "both") if target == S390X else ("first", "second"))

    def test_an_asynchronous_function_finds_its_context(self) -> None:
        for target in (X86, AARCH64):
            self.check(target, (ASYNC_CONTEXT, ""), ("both",))

    def test_vector_callees_are_marked_for_the_dynamic_linker(self) -> None:
        module = b"declare aarch64_vector_pcs void @g()\n" \
                 b"define void @f() { call aarch64_vector_pcs void @g() ret void }"
        made = self.directory / "made.o"
        run(TESSERA, "-mtriple=aarch64-linux", "-filetype=obj", "-o", made, stdin=module)
        self.assertRegex(run("llvm-readelf", "-s", made), r"VARIANT_PCS\] +UND g")
        self.assertIn(".variant_pcs\tg", run(TESSERA, "-mtriple=aarch64-linux", "-o", "-", stdin=module))

    def test_callers_and_callees_agree_on_what_is_kept(self) -> None:
        for target, conventions in KEEPING.items():
            for convention in conventions.split():
                with self.subTest(convention):
                    self.check(target, keeping(target, convention), ("first", "second"))
        self.check(X86, keeping(X86, "", '"no_callee_saved_registers"'), extra=("-frame-pointer=all",))
        self.check(X86, keeping(X86, "", '"no_caller_saved_registers"'))

    def test_whole_vectors_are_saved_in_any_frame(self) -> None:
        caller, callee = keeping(AARCH64, "preserve_allcc", '"sign-return-address"="all"')
        for frame in ("alloca i8, i32 %0", "alloca [5000 x i8], align 64"):
            framed = callee.replace("  call", f"  %room = {frame}\n  store volatile i8 0, ptr %room\n  call")
            self.check(AARCH64, (caller, framed), ("second",))

    def test_variadic_calls_as_on_windows(self) -> None:
        self.check(AARCH64, VARIADIC_WINDOWS)
