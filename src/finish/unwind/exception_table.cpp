#include "finish/unwind/exception_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "object/assembly_writer.h"
#include "object/byte_writer.h"
#include "object/unwind/dwarf.h"

namespace tessera {
namespace {

constexpr u8 kOmitted = 0xff, kAsLeb = 0x01, kAsWord = 0x03;
constexpr u32 kTypeBytes = 4;

u32 leb_bytes(u64 value) { return std::max<u32>(1, (std::bit_width(value) + 6) / 7); }

bool has_types(const ExceptionTable& table) { return !table.types.empty() || !table.filters.empty(); }
u8 type_encoding(const ExceptionTable& table) {
  return !has_types(table) ? kOmitted : table.has_word_filters ? 0 : object::kIndirectRelative;
}
SymbolId type_numbered(const ExceptionTable& table, u32 number) {
  return number == 0 ? SymbolId() : table.types[number - 1];
}

// To the end of the types, over a body of this size. It follows two bytes, and is padded until the types are aligned.
std::string distance_to_types(const ExceptionTable& table, u64 body_bytes) {
  const u64 distance = body_bytes + kTypeBytes * table.types.size();
  const u64 count = align_up(2 + leb_bytes(distance) + body_bytes, kTypeBytes) - 2 - body_bytes;
  std::string bytes;
  for (u64 i = 0; i < count; ++i) bytes += static_cast<char>((distance >> 7 * i & 0x7f) | (i + 1 < count ? 0x80 : 0));
  return bytes;
}

// With words for the places in the code, every size is known.
void print_sizes_for_words(const ExceptionTable& table, std::string& text) {
  u64 sites = 0;
  for (const ExceptionTable::Region& region : table.regions) sites += 3 * sizeof(u32) + leb_bytes(region.action);
  if (has_types(table))
    for (const u8 byte : distance_to_types(table, 1 + leb_bytes(sites) + sites + table.actions.size()))
      text += fmt::format("\t.byte\t{}\n", byte);
  text += fmt::format("\t.byte\t{}\n\t.uleb128\t{}\n", kAsWord, sites);
}

}  // namespace

ExceptionTableBuilder::ExceptionTableBuilder(FunctionInfo& info, bool has_word_filters)
    : info_(info), has_word_filters_(has_word_filters), regions_(info.arena), filters_(info.arena) {}

i64 ExceptionTableBuilder::filter_for(std::span<const SymbolId> types) {
  if (types.empty() && !filters_.empty()) return -i64{has_word_filters_ ? filters_.size() : filter_bytes_};
  const i64 start = has_word_filters_ ? filters_.size() : filter_bytes_;
  for (const SymbolId type : types) {
    filters_.push_back(info_.caught_types.number(type));
    filter_bytes_ += leb_bytes(filters_.back());
  }
  filters_.push_back(0);
  ++filter_bytes_;
  return -1 - start;
}

// Each record is a number, and the distance to the next record.
u32 ExceptionTableBuilder::action_for(const LandingPad& pad) {
  if (pad.clauses.empty()) return 0;
  std::string records;
  object::ByteWriter out(records, false);
  for (const LandingPad::Clause& clause : pad.clauses) {
    out.signed_leb(clause.is_filter ? filter_for(clause.types) : info_.caught_types.number(clause.types[0]));
    out.byte(1);
  }
  if (pad.is_cleanup) records.append(2, '\0');
  records.back() = 0;
  const auto [found, is_new] = known_actions_.try_emplace(records, actions_.size() + 1);
  if (is_new) actions_ += records;
  return found->second;
}

Label ExceptionTableBuilder::add(Fragments& labels, const LandingPad* pad, Label landing_pad) {
  const u32 action = pad != nullptr ? action_for(*pad) : 0;
  if (!regions_.empty() && regions_.back().landing_pad == landing_pad && regions_.back().action == action) return {};
  regions_.push_back({labels.new_label(), landing_pad, action});
  return regions_.back().start;
}

ExceptionTable ExceptionTableBuilder::finish(Label end, Arena& kept) const {
  return {kept.copy<ExceptionTable::Region>(regions_),
          end,
          kept.copy(object::as_bytes(actions_)),
          kept.copy<SymbolId>(info_.caught_types.in_order()),
          kept.copy<u32>(filters_),
          has_word_filters_};
}

EncodedExceptionTable encode(const ExceptionTable& table, std::span<const u32> labels) {
  std::string sites, body;
  object::ByteWriter site(sites, false), rest(body, false);
  for (const ExceptionTable::Region& region : table.regions) {
    const Label next = &region == &table.regions.back() ? table.end : (&region)[1].start;
    site.unsigned_leb(labels[region.start.index]);
    site.unsigned_leb(labels[next.index] - labels[region.start.index]);
    site.unsigned_leb(region.landing_pad ? labels[region.landing_pad.index] : 0);
    site.unsigned_leb(region.action);
  }
  rest.byte(kAsLeb);
  rest.unsigned_leb(sites.size());
  rest.bytes(sites);
  rest.bytes(object::as_text(table.actions));

  EncodedExceptionTable encoded;
  object::ByteWriter out(encoded.bytes, false);
  const auto add_type = [&](SymbolId type) {
    if (type) encoded.types.push_back({static_cast<u32>(out.size()), type});
    out.integer(0, kTypeBytes);
  };
  out.byte(kOmitted);
  out.byte(type_encoding(table));
  if (has_types(table)) out.bytes(distance_to_types(table, body.size()));
  out.bytes(body);
  std::for_each(table.types.rbegin(), table.types.rend(), add_type);
  for (const u32 number : table.filters)
    table.has_word_filters ? add_type(type_numbered(table, number)) : out.unsigned_leb(number);
  return encoded;
}

void print(const ExceptionTable& table, SymbolId function, const SymbolNames& names, std::string& text, bool in_words) {
  const auto out = std::back_inserter(text);
  const auto name = [&](Label label) {
    std::string made;
    SymbolNames::print_block(function, label.index, made);
    return made;
  };
  const auto add_type = [&](SymbolId type) {
    text += "\t.long\t";
    if (!type) {
      text += "0\n";
    } else if (table.has_word_filters) {
      object::print_symbol(object::SymbolId(type.index), names[names.canonical(type)], text);
      text += "(target2)\n";
    } else {
      fmt::format_to(out, "{}-.\n", SymbolNames::stub(names.canonical(type)));
    }
  };
  const std::string start = name(table.regions[0].start);
  fmt::format_to(out, "\t.byte\t{}, {}\n", kOmitted, type_encoding(table));
  if (in_words) {
    print_sizes_for_words(table, text);
  } else {
    if (has_types(table)) text += "\t.uleb128\t4f-1f\n1:\n";
    fmt::format_to(out, "\t.byte\t{}\n\t.uleb128\t3f-2f\n2:\n", kAsLeb);
  }
  for (const ExceptionTable::Region& region : table.regions) {
    const Label next = &region == &table.regions.back() ? table.end : (&region)[1].start;
    fmt::format_to(out, "\t{5}\t{0}-{1}, {2}-{0}, {3}{6}{4}\n", name(region.start), start, name(next),
                   region.landing_pad ? name(region.landing_pad) + '-' + start : "0", region.action,
                   in_words ? ".4byte" : ".uleb128", in_words ? "\n\t.uleb128\t" : ", ");
  }
  text += "3:\n";
  for (const u8 byte : table.actions) fmt::format_to(out, "\t.byte\t{}\n", byte);
  if (!has_types(table)) return;
  text += "\t.p2align\t2\n";
  std::for_each(table.types.rbegin(), table.types.rend(), add_type);
  text += "4:\n";
  for (const u32 number : table.filters)
    table.has_word_filters ? add_type(type_numbered(table, number))
                           : void(fmt::format_to(out, "\t.uleb128\t{}\n", number));
}

}  // namespace tessera
