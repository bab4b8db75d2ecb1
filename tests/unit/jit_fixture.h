// A JIT for tests of the C interface, and small modules for it.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <tessera.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

using Words = std::vector<const char*>;

inline std::string take(char* message) {
  const std::unique_ptr<char, void (*)(void*)> owner(message, tessera_free);
  return message != nullptr ? message : "";
}

inline std::string returning(std::string_view name, int value) {
  return fmt::format("define i32 @{}() {{ ret i32 {} }}\n", name, value);
}

inline std::string calling(std::string_view name, std::string_view callee) {
  return fmt::format("declare i32 @{1}()\ndefine i32 @{0}() {{ %r = call i32 @{1}()\n ret i32 %r }}\n", name, callee);
}

class Jit : public testing::Test {
 protected:
  ~Jit() override { tessera_jit_free(jit); }

  tessera_module* add(const std::string& ir) { return tessera_jit_add(jit, ir.data(), ir.size(), nullptr, nullptr); }
  int call(const std::string& name) { return reinterpret_cast<int (*)()>(tessera_jit_lookup(jit, name.c_str()))(); }

  std::string refusal(const std::string& ir) {
    char* message = nullptr;
    EXPECT_EQ(tessera_jit_add(jit, ir.data(), ir.size(), nullptr, &message), nullptr);
    return take(message);
  }

  static void note(int event) { events.push_back(event); }
  static int throws() { throw 5; }

  static void* resolve(void* test, const char* c_name) {
    const std::string_view name = c_name;
    if (name == "late") static_cast<Jit*>(test)->add(returning("late", 9));
    if (name == "variable") return &variable;
    return name == "note"     ? reinterpret_cast<void*>(note)
           : name == "throws" ? reinterpret_cast<void*>(throws)
                              : nullptr;
  }

  static inline std::vector<int> events;
  static inline int variable = 40;
  tessera_jit* jit = tessera_jit_new(resolve, this, nullptr);
};
