"""The left side of an instance: the values of its nodes, and what its guard's questions tell about them.

The guard becomes a fact, so a question must tell no more here than the engine's answer does. Each answer is a new
variable. It is tied to values only in the direction that the engine promises: a bit in `zeros(x)` is clear in x, but a
clear bit need not be in `zeros(x)`; one node has one value, but equal values need not be one node.

Only scalars are ever poison here. An operation that would give a poison lane gives any bits in that lane, so rules may
regroup a vector's lanes without spreading poison among them.
"""

from dataclasses import dataclass

from ..language.instances import Instance
from ..language.patterns import Pattern
from ..language.syntax import Call, DescriptionError, Expr, Field, Name, operands_of
from ..language.values import Ref, Type
from ..semantics.machine import PART_QUESTIONS, SLOT, SYMBOL, Part, is_aligned, record_meaning
from ..semantics.meaning import NODE_FLAGS, Interpreter, is_well_typed
from ..semantics.primitives import Value, as_signed, number
from ..semantics.state import Access, Run
from ..semantics.terms import FALSE, TRUE, Term, all_of, below, constant, equal, resize, sign_resize, variable
from .promise import Promise
from .type_samples import expressions

# The engine's answers to these say nothing about values.
FREE_QUESTIONS = ("one_use", "cheap", "paired", "has", "is_legal", "supports", "min_size", "opt_size", "is_test",
                  "carried", "non_temporal", "in_loop")
FREE_NUMBERS = ("uses", "ordering")


class CannotMatch(Exception):
    """No graph has this pattern at these types."""


@dataclass
class Record:
    """What a named `pattern` gives. Its parts are tied to its value only if the rule looks at them."""
    name: str
    value: Term
    parts: dict[str, Part] | None = None


