"""The prover's own arithmetic: its evaluation against Z3's, its simplifications, and its lemmas."""

import itertools
import unittest
from random import Random
from typing import Callable

from gen.language.values import INTEGER_FUNCTIONS, Type, unsigned, wrap
from gen.prove import lemmas
from gen.prove.solver import Query, Solver
from gen.semantics import ieee, terms
from gen.semantics.primitives import CLOSED, PREDICATES, packed
from gen.semantics.samples import sample
from gen.semantics.terms import Term, binary, concat, constant, equal, floating, variable

BINARY = [*terms.UNSIGNED_FOLDS, *terms.SIGNED_FOLDS]


def random_term(random: Random, leaves: list[Term], width: int, depth: int, ops: list[str]) -> Term:
    """Makes the same choices whatever the leaves are."""
    def part(bits: int = width) -> Term:
        return random_term(random, leaves, bits, depth - 1, ops)

    op, other = random.choice(ops), random.randint(1, 9)
    if depth == 0 or random.randrange(8) == 0:
        return terms.resize(random.choice([*leaves, constant(random.choice((0, 1, 2, 5, -1)), 16)]), width)
    if op == "extract":
        return terms.extract(part(width + other), random.randint(0, other), width)
    if op == "concat":
        return terms.resize(terms.concat(part(random.randint(1, 5)), part(other)), width)
    if op in ("zext", "sext"):
        return (terms.resize if op == "zext" else terms.sign_resize)(part(other), width)
    if op == "ite":
        return terms.choose(part(1), part(), part())
    return terms.resize(binary(op, part(), part()), width)


class TermsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.solver, self.random = Solver(), Random(1)
        self.addCleanup(self.solver.close)

    def assert_valid(self, formula: Term) -> None:
        self.assertEqual(self.solver.ask(Query(~formula), 100_000_000).verdict, "unsat")

    def assert_same_as_solver(self, function: Callable[..., Term], *types: Type) -> None:
        premises: list[Term] = []
        agreements = []
        for trial in range(40):
            numbers = [packed(constant(sample(self.random, of), of.bits)) for of in types]
            names = [variable(f"{trial} {index}", each.width) for index, each in enumerate(numbers)]
            premises += map(equal, names, numbers)
            agreements.append(equal(function(*names), function(*numbers)))
        self.assert_valid(~terms.all_of(premises) | terms.all_of(agreements))

    def test_integer_operations_fold_as_the_solver_has_them(self) -> None:
        for op, bits in itertools.product(BINARY, (1, 5, 64)):
            with self.subTest(op=op, bits=bits):
                self.assert_same_as_solver(lambda a, b: binary(op, a, b), Type("i", bits), Type("i", bits))

    def test_float_operations_fold_as_the_solver_has_them(self) -> None:
        for of in (Type("f", bits) for bits in (16, 32, 64, 80, 128)):
            width = 79 if of.bits == 80 else of.bits
            for op, count in (("fadd", 2), ("fmul", 2), ("fdiv", 2), ("fma", 3), ("fsqrt", 1)):
                with self.subTest(op=op, of=str(of)):
                    self.assert_same_as_solver(lambda *args: floating(op, width, *args), *[of] * count)
            for mode in ieee.ROUNDINGS:
                with self.subTest(mode=mode, of=str(of)):
                    self.assert_same_as_solver(lambda a: floating("fround", width, a, mode=mode), of)
            with self.subTest(op="conversions", of=str(of)):
                self.assert_same_as_solver(lambda a: floating("fconvert", width, a), Type("f", 64))
                self.assert_same_as_solver(lambda a: floating("itof", width, a), Type("i", 66))

    def test_guards_mean_what_the_generator_computes(self) -> None:
        for name, function in INTEGER_FUNCTIONS.items():
            for _ in range(200):
                a, b = (wrap(sample(self.random, Type("i", 64))) for _ in range(2))
                b = b % 64 + 1 if name in ("signed", "unsigned", "fits", "ufits") else b
                args = [a] if name in ("neg", "~", "!", "popcount", "ctz", "width") else [a, b]
                primitive = (CLOSED | PREDICATES)[name](*(constant(each, 64) for each in args))
                self.assertEqual(primitive.number, unsigned(function(*args)), (name, args))

    def test_simplifying_keeps_values(self) -> None:
        names, ops = [variable(name, 16) for name in "xy"], [*BINARY, *["extract", "concat", "zext", "sext", "ite"] * 3]
        for seed in range(5000):
            numbers = [sample(self.random, Type("i", 16)) for _ in names]
            term = random_term(Random(seed), names, seed % 8 + 1, 3, ops)
            folded = random_term(Random(seed), [constant(each, 16) for each in numbers], term.width, 3, ops)
            self.assertEqual(terms.evaluate(terms.subterms(term), dict(zip(names, numbers)))[term], folded.number, seed)

    def test_polynomials_equal_their_terms(self) -> None:
        names = [variable(name, 4) for name in "xyz"]
        for _ in range(100):
            term = random_term(self.random, names, 4, 3, ["add", "sub", "mul", "shl", "xor"])
            self.assert_valid(equal(term, terms.transformed(term, lemmas.Ring().normal)))

    def test_the_lemmas_about_division_hold(self) -> None:
        for op, (short, long) in itertools.product(lemmas.DIVISIONS, ((1, 2), (3, 5), (4, 8))):
            narrow, wide = (binary(op, variable("a", bits), variable("b", bits)) for bits in (short, long))
            self.assert_valid(lemmas.division_lemma(narrow, wide))
            if op[0] == "s":
                self.assert_valid(lemmas.sign_lemma(wide))

    def test_the_lemma_about_float_signs_holds(self) -> None:
        # With constant signs the solver sees that both sides share one circuit, and has nothing to search.
        a, b = ([concat(constant(sign, 1), variable(name, 15)) for sign in (0, 1)] for name in "ab")
        for op, x, y in itertools.product(("fmul", "fdiv"), a, b):
            self.assert_valid(lemmas.float_sign_lemma(floating(op, 16, a[0], b[0]), floating(op, 16, x, y)))
