"""Gives a theorem its status: asks the solver, and falls back on lemmas, narrower types and concrete runs.

A goal is proved only by showing that its refutation has no solution. An `unknown`, or runs that found no fault, never
count as that, and a theorem has the worst status of its goals.

A goal with a witness has to hold only for some values of the pattern's choices. Solvers are slow at such quantifiers,
so the refutation says instead that each of a few guesses fails. If that is impossible, one of the guesses always
works, which is a proof. If it is possible, the guesses may just be poor, so the quantified query has the last word.

A false premise would prove anything, so a theorem fails unless one of its claims can apply.
"""

import hashlib
import itertools
from dataclasses import dataclass
from enum import IntEnum
from random import Random

from ..language.values import Type
from ..semantics.primitives import Value
from ..semantics.samples import sample
from ..semantics.terms import FALSE, TRUE, Term, all_of, evaluate, resize, substituted, subterms, variables
from .claims import Claim, Goal
from .solver import Query, Solver
from .tactics import by_abstraction, by_lemmas, cases, is_impossible

STEPS = 40_000_000  # Z3 takes a few million a second
RUNS = 2000  # of a claim that the solver cannot settle
MOST_TWO_WAY_CHOICES = 2


class Status(IntEnum):
    PROVED, LEMMA, REDUCED, TESTED, FAILED = range(5)

    @property
    def wording(self) -> str:
        return ("proved", "with a lemma", "at reduced width", "tested only", "failed")[self]


@dataclass(frozen=True)
class Verdict:
    status: Status
    detail: str = ""


def guesses(claim: Claim, goal: Goal) -> list[dict[Term, Term]]:
    """Values for the pattern's choices: each way for a single bit, and else the replacement's value, of either sign."""
    if not goal.witness or not claim.choices:
        return [{}]
    choices = [each for each in variables(goal.holds) if each in claim.choices]
    two_way = [each for each in choices if each.width == 1][:MOST_TWO_WAY_CHOICES]
    others = [each for each in choices if each not in two_way]
    witnesses = [goal.witness]
    if others:
        sign_bit = goal.witness.like(1 << goal.witness.width - 1)
        witnesses.append(goal.witness ^ sign_bit)
    found = []
    for witness in witnesses:
        of_others = {each: resize(witness, each.width) for each in others}
        for bits in itertools.product((FALSE, TRUE), repeat=len(two_way)):
            found.append(dict(zip(two_way, bits)) | of_others)
    return found


def refutation(claim: Claim, goal: Goal) -> Term:
    """The premise holds, and the goal fails at every guess. If nothing satisfies this, the goal holds."""
    failures = []
    for guess in guesses(claim, goal):
        holds = substituted(goal.holds, guess) if guess else goal.holds
        failures.append(~holds)
    return claim.premise & all_of(failures)


def fingerprint(claims: list[Claim]) -> str:
    """Changes whenever a query does. Queries keep no names or places, so respelling a rule leaves it alone."""
    formulas = []
    for claim in claims:
        formulas.append(claim.premise & claim.is_useful)
        formulas += [refutation(claim, goal) for goal in claim.goals]
    hashes = dict.fromkeys(Query(formula).hash for formula in dict.fromkeys(formulas))
    return hashlib.sha256(" ".join(hashes).encode()).hexdigest()[:12]


def shown(value: Value, model: dict[Term, int]) -> str:
    known = evaluate(subterms(*value.lanes, *value.poison), model)
    lanes = ["poison" if known[bad] else f"{known[lane]:#x}" for lane, bad in zip(value.lanes, value.poison)]
    text = f"<{', '.join(lanes)}>" if value.type.lanes else lanes[0]
    return f"{value.type} {text}" if value.is_typed else text


def counterexample(claim: Claim, goal: Goal, model: dict[Term, int]) -> Verdict:
    lines = [f"{goal.complaint}, in {claim.label}"]
    lines += [f"  {name}: {shown(value, model)}" for name, value in claim.shown.items()]
    for each in variables(claim.premise):
        is_question = each.width == 1 and "(" in each.name and each.name.endswith(")")  # such as one_use(n0)
        if is_question and model.get(each):
            lines.append(f"  {each.name}: true")
    return Verdict(Status.FAILED, "\n".join(lines))


