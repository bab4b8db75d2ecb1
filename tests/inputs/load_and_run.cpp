// Loads an object as the JIT does, and runs its main. It is small enough to build for each target.
#include <fstream>
#include <iterator>

#include "jit/session.h"

int main(int, char** argv) {
  std::ifstream file(argv[1], std::ios::binary);
  tessera::jit::Session session({}, {});
  session.add(std::string(std::istreambuf_iterator<char>(file), {}));
  return reinterpret_cast<int (*)(int, char**)>(session.lookup("main"))(1, argv + 1);
}
