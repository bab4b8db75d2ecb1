// tessera-cc -O2 hello.c -o hello
#include <stdio.h>

int main(void) {
  puts("Hello from Tessera");
  return 0;
}
