"""What a pattern or its replacement starts from, and what running it does: to flags, memory and control.

Both sides share one `World`, so they see the same inputs, flags and memory. Each has a `Run`, which judges nothing: it
records what was done, what was left open and what has to hold, and gen/prove/claims.py compares the records.

Memory starts as an uninterpreted function from addresses to bytes. A read sees through the run's earlier writes by
comparing addresses, so any two pointers may overlap. The exception is a frame slot that only the rule can reach: its
bytes are kept apart, and its accesses are not recorded, since nothing else can observe them.
"""

from dataclasses import dataclass, field

from ..language.description import Description
from ..language.syntax import DescriptionError, Expr, Name
from ..language.values import Type
from .primitives import I8, I64, Value, plain, reinterpreted, unpacked
from .terms import FALSE, Functions, Term, below, choose, constant, displaced, equal, resize, variable

LAST_EDGE = constant(1, 64)  # where control goes if no branch is taken


class World:
    """What both sides of a claim share."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self.pointer = description.type(self.macro("ptr") or I64, {})
        self.functions = Functions()
        self.facts: list[Term] = []
        self.inputs: dict[str, Value] = {}  # for a counterexample
        self.space = constant(0, 64) if self.macro("flat_addresses") else variable("space", 64)
        self.slots: dict[Term, int] = {}  # the address and size of each frame slot that only the rule can reach
        declared = description.declared
        types = {name: description.type(kind, {}) for name, kind in (declared.flags | declared.states).items()}
        self.state = {name: plain(of, variable(name, of.size)) for name, of in types.items()}

    def input(self, name: str, of: Type, may_be_poison: bool = False) -> Value:
        lanes = range(max(of.lanes, 1))
        bits = 79 if of == Type("f", 80) else of.bits  # the IR has no use for x87's invalid encodings
        self.inputs[name] = Value(of, tuple(unpacked(variable(f"{name}[{lane}]", bits)) for lane in lanes),
                                  tuple(variable(f"{name}[{lane}]!", 1) if may_be_poison else FALSE for lane in lanes))
        return self.inputs[name]

    def as_pointer(self, address: Term) -> Value:
        """Addresses have 64 bits here, of which a narrower pointer's are the low ones."""
        return plain(self.pointer, resize(address, self.pointer.bits))

    def slot(self, name: str, size: int) -> Term:
        self.slots[address := variable(f"slot {name}", 64)] = size
        return address

    def macro(self, name: str) -> Expr | None:
        return self.description.fold(Name(name), {}) if name in self.description.macros else None

    def listed(self, name: str) -> list[str]:
        return self.description.listed(name)

    def segment_base(self, space: Term) -> Term:
        is_flat = equal(space, space.like(0))
        return space if is_flat.number else choose(is_flat, space.like(0), self.functions.apply("segment", 64, space))


@dataclass(frozen=True)
class Access:
    address: Term
    value: Value
    strength: Term | None = None  # if it is atomic: see ordering.py
    step: int = 0

    @property
    def size(self) -> Term:
        return self.address.like(self.value.type.bytes)


@dataclass
class Run:
    """One side of a claim. Changes wait for `commit`, since all parts of a meaning read the old state."""
    world: World
    name: str
    choices: list[Term] = field(default_factory=list)  # variables for what the meanings leave open
    needs: list[tuple[str, Term]] = field(default_factory=list)  # without which the behaviour is undefined
    reads: list[Access] = field(default_factory=list)
    writes: list[Access] = field(default_factory=list)
    events: list[tuple[str, list[Value]]] = field(default_factory=list)
    exits: list[tuple[Term, Term]] = field(default_factory=list)  # each condition and where it leads
    is_opaque: bool = False
    step: int = 0  # counts the instructions that have run
    strength: Term | None = None  # of the accesses that are now being made
    barriers: list[tuple[int, Term]] = field(default_factory=list)  # each step and its orders
    changed: dict[str, Value] = field(default_factory=dict)  # flags and states
    slot_bytes: dict[Term, Value] = field(default_factory=dict)
    waiting_state: dict[str, Value] = field(default_factory=dict)
    waiting_writes: list[Access] = field(default_factory=list)

    def choice(self, width: int) -> Term:
        self.choices.append(variable(f"{self.name} choice {len(self.choices)}", width))
        return self.choices[-1]

    def any_value(self, of: Type) -> Value:
        lanes = max(of.lanes, 1)
        return Value(of, tuple(self.choice(of.bits) for _ in range(lanes)), (FALSE,) * lanes)

    def frozen(self, value: Value) -> Value:
        """Any bits in the place of poison."""
        lanes = (lane if bad is FALSE else choose(bad, self.choice(lane.width), lane)
                 for lane, bad in zip(value.lanes, value.poison))
        return Value(value.type, tuple(lanes), (FALSE,) * len(value.lanes))

    def state(self, name: str) -> Value:
        return self.changed.get(name) or self.world.state[name]

    def destination(self) -> Term:
        result = LAST_EDGE
        for condition, to in reversed(self.exits):
            result = choose(condition, to, result)
        return result

    def is_private(self, address: Term, size: int) -> bool:
        base, offset = displaced(address)
        if base in self.world.slots and offset + size > self.world.slots[base]:
            raise DescriptionError(f"an access of {size} bytes at {offset} passes the end of its slot")
        return base in self.world.slots

    def byte_addresses(self, address: Term, size: int) -> list[Term]:
        """From the least significant."""
        addresses = [address + address.like(offset) for offset in range(size)]
        return addresses[::-1] if str(self.world.macro("big_endian")) == "1" else addresses

    def read_byte(self, address: Term) -> Value:
        if displaced(address)[0] in self.world.slots:
            return self.slot_bytes.get(address) or self.slot_bytes.setdefault(address, self.any_value(I8))
        byte, poison = self.world.functions.apply("memory", 8, address), FALSE
        for write in self.writes:
            parts = as_bytes(write.value)
            for at, new, bad in zip(self.byte_addresses(write.address, len(parts.lanes)), parts.lanes, parts.poison):
                byte, poison = choose(equal(at, address), new, byte), choose(equal(at, address), bad, poison)
        return Value(I8, (byte,), (poison,))

    def read(self, address: Term, of: Type) -> Value:
        parts = [self.read_byte(at) for at in self.byte_addresses(address, of.bytes)]
        value = reinterpreted(Value(Type("i", 8, of.bytes), tuple(part.lanes[0] for part in parts),
                                    tuple(part.poison[0] for part in parts)), of)
        if not self.is_private(address, of.bytes):
            self.reads.append(Access(address, value, self.strength, self.step))
            if self.world.pointer.bits < 64 and not self.world.macro("flat_addresses"):  # no object wraps around
                self.world.facts.append(below(address, constant((1 << self.world.pointer.bits) - of.bytes + 1, 64)))
        return value

    def write(self, address: Term, value: Value) -> None:
        self.waiting_writes.append(Access(address, value, self.strength, self.step))

    def commit(self) -> None:
        for write in self.waiting_writes:
            parts = as_bytes(write.value)
            if not self.is_private(write.address, len(parts.lanes)):
                self.writes.append(write)
                continue
            for at, byte, bad in zip(self.byte_addresses(write.address, len(parts.lanes)), parts.lanes, parts.poison):
                self.slot_bytes[at] = Value(I8, (byte,), (bad,))
        self.changed |= self.waiting_state
        self.waiting_state, self.waiting_writes = {}, []
        self.step += 1


def as_bytes(value: Value) -> Value:
    return reinterpreted(value, Type("i", 8, value.type.bytes))
