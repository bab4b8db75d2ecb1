#include "read/bitcode_debug.h"

namespace tessera::read {
namespace {

using Kind = DebugNode::Kind;

const DebugNode& node_at(u64 number, std::span<const DebugNode> outer, std::span<const DebugNode> own) {
  if (number < outer.size()) return outer[number];
  return number - outer.size() < own.size() ? own[number - outer.size()] : kNoDebugNode;
}

DebugNode value_node(u64 number, const BitcodeModule& module, const ConstantPool& constants) {
  const ConstantRecord* constant = constants.find(number);
  if (constant == nullptr)
    return {.kind = number < module.global_count ? Kind::Symbol : Kind::Local, .value = static_cast<i64>(number)};
  const Type type = constant->type < module.types.size() ? module.types[constant->type].type : kVoid;
  const unsigned bits = type.is_pointer() ? module.context.module.layout.pointer_bits : type.bits();
  if (type.is_vector() || !(type.is_integer() || type.is_float() || type.is_pointer()) || bits > 64) return {};
  const auto made = [bits](u64 raw) { return DebugNode{Kind::Constant, bits, {sign_extend(raw, bits)}}; };
  switch (constant->code) {
    case constant_code::Null: return made(0);
    case constant_code::Integer: return made(decode_signed(constant->record()[0]));
    case constant_code::Float: return made(constant->record()[0]);
    default: return {};
  }
}

// Reads one block. Until it ends, a link holds the number of its node plus one.
class NodeReader {
 public:
  NodeReader(const BitcodeModule& module, const ConstantPool& constants, Arena& scratch, Arena& kept)
      : attachments(scratch), module_(module), constants_(constants), scratch_(scratch), kept_(kept), nodes_(scratch) {
    for (size_t kind = 0; kind < kDebugLayouts.size(); ++kind)
      layouts_[kDebugLayouts[kind].code] = &kDebugLayouts[kind];
  }

  std::span<const DebugNode> run(Cursor& cursor, size_t& position, size_t expected = 0) {
    nodes_.reserve(expected);
    while (cursor.next_record()) read(cursor.record(), position);
    const std::span<const DebugNode> nodes = kept_.copy(std::span<const DebugNode>(nodes_));
    for (const DebugNode& node : nodes) link(node, nodes);
    return nodes;
  }

  Vec<std::pair<u64, u64>> attachments;  // the numbers of a global and a node

 private:
  void read(const Record& record, size_t& position) {
    switch (record.code) {
      case metadata_code::Strings: {
        Vec<std::string_view> strings(scratch_);
        read_strings(record, scratch_, position, strings);
        for (const std::string_view text : strings) add_string(text);
        return;
      }
      case metadata_code::String: return add_string(kept_.copy(text_of(record.fields)));
      case metadata_code::Value: return nodes_.push_back(value_node(record[1], module_, constants_));
      case metadata_code::Node:
      case metadata_code::DistinctNode: return add_list(Kind::Tuple, record.fields, 0);
      case metadata_code::ArgumentList: return add_list(Kind::Tuple, record.fields, 1);
      case metadata_code::Expression: return add_list(Kind::Expression, record.from(1), 0);
      case metadata_code::GlobalAttachment:
        for (size_t i = 1; i + 1 < record.size(); i += 2)
          if (record[i] == kDebugAttachment) attachments.push_back({record[0], record[i + 1]});
        return;
      case metadata_code::Name:
      case metadata_code::NamedNode:
      case metadata_code::Kind:
      case metadata_code::IndexOffset:
      case metadata_code::Index: return;
      default: {
        const DebugLayout* layout = record.code < layouts_.size() ? layouts_[record.code] : nullptr;
        nodes_.push_back(layout != nullptr ? with_fields(*layout, record) : DebugNode());
      }
    }
  }

  void add_string(std::string_view text) {
    nodes_.push_back({.kind = Kind::String, .size = static_cast<u32>(text.size()), .characters = text.data()});
  }

