"""C++ for what the explorer shows of each selection rule."""

from pathlib import Path

from ..language.declarations import Rule
from ..language.description import ROOT, Description
from ..prove.ledger import LEDGER, read_ledger
from ..prove.theorems import rule_theorems
from .common import in_namespace

END, SHORTEST_COPY, LONGEST_COPY, FARTHEST = 0x80, 4, 130, 0xFFFF


def packed(text: bytes) -> bytes:
    """As src/machine/rule_texts.cpp reads it. Each copy is the longest from the last few places that start alike."""
    out, at = bytearray(), 0
    places: dict[bytes, list[int]] = {}
    while at < len(text):
        ahead, length, distance = text[at:at + LONGEST_COPY], SHORTEST_COPY - 1, 0
        for place in places.get(ahead[:SHORTEST_COPY], [])[-16:]:
            while at - place <= FARTHEST and length < len(ahead) and text.startswith(ahead[:length + 1], place):
                length, distance = length + 1, at - place
        out += bytes([END + 1 + length - SHORTEST_COPY, *divmod(distance, 256)]) if distance else ahead[:1]
        end = at + (length if distance else 1)
        for place in range(at, end):
            places.setdefault(text[place:place + SHORTEST_COPY], []).append(place)
        at = end
    return bytes([*out, END])


def rule_texts(description: Description) -> str:
    ledger = read_ledger(LEDGER)
    names = {theorem.rule: theorem.name for theorem in rule_theorems(description, description.target)}

    def text(rule: Rule) -> str:
        if rule not in names:
            return ""
        status = ledger[names[rule]][1].wording if names[rule] in ledger else "not in the ledger"
        return f"{Path(rule.place.file).relative_to(ROOT)}:{rule.place.line}\nProof: {status}\n{rule.source}"

    data = packed("".join(f"{text(rule)}\0" for rule in description.rule_numbers).encode("ascii", "backslashreplace"))
    lines = ('"' + "".join(f"\\{byte:o}" for byte in data[at:at + 32]) + '"' for at in range(0, len(data), 32))
    return in_namespace(f"tessera::{description.target}", [], ["extern const char kRuleTexts[] =", *lines, ";"])
