"""Writes what a description expands to, its forms and instances, much as the language would have them."""

from .description import UNDESCRIBED, Description, Form, Operand
from .instances import Instance, Rewrite, machine_operands
from .patterns import Pattern
from .syntax import PRECEDENCE, Call, Expr, Field, Int, operands_of

UNARY = {"neg": "-", "~": "~", "!": "!"}
TIGHTEST = max(PRECEDENCE.values()) + 1
MOST_DECIMAL = 64  # widths and counts; what is larger is mostly an opcode or a mask


def listed(exprs: tuple[Expr, ...]) -> str:
    return ", ".join(written(each, PRECEDENCE["@"]) for each in exprs)


def with_types(name: str, types: tuple[Expr, ...]) -> str:
    return f"{name}<{listed(types)}>" if types else name


def written(expr: Expr, loosest: int = 0) -> str:
    """With only the parentheses that it needs where no operator may be looser than `loosest`."""
    if isinstance(expr, Int):
        return hex(expr.value) if abs(expr.value) > MOST_DECIMAL else str(expr)
    if isinstance(expr, Field):
        return f"{written(expr.base, TIGHTEST)}.{expr.name}"
    if not isinstance(expr, Call):
        return str(expr)
    if expr.name in UNARY:
        return UNARY[expr.name] + written(expr.args[0], TIGHTEST)
    if expr.name == "let":
        level, text = 0, f"let {expr.args[0]} = {listed(expr.args[1:2])}; {written(expr.args[2])}"
    elif expr.name == ";":
        *earlier, last = operands_of(";", expr)  # a `let` reaches to the end, so only the last may be bare
        level, text = 0, "; ".join([*(written(each, 1) for each in earlier), written(last)])
    elif expr.name in PRECEDENCE:
        level = PRECEDENCE[expr.name]
        mark = ":" if expr.name == ":" else f" {expr.name} "
        text = written(expr.args[0], level) + mark + written(expr.args[1], level + 1)
    else:
        return f"{with_types(expr.name, expr.types)}({listed(expr.args)})"
    return text if level >= loosest else f"({text})"


def guard_text(guard: Expr) -> str:
    return "" if isinstance(guard, Int) else f" if {written(guard)}"


def kind_text(operand: Operand) -> str:
    if operand.sort == "reg":
        return f"{operand.fixed or operand.reg_class}<{operand.type}>"
    if operand.is_memory:
        alignment = f", {operand.align}" if operand.align > 1 else ""
        return f"at<{operand.type}>({operand.record}{alignment})"
    if operand.limits != Operand.limits:
        return f"imm({listed(tuple(map(Int, operand.limits)))})"
    return operand.record or operand.sort


def operand_text(operand: Operand) -> str:
    role = "" if operand.role == "in" else f"{operand.role} "
    return f"{operand.name}: {role}{kind_text(operand)}"


def assembly_text(description: Description, form: Form) -> str:
    """What is left in braces is up to the target's printer. `<` and `>` stand for braces, as in `asm`."""
    pieces = description.text_pieces(form.inst.clauses["asm"], form)
    return "".join(each.replace("{", "<").replace("}", ">") if isinstance(each, str) else f"{{{written(each)}}}"
                   for each in pieces)


def encoding_lines(description: Description, form: Form) -> list[str]:
    """Those that the form can reach."""
    lines = []
    for items, guard in form.inst.encodings:
        condition = description.fold(guard, form.bindings)
        if condition == Int(0):
            continue
        folded = (written(description.fold(item, form.bindings), PRECEDENCE[":"]) for item in items)
        lines.append(f"bits {' '.join(folded)}{guard_text(condition)}")
        if isinstance(condition, Int):
            break
    return lines


def form_text(description: Description, form: Form) -> str:
    lines = [f"inst {form.name}({', '.join(map(operand_text, form.operands))})",
             f'asm "{assembly_text(description, form)}"', *encoding_lines(description, form)]
    if form.meaning != UNDESCRIBED:
        lines.append(f"means {written(form.meaning)}" + ("  # of each half" if form.half else ""))
    for clause, words in (("needs", form.features), ("is", sorted(form.traits))):
        if words:
            lines.append(f"{clause} {' '.join(dict.fromkeys(words))}")
    return "\n  ".join(lines)


def pattern_text(node: Pattern) -> str:
    """A node's name is its path from the root `n`, and what it binds has a `_` after that."""
    if node.kind == "op":
        head = with_types(node.op + "*" * node.shared, tuple(of for _, of in node.op_types))
        return f"{head}({', '.join(map(pattern_text, node.args))})"
    if node.value:
        return written(node.value) if isinstance(node.value, Int) else f"{{{written(node.value)}}}"
    if node.kind == "named":
        return f"{node.name}_: {node.op}"
    return node.name if node.kind == "any" else f"{node.kind} {node.name}_"


def instance_text(instance: Instance) -> str:
    steps = []
    for action in instance.actions:
        callee = action.form.name if action.form else with_types(action.callee, tuple(dict(action.op_types).values()))
        steps.append(f"{action.name} = {callee}({listed(action.inputs)})")
    if instance.result:
        steps.append(written(instance.result))
    return f"{pattern_text(instance.pattern)}{guard_text(instance.guard)} => {'; '.join(steps)}"


def rewrite_text(rewrite: Rewrite) -> str:
    operands = ", ".join(f"o{each.first}" for each in machine_operands(rewrite.old))
    new = f"{rewrite.new.name}({listed(rewrite.operands)})"
    return f"{rewrite.old.name}({operands}){guard_text(rewrite.guard)} => {new}"
