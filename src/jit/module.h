// What is added and removed as one, and how long it lives.
//
// A module is held by its session and by the modules that use it. Those are always later ones, so there is no cycle:
// objects that use each other are one module, and a declaration does not hold its bodies. Once nothing holds it, only
// thread-local objects that are still to be destroyed keep it in memory.
#pragma once

#include <atomic>
#include <forward_list>
#include <memory>
#include <string_view>
#include <vector>

#include "jit/declaration.h"
#include "jit/image.h"

namespace tessera::jit {

// Its address is its __dso_handle, under which its destructors are registered. They thus run at exit too.
class Module : public std::enable_shared_from_this<Module> {
 public:
  struct Body {
    Declaration* declaration;  // of a module that this one uses
    const Definition* definition;
  };

  ~Module();

  void use(Module& other);
  void* handle();
  void add_destructors(const std::vector<Address>& functions);
  // Stands in for __cxa_thread_atexit.
  static int at_thread_exit(void (*destructor)(void*), void* object, Module* module);

  // Destroys this thread's thread-local objects, and then runs the destructors.
  void finish();
  // Gives up one hold. With the last, it runs what can be run already. `module` is freed when its last copy is.
  static void let_go(const std::shared_ptr<Module>& module);
  void remove_bodies();

  const Definition* function(size_t index) const;           // or null
  Extent stack_maps(size_t object) const;                   // or nothing
  void patch(Address place, std::string_view bytes) const;  // throws Error

  std::forward_list<Image> images;      // in the order of the objects
  std::vector<Definition> definitions;  // the functions first; they never move once it is linked
  std::forward_list<Body> bodies;
  std::unique_ptr<Declaration> declaration;  // if it is one; its name is then the only definition
  u64 number = 0;

 private:
  void destroy_thread_objects();
  void run_destructors();

  std::vector<std::shared_ptr<Module>> uses_;
  std::forward_list<std::vector<Address>> destructors_;
  std::atomic<u32> holds_ = 1;
  std::atomic<u32> thread_objects_ = 0;
  bool has_handlers_ = false;  // perhaps
};

}  // namespace tessera::jit
