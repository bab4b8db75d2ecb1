"""The `ensures` clause of a pattern or a step: its cases have to keep it, and rules then rely on it.

`goals` and `rely` read the same conditions, so a rule assumes no more than each case has shown. Both let a condition
that is poison pass.
"""

from typing import Iterator

from ..language.declarations import Definition
from ..language.syntax import Call, DescriptionError, Expr, Name, operands_of, walk
from ..language.values import Type
from ..semantics.meaning import Interpreter
from ..semantics.primitives import Value, number, selected, truth
from ..semantics.state import Run
from .claims import Goal


class Promise(Interpreter):
    """`after` has the result, and each flag and state that the cases may have changed. `old(x)` is x before them."""

    def __init__(self, run: Run, matcher: Definition, operand: Value, after: dict[str, Value]) -> None:
        name = matcher.params[0].name
        super().__init__(run, {name: operand, "space": number(run.world.space), **after}, {})
        if "ensures" not in matcher.clauses:
            raise DescriptionError(f"{matcher.name} has no `ensures`")
        self.after = after
        self.conditions = operands_of("&&", self.description.fold(matcher.clauses["ensures"], {name: Name(name)}))

    def call(self, call: Call, expected: Type | None) -> Value:
        return self.run.state(str(call.args[0])) if call.name == "old" else super().call(call, expected)

    def defined_name(self, condition: Expr) -> str:
        is_equation = isinstance(condition, Call) and condition.name == "=="
        return str(condition.args[0]) if isinstance(condition, Call) and is_equation else ""

    def goals(self) -> Iterator[Goal]:
        """Nothing is promised about poison."""
        for condition in self.conditions:
            verdict, given = truth(self.value(condition)), self.after.get(self.defined_name(condition))
            yield Goal("it does not give what `ensures` says", verdict.poison[0] | verdict.lanes[0],
                       given.bits if given else None)

    def rely(self) -> dict[str, Value]:
        """Gives `after` again. An equation for one of its names becomes that name's value, and the rest facts."""
        for condition in self.conditions:
            if isinstance(condition, Call) and (name := self.defined_name(condition)) in self.after:
                value = self.typed(condition.args[1], self.after[name].type)
                defined = Value(value.type, value.lanes, self.after[name].poison)
                self.scope[name] = selected(number(value.poison[0]), self.after[name], defined)
            else:
                verdict = truth(self.value(condition))
                self.world.facts.append(verdict.poison[0] | verdict.lanes[0])
        return {name: self.scope[name] for name in self.after}


def changeable_states(run: Run, matcher: Definition) -> list[str]:
    """Besides the flags, a step may change the scratch states and those that it promises something about."""
    declared = run.world.description.declared
    named = set(walk(run.world.description.fold(matcher.clauses.get("ensures", Name("")), {})))
    return [name for name in declared.states if Name(name) in named or name in run.world.listed("scratch_states")]
