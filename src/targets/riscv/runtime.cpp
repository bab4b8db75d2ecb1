// The intrinsics that look into frames, and the routines of the runtime library that are better done in place.
#include <array>

#include "lower/abi/calling_state.h"
#include "support/error.h"
#include "targets/riscv/hooks.h"

namespace tessera::riscv {
namespace {

// Each run of ones from bit 0 up, multiplied by this, gives a different number in the top six bits.
constexpr u64 kDeBruijn = 0x03F79D71B4CB0A89;

// `ones` fill the low bits of a word, and the table has the count for each number of them.
NodeId look_up_count(Lowering& lowering, NodeId ones, bool is_leading) {
  std::array<u8, 64> table{};
  for (unsigned bit = 0; bit < 64; ++bit) table[low_bits(bit + 1) * kDeBruijn >> 58] = is_leading ? 63 - bit : bit;
  const NodeId index = lowering.binary(Op::LShr, lowering.binary(Op::Mul, ones, static_cast<i64>(kDeBruijn)), 58);
  const NodeId place = lowering.binary(Op::Add, lowering.pool_address(table, 1), index);
  Access access = Access::aligned(1);
  access.invariant = true;
  return lowering.convert(Op::ZExt, kI64, lowering.load(kI8, place, access));
}

// A frame pointer points just above the return address and the caller's frame pointer.
constexpr i64 kReturnAddress = -8, kCallersFrame = -16;

NodeId frame_address(Lowering& lowering, const IntrinsicCall& call) {
  NodeId frame = frame_record(lowering, op::frame_pointer, 0);
  for (i64 depth = frame_depth(lowering, call); depth > 0; --depth)
    frame = lowering.load(kI64, lowering.offset(frame, kCallersFrame), Access::aligned(8));
  return frame;
}

// auipc t1, 0; ld t2, 16(t1); ld t1, 24(t1); jr t1; then the chain and the function.
NodeId init_trampoline(Lowering& lowering, Nodes args) {
  constexpr i64 kBytes = 32;
  const auto code = [&](u32 bits) { return lowering.constant(kI32, bits); };
  write_trampoline(lowering, args[0],
                   {code(0x00000317), code(0x01033383), code(0x01833303), code(0x00030067), args[2], args[1]});
  lowering.target.lowering->clear_cache(lowering, std::array{args[0], lowering.offset(args[0], kBytes)});
  return {};
}

NodeId access_register(Lowering& lowering, const IntrinsicCall& call, std::string_view name) {
  const bool writes = call.args.size() > 1, is_stack = name == "sp" || name == "x2";
  if (writes && is_stack) {
    set_stack_pointer(lowering, lowering.resize(Op::ZExt, kI64, call.args[1]));
    return {};
  }
  if (writes || (!is_stack && name != "tp" && name != "x4"))
    unsupported("{} of the register '{}' is not supported", call.name, name);
  return lowering.resize(Op::ZExt, call.type,
                         is_stack ? stack_pointer(lowering) : address_hooks().thread_pointer(lowering));
}

}  // namespace

// Linux has to tell every processor, and libgcc's usual routine does nothing.
void Lp64d::clear_cache(Lowering& lowering, Nodes bounds) const {
  call_library(lowering, "__riscv_flush_icache", kVoid, std::array{bounds[0], bounds[1], lowering.constant(kI64, 0)});
}

NodeId Lp64d::call_routine(Lowering& lowering, std::string_view name, Type result, Nodes args) const {
  if (result != kI64 || lowering.info.opt_size) return {};
  if (name == "__ctzdi2")
    return look_up_count(lowering, lowering.binary(Op::Xor, args[0], lowering.offset(args[0], -1)), false);
  if (name != "__clzdi2") return {};
  NodeId ones = args[0];
  for (unsigned by = 1; by < 64; by *= 2) ones = lowering.binary(Op::Or, ones, lowering.binary(Op::LShr, ones, by));
  return look_up_count(lowering, ones, true);
}

std::optional<NodeId> Lp64d::own_intrinsic(Lowering& lowering, const IntrinsicCall& call) const {
  if (is_named(call.name, "llvm.frameaddress")) return frame_address(lowering, call);
  if (is_named(call.name, "llvm.returnaddress"))
    return lowering.load(kI64, lowering.offset(frame_address(lowering, call), kReturnAddress), Access::aligned(8));
  if (call.name == "llvm.init.trampoline") return init_trampoline(lowering, call.args);
  if (const auto name = register_named(lowering, call)) return access_register(lowering, call, *name);
  return std::nullopt;
}

}  // namespace tessera::riscv
