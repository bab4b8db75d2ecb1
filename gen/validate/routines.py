"""What the library routines that the compiler may call are taken to do."""

from typing import Callable, NamedTuple, Sequence

from ..language.values import Type
from .bits import FALSE, TRUE, Bits, choose, constant, join, resize, variable
from .operations import I1, LIBRARY, Operations
from .state import plain

I32, I64, I128 = (Type("i", bits) for bits in (32, 64, 128))
F16, F32, F64, F80, F128 = (Type("f", bits) for bits in (16, 32, 64, 80, 128))
INTEGERS = {"si": I32, "di": I64, "ti": I128}
FLOATS = {"hf": F16, "sf": F32, "df": F64, "xf": F80, "tf": F128}
SAME_NAMES = ("floor", "ceil", "round", "roundeven", "rint", "nearbyint", "sqrt", "fma", *LIBRARY - {"powi", "frem"})
LIBM = {"fmod": "frem", "fminimum": "minimum", "fmaximum": "maximum", "fmin": "minnum", "fmax": "maxnum",
        "trunc": "ftrunc", **{name: name for name in SAME_NAMES}}
Compute = Callable[[Operations, Sequence[Bits], list[Bits]], list[Bits]]  # it adds what it needs to the list


class Routine(NamedTuple):
    results: tuple[Type, ...]
    parameters: tuple[Type, ...]
    compute: Compute
    stores_last: bool = False  # its last result goes where one more parameter points


def computed(operations: Operations, op: str, result: Type, parameters: Sequence[Type], args: Sequence[Bits],
             needs: list[Bits]) -> Bits:
    value, more = operations.apply(op, result, [(of, plain(each)) for of, each in zip(parameters, args)])
    needs += more
    lane = value.lanes[0]
    for other in value.others:
        lane = choose(variable("choice", 1), other[0], lane)
    return lane if value.poison[0] is FALSE else choose(value.poison[0], variable("junk", result.bits), lane)


def doing(op: str, result: Type, *parameters: Type) -> Routine:
    return Routine((result,), parameters,
                   lambda operations, args, needs: [computed(operations, op, result, parameters, args, needs)])


def shift(op: str, of: Type) -> Routine:
    return Routine((of,), (of, I32), lambda operations, args, needs: [
        computed(operations, op, of, (of, of), (args[0], resize(args[1], of.bits)), needs)])


def dividing(letter: str, of: Type) -> Routine:
    return Routine((of, of), (of, of), lambda operations, args, needs: [
        computed(operations, letter + op, of, (of, of), args, needs) for op in ("div", "rem")])


def counting(op: str, of: Type) -> Routine:
    return Routine((I32,), (of,), lambda operations, args, needs: [
        resize(computed(operations, op, of, (of,), args, needs), 32)])


def splitting(of: Type) -> Routine:
    return Routine((of, I32), (of,), lambda operations, args, needs: [
        operations.from_library("frexp", each, [(of, plain(args[0]))], each.kind).lanes[0] for each in (of, I32)], True)


def testing(op: str, of: Type) -> Routine:
    return Routine((I32,), (of, of), lambda operations, args, needs: [
        resize(computed(operations, op, I1, (of, of), args, needs), 32)])


def comparing(of: Type, is_below: str) -> Routine:
    """Only the result's sign is promised."""
    def compute(operations: Operations, args: Sequence[Bits], needs: list[Bits]) -> list[Bits]:
        is_less, is_equal = (computed(operations, op, I1, (of, of), args, needs) for op in (is_below, "foeq"))
        size = variable("junk", 30)
        return [choose(is_equal, constant(0, 32), join((TRUE, size, is_less)))]
    return Routine((I32,), (of, of), compute)


def gcc_routines() -> dict[str, Routine]:
    found: dict[str, Routine] = {}
    for mode, of in INTEGERS.items():
        found |= {f"__{name}{mode}3": doing(op, of, of, of) for name, op in
                  (("mul", "mul"), ("div", "sdiv"), ("udiv", "udiv"), ("mod", "srem"), ("umod", "urem"))}
        found |= {f"__{name}{mode}3": shift(op, of)
                  for name, op in (("ashl", "shl"), ("ashr", "ashr"), ("lshr", "lshr"))}
        found |= {f"__{name}{mode}2": counting(op, of) for name, op in
                  (("clz", "ctlz_nonzero"), ("ctz", "cttz_nonzero"), ("popcount", "ctpop"))}
    for mode, of in FLOATS.items():
        found[f"__powi{mode}2"] = doing("powi", of, of, I32)
        found |= {f"__{name}{mode}3": doing(f"f{name}", of, of, of) for name in ("add", "sub", "mul", "div")}
        found |= {f"__{name}{mode}2": comparing(of, "fult" if name[0] == "g" else "folt")
                  for name in ("eq", "ne", "lt", "le", "gt", "ge")}
        found[f"__unord{mode}2"] = testing("funo", of)
        for other_mode, other in FLOATS.items():
            found[f"__extend{mode}{other_mode}2"] = doing("fpext", other, of)
            found[f"__trunc{mode}{other_mode}2"] = doing("fptrunc", other, of)
        for other_mode, other in INTEGERS.items():
            found |= {f"__fix{mode}{other_mode}": doing("fptosi", other, of),
                      f"__fixuns{mode}{other_mode}": doing("fptoui", other, of),
                      f"__float{other_mode}{mode}": doing("sitofp", of, other),
                      f"__floatun{other_mode}{mode}": doing("uitofp", of, other)}
    return found


def c_routines(long: Type, long_double: Type) -> dict[str, Routine]:
    found = {}
    for suffix, of in (("f", F32), ("", F64), ("l", long_double), ("f128", F128)):
        for name, op in LIBM.items():
            count = 3 if op == "fma" else 2 if op in ("frem", "minnum", "maxnum", "pow", "atan2") else 1
            found[name + suffix] = doing(op, of, *[of] * count)
        found |= {f"ldexp{suffix}": doing("ldexp", of, of, I32), f"frexp{suffix}": splitting(of)}
        for op in ("lrint", "lround"):
            found |= {op + suffix: doing(op, long, of), f"l{op}{suffix}": doing(op, I64, of)}
    return found
