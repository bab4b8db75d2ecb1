"""C++ for one instance of a selection rule, or of a case of a pattern or a step."""

import re

from ..language.declarations import Definition
from ..language.description import Description
from ..language.instances import Instance
from ..language.patterns import Pattern
from ..language.syntax import Call, DescriptionError, Expr, Field, Name
from ..language.values import VOID, Ref, Type
from .common import Expressions, PatternTests

RESULT_NAME = re.compile(r"\br\d+_\w+")


class Operands(Expressions):
    """Compiles values to machine operands."""

    def record_field(self, expr: Field) -> str | None:
        if not isinstance(expr.base, Ref) or expr.base.sort != "record":
            return None
        names = [each.name for each in self.declared.records[expr.base.record].params]
        return f"{expr.base.name}[{names.index(expr.name)}]"

    def field(self, expr: Field) -> str:
        return f"{held}.imm" if (held := self.record_field(expr)) else super().field(expr)

    def ref(self, ref: Ref) -> str:
        return f"{ref.name}.imm" if ref.sort in ("sym", "slot") else ref.name

    def call(self, call: Call) -> str:
        if call.name in ("is_none", "is_sym", "is_slot"):
            kind = {"is_none": "None", "is_sym": "Symbol", "is_slot": "Slot"}[call.name]
            return f"({self.operand(call.args[0])}.kind == Operand::Kind::{kind})"
        return super().call(call)

    def is_operand(self, value: Expr) -> bool:
        """Whether it may be more than a number."""
        if isinstance(value, Call):
            return value.name in self.declared.variants or (value.name == "+" and self.is_operand(value.args[0]))
        if isinstance(value, Field):
            return bool(self.record_field(value))
        return isinstance(value, Ref) and value.sort != "imm"

    def operand(self, value: Expr) -> str:
        if value == Name("none"):
            return "Operand{}"
        if str(value) in self.declared.registers and isinstance(value, Name):
            return f"Operand::physical(reg::{value})"
        if isinstance(value, Call) and value.name == "edge":
            return f"Operand::edge({self.number(value.args[0])})"
        if isinstance(value, Call) and value.name == "part":
            return f"rule::part({self.operand(value.args[0])}, {self.number(value.args[1])})"
        if not self.is_operand(value):
            return f"Operand::immediate({self.number(value)})"
        if isinstance(value, Call):
            if value.name == "+":
                return f"rule::displaced({self.operand(value.args[0])}, {self.number(value.args[1])})"
            return f"rule::with_variant({self.operand(value.args[0])}, variant::{value.name})"
        if isinstance(value, Field):
            return self.record_field(value) or ""
        return f"rule::node_operand({value})" if isinstance(value, Ref) and value.sort == "node" else str(value)

    def operands(self, value: Expr) -> list[str]:
        if isinstance(value, Call) and value.name in self.declared.records:
            if len(value.args) != len(self.declared.records[value.name].params):
                raise DescriptionError(f"wrong number of fields in {value}")
            return [self.operand(arg) for arg in value.args]
        if isinstance(value, Ref) and value.sort == "record":
            return [f"{value.name}[{index}]" for index in range(len(self.declared.records[value.record].params))]
        return [self.operand(value)]


def bare_input(operand: str) -> str:
    """Selector::emit makes operands of nodes and numbers, which keeps that code out of each rule."""
    if node := re.fullmatch(r"rule::node_operand\((\w+)\)", operand):
        return node[1]
    number = re.fullmatch(r"Operand::immediate\((.*)\)", operand)
    return f"static_cast<i64>({number[1]})" if number else operand


