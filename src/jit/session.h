// Loaded modules that can use each other's symbols. Any number of threads may use a session at once.
#pragma once

#include <tsl/robin_map.h>

#include <mutex>

#include "jit/image.h"

namespace tessera::jit {

class Session {
 public:
  struct Module;
  using Compiler = std::function<std::string(std::string_view ir)>;

  // `resolve` may be empty. `compile` makes objects of the little IR that stands in for parts of the C library.
  Session(std::function<void*(const char* name)> resolve, Compiler compile);
  ~Session();

  Module* add(std::string_view object);  // throws Error
  void* lookup(const std::string& name);
  void remove(Module* module);

 private:
  Address find_in_modules(const char* name, Module& user);
  Address find(const char* name, bool only_modules, Module& user);
  void* find_in_process(const char* name) const;
  Address find_thread_local(const std::string& name, Module& user) const;

  const std::function<void*(const char*)> resolve_;
  const Compiler compile_;
  void* const runtime_;         // the C++ library, and with it libm and libgcc
  std::recursive_mutex mutex_;  // since `resolve_` may come back
  tsl::robin_map<Module*, std::shared_ptr<Module>> modules_;
  tsl::robin_map<std::string, std::pair<Address, Module*>> symbols_;
  u64 added_ = 0;
};

}  // namespace tessera::jit
