#include "jit/session.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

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

// Among objects that are added together, as for a linker: a strong definition, or else the first weak one.
tsl::robin_map<std::string_view, const Definition*> choose_definitions(const std::vector<Definition>& definitions) {
  tsl::robin_map<std::string_view, const Definition*> chosen;
  for (const Definition& definition : definitions) {
    if (!definition.is_shared) continue;
    const Definition*& best = chosen[definition.name];
    if (best != nullptr && !best->is_weak && !definition.is_weak)
      fail("the symbol '{}' is defined by another module", definition.name);
    if (best == nullptr || !definition.is_weak) best = &definition;
  }
  return chosen;
}

void construct(Module& module, const std::vector<Loader>& loaders) {
  for (const Loader& loader : loaders)
    for (Gate* ifunc : loader.ifuncs)
      if (!ifunc->is_open()) ifunc->ask();
  char* no_arguments[] = {nullptr};
  for (const Loader& loader : loaders) {
    module.add_destructors(loader.destructors);
    for (const Address function : loader.constructors)
      reinterpret_cast<void (*)(int, char**, char**)>(function)(0, no_arguments, environ);
  }
  for (const Module::Body& body : module.bodies) body.declaration->set_ready(*body.definition);
}

}  // namespace

Session::Session(std::function<void*(const char*)> resolve, Compiler compile)
    : resolve_(std::move(resolve)), compile_(std::move(compile)), tools_(tools_in_environment()) {}

Session::~Session() {
  const auto last_first = [this] {
    std::vector<std::pair<u64, std::shared_ptr<Module>>> order;
    for (const auto& [module, owner] : modules_) order.emplace_back(module->number, owner);
    std::ranges::sort(order, std::greater());
    return order;
  };
  // An early module's destructors may call a later one through a declaration, so all run before any code goes.
  if (has_declarations())
    for (const auto& [number, module] : last_first()) module->finish();
  while (!modules_.empty())
    for (auto& [number, module] : last_first()) remove(std::exchange(module, nullptr).get());
}

Address Session::find_in_modules(std::string_view name, Module& user) {
  const auto found = symbols_.find(name);
  if (found == symbols_.end()) return 0;
  user.use(*found->second.module);
  return found->second.definition->address;
}

Address Session::load_at_exit(Module& user) {
  const std::string object = compile_(kAtExit);
  auto last = user.images.begin();
  while (std::next(last) != user.images.end()) ++last;
  Loader loader(object, *user.images.emplace_after(last));
  loader.link([&](const char* needed, bool) { return find(needed, false, user, {}); });
  std::vector<Definition> definitions;
  loader.list_definitions(definitions);
  return std::ranges::find(definitions, "atexit", &Definition::name)->address;
}

Address Session::find(const char* c_name, bool only_modules, Module& user, const Siblings& siblings) {
  const std::string_view name = c_name;
  if (const Address found = find_in_modules(name, user)) return found;
  if (const auto found = siblings.find(name); found != siblings.end()) return found->second->address;
  if (only_modules) return 0;
  if (name.starts_with(kThreadPrefix)) {
    const auto variable = process_.find_thread_local(c_name + kThreadPrefix.size());
    return variable ? reinterpret_cast<Address>(&user.images.front().thread_variables.emplace_front(*variable)) : 0;
  }
  if (name == "__dso_handle") return reinterpret_cast<Address>(user.handle());
  if (name == "__cxa_thread_atexit" || name == "__cxa_thread_atexit_impl")
    return reinterpret_cast<Address>(Module::at_thread_exit);
  if (resolve_) {
    void* const given = resolve_(c_name);
    if (const Address added = find_in_modules(name, user)) return added;
    if (given != nullptr) return reinterpret_cast<Address>(given);
  }
  return name == "atexit" ? load_at_exit(user) : process_.find(c_name);
}

