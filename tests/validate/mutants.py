"""Makes small changes to a function's final code, as a faulty compiler might."""

import dataclasses
from collections import Counter
from random import Random
from typing import Callable, Iterator, NamedTuple

from gen.language.description import Description, Form
from gen.validate.machine import NO_CODE
from gen.validate.record import Function, Inst, Kind, Operand
from gen.validate.templates import forms_by_name


class Mutant(NamedTuple):
    kind: str
    change: str
    function: Function


def text(inst: Inst) -> str:
    return f"{inst.name} {', '.join(str(each.register or each.imm) for each in inst.operands)}"


def edited(function: Function, block: int, edit: Callable[[list[Inst]], list[Inst]]) -> Function:
    old = function.code[block]
    return dataclasses.replace(function, code=function.code | {block: old._replace(insts=edit(list(old.insts)))})


def shape(form: Form) -> tuple[object, ...]:
    """Forms with the same can stand in each other's places."""
    operands = [(each.sort, each.role, each.type, each.fixed, each.record, each.limits) for each in form.operands]
    return "terminator" in form.traits, "call" in form.traits, *operands


def with_operand(inst: Inst, index: int, operand: Operand) -> Inst:
    return inst._replace(operands=[*inst.operands[:index], operand, *inst.operands[index + 1:]])


class Mutator:
    def __init__(self, description: Description, functions: list[Function], random: Random) -> None:
        """Opcodes and registers are replaced by others that the functions use."""
        self.description, self.random = description, random
        self.forms = forms_by_name(description)
        insts = [inst for each in functions for block in each.code.values() for inst in block.insts]
        self.used = [self.forms[name] for name in sorted({inst.name for inst in insts}) if name in self.forms]
        self.registers: dict[tuple[str, int], Counter[str]] = {}
        for inst in insts:
            for index, each in enumerate(inst.operands):
                if each.kind == Kind.PHYSICAL and each.register:
                    self.registers.setdefault((inst.name, index), Counter())[each.register] += 1

    def changes(self, inst: Inst) -> Iterator[tuple[str, Inst]]:
        form = self.forms[inst.name]
        if others := [each for each in self.used if each is not form and shape(each) == shape(form)]:
            yield "opcode", inst._replace(name=self.random.choice(others).name)
        for declared in form.operands:
            record = self.description.declared.records.get(declared.record)
            for index, field in enumerate([each.name for each in record.params] if record else [""], declared.first):
                each = inst.operands[index]
                if each.kind == Kind.PHYSICAL and not declared.fixed:
                    if names := sorted(set(self.registers.get((inst.name, index), ())) - {each.register}):
                        yield "register", with_operand(inst, index, each._replace(register=self.random.choice(names)))
                elif each.kind in (Kind.NUMBER, Kind.SYMBOL) and field in ("", "disp"):
                    moved = each.imm + self.random.choice((-8, -4, -1, 1, 4, 8))
                    if declared.sort != "imm" or declared.limits[0] <= moved <= declared.limits[1]:
                        yield "offset", with_operand(inst, index, each._replace(imm=moved))

    def mutants(self, function: Function) -> Iterator[Mutant]:
        for number, block in function.code.items():
            places = [at for at, inst in enumerate(block.insts) if inst.name in self.forms and inst.name not in NO_CODE]
            for at, later in zip(places, [*places[1:], 0]):
                inst = block.insts[at]
                for kind, new in self.changes(inst):
                    yield Mutant(kind, f"{text(inst)} => {text(new)}",
                                 edited(function, number, lambda old: [*old[:at], new, *old[at + 1:]]))
                if later and "terminator" not in self.forms[block.insts[later].name].traits:
                    yield Mutant("order", f"{text(inst)} <=> {text(block.insts[later])}",
                                 edited(function, number, lambda old: [*old[:at], *old[at + 1:later + 1], inst,
                                                                       *old[later + 1:]]))
