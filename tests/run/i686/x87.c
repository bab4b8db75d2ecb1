// again with: -march=pentium4
// again with: -march=prescott
#include <fenv.h>
#include <string.h>

#define APART __attribute__((noinline))

// Deeper than the x87's stack, with operands on both sides of those that wait there.
APART static double nested(const double* v) {
  return (v[0] - v[1]) /
         ((v[2] - v[3]) - ((v[4] * v[5]) - ((v[6] + v[7]) / ((v[8] - v[9]) - ((v[1] * v[2]) - ((v[3] + v[4]) - ((v[5] * v[6]) - (v[7] / (v[8] + v[9])))))))));
}
APART static double stepwise(const double* v) {
  volatile double t = v[8] + v[9];
  t = v[7] / t;
  t = v[5] * v[6] - t;
  t = v[3] + v[4] - t;
  t = v[1] * v[2] - t;
  t = v[8] - v[9] - t;
  t = (v[6] + v[7]) / t;
  t = v[4] * v[5] - t;
  t = v[2] - v[3] - t;
  return (v[0] - v[1]) / t;
}

APART static void choose(double* to, const double* a, const double* b, int first) {
  const double x = *a, y = *b;
  *to = first ? x : y;
}
APART static int narrows(double x) { return (float)(x * 3) == 1.0F; }

static volatile unsigned long long most = ~0ULL - 2047;
static volatile double fraction = -2.75, third = 0.33333334;

int main(void) {
  const double values[] = {96, 32, 7, 3, 2, 4, 8, 16, 3, 5};
  const double ratio = nested(values) / stepwise(values);
  if (ratio < 0.999999999 || ratio > 1.000000001) return 1;

  const unsigned long long signalling = 0x7ff0000000000001;
  double a, chosen;
  memcpy(&a, &signalling, sizeof a);
  choose(&chosen, &a, values, fraction < 0);
  if (memcmp(&chosen, &signalling, sizeof chosen) != 0 || !narrows(third)) return 2;

  volatile double large = (double)most;
  if ((unsigned long long)large != most || (long long)fraction != -2 || (unsigned)(fraction * -1.5e9) != 4125000000U) return 3;
  fesetround(FE_DOWNWARD);
  volatile long long truncated = (long long)fraction;
  return truncated != -2 || fegetround() != FE_DOWNWARD;
}
