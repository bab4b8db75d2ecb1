"""Breaks rules on purpose, to show that the prover can fail."""

from dataclasses import dataclass, replace
from random import Random
from typing import Callable, Iterator

from gen.language.declarations import Rule
from gen.language.description import Description
from gen.language.syntax import Call, DescriptionError, Expr, Field, Int, operands_of
from gen.language.values import conjunction
from gen.prove.claims import Claim
from gen.prove.decide import Prover, Status, run_on_samples
from gen.prove.theorems import Theorem, rule_claims

Change = Callable[[Expr], Iterator[Expr]]
RUNS = 100  # of each instance


def variations(expr: Expr, change: Change) -> Iterator[Expr]:
    """With one change somewhere in it."""
    yield from change(expr)
    if isinstance(expr, Field):
        yield from (replace(expr, base=new) for new in variations(expr.base, change))
    elif isinstance(expr, Call):
        for at, arg in enumerate(expr.args):
            for new in variations(arg, change):
                yield replace(expr, args=(*expr.args[:at], new, *expr.args[at + 1:]))


def other_opcodes(description: Description, rule: Rule) -> list[Rule]:
    table = description.declared.ops if rule.kind in ("combine", "expand") else description.declared.insts

    def change(expr: Expr) -> Iterator[Expr]:
        if isinstance(expr, Call) and (old := table.get(expr.name)):
            yield from (replace(expr, name=name) for name, new in table.items() if new is not old
                        and [each.kind for each in new.params] == [each.kind for each in old.params])

    return [replace(rule, result=each) for each in variations(rule.result, change)]


def other_orders(_: Description, rule: Rule) -> list[Rule]:
    def change(expr: Expr) -> Iterator[Expr]:
        if isinstance(expr, Call) and expr.name not in ("let", ";") and len(set(expr.args[:2])) == 2:
            yield replace(expr, args=(expr.args[1], expr.args[0], *expr.args[2:]))

    return [replace(rule, result=each) for each in variations(rule.result, change)]


def neighbours(expr: Expr) -> Iterator[Expr]:
    if isinstance(expr, Int):
        yield from (Int(expr.value - 1), Int(expr.value + 1))


def other_constants(_: Description, rule: Rule) -> list[Rule]:
    return [*(replace(rule, pattern=each) for each in variations(rule.pattern, neighbours)),
            *(replace(rule, result=each) for each in variations(rule.result, neighbours))]


def other_guards(_: Description, rule: Rule) -> list[Rule]:
    """One of its tests is dropped, negated, or has another constant."""
    tests = [] if rule.guard == Int(1) else operands_of("&&", rule.guard)
    guards = [conjunction(*tests[:at], new, *tests[at + 1:]) for at, test in enumerate(tests)
              for new in (Int(1), Call("!", (test,)), *variations(test, neighbours))]
    return [replace(rule, guard=each) for each in guards]


MUTATIONS = {"opcode": other_opcodes, "operand order": other_orders, "constant": other_constants, "guard": other_guards}


@dataclass(frozen=True)
class Outcome:
    name: str
    mutant: Rule
    is_caught: bool  # by the prover
    is_refuted: bool  # by running it, with no solver

    def __str__(self) -> str:
        return f"{self.name}: {self.mutant.pattern} if {self.mutant.guard} => {self.mutant.result}"


def mutants(description: Description, theorems: list[Theorem], kind: str,
            random: Random) -> Iterator[tuple[str, Rule, list[Claim]]]:
    """At most one of each rule, in random order. Those that the language itself rejects are left out."""
    for theorem in random.sample(theorems, len(theorems)):
        if theorem.rule and (options := MUTATIONS[kind](description, theorem.rule)):
            mutant = random.choice(options)
            try:
                yield theorem.name, mutant, rule_claims(description, mutant)
            except DescriptionError:
                continue


def judge(prover: Prover, name: str, mutant: Rule, claims: list[Claim]) -> Outcome:
    return Outcome(name, mutant, prover.theorem(claims).status == Status.FAILED,
                   any(run_on_samples(claim, {}, RUNS).status == Status.FAILED for claim in claims))
