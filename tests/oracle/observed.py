"""Checks values that were really computed against what a meaning allows."""

from typing import Mapping

from gen.prove.claims import make_claim, refinement
from gen.prove.decide import refutation, shown
from gen.semantics.primitives import Value, plain
from gen.semantics.state import Run
from gen.semantics.terms import Term, evaluate, subterms, variable


class Expectation:
    """`outputs` are what `run` gave. Where the meaning leaves a choice, what was seen has to be one of them."""

    def __init__(self, run: Run, outputs: Mapping[str, Value]) -> None:
        self.outputs = outputs
        self.seen = {name: variable(f"seen {name}", value.type.size) for name, value in outputs.items()}
        goals = [goal for name, value in outputs.items()
                 for goal in refinement(name, value, plain(value.type, self.seen[name]))]
        claim = make_claim("", run.world, run, goals, {})
        self.premise, self.premise_order = claim.premise, subterms(claim.premise)
        self.faults = [(goal.complaint, refutation(claim, goal)) for goal in claim.goals]
        self.order = subterms(*(formula for _, formula in self.faults))

    def is_defined(self, inputs: Mapping[Term, int]) -> bool:
        return bool(evaluate(self.premise_order, inputs)[self.premise])

    def fault(self, inputs: dict[Term, int], seen: Mapping[str, int]) -> str:
        """Empty if there is none."""
        known = evaluate(self.order, inputs | {term: seen[name] for name, term in self.seen.items()})
        for name, formula in self.faults:
            if known[formula]:
                wanted = self.outputs[name]
                got = shown(plain(wanted.type, self.seen[name]), {self.seen[name]: seen[name]})
                return f"{name} is {got}, but the meaning gives {shown(wanted, inputs)}"
        return ""
