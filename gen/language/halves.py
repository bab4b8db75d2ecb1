"""Derives the rules for vectors of twice the size from those for one, where instructions work on each half alike."""

from dataclasses import replace

from .description import Description, doubled
from .instances import Action, Instance
from .patterns import Pattern
from .syntax import Call, Expr, operands_of, walk
from .values import Ref, Type, conjunction


def is_vector(of: Expr) -> bool:
    return isinstance(of, Type) and of.lanes != 0


def doubled_pattern(node: Pattern, kept: set[str]) -> Pattern:
    if node.name in kept or not isinstance(node.type, Type) or not node.type.lanes:
        return node
    return replace(node, type=doubled(node.type), args=tuple(doubled_pattern(arg, kept) for arg in node.args))


def doubled_instance(description: Description, instance: Instance) -> Instance | None:
    """Works back from the result. What reaches only operands that keep their size, such as a count, keeps its own."""
    if not is_vector(instance.pattern.type) or not instance.actions or not isinstance(instance.result, Ref):
        return None
    wide, kept = {instance.result.name}, set[str]()
    actions: list[Action] = []
    for action in reversed(instance.actions):
        form = action.form
        if form and any(name.startswith(f"{action.name}_") for name in wide):
            if not (form := description.doubles.get(form)):
                return None
        if not form or not action.form:
            return None
        pairs = [(old, new) for old, new in zip(action.form.operands, form.operands) if old.is_input]
        for (old, new), value in zip(pairs, action.inputs):
            if isinstance(value, Ref):
                (kept if old.type == new.type else wide).add(value.access or value.name)
        actions.insert(0, replace(action, form=form))
    if wide & kept or any(node.name in wide and not is_vector(node.type) for node in instance.pattern.nodes()):
        return None
    asks = [each for each in operands_of("&&", instance.guard)
            if not any(isinstance(part, Call) and part.name == "aligned" for part in walk(each))]
    return replace(instance, pattern=doubled_pattern(instance.pattern, kept), guard=conjunction(*asks), actions=actions)
