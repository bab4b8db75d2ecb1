#include "object/object_file.h"

namespace tessera::object {

u32 numbered_type(Section::Kind kind) {
  constexpr u32 kFirstOfLlvm = 0x6fff4c00;
  switch (kind) {
    case Section::Kind::LinkerOptions: return kFirstOfLlvm + 1;
    case Section::Kind::Libraries: return kFirstOfLlvm + 4;
    case Section::Kind::DeviceCode: return kFirstOfLlvm + 11;
    case Section::Kind::Bitcode: return kFirstOfLlvm + 12;
    default: return 0;
  }
}

SectionId ObjectFile::section(const Section& wanted) {
  if (wanted.kept_with) {
    Section& added = sections.emplace_back(wanted);
    added.name = arena.copy(wanted.name);
    added.shares_name = true;
    return SectionId(sections.size() - 1);
  }
  auto found = namesakes_.find({wanted.name, wanted.group});
  if (found == namesakes_.end()) found = namesakes_.try_emplace({arena.copy(wanted.name), wanted.group}).first;
  std::vector<SectionId>& namesakes = found.value();

  constexpr u16 kDistinguishing =
      Section::kUnread | Section::kMergeable | Section::kStrings | Section::kThreadLocal | Section::kRetained;
  for (const SectionId id : namesakes) {
    Section& known = sections[id.index];
    if (known.entry_size != wanted.entry_size || known.described != wanted.described ||
        ((known.flags ^ wanted.flags) & kDistinguishing) != 0)
      continue;
    known.flags |= wanted.flags;
    if (known.kind == Section::Kind::Zeros) known.kind = wanted.kind;
    return id;
  }
  Section& added = sections.emplace_back(wanted);
  added.name = found->first.first;
  added.shares_name = !namesakes.empty();
  return namesakes.emplace_back(sections.size() - 1);
}

SymbolId ObjectFile::add(const Symbol& symbol) {
  symbols.push_back(symbol);
  return SymbolId(symbols.size() - 1);
}

AtomId ObjectFile::add(const Atom& atom) {
  const AtomId id(atoms.size());
  atoms.push_back(atom);
  if (atom.symbol) {
    (*this)[atom.symbol].atom = id;
    (*this)[atom.symbol].size = atom.size;
  }
  return id;
}

}  // namespace tessera::object
