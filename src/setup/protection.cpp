#include "setup/protection.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "ir/requests.h"

namespace tessera {
namespace {

constexpr u64 kMostNops = 65535;

// The features of any target that ask for other code than the usual, by how their names start.
constexpr std::string_view kDemandingFeatures[] = {
    "retpoline", "lvi-",           "seses",      "harden-sls",        "16bit-mode",
    "x32",       "tagged-globals", "soft-float", "unaligned-symbols", "big-endian-instructions"};

// Those of them that are on. The last mention counts.
std::vector<std::string_view> demanding_features(std::string_view rest) {
  std::vector<std::string_view> found;
  while (!rest.empty()) {
    std::string_view name = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    const bool is_on = !name.starts_with('-');
    if (!is_on || name.starts_with('+')) name.remove_prefix(1);
    std::erase(found, name);
    if (is_on && std::ranges::any_of(kDemandingFeatures, [&](auto start) { return name.starts_with(start); }))
      found.push_back(name);
  }
  return found;
}

class ProtectionReader {
 public:
  ProtectionReader(const Module& module, const FunctionAttrs& attrs, const SetupHooks::Facts& facts, Policy& policy)
      : module_(module), attrs_(attrs), facts_(facts), policy_(policy), hardening_(policy.hardening) {}

  void read_guard(System system) {
    const std::span<const GuardSlot> slots = facts_.guard_slots;
    const auto slot = std::ranges::find_if(slots, [&](GuardSlot each) { return system.has(each.traits); });
    const bool has_slot = slot != slots.end();
    const std::string_view mode = module_.string_flag("stack-protector-guard");
    const i32 usual = has_slot ? slot->offset : slots.empty() ? 0 : slots.back().offset;
    policy_.guard = {.in_thread = mode.empty() ? has_slot : mode != "global",
                     .reg = module_.string_flag("stack-protector-guard-reg"),
                     .symbol = module_.string_flag("stack-protector-guard-symbol"),
                     .offset = module_.find_flag("stack-protector-guard-offset").value_or(usual)};
    if (!policy_.guard.in_thread && policy_.guard.symbol.empty()) policy_.guard.symbol = "__stack_chk_guard";
  }

  void read_features(std::string_view features) {
    for (const std::string_view name : demanding_features(features)) {
      if (!honours(name) && !(name == "soft-float" && facts_.has_soft_float))
        policy_.refusal = fmt::format("the feature {} is not supported", name);
      hardening_.has_external_thunks |= name == "retpoline-external-thunk";
      hardening_.avoids_jumps |= name == "retpoline" || name == "retpoline-indirect-branches";
      hardening_.thunks_calls |=
          name == "harden-sls-blr" || (name.starts_with("retpoline") && !name.ends_with("branches"));
      hardening_.fences_returns |= name == "harden-sls-ret" || name == "harden-sls-retbr";
      hardening_.fences_jumps |= name == "harden-sls-ijmp" || name == "harden-sls-retbr";
    }
    policy_.jump_tables &= !hardening_.avoids_jumps;
    hardening_.pads_thunk_calls = module_.flag("indirect_branch_cs_prefix") != 0;
  }

  void read_entrance() {
    if (attrs_.find("interrupt") && require("interrupt")) policy_.entrance = Entrance::Interrupt;
    if (attrs_.find("cmse_nonsecure_entry") && require("cmse_nonsecure_entry"))
      policy_.entrance = Entrance::NonSecureCall;
    if (policy_.entrance == Entrance::Interrupt && attrs_.find("save-fp"))
      policy_.refusal = "the attribute \"save-fp\" is not supported";
  }

  void read_flow() {
    policy_.marks_targets = asks("cf-protection-branch") || asks("branch-target-enforcement");
    policy_.has_shadow_stack = asks("cf-protection-return") || asks("guarded-control-stack");
    if (asks("sign-return-address")) {
      const bool signs_all =
          attrs_.find("sign-return-address") == "all" || module_.flag("sign-return-address-all") != 0;
      const auto key = attrs_.find("sign-return-address-key");
      policy_.signing = signs_all ? ReturnSigning::All : ReturnSigning::NonLeaf;
      hardening_.signs_with_second_key = key ? key == "b_key" : module_.flag("sign-return-address-with-bkey") != 0;
    }
    hardening_.checks_types = module_.flag("kcfi") != 0;
    hardening_.returns_by_thunk = attrs_.return_thunk && require("fn_ret_thunk_extern");
    hardening_.has_shadow_call_stack = attrs_.shadow_call_stack && require("shadowcallstack");
    // To clear only the registers of arguments is leave to do less.
    if (asks("zero-call-used-regs")) {
      const std::string_view which = attrs_.find("zero-call-used-regs").value_or("");
      hardening_.zeroing = {true, which.starts_with("used"), which.find("-gpr") != std::string_view::npos};
    }
    policy_.frame_at_entry = policy_.signing != ReturnSigning::None || hardening_.has_shadow_call_stack;
    hardening_.is_on = hardening_.thunks_calls || hardening_.returns_by_thunk || hardening_.fences_returns ||
                       hardening_.fences_jumps || hardening_.checks_types || hardening_.zeroing.is_on;
  }

