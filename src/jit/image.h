// One of Tessera's own ELF objects, loaded into this process.
#pragma once

#include <link.h>

#include <forward_list>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/gate.h"
#include "jit/memory.h"
#include "jit/thread_locals.h"
#include "jit/tools.h"

namespace tessera::jit {

// What must stay for as long as the code does. There may be millions, so what few have takes one word.
struct Image {
  Memory memory;
  Extent stack_maps;
  std::forward_list<ThreadBlock> thread_blocks;
  std::forward_list<ThreadVariable> thread_variables;
  std::unique_ptr<DebuggedObject> debugged;
};

// A function that an object defines, or a variable that it shares.
struct Definition {
  std::string name;
  Address address;
  u32 bytes;
  bool is_function;
  bool is_shared;
  bool is_weak;
};

// Gives a symbol's address, or zero. Only another module's will do for a weak definition.
using Resolver = std::function<Address(const char* name, bool only_modules)>;

// It works in two steps, so that objects can be placed together before any of them is linked. All throw Error.
class Loader {
 public:
  // Gives `image` its memory. Both arguments must outlive the loader.
  Loader(std::string_view object, Image& image);

  void list_definitions(std::vector<Definition>& definitions) const;
  void link(const Resolver& resolve);
  void tell(unsigned tools);

  // Each in the order to run them. They are known once it is linked.
  std::vector<Gate*> ifuncs;
  std::vector<Address> constructors, destructors;

 private:
  using Section = ElfW(Shdr);
  using Symbol = ElfW(Sym);
  using Reloc = ElfW(Rela);

  // What is known of a symbol beyond the table.
  struct Link {
    std::optional<Address> address;
    std::optional<u32> stub, gate_code, gate;  // offsets in their parts
  };

  template <class T>
  T read(size_t offset, size_t index = 0) const;
  template <class Visit>
  void for_each_reloc(Visit visit) const;
  const char* name_of(const Symbol& symbol) const { return symbol_names_ + symbol.st_name; }
  std::string_view name_of(const Section& section) const { return section_names_ + section.sh_name; }
  std::string shared_name(const Symbol& symbol) const;
  bool is_unwind_table(const Section& section) const;
  Part part_of(const Section& section) const;
  Place place_of(Part part, Address address);

  void lay_out();
  void copy_sections();
  void describe_thread_locals();
  void make_gates();
  Address own_address(const Symbol& symbol) const;
  Address address_of(size_t index, const Resolver& resolve);
  void relocate(const Resolver& resolve);
  std::vector<Unwindable> unwindables() const;
  std::vector<Address> functions_in(u32 section_type);
  std::string with_addresses() const;

  const std::string_view object_;
  Image& image_;
  std::vector<Section> sections_;
  std::vector<Symbol> symbols_;
  std::vector<Link> links_;
  const char* section_names_ = nullptr;
  const char* symbol_names_ = nullptr;
  size_t symbol_table_ = 0;    // its offset
  std::string drafts_[kData];  // of the parts that cannot be written in place
};

}  // namespace tessera::jit
