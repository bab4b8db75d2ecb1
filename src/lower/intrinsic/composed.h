// A target's intrinsics that no one instruction stands for, and that are made of other operations. Most are names that
// LLVM has dropped, and rewrites as it reads. These tables are searched last, so their size costs no other call
// anything.
#pragma once

#include "lower/intrinsic/intrinsics.h"

namespace tessera::intrinsics {

struct Composed {
  // With a space between them, and without the target's prefix. More may follow one after a dot, or in the place of a
  // *.
  std::string_view names;
  // A letter for the result, and one for each argument:
  //   I, F, V  a vector of integers, of floats or of either, with 64, 128 or 256 bits
  //   i, f     a scalar integer or float, of 8 to 64 bits     p  a pointer     c  a constant integer
  //   T, S     the type of the result, or of the first argument     -  void     s  a struct
  std::string_view signature;
  Handler* handler;
  int detail = 0;
};

// By the first row that has the name and the types. Nothing if none has the name.
std::optional<NodeId> compose(Lowering& lowering, const IntrinsicCall& call, std::span<const Composed> rows);

// For what a signature cannot say.
inline void require(const IntrinsicCall& call, bool holds) {
  if (!holds) fail_signature(call);
}

// The generic operation in `detail`, on all the arguments.
Handler as_operation;
constexpr Composed operation_row(std::string_view names, std::string_view signature, Op op) {
  return {names, signature, as_operation, static_cast<int>(op)};
}

// The result of another of the target's intrinsics.
NodeId call_other(Lowering& lowering, std::string_view name, Type type, std::initializer_list<NodeId> args);

}  // namespace tessera::intrinsics
