// What lies behind the handles of include/tessera_builder.h.
//
// A handle has its builder's tag in its upper half, and one more than an index in its lower. So nothing that a caller
// passes is followed before it is checked.
#pragma once

#include <tessera_builder.h>

#include <optional>

#include "read/draft/draft.h"
#include "read/reader.h"

struct tessera_builder {
  using Type = tessera::Type;
  using Draft = tessera::read::Draft;
  using StepId = tessera::read::StepId;

  struct MadeType {
    Type type;
    const tessera::read::Signature* signature = nullptr;
  };
  // A block or a variable.
  struct Local {
    Draft::Body* body;
    tessera::u32 index;
  };

  tessera_builder();

  void keep_error(const char* call, const std::exception& cause) noexcept;

  tessera::u64 handle(size_t index) const { return tag | (index + 1); }
  size_t index(tessera::u64 handle, size_t count, std::string_view what) const;

  Type type(tessera_type handle) const;
  const tessera::read::Signature& signature(tessera_type handle) const;
  tessera_type handle(Type type);
  tessera::u64 offset_of(tessera_type aggregate, tessera::u64 member);
  StepId step(tessera_value value) const;  // which has a result
  Type type_of(tessera_value value) const { return draft->steps()[step(value)].result; }
  tessera::SymbolId symbol(tessera_value value) const;
  tessera::u32 own(Local local, std::string_view what) const;  // which must be the current function's
  tessera::read::BlockRef block(tessera_block handle) const;

  tessera_value add(const tessera::read::Step& step, std::initializer_list<tessera_value> operands = {});

  const tessera::u64 tag;
  std::optional<Draft> draft;
  std::vector<MadeType> types;
  tsl::robin_map<tessera::u32, tessera_type, tessera::read::MixingHash> type_handles;  // by Type::raw
  std::vector<Local> blocks, variables;
  tessera_block current{};
  std::vector<std::pair<unsigned, const tessera::FunctionAttrs*>> attribute_sets;  // by their flags
  const char* error = nullptr;
  std::string error_text;
  bool is_refusal = false;
};

namespace tessera {

// Does the work of the function `call`, unless an earlier one has failed. No exception gets past it.
template <class Work>
auto attempt(tessera_builder* b, const char* call, Work work) -> decltype(work(*b->draft)) {
  if (b != nullptr && b->error == nullptr) {
    try {
      return work(*b->draft);
    } catch (const std::exception& error) {
      b->keep_error(call, error);
    }
  }
  return decltype(work(*b->draft))();
}

// What the caller gave as a pointer and a count.
template <class T>
std::span<const T> given_array(const T* items, size_t count) {
  if ((items == nullptr && count != 0) || !fits_unsigned(count, 31)) fail("an array is null, or its count is wrong");
  return {items, count};
}

void check_flags(unsigned flags, unsigned allowed);

// Throws the builder's error, if it has one.
std::unique_ptr<Reader> open_built(const tessera_builder* b, std::string_view name, const LayoutChooser& choose_layout);

}  // namespace tessera
