"""What the solver is asked to show, and what it means for one run to refine another.

The source run is the pattern, and the target its replacement. The two are treated in opposite ways:

- What the source needs in order to be defined is assumed. What the target needs is a goal.
- What the source leaves open, its choices, may take whichever values suit. The target's choices are ordinary
  variables, so a goal has to hold for all of them.
- Where the source gives poison, the target may give anything. Elsewhere it has to give the same bits, and no poison.

Goals are proved one at a time. That is sound only if no two of them pick values for the same choice, and if a choice
that is picked can affect neither the premise nor what the target gives. `make_claim` sees to both.
"""

from dataclasses import dataclass, field
from typing import Iterator

from ..semantics.primitives import Value, reinterpreted
from ..semantics.state import Access, Run, World
from ..semantics.terms import FALSE, TRUE, Term, all_of, any_of, below, equal, join, variables
from .ordering import barrier_demands


@dataclass(frozen=True)
class Goal:
    complaint: str  # if it does not hold
    holds: Term
    witness: Term | None = None  # what the replacement gives: the likeliest value for the pattern's choices


@dataclass
class Claim:
    """Wherever the premise holds, each goal does: for some values of `choices` if it has a witness, else for all."""
    label: str
    premise: Term
    goals: list[Goal]
    choices: set[Term] = field(default_factory=set)
    shown: dict[str, Value] = field(default_factory=dict)
    is_useful: Term = TRUE  # the pattern's value is not all poison


def refinement(complaint: str, wanted: Value, given: Value) -> Iterator[Goal]:
    given = reinterpreted(given, wanted.type)
    for lane, bad, new, new_bad in zip(wanted.lanes, wanted.poison, given.lanes, given.poison):
        yield Goal(complaint, bad | ~new_bad & equal(lane, new), new)


def is_within(inner: Access, outer: Access) -> Term:
    """It compares distances and not ends, so an address that wraps around is no special case."""
    return ~below(outer.size, inner.size) & ~below(outer.size - inner.size, inner.address - outer.address)


def is_same_access(a: Access, b: Access) -> Term:
    return equal(a.address, b.address) & equal(a.size, b.size)


def memory_goals(source: Run, target: Run, ordered_reads: list[Access]) -> Iterator[Goal]:
    """The accesses of a pattern's root may be volatile or atomic, so those have to stay as they are."""
    for read in target.reads:
        yield Goal("it reads a byte that the pattern does not",
                   any_of(is_within(read, each) for each in source.reads + source.writes))
    if ordered_reads:
        is_as_many = len(ordered_reads) == len(target.reads)
        is_same = all_of(map(is_same_access, ordered_reads, target.reads)) if is_as_many else FALSE
        yield Goal("it does not read as the pattern does", is_same)
    if len(source.writes) != len(target.writes):
        yield Goal(f"it writes {len(target.writes)} times, and the pattern {len(source.writes)} times", FALSE)
    for old, new in zip(source.writes, target.writes):
        yield Goal("it writes other bytes than the pattern", is_same_access(old, new))
        if old.size is new.size:  # else the goal above fails
            yield from refinement("it stores another value", old.value, new.value)


def effect_goals(source: Run, target: Run, ordered_reads: list[Access], may_change: list[str]) -> Iterator[Goal]:
    """`may_change` names the states that hold nothing afterwards, unless the pattern puts something there."""
    yield from (Goal(complaint, holds) for complaint, holds in target.needs)
    yield from memory_goals(source, target, ordered_reads)
    yield Goal("control goes elsewhere", equal(source.destination(), target.destination()))
    if target.is_opaque and not source.is_opaque:
        yield Goal("it has an opaque effect, and the pattern has none", FALSE)
    if source.is_opaque and not target.is_opaque:
        yield Goal("it lacks the pattern's opaque effect", FALSE)
    yield from (Goal(complaint, holds) for complaint, holds in barrier_demands(source, target))
    if [(name, len(args)) for name, args in source.events] != [(name, len(args)) for name, args in target.events]:
        yield Goal("its events are not those of the pattern", FALSE)
        return
    for (name, old), (_, new) in zip(source.events, target.events):
        for wanted, given in zip(old, new):
            yield from refinement(f"an operand of the event {name} differs", wanted, given)
    for name in source.world.description.declared.states:
        if name in source.changed or name not in may_change:
            yield from refinement(f"it leaves another value in {name}", source.state(name), target.state(name))


def flag_goals(source: Run, target: Run, complaint: str = "{} differs") -> Iterator[Goal]:
    for name in source.world.description.declared.flags:
        yield from refinement(complaint.format(name), source.state(name), target.state(name))


def joined(goals: list[Goal]) -> Goal:
    if len(goals) == 1:
        return goals[0]
    witnesses = [goal.witness for goal in goals if goal.witness]
    return Goal(goals[0].complaint, all_of(goal.holds for goal in goals), join(witnesses))


def joined_by_choices(goals: list[Goal], choices: set[Term]) -> list[Goal]:
    """Each goal is proved on its own, so those that depend on the same choice have to become one."""
    groups: list[tuple[set[Term], list[Goal]]] = []  # no two share a choice
    for goal in goals:
        used = choices.intersection(variables(goal.holds)) if goal.witness and choices else set()
        apart, linked = [], []
        for group_choices, group_goals in groups:
            if group_choices & used:
                used = used | group_choices
                linked += group_goals
            else:
                apart.append((group_choices, group_goals))
        groups = [*apart, (used, [*linked, goal])]
    return [joined(group_goals) for _, group_goals in groups]


def make_claim(label: str, world: World, source: Run, goals: list[Goal], results: dict[str, Value]) -> Claim:
    """A choice that the guard or the replacement can see is not the prover's to make."""
    premise = all_of([*world.facts, *(holds for _, holds in source.needs)])
    choices = set(source.choices)
    if choices:
        witnesses = [goal.witness for goal in goals if goal.witness]
        choices -= set(variables(premise, *witnesses))
    goals = joined_by_choices([goal for goal in goals if goal.holds is not TRUE], choices)
    reads = {f"memory read {index}": read.value for index, read in enumerate(source.reads)}
    shown = {name: value for name, value in (world.inputs | reads | results).items() if value.lanes}
    return Claim(label, premise, goals, choices, shown)
