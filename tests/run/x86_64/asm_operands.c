// Statements that the assembler encodes one by one, and whose bytes and relocations join the function's.
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())

static int counter = 5;
static _Thread_local int own = 7;
__attribute__((used)) static int twice(int value) { return 2 * value; }

__attribute__((noinline)) static int is_zero(int value) {
  __asm__ goto("testl %0, %0; jz %l1" : : "r"(value) : "cc" : zero);
  return 0;
zero:
  return 1;
}

// The statement's size decides whether the loop's branches reach.
__attribute__((noinline)) static int long_loop(int rounds) {
  int sum = 0;
  for (int i = 0; i < rounds; ++i) __asm__ volatile(".rept 100; incl %0; .endr" : "+r"(sum));
  return sum;
}

__attribute__((noinline)) static unsigned long aligned_place(void) {
  unsigned long place;
  __asm__ volatile("nop; .p2align 6");
  __asm__ volatile("1: leaq 1b(%%rip), %0" : "=r"(place));
  return place;
}

int main(void) {
  __asm__("addl %1, %0" : "+m"(counter) : "i"(3));
  CHECK(counter == 8);
  __asm__("incl %0" : "+m"(own));
  CHECK(own == 8);

  unsigned short swapped = 0x1234;
  __asm__("xchgb %b0, %h0" : "+Q"(swapped));
  CHECK(swapped == 0x3412);

  int (*function)(int);
  __asm__("leaq %P1(%%rip), %0" : "=r"(function) : "i"(twice));
  CHECK(function(4) == 8);
  __asm__("leaq twice(%%rip), %0" : "=r"(function));
  CHECK(function(5) == 10);

  long (*undeclared)(long);
  __asm__("movq labs@GOTPCREL(%%rip), %0" : "=r"(undeclared));
  CHECK(undeclared(-3) == 3);

  int steps = 0, left = 4;
  __asm__(".Lagain%=: incl %0; decl %1; jnz .Lagain%=" : "+r"(steps), "+r"(left));
  __asm__("{addl $2, %0|add %0, 2}" : "+r"(steps));
  CHECK(steps == 6);

  CHECK(is_zero(0) && !is_zero(counter));
  CHECK(long_loop(counter) == 800);
  CHECK(aligned_place() % 64 < 16);
  return 0;
}
