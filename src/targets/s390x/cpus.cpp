// The CPUs from z10 on, and their features.
#include "setup/cpu_table.h"
#include "targets/s390x/description.h"
#include "targets/s390x/lowering_hooks.h"
#include "targets/s390x/target.h"

namespace tessera::s390x {
namespace {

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

constexpr GuardSlot kGuardSlots[] = {{0, 40}};

constexpr std::string_view kProtections[] = {"fentry-call"};

class Setup final : public SetupHooks {
 public:
  Setup()
      : SetupHooks({.data_layout = "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64",
                    .guard_slots = kGuardSlots,
                    .protections = kProtections,
                    .first_routine = {"mcount", "mcount"}}) {}

  Features resolve_features(std::string_view cpu, std::string_view features,
                            std::vector<std::string>& warnings) const override;
  std::string_view refusal(Features features, const CodeOptions& options) const override;
  CpuTraits traits(Features /*features*/) const override { return {reg::r11}; }
};

}  // namespace

Features Setup::resolve_features(std::string_view cpu, std::string_view features,
                                 std::vector<std::string>& warnings) const {
  FeatureSet set(kCpuTable);
  set.add_cpu(cpu, warnings);
  set.apply(features, warnings);
  return set.bits(target().feature_names);
}

std::string_view Setup::refusal(Features /*features*/, const CodeOptions& options) const {
  const bool is_foreign = options.code_model == CodeModel::Kernel || options.code_model == CodeModel::Tiny;
  return is_foreign ? "s390x has no kernel or tiny code model" : "";
}

const SetupHooks& setup_hooks() {
  static const Setup hooks;
  return hooks;
}

}  // namespace tessera::s390x
