"""A function for each operation and generic intrinsic on each of many types, whether or not a target has the type.

Each loads its operands and stores its result, so that no calling convention takes part. The list is the same for all
targets, but for the x87's floats.
"""

import itertools
from random import Random
from typing import Iterator, NamedTuple, Sequence

from gen.language.values import Type
from oracle.operations import ir_type

SLOT_BYTES = 64
I1, I32, I64 = (Type("i", bits) for bits in (1, 32, 64))
SCALARS = [Type("i", bits) for bits in (1, 8, 16, 24, 32, 64, 128)]
VECTORS = [Type("i", bits, lanes) for bits, lanes in ((8, 16), (16, 8), (32, 4), (64, 2), (8, 3))]
FLOATS = [Type("f", bits, lanes) for bits, lanes in ((16, 0), (32, 0), (64, 0), (128, 0), (32, 4), (64, 2), (32, 3))]
X87 = Type("f", 80)


class Case(NamedTuple):
    """In the `body`, {a} is the first operand with its type, {b} the second, and so on. It computes %r."""
    name: str
    result: str
    operands: Sequence[Type]
    body: str

    def function(self) -> str:
        typed = {letter: f"{ir_type(of)} %{letter}" for letter, of in zip("abc", self.operands)}
        loads = (f"%at{letter} = getelementptr i8, ptr %slots, i32 {SLOT_BYTES * index}\n"
                 f"%{letter} = load {ir_type(of)}, ptr %at{letter}, align 16\n"
                 for index, letter, of in zip(itertools.count(1), "abc", self.operands))
        body = self.body.format(all=", ".join(typed.values()), result=self.result, **typed)
        return (f'define void @"{self.name}"(ptr %slots) nounwind {{\n{"".join(loads)}{body}\n'
                f"store {self.result} %r, ptr %slots, align 16\nret void\n}}\n")


def case(name: str, result: Type | str, operands: Sequence[Type], body: str) -> Case:
    types = dict.fromkeys(map(str, [*operands, *[result] * isinstance(result, Type)]))
    return Case(".".join([name.replace(" ", "."), *types]), ir_type(result) if isinstance(result, Type) else result,
                operands, body)


def call(name: str, result: Type | str, *operands: Type, more: str = "") -> Case:
    suffix = "".join(f".{each.split()[1]}" for each in more.split(",")[1:])
    return case(name + suffix, result, operands, f"%r = call {{result}} @llvm.{name}({{all}}{more})")


def shaped(of: Type, like: Type) -> Type:
    return Type(of.kind, of.bits, like.lanes)


def literal(of: Type, number: int) -> str:
    return f"splat (i{of.bits} {number})" if of.lanes else str(number)


def integer_cases(of: Type) -> Iterator[Case]:
    truth = shaped(I1, of)
    for op in "add sub mul udiv sdiv urem srem and or xor shl lshr ashr".split():
        yield case(op, of, (of, of), f"%r = {op} {{a}}, %b")
    for op, number in [*itertools.product(("udiv", "sdiv", "urem", "srem"), (7, 16)), ("mul", 10), ("shl", 3),
                       ("lshr", 3), ("ashr", 3)] * (of.bits > 1):
        yield case(f"{op}.by{number}", of, (of,), f"%r = {op} {{a}}, {literal(of, number)}")
    for test in "eq ne ugt uge ult ule sgt sge slt sle".split():
        yield case(f"icmp {test}", truth, (of, of), f"%r = icmp {test} {{a}}, %b")
    for name in "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat".split():
        yield call(name, of, of, of)
    yield from (call(name, of, of) for name in ("ctpop", "bitreverse", *["bswap"] * (of.bits % 16 == 0)))
    yield from (call(name, of, of, more=f", i1 {flag}") for name in ("abs", "ctlz", "cttz") for flag in ("0", "1"))
    yield from (call(name, of, of, of, of) for name in ("fshl", "fshr"))
    yield from (case(name, of, (of, of), f"%r = call {{result}} @llvm.{funnel}({{a}}, {{all}})")
                for name, funnel in (("rotl", "fshl"), ("rotr", "fshr")))
    yield from (call(name, shaped(SCALARS[1], of), of, of) for name in ("scmp", "ucmp"))
    for name in "sadd uadd ssub usub smul umul".split():
        yield call(f"{name}.with.overflow", f"{{{ir_type(of)}, {ir_type(truth)}}}", of, of)
    for sign, op, end in itertools.product("su", ("mul", "div"), ("", ".sat")) if of.bits in (16, 32) else ():
        yield call(f"{sign}{op}.fix{end}", of, of, of, more=", i32 4")


