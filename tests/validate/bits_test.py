"""The identities of the validator's normal form are trusted, so they are compared with plain arithmetic."""

import unittest
from random import Random

from gen.language.values import wrap
from gen.semantics import terms
from gen.validate import bits
from gen.validate.memory import Memories, unknown_memory
from gen.validate.quotients import recognised
from gen.validate.traversal import Fixing, in_order

WORLDS = 12
BINARY = "add sub mul and or xor shl lshr ashr udiv sdiv urem srem".split()


def folded(op, a, b, width):
    return terms.binary(op, terms.constant(a, width), terms.constant(b, width)).number


def evaluated(root, world):
    """By the stated meaning of each node, with none of the identities."""
    known = {}
    for a in in_order([root]):
        args = [known[arg] for arg in a.args]
        if a.op in ("const", "var"):
            value = a.number if a.op == "const" else world[a]
        elif a.op == "sum":
            value = a.number + sum(arg * factor for arg, factor in zip(args, a.detail))
        elif a.op == "slice":
            value = args[0] >> a.number
        elif a.op == "join":
            value = sum(arg << sum(each.width for each in a.args[:index]) for index, arg in enumerate(args))
        elif a.op == "fill":
            value = -args[0]
        elif a.op == "ite":
            value = args[1] if args[0] else args[2]
        elif a.op == "apply":
            value = args[0] * 37 + 11  # the content of memory
        else:
            value = args[0]
            for arg in args[1:]:
                value = folded(a.op, value, arg, a.args[0].width)
        known[a] = value % (1 << a.width)
    return known[root]


class Expressions:
    """Makes random ones, each with its values in all worlds."""

    def __init__(self, seed):
        bits.forget()
        self.random = Random(seed)
        self.worlds = [{} for _ in range(WORLDS)]
        self.made = [self.variable(width, zeros) for width, zeros in ((8, 0), (8, 0), (16, 2), (16, 0), (1, 0))]

    def number(self, width):
        bit = 1 << self.random.randrange(width)
        numbers = (0, 1, -1, bit, bit - 1, -bit, 1 << width - 1, self.random.getrandbits(width))
        return self.random.choice(numbers) % (1 << width)

    def variable(self, width, zeros=0):
        made = bits.variable("x", width, zeros)
        for world in self.worlds:
            world[made] = self.number(width) >> zeros << zeros
        return made, [world[made] for world in self.worlds]

    def some(self, width):
        if self.random.random() < 0.25:
            number = self.number(width)
            return bits.constant(number, width), [number] * WORLDS
        a, values = self.random.choice(self.made[-6:] if self.random.random() < 0.6 else self.made)
        if a.width > width:
            low = self.random.choice((0, a.width - width, self.random.randrange(a.width - width + 1)))
            return bits.part(a, low, width), [each >> low & (1 << width) - 1 for each in values]
        if self.random.random() < 0.5:
            return bits.resize(a, width), values
        return bits.sign_resize(a, width), [wrap(each, a.width) % (1 << width) for each in values]

    def another(self):
        width = self.random.choice((1, 3, 8, 8, 16, 16))
        (a, xs), (b, ys) = self.some(width), self.some(width)
        op = self.random.choice((*BINARY, "add", "eq", "ult", "slt", "ite", "ite", "join", "join", "not"))
        if op == "ite":
            test, chosen = self.some(1)
            new = bits.choose(test, a, b), [x if each else y for each, x, y in zip(chosen, xs, ys)]
        elif op == "join":
            new = bits.join((a, b)), [x | y << width for x, y in zip(xs, ys)]
        elif op == "not":
            new = bits.invert(a), [~x % (1 << width) for x in xs]
        else:
            new = bits.binary(op, a, b), [folded(op, x, y, width) for x, y in zip(xs, ys)]
        self.made.append(new)
        return new


class BitsTest(unittest.TestCase):
    def test_the_normal_form_keeps_each_value(self):
        for seed in range(1500):
            expressions = Expressions(seed)
            for _ in range(14):
                a, values = expressions.another()
                self.assertEqual([evaluated(a, world) for world in expressions.worlds], values, f"seed {seed}: {a}")

    def test_fixing_bits_is_giving_them_that_value(self):
        for seed in range(200):
            expressions = Expressions(seed)
            a, values = [expressions.another() for _ in range(8)][-1]
            whole, world = expressions.made[3][0], expressions.worlds[0]
            fixed = Fixing(whole, 2, bits.constant(world[whole] >> 2, 7))(a)
            self.assertEqual(evaluated(fixed, world | {whole: world[whole] ^ 0x1FC}), values[0], f"seed {seed}")

    def test_a_float_that_is_widened_and_narrowed_is_as_if_it_had_been(self):
        def there_and_back(half):
            return bits.floating("fconvert", 16, [bits.floating("fconvert", 32, [half], "")], "")

        x = bits.variable("x", 16)
        for number in (*range(0, 1 << 16, 61), 0x7C00, 0x7C01, 0x8000, 0xFC00, 0xFE00):
            self.assertEqual(evaluated(there_and_back(x), {x: number}), there_and_back(x.like(number)).number)

    def test_only_a_right_reciprocal_is_seen_as_a_quotient(self):
        x, seen = bits.variable("x", 6), 0
        for times in range(-40, 128):
            for shift in range(1, 12):
                for extend, op in ((bits.resize, "lshr"), (bits.sign_resize, "ashr")):
                    product = bits.shifted(op, bits.multiply(extend(x, 14), bits.constant(times, 14)), shift)
                    before = [evaluated(product, {x: each}) for each in range(64)]
                    if (quotient := recognised(product)) is not product:
                        seen += 1
                        self.assertEqual([evaluated(quotient, {x: each}) for each in range(64)], before,
                                         (times, shift, op))
        self.assertGreater(seen, 50)

    def test_a_load_gives_what_was_last_stored(self):
        for seed in range(300):
            expressions, order = Expressions(seed), ("little", "big")[seed % 2]
            random, memories, memory = expressions.random, Memories(order == "big"), unknown_memory()
            bases = [expressions.variable(8)[0] for _ in range(2)]
            world = expressions.worlds[0] | {each: 100 + random.randrange(6) for each in bases}
            content = bytearray((address * 37 + 11) % 256 for address in range(256))
            for _ in range(8):
                base, offset, size = random.choice(bases), random.randrange(-4, 5), random.choice((1, 2, 4))
                place = slice(world[base] + offset, world[base] + offset + size)
                if random.random() < 0.6:
                    value, numbers = expressions.some(8 * size)
                    memory = memories.write(memory, base, offset, value)
                    content[place] = numbers[0].to_bytes(size, order)
                else:
                    loaded = memories.expanded(memories.read(memory, base, offset, size), True)
                    self.assertEqual(evaluated(loaded, world), int.from_bytes(content[place], order), f"seed {seed}")
