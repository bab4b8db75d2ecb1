#include "debug/lists.h"

namespace tessera::debug {
namespace {

// How an item gives its range. In lists of locations, the last two are one higher.
enum ItemKind : u8 { kIndexedBase = 1, kIndices, kIndexAndLength, kOffsets, kBase, kAddresses };

Section open_lists(object::ObjectFile& file, bool is_tagged, bool has_locations, Split* split) {
  if (split == nullptr && has_locations) return {file, {is_tagged ? ".debug_loclists" : ".debug_loc"}};
  if (split == nullptr) return {file, {is_tagged ? ".debug_rnglists" : ".debug_ranges"}};
  if (!has_locations) return {split->home, Split::header(".debug_rnglists.dwo")};
  if (!is_tagged) return {split->home, Split::header(".debug_loc.dwo")};
  if (split->is_text && &split->home != &file) return {file, Split::header(kAssembledLocations)};
  return {split->home, Split::header(kSplitLocations)};
}

}  // namespace

ListSection::ListSection(object::ObjectFile& file, unsigned version, bool has_locations, Split* split)
    : out_(open_lists(file, version >= 5, has_locations, split)),
      split_(split),
      is_tagged_(version >= 5),
      has_locations_(has_locations),
      indexed_out_(indexed_, file.architecture.facts.big_endian),
      lists_(split != nullptr && is_tagged_ ? indexed_out_ : out_) {}

void ListSection::write_header(size_t offsets) {
  out_.integer(0, 4);  // length
  out_.integer(5, 2);
  out_.byte(out_.word);
  out_.byte(0);  // no segments
  out_.integer(offsets, 4);
}

void ListSection::start(EntryTree& tree, Entry& entry, object::SymbolId base) {
  const Attribute name = has_locations_ ? Attribute::Location : Attribute::Ranges;
  has_base_ = static_cast<bool>(base);
  if (split_ != nullptr && is_tagged_) {
    tree.number(entry, name, offsets_.size(), has_locations_ ? Form::LocationsIndex : Form::RangesIndex);
    offsets_.push_back(lists_.size());
    if (!has_base_ || has_locations_) return;
    lists_.byte(kIndexedBase);
    return lists_.unsigned_leb(split_->index_of({base}));
  }
  if (is_tagged_ && out_.size() == 0) write_header(0);
  tree.address(entry, name, out_.here(), Form::SectionOffset);
  if (!has_base_ || split_ != nullptr) return;
  is_tagged_ ? out_.byte(kBase + (has_locations_ ? 1 : 0)) : out_.integer(~u64{0}, out_.word);
  out_.address({base}, out_.word);
}

void ListSection::add_split(Address begin, Address end) {
  const i64 length = end.offset - begin.offset;
  if (has_locations_ && (has_base_ || is_tagged_)) {
    lists_.byte(kIndexAndLength);
    lists_.unsigned_leb(split_->index_of(begin));
    if (has_base_) return is_tagged_ ? lists_.unsigned_leb(length) : lists_.integer(length, 4);
    constexpr u8 kBytes = 5;  // hold any length in a function
    lengths_.push_back({.offset = lists_.size(),
                        .addend = length,
                        .symbol = end.symbol,
                        .minus = begin.symbol,
                        .bytes = kBytes,
                        .is_leb = true});
    return lists_.integer(0, kBytes);
  }
  lists_.byte(has_base_ ? kOffsets : kIndices);
  for (const Address each : {begin, end}) lists_.unsigned_leb(has_base_ ? each.offset : split_->index_of(each));
}

void ListSection::add(Address begin, Address end, std::string_view expression) {
  if (begin == end) return;
  if (split_ != nullptr) {
    add_split(begin, end);
  } else if (is_tagged_ && has_base_) {
    out_.byte(kOffsets);
    for (const Address each : {begin, end}) out_.unsigned_leb(each.offset);
  } else {
    if (is_tagged_) out_.byte(kAddresses + (has_locations_ ? 1 : 0));
    for (const Address each : {begin, end}) out_.address(has_base_ ? Address{{}, each.offset} : each, out_.word);
  }
  if (!has_locations_) return;
  is_tagged_ ? lists_.unsigned_leb(expression.size()) : lists_.integer(expression.size(), 2);
  lists_.bytes(expression);
}

void ListSection::end() {
  if (is_tagged_ || split_ != nullptr) return lists_.byte(0);
  for (int i = 0; i < 2; ++i) out_.integer(0, out_.word);
}

void ListSection::finish() {
  if (is_empty()) return;
  if (!offsets_.empty()) {
    write_header(offsets_.size());
    for (const u32 offset : offsets_) out_.integer(4 * offsets_.size() + offset, 4);
    for (const object::Reloc& length : lengths_) out_.relocate(length);
    out_.bytes(indexed_);
  }
  if (is_tagged_) out_.close_length(0);
  out_.finish();
}

}  // namespace tessera::debug
