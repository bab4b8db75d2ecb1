#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "ir/graph.h"
#include "ir/module.h"
#include "ir/statement.h"

namespace tessera {

// A module whose function bodies are read on demand. Ill-formed input throws InputError.
class Reader {
 public:
  virtual ~Reader() = default;

  virtual const Module& module() const = 0;
  virtual Module& module() = 0;  // to change it before any function is read
  // Reads and checks one defined function into an empty graph. The function's own debug metadata goes in `kept`.
  // Many threads may call this at once.
  virtual void read_function(SymbolId function, Graph& graph, Arena& kept) const = 0;
  // In bytes of input, so that large functions can be started first.
  virtual size_t function_size(SymbolId function) const = 0;
  // The input's name and a place in it, as a message starts with them.
  virtual std::string place(size_t position) const = 0;
  // Of a function that has been read with no error. Bitcode has none.
  virtual std::vector<Statement> statements(SymbolId /*function*/) const { return {}; }
};

// Gives the data layout string to use, from the module's triple and its own string; either may be empty.
using LayoutChooser = std::function<std::string(std::string_view triple, std::string_view layout)>;

// Tells text from bitcode by the content. `input` must outlive the reader; `name` is for messages.
std::unique_ptr<Reader> open_module(std::string_view input, std::string_view name, const LayoutChooser& choose_layout);

}  // namespace tessera
