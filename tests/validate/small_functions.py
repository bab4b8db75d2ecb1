"""Random functions of a few operations, for the optimiser to simplify. They call nothing, so nothing is inlined."""

from random import Random

ARITHMETIC = {"add": ("", "nsw", "nuw"), "sub": ("", "nsw", "nuw"), "mul": ("", "nsw", "nuw"), "and": ("",),
              "or": ("", "disjoint"), "xor": ("",)}
BY_CONSTANT = {"shl": ("", "nsw", "nuw"), "lshr": ("", "exact"), "ashr": ("", "exact"), "udiv": ("",), "urem": ("",),
               "sdiv": ("",), "srem": ("",)}
TESTS = "eq ne ugt uge ult ule sgt sge slt sle".split()
INTRINSICS = ("smin", "smax", "umin", "umax", "uadd.sat", "usub.sat")


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.bits = self.random.choice((8, 16, 32))
        self.type = f"i{self.bits}"
        self.values = ["%a", "%b"]
        self.lines = ["entry:", f"%cell = alloca {self.type}", f"store {self.type} %b, ptr %cell"]
        self.block = "entry"

    def value(self) -> str:
        return self.random.choice(self.values[-3:])

    def operand(self) -> str:
        numbers = (0, 1, -1, 2, 7, 8, 15, -16, (1 << self.bits - 1) - 1, -1 << self.bits - 1)
        return self.random.choice((self.random.choice(self.values), str(self.random.choice(numbers))))

    def named(self, instruction: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {instruction}")
        return f"%v{len(self.lines) - 1}"

    def test(self) -> str:
        return self.named(f"icmp {self.random.choice(TESTS)} {self.type} {self.value()}, {self.operand()}")

    def arithmetic(self) -> str:
        op, flags = self.random.choice(list(ARITHMETIC.items()))
        return self.named(f"{op} {self.random.choice(flags)} {self.type} {self.value()}, {self.operand()}")

    def by_constant(self) -> str:
        op, flags = self.random.choice(list(BY_CONSTANT.items()))
        return self.named(f"{op} {self.random.choice(flags)} {self.type} {self.value()}, {self.random.randrange(1, 8)}")

    def select(self) -> str:
        return self.named(f"select i1 {self.test()}, {self.type} {self.operand()}, {self.type} {self.operand()}")

    def intrinsic(self) -> str:
        name = self.random.choice(INTRINSICS)
        return self.named(f"call {self.type} @llvm.{name}({self.type} {self.value()}, {self.type} {self.operand()})")

    def extension(self) -> str:
        of = self.random.choice(("i1", "i4"))
        narrow = self.test() if of == "i1" else self.named(f"trunc {self.type} {self.value()} to {of}")
        return self.named(f"{self.random.choice(('zext', 'sext'))} {of} {narrow} to {self.type}")

    def through_memory(self) -> str:
        self.lines.append(f"store {self.type} {self.value()}, ptr {self.random.choice(('%cell', '%p', '%q'))}")
        return self.named(f"load {self.type}, ptr {self.random.choice(('%cell', '%p', '%q'))}")

    def branch(self) -> str:
        test, before, known, number = self.test(), self.block, len(self.values), len(self.lines)
        self.lines += [f"br i1 {test}, label %then{number}, label %after{number}", f"then{number}:"]
        self.block = f"then{number}"
        self.step()
        taken, last = self.values.pop(known), self.block
        self.lines += [f"br label %after{number}", f"after{number}:"]
        self.block = f"after{number}"
        return self.named(f"phi {self.type} [{taken}, %{last}], [{self.operand()}, %{before}]")

    def step(self) -> None:
        kinds = (self.arithmetic, self.arithmetic, self.by_constant, self.select, self.intrinsic, self.extension,
                 self.through_memory, self.branch)
        self.values.append(self.random.choice(kinds)())


def small_function(seed: int) -> str:
    writer = Writer(seed)
    for _ in range(writer.random.randrange(2, 6)):
        writer.step()
    of = writer.type
    return "\n".join([f"define {of} @seed{seed}({of} %a, {of} %b, ptr %p, ptr %q) nounwind {{", *writer.lines,
                      f"ret {of} {writer.values[-1]}", "}\n"])
