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

std::string type_name(Section::Kind kind) {
  if (const u32 number = numbered_type(kind)) return fmt::format("{:#x}", number);
  constexpr std::string_view kNames[] = {"progbits",   "nobits",        "note",    "init_array",
                                         "fini_array", "preinit_array", "progbits"};
  return std::string(kNames[static_cast<u8>(kind)]);
}

class AssemblyWriter {
 public:
  explicit AssemblyWriter(const ObjectFile& file) : file_(file), is_coff_(file.architecture.facts.is_coff) {}

  AssemblyText run() && {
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

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += '\t';
    fmt::vformat_to(std::back_inserter(text_), format, fmt::make_format_args(args...));
    text_ += '\n';
  }

  void string_line(std::string_view directive, std::string_view bytes) {
    text_.append("\t").append(directive).append("\t");
    print_string(bytes, text_);
    text_ += '\n';
  }

  std::string used(SymbolId id) const {
    std::string text;
    print_symbol(id, file_[id].name, text);
    return text;
  }

  void reserve() {
    size_t size = 0;
    for (const Atom& atom : file_.atoms) size += atom.text.size() + 4 * atom.bytes.size() + 256;
    text_.reserve(size);
  }

  void declare(SymbolId id) {
    const Symbol& symbol = file_[id];
    const bool is_defined = symbol.atom || symbol.common_align != 0 || symbol.is_absolute;
    // Only the assembler knows what free text uses, and it drops a weak symbol that nothing does.
    if (!is_defined && !symbol.mentioned && !used_[id.index] && symbol.binding != Symbol::Binding::Weak) return;
    if (!is_plain_name(symbol.name)) line(".weakref\t{}, {}", used(id), declared(symbol.name));
    if (symbol.common_align != 0)
      line(".comm\t{}, {}, {}", declared(symbol.name), symbol.size,
           is_coff_ ? std::countr_zero(symbol.common_align) : symbol.common_align);
    if (!symbol.atom) describe(symbol);
  }

  void describe(const Symbol& symbol) {
    constexpr std::string_view kTypes[] = {"", "function", "object", "tls_object", "gnu_indirect_function"};
    const std::string name = declared(symbol.name);
    // A stand-in alone would leave an undefined symbol weak.
    if (symbol.binding == Symbol::Binding::Global && (symbol.atom || symbol.is_absolute || !is_plain_name(symbol.name)))
      line(".globl\t{}", name);
    if (symbol.binding == Symbol::Binding::Weak) line(".weak\t{}", name);
    if (is_coff_ && symbol.kind == Symbol::Kind::Function)
      line(".def\t{}; .scl {}; .type 32; .endef", name, symbol.is_local() ? 3 : 2);
    if (is_coff_) return;
    if (symbol.visibility == Symbol::Visibility::Hidden) line(".hidden\t{}", name);
    if (symbol.visibility == Symbol::Visibility::Protected) line(".protected\t{}", name);
    if (symbol.atom && symbol.kind != Symbol::Kind::Unknown)
      line(".type\t{}, %{}", name, kTypes[static_cast<u8>(symbol.kind)]);
  }

  void define_alias(SymbolId id) {
    const Symbol& symbol = file_[id];
    if (symbol.is_absolute) line(".set\t{}, {}", declared(symbol.name), symbol.offset);
    if (!symbol.atom || file_[symbol.atom].symbol == id || symbol.kind == Symbol::Kind::Section) return;
    describe(symbol);
    std::string value = used(file_[symbol.atom].symbol);
    print_addend(symbol.offset, value);
    line(".set\t{}, {}", declared(symbol.name), value);
    if (symbol.size != 0 && !is_coff_) line(".size\t{}, {}", declared(symbol.name), symbol.size);
  }

  void print_section_name(std::string_view name) {
    if (is_plain_name(name)) {
      text_ += name;
    } else {
      print_string(name, text_);
    }
  }

