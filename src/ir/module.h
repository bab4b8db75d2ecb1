// Everything in a module but its function bodies. It is frozen before any function is compiled.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/attributes.h"
#include "ir/debug_node.h"
#include "ir/op.h"
#include "ir/type.h"
#include "support/id.h"
#include "support/stable_vector.h"

namespace tessera {

// Below Module::globals.size(), a global. From there on, a symbol local to the function being compiled.
using SymbolId = Id<struct SymbolTag>;

struct CompositeType {
  enum class Kind : u8 { Struct, Array, Function, Opaque };
  Kind kind = Kind::Opaque;
  bool packed = false;
  bool variadic = false;
  std::vector<Type> members;  // an array's element; a function's result and then its parameters
  std::vector<u64> offsets;   // of a struct's members
  u64 count = 0;              // of an array's elements or a struct's members
  u64 size = 0;
  u32 align = 1;
  bool sized = false;
  u32 depth = 0;           // of nesting
  u32 leaves = 0;          // scalars, vectors and empty aggregates within; counted no further than past the limit
  bool has_array = false;  // it is one, or has one within
  Type unsupported;        // a type within whose values are never compiled, or void
  std::string name;

  Type member(u64 index) const { return members[kind == Kind::Array ? 0 : index]; }
};

struct DataLayout {
  bool big_endian = false;
  unsigned pointer_bits = 64;
  // (width in bits, ABI alignment in bytes), by rising width
  std::vector<std::pair<u32, u32>> integer_aligns, float_aligns, vector_aligns;
  std::vector<u32> odd_address_spaces;  // whose pointers are not pointer_bits wide

  static DataLayout parse(std::string_view text);
};

enum class Linkage : u8 {
  External,
  ExternWeak,
  AvailableExternally,
  LinkOnce,
  Weak,
  Common,
  Appending,
  Internal,
  Private
};
enum class Visibility : u8 { Default, Hidden, Protected };
enum class TlsModel : u8 { None, GeneralDynamic, LocalDynamic, InitialExec, LocalExec };

struct Comdat {
  enum class Selection : u8 { Any, ExactMatch, Largest, NoDeduplicate, SameSize };
  std::string name;
  Selection selection = Selection::Any;
};

// `bytes` bytes at `offset` hold symbol - minus + addend.
struct DataReloc {
  u64 offset = 0;
  i64 addend = 0;
  SymbolId symbol;
  SymbolId minus;  // often none
  u8 bytes = 0;
  bool may_use_stub = false;  // any address that calls the function will do
};

// A constant as it lies in memory. Whatever `bytes` does not reach is zero.
struct Initializer {
  bool is_all_zeros() const {
    return relocs.empty() && std::ranges::all_of(bytes, [](u8 byte) { return byte == 0; });
  }

  std::vector<u8> bytes;
  std::vector<DataReloc> relocs;  // by rising offset
};

// The code model that a variable states for itself.
enum class Reach : u8 { Usual, Near, Distant };

enum class DllStorage : u8 { None, Import, Export };

// What the metadata of a global asks.
struct GlobalMarks {
  std::string_view section_prefix;
  std::optional<u64> entry_count;                // of a function, in the module's profile
  std::optional<SymbolId> associated;            // a linker keeps it as long as that global, which may be none
  std::optional<std::array<u32, 2>> type_check;  // the words before a function, which a sanitiser reads
  std::optional<u32> type_id;                    // of a function, which indirect calls compare with their own
  bool is_excluded = false;                      // from what is linked
  bool is_absolute = false;                      // its address is a number, which does not move with the code
};
inline constexpr GlobalMarks kNoMarks;

struct Global {
  enum class Kind : u8 { Function, Variable, Alias, Ifunc, Label };  // a label is a blockaddress outside its function

  std::string name;  // as in the IR; empty for a numbered global
  Kind kind = Kind::Variable;
  Linkage linkage = Linkage::External;
  Visibility visibility = Visibility::Default;
  TlsModel tls = TlsModel::None;
  DllStorage dll = DllStorage::None;
  Reach reach = Reach::Usual;
  bool defined = false;
  bool dso_local = false;  // as marked, or implied by linkage or visibility
  bool is_odr = false;     // any definition that replaces this one means the same
  bool constant = false;
  bool externally_initialized = false;
  bool unnamed_addr = false;
  bool address_matters = true;  // to this module: it is not even local_unnamed_addr
  u32 align = 0;                // in bytes; zero when not given
  unsigned address_space = 0;
  Type type;  // of the variable's value, or the function's signature
  std::string section;
  std::optional<u32> comdat;
  const GlobalMarks* marks = &kNoMarks;  // a defined function's are in its Graph

  Initializer initializer;  // of a variable; a function's prefix data

  SymbolId target;  // an alias's aliasee, an ifunc's resolver, a label's function
  i64 target_offset = 0;

  CallingConv convention = CallingConv::C;
  const FunctionAttrs* attrs = nullptr;  // never null for a function
  ParamAttrs result_attrs;
  std::vector<ParamAttrs> param_attrs;  // one for each parameter
  SymbolId personality;
  bool has_null_personality = false;  // so its landing pads are never reached

  bool is_intrinsic() const { return kind == Kind::Function && name.starts_with("llvm."); }
};

struct Module {
  // The counts from which code is hot, and up to which it is cold.
  struct Profile {
    u64 least_hot = ~u64{0};
    u64 most_cold = 0;
  };

  std::string source_name;
  std::string triple;
  DataLayout layout;
  std::string assembly;               // module-level
  StableVector<CompositeType> types;  // reading a function body may add more, in no fixed order
  std::vector<Global> globals;
  std::vector<Comdat> comdats;
  std::deque<FunctionAttrs> attribute_sets;
  std::vector<std::pair<std::string, i64>> flags;  // the module flags whose values are integers
  std::vector<std::pair<std::string, std::string>> string_flags;
  std::vector<std::string> idents;
  std::vector<std::string> command_lines;
  std::vector<std::string> libraries;  // for the linker to add
  std::vector<std::string> linker_options;
  std::optional<Profile> profile;
  ModuleDebug debug;

  const Global& operator[](SymbolId id) const { return globals[id.index]; }
  const CompositeType& composite(Type type) const { return types[type.composite_index()]; }
  bool is_global(SymbolId id) const { return id.index < globals.size(); }
  bool has_debug_info() const { return !debug.units.empty(); }
  std::optional<i64> find_flag(std::string_view name) const;
  i64 flag(std::string_view name) const { return find_flag(name).value_or(0); }
  std::string_view string_flag(std::string_view name) const;  // empty when absent

  u64 store_size(Type type) const;
  u64 alloc_size(Type type) const;  // the stride in an array
  u32 align_of(Type type) const;
  u64 member_offset(Type aggregate, u64 index) const;
  std::string type_name(Type type) const;
};

}  // namespace tessera
