"""What a replacement owes to a pattern's atomic accesses and barriers.

A barrier is a set of orders: `load_store`, say, keeps each earlier load before each later store. One that is part of
an instruction stands on both sides of that instruction's accesses. The target's `kept_orders` hold with no barrier.

An atomic access has a strength. An `acquiring` read stays before all that follows it, and a `releasing` write after
all that came before. A `sequenced` write also stays before every later sequenced read. Code from all compilers has to
agree on which of the two sees to that. It is the write, by a barrier, unless the target says `sequenced_by_loads`: a
releasing write is then enough, and the read has to wait for it, as the target's acquiring reads do.
"""

from ..language.syntax import Int, Name
from ..semantics.state import Access, Run
from ..semantics.terms import FALSE, Term, constant, equal, nonzero

Demand = tuple[str, Term]  # a complaint, and what has to hold


def bits(run: Run, *names: str) -> Term:
    return constant(sum(run.world.description.number(Name(name), {}) for name in names), 64)


def includes(whole: Term, part: Term) -> Term:
    return equal(whole & part, part)


def orders(run: Run, steps: range) -> Term:
    """Those that hold by the barriers of these steps."""
    kept = constant(run.world.description.number(run.world.macro("kept_orders") or Int(0), {}), 64)
    for at, barrier in run.barriers:
        if at in steps:
            kept |= barrier
    return kept


def access_demands(target: Run, wanted: Access, given: Access, is_read: bool, by_loads: Term) -> list[Demand]:
    if wanted.strength is None:
        return []
    if given.strength is None:
        return [("its access is not atomic", FALSE)]
    before, after = orders(target, range(given.step + 1)), orders(target, range(given.step, target.step + 1))
    own = bits(target, "acquiring" if is_read else "releasing")
    is_wanted, is_given = nonzero(wanted.strength & own), nonzero(given.strength & own)
    is_sequenced, store_load = nonzero(wanted.strength & bits(target, "sequenced")), bits(target, "store_load")
    if is_read:
        is_fenced = includes(after, bits(target, "load_load", "load_store"))
        return [("a later access may pass its load", ~is_wanted | is_given | is_fenced),
                ("its load may pass a sequential store",
                 ~(is_sequenced & by_loads) | is_given | includes(before, store_load))]
    is_fenced = includes(before, bits(target, "load_store", "store_store"))
    return [("its store may pass an earlier access", ~is_wanted | is_given | is_fenced),
            ("a sequential load may pass its store", ~is_sequenced | is_given & by_loads | includes(after, store_load))]


def atomic_demands(source: Run, target: Run, by_loads: Term) -> list[Demand]:
    """Other goals see to it that the two sides' accesses correspond, in order."""
    reads, writes = list(zip(source.reads, target.reads)), list(zip(source.writes, target.writes))
    demands = []
    for wanted, given in reads:
        demands += access_demands(target, wanted, given, is_read=True, by_loads=by_loads)
    for wanted, given in writes:
        demands += access_demands(target, wanted, given, is_read=False, by_loads=by_loads)
    atomic_steps = {given.step for wanted, given in reads + writes if wanted.strength is not None}
    if len(atomic_steps) > 1:
        demands.append(("its load and its store are not one atomic access", FALSE))
    return demands


def barrier_demands(source: Run, target: Run) -> list[Demand]:
    kept = orders(target, range(target.step + 1))
    return [("it lacks a barrier of the pattern", includes(kept, barrier)) for _, barrier in source.barriers]
