"""Prints instructions, rules and other definitions with the items of their tables' rows put in."""

import argparse
import re
import signal
import sys
import textwrap
from functools import cache, cached_property
from typing import Iterator

from .language.declarations import Definition, Rule
from .language.description import Form, lies_at, where
from .language.instances import instances_at, rewrite_at
from .language.printing import assembly_text, form_text, instance_text, rewrite_text
from .language.syntax import Call, DescriptionError, Int, walk
from .prove.theorems import Theorem, load, rule_theorems, target_names
from .prove.type_samples import generic_instances

COLUMNS = 120
# What a target's printer may put into a mnemonic: a condition, a size, a mark of ordering or of three addresses.
PRINTED = "[a-z]{0,3}"


def comment(text: str) -> str:
    return textwrap.fill(text, COLUMNS, initial_indent="# ", subsequent_indent="#   ", break_long_words=False,
                         break_on_hyphens=False)


def heading(name: str, declared: Definition | Rule) -> str:
    rows = "".join(f", row at line {row.line}" for row in declared.rows)
    return f"# {name} at {where(declared.place)}{rows}"


def is_at(declared: Definition | Rule, location: str) -> bool:
    """A row's line stands for all that the row makes."""
    return ".tess" in location and any(lies_at(place, location) for place in (declared.place, *declared.rows))


class Catalogue:
    """What there is to show of one target, or of the shared rules."""

    def __init__(self, target: str, expands_all: bool) -> None:
        self.target, self.expands_all = target, expands_all
        self.description = load(target)
        self.declared = self.description.declared

    @cached_property
    def theorems(self) -> dict[Rule | None, Theorem]:
        """They give rules their names. The case of a `choice` has none, and nor has a rule for another mode."""
        return {theorem.rule: theorem for theorem in rule_theorems(self.description, self.target)}

    def forms(self, inst: Definition) -> list[Form]:
        plain = self.description.forms_of[inst.name]
        return plain + [self.description.doubles[form] for form in plain if form in self.description.doubles]

    @cached_property
    def mnemonics(self) -> dict[Form, list[str]]:
        """One for each line of a form's text, with `?` for whatever the printer decides."""
        found = {}
        for form in self.description.forms:
            text = re.sub(r"\{[^}]*\}", "?", assembly_text(self.description, form))
            found[form] = [line.partition(" ")[0] for line in text.split("; ")]
        return found

    def starts_with(self, form: Form, mnemonic: str) -> bool:
        """A type after a dot, as in `vadd.f32`, may be left out."""
        first = self.mnemonics[form][0]
        return mnemonic in (first, first.partition(".")[0])

    def may_print(self, form: Form, mnemonic: str) -> bool:
        prefix = PRINTED if "three_address" in form.traits else ""
        patterns = (PRINTED.join(map(re.escape, each.split("?"))) for each in self.mnemonics[form] if each.strip("?"))
        return any(re.fullmatch(prefix + pattern, mnemonic) for pattern in patterns)

    def users(self, inst: Definition) -> list[str]:
        """The rules that name it."""
        def names_it(rule: Rule) -> bool:
            return any(isinstance(part, Call) and part.name == inst.name for part in walk(rule.result))

        return [theorem.name for rule, theorem in self.theorems.items() if rule and names_it(rule)]

    def instruction(self, inst: Definition) -> str:
        lines = [heading(f"{self.target}/{inst.name}", inst), "\n  ".join(inst.source)]
        if users := self.users(inst):
            lines.append(comment(f"rules: {' '.join(users)}"))
        if self.expands_all:
            lines += [form_text(self.description, form) for form in self.forms(inst)]
        else:
            lines.append(comment(f"forms: {' '.join(form.name for form in self.forms(inst))}"))
        return "\n".join(lines)

    def instances(self, rule: Rule) -> list[str]:
        """As the compiler has them: a `combine` or an `expand` keeps the names of its types."""
        if rule.kind in ("combine", "expand"):
            return list(map(instance_text, generic_instances(self.description, rule)))
        lines: list[str] = []
        for types in self.description.type_choices(rule.types):
            if rule.kind != "rewrite":
                lines += map(instance_text, instances_at(self.description, rule, types))
            elif (rewrite := rewrite_at(self.description, rule, types)).guard != Int(0):
                lines.append(rewrite_text(rewrite))
        return lines

    def rule(self, rule: Rule) -> str:
        theorem = self.theorems.get(rule)
        lines = [heading(theorem.name if theorem else f"{self.target}/{rule.kind}", rule), rule.source]
        if theorem and self.expands_all:
            lines += [f"  {each}" for each in self.instances(rule)]
        return "\n".join(lines)

    def instructions_named(self, name: str) -> Iterator[str]:
        for inst in self.declared.insts.values():
            forms = self.forms(inst)
            is_named = name.lower() == inst.name.lower() or is_at(inst, name)
            if forms and (is_named or any(self.starts_with(form, name.lower()) for form in forms)):
                yield self.instruction(inst)
                continue
            for form in forms:
                if form.name == name:
                    yield f"{heading(f'{self.target}/{name}', inst)}\n{form_text(self.description, form)}"

    def definitions_named(self, name: str) -> Iterator[str]:
        """These do not mention the target, so one that several targets share reads the same for each."""
        for table in (self.declared.ops, self.declared.records, self.declared.matchers, self.declared.macros):
            for each in table.values():
                if each.name == name or is_at(each, name):
                    yield heading(each.name, each) + "\n" + "\n  ".join(each.source)

    def rules_named(self, name: str) -> Iterator[str]:
        for rule in self.declared.rules:
            theorem, matcher = self.theorems.get(rule), self.declared.matchers.get(rule.kind)
            is_choice = matcher is not None and matcher.keyword == "choice"
            if not theorem and not is_choice:
                continue
            if is_at(rule, name) or (matcher and matcher.name == name) or (theorem and theorem.is_named(name)):
                yield self.rule(rule)

    def named(self, name: str) -> list[str]:
        own = name.removeprefix(f"{self.target}/")
        return [*self.instructions_named(own), *self.definitions_named(own), *self.rules_named(own)]

    def printing(self, name: str) -> list[str]:
        """The instructions in whose text the mnemonic could be, once the printer has done its part."""
        mnemonic = name.removeprefix(f"{self.target}/").lower()
        return [self.instruction(inst) for inst in self.declared.insts.values()
                if any(self.may_print(form, mnemonic) for form in self.forms(inst))]