class SelectionRule(PatternTests, Operands):
    """One instance of a rule, or of a case of `matcher`.

    `sole` is true of a node when the instruction being selected is the only thing that needs it.
    """

    def __init__(self, description: Description, instance: Instance, matcher: Definition | None = None) -> None:
        super().__init__(description, instance)
        self.matcher = matcher
        self.results: dict[str, str] = {}  # by the name of a Ref, an operand of an instruction emitted so far
        self.sole = {"n": "sole" if matcher and matcher.keyword == "step" else "false" if matcher else "true"}

    def argument(self, node: Pattern, held: str, index: int) -> str:
        arg = node.args[index].name
        self.sole[arg] = f"{self.sole[node.name]} && m.one_use({arg})"
        return f"m.callee({node.name})" if node.op in ("call", "tail_call") else super().argument(node, held, index)

    def may_fold(self, node: Pattern) -> None:
        if self.description.touches_memory(node.op):
            self.require(f"m.may_fold_load({node.name}, {self.sole[node.name]})")
        elif "kFloats" not in self.description.op_traits(node.op):
            super().may_fold(node)

    def fold_root(self, root: Pattern, matcher: Definition) -> None:
        """Only a rule's root is done where it stands. A step may repeat a pure one, whatever else uses that."""
        if self.description.touches_memory(root.op):
            self.may_fold(root)
        elif matcher.keyword == "pattern" and not root.shared:
            self.require("m.one_use(n)")

    def match_special(self, node: Pattern, parent: Pattern | None) -> None:
        if node.kind != "named":
            self.require(f"m[{node.name}].op == Op::{'Address' if node.kind == 'sym' else 'Slot'}")
            self.bind(f"{node.name}_", f"rule::{node.kind}_operand(m[{node.name}])")
            return
        space = "space" if self.matcher and self.matcher.keyword == "pattern" else "-1"
        if parent and self.description.touches_memory(parent.op) and parent.op not in ("call", "tail_call"):
            space = f"m[{parent.name}].access().address_space"
        fields = len(self.declared.records[str(self.declared.matchers[node.op].result)].params)
        self.lines.append(f"Operand {node.name}_[{fields}];")
        self.late.append(f"match_{node.op}(m, {node.name}, {space}, {node.name}_)")

    def instruction_input(self, value: Expr, is_record: bool) -> list[str]:
        if is_record and value == Name("result"):
            return ["m.result_memory()"]
        if is_record and isinstance(value, Ref):
            if value.sort == "record":
                return [f"std::span<const Operand>({value.name})"]
            return [f"m.memory_of({value.name})"]
        return [bare_input(text) for text in self.operands(value)]

    def write_actions(self) -> None:
        for action in self.instance.actions:
            if action.form:
                wanted = [each for each in action.form.operands if each.is_input]
                inputs = [text for operand, value in zip(wanted, action.inputs)
                          for text in self.instruction_input(value, operand.sort == "record")]
                opcode = f"u32{{{action.form.name} | {self.description.rule_numbers[self.instance.rule]}U << 16}}"
                self.bind(action.name, f"m.emit({', '.join([opcode, *inputs])})")
                self.results |= {f"{action.name}_{each.name}": f"{action.name}[{each.first}]"
                                 for each in action.form.operands if each.is_result}
            elif action.callee == "scratch":
                self.bind(action.name, f"m.scratch({self.number(action.inputs[0])})")
            else:
                node = str(action.inputs[0])
                self.bind(action.name, f"step_{action.callee}(m, {node}, {self.sole[node]})")

    def write_result(self) -> None:
        result, actions = self.instance.result, self.instance.actions
        if self.matcher and not result:
            raise DescriptionError("the case gives no value")
        if self.matcher and result and self.matcher.keyword == "step":
            self.lines.append(f"return {(self.number if str(self.matcher.result) == 'imm' else self.operand)(result)};")
            return
        if self.matcher and result:
            self.lines += [f"out[{index}] = {text};" for index, text in enumerate(self.operands(result))]
        elif self.instance.pattern.type != VOID and isinstance(result, Ref):
            is_last = bool(actions) and result.name.startswith(f"{actions[-1].name}_")
            self.lines.append(f"m.{'define' if is_last else 'alias'}({self.operand(result)});")
        elif isinstance(result, Call) and result.name == "part":
            self.lines.append(f"m.alias({self.operand(result)});")
        elif (of := self.instance.pattern.type) != VOID and not self.description.lives_in_slot(of, self.instance.asked):
            raise DescriptionError("the rule gives no register")
        self.lines.append("return true;")

    def write(self) -> None:
        root = self.instance.pattern
        if root.kind == "op":
            if self.matcher:
                self.fold_root(root, self.matcher)
            if key_pattern(root) is not root:
                self.check_type(root, "m[n].type")
            self.match_arguments(root, "m[n]")
        else:
            self.match(root, None)
        self.finish_tests()
        self.write_actions()
        self.write_result()
        self.lines = [RESULT_NAME.sub(lambda match: self.results[match[0]], line) for line in self.lines]


def root_op(pattern: Pattern) -> str:
    leaves = {"const": "const", "equals": "const", "sym": "address", "slot": "slot"}
    return pattern.op if pattern.kind == "op" else leaves.get(pattern.kind, "")


def key_pattern(root: Pattern) -> Pattern:
    """The node whose type tells most about which rules can apply."""
    return root.args[0] if root.args and root.type in (VOID, Type("i", 1)) else root
