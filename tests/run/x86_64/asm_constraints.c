// Each kind of constraint, and what a statement may and may not share.
typedef int Ints __attribute__((vector_size(16)));
typedef short Shorts __attribute__((vector_size(8)));
register unsigned long stack_pointer __asm__("rsp");

static volatile long five = 5;
static int table[4] = {1, 2, 3, 4};

#define EXPECT(condition) if (!(condition)) return __LINE__

__attribute__((noinline)) static int jumps(long x) {
  long doubled;
  __asm__ goto("lea (%1,%1), %0; cmp $5, %1; je %l2; jb %l3" : "=&r"(doubled) : "r"(x) : "cc" : equal, below);
  return doubled;
equal:
  return -1;
below:
  return -doubled;
}

int main(void) {
  long a = five, b = five + 1, out;
  __asm__("xor %k0, %k0; add %1, %0; add %2, %0" : "=&r"(out) : "r"(a), "r"(b) : "cc");
  EXPECT(out == 11);
  __asm__("xor %%eax, %%eax; xor %%ecx, %%ecx; xor %%ebx, %%ebx; mov %1, %0" : "=r"(out) : "r"(a) : "rax", "ecx", "bl");
  EXPECT(out == 5 && a + b == 11);
  unsigned long low = a, high;
  __asm__("mulq %2" : "+a"(low), "=d"(high) : "rm"(-1L) : "cc");
  EXPECT(low == -5UL && high == 4);
  __asm__("addl %1, %0" : "+m"(table[2]) : "ir"(7));
  __asm__("movl %c1(%2), %k0" : "=r"(out) : "i"(8), "r"(table), "m"(table));
  EXPECT(out == 10);
  unsigned char byte;
  __asm__("movb %h1, %0" : "=Q"(byte) : "Q"(a << 8));
  EXPECT(byte == 5);
  __asm__("and %1, %0" : "=r"(out) : "N"(200), "0"(-1L));
  EXPECT(out == 200);

  _Bool less;
  int equal;
  __asm__("cmp %3, %2" : "=@ccl"(less), "=@ccz"(equal) : "r"(a), "r"(b));
  EXPECT(less && !equal);

  float real = a;
  __asm__("btc $31, %0" : "+r"(real));
  __asm__("addss %0, %0" : "+x"(real));
  __asm__("" : "+g,x"(real));
  EXPECT(real == -10);
  Ints ints = {1, 2, 3, a};
  Shorts shorts = {1, 2, 3, a};
  __asm__("paddd %0, %0; paddw %1, %1" : "+x"(ints), "+x"(shorts));
  __asm__("" : "+g,x"(ints));
  EXPECT(ints[3] == 10 && shorts[3] == 10);

  for (int i = 0; i < 10; ++i) {
    long double root = a * a, scaled;
    double sum;
    __asm__("fsqrt" : "+t"(root));
    __asm__("fyl2x" : "=t"(scaled) : "0"(8.0L), "u"(root) : "st(1)");
    __asm__("fadd %2, %0" : "=t"(sum) : "0"(1.0), "f"(scaled));
    EXPECT(root == 5 && scaled == 15 && sum == 16);
  }
  EXPECT(jumps(five) == -1 && jumps(five - 1) == -8 && jumps(five + 1) == 12);
  volatile char local = 0;
  EXPECT((unsigned long)&local - stack_pointer < 4096);
  return 0;
}
