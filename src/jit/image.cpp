#include "jit/image.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>
#include <span>
#include <utility>

#include "jit/process.h"
#include "support/error.h"

namespace tessera::jit {
namespace {

constexpr std::string_view kStackMaps = ".llvm_stackmaps";

unsigned binding_of(const ElfW(Sym) & symbol) { return ELF32_ST_BIND(symbol.st_info); }
unsigned type_of(const ElfW(Sym) & symbol) { return ELF32_ST_TYPE(symbol.st_info); }
bool is_function(const ElfW(Sym) & symbol) { return type_of(symbol) == STT_FUNC || type_of(symbol) == STT_GNU_IFUNC; }
bool is_weak(const ElfW(Sym) & symbol) { return binding_of(symbol) == STB_WEAK || symbol.st_shndx == SHN_COMMON; }
bool is_loaded(const ElfW(Shdr) & section) { return (section.sh_flags & SHF_ALLOC) != 0; }

// A weak and hidden one is the compiler's own, such as the pointer to a personality, and must be near its users.
bool is_shared(const ElfW(Sym) & symbol) {
  return binding_of(symbol) != STB_LOCAL && !(is_weak(symbol) && ELF32_ST_VISIBILITY(symbol.st_other) == STV_HIDDEN);
}

// Only the contents that a thread's copy starts with need room.
bool takes_room(const ElfW(Shdr) & section) {
  return is_loaded(section) && !((section.sh_flags & SHF_TLS) != 0 && section.sh_type == SHT_NOBITS);
}

Address resolve_ifunc(Gate& gate) {
  const Address target = call_ifunc_resolver(reinterpret_cast<Address>(gate.context()));
  gate.open_to(target);
  return target;
}

}  // namespace

template <class T>
T Loader::read(size_t offset, size_t index) const {
  T value;
  std::memcpy(&value, &object_[offset + index * sizeof value], sizeof value);
  return value;
}

// Gives the section, the relocation, its kind and its symbol's index.
template <class Visit>
void Loader::for_each_reloc(Visit visit) const {
  constexpr unsigned kTypeBits = sizeof(Address) == 8 ? 32 : 8;
  for (const Section& list : sections_) {
    if ((list.sh_type != SHT_RELA && list.sh_type != SHT_REL) || !is_loaded(sections_[list.sh_info])) continue;
    for (size_t offset = 0; offset < list.sh_size; offset += list.sh_entsize) {
      Reloc reloc{};  // a Rel is the start of one
      std::memcpy(&reloc, &object_[list.sh_offset + offset], list.sh_entsize);
      const u32 kind = reloc.r_info & low_bits(kTypeBits), index = u64{reloc.r_info} >> kTypeBits;
      if (kind != 0) visit(sections_[list.sh_info], reloc, kind, index);
    }
  }
}

Loader::Loader(std::string_view object, Image& image) : object_(object), image_(image) {
  if (!object.starts_with(ELFMAG) || read<ElfW(Ehdr)>(0).e_machine != host().machine)
    fail("the module is for another target than this process, which is {}", host().triple);
  const auto header = read<ElfW(Ehdr)>(0);
  if (header.e_shnum == 0) fail("a module with over {} sections cannot be loaded", SHN_LORESERVE);
  sections_.resize(header.e_shnum);
  std::memcpy(sections_.data(), &object[header.e_shoff], header.e_shnum * sizeof(Section));
  section_names_ = &object[sections_[header.e_shstrndx].sh_offset];
  for (const Section& section : sections_) {
    if (section.sh_type != SHT_SYMTAB) continue;
    symbol_table_ = section.sh_offset;
    symbols_.resize(section.sh_size / sizeof(Symbol));
    std::memcpy(symbols_.data(), &object[symbol_table_], symbols_.size() * sizeof(Symbol));
    symbol_names_ = &object[sections_[section.sh_link].sh_offset];
  }
  links_.resize(symbols_.size());
  lay_out();
  copy_sections();
  describe_thread_locals();
  make_gates();
}

std::string Loader::shared_name(const Symbol& symbol) const {
  return type_of(symbol) == STT_TLS ? std::string(kThreadPrefix) + name_of(symbol) : name_of(symbol);
}

bool Loader::is_unwind_table(const Section& section) const {
  return kIndexesExceptions ? section.sh_type == SHT_ARM_EXIDX
                            : std::strcmp(section_names_ + section.sh_name, ".eh_frame") == 0;
}

// Unwind tables are data, so that a module with no constants of its own has no page of them to unprotect.
Part Loader::part_of(const Section& section) const {
  const bool writes = (section.sh_flags & SHF_WRITE) != 0, runs = (section.sh_flags & SHF_EXECINSTR) != 0;
  if (writes && runs) fail("the section '{}' would be both writable and executable", name_of(section));
  return runs ? kCode : writes || is_unwind_table(section) ? kData : kConstants;
}

Place Loader::place_of(Part part, Address address) {
  return {address, part == kData ? pointer(address) : drafts_[part].data() + (address - image_.memory[part].start)};
}

// Lays everything out as offsets in its part, and then moves those to where the memory is.
void Loader::lay_out() {
  Memory::Needs needs;
  const auto take = [&](Part part, u64 bytes, u64 align) -> u32 {
    const u64 start = align_up(needs[part].bytes, std::max<u64>(align, 1));
    if (bytes > INT32_MAX || start + bytes > INT32_MAX) fail("a module of over 2 GiB cannot be loaded");
    needs[part] = {std::max<u64>(start + bytes, 1), std::max(needs[part].align, align)};
    return start;
  };
  size_t unwindables = 0;
  for (Section& section : sections_) {
    if (!takes_room(section)) continue;
    section.sh_addr = take(part_of(section), section.sh_size, section.sh_addralign);
    if (is_unwind_table(section)) unwindables += count_unwindables(object_.substr(section.sh_offset, section.sh_size));
  }
  for_each_reloc([&](const Section&, const Reloc&, u32 kind, size_t index) {
    if (!links_[index].stub && may_use_stub(kind) && type_of(symbols_[index]) != STT_SECTION)
      links_[index].stub = take(kCode, kStubBytes, sizeof(u64));
  });
  for (size_t i = 0; i < symbols_.size(); ++i) {
    Symbol& symbol = symbols_[i];
    if (symbol.st_shndx == SHN_COMMON) symbol.st_value = take(kData, symbol.st_size, symbol.st_value);
    if (type_of(symbol) != STT_GNU_IFUNC || symbol.st_shndx == SHN_UNDEF) continue;
    links_[i].gate_code = take(kCode, kGateCodeBytes, kStubBytes);
    links_[i].gate = take(kData, sizeof(Gate), alignof(Gate));
  }
  needs[kCode].bytes = std::max<u64>(needs[kCode].bytes, SearchTable::code_bytes_for(unwindables));
  image_.memory.allocate(needs);
  for (const Part part : {kCode, kConstants}) drafts_[part].resize(needs[part].bytes);
}

void Loader::copy_sections() {
  for (Section& section : sections_) {
    if (!takes_room(section)) continue;
    const Part part = part_of(section);
    section.sh_addr += image_.memory[part].start;
    if (section.sh_type != SHT_NOBITS)
      object_.copy(place_of(part, section.sh_addr).bytes, section.sh_size, section.sh_offset);
    if (part != kCode && name_of(section) == kStackMaps) image_.stack_maps = {section.sh_addr, section.sh_size};
  }
}

void Loader::describe_thread_locals() {
  std::map<size_t, const ThreadBlock*> blocks;  // by the section's number
  for (Symbol& symbol : symbols_) {
    if (type_of(symbol) != STT_TLS || symbol.st_shndx == SHN_UNDEF) continue;
    const Section& section = sections_.at(symbol.st_shndx);
    const ThreadBlock*& block = blocks[symbol.st_shndx];
    if (block == nullptr)
      block = &image_.thread_blocks.emplace_front(section.sh_size, section.sh_addralign,
                                                  takes_room(section) ? pointer(section.sh_addr) : nullptr);
    image_.thread_variables.push_front({block, symbol.st_value});
    symbol.st_shndx = SHN_ABS;
    symbol.st_value = reinterpret_cast<Address>(&image_.thread_variables.front());
  }
}

// An ifunc's symbol stands for a gate, so that one resolver may call another's function.
void Loader::make_gates() {
  for (size_t i = 0; i < symbols_.size(); ++i) {
    if (!links_[i].gate) continue;
    Symbol& symbol = symbols_[i];
    const Place code = place_of(kCode, image_.memory[kCode].start + *links_[i].gate_code);
    void* const room = pointer(image_.memory[kData].start + *links_[i].gate);
    ifuncs.push_back(new (room) Gate(code, resolve_ifunc, pointer(own_address(symbol))));
    symbol.st_shndx = SHN_ABS;
    symbol.st_value = code.address;
    symbol.st_size = kGateCodeBytes;
  }
}

Address Loader::own_address(const Symbol& symbol) const {
  if (symbol.st_shndx == SHN_ABS || symbol.st_shndx == SHN_UNDEF) return symbol.st_value;
  return symbol.st_value +
         (symbol.st_shndx == SHN_COMMON ? image_.memory[kData].start : sections_[symbol.st_shndx].sh_addr);
}

void Loader::list_definitions(std::vector<Definition>& definitions) const {
  for (const Symbol& symbol : symbols_)
    if (symbol.st_shndx != SHN_UNDEF && (is_shared(symbol) || is_function(symbol)))
      definitions.push_back({shared_name(symbol), own_address(symbol), static_cast<u32>(symbol.st_size),
                             is_function(symbol), is_shared(symbol), is_weak(symbol)});
}

Address Loader::address_of(size_t index, const Resolver& resolve) {
  std::optional<Address>& address = links_[index].address;
  if (address) return *address;
  const Symbol& symbol = symbols_[index];
  const bool is_defined = symbol.st_shndx != SHN_UNDEF || index == 0;
  if (is_defined && !(is_weak(symbol) && is_shared(symbol))) return address.emplace(own_address(symbol));
  const std::string name = shared_name(symbol);
  if (name == "_GLOBAL_OFFSET_TABLE_") return address.emplace(image_.memory[kCode].start);
  if (name == "__tessera_thread_address") return address.emplace(reinterpret_cast<Address>(thread_address));
  const Address found = resolve(name.c_str(), is_defined);
  if (found == 0 && !is_defined && type_of(symbol) == STT_TLS)
    fail("the thread-local variable '{}' is not defined", name_of(symbol));
  if (found == 0 && !is_defined && !is_weak(symbol)) fail("the symbol '{}' is not defined", name);
  return address.emplace(found != 0 ? found : own_address(symbol));
}

void Loader::relocate(const Resolver& resolve) {
  const auto apply = host().apply;
  const Address code = image_.memory[kCode].start;
  const Section* current = nullptr;
  Place start{};
  std::map<Address, i64> first_halves;
  for_each_reloc([&](const Section& section, const Reloc& reloc, u32 kind, size_t index) {
    if (std::exchange(current, &section) != &section) start = place_of(part_of(section), section.sh_addr);
    const Symbol& symbol = symbols_[index];
    // A stack map describes this object's code, even where calls of the name go to another's.
    const bool is_own = start.address == image_.stack_maps.start && symbol.st_shndx != SHN_UNDEF;
    const Address address = is_own ? own_address(symbol) : address_of(index, resolve);
    try {
      apply({.type = kind,
             .place = start + reloc.r_offset,
             .symbol = address,
             .addend = reloc.r_addend,
             .is_function = is_function(symbol),
             .is_far = !image_.memory.holds(address) || (symbol.st_shndx == SHN_UNDEF && index != 0),
             .table = code,
             .stub = links_[index].stub ? place_of(kCode, code + *links_[index].stub) : Place{},
             .first_halves = first_halves});
    } catch (const Error& error) {
      fail("a reference to '{}' cannot be loaded: {}", name_of(symbol), error.what());
    }
  });
}

std::vector<Unwindable> Loader::unwindables() const {
  std::vector<Unwindable> functions;
  for (const Section& section : sections_)
    if (is_loaded(section) && is_unwind_table(section)) list_unwindables({section.sh_addr, section.sh_size}, functions);
  if (!std::ranges::is_sorted(functions, {}, &Unwindable::code))
    std::ranges::stable_sort(functions, {}, &Unwindable::code);
  const Extent code = image_.memory[kCode];
  // ARM's may have an entry that only marks the end of the code.
  if (kIndexesExceptions) std::erase_if(functions, [&](const Unwindable& each) { return each.code == code.end(); });
  for (const Unwindable& function : functions)
    if (function.code - code.start >= code.bytes) fail("an unwind table describes code that is not the module's");
  return functions;
}

// By the priority that ends a section's name; one without comes last.
std::vector<Address> Loader::functions_in(u32 section_type) {
  std::vector<std::pair<u32, const Section*>> lists;
  for (const Section& section : sections_) {
    if (section.sh_type != section_type) continue;
    const std::string_view suffix = name_of(section).substr(name_of(section).rfind('.') + 1);
    std::from_chars(suffix.begin(), suffix.end(), lists.emplace_back(UINT32_MAX, &section).first);
  }
  if (lists.empty()) return {};
  std::ranges::sort(lists);
  std::vector<Address> functions;
  for (const auto& [priority, section] : lists) {
    const std::span list(reinterpret_cast<const Address*>(section->sh_addr), section->sh_size / sizeof(Address));
    functions.insert(functions.end(), list.begin(), list.end());
  }
  return functions;
}

void Loader::link(const Resolver& resolve) {
  relocate(resolve);
  image_.memory.write_constants(drafts_[kConstants]);
  image_.memory.write_code(drafts_[kCode], unwindables());
  constructors = functions_in(SHT_INIT_ARRAY);
  destructors = functions_in(SHT_FINI_ARRAY);
  std::ranges::reverse(destructors);
}

// A debugger applies the relocations of the debug information itself.
std::string Loader::with_addresses() const {
  std::string object(object_);
  std::memcpy(&object[read<ElfW(Ehdr)>(0).e_shoff], sections_.data(), sections_.size() * sizeof(Section));
  for (size_t i = 0; i < symbols_.size(); ++i) {
    if (symbols_[i].st_shndx != SHN_COMMON) continue;
    Symbol placed = symbols_[i];
    placed.st_value = own_address(placed);
    placed.st_shndx = SHN_ABS;
    std::memcpy(&object[symbol_table_ + i * sizeof placed], &placed, sizeof placed);
  }
  return object;
}

void Loader::tell(unsigned tools) {
  // perf's map has no way to say that a name has gone, and gdb takes a breakpoint in removed code to be still there.
  if (tools != 0) image_.memory.keep_addresses();
  if ((tools & kGdb) != 0) image_.debugged = std::make_unique<DebuggedObject>(with_addresses());
  if ((tools & kPerf) == 0) return;
  const Address code = image_.memory[kCode].start;
  PerfMap map;
  for (size_t i = 0; i < symbols_.size(); ++i) {
    const Symbol& symbol = symbols_[i];
    if (is_function(symbol) && symbol.st_shndx != SHN_UNDEF)
      map.add({first_byte(own_address(symbol)), symbol.st_size}, name_of(symbol));
    else if (links_[i].stub && symbol.st_shndx == SHN_UNDEF)
      map.add({code + *links_[i].stub, kStubBytes}, fmt::format("{}@plt", name_of(symbol)));
  }
  map.write();
}

}  // namespace tessera::jit
