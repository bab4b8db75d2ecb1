"""Runs a `means` clause, or any other expression, on terms.

An expression has three ways to give no one value, and they are not interchangeable:

    undefined           Some bits, fixed once chosen. It becomes one of the run's `choices`
    poison              No bits at all. It is a flag on each lane, which spreads to whatever is computed from that lane
    assume(c) fails     The whole behaviour is undefined. The condition becomes one of the run's `needs`

Unless its condition is constant, `when` chooses only between values: it runs both of its arms, and records the accesses
and needs of both. A name or a function that is not known is an error, and never an arbitrary value.
"""

from functools import cache, reduce
from typing import Callable, Mapping

from ..language.declarations import Definition
from ..language.description import Description
from ..language.patterns import infer_types
from ..language.syntax import Call, DescriptionError, Expr, Int, Name
from ..language.values import VOID, Ref, Type
from .primitives import (CLOSED, CONVERSIONS, I1, I64, NUMBER, PREDICATES, UNDEFINED, Value, broadcast, lane_at, mapped,
                         number, plain, reinterpreted, selected, truth)
from .state import Run
from .terms import FALSE, TRUE, Term, all_of, choose, constant, resize, sign_resize

NOTHING = Value(VOID, (), ())
NODE_FLAGS = ("nuw", "nsw", "nnan", "nsz")
Types = tuple[tuple[str, Expr], ...]


@cache
def clause(description: Description, op: str, name: str, types: Types) -> Expr | None:
    """An operation's clause at these types, with the names of its operands left as they are."""
    definition = description.declared.ops[op]
    names = {each.name: Name(each.name) for each in definition.params}
    return description.fold(definition.clauses[name], dict(types) | names) if name in definition.clauses else None


@cache
def signature(description: Description, op: str, types: Types) -> list[Type]:
    """The result's type, and then those of the operands."""
    definition = description.declared.ops[op]
    kinds = (definition.result, *(each.kind for each in definition.params))
    return [description.type(kind or VOID, dict(types)) for kind in kinds]


def is_well_typed(description: Description, op: str, types: Types) -> bool:
    return clause(description, op, "requires", types) != Int(0)


def surely(condition: Value) -> Term:
    """It is true in every lane, and nowhere poison."""
    return all_of(lane & ~bad for lane, bad in zip(truth(condition).lanes, condition.poison))


