"""Edge and random values, for every test that runs something on concrete inputs."""

from fractions import Fraction
from functools import cache
from random import Random

from ..language.values import Type
from . import ieee
from .primitives import unpacked
from .terms import constant


@cache
def edge_integers(bits: int) -> list[int]:
    near_powers = [(1 << power) + step for power in (1, 3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 53, bits - 1)
                   if power < bits for step in (-1, 0, 1)]
    return sorted({sign * each % (1 << bits) for each in (0, *near_powers) for sign in (1, -1)})


@cache
def edge_floats(width: int) -> list[int]:
    numbers = [Fraction(halves, 2) for halves in (0, 1, 2, 3, 5, 255, 511)]
    numbers += [Fraction(2) ** power for power in (15, 16, 23, 31, 32, 52, 63, 64)]
    specials = [1 << ieee.fraction_bits(width), ieee.infinity(width), ieee.nan(width)]
    patterns = [*(ieee.rounded(each, width) for each in numbers), *specials]
    near = {max(each + step, 0) for each in patterns for step in (-1, 0, 1)}
    return sorted(sign << width - 1 | each for each in near for sign in (0, 1))


def sample_integer(random: Random, bits: int) -> int:
    kind = random.randrange(8)
    if kind < 3:
        return random.choice(edge_integers(bits))
    if kind < 5:
        return random.randrange(min(bits + 2, 1 << bits))
    if kind == 5:
        return random.choice((0, -1, 1 << bits - 1, (1 << bits - 1) - 1)) % (1 << bits)
    return random.getrandbits(bits) >> (random.randrange(bits) if kind == 6 else 0)


def sample_float(random: Random, bits: int) -> int:
    width, kind = 79 if bits == 80 else bits, random.randrange(8)
    if kind < 3:
        pattern = random.choice(edge_floats(width))
    elif kind < 5:
        pattern = random.choice((0, 0, ieee.infinity(width), ieee.nan(width))) | random.getrandbits(1) << width - 1
    elif kind < 7:
        pattern = ieee.rounded(Fraction(random.randrange(-1 << 66, 1 << 66), 1 << random.randrange(70)), width)
    else:
        pattern = random.getrandbits(width)
    return unpacked(constant(pattern, width)).number


def sample(random: Random, of: Type) -> int:
    one_lane = sample_float if of.kind == "f" else sample_integer
    return sum(one_lane(random, of.bits) << lane * of.bits for lane in range(max(of.lanes, 1)))
