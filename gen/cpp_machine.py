"""C++ for a target's registers and instructions: its header, tables, encoder, assembly text and rewrites."""

import re

from .cpp import Expressions, identifier, in_namespace, switch
from .cpp_select import Operands
from .description import Description, Form, Operand
from .instances import machine_operands, rewrites
from .syntax import Call, DescriptionError, Expr, Int, Parser, Str, tokenize
from .values import INTEGER_FUNCTIONS, VOID, Ref, Type

GENERIC_INSTS = (("nop", ""), ("entry", "kSideEffect"), ("copy", ""), ("undefined", ""), ("jump", "kTerminator"),
                 ("inline_asm", "kSideEffect | InstInfo::kWritesFlags | InstInfo::kLoads | InstInfo::kStores"),
                 ("unwind", "kSideEffect"))


def array(of: str, name: str, items: list[str]) -> list[str]:
    return [f"constexpr std::array<{of}, {len(items)}> {name}{{{{", *(f"  {item}," for item in items), "}};"]


class Pool:
    """One array that many short lists share."""

    def __init__(self, of: str, name: str) -> None:
        self.of, self.name = of, name
        self.items: list[str] = []
        self.starts: dict[tuple[str, ...], int] = {}

    def span(self, items: list[str]) -> str:
        if (key := tuple(items)) not in self.starts:
            self.starts[key] = len(self.items)
            self.items += items
        return f"{{{self.name}.data() + {self.starts[key]}, size_t{{{len(items)}}}}}"


