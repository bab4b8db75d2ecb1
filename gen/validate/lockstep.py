"""Runs a function's code and its IR side by side, and compares them wherever either can be observed.

A hint says which block of the IR a block of the code starts. The IR is then run up to there. If it arrives, with the
same memory, the path pauses: that is a meeting. If not, the hint is ignored. The IR takes at least one edge between two
meetings, so the code cannot loop while the IR stands still.
"""

from contextlib import suppress

from ..language.description import Description
from ..prove.solver import Solver
from .accesses import Accesses
from .bits import FALSE, TRUE, invert
from .calls import BUILT_IN, Calls
from .flow import callee_name
from .machine import BLOCK, Machine, Stop
from .memory import Memories
from .operations import Operations
from .places import Places
from .questions import Prover, assume
from .record import Function, Module, Progress, Unknown
from .source import Source
from .state import Mismatch, State
from .targets import target_class

MOST_LAPS, FORK_IN_LOOP = 40, 8  # a loop of the code alone is unrolled, and a fork or a miss in it counts for more
OUTCOMES = {"call": "makes a call", "tail call": "makes a call", "return": "returns", "trap": "traps"}


class Lockstep:
    """If it `is_exact`, it is looking for a counterexample, and paths never meet."""

    def __init__(self, module: Module, function: Function, description: Description, solver: Solver, effort: int,
                 is_exact: bool, skew: int) -> None:
        self.function, self.is_exact = function, is_exact
        self.target = target_class(module.target, module.triple)(description, function.features,
                                                                 function.progress == Progress.FINAL)
        self.memories = Memories(self.target.is_big_endian)
        self.places = Places(module, function, self.target, skew)
        self.machine = Machine(function, self.target, self.places, self.memories)
        self.prover = Prover(solver, self.memories, effort)
        operations = Operations(description, self.target.is_big_endian, self.machine.fuses(), self.target.count_bits)
        self.accesses = Accesses(self.machine, operations, self.prover)
        self.source = Source(self.accesses, is_exact)
        self.calls = Calls(self.source)
        if self.places.top is None:
            self.run_prologue()
        self.places.place_allocas()
        starts = {block: block for block in range(1, len(function.source.blocks))} | dict(function.headers)
        self.hints = {} if function.is_optimised else {block: source for source, block in starts.items()}
        self.missed: Mismatch | None = None  # why the latest hint was ignored
        self.mismatches: list[Mismatch] = []  # on the paths that a search has yet to look at

    def run_prologue(self) -> None:
        state = self.calls.enter()
        with suppress(Mismatch):  # it will be met again
            while self.machine.run(state).kind == BLOCK and self.places.top is None:
                continue
        if self.places.top is None:
            raise Unknown("its frame is not realigned at its start")

    def advance(self, state: State) -> tuple[list[State], bool]:
        """As far as the code's next stop. It says whether the paths are then at a meeting."""
        steps = self.machine.steps
        stop = self.machine.run(state)
        self.prover.spend(1 + (self.machine.steps - steps) // 2)
        if stop.kind == BLOCK:
            met = self.meet(state, stop.inst.flags)
            return (met, True) if met is not None else ([state], False)
        if stop.kind == "branch":
            return self.branch(state, stop), False
        if stop.kind != "return" and stop.to in self.places.routines:
            self.calls.routine(state, stop)
            return [state] if stop.kind == "call" else self.after_tail_call(state), False
        found = []
        for each in self.source.run(state):
            try:
                found += self.observe(each, stop)
            except Mismatch as mismatch:
                if not self.is_exact:
                    raise
                self.mismatches.append(mismatch)
        return found, False

    def suspect(self, failure: Exception) -> int | None:
        """The block of the code where something first looked wrong."""
        mismatch = failure if isinstance(failure, Mismatch) else self.missed
        return self.machine.block_at(mismatch.state.at - 1) if mismatch else None

    def meet(self, state: State, block: int) -> list[State] | None:
        if block not in self.hints:
            return None
        try:
            met = self.source.run(state.fork(), self.hints[block])
            for each in met:
                self.accesses.check(each, self.is_exact)
                each.laps = 0
            return met
        except Mismatch as mismatch:
            self.missed = mismatch
            state.laps += FORK_IN_LOOP * (state.laps > 0)
            return None

    def branch(self, state: State, stop: Stop) -> list[State]:
        ways = [way for way in stop.ways if state.decides(way[0])][:1] or [
            way for way in stop.ways if way[0] is not FALSE and not state.decides(invert(way[0]))]
        found = []
        for condition, at in ways:
            after = state.fork() if len(ways) > 1 else state
            assume(after.facts, condition)
            if at < 0:
                if not self.prover.proves(state.facts, invert(condition)):
                    for each in self.source.run(after):
                        self.differ(each, "jumps to no block")
                continue
            after.laps += (at < state.at) + FORK_IN_LOOP * (len(ways) > 1 and state.laps > 0)
            if after.laps > MOST_LAPS:
                raise self.missed or Unknown("a loop of the code has no match in the IR")
            after.at = at
            found.append(after)
        return found

    def differ(self, state: State, outcome: str) -> None:
        node = self.source.node_at(state)
        if node.op == "call" and (name := callee_name(self.source.graph, self.places.module, node)) in BUILT_IN:
            raise Unknown(f"a call to {name} may have been replaced")
        if not self.prover.is_impossible(state.facts):
            raise Mismatch(f"the code {outcome} where the IR {OUTCOMES[node.op]}", state, TRUE)

    def observe(self, state: State, stop: Stop) -> list[State]:
        node = self.source.node_at(state)
        if OUTCOMES[node.op] != OUTCOMES[stop.kind]:
            self.differ(state, OUTCOMES[stop.kind])
        elif stop.kind == "return":
            self.calls.finish(state, node)
            self.calls.leave(state, stop.to, 0)
        elif stop.kind == "trap":
            self.accesses.check(state, self.is_exact)
        else:
            self.calls.call(state, stop, node)
            if FALSE not in state.facts:
                return self.after_tail_call(state) if stop.kind == "tail call" else self.unless_undefined(state)
        return []

    def unless_undefined(self, state: State) -> list[State]:
        return [] if self.source.node_at(state).op == "unreachable" else [state]

    def after_tail_call(self, state: State) -> list[State]:
        for each in self.source.run(state):
            if self.source.node_at(each).op == "return":
                self.calls.finish(each, self.source.node_at(each))
            else:
                self.differ(each, "returns")
        return []
