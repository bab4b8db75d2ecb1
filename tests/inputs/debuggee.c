// What tests/output/debug_test.py looks at in gdb. It breaks at the lines that are marked with a word in capitals.
#include <stdarg.h>

enum colour { kRed = -1, kGreen = 7 };
struct point {
  short x, y;
};
typedef struct shape {
  const char* name;
  struct point corners[2];
  enum colour colour;
  unsigned filled : 1;
  int layer : 5;
  union {
    float radius;
    unsigned bits;
  };
  struct shape* next;
  long (*measure)(const struct shape*, long long, double, signed char);
} shape;

int table[2][3] = {{1, 2, 3}, {4, 5, 6}};
static const int kLimit = -40;
volatile long sink;

__attribute__((noinline)) void observe(long value) { sink += value; }

static inline __attribute__((always_inline)) long side(int from, int to) {
  const long length = to - from;
  observe(length);  // INLINED
  sink = from;
  sink = to;
  return length + from;
}

__attribute__((noinline)) long area(const shape* box, long long scale, double ratio, signed char bias) {
  static int calls = 10;
  long total = side(box->corners[0].x, box->corners[1].x);
  for (int i = 0; i < bias + 5; ++i) {
    const int total_before = (int)total;
    total += i + ++calls;
    observe(total);  // LOOP
    sink = total_before;
  }
  return total + (long)(scale >> 32) + (long)scale + (long)(ratio * 4) + bias + box->layer;
}

__attribute__((noinline)) int sum(int count, ...) {
  int values[count];
  va_list list;
  va_start(list, count);
  for (int i = 0; i < count; ++i) values[i] = va_arg(list, int);
  va_end(list);
  observe((long)values);  // ARRAY
  return values[count - 1] + count;
}

int main(void) {
  shape box = {"box", {{1, 2}, {11, 22}}, kRed, 1, -3, {1.5F}, &box, area};
  const long result = area(&box, 5000000000LL, 2.5, -2);  // CALL
  observe(result + sum(3, 30, 20, 10) + table[1][sink & 1] + kLimit);
  return 0;
}
