"""What is known on a path, and asking the solver what follows from it.

Only `unsat` proves anything, and it stays true when facts are left out or operations are made unknown functions. So a
question is first put with few facts, with each loaded byte an unknown, and with no meaning for products, quotients and
floats. Only an answer to the whole question, with nothing left out, is a counterexample.
"""

import hashlib
from typing import Any, Iterable, Sequence

from ..language.values import wrap
from ..prove.solver import FLOAT_TACTIC, Answer, Solver, float_text, literal
from ..semantics import terms
from .bits import FALSE, TRUE, Bits, both, complemented, constant, either, equal, invert, part, resize, subtract
from .memory import Memories
from .record import Unknown
from .traversal import Fixing, atoms, in_order, is_load, loaded_bytes

STEPS, HARD_STEPS = 1_000_000, 4_000_000
STEPS_FOR_EFFORT = 2000
HARD_OPS = frozenset(("mul", "udiv", "sdiv", *terms.FLOAT_OPS))
BLASTING = "(then simplify propagate-values solve-eqs elim-uncnstr simplify bit-blast sat)"
FEW_TERMS, MOST_TERMS = 40, 20_000
COUNT_BITS = 7
MOST_ADDERS = 3 * 64 * 64  # in all products and quotients of a question that gives them their meanings
Facts = dict[Bits, None]  # a set that keeps its order


def assume(facts: Facts, condition: Bits) -> None:
    if condition is not TRUE:
        facts.update(dict.fromkeys(condition.args if condition.op == "and" else (condition,)))


def evident(facts: Facts, condition: Bits) -> bool:
    if condition is TRUE or condition in facts:
        return True
    if condition.op == "and":
        return all(evident(facts, each) for each in condition.args)
    opposite = complemented(condition)
    return bool(opposite and opposite.op == "and" and any(evident(facts, invert(each)) for each in opposite.args))


