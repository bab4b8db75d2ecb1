// The intrinsics that LLVM once had, and now rewrites as generic operations when it reads them.
#include <algorithm>

#include "lower/intrinsic/instructions.h"
#include "lower/vector/vector.h"
#include "targets/x86/composed_intrinsics.h"

namespace tessera::TESSERA_MODE {
namespace old {
namespace {

using intrinsics::Composed;
using intrinsics::operation_row;
using intrinsics::require;
using vectors::lane_of;
using vectors::shuffle_by;

constexpr int of(Op op) { return static_cast<int>(op); }
u64 last_constant(const Lowering& lowering, const IntrinsicCall& call) {
  return lowering[call.args.back()].unsigned_imm();
}
unsigned lanes_in_piece(Type type) { return kPieceBits / type.bits(); }

NodeId with_first_lane(Lowering& lowering, NodeId vector, NodeId value) {
  return vectors::insert_lane(lowering, vector, value, lowering.constant(kI32, 0));
}

// Arithmetic.

NodeId on_first_lane(Lowering& lowering, const IntrinsicCall& call, int op) {
  const std::span<NodeId> firsts = lowering.arena.copy(call.args);
  for (NodeId& each : firsts) each = lane_of(lowering, each, 0);
  return with_first_lane(lowering, call.args[0], lowering.make(static_cast<Op>(op), call.type.element(), firsts));
}

NodeId compare_lanes(Lowering& lowering, const IntrinsicCall& call, int op) {
  return lowering.convert(Op::SExt, call.type, lowering.compare(static_cast<Op>(op), call.args[0], call.args[1]));
}

NodeId compare_as_told(Lowering& lowering, const IntrinsicCall& call, int is_unsigned) {
  constexpr Op kRelations[][6] = {{Op::Slt, Op::Sle, Op::Sgt, Op::Sge, Op::Eq, Op::Ne},
                                  {Op::Ult, Op::Ule, Op::Ugt, Op::Uge, Op::Eq, Op::Ne}};
  const u64 relation = last_constant(lowering, call) % 8;
  if (relation >= 6) return lowering.constant(call.type, relation == 6 ? 0 : -1);
  return compare_lanes(lowering, call, of(kRelations[is_unsigned][relation]));
}

NodeId multiply_even_lanes(Lowering& lowering, const IntrinsicCall& call, int is_signed) {
  require(call, call.type.bits() == 64 && lowering.type_of(call.args[0]).total_bits() == call.type.total_bits());
  const auto extended = [&](NodeId arg) {
    const NodeId wide = lowering.convert(Op::Bitcast, call.type, arg);
    return is_signed != 0 ? lowering.binary(Op::AShr, lowering.binary(Op::Shl, wide, 32), 32)
                          : lowering.binary(Op::And, wide, 0xffffffff);
  };
  const NodeId first = extended(call.args[0]);
  return lowering.binary(Op::Mul, first, extended(call.args[1]));
}

enum Fusing : u8 { kNegatesProduct = 1, kNegatesAddend = 2, kClearsOthers = 4 };

NodeId fuse(Lowering& lowering, const IntrinsicCall& call, int how) {
  const bool is_scalar = call.name.ends_with(".ss") || call.name.ends_with(".sd");
  const std::span<NodeId> args = lowering.arena.copy(call.args);
  if (is_scalar)
    for (NodeId& each : args) each = lane_of(lowering, each, 0);
  if ((how & kNegatesProduct) != 0) args[1] = lowering.unary(Op::FNeg, args[1]);
  if ((how & kNegatesAddend) != 0) args[2] = lowering.unary(Op::FNeg, args[2]);
  const NodeId sum = lowering.make(Op::Fma, lowering.type_of(args[0]), args);
  if (!is_scalar) return sum;
  return with_first_lane(lowering, (how & kClearsOthers) != 0 ? lowering.constant(call.type, 0) : call.args[0], sum);
}

NodeId fuse_alternately(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const NodeId negated = lowering.unary(Op::FNeg, call.args[2]);
  return intrinsics::call_other(lowering, call.type.bits() == 64 ? "fma.vfmaddsub.pd" : "fma.vfmaddsub.ps", call.type,
                                {call.args[0], call.args[1], negated});
}

NodeId rotate_lanes(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const bool by_one_count = !lowering.type_of(call.args[1]).is_vector();
  const i64 count = static_cast<i64>(by_one_count ? last_constant(lowering, call) % call.type.bits() : 0);
  return lowering.binary(Op::Rotl, call.args[0], by_one_count ? lowering.constant(call.type, count) : call.args[1]);
}

NodeId choose_bits(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const NodeId different = lowering.binary(Op::Xor, call.args[0], call.args[1]);
  return lowering.binary(Op::Xor, lowering.binary(Op::And, different, call.args[2]), call.args[1]);
}

// The sum goes to an address, and the carry is the result.
NodeId carry_to_memory(Lowering& lowering, const IntrinsicCall& call, int subtracts) {
  constexpr std::string_view kNames[][2] = {{"llvm.x86.addcarry.32", "llvm.x86.addcarry.64"},
                                            {"llvm.x86.subborrow.32", "llvm.x86.subborrow.64"}};
  const Type types[] = {kI8, lowering.type_of(call.args[1])};
  const Nodes results =
      use_named_instruction(lowering, kNames[subtracts][types[1] == kI64 ? 1 : 0], types, call.args.first(3));
  lowering.store(results[1], call.args[3], {});
  return results[0];
}

NodeId checksum_byte(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const NodeId sum = lowering.resize(Op::ZExt, kI32, call.args[0]);
  return lowering.resize(Op::ZExt, call.type,
                         intrinsics::call_other(lowering, "sse42.crc32.32.8", kI32, {sum, call.args[1]}));
}

// Conversions.

NodeId first_lanes(Lowering& lowering, const IntrinsicCall& call) {
  require(call, lowering.type_of(call.args[0]).lanes() >= call.type.lanes());
  return vectors::slice(lowering, call.args[0], 0, call.type.lanes());
}

NodeId convert_first_lanes(Lowering& lowering, const IntrinsicCall& call, int op) {
  require(call, op == of(Op::SiToFp) || lowering.type_of(call.args[0]).bits() < call.type.bits());
  return lowering.make(static_cast<Op>(op), call.type, {first_lanes(lowering, call)});
}

NodeId widen_halves(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  require(call, lowering.type_of(call.args[0]).element() == kI16 && call.type.element() == kF32);
  const NodeId halves = lowering.convert(Op::Bitcast, call.type.with_element(kF16), first_lanes(lowering, call));
  return lowering.convert(Op::FpExt, call.type, halves);
}

NodeId convert_into_first_lane(Lowering& lowering, const IntrinsicCall& call, int op) {
  const Type from = lowering.type_of(call.args[1]);
  require(call, op == of(Op::SiToFp) || from.bits() < call.type.bits());
  const NodeId source = from.is_vector() ? lane_of(lowering, call.args[1], 0) : call.args[1];
  return with_first_lane(lowering, call.args[0], lowering.make(static_cast<Op>(op), call.type.element(), {source}));
}

// Shuffles.

NodeId blend_by_bits(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const u64 bits = last_constant(lowering, call);
  const unsigned lanes = call.type.lanes();
  return shuffle_by(lowering, call.args[0], call.args[1], lanes,
                    [&](unsigned lane) { return lane + (bits >> lane % 8 & 1) * lanes; });
}

enum Fours : u8 { kEveryFour, kLowerFour, kUpperFour };

NodeId permute_in_fours(Lowering& lowering, const IntrinsicCall& call, int which) {
  require(call, call.type.lanes() >= 4);
  const u64 fields = last_constant(lowering, call);
  return shuffle_by(lowering, call.args[0], {}, call.type.lanes(), [&](unsigned lane) -> u64 {
    const bool stays = which == (lane % 8 < 4 ? kUpperFour : kLowerFour);
    return stays ? lane : lane / 4 * 4 + (fields >> lane % 4 * 2 & 3);
  });
}

NodeId permute_in_twos(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  require(call, call.type.lanes() >= 2);
  const u64 bits = last_constant(lowering, call);
  return shuffle_by(lowering, call.args[0], {}, call.type.lanes(),
                    [&](unsigned lane) { return lane / 2 * 2 + (bits >> lane & 1); });
}

// `step` is how many of the count make a byte, and is negative for a shift to the left.
NodeId shift_pieces(Lowering& lowering, const IntrinsicCall& call, int step) {
  require(call, call.type.total_bits() >= kPieceBits);
  const Type bytes = kI8.with_lanes(call.type.store_bytes());
  const i64 distance = static_cast<i64>(std::min<u64>(last_constant(lowering, call), kPieceBits)) / step;
  const NodeId source = lowering.convert(Op::Bitcast, bytes, call.args[0]);
  const NodeId moved = shuffle_by(lowering, source, lowering.constant(bytes, 0), bytes.lanes(), [&](unsigned byte) {
    const i64 within = byte % kPieceBytes + distance;
    return within >= 0 && within < kPieceBytes ? byte + distance : bytes.lanes();
  });
  return lowering.convert(Op::Bitcast, call.type, moved);
}

NodeId extract_piece(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  require(call, lowering.type_of(call.args[0]) == vectors::pair_of(call.type));
  const unsigned lanes = call.type.lanes();
  return vectors::slice(lowering, call.args[0], last_constant(lowering, call) % 2 * lanes, lanes);
}

NodeId repeat_lanes(Lowering& lowering, NodeId vector, unsigned period, unsigned lanes) {
  return shuffle_by(lowering, vector, {}, lanes, [&](unsigned lane) { return lane % period; });
}

NodeId insert_piece(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  require(call, call.type == vectors::pair_of(lowering.type_of(call.args[1])));
  const unsigned lanes = call.type.lanes(), half = lanes / 2;
  const u64 place = last_constant(lowering, call) % 2;
  return shuffle_by(lowering, call.args[0], repeat_lanes(lowering, call.args[1], half, lanes), lanes,
                    [&](unsigned lane) { return lane / half == place ? lanes + lane : lane; });
}

// Each half has four bits: two for one of the four pieces, and the highest for zeros.
NodeId choose_pieces(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  require(call, call.type.total_bits() == 2 * kPieceBits);
  const unsigned half = lanes_in_piece(call.type);
  const auto piece = [&](u64 field) {
    return (field & 8) != 0 ? lowering.constant(call.type.with_lanes(half), 0)
                            : vectors::slice(lowering, call.args[field >> 1 & 1], (field & 1) * half, half);
  };
  const NodeId low = piece(last_constant(lowering, call));
  return shuffle_by(lowering, low, piece(last_constant(lowering, call) >> 4), 2 * half,
                    [](unsigned lane) { return lane; });
}

NodeId repeat_first_lane(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  return repeat_lanes(lowering, call.args[0], 1, call.type.lanes());
}

// Memory.

NodeId load_repeated_lane(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  return vectors::splat(lowering, call.type, lowering.load(call.type.element(), call.args[0], {}));
}

NodeId load_repeated_piece(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const NodeId piece = lowering.load(vectors::piece_of(call.type.element()), call.args[0], {});
  return repeat_lanes(lowering, piece, lanes_in_piece(call.type), call.type.lanes());
}

NodeId load_whole(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  return lowering.load(call.type, call.args[0], Access::aligned(call.type.store_bytes()));
}

enum Storing : u8 { kUnaligned, kStreams, kStreamsFirstLane, kFirstQuadword };

NodeId store_as(Lowering& lowering, const IntrinsicCall& call, int how) {
  NodeId value = call.args[1];
  const Type type = lowering.type_of(value);
  Access access = Access::aligned(how == kStreams && type.is_vector() ? type.store_bytes() : 1);
  access.non_temporal = how == kStreams || how == kStreamsFirstLane ? 1 : 0;
  if (how == kFirstQuadword) value = lowering.convert(Op::Bitcast, kI64.with_lanes(type.total_bits() / 64), value);
  if (how == kFirstQuadword || how == kStreamsFirstLane) value = lane_of(lowering, value, 0);
  lowering.store(value, call.args[0], access);
  return {};
}

constexpr Composed kRows[] = {
    {"sse.add.ss sse2.add.sd", "FTT", on_first_lane, of(Op::FAdd)},
    {"sse.sub.ss sse2.sub.sd", "FTT", on_first_lane, of(Op::FSub)},
    {"sse.mul.ss sse2.mul.sd", "FTT", on_first_lane, of(Op::FMul)},
    {"sse.div.ss sse2.div.sd", "FTT", on_first_lane, of(Op::FDiv)},
    {"sse.sqrt.ss sse2.sqrt.sd", "FT", on_first_lane, of(Op::Sqrt)},
    operation_row("sse.sqrt.ps sse2.sqrt.pd avx.sqrt", "FT", Op::Sqrt),
    operation_row("ssse3.pabs.b.128 ssse3.pabs.w.128 ssse3.pabs.d.128 avx2.pabs", "IT", Op::Abs),
    operation_row("sse2.padds avx2.padds", "ITT", Op::SAddSat),
    operation_row("sse2.paddus avx2.paddus", "ITT", Op::UAddSat),
    operation_row("sse2.psubs avx2.psubs", "ITT", Op::SSubSat),
    operation_row("sse2.psubus avx2.psubus", "ITT", Op::USubSat),
    operation_row("sse2.pmaxs sse41.pmaxs* avx2.pmaxs", "ITT", Op::SMax),
    operation_row("sse2.pmaxu sse41.pmaxu* avx2.pmaxu", "ITT", Op::UMax),
    operation_row("sse2.pmins sse41.pmins* avx2.pmins", "ITT", Op::SMin),
    operation_row("sse2.pminu sse41.pminu* avx2.pminu", "ITT", Op::UMin),
    {"sse2.pcmpeq avx2.pcmpeq", "ITT", compare_lanes, of(Op::Eq)},
    {"sse2.pcmpgt avx2.pcmpgt", "ITT", compare_lanes, of(Op::Sgt)},
    {"xop.vpcomb xop.vpcomw xop.vpcomd xop.vpcomq", "ITTc", compare_as_told},
    {"xop.vpcomub xop.vpcomuw xop.vpcomud xop.vpcomuq", "ITTc", compare_as_told, 1},
    {"sse2.pmulu.dq avx2.pmulu.dq", "IIS", multiply_even_lanes},
    {"sse41.pmuldq avx2.pmul.dq", "IIS", multiply_even_lanes, 1},
    {"fma.vfmadd", "FTTT", fuse},
    {"fma.vfmsub", "FTTT", fuse, kNegatesAddend},
    {"fma.vfnmadd", "FTTT", fuse, kNegatesProduct},
    {"fma.vfnmsub", "FTTT", fuse, kNegatesProduct | kNegatesAddend},
    {"fma4.vfmadd", "FTTT", fuse, kClearsOthers},
    {"fma.vfmsubadd", "FTTT", fuse_alternately},
    {"xop.vprot*", "ITT", rotate_lanes},
    {"xop.vprot*", "ITc", rotate_lanes},
    {"xop.vpcmov", "ITTT", choose_bits},
    {"addcarry.u* addcarryx.u*", "iiiip", carry_to_memory},
    {"subborrow.u*", "iiiip", carry_to_memory, 1},
    {"sse42.crc32.64.8", "iTi", checksum_byte},

    {"sse41.pmovsx* avx2.pmovsx*", "II", convert_first_lanes, of(Op::SExt)},
    {"sse41.pmovzx* avx2.pmovzx*", "II", convert_first_lanes, of(Op::ZExt)},
    {"sse2.cvtdq2ps sse2.cvtdq2pd avx.cvtdq2", "FI", convert_first_lanes, of(Op::SiToFp)},
    {"sse2.cvtps2pd avx.cvt.ps2.pd", "FF", convert_first_lanes, of(Op::FpExt)},
    {"vcvtph2ps", "FI", widen_halves},
    {"sse.cvtsi2ss sse.cvtsi642ss sse2.cvtsi2sd sse2.cvtsi642sd", "FTi", convert_into_first_lane, of(Op::SiToFp)},
    {"sse2.cvtss2sd", "FTF", convert_into_first_lane, of(Op::FpExt)},

    {"sse41.blendps sse41.blendpd sse41.pblendw avx.blend avx2.pblendw avx2.pblendd", "VTTc", blend_by_bits},
    {"sse2.pshuf.d avx.vpermil.ps", "VTc", permute_in_fours, kEveryFour},
    {"sse2.pshufl.w", "ITc", permute_in_fours, kLowerFour},
    {"sse2.pshufh.w", "ITc", permute_in_fours, kUpperFour},
    {"avx.vpermil.pd", "FTc", permute_in_twos},
    {"sse2.psll.dq.bs avx2.psll.dq.bs", "ITc", shift_pieces, -1},
    {"sse2.psrl.dq.bs avx2.psrl.dq.bs", "ITc", shift_pieces, 1},
    {"sse2.psll.dq avx2.psll.dq", "ITc", shift_pieces, -8},
    {"sse2.psrl.dq avx2.psrl.dq", "ITc", shift_pieces, 8},
    {"avx.vextractf128 avx2.vextracti128", "VVc", extract_piece},
    {"avx.vinsertf128 avx2.vinserti128", "VTVc", insert_piece},
    {"avx.vperm2f128 avx2.vperm2i128", "VTTc", choose_pieces},
    {"avx2.pbroadcast* avx2.vbroadcast", "VV", repeat_first_lane},

    {"avx.vbroadcast", "Fp", load_repeated_lane},
    {"avx.vbroadcastf128 avx2.vbroadcasti128", "Vp", load_repeated_piece},
    {"sse41.movntdqa avx2.movntdqa", "Ip", load_whole},
    {"sse.storeu sse2.storeu avx.storeu", "-pV", store_as, kUnaligned},
    {"sse.movnt sse2.movnt avx.movnt", "-pV", store_as, kStreams},
    {"sse2.movnt.i", "-pi", store_as, kStreams},
    {"sse4a.movnt", "-pF", store_as, kStreamsFirstLane},
    {"sse2.storel.dq", "-pI", store_as, kFirstQuadword},
};

}  // namespace
}  // namespace old

std::span<const intrinsics::Composed> old_intrinsics() { return old::kRows; }

}  // namespace tessera::TESSERA_MODE
