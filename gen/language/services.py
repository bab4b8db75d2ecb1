"""The services that a description may offer to lowering, as src/machine/services.def lists them."""

import re
from functools import cache
from pathlib import Path

from .syntax import DescriptionError, Parser

LIST = "src/machine/services.def"


@cache
def providers() -> dict[str, str]:
    """For each service, in the order of its enumeration: `op` or `inst`."""
    text = (Path(__file__).resolve().parents[2] / LIST).read_text()
    return dict(re.findall(r"^SERVICE\(\w+, (\w+), (\w+)\)", text, re.MULTILINE))


def read_service(parser: Parser, keyword: str) -> str:
    """What follows `serves`. `name(a, b)` stands for `name_a_b`, so that the columns of a table can give the parts."""
    place, parts = parser.peek().place, [parser.text_of("name")]
    if parser.touching("("):
        parser.take()
        while parser.more(")"):
            parts.append(parser.text_of("number" if parser.peek().kind == "number" else "name"))
    name = "_".join(parts)
    if name not in providers():
        raise DescriptionError(f"{place}: {LIST} has no service {name}")
    if providers()[name] != keyword:
        raise DescriptionError(f"{place}: only an {providers()[name]} can serve {name}")
    return name
