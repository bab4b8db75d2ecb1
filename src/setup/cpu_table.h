// The names of a target's CPUs and features. A feature that the description does not declare is accepted and has no
// effect of its own, but may imply others that do.
#pragma once

#include <string>
#include <vector>

#include "machine/options.h"
#include "machine/registers.h"

namespace tessera {

// Lists here are words with a space between them.
struct CpuTable {
  struct Cpu {
    std::string_view names;
    std::string_view like;  // another CPU, whose features it has too
    std::string_view features;
  };
  struct Implication {
    std::string_view features;  // each of these
    std::string_view needs;     // needs all of these
  };

  std::string_view architecture;  // for warnings
  std::span<const Cpu> cpus;      // the first is the baseline, which every set starts from
  std::span<const Implication> implications;
  std::string_view known_features;
  std::string_view in_order = {};        // the CPUs that get the feature "in-order"
  std::string_view known_prefixes = {};  // of whole families of features
};

class FeatureSet {
 public:
  explicit FeatureSet(const CpuTable& table);

  bool has(std::string_view name) const;
  void add(std::string_view name);
  void remove(std::string_view name);
  // These two warn of a name that the table lacks, unless it is switched off. An empty `cpu` adds nothing, and `list`
  // is such as "+bmi,-avx".
  void add_cpu(std::string_view cpu, std::vector<std::string>& warnings);
  void apply(std::string_view list, std::vector<std::string>& warnings);

  std::span<const std::string_view> names() const { return names_; }
  // `declared` is Target::feature_names.
  Features bits(std::span<const std::string_view> declared) const;

 private:
  void add_all(std::string_view list);
  void add_row(const CpuTable::Cpu& cpu);
  const CpuTable::Cpu* find_cpu(std::string_view name) const;

  const CpuTable& table_;
  std::vector<std::string_view> names_;
};

// For the features, by how their names start, that ask for code that Tessera does not make.
struct FeatureRefusal {
  std::string_view prefix;
  std::string_view message;
};
// Each has a bit, from the top down, after one for a CPU that is below the baseline.
Features refusal_bits(const FeatureSet& set, std::span<const FeatureRefusal> refusals, bool is_below_baseline);
// Empty if there is no such bit.
std::string_view refusal_for(Features features, std::span<const FeatureRefusal> refusals,
                             std::string_view below_baseline);

}  // namespace tessera
