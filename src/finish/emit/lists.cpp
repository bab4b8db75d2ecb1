#include "finish/emit/lists.h"

#include <fmt/core.h>

#include <utility>
#include <vector>

#include "object/byte_writer.h"

namespace tessera {
namespace {

constexpr u8 kDistanceBytes = 4;

struct Place {
  object::SymbolId symbol;
  i64 offset = 0;
};

// One function's entries in the lists. The linker keeps each part as long as the function.
class ListWriter {
 public:
  ListWriter(const EmittedModule& emitted, const EmittedFunction& function, ListedSymbols symbols,
             SectionChooser& sections, object::ObjectFile& file)
      : attrs_(*emitted.module[function.symbol].attrs),
        function_(function),
        symbols_(symbols),
        sections_(sections),
        file_(file),
        word_(file.architecture.facts.pointer_bytes) {}

  void write() {
    if (symbols_.patch_room) add_address({symbols_.patch_room});
    for_each(CodeList::Patches, [&](Place place) { add_address(place); });
    finish(attrs_.find("patchable-function-entry-section").value_or("__patchable_function_entries"), word_, true);
    for_each(CodeList::FirstCalls, [&](Place place) { add_address(place); });
    finish("__mcount_loc", word_);
    for_each(CodeList::FailedChecks, [&](Place place) { add_distance(place, kDistanceBytes); });
    finish(".kcfi_traps", kDistanceBytes);
    write_sleds();
  }

 private:
  Place place_of(Label label) {
    if (symbols_.code_start) return {symbols_.code_start, function_.code.labels[label.index]};
    std::string name;
    SymbolNames::print_block(function_.symbol, label.index, name);
    return {file_.add(object::Symbol{file_.arena.copy(name)})};
  }
  template <class Visit>
  void for_each(CodeList list, Visit visit) {
    for (const ListedPlace& each : function_.listed)
      if (each.list == list) visit(place_of(each.label));
  }

  // Each entry is four words: the sled, the function, and then its kind, whether it was demanded, and a version.
  void write_sleds() {
    constexpr char kRelativeVersion = 2;
    const char is_demanded = attrs_.find("function-instrument") == "xray-always" ? 1 : 0;
    const Place entry = place_of(Label(0));
    u64 count = 0;
    for (const ListedPlace& each : function_.listed) {
      if (!is_sled(each.list)) continue;
      add_distance(place_of(each.label), word_);
      add_distance(entry, word_);
      bytes_ += {static_cast<char>(each.list), is_demanded, kRelativeVersion};
      bytes_.resize(++count * 4 * word_);
    }
    if (count == 0) return;
    add_distance({finish("xray_instr_map", word_)}, word_);
    object::ByteWriter(bytes_, file_.architecture.facts.big_endian).integer(count, word_);
    finish("xray_fn_idx", word_);
  }

  void add_address(Place place) {
    relocs_.push_back({bytes_.size(), place.offset, place.symbol, {}, 0, word_});
    bytes_.append(word_, '\0');
  }
  void add_distance(Place place, u8 size) {
    if (!start_) start_ = file_.add(object::Symbol{file_.arena.copy(SymbolNames::beside(function_.symbol, ++parts_))});
    relocs_.push_back({bytes_.size(), place.offset - std::ssize(bytes_), place.symbol, start_, 0, size});
    bytes_.append(size, '\0');
  }

  object::SymbolId finish(std::string_view section, u32 align, bool is_written = false) {
    if (bytes_.empty()) return {};
    file_.add(object::Atom{sections_.for_list(section, is_written, function_.symbol), align, start_, bytes_.size(),
                           file_.arena.copy(object::as_bytes(bytes_)), file_.arena.copy<object::Reloc>(relocs_)});
    bytes_.clear();
    relocs_.clear();
    return std::exchange(start_, {});
  }

  const FunctionAttrs& attrs_;
  const EmittedFunction& function_;
  ListedSymbols symbols_;
  SectionChooser& sections_;
  object::ObjectFile& file_;
  u8 word_;
  u32 parts_ = 0;
  // Of the part being written.
  object::SymbolId start_;
  std::string bytes_;
  std::vector<object::Reloc> relocs_;
};

}  // namespace

std::string EmitHooks::type_mark(const Module& module, std::optional<u32> type_id, u32 /*room*/, u32 /*align*/) const {
  std::string bytes;
  if (type_id) object::ByteWriter(bytes, module.layout.big_endian).integer(*type_id, sizeof *type_id);
  return bytes;
}

Preface make_preface(const FunctionInfo& info, u32 align, Arena& kept) {
  const GlobalMarks& marks = *info.notes().marks;
  const u32 nops = info.policy.tracing.nops_before;
  if (nops == 0 && !marks.type_check && !marks.type_id && !info.policy.hardening.checks_types) return {};
  const EmitHooks& hooks = *info.target.emit;
  const std::string_view nop = hooks.encode_mnemonic("nop", info.features);
  std::string bytes = hooks.type_mark(info.module, marks.type_id, nops * nop.size(), align);
  const u32 type_bytes = bytes.size();
  for (u32 i = 0; i < nops; ++i) bytes += nop;
  if (marks.type_check)
    for (const u32 word : *marks.type_check)
      object::ByteWriter(bytes, info.module.layout.big_endian).integer(word, sizeof word);
  return {kept.copy(object::as_bytes(bytes)), type_bytes, nops != 0};
}

object::SymbolId add_preface(const EmittedModule& emitted, const EmittedFunction& function, object::Atom& code,
                             object::ObjectFile& file) {
  const auto add = [&](std::span<const u8> bytes, object::SymbolId symbol) {
    if (!bytes.empty()) file.add(object::Atom{code.section, std::exchange(code.align, 1), symbol, bytes.size(), bytes});
  };
  const Preface& preface = function.preface;
  object::SymbolId type, room;
  if (const std::string_view start = emitted.hooks.facts.type_symbol; function.marks->type_id && !start.empty()) {
    const object::Symbol own = file[code.symbol];
    type = file.add(
        object::Symbol{file.arena.copy(fmt::format("{}{}", start, own.name)), own.binding, own.kind, own.visibility});
  }
  if (preface.has_patch_room) room = file.add(object::Symbol{file.arena.copy(SymbolNames::beside(function.symbol, 0))});
  add(preface.bytes.first(preface.type_bytes), type);
  add(preface.bytes.subspan(preface.type_bytes), room);
  return room;
}

void add_to_lists(const EmittedModule& emitted, const EmittedFunction& function, ListedSymbols symbols,
                  SectionChooser& sections, object::ObjectFile& file) {
  if (function.listed.empty() && !symbols.patch_room) return;
  ListWriter(emitted, function, symbols, sections, file).write();
}

}  // namespace tessera