def float_cases(of: Type) -> Iterator[Case]:
    for op in "fadd fsub fmul fdiv frem".split():
        yield case(op, of, (of, of), f"%r = {op} {{a}}, %b")
    yield case("fneg", of, (of,), "%r = fneg {a}")
    for test in "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split():
        yield case(f"fcmp {test}", shaped(I1, of), (of, of), f"%r = fcmp {test} {{a}}, %b")
    for name in """fabs sqrt floor ceil trunc round roundeven rint nearbyint canonicalize sin cos tan asin acos atan
                   sinh cosh tanh exp exp2 exp10 log log2 log10""".split():
        yield call(name, of, of)
    for name in "copysign minnum maxnum minimum maximum minimumnum maximumnum pow atan2".split():
        yield call(name, of, of, of)
    yield from (call(name, of, of, of, of) for name in ("fma", "fmuladd"))
    yield from (call("is.fpclass", shaped(I1, of), of, more=f", i32 {classes}") for classes in (3, 264, 612))
    yield from (call("powi", of, of, I32), call("ldexp", of, of, shaped(I32, of)),
                call("frexp", f"{{{ir_type(of)}, {ir_type(shaped(I32, of))}}}", of))
    if not of.lanes and of.bits > 16:
        yield from (call("lrint", I32, of), call("lround", I32, of), call("llrint", I64, of), call("llround", I64, of))


def vector_cases(of: Type) -> Iterator[Case]:
    lane, truth, random = Type(of.kind, of.bits), shaped(I1, of), Random(str(of))
    yield case("select.lanes", of, (truth, of, of), "%r = select {all}")
    yield case("extractelement", lane, (of, I32), "%r = extractelement {all}")
    yield case("insertelement", of, (of, lane, I32), "%r = insertelement {all}")
    yield case("extractelement.last", lane, (of,), f"%r = extractelement {{a}}, i32 {of.lanes - 1}")
    yield case("insertelement.last", of, (of, lane), f"%r = insertelement {{all}}, i32 {of.lanes - 1}")
    masks = {"splat": [1] * of.lanes, "blend": [each + each % 2 * of.lanes for each in range(of.lanes)],
             "zip": [each // 2 + each % 2 * of.lanes for each in range(of.lanes)],
             "any": [random.randrange(2 * of.lanes) for _ in range(of.lanes)]}
    for name, mask in masks.items():
        lanes = ", ".join(f"i32 {each}" for each in mask)
        yield case(f"shuffle.{name}", of, (of, of), f"%r = shufflevector {{all}}, <{of.lanes} x i32> <{lanes}>")
    yield from (call("vector.reverse", of, of), call("vector.splice.left", of, of, of, more=", i32 1"),
                call("vector.interleave2", Type(of.kind, of.bits, 2 * of.lanes), of, of))
    reductions = "add mul and or xor smin smax umin umax" if of.kind == "i" else "fmin fmax fminimum fmaximum"
    yield from (call(f"vector.reduce.{name}", lane, of) for name in reductions.split())
    yield from (call(f"vector.reduce.{name}", lane, lane, of) for name in ("fadd", "fmul") if of.kind == "f")
    if of.lanes <= 4:
        yield case("masked.load", of, (truth, of), "%r = call {result} @llvm.masked.load(ptr align 16 %slots, {all})")
        yield case("masked.store", "i8", (of, truth),
                   f"%to = getelementptr i8, ptr %slots, i32 {3 * SLOT_BYTES}\n"
                   "call void @llvm.masked.store({a}, ptr align 16 %to, {b})\n%r = add i8 0, 0")


def conversions(floats: Sequence[Type]) -> Iterator[Case]:
    def cast(op: str, old: Type, new: Type) -> Case:
        return case(op, new, (old,), f"%r = {op} {{a}} to {{result}}")

    lanes = [Type("i", bits, 4) for bits in (1, 8, 16, 32, 64)]
    for narrow, wide in (*itertools.combinations(SCALARS, 2), *itertools.combinations(lanes, 2)):
        yield from (cast("trunc", wide, narrow), cast("zext", narrow, wide), cast("sext", narrow, wide))
    ordered = sorted((each for each in floats if not each.lanes), key=lambda each: each.bits)
    for narrow, wide in (*itertools.combinations(ordered, 2), (Type("f", 32, 4), Type("f", 64, 4))):
        yield from (cast("fptrunc", wide, narrow), cast("fpext", narrow, wide))
    for real in floats:
        for bits in (8, real.bits) if real.lanes else (8, 32, 64, 128):
            whole = Type("i", bits, real.lanes)
            yield from (cast("fptosi", real, whole), cast("fptoui", real, whole), cast("sitofp", whole, real),
                        cast("uitofp", whole, real), call("fptosi.sat", whole, real), call("fptoui.sat", whole, real))
    types = [*SCALARS, *VECTORS, *floats, Type("i", 1, 16)]
    yield from (cast("bitcast", old, new) for old, new in itertools.permutations(types, 2)
                if old.size == new.size and (old.size < 128 or not old.lanes or not new.lanes))


def cases(has_x87: bool) -> list[Case]:
    floats = [*FLOATS, *[X87] * has_x87]
    found = list(conversions(floats))
    for of in (*SCALARS, *VECTORS, *floats):
        found += integer_cases(of) if of.kind == "i" else float_cases(of)
        found += vector_cases(of) if of.lanes else ()
        found += (case("select", of, (I1, of, of), "%r = select {all}"), case("freeze", of, (of,), "%r = freeze {a}"))
    return found
