// A 64-bit output of a statement with labels holds on each way out of it.
// thumb1 left out: the text is for the wider instruction sets
__attribute__((noinline)) long long step(long long x, int leaves) {
  __asm__ goto("adds %Q0, %Q0, #1; adc %R0, %R0, #0; cmp %1, #0; bne %l[out]"
               : "+r"(x)
               : "r"(leaves)
               : "cc", "r2"
               : out);
  return x;
out:
  return -x;
}

int main(void) { return step(0xffffffff, 0) != 0x100000000 || step(0x1ffffffff, 1) != -0x200000000; }
