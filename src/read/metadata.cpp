#include "read/metadata.h"

#include <algorithm>

#include "ir/requests.h"
#include "read/attribute_list.h"
#include "support/error.h"

namespace tessera::read {
namespace {

// In millionths of all that a profile counted: the hottest counts that add up to so much are hot, or not cold.
constexpr i64 kHotShare = 990000, kWarmShare = 999999;

bool is_honoured(Request::Kind kind, std::string_view name) {
  check_request(kind, name);
  const Request* request = find_request(kind, name);
  return request != nullptr && request->treatment == Request::Treatment::Honoured;
}

}  // namespace

bool MetadataReader::wants_named(std::string_view name) {
  return name != "llvm.dbg.cu" && is_honoured(Request::Kind::Named, name);
}

void MetadataReader::read_named(std::string_view name, Items nodes, Module& module) const {
  std::vector<std::string>& strings = name == "llvm.ident"            ? module.idents
                                      : name == "llvm.commandline"    ? module.command_lines
                                      : name == "llvm.linker.options" ? module.linker_options
                                                                      : module.libraries;
  // A module that was linked from many names the same node once for each.
  std::vector<u64> tuples;
  for (const MetadataItem& node : nodes)
    if (node.tuple) tuples.push_back(*node.tuple);
  std::ranges::sort(tuples);
  std::vector<bool> is_read(tuples.size());
  for (const MetadataItem& node : nodes) {
    if (node.tuple) {
      const size_t place = std::ranges::lower_bound(tuples, *node.tuple) - tuples.begin();
      if (is_read[place]) continue;
      is_read[place] = true;
    }
    if (name == "llvm.module.flags") {
      read_flag(items_of(node), module);
      continue;
    }
    for (const MetadataItem& item : items_of(node))
      if (item.string) strings.emplace_back(*item.string);
  }
}

void MetadataReader::read_flag(Items flag, Module& module) const {
  if (flag.size() != 3 || !flag[1].string) fail("a module flag has no name");
  const std::string_view name = *flag[1].string;
  if (flag[2].string) module.string_flags.emplace_back(name, *flag[2].string);
  if (flag[2].integer) module.flags.emplace_back(name, *flag[2].integer);
  if (name == "ProfileSummary" && !module.profile) read_profile_summary(flag[2], module);
}

// Its last field is {"DetailedSummary", {{share, least count, how many}, ...}}, by rising share.
void MetadataReader::read_profile_summary(const MetadataItem& summary, Module& module) const {
  Module::Profile& profile = module.profile.emplace();
  const Items fields = items_of(summary);
  const Items last = fields.empty() ? Items() : items_of(fields.back());
  if (last.size() != 2 || last[0].string != "DetailedSummary") return;
  const Items rows = items_of(last[1]);
  const auto least_count = [&](i64 share) -> std::optional<u64> {
    const auto row = std::ranges::partition_point(rows, [&](const MetadataItem& each) {
      const Items numbers = items_of(each);
      return numbers.size() < 2 || numbers[0].integer.value_or(0) < share;
    });
    const Items numbers = row == rows.end() ? Items() : items_of(*row);
    return numbers.size() < 2 ? std::nullopt : numbers[1].integer;
  };
  profile.least_hot = least_count(kHotShare).value_or(profile.least_hot);
  profile.most_cold = least_count(kWarmShare).value_or(profile.most_cold);
}

bool MetadataReader::wants_attachment(std::string_view kind) {
  return kind != "dbg" && is_honoured(Request::Kind::Attachment, kind);
}

void MetadataReader::read_attachment(std::string_view kind, const MetadataItem& node, Arena& kept,
                                     GlobalMarks& marks) const {
  const Items items = items_of(node);
  if (kind == "exclude") {
    marks.is_excluded = true;
  } else if (kind == "absolute_symbol") {
    marks.is_absolute = true;
  } else if (kind == "associated") {
    marks.associated = items.empty() ? SymbolId() : items[0].global;
  } else if (kind == "section_prefix") {
    if (items.size() != 2 || !items[1].string) fail("!section_prefix names no prefix");
    marks.section_prefix = kept.copy(*items[1].string);
  } else if (kind == "func_sanitize") {
    if (items.size() != 2 || !items[0].integer || !items[1].integer) fail("!func_sanitize is not two integers");
    marks.type_check = {static_cast<u32>(*items[0].integer), static_cast<u32>(*items[1].integer)};
  } else if (kind == "kcfi_type") {
    if (items.size() != 1 || !items[0].integer) fail("!kcfi_type is not an integer");
    marks.type_id = static_cast<u32>(*items[0].integer);
  } else if (kind == "prof" && items.size() >= 2 && items[0].string == "function_entry_count") {
    if (items[1].integer.value_or(-1) >= 0) marks.entry_count = items[1].integer;
  }
}

std::span<const float> MetadataReader::weights(const MetadataItem& node) const {
  const Items items = items_of(node);
  if (items.empty() || items[0].string != "branch_weights") return {};
  Vec<float> found(arena_);
  for (const MetadataItem& item : items)
    if (item.integer) found.push_back(static_cast<float>(static_cast<u32>(*item.integer)));
  return found.slice(0, found.size());
}

// The first item of a loop's node is the node itself.
u32 MetadataReader::loop_align(const MetadataItem& node) const {
  constexpr size_t kMostProperties = 64;
  const Items properties = items_of(node);
  for (size_t i = 1; i < std::min(properties.size(), kMostProperties); ++i)
    if (const Items items = items_of(properties[i]); items.size() == 2 && items[0].string == kLoopAlign)
      return checked_alignment(items[1].integer.value_or(0));
  return 0;
}

std::span<const u64> MetadataReader::numbers(const MetadataItem& node) const {
  Vec<u64> found(arena_);
  for (const MetadataItem& item : items_of(node)) found.push_back(item.integer.value_or(0));
  return found.slice(0, found.size());
}

std::optional<std::string_view> MetadataReader::sole_string(const MetadataItem& item) const {
  const Items items = items_of(item);
  return items.size() == 1 ? items[0].string : item.string;
}

}  // namespace tessera::read
