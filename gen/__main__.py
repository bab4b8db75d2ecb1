"""Compiles the shared rules, or one target's description, to C++."""

import argparse
import sys
from pathlib import Path

from .cpp.dispatch import Selection
from .cpp.encoding import encoder
from .cpp.graph import graph_rules
from .cpp.rule_texts import rule_texts
from .cpp.tables import header, tables
from .language.description import Description
from .language.syntax import DescriptionError


def sources(description: Description) -> dict[str, str]:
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
    options = parser.parse_args()
    try:
        files = sources(Description.load(options.target))
    except DescriptionError as error:
        sys.exit(f"error: {error}")
    options.folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        path = options.folder / name
        if not path.exists() or path.read_text() != text:  # an untouched file is not compiled again
            path.write_text(text)


if __name__ == "__main__":
    main()
