// An overflow of an array meets the guard before any scalar.
// flags: -fstack-protector-strong
// again with: -fno-omit-frame-pointer
#include <stdint.h>

__attribute__((noinline)) uintptr_t address(void* pointer) {
  __asm__ volatile("" : "+r"(pointer) : : "memory");
  return (uintptr_t)pointer;
}

int main(void) {
  long before;
  char small[2];
  struct {
    int count;
    char text[24];
  } record;
  char large[16];
  struct {
    long a, b, c, d, e, f;
  } plain;
  long after;
  const uintptr_t lowest = address(small);
  if (address(&before) > lowest || address(&after) > lowest || address(&plain) > lowest) return 1;
  return address(&record) < lowest || address(large) < lowest ? 2 : 0;
}
