"""Claims about instructions alone: the traits that late passes rely on, and the rewrites after allocation.

After allocation two operands may be one register. So a register is a variable number here, and its contents are an
uninterpreted function of that number, which covers every way in which operands may coincide.
"""

from dataclasses import replace
from typing import Callable, Iterator

from ..language.description import Description, Form, Operand
from ..language.instances import Rewrite, machine_operands, rewrites
from ..language.syntax import Call, Expr, Name
from ..language.values import Ref, Type
from ..semantics.machine import (NONE, Instruction, Part, free_inputs, in_limits, in_register, record_meaning,
                                 with_upper_bits)
from ..semantics.meaning import Interpreter, is_well_typed, signature
from ..semantics.primitives import I64, NUMBER, Value, number, plain
from ..semantics.state import Run, World
from ..semantics.terms import FALSE, Term, all_of, any_of, binary, constant, equal, resize, sign_resize
from .claims import Claim, Goal, effect_goals, flag_goals, make_claim, refinement

WHOLE_REGISTER = Type("i", 512)


def start(description: Description) -> tuple[World, Run, Run]:
    world = World(description)
    return world, Run(world, "first"), Run(world, "second")


def commutes(description: Description, form: Form) -> Iterator[Claim]:
    a, b = (form.operand(name) for name in form.inst.words["commutes"])
    if a.sort == b.sort == "reg":
        world, source, target = start(description)
        inputs = free_inputs(world, form)
        wanted = Instruction(source, form, inputs).execute()
        given = Instruction(target, form, inputs | {a.name: inputs[b.name], b.name: inputs[a.name]}).execute()
        goals = [goal for name in wanted for goal in refinement(f"{name} differs", wanted[name], given[name])]
        goals += [*flag_goals(source, target), *effect_goals(source, target, [], [])]
        yield make_claim(form.name, world, source, goals, {})


def copies(description: Description, form: Form) -> Iterator[Claim]:
    """`moves`, `zero_extends` and `sign_extends`."""
    world, run, _ = start(description)
    inputs, (to, source) = free_inputs(world, form), form.operands[:2]
    instruction = Instruction(run, form, inputs)
    results = instruction.execute()
    given = run.writes[0].value if to.is_memory else results[to.name]
    wanted = instruction.value(source.ref).bits
    if {"zero_extends", "sign_extends"} & form.traits:
        given = with_upper_bits(form, to, given)
        extend = resize if "zero_extends" in form.traits else sign_resize
        wanted = extend(wanted, max(given.type.size, description.type(Name("ptr"), {}).bits))
    holds = equal(given.bits, wanted) if given.type.size == wanted.width and not run.changed else FALSE
    yield replace(make_claim(form.name, world, run, [Goal("it is no plain copy", holds)], results), choices=set())


def small_result(description: Description, form: Form) -> Iterator[Claim]:
    """`sets_number` and `gives_bit`."""
    if form.operands[0].sort == "reg":
        world, run, _ = start(description)
        instruction = Instruction(run, form, free_inputs(world, form))
        results = instruction.execute()
        width = description.type(Name("ptr"), {}).bits
        given = with_upper_bits(form, form.operands[0], results[form.operands[0].name]).bits
        wanted = resize(resize(given, 1), width)
        if "sets_number" in form.traits:
            number = instruction.value(form.operands[1].ref).bits
            world.facts.append(equal(number, resize(resize(number, 31), number.width)))
            wanted = resize(number, width)
        holds = equal(resize(given, width), wanted) if given.width >= width else FALSE
        yield make_claim(form.name, world, run, [Goal("it has other bits", holds)], results)


def masks(description: Description, form: Form) -> Iterator[Claim]:
    if form.operands[0].sort == "reg":
        world, run, _ = start(description)
        instruction = Instruction(run, form, free_inputs(world, form))
        results = instruction.execute()
        given = results[form.operands[0].name].bits
        a, b = (resize(instruction.value(each.ref).bits, given.width) for each in form.operands if each.is_input)
        yield make_claim(form.name, world, run, [Goal("it is no and", equal(given, binary("and", a, b)))], results)


