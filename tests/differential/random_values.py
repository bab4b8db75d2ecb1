"""Random straight-line IR over integers, floats and vectors, which exercises legalisation and selection.

It is free of poison and undefined behaviour. Shapes that llc 22 cannot compile, or that libgcc has no routine for, are
left out.
"""

import random
import struct
from typing import Callable, NamedTuple

PLAIN = 256  # scratch bytes for ordinary loads and stores; 16 more are for atomics

FLOATS = {16: ("half", 10), 32: ("float", 23), 64: ("double", 52), 80: ("x86_fp80", 63), 128: ("fp128", 112)}
WIDTHS = (1, 7, 8, 8, 16, 16, 24, 32, 32, 32, 32, 33, 48, 64, 64, 64, 64, 65, 128, 256)
LANES = (1, 2, 2, 3, 4, 4, 4, 5, 8, 8, 16, 32)
ICMP = "eq ne ult ule ugt uge slt sle sgt sge".split()
FCMP = "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno".split()
RMW = "xchg add sub and nand or xor max min umax umin".split()
ORDERINGS = "monotonic acquire release acq_rel seq_cst".split()


class Machine(NamedTuple):
    name: str  # as compare.py's --target
    cpu: str

    @property
    def arch(self) -> str:
        return "arm" if self.name.startswith("thumb") else self.name

    @property
    def word(self) -> int:
        return 32 if self.arch in ("arm", "i686") else 64

    @property
    def floats(self) -> list[int]:
        """Those that libgcc has routines for. With no SSE2, excess precision would make a float differ from llc's."""
        if self.cpu == "i686":
            return [80]
        more = {"arm": [16], "s390x": [128], "riscv64": [128], "aarch64": [16, 128], "win64": [80, 80]}
        return [32, 64] * 2 + more.get(self.arch, [16, 80, 80, 128])


class Type(NamedTuple):
    bits: int
    lanes: int = 0  # 0 for a scalar
    fp: bool = False

    def __str__(self) -> str:
        element = FLOATS[self.bits][0] if self.fp else f"i{self.bits}"
        return f"<{self.lanes} x {element}>" if self.lanes else element

    @property
    def size(self) -> int:
        return self.bits * (self.lanes or 1)

    @property
    def element(self) -> "Type":
        return Type(self.bits, 0, self.fp)

    @property
    def mask(self) -> "Type":
        return Type(1, self.lanes)

    @property
    def stored(self) -> "Type":
        """The same shape, widened so that its memory image has no padding bits."""
        return self if self.fp else Type(max(8, 1 << (self.bits - 1).bit_length()), self.lanes)

    @property
    def mangled(self) -> str:
        return (f"v{self.lanes}" if self.lanes else "") + f"{'f' if self.fp else 'i'}{self.bits}"


