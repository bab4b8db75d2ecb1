// Lists of address ranges, and of the locations that a variable has in each.
#pragma once

#include <string>
#include <vector>

#include "debug/entries.h"
#include "debug/section.h"
#include "debug/split.h"

namespace tessera::debug {

class ListSection {
 public:
  // With `split` they are a split unit's, which in DWARF 4 cannot be ranges.
  ListSection(object::ObjectFile& file, unsigned version, bool has_locations, Split* split = nullptr);

  Address base() const { return {out_.here().symbol}; }
  bool is_empty() const { return out_.size() == 0 && indexed_.empty(); }

  // Starts a list, as an attribute of `entry`. If there is a `base`, it is the symbol of every address in the list.
  void start(EntryTree& tree, Entry& entry, object::SymbolId base);
  void add(Address begin, Address end, std::string_view expression = {});
  void end();

  void finish();

 private:
  void write_header(size_t offsets);
  void add_split(Address begin, Address end);

  Section out_;
  Split* split_;
  bool is_tagged_;
  bool has_locations_;
  bool has_base_ = false;
  // The lists of a split unit of DWARF 5 follow a table of their offsets, so they wait here.
  std::string indexed_;
  object::ByteWriter indexed_out_;
  std::vector<u32> offsets_;
  std::vector<object::Reloc> lengths_;  // in text
  object::ByteWriter& lists_;           // one of the two writers
};

}  // namespace tessera::debug
