// flags: -masm=intel
static long table[4] = {1, 2, 3, 4};
static volatile int which = 2;

int main(void) {
  long sum = 10;
  __asm__("add %0, %1" : "+r"(sum) : "m"(table[which]));
  __asm__("add %0, %1" : "+r"(sum) : "m"(table[3]));
  __asm__("{subq %1, %0|sub %0, %1}" : "+r"(sum) : "i"(17));
  return sum != 0;
}