def run_on_samples(claim: Claim, start: dict[Term, int], runs: int) -> Verdict:
    """Runs both sides. `start` satisfies the premise, and is kept where random values do not."""
    random = Random(claim.label)
    formulas = [refutation(claim, goal) for goal in claim.goals]
    order, premise = subterms(claim.premise, *formulas), subterms(claim.premise)
    types: dict[Term, Type] = {}
    for value in claim.shown.values():
        types |= dict.fromkeys(value.lanes, Type(value.type.kind, value.type.bits))
    inputs = [each for each in variables(claim.premise, *formulas) if not each.name.endswith("!")]  # none is poison
    for _ in range(runs):
        model = {each: sample(random, types.get(each, Type("i", each.width))) for each in inputs}
        if not evaluate(premise, model)[claim.premise]:
            model |= start
        known = evaluate(order, model)
        for goal, formula in zip(claim.goals, formulas):
            if known[formula]:
                return counterexample(claim, goal, model)
    return Verdict(Status.TESTED, claim.label)


class Prover:
    def __init__(self, solver: Solver, steps: int = STEPS) -> None:
        self.solver, self.steps = solver, steps

    def goal(self, claim: Claim, goal: Goal, steps: int) -> Verdict | None:
        """Most goals take the solver no time, so it gets its full effort only after the other ways have failed."""
        formula, brief = refutation(claim, goal), steps // 10
        if formula is FALSE or by_abstraction(self.solver, formula, brief):
            return Verdict(Status.PROVED)
        if verdict := self.directly(claim, goal, formula, brief // 16):
            return verdict
        if by_lemmas(self.solver, formula, brief):
            return Verdict(Status.LEMMA)
        if split := cases(self.solver, formula, brief):
            if all(is_impossible(self.solver, each, brief) for each in split):
                return Verdict(Status.PROVED)
            if all(by_lemmas(self.solver, each, brief) or is_impossible(self.solver, each, brief) for each in split):
                return Verdict(Status.LEMMA)
        return self.directly(claim, goal, formula, steps)

    def directly(self, claim: Claim, goal: Goal, formula: Term, steps: int) -> Verdict | None:
        """The only way to a counterexample from the solver: a solution of an easier formula may be no real one."""
        answer = self.solver.ask(Query(formula), steps, wants_model=True)
        if answer.verdict == "sat" and any(guesses(claim, goal)):
            answer = self.solver.ask(Query(claim.premise & ~goal.holds, claim.choices), steps, wants_model=True)
        if answer.verdict == "sat":
            return counterexample(claim, goal, answer.model)
        return Verdict(Status.PROVED) if answer.verdict == "unsat" else None

    def tested(self, claims: list[Claim]) -> Verdict:
        verdict = Verdict(Status.FAILED, "found no inputs to test it on")
        for claim in claims:
            if (start := self.solver.ask(Query(claim.premise), self.steps, wants_model=True)).verdict == "sat":
                verdict = run_on_samples(claim, start.model, RUNS)
                if verdict.status == Status.FAILED:
                    break
        return verdict

    def claim(self, claim: Claim, steps: int) -> Verdict:
        worst = Verdict(Status.PROVED)
        for goal in dict.fromkeys(claim.goals):
            if not (verdict := self.goal(claim, goal, steps)):
                return self.tested([claim])
            if verdict.status == Status.FAILED:
                return verdict
            worst = max(worst, verdict, key=lambda each: each.status)
        return worst

    def can_apply(self, claim: Claim) -> bool:
        possible = claim.premise & claim.is_useful
        if evaluate(subterms(possible), {})[possible]:  # zeros are often enough
            return True
        return self.solver.ask(Query(possible), self.steps).verdict == "sat"

    def theorem(self, claims: list[Claim]) -> Verdict:
        """The claims come narrowest first. Once the solver has given up on one, the wider ones get little effort."""
        if not any(map(self.can_apply, claims)):
            return Verdict(Status.FAILED, "its guard can never hold, or its pattern is always poison")
        verdicts: list[Verdict] = []
        for claim in claims:
            is_hard = any(each.status == Status.TESTED for each in verdicts)
            verdicts.append(self.claim(claim, self.steps // 16 if is_hard else self.steps))
            if verdicts[-1].status == Status.FAILED:
                return verdicts[-1]
        unproved = [each.detail for each in verdicts if each.status == Status.TESTED]
        if not unproved:
            return max(verdicts, key=lambda each: each.status)
        first_unproved = [each.status for each in verdicts].index(Status.TESTED)
        narrower = claims[:first_unproved]
        status = Status.REDUCED if any(map(self.can_apply, narrower)) else Status.TESTED
        return Verdict(status, "run on samples: " + "; ".join(unproved))
