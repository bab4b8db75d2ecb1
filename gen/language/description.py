"""A whole description, with each instruction expanded into its forms: one for each type and choice of operands."""

import itertools
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Iterable

from .declarations import Declarations, Definition, Parameter, Rule, read_files
from .syntax import Call, DescriptionError, Expr, Int, Name, Parser, Place, Str, operands_of, tokenize, walk
from .values import VOID, Evaluator, Ref, Type

ROOT = Path(__file__).resolve().parents[2]
DECLARED_TRAITS = ("effect", "terminator", "conditional", "leaves", "may_untie", "zero_extends", "keeps_upper",
                   "moves", "sets_zero_flag", "tests_zero", "shared", "masks", "placed", "loads", "stores",
                   "writes_flags", "keeps_flags", "predicated", "saves_carry", "restores_carry",
                   "sets_number", "gives_bit", "sign_extends", "gives_word", "keeps_extension", "shifts_down",
                   "extends_words")
BRACES = str.maketrans("<>", "{}")
UNDESCRIBED = Name("undescribed")  # the meaning of an instruction that no rule may use


class Absent(DescriptionError):
    """An instruction that needs wider registers than this mode has. What would use it is left out too."""


def target_folders() -> dict[str, list[Path]]:
    """A folder with folders in it is a target for each of those, its modes. One may have the folder's name."""
    found: dict[str, list[Path]] = {}
    for folder in sorted(each for each in ROOT.glob("src/targets/*") if each.is_dir()):
        modes = sorted(each for each in folder.iterdir() if each.is_dir())
        found |= {folder.name if mode.name.startswith(folder.name) else mode.name: [mode, folder] for mode in modes}
        found.setdefault(folder.name, [folder])
    return found


def where(place: Place) -> str:
    """From the top of the source tree."""
    return f"{Path(place.file).relative_to(ROOT)}:{place.line}"


def lies_at(place: Place, location: str) -> bool:
    """The location is the end of a path, with or without `:LINE`."""
    return f"/{location}:" in f"/{where(place)}:"


def doubled(of: Type) -> Type:
    return replace(of, lanes=2 * of.lanes)


@dataclass(frozen=True)
class Operand:
    name: str
    role: str
    sort: str  # reg, imm, sym, edge or record
    type: Type = VOID  # of a register, or of the memory that a record addresses
    reg_class: str = ""
    fixed: str = ""
    record: str = ""
    align: int = 1
    limits: tuple[int, int] = (-1 << 63, (1 << 63) - 1)
    first: int = 0  # its place among the machine instruction's operands
    doubles: bool = True  # along with its instruction

    @property
    def is_memory(self) -> bool:
        return self.sort == "record" and self.type != VOID

    @property
    def is_input(self) -> bool:
        return self.role in ("in", "inout") or self.sort != "reg"

    @property
    def is_result(self) -> bool:
        return self.sort == "reg" and self.role in ("out", "inout", "early")

    @property
    def ref(self) -> Ref:
        return Ref(self.name, self.sort, self.type, self.record)


@dataclass(eq=False)
class Form:
    inst: Definition
    name: str
    types: dict[str, Expr]
    operands: list[Operand]
    meaning: Expr
    traits: set[str]
    implied: list[str]  # the features that its registers and its mode need
    half: "Form | None" = None  # what it does to each half of its vectors; its `meaning` is that one's

    @property
    def bindings(self) -> dict[str, Expr]:
        return self.types | {operand.name: operand.ref for operand in self.operands}

    @property
    def features(self) -> list[str]:
        return self.implied + self.inst.words.get("needs", []) + (self.inst.words["doubles"] if self.half else [])

    def operand(self, name: str) -> Operand:
        for operand in self.operands:
            if operand.name == name:
                return operand
        raise DescriptionError(f"{self.inst.name} has no operand {name}")


