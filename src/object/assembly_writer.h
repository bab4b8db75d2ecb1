#pragma once

#include <fmt/core.h>

#include <iterator>

#include "object/object_file.h"

namespace tessera::object {

// Whether the assembler reads these characters as one symbol's name, wherever they stand.
bool is_plain_name(std::string_view name);

// Appends a use of the symbol. Operands cannot hold every quoted name, so an odd name is used through a stand-in,
// which the writer declares.
void print_symbol(SymbolId id, std::string_view name, std::string& text);
inline constexpr std::string_view kStandInPrefix = ".Lref";

// As a string, in which any byte can be written.
void print_string(std::string_view bytes, std::string& text);

// Appends "+N", "-N" or nothing.
void print_addend(i64 addend, std::string& text);

struct AssemblyText {
  std::string text;
  std::vector<size_t> atom_starts;  // offsets in the text
};

// Text for GNU as. Each object format has a subclass, with the directives that differ.
class AssemblyWriter {
 public:
  AssemblyText run() &&;

 protected:
  explicit AssemblyWriter(const ObjectFile& file) : file_(file) {}
  ~AssemblyWriter() = default;

  virtual u32 common_alignment(const Symbol& symbol) const = 0;  // as .comm takes it
  // What is to be said of a symbol besides its binding and its value.
  virtual void describe(const Symbol& symbol, std::string_view name) = 0;
  virtual void give_size(std::string_view /*name*/, std::string_view /*size*/) {}
  virtual void enter(SectionId section) = 0;
  virtual void write_code(const Atom& atom) { text_ += atom.text; }
  virtual std::string_view directive_for(const Reloc& reloc) const;

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += '\t';
    fmt::vformat_to(std::back_inserter(text_), format, fmt::make_format_args(args...));
    text_ += '\n';
  }
  std::string used(SymbolId id) const;
  static std::string section_name(std::string_view name);

  const ObjectFile& file_;
  std::string text_;

 private:
  void string_line(std::string_view directive, std::string_view bytes);
  void reserve();
  void declare(SymbolId id);
  void bind(const Symbol& symbol);
  void define_alias(SymbolId id);
  void write_atom(const Atom& atom);
  void write_idents(std::string_view strings);
  void write_data(const Atom& atom);
  void write_padded_leb(const Reloc& reloc);
  void write_stub_distance(const Atom& atom, const Reloc& reloc);
  void write_bytes(const Atom& atom, u64 from, u64 to);

  SectionId current_;
  std::vector<bool> used_ = std::vector<bool>(file_.symbols.size());  // by data
};

}  // namespace tessera::object
