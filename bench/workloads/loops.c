/* Small hot loops, each of a kind that a code generator can get badly wrong. The argument is the amount of work. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
enum { SIDE = 48, COUNT = SIDE * SIDE, TURNS = 1500 };

static double left[COUNT], right[COUNT], product[COUNT];
static uint32_t words[COUNT], counts[256];
static unsigned char text[COUNT];

APART void multiply(double* restrict out, const double* a, const double* b, int side) {
  for (int i = 0; i < side; ++i)
    for (int j = 0; j < side; ++j) {
      double sum = 0;
      for (int k = 0; k < side; ++k) sum += a[i * side + k] * b[k * side + j];
      out[i * side + j] = sum;
    }
}

APART double clamped_filter(const double* in, int count) {
  double state = 0;
  for (int i = 0; i < count; ++i) {
    state = state * 0.5 + in[i];
    if (state > 1e6) state = 0;
  }
  return state;
}

APART uint32_t checksum(const unsigned char* in, int count) {
  uint32_t crc = ~0U;
  for (int i = 0; i < count; ++i) {
    crc ^= in[i];
    for (int bit = 0; bit < 8; ++bit) crc = crc & 1 ? crc >> 1 ^ 0xEDB88320 : crc >> 1;
  }
  return crc;
}

APART void histogram(uint32_t* restrict out, const unsigned char* in, int count) {
  for (int i = 0; i < count; ++i) ++out[in[i]];
}

APART uint32_t divide_long_number(uint32_t* digits, int count) {
  uint64_t rest = 0;
  for (int i = count; i-- > 0; rest %= 1000000007) {
    rest = rest << 32 | digits[i];
    digits[i] ^= (uint32_t)(rest / 1000000007);
  }
  return (uint32_t)rest;
}

APART int edit_distance(const unsigned char* a, const unsigned char* b, int length) {
  int row[SIDE + 1];
  for (int j = 0; j <= length; ++j) row[j] = j;
  for (int i = 1; i <= length; ++i) {
    int diagonal = row[0]++;
    for (int j = 1; j <= length; ++j) {
      const int gap = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]), change = diagonal + (a[i - 1] != b[j - 1]);
      diagonal = row[j];
      row[j] = gap < change ? gap : change;
    }
  }
  return row[length];
}

int main(int argc, char** argv) {
  uint32_t seed = 1, total = 0;
  for (int i = 0; i < COUNT; ++i) {
    words[i] = seed = seed * 1664525 + 1013904223;
    text[i] = seed >> 24;
    left[i] = seed >> 28;
    right[i] = seed >> 20 & 15;
  }
  for (int turn = TURNS * atoi(argv[argc - 1]); turn > 0; --turn) {
    if (turn % 8 == 0) multiply(product, left, right, SIDE);
    histogram(counts, text, COUNT);
    total += (uint32_t)clamped_filter(product, COUNT) + checksum(text, COUNT / 2) + divide_long_number(words, COUNT) +
             edit_distance(text, text + turn % SIDE, SIDE) + counts[turn % 256];
  }
  printf("%u\n", total);
}
