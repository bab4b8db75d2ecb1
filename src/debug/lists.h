// Lists of address ranges, and of the locations that a variable has in each.
#pragma once

#include "debug/section.h"

namespace tessera::debug {

class ListSection {
 public:
  ListSection(object::ObjectFile& file, unsigned version, bool has_locations)
      : out_(file, {has_locations ? (version >= 5 ? ".debug_loclists" : ".debug_loc")
                                  : (version >= 5 ? ".debug_rnglists" : ".debug_ranges")}),
        is_tagged_(version >= 5),
        has_locations_(has_locations) {}

  // If there is a `base`, it is the symbol of every address in the list.
  Address start(object::SymbolId base) {
    if (is_tagged_ && out_.size() == 0) {
      out_.integer(0, 4);  // length
      out_.integer(5, 2);
      out_.byte(out_.word);
      out_.integer(0, 5);  // no segments, and no table of offsets
    }
    const Address list = out_.here();
    has_base_ = static_cast<bool>(base);
    if (!has_base_) return list;
    is_tagged_ ? tag(kBase) : out_.integer(~u64{0}, out_.word);
    out_.address({base}, out_.word);
    return list;
  }

  void add(Address begin, Address end, std::string_view expression = {}) {
    if (begin == end) return;
    if (is_tagged_) tag(has_base_ ? kOffsets : kAddresses);
    for (const Address each : {begin, end})
      is_tagged_&& has_base_ ? out_.unsigned_leb(each.offset)
                             : out_.address(has_base_ ? Address{{}, each.offset} : each, out_.word);
    if (!has_locations_) return;
    is_tagged_ ? out_.unsigned_leb(expression.size()) : out_.integer(expression.size(), 2);
    out_.bytes(expression);
  }

  void end() {
    out_.integer(0, is_tagged_ ? 1 : out_.word);
    if (!is_tagged_) out_.integer(0, out_.word);
  }

  void finish() {
    if (out_.size() == 0) return;
    if (is_tagged_) out_.close_length(0);
    out_.finish();
  }

 private:
  enum Tag : u8 { kOffsets = 4, kBase, kAddresses };  // location lists have one more after the first
  void tag(Tag kind) { out_.byte(kind + (has_locations_ && kind != kOffsets ? 1 : 0)); }

  Section out_;
  bool is_tagged_;
  bool has_locations_;
  bool has_base_ = false;
};

}  // namespace tessera::debug
