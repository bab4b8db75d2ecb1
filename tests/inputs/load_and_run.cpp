// Loads objects as the JIT does, and runs the first one's main. It is small enough to build for each target.
// Usage: load_and_run OBJECT...  The program may load the further objects, by their places among the arguments.
#include <fstream>
#include <iterator>

#include "jit/session.h"

namespace {

using tessera::jit::Module;
using tessera::jit::Session;

Session* session;
char** paths;

std::string object(int number) {
  std::ifstream file(paths[number], std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Module* add(int number) { return session->add(object(number)); }
Module* add_both(int one, int other) { return session->add(std::vector<std::string_view>{object(one), object(other)}); }
Module* declare(const char* name, tessera::jit::Address (*define)()) { return session->declare(name, define); }
void* lookup(const char* name) { return session->lookup(name); }
void forget(Module* module) { session->remove(module); }

void* resolve(std::string_view name) {
  if (name == "add") return reinterpret_cast<void*>(add);
  if (name == "add_both") return reinterpret_cast<void*>(add_both);
  if (name == "declare") return reinterpret_cast<void*>(declare);
  if (name == "lookup") return reinterpret_cast<void*>(lookup);
  return name == "forget" ? reinterpret_cast<void*>(forget) : nullptr;
}

}  // namespace

int main(int, char** argv) {
  Session own(resolve, {});
  session = &own;
  paths = argv + 1;
  add(0);
  return reinterpret_cast<int (*)(int, char**)>(lookup("main"))(1, paths);
}
