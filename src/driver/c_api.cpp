// include/tessera.h. No exception gets past these functions.
#include <tessera.h>

#include <cstdlib>
#include <cstring>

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

std::string compile_with(const void* ir, size_t size, const char* const* options, bool for_jit, std::string& text) {
  size_t count = 0;
  while (options != nullptr && options[count] != nullptr) ++count;
  CommandLine line = parse_command_line({options, count});
  if (line.action != CommandLine::Action::Compile || line.names_files)
    fail("-o, -split-dwarf-output, -explain, -run, -help and -version are only for the program");
  line.options.for_jit = for_jit;
  line.options.log = [&text](std::string_view more) { text += more; };
  const std::string name = line.input == "-" ? "<memory>" : line.input;
  Compiled result = compile({static_cast<const char*>(ir), size}, name, line.options);
  for (const std::string& warning : result.warnings) text += fmt::format("{}: warning: {}\n", name, warning);
  return std::move(result.output);
}

}  // namespace

void* tessera_compile(const void* ir, size_t ir_size, const char* const* options, size_t* size, char** message) {
  return guarded(message, [&](std::string& text) -> void* {
    const std::string output = compile_with(ir, ir_size, options, false, text);
    char* copy = for_caller(output);
    if (copy == nullptr) throw std::bad_alloc();
    if (size != nullptr) *size = output.size();
    return copy;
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
    return reinterpret_cast<tessera_module*>(jit->add(compile_with(ir, ir_size, options, true, text)));
  });
}

void* tessera_jit_lookup(tessera_jit* jit, const char* name) {
  return guarded(nullptr, [&](std::string&) { return jit->lookup(name); });
}

void tessera_jit_remove(tessera_jit* jit, tessera_module* module) {
  jit->remove(reinterpret_cast<jit::Session::Module*>(module));
}

void tessera_jit_free(tessera_jit* jit) { delete jit; }
