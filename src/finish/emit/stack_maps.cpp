#include "finish/emit/stack_maps.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <string>
#include <vector>

#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr u8 kStackMapVersion = 3, kPooledConstant = 5;
constexpr unsigned kRecordAlign = 8;

bool is_pooled(const MappedPlace::Location& location) {
  return location.kind == StackMap::Location::Kind::Constant && !fits_signed(location.number, 32);
}

u64 stated_frame_bytes(const EmittedFunction& function) {
  return function.mapped[0].has_fixed_frame ? function.frame_bytes - function.mapped[0].pushed_bytes : ~u64{0};
}

class StackMapWriter {
 public:
  StackMapWriter(const EmittedModule& emitted, object::ObjectFile& file)
      : emitted_(emitted), file_(file), out_(bytes_, emitted.module.layout.big_endian), relocs_(file.arena) {
    for (const EmittedFunction& function : emitted.functions)
      if (!function.mapped.empty()) functions_.push_back(&function);
  }

  void run() {
    if (functions_.empty()) return;
    write_header();
    for (const EmittedFunction* function : functions_)
      for (const MappedPlace& place : function->mapped) write_record(*function, place);
    // The addresses of the functions may need the dynamic linker.
    const bool is_fixed = emitted_.options.relocation == Relocation::Static;
    const u16 flags = object::Section::kAllocated | (is_fixed ? 0 : object::Section::kWritable);
    file_.add(object::Atom{file_.section({.name = ".llvm_stackmaps", .flags = flags}), kRecordAlign,
                           file_.add(object::Symbol{"__LLVM_StackMaps", object::Symbol::Binding::Local}), bytes_.size(),
                           file_.arena.copy(object::as_bytes(bytes_)), relocs_});
  }

 private:
  object::SymbolId symbol_of(const EmittedFunction& function) const {
    return object::SymbolId(emitted_.names.canonical(function.symbol).index);
  }

  void write_header() {
    std::vector<i64> constants;
    size_t records = 0;
    for (const EmittedFunction* function : functions_) {
      records += function->mapped.size();
      for (const MappedPlace& place : function->mapped)
        for (const MappedPlace::Location& location : place.locations)
          if (is_pooled(location) && pool_.try_emplace(location.number, constants.size()).second)
            constants.push_back(location.number);
    }
    out_.byte(kStackMapVersion);
    out_.align(4);
    for (const size_t count : {functions_.size(), constants.size(), records}) out_.integer(count, 4);
    for (const EmittedFunction* function : functions_) {
      relocs_.push_back({.offset = out_.size(), .symbol = symbol_of(*function), .bytes = 8});
      for (const u64 word : {u64{0}, stated_frame_bytes(*function), u64{function->mapped.size()}})
        out_.integer(word, 8);
    }
    for (const i64 constant : constants) out_.integer(constant, 8);
  }

  // In text only the assembler knows it.
  void write_offset(const EmittedFunction& function, Label label) {
    if (emitted_.syntax == Syntax::Bytes) return out_.integer(function.code.labels[label.index], 4);
    std::string name;
    SymbolNames::print_block(function.symbol, label.index, name);
    relocs_.push_back({out_.size(), 0, file_.add(object::Symbol{file_.arena.copy(name)}), symbol_of(function), 0, 4});
    out_.integer(0, 4);
  }

  void write_record(const EmittedFunction& function, const MappedPlace& place) {
    out_.integer(place.id, 8);
    write_offset(function, place.label);
    out_.integer(0, 2);
    out_.integer(place.locations.size(), 2);
    for (const MappedPlace::Location& location : place.locations) {
      out_.byte(is_pooled(location) ? kPooledConstant : static_cast<u8>(location.kind));
      out_.byte(0);
      for (const u16 field : {location.bytes, location.dwarf, u16{0}}) out_.integer(field, 2);
      out_.integer(is_pooled(location) ? pool_.at(location.number) : location.number, 4);
    }
    out_.align(kRecordAlign);
    out_.integer(0, 2);
    out_.integer(place.survivors.size(), 2);
    for (const StackMap::Survivor& survivor : place.survivors) {
      out_.integer(survivor.dwarf, 2);
      out_.byte(0);
      out_.byte(survivor.bytes);
    }
    out_.align(kRecordAlign);
  }

  const EmittedModule& emitted_;
  object::ObjectFile& file_;
  std::string bytes_;
  object::ByteWriter out_;
  Vec<object::Reloc> relocs_;
  std::vector<const EmittedFunction*> functions_;
  tsl::robin_map<i64, i64> pool_;  // the number of each large constant
};

}  // namespace

std::span<const u8> patch_area(const FunctionInfo& info, const StackMap& map, size_t call_bytes) {
  if (map.keeps_call && map.is_statepoint) return {};
  const size_t before = map.keeps_call ? call_bytes : 0;
  if (before + map.code.size() > map.bytes)
    fail("a patch point of {} bytes cannot hold its call, which takes {}", map.bytes, before + map.code.size());
  const std::span<u8> bytes = info.arena.array<u8>(map.bytes - before);
  std::ranges::copy(map.code, bytes.begin());
  info.target.emit->architecture().fill_with_nops(bytes.subspan(map.code.size()));
  return bytes;
}

MappedPlace keep_map(const FunctionInfo& info, const StackMap& map, Label label, Arena& kept) {
  const std::span<MappedPlace::Location> locations = kept.array<MappedPlace::Location>(map.locations.size());
  std::ranges::transform(map.locations, locations.begin(), [&](const StackMap::Location& each) {
    const u16 dwarf = each.reg == Reg::None ? 0 : info.target[each.reg].dwarf;
    return MappedPlace::Location{each.kind, each.bytes, dwarf, each.number};
  });
  const bool is_fixed = !info.frame().has_dynamic_stack && info.frame().stack_align == 0;
  return {map.id, is_fixed, map.pushed_bytes, label, locations, kept.copy(map.survivors)};
}

void add_stack_maps(const EmittedModule& emitted, object::ObjectFile& file) { StackMapWriter(emitted, file).run(); }

}  // namespace tessera
