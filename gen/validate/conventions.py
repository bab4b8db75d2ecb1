"""Where arguments and results go, written from the ABIs' documents and not from the compiler's tables."""

from dataclasses import dataclass, field
from typing import NamedTuple, Sequence

from ..language.values import Type
from .record import Attributes, Unknown

C, FAST = 0, 8


class Parcel(NamedTuple):
    """Some bits of a value. They are the low bits of a register, or of the number that `size` bytes of stack hold."""
    low: int
    width: int
    register: str = ""
    offset: int = 0  # from the stack pointer before the call
    size: int = 0
    carrier: Type | None = None  # a wider float that it is converted to


class Leaf(NamedTuple):
    """A scalar or a vector that is passed."""
    type: Type
    attributes: Attributes
    is_variadic: bool
    group: int  # how many leaves its argument has
    width: int  # with the extension that its attributes ask for


@dataclass
class Placer:
    integers: list[str]  # those that are still free
    floats: list[str]
    word: int
    stack: int = 0  # the next offset
    vectors: list[str] = field(default_factory=list)
    used: list[str] = field(default_factory=list)

    def take(self, free: list[str], low: int, width: int) -> Parcel:
        self.used.append(free.pop(0))
        return Parcel(low, width, self.used[-1])

    def on_stack(self, width: int, align: int = 0, low: int = 0) -> Parcel:
        size = -(-width // (8 * self.word)) * self.word
        align = max(align, self.word)
        offset = -(-self.stack // align) * align
        self.stack = offset + size
        return Parcel(low, width, "", offset, size)

    def one(self, free: list[str], width: int, align: int = 0) -> list[Parcel]:
        return [self.take(free, 0, width) if free else self.on_stack(width, align)]

    def words(self, width: int) -> list[Parcel]:
        """From the least significant, in registers while there are any."""
        bits = 8 * self.word
        return [self.take(self.integers, low, min(bits, width - low)) if self.integers
                else self.on_stack(min(bits, width - low), low=low) for low in range(0, width, bits)]

    def skip_to_even(self, total: int) -> None:
        del self.integers[:(total - len(self.integers)) % 2]


def refuse(leaf: Leaf) -> Unknown:
    return Unknown(f"it is not modelled how {leaf.type} is passed")


def is_scalar(leaf: Leaf, kind: str, widths: Sequence[int]) -> bool:
    return not leaf.type.lanes and leaf.type.kind == kind and leaf.type.bits in widths


def is_integer(leaf: Leaf, most: int) -> bool:
    return is_scalar(leaf, "i", range(most + 1))


def is_vector(leaf: Leaf, *sizes: int) -> bool:
    return leaf.type.lanes > 1 and leaf.type.size in sizes and leaf.type.bits in (8, 16, 32, 64) and (
        leaf.type.kind == "i" or leaf.type.bits > 16)
