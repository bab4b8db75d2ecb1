"""Machine operands, and running one instruction on them.

An instruction reads only the state from before it, and its changes take effect together. What its meaning does not say
is arbitrary for a result, and for the bits of a register above a value's type. Flags, states and memory that it does
not assign are taken to be unchanged, which tests/oracle checks on a processor.

Registers and memory hold bits and never poison, so a value is frozen on its way in. The limits of an immediate and the
alignment of an address are needs of the run: whoever uses the instruction has to meet them.
"""

from dataclasses import dataclass, replace
from typing import Mapping

from ..language.description import Form, Operand
from ..language.syntax import Call, DescriptionError, Expr, Int, Name
from ..language.values import Ref, Type
from .meaning import Interpreter
from .primitives import I1, I64, NUMBER, Value, less, number, plain
from .state import Run, World
from .terms import Term, below, concat, constant, equal, extract, resize

PLAIN, NONE, SLOT, SYMBOL = range(4)  # kinds of Part; a symbol's variants count on from the last


@dataclass(frozen=True)
class Part:
    """One machine operand. Guards see its `offset`: a number itself, or what is added to a symbol or a slot."""
    value: Term
    offset: Term
    kind: Term = constant(PLAIN, 8)

    def answer(self, question: Call, world: World) -> Value:
        if question.name == "is_sym":
            return number(~below(self.kind, constant(SYMBOL, 8)))
        if question.name == "is_variant":
            return number(equal(self.kind, variant_kind(world, str(question.args[1]))))
        return number(equal(self.kind, constant(NONE if question.name == "is_none" else SLOT, 8)))


PART_QUESTIONS = ("is_sym", "is_variant", "is_none", "is_slot")


def variant_kind(world: World, variant: str) -> Term:
    return constant(SYMBOL + list(world.description.declared.variants).index(variant), 8)


class RecordLimits(Interpreter):
    def __init__(self, run: Run, parts: Mapping[str, Part]) -> None:
        super().__init__(run, {name: number(part.offset) for name, part in parts.items()}, {})
        self.parts = parts

    def call(self, call: Call, expected: Type | None) -> Value:
        if call.name in PART_QUESTIONS:
            return self.parts[str(call.args[0])].answer(call, self.world)
        return super().call(call, expected)


def record_meaning(run: Run, record: str, parts: Mapping[str, Part]) -> tuple[Term, Term]:
    """A compound operand's value, and whether it can be encoded."""
    description = run.world.description
    clauses = description.declared.records[record].clauses
    values = Interpreter(run, {name: run.world.as_pointer(part.value) for name, part in parts.items()}, {})
    is_valid = RecordLimits(run, parts).holds(description.fold(clauses.get("requires", Int(1)), {}))
    return resize(values.typed(description.fold(clauses["means"], {}), run.world.pointer).bits, 64), is_valid


def in_limits(operand: Operand, value: Term) -> Term:
    low, high = map(value.like, operand.limits)
    return ~less(value, low) & ~less(high, value)


def in_register(run: Run, value: Value, of: Type) -> Value:
    """What a register that holds `value` gives when it is read as `of`."""
    value = run.frozen(value)
    bits = resize(value.bits, 8) if value.type == I1 else value.bits
    if of.size > bits.width:
        bits = concat(run.choice(of.size - bits.width), bits)
    return plain(of, extract(bits, 0, of.size))


def with_upper_bits(form: Form, operand: Operand, value: Value) -> Value:
    """All that is known of the register of a result."""
    is_cleared = "clears_upper" in form.traits and operand.first == 0
    return plain(I64, resize(value.bits, 64)) if is_cleared else value


class Instruction(Interpreter):
    """`inputs` has a register's value, an immediate, or the address that a compound operand stands for."""

    def __init__(self, run: Run, form: Form, inputs: Mapping[str, Value]) -> None:
        super().__init__(run, {}, form.types)
        self.form, self.inputs = form, inputs
        self.loaded: dict[str, Value] = {}
        self.results: dict[str, Value] = {}

    def leaf(self, expr: Expr) -> Value:
        if not isinstance(expr, Ref):
            return super().leaf(expr)
        operand = self.form.operand(expr.name)
        if not operand.is_input:
            raise DescriptionError(f"{self.form.name} reads its result {operand.name}")
        if not operand.is_memory:
            given = self.inputs[operand.name]
            return self.world.as_pointer(given.bits) if operand.record else given
        if operand.name not in self.loaded:
            self.loaded[operand.name] = self.run.read(self.inputs[operand.name].bits, operand.type)
        return self.loaded[operand.name]

    def call(self, call: Call, expected: Type | None) -> Value:
        if call.name == "aligned":
            return number(is_aligned(self.inputs[str(call.args[0])].bits, self.description.number(call.args[1], {})))
        return super().call(call, expected)

    def assign(self, place: Expr, expr: Expr) -> None:
        if not isinstance(place, Ref):
            return super().assign(place, expr)
        operand = self.form.operand(place.name)
        if operand.role == "in":
            raise DescriptionError(f"{self.form.name} writes its input {operand.name}")
        value = self.run.frozen(self.typed(expr, operand.type))
        if operand.is_memory:
            self.run.write(self.inputs[operand.name].bits, value)
        else:
            self.results[operand.name] = value

    def with_atomicity(self, meaning: Expr) -> Expr:
        strength = self.form.inst.clauses.get("atomic")
        if self.form.inst.name in self.world.listed("atomic_when_aligned"):
            strength = Name("unordered")
        if not strength:
            return meaning
        return Call("atomically", (self.description.fold(strength, self.form.bindings), meaning))

    def execute(self) -> dict[str, Value]:
        """Gives the values of its results."""
        if self.form.half:
            return self.execute_by_halves(self.form.half)
        for operand in self.form.operands:
            if operand.sort == "imm":
                self.run.needs.append((f"{self.form.name} cannot hold its immediate {operand.name}",
                                       in_limits(operand, self.inputs[operand.name].bits)))
            elif operand.align > 1:
                address = self.inputs[operand.name].bits
                self.run.needs.append((f"{self.form.name} may get an unaligned address",
                                       is_aligned(address, operand.align)))
        try:
            self.value(self.with_atomicity(self.form.meaning))
        except DescriptionError as error:
            raise DescriptionError(f"in {self.form.name} at {self.form.inst.place}: {error}") from None
        self.run.commit()
        return {operand.name: self.results.get(operand.name) or self.run.any_value(operand.type)
                for operand in self.form.operands if operand.is_result}

    def execute_by_halves(self, half: Form) -> dict[str, Value]:
        def part(operand: Operand, index: int) -> Value:
            given = self.inputs[operand.name]
            if self.form.operand(operand.name).type == operand.type:
                return given
            if operand.is_memory:
                return plain(I64, given.bits + constant(index * operand.type.bytes, 64))
            return plain(operand.type, extract(given.bits, index * operand.type.size, operand.type.size))

        unaligned = replace(half, operands=[replace(each, align=1) for each in half.operands])
        results = []
        for index in (0, 1):
            inputs = {each.name: part(each, index) for each in half.operands if each.is_input}
            results.append(Instruction(self.run, unaligned, inputs).execute())
        low, high = results
        return {name: plain(self.form.operand(name).type, concat(high[name].bits, low[name].bits)) for name in low}


def is_aligned(address: Term, alignment: int) -> Term:
    return equal(address & address.like(alignment - 1), address.like(0))


def free_inputs(world: World, form: Form) -> dict[str, Value]:
    return {operand.name: world.input(operand.name, operand.type if operand.sort == "reg" else NUMBER)
            for operand in form.operands if operand.is_input}
