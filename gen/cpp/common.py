"""What the C++ generators share: expressions, and the tests that match a pattern."""

import ast
import itertools
import re

from ..language.description import Description
from ..language.instances import Instance
from ..language.patterns import Pattern
from ..language.syntax import Call, DescriptionError, Expr, Field, Int, Name, operands_of, walk
from ..language.values import INTEGER_FUNCTIONS, OPEN_TYPE_SETS, Ref, Type

BANNER = "// Generated from the description files. Do not edit.\n"
PLAIN_OPERATORS = ("&", "|", "^", "==", "!=", "<", "<=", ">", ">=", "&&", "||")
OPERATOR_FUNCTIONS = {"+": "plus", "-": "minus", "*": "times", "/": "quotient", "%": "remainder", "<<": "shl",
                      ">>": "sar", "neg": "negated", "signed": "as_signed", "unsigned": "as_unsigned"}
# Questions about a node, which the matcher `m` answers.
NODE_QUESTIONS = ("zeros", "ones", "sign_bits", "one_use", "uses", "aligned", "nuw", "nsw", "nnan", "nsz", "cheap",
                  "is_constant", "ordering", "is_test", "carried", "non_temporal", "in_loop")
GENERIC_INSTS = (("nop", ""), ("entry", "kSideEffect"), ("copy", ""), ("undefined", ""), ("jump", "kTerminator"),
                 ("inline_asm", "kSideEffect | InstInfo::kWritesFlags | InstInfo::kLoads | InstInfo::kStores"),
                 ("unwind", "kSideEffect"), ("freeze", ""), ("listed", "kSideEffect"))
INLINE_ARGS = 3  # Node::kInline
NODE_NAME = re.compile(r"\bn\d+")
CPP_KEYWORDS = ("and", "or", "xor", "not", "return", "switch", "const", "continue")


def in_namespace(name: str, includes: list[str], body: list[str]) -> str:
    lines = [BANNER, *(f'#include "{each}"' for each in includes), "", f"namespace {name} {{", "", *body]
    return "\n".join([*lines, "", f"}}  // namespace {name}", ""])


def array(of: str, name: str, items: list[str]) -> list[str]:
    return [f"constexpr std::array<{of}, {len(items)}> {name}{{{{", *(f"  {item}," for item in items), "}};"]


def text_by_opcode(function: str, literals: list[str]) -> list[str]:
    """Offsets into one string, since a pointer for each text would have to be relocated at every start."""
    sizes = {literal: len(ast.literal_eval(literal).encode()) + 1 for literal in literals}
    starts = dict(zip(sizes, itertools.accumulate(sizes.values(), initial=0)))
    return [f"const char* {function}(Opcode opcode) {{", "static constexpr char kText[] =",
            *(f'  {literal} "\\0"' for literal in sizes), ";", "static",
            *array("u32", "kStarts", [str(starts[literal]) for literal in literals]),
            "return kText + kStarts[opcode];", "}"]


class Pool:
    """One array that many short lists share."""

    def __init__(self, of: str, name: str) -> None:
        self.of, self.name = of, name
        self.items: list[str] = []
        self.starts: dict[tuple[str, ...], int] = {}

    def start(self, items: list[str]) -> int:
        if (key := tuple(items)) not in self.starts:
            self.starts[key] = len(self.items)
            self.items += items
        return self.starts[key]

    def span(self, items: list[str]) -> str:
        return f"{{{self.name}.data() + {self.start(items)}, size_t{{{len(items)}}}}}" if items else "{}"


class Packed:
    """Rows in one object with the lists that they refer to, each by its distance: see support/near_span.h."""

    def __init__(self, row_type: str, name: str, *list_types: str) -> None:
        self.row_type, self.name = row_type, name
        self.pools = {of: Pool(of, f"{of}s") for of in list_types}
        self.rows: list[str] = []

    def span(self, member: str, of: str, items: list[str]) -> str:
        """For that member of the row that is added next."""
        if not items:
            return "{}"
        return f"{{{self.name}_{of}({self.pools[of].start(items)}, {len(self.rows)}, offsetof({self.row_type}, " \
               f"{member})), {len(items)}}}"

    def source(self) -> list[str]:
        whole, pools = f"{self.name}Table", self.pools.values()
        return [f"struct {whole} {{", *(f"{each.of} {each.name}[{max(len(each.items), 1)}];" for each in pools),
                f"{self.row_type} rows[{max(len(self.rows), 1)}];", "};",
                *(f"[[maybe_unused]] constexpr i64 {self.name}_{each.of}(size_t item, size_t row, size_t member) {{ "
                  f"return static_cast<i64>(offsetof({whole}, {each.name}) + item * sizeof({each.of}) - "
                  f"offsetof({whole}, rows) - row * sizeof({self.row_type}) - member); }}" for each in pools),
                f"constexpr {whole} k{whole} = {{", *(f"{{{', '.join(each.items)}}}," for each in pools),
                "{", *(f"{row}," for row in self.rows), "}};",
                f"constexpr std::span<const {self.row_type}> k{self.name}(k{whole}.rows, {len(self.rows)});"]


