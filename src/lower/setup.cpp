#include "lower/setup.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <charconv>

#include "lower/hooks.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr u32 kLeastProbeInterval = 128;

// Requests that change the code in ways that Tessera does not implement, unless their value is one of kOff.
constexpr std::string_view kRefusedAttributes[] = {"patchable-function-entry",
                                                   "patchable-function-prefix",
                                                   "patchable-function",
                                                   "fentry-call",
                                                   "function-instrument",
                                                   "xray-instruction-threshold",
                                                   "split-stack",
                                                   "interrupt",
                                                   "cmse_nonsecure_entry",
                                                   "zero-call-used-regs",
                                                   "no_caller_saved_registers",
                                                   "no_callee_saved_registers",
                                                   "instrument-function-entry-inlined",
                                                   "instrument-function-exit-inlined",
                                                   "branch-protection-pauth-lr",
                                                   "ptrauth-calls",
                                                   "ptrauth-returns",
                                                   "ptrauth-indirect-gotos",
                                                   "aarch64_pstate_sm_enabled",
                                                   "aarch64_pstate_sm_body",
                                                   "aarch64_pstate_sm_compatible",
                                                   "aarch64_new_za",
                                                   "aarch64_new_zt0"};
constexpr std::string_view kOff[] = {"0", "false", "none", "skip", "xray-never"};
constexpr std::string_view kRefusedFlags[] = {"kcfi", "function_return_thunk_extern", "stack-protector-guard-offset",
                                              "ptrauth-elf-got"};
constexpr std::string_view kRefusedFeatures[] = {"+retpoline", "+lvi-", "+seses", "+harden-sls"};

std::string_view string_flag(const Module& module, std::string_view name) {
  for (const auto& [key, value] : module.string_flags)
    if (key == name) return value;
  return {};
}

std::string refusal_of(const Module& module, const FunctionAttrs& attrs, std::string_view features,
                       bool has_soft_float) {
  if (!has_soft_float && attrs.find("use-soft-float") == "true")
    return "the attribute \"use-soft-float\" is not supported";
  if (!has_soft_float && features.find("+soft-float") != std::string_view::npos)
    return "the feature +soft-float is not supported";
  if (attrs.other_protection) return "safestack, shadowcallstack and speculative_load_hardening are not supported";
  for (const std::string_view name : kRefusedAttributes)
    if (const auto value = attrs.find(name); value && std::ranges::find(kOff, *value) == std::end(kOff))
      return fmt::format("the attribute \"{}\" is not supported", name);
  for (const std::string_view name : kRefusedFlags)
    if (module.flag(name) != 0) return fmt::format("the module flag \"{}\" is not supported", name);
  for (const std::string_view prefix : kRefusedFeatures)
    if (const size_t at = features.find(prefix); at != std::string_view::npos)
      return fmt::format("the feature {} is not supported", features.substr(at, features.find(',', at) - at));
  for (const auto& [key, value] : module.string_flags)
    if (attrs.stack_protector && key.starts_with("stack-protector-guard") && value != "tls" && value != "fs")
      return fmt::format("the module flag \"{}\" is not supported", key);
  return {};
}

FramePointer frame_pointer_of(const FunctionAttrs& attrs, const CodeOptions& options) {
  const auto value = attrs.find("frame-pointer");
  if (!value) return options.frame_pointer.value_or(FramePointer::None);
  if (*value == "all") return FramePointer::All;
  if (value->starts_with("non-leaf")) return FramePointer::NonLeaf;
  return *value == "reserved" ? FramePointer::Reserved : FramePointer::None;
}

void read_probing(const Module& module, const FunctionAttrs& attrs, const LoweringHooks::Facts& facts, Policy& policy) {
  const std::string_view how = attrs.find("probe-stack").value_or(string_flag(module, "probe-stack"));
  policy.probe_stack = (!how.empty() || !facts.windows_probe.empty()) && !attrs.find("no-stack-arg-probe");
  policy.probe_function = how.empty() || how == "inline-asm" ? facts.windows_probe : how;
  if (const auto size = attrs.find("stack-probe-size"))
    std::from_chars(size->data(), size->data() + size->size(), policy.probe_interval);
  policy.probe_interval =
      std::clamp(policy.probe_interval & ~(facts.stack_align - 1), kLeastProbeInterval, u32{1} << 30);
}

