#include "optimise/module_facts.h"

#include <algorithm>

namespace tessera::optimise {
namespace {

constexpr std::pair<std::string_view, Known> kIntrinsics[] = {
    {"memcpy.p", Known::Copy},
    {"memcpy.inline.p", Known::Copy},
    {"memmove.p", Known::Copy},
    {"memset.p", Known::Fill},
    {"memset.inline.p", Known::Fill},
    {"lifetime.start", Known::LifetimeStart},
    {"lifetime.end", Known::LifetimeEnd},
    {"expect.i", Known::Expect},
    {"is.constant", Known::IsConstant},
    {"objectsize", Known::ObjectSize},
    {"returnaddress", Known::AsksOfFrame},
    {"addressofreturnaddress", Known::AsksOfFrame},
    {"frameaddress", Known::AsksOfFrame},
    {"sponentry", Known::AsksOfFrame},
    {"stackaddress", Known::AsksOfFrame},
    {"stackprotector", Known::NeedsFrame},
    {"va_start", Known::NeedsFrame},
    {"local", Known::NeedsFrame},
    {"swift.async", Known::NeedsFrame},
    {"eh.sjlj", Known::NeedsFrame},
    {"eh.dwarf", Known::NeedsFrame},
    {"eh.return", Known::NeedsFrame},
    {"eh.unwind", Known::NeedsFrame},
};

struct Routine {
  std::string_view name;
  std::string_view signature;  // the result first: p for a pointer, z for size_t, i for int, d and f for the floats
  Known known;
};

constexpr Routine kRoutines[] = {
    {"strlen", "zp", Known::Strlen},
    {"strnlen", "zpz", Known::Strnlen},
    {"strcmp", "ipp", Known::Strcmp},
    {"strncmp", "ippz", Known::Strncmp},
    {"memcmp", "ippz", Known::Memcmp},
    {"bcmp", "ippz", Known::Memcmp},
    {"strchr", "ppi", Known::Strchr},
    {"memchr", "ppiz", Known::Memchr},
    {"sqrt", "dd", Known::Sqrt},
    {"sqrtf", "ff", Known::Sqrt},
    {"__memcpy_chk", "pppzz", Known::CheckedCopy},
    {"__memmove_chk", "pppzz", Known::CheckedMove},
    {"__memset_chk", "ppizz", Known::CheckedFill},
};

Known classify_routine(const Global& global, const Module& module) {
  const Routine* routine = std::ranges::find(kRoutines, global.name, &Routine::name);
  if (routine == std::end(kRoutines)) return Known::Nothing;
  const auto type_for = [&](char letter) {
    if (letter == 'z') return Type::integer(module.layout.pointer_bits);
    return letter == 'p' ? Type::pointer() : letter == 'i' ? kI32 : letter == 'd' ? kF64 : kF32;
  };
  const bool fits = std::ranges::equal(module.composite(global.type).members, routine->signature, {}, {}, type_for);
  return fits ? routine->known : Known::Nothing;
}

Known classify(const Global& global, const Module& module) {
  if (global.kind != Global::Kind::Function || global.defined) return Known::Nothing;
  if (!global.is_intrinsic()) return classify_routine(global, module);
  const std::string_view name = std::string_view(global.name).substr(std::string_view("llvm.").size());
  for (const auto& [start, known] : kIntrinsics)
    if (name.starts_with(start)) return known;
  return overflow_operations(global.name).first != Op::Undef ? Known::WithOverflow : Known::Nothing;
}

}  // namespace

std::pair<Op, Op> overflow_operations(std::string_view name) {
  if (name.starts_with("llvm.sadd.with.overflow.i")) return {Op::Add, Op::SAddOverflow};
  if (name.starts_with("llvm.uadd.with.overflow.i")) return {Op::Add, Op::UAddOverflow};
  if (name.starts_with("llvm.ssub.with.overflow.i")) return {Op::Sub, Op::SSubOverflow};
  if (name.starts_with("llvm.usub.with.overflow.i")) return {Op::Sub, Op::Ult};
  if (name.starts_with("llvm.smul.with.overflow.i")) return {Op::Mul, Op::SMulOverflow};
  if (name.starts_with("llvm.umul.with.overflow.i")) return {Op::Mul, Op::UMulOverflow};
  return {Op::Undef, Op::Undef};
}

ModuleFacts::ModuleFacts(Module& whole)
    : module(whole), summaries(whole.globals.size()), has_interposition_(whole.flag("SemanticInterposition") != 0) {
  known_.reserve(whole.globals.size());
  for (const Global& global : whole.globals) known_.push_back(classify(global, whole));
}

// `types` has the result and then the parameters.
SymbolId ModuleFacts::declare(std::string name, std::vector<Type> types) {
  Global function{
      .name = std::move(name), .kind = Global::Kind::Function, .type = Type::composite(module.types.size())};
  function.attrs = &module.attribute_sets.emplace_back();
  function.param_attrs.resize(types.size() - 1);
  module.types.push_back({.kind = CompositeType::Kind::Function, .members = std::move(types)});
  module.globals.push_back(std::move(function));
  known_.push_back(classify(module.globals.back(), module));
  summaries.emplace_back();
  return SymbolId(module.globals.size() - 1);
}

// The suffix keeps them apart from the module's own, whose types may differ.
void ModuleFacts::declare_intrinsics() {
  const Type pointer = Type::pointer(), size = Type::integer(module.layout.pointer_bits);
  copy_bytes = declare("llvm.memcpy.p0.p0.inlined", {kVoid, pointer, pointer, size, kI1});
  move_bytes = declare("llvm.memmove.p0.p0.inlined", {kVoid, pointer, pointer, size, kI1});
  fill_bytes = declare("llvm.memset.p0.inlined", {kVoid, pointer, kI8, size, kI1});
  save_stack = declare("llvm.stacksave.inlined", {pointer});
  restore_stack = declare("llvm.stackrestore.inlined", {kVoid, pointer});
}

bool ModuleFacts::is_local(SymbolId symbol) const {
  return module[symbol].linkage == Linkage::Internal || module[symbol].linkage == Linkage::Private;
}

bool ModuleFacts::is_exact(SymbolId symbol) const {
  const Global& global = module[symbol];
  if (!global.defined) return false;
  return is_local(symbol) || (global.linkage == Linkage::External && (global.dso_local || !has_interposition_));
}

bool ModuleFacts::is_faithful(SymbolId symbol) const {
  const Global& global = module[symbol];
  return is_exact(symbol) || (global.defined && (global.is_odr || global.linkage == Linkage::AvailableExternally));
}

const Initializer* ModuleFacts::constant_bytes(SymbolId symbol) const {
  const Global& global = module[symbol];
  const bool is_constant = global.kind == Global::Kind::Variable && global.constant && !global.externally_initialized;
  return is_constant && is_faithful(symbol) ? &global.initializer : nullptr;
}

const Summary* ModuleFacts::finished(SymbolId callee, SymbolId caller) const {
  const Summary& summary = summaries[callee.index];
  const bool is_below = are_levels_known && summary.level < summaries[caller.index].level;
  return is_below && summary.graph != nullptr ? &summary : nullptr;
}

}  // namespace tessera::optimise