def int_bits(rng: random.Random, bits: int) -> int:
    """An edge value, a mask, a near power of two, a shifted immediate or noise."""
    a, b, top = rng.randrange(bits), rng.randrange(bits), 1 << bits - 1
    value = rng.choice((
        rng.choice((0, 1, -1, top, top - 1, top + 1)),
        rng.choice((2, 3, 5, 6, 7, 9, 10, 12, 24, 45, 100, 255, 641, 1000, 4095, 4096, 65535)),
        rng.randint(-130, 130),
        (1 << a) + rng.randint(-1, 1),
        (1 << a) - (1 << b),
        rng.getrandbits(rng.choice((8, 12, 16))) << a,
        rng.getrandbits(8) * ((1 << 256) // rng.choice((0xFF, 0xFFFF))),
        rng.getrandbits(bits),
        rng.getrandbits(bits),
    ))
    return value % (1 << bits)


def float_bits(rng: random.Random, bits: int) -> int:
    """Zero, a subnormal, infinity, a tie, an integer-range boundary or noise; never NaN."""
    fraction = FLOATS[bits][1]
    low_bits = fraction + (bits == 80)  # the x87 stores the leading one
    top = (1 << bits - low_bits - 1) - 1
    scale = rng.choice((-2, -1, 0, 0, 1, 2, 3, 4, 5, 7, 8, 15, 16, 31, 32, 63, 64, fraction))
    exponent = min(top // 2 + scale, top - 1)
    if rng.random() < 0.2:
        exponent = rng.choice((0, 0, 1, top - 1, top, rng.randrange(top)))
    mantissa = rng.choice((0, rng.getrandbits(3) << fraction - 3, (1 << fraction) - 1,
                           rng.getrandbits(fraction), rng.getrandbits(fraction)))
    leading = (bits == 80 and exponent != 0) << fraction
    return rng.getrandbits(1) << bits - 1 | exponent << low_bits | leading | mantissa * (exponent != top)


def literal(ty: Type, *lanes: int) -> str:
    """Spell a constant from the bit pattern of each lane, or from one pattern to splat."""
    if ty.lanes:
        patterns = lanes * (ty.lanes // len(lanes))
        return "<" + ", ".join(f"{ty.element} {literal(ty.element, p)}" for p in patterns) + ">"
    x = lanes[0] % (1 << ty.bits)
    if not ty.fp:
        return str(x - (x >> ty.bits - 1 << ty.bits))
    if ty.bits == 16:
        return f"0xH{x:04X}"
    if ty.bits == 80:
        return f"0xK{x:020X}"
    if ty.bits == 128:
        return f"0xL{x % (1 << 64):016X}{x >> 64:016X}"
    if ty.bits == 32:
        return "0x" + struct.pack(">d", *struct.unpack(">f", x.to_bytes(4, "big"))).hex()
    return f"0x{x:016X}"


def constant(rng: random.Random, ty: Type, splat: float = 0.5) -> str:
    count = 1 if rng.random() < splat else ty.lanes or 1
    return literal(ty, *((float_bits if ty.fp else int_bits)(rng, ty.bits) for _ in range(count)))


class Builder:
    """One straight-line function body, grown backwards from the type of its result."""

    def __init__(self, rng: random.Random, machine: Machine, declarations: set[str]) -> None:
        self.rng, self.declarations = rng, declarations
        self.lines: list[str] = []
        self.params: list[Type] = []
        self.pool: dict[Type, list[str]] = {}
        self.machine = machine
        self.arch = machine.arch

    def emit(self, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"  {name} = {text}")
        return name

    def call(self, name: str, ret: Type | str, overloads: list[Type], *args: tuple[Type, str]) -> str:
        callee = ".".join(["@llvm", name, *(t.mangled for t in overloads)])
        self.declarations.add(f"declare {ret} {callee}({', '.join(str(t) for t, _ in args)})")
        return self.emit(f"call {ret} {callee}({', '.join(f'{t} {v}' for t, v in args)})")

    def intrinsic(self, name: str, ty: Type, *args: str) -> str:
        return self.call(name, ty, [ty], *((ty, a) for a in args))

    def select(self, mask: Type, cond: str, ty: Type, a: str, b: str) -> str:
        return self.emit(f"select {mask} {cond}, {ty} {a}, {ty} {b}")

    def resize(self, value: str, src: Type, dst: Type) -> str:
        if src == dst:
            return value
        grow, shrink = ("fpext", "fptrunc") if src.fp else (self.rng.choice(("zext", "sext")), "trunc")
        return self.emit(f"{grow if src.bits < dst.bits else shrink} {src} {value} to {dst}")

    def settled(self, ty: Type, value: str) -> str:
        """Replace NaNs, whose sign and payload are unspecified, with a fixed number."""
        if not ty.fp:
            return value
        nan = self.emit(f"fcmp uno {ty} {value}, {value}")
        return self.select(ty.mask, nan, ty, literal(ty, 0x4A5B << ty.bits - 16 | (ty.bits == 80) << 63), value)

    def any_type(self, lanes: int | None = None, fp: bool | None = None) -> Type:
        rng = self.rng
        if lanes is None:
            lanes = rng.choice(LANES) if rng.random() < 0.4 else 0
        if fp is None:
            fp = rng.random() < 0.25
        widths = [w for w in (self.machine.floats if fp else WIDTHS) if w * lanes <= 512]
        widths = [w for w in widths if not lanes or w <= 64 or (fp and w == 128)]
        return Type(rng.choice(widths), lanes, fp) if widths else Type(8, lanes)

    def parameter(self, ty: Type) -> str:
        self.params.append(ty)
        return f"%a{len(self.params) - 1}"

    def has_minimum(self, ty: Type) -> bool:
        """llc 22 cannot select minimum or maximum on floats wider than an integer register."""
        return ty.bits <= self.machine.word

    def value(self, ty: Type, depth: int) -> str:
        rng, known = self.rng, self.pool.setdefault(ty, [])
        if known and rng.random() < (0.2 if depth > 0 else 0.5):
            return rng.choice(known)
        if depth <= 0:
            result = self.parameter(ty)
        else:
            rules = [self.choose, self.reinterpret, self.memory, self.lanes]
            if ty.fp:
                rules += [self.float_op] * 6 + [self.convert] * 2
            else:
                rules += [self.int_op] * 4 + [self.int_intrinsic] * 3
                rules += [self.shift, self.shift, self.divide, self.convert, self.convert]
                rules += [self.compare] * (24 if ty.bits == 1 else 1) + [self.atomic]
            rules += [self.lanes] * (2 if ty.lanes else 0)
            result = ""
            while not result:  # a rule returns "" when it cannot produce this type
                result = rng.choice(rules)(ty, depth - 1)
        known.append(result)
        return result

    def operand(self, ty: Type, depth: int) -> str:
        if self.rng.random() < 0.4:
            return constant(self.rng, ty)
        return self.value(ty, depth - self.rng.randrange(2))

    def below(self, ty: Type, limit: int, depth: int) -> str:
        """A constant or variable with every lane in [0, limit)."""
        rng = self.rng
        if rng.random() < 0.55:
            return literal(ty, *(rng.randrange(limit) for _ in range(rng.choice((1, ty.lanes or 1)))))
        op, bound = ("urem", limit) if limit & limit - 1 else ("and", limit - 1)
        return self.emit(f"{op} {ty} {self.value(ty, depth - 1)}, {literal(ty, bound)}")

    def int_op(self, ty: Type, depth: int) -> str:
        op = self.rng.choice("add sub mul and and or xor".split())
        args = [self.value(ty, depth), self.operand(ty, depth)]
        self.rng.shuffle(args)
        return self.emit(f"{op} {ty} {args[0]}, {args[1]}")

    def shift(self, ty: Type, depth: int) -> str:
        rng = self.rng
        op = rng.choice(("shl", "lshr", "ashr"))
        x = self.emit(f"{op} {ty} {self.value(ty, depth)}, {self.below(ty, ty.bits, depth)}")
        if rng.random() < 0.6:
            return x
        field = (1 << rng.randint(1, ty.bits)) - 1 << rng.choice((0, rng.randrange(ty.bits)))
        x = self.emit(f"and {ty} {x}, {literal(ty, field)}")
        if rng.random() < 0.5:
            return x
        rest = self.emit(f"and {ty} {self.value(ty, depth - 1)}, {literal(ty, ~field)}")
        return self.emit(f"or {ty} {x}, {rest}")

    def divide(self, ty: Type, depth: int) -> str:
        if ty.bits == 1:
            return ""
        op = self.rng.choice(("udiv", "urem", "sdiv", "srem"))
        if self.rng.random() < 0.6:
            picks = [int_bits(self.rng, ty.bits) for _ in range(self.rng.choice((1, ty.lanes or 1)))]
            divisor = literal(ty, *(d if 0 < d < (1 << ty.bits) - 1 else 7 for d in picks))
        else:  # neither 0 nor -1
            raw = self.value(ty, depth)
            bumped = self.emit(f"add {ty} {raw}, {literal(ty, 1)}")
            safe = self.emit(f"icmp ugt {ty} {bumped}, {literal(ty, 1)}")
            divisor = self.select(ty.mask, safe, ty, raw, literal(ty, 3))
        return self.emit(f"{op} {ty} {self.value(ty, depth)}, {divisor}")

    def int_intrinsic(self, ty: Type, depth: int) -> str:
        rng, x = self.rng, self.value(ty, depth)
        name = rng.choice("""abs ctlz cttz ctpop bswap bitreverse fshl fshr smin smax umin umax
            sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat sadd uadd ssub usub smul umul""".split())
        if name in ("abs", "ctlz", "cttz"):
            return self.call(name, ty, [ty], (ty, x), (Type(1), "false"))
        if name in ("ctpop", "bswap", "bitreverse"):
            return self.intrinsic("bitreverse" if name == "bswap" and ty.bits % 16 else name, ty, x)
        if name.endswith("shl.sat"):
            return self.intrinsic(name, ty, x, self.below(ty, ty.bits, depth))
        y = self.operand(ty, depth)
        if name in ("fshl", "fshr"):
            fixed = self.machine.word == 32 and ty.bits == 65  # libgcc has no __umodti3
            amount = constant(rng, ty) if fixed else self.operand(ty, depth)
            return self.intrinsic(name, ty, x, rng.choice((x, y)), amount)
        if name.endswith(("min", "max", "sat")):
            return self.intrinsic(name, ty, x, y)
        both = f"{{{ty}, {ty.mask}}}"
        pair = self.call(f"{name}.with.overflow", both, [ty], (ty, x), (ty, y))
        result, overflow = (self.emit(f"extractvalue {both} {pair}, {i}") for i in (0, 1))
        return self.emit(f"xor {ty} {result}, {self.resize(overflow, ty.mask, ty)}")

    def float_op(self, ty: Type, depth: int) -> str:
        x = self.value(ty, depth)
        name = self.rng.choice("""fadd fsub fmul fdiv fadd fsub fmul frem fneg fabs sqrt floor ceil trunc
            round roundeven rint copysign fma minnum maxnum minimum maximum""".split())
        if self.arch == "win64" and name in ("roundeven", "fma"):  # MinGW lacks the first, and rounds the second badly
            return ""
        if name == "fneg":
            return self.emit(f"fneg {ty} {x}")
        if name in "fabs sqrt floor ceil trunc round roundeven rint".split():
            return self.intrinsic(name, ty, x)
        y = self.operand(ty, depth)
        if name == "copysign":
            return self.intrinsic(name, ty, x, self.settled(ty, y))
        if name == "fma":
            if self.arch == "arm" and ty.bits == 16:  # libgcc has no __aeabi_d2h
                return ""
            return self.intrinsic(name, ty, x, y, self.operand(ty, depth))
        if name in ("minimum", "maximum"):
            return self.intrinsic(name, ty, x, y) if self.has_minimum(ty) else ""
        if name in ("minnum", "maxnum"):  # signalling NaNs and the sign of zero are unspecified
            x = self.intrinsic(name, ty, self.settled(ty, x), self.settled(ty, y))
            return self.emit(f"fadd {ty} {x}, {literal(ty, 0)}")
        return self.emit(f"{name} {ty} {x}, {y}")

    def compare(self, ty: Type, depth: int) -> str:
        rng, src = self.rng, self.any_type(ty.lanes)
        x, y = self.value(src, depth), self.operand(src, depth)
        if ty.bits > 1 and not src.fp and rng.random() < 0.6:
            return self.call(rng.choice(("scmp", "ucmp")), ty, [ty, src], (src, x), (src, y))
        op = f"fcmp {rng.choice(FCMP)}" if src.fp else f"icmp {rng.choice(ICMP)}"
        return self.resize(self.emit(f"{op} {src} {x}, {y}"), ty.mask, ty)

    def choose(self, ty: Type, depth: int) -> str:
        mask = self.rng.choice((ty.mask, ty.mask, Type(1)))
        cond = self.value(mask, max(depth - 1, 1))
        return self.select(mask, cond, ty, self.operand(ty, depth), self.operand(ty, depth))

    def convert(self, ty: Type, depth: int) -> str:
        src = self.any_type(ty.lanes)
        if self.arch == "arm" and src.fp and ty.fp and (src.bits, ty.bits) == (64, 16):
            return ""  # libgcc has no __aeabi_d2h
        if src.fp == ty.fp:
            x = self.resize(self.value(src, depth), src, ty)
            if self.arch == "s390x" and ty.fp:  # keep it out of MDEBR, which QEMU 7.2 gets wrong
                return self.emit(f"fadd {ty} {x}, {literal(ty, 0)}")
            return x
        if (src if ty.fp else ty).bits > 2 * self.machine.word:
            return ""  # beyond libgcc
        x, sign = self.value(src, depth), self.rng.choice("su")
        if ty.fp:
            return self.emit(f"{sign}itofp {src} {x} to {ty}")
        return self.call(f"fpto{sign}i.sat", ty, [ty, src], (src, x))

    def reinterpret(self, ty: Type, depth: int) -> str:
        shapes = [Type(w, n) for w in (1, 8, 16, 32, 64) for n in (*LANES, 6, 7, 12, 24)]
        shapes += [Type(w, n, True) for w in sorted(set(self.machine.floats) - {80}) for n in (0, 2, 4, 8)]
        shapes = [s for s in (*shapes, Type(ty.size)) if s.size == ty.size and s != ty]
        if not shapes or ty.bits == 80:  # not every pattern of bits is an x86_fp80
            return ""
        src = self.rng.choice(shapes)
        if src.bits > 256:
            return ""
        if self.arch == "aarch64" and (src, ty) == (Type(8, 2), Type(16, 0, True)):
            return ""  # llc 22 cannot select this
        if self.machine.name == "thumb1" and src.lanes and src.bits < 32 <= ty.bits:
            return ""  # if this is an argument on the stack, llc 22 stores the first lane over the others
        return self.emit(f"bitcast {src} {self.settled(src, self.value(src, depth))} to {ty}")

    def lanes(self, ty: Type, depth: int) -> str:
        rng, index = self.rng, Type(self.rng.choice((8, 32, 64)))
        src = ty._replace(lanes=rng.choice((ty.lanes or 4, rng.choice(LANES))))
        if src.size > 512 or src.bits > 64:
            return ""
        if ty.lanes and rng.random() < 0.3:
            vector, element = self.operand(ty, depth), self.value(ty.element, depth)
            at = self.below(index, ty.lanes, depth)
            return self.emit(f"insertelement {ty} {vector}, {ty.element} {element}, {index} {at}")
        x = self.value(src, depth)
        if ty.lanes:
            n, start = src.lanes, rng.randrange(src.lanes)
            pick: Callable[[int], int] = rng.choice((
                lambda i: rng.randrange(2 * n), lambda i: rng.randrange(n), lambda i: start,
                lambda i: start + i, lambda i: n - 1 - i, lambda i: i ^ 1, lambda i: 2 * i + start % 2,
                lambda i: i // 2 + i % 2 * n, lambda i: i + rng.randrange(2) * n,
            ))
            order = Type(32, ty.lanes)
            picks = literal(order, *(pick(i) % (2 * n) for i in range(ty.lanes)))
            return self.emit(f"shufflevector {src} {x}, {src} {self.operand(src, depth)}, {order} {picks}")
        if rng.random() < 0.5:
            return self.emit(f"extractelement {src} {x}, {index} {self.below(index, src.lanes, depth)}")
        names = "add mul and or xor smin smax umin umax"
        if ty.fp:
            names = "fadd fmul fminimum fmaximum" if self.has_minimum(ty) else "fadd fmul"
        name = rng.choice(names.split())
        initial = [(ty, self.operand(ty, depth))] if name in ("fadd", "fmul") else []
        return self.call(f"vector.reduce.{name}", ty, [src], *initial, (src, x))

    def address(self, ty: Type, depth: int) -> str:
        """An unaligned scratch address: base + scaled index + displacement."""
        rng, index = self.rng, Type(self.rng.choice((8, 32, 64)))
        stride = rng.choice((1, 2, 3, 4, 8, 12, 16))
        offset = rng.randrange(PLAIN - 7 * stride - ty.size // 8 + 1)
        base = self.emit(f"getelementptr [{stride} x i8], ptr %mem, {index} {self.below(index, 8, depth)}")
        return self.emit(f"getelementptr i8, ptr {base}, i32 {offset}")

    def store(self, ty: Type, value: str, depth: int) -> None:
        image = ty if ty.bits % 8 == 0 else ty.stored
        if image.size <= 1024:
            value = self.resize(self.settled(ty, value), ty, image)
            self.lines.append(f"  store {image} {value}, ptr {self.address(image, depth)}, align 1")

    def memory(self, ty: Type, depth: int) -> str:
        if ty.bits % 8 or ty.size > 1024:
            return ""
        if self.rng.random() < 0.6:
            self.store(ty, self.value(ty, depth), depth)
        return self.load(ty, self.address(ty, depth))

    def load(self, ty: Type, address: str) -> str:
        """An x86_fp80 gets its leading one first, without which it is no number."""
        if ty.bits == 80:
            top = self.emit(f"getelementptr i8, ptr {address}, i32 7")
            byte = self.emit(f"or i8 {self.emit(f'load i8, ptr {top}')}, -128")
            exponent = self.emit(f"getelementptr i8, ptr {address}, i32 9")
            self.lines += [f"  store i8 {byte}, ptr {top}", f"  store i8 64, ptr {exponent}"]
        return self.emit(f"load {ty}, ptr {address}, align 1")

    def atomic(self, ty: Type, depth: int) -> str:
        if ty.lanes or ty.bits not in (8, 16, 32, 64, 2 * self.machine.word):
            return ""
        if self.machine.name == "thumb1" and ty.bits < 32:
            return ""  # libgcc's routines extend by the sign, and llc 22 counts on zeros
        rng, size = self.rng, ty.bits // 8
        x, order = self.operand(ty, depth), rng.choice(ORDERINGS)
        at = self.emit(f"getelementptr i8, ptr %mem, i32 {PLAIN + rng.randrange(0, 16, size)}")
        if rng.random() < 0.7:
            has_bounds = self.machine.name != "thumb1"  # there llc calls routines that libgcc lacks
            operation = rng.choice([each for each in RMW if has_bounds or not each.endswith(("min", "max"))])
            return self.emit(f"atomicrmw {operation} ptr {at}, {ty} {x} {order}")
        current = self.emit(f"load atomic {ty}, ptr {at} acquire, align {size}")
        expected = self.select(Type(1), self.parameter(Type(1)), ty, current, x)
        pair = self.emit(f"cmpxchg ptr {at}, {ty} {expected}, {ty} {x} {order} monotonic")
        old, ok = (self.emit(f"extractvalue {{{ty}, i1}} {pair}, {i}") for i in (0, 1))
        return self.emit(f"add {ty} {old}, {self.resize(ok, Type(1), ty)}")
