"""Tokens and expressions. Patterns, guards, results, operand kinds and meanings all share one grammar."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator


class DescriptionError(Exception):
    """A fault in a description. `located` adds its place."""


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def located(self, error: Exception) -> DescriptionError:
        return DescriptionError(f"{self}: {error}")


class Expr:
    """The base of all expressions."""


@dataclass(frozen=True)
class Int(Expr):
    value: int

    def __str__(self) -> str:
        return str(self.value)


@dataclass(frozen=True)
class Str(Expr):
    text: str

    def __str__(self) -> str:
        return f'"{self.text}"'


@dataclass(frozen=True)
class Name(Expr):
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Call(Expr):
    """A function, an operator (by its spelling; `-` with one operand is `neg`), or `name<types>` alone."""
    name: str
    args: tuple[Expr, ...] = ()
    types: tuple[Expr, ...] = ()
    shared: bool = False  # `op*(...)`: matches a node with other uses too

    def __str__(self) -> str:
        if self.name in PRECEDENCE and len(self.args) == 2:
            return f"({self.args[0]} {self.name} {self.args[1]})"
        types = f"<{', '.join(map(str, self.types))}>" if self.types else ""
        return f"{self.name}{types}({', '.join(map(str, self.args))})"


@dataclass(frozen=True)
class Field(Expr):
    base: Expr
    name: str

    def __str__(self) -> str:
        return f"{self.base}.{self.name}"


def walk(expr: Expr) -> Iterator[Expr]:
    yield expr
    if isinstance(expr, Call):
        for part in (*expr.types, *expr.args):
            yield from walk(part)
    elif isinstance(expr, Field):
        yield from walk(expr.base)


def operands_of(operator: str, expr: Expr) -> list[Expr]:
    """Flattens `a op b op c`."""
    if isinstance(expr, Call) and expr.name == operator:
        return [leaf for arg in expr.args for leaf in operands_of(operator, arg)]
    return [expr]


@dataclass(frozen=True)
class Token:
    kind: str  # name, number, string, mark or end
    text: str
    place: Place
    spaced: bool  # white space comes before it


TOKEN = re.compile(r"""(?P<space>(?:\s|\#[^\n]*)*)
    (?: (?P<number>0x[0-9a-fA-F_]+|0b[01_]+|\d+) | (?P<name>[A-Za-z_]\w*) | (?P<quote>["'])(?P<string>.*?)(?P=quote)
      | (?P<mark>=>|==|!=|<=|>=|<<|>>|&&|\|\||[-+*/%&|^~!<>=(){}\[\],;:.@]) | (?P<end>\Z) )""", re.VERBOSE)


def tokenize(text: str, place: Place) -> list[Token]:
    tokens: list[Token] = []
    position, line = 0, place.line
    while not tokens or tokens[-1].kind != "end":
        match = TOKEN.match(text, position)
        if not match or not match.lastgroup:
            raise DescriptionError(f"{place.file}:{line}: cannot read {text[position:].split()[0]!r}")
        line += match["space"].count("\n")
        tokens.append(Token(match.lastgroup, match[match.lastgroup], Place(place.file, line), bool(match["space"])))
        position = match.end()
    return tokens


def spelled(tokens: list[Token]) -> str:
    words = (" " * token.spaced + (f'"{token.text}"' if token.kind == "string" else token.text) for token in tokens)
    return "".join(words).strip()


def tokenize_file(path: Path) -> list[Token]:
    return tokenize(path.read_text(encoding="utf-8-sig"), Place(str(path), 1))


# Unlike in C, the bitwise operators bind tighter than comparisons.
LEVELS = (";", "=", "@", ":", "||", "&&", "== != < <= > >=", "|", "^", "&", "<< >>", "+ -", "* / %")
PRECEDENCE = {mark: level for level, marks in enumerate(LEVELS) for mark in marks.split()}
BINDERS = ("const", "sym", "slot")


@dataclass
class Parser:
    tokens: list[Token]
    position: int = field(default=0)

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def take(self) -> Token:
        self.position += 1
        return self.peek(-1)

    def at(self, *texts: str) -> bool:
        return self.peek().text in texts and self.peek().kind != "string"

    def accept(self, text: str) -> bool:
        found = self.at(text)
        self.position += found
        return found

    def touching(self, mark: str) -> bool:
        return self.at(mark) and not self.peek().spaced

    def error(self, wanted: str) -> DescriptionError:
        return DescriptionError(f"{self.peek().place}: expected {wanted}, not {self.peek().text!r}")

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.error(repr(text))

    def text_of(self, kind: str) -> str:
        if self.peek().kind != kind:
            raise self.error(f"a {kind}")
        return self.take().text

    def more(self, closer: str) -> bool:
        """Steps through a list whose items are separated by commas."""
        self.accept(",")
        return not self.accept(closer)

    def balanced(self, *stops: str) -> list[Token]:
        start, depth = self.position, 0
        while depth or not self.at(*stops):
            if self.peek().kind == "end":
                raise self.error(" or ".join(stops))
            depth += self.at("(", "{", "[") - self.at(")", "}", "]")
            self.take()
        return self.tokens[start:self.position]

    def expression(self, loosest: str = ";") -> Expr:
        if loosest == ";" and self.accept("let"):
            name = Name(self.text_of("name"))
            self.expect("=")
            value = self.expression("@")
            self.expect(";")
            return Call("let", (name, value, self.expression()))
        return self.binary(PRECEDENCE[loosest])

    def binary(self, level: int) -> Expr:
        left = self.unary()
        while self.peek().kind == "mark" and PRECEDENCE.get(self.peek().text, -1) >= level:
            mark = self.take().text
            left = Call(mark, (left, self.expression() if mark == ";" else self.binary(PRECEDENCE[mark] + 1)))
        return left

    def unary(self) -> Expr:
        if self.at("-", "~", "!"):
            mark = self.take().text
            return Call("neg" if mark == "-" else mark, (self.unary(),))
        expr = self.primary()
        while self.touching("."):
            self.take()
            expr = Field(expr, self.text_of("name"))
        return expr

    def primary(self) -> Expr:
        if self.accept("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if self.accept("{"):
            inner = self.expression()
            self.expect("}")
            return Call("{}", (inner,))
        if self.peek().kind == "number":
            return Int(int(self.take().text, 0))
        if self.peek().kind == "string":
            return self.string()
        name = self.text_of("name")
        if name in BINDERS and self.peek().kind == "name" and self.peek().place == self.peek(-1).place:
            return Call(f"bind_{name}", (Name(self.take().text),))
        return self.application(name)

    def string(self) -> Str:
        """Strings that stand side by side are one, so that a long one can take several lines."""
        text = ""
        while self.peek().kind == "string":
            text += self.take().text
        return Str(text)

    def application(self, name: str) -> Expr:
        types: list[Expr] = []
        shared = self.touching("*") and self.peek(1).text in ("(", "<") and self.accept("*")
        if self.touching("<"):
            self.take()
            while self.more(">"):
                types.append(self.unary())
        if not self.touching("("):
            return Call(name, (), tuple(types)) if types else Name(name)
        self.take()
        args = []
        while self.more(")"):
            args.append(self.expression("@"))
        return Call(name, tuple(args), tuple(types), shared)
