"""Ways to show that a formula has no solution.

Each asks about formulas that have a solution whenever the given one has, so `unsat` carries over. Any other answer
shows nothing: a tactic can fail to prove a goal, but cannot refute it.
"""

from typing import Iterator

from ..semantics.terms import FALSE, Term, all_of, equal, substituted, subterms, variables
from .lemmas import abstracted, is_hard, with_lemmas
from .solver import Query, Solver


def is_impossible(solver: Solver, formula: Term, steps: int) -> bool:
    return formula is FALSE or solver.ask(Query(formula), steps).verdict == "unsat"


def by_abstraction(solver: Solver, formula: Term, steps: int) -> bool:
    return (easier := abstracted(formula)) is not formula and is_impossible(solver, easier, steps)


def by_lemmas(solver: Solver, formula: Term, steps: int) -> bool:
    return (easier := with_lemmas(formula)) is not formula and is_impossible(solver, abstracted(easier), steps)


def splits(formula: Term) -> Iterator[tuple[Term, list[int]]]:
    """Variables that may have few values, and which: shift counts, and factors or divisors that are powers of two."""
    order = subterms(formula)
    for term in order:
        if term.op in ("shl", "lshr", "ashr") and len(inside := variables(term.args[1])) == 1:
            yield inside[0], list(range(min(term.width, inside[0].width) + 1))
    for term in order:
        if is_hard(term) and term.args[-1].op == "var":
            for sign in (1, -1):
                yield term.args[-1], [sign << power for power in range(term.width)]


def cases(solver: Solver, formula: Term, steps: int) -> list[Term]:
    """The formula at each value of the first variable that can only have a few; empty if there is none.

    `splits` only suggests the values. The cases are complete because the solver shows that no other gives a solution.
    """
    suggestions = dict.fromkeys((subject, tuple(numbers)) for subject, numbers in splits(formula))
    for subject, numbers in suggestions:
        values = [subject.like(number) for number in numbers]
        is_another = all_of(~equal(subject, each) for each in values)
        if is_impossible(solver, abstracted(formula & is_another), steps):
            return [substituted(formula, {subject: each}) for each in values]
    return []
