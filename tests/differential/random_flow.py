"""Random functions with control flow, which exercise the order of accesses, `freeze`, the allocator and frames.

Most values stay live until the end, so registers are scarce. Accesses go to a few places in a few objects, so they
often overlap. What `freeze` gives is never printed: only that it is valid, and the same at both ends of the function.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from random_values import Builder, Machine, Type, constant, literal

OBJECT = 96  # bytes
PLACES = (0, 0, 0, 4, 8, 16, 16, 32)
LARGEST = 512  # bits of a value that is kept


class FlowBuilder(Builder):
    def __init__(self, rng: random.Random, machine: Machine, declarations: set[str]) -> None:
        super().__init__(rng, machine, declarations)
        self.entry = ["  %log = alloca i64", "  store i64 0, ptr %log"]
        self.block = "%entry"
        self.types = [self.small_type(), self.small_type(), self.any_type(0, True), Type(machine.word)]
        self.held: list[tuple[Type, str]] = []
        self.frozen: list[tuple[Type, str, str]] = []  # with the cell that got its first image
        self.objects = ["%mem", self.emit("load volatile ptr, ptr @alias")]

    def small_type(self) -> Type:
        while (ty := self.any_type()).stored.size > LARGEST or ty.lanes > 16:
            pass
        return ty

    def label(self) -> str:
        self.lines.append("")
        return f"%b{len(self.lines)}"

    def start(self, label: str) -> None:
        self.block = label
        self.lines.append(f"{label[1:]}:")

    def jump(self, label: str) -> None:
        self.lines.append(f"  br label {label}")

    def cell(self, size: int, align: int = 16) -> str:
        name = f"%cell{len(self.entry)}"
        self.entry.append(f"  {name} = alloca [{size} x i8], align {align}")
        return name

    def hold(self, ty: Type, value: str) -> None:
        self.held.append((ty, value))
        self.pool.setdefault(ty, []).append(value)

    def log(self, address: str, size: int) -> None:
        self.lines.append(f"  call void @log(ptr %log, ptr {address}, i32 {size})")

    def keep_image(self, ty: Type, value: str, cell: str) -> None:
        if ty != ty.stored:
            value = self.emit(f"zext {ty} {value} to {ty.stored}")
        self.lines.append(f"  store volatile {ty.stored} {value}, ptr {cell}, align 1")

    def observe(self, ty: Type, value: str) -> None:
        self.keep_image(ty, self.settled(ty, value), "@result")
        self.log("@result", ty.stored.size // 8)

    def expect_zero(self, ty: Type, value: str) -> None:
        self.keep_image(ty, value, "@result")
        self.lines.append(f"  call void @expect_zero(i32 {ty.size // 8})")

    def compare_frozen(self, ty: Type, value: str, first: str) -> None:
        """Each lane's two extensions have to agree with its first image."""
        lanes = Type(ty.stored.bits, ty.lanes)
        before = self.emit(f"load volatile {lanes}, ptr {first}, align 1")
        self.keep_image(ty, value, "@result")
        after = self.emit(f"load volatile {lanes}, ptr @result, align 1")
        self.expect_zero(lanes, self.emit(f"xor {lanes} {before}, {after}"))
        if ty != ty.stored:
            spare = literal(lanes, lanes.bits - ty.bits)
            signed = self.emit(f"ashr {lanes} {self.emit(f'shl {lanes} {before}, {spare}')}, {spare}")
            self.expect_zero(lanes, self.emit(f"lshr {lanes} {before}, {literal(lanes, ty.bits)}"))
            extended = self.emit(f"sext {ty} {value} to {lanes}")
            self.expect_zero(lanes, self.emit(f"xor {lanes} {signed}, {extended}"))

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is made in it is observed at its end, and is then out of reach."""
        pool = {ty: list(values) for ty, values in self.pool.items()}
        held, frozen, objects = len(self.held), len(self.frozen), len(self.objects)
        yield
        for ty, value in self.held[held:]:
            self.observe(ty, value)
        for ty, value, first in self.frozen[frozen:]:
            self.compare_frozen(ty, value, first)
        for address in self.objects[objects:]:
            self.log(address, OBJECT)
        del self.held[held:], self.frozen[frozen:], self.objects[objects:]
        self.pool = pool

    def some_type(self) -> Type:
        return self.rng.choice(self.types)

    def place(self) -> str:
        return self.emit(f"getelementptr i8, ptr {self.rng.choice(self.objects)}, i32 {self.rng.choice(PLACES)}")

    def compute(self, _: int) -> None:
        ty = self.some_type()
        self.hold(ty, self.value(ty, 1))

    def crowd(self, _: int) -> None:
        ty = self.some_type().stored
        for _ in range(self.rng.randint(3, 9)):
            self.hold(ty, self.load(ty, self.place()))

    def write(self, _: int) -> None:
        ty = self.some_type().stored
        self.lines.append(f"  store {ty} {self.settled(ty, self.operand(ty, 0))}, ptr {self.place()}, align 1")

    def scramble(self, _: int) -> None:
        self.lines.append(f"  call void @fill(ptr {self.rng.choice(self.objects)}, i32 {self.rng.getrandbits(31)})")

    def load_early(self, depth: int) -> None:
        """The load has one user, which could fold it but for what comes between."""
        rng, ty = self.rng, self.some_type().stored
        address = self.place()
        loaded = self.load(ty, address)
        if rng.random() < 0.8:
            rng.choice((self.write, self.write, self.scramble, self.branch))(depth)
        if rng.random() < 0.3 and (not ty.fp or ty.bits == 80):  # other floats may be NaNs, whose bits are free
            self.lines.append(f"  store {ty} {loaded}, ptr {self.place()}, align 1")
            return
        op = rng.choice(("fadd", "fsub", "fmul") if ty.fp else ("add", "sub", "and", "xor", "mul"))
        a, b = rng.sample((loaded, self.operand(ty, 0)), 2)
        result = self.emit(f"{op} {ty} {a}, {b}")
        if not ty.fp and rng.random() < 0.4:
            self.lines.append(f"  store {ty} {result}, ptr {address}, align 1")
        else:
            self.hold(ty, result)

    def unsettled(self, ty: Type) -> str:
        """Undef or poison, in some lanes at least."""
        rng = self.rng
        kind = rng.randrange(5)
        if kind == 0:
            return self.emit(f"load {ty}, ptr {self.cell(LARGEST // 8)}, align 1")
        if kind == 1 and ty.lanes:
            return self.emit(f"insertelement {ty} poison, {ty.element} {self.value(ty.element, 0)}, i32 0")
        if kind == 2 and not ty.fp:
            op = rng.choice(("shl", "lshr", "ashr exact", "add nuw", "mul nsw", "or disjoint"))
            return self.emit(f"{op} {ty} {self.value(ty, 0)}, {self.value(ty, 0)}")
        if kind == 3 and not ty.fp:
            zero = self.emit(f"and {ty} {self.value(ty, 0)}, {self.value(ty, 0)}")
            return self.call(rng.choice(("ctlz", "cttz")), ty, [ty], (ty, zero), (Type(1), "true"))
        return rng.choice(("undef", "poison"))

    def freeze(self, ty: Type, value: str) -> str:
        if self.rng.random() < 0.2:
            pair = self.emit(f"insertvalue {{i8, {ty}}} undef, {ty} {value}, 1")
            value = self.emit(f"extractvalue {{i8, {ty}}} {self.emit(f'freeze {{i8, {ty}}} {pair}')}, 1")
        else:
            value = self.emit(f"freeze {ty} {value}")
        self.frozen.append((ty, value, self.cell(LARGEST // 8)))
        self.keep_image(*self.frozen[-1])
        return value

    def freeze_any(self, _: int) -> None:
        ty = self.rng.choice((self.some_type(), self.some_type().mask, self.small_type()))
        self.freeze(ty, self.unsettled(ty))

    def branch(self, depth: int) -> None:
        rng, condition = self.rng, self.value(Type(1), self.rng.randrange(2))
        arms, after = (self.label(), self.label()), self.label()
        weights = rng.choice(("", "", ", !prof !0", ", !prof !1"))
        self.lines.append(f"  br i1 {condition}, label {arms[0]}, label {arms[1]}{weights}")
        phis = [(self.some_type(), rng.random() < 0.5) for _ in range(rng.randint(1, 3))]
        edges = []
        for arm in arms:
            self.start(arm)
            with self.scope():
                self.statements(rng.randrange(3), depth - 1)
                values = [self.unsettled(ty) if is_partial and arm == arms[1] else self.operand(ty, 0)
                          for ty, is_partial in phis]
            edges.append([f"[{value}, {self.block}]" for value in values])
            self.jump(after)
        self.start(after)
        joined = [self.emit(f"phi {ty} {a}, {b}") for (ty, _), a, b in zip(phis, *edges)]
        for (ty, is_partial), value in zip(phis, joined):
            if is_partial:
                value = self.select(Type(1), condition, ty, self.freeze(ty, value), constant(rng, ty))
            self.hold(ty, value)

    def loop(self, depth: int) -> None:
        """Its values change places on each trip. One is undefined on the first."""
        rng, ty, before, head, after = self.rng, self.some_type(), self.block, self.label(), self.label()
        starts = [self.operand(ty, 0) for _ in range(rng.randint(1, 3))]
        self.jump(head)
        self.start(head)
        first = len(self.lines)
        count, late, *carried = (self.emit("") for _ in range(len(starts) + 2))
        self.freeze(ty, late)
        for value in carried:
            self.hold(ty, value)
        with self.scope():
            self.statements(rng.randint(1, 3), depth - 1)
            ends = [*carried[1:], self.value(ty, 1)]
        following = self.emit(f"add i32 {count}, 1")
        more = self.emit(f"icmp ult i32 {following}, {rng.randint(1, 3)}")
        self.lines.append(f"  br i1 {more}, label {head}, label {after}")
        phis = [(Type(32), "0", following), (ty, "undef", ends[0]), *((ty, a, b) for a, b in zip(starts, ends))]
        for index, (of, start, end) in enumerate(phis, first):
            self.lines[index] += f"phi {of} [{start}, {before}], [{end}, {self.block}]"
        self.start(after)

    def add_object(self, address: str, align: int) -> None:
        self.lines.append(f"  call void @fill(ptr {address}, i32 {self.rng.getrandbits(31)})")
        self.lines.append(f"  call void @log_alignment(ptr %log, ptr {address}, i32 {align - 1})")
        self.objects.append(address)

    def allocate(self, depth: int) -> None:
        rng, align = self.rng, self.rng.choice((1, 8, 16, 32, 64, 256))
        if rng.random() < 0.5:
            return self.add_object(self.cell(rng.choice((OBJECT, OBJECT, 5000)), align), align)
        self.declarations |= {"declare ptr @llvm.stacksave.p0()", "declare void @llvm.stackrestore.p0(ptr)"}
        top = self.emit("call ptr @llvm.stacksave.p0()")
        size = self.emit(f"add i32 {self.emit(f'and i32 {self.value(Type(32), 0)}, 255')}, {OBJECT}")
        with self.scope():
            self.add_object(self.emit(f"alloca i8, i32 {size}, align {align}"), align)
            self.statements(rng.randint(1, 3), depth - 1)
        self.lines.append(f"  call void @llvm.stackrestore.p0(ptr {top})")

    def exchange(self, _: int) -> None:
        """The widest takes fixed registers."""
        ty = Type(self.machine.word * self.rng.choice((1, 2, 2)))
        self.hold(ty, self.atomic(ty, 0))

    def statements(self, count: int, depth: int) -> None:
        kinds: list[Callable[[int], None]] = [self.compute, self.compute, self.crowd, self.write, self.scramble,
                                              self.freeze_any, self.exchange]
        if depth > 0:
            kinds += [self.load_early] * 4 + [self.branch, self.branch, self.loop, self.allocate, self.allocate]
        for _ in range(count):
            self.rng.choice(kinds)(depth)

    def body(self) -> str:
        """Returns the hash of all that it observed."""
        with self.scope():
            self.statements(self.rng.randint(3, 7), 2)
        return self.emit("load i64, ptr %log")