  void add_list(Kind kind, std::span<const u64> items, u64 bias) {
    auto* fields = kept_.uninitialised<DebugField>(items.size());
    for (size_t i = 0; i < items.size(); ++i) fields[i].number = items[i] + bias;
    nodes_.push_back({.kind = kind, .size = static_cast<u32>(items.size()), .fields = fields});
  }

  DebugNode with_fields(const DebugLayout& layout, const Record& record) {
    const DebugNode node{.kind = static_cast<Kind>(&layout - kDebugLayouts.data()),
                         .fields = kept_.uninitialised<DebugField>(layout.count)};
    for (unsigned i = 0; i < layout.count; ++i) node.fields[i].number = record.or_zero(layout.positions[i]);
    const u64 header = record.or_zero(0);
    switch (node.kind) {
      case Kind::Location: ++find_field(node, Link::Scope)->number; break;
      case Kind::Namespace: find_field(node, Number::IsInline)->number = header >> 1 & 1; break;
      case Kind::Enumerator: read_enumerator(node, record); break;
      case Kind::BasicType:
      case Kind::DerivedType:
      case Kind::CompositeType:
        if ((header & (node.kind == Kind::CompositeType ? 4 : 2)) != 0) resolve_extent(node);
        break;
      default: break;
    }
    return node;
  }

  // From LLVM 21 on, these two are nodes, and a constant comes before its users.
  void resolve_extent(const DebugNode& type) const {
    for (const Number number : {Number::Size, Number::Offset}) {
      DebugField* field = find_field(type, number);
      if (field == nullptr) continue;
      const DebugNode& given = node_at(field->number - 1, module_.debug_nodes, nodes_);
      field->number = given.kind == Kind::Constant ? given.value : 0;
    }
  }

  // Its value is in the record, and the link to that is final.
  void read_enumerator(const DebugNode& node, const Record& record) {
    const bool is_unsigned = (record[0] & 2) != 0, has_width = (record[0] & 4) != 0;
    const u64 raw = decode_signed(record.or_zero(has_width ? 3 : 1));
    const unsigned bits = has_width && !is_unsigned ? std::clamp<u64>(record[1], 1, 64) : 64;
    find_field(node, Number::IsUnsigned)->number = is_unsigned ? 1 : 0;
    find_field(node, Link::Value)->node =
        kept_.array<DebugNode>(1, {Kind::Constant, 64, {sign_extend(raw, bits)}}).data();
  }

  void link(const DebugNode& node, std::span<const DebugNode> own) const {
    const auto resolve = [&](DebugField& field) { field.node = &node_at(field.number - 1, module_.debug_nodes, own); };
    if (node.kind == Kind::Tuple) std::for_each_n(node.fields, node.size, resolve);
    if (node.kind == Kind::Enumerator) return resolve(*find_field(node, Link::Name));
    if (node.kind >= Kind::None) return;
    const DebugLayout& layout = kDebugLayouts[static_cast<size_t>(node.kind)];
    for (unsigned i = 0; i < layout.count; ++i)
      if (DebugLayout::is_link(layout.fields[i])) resolve(node.fields[i]);
  }

