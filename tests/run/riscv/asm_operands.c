// Each constraint and modifier of inline assembly, and statements with labels and symbols of their own.
static volatile long seed = 5;
long cell = 40;

int main(void) {
  long x = seed, y;
  __asm__("add%i2 %0, %1, %2" : "=r"(y) : "r"(x), "rI"(-2048));
  if (y != -2043) return 1;
  __asm__("add%i2 %0, %z1, %2" : "=r"(y) : "rJ"(0), "rI"(x));
  if (y != 5) return 2;
  __asm__("slli %0, %1, %2" : "=r"(y) : "r"(x), "K"(31));
  if (y != 5L << 31) return 3;
  __asm__("amoadd.d %0, %2, %1" : "=r"(y), "+A"(cell) : "r"(x));
  if (y != 40 || cell != 45) return 4;
  __asm__("ld %0, %1" : "=r"(y) : "m"(cell));
  if (y != 45) return 5;
  double root;
  float half;
  __asm__("fsqrt.d %0, %1" : "=f"(root) : "f"((double)(x * x)));
  __asm__("fmul.s %0, %1, %2" : "=f"(half) : "f"((float)x), "f"(0.5F));
  if (root != 5 || half != 2.5F) return 6;
  register long number __asm__("a7") = 172, result __asm__("a0");  // getpid
  __asm__ volatile("ecall" : "=r"(result) : "r"(number) : "memory", "t1");
  if (result <= 0) return 7;
  __asm__("1: addi %0, %0, -1; bnez %0, 1b" : "+r"(x));
  if (x != 0) return 8;
  __asm__("lla %0, %1" : "=r"(y) : "S"(&cell));
  if (y != (long)&cell) return 9;
  // A statement promises nothing of the bits above a word.
  int word;
  __asm__("li %0, 0x1ffffffff" : "=r"(word));
  if (word != -1) return 10;
  __asm__ goto("bnez %0, %l1" : : "r"(seed) : : taken);
  return 11;
taken:
  return 0;
}