// Older producers state for the whole module what newer ones state for each function.
void read_flow_protection(const Module& module, const FunctionAttrs& attrs, FlowProtection honoured, Policy& policy) {
  const auto asks = [&](std::string_view name, FlowProtection kind) {
    const auto value = attrs.find(name);
    const bool is_on = value ? std::ranges::find(kOff, *value) == std::end(kOff) : module.flag(name) != 0;
    if (is_on && kind != honoured) policy.refusal = fmt::format("\"{}\" is not supported on this target", name);
    return is_on;
  };
  constexpr FlowProtection kArm = FlowProtection::PointerAuthentication;
  policy.marks_targets = asks("cf-protection-branch", FlowProtection::Cet) || asks("branch-target-enforcement", kArm);
  policy.has_shadow_stack = asks("cf-protection-return", FlowProtection::Cet) || asks("guarded-control-stack", kArm);
  if (!asks("sign-return-address", kArm)) return;
  const bool signs_all = attrs.find("sign-return-address") == "all" || module.flag("sign-return-address-all") != 0;
  policy.signing = signs_all ? ReturnSigning::All : ReturnSigning::NonLeaf;
  if (attrs.find("sign-return-address-key") == "b_key" || module.flag("sign-return-address-with-bkey") != 0)
    policy.refusal = "signing return addresses with the B key is not supported";
}

// Most of a module's attribute sets name the same CPU and features.
class FeatureResolver {
 public:
  FeatureResolver(const LoweringHooks& hooks, const CodeOptions& options, std::vector<std::string>& warnings)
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
  const LoweringHooks& hooks_;
  const CodeOptions& options_;
  std::vector<std::string>& warnings_;
  tsl::robin_map<std::string, Features> known_;
};

// As in llc, a function's own CPU wins over the command line's, and the command line's features win over its own.
Policy make_policy(const Module& module, const Target& target, const CodeOptions& options, const FunctionAttrs& attrs,
                   FeatureResolver& resolver) {
  const LoweringHooks& hooks = *target.lowering;
  const bool is_soft = hooks.facts.has_soft_float && attrs.find("use-soft-float") == "true";
  const std::string features = fmt::format("{},{}{}", attrs.find("target-features").value_or(""), options.features,
                                           is_soft ? ",+soft-float" : "");
  const i64 assumed_align = module.flag("override-stack-alignment");
  Policy policy{
      .features = resolver.resolve(attrs.find("target-cpu").value_or(options.cpu), features),
      .frame_pointer = frame_pointer_of(attrs, options),
      .tail_calls = attrs.find("disable-tail-calls") != "true",
      .library_through_got = module.flag("RtLibUseGOT") != 0,
      .force_realignment =
          attrs.find("stackrealign") || (assumed_align != 0 && assumed_align < hooks.facts.stack_align),
      .refusal = refusal_of(module, attrs, features, hooks.facts.has_soft_float),
  };
  read_probing(module, attrs, hooks.facts, policy);
  read_flow_protection(module, attrs, hooks.facts.flow_protection, policy);
  if (assumed_align > hooks.facts.stack_align) policy.refusal = "a stack alignment above the ABI's is not supported";
  if (policy.refusal.empty()) policy.refusal = hooks.refusal(policy.features, options);
  return policy;
}

}  // namespace

ModuleSetup::ModuleSetup(const Module& module, const Target& target, const CodeOptions& options)
    : policy_of_(module.globals.size()) {
  tsl::robin_map<const FunctionAttrs*, const Policy*> known;
  FeatureResolver resolver(*target.lowering, options, warnings_);
  const Features stated = resolver.resolve(options.cpu, options.features);
  for (size_t i = 0; i < module.globals.size(); ++i) {
    const Global& global = module.globals[i];
    if (global.kind != Global::Kind::Function || !global.defined) continue;
    const Policy*& policy = known[global.attrs];
    if (policy == nullptr)
      policy = &policies_.emplace_back(make_policy(module, target, options, *global.attrs, resolver));
    policy_of_[i] = policy;
    features_ |= policy->features;
  }
  if (policies_.empty()) features_ = stated;
}

void ModuleSetup::prepare(FunctionInfo& info) const {
  const Policy& policy = *policy_of_[info.symbol.index];
  if (!policy.refusal.empty()) unsupported("{}", policy.refusal);
  const FunctionAttrs& attrs = *info.global.attrs;
  info.policy = &policy;
  info.features = policy.features;
  info.optimise = info.options.level != 0 && !attrs.opt_none;
  info.min_size = attrs.min_size;
  info.opt_size = attrs.opt_size || attrs.min_size;
  const LoweringHooks& hooks = *info.target.lowering;
  info.frame_is_observed = policy.signing != ReturnSigning::None || !hooks.facts.windows_probe.empty();
  info.strict_align = hooks.needs_strict_align(policy.features);
  info.reserved = info.target[hooks.facts.stack_pointer].units | hooks.reserved_registers(policy.features);
}

}  // namespace tessera