  const BitcodeModule& module_;
  const ConstantPool& constants_;
  Arena& scratch_;
  Arena& kept_;
  Vec<DebugNode> nodes_;
  std::array<const DebugLayout*, 48> layouts_{};  // by code
};

}  // namespace

void read_module_debug(BitcodeModule& module, Cursor metadata, const ConstantPool& constants, size_t& position) {
  const std::span<const u64> units = module.metadata->named("llvm.dbg.cu");
  if (units.empty()) return;
  Arena scratch;
  NodeReader reader(module, constants, scratch, module.arena);
  module.debug_nodes = reader.run(metadata, position, module.metadata->end());
  for (const u64 unit : units) module.context.add_debug_unit(node_at(unit, module.debug_nodes, {}));
  for (const auto& [global, node] : reader.attachments)
    if (global < module.global_count)
      module.context.module.debug.attachments.push_back(
          {static_cast<u32>(global), &node_at(node, module.debug_nodes, {})});
}

const DebugNode& BodyDebugReader::node(u64 number) const { return node_at(number, module_.debug_nodes, nodes_); }

void BodyDebugReader::read_metadata(Cursor cursor, const ConstantPool& constants) {
  nodes_ = NodeReader(module_, constants, graph_.arena, kept_).run(cursor, builder_.position);
}

// Until the function ends, an operand's node is the number of its value.
std::span<DebugOperand> BodyDebugReader::operands(const DebugNode& list) const {
  const auto operand = [](const DebugNode& item) {
    return DebugOperand{item.kind == Kind::Local ? NodeId(item.value) : NodeId(),
                        item.kind == Kind::Constant ? &item : nullptr};
  };
  if (list.kind != Kind::Tuple) return graph_.arena.array(1, operand(list));
  const std::span<DebugOperand> all = graph_.arena.array<DebugOperand>(list.size);
  for (size_t i = 0; i < all.size(); ++i) all[i] = operand(*list.fields[i].node);
  return all;
}

DebugRecord& BodyDebugReader::add(DebugRecord::Kind kind, const DebugNode& subject) {
  map_.records.push_back({kind, first_node_, &subject});
  return map_.records.back();
}

void BodyDebugReader::read_record(const Record& record, u32 next_value, const ConstantPool& constants) {
  namespace code = function_code;
  if (record.code == code::Location || record.code == code::SameLocation) {
    if (record.code == code::Location)
      location_ = {&node(record[2] - 1), &node(record[3] - 1), static_cast<u32>(record[0]),
                   static_cast<u32>(record[1])};
    if (is_intrinsic_) map_.records.back().inlined_at = location_.inlined_at;
    return map_.locate(first_node_, graph_.schedule.size(), location_);
  }
  if (record.code == code::BlockAddressUsers || record.code == code::DebugDeclaredValue) return;
  DebugRecord& added = add(record.code == code::DebugLabel     ? DebugRecord::Kind::Label
                           : record.code == code::DebugDeclare ? DebugRecord::Kind::Declare
                           : record.code == code::DebugAssign  ? DebugRecord::Kind::Assign
                                                               : DebugRecord::Kind::Value,
                           node(record[1]));
  added.inlined_at = &node(record[0])[Link::InlinedAt];
  if (record.code == code::DebugLabel) return;
  added.expression = &node(record[2]);
  const auto value = [&] { return value_node(static_cast<u32>(next_value - record[3]), module_, constants); };
  added.operands =
      operands(record.code == code::DebugSimpleValue ? graph_.arena.array(1, value())[0] : node(record[3]));
  if (record.code != code::DebugAssign) return;
  added.address_expression = &node(record[5]);
  added.address = operands(node(record[6]));
}

void BodyDebugReader::read_intrinsic(DebugRecord::Kind kind, std::span<const u64> arguments, u32 next_value) {
  const auto argument = [&](size_t index) -> const DebugNode& {
    return index < arguments.size() ? node(static_cast<u32>(next_value - arguments[index])) : kNoDebugNode;
  };
  is_intrinsic_ = true;
  DebugRecord& added = add(kind, argument(kind == DebugRecord::Kind::Label ? 0 : 1));
  if (kind == DebugRecord::Kind::Label) return;
  added.operands = operands(argument(0));
  added.expression = &argument(2);
  if (kind != DebugRecord::Kind::Assign) return;
  added.address = operands(argument(4));
  added.address_expression = &argument(5);
}

// The function's own attachments come first, in a record of pairs.
void BodyDebugReader::finish(const BlockExtent& attachments, Nodes values, u32 first_value) {
  if (!attachments) return;
  Cursor cursor = module_.open(attachments, graph_.arena, builder_.position);
  if (!cursor.next_record() || cursor.record().size() % 2 != 0) return;
  for (size_t i = 0; i < cursor.record().size(); i += 2)
    if (cursor.record()[i] == kDebugAttachment) map_.subprogram = &node(cursor.record()[i + 1]);
  for (const DebugRecord& record : map_.records)
    for (const std::span<DebugOperand> list : {record.operands, record.address})
      for (DebugOperand& operand : list)
        operand.node =
            operand.node.index - first_value < values.size() ? values[operand.node.index - first_value] : NodeId();
}

}  // namespace tessera::read