def upper_bits(description: Description, form: Form) -> Iterator[Claim]:
    """`gives_word`, `shifts_down` and `keeps_extension`. The last must hold for each number of low bits."""
    world, run, _ = start(description)
    instruction = Instruction(run, form, free_inputs(world, form))
    results = instruction.execute()
    width = description.type(Name("ptr"), {}).bits
    given = with_upper_bits(form, form.operands[0], results[form.operands[0].name]).bits
    sources = [instruction.value(each.ref).bits for each in machine_operands(form)[1:3]]
    if given.width != width:
        holds = FALSE
    elif "gives_word" in form.traits:
        holds = equal(given, sign_resize(resize(given, 32), width))
    elif "shifts_down" in form.traits:
        world.facts.append(in_limits(form.operands[2], sources[1]))
        holds = equal(given, binary("lshr", resize(sources[0], width), resize(sources[1], width)))
    else:
        spare = world.input("spare bits", Type("i", width)).bits

        def is_extended(value: Term, shift: str) -> Term:
            return equal(value, binary(shift, binary("shl", value, spare), spare)) if value.width == width else FALSE

        holds = all_of([~(is_extended(sources[0], shift) & is_extended(sources[1], shift)) | is_extended(given, shift)
                        for shift in ("lshr", "ashr")] + [constant(each.width == width, 1) for each in sources])
    yield make_claim(form.name, world, run, [Goal("its upper bits are others", holds)], results)


def sets_zero_flag(description: Description, form: Form) -> Iterator[Claim]:
    result = form.operands[0]
    for tester in description.forms:
        tested = tester.operands[0] if "tests_zero" in tester.traits else None
        if tested and tested.sort == result.sort == "reg" and tested.type.bytes == result.type.bytes:
            world, source, target = start(description)
            value = Instruction(target, form, free_inputs(world, form)).execute()[result.name]
            world.facts += [holds for _, holds in target.needs]
            Instruction(source, tester, {tested.name: value}).execute()
            yield make_claim(f"{form.name} for {tester.name}", world, source, list(flag_goals(source, target)), {})


def restores_carry(description: Description, form: Form) -> Iterator[Claim]:
    for saver in description.forms:
        if "saves_carry" in saver.traits:
            world, source, target = start(description)
            value = Instruction(source, saver, {}).execute()[saver.operands[0].name]
            Instruction(source, form, {form.operands[-1].name: value}).execute()
            yield make_claim(f"{form.name} after {saver.name}", world, source, list(flag_goals(source, target)), {})


class Allocated(Interpreter):
    """The operands of a rewrite. In its guard, a register stands for its number."""

    def leaf(self, expr: Expr) -> Value:
        return self.world.input(expr.name, NUMBER) if isinstance(expr, Ref) else super().leaf(expr)

    def contents(self, expr: Expr, of: Type) -> Value:
        return in_register(self.run, plain(WHOLE_REGISTER, self.world.functions.apply(
            "register", WHOLE_REGISTER.bits, self.term(expr))), of)

    def part(self, expr: Expr) -> Part:
        zero = constant(0, 64)
        if expr == Name("none"):
            return Part(zero, zero, constant(NONE, 8))
        if isinstance(expr, Ref) and expr.sort == "reg":
            return Part(self.contents(expr, I64).bits, zero)
        return Part(self.term(expr), self.term(expr))

    def input(self, operand: Operand, expr: Expr) -> Value:
        if operand.sort == "reg":
            return self.contents(expr, operand.type)
        if not isinstance(expr, Call) or operand.sort != "record":
            return number(self.term(expr))
        names = [each.name for each in self.declared.records[expr.name].params]
        value, is_valid = record_meaning(self.run, expr.name, dict(zip(names, map(self.part, expr.args))))
        self.run.needs.append((f"its {expr.name} cannot be encoded", is_valid))
        return plain(I64, value)

    def execute(self, form: Form, exprs: tuple[Expr, ...], may_untie: bool) -> list[tuple[Term, Value]]:
        """Gives the register and the value of each result."""
        operands = list(zip(machine_operands(form), exprs))
        inputs = {operand.name: self.input(operand, expr) for operand, expr in operands
                  if operand.role == "in" or operand.sort != "reg"}
        results = Instruction(self.run, form, inputs).execute()
        for at, (operand, expr) in enumerate(operands):
            if operand.role == "inout" and operand.sort == "reg" and not may_untie:
                is_tied = equal(self.term(expr), self.term(exprs[at + 1]))
                self.run.needs.append(("a tied operand is in another register", is_tied))
        return [(self.term(expr), with_upper_bits(form, operand, results[operand.name]))
                for operand, expr in operands if operand.is_result]


