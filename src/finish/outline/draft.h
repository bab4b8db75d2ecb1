// A function whose code is emitted but not finished, since parts of it may yet be outlined.
#pragma once

#include <tsl/robin_map.h>

#include <mutex>

#include "finish/emit/emit_hooks.h"
#include "finish/outline/hooks.h"

namespace tessera::outline {

// An instruction that means the same in any function with these features.
struct Word {
  Inst inst;
  Features features = 0;
  Role role = Role::Fixed;
  u8 bytes = 0;
};

// One instruction of a draft, or a label.
struct Piece {
  u32 word = 0;           // zero if it stays
  bool may_call = false;  // a call just before it would change nothing that is needed
  bool may_jump = false;
  Fragments::Position begin;  // in text, only its byte counts
  Fragments::Position end;
};

struct Draft {
  const Policy* policy;
  std::span<const Piece> pieces;
  const Fragments* stream = nullptr;  // unless it is text
};

// The words of a module. Their numbers depend on the order in which threads come, so no choice may depend on them.
class Vocabulary {
 public:
  Vocabulary() { words_.emplace_back(); }

  // A piece for each of the instructions, in their order in the function, with no positions. Null stands for a label.
  // Any thread may call this.
  std::span<Piece> read(const MachineFunction& function, std::span<const Inst* const> insts, Arena& kept);

  std::span<const Word> words() const { return words_; }
  // The routines that words name, numbered as a function's own symbols are.
  std::span<const LocalSymbol> routines() const { return routines_; }

 private:
  struct Hash {
    size_t operator()(const Word& word) const;
  };
  struct Equal {
    bool operator()(const Word& a, const Word& b) const;
  };

  Operand shared_form(const FunctionInfo& info, Operand operand);
  u32 number_of(EmitContext& trial, const Inst& inst, Role role);

  std::mutex mutex_;
  Arena arena_;
  std::vector<Word> words_;
  std::vector<LocalSymbol> routines_;
  tsl::robin_map<Word, u32, Hash, Equal> numbers_;
};

// Whether any of the function's code may move.
bool may_outline_from(const FunctionInfo& info);

}  // namespace tessera::outline
