"""Compiles each operation on its own, runs it on edge and random values, and checks the results against its meaning."""

import ctypes
import itertools
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Iterator

from gen.language.description import Description
from gen.language.instances import typed_instances
from gen.language.syntax import Expr, Name, Str
from gen.language.values import VOID, Type
from gen.semantics.meaning import Interpreter, Types, is_well_typed, signature
from gen.semantics.primitives import plain
from gen.semantics.samples import sample
from gen.semantics.state import Run, World
from gen.semantics.terms import constant, variable
from .examples import output_of
from .observed import Expectation

TYPES = "i1 i8 i16 i32 i64 i24 i128 f16 f32 f64 f80 f128 v16i8 v8i16 v4i32 v2i64 v3i8 v4f32 v2f64".split()
SLOT_BYTES = 32
TRIES = 20  # to find inputs for which an operation is defined
FLOAT_NAMES = {16: "half", 32: "float", 64: "double", 80: "x86_fp80", 128: "fp128"}


def calling(intrinsic: str, more: str = "") -> str:
    return f"%r = call {{R}} @llvm.{intrinsic}({{all}}{more})"


# In these, {R} is the result's type, {A} the first operand's and {W} twice that; {a} is `{A} %a`, and so on.
TEMPLATES = {
    **{name: f"%r = {name} {{a}}, %b" for name in
       "add sub mul udiv sdiv urem srem and or xor shl lshr ashr fadd fsub fmul fdiv".split()},
    **{name: f"%r = icmp {name} {{a}}, %b" for name in "eq ne ugt uge ult ule sgt sge slt sle".split()},
    **{f"f{name}": f"%r = fcmp {name} {{a}}, %b" for name in
       "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split()},
    **{name: f"%r = {name} {{a}} to {{R}}" for name in
       "trunc zext sext bitcast fptrunc fpext fptosi fptoui sitofp uitofp".split()},
    **{name: calling(name.replace("_", ".")) for name in """
       ctpop bswap bitreverse smin smax umin umax sadd_sat uadd_sat ssub_sat usub_sat sshl_sat ushl_sat fshl fshr scmp
       ucmp fabs sqrt floor ceil round roundeven rint nearbyint copysign minnum maxnum minimum maximum minimumnum
       maximumnum fma fmuladd fptosi_sat fptoui_sat lrint lround""".split()},
    **{name: calling(name, ", i1 false") for name in ("abs", "ctlz", "cttz")},
    **{f"{name}_nonzero": calling(name, ", i1 true") for name in ("ctlz", "cttz")},
    **{f"{name}_overflow": f"%p = call {{{{{{A}}, {{R}}}}}} @llvm.{name}.with.overflow({{all}})\n"
                           "%r = extractvalue {{{A}, {R}}} %p, 1" for name in "sadd uadd ssub smul umul".split()},
    **{f"{sign}mulhi": f"%x = {extend} {{a}} to {{W}}\n%y = {extend} {{b}} to {{W}}\n%p = mul {{W}} %x, %y\n"
                       "%h = lshr {W} %p, {half}\n%r = trunc {W} %h to {R}"
       for sign, extend in (("u", "zext"), ("s", "sext"))},
    "rotl": "%r = call {R} @llvm.fshl({a}, {all})", "rotr": "%r = call {R} @llvm.fshr({a}, {all})",
    "ftrunc": calling("trunc"), "fneg": "%r = fneg {a}", "select": "%r = select {all}",
    "extract_lane": "%r = extractelement {all}", "insert_lane": "%r = insertelement {all}"}


def ir_type(of: Type) -> str:
    lane = FLOAT_NAMES[of.bits] if of.kind == "f" else f"i{of.bits}"
    return f"<{of.lanes} x {lane}>" if of.lanes else lane


@dataclass(frozen=True)
class Case:
    op: str
    types: Types
    result: Type
    operands: tuple[Type, ...]
    template: str
    last: int | None = None  # the last operand, where that has to be a constant

    def __str__(self) -> str:
        name = f"{self.op}<{', '.join(str(of) for _, of in self.types)}>"
        return name if self.last is None else f"{name} with {self.last}"

    def function(self) -> str:
        """It takes the address of a slot for the result, followed by those for the operands."""
        typed = {letter: f"{ir_type(of)} %{letter}" for letter, of in zip("abc", self.operands)}
        lines = [f"%at{letter} = getelementptr i8, ptr %slots, i64 {SLOT_BYTES * index}\n"
                 f"%{letter} = load {ir_type(of)}, ptr %at{letter}, align 1"
                 for index, letter, of in zip(itertools.count(1), "abc", self.operands)]
        if self.last is not None:
            typed[max(typed)] = f"{ir_type(self.operands[-1])} {self.last}"
        first = self.operands[0]
        lines.append(self.template.format(
            R=ir_type(self.result), A=ir_type(first), W=ir_type(Type("i", first.bits * 2, first.lanes)),
            half=f"splat (i{first.bits * 2} {first.bits})" if first.lanes else first.bits,
            all=", ".join(typed.values()), **typed))
        lines.append(f"store {ir_type(self.result)} %r, ptr %slots, align 1\nret void\n}}\n")
        return f'define void @"{self}"(ptr %slots) {{\n' + "\n".join(lines)


def type_choices(description: Description, op: str) -> Iterator[Types]:
    parameters = description.declared.ops[op].types
    free = [each.name for each in parameters if not each.default]
    for names in itertools.product(TYPES, repeat=len(free)):
        chosen: dict[str, Expr] = {each: description.type(Name(name), {}) for each, name in zip(free, names)}
        chosen |= {each.name: description.fold(each.default, chosen) for each in parameters if each.default}
        if is_well_typed(description, op, tuple(chosen.items())):
            yield tuple(chosen.items())


def generic_cases(description: Description) -> Iterator[Case]:
    for op, template in TEMPLATES.items():
        for types in type_choices(description, op):
            result, *operands = signature(description, op, types)
            has_c_types = result.size in (32, 64) and not result.lanes and operands[0].bits > 16
            if has_c_types or op not in ("lrint", "lround"):  # which only the C library has
                yield Case(op, types, result, tuple(operands), template)


def intrinsic_cases(description: Description) -> Iterator[Case]:
    rules = typed_instances(description, "rule")
    for name in description.target_ops:
        op = description.declared.ops[name]
        intrinsic = op.clauses.get("intrinsic")
        if isinstance(intrinsic, Str) and not description.touches_memory(name) and is_exact(description, name):
            result, *operands = signature(description, name, ())
            needs_constant = all(each.pattern.args[-1].kind == "const" for each in rules if each.pattern.op == name)
            for last in range(8) if needs_constant else [None]:
                yield Case(name, (), result, tuple(operands), calling(intrinsic.text.removeprefix("llvm.")), last)


def is_exact(description: Description, op: str) -> bool:
    """Whether its meaning has nothing uninterpreted."""
    run = Run(World(description), "meaning")
    result, *operands = signature(description, op, ())
    Interpreter(run, {}, {}).apply(op, (), [plain(of, constant(0, of.size)) for of in operands])
    return result != VOID and not run.world.functions.applications


def compiled(compiler: list[str | Path], cases: list[Case], folder: Path) -> ctypes.CDLL:
    """The folder has to be new, since a library's path is loaded only once."""
    source, made, library = (folder / name for name in ("cases.ll", "cases.o", "cases.so"))
    source.write_text("".join(case.function() for case in cases))
    output_of("llvm-as", source)  # declares each intrinsic, under the name that has its types
    output_of(*compiler, "-relocation-model=pic", "-filetype=obj", source.with_suffix(".bc"), "-o", made)
    output_of("cc", "-shared", made, "-o", library, "-lm")
    return ctypes.CDLL(str(library))


def wrong_result(description: Description, case: Case, library: ctypes.CDLL, runs: int) -> str:
    run, random = Run(World(description), "meaning"), Random(str(case))
    terms = [variable(letter, of.size) for letter, of in zip("abc", case.operands)]
    terms[-1] = terms[-1] if case.last is None else terms[-1].like(case.last)
    wanted = Interpreter(run, {}, {}).apply(case.op, case.types, list(map(plain, case.operands, terms)))
    expectation = Expectation(run, {"the result": wanted})
    tries = ([sample(random, of) for of in case.operands] for _ in range(runs * TRIES))
    models = ({term: number for term, number in zip(terms, each) if not term.is_constant} for each in tries)
    for model in itertools.islice(filter(expectation.is_defined, models), runs):
        numbers = [0, *(model.get(term, 0) for term in terms)]
        slots = ctypes.create_string_buffer(b"".join(each.to_bytes(SLOT_BYTES, "little") for each in numbers))
        library[str(case)](slots)
        if fault := expectation.fault(model, {"the result": int.from_bytes(slots.raw[:SLOT_BYTES], "little")}):
            return f"{case} of {', '.join(map(hex, numbers[1:]))}: {fault}"
    return ""


def wrong_results(description: Description, compiler: list[str | Path], cases: list[Case], folder: Path,
                  runs: int) -> list[str]:
    """`compiler` takes llc's options, and makes code for the host."""
    library = compiled(compiler, cases, folder)
    return [fault for case in cases if (fault := wrong_result(description, case, library, runs))]
