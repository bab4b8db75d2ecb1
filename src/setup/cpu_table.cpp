#include "setup/cpu_table.h"

#include <fmt/core.h>

#include <algorithm>

namespace tessera {
namespace {

constexpr Features kBelowBaseline = Features{1} << 63;

template <class Visit>
void for_each_word(std::string_view list, char separator, Visit visit) {
  while (!list.empty()) {
    const std::string_view word = list.substr(0, list.find(separator));
    list.remove_prefix(std::min(word.size() + 1, list.size()));
    if (!word.empty()) visit(word);
  }
}

bool has_word(std::string_view list, std::string_view word) {
  for (size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

bool is_known(const CpuTable& table, std::string_view name) {
  bool has_prefix = false;
  for_each_word(table.known_prefixes, ' ', [&](std::string_view prefix) { has_prefix |= name.starts_with(prefix); });
  return has_prefix || has_word(table.known_features, name);
}

}  // namespace

FeatureSet::FeatureSet(const CpuTable& table) : table_(table) { add_row(table.cpus[0]); }

bool FeatureSet::has(std::string_view name) const { return std::ranges::find(names_, name) != names_.end(); }

void FeatureSet::add(std::string_view name) {
  if (has(name)) return;
  names_.push_back(name);
  for (const CpuTable::Implication& rule : table_.implications)
    if (has_word(rule.features, name)) add_all(rule.needs);
}

void FeatureSet::remove(std::string_view name) {
  if (std::erase(names_, name) == 0) return;
  for (const CpuTable::Implication& rule : table_.implications)
    if (has_word(rule.needs, name)) for_each_word(rule.features, ' ', [&](std::string_view user) { remove(user); });
}

void FeatureSet::add_all(std::string_view list) {
  for_each_word(list, ' ', [&](std::string_view name) { add(name); });
}

const CpuTable::Cpu* FeatureSet::find_cpu(std::string_view name) const {
  const auto found = std::ranges::find_if(table_.cpus, [&](const auto& cpu) { return has_word(cpu.names, name); });
  return found == table_.cpus.end() ? nullptr : &*found;
}

void FeatureSet::add_row(const CpuTable::Cpu& cpu) {
  add_all(cpu.features);
  if (!cpu.like.empty()) add_row(*find_cpu(cpu.like));
}

void FeatureSet::add_cpu(std::string_view cpu, std::vector<std::string>& warnings) {
  if (cpu.empty()) return;
  if (has_word(table_.in_order, cpu)) add("in-order");
  if (const CpuTable::Cpu* row = find_cpu(cpu)) return add_row(*row);
  warnings.push_back(fmt::format("'{}' is not a known {} processor, and is ignored", cpu, table_.architecture));
}

void FeatureSet::apply(std::string_view list, std::vector<std::string>& warnings) {
  for_each_word(list, ',', [&](std::string_view word) {
    const std::string_view name = word.substr(word[0] == '+' || word[0] == '-' ? 1 : 0);
    if (word[0] == '-')
      remove(name);
    else if (name.empty() || !is_known(table_, name))
      warnings.push_back(fmt::format("'{}' is not a known {} feature, and is ignored", word, table_.architecture));
    else
      add(name);
  });
}

Features FeatureSet::bits(std::span<const std::string_view> declared) const {
  Features found = 0;
  for (size_t bit = 0; bit < declared.size(); ++bit)
    if (has(declared[bit])) found |= Features{1} << bit;
  return found;
}

Features refusal_bits(const FeatureSet& set, std::span<const FeatureRefusal> refusals, bool is_below_baseline) {
  Features bits = is_below_baseline ? kBelowBaseline : 0;
  for (const std::string_view name : set.names())
    for (size_t i = 0; i < refusals.size(); ++i)
      if (name.starts_with(refusals[i].prefix)) bits |= kBelowBaseline >> (1 + i);
  return bits;
}

std::string_view refusal_for(Features features, std::span<const FeatureRefusal> refusals,
                             std::string_view below_baseline) {
  if ((features & kBelowBaseline) != 0) return below_baseline;
  for (size_t i = 0; i < refusals.size(); ++i)
    if ((features & kBelowBaseline >> (1 + i)) != 0) return refusals[i].message;
  return {};
}

}  // namespace tessera
