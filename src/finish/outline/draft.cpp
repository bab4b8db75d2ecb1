#include "finish/outline/draft.h"

#include <algorithm>

#include "finish/emit/emit_hooks.h"

namespace tessera::outline {
namespace {

constexpr size_t kMostOperands = 16;

// A linker may rewrite the sequence around a thread-local variable, and may discard a group with its local symbols.
bool is_shared_symbol(const FunctionInfo& info, SymbolId id) {
  if (!info.module.is_global(id)) return info.local(id).kind == LocalSymbol::Kind::External;
  const Global& global = info.module[id];
  const bool is_local = global.linkage == Linkage::Internal || global.linkage == Linkage::Private;
  return global.tls == TlsModel::None && global.kind != Global::Kind::Label && !(is_local && global.comdat);
}

class Natures {
 public:
  explicit Natures(const FunctionInfo& info)
      : info_(info),
        hooks_(*info.target.emit->outlining()),
        facts_(hooks_.facts),
        link_(facts_.link != Reg::None ? info.target[facts_.link].units : 0),
        stack_(info.target[facts_.stack_pointer].units),
        has_jump_((info.target.insts[facts_.jump].features & ~info.features) == 0) {}

  UnitMask link() const { return link_; }

  Nature of(const Inst& inst) const {
    if (inst.opcode < kFirstOpcode) return {};
    const InstInfo& described = info_.target[inst];
    Nature nature{.writes = described.clobbers | (inst.site != 0 ? info_.sites[inst.site - 1].clobbers : 0)};
    bool is_movable = described.operand_count <= kMostOperands && !described.is(InstInfo::kConditional);
    for (const Operand& operand : inst.operands()) {
      if (operand.kind == Operand::Kind::Physical)
        (operand.is_def() ? nature.writes : nature.reads) |= info_.target[operand.reg].units;
      is_movable &= operand.kind != Operand::Kind::Edge &&
                    (operand.kind != Operand::Kind::Symbol || is_shared_symbol(info_, SymbolId(operand.index)));
    }
    if (described.is(InstInfo::kLeaves)) {
      nature.role = Role::Exit;
      nature.reads |= link_;
    } else if (inst.site != 0) {
      nature.role = inst.opcode == facts_.call && !info_.sites[inst.site - 1].stays_apart ? Role::Call : Role::Fixed;
    } else if (described.is(InstInfo::kSideEffect)) {
      nature.reads |= link_ | facts_.veneer;
    } else if (!described.is(InstInfo::kTerminator)) {
      const UnitMask read_only_there = link_ != 0 ? link_ : stack_;
      const bool is_bound = (nature.reads & read_only_there) != 0 || (nature.writes & (link_ | stack_)) != 0;
      nature.role = is_bound ? Role::Epilogue : Role::Plain;
    }
    hooks_.refine(inst, nature);
    if (!is_movable || (!has_jump_ && nature.role != Role::Plain)) nature.role = Role::Fixed;
    return nature;
  }

