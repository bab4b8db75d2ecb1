"""Decides one function: it tries for a proof, ever more thoroughly, and then for a counterexample."""

import dataclasses
from typing import NamedTuple

from ..language.description import Description
from ..prove.solver import Solver
from . import bits
from .induction import Induction
from .intrinsics import REASSOCIATES
from .lockstep import Lockstep
from .recipes import Care
from .record import Function, Module, Progress, SlotKind, Unknown, code
from .search import Search
from .state import Mismatch
from .targets import target_class

VALIDATED, REFUTED, UNKNOWN = "validated", "refuted", "unknown"
EFFORT = 100  # about a millisecond of work for each instruction, times this
LEAST_INSTRUCTIONS, MOST_INSTRUCTIONS = 100, 800  # for which effort is given
MOST_SKEWS = 16
SEARCHED_INSTRUCTIONS = 100  # the search gets the effort for so many


class Verdict(NamedTuple):
    status: str
    detail: str = ""


@dataclasses.dataclass
class Judge:
    module: Module
    description: Description
    solver: Solver
    effort: int = EFFORT

    def walk(self, function: Function, effort: int, is_exact: bool, skew: int) -> Lockstep:
        bits.forget()
        return Lockstep(self.module, function, self.description, self.solver, effort, is_exact, skew)

    def verdict(self, function: Function) -> Verdict:
        skews = range(0, function.frame_align, target_class(self.module.target, self.module.triple).stack_align)
        if len(skews) > MOST_SKEWS:
            return Verdict(UNKNOWN, "its frame is aligned too far")
        verdicts = (self.verdict_at(function, skew) for skew in skews)
        return next((each for each in verdicts if each.status != VALIDATED), Verdict(VALIDATED))

    def verdict_at(self, function: Function, skew: int) -> Verdict:
        size = sum(len(block.insts) for block in function.code.values())
        left = self.effort * min(max(size, LEAST_INSTRUCTIONS), MOST_INSTRUCTIONS)
        reason, suspect = "", None
        for care in Care:
            walk = None
            try:
                walk = self.walk(function, left, False, skew)
                induction = Induction(walk, care)
                induction.run()
                return Verdict(VALIDATED)
            except (Mismatch, Unknown, RecursionError) as failure:
                if not reason:
                    reason = explained(failure)
                    suspect = walk.suspect(failure) if walk else None
                if not walk or not induction.has_guessed or (left := walk.prover.effort) < 0:
                    break
        found = self.counterexample(function, self.effort * SEARCHED_INSTRUCTIONS, suspect, skew) if walk else None
        return Verdict(REFUTED, found) if found else Verdict(UNKNOWN, reason)

    def counterexample(self, function: Function, effort: int, suspect: int | None, skew: int = 0) -> str | None:
        if any(node.op in ("fadd", "fmul", "fmuladd") and node.flags & REASSOCIATES for node in function.source.nodes):
            return None  # the IR allows results that are not followed here
        try:
            walk = self.walk(function, effort, True, skew)
            if not walk.target.is_exact({inst.name for inst in walk.machine.insts}) or not self.stands_alone(function):
                return None
            return Search(walk, suspect).run()
        except (Mismatch, Unknown, RecursionError):
            return None

    def stands_alone(self, function: Function) -> bool:
        """The optimiser may use what it knows of a function's callers, its callees and the module's own variables."""
        if not function.is_optimised:
            return True
        symbols = [function.symbol, *(node.imm & 0xFFFFFFFF for node in function.source.nodes if node.op == "address")]
        return not (any(self.module.globals[each].is_local for each in symbols)
                    or any(node.op == "call" for node in function.source.nodes)
                    or any(slot.kind == SlotKind.LOCAL and slot.is_placed for slot in function.slots))

    def first_wrong_stage(self, function: Function) -> str:
        """Of a refuted function whose stages have been recorded. The graph before selection cannot be run."""
        names: list[str] = []
        for name, progress, (blocks, tables) in reversed(function.stages):
            stage = dataclasses.replace(function, code=code(blocks), tables=tables, progress=Progress(progress))
            status = self.verdict(stage).status
            if status == VALIDATED:
                return " or ".join(reversed(names))
            names = [name] if status == REFUTED else [*names, name]
        return " or ".join([*["optimise"] * function.is_optimised, "lower", *reversed(names)])


def explained(failure: Exception) -> str:
    if isinstance(failure, Mismatch):
        return f"it could not be ruled out that {failure}"
    return "an expression is too deep" if isinstance(failure, RecursionError) else str(failure)
