"""Everything that there is to prove about a description, by name."""

from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Callable, Iterator

from ..declarations import Definition, Rule
from ..description import Description, target_folders
from ..instances import instances_at, rewrite_at
from ..syntax import Call, Expr, Int, Name, Place, operands_of, walk
from ..values import Type
from .claims import Claim
from .matched import CannotMatch
from .rules import graph_claim, selection_claim
from .traits import TRAITS, operation_commutes, rewrite_claim, trait_claims

SHARED = "shared"
# The members at which a rule over an open set of types is proved.
INTEGERS, FLOATS = "i1 i5 i8 i16 i24 i32 i64", "f16 f32 f64"
INTEGER_VECTORS, FLOAT_VECTORS = "v2i1 v3i8 v2i16 v2i32 v2i64", "v2f32 v2f64"
OPEN_SETS = {"anyint": INTEGERS, "anyints": f"{INTEGERS} {INTEGER_VECTORS}", "anyfloat": FLOATS,
             "anyfloats": f"{FLOATS} {FLOAT_VECTORS}",
             "anytype": f"{INTEGERS} i128 {FLOATS} f80 f128 {INTEGER_VECTORS} {FLOAT_VECTORS}"}


@dataclass(frozen=True)
class Theorem:
    name: str
    place: Place
    claims: Callable[[], list[Claim]]  # the narrowest first
    rule: Rule | None = None  # none for a trait
    maps_intrinsic: bool = False  # it only ties an intrinsic to its one instruction

    @property
    def target(self) -> str:
        return self.name.partition("/")[0]


def target_names() -> list[str]:
    return [SHARED, *sorted(target_folders())]


@cache
def load(target: str) -> Description:
    description = Description.load("" if target == SHARED else target)
    description.macros.setdefault("ptr", Definition("def", "ptr", Place("", 0), [], [], Name("i64")))
    return description


def members(description: Description, kind: Expr, chosen: dict[str, Expr]) -> list[Type]:
    return [description.type(member, {}) for part in operands_of("|", description.fold(kind, chosen))
            for member in (map(Name, OPEN_SETS[str(part)].split()) if str(part) in OPEN_SETS else [part])]


def type_choices(description: Description, rule: Rule) -> list[dict[str, Expr]]:
    choices: list[dict[str, Expr]] = [{}]
    for parameter in rule.types:
        choices = [chosen | {parameter.name: each} for chosen in choices
                   for each in members(description, parameter.kind or Name("anytype"), chosen)]
    return sorted(choices, key=lambda chosen: sum(of.bits for of in chosen.values() if isinstance(of, Type)))


def rule_claims(description: Description, rule: Rule) -> list[Claim]:
    claims = []
    for types in type_choices(description, rule):
        if rule.kind == "rewrite":
            claims.append(rewrite_claim(description, rewrite_at(description, rule, types)))
            continue
        for instance in instances_at(description, rule, types):
            try:
                claims.append((graph_claim if rule.kind in ("combine", "expand") else selection_claim)(
                    description, instance))
            except CannotMatch:
                pass
    return claims


def root_name(description: Description, pattern: Expr) -> str:
    calls = (part.name for part in walk(pattern) if isinstance(part, Call) and part.name not in ("@", ":", "{}", "neg"))
    return next(calls, "const" if isinstance(pattern, Int) else "any").removeprefix("bind_")


def maps_intrinsic(description: Description, rule: Rule) -> bool:
    op = description.declared.ops.get(root_name(description, rule.pattern))
    emitted = [part for part in walk(rule.result) if isinstance(part, Call) and part.name in description.forms_of]
    return op is not None and "intrinsic" in op.clauses and len(emitted) == 1


def is_left_out(description: Description, rule: Rule) -> bool:
    """Whether it is for another of the target's modes."""
    return "has_modes" in description.macros and rule.kind != "rewrite" and not any(
        instances_at(description, rule, types) for types in type_choices(description, rule))


def rule_theorems(description: Description, target: str) -> Iterator[Theorem]:
    """A name has the rule's file, kind and root, and a count among the rules that share those."""
    counts: Counter[str] = Counter()
    for rule in description.declared.rules:
        matcher = description.declared.matchers.get(rule.kind)
        is_choice = matcher is not None and matcher.keyword == "choice"  # its cases are part of each rule that uses it
        if not is_choice and not is_left_out(description, rule):
            kind = "" if rule.kind in ("rule", Path(rule.place.file).stem) else f"{rule.kind}-"
            stem = f"{target}/{Path(rule.place.file).stem}/{kind}{root_name(description, rule.pattern)}"
            counts[stem] += 1
            yield Theorem(f"{stem}.{counts[stem]}", rule.place, partial(rule_claims, description, rule), rule,
                          maps_intrinsic(description, rule))


def trait_theorems(description: Description, target: str) -> Iterator[Theorem]:
    def commuting(op: str) -> list[Claim]:
        return list(operation_commutes(description, op, members(description, Name("anytype"), {})))

    for inst in (each for each in description.declared.insts.values() if description.forms_of[each.name]):
        for trait in (each for each in TRAITS if each in (*inst.words, *inst.words.get("is", []))):
            yield Theorem(f"{target}/traits/{inst.name}.{trait}", inst.place,
                          partial(trait_claims, description, inst.name, trait))
    for name, op in description.declared.ops.items():
        if (name in description.target_ops) == (target != SHARED) and "kCommutes" in description.op_traits(name):
            yield Theorem(f"{target}/traits/{name}.commutes", op.place, partial(commuting, name))


def theorems(target: str) -> list[Theorem]:
    return [*rule_theorems(load(target), target), *trait_theorems(load(target), target)]
