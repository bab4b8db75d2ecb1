"""Elaborates rules into instances, which both the C++ generators and the prover work from.

An instance has a typed pattern, a guard, and a straight line of actions. In the actions' operands and in the result,
everything that is known only at run time is a Ref.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from .declarations import Definition, Rule
from .description import Absent, Description, Form, Operand
from .patterns import Expander, Match, Pattern, infer_types
from .syntax import Call, DescriptionError, Expr, Field, Int, Name, operands_of
from .values import VOID, Ref, Type, conjunction


@dataclass(frozen=True)
class Action:
    """Emits `form`, or else runs the step, makes the operation, or takes the `scratch` slot that `callee` names."""
    name: str  # its value is Ref(name), and an instruction's results are Ref(f"{name}_{operand}")
    callee: str
    inputs: tuple[Expr, ...]
    form: Form | None = None
    type: Expr = VOID
    op_types: tuple[tuple[str, Expr], ...] = ()


@dataclass
class Instance:
    rule: Rule
    types: dict[str, Expr]
    pattern: Pattern
    guard: Expr
    actions: list[Action] = field(default_factory=list)
    result: Expr | None = None
    implied: list[str] = field(default_factory=list)  # the features that its mode and its values' registers need

    @property
    def asked(self) -> list[str]:
        """The features that its guard plainly asks for."""
        return [str(each.args[0]) for each in operands_of("&&", self.guard) if is_feature_test(each)
                if isinstance(each, Call)]

    @property
    def features(self) -> list[str]:
        needed = (name for action in self.actions if action.form for name in action.form.features)
        return sorted({*self.asked, *self.implied, *needed})

    @property
    def is_optional(self) -> bool:
        """Whether it needs more features than its mode and its registers do."""
        of_forms = (each.form.implied for each in self.actions if each.form)
        return bool(set(self.features).difference(self.implied, *of_forms))

    @property
    def is_total(self) -> bool:
        """Whether it matches every node of its operation and types, on a CPU with its features."""
        return (all(each == Int(1) or is_feature_test(each) for each in operands_of("&&", self.guard))
                and self.pattern.kind != "equals" and all(arg.kind in ("any", "named") for arg in self.pattern.args))


def is_feature_test(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.name == "has"


class Elaborator:
    """Turns one right side into actions."""

    def __init__(self, description: Description, instance: Instance) -> None:
        self.description, self.instance = description, instance
        self.declared = description.declared

    def add(self, callee: str, inputs: list[Expr], **more: Any) -> str:
        name = f"r{len(self.instance.actions)}"
        self.instance.actions.append(Action(name, callee, tuple(inputs), **more))
        return name

    def run(self, expr: Expr, expected: Expr | None) -> Expr | None:
        if isinstance(expr, Call) and expr.name == "let":
            value = self.value(expr.args[1], None)
            return self.run(self.description.fold(expr.args[2], {str(expr.args[0]): value}), expected)
        if isinstance(expr, Call) and expr.name == ";":
            self.run(expr.args[0], None)
            return self.run(expr.args[1], expected)
        if isinstance(expr, Field) and isinstance(expr.base, Call) and expr.base.name in self.declared.insts:
            return self.emit(expr.base, expr.name)
        if isinstance(expr, Field) and isinstance(expr.base, Ref) and expr.base.sort == "reg":
            return self.other_result(expr.base, expr.name)
        if not isinstance(expr, Call):
            return expr
        if expr.name in self.declared.insts:
            return self.emit(expr, "")
        if expr.name in self.declared.ops and self.instance.rule.kind in ("combine", "expand"):
            return self.make(self.declared.ops[expr.name], expr, expected)
        args = [self.value(arg, None) for arg in expr.args]
        if (step := self.declared.matchers.get(expr.name)) and step.keyword == "step":
            if len(args) != 1 or not isinstance(args[0], Ref) or args[0].sort != "node":
                raise DescriptionError(f"the step {step.name} takes one node of the pattern")
            if str(step.result) == "imm":
                return Ref(self.add(step.name, args), "imm")
            return Ref(self.add(step.name, args), "reg", self.description.fold(step.result or VOID, {}))
        if expr.name == "scratch":
            return Ref(self.add("scratch", args), "slot")
        return replace(expr, args=tuple(args))

    def value(self, expr: Expr, expected: Expr | None) -> Expr:
        if (value := self.run(expr, expected)) is None:
            raise DescriptionError(f"{expr} has no value")
        return value

    def sorts(self, value: Expr) -> tuple[str, ...]:
        """The sorts of operand that a value can be."""
        if isinstance(value, Ref):
            is_in_slot = value.sort == "node" and self.description.lives_in_slot(value.type, self.instance.asked)
            if value.sort == "slot" or is_in_slot:
                return ("memory",)
            return ({"node": "reg", "record": value.record}.get(value.sort, value.sort),)
        if isinstance(value, Call) and value.name in (*self.declared.records, "edge"):
            return (value.name,)
        if isinstance(value, Call) and value.name in self.declared.variants:
            return ("sym",)
        if isinstance(value, Call) and value.name == "part":
            return ("reg",)
        if value == Name("result"):
            return ("memory",)
        return ("reg",) if str(value) in self.declared.registers else ("imm",)

    def accepts(self, operand: Operand, value: Expr) -> bool:
        sorts = self.sorts(value)
        return (operand.record or operand.sort) in sorts or (operand.sort == "record" and "memory" in sorts)

    def find_form(self, call: Call, inputs: list[Expr], with_results: bool = False) -> Form:
        inst = self.declared.insts[call.name]
        types = infer_types(self.description, inst, call, {}, self.instance.types)
        for form in self.description.forms_of[inst.name]:
            wanted = machine_operands(form) if with_results else [each for each in form.operands if each.is_input]
            if form.types == types and len(wanted) == len(inputs) and all(map(self.accepts, wanted, inputs)):
                return form
        if not self.description.forms_of[inst.name] or any(map(self.description.is_too_wide, types.values())):
            raise Absent(f"this mode has no such {inst.name}")
        given = ", ".join(self.sorts(value)[0] for value in inputs)
        raise DescriptionError(f"{inst.name}<{', '.join(map(str, types.values()))}> has no form for ({given})")

    def emit(self, call: Call, result: str) -> Expr | None:
        inputs = [self.value(arg, None) for arg in call.args]
        form = self.find_form(call, inputs)
        for operand, value in zip((each for each in form.operands if each.is_input), inputs):
            if operand.align > 1 and isinstance(value, Ref) and value.access:
                is_waived = Int(int("three_address" in form.traits))
                aligned = Call("aligned", (Ref(value.access, "node"), Int(operand.align), is_waived))
                self.instance.guard = conjunction(self.instance.guard, aligned)
        name = self.add(call.name, inputs, form=form)
        results = [form.operand(result)] if result else [each for each in form.operands if each.is_result]
        return Ref(f"{name}_{results[0].name}", "reg", results[0].type) if results else None

    def other_result(self, result: Ref, name: str) -> Expr:
        for action in self.instance.actions:
            if action.form and result.name.startswith(f"{action.name}_") and action.form.operand(name).is_result:
                return Ref(f"{action.name}_{name}", "reg", action.form.operand(name).type)
        raise DescriptionError(f"there is no result {name}")

    def make(self, op: Definition, call: Call, expected: Expr | None) -> Expr:
        if len(call.args) != len(op.params):
            raise DescriptionError(f"{op.name} takes {len(op.params)} operands")
        parameters = {each.name for each in op.types}
        known = {each.name: given for each, given in zip(op.types, call.types)}
        if expected and str(op.result) in parameters:
            known.setdefault(str(op.result), expected)
        for parameter, arg in zip(op.params, call.args):
            if isinstance(arg, Ref) and arg.sort == "node" and str(parameter.kind) in parameters:
                known.setdefault(str(parameter.kind), arg.type)
        args = []
        for parameter, arg in zip(op.params, call.args):
            kind = parameter.kind or VOID
            wanted = known.get(str(kind)) if str(kind) in parameters else None
            args.append(value := self.value(arg, wanted or concrete(self.description.fold(kind, known))))
            if isinstance(value, Ref) and value.sort == "node" and str(kind) in parameters:
                known.setdefault(str(kind), value.type)
        types = infer_types(self.description, op, call, known, self.instance.types)
        nodes = [self.as_node(arg, self.description.fold(parameter.kind or VOID, types))
                 for parameter, arg in zip(op.params, args)]
        of = self.description.fold(op.result or VOID, types)
        return Ref(self.add(op.name, nodes, type=of, op_types=tuple(types.items())), "node", of)

    def as_node(self, value: Expr, of: Expr) -> Expr:
        if isinstance(value, Ref) and value.sort == "node":
            if isinstance(of, Type) and isinstance(value.type, Type) and value.type != of:
                raise DescriptionError(f"an operand is {value.type}, where {of} is needed")
            return value
        return Ref(self.add("const", [value], type=of), "node", of)


def concrete(of: Expr) -> Expr | None:
    return of if isinstance(of, Type) else None


def machine_operands(form: Form) -> list[Operand]:
    """As a `rewrite` lists them: a register that is read and written counts twice."""
    result = []
    for operand in form.operands:
        result.append(operand)
        if operand.sort == "reg" and operand.role == "inout":
            result.append(replace(operand, role="in", first=operand.first + 1))
    return result


def instances_at(description: Description, rule: Rule, types: dict[str, Expr]) -> list[Instance]:
    """A rule's instances for one choice of types. A `combine` or an `expand` may be given Names, to stay generic."""
    matcher = description.declared.matchers.get(rule.kind)
    expected = description.fold(matcher.params[0].kind or VOID, types) if matcher else None
    if not matcher and not (isinstance(rule.pattern, Call) and rule.pattern.name in (*description.declared.ops, "@")):
        expected = types.get("T")
    try:
        matches = Expander(description).expand(rule.pattern, types, expected)
        return [instance for match in matches if (instance := elaborate(description, rule, types, match))]
    except DescriptionError as error:
        raise rule.place.located(error) from None


