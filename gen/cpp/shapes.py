"""Lets pieces of generated code that differ only in their constants share one copy.

A rule is written out once for each type, and often for each row of a table. The copies have the same *shape*: the
same text, once the constants are taken out. The constants that vary within a shape become the columns of a table, and
the one copy reads them from a row, `k`. Those that do not vary stay in the code, where the compiler can fold them.
"""

import re
from dataclasses import dataclass

from .common import Pool, array

# Whatever is spelled like this may be read from a row instead: it is known at build time, and fits in 32 bits.
CONSTANT = re.compile(r"(?<=\bi64\{)\d+(?=\})|(?<=\bType::from_raw\()\d+(?=\))|(?<=\bu32\{)[^{}]+(?=\})")
COMMENT = re.compile(r"  // .*")
HOLE = "\0"


def fits(constant: str) -> bool:
    return not constant.isdigit() or int(constant) < 1 << 32


def taken_apart(code: str) -> tuple[str, list[str]]:
    """Its text with holes, and what was in them."""
    constants = [each for each in CONSTANT.findall(code) if fits(each)]
    return CONSTANT.sub(lambda match: HOLE if fits(match[0]) else match[0], code), constants


@dataclass(frozen=True)
class Use:
    shape: int
    row: int | None  # where its constants start, if the shape has any that vary


class Shapes:
    """Each of `pieces` becomes one of `uses`, and does what `bodies[use.shape]` does with `k` at `use.row`."""

    def __init__(self, table: str, pieces: list[list[str]]) -> None:
        self.rows = Pool("u32", table)
        self.bodies: list[str] = []
        parts = [taken_apart("\n".join(piece)) for piece in pieces]
        alike: dict[str, list[int]] = {}
        for index, (text, _) in enumerate(parts):
            alike.setdefault(COMMENT.sub("", text), []).append(index)
        uses: dict[int, Use] = {}
        for members in alike.values():
            uses |= zip(members, self.add(parts[members[0]][0], [parts[index][1] for index in members]))
        self.uses = [uses[index] for index in range(len(pieces))]

    def add(self, text: str, constants: list[list[str]]) -> list[Use]:
        """`constants` has, for each piece with this text, what it puts in the holes."""
        columns: dict[tuple[str, ...], int] = {}
        first, *rest = text.split(HOLE)
        body = [first]
        for values, after in zip(zip(*constants), rest):
            is_fixed = len(set(values)) == 1
            body += [values[0] if is_fixed else f"k[{columns.setdefault(values, len(columns))}]", after]
        shape = len(self.bodies)
        self.bodies.append("".join(body))
        if not columns:
            return [Use(shape, None)] * len(constants)
        return [Use(shape, self.rows.start(list(row))) for row in zip(*columns)]

    def table(self) -> list[str]:
        return ["[[maybe_unused]]", *array(self.rows.of, self.rows.name, self.rows.items)]
