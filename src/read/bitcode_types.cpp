// The tables of types and of attributes.
#include "read/bitcode.h"

namespace tessera::read {
namespace {

class TypeReader {
 public:
  explicit TypeReader(BitcodeModule& module) : module_(module), types_(module.context.types) {}

  void run(Cursor& cursor) {
    std::string_view name;
    while (cursor.next_record()) {
      const Record& record = cursor.record();
      if (record.code == type_code::Name)
        name = arena_.copy(text_of(record.fields));
      else if (record.code != type_code::Count)
        pending_.push_back({{record.code, arena_.copy(record.fields)}, std::exchange(name, {})});
    }
    module_.types.resize(pending_.size());
    for (size_t number = 0; number < pending_.size(); ++number) resolve(number);
  }

 private:
  struct Pending {
    Record record;
    std::string_view name;
    bool started = false;
    bool done = false;
  };

  void resolve(size_t number) {
    Pending& entry = pending_[number];
    if (entry.done) return;
    if (entry.started) fail("the type '{}' contains itself", entry.name);
    if (depth_ > kMaxNesting) unsupported("a type is nested more deeply than the limit of {}", kMaxNesting);
    entry.started = true;
    ++depth_;
    try {
      module_.types[number].type = make(entry.record, entry.name);
    } catch (const Error& error) {
      module_.types[number].error = &module_.type_errors.emplace_back(error);
    }
    --depth_;
    entry.done = true;
  }

  // Where pointers are typed, a struct may be named before its record.
  Type member(u64 number) {
    if (number < pending_.size()) resolve(number);
    return module_.type(number);
  }

  std::vector<Type> members(std::span<const u64> numbers) {
    std::vector<Type> result;
    result.reserve(numbers.size());
    for (const u64 number : numbers) result.push_back(member(number));
    return result;
  }

  Type make(const Record& record, std::string_view name) {
    using Other = Type::OtherType;
    switch (record.code) {
      case type_code::Void: return kVoid;
      case type_code::Half: return kF16;
      case type_code::Float: return kF32;
      case type_code::Double: return kF64;
      case type_code::X86Fp80: return kF80;
      case type_code::Fp128: return kF128;
      case type_code::Label: return kLabel;
      case type_code::Metadata: return kMetadata;
      case type_code::PpcFp128: return Type::other(Other::PpcFp128);
      case type_code::X86Mmx: return kI64.with_lanes(1);  // as LLVM has read it since version 20
      case type_code::X86Amx: return Type::other(Other::X86Amx);
      case type_code::Token: return Type::other(Other::Token);
      case type_code::BFloat: return kBF16;
      case type_code::TargetExtension: return Type::other(Other::TargetExtension);
      case type_code::Integer: return TypeTable::integer(record[0]);
      case type_code::TypedPointer: return types_.pointer(record.or_zero(1));
      case type_code::Pointer: return types_.pointer(record[0]);
      case type_code::Array: return types_.array(record[0], member(record[1]));
      case type_code::Vector:
        return record.or_zero(2) != 0 ? Type::other(Other::Scalable) : types_.vector(record[0], member(record[1]));
      case type_code::Opaque: return types_.opaque(name);
      case type_code::LiteralStruct: return types_.structure(members(record.from(1)), record[0] != 0);
      case type_code::NamedStruct: return types_.named_structure(name, members(record.from(1)), record[0] != 0);
      case type_code::Function:
        if (record.size() < 2) record.too_short();
        return types_.function(members(record.from(1)), record[0] != 0);
      default: unsupported("types with code {} are not supported", record.code);
    }
  }

  BitcodeModule& module_;
  TypeTable& types_;
  Arena arena_;
  std::vector<Pending> pending_;
  unsigned depth_ = 0;
};

// The attributes of one function, result or parameter.
struct Group {
  static constexpr u32 kFunction = ~0U, kResult = 0;  // parameters count from 1
  u32 subject = 0;
  ParamAttrs param;
  const FunctionAttrs* function = nullptr;
};

class GroupReader {
 public:
  GroupReader(BitcodeModule& module, const Record& record) : module_(module), record_(record) {}

