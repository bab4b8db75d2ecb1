// Proves that allocated code reads the values that the original read. It shares no analysis with the allocator: it has
// a copy of the code from before, and a record of the instructions that were emitted.
#pragma once

#include <vector>

#include "regalloc/parallel_move.h"

namespace tessera::regalloc {

class Trace {
 public:
  struct Event {
    enum class Kind : u8 {
      Original,  // number `index` of the block, as `inst`. An operand without a register is `slot`, through `form`.
      Move,      // that keeps `index` bytes
      Arrival,   // the moves so far belong to the block's only edge, so its parameters are bound here
    };
    Kind kind;
    u32 index = 0;
    Inst inst;
    SlotId slot;
    const MemoryForm* form = nullptr;
    Move move;
  };

  // Copies the code, before allocation changes it.
  explicit Trace(const MachineFunction& function);

  void add_original(BlockId block, u32 index, const Inst& inst, SlotId slot, const MemoryForm* form) {
    add(block, {.kind = Event::Kind::Original, .index = index, .inst = inst, .slot = slot, .form = form});
  }
  void add_move(BlockId block, const Move& move, u32 bytes) {
    add(block, {.kind = Event::Kind::Move, .index = bytes, .move = move});
  }
  void add_arrival(BlockId block) { add(block, {.kind = Event::Kind::Arrival}); }

  const Table<BlockId, MachineBlock>& original() const { return original_; }
  std::span<const Event> events(BlockId block) const {
    return block.index < events_.size() ? events_[block.index] : std::span<const Event>();
  }

 private:
  void add(BlockId block, const Event& event);

  Table<BlockId, MachineBlock> original_;
  std::vector<std::vector<Event>> events_;
};

// Fails, naming the instruction, unless every use reads its value and every operand meets its constraints.
void check_allocation(const MachineFunction& function, const Trace& trace);

}  // namespace tessera::regalloc
