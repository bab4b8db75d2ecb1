#include "finish/emit/short_calls.h"

#include <algorithm>

#include "object/byte_writer.h"

namespace tessera {
namespace {

bool is_in_plain_text(const Global& function) {
  return !function.comdat && function.section.empty() && function.linkage != Linkage::LinkOnce &&
         function.linkage != Linkage::Weak;
}

}  // namespace

bool is_likely_near(const FunctionInfo& info, SymbolId callee) {
  if (!info.module.is_global(callee) || info.options.function_sections || info.options.for_jit) return false;
  const Global& global = info.module[callee];
  const bool is_local = global.linkage == Linkage::Internal || global.linkage == Linkage::Private;
  const bool is_fixed =
      global.linkage == Linkage::External && global.dso_local && info.options.relocation != Relocation::Pic;
  return global.kind == Global::Kind::Function && global.defined && (is_local || is_fixed) &&
         is_in_plain_text(global) && is_in_plain_text(info.global);
}

ShortCalls::ShortCalls(const EmittedModule& emitted, SectionChooser& sections, object::ObjectFile& file)
    : sections_(sections), file_(file), form_(file.architecture.facts.short_call) {
  if (form_.type == 0 || emitted.syntax == Syntax::Text || emitted.options.function_sections) return;
  places_.resize(emitted.module.globals.size());
  u64 end = 0;
  for (const EmittedFunction& function : emitted.functions) {
    const u64 calls = std::ranges::count(function.code.relocs, form_.type, &object::Reloc::type);
    const u64 start = end;
    end += function.align + prefix_bytes(emitted.module, function) + function.code.bytes.size() +
           calls * form_.stub.size();
    places_[function.symbol.index] = {sections.for_function(function), start, end};
  }
}

void ShortCalls::add_stubs_at(EmittedFunction& function, const Place& own) {
  if (function.pending != nullptr) return;      // what inline assembly says stays as it is
  tsl::robin_map<u32, object::SymbolId> stubs;  // by callee
  for (object::Reloc& call : function.code.relocs) {
    if (call.type != form_.type) continue;
    const Place& callee = places_.at(call.symbol.index);
    const u64 span = std::max(own.end, callee.end) - std::min(own.start, callee.start);
    if (callee.section == own.section && span < form_.reach) continue;
    object::SymbolId& stub = stubs[call.symbol.index];
    if (!stub) {
      stub = file_.add(object::Symbol{.kind = object::Symbol::Kind::Function});
      file_.add(
          object::Atom{.section = own.section,
                       .symbol = stub,
                       .size = form_.stub.size(),
                       .bytes = object::as_bytes(form_.stub),
                       .relocs = file_.arena.array(1, object::Reloc{.symbol = call.symbol, .type = form_.stub_type})});
    }
    call.symbol = stub;
  }
}

}  // namespace tessera
