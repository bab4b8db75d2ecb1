#include "finish/emit/label_numbers.h"

#include <algorithm>

#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera {

LabelNumbers::LabelNumbers(const EmittedModule& emitted, Arena& kept)
    : big_endian_(emitted.module.layout.big_endian), kept_(kept) {
  for (const EmittedFunction& function : emitted.functions)
    for (const BlockLabel& label : function.numbered_labels) numbers_[label.symbol.index] = label_number(label.block);
}

Contents LabelNumbers::put_into(const Initializer& initializer) const {
  if (numbers_.empty() || initializer.relocs.empty()) return {initializer.bytes, initializer.relocs};
  const DataReloc& last = initializer.relocs.back();
  const std::span<u8> bytes = kept_.array<u8>(std::max<u64>(initializer.bytes.size(), last.offset + last.bytes));
  std::ranges::copy(initializer.bytes, bytes.begin());
  Vec<DataReloc> relocs(kept_);
  for (const DataReloc& reloc : initializer.relocs) {
    const bool is_number = numbers_.contains(reloc.symbol.index);
    if (reloc.minus && numbers_.contains(reloc.minus.index) != is_number) refuse();
    if (!is_number) {
      relocs.push_back(reloc);
      continue;
    }
    const i64 value = numbers_.at(reloc.symbol.index) - (reloc.minus ? numbers_.at(reloc.minus.index) : 0);
    object::store_integer(&bytes[reloc.offset], static_cast<u64>(value) + reloc.addend, reloc.bytes, big_endian_);
  }
  return {bytes, relocs};
}

void LabelNumbers::refuse() {
  unsupported(
      "with retpolines, a label of a computed goto is not supported in another function's code, or in a "
      "distance to anything but another such label");
}

}  // namespace tessera
