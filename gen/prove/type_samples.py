"""The types at which a rule over an open set is proved.

Those are a fixed few, among them every type that is legal on some target. A rule can tell others apart only by what it
asks about types, so each set of answers that the few do not give adds the narrowest types that give it.

This is a sample and no proof for all types: a rule that is wrong only at a width that is left out goes unnoticed.
"""

import itertools
from functools import cache

from ..language.declarations import Rule
from ..language.description import Description
from ..language.instances import Instance, instances_at
from ..language.syntax import Call, DescriptionError, Expr, Field, Int, Name, operands_of, walk
from ..language.values import Type
from ..semantics.meaning import clause

Choice = dict[str, Expr]

LEGAL_INTEGERS, LEGAL_FLOATS = "v16i8 v8i16 v4i32 v2i64 v32i8 v16i16 v8i32 v4i64", "v4f32 v2f64 v8f32 v4f64"
INTEGERS, FLOATS = "i1 i5 i8 i16 i24 i32 i64", "f16 f32 f64"
INTEGER_VECTORS, FLOAT_VECTORS = f"v2i1 v3i8 v2i16 v2i32 {LEGAL_INTEGERS}", f"v2f32 {LEGAL_FLOATS}"
OPEN_SETS = {"anyint": INTEGERS, "anyints": f"{INTEGERS} {INTEGER_VECTORS}", "anyfloat": FLOATS,
             "anyfloats": f"{FLOATS} {FLOAT_VECTORS}",
             "anytype": f"{INTEGERS} i128 {FLOATS} f80 f128 {INTEGER_VECTORS} {FLOAT_VECTORS}"}

# Where the others are looked for.
WIDTHS, LANE_WIDTHS, LANES = (*range(1, 130), 192, 256), (1, 5, 8, 16, 24, 32, 64, 128), (*range(1, 17), 32, 64)
SCALARS = [*(Type("i", bits) for bits in WIDTHS), *(Type("f", bits) for bits in (16, 32, 64, 80, 128))]
UNIVERSE = sorted([*SCALARS, *(Type(each.kind, each.bits, lanes) for each in SCALARS for lanes in LANES
                               if each.bits in LANE_WIDTHS)], key=lambda each: each.size)


def is_member(of: Type, open_set: str) -> bool:
    """As src/machine/rule_functions.h has it."""
    if open_set == "anytype":
        return True
    return of.kind == open_set[3] and of.bits <= 64 and (not of.lanes or open_set.endswith("s"))


def members(description: Description, kind: Expr, chosen: Choice) -> list[Type]:
    found = []
    for part in operands_of("|", description.fold(kind, chosen)):
        if str(part) in OPEN_SETS:
            found += [description.type(Name(name), {}) for name in OPEN_SETS[str(part)].split()]
        else:
            found.append(description.type(part, {}))
    return found


@cache
def open_members(description: Description, kind: Expr) -> list[Type]:
    sets = [str(part) for part in operands_of("|", description.fold(kind, {})) if str(part) in OPEN_SETS]
    return [of for of in UNIVERSE if any(is_member(of, each) for each in sets)]


def generic_instances(description: Description, rule: Rule) -> list[Instance]:
    """With names for their types, as the compiler has them."""
    return instances_at(description, rule, {each.name: Name(each.name) for each in rule.types})


def expressions(instance: Instance) -> list[Expr]:
    """All that is computed when it is tried and applied."""
    found = [instance.guard, instance.result, *(node.value for node in instance.pattern.nodes())]
    found += [each for action in instance.actions for each in action.inputs]
    found += [of for action in instance.actions for _, of in action.op_types]
    return [part for each in found if each for part in walk(each)]


def is_zero(description: Description, question: Expr, choice: Choice) -> bool:
    try:
        return description.fold(question, choice) == Int(0)
    except (DescriptionError, ValueError):  # such as half of an i1
        return True


@cache
def varies(description: Description, question: Expr) -> bool:
    names = {part.name for part in walk(question) if isinstance(part, Name)}
    return len(names) > 1 or len({is_zero(description, question, dict.fromkeys(names, of)) for of in UNIVERSE}) > 1


def distinguished(description: Description, rule: Rule, choices: list[Choice]) -> list[Choice]:
    """Varies one type of each choice at a time. A question is a number that follows from the types alone."""
    others = {each.name: open_members(description, each.kind or Name("anytype")) for each in rule.types}
    instances = generic_instances(description, rule) if any(others.values()) else []
    parts = dict.fromkeys(part for instance in instances for part in expressions(instance))
    questions = [part for part in parts if isinstance(part, (Call, Field))
                 and isinstance(description.fold(part, choices[-1]), Int) and varies(description, part)]
    if not questions:
        return []
    conditions = [clause(description, node.op, "requires", node.op_types) or Int(1)
                  for node in instances[0].pattern.nodes() if node.kind == "op"]

    def can_match(choice: Choice) -> bool:
        return not any(is_zero(description, each, choice) for each in conditions)

    asked = sorted({part.name for each in questions for part in walk(each) if isinstance(part, Name)} & set(others))

    @cache
    def answers_at(*types: Expr) -> tuple[bool, ...]:
        return tuple(is_zero(description, each, dict(zip(asked, types))) for each in questions)

    def answers(choice: Choice) -> tuple[bool, ...]:
        return answers_at(*(choice[name] for name in asked))

    seen, found = {answers(choice) for choice in choices if can_match(choice)}, []
    for name in asked:
        rests = {tuple(choice[other] for other in others if other != name): choice for choice in choices}
        for of, rest in itertools.product(others[name], rests.values()):
            choice = rest | {name: of}
            if (given := answers(choice)) not in seen and can_match(choice):
                seen.add(given)
                found.append(choice)
    return found


def type_choices(description: Description, rule: Rule) -> list[Choice]:
    """The narrowest first."""
    choices: list[Choice] = [{}]
    for parameter in rule.types:
        choices = [chosen | {parameter.name: each} for chosen in choices
                   for each in members(description, parameter.kind or Name("anytype"), chosen)]
    choices += distinguished(description, rule, choices)
    return sorted(choices, key=lambda chosen: sum(of.bits for of in chosen.values() if isinstance(of, Type)))
