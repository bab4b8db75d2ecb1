#include "support/error.h"

namespace tessera {

void fail_with(fmt::string_view format, fmt::format_args args) { throw Error(fmt::vformat(format, args)); }

void unsupported_with(fmt::string_view format, fmt::format_args args) { throw Error(fmt::vformat(format, args), true); }

void fail_check(const char* condition, const char* file, int line) {
  const std::string_view path = file;
  fail("internal error: '{}' does not hold ({}:{})", condition, path.substr(path.rfind('/') + 1), line);
}

}  // namespace tessera
