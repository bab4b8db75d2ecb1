// The flags, which go by way of the stack, and the pointer of a shadow stack.
#include <x86intrin.h>

// A leaf would otherwise keep its variables where the flags are pushed.
__attribute__((noinline)) static int flags_spare_variables(void) {
  volatile long kept[4] = {1, 2, 3, 4};
  const unsigned long identifies = 1 << 21, before = __readeflags();
  __writeeflags(before ^ identifies);
  const unsigned long after = __readeflags();
  __writeeflags(before);
  return ((before ^ after) & identifies) != 0 && kept[0] + kept[1] + kept[2] + kept[3] == 10;
}

// Where there is no shadow stack, the operand stays as it is.
__attribute__((noinline, target("shstk"))) static int shadow_stack_is_absent(void) {
  return _rdsspd(0x12345678) == 0x12345678 && _get_ssp() == 0;
}

int main(void) { return !flags_spare_variables() || !shadow_stack_is_absent(); }