  void read_tracing() {
    Tracing& tracing = policy_.tracing = {.nops_before = nops("patchable-function-prefix"),
                                          .nops_after = nops("patchable-function-entry"),
                                          .first_routine = asks("fentry-call") ? "__fentry__" : "",
                                          .lists_call = attrs_.find("mrecord-mcount").has_value(),
                                          .only_room_for_call = attrs_.find("mnop-mcount").has_value(),
                                          .entry_routine = routine("instrument-function-entry-inlined"),
                                          .exit_routine = routine("instrument-function-exit-inlined"),
                                          .sleds = sleds()};
    if ((tracing.lists_call || tracing.only_room_for_call) && tracing.first_routine.empty())
      policy_.refusal =
          "the attributes \"mrecord-mcount\" and \"mnop-mcount\" are not supported without \"fentry-call\"";
    if (!tracing.entry_routine.empty() && tracing.entry_routine == facts_.first_routine.first) {
      tracing.first_routine = facts_.first_routine.second;
      tracing.entry_routine = {};
    }
    policy_.tail_calls &= tracing.exit_routine.empty();
    hardening_.guards_calls = hardening_.thunks_calls || tracing.sleds.is_on;
  }

 private:
  bool honours(std::string_view name) const { return std::ranges::count(facts_.protections, name) != 0; }
  bool require(std::string_view name) {
    if (!honours(name)) policy_.refusal = fmt::format("the attribute \"{}\" is not supported on this target", name);
    return true;
  }
  // Older producers state for the whole module what newer ones state for each function.
  bool asks(std::string_view name) {
    const auto value = attrs_.find(name);
    return (value ? !is_off(*value) : module_.flag(name) != 0) && require(name);
  }

  u32 nops(std::string_view name) {
    const u64 count = number_in(attrs_.find(name)).value_or(0);
    if (count > kMostNops) policy_.refusal = fmt::format("\"{}\" is not supported above {}", name, kMostNops);
    return count != 0 && require("patchable-function-entry") ? std::min(count, kMostNops) : 0;
  }

  std::string_view routine(std::string_view attribute) const {
    const std::string_view name = attrs_.naked ? "" : attrs_.find(attribute).value_or("");
    return name.substr(name.starts_with('\1') ? 1 : 0);
  }

  Sleds sleds() {
    const std::optional<std::string_view> wish = attrs_.find("function-instrument");
    const std::optional<u64> threshold = number_in(attrs_.find("xray-instruction-threshold"));
    const bool is_always = wish == "xray-always";
    if (!is_always && (wish == "xray-never" || !threshold)) return {};
    return {.is_on = require("function-instrument"),
            .is_always = is_always,
            .counts_loops = !attrs_.find("xray-ignore-loops"),
            .at_entry = !attrs_.find("xray-skip-entry"),
            .at_exits = !attrs_.find("xray-skip-exit"),
            .logs_argument = attrs_.find("xray-log-args").has_value(),
            .least_instructions = static_cast<u32>(std::min<u64>(threshold.value_or(0), ~u32{0}))};
  }

  const Module& module_;
  const FunctionAttrs& attrs_;
  const SetupHooks::Facts& facts_;
  Policy& policy_;
  Hardening& hardening_;
};

}  // namespace

std::optional<u64> number_in(std::optional<std::string_view> text) {
  u64 number = 0;
  if (!text || std::from_chars(text->begin(), text->end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

void read_protection(const Module& module, const FunctionAttrs& attrs, std::string_view features, System system,
                     const SetupHooks::Facts& facts, Policy& policy) {
  ProtectionReader reader(module, attrs, facts, policy);
  reader.read_guard(system);
  reader.read_features(features);
  reader.read_entrance();
  reader.read_flow();
  reader.read_tracing();
}

}  // namespace tessera