def identifier(name: str) -> str:
    return f"{name}_" if name in CPP_KEYWORDS else name


def switch(subject: str, cases: dict[str, list[str]]) -> list[str]:
    """Labels with the same body share it."""
    labels: dict[tuple[str, ...], list[str]] = {}
    for label, body in cases.items():
        labels.setdefault(tuple(body), []).append(label)
    lines = [f"switch ({subject}) {{"]
    for shared, names in labels.items():
        lines += [" ".join(f"case {name}:" for name in names) + " {", *shared, "break; }"]
    return [*lines, "default: break;", "}"]


def in_turn(attempts: list[list[str]]) -> list[str]:
    """Tries each list of statements, which leaves by `break` or returns. Neighbours share their first statements."""
    lines = []
    for _, neighbours in itertools.groupby(attempts, key=lambda attempt: attempt[0]):
        group = list(neighbours)
        shared = [row[0] for row in itertools.takewhile(lambda row: len(set(row)) == 1, zip(*group))]
        rests = [attempt[len(shared):] for attempt in group]
        lines += ["do {", *shared, *(in_turn(rests) if all(rests) else []), "} while (false);"]
    return lines


def positional_names(node: Pattern, name: str) -> dict[str, str]:
    """Names nodes by where they ended up after commuting, so that more rules begin alike."""
    below = (positional_names(arg, f"{name}{index}").items() for index, arg in enumerate(node.args))
    return {node.name: name, **dict(itertools.chain(*below))}


