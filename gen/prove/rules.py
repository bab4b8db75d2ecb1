"""The claim that one instance of a rule, or of a case, is right.

The pattern and the replacement run from the same `World`, and the claim is that the second refines the first. Each rule
is proved alone, and the proofs compose because of what holds between rules:

- A value is in the low bits of its register, and nothing is known of the others. An i1 is a byte of 0 or 1.
- Flags hold nothing, so a rule starts with arbitrary ones. One that may be selected within another leaves them alone.
- Other states, such as the x87's depth, end as the pattern leaves them, unless the target lists them as scratch.
- A value that lives in a frame slot is still there afterwards.

A rule that uses a `pattern` or a `step` sees only its `ensures`, which each case has to keep. A case may call a step
in turn, which is sound by induction on the depth of the calls. That they come to an end is not proved.
"""

from dataclasses import replace

from ..language.description import Description, Operand
from ..language.instances import Action, Instance
from ..language.patterns import Pattern
from ..language.syntax import Call, DescriptionError, Expr, Int, Name, walk
from ..language.values import VOID, Ref, Type
from ..semantics.machine import (NONE, SLOT, Instruction, Part, in_register, record_meaning, variant_kind,
                                 with_upper_bits)
from ..semantics.meaning import NOTHING, Interpreter, clause, is_well_typed
from ..semantics.primitives import I1, I8, I64, NUMBER, Value, number, plain
from ..semantics.state import Run, World
from ..semantics.terms import FALSE, Term, all_of, below, constant, resize, variable
from .claims import Claim, Goal, effect_goals, flag_goals, make_claim, refinement
from .matched import Matched
from .ordering import atomic_demands
from .promise import Promise, changeable_states

# Besides the operations that always float, lowering makes constants of these.
SOMETIMES_FLOATING = ("load", "replicate", "bitcast")
SELECTED_AT_ENTRY = "global_base"  # see LoweringHooks::Facts


class Selected:
    """Runs the instructions of a selection rule."""

    def __init__(self, matched: Matched, run: Run) -> None:
        self.matched, self.run, self.world = matched, run, run.world
        self.description = self.world.description
        self.registers: dict[str, Value] = {}
        self.slots: dict[str, Term] = {}  # those of nodes, of `scratch`, and of the result

    def slot(self, name: str) -> Term:
        if name not in self.slots:
            value = self.matched.node("n" if name == "result" else name)
            self.slots[name] = self.world.slot(name, value.type.bytes)
            if name != "result":
                self.run.write(self.slots[name], self.run.frozen(value))
                self.run.commit()
        return self.slots[name]

    def register(self, expr: Expr) -> Value:
        name = str(expr)
        if self.matched.is_node(expr):
            if name == "n" and self.matched.instance.rule.kind == "rule":
                raise DescriptionError("the rule uses the value that it is to compute")
            return self.matched.node(name)
        return self.registers[name] if isinstance(expr, Ref) else plain(I64, variable(name, 64))

    def part(self, expr: Expr) -> Part:
        zero, declared = constant(0, 64), self.description.declared
        if expr == Name("none"):
            return Part(zero, zero, constant(NONE, 8))
        if known := self.matched.part(expr):
            return known
        if isinstance(expr, Ref) and expr.sort == "slot":
            return Part(self.slots[expr.name], zero, constant(SLOT, 8))
        is_register = isinstance(expr, Name) and expr.name in declared.registers
        if isinstance(expr, Ref) and expr.sort in ("node", "reg") or is_register:
            return Part(in_register(self.run, self.register(expr), I64).bits, zero)
        if isinstance(expr, Call) and expr.name in declared.variants:
            symbol = self.part(expr.args[0])
            return Part(resize(self.matched.relocated(expr.name, symbol.value).bits, 64), symbol.offset,
                        variant_kind(self.world, expr.name))
        if isinstance(expr, Call) and expr.name == "+":
            base, by = self.part(expr.args[0]), self.matched.term(expr.args[1])
            return replace(base, value=base.value + by, offset=base.offset + by)
        return Part(self.matched.term(expr), self.matched.term(expr))

    def record(self, expr: Expr) -> Term:
        if str(expr) in self.matched.records:
            return self.matched.records[str(expr)].value
        if not isinstance(expr, Call):
            known = self.matched.part(expr)
            return known.value - known.offset if known else self.slot(str(expr))
        names = [each.name for each in self.description.declared.records[expr.name].params]
        value, is_valid = record_meaning(self.run, expr.name, dict(zip(names, map(self.part, expr.args))))
        self.run.needs.append((f"its {expr.name} cannot be encoded", is_valid))
        return value

    def input(self, operand: Operand, expr: Expr) -> Value:
        if operand.sort == "reg":
            return in_register(self.run, self.register(expr), operand.type)
        return plain(I64, self.record(expr)) if operand.sort == "record" else number(self.part(expr).value)

    def perform(self, action: Action) -> None:
        if form := action.form:
            wanted = [each for each in form.operands if each.is_input]
            inputs = {operand.name: self.input(operand, expr) for operand, expr in zip(wanted, action.inputs)}
            for name, value in Instruction(self.run, form, inputs).execute().items():
                self.registers[f"{action.name}_{name}"] = with_upper_bits(form, form.operand(name), value)
        elif action.callee == "scratch":
            self.slots[action.name] = self.world.slot(action.name, self.description.number(action.inputs[0], {}))
        else:
            self.take_step(action)

    def take_step(self, action: Action) -> None:
        """All that the step may change becomes arbitrary, and then its promise is assumed."""
        step = self.description.declared.matchers[action.callee]
        is_number = str(step.result) == "imm"
        names = [*self.description.declared.flags, *changeable_states(self.run, step)]
        after = {name: self.run.any_value(self.world.state[name].type) for name in names}
        after["result"] = self.run.any_value(NUMBER if is_number else self.description.type(step.result or VOID, {}))
        after = Promise(self.run, step, self.matched.node(str(action.inputs[0])), after).rely()
        (self.matched.numbers if is_number else self.registers)[action.name] = after.pop("result")
        self.run.changed |= after

    def result(self, expr: Expr | None, of: Type) -> Value:
        if self.description.lives_in_slot(of, self.matched.instance.asked):
            return self.run.read(self.slot("result"), of)
        if not expr:
            raise DescriptionError("the rule gives no register")
        return in_register(self.run, self.register(expr), I8 if of == I1 else of)

    def kept_inputs(self) -> list[Goal]:
        """An operand that lives in a slot may have other users."""
        goals: list[Goal] = []
        for name, address in self.slots.items():
            if name in self.matched.patterns:
                value = self.matched.node(name)
                goals += refinement("it overwrites an operand", value, self.run.read(address, value.type))
        return goals


