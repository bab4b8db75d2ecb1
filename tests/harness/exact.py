"""Runs snippets of IR on tables of operands, and compares their results with ones computed exactly in Python."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from harness.targets import TARGETS, X86, Target
from harness.tools import TESSERA, FileTest, run

# The result of an operation, from its operands. None stands for poison or undefined behaviour.
Model = Callable[..., Any]


@dataclass(frozen=True)
class Case:
    """`body` computes %r from %a, %b and %c, which are all integers. Each row is the operands and then the result."""
    body: str
    widths: Sequence[int]
    rows: Sequence[Sequence[int]]


def function_for(case: Case, number: int) -> str:
    row_type = "{" + ", ".join(f"i{width}" for width in case.widths) + "}"
    fields = (", ".join(f"i{width} {signed(value, width)}" for width, value in zip(case.widths, row, strict=True))
              for row in case.rows)
    rows = ", ".join(f"{row_type} {{{each}}}" for each in fields)
    names = [*"abc"[:len(case.widths) - 1], "expected"]
    loads = "\n".join(f"  %{name}.at = getelementptr {row_type}, ptr @rows{number}, i32 %row, i32 {index}\n"
                      f"  %{name} = load i{width}, ptr %{name}.at"
                      for index, (name, width) in enumerate(zip(names, case.widths)))
    return f"""
@rows{number} = internal global [{len(case.rows)} x {row_type}] [{rows}]
define void @case{number}() {{
entry:
  br label %loop
loop:
  %row = phi i32 [0, %entry], [%next, %loop]
{loads}
  {case.body}
  %same = icmp eq i{case.widths[-1]} %r, %expected
  %same.wide = zext i1 %same to i32
  call void @report(i32 %same.wide, i32 {number}, i32 %row)
  %next = add i32 %row, 1
  %more = icmp ult i32 %next, {len(case.rows)}
  br i1 %more, label %loop, label %done
done:
  ret void
}}"""


def declarations(cases: Iterable[Case]) -> list[str]:
    calls = {call for case in cases for call in re.findall(r"call (.*? @llvm[\w.]*)\((.*)\)", case.body)}
    return sorted({f"declare {head}({', '.join(arg.split()[0] for arg in args.split(', '))})" for head, args in calls})


def module_for(cases: Sequence[Case]) -> str:
    calls = "\n".join(f"  call void @case{number}()" for number in range(len(cases)))
    return "\n".join([*(function_for(case, number) for number, case in enumerate(cases)), *declarations(cases), f"""
@format = private constant [7 x i8] c"%d %d\\0A\\00"
declare i32 @printf(ptr, ...)
define void @report(i32 %same, i32 %case, i32 %row) {{
  %ok = icmp ne i32 %same, 0
  br i1 %ok, label %done, label %wrong
wrong:
  call i32 (ptr, ...) @printf(ptr @format, i32 %case, i32 %row)
  br label %done
done:
  ret void
}}
define i32 @main() {{
{calls}
  ret i32 0
}}
"""])


def signed(value: int, width: int) -> int:
    return (value + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def can_run(target: Target, case: Case) -> bool:
    """ARM's libraries have nothing for fp128."""
    return (target == X86 or "x86_fp80" not in case.body) and (target.folder != "arm" or "fp128" not in case.body)


class ExactTest(FileTest):
    def check(self, all_cases: Iterable[Case], newer_cpu: bool = False) -> None:
        cases = [case for case in all_cases if case.rows]
        self.assertTrue(cases)
        for target in TARGETS:
            is_x87 = target.folder == "i686" and not newer_cpu  # which rounds a double twice
            runnable = [case for case in cases if can_run(target, case)
                        and not (is_x87 and re.search("f(add|sub|mul|div) double", case.body))]
            self.check_on(target, runnable,
                          [f"-mcpu={target.newer_cpu}"] if newer_cpu else [*target.features])

    def check_on(self, target: Target, cases: list[Case], flags: list[str]) -> None:
        if not cases:
            return
        module = self.write("cases.ll", module_for(cases))
        output, program = self.directory / "cases.o", self.directory / "cases"
        for level in ("-O0", "-O2"):
            run(TESSERA, f"-mtriple={target.triple}", level, "-relocation-model=pic", "-verify-machineinstrs",
                "-filetype=obj", *flags, module, "-o", output)
            target.link(program, output)
            printed = run(*target.runner(" ".join(flags)), program)
            wrong = {int(case): int(row) for case, row in map(str.split, printed.splitlines())}
            reports = [f"{cases[case].body}\n  on {', '.join(map(hex, cases[case].rows[row]))}"
                       for case, row in wrong.items()]
            if reports:
                self.fail(f"{len(reports)} wrong for {target.name} at {level}:\n" + "\n".join(reports[:10]))