class Query:
    """Whether all `claims` can hold, for every value of the `bound` variables. The text keeps no variable's name."""

    def __init__(self, claims: Sequence[Bits], is_exact: bool, shown: Sequence[Bits] = (),
                 bound: Sequence[Bits] = ()) -> None:
        self.is_exact, self.bound = is_exact, bound
        self.names: dict[Any, str] = {}
        self.declarations: list[str] = []
        self.has_functions = self.has_floats = False
        order = in_order([*claims, *shown])
        if len(order) > MOST_TERMS:
            raise Unknown("a question is too large")
        self.adders = sum(a.width ** 2 for a in order if a.op in ("mul", "udiv", "sdiv") and is_exact)
        lets: list[str] = []
        for a in order:
            text = self.text_of(a)
            self.names[a] = text if a.op == "const" else f"e{len(lets)}"
            lets += [f"(let (({self.names[a]} {text}))\n"] * (a.op != "const")
        varying = set(bound)
        varying.update(a for a in order if not varying.isdisjoint(a.args))
        self.free = {f"t{index}": each for index, each in enumerate(dict.fromkeys(shown)) if each not in varying}
        self.declarations += [f"(declare-const {name} (_ BitVec {a.width}))\n" for name, a in self.free.items()]
        holds = [*(f"(= {self.names[each]} #b1)" for each in claims),
                 *(f"(= {name} {self.names[a]})" for name, a in self.free.items())]
        body = f"{''.join(lets)}(and true {' '.join(holds)}){')' * len(lets)}"
        # Each decides some that the other cannot.
        bit_tactic = BLASTING if is_exact or len(order) < FEW_TERMS else "qfbv"
        tactic = FLOAT_TACTIC if self.has_floats else bit_tactic
        if self.has_functions:
            tactic = f"(if is-qfbv {bit_tactic} (or-else {tactic} smt))"
            tactic = f"(then simplify propagate-values solve-eqs ackermannize_bv {tactic})"
        if quantified := " ".join(f"(b{index} (_ BitVec {a.width}))" for index, a in enumerate(bound)):
            body, tactic = f"(forall ({quantified}) {body})", "(then simplify smt)"
        self.text = f"{''.join(self.declarations)}(assert {body})\n(check-sat-using {tactic})\n"
        self.hash = hashlib.sha256(self.text.encode()).hexdigest()[:24]

    def declared(self, key: Any, width: int, args: Iterable[Bits] = ()) -> str:
        if key not in self.names:
            self.names[key] = f"u{len(self.declarations)}"
            sorts = " ".join(f"(_ BitVec {arg.width})" for arg in args)
            self.declarations.append(f"(declare-fun {self.names[key]} ({sorts}) (_ BitVec {width}))\n")
        return self.names[key]

    def text_of(self, a: Bits) -> str:
        op, width = a.op, a.width
        if op == "const":
            return literal(a.number, width)
        if a in self.bound:
            return f"b{self.bound.index(a)}"
        if op == "var":
            name = self.declared((a,), width - a.number)
            return f"(concat {name} {literal(0, a.number)})" if a.number else name
        if is_load(a):
            content = nested("concat", [self.declared((a.args[0], each), 8) for each in loaded_bytes(a)][::-1])
            return f"((_ extract {a.number % 8 + width - 1} {a.number % 8}) {content})"
        args = [self.names[arg] for arg in a.args]
        if op == "eq" and a.args[0].op == "sum" and a.args[1].op == "const":
            return self.balanced(*a.args)
        if op == "apply" or (op in HARD_OPS and not self.is_exact):
            self.has_functions = True
            name = self.declared((op, width, a.number, a.detail, *(arg.width for arg in a.args)), width, a.args)
            return f"({name} {' '.join(args)})" if args else name
        if op in terms.FLOAT_OPS:
            self.has_floats = True
            return float_text(terms.Term(op, width, tuple(terms.variable("", arg.width) for arg in a.args), 0,
                                         a.detail), args)
        return bit_text(a, args)

    def balanced(self, total: Bits, number: Bits) -> str:
        """Their equality, with no subtraction: the solver then sees when the two sides agree bit by bit."""
        width, sides = total.width, (list[str](), list[str]())
        for arg, factor in zip(total.args, total.detail):
            sides[wrap(factor, width) < 0].append(times(self.names[arg], abs(wrap(factor, width)), width))
        if rest := subtract(number, number.like(total.number)).number:
            sides[1].append(literal(rest, width))
        return f"(ite (= {' '.join(nested('bvadd', each or [literal(0, width)]) for each in sides)}) #b1 #b0)"


def nested(function: str, args: list[str]) -> str:
    return f"({function} {' '.join(args)})" if len(args) > 1 else args[0]


def bit_text(a: Bits, args: list[str]) -> str:
    op, width = a.op, a.width
    if op == "sum":
        return nested("bvadd", [*(times(arg, factor, width) for arg, factor in zip(args, a.detail)),
                                *[literal(a.number, width)] * bool(a.number)])
    if op == "slice":
        return f"((_ extract {a.number + width - 1} {a.number}) {args[0]})"
    if op == "join":
        return nested("concat", args[::-1])
    if op == "fill":
        return f"((_ repeat {width}) {args[0]})"
    if op == "ite":
        return f"(ite (= {args[0]} #b1) {args[1]} {args[2]})"
    if width == 1 and op in ("and", "xor"):  # as logic, in which the solver finds equations
        return f"(ite ({op} {' '.join(f'(= {arg} #b1)' for arg in args)}) #b1 #b0)"
    text = nested("=" if op == "eq" else f"bv{op}", args)
    return f"(ite {text} #b1 #b0)" if op in terms.COMPARISONS else text


def times(arg: str, factor: int, width: int) -> str:
    if factor > 1 << width - 1:
        return f"(bvneg {times(arg, (1 << width) - factor, width)})"
    return arg if factor == 1 else f"(bvmul {literal(factor, width)} {arg})"


