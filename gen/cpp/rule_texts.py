"""C++ for what the explorer shows of each selection rule."""

from pathlib import Path

from ..language.declarations import Rule
from ..language.description import ROOT, Description
from ..prove.ledger import LEDGER, read_ledger
from ..prove.theorems import rule_theorems
from .common import in_namespace


def rule_texts(description: Description) -> str:
    ledger = read_ledger(LEDGER)
    names = {theorem.rule: theorem.name for theorem in rule_theorems(description, description.target)}

    def text(rule: Rule) -> str:
        if rule not in names:
            return ""
        status = ledger[names[rule]][1].wording if names[rule] in ledger else "not in the ledger"
        return f"{Path(rule.place.file).relative_to(ROOT)}:{rule.place.line}\nProof: {status}\n{rule.source}"

    texts = (f'R"rule({text(rule)})rule" "\\0"' for rule in description.rule_numbers)
    return in_namespace(f"tessera::{description.target}", [], ["extern const char kRuleTexts[] =", *texts, ";"])
