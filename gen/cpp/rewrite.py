"""C++ for `rewrite` rules, where `o` is the old instruction's operands."""

from ..language.description import Description
from ..language.instances import rewrites
from ..language.syntax import Expr
from ..language.values import Ref
from .common import switch
from .select import Operands


class RewriteOperands(Operands):
    def ref(self, ref: Ref) -> str:
        return f"o[{ref.name[1:]}].{'reg' if ref.sort == 'reg' else 'imm'}"

    def operand(self, value: Expr) -> str:
        if isinstance(value, Ref) and value.sort == "reg":
            return f"Operand::physical({self.ref(value)})"
        return super().operand(value)


def rewrite_function(description: Description) -> list[str]:
    compiler = RewriteOperands(description)
    cases: dict[str, list[str]] = {}
    for each in rewrites(description):
        tests = [compiler.number(each.guard), *["!flags_live"] * each.needs_dead_flags,
                 *(f"(m.info.features & feature::{name}) != 0" for name in each.new.features)]
        operands = [text for value in each.operands for text in compiler.operands(value)]
        cases.setdefault(each.old.name, []).append(
            f"if ({' && '.join(tests)}) {{ inst = m.build({each.new.name}, {{{', '.join(operands)}}}); return; }}")
    return ["void rewrite([[maybe_unused]] MachineFunction& m, Inst& inst, [[maybe_unused]] bool flags_live) {",
            "[[maybe_unused]] const Operand* o = inst.data;", *switch("inst.opcode", cases), "}"]