class Interpreter:
    def __init__(self, run: Run, scope: Mapping[str, Value], types: Mapping[str, Expr]) -> None:
        self.run, self.scope, self.types = run, dict(scope), dict(types)
        self.world, self.description = run.world, run.world.description
        self.declared = self.description.declared

    def value(self, expr: Expr, expected: Type | None = None) -> Value:
        """`expected` only settles an operation's result type, where nothing else does."""
        if isinstance(expr, Int):
            return number(expr.value)
        if isinstance(expr, Call):
            return self.call(expr, expected)
        if isinstance(expr, Name) and expr.name in self.scope:
            return self.scope[expr.name]
        return self.leaf(expr)

    def typed(self, expr: Expr, of: Type) -> Value:
        return self.coerced(self.value(expr, of), of)

    def term(self, expr: Expr) -> Term:
        return self.typed(expr, I64).lanes[0]

    def holds(self, expr: Expr) -> Term:
        return surely(self.value(expr))

    def leaf(self, expr: Expr) -> Value:
        name = str(expr)
        if name == "undefined":
            return plain(UNDEFINED, constant(0, 64))
        if name == "opaque":
            self.run.is_opaque = True
            self.assign(Name("flags"), Name("undefined"))
            return NOTHING
        if name in self.world.state:
            return self.run.state(name)
        raise DescriptionError(f"unknown name {name}")

    def coerced(self, value: Value, of: Type) -> Value:
        if value.type == of:
            return value
        if value.type == UNDEFINED:
            return self.run.any_value(of)
        if value.type == NUMBER:
            return mapped(of, lambda lane: sign_resize(lane, of.bits), value)
        if value.type == Type(of.kind, of.bits):
            return broadcast(value, of.lanes)
        if value.type.size != of.size:
            raise DescriptionError(f"a value is {value.type}, where {of} is needed")
        return reinterpreted(value, of)

    def alike(self, exprs: tuple[Expr, ...], expected: Type | None) -> list[Value]:
        values = [self.value(expr, expected) for expr in exprs]
        typed = [value.type for value in values if value.is_typed]
        if not typed and expected and any(value.type == UNDEFINED for value in values):
            typed = [expected]
        of = max(typed, key=lambda each: each.lanes, default=NUMBER)
        return [self.coerced(value, of) for value in values]

    def call(self, call: Call, expected: Type | None) -> Value:
        name = call.name
        if name in CLOSED:
            args = self.alike(call.args, expected)
            return mapped(args[0].type, CLOSED[name], *args)
        if name in PREDICATES:
            args = self.alike(call.args, None)
            result = mapped(Type("i", 1, args[0].type.lanes), PREDICATES[name], *args)
            return result if args[0].is_typed else widened(result)
        if name in CONVERSIONS:
            of, operand = self.given_type(call), self.value(call.args[0])
            if not operand.is_typed and name == "resize":
                return self.coerced(operand, of)
            return mapped(of, lambda lane: CONVERSIONS[name](lane, of.bits), operand)
        if name in self.declared.ops and len(call.args) == len(self.declared.ops[name].params):
            return self.operation(self.declared.ops[name], call, expected)
        if name in self.declared.variants:
            return self.relocated(name, resize(self.typed(call.args[0], self.world.pointer).bits, 64))
        if name in SPECIAL_FORMS:
            return SPECIAL_FORMS[name](self, call, expected)
        raise DescriptionError(f"unknown function {name}")

    def given_type(self, call: Call) -> Type:
        if not call.types:
            raise DescriptionError(f"{call.name} needs a type")
        return self.description.type(call.types[0], {})

    def relocated(self, variant: str, address: Term) -> Value:
        is_direct = variant in self.world.listed("direct_variants")
        return self.world.as_pointer(address if is_direct else self.world.functions.apply(variant, 64, address))

    def operation(self, op: Definition, call: Call, expected: Type | None) -> Value:
        known: dict[str, Expr] = {each.name: given for each, given in zip(op.types, call.types)}
        parameters = {each.name for each in op.types}
        keeps_type = str(op.result) in parameters
        args = [self.value(arg, expected if each.kind == op.result else None)
                for each, arg in zip(op.params, call.args)]
        for each, arg in zip(op.params, args):
            if arg.is_typed and str(each.kind) in parameters:
                known.setdefault(str(each.kind), arg.type)
        has_default = any(each.default and each.name == str(op.result) for each in op.types)
        if expected and keeps_type and not has_default:
            known.setdefault(str(op.result), expected)
        untyped = {str(each.kind) for each in op.params if str(each.kind) in parameters} - set(known)
        types = infer_types(self.description, op, call, known | dict.fromkeys(untyped, I64), self.types)
        result = self.apply(op.name, tuple(types.items()), args)
        return Value(NUMBER, result.lanes, result.poison) if str(op.result) in untyped else result

    def apply(self, name: str, types: Types, args: list[Value], flags: Mapping[str, Term] | None = None) -> Value:
        op = self.declared.ops[name]
        of, *wanted = signature(self.description, name, types)
        args = [self.coerced(arg, kind) for arg, kind in zip(args, wanted)]
        if not (body := clause(self.description, name, "means", types)):
            return self.uninterpreted(name, of, args)
        scope = {flag: number(flags[flag] if flags else FALSE) for flag in NODE_FLAGS}
        scope |= {each: self.scope.get(each, number(0)) for each in ("space", "ordering")}
        scope |= dict(zip((each.name for each in op.params), args))
        inner = Interpreter(self.run, scope, dict(types))
        result = inner.value(body, None if of == VOID else of)
        if of == VOID:
            return NOTHING
        result = self.coerced(result, of)
        if (poison := clause(self.description, name, "poison", types)) and poison != Int(0):
            condition = broadcast(truth(inner.within("result", result, poison, None)), of.lanes)
            result = result.poisoned(condition.lanes).poisoned(condition.poison)
        return result

    def uninterpreted(self, name: str, of: Type, args: list[Value]) -> Value:
        if self.description.touches_memory(name) or of == VOID:
            raise DescriptionError(f"the operation {name} has no meaning")
        return plain(of, self.world.functions.apply(name, of.size, *(arg.bits for arg in args)))

    def assign(self, place: Expr, expr: Expr) -> None:
        for name in self.declared.flags if place == Name("flags") else [str(place)]:
            if name not in self.world.state or isinstance(place, Ref):
                raise DescriptionError(f"{place} cannot be assigned")
            self.run.waiting_state[name] = self.run.frozen(self.typed(expr, self.world.state[name].type))

    def within(self, name: str, value: Value, body: Expr, expected: Type | None) -> Value:
        outer = self.scope
        self.scope = outer | {name: value}
        result = self.value(body, expected)
        self.scope = outer
        return result


def widened(condition: Value) -> Value:
    return Value(NUMBER, (resize(condition.lanes[0], 64),), condition.poison)


SpecialForm = Callable[[Interpreter, Call, Type | None], Value]
SPECIAL_FORMS: dict[str, SpecialForm] = {}


def special(*names: str) -> Callable[[SpecialForm], SpecialForm]:
    def register(form: SpecialForm) -> SpecialForm:
        SPECIAL_FORMS.update(dict.fromkeys(names, form))
        return form
    return register


@special(";")
def sequence(meaning: Interpreter, call: Call, expected: Type | None) -> Value:
    meaning.value(call.args[0])
    return meaning.value(call.args[1], expected)


