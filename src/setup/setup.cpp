#include "setup/setup.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <charconv>

#include "ir/requests.h"
#include "lower/hooks.h"
#include "setup/hooks.h"
#include "setup/neighbours.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr u32 kLeastProbeInterval = 128;

// The features of any target that ask for other code than the usual, by how their names start.
constexpr std::string_view kRefusedFeatures[] = {
    "retpoline",        "lvi-", "seses", "harden-sls", "16bit-mode", "x32", "tagged-globals", "big-endian-instructions",
    "unaligned-symbols"};

// The last mention of a feature counts.
bool is_switched_on(std::string_view features, std::string_view name) {
  const std::string list = fmt::format(",{},", features);
  const size_t off = list.rfind(fmt::format(",-{},", name));
  const auto follows = [&](size_t on) { return on != std::string::npos && (off == std::string::npos || on > off); };
  return follows(list.rfind(fmt::format(",+{},", name))) || follows(list.rfind(fmt::format(",{},", name)));
}

std::string refused_feature(std::string_view features, bool has_soft_float) {
  for (std::string_view rest = features; !rest.empty();) {
    std::string_view name = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    if (name.starts_with('-')) continue;
    if (name.starts_with('+')) name.remove_prefix(1);
    const bool is_refused = (name == "soft-float" && !has_soft_float) ||
                            std::ranges::any_of(kRefusedFeatures, [&](auto start) { return name.starts_with(start); });
    if (is_refused && is_switched_on(features, name)) return fmt::format("the feature {} is not supported", name);
  }
  return {};
}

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

std::optional<u64> number_in(std::optional<std::string_view> text) {
  u64 number = 0;
  if (!text || std::from_chars(text->begin(), text->end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

void read_guard(const Module& module, System system, const SetupHooks::Facts& facts, Policy& policy) {
  const auto slot = std::ranges::find_if(facts.guard_slots, [&](GuardSlot each) { return system.has(each.traits); });
  const bool has_slot = slot != facts.guard_slots.end();
  const std::string_view mode = module.string_flag("stack-protector-guard");
  const std::optional<i64> offset = module.find_flag("stack-protector-guard-offset");
  const i32 usual = has_slot ? slot->offset : facts.guard_slots.empty() ? 0 : facts.guard_slots.back().offset;
  policy.guard = {.in_thread = mode.empty() ? has_slot : mode != "global",
                  .reg = module.string_flag("stack-protector-guard-reg"),
                  .symbol = module.string_flag("stack-protector-guard-symbol"),
                  .offset = offset.value_or(usual)};
  if (!policy.guard.in_thread && policy.guard.symbol.empty()) policy.guard.symbol = "__stack_chk_guard";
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

// Older producers state for the whole module what newer ones state for each function.
void read_flow_protection(const Module& module, const FunctionAttrs& attrs, std::span<const std::string_view> honoured,
                          Policy& policy) {
  const auto asks = [&](std::string_view name) {
    const auto value = attrs.find(name);
    const bool is_on = value ? !is_off(*value) : module.flag(name) != 0;
    if (is_on && std::ranges::count(honoured, name) == 0)
      policy.refusal = fmt::format("\"{}\" is not supported on this target", name);
    return is_on;
  };
  policy.marks_targets = asks("cf-protection-branch") || asks("branch-target-enforcement");
  policy.has_shadow_stack = asks("cf-protection-return") || asks("guarded-control-stack");
  if (attrs.find("interrupt")) policy.entrance = Entrance::Interrupt;
  if (attrs.find("cmse_nonsecure_entry")) policy.entrance = Entrance::NonSecureCall;
  for (const std::string_view name : {"interrupt", "cmse_nonsecure_entry"})
    if (attrs.find(name) && std::ranges::count(honoured, name) == 0)
      policy.refusal = fmt::format("the attribute \"{}\" is not supported on this target", name);
  if (policy.entrance == Entrance::Interrupt && attrs.find("save-fp"))
    policy.refusal = "the attribute \"save-fp\" is not supported";
  if (!asks("sign-return-address")) return;
  const bool signs_all = attrs.find("sign-return-address") == "all" || module.flag("sign-return-address-all") != 0;
  policy.signing = signs_all ? ReturnSigning::All : ReturnSigning::NonLeaf;
  if (attrs.find("sign-return-address-key") == "b_key" || module.flag("sign-return-address-with-bkey") != 0)
    policy.refusal = "signing return addresses with the B key is not supported";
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
      .library_through_got = module.flag("RtLibUseGOT") != 0,
      .force_realignment = attrs.find("stackrealign") || !options.system.has(hooks.facts.aligning_traits) ||
                           (assumed_align != 0 && assumed_align < abi.stack_align),
      .library_register_words = hooks.facts.has_register_parameters ? module.flag("NumRegisterParameters") : 0,
      .frame_limit = number_in(attrs.find("warn-stack-size")),
      .refusal = refused_feature(features, hooks.facts.has_soft_float),
  };
  if (!hooks.facts.has_soft_float && attrs.find("use-soft-float") == "true")
    policy.refusal = "the attribute \"use-soft-float\" is not supported";
  if (attrs.refused_in_body != nullptr) policy.refusal = attrs.refused_in_body->refusal();
  if ((options.system.traits & hooks.facts.refused_traits) != 0)
    policy.refusal = fmt::format("the target '{}' is not supported", options.triple);
  read_guard(module, options.system, hooks.facts, policy);
  read_probing(module, attrs, hooks.facts, abi.stack_align, policy);
  read_flow_protection(module, attrs, hooks.facts.protections, policy);
  policy.frame_at_entry =
      hooks.facts.frame_at_entry || traits.habits.frame_at_entry || policy.signing != ReturnSigning::None;
  if (assumed_align > abi.stack_align) policy.refusal = "a stack alignment above the ABI's is not supported";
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
  const Features stated = resolver.resolve(options.cpu, options.features);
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
  if (policies_.empty()) features_ = stated;
  for (Policy& policy : policies_) {
    if (!policy.opt_size || !policy.optimise || policy.cpu.least_neighbours == 0 || options.for_jit) continue;
    if (neighbours_.empty()) neighbours_ = find_neighbours(module, options);
    policy.neighbours = neighbours_;
  }
}

}  // namespace tessera
