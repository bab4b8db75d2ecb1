// va_arg expects a vector at a multiple of its size, even on a CPU that passes it as words.
// flags: -Wno-psabi
// again with: -msse2
#include <stdarg.h>

#define CHECK(bytes)                                                                     \
  typedef int Vector##bytes __attribute__((vector_size(bytes)));                         \
  __attribute__((noinline)) int take##bytes(int skipped, ...) {                          \
    va_list list;                                                                        \
    va_start(list, skipped);                                                             \
    while (skipped-- > 0) va_arg(list, int);                                             \
    const Vector##bytes vector = va_arg(list, Vector##bytes);                            \
    const int last = va_arg(list, int);                                                  \
    va_end(list);                                                                        \
    return vector[0] != 1 || vector[1] != 2 || last != 9;                                \
  }                                                                                      \
  int check##bytes(void) {                                                               \
    const Vector##bytes vector = {1, 2};                                                 \
    return take##bytes(0, vector, 9) | take##bytes(1, 0, vector, 9) | take##bytes(4, 0, 0, 0, 0, vector, 9); \
  }
CHECK(16)
CHECK(32)
CHECK(64)

int main(void) { return check16() | check32() << 1 | check64() << 2; }
