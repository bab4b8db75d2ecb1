#include "exercise.h"
#include "read/formats.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string_view input(data, size);
  if (tessera::read::is_bitcode(input)) return -1;  // which keeps it out of the corpus
  tessera::exercise(input);
  return 0;
}
