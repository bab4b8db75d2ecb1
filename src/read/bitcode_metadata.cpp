#include "read/bitcode_metadata.h"

#include "read/bitcode_codes.h"
#include "support/error.h"

namespace tessera::read {

void read_strings(const Record& record, Arena& arena, size_t& position, Vec<std::string_view>& strings) {
  const u64 count = record[0], lengths_size = record[1];
  if (lengths_size > record.blob.size() || count > lengths_size * 8 / 6) fail("the metadata strings are damaged");
  Cursor lengths(record.blob, {.end = lengths_size * 8}, {}, arena, position);
  std::string_view characters = record.blob.substr(lengths_size);
  strings.reserve(strings.size() + count);
  for (u64 i = 0; i < count; ++i) {
    const u64 length = lengths.read_variable(6);
    if (length > characters.size()) fail("the metadata strings are damaged");
    strings.push_back(characters.substr(0, length));
    characters.remove_prefix(length);
  }
}

MetadataIndex::MetadataIndex(std::string_view bytes, const BlockExtent& block, const BlockInfo& info,
                             const MetadataIndex* outer, Arena& arena, size_t& position)
    : bytes_(bytes),
      block_(block),
      outer_(outer),
      first_(outer != nullptr ? outer->end() : 0),
      strings_(arena),
      bits_(arena),
      names_(arena),
      attachments_(arena) {
  if (!block) return;
  Cursor cursor(bytes, block, info, arena, position);
  while (cursor.next_record()) {
    const Record& record = cursor.record();
    switch (record.code) {
      case metadata_code::Strings:
        if (!bits_.empty()) fail("the metadata strings are damaged");
        read_strings(record, arena, position, strings_);
        break;
      case metadata_code::IndexOffset: read_index(cursor); break;
      case metadata_code::Name: names_.push_back({arena.copy(text_of(record.fields))}); break;
      case metadata_code::NamedNode:
        if (names_.empty()) fail("named metadata has no name");
        names_.back().nodes = arena.copy(record.fields);
        break;
      case metadata_code::GlobalAttachment:
        if (record.size() != 3 || record[1] != kDebugAttachment) attachments_.push_back(arena.copy(record.fields));
        break;
      case metadata_code::Kind:
      case metadata_code::Index: break;
      default: bits_.push_back(cursor.entry_bit());
    }
  }
  info_[block_id::Metadata] = cursor.abbreviations();
}

// The records between here and the index are passed over.
void MetadataIndex::read_index(Cursor& cursor) {
  u64 bit = cursor.bit();
  cursor.seek(bit + (cursor.record()[0] + (cursor.record()[1] << 32)) % (u64{1} << 62));
  if (!cursor.next_record() || cursor.record().code != metadata_code::Index) fail("the metadata index is missing");
  bits_.reserve(bits_.size() + cursor.record().size());
  for (const u64 distance : cursor.record().fields) bits_.push_back(bit += distance);
}

MetadataIndex::Item MetadataIndex::get(u64 number, Arena& arena, size_t& position) const {
  if (number < first_) return outer_->get(number, arena, position);
  if (number >= end()) fail("metadata {} does not exist", number);
  number -= first_;
  if (number < strings_.size()) return {.string = strings_[number]};
  Cursor cursor(bytes_, block_, info_, arena, position);
  cursor.seek(bits_[number - strings_.size()]);
  if (cursor.next() != Cursor::Entry::Record) fail("the metadata index is damaged");
  const Record& record = cursor.record();
  switch (record.code) {
    case metadata_code::String: return {.string = arena.copy(text_of(record.fields))};
    case metadata_code::Value: return {.value = record[1]};
    case metadata_code::Node:
    case metadata_code::DistinctNode: return {.is_node = true, .operands = record.fields};
    default: return {};
  }
}

std::span<const u64> MetadataIndex::named(std::string_view name) const {
  for (const Name& entry : names_)
    if (entry.text == name) return entry.nodes;
  return {};
}

}  // namespace tessera::read