@special("=")
def assignment(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    meaning.assign(*call.args)
    return NOTHING


@special("let")
def let(meaning: Interpreter, call: Call, expected: Type | None) -> Value:
    return meaning.within(str(call.args[0]), meaning.value(call.args[1]), call.args[2], expected)


@special("when")
def when(meaning: Interpreter, call: Call, expected: Type | None) -> Value:
    condition = meaning.value(call.args[0])
    if condition.type == NUMBER and condition.lanes[0].is_constant and condition.poison[0] is FALSE:
        return meaning.value(call.args[1 if condition.lanes[0].number else 2], expected)
    a, b = meaning.alike(call.args[1:], expected)
    if condition.type.lanes and not a.is_typed and expected:
        a, b = meaning.coerced(a, expected), meaning.coerced(b, expected)
    return selected(condition, a, b)


@special("&&", "||")
def logic(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    first = meaning.value(call.args[0])
    if call.name == "&&" and first == number(0):
        return first
    args = [first, meaning.value(call.args[1])]
    of = Type("i", 1, max(arg.type.lanes for arg in args))
    result = mapped(of, CLOSED[call.name[0]], *map(truth, args))
    return result if any(arg.is_typed for arg in args) else widened(result)


@special("reinterpret")
def reinterpret(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    return reinterpreted(meaning.value(call.args[0]), meaning.given_type(call))


@special("or_else")
def or_else(meaning: Interpreter, call: Call, expected: Type | None) -> Value:
    value, other = meaning.alike(call.args, expected)
    return Value(value.type, tuple(map(choose, value.poison, other.lanes, value.lanes)),
                 tuple(map(Term.__and__, value.poison, other.poison)))


def in_lane_order(meaning: Interpreter, value: Value) -> Value:
    """A value lists its lanes from the least significant, which a big-endian target numbers last."""
    if meaning.world.macro("big_endian") != Int(1):
        return value
    return Value(value.type, value.lanes[::-1], value.poison[::-1])


@special("lane_at")
def lane(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    vector, index = map(meaning.value, call.args)
    return lane_at(in_lane_order(meaning, vector), index)


@special("each")
def each_lane(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    of = meaning.given_type(call)
    element = Type(of.kind, of.bits)
    lanes = [meaning.coerced(meaning.within("i", number(index), call.args[0], element), element)
             for index in range(max(of.lanes, 1))]
    value = Value(of, tuple(each.lanes[0] for each in lanes), tuple(each.poison[0] for each in lanes))
    return in_lane_order(meaning, value)


@special("union")
def union(meaning: Interpreter, call: Call, expected: Type | None) -> Value:
    parts = (meaning.within("i", number(index), call.args[1], expected)
             for index in range(meaning.description.number(call.args[0], {})))
    return reduce(lambda a, b: mapped(a.type, Term.__or__, a, b), parts)


@special("assume")
def assume(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    meaning.run.needs.append(("a precondition does not hold", meaning.holds(call.args[0])))
    return NOTHING


@special("segment_base")
def segment_base(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    space = resize(meaning.value(call.args[0], I64).bits, meaning.world.pointer.bits)
    return number(meaning.world.segment_base(resize(space, 64)))


def address(meaning: Interpreter, expr: Expr) -> Term:
    pointer = meaning.value(expr)
    meaning.run.needs.append(("an address is poison", ~pointer.poison[0]))
    return resize(pointer.lanes[0], 64)


@special("read")
def read(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    return meaning.run.read(address(meaning, call.args[0]), meaning.given_type(call))


@special("write")
def write(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    meaning.run.write(address(meaning, call.args[1]), meaning.value(call.args[0]))
    return NOTHING


@special("atomically")
def atomically(meaning: Interpreter, call: Call, expected: Type | None) -> Value:
    outer, meaning.run.strength = meaning.run.strength, meaning.term(call.args[0])
    result = meaning.value(call.args[1], expected)
    meaning.run.strength = outer
    return result


@special("barrier")
def barrier(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    meaning.run.barriers.append((meaning.run.step, meaning.term(call.args[0])))
    return NOTHING


@special("edge")
def edge(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    return meaning.value(call.args[0])


@special("branch", "goto")
def leave(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    condition = meaning.value(call.args[0]) if call.name == "branch" else plain(I1, TRUE)
    meaning.run.needs.append(("a branch is on poison", ~condition.poison[0]))
    meaning.run.exits.append((truth(condition).lanes[0], address(meaning, call.args[-1])))
    return NOTHING


@special("unknown")
def unknown(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    args = (resize(meaning.value(arg, I64).lanes[0], 64) for arg in call.args[1:])
    return number(meaning.world.functions.apply(str(call.args[0]), 64, *args))


@special("event")
def event(meaning: Interpreter, call: Call, _: Type | None) -> Value:
    """Gives a number, which is the same on both sides if their events are."""
    meaning.run.events.append((str(call.args[0]), [meaning.value(arg) for arg in call.args[1:]]))
    return number(meaning.world.functions.apply(f"event {len(meaning.run.events)}", 64))
