// The MMX intrinsics, which clang's headers called until version 20. They are done in the lower half of an SSE
// register.
#include <string>

#include "lower/vector/vector.h"
#include "targets/x86/composed_intrinsics.h"

namespace tessera::TESSERA_MODE {
namespace mmx {
namespace {

using intrinsics::call_other;
using intrinsics::Composed;
using intrinsics::require;
using vectors::shuffle_by;

constexpr Type kBytes = kI8.with_lanes(8), kWords = kI16.with_lanes(4), kDwords = kI32.with_lanes(2);
constexpr Type kWhole = kI64.with_lanes(2);

NodeId in_lanes(Lowering& lowering, const IntrinsicCall& call, Type type, unsigned index) {
  require(call, lowering.type_of(call.args[index]).total_bits() == 64);
  return lowering.convert(Op::Bitcast, type, call.args[index]);
}

NodeId as_result(Lowering& lowering, const IntrinsicCall& call, NodeId value) {
  require(call, call.type.total_bits() == lowering.type_of(value).total_bits());
  return lowering.convert(Op::Bitcast, call.type, value);
}

Type lanes_by_letter(char letter) {
  return letter == 'b' ? kBytes : letter == 'w' ? kWords : letter == 'd' ? kDwords : kI64;
}

// Without "llvm.x86." and the word that follows.
std::string stem_of(const IntrinsicCall& call) {
  return std::string(call.name.substr(call.name.find('.', std::string_view("llvm.x86.").size())));
}

NodeId join(Lowering& lowering, NodeId low, NodeId high) { return lowering.make(Op::BuildVector, kWhole, {low, high}); }
NodeId over_zeros(Lowering& lowering, const IntrinsicCall& call, unsigned index) {
  const NodeId low = in_lanes(lowering, call, kI64, index);
  return join(lowering, low, lowering.constant(kI64, 0));
}
NodeId lower_half(Lowering& lowering, const IntrinsicCall& call, NodeId whole) {
  return as_result(lowering, call, vectors::lane_of(lowering, whole, 0));
}

// The name ends in the letter of its lanes, unless they do not matter.
NodeId lanewise(Lowering& lowering, const IntrinsicCall& call, int detail) {
  const Op op = static_cast<Op>(detail);
  const Type type = call.name[call.name.size() - 2] == '.' ? lanes_by_letter(call.name.back()) : kI64;
  const NodeId a = in_lanes(lowering, call, type, 0);
  if (call.args.size() == 1) return as_result(lowering, call, lowering.unary(op, a));
  const NodeId b = in_lanes(lowering, call, type, 1);
  return as_result(
      lowering, call,
      is_compare(op) ? lowering.convert(Op::SExt, type, lowering.compare(op, a, b)) : lowering.binary(op, a, b));
}

NodeId and_not(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const NodeId inverted = lowering.binary(Op::Xor, in_lanes(lowering, call, kI64, 0), -1);
  return as_result(lowering, call, lowering.binary(Op::And, inverted, in_lanes(lowering, call, kI64, 1)));
}

NodeId multiply_low_dwords(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const auto low = [&](unsigned index) {
    return lowering.binary(Op::And, in_lanes(lowering, call, kI64, index), 0xffffffff);
  };
  const NodeId first = low(0);
  return as_result(lowering, call, lowering.binary(Op::Mul, first, low(1)));
}

enum Twin : u8 { kSse2, kSsse3 };

// By the intrinsic that does the same to 128 bits.
NodeId by_twin(Lowering& lowering, const IntrinsicCall& call, int twin) {
  const NodeId a = over_zeros(lowering, call, 0);
  const NodeId b = lowering.type_of(call.args[1]).is_vector() ? over_zeros(lowering, call, 1) : call.args[1];
  const std::string name = twin == kSse2 ? "sse2" + stem_of(call) : "ssse3" + stem_of(call) + ".128";
  return lower_half(lowering, call, call_other(lowering, name, kWhole, {a, b}));
}

// For those that make half of the result from each operand.
NodeId by_twin_on_both(Lowering& lowering, const IntrinsicCall& call, int twin) {
  const NodeId low = in_lanes(lowering, call, kI64, 0);
  const NodeId both = join(lowering, low, in_lanes(lowering, call, kI64, 1));
  const std::string name = (twin == kSse2 ? "sse2" : "ssse3") + stem_of(call) + ".128";
  return lower_half(lowering, call, call_other(lowering, name, kWhole, {both, both}));
}

// With the table in both halves, the fourth bit of an index makes no difference.
NodeId look_up(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const NodeId table = in_lanes(lowering, call, kI64, 0);
  const NodeId twice = join(lowering, table, table), indices = over_zeros(lowering, call, 1);
  return lower_half(lowering, call, call_other(lowering, "ssse3.pshuf.b.128", kWhole, {twice, indices}));
}

NodeId sign_mask(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  return call_other(lowering, "sse2.pmovmskb.128", call.type, {over_zeros(lowering, call, 0)});
}

// The last letter but one of the name is that of its lanes.
NodeId unpack(Lowering& lowering, const IntrinsicCall& call, int upper) {
  const Type type = lanes_by_letter(call.name[call.name.size() - 2]);
  require(call, type.is_vector());
  const NodeId a = in_lanes(lowering, call, type, 0), b = in_lanes(lowering, call, type, 1);
  const unsigned lanes = type.lanes();
  const auto source = [&](unsigned lane) { return lane % 2 * lanes + upper * lanes / 2 + lane / 2; };
  return as_result(lowering, call, shuffle_by(lowering, a, b, lanes, source));
}

NodeId align_bytes(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const NodeId low = in_lanes(lowering, call, kI64, 1);
  const Type type = kI8.with_lanes(kPieceBytes);
  const NodeId both = lowering.convert(Op::Bitcast, type, join(lowering, low, in_lanes(lowering, call, kI64, 0)));
  const u64 count = lowering[call.args[2]].unsigned_imm() % 256;
  const auto source = [&](unsigned byte) { return std::min<u64>(byte + count, kPieceBytes); };
  return as_result(lowering, call, shuffle_by(lowering, both, lowering.constant(type, 0), kBytes.lanes(), source));
}

NodeId permute_words(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const u64 fields = lowering[call.args[1]].unsigned_imm();
  const auto source = [&](unsigned lane) { return fields >> 2 * lane & 3; };
  return as_result(lowering, call, shuffle_by(lowering, in_lanes(lowering, call, kWords, 0), {}, 4, source));
}

NodeId extract_word(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const unsigned lane = lowering[call.args[1]].unsigned_imm() % 4;
  return lowering.resize(Op::ZExt, call.type, vectors::lane_of(lowering, in_lanes(lowering, call, kWords, 0), lane));
}

NodeId insert_word(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const NodeId words = in_lanes(lowering, call, kWords, 0), word = lowering.resize(Op::ZExt, kI16, call.args[1]);
  const NodeId lane = lowering.constant(kI32, lowering[call.args[2]].imm & 3);
  return as_result(lowering, call, vectors::insert_lane(lowering, words, word, lane));
}

// Floats past the first two are replaced by zeros, which raise no exception.
NodeId to_dwords(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const Type type = lowering.type_of(call.args[0]);
  const NodeId two = shuffle_by(lowering, call.args[0], lowering.constant(type, 0), type.lanes(),
                                [&](unsigned lane) { return lane < 2 ? lane : type.lanes(); });
  std::string name = "sse2" + stem_of(call);
  return lower_half(lowering, call, call_other(lowering, name.replace(name.size() - 2, 2, "dq"), kWhole, {two}));
}

// Lanes past the first two come from a first argument.
NodeId from_dwords(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const NodeId dwords = in_lanes(lowering, call, kDwords, call.args.size() - 1);
  const NodeId two = lowering.convert(Op::SiToFp, call.type.with_lanes(2), dwords);
  if (call.args.size() == 1) return as_result(lowering, call, two);
  const unsigned lanes = call.type.lanes();
  const NodeId all = shuffle_by(lowering, two, {}, lanes, [](unsigned lane) { return lane % 2; });
  return shuffle_by(lowering, all, call.args[0], lanes, [&](unsigned lane) { return lane < 2 ? lane : lanes + lane; });
}

NodeId stream(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  lowering.store(in_lanes(lowering, call, kI64, 1), call.args[0], {.non_temporal = 1});
  return {};
}

// The instruction for 16 bytes may fault on those beyond these eight.
NodeId store_chosen_bytes(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const NodeId bytes = in_lanes(lowering, call, kBytes, 0), mask = in_lanes(lowering, call, kBytes, 1);
  for (unsigned lane = 0; lane < kBytes.lanes(); ++lane) {
    vectors::only_if(lowering, lowering.compare(Op::Slt, vectors::lane_of(lowering, mask, lane), 0), {}, [&] {
      const NodeId byte = vectors::lane_of(lowering, bytes, lane);
      lowering.store(byte, lowering.offset(call.args[2], lane), {});
      return NodeId();
    });
  }
  return {};
}

constexpr Composed by_lanes(std::string_view names, Op op, std::string_view signature = "ITT") {
  return {names, signature, lanewise, static_cast<int>(op)};
}

constexpr Composed kRows[] = {
    by_lanes("mmx.padd", Op::Add),
    by_lanes("mmx.padds", Op::SAddSat),
    by_lanes("mmx.paddus", Op::UAddSat),
    by_lanes("mmx.psub", Op::Sub),
    by_lanes("mmx.psubs", Op::SSubSat),
    by_lanes("mmx.psubus", Op::USubSat),
    by_lanes("mmx.pmull", Op::Mul),
    by_lanes("mmx.pmaxs", Op::SMax),
    by_lanes("mmx.pmaxu", Op::UMax),
    by_lanes("mmx.pmins", Op::SMin),
    by_lanes("mmx.pminu", Op::UMin),
    by_lanes("mmx.pand", Op::And),
    by_lanes("mmx.por", Op::Or),
    by_lanes("mmx.pxor", Op::Xor),
    by_lanes("mmx.pcmpeq", Op::Eq),
    by_lanes("mmx.pcmpgt", Op::Sgt),
    by_lanes("ssse3.pabs", Op::Abs, "IT"),
    {"mmx.pandn", "ITT", and_not},
    {"mmx.pmulu.dq", "ITT", multiply_low_dwords},
    {"mmx.pavg mmx.pmadd.wd mmx.pmulh mmx.pmulhu mmx.psad.bw mmx.psll mmx.psra mmx.psrl", "ITT", by_twin, kSse2},
    {"mmx.pslli mmx.psrai mmx.psrli", "ITi", by_twin, kSse2},
    {"ssse3.psign ssse3.pmadd.ub.sw ssse3.pmul.hr.sw", "ITT", by_twin, kSsse3},
    {"mmx.packsswb mmx.packssdw mmx.packuswb", "ITT", by_twin_on_both, kSse2},
    {"ssse3.phadd ssse3.phsub", "ITT", by_twin_on_both, kSsse3},
    {"ssse3.pshuf.b", "ITT", look_up},
    {"mmx.pmovmskb", "iI", sign_mask},
    {"mmx.punpckl*", "ITT", unpack},
    {"mmx.punpckh*", "ITT", unpack, 1},
    {"mmx.palignr.b", "ITTc", align_bytes},
    {"sse.pshuf.w", "ITc", permute_words},
    {"mmx.pextr.w", "iIc", extract_word},
    {"mmx.pinsr.w", "ITic", insert_word},
    {"sse.cvtps2pi sse.cvttps2pi sse.cvtpd2pi sse.cvttpd2pi", "IF", to_dwords},
    {"sse.cvtpi2pd", "FI", from_dwords},
    {"sse.cvtpi2ps", "FTI", from_dwords},
    {"mmx.movnt.dq", "-pI", stream},
    {"mmx.maskmovq", "-ISp", store_chosen_bytes},
};

}  // namespace
}  // namespace mmx

std::span<const intrinsics::Composed> mmx_intrinsics() { return mmx::kRows; }

}  // namespace tessera::TESSERA_MODE