 private:
  const FunctionInfo& info_;
  const Hooks& hooks_;
  const Hooks::Facts& facts_;
  UnitMask link_;
  UnitMask stack_;
  bool has_jump_;
};

// Which of the `watched` units are live after each block. Those that a last pass has merged away still have their code.
Table<BlockId, UnitMask> find_live_units(const MachineFunction& function, const Natures& natures, UnitMask watched) {
  Arena& arena = function.info.arena;
  Table<BlockId, UnitMask> after(arena, function.blocks.size()), before(arena, function.blocks.size()),
      written(arena, function.blocks.size());
  for (BlockId id(0); id.index < function.blocks.size() && watched != 0; ++id.index) {
    for (const Inst& inst : function.blocks[id].insts) {
      const Nature nature = natures.of(inst);
      before[id] |= nature.reads & ~written[id] & watched;
      written[id] |= nature.writes;
    }
  }
  for (bool is_changed = watched != 0; std::exchange(is_changed, false);) {
    for (u32 i = function.blocks.size(); i-- > 0;) {
      const BlockId id(i);
      for (const MachineEdge& edge : function.blocks[id].edges) after[id] |= before[edge.to];
      is_changed |= (after[id] & ~written[id] & ~before[id]) != 0;
      before[id] |= after[id] & ~written[id];
    }
  }
  return after;
}

}  // namespace

// A copy that the linker may drop would leave its outlined parts behind. A pushed return address would land on what a
// leaf keeps below its stack pointer.
bool may_outline_from(const FunctionInfo& info) {
  const Hooks* hooks = info.target.emit->outlining();
  if (!info.min_size || !info.optimise || !info.options.outlines || hooks == nullptr) return false;
  const Global& function = info.global;
  return !function.comdat && function.linkage != Linkage::LinkOnce && function.section.empty() &&
         !function.attrs->find("implicit-section-name") && !function.attrs->find("nooutline") &&
         !function.attrs->naked && info.policy.entrance == Entrance::Call && !info.policy.hardening.is_on &&
         !info.policy.tracing.marks_entry() && info.options.code_model != CodeModel::Large && info.statements.empty() &&
         !info.frame().is_observed && !info.frame().has_stack_maps && !info.frame().calls_returns_twice &&
         (hooks->facts.link != Reg::None || info.frame().has_calls || info.slots.empty());
}

std::span<Piece> Vocabulary::read(const MachineFunction& function, std::span<const Inst* const> insts, Arena& kept) {
  const Natures natures(function.info);
  const UnitMask veneer = function.info.target.emit->outlining()->facts.veneer;
  const Table<BlockId, UnitMask> live_after = find_live_units(function, natures, natures.link() | veneer);
  const std::span<Piece> pieces = kept.array<Piece>(insts.size());
  EmitContext trial(function);
  const std::scoped_lock lock(mutex_);
  size_t at = insts.size();
  for (size_t i = function.order.size(); i-- > 0;) {
    const std::span<const Inst> body = function.blocks[function.order[i]].insts;
    UnitMask live = live_after[function.order[i]];
    // Calls that go by the stack can double a loop's time.
    const bool stays = natures.link() == 0 && function.blocks[function.order[i]].loop_depth != 0;
    for (size_t j = body.size(); j-- > 0;) {
      while (at != 0 && insts[at - 1] == nullptr) --at;
      if (at == 0 || insts[at - 1] != &body[j]) continue;
      const Nature nature = natures.of(body[j]);
      live = (live & ~nature.writes) | nature.reads;
      pieces[--at] = {.word = nature.role != Role::Fixed && !stays ? number_of(trial, body[j], nature.role) : 0,
                      .may_call = (live & (natures.link() | veneer)) == 0,
                      .may_jump = (live & veneer) == 0};
    }
  }
  return pieces;
}

Operand Vocabulary::shared_form(const FunctionInfo& info, Operand operand) {
  if (operand.kind == Operand::Kind::Physical) return Operand::physical(operand.reg, operand.role & Operand::kDef);
  if (operand.kind != Operand::Kind::Symbol || info.module.is_global(SymbolId(operand.index))) return operand;
  const std::string_view name = info.local(SymbolId(operand.index)).name;
  const size_t number = std::ranges::find(routines_, name, &LocalSymbol::name) - routines_.begin();
  if (number == routines_.size()) routines_.push_back({.name = arena_.copy(name)});
  operand.index = info.module.globals.size() + number;
  return operand;
}

u32 Vocabulary::number_of(EmitContext& trial, const Inst& inst, Role role) {
  const FunctionInfo& info = trial.info;
  Operand operands[kMostOperands];
  Word word{{.opcode = inst.opcode,
             .flags = static_cast<u8>(inst.flags & info.target.emit->outlining()->facts.encoded_flags),
             .count = info.target[inst].operand_count,
             .data = operands},
            info.features,
            role};
  for (unsigned i = 0; i < word.inst.count; ++i) operands[i] = shared_form(info, inst[i]);
  if (const auto found = numbers_.find(word); found != numbers_.end()) return found->second;
  const size_t before = trial.out.data().size();
  info.target.emit->encode(trial, inst);
  word.bytes = trial.out.data().size() - before;
  word.inst.data = arena_.copy<Operand>(word.inst.operands()).data();
  numbers_.emplace(word, words_.size());
  words_.push_back(word);
  return words_.size() - 1;
}

size_t Vocabulary::Hash::operator()(const Word& word) const {
  u64 hash = word.inst.opcode;
  for (const Operand& operand : word.inst.operands())
    hash = (std::rotl(hash, 23) + operand.index * u64{0x10001} + operand.imm * 0x101 + index_of(operand.reg)) *
           0x9E3779B97F4A7C15;
  return hash ^ hash >> 32;
}

bool Vocabulary::Equal::operator()(const Word& a, const Word& b) const {
  return a.inst.opcode == b.inst.opcode && a.inst.flags == b.inst.flags && a.features == b.features &&
         a.role == b.role && std::ranges::equal(a.inst.operands(), b.inst.operands());
}

}  // namespace tessera::outline
