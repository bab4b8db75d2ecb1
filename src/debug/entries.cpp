#include "debug/entries.h"

#include <deque>
#include <utility>

#include "support/error.h"

namespace tessera::debug {
namespace {

constexpr size_t kShortestShared = 8;  // a shorter string takes less room than its relocation

enum UnitKind : u8 { kCompileUnit = 1, kSkeletonUnit = 4, kSplitUnit = 5 };

object::Section header_of_strings(bool is_split) {
  object::Section header = is_split ? Split::header(".debug_str.dwo") : object::Section{".debug_str"};
  header.flags |= object::Section::kMergeable | object::Section::kStrings;
  header.entry_size = 1;
  return header;
}

// FNV-1a, which is the same on every host.
u64 digest(std::initializer_list<std::string_view> parts) {
  u64 hash = 0xcbf29ce484222325;
  for (const std::string_view part : parts)
    for (const u8 byte : part) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

class TreeWriter {
 public:
  TreeWriter(object::ObjectFile& file, Arena& arena, unsigned version, UnitKind kind)
      : arena_(arena),
        version_(version),
        kind_(kind),
        info_(file, kind == kSplitUnit ? Split::header(".debug_info.dwo") : object::Section{".debug_info"}),
        shapes_(file, kind == kSplitUnit ? Split::header(".debug_abbrev.dwo") : object::Section{".debug_abbrev"}),
        strings_(file, header_of_strings(kind == kSplitUnit)) {
    if (kind == kSplitUnit) string_offsets_.emplace(file, Split::header(".debug_str_offsets.dwo"));
  }

  u64 run(Entry& unit, const EntryTree::Totals& totals, u64 split_id) {
    constexpr size_t kAmpleValueBytes = 5;
    info_.reserve(kAmpleValueBytes * totals.values, totals.relocs + totals.shared_strings + 1);
    strings_.reserve(totals.shared_bytes, 0);
    shared_.max_load_factor(0.9F);
    shared_.reserve(totals.shared_strings);
    write_headers();
    for (Entry* entry = &unit; entry != nullptr; entry = step_from(entry)) write(*entry);
    if (!fits_signed(static_cast<i64>(info_.size() + strings_.size()), 32))
      unsupported("debug information over 2 GiB is not supported");
    for (const auto& [at, entry] : links_) info_.patch(at, entry->offset, 4);
    info_.close_length(0);
    shapes_.byte(0);
    if (kind_ == kSplitUnit) split_id = digest({info_.contents(), strings_.contents()});
    if (kind_ != kCompileUnit) info_.patch(id_at_, split_id, 8);
    for (Section* section : {&info_, &shapes_, &strings_}) section->finish();
    if (string_offsets_) {
      if (version_ >= 5) string_offsets_->close_length(0);
      string_offsets_->finish();
    }
    return split_id;
  }

 private:
  void write_headers() {
    info_.integer(0, 4);
    info_.integer(version_, 2);
    if (version_ >= 5) {
      info_.byte(kind_);
      info_.byte(info_.word);
    }
    info_.address(kind_ == kSplitUnit ? Address() : shapes_.here(), 4);
    if (version_ < 5) return info_.byte(info_.word);
    id_at_ = info_.size();
    if (kind_ != kCompileUnit) info_.integer(0, 8);
    if (!string_offsets_) return;
    string_offsets_->integer(0, 4);
    string_offsets_->integer(version_, 2);
    string_offsets_->integer(0, 2);
  }

  // To the next in preorder.
  Entry* step_from(Entry* entry) {
    if (entry->first_child != nullptr) return entry->first_child;
    for (; entry->next == nullptr && entry->parent != nullptr; entry = entry->parent) info_.byte(0);
    return entry->next;
  }

  void write(Entry& entry) {
    const auto next = [&](const Entry::Value* value) { return value != entry.last_value ? value->next : nullptr; };
    const Entry::Value* first = entry.last_value != nullptr ? entry.last_value->next : nullptr;
    entry.offset = info_.size();
    shape_.clear();
    shape_.push_back(entry.tag << 8 | (entry.first_child != nullptr ? 1 : 0));
    for (const Entry::Value* value = first; value != nullptr; value = next(value))
      shape_.push_back(static_cast<u16>(value->name) << 8 | static_cast<u8>(value->form));
    info_.unsigned_leb(shape_number());
    for (const Entry::Value* value = first; value != nullptr; value = next(value)) write(*value);
  }

  // It leaves alone what is no form, but says whether an entry has children.
  u16 form_number(u8 form) const {
    if (version_ >= 5) return form;
    return Form{form} == Form::AddressIndex  ? kGnuAddressIndex
           : Form{form} == Form::StringIndex ? kGnuStringIndex
                                             : form;
  }

  u32 shape_number() {
    const std::string_view key(reinterpret_cast<const char*>(shape_.data()), shape_.size() * sizeof(u32));
    if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
    const u32 number = numbers_.size() + 1;
    numbers_.emplace(arena_.copy(key), number);
    shapes_.unsigned_leb(number);
    for (const u32 pair : shape_) {
      shapes_.unsigned_leb(pair >> 8);
      shapes_.unsigned_leb(form_number(static_cast<u8>(pair)));
    }
    shapes_.integer(0, 2);
    return number;
  }

  void write(const Entry::Relocated& value, Form form) {
    if (form == Form::Expression) info_.unsigned_leb(value.bytes.size());
    for (const object::Reloc& reloc : value.relocs) info_.relocate(reloc);
    form == Form::Expression ? info_.bytes(value.bytes) : info_.integer(0, value.relocs[0].bytes);
  }

  void write(const Entry::Value& value) {
    if (value.is_relocated) return write(*value.relocated, value.form);
    if (value.form == Form::Expression) info_.unsigned_leb(value.size);
    switch (value.form) {
      case Form::Address: return info_.integer(value.number, info_.word);
      case Form::Data1: return info_.byte(value.number);
      case Form::Data2: return info_.integer(value.number, 2);
      case Form::Data4:
      case Form::SectionOffset: return info_.integer(value.number, 4);
      case Form::Data8:
        if (value.name == Attribute::GnuSplitId) id_at_ = info_.size();
        return info_.integer(value.number, 8);
      case Form::Signed: return info_.signed_leb(static_cast<i64>(value.number));
      case Form::AddressIndex:
      case Form::LocationsIndex:
      case Form::RangesIndex:
      case Form::Unsigned: return info_.unsigned_leb(value.number);
      case Form::String: return info_.string({value.bytes, value.size});
      case Form::SharedString: return info_.address(share({value.bytes, value.size}), 4);
      case Form::StringIndex: return info_.unsigned_leb(index_of({value.bytes, value.size}));
      case Form::Expression: return info_.bytes({value.bytes, value.size});
      case Form::Reference:
        if (value.entry->offset == 0) links_.emplace_back(info_.size(), value.entry);
        return info_.integer(value.entry->offset, 4);
      case Form::Present: return;
    }
  }

  Address share(std::string_view text) {
    const auto [found, is_new] = shared_.try_emplace(text, strings_.size());
    if (is_new) strings_.string(text);
    return {strings_.here().symbol, found->second};
  }

  u32 index_of(std::string_view text) {
    const auto [found, is_new] = shared_.try_emplace(text, shared_.size());
    if (is_new && string_offsets_) {
      string_offsets_->integer(strings_.size(), 4);
      strings_.string(text);
    }
    return found->second;
  }

  Arena& arena_;
  unsigned version_;
  UnitKind kind_;
  size_t id_at_ = 0;  // of a split unit or a skeleton
  Section info_;
  Section shapes_;
  Section strings_;
  std::optional<Section> string_offsets_;  // of a split unit
  Vec<u32> shape_{arena_};                 // the tag and whether it has children; then each attribute and its form
  tsl::robin_map<std::string_view, u32> numbers_;
  // It stores each hash, since names are long.
  tsl::robin_map<std::string_view, u32, std::hash<std::string_view>, std::equal_to<>,
                 std::allocator<std::pair<std::string_view, u32>>, true>
      shared_;
  std::deque<std::pair<size_t, const Entry*>> links_;  // to entries that come later
};

}  // namespace

Entry& EntryTree::add(Entry& parent, u16 tag) {
  Entry& entry = arena.array(1, Entry{.tag = tag, .parent = &parent})[0];
  (parent.last_child != nullptr ? parent.last_child->next : parent.first_child) = &entry;
  return *(parent.last_child = &entry);
}

void EntryTree::put_bytes(Entry& entry, Attribute name, Form form, std::string_view bytes,
                          std::span<const object::Reloc> relocs) {
  if (bytes.empty()) return;
  if (!relocs.empty()) return put_relocated(entry, name, form, {bytes, relocs});
  if (form == Form::String && bytes.size() >= kShortestShared) {
    form = split_ != nullptr ? Form::StringIndex : Form::SharedString;
    ++totals_.shared_strings;
    totals_.shared_bytes += bytes.size() + 1;
  }
  put(entry, {.name = name, .form = form, .size = static_cast<u32>(bytes.size()), .bytes = bytes.data()});
}

void EntryTree::address(Entry& entry, Attribute name, Address value, Form form) {
  if (split_ != nullptr && form == Form::Address)
    return number(entry, name, split_->index_of(value), Form::AddressIndex);
  if (split_ != nullptr) return number(entry, name, value.offset, form);
  const u8 bytes = form == Form::Address ? file_.architecture.facts.pointer_bytes : 4;
  const object::Reloc reloc{.addend = value.offset, .symbol = value.symbol, .bytes = bytes};
  put_relocated(entry, name, form, {{}, arena.array(1, reloc)});
}

void EntryTree::extent(Entry& entry, Address begin, Address end) {
  address(entry, Attribute::LowPc, begin);
  if (begin.symbol == end.symbol) return number(entry, Attribute::HighPc, end.offset - begin.offset, Form::Data4);
  if (split_ != nullptr) return address(entry, Attribute::HighPc, end);
  const object::Reloc distance{
      .addend = end.offset - begin.offset, .symbol = end.symbol, .minus = begin.symbol, .bytes = 4};
  put_relocated(entry, Attribute::HighPc, Form::Data4, {{}, arena.array(1, distance)});
}

u64 EntryTree::write(std::optional<u64> split_id) {
  const UnitKind kind = split_ != nullptr ? kSplitUnit : split_id ? kSkeletonUnit : kCompileUnit;
  if (kind != kCompileUnit && version_ < 5) number(unit, Attribute::GnuSplitId, 0, Form::Data8);
  if (kind == kSkeletonUnit && version_ >= 5) unit.tag = tag::kSkeleton;
  return TreeWriter(split_ != nullptr ? split_->home : file_, arena, version_, kind)
      .run(unit, totals_, split_id.value_or(0));
}

}  // namespace tessera::debug
