"""x86-64 on Linux and Windows, and i686."""

from functools import cached_property
from typing import Sequence

from ...language.description import Form
from ...language.values import Type
from ..bits import Bits, constant, equal, invert, less, part, plus, subtract, variable
from ..conventions import FAST, Leaf, Parcel, Placer, is_integer, is_scalar, is_vector, refuse
from ..machine import Machine
from ..record import Inst, Signature
from ..routines import F80, I32, Routine
from ..state import State
from ..target import Target, View

X87_DEPTH = 8
X87_INEXACT = ("FADD", "FSUB", "FMUL", "FDIV", "FSQRT", "PARK", "FLD_f32", "FLD_f64")


def xmm(count: int) -> list[str]:
    return [f"xmm{number}" for number in range(count)]


def usual_state(results: Sequence[Parcel]) -> dict[str, Bits]:
    return {"x87_depth": constant(sum(each.register == "st0" for each in results), 8),
            "control_word": constant(0x37F, 16)}


class X86(Target):
    stack_pointer = "rsp"
    long_double = F80
    result_extension = 8

    def width(self, whole: str) -> int:
        if whole.startswith("xmm"):
            return 256 if "avx" in self.features else 128
        return (80 if whole.startswith("st")
                else {"x87_depth": 8, "control_word": 16, "mxcsr": 32}.get(whole, 8 * self.word))

    def views(self, register: str, width: int) -> list[View]:
        return [(each, 0, 32) for each in register.split("_")] if "_r" in register else [(register, 0, width)]

    def enter(self, state: State, results: Sequence[Parcel]) -> None:
        state.registers |= usual_state(results)

    def return_needs(self, state: State, results: Sequence[Parcel]) -> list[Bits]:
        return [equal(state.registers.get(name, invert(value)), value) for name, value in usual_state(results).items()]

    def execute(self, machine: Machine, state: State, inst: Inst, form: Form) -> bool:
        name, bits = form.inst.name, 8 * self.word
        if name in ("PUSH", "PUSH_NUMBER"):
            machine.push(state, [machine.operand(state, inst.operands[0], bits)])
        elif name == "PUSH_MEMORY":
            machine.push(state, [machine.read(state, machine.address(state, inst, form.operands[0]), self.word)])
        elif name == "POP":
            machine.assign(state, inst.operands[0], machine.pop(state, self.word))
        elif name == "LEAVE":
            state.registers["rsp"] = machine.get(state, "rbp", bits)
            state.registers["rbp"] = machine.pop(state, self.word)
        elif name == "CALL_NEXT":
            machine.push(state, [plus(machine.places.table_base, -state.at)])
        elif name == "ADD_TABLE":  # it counts from the instruction after the latest CALL_NEXT
            after = next(at + 1 for at in reversed(range(state.at)) if machine.insts[at].name == "CALL_NEXT")
            machine.assign(state, inst.operands[0], plus(machine.operand(state, inst.operands[1], bits), after))
            state.flags.clear()
        elif name == "VZEROUPPER":
            for each in set(xmm(16)) & set(state.registers):
                machine.put(state, each, part(state.registers[each], 0, 128))
        return name in ("PUSH", "PUSH_NUMBER", "PUSH_MEMORY", "POP", "LEAVE", "CALL_NEXT", "ADD_TABLE", "VZEROUPPER",
                        "ENDBR")

    def after(self, state: State, inst: Inst, before: dict[str, Bits]) -> None:
        """The description follows only the top two of the x87's stack."""
        if "x87_depth" not in before:
            return
        step = subtract(state.registers["x87_depth"], before["x87_depth"])
        old = [state.registers.pop(f"st{depth}", None) for depth in range(2, X87_DEPTH)]
        first, moved = (2, [before.get("st1"), *old[:-1]]) if step is step.like(1) else (1, old)
        state.registers |= {f"st{depth}": value for depth, value in enumerate(moved, first) if value}
        state.needs.append(less("ult", state.registers["x87_depth"], constant(X87_DEPTH + 1, 8)))

    def may_untie(self, form: Form) -> bool:
        return not self.needs_alignment(form)

    def needs_alignment(self, form: Form) -> bool:
        return not ("avx" in self.features and "three_address" in form.traits)

    def relocated(self, machine: Machine, name: str, args: Sequence[Bits]) -> Bits | None:
        places = machine.places
        if name == "global offset table":
            return places.table_base
        if name in ("gotpcrel", "got_entry", "gotoff"):
            address = args[0] if name == "gotoff" else places.entry_for(args[0])
            return address if name == "gotpcrel" else subtract(address, places.table_base)
        return None

    def returned_address(self) -> str:
        return "rax"

    def call_needs(self, machine: Machine, state: State, inst: Inst, signature: Signature,
                   placer: Placer) -> list[Bits]:
        return self.return_needs(state, [])


