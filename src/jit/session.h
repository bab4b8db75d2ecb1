// Loaded modules that can use each other's symbols. Any number of threads may use a session at once.
#pragma once

#include <tsl/robin_map.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "jit/module.h"
#include "jit/process.h"

namespace tessera::jit {

// Whatever adds something throws Error.
class Session {
 public:
  using Module = jit::Module;
  using Compiler = std::function<std::string(std::string_view ir)>;

  // `resolve` may be empty. `compile` makes objects of the little IR that stands in for parts of the C library.
  Session(std::function<void*(const char* name)> resolve, Compiler compile);
  ~Session();

  // Later modules are shown to these too.
  void add_tools(unsigned tools) { tools_ |= tools & (kGdb | kPerf); }

  Module* add(std::string_view object) { return add({&object, 1}); }
  // The objects may use each other's symbols.
  Module* add(std::span<const std::string_view> objects);
  // Each later definition of the name becomes its body.
  Module* declare(const std::string& name, Declaration::Definer define);
  void remove(Module* module);

  void* lookup(std::string_view name);
  size_t size_of(std::string_view name);
  bool has_declarations() const { return declarations_ != 0; }
  bool is_declared(std::string_view name);

 private:
  struct Owned {
    const Definition* definition;
    Module* module;
  };
  using Siblings = tsl::robin_map<std::string_view, const Definition*>;

  Address find_in_modules(std::string_view name, Module& user);
  Address find(const char* name, bool only_modules, Module& user, const Siblings& siblings);
  Address load_at_exit(Module& user);
  void publish(const std::shared_ptr<Module>& module, const Siblings& siblings);
  void forget(Module& module);

  const std::function<void*(const char*)> resolve_;
  const Compiler compile_;
  const Process process_;
  std::atomic<unsigned> tools_;
  std::atomic<size_t> declarations_ = 0;
  std::recursive_mutex mutex_;  // since `resolve_` may come back
  std::unordered_map<Module*, std::shared_ptr<Module>> modules_;
  tsl::robin_map<std::string_view, Owned> symbols_;
  u64 added_ = 0;
};

}  // namespace tessera::jit
