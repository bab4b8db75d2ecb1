"""C++ for selection rules, with the patterns and steps that they use, and for the table of what is supported."""

from ..language.declarations import Definition
from ..language.description import Description
from ..language.halves import doubled_instance
from ..language.instances import Instance, by_priority, typed_instances
from ..language.patterns import Pattern
from ..language.syntax import Call, DescriptionError, Expr, Field, Int, Name
from ..language.values import VOID, Ref, Type
from .common import Expressions, PatternTests, in_namespace, in_turn, switch

FILES = 4  # the matchers are spread over this many, to build in parallel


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


class SelectionRule(PatternTests, Operands):
    """One instance of a rule, or of a case of `matcher`.

    `sole` is true of a node when the instruction being selected is the only thing that needs it.
    """

    def __init__(self, description: Description, instance: Instance, matcher: Definition | None = None) -> None:
        super().__init__(description, instance)
        self.matcher = matcher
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
        return [value.name] if isinstance(value, Ref) and value.sort == "node" else self.operands(value)

    def write_actions(self) -> None:
        for action in self.instance.actions:
            if action.form:
                wanted = [each for each in action.form.operands if each.is_input]
                inputs = [text for operand, value in zip(wanted, action.inputs)
                          for text in self.instruction_input(value, operand.sort == "record")]
                opcode = f"{action.form.name} | {self.description.rule_numbers[self.instance.rule]}U << 16"
                self.bind(action.name, f"m.emit({', '.join([opcode, *inputs])})")
                self.lines += [f"[[maybe_unused]] Operand& {action.name}_{each.name} = {action.name}[{each.first}];"
                               for each in action.form.operands if each.is_result]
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


def root_op(pattern: Pattern) -> str:
    leaves = {"const": "const", "equals": "const", "sym": "address", "slot": "slot"}
    return pattern.op if pattern.kind == "op" else leaves.get(pattern.kind, "")


def key_pattern(root: Pattern) -> Pattern:
    """The node whose type tells most about which rules can apply."""
    return root.args[0] if root.args and root.type in (VOID, Type("i", 1)) else root


def matcher_signature(matcher: Definition) -> str:
    if matcher.keyword == "pattern":
        return f"bool match_{matcher.name}(Selector& m, NodeId n, [[maybe_unused]] i64 space, Operand* out)"
    result = "i64" if str(matcher.result) == "imm" else "Operand"
    return f"{result} step_{matcher.name}(Selector& m, NodeId n, [[maybe_unused]] bool sole)"


class Selection:
    def __init__(self, description: Description) -> None:
        self.description = description
        self.names = Expressions(description)
        written = typed_instances(description, "rule")
        self.doubles = [(each, doubled_instance(description, each)) for each in written]
        self.rules = by_priority(written + [double for _, double in self.doubles if double])
        self.matchers = [each for each in description.declared.matchers.values() if each.keyword != "choice"]

    def by_type(self, instances: list[Instance], matcher: Definition | None) -> list[str]:
        """The instances of one operation. Those keyed on its result come apart from those keyed on an operand."""
        lines = []
        for subject, on_root in (("m[m.first_operand(n)].type", False), ("m[n].type", True)):
            attempts: dict[str, list[list[str]]] = {}
            for instance in instances:
                key = key_pattern(instance.pattern)
                if (key is instance.pattern) == on_root and isinstance(key.type, Type):
                    block = SelectionRule(self.description, instance, matcher).block()
                    attempts.setdefault(str(key.type.raw), []).append(block)
            cases = {raw: in_turn(blocks) for raw, blocks in attempts.items()}
            lines += switch(f"{subject}.raw()", cases) if cases else []
        return lines

    def by_op(self, instances: list[Instance]) -> dict[str, list[Instance]]:
        groups: dict[str, list[Instance]] = {}
        for instance in instances:
            groups.setdefault(root_op(instance.pattern), []).append(instance)
        return groups

    def label(self, op: str) -> str:
        return f"static_cast<unsigned>({self.names.op(op)})"

    def matcher_function(self, matcher: Definition) -> list[str]:
        instances = typed_instances(self.description, matcher.name)
        groups = self.by_op(by_priority(instances) if matcher.keyword == "step" else instances)
        others = groups.pop("", [])
        if not any(each.guard == Int(1) for each in others):
            raise DescriptionError(f"{matcher.place}: {matcher.name} needs a case that matches anything")
        cases = {self.label(op): self.by_type(group, matcher) for op, group in groups.items()}
        last = in_turn([SelectionRule(self.description, each, matcher).block() for each in others])
        return [matcher_signature(matcher) + " {", *switch("static_cast<unsigned>(m[n].op)", cases), *last,
                "__builtin_unreachable();", "}"]

    def test_function(self, name: str, instances: list[Instance]) -> list[str]:
        """Whether one of them has these types, and its features."""
        tests: dict[str, dict[str, None]] = {}
        for instance in instances:
            root = instance.pattern
            operand = root.args[0].type if root.args else VOID
            parts = [f"result == {self.names.number(root.type)}", f"operand == {self.names.number(operand)}"]
            parts += [f"(features & feature::{name}) != 0" for name in instance.features]
            tests.setdefault(self.label(root_op(root)), {})[f"({' && '.join(parts)})"] = None
        cases = {label: [f"return {' || '.join(ways)};"] for label, ways in tests.items()}
        return [f"bool {name}(Op op, [[maybe_unused]] Type result, [[maybe_unused]] Type operand,",
                "[[maybe_unused]] Features features) {",
                *switch("static_cast<unsigned>(op)", cases), "return false;", "}"]

    def by_halves(self) -> list[Instance]:
        """The doubles of those operations that have one for each rule that folds no other operation."""
        plain = [(each.pattern, double) for each, double in self.doubles
                 if all(arg.kind != "op" for arg in each.pattern.args)]
        lacking = {(root.op, root.op_types) for root, double in plain if not double}
        return [double for root, double in plain if double and (root.op, root.op_types) not in lacking]

    def files(self) -> list[str]:
        groups = self.by_op(self.rules)
        functions = [self.matcher_function(matcher) for matcher in self.matchers]
        functions += [[f"bool select_{op}(Selector& m, NodeId n) {{", *self.by_type(group, None), "return false;", "}"]
                      for op, group in groups.items()]
        cases = {self.label(op): [f"return select_{op}(m, n);"] for op in groups}
        functions.append(["bool select(Selector& m, NodeId n) {", *switch("static_cast<unsigned>(m[n].op)", cases),
                          "return false;", "}", *self.test_function("works_by_halves", self.by_halves()),
                          *self.test_function("supports", [each for each in self.rules if each.is_total])])
        declarations = [f"{matcher_signature(matcher)};" for matcher in self.matchers if matcher.keyword == "step"]
        declarations += [f"bool select_{op}(Selector& m, NodeId n);" for op in groups]
        bodies = [list(declarations) for _ in range(FILES)]
        for function in sorted(functions, key=len, reverse=True):
            min(bodies, key=len).extend(function)
        target = self.description.target
        return [in_namespace(f"tessera::{target}", ["select/selector.h", f"targets/{target}/description.h"], body)
                for body in bodies]
