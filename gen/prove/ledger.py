"""The committed record of each theorem's status, by the hash of its queries."""

from pathlib import Path

from ..language.description import ROOT
from .decide import Status

LEDGER = ROOT / "rules/ledger.txt"
HEADER = "# Written by `tessera-prove --record`: the hash of each theorem's queries, its status and its name.\n"
Ledger = dict[str, tuple[str, Status]]


def read_ledger(path: Path) -> Ledger:
    rows = (line.split() for line in path.read_text().splitlines() if not line.startswith("#")) if path.exists() else ()
    return {name: (fingerprint, Status[status.upper()]) for fingerprint, status, name in rows}


def write_ledger(path: Path, ledger: Ledger) -> None:
    rows = (f"{fingerprint} {status.name.lower()} {name}\n" for name, (fingerprint, status) in sorted(ledger.items()))
    path.write_text(HEADER + "".join(rows))
