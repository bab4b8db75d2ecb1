#include "jit/module.h"

#include <cxxabi.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "support/error.h"

namespace tessera::jit {
namespace {

struct ThreadObject {
  void (*destructor)(void*);
  void* object;
  std::shared_ptr<Module> module;
};

// Still to be destroyed by this thread, the last one first. The C library's own list would keep them to the end.
thread_local std::vector<ThreadObject>* own_objects = nullptr;

// Modules that the outermost destructor on this thread has yet to let go, so that a long chain takes no stack.
thread_local std::vector<std::shared_ptr<Module>>* modules_to_let_go = nullptr;

}  // namespace

Module::~Module() {
  run_destructors();
  remove_bodies();
  if (modules_to_let_go != nullptr) {
    std::ranges::move(uses_, std::back_inserter(*modules_to_let_go));
    return;
  }
  modules_to_let_go = &uses_;
  while (!uses_.empty()) {
    const std::shared_ptr<Module> used = std::move(uses_.back());
    uses_.pop_back();
    let_go(used);
  }
  modules_to_let_go = nullptr;
}

void Module::use(Module& other) {
  if (!uses_.empty() && uses_.back().get() == &other) return;
  uses_.push_back(other.shared_from_this());
  ++other.holds_;
}

void* Module::handle() {
  has_handlers_ = true;
  return this;
}

void Module::add_destructors(const std::vector<Address>& functions) {
  if (functions.empty()) return;
  const auto run = [](void* list) {
    for (const Address function : *static_cast<std::vector<Address>*>(list)) reinterpret_cast<void (*)()>(function)();
  };
  abi::__cxa_atexit(run, &destructors_.emplace_front(functions), handle());
}

// The C library walks all the handlers of the process for this.
void Module::run_destructors() {
  if (has_handlers_) abi::__cxa_finalize(this);
}

int Module::at_thread_exit(void (*destructor)(void*), void* object, Module* module) {
  auto owner = module->weak_from_this().lock();
  if (!owner) return 0;
  if (own_objects == nullptr) {
    const auto destroy_all = [](void*) {
      while (!own_objects->empty()) {
        const ThreadObject last = std::move(own_objects->back());
        own_objects->pop_back();
        last.destructor(last.object);
        --last.module->thread_objects_;
      }
      delete std::exchange(own_objects, nullptr);
    };
    static char in_this_file;
    if (const int status = abi::__cxa_thread_atexit(destroy_all, nullptr, &in_this_file)) return status;
    own_objects = new std::vector<ThreadObject>;
  }
  own_objects->push_back({destructor, object, std::move(owner)});
  ++module->thread_objects_;
  return 0;
}

// A destructor may make further objects, so each is looked for afresh.
void Module::destroy_thread_objects() {
  while (thread_objects_ != 0 && own_objects != nullptr) {
    const auto found = std::find_if(own_objects->rbegin(), own_objects->rend(),
                                    [this](const ThreadObject& each) { return each.module.get() == this; });
    if (found == own_objects->rend()) return;
    const ThreadObject last = std::move(*found);
    own_objects->erase(std::prev(found.base()));
    last.destructor(last.object);
    --thread_objects_;
  }
}

void Module::finish() {
  destroy_thread_objects();
  if (thread_objects_ == 0) run_destructors();
}

void Module::let_go(const std::shared_ptr<Module>& module) {
  if (--module->holds_ != 0) return;
  module->finish();
  module->destroy_thread_objects();  // any that its destructors made
}

void Module::remove_bodies() {
  for (const Body& body : bodies) body.declaration->remove_body(*body.definition);
  bodies.clear();
}

const Definition* Module::function(size_t index) const {
  return index < definitions.size() && definitions[index].is_function ? &definitions[index] : nullptr;
}

Extent Module::stack_maps(size_t object) const {
  for (const Image& image : images)
    if (object-- == 0) return image.stack_maps;
  return {};
}

void Module::patch(Address place, std::string_view bytes) const {
  for (const Image& image : images) {
    const Extent code = image.memory[kCode];
    if (place - code.start < code.bytes && bytes.size() <= code.end() - place)
      return image.memory.patch_code(place, bytes);
  }
  fail("the bytes to patch are not within the module's code");
}

}  // namespace tessera::jit
