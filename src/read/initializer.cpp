#include "read/initializer.h"

#include "support/error.h"

namespace tessera::read {
namespace {

// symbol - minus + addend, in the width of its type.
struct Relocatable {
  SymbolId symbol;
  SymbolId minus;
  u64 addend = 0;
  bool may_use_stub = false;

  bool is_number() const { return !symbol && !minus; }
};

[[noreturn]] void refuse(const Node& node) {
  unsupported("this use of '{}' in a constant expression has no relocation", kOpNames[static_cast<size_t>(node.op)]);
}

unsigned width_of(Type type, const Module& module) {
  return type.is_pointer() ? module.layout.pointer_bits : type.bits();
}

Relocatable add(const Node& node, Relocatable a, Relocatable b) {
  if (a.symbol == b.minus) a.symbol = b.minus = SymbolId();
  if (a.minus == b.symbol) a.minus = b.symbol = SymbolId();
  if ((a.symbol && b.symbol) || (a.minus && b.minus)) refuse(node);
  return {a.symbol ? a.symbol : b.symbol, a.minus ? a.minus : b.minus, a.addend + b.addend,
          a.symbol ? a.may_use_stub : b.may_use_stub};
}

u64 fold(const Node& node, u64 a, u64 b) {
  switch (node.op) {
    case Op::Mul: return a * b;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Shl: return a << (b & 63);
    case Op::LShr: return (a & low_bits(node.type.bits())) >> (b & 63);
    case Op::AShr: return static_cast<i64>(a) >> (b & 63);
    default: refuse(node);
  }
}

Relocatable evaluate(const Graph& graph, NodeId id, const Module& module);

Relocatable evaluate_operation(const Graph& graph, const Node& node, const Module& module) {
  const auto operand = [&](int index) { return evaluate(graph, node.arg[index], module); };
  const auto number = [&](int index) {
    const Relocatable value = operand(index);
    if (!value.is_number()) refuse(node);
    return value.addend;
  };
  switch (node.op) {
    case Op::Undef: return {};
    case Op::Const: return {.addend = static_cast<u64>(node.imm)};
    case Op::Address: return {.symbol = node.symbol().id, .may_use_stub = node.has(kLocalEquivalent)};
    case Op::Offset: return add(node, operand(0), {.addend = static_cast<u64>(node.imm)});
    case Op::Index: return add(node, operand(0), {.addend = number(1) * node.imm});
    case Op::Add: return add(node, operand(0), operand(1));
    case Op::Sub: {
      const Relocatable right = operand(1);
      return add(node, operand(0), {right.minus, right.symbol, -right.addend});
    }
    case Op::Bitcast:
    case Op::Trunc: return operand(0);
    case Op::SExt: return {.addend = number(0)};
    case Op::ZExt:
    case Op::PointerCast: {
      const unsigned from = width_of(graph[node.arg[0]].type, module);
      return width_of(node.type, module) <= from ? operand(0) : Relocatable{.addend = number(0) & low_bits(from)};
    }
    default:
      if (node.count != 2) refuse(node);
      return {.addend = fold(node, number(0), number(1))};
  }
}

// The builder bounds the size of a constant expression, and so this recursion.
Relocatable evaluate(const Graph& graph, NodeId id, const Module& module) {
  const Node& node = graph[id];
  if (node.type.is_composite() || node.type.is_vector() || width_of(node.type, module) > 64) refuse(node);
  Relocatable value = evaluate_operation(graph, node, module);
  value.addend = sign_extend(value.addend, width_of(node.type, module));
  return value;
}

}  // namespace

std::pair<SymbolId, i64> symbol_and_offset(const Graph& graph, NodeId constant, const Module& module) {
  const Relocatable value = evaluate(graph, constant, module);
  if (!graph[constant].type.is_pointer() || !value.symbol || value.minus) fail("expected the address of a global");
  return {value.symbol, value.addend};
}

void set_personality(Global& function, const Graph& graph, NodeId constant, const Module& module) {
  const Node& node = graph[constant];
  function.has_null_personality = node.op == Op::Undef || (node.op == Op::Const && node.imm == 0);
  if (!function.has_null_personality) function.personality = symbol_and_offset(graph, constant, module).first;
}

std::optional<i64> plain_address(const Graph& graph, NodeId constant, const Module& module) {
  const Relocatable value = evaluate(graph, constant, module);
  if (!graph[constant].type.is_pointer() || value.symbol || value.minus) return std::nullopt;
  return value.addend;
}

u8* InitializerWriter::room(u64 offset, u64 count) {
  std::vector<u8>& bytes = result_.bytes;
  if (offset + count > bytes.size()) {
    context_.spend(offset + count - bytes.size());
    bytes.resize(offset + count);
  }
  return bytes.data() + offset;
}

void InitializerWriter::write_bytes(u64 offset, std::string_view bytes) {
  while (bytes.ends_with('\0')) bytes.remove_suffix(1);
  if (!bytes.empty()) std::memcpy(room(offset, bytes.size()), bytes.data(), bytes.size());
}

void InitializerWriter::write_integer(u64 offset, u64 value, unsigned bytes) {
  if (value == 0) return;
  u8* out = room(offset, bytes);
  const bool big_endian = context_.module.layout.big_endian;
  for (unsigned i = 0; i < bytes; ++i) out[big_endian ? bytes - 1 - i : i] = value >> (8 * i);
}

void InitializerWriter::write_words(u64 offset, std::span<const u64> words, unsigned bits) {
  const unsigned bytes = (bits + 7) / 8;
  for (unsigned done = 0; done < bytes; done += 8) {
    const unsigned count = std::min(8U, bytes - done);
    write_integer(offset + (context_.module.layout.big_endian ? bytes - done - count : done),
                  words[done / 8] & low_bits(bits - 8 * done), count);
  }
}

// The bits of a constant that holds no address, least significant first, with a vector taken as one wide integer.
std::vector<u64> InitializerWriter::words_of(NodeId constant) const {
  const Node& node = graph_[constant];
  const Nodes operands = graph_.args(node);
  const unsigned width = width_of(node.type, context_.module);
  const unsigned lanes = std::max(node.type.lanes(), 1U);
  std::vector<u64> words((width * lanes + 63) / 64);
  if (node.op == Op::Undef || node.op == Op::Zero) return words;
  if (node.op == Op::Bitcast) return words_of(operands[0]);
  if (node.op == Op::WideConst) {
    for (size_t i = 0; i < words.size(); ++i) words[i] = graph_[operands[i]].imm;
  } else if (node.op == Op::Splat || node.op == Op::BuildVector) {
    for (unsigned lane = 0; lane < lanes; ++lane) {
      const std::vector<u64> element = words_of(operands[node.op == Op::Splat ? 0 : lane]);
      const unsigned start = width * (context_.module.layout.big_endian ? lanes - 1 - lane : lane);
      for (unsigned bit = 0; bit < width; ++bit)
        words[(start + bit) / 64] |= (element[bit / 64] >> bit % 64 & 1) << (start + bit) % 64;
    }
  } else {
    const Relocatable value = evaluate(graph_, constant, context_.module);
    if (!value.is_number()) refuse(node);
    words[0] = value.addend;
  }
  return words;
}

void InitializerWriter::write_scalar(u64 offset, NodeId constant) {
  const Node& node = graph_[constant];
  const unsigned bits = width_of(node.type, context_.module);
  if (bits > 64 || node.op == Op::Bitcast) {
    const bool is_address = bits <= 64 && !graph_[node.arg[0]].type.is_vector();
    if (!is_address) return write_words(offset, words_of(constant), bits);
  }
  const Relocatable value = evaluate(graph_, constant, context_.module);
  if (value.is_number()) return write_integer(offset, value.addend & low_bits(bits), (bits + 7) / 8);
  if (!value.symbol || bits < 8 || !std::has_single_bit(bits)) refuse(node);
  context_.spend(sizeof(DataReloc));
  room(offset, bits / 8);
  result_.relocs.push_back({offset, static_cast<i64>(value.addend), value.symbol, value.minus,
                            static_cast<u8>(bits / 8), value.may_use_stub && value.minus});
}

void InitializerWriter::write(u64 offset, NodeId constant) {
  const Node& node = graph_[constant];
  if (node.op == Op::Undef || node.op == Op::Zero) return;
  if (node.type.is_composite()) refuse(node);
  if (!node.type.is_vector()) return write_scalar(offset, constant);
  const unsigned width = width_of(node.type, context_.module);
  context_.spend(node.type.lanes());
  if (width % 8 != 0 || (node.op != Op::Splat && node.op != Op::BuildVector))
    return write_words(offset, words_of(constant), width * node.type.lanes());
  for (unsigned lane = 0; lane < node.type.lanes(); ++lane)
    write_scalar(offset + u64{lane} * (width / 8), graph_.args(node)[node.op == Op::Splat ? 0 : lane]);
}

}  // namespace tessera::read
