"""The table of a `for`: its columns, its rows, and the copy of its body that each row makes.

A row has to make sense to someone who found it by searching, and cannot see the header. So a column with a default is
always given by name, and the others go either all by position, if they are few, or all by name but the first.
"""

import re
from dataclasses import dataclass, replace

from .syntax import DescriptionError, Parser, Place, Token, spelled

MOST_POSITIONAL = 4  # more than this cannot be read without counting along the header
Items = dict[str, list[Token]]  # by column
Columns = dict[str, list[Token] | None]  # each with its default, if it has one


@dataclass(frozen=True)
class Row:
    place: Place
    items: Items


def substitute(body: list[Token], items: Items) -> list[Token]:
    """In strings, `{name}` is replaced, and so are names within braces."""
    def in_braces(match: re.Match[str]) -> str:
        return spelled(items[match[0]]) if match[0] in items else match[0]

    def in_string(match: re.Match[str]) -> str:
        if match[1] in items:
            return "".join(token.text for token in items[match[1]])
        return re.sub(r"'[^']*'|\w+", in_braces, match[0])

    result: list[Token] = []
    for token in body:
        if token.kind == "string":
            result.append(replace(token, text=re.sub(r"\{([^{}]+)\}", in_string, token.text)))
        elif token.kind == "name" and token.text in items:
            result += [replace(new, place=token.place, spaced=new.spaced if index else token.spaced)
                       for index, new in enumerate(items[token.text])]
        else:
            result.append(token)
    return result


def read_item(parser: Parser, closer: str) -> list[Token]:
    """Brackets let an item be empty, hold commas, or begin like a column's name."""
    if parser.at(",", closer):
        raise parser.error("an item, or [] for an empty one")
    is_bracketed, tokens = parser.at("["), parser.balanced(",", closer)
    return tokens[1:-1] if is_bracketed else tokens


def read_columns(parser: Parser) -> Columns:
    columns: Columns = {}
    while parser.more("in"):
        place, name = parser.peek().place, parser.text_of("name")
        if name in columns:
            raise DescriptionError(f"{place}: the table already has a column {name}")
        default = read_item(parser, "in") if parser.accept("=") else None
        if default is None and any(each is not None for each in columns.values()):
            raise DescriptionError(f"{place}: {name} has no default, so it belongs before the columns that have one")
        columns[name] = default
    return columns


def at_label(parser: Parser) -> bool:
    return parser.peek().kind == "name" and (parser.peek(1).kind, parser.peek(1).text) == ("mark", ":")


def read_given(parser: Parser, columns: Columns) -> tuple[list[list[Token]], Items]:
    """The items that a row spells out: those that go by position, and those that go by name."""
    positional: list[list[Token]] = []
    named: Items = {}
    while parser.more(")"):
        place = parser.peek().place
        if not at_label(parser):
            if named:
                raise DescriptionError(f"{place}: an item after a named one needs its column's name too")
            positional.append(read_item(parser, ")"))
            continue
        name = parser.take().text
        parser.expect(":")
        if name not in columns:
            raise DescriptionError(f"{place}: the table has no column {name}, only {', '.join(columns)}")
        if name in named or name in list(columns)[:len(positional)]:
            raise DescriptionError(f"{place}: the row gives {name} twice")
        named[name] = read_item(parser, ")")
    return positional, named


def check_positions(place: Place, count: int, columns: Columns, named: Items) -> None:
    """That a row may give its first `count` items by position."""
    names = list(columns)
    required = [name for name in names if columns[name] is None]
    if count > len(names):
        raise DescriptionError(f"{place}: the row has more items than the table has columns")
    if count > len(required):
        name = names[len(required)]
        raise DescriptionError(f"{place}: a column with a default goes by name; write `{name}: ...`")
    if count <= 1:
        return
    advice = f"name all but the first, as in `{names[1]}: ...`"
    if len(required) > MOST_POSITIONAL:
        raise DescriptionError(f"{place}: {len(required)} items are too many to go by position; {advice}")
    if any(name in named for name in required):
        raise DescriptionError(f"{place}: give all of {', '.join(required)} by position, or {advice}")


def read_row(parser: Parser, columns: Columns) -> Row:
    place = parser.peek().place
    parser.expect("(")
    positional, named = read_given(parser, columns)
    check_positions(place, len(positional), columns, named)
    given = dict(zip(columns, positional)) | named
    items: Items = {}
    for name, default in columns.items():
        if name in given:
            items[name] = given[name]
        elif default is not None:
            items[name] = substitute(default, items)  # it may use the columns before it
        else:
            raise DescriptionError(f"{place}: the row lacks {name}, which has no default")
    return Row(place, items)


def read_table(parser: Parser) -> list[Row]:
    """From after the `for` to the brace that opens its body."""
    columns = read_columns(parser)
    rows = []
    while parser.more("{"):
        rows.append(read_row(parser, columns))
    return rows