def elaborate(description: Description, rule: Rule, types: dict[str, Expr], match: Match) -> Instance | None:
    scope = types | match.bindings
    guard = conjunction(match.guard, description.fold(rule.guard, scope))
    if guard == Int(0):
        return None
    instance = Instance(rule, types, resolved(description, match.pattern, scope), guard, implied=[*rule.mode])
    elaborator = Elaborator(description, instance)
    try:
        instance.result = elaborator.run(description.fold(rule.result, scope), match.pattern.type)
    except Absent:
        return None
    if rule.kind == "rule" and description.listed("implied_features"):
        held = [each.type for each in match.pattern.nodes() if each.kind == "any" or each is match.pattern]
        instance.implied += description.implied_by([description.class_of(each, instance.asked) for each in held
                                                    if isinstance(each, Type) and each != VOID])
    if rule.kind in ("combine", "expand") and instance.result:
        instance.result = elaborator.as_node(instance.result, match.pattern.type)
    return instance


def resolved(description: Description, pattern: Pattern, scope: dict[str, Expr]) -> Pattern:
    """Lets `{...}` in a pattern use the pattern's own names."""
    value = pattern.value and description.fold(pattern.value, scope)
    return replace(pattern, value=value, args=tuple(resolved(description, arg, scope) for arg in pattern.args))


