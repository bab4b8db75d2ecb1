"""C++ for `combine` and `expand` rules. Their types stay variables, so one copy serves every width."""

from pathlib import Path

from ..language.declarations import Rule
from ..language.description import Description
from ..language.instances import by_priority, instances_at
from ..language.syntax import Call, DescriptionError, Expr, Name
from ..language.values import Ref
from .common import Expressions, PatternTests, in_namespace, in_turn, switch

OPTIMISER_ONLY = "optimise.tess"  # lowering gets the shared rules of all other files


class GraphRule(PatternTests):
    def call(self, call: Call) -> str:
        """The root is not in the graph yet, so questions about it take the node itself."""
        if call.args and isinstance(call.args[0], Ref) and call.args[0].name == "n":
            return f"m.{call.name}(root)"
        return super().call(call)

    def write(self) -> None:
        root = self.instance.pattern
        if root.kind != "op" or not self.instance.result:
            raise DescriptionError("the rule must match an operation and give a value")
        self.check_type(root, "root.type")
        self.match_arguments(root, "root")
        self.finish_tests()
        for action in self.instance.actions:
            of, inputs = self.number(action.type), ", ".join(map(self.number, action.inputs))
            self.bind(action.name, f"builder.constant({of}, {inputs})" if action.callee == "const"
                      else f"builder.make({self.op(action.callee)}, {of}, {{{inputs}}})")
        self.lines.append(f"return {self.number(self.instance.result)};")


def graph_function(description: Description, rules: list[Rule], kind: str, name: str, builder: str) -> list[str]:
    instances = []
    for rule in (rule for rule in rules if rule.kind == kind):
        types: dict[str, Expr] = {each.name: Name(each.name) for each in rule.types}
        instances += instances_at(description, rule, types)
    bodies: dict[str, list[list[str]]] = {}
    for instance in by_priority(instances):
        bodies.setdefault(instance.pattern.op, []).append(GraphRule(description, instance).block())
    lines = []
    for op, body in bodies.items():
        lines += [f"[[gnu::noinline]] static NodeId {kind}_{op}({builder}& builder, const Node& root) {{",
                  "[[maybe_unused]] GraphMatcher m(builder);", *in_turn(body), "return {};", "}"]
    cases = {Expressions(description).op(op): [f"return {kind}_{op}(builder, root);"] for op in bodies}
    numbered = {f"static_cast<unsigned>({label})": body for label, body in cases.items()}
    return [*lines, f"NodeId {name}([[maybe_unused]] {builder}& builder, const Node& root) {{",
            *switch("static_cast<unsigned>(root.op)", numbered), "return {};", "}"]


def graph_rules(description: Description) -> str:
    target = description.target
    suffix = "" if target else "_by_rules"
    rules = [rule for rule in description.declared.rules if Path(rule.place.file).name != OPTIMISER_ONLY]
    body = [line for kind in ("combine", "expand")
            for line in graph_function(description, rules, kind, kind + suffix, "Lowering")]
    header = f"targets/{target}/description.h" if target else "lower/build/legalise.h"
    return in_namespace(f"tessera::{target}" if target else "tessera", ["lower/build/graph_matcher.h", header], body)


def optimiser_rules(description: Description) -> str:
    body = graph_function(description, description.declared.rules, "combine", "combine", "Builder")
    return in_namespace("tessera::optimise", ["optimise/graph_matcher.h"], body)