def related(facts: Facts, goal: Bits) -> list[list[Bits]]:
    """Ever more of the facts: those about nothing but what the goal is about, their neighbours, and so on."""
    subjects = set(atoms(goal))
    rings = [[fact for fact in facts if atoms(fact) <= subjects]]
    for _ in range(3):
        ring = [fact for fact in facts if not subjects.isdisjoint(atoms(fact))]
        if len(ring) > len(rings[-1]):
            rings.append(ring)
        subjects.update(*map(atoms, ring))
    return rings if len(rings) < 3 else [rings[0], rings[1], rings[-1]]


class Prover:
    """For one function. It gives up after a fixed effort, so that a verdict does not depend on the machine's load."""

    def __init__(self, solver: Solver, memories: Memories, effort: int) -> None:
        self.solver, self.memories, self.effort = solver, memories, effort
        self.answers: dict[tuple[Any, ...], str] = {}

    def spend(self, effort: int) -> None:
        self.effort -= effort
        if self.effort < 0:
            raise Unknown("it takes too much work")

    def ask(self, query: Query, steps: int) -> Answer:
        if query.adders > MOST_ADDERS and not query.free:
            return Answer("unknown")
        self.solver.known.clear()  # an answer costs the same, whichever function asked first
        before = self.solver.steps_taken()
        answer = self.solver.ask(query, steps, wants_model=bool(query.free))
        taken = steps if answer.verdict == "unknown" else self.solver.steps_taken() - before
        self.spend(10 + len(query.text) // 200 + taken // STEPS_FOR_EFFORT)
        return answer

    def cannot_hold(self, claims: Sequence[Bits], is_exact: bool = False) -> bool:
        if (key := (is_exact, *claims)) not in self.answers:
            self.answers[key] = self.ask(Query(claims, is_exact), HARD_STEPS if is_exact else STEPS).verdict
        return self.answers[key] == "unsat"

    def proves(self, facts: Facts, goal: Bits) -> bool:
        if evident(facts, goal):
            return True
        if goal is FALSE:
            return False
        return any(self.cannot_hold([*ring, invert(goal)]) for ring in related(facts, goal))

    def proves_at_length(self, facts: Facts, goal: Bits) -> bool:
        """With the meanings of all operations, and then those of loads too."""
        if self.proves(facts, goal) or self.proves_for_each_count(facts, goal):
            return True
        claims = [*related(facts, goal)[-1], invert(goal)]
        is_hard = self.answers.get((False, *claims)) == "unknown" or any(a.op in HARD_OPS for a in in_order([goal]))
        if is_hard and self.cannot_hold(claims, is_exact=True):
            return True
        if self.is_impossible(facts):
            return True
        expanded = [self.memories.expanded(each, is_alone=False) for each in claims]
        return expanded != claims and both(*expanded) is not TRUE and self.cannot_hold(expanded)

    def proves_for_each_count(self, facts: Facts, goal: Bits) -> bool:
        """Wide shifts are hard for the solver, but not once the low bits of their count are known."""
        counts = (a.args[1] for a in in_order([goal]) if a.op in ("shl", "lshr", "ashr"))
        leaves = [a for a in in_order(counts) if a.op == "var" or is_load(a)]
        wholes = {a.args[0] if a.args else a for a in leaves}
        if len(wholes) != 1:
            return False
        whole, low = wholes.pop(), min(a.number if a.args else 0 for a in leaves)
        count = part(whole, low, max((a.number if a.args else 0) + a.width for a in leaves) - low)
        width = min(COUNT_BITS, count.width)
        is_small = equal(resize(part(count, 0, width), count.width), count)
        fixed = count.width if self.proves(facts, either(is_small, goal)) else width
        self.spend(1 << width)
        return all(self.proves(facts, Fixing(whole, low, constant(each, fixed))(goal)) for each in range(1 << width))

    def is_impossible(self, facts: Facts) -> bool:
        return FALSE in facts or self.cannot_hold(list(facts))
