#include "optimise/library.h"

#include "analysis/fold_float.h"
#include "optimise/memory.h"

namespace tessera::optimise {
namespace {

constexpr u64 kMostBytesRead = 4096;
constexpr u64 kNoLimit = ~u64{0};

// Where a search stops within `limit` bytes, or `limit`; none if it would read a byte that is not known.
template <class Stops>
std::optional<u64> search_bytes(u64 known, u64 limit, Stops stops) {
  for (u64 at = 0; at < limit; ++at) {
    if (at == std::min(known, kMostBytesRead)) return {};
    if (stops(at)) return at;
  }
  return limit;
}

class LibraryCall {
 public:
  LibraryCall(Builder& builder, const Node& call)
      : builder_(builder), type_(call.type), args_(builder.function.graph.args(call).subspan(1)) {}

  std::optional<u64> number(unsigned index) const {
    const Node& node = builder_.function[args_[index]];
    return node.op == Op::Const ? std::optional(node.unsigned_imm()) : std::nullopt;
  }

  NodeId length(std::optional<u64> limit) const {
    const ConstantBytes text = bytes(0);
    const auto end = limit ? search_bytes(text.size, *limit, [&](u64 at) { return text[at] == 0; }) : std::nullopt;
    return end ? builder_.constant(type_, static_cast<i64>(*end)) : NodeId();
  }

  NodeId compare(std::optional<u64> limit, bool is_string) const {
    const ConstantBytes a = bytes(0), b = bytes(1);
    const auto stops = [&](u64 at) { return a[at] != b[at] || (is_string && a[at] == 0); };
    const auto end = limit ? search_bytes(std::min(a.size, b.size), *limit, stops) : std::nullopt;
    if (!end) return {};
    return builder_.constant(type_, end == limit || a[*end] == b[*end] ? 0 : a[*end] < b[*end] ? -1 : 1);
  }

  NodeId find(std::optional<u64> limit, bool is_string) const {
    const ConstantBytes text = bytes(0);
    const std::optional<u64> wanted = number(1);
    if (!limit || !wanted) return {};
    const auto is_found = [&](u64 at) { return text[at] == static_cast<u8>(*wanted); };
    const auto end =
        search_bytes(text.size, *limit, [&](u64 at) { return is_found(at) || (is_string && text[at] == 0); });
    if (!end) return {};
    return end != limit && is_found(*end) ? builder_.make(Op::Offset, type_, {args_[0]}, static_cast<i64>(*end))
                                          : builder_.constant(type_, 0);
  }

  // What folds would not have set errno.
  NodeId root() const {
    const std::optional<i64> value = builder_.function.constant_value(args_[0]);
    const auto result = value ? fold_float(Op::Sqrt, type_, type_, {&*value, 1}) : std::nullopt;
    return result && !builder_.function.global.attrs->strict_fp ? builder_.constant(type_, *result) : NodeId();
  }

 private:
  ConstantBytes bytes(unsigned index) const { return constant_bytes_from(builder_.function, args_[index]); }

  Builder& builder_;
  Type type_;
  Nodes args_;
};

}  // namespace

NodeId evaluate_library_call(Builder& builder, const Node& call, Known known) {
  const LibraryCall routine(builder, call);
  switch (known) {
    case Known::Strlen: return routine.length(kNoLimit);
    case Known::Strnlen: return routine.length(routine.number(1));
    case Known::Strcmp: return routine.compare(kNoLimit, true);
    case Known::Strncmp: return routine.compare(routine.number(2), true);
    case Known::Memcmp: return routine.compare(routine.number(2), false);
    case Known::Strchr: return routine.find(kNoLimit, true);
    case Known::Memchr: return routine.find(routine.number(2), false);
    case Known::Sqrt: return routine.root();
    default: return {};
  }
}

SymbolId unchecked_intrinsic(const Function& function, const Node& call, Known known) {
  if (known != Known::CheckedCopy && known != Known::CheckedMove && known != Known::CheckedFill) return {};
  const Nodes args = function.graph.args(call).subspan(1);
  const Node &size = function[args[2]], &room = function[args[3]];
  if (room.op != Op::Const || (room.imm != -1 && (size.op != Op::Const || size.unsigned_imm() > room.unsigned_imm())))
    return {};
  const ModuleFacts& facts = function.facts;
  return known == Known::CheckedCopy   ? facts.copy_bytes
         : known == Known::CheckedMove ? facts.move_bytes
                                       : facts.fill_bytes;
}

void mark_calls_that_are_no_builtins(Function& function) {
  const FunctionAttrs& attrs = *function.global.attrs;
  for (const Node& node : function.graph.nodes) {
    if (node.op != Op::Call || function.known(node) == Known::Nothing) continue;
    if (attrs.find("no-builtins") || attrs.find("no-builtin-" + function.module[function.callee_of(node)].name))
      function.info_of(node).no_builtin = true;
  }
}

}  // namespace tessera::optimise