class Expressions:
    """Compiles guards, immediates and types. Subclasses say what a Ref is."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self.declared = description.declared

    def op(self, name: str) -> str:
        generic = self.description.generic_ops.get(name)
        return f"Op::{generic[0]}" if generic else f"op::{identifier(name)}"

    def features(self, names: list[str]) -> str:
        if unknown := set(names) - set(self.declared.features):
            raise DescriptionError(f"unknown feature {unknown.pop()}")
        return " | ".join(f"feature::{name}" for name in names) or "0"

    def ref(self, ref: Ref) -> str:
        return ref.name

    def field(self, expr: Field) -> str:
        return f"rule::type_{expr.name}({self.number(expr.base)})"

    def number(self, expr: Expr) -> str:
        if isinstance(expr, Int):
            return f"i64{{{expr.value}}}" if expr.value != -1 << 63 else "INT64_MIN"
        if isinstance(expr, Type):
            return f"Type::from_raw({expr.raw})"
        if isinstance(expr, Ref):
            return self.ref(expr)
        if isinstance(expr, Field):
            return self.field(expr)
        if isinstance(expr, Call):
            return self.call(expr)
        name = str(expr)
        if name in ("min_size", "opt_size"):
            return f"m.info.{name}"
        if name == "ptr":
            return "m.info.target.pointer"
        if name == "space" or (name[0].isupper() and len(name) == 1):
            return name
        raise DescriptionError(f"unknown name {name}")

    def call(self, call: Call) -> str:
        if call.name == "has":
            return f"m.has({self.features([str(call.args[0])])})"
        if call.name == "supports":
            result, operand = (self.number(each) for each in (call.args[1], call.args[-1]))
            return f"m.supports({self.op(str(call.args[0]))}, {result}, {operand})"
        if call.name == "paired":
            return f"m.paired({self.number(call.args[0])}, {self.op(str(call.args[1]))})"
        args = [self.number(arg) for arg in call.args]
        if call.name in PLAIN_OPERATORS:
            return f"({args[0]} {call.name} {args[1]})"
        if call.name in ("~", "!"):
            return f"({call.name}{args[0]})"
        if call.name == "when":
            return f"({args[0]} ? {args[1]} : {args[2]})"
        if call.name in (*NODE_QUESTIONS, "is_legal"):
            return f"m.{call.name}({', '.join(args)})"
        if call.name in (*INTEGER_FUNCTIONS, "integer", "vector"):
            return f"rule::{OPERATOR_FUNCTIONS.get(call.name, call.name)}({', '.join(args)})"
        raise DescriptionError(f"{call.name} cannot be used here")


class PatternTests(Expressions):
    """The statements that match one instance. Each failed test leaves by `break`."""

    def __init__(self, description: Description, instance: Instance) -> None:
        super().__init__(description)
        self.instance = instance
        self.lines: list[str] = []
        self.late: list[str] = []  # tests that may use any name that the pattern binds
        self.unbound = {name for name, value in instance.types.items() if value == Name(name)}

    def require(self, condition: str) -> None:
        self.lines.append(f"if (!({condition})) break;")

    def bind(self, name: str, value: str) -> None:
        self.lines.append(f"[[maybe_unused]] const auto {name} = {value};")

    def check_type(self, node: Pattern, actual: str) -> None:
        if (name := str(node.type)) in self.unbound:
            self.unbound.remove(name)
            self.bind(name, actual)
            allowed = next(each.kind for each in self.instance.rule.types if each.name == name)
            members = operands_of("|", self.description.fold(allowed or Name("anytype"), {}))
            tests = " || ".join(f"rule::is_{each}({name})" if str(each) in OPEN_TYPE_SETS
                                else f"{name} == {self.number(each)}" for each in members)
            self.late.append(tests)
        elif any(str(part) in self.unbound for part in walk(node.type)):
            self.late.append(f"{actual} == {self.number(node.type)}")
        else:
            self.require(f"{actual} == {self.number(node.type)}")

    def match_arguments(self, node: Pattern, held: str) -> None:
        for index, arg in enumerate(node.args):
            self.bind(arg.name, self.argument(node, held, index))
        for arg in sorted(node.args, key=lambda each: each.kind == "named"):
            self.match(arg, node)

    def argument(self, node: Pattern, held: str, index: int) -> str:
        return f"{held}.arg[{index}]" if len(node.args) <= INLINE_ARGS else f"m.graph.args({held})[{index}]"

    def match(self, node: Pattern, parent: Pattern | None) -> None:
        held = f"m[{node.name}]"
        if node.kind == "op":
            self.require(f"{held}.op == {self.op(node.op)}")
        if node.checks_type:
            self.check_type(node, f"{held}.type")
        if node.kind == "op":
            self.may_fold(node)
            self.match_arguments(node, held)
        elif node.kind in ("const", "equals"):
            scalar = isinstance(node.type, Type) and not node.type.lanes
            constant = held if scalar else f"m.lane_of({node.name})"
            self.require(f"{constant}.op == Op::Const")
            self.bind(f"{node.name}_", f"{constant}.imm")
            if node.value:
                self.late.append(f"{node.name}_ == rule::as_signed({self.number(node.value)}, "
                                 f"{self.number(self.description.fold(Field(node.type, 'bits'), {}))})")
        elif node.kind != "any":
            self.match_special(node, parent)

    def may_fold(self, node: Pattern) -> None:
        if not node.shared:
            self.require(f"m.one_use({node.name})")

    def match_special(self, node: Pattern, parent: Pattern | None) -> None:
        raise DescriptionError(f"{node.kind} patterns are only for selection")

    def finish_tests(self) -> None:
        if self.unbound:
            raise DescriptionError(f"the pattern does not settle the type {self.unbound.pop()}")
        for condition in self.late:
            self.require(condition)
        if self.instance.features:
            self.require(f"m.has({self.features(self.instance.features)})")
        if self.instance.guard != Int(1):
            self.require(self.number(self.instance.guard))

    def write(self) -> None:
        raise NotImplementedError

    def block(self) -> list[str]:
        try:
            self.write()
        except DescriptionError as error:
            raise self.instance.rule.place.located(error) from None
        place = self.instance.rule.place
        names = positional_names(self.instance.pattern, "n")
        *lines, last = (NODE_NAME.sub(lambda match: names[match[0]], line) for line in self.lines)
        return [*lines, f"{last}  // {place.file.rpartition('/')[2]}:{place.line}"]
