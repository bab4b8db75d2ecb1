// A module's output in no particular format: atoms of code or data, the sections that they go in, and symbols.
//
// The ELF writer and the assembly writer both read this, so the two outputs cannot disagree about a global.
// Names and contents are borrowed, and must outlive the ObjectFile.
#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "object/architecture.h"

namespace tessera::object {

using SectionId = Id<struct SectionTag>;
using AtomId = Id<struct AtomTag>;
using SymbolId = Id<struct ObjectSymbolTag>;
using GroupId = Id<struct GroupTag>;

struct Section {
  enum class Kind : u8 {
    Bytes,
    Zeros,
    Note,
    InitArray,
    FiniArray,
    PreinitArray,
    Unwind,
    ExceptionIndex,
    Attributes,
    Directives,
    Libraries,  // that the linker is to add
    LinkerOptions,
    Bitcode,
    DeviceCode,
  };
  enum Flags : u16 {
    kAllocated = 1,
    kWritable = 2,
    kExecutable = 4,
    kMergeable = 8,
    kStrings = 16,
    kThreadLocal = 32,
    kRetained = 64,   // the linker keeps it even if nothing refers to it
    kExcluded = 128,  // the linker reads it, but leaves it out
    kUnread = 256,    // code that holds no data
    kLarge = 512,     // the linker puts it beyond the rest
  };

  std::string_view name;
  Kind kind = Kind::Bytes;
  u16 flags = 0;
  u32 entry_size = 0;  // if mergeable
  GroupId group;
  SectionId described;                // the code that an exception index is for
  std::optional<SymbolId> kept_with;  // the linker keeps it as long as that symbol's section; the symbol may be none
  bool shares_name = false;           // with an earlier section of the same group

  bool has(Flags flag) const { return (flags & flag) != 0; }
};

inline constexpr u32 kPureCode = 0x20000000;   // ELF's flag for Section::kUnread
inline constexpr u32 kLargeData = 0x10000000;  // and for Section::kLarge

// The number by which ELF knows a kind of section that has no name in assembly text; else zero.
u32 numbered_type(Section::Kind kind);

// Sections that the linker keeps or drops together.
struct Group {
  std::string_view name;
  bool deduplicated = true;
  SymbolId signature;  // the symbol with that name, if there is one
};

struct Symbol {
  enum class Binding : u8 {
    Temporary,  // local, and in the symbol table only if a relocation needs it there
    Local,
    Global,
    Weak,
  };
  enum class Kind : u8 { Unknown, Function, Data, ThreadLocal, Ifunc, Section };  // the last has its section's name
  enum class Visibility : u8 { Default, Hidden, Protected };

  std::string_view name;
  Binding binding = Binding::Temporary;
  Kind kind = Kind::Unknown;
  Visibility visibility = Visibility::Default;
  bool mentioned = false;  // by an atom's text
  bool address_matters = false;
  bool keeps_vectors = false;  // more of them than a lazy binding's code would
  bool is_absolute = false;    // its value is the offset alone
  AtomId atom;                 // none if it is undefined or common, or a label inside an atom's text
  u32 common_align = 0;        // not zero for a common symbol
  i64 offset = 0;
  u64 size = 0;

  bool is_local() const { return binding == Binding::Temporary || binding == Binding::Local; }
};

// In code, a relocation of the given `type`. In data, `bytes` bytes that hold symbol - minus + addend or, with a
// type, the symbol's offset among the thread-local variables.
struct Reloc {
  u64 offset = 0;
  i64 addend = 0;
  SymbolId symbol;
  SymbolId minus;
  RelocType type = 0;
  u8 bytes = 0;
  bool may_use_stub = false;  // with `minus`: the symbol's entry in a linkage table will do
  bool is_leb = false;        // with `minus`, and only in text: as an unsigned LEB128 that fills the bytes
};

inline bool uses_stub(const Architecture& architecture, const Reloc& reloc) {
  return reloc.may_use_stub && reloc.bytes == 4 && architecture.facts.stub_distance.first != 0;
}

struct ContentChange {
  u32 offset;
  Content content;
};

struct Atom {
  SectionId section;
  u32 align = 1;
  SymbolId symbol;  // at its start, if any
  u64 size = 0;
  std::span<const u8> bytes;                // zeros follow, up to `size`
  std::span<const Reloc> relocs;            // by rising offset
  std::string_view text;                    // for the assembly writer, in the place of the three above
  std::string_view mode;                    // a directive that goes before it
  std::span<const ContentChange> contents;  // of a function that is not all Content::Code
};

// Of debug sections. The format is an ELFCOMPRESS number, and zero for none.
struct Compression {
  u32 format = 0;
  std::function<std::string(std::string_view)> compress;
};

class ObjectFile;

// Split DWARF.
struct SplitDebug {
  std::string_view name;       // under which a debugger looks for the entries; empty if they are not split off
  ObjectFile* file = nullptr;  // that takes them; null to keep them in sections that a linker leaves out
};

class ObjectFile {
 public:
  explicit ObjectFile(const Architecture& machine) : architecture(machine) {}

  // Finds or adds the section with this name, group, entry size, retention and described code. It gains `wanted`'s
  // other flags. One that is kept with a symbol is always new.
  SectionId section(const Section& wanted);
  SymbolId add(const Symbol& symbol);
  // Also defines the atom's symbol.
  AtomId add(const Atom& atom);

  Symbol& operator[](SymbolId id) { return symbols[id.index]; }
  const Symbol& operator[](SymbolId id) const { return symbols[id.index]; }
  const Section& operator[](SectionId id) const { return sections[id.index]; }
  const Atom& operator[](AtomId id) const { return atoms[id.index]; }
  const Group& operator[](GroupId id) const { return groups[id.index]; }

  const Architecture& architecture;
  Arena arena;                      // for names and contents that have no other owner
  std::deque<std::string> buffers;  // for large ones
  std::string_view source_name;
  std::string_view preamble;  // directives that come first in assembly text
  std::string_view assembly;  // free text, which only the assembly writer can take
  u32 elf_flags = 0;          // besides the architecture's
  bool lists_significant_addresses = false;
  Compression debug_compression;
  SplitDebug split_debug;
  std::vector<Section> sections;
  std::vector<Group> groups;
  std::vector<Symbol> symbols;
  std::vector<Atom> atoms;

 private:
  using SectionKey = std::pair<std::string_view, GroupId>;
  struct SectionHash {
    size_t operator()(const SectionKey& key) const {
      return std::hash<std::string_view>()(key.first) + key.second.index;
    }
  };
  tsl::robin_map<SectionKey, std::vector<SectionId>, SectionHash> namesakes_;
};

}  // namespace tessera::object
