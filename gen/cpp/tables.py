"""C++ for a target's header, and its tables of registers, instructions and operations."""

from ..language.description import Description, Form, Operand
from ..language.syntax import Expr, Str
from ..language.values import VOID, Type
from .common import GENERIC_INSTS, Expressions, Packed, Pool, array, identifier, in_namespace, switch, text_by_opcode
from .dispatch import matcher_signature
from .encoding import form_texts, text_parts
from .intrinsics import IntrinsicTable
from .rewrite import rewrite_function


class Tables(Expressions):
    def __init__(self, description: Description) -> None:
        super().__init__(description)
        self.pools = {of: Pool(of, f"k{of}Pool") for of in ("Reg", "RegClassId", "Type")}
        self.insts = Packed("InstInfo", "Insts", "MemoryForm", "OperandInfo")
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
        sizes = {name: len(classes[name].registers) for name in (a, b, *classes)
                 if classes[name].registers and set(classes[name].registers) <= common}
        return f"reg_class::{max(sizes, key=sizes.__getitem__)}" if sizes else "RegClassId::None"

    def classes(self) -> list[str]:
        rows = []
        for each in self.declared.classes.values():
            bits = sum(1 << list(self.declared.registers).index(name) for name in each.registers)
            members = ", ".join(f"{(bits >> 64 * word) % (1 << 64)}U" for word in range(4))
            overlaps = self.pools["RegClassId"].span([self.overlap(each.name, name) for name in self.declared.classes])
            rows.append(f'{{"{each.name}", {self.register_list(each.registers)}, {{{members}}}, {overlaps}}}')
        return rows

    def operand_infos(self, operand: Operand) -> list[str]:
        def info(role: str, reg_class: str, fixed: str = "", tie: int = 0, compound: str = "none") -> str:
            return (f"{{{role}, {f'reg_class::{reg_class}' if reg_class else 'RegClassId::None'}, "
                    f"{f'reg::{fixed}' if fixed else 'Reg::None'}, {tie}, {operand.type.bytes}, compound::{compound}}}")

        if operand.sort == "record":
            fields = (self.description.alternatives(each, {}) for each in self.declared.records[operand.record].params)
            first, *rest = (str(kinds[0].get("reg_class", "")) for kinds in fields)
            return [info("Operand::kUse", first, compound=operand.record),
                    *(info("Operand::kUse", each) for each in rest)]
        role = {"in": "Operand::kUse", "out": "Operand::kDef", "inout": "Operand::kDef"}.get(
            operand.role, "Operand::kDef | Operand::kEarly")
        infos = [info(role, operand.reg_class, operand.fixed)]
        if operand.role == "inout":
            infos.append(info("Operand::kUse", operand.reg_class, operand.fixed) if operand.fixed
                         else info("Operand::kTied", operand.reg_class, tie=operand.first))
        return infos

    def memory_forms(self, form: Form) -> list[str]:
        found = []
        for other in self.description.siblings(form):
            changed = [(old, new) for old, new in zip(form.operands, other.operands) if old.sort != new.sort]
            if len(changed) == 1:
                found += [f"{{{old.first}, {new.type.bytes}, {new.align}, {other.name}}}"
                          for old, new in changed if old.sort == "reg" and new.is_memory]
        return found

    def inst(self, form: Form) -> str:
        infos = [info for operand in form.operands for info in self.operand_infos(operand)]
        names = {"effect": "side_effect"}
        traits = " | ".join("InstInfo::k" + names.get(trait, trait).title().replace("_", "")
                            for trait in sorted(form.traits)) or "0"
        pair = [form.operand(name) for name in form.inst.words.get("commutes", [])]
        commutes = [each.first + (each.role == "inout") for each in pair if each.sort == "reg"]
        length = 1 + sum(part.count("; ") for part in text_parts(self.description, form) if isinstance(part, str))
        return (f'{{{self.mask(form.inst.words.get("clobbers", []))}, {self.features(form.features)}, '
                f"{self.insts.span('memory_forms', 'MemoryForm', self.memory_forms(form))}, {traits}, {len(infos)}, "
                f"{{{', '.join(map(str, commutes if len(commutes) == 2 else (0, 0)))}}}, {length}, "
                f"{self.insts.span('operands', 'OperandInfo', infos)}}}")

    def target_op(self, name: str) -> str:
        op = self.declared.ops[name]
        kinds = [self.description.fold(kind or VOID, {}) for kind in (op.result, *(each.kind for each in op.params))]
        types = [self.number(each if isinstance(each, Type) else VOID) for each in kinds]
        return (f'{{"{name}", {op.clauses.get("intrinsic", Str(""))}, {self.description.op_traits(name)}, {types[0]}, '
                f"{self.pools['Type'].span(types[1:])}}}")

    def class_of_function(self) -> list[str]:
        cases: dict[str, list[str]] = {}
        for each in sorted(self.declared.classes.values(), key=lambda each: -len(each.needs)):
            tests = "".join(f"if ((features & feature::{name}) != 0) " for name in each.needs)
            for of in self.description.type_set(each.holds, {}) if each.holds else []:
                cases.setdefault(str(of.raw), []).append(f"{tests}return reg_class::{each.name};")
        return ["RegClassId class_of(Type type, [[maybe_unused]] Features features) {", *switch("type.raw()", cases),
                "return RegClassId::None;", "}"]

    def source(self) -> list[str]:
        self.insts.rows += [f'{{0, 0, {{}}, {f"InstInfo::{traits}" if traits else 0}, 0, {{0, 0}}}}'
                            for _, traits in GENERIC_INSTS]
        for form in self.description.forms:
            self.insts.rows.append(self.inst(form))
        names = [name for name, _ in GENERIC_INSTS] + [form.name for form in self.description.forms]
        tables = [*array("RegInfo", "kRegisters", self.registers()), *array("RegClass", "kClasses", self.classes()),
                  *self.insts.source(),
                  *array("TargetOp", "kOps", [self.target_op(name) for name in self.description.target_ops]),
                  *array("std::string_view", "kFeatureNames", [f'"{n}"' for n in self.declared.features.values()])]
        pairs = "".join(f"reg_class::{name}" for name in self.description.listed("pair_class")) or "RegClassId::None"
        pools = [line for pool in self.pools.values() if pool.items for line in array(pool.of, pool.name, pool.items)]
        return [f"static_assert(kFirstOpcode == {len(GENERIC_INSTS)});", "namespace {", *pools, *tables,
                *text_by_opcode("inst_name", [f'"{name}"' for name in names]),
                *IntrinsicTable(self.description).source(), "}",
                *self.class_of_function(), "Target described_target() {",
                f'return {{.name = "{self.description.target}", .pointer = {self.number(self.constant("ptr"))},',
                f".big_endian = {self.number(self.constant('big_endian'))} != 0,",
                f".has_flags = {str(bool(self.declared.flags)).lower()}, .registers = kRegisters,",
                ".classes = kClasses, .insts = kInsts, .ops = kOps, .intrinsics = kIntrinsics,",
                ".providers = std::data(kProviders),",
                f'.intrinsic_prefix = {self.constant("intrinsic_prefix")}, .feature_names = kFeatureNames,',
                ".rule_texts = kRuleTexts, .inst_name = inst_name,",
                ".class_of = class_of, .supports = supports, .works_by_halves = works_by_halves,",
                ".combine = combine, .expand = expand, .select = select,",
                f".rewrite = rewrite, .untying_needs = {self.features(self.description.listed('untying_needs'))},",
                f".three_address_needs = {self.features(self.description.listed('three_address_needs'))},",
                f".pair_class = {pairs}}};",
                "}"]

    def constant(self, name: str) -> Expr:
        return self.description.fold(self.declared.macros[name].result or VOID, {})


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
            *constants("compound", "u8", ["none", *declared.records], "{}"),
            *constants("variant", "u8", list(declared.variants), "{}"),
            *constants("op", "Op", description.target_ops, "static_cast<unsigned>(Op::FirstTarget) + {}"),
            "inline constexpr std::string_view kVariantTexts[] = {",
            *(f'"{text}",' for text in declared.variants.values()), "};",
            f"enum class Style : u8 {{ {', '.join(form_texts(description)[0])} }};",
            "enum : Opcode {", *forms, "};",
            "class Encoder;", "void encode_described(Encoder& e, const Inst& inst);",
            "const char* text_of(Opcode opcode);", "extern const char kRuleTexts[];",
            *(f"bool {name}(Op op, Type result, Type operand, Features features);"
              for name in ("supports", "works_by_halves")),
            *(f"{matcher_signature(each).declaration()};" for each in declared.matchers.values()
              if each.keyword == "pattern"),
            "NodeId combine(Lowering& lowering, const Node& root);",
            "NodeId expand(Lowering& lowering, const Node& root);",
            "bool select(Selector& m, NodeId n);", "void rewrite(MachineFunction& m, Inst& inst, bool flags_live);",
            "Target described_target();  // all but the hooks"]
    return "#pragma once\n" + in_namespace(f"tessera::{description.target}", ["machine/target.h"], body)