// Nothing shows if it throws.
void Session::publish(const std::shared_ptr<Module>& module, const Siblings& siblings) {
  try {
    for (const Definition& definition : module->definitions) {
      if (!definition.is_shared || (!siblings.empty() && siblings.at(definition.name) != &definition)) continue;
      const auto [found, is_new] = symbols_.insert({definition.name, {&definition, module.get()}});
      if (is_new) continue;
      Module& owner = *found->second.module;
      if (owner.declaration && !module->declaration && definition.is_function) {
        module->use(owner);
        module->bodies.push_front({owner.declaration.get(), &definition});
      } else if (!definition.is_weak || owner.declaration) {
        fail("the symbol '{}' is {}", definition.name,
             owner.declaration ? "already declared as a function" : "defined by another module");
      }
    }
    for (const Module::Body& body : module->bodies) body.declaration->add_body(*body.definition);
    module->number = added_++;
    modules_.emplace(module.get(), module);
  } catch (...) {
    forget(*module);
    throw;
  }
}

void Session::forget(Module& module) {
  for (const Definition& definition : module.definitions) {
    const auto found = definition.is_shared ? symbols_.find(definition.name) : symbols_.end();
    if (found != symbols_.end() && found->second.definition == &definition) symbols_.erase(found);
  }
}

Module* Session::add(std::span<const std::string_view> objects) {
  const auto module = std::make_shared<Module>();
  std::vector<Loader> loaders;
  loaders.reserve(objects.size());
  auto image = module->images.before_begin();
  for (const std::string_view object : objects) {
    image = module->images.emplace_after(image);
    loaders.emplace_back(object, *image).list_definitions(module->definitions);
  }
  if (!std::ranges::is_partitioned(module->definitions, &Definition::is_function))
    std::ranges::stable_partition(module->definitions, &Definition::is_function);
  const Siblings siblings = objects.size() > 1 ? choose_definitions(module->definitions) : Siblings();
  {
    const std::lock_guard lock(mutex_);
    for (Loader& loader : loaders) {
      loader.link([&](const char* name, bool only_modules) { return find(name, only_modules, *module, siblings); });
      loader.tell(tools_);
    }
    publish(module, siblings);
  }
  try {
    construct(*module, loaders);
    return module.get();
  } catch (...) {  // the exception's own code may be the module's, so that must outlive it
  }
  remove(module.get());
  fail("a constructor threw an exception");
}

Module* Session::declare(const std::string& name, Declaration::Definer define) {
  const auto module = std::make_shared<Module>();
  Memory& memory = module->images.emplace_front().memory;
  module->declaration = std::make_unique<Declaration>(memory, std::move(define));
  module->definitions.push_back({name, memory[kCode].start, kGateCodeBytes, true, true, false});
  if ((tools_ & kPerf) != 0) {
    PerfMap map;
    map.add(memory[kCode], name + "@plt");
    memory.keep_addresses();
    map.write();
  }
  const std::lock_guard lock(mutex_);
  publish(module, {});
  ++declarations_;
  return module.get();
}

void Session::remove(Module* module) {
  std::shared_ptr<Module> kept;
  {
    const std::lock_guard lock(mutex_);
    const auto found = modules_.find(module);
    if (found == modules_.end()) return;
    kept = std::move(found->second);
    modules_.erase(found);
    forget(*module);
    if (module->declaration) --declarations_;
  }
  Module::let_go(kept);  // its destructors may call its own bodies
  module->remove_bodies();
}

void* Session::lookup(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto found = symbols_.find(name);
  return found == symbols_.end() ? nullptr : pointer(found->second.definition->address);
}

size_t Session::size_of(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto found = symbols_.find(name);
  if (found == symbols_.end()) return 0;
  const auto& [definition, module] = found->second;
  return module->declaration ? module->declaration->body_bytes() : definition->bytes;
}

bool Session::is_declared(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto found = symbols_.find(name);
  return found != symbols_.end() && found->second.module->declaration != nullptr;
}

}  // namespace tessera::jit
