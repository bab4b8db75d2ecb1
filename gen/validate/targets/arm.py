"""32-bit ARM, in all three instruction sets."""

from itertools import takewhile
from typing import Sequence

from ...language.description import Form
from ..bits import TRUE, Bits, add, either, equal, plus
from ..conventions import FAST, Leaf, Parcel, Placer, is_integer, is_scalar, is_vector, refuse
from ..machine import Machine
from ..record import Inst, Kind, Signature, Unknown
from ..routines import F16, F32, F64, I32, I64, Routine, dividing, doing, shift, testing
from ..state import State
from ..target import Target, View

GENERAL = [*(f"r{number}" for number in range(13)), "sp", "lr", "pc"]
ALWAYS = 14
MAY_CHANGE_FLAGS = 1
FROM_ISLANDS = ("LITERAL", "NUMBER", "SYMBOL", "ENTRY", "VLDR_LITERAL")


def listed(mask: int) -> list[str]:
    return [name for number, name in enumerate(GENERAL) if mask >> number & 1]


def labelled(machine: Machine, label: int) -> int:
    if label in machine.starts:
        return machine.starts[label]
    return next(at for at, each in enumerate(machine.insts) if each.name == "LABEL" and each.operands[0].imm == label)


def check_island(machine: Machine, inst: Inst) -> None:
    """A load from an island says what it loads. The word is relative if it names the label after its own."""
    wanted, label = inst.operands[1], inst.operands[2].imm
    words = [each.operands for each in machine.insts[labelled(machine, label) + 1:][:1 + inst.name.endswith("f64")]
             if each.name.startswith("WORD")]
    if wanted.kind == Kind.SYMBOL:
        is_right = [(word, anchor.imm) for word, anchor in words] == [(wanted, (label + 1) * (inst.name != "LITERAL"))]
    else:
        is_right = bool(words) and all(word.kind == Kind.NUMBER and (word.imm - (wanted.imm >> 32 * at)) % 2**32 == 0
                                       and not anchor.imm for at, (word, anchor) in enumerate(words))
    if not is_right or len(words) <= inst.name.endswith("f64"):
        raise Unknown("an island does not hold what is loaded from it")


def jump_by_cases(machine: Machine, state: State, inst: Inst) -> None:
    """The table follows the jump, after two marks."""
    index, tests = machine.operand(state, inst.operands[0], 32), dict[int, list[Bits]]()
    for number, case in enumerate(takewhile(lambda each: each.name.startswith("CASE"), machine.insts[state.at + 2:])):
        tests.setdefault(case.operands[0].imm, []).append(equal(index, index.like(number)))
    for label, found in tests.items():
        machine.branch_to(either(*found), labelled(machine, label))
    if inst.name == "SHORT_TABLE_JUMP":
        state.registers.pop("r3")
        state.flags.clear()


def helpers() -> dict[str, Routine]:
    """Of the run-time ABI."""
    found = {"idiv": doing("sdiv", I32, I32, I32), "uidiv": doing("udiv", I32, I32, I32),
             "idivmod": dividing("s", I32), "uidivmod": dividing("u", I32), "ldivmod": dividing("s", I64),
             "uldivmod": dividing("u", I64), "lmul": doing("mul", I64, I64, I64), "llsl": shift("shl", I64),
             "llsr": shift("lshr", I64), "lasr": shift("ashr", I64), "f2d": doing("fpext", F64, F32),
             "d2f": doing("fptrunc", F32, F64), "h2f": doing("fpext", F32, F16), "f2h": doing("fptrunc", F16, F32),
             "d2h": doing("fptrunc", F16, F64)}
    for letter, of in (("f", F32), ("d", F64)):
        found |= {letter + name: doing(f"f{name}", of, of, of) for name in ("add", "sub", "mul", "div")}
        found |= {f"{letter}cmp{name}": testing("funo" if name == "un" else f"fo{name}", of)
                  for name in ("eq", "lt", "le", "gt", "ge", "un")}
        for name, integer, kind in (("i", I32, "s"), ("ui", I32, "u"), ("l", I64, "s"), ("ul", I64, "u")):
            found[f"{letter}2{name}z"] = doing(f"fpto{kind}i", integer, of)
            found[f"{name}2{letter}"] = doing(f"{kind}itofp", of, integer)
    return ({f"__aeabi_{name}": each for name, each in found.items()}
            | {f"__gnu_{name}_ieee": found[name] for name in ("h2f", "f2h", "d2h")})


