// A Q register is two D registers, even on a CPU without NEON.
// thumb1 left out: it has no NEON
__attribute__((noinline)) double kept(double a, double b) {
  __asm__ volatile("vmov d0, %0, %0; vmov d1, %0, %0" : : "r"(0) : "q0");
  return a + b;
}

int main(void) {
  volatile double one = 1, two = 2;
  return kept(one, two) != 3;
}