def rule_result(selected: Selected) -> tuple[list[Goal], Value]:
    wanted = selected.matched.root
    if wanted.type == VOID:
        return [], NOTHING
    given = selected.result(selected.matched.instance.result, wanted.type)
    if wanted.type != I1:
        return list(refinement("the results differ", wanted, given)), given
    # Even poison has to be 0 or 1, since it may be frozen.
    as_byte = Value(I8, (resize(wanted.bits, 8),), wanted.poison)
    return [*refinement("the results differ", as_byte, given),
            Goal("an i1 is neither 0 nor 1", below(given.bits, constant(2, 8)))], given


def case_result(selected: Selected) -> tuple[list[Goal], Value]:
    instance = selected.matched.instance
    matcher, result = selected.description.declared.matchers[instance.rule.kind], instance.result or Name("")
    if matcher.keyword == "pattern":
        given = selected.world.as_pointer(selected.record(result))
    elif str(matcher.result) == "imm":
        given = selected.matched.value(result)
    else:
        given = selected.result(result, selected.description.type(matcher.result or VOID, {}))
    promise = Promise(Run(selected.world, "promise"), matcher, selected.matched.root,
                      {**selected.run.changed, "result": given})
    return list(promise.goals()), given


def names_a_state(description: Description, root: Pattern) -> bool:
    states = {Name(name) for name in description.declared.states}
    for node in root.nodes():
        meaning = clause(description, node.op, "means", node.op_types) if node.kind == "op" else None
        if meaning and not states.isdisjoint(walk(meaning)):
            return True
    return False


def may_float(description: Description, root: Pattern) -> bool:
    """Such a node is selected in the midst of the rule that uses it, where the flags may be live."""
    if root.op == SELECTED_AT_ENTRY:
        return False
    return root.kind != "op" or root.op in SOMETIMES_FLOATING or "kFloats" in description.op_traits(root.op)


def floating_goals(source: Run, target: Run) -> list[Goal]:
    """A scratch state that is left undefined has only passed out of the model's sight, down a register stack."""
    goals = list(flag_goals(source, target, "it changes {}, and may be selected between a compare and its use"))
    for name in source.world.listed("scratch_states"):
        if target.state(name).bits not in target.choices:
            complaint = f"it changes {name}, and may be selected in the midst of another rule"
            goals += refinement(complaint, source.state(name), target.state(name))
    return goals


