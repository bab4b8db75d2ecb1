// For saturation_test.py: prints whether each function sets NEON's saturation flag, on each of some seeded operands.
// With an argument, the registers and the bytes that follow each operand are filled with what would saturate.
#include <stdio.h>
#include <string.h>

enum { kSlotBytes = 64, kMostOperands = 3, kTrials = 48, kSaturationBit = 27 };

extern const struct Entry {
  const char* name;
  void (*call)(char* slots);
  char sizes[kMostOperands];
} entries[];

#ifdef __aarch64__
#define WRITE_FLAGS "msr fpsr, %0"
#define READ_FLAGS "mrs %0, fpsr"
#define FILL_REGISTERS ".irp n, 0, 1, 2, 3, 4, 5, 6, 7; ldr q\\n, [%0]; .endr"
#else
#define WRITE_FLAGS "vmsr fpscr, %0"
#define READ_FLAGS "vmrs %0, fpscr"
#define FILL_REGISTERS ".fpu neon; .irp n, 8, 9, 10, 11, 12, 13, 14, 15; vld1.8 {q\\n}, [%0]; .endr"
#endif

static unsigned random_below(unsigned limit) {
  static unsigned state = 1;
  state = state * 1103515245 + 12345;
  return (state >> 16) % limit;
}

// The greatest or the least number of some width, or all ones.
static void fill_with_extremes(char* bytes, int count) {
  const unsigned width = 1 << random_below(4), kind = random_below(3);
  for (int i = 0; i < count; ++i) bytes[i] = (kind == 0 ? 0 : 0xff) ^ (kind < 2 && (i + 1) % width == 0 ? 0x80 : 0);
}

int main(int count, char** arguments) {
  _Alignas(16) char slots[kMostOperands + 1][kSlotBytes];
  for (const struct Entry* entry = entries; entry->name != NULL; ++entry) {
    printf("%s ", entry->name);
    for (int trial = 0; trial < kTrials; ++trial) {
      for (int i = 0; i <= kMostOperands; ++i) {
        fill_with_extremes(slots[i], kSlotBytes);
        if (count == 1) memset(slots[i], 0, kSlotBytes);
        if (i == 0) continue;
        memset(slots[i], 0, entry->sizes[i - 1]);
        slots[i][0] = random_below(4);
        if (trial % 2 != 0) fill_with_extremes(slots[i], entry->sizes[i - 1]);
      }
      unsigned long flags = 0;
      __asm__ volatile(FILL_REGISTERS : : "r"(slots[0]) : "memory");
      __asm__ volatile(WRITE_FLAGS : : "r"(flags) : "memory");
      entry->call(slots[0]);
      __asm__ volatile(READ_FLAGS : "=r"(flags) : : "memory");
      putchar('0' + (flags >> kSaturationBit & 1));
    }
    putchar('\n');
  }
  return 0;
}
