#include "jit/image.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <iterator>
#include <optional>
#include <span>

#include "support/error.h"

namespace tessera::jit {
namespace {

using Header = ElfW(Ehdr);
using Section = ElfW(Shdr);
using Symbol = ElfW(Sym);
using Reloc = ElfW(Rela);

// The parts of an image, in order.
enum Part : u8 { kCode, kConstants, kData, kParts };

class Loader {
 public:
  Loader(std::string_view object, const Resolver& resolve) : object_(object), resolve_(resolve) {
    if (!object.starts_with(ELFMAG) || read<Header>(0).e_machine != host().machine)
      fail("the module is for another target than this process, which is {}", host().triple);
    const auto header = read<Header>(0);
    if (header.e_shnum == 0) fail("a module with over {} sections cannot be loaded", SHN_LORESERVE);
    for (size_t i = 0; i < header.e_shnum; ++i) sections_.push_back(read<Section>(header.e_shoff, i));
    section_names_ = &object[sections_[header.e_shstrndx].sh_offset];
    for (const Section& section : sections_) {
      if (section.sh_type != SHT_SYMTAB) continue;
      for (size_t i = 0; i < section.sh_size / sizeof(Symbol); ++i)
        symbols_.push_back(read<Symbol>(section.sh_offset, i));
      symbol_names_ = &object[sections_[section.sh_link].sh_offset];
    }
    addresses_.resize(symbols_.size());
  }

  Image run() {
    std::ranges::for_each(symbols_, [this](const Symbol& symbol) { check(symbol); });
    map();
    describe_thread_locals();
    for (const Section& section : sections_)
      if ((section.sh_type == SHT_RELA || section.sh_type == SHT_REL) && is_loaded(sections_[section.sh_info]))
        relocate(section);
    for (size_t i = 0; i < symbols_.size(); ++i)
      if (binding(symbols_[i]) != STB_LOCAL && symbols_[i].st_shndx != SHN_UNDEF &&
          address_of(i) == own_address(symbols_[i]))
        image_.exports.emplace_back(shared_name(symbols_[i]), address_of(i));
    image_.constructors = functions_in(SHT_INIT_ARRAY);
    image_.destructors = functions_in(SHT_FINI_ARRAY);
    std::ranges::reverse(image_.destructors);
    protect(kCode, PROT_READ | PROT_EXEC);
    protect(kConstants, PROT_READ);
    __builtin___clear_cache(pointer(starts_[kCode]), pointer(starts_[kCode + 1]));
    return std::move(image_);
  }

 private:
  template <class T>
  T read(size_t offset, size_t index = 0) const {
    T value;
    std::memcpy(&value, &object_[offset + index * sizeof value], sizeof value);
    return value;
  }

  static char* pointer(Address address) { return reinterpret_cast<char*>(address); }
  static unsigned binding(const Symbol& symbol) { return ELF32_ST_BIND(symbol.st_info); }
  static unsigned type(const Symbol& symbol) { return ELF32_ST_TYPE(symbol.st_info); }
  const char* name_of(const Symbol& symbol) const { return symbol_names_ + symbol.st_name; }
  std::string_view name_of(const Section& section) const { return section_names_ + section.sh_name; }

  static bool is_loaded(const Section& section) { return (section.sh_flags & SHF_ALLOC) != 0; }

  std::string shared_name(const Symbol& symbol) const {
    return std::string(type(symbol) == STT_TLS ? kThreadPrefix : "") + name_of(symbol);
  }

  void check(const Symbol& symbol) const {
    const std::string_view name = name_of(symbol);
    if (type(symbol) == STT_GNU_IFUNC) fail("the ifunc '{}' cannot be loaded", name);
    if (host().machine == EM_ARM && name.find("_personality_") != name.npos && !are_indexes_seen())
      fail("on ARM, code that handles exceptions with '{}' needs a program that is linked with libtessera", name);
  }

  Part part_of(const Section& section) const {
    const bool writes = (section.sh_flags & SHF_WRITE) != 0, runs = (section.sh_flags & SHF_EXECINSTR) != 0;
    if (writes && runs) fail("the section '{}' would be both writable and executable", name_of(section));
    return runs ? kCode : writes ? kData : kConstants;
  }

  // Lays everything out as offsets, and then moves those to where the memory is.
  void map() {
    const u64 page = sysconf(_SC_PAGESIZE);
    u64 end = 0, most_aligned = page;
    const auto take = [&](u64 bytes, u64 align) {
      const u64 start = align_up(end, std::max<u64>(align, 1));
      if (bytes > INT32_MAX || start + bytes > INT32_MAX) fail("a module of over 2 GiB cannot be loaded");
      most_aligned = std::max(most_aligned, align);
      end = start + bytes;
      return start;
    };
    for (const Part part : {kCode, kConstants, kData}) {
      starts_[part] = take(0, page);
      for (Section& section : sections_) {
        if (!is_loaded(section) || part_of(section) != part) continue;
        section.sh_addr = take(section.sh_size, section.sh_addralign);
        if (name_of(section) == ".eh_frame") take(sizeof(u32), 1);  // a zero ends it
      }
      if (part == kCode) stubs_ = take(symbols_.size() * kStubBytes, kStubBytes);
      if (part == kConstants) table_ = take(symbols_.size() * sizeof(Address), sizeof(Address));
    }
    for (Symbol& symbol : symbols_)
      if (symbol.st_shndx == SHN_COMMON) symbol.st_value = take(symbol.st_size, symbol.st_value);
    starts_[kParts] = take(0, page);

    const size_t bytes = std::max(end, page) + most_aligned - page;
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    image_.memory = {memory, {bytes}};
    const Address base = align_up(reinterpret_cast<Address>(memory), most_aligned);
    for (Address& start : starts_) start += base;
    stubs_ += base;
    table_ += base;
    for (Section& section : sections_) {
      if (!is_loaded(section)) continue;
      section.sh_addr += base;
      if (section.sh_type != SHT_NOBITS) object_.copy(pointer(section.sh_addr), section.sh_size, section.sh_offset);
      if (name_of(section) == ".eh_frame") image_.frames = section.sh_addr;
    }
    for (const Section& section : sections_) {
      if (host().machine != EM_ARM || section.sh_type != SHT_ARM_EXIDX) continue;
      const Section& code = sections_[section.sh_link];
      const int entries = section.sh_size / (2 * sizeof(u32));
      if (code.sh_size != 0)
        image_.indexes.push_back({code.sh_addr, code.sh_addr + code.sh_size, section.sh_addr, entries});
    }
  }

