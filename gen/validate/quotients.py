"""Sees a division by a constant in a product with its reciprocal, which no solver can do in useful time.

This is trusted. Let x have n bits, d be 2^s / m rounded up, and e = m d - 2^s. Then m x / 2^s = x / d + e x / (d 2^s).
If e |x| < 2^s, the last term is less than 1 / d in size, and rounding down gives the quotient of an x that is not
negative. For a negative x it gives one less than the truncated quotient, if e is not zero, and there e |x| may even
equal 2^s.
"""

from typing import NamedTuple

from ..language.values import wrap
from . import bits
from .bits import Bits, binary, part, resize, shifted, sign, sign_resize, signed_width, subtract, unsigned_width


class Product(NamedTuple):
    """Exactly `times` * x / 2^`shift`, rounded down, with both x and the result read as signed or both as unsigned."""
    x: Bits
    times: int
    shift: int
    is_signed: bool


def as_product(a: Bits) -> Product | None:
    if a.op == "slice" and a.number + a.width == a.args[0].width and (whole := as_product(a.args[0])):
        return whole._replace(shift=whole.shift + a.number)
    if a.op == "join" and a.args[0].op == "slice" and (low := as_product(a.args[0])):
        return low if a is extended(a.args[0], low.is_signed, a.width) or a is with_sign_of(a.args[0], low, a) else None
    if a.op == "join" and bits.is_zero(a.args[0]) and (rest := as_product(bits.join(a.args[1:]))):
        return rest._replace(times=rest.times << a.args[0].width) if rest.shift == 0 else None
    if a.op != "sum" or a.number:
        return None
    if len(a.args) == 1:
        only, times = a.args[0], a.detail[0]
        if times << unsigned_width(only) <= 1 << a.width:
            return Product(part(only, 0, unsigned_width(only)), times, 0, False)
        fits = abs(times := wrap(times, a.width)) << signed_width(only) <= 1 << a.width
        return Product(part(only, 0, signed_width(only)), times, 0, True) if fits and times & times - 1 else None
    return corrected(*a.args) or corrected(*a.args[::-1]) if a.detail == (1, 1) else None


def extended(a: Bits, is_signed: bool, width: int) -> Bits:
    return (sign_resize if is_signed else resize)(a, width)


def with_sign_of(low: Bits, product: Product, like: Bits) -> Bits | None:
    if not product.is_signed or product.times < 0:
        return None
    return bits.join((low, bits.fill(sign(product.x), like.width - low.width)))


def corrected(high: Bits, other: Bits) -> Product | None:
    """The sum of these, where the reciprocal has one bit more than a register."""
    if not (found := as_product(high)) or abs(found.times) >= 1 << found.shift or found.x.width > high.width:
        return None
    x, more = extended(found.x, found.is_signed, high.width), found.times + (1 << found.shift)
    if other is x and (found.times < 0 or found.x.width < high.width):
        return found._replace(times=more)
    if not found.is_signed and other is shifted("lshr", subtract(x, high), 1):
        return found._replace(times=more, shift=found.shift + 1)
    return None


def recognised(a: Bits) -> Bits:
    """The same value, as a quotient if it is one."""
    top = a.args[0] if a.op == "join" else a
    if top.op != "slice" or top.args[0].op != "sum":
        return a
    if top.width == 1 and a is resize(top, a.width) and (found := as_product(top)) and found.is_signed:
        return resize(sign(found.x), a.width) if found.times > 0 else a
    if not (found := as_product(a)) or found.times <= 0:
        return a
    x, times, shift, is_signed = found
    divisor = -(-(1 << shift) // times)
    error, most = times * divisor - (1 << shift), 1 << x.width - is_signed
    if not 2 < divisor < most or not 0 < error * most <= 1 << shift:
        return a
    if not is_signed:
        return resize(binary("udiv", x, x.like(divisor)), a.width)
    result = subtract(sign_resize(binary("sdiv", x, x.like(divisor)), a.width), resize(sign(x), a.width))
    bits.SLICES[result, a.width - 1, 1] = sign(x)
    return result