class X86_64(X86):
    red_zone = 128
    saved = [(name, 0, 64) for name in ("rbx", "rbp", "r12", "r13", "r14", "r15")]

    def placer(self, signature: Signature, is_result: bool, routine: str) -> Placer:
        if is_result:
            return Placer(["rax", "rdx", "rcx"], xmm(4), 8)
        return Placer(["rdi", "rsi", "rdx", "rcx", "r8", "r9"], xmm(8), 8)

    def place(self, placer: Placer, leaf: Leaf, signature: Signature, is_result: bool) -> list[Parcel]:
        if is_integer(leaf, 64):
            return placer.one(placer.integers, leaf.width)
        if is_scalar(leaf, "i", [128]):
            return placer.words(128) if len(placer.integers) > 1 else [placer.on_stack(128, 16)]
        if is_scalar(leaf, "f", [80]):
            return [Parcel(0, 80, "st0") if is_result else placer.on_stack(80, 16)]
        is_wide = "avx" in self.features and not leaf.is_variadic and is_vector(leaf, 256)
        if "sse2" in self.features and (is_scalar(leaf, "f", (16, 32, 64, 128)) or is_vector(leaf, 128) or is_wide):
            return placer.one(placer.floats, leaf.width, leaf.width // 8)
        raise refuse(leaf)

    def call_needs(self, machine: Machine, state: State, inst: Inst, signature: Signature,
                   placer: Placer) -> list[Bits]:
        needs = super().call_needs(machine, state, inst, signature, placer)
        if signature.is_variadic:
            count, used = machine.get(state, "rax", 8), sum(each.startswith("xmm") for each in placer.used)
            needs += [invert(less("ult", count, count.like(used))), less("ult", count, count.like(9))]
        return needs


class Windows(X86):
    callee_area = 32
    stack_probe = "___chkstk_ms"
    import_prefix = "__imp_"
    long = I32
    saved = [*((name, 0, 64) for name in ("rbx", "rbp", "rsi", "rdi", "r12", "r13", "r14", "r15")),
             *((name, 0, 128) for name in xmm(16)[6:])]

    def is_indirect(self, of: Type, is_result: bool) -> bool:
        return of.size > 64 and not (is_result and of.kind == "i")

    def placer(self, signature: Signature, is_result: bool, routine: str) -> Placer:
        return Placer(["rax", "rdx"], xmm(2), 8) if is_result else Placer(["rcx", "rdx", "r8", "r9"], xmm(4), 8, 32)

    def place(self, placer: Placer, leaf: Leaf, signature: Signature, is_result: bool) -> list[Parcel]:
        is_float = (is_scalar(leaf, "f", (16, 32, 64))
                    or (is_result and (is_vector(leaf, 128) or is_scalar(leaf, "i", [128]))))
        if not is_float and not is_integer(leaf, 64):
            raise refuse(leaf)
        if is_result or not placer.integers:
            return placer.one(placer.floats if is_float else placer.integers, leaf.width)
        general, floating = (placer.take(free, 0, leaf.width) for free in (placer.integers, placer.floats))
        return [general] if not is_float else [floating, general] if leaf.is_variadic else [floating]

    def routines(self) -> dict[str, Routine]:
        """`main` starts by running the constructors, before which its memory is arbitrary anyway."""
        return super().routines() | {"__main": Routine((I32,), (), lambda *_: [variable("junk", 32)])}


class I686(X86):
    word = 4
    long = I32
    saved = [(name, 0, 32) for name in ("rbx", "rbp", "rsi", "rdi")]

    @cached_property
    def integers(self) -> dict[Bits, Bits]:
        """What each float was converted from. The x87 moves 64 bits so, since its floats hold any such number."""
        return {}

    def execute(self, machine: Machine, state: State, inst: Inst, form: Form) -> bool:
        if inst.name not in ("FILD_i64", "FISTP_i64"):
            return super().execute(machine, state, inst, form)
        address, moved = machine.address(state, inst, form.operands[0]), self.integers.get(machine.whole(state, "st0"))
        machine.described(state, inst, form)
        if inst.name == "FILD_i64":
            self.integers[state.registers["st0"]] = machine.read(state, address, 8)
        elif moved:
            machine.write(state, address, moved)
        return True

    def is_exact(self, names: set[str]) -> bool:
        """Without SSE2, floats keep the x87's precision between operations and NaNs become quiet, as with llc."""
        return "sse2" in self.features or not any(name.startswith(X87_INEXACT) for name in names)

    def placer(self, signature: Signature, is_result: bool, routine: str) -> Placer:
        is_fast = signature.convention == FAST and not signature.is_variadic
        floats = xmm(3) if is_fast and "sse2" in self.features else []
        return Placer(["rax", "rdx", "rcx"] if is_result else ["rcx", "rdx"] * is_fast, floats, 4)

    def place(self, placer: Placer, leaf: Leaf, signature: Signature, is_result: bool) -> list[Parcel]:
        if is_integer(leaf, 64):
            return placer.words(leaf.width)
        if is_scalar(leaf, "f", [128]) and not is_result:
            return [placer.on_stack(128, 16)]
        if not is_scalar(leaf, "f", (32, 64, 80)) or leaf.group > 1:
            raise refuse(leaf)
        if placer.floats and leaf.width < 80:
            return placer.one(placer.floats, leaf.width)
        is_aligned = signature.convention == FAST and leaf.width == 64
        on_top = Parcel(0, leaf.width, "st0", carrier=F80 if leaf.width < 80 else None)
        return [on_top if is_result else placer.on_stack(leaf.width, 8 * is_aligned)]

    def call_needs(self, machine: Machine, state: State, inst: Inst, signature: Signature,
                   placer: Placer) -> list[Bits]:
        needs = super().call_needs(machine, state, inst, signature, placer)
        if machine.variant(inst.operands[0]) == "plt":
            needs.append(equal(machine.get(state, "rbx", 32), machine.places.table_base))
        return needs

    def is_indirect(self, of: Type, is_result: bool) -> bool:
        return is_result and of.size == 128

    def popped_by(self, inst: Inst) -> int:
        return inst.operands[0].imm if inst.name == "RET_POP" else 0

    def popped_bytes(self, signature: Signature) -> int:
        return 4 * (signature.convention != FAST and any(each.is_result for each in signature.attributes))