class Arm(Target):
    word = 4
    link = "lr"
    stack_align = 8
    long = I32
    count_bits = 8
    saved = [*((f"r{number}", 0, 32) for number in range(4, 12)), *((f"s{number}", 0, 32) for number in range(16, 32))]

    def views(self, register: str, width: int) -> list[View]:
        """Each vector register is made of `s` registers, though only the first 32 have names."""
        count = {"d": 2, "q": 4}.get(register[0])
        words = [f"s{count * int(register[1:]) + each}" for each in range(count)] if count else register.split("_")
        return [(each, 0, min(32, width - low)) for each, low in zip(words, range(0, width, 32))]

    def satisfied(self, machine: Machine, state: State, code: int) -> Bits:
        return TRUE if code == ALWAYS else machine.branch_condition(state, "BCC", c=code)

    def condition(self, machine: Machine, state: State, inst: Inst) -> Bits:
        form = machine.forms.get(inst.name)
        if not self.is_conditional(inst) or (form and "predicated" in form.traits):
            return TRUE
        return self.satisfied(machine, state, (inst.flags >> 4) - 1)

    def is_conditional(self, inst: Inst) -> bool:
        return self.is_final and inst.flags >> 4 != 0

    def hidden_uses(self, inst: Inst) -> Sequence[str]:
        if inst.name == "POP" and "pc" in listed(inst.operands[0].imm):
            return ("r0", "r1", "s0", "s1")
        return listed(inst.operands[inst.name == "STM"].imm) if inst.name in ("STM", "PUSH") else ()

    def execute(self, machine: Machine, state: State, inst: Inst, form: Form) -> bool:
        name, numbers = form.inst.name, [operand.imm for operand in inst.operands]
        if name in FROM_ISLANDS and self.is_final:
            check_island(machine, inst)
        if name in ("PUSH", "POP", "VPUSH", "VPOP"):
            names = [f"s{16 + each}" for each in range(2 * numbers[0])] if name[0] == "V" else listed(numbers[0])
            if name.endswith("PUSH"):
                machine.push(state, [machine.get(state, each, 32) for each in names])
            else:
                state.registers |= {each: machine.pop(state, 4) for each in names}
            if "pc" in names:
                machine.return_to(state.registers.pop("pc"))
        elif name in ("LDM", "STM"):
            base, names = machine.operand(state, inst.operands[0], 32), listed(numbers[1])
            for index, each in enumerate(names):
                if name == "LDM":
                    state.registers[each] = machine.read(state, plus(base, 4 * index), 4)
                else:
                    machine.write(state, plus(base, 4 * index), machine.get(state, each, 32))
            if numbers[2]:
                machine.assign(state, inst.operands[0], plus(base, 4 * len(names)))
        elif name == "MOVE_STACK":
            state.registers["sp"] = add(state.registers["sp"], machine.operand(state, inst.operands[0], 32))
        elif name == "SKIP":
            machine.branch_to(self.satisfied(machine, state, numbers[0]), labelled(machine, numbers[1]))
        elif name.endswith("TABLE_JUMP") and inst.operands[1].kind == Kind.NONE:
            jump_by_cases(machine, state, inst)
        elif name in ("WIDE_JUMP", "FAR_JUMP"):
            machine.take_edge(state, TRUE, inst.operands[0])
            if name == "FAR_JUMP":
                state.registers.pop("lr", None)
        else:
            return name in ("IT", "LABEL", "SHORE")
        return True

    def after(self, state: State, inst: Inst, before: dict[str, Bits]) -> None:
        if inst.flags & MAY_CHANGE_FLAGS and not before and inst.flags < 16 and self.is_final and self.is_thumb2:
            state.flags.clear()

    @property
    def is_thumb2(self) -> bool:
        return "thumb-mode" in self.features and "only_thumb1" not in self.features

    def relocated(self, machine: Machine, name: str, args: Sequence[Bits]) -> Bits | None:
        if name == "got_entry":
            return machine.places.entry_for(args[0])
        if name == "entry":
            return machine.places.entries.get(args[0])
        return machine.places.table_label(args[1], args[0]) if name == "table_entry" else None

    def placer(self, signature: Signature, is_result: bool, routine: str) -> Placer:
        is_hard = "hard_float" in self.features or (signature.convention == FAST and "vfp2sp" in self.features
                                                    and "only_thumb1" not in self.features)
        uses_floats = is_hard and not signature.is_variadic and not routine.startswith(("__aeabi", "__gnu"))
        placer = Placer(GENERAL[:4], [f"s{number}" for number in range(16)], 4)
        placer.floats = placer.floats + ["end"] if uses_floats else []
        return placer

    def place(self, placer: Placer, leaf: Leaf, signature: Signature, is_result: bool) -> list[Parcel]:
        is_float = is_scalar(leaf, "f", (16, 32, 64)) or ("neon" in self.features and is_vector(leaf, 64, 128))
        if is_float and placer.floats:
            return [self.place_float(placer, leaf)]
        if not is_float and not is_integer(leaf, 64) and not is_scalar(leaf, "f", [128]):
            raise refuse(leaf)
        if leaf.width > 32:
            placer.skip_to_even(4)
        return placer.words(leaf.width) if placer.integers else [placer.on_stack(leaf.width, 8 * (leaf.width > 32))]

    def place_float(self, placer: Placer, leaf: Leaf) -> Parcel:
        """In the first run of registers that is free, which may fill a gap."""
        count = max(leaf.width // 32, 1)
        for first in range(0, 16, count):
            wanted = {f"s{first + each}" for each in range(count)}
            if wanted <= set(placer.floats):
                placer.floats = [each for each in placer.floats if each not in wanted]
                return Parcel(0, leaf.width, f"{'_sd_q'[count]}{first // count}")
        if leaf.group > 1:
            raise refuse(leaf)
        placer.floats = ["end"]
        return placer.on_stack(leaf.width, 8 * (leaf.width > 32))

    def routines(self) -> dict[str, Routine]:
        return super().routines() | helpers()
