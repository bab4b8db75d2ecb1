#include "finish/emit/lists.h"

#include <algorithm>
#include <utility>

#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr u8 kDistanceBytes = 4;

// One function's entries in one list: addresses, or for failed checks their distances from the entries.
class ListWriter {
 public:
  ListWriter(const EmittedModule& emitted, CodeList list, object::ObjectFile& file)
      : emitted_(emitted),
        list_(list),
        file_(file),
        entry_bytes_(list == CodeList::FailedChecks ? kDistanceBytes : file.architecture.facts.pointer_bytes),
        relocs_(file.arena) {}

  void add(object::SymbolId symbol, i64 offset) {
    const i64 at = relocs_.size() * i64{entry_bytes_};
    if (list_ == CodeList::FailedChecks && !start_) start_ = file_.add(object::Symbol{});
    relocs_.push_back({static_cast<u64>(at), start_ ? offset - at : offset, symbol, start_, 0, entry_bytes_});
  }
  void add_text(SymbolId function, Label label) {
    SymbolNames::print_block(function, label.index, text_.append(entry_bytes_ == 8 ? "\t.quad\t" : "\t.long\t"));
    text_ += list_ == CodeList::FailedChecks ? "-.\n" : "\n";
  }

  void finish(SymbolId function, SectionChooser& sections) {
    if (relocs_.empty() && text_.empty()) return;
    const FunctionAttrs& attrs = *emitted_.module[function].attrs;
    const std::string_view name =
        list_ == CodeList::FailedChecks ? ".kcfi_traps"
        : list_ == CodeList::FirstCalls
            ? "__mcount_loc"
            : attrs.find("patchable-function-entry-section").value_or("__patchable_function_entries");
    file_.add(object::Atom{.section = sections.for_list(name, list_ == CodeList::Patches, function),
                           .align = entry_bytes_,
                           .symbol = start_,
                           .size = u64{relocs_.size()} * entry_bytes_,
                           .relocs = relocs_,
                           .text = file_.arena.copy(text_)});
  }

 private:
  const EmittedModule& emitted_;
  CodeList list_;
  object::ObjectFile& file_;
  u8 entry_bytes_;
  object::SymbolId start_;
  Vec<object::Reloc> relocs_;
  std::string text_;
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
  if (preface.has_patch_room)
    room = file.add(object::Symbol{file.arena.copy(SymbolNames::patch_room(function.symbol))});
  add(preface.bytes.first(preface.type_bytes), type);
  add(preface.bytes.subspan(preface.type_bytes), room);
  return room;
}

void add_to_lists(const EmittedModule& emitted, const EmittedFunction& function, ListedSymbols symbols,
                  SectionChooser& sections, object::ObjectFile& file) {
  if (function.listed.empty() && !symbols.patch_room) return;
  for (const CodeList list : {CodeList::Patches, CodeList::FirstCalls, CodeList::FailedChecks}) {
    ListWriter writer(emitted, list, file);
    if (list == CodeList::Patches && symbols.patch_room) writer.add(symbols.patch_room, 0);
    for (const ListedPlace& place : function.listed) {
      if (place.list != list) continue;
      if (symbols.code_start)
        writer.add(symbols.code_start, function.code.labels[place.label.index]);
      else
        writer.add_text(function.symbol, place.label);
    }
    writer.finish(function.symbol, sections);
  }
}

}  // namespace tessera
