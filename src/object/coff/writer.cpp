// The file holds, in order: its header, the section headers, the contents, the relocations, symbols and strings.
//
// Each section of a group is a comdat of its own, named after the group, as GCC has it. GNU ld would keep one that is
// only associated with another.
#include "object/coff/writer.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

#include "object/image.h"
#include "object/unwind/windows.h"
#include "support/error.h"

namespace tessera::object {
namespace {

constexpr u16 kAmd64 = 0x8664, kFunctionType = 0x20;
constexpr u64 kHeaderBytes = 20, kBigHeaderBytes = 56, kSectionHeaderBytes = 40, kNameBytes = 8;
constexpr size_t kMostPlainSections = 0x7fff, kMostPlainRelocs = 0xfffe;
constexpr u32 kMostAlign = 8192;
constexpr std::string_view kBigClass = "\xC7\xA1\xBA\xD1\xEE\xBA\xA9\x4B\xAF\x20\xFA\xF6\x6A\xA4\xDC\xB8";
constexpr i32 kUndefined = 0, kAbsolute = -1;
constexpr u8 kSelectAny = 2, kSearchAlias = 3;

enum Storage : u8 { kExternal = 2, kStatic = 3, kWeakExternal = 105 };
enum Relocation : u16 { kAddress64 = 1, kAddress32 = 2, kFromImage = 3, kRelative32 = 4, kFromSection = 11 };
enum Characteristic : u32 {
  kCode = 0x20,
  kData = 0x40,
  kZeros = 0x80,
  kRemoved = 0x800,
  kForLinker = 0xa00,
  kComdat = 0x1000,
  kManyRelocs = 0x1000000,
  kDiscardable = 0x2000000,
  kExecutes = 0x20000000,
  kReads = 0x40000000,
  kWrites = 0x80000000,
};

u32 characteristics(const Section& section, u32 align) {
  if (align > kMostAlign) fail("section '{}' is aligned to more than COFF's {} bytes", section.name, kMostAlign);
  const u32 common = std::bit_width(align) << 20 | (section.group ? u32{kComdat} : 0);
  if (section.kind == Section::Kind::Directives) return common | kForLinker;
  const u32 contents = section.has(Section::kExecutable)      ? kCode | kExecutes
                       : section.kind == Section::Kind::Zeros ? kZeros
                                                              : kData;
  return common | contents | kReads | (section.has(Section::kExcluded) ? u32{kRemoved} : 0) |
         (section.has(Section::kWritable) ? u32{kWrites} : 0) |
         (section.has(Section::kAllocated) ? 0 : u32{kDiscardable});
}

class CoffWriter : Image {
 public:
  explicit CoffWriter(const ObjectFile& file)
      : Image(file), is_big_(file.sections.size() > kMostPlainSections), table_(symbols_, false) {}

  std::string run() && {
    fill((is_big_ ? kBigHeaderBytes : kHeaderBytes) + kSectionHeaderBytes * sections_.size(), /*has_long_sizes=*/false);
    for (const Section& section : file_.sections) name_offsets_.push_back(add_string(section.name));
    write_symbols();
    std::string headers;
    ByteWriter header(headers, false);
    for (u32 i = 0; i < sections_.size(); ++i) write_section(SectionId(i), header);
    write_header(headers);
    out_.bytes(symbols_);
    out_.integer(strings_.size() + 4, 4);
    out_.bytes(strings_);
    if (!fits_unsigned(image_.size(), 32)) fail("the object file would be larger than 4 GiB");
    return std::move(image_);
  }

 private:
  // Zero for a name that fits in its field.
  u32 add_string(std::string_view name) {
    if (name.size() <= kNameBytes && !name.starts_with('/')) return 0;
    const u32 offset = strings_.size() + 4;
    strings_.append(name).push_back('\0');
    return offset;
  }

  static void write_short_name(ByteWriter& out, std::string_view name) {
    out.bytes(name);
    for (size_t i = name.size(); i < kNameBytes; ++i) out.byte(0);
  }

  struct Record {
    std::string_view name;
    u32 name_offset;
    i32 section;
    Storage storage;
    u64 value = 0;
    u16 type = 0;
    std::string_view more = {};  // an auxiliary record
  };

  u32 write(const Record& record) {
    const size_t bytes = is_big_ ? 20 : 18;
    record.name_offset == 0 ? write_short_name(table_, record.name) : table_.integer(u64{record.name_offset} << 32, 8);
    table_.integer(record.value, 4);
    table_.integer(record.section, is_big_ ? 4 : 2);
    table_.integer(record.type, 2);
    table_.byte(record.storage);
    table_.byte(record.more.empty() ? 0 : 1);
    table_.bytes(record.more);
    symbols_.resize((symbols_.size() + bytes - 1) / bytes * bytes);
    return std::exchange(symbol_count_, symbols_.size() / bytes);
  }

  // A weak symbol stands for another, unless some object defines it. No two objects may give that one the same name.
  u32 write_weak(Record record) {
    const std::string name = fmt::format(".weak.{}.default.{}", record.name, distinction_);
    std::string more;
    ByteWriter out(more, false);
    out.integer(write({name, add_string(name), record.section == kUndefined ? kAbsolute : record.section, kExternal,
                       record.value}),
                4);
    out.integer(kSearchAlias, 4);
    return write({record.name, record.name_offset, kUndefined, kWeakExternal, 0, record.type, more});
  }

