// Metadata in bitcode, in the form that MetadataReader takes.
#include "ir/requests.h"
#include "read/bitcode.h"

namespace tessera::read {

void read_attachment_kinds(BitcodeModule& module, Cursor cursor) {
  using Use = AttachmentKind::Use;
  constexpr u64 kMostKinds = 1 << 16;
  while (cursor.next_record()) {
    const u64 number = cursor.record()[0];
    const Request* request = find_request(Request::Kind::Attachment, text_of(cursor.record().from(1)));
    if (request == nullptr || request->treatment == Request::Treatment::Harmless) continue;
    const std::string_view name = request->name;
    if (name == "dbg" || name == "DIAssignID") continue;
    if (number >= kMostKinds) fail("{} is too large a number for a kind of metadata", number);
    if (number >= module.attachment_kinds.size()) module.attachment_kinds.resize(number + 1);
    const Use use = name == "prof"           ? Use::Profile
                    : name == "llvm.loop"    ? Use::Loop
                    : name == "srcloc"       ? Use::Source
                    : Builder::is_hint(name) ? Use::Hint
                                             : Use::Other;
    module.attachment_kinds[number] = {use, name};
  }
}

AttachmentReader::AttachmentReader(const BitcodeModule& module, const BlockExtent& block, const ConstantPool& constants,
                                   Arena& arena, size_t position)
    : module_(module), block_(block), constants_(constants), arena_(arena), position_(position) {}

MetadataIndex::Item AttachmentReader::get(u64 number) {
  const MetadataIndex& shared = *module_.metadata;  // NOLINT(bugprone-unchecked-optional-access): it is read first
  if (number < shared.end()) return shared.get(number, arena_, position_);
  if (!own_) own_.emplace(module_.bytes, block_, module_.info_for(block_), &shared, arena_, position_);
  return own_->get(number, arena_, position_);
}

MetadataItem AttachmentReader::item(u64 number) {
  const MetadataIndex::Item found = get(number);
  if (found.is_node) return {.tuple = number};
  if (!found.value) return {.string = found.string};
  if (*found.value < module_.global_count) return {.global = SymbolId(*found.value)};
  return {.integer = constants_.integer(*found.value)};
}

MetadataReader::Items AttachmentReader::items(std::span<const u64> numbers, u64 bias) {
  const std::span<MetadataItem> all = arena_.array<MetadataItem>(numbers.size());
  for (size_t i = 0; i < all.size(); ++i)
    if (numbers[i] >= bias) all[i] = item(numbers[i] - bias);
  return all;
}

MetadataReader AttachmentReader::reader() {
  return {[this](u64 node) { return items(get(node).operands, 1); }, arena_};
}

const GlobalMarks* AttachmentReader::read_marks(std::span<const u64> pairs, const GlobalMarks* marks, Arena& kept) {
  for (size_t i = 0; i + 1 < pairs.size(); i += 2) {
    const AttachmentKind& kind = module_.attachment_kind(pairs[i]);
    if (kind.use == AttachmentKind::Use::None || !MetadataReader::wants_attachment(kind.name)) continue;
    GlobalMarks& more = kept.array(1, *marks)[0];
    reader().read_attachment(kind.name, item(pairs[i + 1]), kept, more);
    marks = &more;
  }
  return marks;
}

}  // namespace tessera::read
