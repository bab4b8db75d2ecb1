// A 64-bit operand in a named register has its high word in the next, and may be an output beside labels.
__attribute__((noinline)) long long step(long long x, int leaves) {
  __asm__ goto("addl $1, %%eax; adcl $0, %%edx; testl %1, %1; jne %l[out]" : "+A"(x) : "r"(leaves) : "cc" : out);
  return x;
out:
  return -x;
}

__attribute__((noinline)) long long kept(long long x, int leaves) {
  __asm__ goto("incl %0; testl %1, %1; jne %l[out]" : "+r"(x) : "a"(leaves) : "cc" : out);
  return x;
out:
  return -x;
}

int main(void) {
  register unsigned long long pair __asm__("edx") = 0x100000002;
  __asm__ volatile("xchgl %%edx, %%ecx" : "+r"(pair));
  const unsigned long long swapped = pair;
  return swapped != 0x200000001 || step(0xffffffff, 0) != 0x100000000 || step(0x1ffffffff, 1) != -0x200000000 ||
         kept(0x500000001, 0) != 0x500000002 || kept(0x500000001, 1) != -0x500000002;
}
