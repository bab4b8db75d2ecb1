#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace tessera {

// Anything that stops a compilation. The driver adds the input's name, and the function's where there is one.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& text, bool is_refusal = false) : runtime_error(text), is_refusal_(is_refusal) {}

  // Whether the input may well be sound, and asks for what Tessera cannot do. Another code generator may be tried then.
  bool is_refusal() const { return is_refusal_; }

 private:
  bool is_refusal_;
};

// An error whose text already starts with its place in the input.
class InputError : public Error {
 public:
  using Error::Error;
};

[[noreturn, gnu::cold]] void fail_with(fmt::string_view format, fmt::format_args args);
[[noreturn, gnu::cold]] void unsupported_with(fmt::string_view format, fmt::format_args args);
[[noreturn, gnu::cold]] void fail_check(const char* condition, const char* file, int line);

template <class... Args>
[[noreturn, gnu::cold]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  fail_with(format, fmt::make_format_args(args...));
}

// Throws a refusal.
template <class... Args>
[[noreturn, gnu::cold]] void unsupported(fmt::format_string<Args...> format, Args&&... args) {
  unsupported_with(format, fmt::make_format_args(args...));
}

}  // namespace tessera

// An invariant of the compiler's own. It holds in release builds too, since an error is better than wrong code.
#define TESSERA_CHECK(condition) \
  (__builtin_expect(static_cast<bool>(condition), 1) ? void() : ::tessera::fail_check(#condition, __FILE__, __LINE__))
