"""Guesses at facts about the count of a loop's turns. Nothing here is trusted: those that fail are dropped.

The compiler may test another variable than the IR does, or keep a wider one. That is right only because the loop ends
before anything wraps round, which takes such a fact to show.
"""

from typing import Iterator, Mapping

from ..language.values import wrap
from .bits import (Bits, add, constant, either, equal, invert, less, lowest_one, multiply, plus, resize, shifted,
                   sign_resize, subtract, variable)
from .flow import is_pure
from .lockstep import Lockstep
from .source import Source
from .state import State, plain
from .traversal import Substitution, atoms

Name = tuple[str, int, int]
ORDERS = frozenset(("ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"))
MOST_STEPS = 4  # between a lane and a comparison


def always_adds(source: Source, state: State, phi: int, lane: int) -> Bits | None:
    """What some edge adds to a lane of a phi, whatever its value. The other values are as in `state`."""
    if source.nodes[phi].op != "phi":
        return None
    scratch, old = state.fork(), state.values[phi]
    scratch.values = {node: value for node, value in state.values.items() if not is_pure(source.nodes[node])}
    scratch.values[phi] = new = plain(*(variable("any", each.width) for each in old.lanes))
    for arg in source.phi_args[phi]:
        if is_known(source, scratch, arg):
            step = subtract(source.value(scratch, arg).lanes[lane], new.lanes[lane])
            if atoms(step).isdisjoint(new.lanes) and step is not step.like(0):
                return step
    return None


def is_known(source: Source, state: State, number: int) -> bool:
    node = source.nodes[number]
    return number in state.values or (is_pure(node) and all(is_known(source, state, arg) for arg in node.args))


def comparisons(walk: Lockstep, state: State, lanes: Mapping[tuple[int, int], Bits]) -> Iterator[int]:
    """Those that depend on a lane, and on nothing that is still to come."""
    nodes = walk.source.nodes

    reached = {node for node, _ in lanes}
    for _ in range(MOST_STEPS):
        reached |= {user for each in reached for user in walk.source.users[each] if is_pure(nodes[user])}
    return (each for each in sorted(reached) if nodes[each].op in ("eq", "ne", *ORDERS)
            and is_known(walk.source, state, each))


def guess_bounds(walk: Lockstep, state: State, strides: Mapping[tuple[int, int], Bits],
                 turns: Bits) -> Iterator[tuple[Name, Bits]]:
    scratch = state.fork()
    at_start, before = Substitution({turns: turns.like(0)}), Substitution({turns: plus(turns, -1)})
    for (node, lane), stride in strides.items():
        now = state.values[node].lanes[lane] if node in state.values else stride
        if stride.op == "const" and now.width < walk.places.bits and now is not stride:
            for name, extend in (("signed", sign_resize), ("unsigned", resize)):
                wide = add(extend(at_start(now), 64), multiply(turns, sign_resize(stride, 64)))
                yield (name, node, lane), equal(extend(now, 64), wide)
    for number in comparisons(walk, scratch, strides):
        test = walk.source.nodes[number]
        holds = walk.source.value(scratch, number).lanes[0]
        if test.op in ORDERS:
            for opposite, each in enumerate((holds, invert(holds)) if turns in atoms(holds) else ()):
                yield ("has held", number, opposite), either(equal(turns, turns.like(0)), before(each))
            continue
        distance = subtract(*(walk.source.value(scratch, arg).lanes[0] for arg in test.args))
        step = subtract(distance, before(distance))
        size = abs(wrap(step.number, step.width))
        if step.op == "const" and size.bit_count() == 1:
            left = (at_start(distance) if wrap(step.number, step.width) < 0
                    else subtract(step.like(0), at_start(distance)))
            yield ("count", number, 0), invert(less("ult", resize(shifted("lshr", left, lowest_one(size)), 64), turns))
        elif step.op == at_start(distance).op == "const" and size:
            count = constant(abs(wrap(at_start(distance).number, step.width)) // size, 64)
            yield ("count", number, 0), invert(less("ult", count, turns))