def own_operands(form: Form) -> tuple[Expr, ...]:
    return tuple(Ref(f"o{operand.first}", operand.sort, operand.type) for operand in machine_operands(form))


def rewrite_claim(description: Description, rewrite: Rewrite) -> Claim:
    """The engine rewrites only where the flags that either instruction changes are dead."""
    world, source, target = start(description)
    before = Allocated(source, {}, {})
    wanted = before.execute(rewrite.old, own_operands(rewrite.old), "may_untie" in rewrite.old.traits)
    world.facts.append(before.holds(rewrite.guard))
    given = Allocated(target, {}, {}).execute(rewrite.new, rewrite.operands, may_untie=False)
    goals = [Goal("it has other results", constant(len(wanted) == len(given), 1))]
    goals += effect_goals(source, target, [], [])
    shown = {}
    for (old_register, old), (new_register, new) in zip(wanted, given):
        goals.append(Goal("it writes another register", equal(old_register, new_register)))
        goals += refinement("the results differ", old, in_register(target, new, old.type))
        shown = {"pattern gives": old, "replacement gives": new}
    return make_claim(f"{rewrite.old.name} to {rewrite.new.name}", world, source, goals, shown)


def may_untie(description: Description, form: Form) -> Iterator[Claim]:
    world, run, _ = start(description)
    allocated, operands = Allocated(run, {}, {}), own_operands(form)
    world.facts += [~equal(allocated.term(operands[0]), allocated.term(operands[1])),
                    *(in_limits(each, allocated.term(ref)) for each, ref in zip(machine_operands(form), operands))]
    assured = set(description.listed("untying_needs"))
    menders = [each for each in rewrites(description) if each.old is form and assured.issuperset(each.new.features)]
    guards = [allocated.holds(each.guard) for each in menders]
    yield make_claim(form.name, world, run, [Goal("no rewrite mends it when it is untied", any_of(guards))], {})


def operation_commutes(description: Description, op: str, types: list[Type]) -> Iterator[Claim]:
    """Lowering and the matchers swap the operands of an operation with this trait."""
    parameters = description.declared.ops[op].types
    for of in types if parameters else types[:1]:
        chosen: dict[str, Expr] = {}
        for each in parameters:
            chosen[each.name] = description.fold(each.default, chosen) if each.default else of
        if is_well_typed(description, op, op_types := tuple(chosen.items())):
            world, source, target = start(description)
            args = [world.input(f"operand {index}", kind, may_be_poison=True)
                    for index, kind in enumerate(signature(description, op, op_types)[1:])]
            wanted = Interpreter(source, {}, {}).apply(op, op_types, args)
            given = Interpreter(target, {}, {}).apply(op, op_types, [args[1], args[0], *args[2:]])
            yield make_claim(f"{op} at {of}", world, source, list(refinement("the order matters", wanted, given)), {})


TRAITS: dict[str, Callable[[Description, Form], Iterator[Claim]]] = {
    "commutes": commutes, "moves": copies, "zero_extends": copies, "sets_zero_flag": sets_zero_flag,
    "may_untie": may_untie, "restores_carry": restores_carry,
    "sets_number": small_result, "gives_bit": small_result, "masks": masks, "sign_extends": copies,
    "gives_word": upper_bits, "shifts_down": upper_bits, "keeps_extension": upper_bits}


def trait_claims(description: Description, inst: str, trait: str) -> list[Claim]:
    claims: list[Claim] = []
    for form in description.forms_of[inst]:
        if trait == "commutes" or trait in form.traits:
            claims += TRAITS[trait](description, form)
    return claims
