// The CPUs from z10 on, and the calling convention of the ELF ABI.
#include "lower/abi/convention.h"
#include "setup/cpu_table.h"
#include "targets/s390x/abi.h"
#include "targets/s390x/lowering_hooks.h"
#include "targets/s390x/target.h"

namespace tessera::s390x {
namespace {

using namespace reg;

constexpr CpuTable::Cpu kCpus[] = {
    {"z10 arch8 generic native", "", ""},
    {"z196 arch9", "z10",
     "distinct-ops fast-serialization fp-extension interlocked-access1 load-store-on-cond population-count"},
    {"zEC12 arch10", "z196", ""},
    {"z13 arch11", "zEC12", "load-store-on-cond-2 vector"},
    {"z14 arch12", "z13", "miscellaneous-extensions-2 vector-enhancements-1"},
    {"z15 arch13 z16 arch14 z17 arch15", "z14", "miscellaneous-extensions-3 vector-enhancements-2"},
};
constexpr CpuTable::Implication kImplications[] = {{"vector-enhancements-1", "vector"},
                                                   {"vector-enhancements-2", "vector-enhancements-1"}};
constexpr CpuTable kCpuTable{
    .architecture = "s390x",
    .cpus = kCpus,
    .implications = kImplications,
    .known_features =
        "backchain bear-enhancement concurrent-functions deflate-conversion dfp-packed-conversion "
        "dfp-zoned-conversion distinct-ops enhanced-dat-2 enhanced-sort execution-hint fast-serialization "
        "fp-extension guarded-storage high-word insert-reference-bits-multiple interlocked-access1 load-and-trap "
        "load-and-zero-rightmost-byte load-store-on-cond load-store-on-cond-2 message-security-assist-extension12 "
        "message-security-assist-extension3 message-security-assist-extension4 message-security-assist-extension5 "
        "message-security-assist-extension7 message-security-assist-extension8 message-security-assist-extension9 "
        "miscellaneous-extensions miscellaneous-extensions-2 miscellaneous-extensions-3 miscellaneous-extensions-4 "
        "nnp-assist population-count processor-activity-instrumentation processor-assist reset-dat-protection "
        "reset-reference-bits-multiple soft-float test-pending-external-interruption transactional-execution "
        "unaligned-symbols vector vector-enhancements-1 vector-enhancements-2 vector-enhancements-3 "
        "vector-packed-decimal vector-packed-decimal-enhancement vector-packed-decimal-enhancement-2 "
        "vector-packed-decimal-enhancement-3"};

constexpr u8 kInGpr = kIntegerParcel | kNarrowParcel, kInFpr = kHalfParcel | kFloatParcel;
constexpr Reg kIntegers[] = {r2, r3, r4, r5, r6};
constexpr Reg kFloats[] = {f0, f2, f4, f6};
constexpr Reg kVectors[] = {v24, v26, v28, v30, v25, v27, v29, v31};
constexpr RegisterRule kArguments[] = {{kInGpr, kIntegers}, {kInFpr, kFloats}, {kVectorParcel, kVectors}};
// The ABI stops at one register of each kind; the rest are llc's.
constexpr RegisterRule kResults[] = {
    {kInGpr, std::span(kIntegers).first(4)}, {kInFpr, kFloats}, {kVectorParcel, kVectors}};
// Those from rest8 on: eight halves, and v16 to v31.
constexpr UnitMask kVectorUnits = low_bits(24) << index_of(rest8);

// A function must keep the return address in r14, which the call instructions themselves overwrite.
constexpr Convention kStandard{.arguments = kArguments,
                               .results = kResults,
                               .callee_saved = units(r6, r14) | units(f8, f15),
                               .clobbered = units(r0, r5) | units(f0, f7) | kVectorUnits,
                               .extended_bits = 64,
                               .vector_bits = 0,
                               .wide_by_reference = true,
                               .byval_by_reference = true,
                               .trusts_extension = true,
                               .half_is_high = true};

// On the stack, where those that match an ellipsis always go, a vector of up to eight bytes takes only so many.
void place_with_vectors(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  Lowering& lowering = placer.lowering();
  for (Parcel& parcel : placer.cut(type, value, attrs)) {
    const bool is_vector = parcel.kind == kVectorParcel;
    if (!is_vector || !placer.is_past_named) parcel.reg = placer.take_register(parcel.kind);
    if (parcel.reg != Reg::None) continue;
    if (is_vector && parcel.is_short_vector) {
      parcel.type = kI64;
      if (parcel.value)
        parcel.value = lowering.make(
            Op::ExtractLane, kI64,
            {lowering.convert(Op::Bitcast, kI64.with_lanes(2), parcel.value), lowering.constant(kI32, 0)});
    }
    parcel.offset = placer.take_stack(parcel.type.store_bytes(), 1);
  }
}

constexpr Convention kWithVectors = [] {
  Convention convention = kStandard;
  convention.vector_bits = 128;
  convention.widens_single_lanes = true;
  convention.has_double_words = true;
  convention.place = place_with_vectors;
  return convention;
}();

constexpr GuardSlot kGuardSlots[] = {{0, 40}};
constexpr Reg kBasePointers[] = {r13, r10, r9, r8, r7};

}  // namespace

Elf::Elf()
    : LoweringHooks({.stack_pointer = r15,
                     .frame_pointer = r11,
                     .base_pointers = kBasePointers,
                     .stack_align = 8,
                     .current_address = op::current_address,
                     .set_stack_pointer = op::set_stack_pointer,
                     .got = op::got,
                     .thread_pointer = op::thread_pointer,
                     .exception_registers = {r6, r7},
                     .list_bytes = 32,
                     .push_result = Op::Undef,
                     .pop_result = Op::Undef,
                     .asm_address_class = reg_class::base_gpr,
                     .other_clobbers = "fpc a# c# v#",
                     .guard_slots = kGuardSlots}) {}

Features Elf::resolve_features(std::string_view cpu, std::string_view features,
                               std::vector<std::string>& warnings) const {
  FeatureSet set(kCpuTable);
  set.add_cpu(cpu, warnings);
  set.apply(features, warnings);
  return set.bits(target().feature_names);
}

// Every code model reaches 4 GiB, but the larger ones promise more.
std::string_view Elf::refusal(Features /*features*/, const CodeOptions& options) const {
  return options.code_model == CodeModel::Small ? "" : "only the small code model is supported";
}

std::string_view Elf::data_layout() const { return "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64"; }

const Convention* Elf::convention(CallingConv which, Features features, bool /*variadic*/) const {
  if (which != CallingConv::C && which != CallingConv::Fast && which != CallingConv::Cold) return nullptr;
  return (features & feature::vector_unit) != 0 ? &kWithVectors : &kStandard;
}

}  // namespace tessera::s390x