class Tables(Expressions):
    def __init__(self, description: Description) -> None:
        super().__init__(description)
        self.pools = {of: Pool(of, f"k{of}Pool") for of in ("Reg", "RegClassId", "OperandInfo", "MemoryForm", "Type")}
        self.units: dict[str, int] = {}
        for register in self.declared.registers.values():
            self.units[register.name] = (sum(self.units[part] for part in register.parts)
                                         or 1 << max(self.units.values(), default=0).bit_length())

    def mask(self, registers: list[str]) -> str:
        units = 0
        for name in registers:
            units |= self.units[name]
        return f"(UnitMask{{{units >> 64}U}} << 64 | {units % (1 << 64)}U)"

    def register_list(self, names: tuple[str, ...]) -> str:
        return self.pools["Reg"].span([f"reg::{name}" for name in names])

    def registers(self) -> list[str]:
        return [f'{{{self.mask([each.name])}, "{each.name}", {each.encoding}, {each.dwarf}, '
                f"{self.register_list(each.parts)}}}" for each in self.declared.registers.values()]

    def overlap(self, a: str, b: str) -> str:
        classes = self.declared.classes
        common = set(classes[a].registers) & set(classes[b].registers)
        within = [name for name in (a, b, *classes) if classes[name].registers and set(classes[name].registers) <= common]
        return f"reg_class::{max(within, key=lambda name: len(classes[name].registers))}" if within else "RegClassId::None"

    def classes(self) -> list[str]:
        rows = []
        for each in self.declared.classes.values():
            bits = sum(1 << list(self.declared.registers).index(name) for name in each.registers)
            members = ", ".join(f"{(bits >> 64 * word) % (1 << 64)}U" for word in range(4))
            overlaps = self.pools["RegClassId"].span([self.overlap(each.name, other) for other in self.declared.classes])
            rows.append(f'{{"{each.name}", {self.register_list(each.registers)}, {{{members}}}, {overlaps}}}')
        return rows

    def operand_infos(self, operand: Operand) -> list[str]:
        def info(role: str, reg_class: str, fixed: str = "", tie: int = 0) -> str:
            return (f"{{{role}, {f'reg_class::{reg_class}' if reg_class else 'RegClassId::None'}, "
                    f"{f'reg::{fixed}' if fixed else 'Reg::None'}, {tie}, {operand.type.bytes}}}")

        if operand.sort == "record":
            fields = (self.description.alternatives(each, {}) for each in self.declared.records[operand.record].params)
            return [info("Operand::kUse", str(kinds[0].get("reg_class", ""))) for kinds in fields]
        role = {"in": "Operand::kUse", "out": "Operand::kDef", "inout": "Operand::kDef"}.get(
            operand.role, "Operand::kDef | Operand::kEarly")
        infos = [info(role, operand.reg_class, operand.fixed)]
        if operand.role == "inout":
            infos.append(info("Operand::kUse", operand.reg_class, operand.fixed) if operand.fixed
                         else info("Operand::kTied", operand.reg_class, tie=operand.first))
        return infos

    def memory_forms(self, form: Form) -> list[str]:
        found = []
        for other in self.description.forms_of[form.inst.name]:
            changed = [(old, new) for old, new in zip(form.operands, other.operands) if old.sort != new.sort]
            if other.types == form.types and len(changed) == 1 and changed[0][0].sort == "reg" and changed[0][1].is_memory:
                old, new = changed[0]
                found.append(f"{{{old.first}, {new.type.bytes}, {new.align}, {other.name}}}")
        return found

    def inst(self, form: Form) -> str:
        infos = [info for operand in form.operands for info in self.operand_infos(operand)]
        names = {"effect": "side_effect"}
        traits = " | ".join("InstInfo::k" + names.get(trait, trait).title().replace("_", "")
                            for trait in sorted(form.traits)) or "0"
        pair = [form.operand(name) for name in form.inst.words.get("commutes", [])]
        commutes = [each.first + (each.role == "inout") for each in pair if each.sort == "reg"]
        return (f'{{{self.mask(form.inst.words.get("clobbers", []))}, {self.features(form.features)}, "{form.name}", '
                f"{self.pools['MemoryForm'].span(self.memory_forms(form))}, {traits}, {len(infos)}, "
                f"{{{', '.join(map(str, commutes if len(commutes) == 2 else (0, 0)))}}}, "
                f"{self.pools['OperandInfo'].span(infos)}}}")

    def target_op(self, name: str) -> str:
        op = self.declared.ops[name]
        result, *operands = (self.description.fold(kind or VOID, {}) for kind in (op.result, *(p.kind for p in op.params)))
        types = [self.number(each if isinstance(each, Type) else VOID) for each in (result, *operands)]
        return (f'{{"{name}", {op.clauses.get("intrinsic", Str(""))}, {self.description.op_traits(name)}, {types[0]}, '
                f"{self.pools['Type'].span(types[1:])}}}")

    def class_of_function(self) -> list[str]:
        cases = {str(of.raw): [f"return reg_class::{each.name};"] for each in self.declared.classes.values()
                 if each.holds for of in self.description.type_set(each.holds, {})}
        return ["RegClassId class_of(Type type, Features) {", *switch("type.raw()", cases), "return RegClassId::None;", "}"]

    def source(self) -> list[str]:
        generic = [f'{{0, 0, "{name}", {{}}, {f"InstInfo::{traits}" if traits else 0}, 0, {{0, 0}}, {{}}}}'
                   for name, traits in GENERIC_INSTS]
        tables = [*array("RegInfo", "kRegisters", self.registers()), *array("RegClass", "kClasses", self.classes()),
                  *array("InstInfo", "kInsts", generic + [self.inst(form) for form in self.description.forms]),
                  *array("TargetOp", "kOps", [self.target_op(name) for name in self.description.target_ops]),
                  *array("std::string_view", "kFeatureNames", [f'"{n}"' for n in self.declared.features.values()])]
        pools = [line for pool in self.pools.values() for line in array(pool.of, pool.name, pool.items)]
        return [f"static_assert(kFirstOpcode == {len(GENERIC_INSTS)});", "namespace {", *pools, *tables, "}  // namespace",
                *self.class_of_function(), "Target described_target() {",
                f'return {{.name = "{self.description.target}", .pointer = {self.number(self.constant("ptr"))},',
                f".big_endian = {self.number(self.constant('big_endian'))} != 0, .registers = kRegisters,",
                ".classes = kClasses, .insts = kInsts, .ops = kOps, .feature_names = kFeatureNames, .class_of = class_of,",
                ".supports = supports, .combine = combine, .expand = expand, .select = select, .rewrite = rewrite};", "}"]

    def constant(self, name: str) -> Expr:
        return self.description.fold(self.declared.macros[name].result or VOID, {})


