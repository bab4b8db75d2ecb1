#include "jit/session.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "support/error.h"

namespace tessera::jit {
namespace {

// The C library has this only in the part that is linked into each program, where it knows whose it is.
constexpr std::string_view kAtExit = R"(
@__dso_handle = external global i8
declare i32 @__cxa_atexit(ptr, ptr, ptr)
define i32 @atexit(ptr %function) {
  %status = call i32 @__cxa_atexit(ptr %function, ptr null, ptr @__dso_handle)
  ret i32 %status
})";

}  // namespace

// Its address is its __dso_handle, under which its destructors are registered. They thus run at exit too.
struct Session::Module : std::enable_shared_from_this<Module> {
  std::vector<std::shared_ptr<Module>> uses;
  Image image, at_exit;
  std::vector<KnownTable> tables;
  std::list<ThreadVariable> host_variables;
  u64 number = 0;

  void construct() {
    const auto destruct = [](void* module) {
      for (const Address function : static_cast<Module*>(module)->image.destructors)
        reinterpret_cast<void (*)()>(function)();
    };
    if (!image.destructors.empty()) abi::__cxa_atexit(destruct, this, this);
    char* no_arguments[] = {nullptr};
    for (const Address function : image.constructors)
      reinterpret_cast<void (*)(int, char**, char**)>(function)(0, no_arguments, environ);
  }

  // Stands in for __cxa_thread_atexit, so that the module stays until its thread-local objects are destroyed.
  static int at_thread_exit(void (*destructor)(void*), void* object, Module* module) {
    auto owner = module->weak_from_this().lock();
    if (!owner) return 0;
    using Call = std::function<void()>;
    const auto run = [](void* call) { (*std::unique_ptr<Call>(static_cast<Call*>(call)))(); };
    static char in_this_file;
    return abi::__cxa_thread_atexit(run, new Call([=, owner = std::move(owner)] { destructor(object); }),
                                    &in_this_file);
  }

  ~Module() { abi::__cxa_finalize(this); }
};

Session::Session(std::function<void*(const char*)> resolve, Compiler compile)
    : resolve_(std::move(resolve)),
      compile_(std::move(compile)),
      runtime_(dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NODELETE)) {
  if (runtime_ == nullptr) fail("libstdc++.so.6 cannot be loaded");
}

Session::~Session() {
  std::vector<std::pair<u64, Module*>> order;
  for (const auto& [module, owner] : modules_) order.emplace_back(module->number, module);
  std::ranges::sort(order, std::greater());
  for (const auto& [number, module] : order) remove(module);
  dlclose(runtime_);
}

void* Session::find_in_process(const char* name) const {
  void* found = dlsym(RTLD_DEFAULT, name);
  return found != nullptr ? found : dlsym(runtime_, name);
}

Address Session::find_thread_local(const std::string& name, Module& user) const {
  for (void* library : {static_cast<void*>(RTLD_DEFAULT), runtime_}) {
    const void* copy = dlsym(library, name.c_str());
    Dl_info file;
    if (copy != nullptr && dladdr(copy, &file) == 0)  // any other symbol lies within a file
      return reinterpret_cast<Address>(&user.host_variables.emplace_back(ThreadVariable{nullptr, 0, library, name}));
  }
  return 0;
}

Address Session::find_in_modules(const char* name, Module& user) {
  const auto found = symbols_.find(name);
  if (found == symbols_.end()) return 0;
  const std::shared_ptr<Module>& owner = modules_.at(found->second.second);
  if (std::ranges::find(user.uses, owner) == user.uses.end()) user.uses.push_back(owner);
  return found->second.first;
}

Address Session::find(const char* name, bool only_modules, Module& user) {
  if (const Address found = find_in_modules(name, user); found != 0 || only_modules) return found;
  if (std::string_view(name).starts_with(kThreadPrefix)) return find_thread_local(name + kThreadPrefix.size(), user);
  if (name == std::string_view("__dso_handle")) return reinterpret_cast<Address>(&user);
  if (name == std::string_view("__cxa_thread_atexit") || name == std::string_view("__cxa_thread_atexit_impl"))
    return reinterpret_cast<Address>(Module::at_thread_exit);
  void* given = resolve_ ? resolve_(name) : nullptr;
  if (const Address added = find_in_modules(name, user)) return added;
  if (given != nullptr) return reinterpret_cast<Address>(given);
  if (name != std::string_view("atexit")) return reinterpret_cast<Address>(find_in_process(name));
  user.at_exit = load(compile_(kAtExit), [&](const char* needed, bool) { return find(needed, false, user); });
  return user.at_exit.exports.front().second;
}

Session::Module* Session::add(std::string_view object) {
  const auto module = std::make_shared<Module>();
  {
    const std::lock_guard lock(mutex_);
    module->image = load(object, [&](const char* name, bool only) { return find(name, only, *module); });
    for (const auto& [name, address] : module->image.exports)
      if (symbols_.contains(name)) fail("the symbol '{}' is defined by another module", name);
    if (module->image.frames != 0 && host().machine != EM_ARM)
      module->tables.push_back(add_frames(module->image.frames));
    for (const ExceptionIndex& index : module->image.indexes) module->tables.push_back(add_index(index));
    module->number = added_++;
    modules_.emplace(module.get(), module);
    for (const auto& [name, address] : module->image.exports) symbols_.emplace(name, std::pair(address, module.get()));
  }
  try {
    module->construct();
    return module.get();
  } catch (...) {  // the exception's own code may be the module's, so that must outlive it
    remove(module.get());
  }
  fail("a constructor threw an exception");
}

void* Session::lookup(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto found = symbols_.find(name);
  return found == symbols_.end() ? nullptr : reinterpret_cast<void*>(found->second.first);
}

void Session::remove(Module* module) {
  std::shared_ptr<Module> kept;  // so that its destructors run after the lock is free
  const std::lock_guard lock(mutex_);
  const auto found = modules_.find(module);
  if (found == modules_.end()) return;
  kept = found->second;
  modules_.erase(found);
  for (const auto& [name, address] : module->image.exports) symbols_.erase(name);
}

}  // namespace tessera::jit
