"""Covers all paths of a function with finitely many stretches, each from one meeting to the next.

Meetings are taken in an order that keeps loops together. Paths that wait at one are joined into one state, from which
the walk goes on. A path that comes to a meeting that has been left must be covered by the state that left it. If it is
not, all that followed is thrown away, and the walk starts there again from a weaker state. So at the end every path
from every such state is covered by another, or has been checked to its end: that is the induction.
"""

from dataclasses import dataclass, field

from ..language.values import wrap
from .bits import Bits, binary, equal, resize, subtract
from .flow import LiveValues, is_pure, live_on_entry, loop_order, members
from .invariants import Invariant, Recipe
from .lockstep import Lockstep
from .questions import assume
from .recipes import Care, Guesser
from .record import Kind, Unknown
from .state import State
from .traversal import Substitution

Meeting = tuple[int, int]  # the block of the code, and that of the IR
MOST_REVISIONS = 10
LATEST_FACTS = 4


@dataclass
class Visit:
    meeting: Meeting
    entry: State
    invariant: Invariant
    waiting: dict[Meeting, list[State]]  # elsewhere, when it began
    revisions: int = 0
    returns: list[State] = field(default_factory=list)
    is_broken: bool = False


def used_registers(walk: Lockstep, successors: dict[int, list[int]]) -> dict[int, set[str]]:
    """Those that are read before they are written, as far as the operands show."""
    machine, numbers = walk.machine, dict[str, int]()
    uses, defs = dict.fromkeys(successors, 0), dict.fromkeys(successors, 0)
    for number, block in walk.function.code.items():
        named = [(f"%{arg}", False) for _, args in block.edges for arg in args]
        for inst in reversed(block.insts):
            operands = [each for each in inst.operands if each.kind in (Kind.PHYSICAL, Kind.VIRTUAL)]
            kills = not walk.target.is_conditional(inst)
            named += ((f"%{each.id}" if each.kind == Kind.VIRTUAL else str(each.register), each.is_def and kills)
                      for each in sorted(operands, key=lambda each: not each.is_def))
            named += ((name, False) for name in walk.target.hidden_uses(inst))
        for name, is_def in named:
            mask = sum(1 << numbers.setdefault(view[0], len(numbers)) for view in machine.views(name, 128))
            uses[number] = uses[number] & ~mask if is_def else uses[number] | mask
            defs[number] |= mask * is_def
    names = list(numbers)
    return {block: {names[each] for each in members(live)}
            for block, live in live_on_entry(successors, uses, defs).items()}


