"""Reads description files into their declarations, as they are written."""

from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

from .services import read_service
from .syntax import DescriptionError, Expr, Int, Parser, Place, Token, spelled, tokenize_file
from .tables import read_table, substitute

FAMILIES = Path(__file__).resolve().parents[2] / "rules/families"
ROLES = ("in", "out", "inout", "early", "temp")
CLAUSES = ("asm", "bits", "means", "needs", "clobbers", "commutes", "is", "intrinsic", "ensures", "poison", "requires",
           "doubles", "atomic", "serves")
RULE_KINDS = ("rule", "combine", "expand", "rewrite")
MATCHER_KINDS = ("choice", "pattern", "step")
KEYWORDS = (*RULE_KINDS, *MATCHER_KINDS, "case", "inst", "op", "operand", "def", "feature", "variant", "registers",
            "register", "class", "flag", "state", "for", "family", "mode")


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Expr | None = None
    role: str = "in"
    default: Expr | None = None


@dataclass
class Definition:
    """An instruction, an operation, a compound operand, a matcher or a macro."""
    keyword: str
    name: str
    place: Place
    types: list[Parameter]
    params: list[Parameter]
    result: Expr | None = None  # a macro's body; else the kind or type after the colon
    clauses: dict[str, Expr] = field(default_factory=dict)
    words: dict[str, list[str]] = field(default_factory=dict)
    encodings: list[tuple[list[Expr], Expr]] = field(default_factory=list)  # items and their condition
    rows: tuple[Place, ...] = ()  # of the `for` tables that made it, the outermost first
    source: list[str] = field(default_factory=list)  # its head and each clause, with the items of those rows put in
    mode: tuple[str, ...] = ()  # the features that a `mode` statement asks of it


@dataclass(frozen=True, eq=False)
class Rule:
    kind: str  # one of RULE_KINDS, or the name of the matcher whose case this is
    place: Place
    types: list[Parameter]
    pattern: Expr
    guard: Expr
    result: Expr
    source: str
    rows: tuple[Place, ...] = ()  # as a Definition's
    mode: tuple[str, ...] = ()


@dataclass(frozen=True)
class Register:
    name: str
    encoding: int
    dwarf: int
    parts: tuple[str, ...] = ()


@dataclass(frozen=True)
class RegisterClass:
    name: str
    registers: tuple[str, ...]
    holds: Expr | None
    needs: tuple[str, ...] = ()  # the features without which it holds nothing


@dataclass
class Declarations:
    macros: dict[str, Definition] = field(default_factory=dict)
    ops: dict[str, Definition] = field(default_factory=dict)
    insts: dict[str, Definition] = field(default_factory=dict)
    records: dict[str, Definition] = field(default_factory=dict)
    matchers: dict[str, Definition] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)
    features: dict[str, str] = field(default_factory=dict)
    variants: dict[str, str] = field(default_factory=lambda: {"none": ""})
    registers: dict[str, Register] = field(default_factory=dict)
    classes: dict[str, RegisterClass] = field(default_factory=dict)
    flags: dict[str, Expr] = field(default_factory=dict)
    states: dict[str, Expr] = field(default_factory=dict)