@cache
def catalogue(target: str, expands_all: bool) -> Catalogue:
    return Catalogue(target, expands_all)


def entries(name: str, expands_all: bool) -> list[str]:
    """A name that starts with a target's is looked for only there."""
    first, slash, _ = name.partition("/")
    targets = [first] if slash and first in target_names() else target_names()
    catalogues = [catalogue(target, expands_all) for target in targets]
    found = [entry for each in catalogues for entry in each.named(name)]
    found = found or [entry for each in catalogues for entry in each.printing(name)]
    if not found:
        raise DescriptionError(f"nothing is named {name}; the targets are {', '.join(target_names())}")
    return list(dict.fromkeys(found))


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # so that `| head` ends it quietly
    parser = argparse.ArgumentParser(prog="tessera-show", description=__doc__)
    parser.add_argument("names", nargs="+", metavar="[TARGET/]NAME",
                        help="an instruction, a mnemonic, a form such as ADD_i32_rr, an operation, a macro, "
                             "part of a rule's name such as integer/add.3, or FILE.tess[:LINE]")
    parser.add_argument("-a", "--all", action="store_true",
                        help="also print each form of an instruction and each instance of a rule, free of macros")
    options = parser.parse_args()
    try:
        print("\n\n".join(entry for name in options.names for entry in entries(name, options.all)))
    except DescriptionError as error:
        sys.exit(f"tessera-show: error: {error}")


if __name__ == "__main__":
    main()
