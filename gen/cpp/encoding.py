"""C++ for a target's encodings and assembly text."""

from ..language.description import Description, Form, Operand
from ..language.syntax import Call, DescriptionError, Expr, Int
from ..language.values import INTEGER_FUNCTIONS, Ref, Type
from .common import GENERIC_INSTS, array, in_namespace, switch, text_by_opcode
from .select import Operands
from .shapes import Shapes


class FormOperands(Operands):
    """Inside an encoding, where `o` is the instruction's operands and `e` the target's Encoder."""

    def __init__(self, description: Description, form: Form) -> None:
        super().__init__(description)
        self.form = form

    def held(self, ref: Ref) -> str:
        operand = self.form.operand(ref.name)
        return f"o + {operand.first}" if operand.sort == "record" else f"o[{operand.first}]"

    def ref(self, ref: Ref) -> str:
        return f"e.number({self.held(ref)})" if ref.sort == "reg" else f"{self.held(ref)}.imm"

    def argument(self, value: Expr) -> str:
        if isinstance(value, Ref) and value.sort != "imm":
            return self.held(value)
        return self.number(Int(value.size) if isinstance(value, Type) else value)

    def call(self, call: Call) -> str:
        """What no guard could say is asked of the encoder."""
        if call.name in INTEGER_FUNCTIONS or call.name in ("&&", "||", "when"):
            return super().call(call)
        return f"e.{call.name}({', '.join(map(self.argument, call.args))})"

    def item(self, item: Expr) -> str:
        if isinstance(item, Call) and item.name == ":":
            return f"e.field({self.number(item.args[0])}, {self.number(item.args[1])});"
        if isinstance(item, Call) and item.name == ";":
            return " ".join(map(self.item, item.args))
        if isinstance(item, Call) and item.name not in INTEGER_FUNCTIONS:
            return f"e.{item.name}({', '.join(map(self.argument, item.args))});"
        return f"e.field({self.number(item)}, 8);"

    def encoding(self) -> list[str]:
        lines = []
        for items, guard in self.form.inst.encodings:
            condition = self.description.fold(guard, self.form.bindings)
            if condition != Int(0):
                body = " ".join(self.item(self.description.fold(item, self.form.bindings)) for item in items)
                body = f"e.doubled(); {body}" if self.form.half else body
                lines.append(f"{body} return;" if isinstance(condition, Int)
                             else f"if ({self.number(condition)}) {{ {body} return; }}")
                if isinstance(condition, Int):
                    break
        return lines


def is_always_compound(description: Description, form: Form, operand: Operand) -> bool:
    """If it may be a register too, a style is meant for that."""
    return all(other.operand(operand.name).record for other in description.forms_of[form.inst.name])


def text_parts(description: Description, form: Form) -> list[str | tuple[str, Operand, int]]:
    """A form's assembly text: plain pieces, and (style, operand, bits) for each operand."""
    parts: list[str | tuple[str, Operand, int]] = []
    for value in description.text_pieces(form.inst.clauses["asm"], form):
        if isinstance(value, str):
            parts.append(value)
            continue
        ref = value.args[0] if isinstance(value, Call) else value
        operand = form.operand(str(ref))
        style, bits = operand.record or operand.sort, operand.type.size
        if isinstance(value, Call) and value.name == "as":
            bits = description.type(value.types[0], {}).size
        elif isinstance(value, Call) and (not operand.record or is_always_compound(description, form, operand)):
            style = value.name
        parts.append((style, operand, bits))
    return parts


def form_texts(description: Description) -> tuple[list[str], list[str]]:
    """The styles, and each form's text, in which the byte 1 starts (style, operand, bytes), each plus one."""
    styles = ["reg", "imm", "sym", "edge"]
    texts = ['""'] * len(GENERIC_INSTS)
    for form in description.forms:
        text = ""
        try:
            parts = text_parts(description, form)
        except DescriptionError as error:
            raise form.inst.place.located(error) from None
        for part in parts:
            if isinstance(part, str):
                text += part
                continue
            styles += [part[0]] * (part[0] not in styles)
            codes = (0, styles.index(part[0]), part[1].first, (part[2] + 7) // 8)
            text += "".join(f"\\{code + 1:03o}" for code in codes)
        texts.append('"' + "\\n\\t".join(line.replace(" ", "\\t", 1) for line in text.split("; ")) + '"')
    return styles, texts


def encoder(description: Description) -> str:
    pieces: list[list[str]] = [[] for _ in GENERIC_INSTS]
    for form in description.forms:
        try:
            pieces.append(FormOperands(description, form).encoding())
        except DescriptionError as error:
            raise form.inst.place.located(error) from None
    shapes = Shapes("kConstants", pieces)
    cases = {str(number): [body] for number, body in enumerate(shapes.bodies)}
    # GCC lets a field of zero pass for a null pointer, and so would pick the wrong one of two overloads.
    body = ['#pragma GCC diagnostic error "-Wzero-as-null-pointer-constant"',
            *shapes.table(), "struct Encoding { u16 shape, row; };",
            *array("Encoding", "kEncodings", [f"{{{use.shape}, {use.row or 0}}}" for use in shapes.uses]),
            "void encode_described(Encoder& e, const Inst& inst) {", "const Operand* o = inst.data;",
            "const Encoding encoding = kEncodings[inst.opcode];", "const u32* k = kConstants.data() + encoding.row;",
            *switch("encoding.shape", cases), 'fail("internal error: no encoding fits opcode {}", inst.opcode);', "}",
            *text_by_opcode("text_of", form_texts(description)[1])]
    includes = ["machine/rule_functions.h", f"{description.folder}/encoder.h"]
    return in_namespace(f"tessera::{description.target}", includes, body)
