// flags: -fstack-clash-protection
// again with: -fno-stack-clash-protection
// s390x again with: -mbackchain
// Frames that are dynamic, over-aligned, both at once, and large.
#include <stdint.h>
#include <string.h>

#define APART __attribute__((noinline)) static

static volatile int none = 0, some = 100, many = 70000;
struct Wide { _Alignas(64) long v[9]; };

APART int fill(volatile char* bytes, int count, int with, uintptr_t align) {
  for (int i = 0; i < count; ++i) bytes[i] = with;
  return (uintptr_t)bytes % align == 0;
}
APART int holds(volatile char* bytes, int count, int with) {
  for (int i = 0; i < count; ++i)
    if (bytes[i] != with) return 0;
  return 1;
}
APART long ten(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
  return a + b + c + d + e + f + g * h + i * j + none;
}
APART int wide(struct Wide w) { return fill((char*)w.v, none, 0, 64) && w.v[8] == 8; }

// Stack arguments must not land on the newest allocation.
APART int dynamic(long a, long b, long c, long d, long e, long f, long on_stack) {
  _Alignas(128) char fixed[100];
  char* first = __builtin_alloca(some);
  int good = fill(fixed, 100, 1, 128) & fill(first, some, 2, __BIGGEST_ALIGNMENT__);
  char* second = __builtin_alloca_with_align(many, 256 * 8);
  good &= fill(second, many, 3, 256) & fill(__builtin_alloca(none), 0, 0, __BIGGEST_ALIGNMENT__);
  good &= ten(a, b, c, d, e, f, on_stack, some, some, some) == 21 + 700 + 10000;
  good &= wide((struct Wide){{[8] = some - 92}});
  return good & holds(fixed, 100, 1) & holds(first, some, 2) & holds(second, many, 3);
}

// Without the stack pointer's restoration this would need gigabytes.
APART int scoped(void) {
  int good = 1;
  for (int i = 0; i < 50000; ++i) {
    char bytes[many];
    good &= fill(bytes, 1, i, 8);
  }
  return good;
}

APART int large(void) {
  char below[9000], bytes[700000];
  return fill(below, sizeof below, 4, 1) & fill(bytes, sizeof bytes, 5, 1) & holds(below, sizeof below, 4);
}

APART int leaf(int at) {
  volatile char bytes[200];
  for (int i = 0; i < 200; ++i) bytes[i] = i;
  return bytes[at];
}

APART void* caller_of(void) { return __builtin_return_address(0); }
APART int frames(void) {
  volatile char local = 0;
  return (char*)__builtin_frame_address(0) - (char*)&local < 4096 && (char*)caller_of() - (char*)frames < 4096;
}

int main(void) {
  return !dynamic(some - 99, 2, 3, 4, 5, 6, some - 93) | !scoped() << 1 | !large() << 2 | (leaf(some) != 100) << 3 |
         !frames() << 4;
}
