// Copies and fills of each small size touch their own bytes and no others.
#include <stdlib.h>

enum { kRoom = 400, kStart = 67 };
static unsigned char buffer[kRoom], other[kRoom];
static volatile unsigned char filling = 0xa7;

static unsigned char before(int at) { return at * 7 + 1; }

__attribute__((noinline)) static void reset(void) {
  for (volatile int i = 0; i < kRoom; ++i) buffer[i] = before(i), other[i] = before(i + 100);
}

// The bytes from kStart on come from `distance` further on, or else are `byte`.
__attribute__((noinline)) static void expect(int size, int distance, int byte) {
  for (int i = 0; i < kRoom; ++i) {
    const int inside = i >= kStart && i < kStart + size;
    if (buffer[i] != (!inside ? before(i) : distance != 0 ? before(i + distance) : byte)) abort();
  }
  reset();
}

#define CHECK(size)                                                                  \
  __builtin_memcpy(buffer + kStart, other + kStart + 1, size), expect(size, 101, 0); \
  __builtin_memcpy_inline(buffer + kStart, other + kStart, size), expect(size, 100, 0); \
  __builtin_memmove(buffer + kStart, buffer + kStart + 3, size), expect(size, 3, 0); \
  __builtin_memmove(buffer + kStart, buffer + kStart - 5, size), expect(size, -5, 0); \
  __builtin_memset(buffer + kStart, 0, size), expect(size, 0, 0);                    \
  __builtin_memset(buffer + kStart, 0x81, size), expect(size, 0, 0x81);              \
  __builtin_memset(buffer + kStart, filling, size), expect(size, 0, 0xa7);           \
  __builtin_memset_inline(buffer + kStart, filling, size), expect(size, 0, 0xa7);
#define CHECK4(size) CHECK(size) CHECK(size + 1) CHECK(size + 2) CHECK(size + 3)

__attribute__((minsize)) static void in_little_code(void) { CHECK(24) CHECK(65) CHECK(300) }

int main(void) {
  reset();
  CHECK4(0) CHECK4(4) CHECK4(8) CHECK4(12) CHECK4(16) CHECK4(22) CHECK4(30) CHECK(47) CHECK4(126) CHECK4(255)
  in_little_code();
  return 0;
}
