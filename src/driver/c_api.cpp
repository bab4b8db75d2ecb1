// include/tessera.h. No exception gets past these functions.
#include <tessera.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "driver/c_builder.h"
#include "driver/command_line.h"
#include "jit/session.h"
#include "support/error.h"

using namespace tessera;

struct tessera_jit : jit::Session {
  using Session::Session;
};

namespace {

// The byte after the zero is for tessera_is_refusal.
char* for_caller(std::string_view bytes, bool is_refusal = false) noexcept {
  char* copy = static_cast<char*>(std::malloc(bytes.size() + 2));
  if (copy == nullptr) return nullptr;
  copy[bytes.copy(copy, bytes.size())] = 0;
  copy[bytes.size() + 1] = static_cast<char>(is_refusal);
  return copy;
}

// `work` may add to the text that it is given.
template <class Work>
auto guarded(char** message, Work work) -> decltype(work(std::declval<std::string&>())) {
  const auto tell = [message](std::string_view text, bool is_refusal = false) {
    if (message != nullptr) *message = text.empty() ? nullptr : for_caller(text.substr(0, text.find('\0')), is_refusal);
  };
  try {
    std::string text;
    const auto result = work(text);
    tell(text);
    return result;
  } catch (const std::bad_alloc&) {
    tell("out of memory");
  } catch (const Error& error) {
    tell(error.what(), error.is_refusal());
  } catch (const std::exception& error) {
    tell(error.what());
  } catch (...) {
    tell("the resolver threw an exception");
  }
  return nullptr;
}

// Text or bitcode, or a module that was built.
using Input = std::function<std::unique_ptr<Reader>(std::string_view name, const LayoutChooser& choose_layout)>;

Input input_of(const void* ir, size_t size) {
  return std::bind_front(open_module, std::string_view(static_cast<const char*>(ir), size));
}

Input input_of(const tessera_builder* b) { return std::bind_front(open_built, b); }

// `jit` is null for output that is not to be loaded.
std::string compile_with(const Input& input, const char* const* options, tessera_jit* jit, std::string& text) {
  size_t count = 0;
  while (options != nullptr && options[count] != nullptr) ++count;
  CommandLine line = parse_command_line({options, count});
  if (line.action != CommandLine::Action::Compile || line.names_files)
    fail("-o, -split-dwarf-output, -explain, -run, -help and -version are only for the program");
  line.options.for_jit = jit != nullptr;
  if (jit != nullptr && jit->has_declarations())
    line.options.is_replaceable = [jit](std::string_view name) { return jit->is_declared(name); };
  line.options.log = [&text](std::string_view more) { text += more; };
  const std::string name = line.input == "-" ? "<memory>" : line.input;
  Compiled result = compile([&](const LayoutChooser& choose) { return input(name, choose); }, name, line.options);
  for (const std::string& warning : result.warnings) text += fmt::format("{}: warning: {}\n", name, warning);
  return std::move(result.output);
}

const jit::Module& loaded(const tessera_module* module) { return *reinterpret_cast<const jit::Module*>(module); }

void* output_for_caller(const std::string& output, size_t* size) {
  char* copy = for_caller(output);
  if (copy == nullptr) throw std::bad_alloc();
  if (size != nullptr) *size = output.size();
  return copy;
}

}  // namespace

void* tessera_compile(const void* ir, size_t ir_size, const char* const* options, size_t* size, char** message) {
  return guarded(message, [&](std::string& text) {
    return output_for_caller(compile_with(input_of(ir, ir_size), options, nullptr, text), size);
  });
}

void* tessera_compile_built(const tessera_builder* b, const char* const* options, size_t* size, char** message) {
  return guarded(message, [&](std::string& text) {
    return output_for_caller(compile_with(input_of(b), options, nullptr, text), size);
  });
}

void tessera_free(void* memory) { std::free(memory); }

int tessera_is_refusal(const char* message) { return message != nullptr ? message[std::strlen(message) + 1] : 0; }

tessera_jit* tessera_jit_new(tessera_resolver resolver, void* context, char** message) {
  return guarded(message, [&](std::string&) {
    return new tessera_jit([=](const char* name) { return resolver != nullptr ? resolver(context, name) : nullptr; },
                           compile_for_jit);
  });
}

tessera_module* tessera_jit_add(tessera_jit* jit, const void* ir, size_t ir_size, const char* const* options,
                                char** message) {
  return guarded(message, [&](std::string& text) {
    return reinterpret_cast<tessera_module*>(jit->add(compile_with(input_of(ir, ir_size), options, jit, text)));
  });
}

tessera_module* tessera_jit_add_built(tessera_jit* jit, const tessera_builder* b, const char* const* options,
                                      char** message) {
  return guarded(message, [&](std::string& text) {
    if (jit == nullptr) fail("there is no JIT");
    return reinterpret_cast<tessera_module*>(jit->add(compile_with(input_of(b), options, jit, text)));
  });
}

tessera_module* tessera_jit_add_group(tessera_jit* jit, const tessera_source* sources, size_t count, char** message) {
  return guarded(message, [&](std::string& text) {
    std::vector<std::string> objects;
    for (const tessera_source& source : std::span(sources, count))
      objects.push_back(compile_with(input_of(source.ir, source.ir_size), source.options, jit, text));
    return reinterpret_cast<tessera_module*>(jit->add(std::vector<std::string_view>(objects.begin(), objects.end())));
  });
}

tessera_module* tessera_jit_declare(tessera_jit* jit, const char* name, tessera_definer definer, void* context,
                                    char** message) {
  return guarded(message, [&](std::string&) {
    if (name == nullptr || *name == 0) fail("a declared function needs a name");
    return reinterpret_cast<tessera_module*>(jit->declare(name, [=, name = std::string(name)] {
      return reinterpret_cast<jit::Address>(definer != nullptr ? definer(context, name.c_str()) : nullptr);
    }));
  });
}

void* tessera_jit_lookup(tessera_jit* jit, const char* name) {
  return guarded(nullptr, [&](std::string&) { return jit->lookup(name); });
}

size_t tessera_jit_size(tessera_jit* jit, const char* name) { return jit->size_of(name); }

void tessera_jit_remove(tessera_jit* jit, tessera_module* module) {
  jit->remove(reinterpret_cast<jit::Module*>(module));
}

void tessera_jit_free(tessera_jit* jit) { delete jit; }

static_assert(unsigned{TESSERA_GDB} == jit::kGdb && unsigned{TESSERA_PERF} == jit::kPerf);
void tessera_jit_show_to(tessera_jit* jit, unsigned tools) { jit->add_tools(tools); }

const char* tessera_module_function(const tessera_module* module, size_t index, void** code, size_t* size) {
  const jit::Definition* const function = loaded(module).function(index);
  if (function == nullptr) return nullptr;
  if (code != nullptr) *code = jit::pointer(function->address);
  if (size != nullptr) *size = function->bytes;
  return function->name.c_str();
}

const void* tessera_module_stack_maps(const tessera_module* module, size_t source, size_t* size) {
  const jit::Extent section = loaded(module).stack_maps(source);
  if (size != nullptr) *size = section.bytes;
  return jit::pointer(section.start);
}

void* tessera_module_patch(tessera_module* module, void* code, const void* bytes, size_t size, char** message) {
  return guarded(message, [&](std::string&) {
    loaded(module).patch(reinterpret_cast<jit::Address>(code), {static_cast<const char*>(bytes), size});
    return code;
  });
}
