"""Everything that there is to prove about a description, by name."""

from collections import Counter
from copy import copy
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Callable, Iterator

from ..language.declarations import Definition, Rule
from ..language.description import Description, lies_at, target_folders
from ..language.instances import instances_at, rewrite_at
from ..language.syntax import Call, Expr, Int, Name, Place, walk
from .claims import Claim
from .matched import CannotMatch
from .rules import graph_claim, selection_claim
from .traits import TRAITS, operation_commutes, rewrite_claim, trait_claims
from .type_samples import generic_instances, members, type_choices

SHARED = "shared"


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

    def is_named(self, name: str) -> bool:
        """By whole parts of its name, or by its file or line."""
        if ".tess" in name:
            return lies_at(self.place, name)
        return any(f"/{name}{end}" in f"/{self.name}/" for end in "/.")


def target_names() -> list[str]:
    return [SHARED, *sorted(target_folders())]


def with_pointers(description: Description, of: str) -> Description:
    other = copy(description)
    other.macros = description.macros | {"ptr": Definition("def", "ptr", Place("", 0), [], [], Name(of))}
    return other


@cache
def load(target: str) -> Description:
    return with_pointers(Description.load(), "i64") if target == SHARED else Description.load(target)


def claims_in(description: Description, rule: Rule) -> list[Claim]:
    claims = []
    for types in type_choices(description, rule):
        if rule.kind == "rewrite":
            claims.append(rewrite_claim(description, rewrite_at(description, rule, types)))
            continue
        claim_of = graph_claim if rule.kind in ("combine", "expand") else selection_claim
        for instance in instances_at(description, rule, types):
            try:
                claims.append(claim_of(description, instance))
            except CannotMatch:
                pass
    return claims


def rule_claims(description: Description, rule: Rule) -> list[Claim]:
    """A shared rule that depends on the width of pointers is proved at both."""
    claims = claims_in(description, rule)
    if description.target:
        return claims
    narrow = with_pointers(description, "i32")
    if generic_instances(narrow, rule) == generic_instances(description, rule):
        return claims
    return claims_in(narrow, rule) + claims


def root_name(description: Description, pattern: Expr) -> str:
    calls = (part.name for part in walk(pattern) if isinstance(part, Call) and part.name not in ("@", ":", "{}", "neg"))
    return next(calls, "const" if isinstance(pattern, Int) else "any").removeprefix("bind_")


def maps_intrinsic(description: Description, rule: Rule) -> bool:
    op = description.declared.ops.get(root_name(description, rule.pattern))
    emitted = [part for part in walk(rule.result) if isinstance(part, Call) and part.name in description.forms_of]
    return op is not None and ("intrinsic" in op.clauses or "serves" in op.words) and len(emitted) == 1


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

    for inst in description.declared.insts.values():
        stated = {*inst.words, *inst.words.get("is", [])}
        stated |= {"gives_word"} if "extends_words" in stated else set()
        for trait in TRAITS:
            if trait in stated and description.forms_of[inst.name]:
                yield Theorem(f"{target}/traits/{inst.name}.{trait}", inst.place,
                              partial(trait_claims, description, inst.name, trait))
    for name, op in description.declared.ops.items():
        if (name in description.target_ops) == (target != SHARED) and "kCommutes" in description.op_traits(name):
            yield Theorem(f"{target}/traits/{name}.commutes", op.place, partial(commuting, name))


def theorems(target: str) -> list[Theorem]:
    return [*rule_theorems(load(target), target), *trait_theorems(load(target), target)]
