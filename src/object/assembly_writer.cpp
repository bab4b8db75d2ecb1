#include "object/assembly_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera::object {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

// As a directive that declares or defines the symbol takes it. Here the assembler knows only two escapes.
std::string declared(std::string_view name) {
  if (is_plain_name(name)) return std::string(name);
  std::string text = "\"";
  for (const char c : name) {
    if (c == '\n' || c == '\r') fail("assembly text cannot hold a symbol name with a line break");
    if (c == '"' || c == '\\') text += '\\';
    text += c;
  }
  return text + '"';
}

}  // namespace

AssemblyText AssemblyWriter::run() && {
  reserve();
  if (!file_.source_name.empty()) string_line(".file", file_.source_name);
  if (!file_.preamble.empty()) line("{}", file_.preamble);
  if (!file_.assembly.empty()) line(".text\n{}", file_.assembly);
  for (const Atom& atom : file_.atoms)
    for (const Reloc& reloc : atom.relocs) used_[reloc.symbol.index] = true;
  for (u32 i = 0; i < file_.symbols.size(); ++i) declare(SymbolId(i));
  std::vector<size_t> starts;
  for (const Atom& atom : file_.atoms) {
    starts.push_back(text_.size());
    write_atom(atom);
  }
  for (u32 i = 0; i < file_.symbols.size(); ++i) define_alias(SymbolId(i));
  return {std::move(text_), std::move(starts)};
}

void AssemblyWriter::string_line(std::string_view directive, std::string_view bytes) {
  text_.append("\t").append(directive).append("\t");
  print_string(bytes, text_);
  text_ += '\n';
}

std::string AssemblyWriter::used(SymbolId id) const {
  std::string text;
  print_symbol(id, file_[id].name, text);
  return text;
}

void AssemblyWriter::reserve() {
  size_t size = 0;
  for (const Atom& atom : file_.atoms) size += atom.text.size() + 4 * atom.bytes.size() + 256;
  text_.reserve(size);
}

void AssemblyWriter::declare(SymbolId id) {
  const Symbol& symbol = file_[id];
  const bool is_defined = symbol.atom || symbol.common_align != 0 || symbol.is_absolute;
  // Only the assembler knows what free text uses, and it drops a weak symbol that nothing does.
  if (!is_defined && !symbol.mentioned && !used_[id.index] && symbol.binding != Symbol::Binding::Weak) return;
  if (!is_plain_name(symbol.name)) line(".weakref\t{}, {}", used(id), declared(symbol.name));
  if (symbol.common_align != 0) line(".comm\t{}, {}, {}", declared(symbol.name), symbol.size, common_alignment(symbol));
  if (!symbol.atom) bind(symbol);
}

void AssemblyWriter::bind(const Symbol& symbol) {
  const std::string name = declared(symbol.name);
  // A stand-in alone would leave an undefined symbol weak.
  if (symbol.binding == Symbol::Binding::Global && (symbol.atom || symbol.is_absolute || !is_plain_name(symbol.name)))
    line(".globl\t{}", name);
  if (symbol.binding == Symbol::Binding::Weak) line(".weak\t{}", name);
  describe(symbol, name);
}

void AssemblyWriter::define_alias(SymbolId id) {
  const Symbol& symbol = file_[id];
  if (symbol.is_absolute) line(".set\t{}, {}", declared(symbol.name), symbol.offset);
  if (!symbol.atom || file_[symbol.atom].symbol == id || symbol.kind == Symbol::Kind::Section) return;
  bind(symbol);
  std::string value = used(file_[symbol.atom].symbol);
  print_addend(symbol.offset, value);
  line(".set\t{}, {}", declared(symbol.name), value);
  if (symbol.size != 0) give_size(declared(symbol.name), std::to_string(symbol.size));
}

std::string AssemblyWriter::section_name(std::string_view name) {
  if (is_plain_name(name)) return std::string(name);
  std::string text;
  print_string(name, text);
  return text;
}

std::string_view AssemblyWriter::directive_for(const Reloc& reloc) const {
  constexpr std::string_view kDirectives[] = {".byte", ".short", ".long", ".quad"};
  return kDirectives[std::countr_zero(reloc.bytes)];
}

void AssemblyWriter::write_atom(const Atom& atom) {
  text_ += '\n';
  if (file_[atom.section].name == ".comment" && !atom.symbol) return write_idents(as_text(atom.bytes));
  if (std::exchange(current_, atom.section) != atom.section) enter(atom.section);
  if (!atom.mode.empty()) line("{}", atom.mode);
  if (atom.align > 1) line(".p2align\t{}", std::countr_zero(atom.align));
  if (atom.symbol) {
    bind(file_[atom.symbol]);
    text_.append(declared(file_[atom.symbol].name)).append(":\n");
  }
  if (atom.text.empty()) write_data(atom);
  write_code(atom);
  if (atom.symbol && file_[atom.symbol].kind != Symbol::Kind::Unknown)
    give_size(declared(file_[atom.symbol].name), ".-" + used(atom.symbol));
}

