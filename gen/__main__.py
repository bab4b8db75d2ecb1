"""Compiles the shared rules, or one target's description, to C++."""

import argparse
import sys
from pathlib import Path

from .cpp.dispatch import Selection
from .cpp.encoding import encoder
from .cpp.graph import graph_rules, optimiser_rules
from .cpp.rule_texts import rule_texts
from .cpp.tables import header, tables
from .language.description import Description
from .language.syntax import DescriptionError


def sources(description: Description, stage: str) -> dict[str, str]:
    if stage == "optimise":
        return {"graph_rules.cpp": optimiser_rules(description)}
    files = {"graph_rules.cpp": graph_rules(description)}
    if description.target:
        files |= {"description.h": header(description), "tables.cpp": tables(description),
                  "encodings.cpp": encoder(description), "rule_texts.cpp": rule_texts(description)}
        files |= Selection(description).files()
    return files


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m gen", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the C++ goes")
    parser.add_argument("--target", default="", help="a folder of src/targets; the shared rules if left out")
    parser.add_argument("--stage", choices=("lower", "optimise"), default="lower", help="who uses the shared rules")
    options = parser.parse_args()
    try:
        files = sources(Description.load(options.target), options.stage)
    except DescriptionError as error:
        sys.exit(f"error: {error}")
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        path = options.folder / name
        if not path.exists() or path.read_text() != text:  # an untouched file is not compiled again
            path.write_text(text)


if __name__ == "__main__":
    main()
