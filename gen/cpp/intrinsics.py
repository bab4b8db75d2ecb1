"""C++ for the table of instructions that stand for intrinsics, and the table of what serves each service."""

from ..language.description import Description, Form, Operand
from ..language.services import providers
from ..language.syntax import DescriptionError, Str
from ..language.values import Type
from .common import Expressions, Packed, array, identifier


def names_of(description: Description, form: Form) -> list[str]:
    return "".join(map(str, description.text_pieces(form.inst.clauses.get("intrinsic", Str("")), form))).split()


class IntrinsicTable(Expressions):
    def __init__(self, description: Description) -> None:
        super().__init__(description)
        self.table = Packed("IntrinsicForm", "Intrinsics", "char", "IntrinsicOperand")
        self.holders = {of: set(each.registers) for each in self.declared.classes.values() if each.holds
                        for of in description.type_set(each.holds, {})}

    def carrier(self, operand: Operand) -> Type:
        """The legal type in which a register has the operand: its own, a longer vector, or one of the same size."""
        of, registers = operand.type, set(self.declared.classes[operand.reg_class].registers)
        integer_lanes = Type("i", of.bits, 128 // of.bits)
        longer = integer_lanes if of.bits == 16 else Type(of.kind, of.bits, 128 // of.bits)  # no half is legal
        for each in (of, longer, Type("f", of.size), Type("i", of.size), integer_lanes, Type("i", 8, 16)):
            if registers & self.holders.get(each, set()):
                return each
        raise DescriptionError(f"no legal type carries {of} in {operand.reg_class}")

    def operand(self, operand: Operand) -> str:
        kind = {"reg": "Register", "imm": "Number", "record": "Address"}[operand.sort]
        carrier = self.carrier(operand) if operand.sort == "reg" else operand.type
        low, high = (min(max(each, -1 << 31), (1 << 31) - 1) for each in operand.limits)
        return (f"{{IntrinsicOperand::Kind::{kind}, {operand.first}, {self.number(operand.type)}, "
                f"{self.number(carrier)}, {low}, {high}}}")

    def add_row(self, name: str, form: Form) -> None:
        inputs = [self.operand(each) for each in form.operands if each.is_input]
        results = [self.operand(each) for each in form.operands if each.is_result]
        records = [each.record for other in self.description.siblings(form) for each in other.operands if each.record]
        address = f"{len(self.declared.records[records[0]].params)}, match_{records[0]}" if records else "0, nullptr"
        spans = [self.table.span("letters", "char", [str(ord(letter)) for letter in name]),
                 self.table.span("inputs", "IntrinsicOperand", inputs),
                 self.table.span("results", "IntrinsicOperand", results)]
        self.table.rows.append(f"{{{', '.join(spans)}, {form.name}, {address}}}")

    def op_serving(self, service: str) -> str:
        names = [name for name in self.description.target_ops
                 if service in self.declared.ops[name].words.get("serves", [])]
        if len(names) > 1:
            raise DescriptionError(f"{self.declared.ops[names[1]].place}: {names[0]} already serves {service}")
        return f"op::{identifier(names[0])}" if names else "Op::Undef"

    def source(self) -> list[str]:
        """A form with memory in the place of a register is reached by folding a load.

        The rows are sorted by name. Those of the services have none, so they come first.
        """
        forms = [form for form in self.description.forms if form is self.description.siblings(form)[0]]
        offers = []
        for service in providers():
            serving = [form for form in forms if service in form.inst.words.get("serves", [])]
            offers.append(f"{{{self.op_serving(service)}, {len(self.table.rows)}, {len(serving)}}}")
            for form in serving:
                self.add_row("", form)
        named = [(name, form) for form in forms for name in names_of(self.description, form)]
        for name, form in sorted(named, key=lambda each: each[0]):
            self.add_row(name, form)
        return [*self.table.source(), *array("Provider", "kProviders", offers)]