class Reader(Parser):
    def __init__(self, tokens: list[Token], into: Declarations, rows: tuple[Place, ...] = (),
                 mode: tuple[str, ...] = ()) -> None:
        super().__init__(tokens)
        self.into, self.rows, self.mode = into, rows, mode

    def read(self) -> None:
        tables = {"def": self.into.macros, "op": self.into.ops, "inst": self.into.insts, "operand": self.into.records,
                  **dict.fromkeys(MATCHER_KINDS, self.into.matchers)}
        while self.peek().kind != "end":
            if not self.at(*KEYWORDS):
                raise self.error("a declaration")
            keyword = self.take().text
            if keyword in tables:
                definition = self.definition(keyword)
                if tables[keyword].setdefault(definition.name, definition) is not definition:
                    raise DescriptionError(f"{definition.place}: {definition.name} is already defined")
            elif keyword in (*RULE_KINDS, "case"):
                self.into.rules.append(self.rule(keyword))
            else:
                getattr(self, f"read_{keyword}")()

    def at_boundary(self) -> bool:
        starts_line = self.peek().place != self.peek(-1).place
        return self.peek().kind == "end" or self.at(*CLAUSES, "if", "holds") or (starts_line and self.at(*KEYWORDS))

    def names(self) -> list[str]:
        names = []
        while not self.at_boundary() and not self.at("encoding", "dwarf"):
            names.append(self.text_of("name"))
        return names

    def numbers(self, keyword: str) -> list[int]:
        self.expect(keyword)
        numbers = []
        while self.peek().kind == "number":
            numbers.append(int(self.take().text, 0))
        return numbers

    def parameters(self, opener: str, closer: str) -> list[Parameter]:
        found: list[Parameter] = []
        if not self.touching(opener):
            return found
        self.take()
        while self.more(closer):
            name, kind, role = self.text_of("name"), None, "in"
            if self.accept(":"):
                role = self.take().text if self.at(*ROLES) else role
                kind = self.expression("|")
            found.append(Parameter(name, kind, role, self.expression("|") if self.accept("=") else None))
        return found

    def definition(self, keyword: str) -> Definition:
        start = self.position - 1
        place, name = self.peek().place, self.text_of("name")
        made = Definition(keyword, name, place, self.parameters("<", ">"), self.parameters("(", ")"), rows=self.rows,
                          mode=self.mode)
        if self.accept("="):
            made.result = self.expression()
        elif self.accept(":"):
            made.result = self.expression("|")
        made.source.append(self.spelled_from(start))
        while self.at(*CLAUSES):
            start, clause = self.position, self.take().text
            if clause == "bits":
                items = []
                while not self.at_boundary():
                    items.append(self.expression(":"))
                made.encodings.append((items, self.guard()))
            elif clause in ("needs", "clobbers", "commutes", "is", "doubles"):
                made.words.setdefault(clause, []).extend(self.names())
            elif clause == "serves":
                made.words.setdefault(clause, []).append(read_service(self, keyword))
            else:
                made.clauses[clause] = self.expression()
            if self.position > start + 1:  # a row may leave a list of words empty
                made.source.append(self.spelled_from(start))
        return made

    def spelled_from(self, start: int) -> str:
        return spelled(self.tokens[start:self.position])

    def guard(self) -> Expr:
        return self.expression("||") if self.accept("if") else Int(1)

    def rule(self, kind: str) -> Rule:
        start = self.position - 1
        types = self.parameters("<", ">")
        if kind == "case":
            kind = self.text_of("name")
            self.expect("=")
        pattern, guard = self.expression("@"), self.guard()
        self.expect("=>")
        result = self.expression()
        return Rule(kind, self.tokens[start].place, types, pattern, guard, result, self.spelled_from(start), self.rows,
                    self.mode)

    def read_mode(self) -> None:
        self.mode = tuple(name for name in self.names() if name != "any")

    def read_family(self) -> None:
        Reader(tokenize_file(FAMILIES / f"{self.text_of('name')}.tess"), self.into).read()

    def new_name(self, taken: Container[str]) -> str:
        place, name = self.peek().place, self.text_of("name")
        if name in taken:
            raise DescriptionError(f"{place}: {name} is already defined")
        return name

    def read_feature(self) -> None:
        name = self.new_name(self.into.features)
        self.into.features[name] = self.take().text if self.peek().kind == "string" else name

    def read_variant(self) -> None:
        name = self.new_name(self.into.variants)
        self.into.variants[name] = self.text_of("string")

    def read_registers(self) -> None:
        names, encodings, dwarfs = self.names(), self.numbers("encoding"), self.numbers("dwarf")
        for index, name in enumerate(names):
            encoding, dwarf = (row[index] if index < len(row) else row[-1] + index - len(row) + 1
                               for row in (encodings, dwarfs))
            self.into.registers[name] = Register(name, encoding, dwarf)

    def read_register(self) -> None:
        name = self.new_name(self.into.registers)
        self.expect("=")
        parts = tuple(self.names())
        self.into.registers[name] = Register(name, self.numbers("encoding")[0], self.numbers("dwarf")[0], parts)

    def read_class(self) -> None:
        name = self.new_name(self.into.classes)
        self.expect("=")
        registers = tuple(self.names())
        holds = self.expression("|") if self.accept("holds") else None
        needs = tuple(self.names()) if self.accept("needs") else ()
        self.into.classes[name] = RegisterClass(name, registers, holds, needs)

    def read_flag(self) -> None:
        self.into.flags |= {each.name: each.kind for each in self.variables() if each.kind}

    def read_state(self) -> None:
        self.into.states |= {each.name: each.kind for each in self.variables() if each.kind}

    def variables(self) -> list[Parameter]:
        names = []
        while not self.accept(":"):
            names.append(self.text_of("name"))
        kind = self.unary()
        return [Parameter(name, kind) for name in names]

    def read_for(self) -> None:
        rows = read_table(self)
        body = self.balanced("}")
        self.take()
        for row in rows:
            tokens = [*substitute(body, row.items), self.tokens[-1]]
            Reader(tokens, self.into, (*self.rows, row.place), self.mode).read()


def read_files(paths: list[Path]) -> Declarations:
    declarations = Declarations()
    for path in paths:
        Reader(tokenize_file(path), declarations).read()
    return declarations
