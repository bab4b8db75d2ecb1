// A variadic function receives its caller's floats even if it may use none of its own accord.
// flags: -Xclang -no-implicit-float
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char text[64];

__attribute__((noinline)) void say(const char* format, ...) {
  va_list list;
  va_start(list, format);
  vsnprintf(text, sizeof text, format, list);
  va_end(list);
}

int main(void) {
  say("%d %g %g", 7, 0.25, -8.5);
  return strcmp(text, "7 0.25 -8.5") != 0;
}
