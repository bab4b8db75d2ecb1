#include "setup/setup.h"

#include <tsl/robin_map.h>

#include <algorithm>

#include "ir/requests.h"
#include "lower/hooks.h"
#include "setup/hooks.h"
#include "setup/neighbours.h"
#include "setup/protection.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr u32 kLeastProbeInterval = 128, kMostStackAlign = 64;

// The one that is refused most widely; null if there is none.
const Request* refused_flag(const Module& module) {
  const Request* worst = nullptr;
  const auto note = [&](std::string_view name) {
    const Request* request = find_request(Request::Kind::Flag, name);
    if (request != nullptr && request->is_refused() && (worst == nullptr || request->treatment > worst->treatment))
      worst = request;
  };
  for (const auto& [name, value] : module.flags)
    if (value != 0) note(name);
  for (const auto& [name, value] : module.string_flags) note(name);
  return worst;
}

FramePointer frame_pointer_of(const FunctionAttrs& attrs, const CodeOptions& options) {
  const auto value = attrs.find("frame-pointer");
  if (attrs.find("no-frame-pointer-elim") == "true") return FramePointer::All;
  if (attrs.find("no-frame-pointer-elim-non-leaf")) return FramePointer::NonLeaf;
  if (!value) return options.frame_pointer.value_or(FramePointer::None);
  if (*value == "all") return FramePointer::All;
  if (value->starts_with("non-leaf")) return FramePointer::NonLeaf;
  return *value == "reserved" ? FramePointer::Reserved : FramePointer::None;
}

void read_probing(const Module& module, const FunctionAttrs& attrs, const SetupHooks::Facts& facts, u32 stack_align,
                  Policy& policy) {
  const std::string_view how = attrs.find("probe-stack").value_or(module.string_flag("probe-stack"));
  policy.probe_stack = (!how.empty() || !facts.default_probe.empty()) && !attrs.find("no-stack-arg-probe");
  policy.probe_function = how.empty() || how == "inline-asm" ? facts.default_probe : how;
  const u64 interval = number_in(attrs.find("stack-probe-size"))
                           .value_or(module.find_flag("stack-probe-size").value_or(policy.probe_interval));
  policy.probe_interval = std::clamp<u64>(interval & ~u64{stack_align - 1}, kLeastProbeInterval, u32{1} << 30);
}

// Most of a module's attribute sets name the same CPU and features.
class FeatureResolver {
 public:
  FeatureResolver(const SetupHooks& hooks, const CodeOptions& options, std::vector<std::string>& warnings)
      : hooks_(hooks), options_(options), warnings_(warnings) {}

  Features resolve(std::string_view cpu, std::string_view features) {
    const auto [entry, is_new] = known_.try_emplace(fmt::format("{} {}", cpu, features));
    if (!is_new) return entry->second;
    std::vector<std::string> found;
    entry.value() =
        hooks_.resolve_features(cpu, fmt::format("{},{}", hooks_.triple_features(options_, cpu), features), found);
    for (std::string& warning : found)
      if (std::ranges::find(warnings_, warning) == warnings_.end()) warnings_.push_back(std::move(warning));
    return entry->second;
  }

 private:
  const SetupHooks& hooks_;
  const CodeOptions& options_;
  std::vector<std::string>& warnings_;
  tsl::robin_map<std::string, Features> known_;
};