class FormOperands(Operands):
    """Inside an encoding, where `o` is the instruction's operands and `e` the target's Encoder."""

    def __init__(self, description: Description, form: Form) -> None:
        super().__init__(description)
        self.form = form

    def held(self, ref: Ref) -> str:
        operand = self.form.operand(ref.name)
        return f"o + {operand.first}" if operand.sort == "record" else f"o[{operand.first}]"

    def ref(self, ref: Ref) -> str:
        return f"e.number({self.held(ref)})" if ref.sort == "reg" else f"{self.held(ref)}.imm"

    def argument(self, value: Expr) -> str:
        if isinstance(value, Ref) and value.sort != "imm":
            return self.held(value)
        return str(value.size) if isinstance(value, Type) else self.number(value)

    def item(self, item: Expr) -> str:
        if isinstance(item, Call) and item.name == ":":
            return f"e.field({self.number(item.args[0])}, {self.number(item.args[1])});"
        if isinstance(item, Call) and item.name == ";":
            return " ".join(map(self.item, item.args))
        if isinstance(item, Call) and item.name not in INTEGER_FUNCTIONS:
            return f"e.{item.name}({', '.join(map(self.argument, item.args))});"
        return f"e.field({self.number(item)}, 8);"

    def encoding(self) -> list[str]:
        lines = []
        for items, guard in self.form.inst.encodings:
            condition = self.description.fold(guard, self.form.bindings)
            if condition != Int(0):
                body = " ".join(self.item(self.description.fold(item, self.form.bindings)) for item in items)
                lines.append(f"{body} return;" if isinstance(condition, Int)
                             else f"if ({self.number(condition)}) {{ {body} return; }}")
                if isinstance(condition, Int):
                    break
        return lines


def text_parts(description: Description, form: Form) -> list[str | tuple[str, Operand, int]]:
    """A form's assembly text: plain pieces, and (style, operand, bits) for each operand."""
    template = description.fold(form.inst.clauses["asm"], form.bindings)
    parts: list[str | tuple[str, Operand, int]] = []
    for index, piece in enumerate(re.split(r"\{([^}]*)\}", template.text if isinstance(template, Str) else "")):
        value = description.fold(Parser(tokenize(piece, form.inst.place)).expression(), form.bindings) if index % 2 else Str(piece)
        if isinstance(value, (Str, Int)):
            parts.append(value.text if isinstance(value, Str) else str(value))
            continue
        ref = value.args[0] if isinstance(value, Call) else value
        operand = form.operand(str(ref))
        style, bits = operand.record or operand.sort, operand.type.size
        if isinstance(value, Call) and value.name == "as":
            bits = description.type(value.types[0], {}).size
        elif isinstance(value, Call) and not operand.record:
            style = value.name
        parts.append((style, operand, bits))
    return parts


