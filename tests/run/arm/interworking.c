// Functions of both modes reach each other by calls, tail calls, pointers, aliases and computed jumps.
// again with: -fPIC -fvisibility=protected
#include <stdarg.h>

#define IN(mode) __attribute__((noinline, target(mode)))

static volatile int one = 1;

IN("arm") static int arm_leaf(int x) { return x + one; }
IN("thumb") static int thumb_leaf(int x) { return x * 3 + one; }
IN("arm") int arm_tail(int x) { return thumb_leaf(x); }
IN("thumb") int thumb_tail(int x) { return arm_leaf(x); }
int thumb_alias(int) __attribute__((alias("thumb_tail")));
IN("arm") static int arm_caller(int (*callee)(int), int x) { return callee(x) + thumb_alias(x); }
IN("thumb") static int thumb_caller(int (*callee)(int), int x) { return callee(x) + arm_tail(x); }
static int (*volatile const table[])(int) = {arm_leaf, thumb_leaf, thumb_alias};

IN("thumb") static int computed(int which) {
  static void* const labels[] = {&&first, &&second};
  goto* labels[which];
first:
  return one;
second:
  return one + 10;
}

// These have their floats in general registers.
__attribute__((pcs("aapcs"))) IN("thumb") static double base(int a, double b, float c, double d) { return a + b * c - d; }
IN("arm") static double last(int count, ...) {
  va_list list;
  va_start(list, count);
  while (--count) va_arg(list, double);
  return va_arg(list, double);
}
IN("thumb") static double forwards(double x) { return last(2, 1.0, x); }

// Part of it comes in registers, and the rest on the stack.
struct Odd {
  char bytes[67];
};
IN("thumb") static int split(int first, struct Odd odd, int after) { return first + odd.bytes[one] + odd.bytes[12] + odd.bytes[66] + after; }

int main(void) {
  if (arm_caller(thumb_leaf, 2) != 10 || thumb_caller(arm_leaf, 2) != 10 || arm_caller(thumb_alias, 2) != 6) return 1;
  if (table[0](1) != 2 || table[1](1) != 4 || table[2](1) != 2 || table[2] != thumb_tail) return 2;
  if (computed(one) != 11 || computed(one - 1) != 1) return 3;
  if (base(one, 2.5 * one, 4 * one, 0.5 * one) != 10.5 || forwards(2.25 * one) != 2.25) return 4;
  const struct Odd odd = {{[1] = 2, [12] = 30, [66] = 100 * one}};
  return split(one, odd, 1000 * one) != 1133;
}
