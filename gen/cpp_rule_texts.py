"""C++ for what the explorer shows of each selection rule."""

from collections import defaultdict
from pathlib import Path

from .cpp import in_namespace
from .description import ROOT, Description
from .prove.ledger import LEDGER, read_ledger
from .prove.theorems import Theorem, rule_theorems
from .syntax import Place


def rule_texts(description: Description) -> str:
    ledger = read_ledger(LEDGER)
    theorems: dict[Place, list[Theorem]] = defaultdict(list)
    for theorem in rule_theorems(description, description.target):
        theorems[theorem.place].append(theorem)

    def text(place: Place) -> str:
        """Rules that share a place show the worst of their statuses."""
        if not theorems[place] or not (rule := theorems[place][0].rule):
            return ""
        statuses = [ledger[each.name][1] for each in theorems[place] if each.name in ledger]
        status = max(statuses).wording if len(statuses) == len(theorems[place]) else "not in the ledger"
        return f"{Path(place.file).relative_to(ROOT)}:{place.line}\nProof: {status}\n{rule.source}"

    texts = (f'R"rule({text(place)})rule" "\\0"' for place in description.rule_numbers)
    return in_namespace(f"tessera::{description.target}", [], ["extern const char kRuleTexts[] =", *texts, ";"])
