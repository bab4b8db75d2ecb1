// A parameter is extended if all that can reach it is, however many other parameters it passes through. Those values
// must then be copied and spilled whole, so that their zeros last.
#include "select/parameters.h"

#include <algorithm>

#include "machine/target.h"

namespace tessera {
namespace {

constexpr u32 kMostSources = 32;

class ParameterSources {
 public:
  explicit ParameterSources(const MachineFunction& function)
      : first_(function.info.arena, function.vregs.size()),
        links_(function.info.arena, size_t{1}),
        found_(function.info.arena) {
    for (const BlockId id : function.order) {
      for (const MachineEdge& edge : function.blocks[id].edges) {
        for (size_t i = 0; i < edge.args.size(); ++i) {
          u32& first = first_[function.blocks[edge.to].params[i]];
          links_.push_back({edge.args[i], first});
          first = links_.size() - 1;
        }
      }
    }
  }

  bool is_parameter(VReg id) const { return first_[id] != 0; }

  // With itself. Empty if there are too many, or one is undefined.
  std::span<const VReg> of(VReg parameter) {
    found_.clear();
    found_.push_back(parameter);
    u32 work = 2 * kMostSources;
    for (u32 i = 0; i < found_.size(); ++i) {
      for (u32 link = first_[found_[i]]; link != 0; link = links_[link].next) {
        const VReg source = links_[link].source;
        if (!source || found_.size() == kMostSources || work-- == 0) return {};
        if (std::ranges::count(found_, source) == 0) found_.push_back(source);
      }
    }
    return found_;
  }

 private:
  struct Link {
    VReg source;
    u32 next = 0;
  };

  Table<VReg, u32> first_;
  Vec<Link> links_;
  Vec<VReg> found_;
};

}  // namespace

void drop_extensions_of_parameters(MachineFunction& function, std::span<Inst* const> extensions,
                                   const std::function<unsigned(VReg)>& significant_bits) {
  ParameterSources sources(function);
  for (Inst* inst : extensions) {
    if (inst->opcode == kNop) continue;
    const unsigned bits = 8 * function.info.target[*inst].operands[1].bytes;
    const std::span<const VReg> values = sources.of((*inst)[1].vreg());
    const auto is_extended = [&](VReg id) { return sources.is_parameter(id) || significant_bits(id) <= bits; };
    if (values.empty() || !std::ranges::all_of(values, is_extended)) continue;
    const u8 bytes = function.vregs[(*inst)[0].vreg()].bytes;
    for (const VReg id : values) function.vregs[id].bytes = std::max(function.vregs[id].bytes, bytes);
    inst->opcode = kCopy;
    inst->count = 2;
    (*inst)[0] = Operand::def((*inst)[0].vreg());
    (*inst)[1] = Operand::use((*inst)[1].vreg());
  }
}

}  // namespace tessera
