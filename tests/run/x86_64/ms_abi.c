// again with: -mavx2
// Windows's convention, called from and calling System V's.
#include <stdio.h>
#include <string.h>

#define WINDOWS __attribute__((noinline, ms_abi))
typedef float floats __attribute__((vector_size(16)));

WINDOWS double by_position(int a, double b, long c, float d, int e, double f, floats g) {
  char text[32];
  snprintf(text, sizeof text, "%d %.1f", a, b);  // changes registers that this function has to keep
  return (double)strlen(text) + b + (double)c + d + e + f + g[3];
}

WINDOWS double add_up(int count, ...) {
  __builtin_ms_va_list list;
  __builtin_ms_va_start(list, count);
  double total = 0;
  for (int i = 0; i < count; ++i) total += i % 2 ? __builtin_va_arg(list, int) : __builtin_va_arg(list, double);
  __builtin_ms_va_end(list);
  return total;
}

static volatile double half = 0.5;

int main(void) {
  const double a = half, b = half * 3, c = half * 5;
  const double total = by_position(1, a, 2, 3, 4, b, (floats){0, 0, 0, 8}) + add_up(5, a, 1, b, 2, c);
  return total != 31.5 || a + b + c != 4.5;
}