// The assembler makes this section itself, from the strings that follow its first zero.
void AssemblyWriter::write_idents(std::string_view strings) {
  for (size_t start = 1; start < strings.size(); start = strings.find('\0', start) + 1)
    string_line(".ident", strings.substr(start, strings.find('\0', start) - start));
}

void AssemblyWriter::write_data(const Atom& atom) {
  u64 written = 0;
  for (const Reloc& reloc : atom.relocs) {
    write_bytes(atom, std::exchange(written, reloc.offset + reloc.bytes), reloc.offset);
    if (uses_stub(file_.architecture, reloc)) {
      write_stub_distance(atom, reloc);
      continue;
    }
    if (reloc.is_leb) {
      write_padded_leb(reloc);
      continue;
    }
    if (file_.architecture.data_relocation(reloc.bytes, false) == 0)
      unsupported("no relocation puts the address of '{}' in {} bytes", file_[reloc.symbol].name, reloc.bytes);
    std::string value = used(reloc.symbol);
    if (reloc.minus) value.append("-").append(used(reloc.minus));
    if (reloc.type != 0) value += file_.architecture.facts.tls_offset.second;
    print_addend(reloc.addend, value);
    line("{}\t{}", directive_for(reloc), value);
  }
  write_bytes(atom, written, atom.size);
}

// `.uleb128` would have a size that only the assembler knows.
void AssemblyWriter::write_padded_leb(const Reloc& reloc) {
  if (file_.architecture.facts.hides_code_distances)
    unsupported("split debug information is not supported where this target's code goes through the assembler");
  std::string value = used(reloc.symbol);
  value.append("-").append(used(reloc.minus));
  print_addend(reloc.addend, value);
  for (unsigned i = 0; i < reloc.bytes; ++i)
    line(".byte\t((({})>>{})&127)+{}", value, 7 * i, i + 1 < reloc.bytes ? 128 : 0);
}

// No expression for it suits both GNU's assembler and LLVM's.
void AssemblyWriter::write_stub_distance(const Atom& atom, const Reloc& reloc) {
  const Architecture::Facts& facts = file_.architecture.facts;
  const Symbol& base = file_[reloc.minus];
  if (!base.atom || &file_[base.atom] != &atom)
    unsupported("in text, a distance from another global to '{}' is not supported", file_[reloc.symbol].name);
  const auto addend = static_cast<i64>(reloc.offset + reloc.addend - base.offset);
  std::string value = used(reloc.symbol);
  if (!facts.has_addends_in_place) print_addend(addend, value);
  line(".reloc\t., {}, {}", facts.stub_distance.second, value);
  line(".long\t{}", facts.has_addends_in_place ? addend : 0);
}

void AssemblyWriter::write_bytes(const Atom& atom, u64 from, u64 to) {
  constexpr size_t kLineBytes = 64;
  std::string_view rest = as_text(atom.bytes).substr(0, to);
  rest.remove_prefix(std::min<u64>(from, rest.size()));
  while (true) {
    const size_t first = rest.find_first_not_of('\0');
    if (first == std::string_view::npos) break;
    const size_t count = first >= kLineBytes ? first : rest.find_last_not_of('\0', kLineBytes - 1) + 1;
    if (first >= kLineBytes) {
      line(".zero\t{}", count);
    } else {
      string_line(".ascii", rest.substr(0, count));
    }
    rest.remove_prefix(count);
    from += count;
  }
  if (from < to) line(".zero\t{}", to - from);
}

bool is_plain_name(std::string_view name) {
  if (name.empty() || name == "." || !(is_letter(name[0]) || name[0] == '.')) return false;
  if (name[0] == '.' && is_digit(name[1])) return false;
  return std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '.' || c == '$'; });
}

void print_symbol(SymbolId id, std::string_view name, std::string& text) {
  if (is_plain_name(name)) {
    text += name;
  } else {
    fmt::format_to(std::back_inserter(text), "{}{}", kStandInPrefix, id.index);
  }
}

void print_string(std::string_view bytes, std::string& text) {
  text += '"';
  for (const char c : bytes) {
    const u8 byte = c;
    if (c == '"' || c == '\\') {
      text += {'\\', c};
    } else if (byte >= ' ' && byte <= '~') {
      text += c;
    } else {
      text += {'\\', static_cast<char>('0' + byte / 64), static_cast<char>('0' + byte / 8 % 8),
               static_cast<char>('0' + byte % 8)};
    }
  }
  text += '"';
}

void print_addend(i64 addend, std::string& text) {
  if (addend != 0) fmt::format_to(std::back_inserter(text), "{:+}", addend);
}

}  // namespace tessera::object
