// Variadic arguments in registers and on the stack, through copied lists and the C library.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct Big { long v[5]; };
struct Mixed { double d; int i; };

__attribute__((noinline)) static double add_up(const char* kinds, va_list list) {
  double total = 0;
  for (; *kinds; ++kinds) {
    total *= 2;
    if (*kinds == 'i') total += va_arg(list, int);
    if (*kinds == 'd') total += va_arg(list, double);
    if (*kinds == 'L') total += va_arg(list, long double);
    if (*kinds == 'B') total += va_arg(list, struct Big).v[4];
    if (*kinds == 'M') total += va_arg(list, struct Mixed).i;
  }
  return total;
}

__attribute__((noinline)) static double twice(const char* kinds, ...) {
  va_list list, copy;
  va_start(list, kinds);
  va_copy(copy, list);
  const double total = add_up(kinds, list) + add_up(kinds, copy);
  va_end(copy);
  va_end(list);
  return total;
}

__attribute__((noinline)) static double after_many(long a, long b, long c, long d, long e, long f, long g, double h, ...) {
  va_list list;
  va_start(list, h);
  const double total = a + b + c + d + e + f + g + h + add_up("id", list);
  va_end(list);
  return total;
}

int main(void) {
  if (twice("") != 0 || twice("iiiiiiii", 1, 0, 0, 0, 0, 0, 1, 1) != 2 * 131) return 1;
  if (twice("dddddddddd", 1., 0., 0., 0., 0., 0., 0., 1., 0., 1.) != 2 * 517) return 2;
  if (twice("iLBMd", 1, 2.0L, (struct Big){{0, 0, 0, 0, 3}}, (struct Mixed){0.5, 4}, 5.) != 2 * 57) return 3;
  if (after_many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10.) != 64) return 4;
  char text[64];
  snprintf(text, sizeof text, "%d %.1f %s %.1Lf", 7, 1.5, "x", 2.5L);
  return strcmp(text, "7 1.5 x 2.5") != 0;
}
