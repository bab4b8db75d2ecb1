// A module that a program makes by calls. Its blocks may be filled in any order and its variables need no phis, so it
// is kept as steps, which a third reader (reader.h) later gives to the builder in an order that suits that.
//
// - Each step also goes through a builder as it is added, into a graph that is never compiled. So a wrong type is an
//   error at once, and only what depends on the whole function has to wait.
// - A step's operands are constants, or steps of its own function that have a result.
// - Block 0 of a function holds its parameters and slots, and goes on to block 1, the first that the program sees.
// - After an error, a draft is fit only to be destroyed.
#pragma once

#include <deque>

#include "read/draft/step.h"
#include "read/initializer.h"

namespace tessera::read {

// A function's type, and how C has its narrow integers extended.
struct Signature {
  Type type;
  ParamAttrs result;
  // What we give is extended, and nothing is assumed of what we get. That suits every ABI.
  AttributeList of_call;
};

class Draft {
 public:
  struct Block {
    StepId first, last;
  };
  struct Body {
    SymbolId function;
    Table<BlockRef, Block> blocks;
    Vec<Type> variables;
    u32 step_count = 0;
  };
  struct Data {
    InitializerWriter writer;
    u64 end = 0;  // of what has been put
  };
  // What a draft knows of a global beyond the module's own record.
  struct Symbol {
    StepId address;
    const Signature* signature = nullptr;
    Body* body = nullptr;
    Data* data = nullptr;
    bool is_internal = false;  // a function gets that linkage with its body
  };

  Draft(std::string_view triple, std::string_view layout);

  const Module& module() const { return context_.module; }
  std::string_view layout() const { return layout_; }
  TypeTable& types() { return context_.types; }
  Arena& arena() { return arena_; }
  const Table<StepId, Step>& steps() const { return steps_; }
  const Symbol& operator[](SymbolId id) const { return symbols_[id.index]; }

  // None if the name is free.
  SymbolId find(std::string_view name) const;
  const FunctionAttrs* keep(const FunctionAttrs& attrs) { return &context_.module.attribute_sets.emplace_back(attrs); }
  // `signature` is null for a variable. Gives its address.
  StepId declare(Global global, const Signature* signature);
  void put(SymbolId variable, u64 offset, std::string_view bytes);
  void put(SymbolId variable, u64 offset, StepId constant);

  void begin(SymbolId function);
  void move_to(Body& body, BlockRef block);
  bool has_body() const { return body_ != nullptr; }
  Body& body() const;  // the current one
  BlockRef block() const { return block_; }
  u32 add_variable(Type type);

  // The operands and the step's targets are copied.
  StepId add(const Step& step, std::span<const StepId> operands = {});

 private:
  InitializerWriter& writer_for(SymbolId variable, u64 offset, u64 size);
  void append(StepId id);

  ModuleBuilder context_;
  Arena& arena_ = context_.arena;
  const std::string_view layout_;
  Graph checked_{arena_};
  Builder checker_{context_, checked_};
  Table<StepId, Step> steps_{arena_};
  Vec<Symbol> symbols_{arena_};
  Vec<NodeId> operands_{arena_};
  ArenaMap<std::string_view, SymbolId> names_{arena_, 0};
  std::deque<Data> data_;
  Body* body_ = nullptr;
  BlockRef block_;
};

}  // namespace tessera::read