  void enter(SectionId id) {
    constexpr std::pair<Section::Flags, char> kLetters[] = {
        {Section::kAllocated, 'a'}, {Section::kWritable, 'w'}, {Section::kExecutable, 'x'},
        {Section::kMergeable, 'M'}, {Section::kStrings, 'S'},  {Section::kThreadLocal, 'T'},
        {Section::kRetained, 'R'},  {Section::kExcluded, 'e'},
    };
    if (std::exchange(current_, id) == id) return;
    const Section& section = file_[id];
    if (is_coff_ && !section.group && section.name == ".text") return line(".text");
    text_ += "\t.section\t";
    print_section_name(section.name);
    if (is_coff_) return describe_coff(section);
    text_ += ",\"";
    for (const auto& [flag, letter] : kLetters)
      if (section.has(flag)) text_ += letter;
    if (section.kept_with) text_ += 'o';
    text_.append(section.group ? "G\",%" : "\",%").append(type_name(section.kind));
    if (section.has(Section::kMergeable)) text_ += fmt::format(",{}", section.entry_size);
    if (section.kept_with) {
      const SymbolId symbol = *section.kept_with;
      text_.append(",").append(symbol && file_[symbol].atom ? used(symbol) : "0");
    }
    if (section.group) {
      text_ += ',';
      print_section_name(file_[section.group].name);
      if (file_[section.group].deduplicated) text_ += ",comdat";
    }
    if (section.shares_name) text_ += fmt::format(",unique,{}", id.index);
    text_ += '\n';
  }

  void describe_coff(const Section& section) {
    text_ += section.kind == Section::Kind::Directives ? ",\"yn\"\n"
             : section.has(Section::kExcluded)         ? ",\"drn\"\n"
             : section.kind == Section::Kind::Zeros    ? ",\"bw\"\n"
             : section.has(Section::kExecutable)       ? ",\"xr\"\n"
             : section.has(Section::kWritable)         ? ",\"dw\"\n"
                                                       : ",\"dr\"\n";
    if (section.group) line(".linkonce\tdiscard");
  }

  void write_atom(const Atom& atom) {
    text_ += '\n';
    if (file_[atom.section].name == ".comment" && !atom.symbol) return write_idents(as_text(atom.bytes));
    enter(atom.section);
    if (!atom.mode.empty()) line("{}", atom.mode);
    if (atom.align > 1) line(".p2align\t{}", std::countr_zero(atom.align));
    if (atom.symbol) {
      describe(file_[atom.symbol]);
      text_.append(declared(file_[atom.symbol].name)).append(":\n");
    }
    if (atom.text.empty()) write_data(atom);
    text_ += atom.text;
    if (atom.symbol && file_[atom.symbol].kind != Symbol::Kind::Unknown && !is_coff_)
      line(".size\t{}, .-{}", declared(file_[atom.symbol].name), used(atom.symbol));
  }

  // The assembler makes this section itself, from the strings that follow its first zero.
  void write_idents(std::string_view strings) {
    for (size_t start = 1; start < strings.size(); start = strings.find('\0', start) + 1)
      string_line(".ident", strings.substr(start, strings.find('\0', start) - start));
  }

  void write_data(const Atom& atom) {
    u64 written = 0;
    for (const Reloc& reloc : atom.relocs) {
      write_bytes(atom, std::exchange(written, reloc.offset + reloc.bytes), reloc.offset);
      if (uses_stub(file_.architecture, reloc)) {
        write_stub_distance(atom, reloc);
        continue;
      }
      if (file_.architecture.data_relocation(reloc.bytes, false) == 0)
        unsupported("no relocation puts the address of '{}' in {} bytes", file_[reloc.symbol].name, reloc.bytes);
      std::string value = used(reloc.symbol);
      if (reloc.minus) value.append("-").append(used(reloc.minus));
      if (reloc.type != 0) value += file_.architecture.facts.tls_offset.second;
      print_addend(reloc.addend, value);
      constexpr std::string_view kDirectives[] = {".byte", ".short", ".long", ".quad"};
      const bool is_offset = is_coff_ && file_[reloc.symbol].kind == Symbol::Kind::Section;
      line("{}\t{}", is_offset ? ".secrel32" : kDirectives[std::countr_zero(reloc.bytes)], value);
    }
    write_bytes(atom, written, atom.size);
  }

  // No expression for it suits both GNU's assembler and LLVM's.
  void write_stub_distance(const Atom& atom, const Reloc& reloc) {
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

  void write_bytes(const Atom& atom, u64 from, u64 to) {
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

  const ObjectFile& file_;
  bool is_coff_;
  std::string text_;
  SectionId current_;
  std::vector<bool> used_ = std::vector<bool>(file_.symbols.size());  // by data
};

}  // namespace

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

AssemblyText write_assembly(const ObjectFile& file) { return AssemblyWriter(file).run(); }

}  // namespace tessera::object
