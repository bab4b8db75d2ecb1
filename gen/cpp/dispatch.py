"""C++ that finds the rules for a node, by its operation and type, and the table of what is supported."""

from dataclasses import dataclass

from ..language.declarations import Definition
from ..language.description import Description
from ..language.halves import doubled_instance
from ..language.instances import Instance, by_priority, typed_instances
from ..language.syntax import DescriptionError, Int
from ..language.values import VOID, Type
from .common import Expressions, in_namespace, in_turn, switch
from .select import SelectionRule, key_pattern, root_op
from .shapes import Shapes, Use


@dataclass(frozen=True)
class Signature:
    result: str
    name: str
    more: tuple[tuple[str, str], ...] = ()  # the types and names of the parameters after `m` and `n`

    def declaration(self, suffix: str = "", *last: tuple[str, str]) -> str:
        parameters = (("Selector&", "m"), ("NodeId", "n"), *self.more, *last)
        listed = ", ".join(f"[[maybe_unused]] {of} {name}" for of, name in parameters)
        return f"{self.result} {self.name}{suffix}({listed})"

    def call(self, suffix: str, *last: str) -> str:
        return f"{self.name}{suffix}({', '.join(['m', 'n', *(name for _, name in self.more), *last])})"


def matcher_signature(matcher: Definition) -> Signature:
    if matcher.keyword == "pattern":
        return Signature("bool", f"match_{matcher.name}", (("i64", "space"), ("Operand*", "out")))
    result = "i64" if str(matcher.result) == "imm" else "Operand"
    return Signature(result, f"step_{matcher.name}", (("bool", "sole"),))


@dataclass(frozen=True)
class Key:
    """Which nodes an instance is tried on. No node has two keys, since `key_pattern` goes by the root's type."""
    op: str
    on_root: bool  # whether `type` is the node's own, or its first operand's
    type: int


class Selection:
    def __init__(self, description: Description) -> None:
        self.description = description
        self.names = Expressions(description)
        written = typed_instances(description, "rule")
        self.doubles = [(each, doubled_instance(description, each)) for each in written]
        self.rules = by_priority(written + [double for _, double in self.doubles if double])
        self.matchers = [each for each in description.declared.matchers.values() if each.keyword != "choice"]

    def label(self, op: str) -> str:
        return f"static_cast<unsigned>({self.names.op(op)})"

    def attempts(self, instances: list[Instance], matcher: Definition | None) -> list[str]:
        return in_turn([SelectionRule(self.description, each, matcher).block() for each in instances])

    def function(self, signature: Signature, instances: list[Instance], matcher: Definition | None,
                 otherwise: str) -> list[str]:
        """Two switches, which lead to a function for each shape. `otherwise` is its value if no instance applies."""
        keyed: dict[Key, list[Instance]] = {}
        for instance in instances:
            if isinstance((key := key_pattern(instance.pattern)).type, Type):
                keyed.setdefault(Key(root_op(instance.pattern), key is instance.pattern, key.type.raw),
                                 []).append(instance)
        shapes = Shapes(f"k_{signature.name}", [self.attempts(group, matcher) for group in keyed.values()])
        has_row = {use.shape for use in shapes.uses if use.row is not None}
        lines = shapes.table()
        for number, body in enumerate(shapes.bodies):
            row = [("const u32*", "k")] * (number in has_row)
            lines += [f"[[gnu::noinline]] static {signature.declaration(f'_{number}', *row)} {{", body,
                      f"return {otherwise};", "}"]

        def call(use: Use) -> list[str]:
            row = [f"{shapes.rows.name}.data() + {use.row}"] * (use.row is not None)
            return [f"return {signature.call(f'_{use.shape}', *row)};"]

        by_op: dict[str, dict[bool, dict[str, list[str]]]] = {}
        for each, use in zip(keyed, shapes.uses):
            by_op.setdefault(each.op, {True: {}, False: {}})[each.on_root][str(each.type)] = call(use)
        subjects = {True: "m[n].type.raw()", False: "m[m.first_operand(n)].type.raw()"}
        cases = {self.label(op): [line for on_root, by_type in groups.items() if by_type
                                  for line in switch(subjects[on_root], by_type)]
                 for op, groups in by_op.items()}
        return [*lines, f"{signature.declaration()} {{", *switch("static_cast<unsigned>(m[n].op)", cases),
                f"return {otherwise};", "}"]

    def matcher_functions(self, matcher: Definition) -> list[str]:
        instances = typed_instances(self.description, matcher.name)
        instances = by_priority(instances) if matcher.keyword == "step" else instances
        for_any = [each for each in instances if not root_op(each.pattern)]
        if not any(each.guard == Int(1) for each in for_any):
            raise DescriptionError(f"{matcher.place}: {matcher.name} needs a case that matches anything")
        signature = matcher_signature(matcher)
        for_one = [each for each in instances if root_op(each.pattern)]
        return [f"[[gnu::noinline]] static {signature.declaration('_any')} {{", *self.attempts(for_any, matcher),
                "__builtin_unreachable();", "}", *self.function(signature, for_one, matcher, signature.call("_any"))]

    def test_function(self, name: str, instances: list[Instance]) -> list[str]:
        """Whether one of them has these types, and its features."""
        tests: dict[str, dict[str, None]] = {}
        for instance in instances:
            root = instance.pattern
            operand = root.args[0].type if root.args else VOID
            parts = [f"result == {self.names.number(root.type)}", f"operand == {self.names.number(operand)}"]
            parts += [f"(features & feature::{name}) != 0" for name in instance.features]
            tests.setdefault(self.label(root_op(root)), {})[f"({' && '.join(parts)})"] = None
        cases = {label: [f"return {' || '.join(ways)};"] for label, ways in tests.items()}
        return [f"bool {name}(Op op, [[maybe_unused]] Type result, [[maybe_unused]] Type operand,",
                "[[maybe_unused]] Features features) {",
                *switch("static_cast<unsigned>(op)", cases), "return false;", "}"]

    def by_halves(self) -> list[Instance]:
        """The doubles of those operations that have one for each rule that folds no other operation."""
        plain = [(each.pattern, double) for each, double in self.doubles
                 if all(arg.kind != "op" for arg in each.pattern.args)]
        lacking = {(root.op, root.op_types) for root, double in plain if not double}
        return [double for root, double in plain if double and (root.op, root.op_types) not in lacking]

    def files(self) -> dict[str, str]:
        steps = [f"{matcher_signature(each).declaration()};" for each in self.matchers if each.keyword == "step"]
        bodies = {
            "select.cpp": self.function(Signature("bool", "select"), self.rules, None, "false"),
            "matchers.cpp": [*(line for matcher in self.matchers for line in self.matcher_functions(matcher)),
                             *self.test_function("works_by_halves", self.by_halves()),
                             *self.test_function("supports", [each for each in self.rules if each.is_total])],
        }
        target = self.description.target
        includes = ["select/selector.h", f"targets/{target}/description.h"]
        return {name: in_namespace(f"tessera::{target}", includes, steps + body) for name, body in bodies.items()}