class Matched(Interpreter):
    def __init__(self, run: Run, instance: Instance, leaves_may_be_poison: bool) -> None:
        super().__init__(run, {"space": number(run.world.space)}, instance.types)
        self.instance, self.leaves_may_be_poison = instance, leaves_may_be_poison
        self.scope["ordering"] = number(variable("ordering(n)", 32))
        self.asked = {part.name for part in expressions(instance) if isinstance(part, Call)}
        self.patterns = {node.name: node for node in instance.pattern.nodes()}
        self.aliases: dict[str, str] = {}  # of leaves that the pattern names twice
        self.nodes: dict[str, Value] = {}
        self.reads: dict[str, list[Access]] = {}
        self.parts: dict[str, Part] = {}
        self.records: dict[str, Record] = {}
        self.numbers: dict[str, Value] = {}
        for test in operands_of("&&", instance.guard):
            if isinstance(test, Call) and test.name == "==" and all(map(self.is_node, test.args)):
                self.unify(*(self.patterns[self.original(str(arg))] for arg in test.args))
        self.root = self.node("n")
        run.commit()
        self.world.facts.append(self.holds(instance.guard))

    def is_node(self, expr: Expr) -> bool:
        return isinstance(expr, Ref) and expr.sort == "node" and expr.name in self.patterns

    def original(self, name: str) -> str:
        return self.original(self.aliases[name]) if name in self.aliases else name

    def unify(self, a: Pattern, b: Pattern) -> None:
        if a.type != b.type:
            raise CannotMatch
        for leaf, other in ((b, a), (a, b)):
            if leaf.kind == "any" and leaf is not other:
                self.aliases[leaf.name] = other.name
                return

    def node(self, name: str) -> Value:
        name = self.original(name)
        if name not in self.nodes:
            self.nodes[name] = self.match(self.patterns[name])
        return self.nodes[name]

    def match(self, node: Pattern) -> Value:
        of = self.description.type(node.type, {})
        if node.kind == "op":
            return self.match_operation(node)
        if node.kind in ("const", "equals"):
            return self.match_constant(node, of)
        value = self.world.input(node.name, of, self.leaves_may_be_poison and not of.lanes)
        if node.kind in ("sym", "slot"):
            self.parts[f"{node.name}_"] = Part(resize(value.bits, 64), variable(f"{node.name} offset", 64),
                                               constant(SYMBOL if node.kind == "sym" else SLOT, 8))
        elif node.kind == "named":
            self.match_named(node, value)
        return value

    def match_operation(self, node: Pattern) -> Value:
        if not is_well_typed(self.description, node.op, node.op_types):
            raise CannotMatch
        args = [self.node(arg.name) for arg in node.args]
        earlier = len(self.run.reads)
        value = self.apply(node.op, node.op_types, args, {flag: self.flag(flag, node.name) for flag in NODE_FLAGS})
        self.reads[node.name] = self.run.reads[earlier:]
        return self.run.frozen(value) if value.type.lanes and node is not self.instance.pattern else value

    def flag(self, flag: str, node: str) -> Term:
        """A flag that the rule nowhere asks about can only add poison, so the hardest case is that it is clear."""
        return variable(f"{flag}({self.original(node)})", 1) if flag in self.asked else FALSE

    def match_constant(self, node: Pattern, of: Type) -> Value:
        if of.bits > 64:
            raise CannotMatch
        element = Type(of.kind, of.bits)
        lane = self.typed(node.value, element) if node.value else self.world.input(node.name, element)
        self.numbers[f"{node.name}_"] = number(sign_resize(lane.bits, 64))
        return self.coerced(lane, of)

    def match_named(self, node: Pattern, value: Value) -> None:
        matcher = self.declared.matchers[node.op]
        result = variable(f"{node.name} operand", 64)
        promise = Promise(self.run, matcher, value, {"result": self.world.as_pointer(result)})
        self.records[f"{node.name}_"] = Record(str(matcher.result), resize(promise.rely()["result"].bits, 64))

    def bound(self, name: str) -> None:
        """Makes sure that what a pattern binds under this name exists."""
        if name.removesuffix("_") in self.patterns:
            self.node(name.removesuffix("_"))

    def record_parts(self, name: str) -> dict[str, Part]:
        record = self.records[name]
        if record.parts is None:
            record.parts = {}
            for each in self.declared.records[record.name].params:
                stem = f"{name}.{each.name}"
                record.parts[each.name] = Part(variable(f"{stem} value", 64), variable(f"{stem} offset", 64),
                                               variable(f"{stem} kind", 8))
            value, is_valid = record_meaning(self.run, record.name, record.parts)
            self.world.facts += [equal(value, record.value), is_valid]
        return record.parts

    def part(self, expr: Expr) -> Part | None:
        if isinstance(expr, Field) and str(expr.base) in self.records:
            return self.record_parts(str(expr.base))[expr.name]
        return self.parts.get(expr.name) if isinstance(expr, Ref) else None

    def leaf(self, expr: Expr) -> Value:
        name = str(expr)
        self.bound(name)
        if part := self.part(expr):
            return number(part.offset)
        if self.is_node(expr):
            return self.node(name)
        if name in self.numbers:
            return self.numbers[name]
        return number(variable(name, 1)) if name in FREE_QUESTIONS else super().leaf(expr)

    def call(self, call: Call, expected: Type | None) -> Value:
        name, subject = call.name, call.args[0] if call.args else Name("")
        if name in FREE_QUESTIONS or name in FREE_NUMBERS:
            return number(variable(str(call), 1 if name in FREE_QUESTIONS else 32))
        if name in PART_QUESTIONS:
            return (self.part(subject) or Part(constant(0, 64), constant(0, 64))).answer(call, self.world)
        if not self.is_node(subject):
            return super().call(call, expected)
        if name in NODE_FLAGS:
            return number(self.flag(name, str(subject)))
        if name in ("==", "!="):
            return number(self.is_same_node(*map(str, call.args)) ^ constant(name == "!=", 1))
        if name in ("zeros", "ones", "sign_bits"):
            return self.known_bits(name, self.original(str(subject)))
        if name == "is_constant":
            is_sure = self.patterns[self.original(str(subject))].kind in ("const", "equals")
            return number(TRUE if is_sure else variable(str(call), 1))
        if name == "aligned":
            return number(self.is_aligned(str(subject), self.description.number(call.args[1], {})))
        raise DescriptionError(f"{name} cannot be asked of a node")

    def is_same_node(self, first: str, second: str) -> Term:
        a, b = self.node(first), self.node(second)
        if self.original(first) == self.original(second) or a.type != b.type:
            return constant(a.type == b.type, 1)
        same = variable(f"{first} is {second}", 1)
        self.world.facts.append(~same | all_of(map(equal, a.lanes + a.poison, b.lanes + b.poison)))
        return same

    def is_aligned(self, node: str, alignment: int) -> Term:
        answer = variable(f"aligned({node}, {alignment})", 1)
        if self.patterns[node].kind == "sym":
            self.world.facts.append(~answer | is_aligned(self.node(node).bits, alignment))
            return answer
        accesses = self.reads[node] + (self.run.writes if node == "n" else [])
        self.world.facts += [~answer | is_aligned(access.address, alignment) for access in accesses]
        return answer

    def known_bits(self, question: str, node: str) -> Value:
        """The analysis knows only of scalar integers, and may say anything about poison."""
        value = self.node(node)
        if value.type.kind != "i" or value.type.lanes or value.type.bits > 64:
            return number(question == "sign_bits")
        bits = value.bits
        answer = self.world.input(f"{question}({node})", value.type).bits
        if question == "sign_bits":
            self.world.facts.append(below(answer - bits.like(1), bits.like(bits.width)))
            is_true = equal(as_signed(bits, bits.like(bits.width + 1) - answer), bits)
        else:
            is_true = equal(answer & (bits if question == "zeros" else ~bits), bits.like(0))
        self.world.facts.append(value.poison[0] | is_true)
        return number(answer)
