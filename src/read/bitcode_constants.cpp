// Constants: as nodes in a function, and as the bytes of an initialiser.
#include "read/bitcode.h"
#include "read/initializer.h"

namespace tessera::read {
namespace {

bool is_string(u64 code) { return code == constant_code::String || code == constant_code::CString; }

// The type of the elements of a string or of a data record.
Type check_sequence(const ConstantRecord& constant, Type type, const ModuleBuilder& context) {
  const bool is_array = context.types.is(type, CompositeType::Kind::Array);
  const u64 count = is_array ? context.module.composite(type).count : type.lanes();
  const Type element = is_array ? context.module.composite(type).members[0] : type.element();
  if (element.kind() == Type::Kind::Other) unsupported("values of type {} are not supported", to_string(element));
  const bool is_plain = (element.is_integer() || element.is_float()) && !element.is_vector() &&
                        std::has_single_bit(element.bits()) && element.bits() >= 8 && element.bits() <= 64;
  if (!is_plain || count == 0 || count != constant.size + (constant.code == constant_code::CString ? 1 : 0) ||
      (is_string(constant.code) && element != kI8))
    fail("a sequence of {} numbers cannot have type {}", constant.size, context.module.type_name(type));
  return element;
}

class Flattener {
 public:
  Flattener(BitcodeModule& module, ConstantPool& pool, const Graph& graph)
      : writer(module.context, graph), module_(module), ir_(module.context.module), pool_(pool), graph_(graph) {}

  // Each step goes down into the type, whose depth is limited.
  void write(u64 offset, u64 number, Type type) {
    const ConstantRecord* constant = pool_.find(number);
    if (constant != nullptr && module_.type(constant->type) != type) fail_type(type);
    const u32 code = constant != nullptr ? constant->code : 0;
    if (code == constant_code::Null || code == constant_code::Undef || code == constant_code::Poison) return;
    if (type.is_composite() && code == constant_code::Aggregate) return write_members(offset, constant->record(), type);
    if (type.is_composite() && (code == constant_code::Data || is_string(code)))
      return write_sequence(offset, *constant, type);
    const NodeId value = pool_.get(number);
    if (graph_[value].type != type) fail_type(type);
    writer.write(offset, value);
  }

  InitializerWriter writer;

 private:
  [[noreturn]] void fail_type(Type type) const { fail("an initialiser is not of type {}", ir_.type_name(type)); }

  void write_members(u64 offset, const Record& record, Type type) {
    const CompositeType& aggregate = ir_.composite(type);
    if (!aggregate.sized || record.size() != aggregate.count) fail_type(type);
    // Constants can share members, so that a small input describes a vast tree.
    module_.context.spend(4 * record.size());
    for (size_t i = 0; i < record.size() && aggregate.size != 0; ++i)
      write(offset + ir_.member_offset(type, i), record[i], aggregate.member(i));
  }

  void write_sequence(u64 offset, const ConstantRecord& constant, Type type) {
    const Type element = check_sequence(constant, type, module_.context);
    if (is_string(constant.code))
      return writer.write_bytes(offset, std::string_view(constant.characters, constant.size));
    const u64 stride = ir_.alloc_size(element);
    for (const u64 value : constant.record().fields) {
      writer.write_integer(offset, value, element.store_bytes());
      offset += stride;
    }
  }

