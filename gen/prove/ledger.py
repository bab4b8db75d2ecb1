"""The committed record of each theorem's status, by the hash of its queries.

A status is trusted by that hash and never by the name, so a change to any meaning that a rule uses has it proved again.
A failure is not recorded.
"""

from pathlib import Path

from ..language.description import ROOT
from .decide import Status

LEDGER = ROOT / "rules/ledger.txt"
HEADER = "# Written by `tessera-prove --record`: the hash of each theorem's queries, its status and its name.\n"
Ledger = dict[str, tuple[str, Status]]


def read_ledger(path: Path) -> Ledger:
    lines = path.read_text().splitlines() if path.exists() else []
    rows = (line.split() for line in lines if not line.startswith("#"))
    return {name: (fingerprint, Status[status.upper()]) for fingerprint, status, name in rows}


def write_ledger(path: Path, ledger: Ledger) -> None:
    rows = (f"{fingerprint} {status.name.lower()} {name}\n" for name, (fingerprint, status) in sorted(ledger.items()))
    path.write_text(HEADER + "".join(rows))
