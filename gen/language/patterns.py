"""Expands a rule's left side into typed trees: one for each case of its choices and each order of its operands."""

import itertools
from dataclasses import dataclass, field, replace
from typing import Iterator

from .declarations import Definition
from .description import Description
from .syntax import Call, DescriptionError, Expr, Int, Name
from .values import VOID, Ref, conjunction


@dataclass(frozen=True)
class Pattern:
    """One node of a tree. Its value is Ref(name, "node"), and what it binds is Ref(name + "_", ...)."""
    name: str
    type: Expr
    kind: str = "any"  # any, op, const, equals, sym, slot or named
    op: str = ""  # the operation, or the `pattern` that is named
    args: tuple["Pattern", ...] = ()
    op_types: tuple[tuple[str, Expr], ...] = ()
    value: Expr | None = None  # for equals
    shared: bool = False
    checks_type: bool = True  # false where the parent's type settles this one's

    def nodes(self) -> Iterator["Pattern"]:
        yield self
        for arg in self.args:
            yield from arg.nodes()

    @property
    def ref(self) -> Ref:
        return Ref(self.name, "node", self.type)

    @property
    def weight(self) -> int:
        """Heavier patterns are tried first."""
        return sum({"op": 2, "const": 3, "equals": 4, "sym": 3, "slot": 3}.get(node.kind, 0) for node in self.nodes())


@dataclass(frozen=True)
class Match:
    pattern: Pattern
    bindings: dict[str, Expr] = field(default_factory=dict)
    guard: Expr = Int(1)  # from choices, and from names that occur twice


def joined(pattern: Pattern, *matches: Match, **bound: Expr) -> Match:
    bindings: dict[str, Expr] = {}
    guards = [match.guard for match in matches]
    for name, value in itertools.chain(*(match.bindings.items() for match in matches), bound.items()):
        if name != "_" and bindings.setdefault(name, value) != value:
            guards.append(Call("==", (bindings[name], value)))
    return Match(pattern, bindings, conjunction(*guards))


def infer_types(description: Description, op: Definition, call: Call, known: dict[str, Expr],
                context: dict[str, Expr]) -> dict[str, Expr]:
    """An operation's type parameters: as written, else as `known`, else its default, else the rule's of that name."""
    types = known | {parameter.name: description.fold(each, context) for parameter, each in zip(op.types, call.types)}
    for parameter in op.types:
        if parameter.name in types:
            continue
        if parameter.default:
            types[parameter.name] = description.fold(parameter.default, types)
        elif parameter.name in context:
            types[parameter.name] = context[parameter.name]
        else:
            raise DescriptionError(f"cannot tell the type {parameter.name} of {call}")
    return types


class Expander:
    def __init__(self, description: Description) -> None:
        self.description = description

    def expand(self, expr: Expr, types: dict[str, Expr], expected: Expr | None, name: str = "n",
               access: str = "") -> list[Match]:
        """`access` names the memory node whose operand this is."""
        node = Pattern(name, expected or VOID)
        if isinstance(expr, Name) and isinstance(self.description.fold(expr, {}), Int):
            expr = Call("{}", (expr,))
        if isinstance(expr, Name):
            return [joined(node, **{expr.name: node.ref})]
        if not isinstance(expr, Call) or expr.name in ("neg", "{}"):
            value = expr.args[0] if isinstance(expr, Call) and expr.name == "{}" else expr
            return [Match(replace(node, kind="equals", value=self.description.fold(value, types)))]
        if expr.name.startswith("bind_"):
            kind = expr.name.removeprefix("bind_")
            bound = Ref(f"{name}_", "imm" if kind == "const" else kind, node.type)
            return [joined(replace(node, kind=kind), **{str(expr.args[0]): bound})]
        if expr.name == "@":
            return [joined(match.pattern, match, **{str(expr.args[0]): match.pattern.ref})
                    for match in self.expand(expr.args[1], types, expected, name, access)]
        if expr.name == ":":
            return self.expand_named(str(expr.args[0]), str(expr.args[1]), node, access)
        return self.expand_operation(expr, types, expected, name)

    def expand_named(self, variable: str, matcher_name: str, node: Pattern, access: str) -> list[Match]:
        matcher = self.description.declared.matchers.get(matcher_name)
        if not matcher or matcher.keyword == "step":
            raise DescriptionError(f"{matcher_name} is no choice and no pattern")
        if matcher.keyword == "pattern":
            bound = Ref(f"{node.name}_", "record", VOID, str(matcher.result), access)
            return [joined(replace(node, kind="named", op=matcher_name), **{variable: bound})]
        matches = []
        types = {"T": node.type}
        for case in (rule for rule in self.description.declared.rules if rule.kind == matcher_name):
            for match in self.expand(case.pattern, types, node.type, node.name, access):
                scope = types | match.bindings
                guard = conjunction(match.guard, self.description.fold(case.guard, scope))
                matches.append(Match(match.pattern, {variable: self.description.fold(case.result, scope)}, guard))
        return [match for match in matches if match.guard != Int(0)]

    def expand_operation(self, call: Call, context: dict[str, Expr], expected: Expr | None, name: str) -> list[Match]:
        op = self.description.declared.ops.get(call.name)
        if not op or len(op.params) != len(call.args):
            raise DescriptionError(f"no operation {call.name} of {len(call.args)} operands")
        open_types = {parameter.name for parameter in op.types}
        known = {str(op.result): expected} if expected and str(op.result) in open_types else {}
        types = infer_types(self.description, op, call, known, context)
        open_types.discard(str(op.result))
        options, checks = [], []
        access = name if self.description.touches_memory(op.name) else ""
        for index, (parameter, arg) in enumerate(zip(op.params, call.args)):
            of = self.description.fold(parameter.kind or VOID, types)
            options.append(self.expand(arg, context, of, f"{name}{index}", access))
            checks.append(str(parameter.kind) in open_types)
            open_types.discard(str(parameter.kind))
        node = Pattern(name, self.description.fold(op.result or VOID, types), "op", op.name,
                       op_types=tuple(types.items()), shared=call.shared)
        matches = []
        for args in itertools.product(*options):
            for order in self.orders(op.name, args):
                typed = tuple(replace(arg.pattern, checks_type=check or narrows(arg.pattern, parameter.kind, types))
                              for arg, check, parameter in zip(order, checks, op.params))
                matches.append(joined(replace(node, args=typed), *args))
        return matches

    def orders(self, op: str, args: tuple[Match, ...]) -> list[tuple[Match, ...]]:
        """Lowering puts constants last, so only other operands of a commutative operation are tried both ways."""
        if "kCommutes" not in self.description.op_traits(op) or args[1].pattern.kind in ("const", "equals"):
            return [args]
        return [args] if all(arg.pattern.kind == "any" for arg in args) else [args, args[::-1]]


def narrows(pattern: Pattern, declared: Expr | None, types: dict[str, Expr]) -> bool:
    """Whether an operand's pattern asks for another type than its parent gives it."""
    return str(declared) in types and pattern.type != types[str(declared)]
