"""Walks over expressions: what they depend on, their value in one sample world, and substitution."""

from itertools import accumulate
from typing import Any, Callable, Iterable, Mapping

from .bits import Bits, constant, join, part, rebuilt, resize

SAMPLE_BITS = 13


def is_load(a: Bits) -> bool:
    return a.op == "slice" and a.args[0].op == "region"


def loaded_bytes(load: Bits) -> range:
    return range(load.number // 8, (load.number + load.width + 7) // 8)


def atoms(a: Bits) -> frozenset[Any]:
    """Its variables, and the words that it loads, whatever their addresses depend on."""
    if a.atoms is None:
        if a.op == "var":
            a.atoms = frozenset((a,))
        elif is_load(a):
            a.atoms = frozenset((a.args[0], byte // 4) for byte in loaded_bytes(a))
        elif len(a.args) == 1:
            a.atoms = atoms(a.args[0])
        else:
            a.atoms = frozenset().union(*map(atoms, a.args))
    return a.atoms


def scrambled(*numbers: int) -> int:
    return hash((*numbers, 0x9E3779B9)) >> 8


def sample(a: Bits) -> int:
    """Where all unknowns are small and positive. It only tells which equalities are worth trying to prove."""
    if a.sample is None:
        if a.op == "const":
            a.sample = a.number
        elif a.op == "var":
            a.sample = (scrambled(a.serial) % (1 << min(SAMPLE_BITS, max(a.width - 2, 1))) << a.number) % (1 << a.width)
        elif is_load(a):
            content = bytes(scrambled(a.args[0].serial, byte) % 16 for byte in loaded_bytes(a))
            a.sample = (int.from_bytes(content, "little") >> a.number % 8) % (1 << a.width)
        elif a.op == "apply":
            a.sample = scrambled(len(a.detail), *map(sample, a.args)) % (1 << min(a.width, SAMPLE_BITS))
        else:
            a.sample = rebuilt(a, [constant(sample(arg), arg.width) for arg in a.args]).number
    return a.sample


def likely_most(a: Bits) -> int:
    """A guess at the greatest value that it can have."""
    if a.op == "const":
        return a.number
    if a.op == "sum":
        return a.number + sum(likely_most(arg) * int(factor) for arg, factor in zip(a.args, a.detail))
    if a.op == "join":
        return sum(likely_most(arg) << low for arg, low in zip(a.args, accumulate((0, *(x.width for x in a.args)))))
    if a.op == "ite":
        test, chosen, other = a.args
        is_limited = test.op == "ult" and test.args[0] is resize(chosen, test.args[0].width)
        return max(likely_most(test.args[1]) - 1 if is_limited else likely_most(chosen), likely_most(other))
    return (1 << a.width) - 1


def in_order(roots: Iterable[Bits], is_leaf: Callable[[Bits], bool] = is_load) -> list[Bits]:
    """Each subexpression once, after its operands."""
    order: dict[Bits, None] = {}

    def visit(a: Bits) -> None:
        if a not in order:
            for arg in () if is_leaf(a) else a.args:
                visit(arg)
            order[a] = None

    for root in roots:
        visit(root)
    return list(order)


class Substitution:
    """Replaces all at once. Nothing that is older than all the replaced expressions is looked into."""

    def __init__(self, values: Mapping[Bits, Bits]) -> None:
        self.known = dict(values)
        self.oldest = min((each.serial for each in values), default=0)

    def __call__(self, a: Bits) -> Bits:
        if a.serial < self.oldest:
            return a
        if a not in self.known:
            args = tuple(map(self, a.args))
            self.known[a] = a if args == a.args else rebuilt(a, args)
        return self.known[a]


class Fixing(Substitution):
    """Gives some bits of a variable, or of memory, a value."""

    def __init__(self, whole: Bits, low: int, value: Bits) -> None:
        super().__init__({})
        self.whole, self.low, self.value, self.oldest = whole, low, value, whole.serial

    def __call__(self, a: Bits) -> Bits:
        whole, start = (a.args[0], a.number) if a.op == "slice" else (a, 0)
        if whole is not self.whole:
            return a if is_load(a) else super().__call__(a)
        first, end = max(start, self.low), min(start + a.width, self.low + self.value.width)
        if first >= end:
            return a
        return join([*([part(whole, start, first - start)] if start < first else []),
                     part(self.value, first - self.low, end - first),
                     *([part(whole, end, start + a.width - end)] if end < start + a.width else [])])
