"""Makes a formula easier, by hiding the arithmetic that solvers are slow at and telling only what is known of it.

Neither step loses a solution. The real operation is one of the functions that a hidden one may be, so hiding only adds
solutions. A lemma is true of all values, so adding it removes none.

The lemmas are laws of arithmetic that hold at every width. tests/rules/terms_test.py has Z3 check them at small ones.
At the others they are trusted, which is why a proof that uses one has a status of its own.
"""

import itertools
from collections import Counter
from functools import reduce
from typing import Iterator

from ..semantics.primitives import is_nan, magnitude
from ..semantics.terms import (COMMUTATIVE, FLOAT_OPS, Functions, Term, all_of, any_of, binary, choose, equal, nonzero,
                               resize, sign_resize, subterms, transformed)

SIGNED_DIVISIONS = ("sdiv", "srem")
DIVISIONS = ("udiv", "urem", *SIGNED_DIVISIONS)
MOST_MONOMIALS = 64
Polynomial = dict[tuple[Term, ...], int]  # the coefficient of each product


def is_hard(term: Term) -> bool:
    return term.op in FLOAT_OPS or (term.op in ("mul", *DIVISIONS) and not term.args[1].is_constant)


def with_one_nan(operand: Term) -> Term:
    """Float operations cannot tell one NaN from another."""
    return choose(is_nan(operand), operand.like(-1), operand)


def abstracted(formula: Term) -> Term:
    """Hard operations become uninterpreted. If that is unsatisfiable, so is the formula."""
    functions = Functions()

    def hide(term: Term) -> Term:
        if not is_hard(term):
            return term
        args = map(with_one_nan, term.args) if term.op in FLOAT_OPS and term.op != "itof" else term.args
        return functions.apply(term.op + term.name, term.width, *args, commutes=term.op in (*COMMUTATIVE, "fma"))

    return transformed(formula, hide) if any(map(is_hard, subterms(formula))) else formula


class Ring:
    """Sums, products and left shifts obey the laws of a commutative ring, so each has one form as a polynomial."""

    def __init__(self) -> None:
        self.ranks: dict[Term, int] = {}
        self.polynomials: dict[Term, Polynomial] = {}

    def rank(self, atom: Term) -> int:
        return self.ranks.setdefault(atom, len(self.ranks))

    def of(self, term: Term) -> Polynomial:
        return self.polynomials.get(term) or ({(): term.number} if term.is_constant else {(term,): 1})

    def combined(self, term: Term) -> Polynomial:
        left = self.of(term.args[0])
        right = self.of(binary("shl", term.like(1), term.args[1]) if term.op == "shl" else term.args[1])
        result: Counter[tuple[Term, ...]] = Counter()
        if term.op in ("add", "sub"):
            result.update(left)
            result.update({atoms: factor if term.op == "add" else -factor for atoms, factor in right.items()})
            return result
        for (a, a_factor), (b, b_factor) in itertools.product(left.items(), right.items()):
            result[tuple(sorted(a + b, key=self.rank))] += a_factor * b_factor
        return result

    def normal(self, term: Term) -> Term:
        if term.op not in ("add", "sub", "mul", "shl") or len(polynomial := self.combined(term)) > MOST_MONOMIALS:
            return term
        result = term.like(0)
        for atoms in sorted(polynomial, key=lambda each: list(map(self.rank, each)), reverse=True):
            product = reduce(lambda a, b: binary("mul", a, b), atoms, term.like(1))
            result += binary("mul", product, term.like(polynomial[atoms]))
        self.polynomials[result] = polynomial
        return result


def division_lemma(narrow: Term, wide: Term) -> Term:
    """Extending both operands extends the result, unless the division is by zero or overflows."""
    is_signed = narrow.op in SIGNED_DIVISIONS
    extend = sign_resize if is_signed else resize
    a, b = narrow.args
    overflows = equal(a, a.like(1 << a.width - 1)) & equal(b, b.like(-1))
    is_defined = nonzero(b) & ~overflows if is_signed else nonzero(b)
    is_extended = all_of(equal(extend(short, wide.width), long) for short, long in zip(narrow.args, wide.args))
    return ~(is_defined & is_extended) | equal(extend(narrow, wide.width), wide)


def sign_lemma(signed: Term) -> Term:
    """Without negative operands, a signed division is an unsigned one."""
    has_sign = binary("slt", signed.args[0] | signed.args[1], signed.like(0))
    return has_sign | equal(signed, binary(f"u{signed.op[1:]}", *signed.args))


def float_sign_lemma(first: Term, second: Term) -> Term:
    """The signs of a float product's or quotient's operands decide its sign, and nothing else."""
    def has_right_sign(result: Term) -> Term:
        return is_nan(result) | ~binary("slt", result ^ result.args[0] ^ result.args[1], result.like(0))

    def has_first_magnitudes(operands: tuple[Term, ...]) -> Term:
        return all_of(equal(magnitude(a), magnitude(b)) for a, b in zip(first.args, operands))

    orders = (second.args, second.args[::-1]) if first.op == "fmul" else (second.args,)
    is_alike = any_of(map(has_first_magnitudes, orders))
    return all_of(map(has_right_sign, (first, second))) & (~is_alike | equal(magnitude(first), magnitude(second)))


def lemmas_for(formula: Term) -> Iterator[Term]:
    divisions = [term for term in subterms(formula) if term.op in DIVISIONS and is_hard(term)]
    for narrow, wide in itertools.product(divisions, repeat=2):
        if narrow.op == wide.op and narrow.width < wide.width:
            yield division_lemma(narrow, wide)
    for division in divisions:
        if division.op in SIGNED_DIVISIONS:
            yield sign_lemma(division)
    scalings = [term for term in subterms(formula) if term.op in ("fmul", "fdiv")]
    for first, second in itertools.combinations(scalings, 2):
        if (first.op, first.width) == (second.op, second.width):
            yield float_sign_lemma(first, second)


def with_lemmas(formula: Term) -> Term:
    """It has the same solutions."""
    if any(term.op == "mul" for term in subterms(formula)):
        formula = transformed(formula, Ring().normal)
    return formula & all_of(lemmas_for(formula))
