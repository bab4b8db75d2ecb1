// A frame that is both realigned and dynamic, beside code that takes the registers which could point into it.
// x86_64 flags: -mcx16
// again with: -fstack-protector-strong
#include <stdint.h>

#define APART __attribute__((noinline))
#define FRAME                                  \
  _Alignas(64) volatile int fixed[2] = {7, 8}; \
  volatile char grown[count];                  \
  grown[0] = 1
#define IS_INTACT (fixed[0] == 7 && fixed[1] == 8 && grown[0] == 1 && opaque(fixed) % 64 == 0)

#if defined __x86_64__
#define WIPE "xorl %%ebx, %%ebx; xorl %%r12d, %%r12d; xorl %%r13d, %%r13d; xorl %%r14d, %%r14d; xorl %%r15d, %%r15d"
#define SAVED "rbx", "r12", "r13", "r14", "r15"
typedef unsigned __int128 Pair;
#elif defined __i386__
#define WIPE "xorl %%ebx, %%ebx; xorl %%esi, %%esi; xorl %%edi, %%edi"
#define SAVED "ebx", "esi", "edi"
typedef uint64_t Pair;
#elif defined __aarch64__
#define WIPE "mov x19, #0; mov x25, #0; mov x26, #0; mov x27, #0; mov x28, #0"
#define SAVED "x19", "x25", "x26", "x27", "x28"
typedef unsigned __int128 Pair;
#elif defined __arm__
#define WIPE "movs r4, #0; mov r5, r4; mov r6, r4; mov r8, r4; mov r10, r4"
#define SAVED "r4", "r5", "r6", "r8", "r10"
typedef uint64_t Pair;
#elif defined __riscv
#define WIPE "li s1, 0; li s9, 0; li s10, 0; li s11, 0"
#define SAVED "s1", "s9", "s10", "s11"
typedef uint64_t Pair;
#else
#define WIPE "lghi %%r7, 0; lghi %%r8, 0; lghi %%r9, 0; lghi %%r10, 0; lghi %%r13, 0"
#define SAVED "r7", "r8", "r9", "r10", "r13"
typedef unsigned __int128 Pair;
#endif

static volatile int count = 10;
static _Alignas(16) Pair cells[2] = {5, 5};

APART static uintptr_t opaque(volatile void* pointer) {
  __asm__("" : "+r"(pointer));
  return (uintptr_t)pointer;
}

APART static int exchanges(void) {
  FRAME;
  return __sync_bool_compare_and_swap(&cells[count - 9], 5, 6) && IS_INTACT;
}

APART static int wipes(void) {
  FRAME;
  __asm__ volatile(WIPE : "+m"(fixed[1]) : : SAVED, "cc");
  return IS_INTACT;
}

#if defined __x86_64__ || defined __i386__
APART static int moves_strings(void) {
  FRAME;
  int copy = 0;
  volatile void *from = fixed, *to = &copy;
  unsigned long bytes = sizeof copy;
  __asm__ volatile("rep movsb" : "+S"(from), "+D"(to), "+c"(bytes) : "b"(0) : "memory");
  return copy == 7 && IS_INTACT;
}

// It has no way to do without a base pointer.
APART __attribute__((force_align_arg_pointer)) static int is_entered_unaligned(void) {
  FRAME;
  return __sync_bool_compare_and_swap(&cells[count - 10], 5, 6) && IS_INTACT;
}
#endif

#ifdef __x86_64__
APART __attribute__((preserve_none)) void keeps_nothing(int a, int b, int c, int d) {
  __asm__ volatile(WIPE : : "r"(a + b + c + d) : SAVED, "cc");
}
#else
APART void keeps_nothing(int a, int b, int c, int d) { __asm__ volatile("" : : "r"(a + b + c + d)); }
#endif

APART static int calls(void) {
  FRAME;
  keeps_nothing(count, count, count, count);
  return IS_INTACT;
}

int main(void) {
#if defined __x86_64__ || defined __i386__
  if (!moves_strings() || !is_entered_unaligned()) return 1;
#endif
  return !exchanges() ? 2 : !wipes() ? 3 : !calls() ? 4 : 0;
}