class Induction:
    def __init__(self, walk: Lockstep, care: Care) -> None:
        self.walk, self.care = walk, care
        self.has_guessed = False
        successors = {number: [to for to, _ in block.edges if to in walk.function.code]
                      for number, block in walk.function.code.items()}
        self.order = loop_order(successors)
        self.used = used_registers(walk, successors)
        self.live = LiveValues(walk.source.graph)
        self.waiting: dict[Meeting, list[State]] = {}
        self.visits: dict[Meeting, Visit] = {}  # in their order
        self.loop_ends: dict[Bits, int] = {}  # by the count of its turns
        self.recipes: dict[Meeting, Recipe] = {}  # of loops, for the next turn of the one around them

    def run(self) -> None:
        if self.walk.places.grows:
            raise Unknown("its frame grows")
        self.explore(self.walk.calls.enter())
        while True:
            meeting = min(self.waiting, key=lambda each: (self.order[each[0]], each[1]), default=None)
            rank = self.order[meeting[0]][0] if meeting else len(self.order)
            broken = [visit for visit in self.visits.values() if visit.is_broken]
            if broken and self.order[broken[-1].meeting[0]][1] < rank:
                self.revise(broken[-1])
            elif meeting:
                self.visit(meeting)
            else:
                return

    def explore(self, first: State) -> None:
        pending = [first]
        while pending:
            states, have_met = self.walk.advance(pending.pop())
            for state in states:
                if have_met:
                    self.arrive(state)
                else:
                    pending.append(state)

    def arrive(self, state: State) -> None:
        meeting = (self.walk.machine.block_at(state.at - 1), state.block)
        live, nodes = self.live[state.block], self.walk.source.nodes
        state.values = {node: value
                        for node, value in state.values.items() if node in live and not is_pure(nodes[node])}
        state.flags, state.open = {}, ()
        self.count_turns(state, self.order[meeting[0]][0])
        if visit := self.visits.get(meeting):
            visit.returns.append(state)
            visit.is_broken = visit.is_broken or not visit.invariant.covers(state, False)
        else:
            self.waiting.setdefault(meeting, []).append(state)

    def count_turns(self, state: State, rank: int) -> None:
        """After a loop, the count of its turns is best said without its variable, as the compiler may say it."""
        for fact in list(state.facts)[-LATEST_FACTS:]:
            if fact.op != "eq":
                continue
            whole = subtract(*fact.args)
            for turns, times in zip(whole.args, whole.detail) if whole.op == "sum" else [(whole, 1)]:
                turns = turns.args[0] if turns.op == "slice" and turns.number == 0 else turns
                if self.loop_ends.get(turns, rank) >= rank:
                    continue
                rest, times = Substitution({turns: turns.like(0)})(whole), wrap(times, whole.width)
                count = resize(binary("udiv", rest if times < 0 else subtract(rest.like(0), rest),
                                      rest.like(abs(times))), 64)
                if self.walk.prover.proves(state.facts, equal(turns, count)):
                    state.change(Substitution({turns: count}))
                    assume(state.facts, equal(turns, count))

    def guess(self, meeting: Meeting, columns: list[State], previous: Invariant | None) -> Recipe:
        self.walk.prover.spend(len(columns) * 4)
        self.has_guessed = True
        return Guesser(self.walk, columns, self.live[meeting[1]], self.used[meeting[0]], previous, self.care).guess()

    def visit(self, meeting: Meeting) -> None:
        entry, *others = columns = self.waiting.pop(meeting)
        if others:
            joined = Invariant(self.walk, entry, self.guess(meeting, columns, None))
            if not all(joined.covers(each, True) for each in columns):
                raise Unknown("no state was found that covers a join")
            entry = joined.state
        invariant = self.made(entry, self.recipes.get(meeting, Recipe()))
        if meeting in self.recipes and not invariant.covers(entry, True):
            invariant = Invariant(self.walk, entry, Recipe())
        self.start(Visit(meeting, entry, invariant, {each: list(states) for each, states in self.waiting.items()}))

    def start(self, visit: Visit) -> None:
        self.visits[visit.meeting] = visit
        if visit.invariant.recipe.strides():
            self.loop_ends[visit.invariant.turns] = self.order[visit.meeting[0]][1]
        self.explore(visit.invariant.state.fork())

    def revise(self, visit: Visit) -> None:
        while self.visits.popitem()[1] is not visit:
            pass
        self.waiting = {each: list(states) for each, states in visit.waiting.items()}
        old = visit.invariant
        for each in visit.returns:
            old.drop_bounds(each, False)
        recipe = self.recipes[visit.meeting] = self.guess(visit.meeting, [visit.entry, *visit.returns], old)
        invariant = self.made(visit.entry, recipe)
        if visit.revisions == MOST_REVISIONS or not invariant.covers(visit.entry, True):
            raise Unknown("no invariant was found for a loop")
        self.start(Visit(visit.meeting, visit.entry, invariant, visit.waiting, visit.revisions + 1))

    def made(self, entry: State, recipe: Recipe) -> Invariant:
        invariant = Invariant(self.walk, entry, recipe)
        return Invariant(self.walk, entry, recipe) if invariant.drop_bounds(entry, True) else invariant
