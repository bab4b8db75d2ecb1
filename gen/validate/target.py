"""What the validator must be told about a target, besides its description."""

from typing import TYPE_CHECKING, Sequence

from ..language.description import Description, Form
from ..language.values import Type
from .bits import TRUE, Bits
from .conventions import Leaf, Parcel, Placer
from .record import Function, Inst, Signature
from .routines import F64, I64, Routine, c_routines, gcc_routines
from .state import State

if TYPE_CHECKING:
    from .machine import Machine

View = tuple[str, int, int]  # a whole register, and the lowest bit and the width of a part of it


class Target:
    """One is made for each function."""
    word = 8
    is_big_endian = False
    stack_pointer = "sp"
    stack_setter, stack_reader = "SET_STACK", "LEA_STACK"  # the instructions for a frame that moves
    link = ""  # the register for a return address; none if a call pushes it
    stack_align = 16
    red_zone = 0
    callee_area = 0  # at the stack pointer of a call, the bytes that the callee may use
    count_bits = 0  # of a shift's count, if the machine reads more than it must. It is only a hint
    extension = result_extension = 32  # the width to which `signext` and `zeroext` extend
    # As views. The rest is lost in a call.
    saved: Sequence[View] = ()
    signs_words = False  # whether 32-bit integers are usually sign-extended, and a routine's always
    long, long_double = I64, F64
    stack_probe = ""  # a routine that only touches the pages of the frame
    import_prefix = ""  # of the name of the word that holds an imported symbol's address

    def __init__(self, description: Description, features: Sequence[str], is_final: bool) -> None:
        self.description, self.features, self.is_final = description, features, is_final

    # Registers.

    def width(self, whole: str) -> int:
        return 8 * self.word

    def views(self, register: str, width: int) -> list[View]:
        """Where a value of this width lies, from its least significant bit."""
        return [(register, 0, width)]

    def enter(self, state: State, results: Sequence[Parcel]) -> None:
        """Sets what else is known on entry, and after a call with these results."""

    def above_realignment(self, function: Function) -> int:
        """How far its locals reach above the stack pointer, when that has just been realigned. It is only a hint."""
        return 0

    # Instructions.

    def condition(self, machine: "Machine", state: State, inst: Inst) -> Bits:
        """It does nothing unless this holds."""
        return TRUE

    def is_conditional(self, inst: Inst) -> bool:
        return False

    def hidden_uses(self, inst: Inst) -> Sequence[str]:
        """Registers that it reads, though no operand names them. It is only a hint."""
        return ()

    def execute(self, machine: "Machine", state: State, inst: Inst, form: Form) -> bool:
        """Runs it if the description leaves it opaque, and says whether it has."""
        return False

    def after(self, state: State, inst: Inst, before: dict[str, Bits]) -> None:
        """What a described instruction does besides. `before` has the states that it has changed."""

    def may_untie(self, form: Form) -> bool:
        return "may_untie" in form.traits

    def needs_alignment(self, form: Form) -> bool:
        return True

    def relocated(self, machine: "Machine", name: str, args: Sequence[Bits]) -> Bits | None:
        """The value of a function that the description leaves unknown."""
        return None

    def is_exact(self, names: set[str]) -> bool:
        """Whether code with these instructions is meant to give the very results of the IR."""
        return True

    # Calls.

    def placer(self, signature: Signature, is_result: bool, routine: str) -> Placer:
        raise NotImplementedError

    def place(self, placer: Placer, leaf: Leaf, signature: Signature, is_result: bool) -> list[Parcel]:
        raise NotImplementedError

    def call_needs(self, machine: "Machine", state: State, inst: Inst, signature: Signature,
                   placer: Placer) -> list[Bits]:
        """What must hold at a call, besides its arguments."""
        return []

    def return_needs(self, state: State, results: Sequence[Parcel]) -> list[Bits]:
        return []

    def popped_bytes(self, signature: Signature) -> int:
        return 0

    def popped_by(self, inst: Inst) -> int:
        """The bytes that a return takes from the stack, besides its address."""
        return 0

    def is_indirect(self, of: Type, is_result: bool) -> bool:
        """Whether a routine is given the address of such a value."""
        return False

    def returned_address(self) -> str:
        """The register that gives back an `sret` argument, if any does."""
        return ""

    def routines(self) -> dict[str, Routine]:
        return gcc_routines() | c_routines(self.long, self.long_double)
