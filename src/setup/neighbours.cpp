#include "setup/neighbours.h"

#include <algorithm>

namespace tessera {
namespace {

constexpr u64 kLargestMember = 64, kLargestRun = 128;
constexpr u32 kMostAligned = 8;

u32 align_of(const Module& module, const Global& variable) {
  return std::max(variable.align, module.align_of(variable.type));
}

// Nothing may depend on its section, and no linker may replace it. One that could be collected alone must be local.
bool may_be_neighbour(const Module& module, const CodeOptions& options, const Global& global) {
  const bool is_local = global.linkage == Linkage::Internal || global.linkage == Linkage::Private;
  const bool is_own = global.linkage == Linkage::External && global.dso_local &&
                      options.relocation != Relocation::Pic && !options.data_sections;
  return global.kind == Global::Kind::Variable && global.defined && (is_local || is_own) && !global.constant &&
         global.tls == TlsModel::None && global.address_space == 0 && global.section.empty() && !global.comdat &&
         global.marks == &kNoMarks && global.attrs == nullptr && module.alloc_size(global.type) - 1 < kLargestMember &&
         align_of(module, global) <= kMostAligned;
}

// The smallest come first, since the displacements of their accesses are the shortest.
void lay_out(const Module& module, std::vector<SymbolId>& run, std::vector<Neighbour>& neighbours) {
  std::ranges::stable_sort(run, {}, [&](SymbolId id) { return module.alloc_size(module[id].type); });
  u64 end = 0;
  for (size_t i = 0; i < run.size() && run.size() > 1; ++i) {
    const u32 align = align_of(module, module[run[i]]), offset = align_up(end, align);
    neighbours[run[i].index] = {run[0], i + 1 < run.size() ? run[i + 1] : SymbolId(), offset, align};
    neighbours[run[0].index].align = std::max(neighbours[run[0].index].align, align);
    end = offset + module.alloc_size(module[run[i]].type);
  }
  run.clear();
}

}  // namespace

std::vector<Neighbour> find_neighbours(const Module& module, const CodeOptions& options) {
  std::vector<bool> is_retained(module.globals.size());
  for (const Global& global : module.globals)
    if (global.name == "llvm.used")
      for (const DataReloc& reloc : global.initializer.relocs) is_retained[reloc.symbol.index] = true;

  std::vector<Neighbour> neighbours(module.globals.size());
  std::vector<SymbolId> runs[2];  // of zeros, and of other data
  u64 bytes[2] = {};
  for (SymbolId id(0); id.index < module.globals.size(); ++id.index) {
    const Global& global = module[id];
    if (is_retained[id.index] || !may_be_neighbour(module, options, global)) continue;
    const size_t kind = global.initializer.is_all_zeros() ? 0 : 1;
    if ((bytes[kind] += module.alloc_size(global.type)) > kLargestRun) {
      lay_out(module, runs[kind], neighbours);
      bytes[kind] = module.alloc_size(global.type);
    }
    runs[kind].push_back(id);
  }
  for (std::vector<SymbolId>& run : runs) lay_out(module, run, neighbours);
  return neighbours;
}

}  // namespace tessera