  void describe_thread_locals() {
    for (size_t i = 0; i < symbols_.size(); ++i) {
      Symbol& symbol = symbols_[i];
      if (type(symbol) != STT_TLS || symbol.st_shndx == SHN_UNDEF) continue;
      const Section& section = sections_.at(symbol.st_shndx);
      ThreadBlock& block = image_.thread_blocks[symbol.st_shndx];
      block = {section.sh_size, std::max<size_t>(section.sh_addralign, 1), 0, pointer(section.sh_addr)};
      ThreadVariable& variable = image_.thread_variables[i] = {&block, symbol.st_value};
      symbol.st_shndx = SHN_ABS;
      symbol.st_value = reinterpret_cast<Address>(&variable);
    }
  }

  Address own_address(const Symbol& symbol) const {
    if (symbol.st_shndx == SHN_ABS || symbol.st_shndx == SHN_UNDEF) return symbol.st_value;
    return symbol.st_value + (symbol.st_shndx == SHN_COMMON ? starts_[kCode] : sections_[symbol.st_shndx].sh_addr);
  }

  Address address_of(size_t index) {
    if (addresses_[index]) return *addresses_[index];
    const Symbol& symbol = symbols_[index];
    const bool is_defined = symbol.st_shndx != SHN_UNDEF || index == 0;
    const bool is_weak = binding(symbol) == STB_WEAK || symbol.st_shndx == SHN_COMMON;
    const char* name = name_of(symbol);
    if (std::strcmp(name, "_GLOBAL_OFFSET_TABLE_") == 0) return table_;
    if (std::strcmp(name, "__tessera_thread_address") == 0) return reinterpret_cast<Address>(thread_address);
    const Address found = is_weak || !is_defined ? resolve_(shared_name(symbol).c_str(), is_defined) : 0;
    if (found == 0 && !is_defined && type(symbol) == STT_TLS)
      fail("the thread-local variable '{}' is not defined", name);
    if (found == 0 && !is_defined && !is_weak) fail("the symbol '{}' is not defined", name);
    return addresses_[index].emplace(found != 0 ? found : own_address(symbol));
  }

  void relocate(const Section& list) {
    const auto apply = host().apply;
    constexpr unsigned kTypeBits = sizeof(Address) == 8 ? 32 : 8;
    for (size_t offset = 0; offset < list.sh_size; offset += list.sh_entsize) {
      Reloc reloc{};  // a Rel is the start of one
      std::memcpy(&reloc, &object_[list.sh_offset + offset], list.sh_entsize);
      const u32 kind = reloc.r_info & low_bits(kTypeBits), index = u64{reloc.r_info} >> kTypeBits;
      if (kind == 0) continue;
      const Address address = address_of(index);
      try {
        apply({.type = kind,
               .place = sections_[list.sh_info].sh_addr + reloc.r_offset,
               .symbol = address,
               .addend = reloc.r_addend,
               .is_function = type(symbols_[index]) == STT_FUNC,
               .is_far = address < starts_[kCode] || address > starts_[kParts],
               .table = table_,
               .entry = table_ + index * sizeof(Address),
               .stub = stubs_ + index * kStubBytes});
      } catch (const Error& error) {
        fail("a reference to '{}' cannot be loaded: {}", name_of(symbols_[index]), error.what());
      }
    }
  }

  // By the priority that ends a section's name; one without comes last.
  std::vector<Address> functions_in(u32 section_type) const {
    std::vector<std::pair<u32, const Section*>> lists;
    for (const Section& section : sections_) {
      if (section.sh_type != section_type) continue;
      const std::string_view suffix = name_of(section).substr(name_of(section).rfind('.') + 1);
      std::from_chars(suffix.begin(), suffix.end(), lists.emplace_back(UINT32_MAX, &section).first);
    }
    std::ranges::sort(lists);
    std::vector<Address> functions;
    for (const auto& [priority, section] : lists) {
      const auto* first = reinterpret_cast<const Address*>(section->sh_addr);
      std::copy_n(first, section->sh_size / sizeof(Address), std::back_inserter(functions));
    }
    return functions;
  }

  void protect(Part part, int rights) const {
    if (mprotect(pointer(starts_[part]), starts_[part + 1] - starts_[part], rights) != 0)
      fail("the code's memory cannot be protected: {}", std::generic_category().message(errno));
  }

  const std::string_view object_;
  const Resolver& resolve_;
  std::vector<Section> sections_;
  std::vector<Symbol> symbols_;
  std::vector<std::optional<Address>> addresses_;
  const char* section_names_ = nullptr;
  const char* symbol_names_ = nullptr;
  Address starts_[kParts + 1] = {};
  Address stubs_ = 0, table_ = 0;
  Image image_;
};

}  // namespace

void Image::Unmap::operator()(void* start) const { munmap(start, bytes); }

Image load(std::string_view object, const Resolver& resolve) { return Loader(object, resolve).run(); }

}  // namespace tessera::jit
