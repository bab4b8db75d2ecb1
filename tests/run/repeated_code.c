// Sequences that recur, to be outlined: plain ones, those that end in a call, and whole exits. Each kind is next to
// something that outlining must not disturb: live flags, a leaf's return address, its slots, or an unwinder.
// flags: -funwind-tables
#include <unwind.h>

#define NOINLINE __attribute__((noinline))

static volatile unsigned cells[8] = {1, 2, 3, 4, 5, 6, 7, 8};
static int frames;

static _Unwind_Reason_Code count(struct _Unwind_Context* context, void* unused) { return ++frames, _URC_NO_REASON; }
NOINLINE unsigned leave(unsigned a, unsigned b, unsigned c, unsigned d) {
  frames = 0;
  _Unwind_Backtrace(count, 0);
  return a + 3 * b + 5 * c + 7 * d;
}

#define STIR(x) ((x) = ((x) ^ cells[1]) * 77 + (cells[2] << 3), (x) = ((x) >> 5 ^ cells[3]) + cells[4] * (x))
#define BODIES(X) X(1) X(2) X(3) X(4) X(5) X(6)
#define DEFINE(n)                                                                  \
  NOINLINE unsigned leaf##n(unsigned x) {                                          \
    volatile unsigned kept[2] = {x, n};                                            \
    STIR(x);                                                                       \
    return x + kept[0] + kept[1];                                                  \
  }                                                                                \
  NOINLINE unsigned caller##n(unsigned x, unsigned y) {                            \
    const unsigned first = leave(cells[5], 1000, 2000, cells[6]);                  \
    STIR(x);                                                                       \
    const unsigned second = leave(cells[5], 1000, 2000, cells[6]) + n;             \
    return (x < y ? first : second + y) * cells[7] + (x ^ cells[0]) * (y + first); \
  }
BODIES(DEFINE)

// The same, from code that stays in place.
__attribute__((optnone, noinline)) static int agrees(unsigned n, unsigned (*leaf)(unsigned),
                                                     unsigned (*caller)(unsigned, unsigned)) {
  for (unsigned start = 1; start < 1000000000U; start += start / 2 + 1) {
    const unsigned y = start * 31, sum = leave(6, 1000, 2000, 7);
    const int depth = frames;
    unsigned x = start;
    STIR(x);
    if (leaf(start) != x + start + n) return 0;
    if (caller(start, y) != (x < y ? sum : sum + n + y) * 8 + (x ^ 1) * (y + sum) || frames != depth + 1) return 0;
  }
  return 1;
}

int main(void) {
#define CHECK(n) \
  if (!agrees(n, leaf##n, caller##n)) return n;
  BODIES(CHECK)
  return 0;
}
