// Writes the object that the JIT would load, so that it can be made here and loaded on another target.
// Usage: compile_for_jit INPUT OUTPUT
#include "driver/compile.h"
#include "support/files.h"

int main(int, char** argv) {
  using namespace tessera;
  write_file(argv[2], compile_for_jit(InputFile(argv[1]).bytes()));
}
