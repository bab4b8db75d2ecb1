#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace tessera {

// Anything that stops a compilation. The driver adds the input's name, and the function's where there is one.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An error whose text already starts with its place in the input.
class InputError : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void fail_with(fmt::string_view format, fmt::format_args args);
[[noreturn]] void fail_check(const char* condition, const char* file, int line);

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  fail_with(format, fmt::make_format_args(args...));
}

}  // namespace tessera

// An invariant of the compiler's own. It holds in release builds too, since an error is better than wrong code.
#define TESSERA_CHECK(condition) \
  (__builtin_expect(static_cast<bool>(condition), 1) ? void() : ::tessera::fail_check(#condition, __FILE__, __LINE__))