def form_texts(description: Description) -> tuple[list[str], list[str]]:
    """The styles, and each form's text, in which the byte 1 starts (style, operand, bytes), each plus one."""
    styles = ["reg", "imm", "sym", "edge"]
    texts = ['""'] * len(GENERIC_INSTS)
    for form in description.forms:
        text = ""
        try:
            parts = text_parts(description, form)
        except DescriptionError as error:
            raise form.inst.place.located(error) from None
        for part in parts:
            if isinstance(part, str):
                text += part
                continue
            styles += [part[0]] * (part[0] not in styles)
            text += "".join(f"\\{code + 1:03o}" for code in (0, styles.index(part[0]), part[1].first, (part[2] + 7) // 8))
        texts.append('"' + "\\n\\t".join(line.replace(" ", "\\t", 1) for line in text.split("; ")) + '"')
    return styles, texts


def encoder(description: Description) -> str:
    cases = {}
    for form in description.forms:
        try:
            cases[form.name] = FormOperands(description, form).encoding()
        except DescriptionError as error:
            raise form.inst.place.located(error) from None
    body = ["void encode_described(Encoder& e, const Inst& inst) {", "const Operand* o = inst.data;",
            *switch("inst.opcode", cases), 'fail("internal error: no encoding fits opcode {}", inst.opcode);', "}",
            *array("const char*", "kTexts", form_texts(description)[1]),
            "const char* text_of(Opcode opcode) { return kTexts[opcode]; }"]
    includes = ["machine/rule_functions.h", f"targets/{description.target}/encoder.h"]
    return in_namespace(f"tessera::{description.target}", includes, body)


class RewriteOperands(Operands):
    def ref(self, ref: Ref) -> str:
        return f"o[{ref.name[1:]}].{'reg' if ref.sort == 'reg' else 'imm'}"

    def operand(self, value: Expr) -> str:
        return f"Operand::physical({self.ref(value)})" if isinstance(value, Ref) and value.sort == "reg" else super().operand(value)


def rewrite_function(description: Description) -> list[str]:
    compiler = RewriteOperands(description)
    cases: dict[str, list[str]] = {}
    for each in rewrites(description):
        tests = [compiler.number(each.guard), *["!flags_live"] * each.needs_dead_flags,
                 *(f"(m.info.features & feature::{name}) != 0" for name in each.new.features)]
        operands = [text for _, value in zip(machine_operands(each.new), each.operands) for text in compiler.operands(value)]
        cases.setdefault(each.old.name, []).append(
            f"if ({' && '.join(tests)}) {{ inst = m.build({each.new.name}, {{{', '.join(operands)}}}); return; }}")
    return ["void rewrite([[maybe_unused]] MachineFunction& m, Inst& inst, [[maybe_unused]] bool flags_live) {",
            "[[maybe_unused]] const Operand* o = inst.data;", *switch("inst.opcode", cases), "}"]


def tables(description: Description) -> str:
    includes = ["machine/rule_functions.h", f"targets/{description.target}/description.h"]
    return in_namespace(f"tessera::{description.target}", includes,
                        [*Tables(description).source(), *rewrite_function(description)])


def header(description: Description) -> str:
    def constants(space: str, of: str, names: list[str], value: str) -> list[str]:
        rows = (f"inline constexpr auto {identifier(name)} = static_cast<{of}>({value.format(index)});"
                for index, name in enumerate(names))
        return [f"namespace {space} {{", *rows, "}"]

    declared = description.declared
    forms = [f"{form.name}{' = kFirstOpcode' * (index == 0)}," for index, form in enumerate(description.forms)]
    body = [*constants("reg", "Reg", list(declared.registers), "{}"),
            *constants("reg_class", "RegClassId", list(declared.classes), "{}"),
            *constants("feature", "Features", list(declared.features), "u64{{1}} << {}"),
            *constants("variant", "u8", list(declared.variants), "{}"),
            *constants("op", "Op", description.target_ops, "static_cast<unsigned>(Op::FirstTarget) + {}"),
            f"inline constexpr std::string_view kVariantTexts[] = {{{', '.join(map(str, map(Str, declared.variants.values())))}}};",
            f"enum class Style : u8 {{ {', '.join(form_texts(description)[0])} }};",
            "enum : Opcode {", *forms, "};",
            "class Encoder;", "void encode_described(Encoder& e, const Inst& inst);", "const char* text_of(Opcode opcode);",
            "bool supports(Op op, Type result, Type operand, Features features);",
            "NodeId combine(Lowering& lowering, const Node& root);", "NodeId expand(Lowering& lowering, const Node& root);",
            "bool select(Selector& m, NodeId n);", "void rewrite(MachineFunction& m, Inst& inst, bool flags_live);",
            "Target described_target();  // all but the hooks"]
    return "#pragma once\n" + in_namespace(f"tessera::{description.target}", ["machine/target.h"], body)
