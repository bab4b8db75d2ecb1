// Every read-modify-write at every size, and then under contention.
// flags: -Wno-atomic-alignment
// aarch64 again with: -mno-outline-atomics
// aarch64 again with: -mcpu=neoverse-n1
// s390x again with: -march=z10
#include <pthread.h>
#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())
#define SEQ __ATOMIC_SEQ_CST

// Once with the old value used, and once without.
#define UPDATE(operation, operand, after)                  \
  *cell = 0x5c;                                            \
  REQUIRE(__atomic_fetch_##operation(cell, operand, SEQ) == 0x5c); \
  REQUIRE(*cell == (__typeof__(*cell))(after));            \
  *cell = 0x5c;                                            \
  __atomic_fetch_##operation(cell, operand, __ATOMIC_RELAXED); \
  REQUIRE(*cell == (__typeof__(*cell))(after));

#define DEFINE(name, type)                                                       \
  __attribute__((noinline)) static void name(type* cell, type operand) {         \
    UPDATE(add, operand, 0x5c + operand)                                         \
    UPDATE(sub, operand, 0x5c - operand)                                         \
    UPDATE(sub, 1, 0x5b)                                                         \
    UPDATE(and, operand, 0x5c & operand)                                         \
    UPDATE(or, operand, 0x5c | operand)                                          \
    UPDATE(xor, -2, 0x5c ^ -2)                                                   \
    UPDATE(nand, operand, ~(0x5c & operand))                                     \
    UPDATE(min, operand, operand < 0x5c ? operand : 0x5c)                        \
    UPDATE(max, operand, operand > 0x5c ? operand : 0x5c)                        \
    __atomic_store_n(cell, 7, SEQ);                                              \
    REQUIRE(__atomic_exchange_n(cell, operand, SEQ) == 7);                       \
    type expected = 7;                                                           \
    REQUIRE(!__atomic_compare_exchange_n(cell, &expected, 9, 0, SEQ, SEQ) && expected == operand); \
    REQUIRE(__atomic_compare_exchange_n(cell, &expected, 9, 0, SEQ, SEQ));       \
    REQUIRE(__atomic_load_n(cell, __ATOMIC_ACQUIRE) == 9);                       \
    __atomic_store_n(cell, operand, __ATOMIC_RELEASE);                           \
    __atomic_thread_fence(SEQ);                                                  \
    __atomic_signal_fence(SEQ);                                                  \
    REQUIRE(cell[-1] == 0 && cell[0] == operand && cell[1] == 0);                \
  }

DEFINE(bytes, signed char)
DEFINE(halves, unsigned short)
DEFINE(words, int)
DEFINE(doubles, unsigned long long)

enum { kThreads = 3, kTurns = 20000 };
static int sum, parity;
static double real;
static void* pointer;

static void* contend(void* unused) {
  for (int i = 0; i < kTurns; ++i) {
    __atomic_fetch_add(&sum, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&real, 0.5, __ATOMIC_RELAXED);
    unused = (char*)unused + __atomic_fetch_xor(&parity, 1, SEQ);
    __atomic_exchange_n(&pointer, &sum, SEQ);
  }
  return unused;
}

int main(void) {
  static volatile long long operand = -0x123456789a;
  bytes((signed char[3]){0} + 1, operand);
  halves((unsigned short[3]){0} + 1, operand);
  words((int[3]){0} + 1, operand);
  doubles((unsigned long long[3]){0} + 1, operand);

  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) REQUIRE(pthread_create(&threads[i], 0, contend, 0) == 0);
  long ones = 0;
  for (int i = 0; i < kThreads; ++i) {
    void* seen;
    pthread_join(threads[i], &seen);
    ones += (long)seen;
  }
  REQUIRE(sum == kThreads * kTurns && real == sum / 2 && ones == sum / 2 && parity == 0 && pointer == &sum);
  return 0;
}
