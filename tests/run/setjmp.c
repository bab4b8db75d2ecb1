// Values that are live across a setjmp must still be there when it returns again.
#include <setjmp.h>

#define APART __attribute__((noinline)) static

#if defined __aarch64__ || defined __riscv  // for which clang has no builtin forms
#define __builtin_setjmp(unused) setjmp(buffer)
#define __builtin_longjmp(unused, value) longjmp(buffer, value)
#endif

static jmp_buf buffer;
static void* builtin_buffer[5];
static volatile long seed = 3, sink;

APART long next(void) { return seed++; }
APART void leave(void) { longjmp(buffer, 1); }
APART void leave_builtin(void) { __builtin_longjmp(builtin_buffer, 1); }
APART void touch(volatile char* bytes) { bytes[0] = 9; }

#define EIGHT(name) \
  long name##0 = next(), name##1 = next(), name##2 = next(), name##3 = next(), name##4 = next(), name##5 = next(), \
       name##6 = next(), name##7 = next()
#define SUM(name) (name##0 + 2 * name##1 + name##2 * name##3 + (name##4 ^ name##5) + name##6 - name##7)

APART long library(void) {
  EIGHT(kept);
  if (setjmp(buffer)) return SUM(kept);
  EIGHT(later);
  next();
  sink = SUM(later);
  leave();
  return 0;
}

APART long builtin(void) {
  _Alignas(64) volatile char aligned[64];
  volatile char* dynamic = __builtin_alloca(seed);
  touch(aligned);
  touch(dynamic);
  EIGHT(kept);
  if (__builtin_setjmp(builtin_buffer)) return SUM(kept) + aligned[0] - dynamic[0];
  EIGHT(later);
  next();
  sink = SUM(later);
  leave_builtin();
  return 0;
}

int main(void) {
  EIGHT(outer);
  seed = 3;
  if (library() != 55) return 1;
  seed = 3;
  if (builtin() != 55) return 2;
  return SUM(outer) != 55;
}