  u32 write_symbol(const Symbol& symbol) {
    const std::string_view name = symbol.name.empty() ? ".L" : symbol.name;
    const Record record{name,
                        add_string(name),
                        symbol.atom ? static_cast<i32>(section_of(symbol).index + 1) : kUndefined,
                        symbol.is_local() ? kStatic : kExternal,
                        symbol.atom                ? value_of(symbol)
                        : symbol.common_align != 0 ? symbol.size
                                                   : 0,
                        symbol.kind == Symbol::Kind::Function ? kFunctionType : u16{0}};
    return symbol.binding == Symbol::Binding::Weak ? write_weak(record) : write(record);
  }

  // A comdat is known by the first symbol after its section's own, so global ones come first.
  void write_symbols() {
    for (u32 i = 0; i < sections_.size(); ++i) {
      std::string more;
      ByteWriter out(more, false);
      out.integer(sections_[i].size, 4);
      out.integer(std::min(sections_[i].relocs.size(), kMostPlainRelocs + 1), 2);
      out.integer(0, 8);  // no line numbers, checksum or associated section
      out.byte(file_.sections[i].group ? kSelectAny : 0);
      sections_[i].symbol_number =
          write({file_.sections[i].name, name_offsets_[i], static_cast<i32>(i + 1), kStatic, 0, 0, more});
    }
    const auto is_unique = [this](const Symbol& symbol) {
      return symbol.binding == Symbol::Binding::Global && symbol.atom && !file_[section_of(symbol)].group;
    };
    const auto unique = std::ranges::find_if(file_.symbols, is_unique);
    distinction_ = unique != file_.symbols.end() ? unique->name : file_.source_name;
    for (const bool local : {false, true}) {
      for (u32 i = 0; i < file_.symbols.size(); ++i) {
        const Symbol& symbol = file_.symbols[i];
        const bool is_named = (symbol.atom || symbol.common_align != 0) && symbol.binding != Symbol::Binding::Temporary;
        if (symbol.is_local() == local && (is_named || symbol_numbers_[i] == kWanted))
          symbol_numbers_[i] = write_symbol(symbol);
      }
    }
  }

  Relocation convert(const KeptReloc& reloc) const {
    switch (reloc.type) {
      case R_X86_64_64: return kAddress64;
      case R_X86_64_PC32:
      case R_X86_64_PLT32: return kRelative32;
      case R_X86_64_32:
      case R_X86_64_32S:
        return reloc.section && !file_[reloc.section].has(Section::kAllocated) ? kFromSection : kAddress32;
      case R_X86_64_DTPOFF32: return kFromSection;
      case kImageRelative: return kFromImage;
      default:
        unsupported("COFF has no relocation for a reference to '{}'",
                    reloc.symbol ? file_[reloc.symbol].name : file_[reloc.section].name);
    }
  }

  void write_relocations(SectionId id) {
    const std::vector<KeptReloc>& relocs = sections_[id.index].relocs;
    const auto entry = [this](u64 offset, u32 symbol, u16 type) {
      out_.integer(offset | u64{symbol} << 32, 8);
      out_.integer(type, 2);
    };
    if (relocs.size() > kMostPlainRelocs) entry(relocs.size() + 1, 0, 0);
    for (const KeptReloc& reloc : relocs) {
      const Relocation type = convert(reloc);
      // The addend is in the field, and a distance counts from the field's end.
      store_integer(contents(id) + reloc.offset, reloc.addend + (type == kRelative32 ? 4 : 0),
                    type == kAddress64 ? 8 : 4, false);
      entry(reloc.offset,
            reloc.symbol ? symbol_numbers_[reloc.symbol.index] : sections_[reloc.section.index].symbol_number, type);
    }
  }

  static std::string long_name(u32 offset) {
    constexpr u32 kMostDecimal = 9'999'999;
    if (offset <= kMostDecimal) return fmt::format("/{}", offset);
    std::string name = "//";
    for (int shift = 30; shift >= 0; shift -= 6)
      name += "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"[offset >> shift & 63];
    return name;
  }

  void write_section(SectionId id, ByteWriter& header) {
    const Section& section = file_[id];
    const PlacedSection& placed = sections_[id.index];
    const u32 name = name_offsets_[id.index];
    write_short_name(header, name == 0 ? std::string(section.name) : long_name(name));
    header.integer(0, 8);  // its size and address in memory
    header.integer(placed.size, 4);
    header.integer(section.kind == Section::Kind::Zeros || placed.size == 0 ? 0 : placed.file_offset, 4);
    header.integer(placed.relocs.empty() ? 0 : out_.size(), 8);
    header.integer(std::min(placed.relocs.size(), kMostPlainRelocs + 1), 4);
    header.integer(
        characteristics(section, placed.align) | (placed.relocs.size() > kMostPlainRelocs ? u32{kManyRelocs} : 0), 4);
    write_relocations(id);
  }

  void write_header(std::string_view sections) {
    std::string header;
    ByteWriter out(header, false);
    if (is_big_) {
      for (const u16 field : {0, 0xffff, 2}) out.integer(field, 2);  // the signature and the version
      out.integer(kAmd64, 6);                                        // and no time
      out.bytes(kBigClass);
      header.resize(kBigHeaderBytes - 12);
      out.integer(sections_.size(), 4);
    } else {
      out.integer(kAmd64, 2);
      out.integer(sections_.size(), 6);  // and no time
    }
    out.integer(out_.size(), 4);
    out.integer(symbol_count_, is_big_ ? 4 : 8);
    std::ranges::copy(header.append(sections), image_.begin());
  }

  bool is_big_;
  std::string symbols_;
  ByteWriter table_;
  u32 symbol_count_ = 0;
  std::string strings_;
  std::vector<u32> name_offsets_;  // by section
  std::string_view distinction_;
};

}  // namespace

std::string write_coff(const ObjectFile& file) { return CoffWriter(file).run(); }

}  // namespace tessera::object
