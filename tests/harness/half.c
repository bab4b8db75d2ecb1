// Conversions of half floats for s390x, where GCC 12's runtime has none. A half travels in a float's upper bits.
#include <math.h>

typedef union {
  float carrier;
  unsigned short bits;
} Half;

enum { kSign = 0x8000, kInfinity = 0x7c00, kQuiet = 0x200 };

long double __extendhftf2(float carrier) {
  const unsigned bits = (Half){carrier}.bits, exponent = bits >> 10 & 31, fraction = bits & 1023;
  const long double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                           : exponent == 0 ? ldexpl(fraction, -24)
                                           : ldexpl(fraction + 1024, (int)exponent - 25);
  return bits & kSign ? -size : size;
}

float __trunctfhf2(long double value) {
  const long double size = fabsl(value);
  unsigned bits = isnan(value) ? kInfinity | kQuiet : kInfinity;
  if (size < 65520) {
    const int exponent = size < 0x1p-14 ? -14 : ilogbl(size);
    bits = (exponent + 14) * 1024 + lrintl(ldexpl(size, 10 - exponent));
  }
  return (Half){.bits = bits | (signbit(value) ? kSign : 0)}.carrier;
}

float __extendhfsf2(float half) { return __extendhftf2(half); }
double __extendhfdf2(float half) { return __extendhftf2(half); }
float __truncsfhf2(float value) { return __trunctfhf2(value); }
float __truncdfhf2(double value) { return __trunctfhf2(value); }
