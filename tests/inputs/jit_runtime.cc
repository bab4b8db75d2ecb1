// A program that uses the loader as a runtime would, under load_and_run. Each value of PART is one object.
#include <initializer_list>
#if PART == 0
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>
#endif

#define CHECK(condition) ((condition) ? void() : (std::printf("line %d failed\n", __LINE__), std::exit(1)))

using Lanes = int __attribute__((vector_size(16)));
using Mixed = double(int, long, int, long, int, long, int, long, int, float, double, float, double, double, double,
                     double, double, double, Lanes);

extern "C" {
void* add(int part);
void* add_both(int part, int other);
void* declare(const char* name, void* (*define)());
void* lookup(const char* name);
void forget(void* module);

Mixed mixed;
int version(), even(int), odd(int), through(void (*)());
extern int cleanups;

#if PART == 1
double mixed(int a, long b, int c, long d, int e, long f, int g, long h, int i, float j, double k, float l, double m,
             double n, double o, double p, double q, double r, Lanes lanes) {
  double sum = 0;
  for (const double each : {double(a),
                            double(b),
                            double(c),
                            double(d),
                            double(e),
                            double(f),
                            double(g),
                            double(h),
                            double(i),
                            double(j),
                            k,
                            double(l),
                            m,
                            n,
                            o,
                            p,
                            q,
                            r,
                            double(lanes[0]),
                            double(lanes[3])})
    sum = 2 * sum + each;
  return sum;
}
#elif PART == 2
int version() { return 1; }
#elif PART == 3
int version() { return 2; }
#elif PART == 4
int even(int n) { return n == 0 ? 1 : odd(n - 1); }
#elif PART == 5
int odd(int n) { return n == 0 ? 0 : even(n - 1); }
#elif PART == 6
static thread_local int calls;
int through(void (*function)()) {
  struct Guard {
    ~Guard() { cleanups += ++calls; }
  } guard;
  function();
  return 0;
}
#else
int cleanups;

static int resolved;
static int nine() { return 9; }
void* choose() { return ++resolved, reinterpret_cast<void*>(nine); }
int chosen() __attribute__((ifunc("choose")));
#endif
}

#if PART == 0
template <class Function>
static Function* find(const char* name) {
  return reinterpret_cast<Function*>(lookup(name));
}

static bool throws(void (*function)()) {
  try {
    function();
  } catch (int) {
    return true;
  }
  return false;
}

static double call_mixed(Mixed* function, int x) {
  return function(x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7, x + 8, x + 9, x + 10, x + 11, x + 12, x + 13, x + 14,
                  x + 15, x + 16, x + 17, x + 18, Lanes{x + 19, 0, 0, x + 20});
}

static void first_calls() {
  static void* body;
  declare("mixed", []() -> void* {
    if (body != nullptr) throw 1;
    body = add(1);
    call_mixed(find<Mixed>("mixed"), 100);  // which overwrites every argument's register
    return nullptr;
  });
  CHECK(call_mixed(find<Mixed>("mixed"), 0) == 2097130);
  CHECK(call_mixed(find<Mixed>("mixed"), 0) == 2097130);
  forget(body);
  CHECK(throws([] { call_mixed(find<Mixed>("mixed"), 0); }));
}

// Meanwhile modules come and go on the pages that the other thread runs and unwinds.
static void replacement() {
  declare("version", nullptr);
  add(2);
  std::thread other([version = find<int()>("version")] {
    while (version() == 1) CHECK(throws([] { throw 1; }));
  });
  for (int round = 1; round <= 20; ++round) {
    void* const module = add(6);
    CHECK(throws([] { find<int(void (*)())>("through")([] { throw 1; }); }));
    CHECK(cleanups == round);
    forget(module);
    void* const pair = round % 2 == 0 ? add_both(4, 5) : add_both(5, 4);
    CHECK(find<int(int)>("even")(round) == 1 - round % 2);
    if (round < 20) forget(pair);
  }
  void* const second = add(3);
  other.join();
  CHECK(find<int()>("version")() == 2);
  forget(second);
  CHECK(find<int()>("version")() == 1);
}

int main() {
  first_calls();
  replacement();
  CHECK(resolved == 1 && chosen() == 9 && find<int()>("chosen")() == 9 && resolved == 1);
  struct Wide {
    int words[8];
  };
  static std::atomic<Wide> wide{Wide{{1, 2}}};  // which libatomic serves
  CHECK(wide.exchange({{3, 4}}).words[1] == 2 && wide.load().words[1] == 4);
  std::puts("done");
}
#endif
