// Guaranteed tail calls use no stack, and move their arguments into place without losing any.
#define APART __attribute__((noinline))
#define TAIL __attribute__((musttail)) return

// Elsewhere clang passes a large struct as the address of a local, which a tail call cannot keep.
#ifdef __x86_64__
struct Block { long v[6]; };
#else
struct Block { char v[8]; };
#endif

static volatile long rounds = 3000001;

// s390x has an argument in a register that callees keep, and passes a long double by its address.
#ifdef __s390x__
#define ANY_TAIL return
#define ROTATIONS (rounds % 8)
#else
#define ANY_TAIL TAIL
#define ROTATIONS rounds
#endif

APART long rotate(long n, long a, long b, long c, long d, long e, long f, long g, long h) {
  if (n == 0) return a + 10 * f + 100 * g + 1000 * h;
  static long (*volatile self)(long, long, long, long, long, long, long, long, long) = rotate;
  ANY_TAIL self(n - 1, b, c, d, e, f, g, h, a);
}

APART long pong(long n, struct Block a, struct Block b);
APART long ping(long n, struct Block a, struct Block b) {
  if (n == 0) return a.v[0] * 10 + b.v[5];
  TAIL pong(n - 1, a, b);
}
APART long pong(long n, struct Block a, struct Block b) { TAIL ping(n, a, b); }

APART long double halve(long double x) { return x / 2; }
APART long double forward(long double x) { ANY_TAIL halve(x + 1); }

// These look like tail calls, but the caller still has work to do.
APART signed char negative(void) { return -rounds % 2; }
APART int widened(void) { return negative(); }
APART void discards(void) { static long double (*volatile call)(long double) = halve; call(1); }

int main(void) {
  if (rotate(ROTATIONS, 1, 2, 3, 4, 5, 6, 7, 8) != 1872) return 1;
  if (ping(rounds, (struct Block){{1, [5] = 2}}, (struct Block){{3, [5] = 4}}) != 14) return 2;
  for (int i = 0; i < 10; ++i) discards();
  return forward(rounds) != 1500001 || widened() != -1;
}