// As in llc, a function's own CPU wins over the command line's, and the command line's features win over its own.
Policy make_policy(const Module& module, const Target& target, const CodeOptions& options, const FunctionAttrs& attrs,
                   FeatureResolver& resolver) {
  const SetupHooks& hooks = *target.setup;
  const LoweringHooks::Facts& abi = target.lowering->facts;
  const bool is_soft = hooks.facts.has_soft_float && attrs.find("use-soft-float") == "true";
  const std::string features = fmt::format("{},{}{}", attrs.find("target-features").value_or(""), options.features,
                                           is_soft ? ",+soft-float" : "");
  const i64 assumed_align = module.flag("override-stack-alignment");
  const bool takes_align = hooks.facts.has_any_stack_align && std::has_single_bit<u64>(assumed_align) &&
                           assumed_align >= target.pointer.store_bytes() && assumed_align <= kMostStackAlign;
  const bool is_aligned =
      options.system.has(hooks.facts.aligning_traits) && (assumed_align == 0 || assumed_align >= abi.stack_align);
  const Features resolved = resolver.resolve(attrs.find("target-cpu").value_or(options.cpu), features);
  const CpuTraits traits = hooks.traits(resolved);
  Policy policy{
      .features = resolved,
      .reserved = target[abi.stack_pointer].units | traits.reserved,
      .frame_register = traits.frame_pointer,
      .frame_pointer = frame_pointer_of(attrs, options),
      .optimise = options.level != 0 && !attrs.opt_none,
      .opt_size = attrs.opt_size || attrs.min_size,
      .min_size = attrs.min_size,
      .cpu = traits.habits,
      .tail_calls = attrs.find("disable-tail-calls") != "true" && traits.habits.has_far_jump,
      .jump_tables = attrs.find("no-jump-tables") != "true" && options.code_model != CodeModel::Large,
      .library_through_got = module.flag("RtLibUseGOT") != 0,
      .force_realignment = attrs.find("stackrealign") || (!takes_align && !is_aligned),
      .stack_align = takes_align ? static_cast<u32>(assumed_align) : abi.stack_align,
      .library_register_words = hooks.facts.has_register_parameters ? module.flag("NumRegisterParameters") : 0,
      .frame_limit = number_in(attrs.find("warn-stack-size")),
  };
  if (!hooks.facts.has_soft_float && attrs.find("use-soft-float") == "true")
    policy.refusal = "the attribute \"use-soft-float\" is not supported";
  if (attrs.refused_in_body != nullptr) policy.refusal = attrs.refused_in_body->refusal();
  if ((options.system.traits & hooks.facts.refused_traits) != 0)
    policy.refusal = fmt::format("the target '{}' is not supported", options.triple);
  if (const auto named = module.string_flag("target-abi");
      !hooks.facts.abi.empty() && !named.empty() && named != hooks.facts.abi)
    policy.refusal = fmt::format("the ABI '{}' is not supported", named);
  read_probing(module, attrs, hooks.facts, policy.stack_align, policy);
  read_protection(module, attrs, features, options.system, hooks.facts, policy);
  policy.frame_at_entry |= hooks.facts.frame_at_entry || traits.habits.frame_at_entry;
  if (assumed_align > policy.stack_align) policy.refusal = "a stack alignment above the ABI's is not supported";
  if (policy.refusal.empty()) policy.refusal = hooks.refusal(policy.features, options);
  return policy;
}

}  // namespace

ModuleSetup::ModuleSetup(const Module& module, const Target& target, const CodeOptions& options)
    : policy_of_(module.globals.size()) {
  tsl::robin_map<const FunctionAttrs*, const Policy*> known;
  FeatureResolver resolver(*target.setup, options, warnings_);
  const Request* flag = refused_flag(module);
  if (flag != nullptr && flag->treatment == Request::Treatment::Refused) unsupported("{}", flag->refusal());
  if (!options.cpu.empty()) resolver.resolve(options.cpu, options.features);  // to warn, though each function has a CPU
  for (size_t i = 0; i < module.globals.size(); ++i) {
    const Global& global = module.globals[i];
    if (global.kind != Global::Kind::Function || !global.defined) continue;
    const Policy*& policy = known[global.attrs];
    if (policy == nullptr) {
      policy = &policies_.emplace_back(make_policy(module, target, options, *global.attrs, resolver));
      if (flag != nullptr) policies_.back().refusal = flag->refusal();
    }
    policy_of_[i] = policy;
    features_ |= policy->features;
  }
  if (policies_.empty()) features_ = resolver.resolve(options.cpu, options.features);
  // Builds try their options on an empty file, and must get the answer that their code will.
  if (module.globals.empty() && module.assembly.empty()) {
    const std::string refusal =
        flag != nullptr ? flag->refusal() : make_policy(module, target, options, {}, resolver).refusal;
    if (!refusal.empty()) unsupported("{}", refusal);
  }
  for (Policy& policy : policies_) {
    if (!policy.opt_size || !policy.optimise || policy.cpu.least_neighbours == 0 || options.for_jit) continue;
    if (neighbours_.empty()) neighbours_ = find_neighbours(module, options);
    policy.neighbours = neighbours_;
  }
}

}  // namespace tessera