def generic_operations() -> dict[str, tuple[str, str]]:
    """The enumerator and the traits of each name in src/ir/ops.def."""
    rows = re.findall(r"^OP\((\w+), (\w+), (\w+)\)", (ROOT / "src/ir/ops.def").read_text(), re.MULTILINE)
    return {name: (enumerator, traits) for enumerator, name, traits in rows}


class Description(Evaluator):
    """The shared rules, or one target with the shared definitions."""

    def __init__(self, declarations: Declarations, target: str = "") -> None:
        super().__init__(declarations.macros)
        self.target = target
        self.declared = declarations
        self.generic_ops = generic_operations()
        self.target_ops = [name for name in declarations.ops if name not in self.generic_ops]
        self.forms_of: dict[str, list[Form]] = {}
        for inst in declarations.insts.values():
            try:
                self.forms_of[inst.name] = [form for types in self.type_choices(inst.types)
                                            for form in self.make_forms(inst, types)]
            except DescriptionError as error:
                raise inst.place.located(error) from None
        self.folder = next((f"targets/{folders[-1].name}" for name, folders in target_folders().items()
                            if name == target), "")
        self.forms = [form for forms in self.forms_of.values() for form in forms]
        self.doubles = {form: self.double(form) for form in self.forms if form.inst.words.get("doubles")}
        self.forms += self.doubles.values()

    @classmethod
    def load(cls, target: str = "") -> "Description":
        if not target:
            return cls(read_files(sorted((ROOT / "rules").glob("*.tess"))))
        own = [path for folder in target_folders().get(target, []) for path in sorted(folder.glob("*.tess"))]
        return cls(read_files([ROOT / "rules/operations.tess", *own]), target)

    def listed(self, name: str) -> list[str]:
        """The names in a macro such as `def name = a|b`; none if there is no such macro."""
        return [str(each) for each in operands_of("|", self.fold(Name(name), {}))] if name in self.macros else []

    def double(self, form: Form) -> Form:
        wide_class = self.listed("doubled_class")[0]
        operands = [replace(each, type=doubled(each.type), reg_class=each.reg_class and wide_class, align=1)
                    if each.type.lanes and each.doubles else each for each in form.operands]
        return replace(form, name=f"{form.name}_doubled", operands=operands, half=form)

    def siblings(self, form: Form) -> list[Form]:
        """The forms that differ from it only in their sorts of operand."""
        alike = [each for each in self.forms_of[form.inst.name] if each.types == form.types]
        return [self.doubles[each] for each in alike] if form.half else alike

    def text_pieces(self, template: Expr, form: Form) -> list[str | Expr]:
        """A string, with the value of each `{...}` in it. `<` and `>` stand for braces."""
        def flattened(value: Expr) -> list[Expr]:
            if isinstance(value, Call) and value.name == "text":
                return [part for arg in value.args for part in flattened(arg)]
            return [value]

        text = self.fold(template, form.bindings)
        pieces = re.split(r"\{([^}]*)\}", text.text if isinstance(text, Str) else "")
        values = [self.fold(Parser(tokenize(piece, form.inst.place)).expression(), form.bindings) if index % 2
                  else Str(piece) for index, piece in enumerate(pieces)]
        return [each.text.translate(BRACES) if isinstance(each, Str) else str(each) if isinstance(each, Int) else each
                for value in values for each in flattened(value)]

    def op_traits(self, name: str) -> str:
        if name in self.generic_ops:
            return self.generic_ops[name][1]
        words = self.declared.ops[name].words.get("is", ["pure"])
        return " | ".join(f"k{word.capitalize()}" for word in words)

    def touches_memory(self, name: str) -> bool:
        return any(trait in self.op_traits(name) for trait in ("kReads", "kEffect"))

    @cached_property
    def rule_numbers(self) -> dict[Rule, int]:
        """Of the rules and cases that may emit instructions."""
        rules = (each for each in self.declared.rules if each.kind not in ("combine", "expand", "rewrite"))
        return {rule: number for number, rule in enumerate(rules, 1)}

    def class_of(self, of: Type, features: Iterable[str] = ()) -> str:
        """Of two that hold the type, one that needs some of the features, or else one with registers."""
        for each in sorted(self.declared.classes.values(),
                           key=lambda each: (set(each.needs).isdisjoint(features), not each.registers)):
            if each.holds and of in self.type_set(each.holds, {}):
                return each.name
        if self.listed("pair_class") and of == self.type(Name("ptr"), {}).field("double"):
            return self.listed("pair_class")[0]
        raise DescriptionError(f"no register class holds {of}")

    def lives_in_slot(self, of: Expr, features: Iterable[str]) -> bool:
        return isinstance(of, Type) and not self.declared.classes[self.class_of(of, features)].registers

    def implied_by(self, classes: Iterable[str]) -> list[str]:
        return [name for name in self.listed("implied_features")
                if any(name in self.declared.classes[each].needs for each in classes)]

    def is_too_wide(self, of: Expr) -> bool:
        return ("has_modes" in self.macros and isinstance(of, Type) and of.kind == "i" and not of.lanes
                and of.bits > self.type(Name("ptr"), {}).bits)

    def is_absent(self, operand: Operand) -> bool:
        if operand.sort != "reg" or not self.is_too_wide(operand.type):
            return False
        general = self.declared.classes[self.class_of(self.type(Name("ptr"), {}))]
        return self.declared.classes[operand.reg_class].registers[0] in general.registers

    def width(self, operand: Operand) -> int:
        """How many of the machine instruction's operands it takes."""
        if operand.sort == "record":
            return len(self.declared.records[operand.record].params)
        return 2 if operand.role == "inout" else 1

    def type_choices(self, parameters: list[Parameter]) -> list[dict[str, Expr]]:
        choices: list[dict[str, Expr]] = [{}]
        for parameter in parameters:
            if not parameter.kind:
                raise DescriptionError(f"{parameter.name} needs a set of types")
            choices = [chosen | {parameter.name: each} for chosen in choices
                       for each in self.type_set(parameter.kind, chosen)]
        return choices

    def alternatives(self, parameter: Parameter, types: dict[str, Expr]) -> list[dict[str, Any]]:
        if not parameter.kind:
            raise DescriptionError(f"{parameter.name} needs a kind")
        return [self.operand_kind(kind) for kind in operands_of("|", self.fold(parameter.kind, types))]

    def operand_kind(self, kind: Expr) -> dict[str, Any]:
        call = kind if isinstance(kind, Call) else Call(str(kind))
        if call.name == "once":
            return self.operand_kind(call.args[0]) | {"doubles": False}
        if call.name == "imm" and call.args:
            return {"sort": "imm", "limits": tuple(self.number(limit, {}) for limit in call.args)}
        if call.name in ("imm", "sym", "edge"):
            return {"sort": call.name}
        if call.name in self.declared.records:
            return {"sort": "record", "record": call.name}
        if not call.types:
            raise DescriptionError(f"{kind} is no kind of operand")
        of = self.type(call.types[0], {})
        if call.name == "at":
            align = self.number(call.args[1], {}) if call.args[1:] else 1
            return {"sort": "record", "record": str(call.args[0]), "type": of, "align": align}
        if call.name in self.declared.classes:
            narrower = self.listed("byte_class") if of == Type("i", 8) and call.name == self.class_of(of) else []
            return {"sort": "reg", "type": of, "reg_class": narrower[0] if narrower else call.name}
        for each in self.declared.classes.values():
            if call.name in each.registers:
                return {"sort": "reg", "type": of, "reg_class": each.name, "fixed": call.name}
        raise DescriptionError(f"{call.name} is no register and no class")

    def make_forms(self, inst: Definition, types: dict[str, Expr]) -> list[Form]:
        is_explained = ({"means", "intrinsic", "serves"} & {*inst.clauses, *inst.words}
                        or {"loads", "stores"} & set(inst.words.get("is", [])))
        if not is_explained or "asm" not in inst.clauses or not inst.encodings:
            raise DescriptionError(f"{inst.name} needs asm, bits and means")
        options = [self.alternatives(parameter, types) for parameter in inst.params]
        forms = []
        for kinds in itertools.product(*options):
            operands: list[Operand] = []
            for parameter, kind in zip(inst.params, kinds):
                first = sum(map(self.width, operands))
                operands.append(Operand(parameter.name, parameter.role, first=first, **kind))
            if any(map(self.is_absent, operands)):
                return []
            letters = "".join("m" if operand.is_memory else operand.sort[0]
                              for operand, choices in zip(operands, options) if len(choices) > 1)
            name = "_".join(filter(None, (inst.name, *map(str, types.values()), letters)))
            form = Form(inst, name, types, operands, Name("opaque"), set(),
                        [*inst.mode, *self.implied_by([each.reg_class for each in operands if each.reg_class])])
            allowed = "requires" not in inst.clauses or self.number(inst.clauses["requires"], form.bindings)
            if allowed and letters.count("m") <= 1:
                form.meaning = self.fold(inst.clauses.get("means", UNDESCRIBED), form.bindings)
                form.traits = self.traits_of(form)
                forms.append(form)
        return forms

    def traits_of(self, form: Form) -> set[str]:
        """What the instruction declares, and what follows from its meaning."""
        traits = set(form.inst.words.get("is", []))
        if unknown := traits - set(DECLARED_TRAITS):
            raise DescriptionError(f"unknown trait {unknown.pop()}")
        parts = list(walk(form.meaning))
        written = [part.args[0] for part in parts if isinstance(part, Call) and part.name == "="]
        read = list(parts)
        for each in written:
            read.remove(each)
        calls = {part.name for part in parts if isinstance(part, Call)}
        flags = {Name(name) for name in (*self.declared.flags, "flags")}
        states = {Name(name) for name in self.declared.states}
        memory = {operand.ref for operand in form.operands if operand.is_memory}
        opaque = Name("opaque") in parts
        facts = {"reads_flags": bool(flags & set(read)),
                 "writes_flags": (opaque and "keeps_flags" not in traits) or bool(flags & set(written)),
                 "loads": opaque or "load" in calls or bool(memory & set(read)),
                 "stores": opaque or "store" in calls or bool(memory & set(written)),
                 "effect": opaque or bool(states & set(parts)), "terminator": bool({"conditional", "leaves"} & traits)}
        traits |= {name for name, holds in facts.items() if holds}
        registers = [operand for operand in form.operands if operand.sort == "reg"]
        formats = {part.name for items, _ in form.inst.encodings for item in items
                   for part in walk(self.fold(item, form.bindings)) if isinstance(part, Call)}
        if formats & set(self.listed("three_address_formats")) and any(
                each.reg_class in self.listed("three_address_class") for each in registers):
            traits.add("three_address")
        defs = [operand for operand in registers if operand.role != "in"]
        if defs and defs[0].first == 0:
            if (len(defs) == 1 and defs[0].role == "out" and not any(operand.fixed for operand in registers)
                    and not traits & {"reads_flags", "writes_flags", "stores", "effect"}):
                traits.add("remat")
            upper = self.fold(Name("clears_upper"), {})
            if ("keeps_upper" not in traits and isinstance(upper, Call) and upper.types == (defs[0].type,)
                    and upper.name == self.class_of(defs[0].type)):
                traits.add("clears_upper")
        if any(operand.sort == "record" or 0 < operand.type.size < 32 for operand in form.operands):
            traits.discard("may_untie")
        if "extends_words" in traits and form.types.get("T") == Type("i", 32):
            traits.add("gives_word")
        return traits - {"keeps_upper", "keeps_flags", "placed", "extends_words"}
