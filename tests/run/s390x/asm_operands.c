// The constraints and modifiers of inline assembly.
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())

static int counter = 5;
static volatile long seven = 7;

__attribute__((noinline)) static int is_zero(int value) {
  __asm__ goto("ltr %0, %0; jgz %l1" : : "d"(value) : "cc" : zero);
  return 0;
zero:
  return 1;
}

int main(void) {
  __asm__("asi %0, %1" : "+S"(counter) : "K"(-3) : "cc");
  CHECK(counter == 2);
  char from[4] = {1, 2, 3, seven}, to[4];
  __asm__("mvc %O0(4,%R0), %1" : "=Q"(to) : "Q"(from));
  CHECK(to[0] == 1 && to[3] == 7);

  long value;
  __asm__("la %0, %2(%1); agf %0, %3" : "=&r"(value) : "a"(seven), "J"(4095), "m"(counter) : "cc");
  CHECK(value == 4104);

  double real = seven;
  long double wide = seven;
  float narrow = seven;
  __asm__("adbr %0, %0; mxbr %1, %1; sebr %2, %2" : "+f"(real), "+f"(wide), "+f"(narrow) : : "cc");
  CHECK(real == 14 && wide == 49 && narrow == 0);

  int code;
  __asm__("cghi %1, 6" : "=@cc"(code) : "r"(seven));
  CHECK(code == 2);

  int* address;
  __asm__("larl %0, %1" : "=r"(address) : "i"(&counter));
  CHECK(address == &counter);

  register long call __asm__("r1") = 20, process __asm__("r2");
  __asm__ volatile("svc 0" : "=d"(process) : "d"(call) : "memory", "r6", "r13", "r14", "f8");
  CHECK(process > 0 && value == 4104 && real == 14);

  CHECK(is_zero(counter - 2) && !is_zero(seven));
  return 0;
}