  Group run() {
    Group group{.subject = static_cast<u32>(record_[1])};
    while (next_ < record_.size()) read_attribute(group);
    if (group.subject == Group::kFunction)
      group.function = &module_.context.module.attribute_sets.emplace_back(std::move(function_));
    return group;
  }

 private:
  enum Form : u8 {
    kFlag = 0,
    kNumber = 1,
    kKey = 3,
    kKeyAndValue = 4,
    kNoType = 5,
    kType = 6,
    kRange = 7,
    kRanges = 8
  };

  u64 take() { return record_[next_++]; }

  std::string take_string() {
    const size_t start = next_;
    while (take() != 0) continue;
    return text_of(record_.fields.subspan(start, next_ - 1 - start));
  }

  void skip_ranges(u64 count) {
    const u64 bits = take();
    for (u64 i = 0; i < count; ++i) {
      const u64 word_counts = take();
      next_ += bits <= 64 ? 1 : (word_counts & low_bits(32)) + (word_counts >> 32);
    }
  }

  void read_attribute(Group& group) {
    const u64 form = take();
    if (form == kKey || form == kKeyAndValue) {
      std::string key = take_string();
      apply(function_, std::move(key), form == kKey ? "" : take_string());
      return;
    }
    const auto attribute = static_cast<Attribute>(take());
    if (form == kRange || form == kRanges) return skip_ranges(form == kRange ? 1 : take());
    if (form != kFlag && form != kNumber && form != kNoType && form != kType)
      fail("an attribute has unknown form {}", form);
    const u64 number = form == kNumber ? take() : 0;
    const Type type = form == kType ? module_.type(take()) : kVoid;
    if (group.subject == Group::kFunction)
      apply(function_, attribute, number);
    else
      apply(group.param, attribute, number, type);
  }

  BitcodeModule& module_;
  const Record& record_;
  size_t next_ = 2;
  FunctionAttrs function_;
};

}  // namespace

void read_types(BitcodeModule& module, Cursor cursor) { TypeReader(module).run(cursor); }

void read_attributes(BitcodeModule& module, const BlockExtent& groups, const BlockExtent& lists, size_t& position) {
  tsl::robin_map<u64, Group, MixingHash> by_number;
  if (groups)
    for (Cursor cursor = module.open(groups, module.arena, position); cursor.next_record();)
      by_number[cursor.record()[0]] = GroupReader(module, cursor.record()).run();
  if (!lists) return;
  for (Cursor cursor = module.open(lists, module.arena, position); cursor.next_record();) {
    AttributeList& list = module.attribute_lists.emplace_back();
    Vec<PlacedAttrs> params(module.arena);
    for (const u64 number : cursor.record().fields) {
      const auto found = by_number.find(number);
      if (found == by_number.end()) fail("attribute group {} does not exist", number);
      const Group& group = found->second;
      if (group.subject == Group::kFunction)
        list.function = group.function;
      else if (group.subject == Group::kResult)
        list.result = group.param;
      else if (!is_empty(group.param))
        params.push_back({group.subject - 1, group.param});
    }
    list.params = params;
  }
}

void BitcodeModule::fail_type(u64 number) const {
  if (number >= types.size()) fail("type {} does not exist", number);
  throw Error(*types[number].error);
}

Type BitcodeModule::signature(u64 number) const {
  const Type result = type(number);
  if (!context.types.is(result, CompositeType::Kind::Function))
    fail("{} is not a function's type", context.module.type_name(result));
  return result;
}

const AttributeList& BitcodeModule::attributes(u64 number) const {
  if (number >= attribute_lists.size()) fail("attribute list {} does not exist", number);
  return attribute_lists[number];
}

}  // namespace tessera::read
