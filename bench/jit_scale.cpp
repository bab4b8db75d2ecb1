// Measures what many modules cost in the JIT, and prints rows of a Markdown table. Usage: jit_scale live|cycles COUNT
#include <tessera.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>

namespace {

using Function = int(int (*)(int), int);

// The function calls its first argument, so it has a frame to unwind.
tessera_module* add(tessera_jit* jit, const std::string& name, const std::string& globals, const std::string& step) {
  const std::string ir = globals + "\ndefine i32 @" + name + "(ptr %f, i32 %x) {\n%y = call i32 %f(i32 %x)\n" + step +
                         "\n%r = add i32 %y, %step\nret i32 %r }";
  char* message = nullptr;
  tessera_module* module = tessera_jit_add(jit, ir.data(), ir.size(), nullptr, &message);
  if (module == nullptr) throw std::runtime_error(message);
  return module;
}

Function* find(tessera_jit* jit, const std::string& name) {
  return reinterpret_cast<Function*>(tessera_jit_lookup(jit, name.c_str()));
}

void expect(Function* function, int result) {
  if (function([](int x) { return x; }, 1) != result) throw std::runtime_error("a wrong result");
}

long resident_bytes() {
  long size = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

long count_mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

[[gnu::noinline]] int throws(int x) { throw x; }
[[gnu::noinline]] int in_host(int (*function)(int), int x) { return function(x) + 1; }

// The best of many short rounds, in CPU time.
double microseconds_to_throw(Function* through) {
  constexpr int kRounds = 100, kThrows = 1000;
  double best = 1e9;
  for (int round = 0; round < kRounds; ++round) {
    const std::clock_t start = std::clock();
    for (int i = 0; i < kThrows; ++i) {
      try {
        through(throws, i);
      } catch (int) {
      }
    }
    best = std::min(best, 1e6 * (std::clock() - start) / CLOCKS_PER_SEC / kThrows);
  }
  return best;
}

void measure_live(long count) {
  const auto name = [](long i) { return "f" + std::to_string(i); };
  const double usual = microseconds_to_throw(in_host);
  tessera_jit* jit = tessera_jit_new(nullptr, nullptr, nullptr);
  const auto add_numbered = [&](long i) { add(jit, name(i), "", "%step = add i32 0, " + std::to_string(i)); };
  add_numbered(0);
  const double through_one = microseconds_to_throw(find(jit, name(0)));
  const long before = resident_bytes(), mappings = count_mappings();
  long code = 0;
  for (long i = 1; i <= count; ++i) add_numbered(i);
  for (long i = 1; i <= count; ++i) {
    expect(find(jit, name(i)), i + 1);
    code += tessera_jit_size(jit, name(i).c_str());
  }
  const long more = resident_bytes() - before;
  std::printf("| Memory for each of %ld live modules, beyond its %ld bytes of code | %ld bytes |\n", count,
              code / count, (more - code) / count);
  std::printf("| Mappings for all of them | %ld |\n", count_mappings() - mappings);
  std::printf("| A throw in the host, with no JIT and with all of them | %.2f and %.2f µs |\n", usual,
              microseconds_to_throw(in_host));
  std::printf("| A throw through a JIT frame, with one module and with all | %.2f and %.2f µs |\n", through_one,
              microseconds_to_throw(find(jit, name(count / 2))));
}

void measure_cycles(long count) {
  tessera_jit* jit = tessera_jit_new(nullptr, nullptr, nullptr);
  const long few = count / 100;
  long early = resident_bytes();
  for (long i = 1; i <= count; ++i) {
    tessera_module* module = add(jit, "f", "@t = thread_local global [256 x i32] zeroinitializer",
                                 "%step = atomicrmw add ptr @t, i32 1 monotonic");
    for (const int result : {1, 2}) expect(find(jit, "f"), result);
    tessera_jit_remove(jit, module);
    if (i == few) early = resident_bytes();
  }
  std::printf("| Memory after %ld and %ld cycles of add, call and remove | %ld and %ld KB |\n", few, count,
              early / 1024, resident_bytes() / 1024);
}

}  // namespace

int main(int, char** argv) {
  const long count = std::atol(argv[2]);
  if (argv[1] == std::string("live"))
    measure_live(count);
  else
    measure_cycles(count);
}
