// Catches, clean-ups and filters, with values that live across the calls that throw.
// flags: -std=c++14 -w
// again with: -Os -ffunction-sections
// again with: -fPIC -fno-omit-frame-pointer
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <vector>

#define APART __attribute__((noinline))
#define EXPECT(holds) ((holds) ? void() : std::exit(__LINE__))

namespace {

int destroyed;
volatile int one = 1;

struct Counted {
  ~Counted() { destroyed += weight; }
  int weight;
};
struct Triple {
  long a, b, c;
};

APART int maybe(int what) {
  if (what == 1) throw 7;
  if (what == 2) throw std::out_of_range("two");
  if (what == 3) throw 2.5;
  return what;
}
APART bool as_bool(int what) { return maybe(what) != 0; }
APART long long as_wide(int what) { return maybe(what) * 0x100000001LL; }
APART long double as_extended(int what) { return maybe(what) + 0.5L; }
APART Triple as_triple(int what) { return {maybe(what), 2, 3}; }

APART int choose(int what) {
  try {
    const Counted first{1};
    maybe(what - 10);
    const Counted second{10};
    return maybe(what);
  } catch (int thrown) {
    return 100 + thrown;
  } catch (const std::logic_error& error) {
    return error.what()[0];
  } catch (...) {
    return -1;
  }
}

// More values than there are registers that a call keeps.
APART double keep_many(int n) {
  int a = n, b = 2 * n, c = 3 * n, d = 5 * n, e = 7 * n, f = 11 * n, g = 13 * n, h = 17 * n;
  double x = n, y = 0.5 * n;
  for (int i = 0; i < 6; i++) {
    try {
      a += b ^ i, c += d ^ i, x += y;
      e += maybe(i);
      f += g ^ a, y += 1;
      h += maybe(5 - i);
    } catch (...) {
      b += c, g += h, d += f;
    }
  }
  return a + b + c + d + e + f + g + h + x + y;
}

APART double keep_many_plainly(int n) {
  int a = n, b = 2 * n, c = 3 * n, d = 5 * n, e = 7 * n, f = 11 * n, g = 13 * n, h = 17 * n;
  double x = n, y = 0.5 * n;
  for (int i = 0; i < 6; i++) {
    a += b ^ i, c += d ^ i, x += y;
    if (i == 0 || i > 3) e += i, f += g ^ a, y += 1;
    if (i == 0 || i == 5)
      h += 5 - i;
    else
      b += c, g += h, d += f;
  }
  return a + b + c + d + e + f + g + h + x + y;
}

APART int in_odd_frame(int size) {
  alignas(64) volatile int aligned = 40;
  volatile char* bytes = static_cast<char*>(__builtin_alloca(size));
  bytes[0] = 2;
  try {
    maybe(size);
  } catch (int) {
    return aligned + bytes[0];
  }
  return 0;
}

APART void promise(int what) throw(int, std::logic_error) { maybe(what); }

}  // namespace

int main() {
  EXPECT(choose(5 * one) == 5 && destroyed == 11);
  EXPECT(choose(one) == 107 && destroyed == 22);
  EXPECT(choose(12 * one) == 't' && destroyed == 23);
  EXPECT(choose(3 * one) == -1);
  EXPECT(keep_many(one) == keep_many_plainly(one));
  EXPECT(in_odd_frame(one) == 42);
  try {
    EXPECT(as_bool(4 * one) && !as_bool(0 * one) && as_wide(5 * one) == 0x500000005);
    EXPECT(as_extended(4 * one) == 4.5L && as_triple(6 * one).a == 6);
    // The library's frames lie between the throw and the catch.
    int pair[] = {2, 1};
    std::qsort(pair, 2, sizeof(int), [](const void*, const void*) { return maybe(one); });
    EXPECT(false);
  } catch (int) {
  }
  try {
    (void)std::vector<int>().at(one);
    EXPECT(false);
  } catch (const std::out_of_range&) {
  }
  std::set_unexpected([] { throw 9; });
  for (const int what : {1, 3}) {
    try {
      promise(what * one);
      EXPECT(false);
    } catch (int thrown) {
      EXPECT(thrown == (what == 1 ? 7 : 9));
    }
  }
  return 0;
}
