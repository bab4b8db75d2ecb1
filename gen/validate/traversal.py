"""Walks over expressions: what they depend on, their value in one sample world, and substitution."""

from typing import Any, Callable, Iterable, Mapping

from .bits import Bits, constant, rebuilt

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