  BitcodeModule& module_;
  const Module& ir_;
  ConstantPool& pool_;
  const Graph& graph_;
};

}  // namespace

Initializer read_initializer(BitcodeModule& module, ConstantPool& pool, const Graph& graph, u64 number, Type type) {
  Flattener flattener(module, pool, graph);
  flattener.write(0, number, type);
  return flattener.writer.take();
}

void read_constants(Cursor cursor, Vec<ConstantRecord>& constants, Arena& arena) {
  u32 type = ~0U;
  while (cursor.next_record()) {
    const Record& record = cursor.record();
    if (record.code == constant_code::SetType) {
      type = std::min<u64>(record[0], ~0U);
      continue;
    }
    ConstantRecord constant{.code = static_cast<u32>(record.code), .type = type, .size = record.size()};
    if (is_string(constant.code)) {
      char* characters = arena.uninitialised<char>(record.size());
      std::copy(record.fields.begin(), record.fields.end(), characters);
      constant.characters = characters;
    } else if (record.size() == 1) {
      constant.only_field = record[0];
    } else {
      constant.fields = arena.copy(record.fields).data();
    }
    constants.push_back(constant);
  }
}

u8 decode_fast_math(u64 field) {
  constexpr u64 kAll = 1, kNans = 2, kSignedZeros = 8, kReassociation = 128;
  return ((field & (kAll | kNans)) != 0 ? kNoNans : 0) | ((field & (kAll | kSignedZeros)) != 0 ? kNoSignedZeros : 0) |
         ((field & (kAll | kReassociation)) != 0 ? kReassociate : 0);
}

NodeId build_binary(Builder& builder, u64 opcode, NodeId left, NodeId right, u64 flags) {
  struct Form {
    Op on_integers;
    u8 allowed_flags;
    Op on_floats = on_integers;
  };
  constexpr u8 kWraps = kNoUnsignedWrap | kNoSignedWrap, kExact = kNoUnsignedWrap;
  static constexpr Form kForms[] = {{Op::Add, kWraps, Op::FAdd},
                                    {Op::Sub, kWraps, Op::FSub},
                                    {Op::Mul, kWraps, Op::FMul},
                                    {Op::UDiv, kExact},
                                    {Op::SDiv, kExact, Op::FDiv},
                                    {Op::URem, 0},
                                    {Op::SRem, 0, Op::FRem},
                                    {Op::Shl, kWraps},
                                    {Op::LShr, kExact},
                                    {Op::AShr, kExact},
                                    {Op::And, 0},
                                    {Op::Or, kExact},
                                    {Op::Xor, 0}};
  if (opcode >= std::size(kForms)) fail("binary operation {} does not exist", opcode);
  const Form& form = kForms[opcode];
  if (builder.type_of(left).is_float()) return builder.binary(form.on_floats, left, right, decode_fast_math(flags));
  return builder.binary(form.on_integers, left, right, flags & form.allowed_flags);
}

NodeId build_cast(Builder& builder, u64 opcode, NodeId value, Type to, u64 flags) {
  if (opcode > static_cast<u64>(CastKind::PtrToAddr)) fail("cast {} does not exist", opcode);
  const auto kind = static_cast<CastKind>(opcode);
  u8 node_flags = 0;
  if (kind == CastKind::Trunc) node_flags = flags & (kNoUnsignedWrap | kNoSignedWrap);
  if (kind == CastKind::ZExt || kind == CastKind::UiToFp) node_flags = flags & kNoUnsignedWrap;
  if (kind == CastKind::FpTrunc || kind == CastKind::FpExt) node_flags = decode_fast_math(flags);
  return builder.cast(kind, value, to, node_flags);
}

ConstantPool::ConstantPool(const BitcodeModule& module, Builder& builder, SymbolId function)
    : module_(module),
      builder_(builder),
      function_(function),
      locals_(builder.graph().arena),
      local_nodes_(builder.graph().arena),
      module_nodes_(builder.graph().arena, 32) {}

void ConstantPool::read_local(Cursor cursor, u64 first_number) {
  if (locals_.empty()) first_local_ = first_number;
  if (first_number != first_local_ + locals_.size()) fail("a function has constants among its instructions");
  locals_.reserve(32);
  read_constants(cursor, locals_, builder_.graph().arena);
  local_nodes_.resize(locals_.size());
}

const ConstantRecord* ConstantPool::find(u64 number) const {
  if (number - first_local_ < locals_.size()) return &locals_[number - first_local_];
  number -= module_.global_count;
  return number < module_.constants.size() ? &module_.constants[number] : nullptr;
}

std::optional<i64> ConstantPool::integer(u64 number) const {
  const ConstantRecord* constant = find(number);
  if (constant == nullptr || !module_.type(constant->type).is_integer()) return std::nullopt;
  if (constant->code == constant_code::Null) return 0;
  if (constant->code == constant_code::Integer) return decode_signed(constant->record()[0]);
  return std::nullopt;
}

NodeId ConstantPool::get(u64 number) {
  if (const u64 local = number - first_local_; local < locals_.size()) {
    if (!local_nodes_[local]) local_nodes_[local] = make(locals_[local]);
    return local_nodes_[local];
  }
  if (number >= module_.value_count()) fail("value {} is not a constant", number);
  if (const auto found = module_nodes_.find(number); found != module_nodes_.end()) return found->second;
  const SymbolId symbol(number);
  const NodeId node = number < module_.global_count
                          ? builder_.address(symbol, Type::pointer(module_.context.module[symbol].address_space))
                          : make(*find(number));
  module_nodes_.emplace(number, node);
  return node;
}

NodeId ConstantPool::make(const ConstantRecord& constant) {
  const Type type = module_.type(constant.type);
  switch (constant.code) {
    case constant_code::Null: return builder_.zero(type);
    case constant_code::Undef:
    case constant_code::Poison: return builder_.undefined(type);
    case constant_code::Integer:
    case constant_code::WideInteger:
    case constant_code::Float: return make_number(constant.record(), type);
    case constant_code::String:
    case constant_code::CString:
    case constant_code::Data: return make_sequence(constant, type);
    case constant_code::BlockAddress: return make_block_address(constant.record(), type);
    default: break;
  }
  if (++depth_ > kMaxNesting)
    unsupported("a constant contains itself, or is nested more deeply than the limit of {}", kMaxNesting);
  const Builder::ConstantScope scope(builder_);
  const NodeId node = make_expression(constant.record(), type);
  builder_.expect_type(node, type);
  --depth_;
  return node;
}

NodeId ConstantPool::make_number(const Record& record, Type type) {
  if (record.code == constant_code::Float ? !type.is_float() : !type.is_integer()) {
    builder_.undefined(type);
    fail("a number cannot have type {}", module_.context.module.type_name(type));
  }
  if (record.code == constant_code::Float) {
    if (type.bits() != 80) return builder_.number(type, record.fields);
    const u64 words[] = {record[0] << 16 | (record[1] & 0xffff), record[0] >> 48};
    return builder_.number(type, words);
  }
  if (record.code == constant_code::Integer && type.bits() <= 64 && !type.is_vector())
    return builder_.scalar(type, decode_signed(record[0]));
  // A single field is zero-extended too: that is how Zig writes 2^63 to 2^64 - 1 in a wider type.
  const std::span<u64> words = builder_.graph().arena.copy(record.fields);
  for (u64& word : words) word = decode_signed(word);
  return builder_.number(type, words);
}

NodeId ConstantPool::make_sequence(const ConstantRecord& constant, Type type) {
  const Type element = check_sequence(constant, type, module_.context);
  Vec<NodeId> elements(builder_.graph().arena);
  for (size_t i = 0; i < constant.size; ++i)
    elements.push_back(
        builder_.scalar(element, is_string(constant.code) ? constant.characters[i] : constant.record()[i]));
  if (constant.code == constant_code::CString) elements.push_back(builder_.scalar(element, 0));
  return builder_.aggregate(type, elements);
}

NodeId ConstantPool::make_block_address(const Record& record, Type type) {
  const SymbolId function(record[1]);
  if (function_ && function == function_) return builder_.block_address(BlockRef(record[2]), type);
  const SymbolId label = module_.context.find_label(function, record[2]);
  if (!label) fail("a blockaddress is out of place");
  return builder_.address(label, type);
}

NodeId ConstantPool::make_element_pointer(const Record& record) {
  size_t next = 1;
  bool in_bounds = record.code == constant_code::InBoundsGep;
  if (record.code != constant_code::PlainGep && !in_bounds) in_bounds = (record[next++] & 1) != 0;
  if (record.code == constant_code::RangeGep) {
    if (record[next] > 64) unsupported("inrange on indices wider than 64 bits is not supported");
    next += 3;
  }
  // Each value follows its type.
  const NodeId base = get(record[next + 1]);
  Vec<NodeId> indices(builder_.graph().arena);
  for (next += 2; next < record.size(); next += 2) indices.push_back(get(record[next + 1]));
  return builder_.element_pointer(module_.type(record[0]), base, indices, in_bounds);
}

NodeId ConstantPool::make_expression(const Record& record, Type type) {
  const auto at = [&](size_t index) { return get(record[index]); };
  switch (record.code) {
    case constant_code::Aggregate: {
      const std::span<NodeId> members = builder_.graph().arena.array<NodeId>(record.size());
      for (size_t i = 0; i < members.size(); ++i) members[i] = at(i);
      return builder_.aggregate(type, members);
    }
    case constant_code::PlainGep:
    case constant_code::InBoundsGep:
    case constant_code::IndexRangeGep:
    case constant_code::RangeGep:
    case constant_code::Gep: return make_element_pointer(record);
    case constant_code::Binary: return build_binary(builder_, record[0], at(1), at(2), record.or_zero(3));
    case constant_code::Cast: return build_cast(builder_, record[0], at(2), type, 0);
    case constant_code::Negate: return builder_.negate(at(1), 0);
    case constant_code::Compare: return builder_.compare(record[3], at(1), at(2), 0);
    case constant_code::Select: return builder_.select(at(0), at(1), at(2), 0);
    case constant_code::ExtractElement: return builder_.extract_lane(at(1), at(3));
    case constant_code::InsertElement: return builder_.insert_lane(at(0), at(1), at(3));
    case constant_code::Shuffle: return builder_.shuffle(at(0), at(1), at(2));
    case constant_code::ResizingShuffle: return builder_.shuffle(at(1), at(2), at(3));
    case constant_code::DsoLocalEquivalent: return builder_.local_equivalent(at(1));
    case constant_code::NoCfi: return at(1);
    case constant_code::InlineAsm: fail("inline assembly is used as a value");
    default: unsupported("constants with code {} are not supported", record.code);
  }
}

}  // namespace tessera::read