def selection_claim(description: Description, instance: Instance) -> Claim:
    """A register holds bits even for poison, so what is right for all bits is right for poison leaves too."""
    world = World(description)
    source, target = Run(world, "pattern"), Run(world, "replacement")
    if (usual := world.macro("usual_state")) and not names_a_state(description, instance.pattern):
        world.facts.append(Interpreter(source, {}, {}).holds(usual))
    selected = Selected(Matched(source, instance, leaves_may_be_poison=False), target)
    for action in instance.actions:
        selected.perform(action)
    matcher = description.declared.matchers.get(instance.rule.kind)
    goals, given = case_result(selected) if matcher else rule_result(selected)
    may_change = changeable_states(target, matcher) if matcher else world.listed("scratch_states")
    is_ordered = not matcher and description.touches_memory(instance.pattern.op or "add")
    goals += selected.kept_inputs()
    goals += effect_goals(source, target, selected.matched.reads["n"] if is_ordered else [], may_change)
    if any(access.strength is not None for access in source.reads + source.writes):
        by_loads = selected.matched.holds(world.macro("sequenced_by_loads") or Int(0))
        goals += [Goal(complaint, holds) for complaint, holds in atomic_demands(source, target, by_loads)]
    if not matcher and may_float(description, instance.pattern):
        goals += floating_goals(source, target)
    return finished(selected.matched, target, goals, given)


def is_access(run: Run) -> bool:
    return bool(run.reads or run.writes or run.barriers)


def placement_goals(description: Description, instance: Instance, source: Run, target: Run) -> list[Goal]:
    """What a graph rule makes stands where its root stood, and is neither volatile nor atomic."""
    def is_pinned(op: str) -> bool:
        return op in description.declared.ops and description.touches_memory(op)

    goals = []
    is_effect = is_pinned(instance.pattern.op)
    if is_effect and is_access(source):
        goals.append(Goal("it replaces an access, which may be volatile or atomic", FALSE))
    _root, *inner_nodes = instance.pattern.nodes()
    if any(node.kind == "op" and is_pinned(node.op) for node in inner_nodes):
        goals.append(Goal("it looks into an access or an effect, which others may have followed", FALSE))
    if any(is_pinned(action.callee) for action in instance.actions) and (not is_effect or is_access(target)):
        goals.append(Goal("it makes an access or an effect that the pattern does not", FALSE))
    return goals


def graph_claim(description: Description, instance: Instance) -> Claim:
    """Of a `combine` or an `expand`. Its operations pass poison on, so its leaves may be poison too."""
    world = World(description)
    source, target = Run(world, "pattern"), Run(world, "replacement")
    matched, maker = Matched(source, instance, leaves_may_be_poison=True), Interpreter(target, {}, instance.types)
    maker.scope["space"] = matched.scope["space"]
    made: dict[str, Value] = {}

    def node(expr: Expr | None) -> Value:
        return made.get(str(expr)) or matched.node(str(expr))

    for action in instance.actions:
        if action.callee == "const":
            made[action.name] = matched.typed(action.inputs[0], description.type(action.type, {}))
        elif is_well_typed(description, action.callee, action.op_types):
            value = maker.apply(action.callee, action.op_types, list(map(node, action.inputs)))
            made[action.name] = target.frozen(value) if value.type.lanes else value
            target.commit()
        else:
            types = ", ".join(str(of) for _, of in action.op_types)
            return finished(matched, target, [Goal(f"there is no {action.callee}<{types}>", FALSE)], NOTHING)
    given = node(instance.result)
    if given.type != matched.root.type:
        return finished(matched, target, [Goal(f"it gives {given.type}", FALSE)], NOTHING)
    goals = [*placement_goals(description, instance, source, target),
             *refinement("the results differ", matched.root, given), *effect_goals(source, target, [], [])]
    return finished(matched, target, goals, given)


def finished(matched: Matched, target: Run, goals: list[Goal], given: Value) -> Claim:
    results = {"pattern gives": matched.root, "replacement gives": given}
    for run in (matched.run, target):
        if run.writes:
            results[f"{run.name} stores"] = run.writes[-1].value
    claim = make_claim(described(matched.instance.pattern), matched.world, matched.run, goals, results)
    claim.is_useful = ~all_of(matched.root.poison or [FALSE])
    return claim


def described(node: Pattern) -> str:
    """With the names that a counterexample uses."""
    if node.kind == "op":
        types = f"<{', '.join(str(of) for _, of in node.op_types)}>" if node.op_types else ""
        return f"{node.op}{types}({', '.join(map(described, node.args))})"
    if node.value:
        return str(node.value)
    return node.name if node.kind in ("any", "named") else f"{node.kind} {node.name}"
