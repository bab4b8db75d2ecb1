#pragma once

#include <functional>
#include <string>

#include "machine/machine.h"

namespace tessera {

// `observe` is told where in the text each instruction's line starts.
std::string print_machine(const MachineFunction& function,
                          const std::function<void(const Inst&, size_t)>& observe = {});
std::string print_inst(const MachineFunction& function, const Inst& inst);

// Appends an instruction's generated text, calling `operand(style, index, bytes)` at each of its operands.
template <class PrintOperand>
void expand_text(const char* pattern, std::string& text, const PrintOperand& operand) {
  for (const char* next = pattern; *next != '\0'; ++next) {
    if (*next != '\1') {
      text += *next;
      continue;
    }
    operand(next[1] - 1, next[2] - 1, next[3] - 1);
    next += 3;
  }
}

}  // namespace tessera