def typed_instances(description: Description, kind: str) -> list[Instance]:
    """Every instance of one kind of rule, or of one matcher's cases, in source order."""
    found = []
    for rule in (rule for rule in description.declared.rules if rule.kind == kind):
        try:
            choices = description.type_choices(rule.types)
        except DescriptionError as error:
            raise rule.place.located(error) from None
        found += [instance for types in choices for instance in instances_at(description, rule, types)]
    return found


def by_priority(instances: list[Instance]) -> list[Instance]:
    """The heaviest pattern first; among equals, those that can fail, and then in source order."""
    return sorted(instances, key=lambda each: (-each.pattern.weight, each.is_total, not each.is_optional))


@dataclass(frozen=True)
class Rewrite:
    """One machine instruction for another. Refs are named o0, o1 ... after the old one's machine operands."""
    rule: Rule
    old: Form
    guard: Expr
    new: Form
    operands: tuple[Expr, ...]

    @property
    def needs_dead_flags(self) -> bool:
        return "writes_flags" in self.old.traits | self.new.traits


def rewrites(description: Description) -> list[Rewrite]:
    found = []
    for rule in (rule for rule in description.declared.rules if rule.kind == "rewrite"):
        try:
            found += [rewrite_at(description, rule, types) for types in description.type_choices(rule.types)]
        except DescriptionError as error:
            raise rule.place.located(error) from None
    return [rewrite for rewrite in found if rewrite.guard != Int(0)]


def rewrite_at(description: Description, rule: Rule, types: dict[str, Expr]) -> Rewrite:
    elaborator = Elaborator(description, Instance(rule, types, Pattern("n", VOID), Int(1)))
    pattern = description.fold(rule.pattern, types)
    if not isinstance(pattern, Call) or pattern.name not in description.forms_of:
        raise DescriptionError("a rewrite starts from an instruction")
    samples: list[Expr] = [Ref("", "reg") if isinstance(arg, Name) else Int(0) for arg in pattern.args]
    old = elaborator.find_form(pattern, samples, with_results=True)
    scope, guards = dict(types), []
    for arg, operand in zip(pattern.args, machine_operands(old)):
        ref = Ref(f"o{operand.first}", operand.sort, operand.type)
        if isinstance(arg, Int):
            guards.append(Call("==", (ref, arg)))
        elif (known := scope.setdefault(str(arg.args[0] if isinstance(arg, Call) else arg), ref)) != ref:
            guards.append(Call("==", (known, ref)))
    result = description.fold(rule.result, scope)
    if not isinstance(result, Call) or result.name not in description.forms_of:
        raise DescriptionError("a rewrite gives an instruction")
    new = elaborator.find_form(result, list(result.args), with_results=True)
    return Rewrite(rule, old, conjunction(*guards, description.fold(rule.guard, scope)), new, result.args)
