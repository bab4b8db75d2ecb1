"""What an object file holds, as llvm-readobj sees it."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from harness.tools import run


class Section(NamedTuple):
    name: str
    type: int
    flags: int


class Symbol(NamedTuple):
    binding: str
    type: str
    visibility: int
    section: str
    size: int


def read(path: Path, *parts: str) -> Any:
    return json.loads(run("llvm-readobj", "--elf-output-style=JSON", *parts, path))[0]


def sections(path: Path) -> set[Section]:
    """Those that are loaded and not empty."""
    headers = [entry["Section"] for entry in read(path, "--sections")["Sections"]]
    return {Section(header["Name"]["Name"], header["Type"]["Value"], header["Flags"]["Value"])
            for header in headers if header["Size"] != 0 and header["Flags"]["Value"] & 2}


def groups(path: Path) -> dict[tuple[str, bool], set[str]]:
    """The members of each, by its signature and whether it is a comdat."""
    listing = run("readelf", "-gW", path)
    tables = re.findall(r"^(COMDAT)?.*group section.* \[(.*)\] contains.*\n.*\n((?:.+\n)*)", listing, re.MULTILINE)
    return {(name, bool(comdat)): set(re.findall(r"\] +(.*)", members)) for comdat, name, members in tables}


def symbols(path: Path) -> dict[str, Symbol]:
    """Those that the source names. The size of code is left out."""
    found = {}
    for entry in read(path, "--symbols")["Symbols"]:
        symbol = entry["Symbol"]
        name, kind = symbol["Name"]["Name"], symbol["Type"]["Name"]
        if name and kind not in ("File", "Section") and not name.startswith((".L", "_GLOBAL_OFFSET_TABLE_")):
            size = symbol["Size"] if kind in ("Object", "TLS") else 0
            found[name] = Symbol(symbol["Binding"]["Name"], kind, symbol["Other"]["Value"], symbol["Section"]["Name"],
                                 size)
    return found
