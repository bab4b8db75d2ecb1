#include "read/draft/reader.h"

#include "read/draft/flow.h"
#include "read/formats.h"

namespace tessera::read {
namespace {

// Gives one function's steps to the builder. Its position is the number of the block.
class Replay {
 public:
  Replay(const Draft& draft, const Draft::Body& body, Builder& builder)
      : steps_(draft.steps()),
        body_(body),
        builder_(builder),
        arena_(builder.graph().arena),
        flow_(draft, body, arena_),
        nodes_(arena_.array<NodeId>(body.step_count)),
        operands_(arena_),
        awaited_(arena_) {}

  void run() {
    const std::span<BlockId> built = arena_.array<BlockId>(body_.blocks.size());
    builder_.graph().nodes.reserve(size_t{2} * body_.step_count);
    builder_.graph().schedule.reserve(body_.step_count + 1);
    builder_.begin_function(body_.function);
    builder_.reserve_blocks(flow_.order.size());
    for (const BlockRef block : flow_.order) {
      builder_.position = block.index;
      // Block 1 is part of the entry, unless it heads a loop.
      if (block.index == 1 && flow_.blocks[block].predecessors.size() > 1) builder_.jump(block);
      built[block.index] = builder_.in_block() ? built[0] : builder_.begin_block();
      add_phis(block);
      for (StepId id = body_.blocks[block].first; id; id = steps_[id].next) add(steps_[id]);
    }
    for (const auto [placeholder, source] : awaited_)
      builder_.define(placeholder, node_of(source, builder_.type_of(placeholder)));
    builder_.finish(built);
  }

 private:
  struct Awaited {
    NodeId placeholder;
    Flow::Source source;
  };

  NodeId node_of(const Step& step) { return step.is_constant() ? take_step(builder_, step, {}) : nodes_[step.number]; }

  // None if it has not been made yet.
  NodeId node_of(Flow::Source source, Type type) {
    if (source.phi) return flow_.phis[source.phi].node;
    return source.step ? node_of(steps_[source.step]) : builder_.zero(type);
  }

  void add_phis(BlockRef block) {
    for (Flow::PhiId id = flow_.blocks[block].first_phi; id; id = flow_.phis[id].next) {
      Flow::Phi& phi = flow_.phis[id];
      const Type type = body_.variables[phi.variable];
      phi.node = builder_.phi(type);
      for (size_t i = 0; i < phi.incoming.size(); ++i) {
        NodeId value = node_of(phi.incoming[i], type);
        if (!value) {
          value = builder_.placeholder(type);
          awaited_.push_back({value, phi.incoming[i]});
        }
        builder_.add_incoming(value, flow_.blocks[block].predecessors[i]);
      }
    }
  }

  void add(const Step& step) {
    operands_.clear();
    for (const StepId id : step.operands) {
      // The builder would check this too late, and sees neither gets nor sets.
      const Step& operand = steps_[id];
      if (!operand.is_constant() && !flow_.dominates(operand.block, step.block))
        fail("an operand's definition does not dominate this use");
      if (step.kind != Step::Kind::Set) operands_.push_back(node_of(operand));
    }
    switch (step.kind) {
      case Step::Kind::Parameter: nodes_[step.number] = NodeId(step.imm); break;
      case Step::Kind::Get: nodes_[step.number] = node_of(flow_.sources[step.number], step.type); break;
      case Step::Kind::Set: break;
      default: nodes_[step.number] = take_step(builder_, step, operands_);
    }
  }

  const Table<StepId, Step>& steps_;
  const Draft::Body& body_;
  Builder& builder_;
  Arena& arena_;
  Flow flow_;
  std::span<NodeId> nodes_;  // by the number of the step
  Vec<NodeId> operands_;
  Vec<Awaited> awaited_;
};

class DraftReader final : public Reader {
 public:
  DraftReader(const Draft& draft, std::string_view name) : draft_(draft), name_(name) {
    context_.module.triple = draft.module().triple;
    context_.module.layout = draft.module().layout;
    context_.module.flags.emplace_back("PIC Level", 2);  // so that the object links into anything
    copy_types();
    copy_globals();
  }

  const Module& module() const override { return context_.module; }
  Module& module() override { return context_.module; }

  void read_function(SymbolId function, Graph& graph, Arena& /*kept*/) const override {
    Builder builder(context_, graph);
    try {
      Replay(draft_, *draft_[function].body, builder).run();
    } catch (const Error& error) {
      throw InputError(
          fmt::format("{}: error: {}{}", place(builder.position), in_function(module(), function), error.what()),
          error.is_refusal());
    }
  }

  size_t function_size(SymbolId function) const override {
    constexpr size_t kBytesOfBitcode = 8;  // for a step, roughly
    return kBytesOfBitcode * draft_[function].body->step_count;
  }

  std::string place(size_t position) const override {
    return position == 0 ? name_ : fmt::format("{}: block {}", name_, position);
  }

 private:
  // In the same order, so that each keeps its number.
  void copy_types() {
    for (size_t i = 0; i < draft_.module().types.size(); ++i) {
      const CompositeType& type = draft_.module().types[i];
      switch (type.kind) {
        case CompositeType::Kind::Array: context_.types.array(type.count, type.members[0]); break;
        case CompositeType::Kind::Function: context_.types.function(type.members, type.variadic); break;
        default: context_.types.structure(type.members, type.packed);
      }
    }
  }

  void copy_globals() {
    Module& module = context_.module;
    const std::deque<FunctionAttrs>& few_sets = draft_.module().attribute_sets;
    module.attribute_sets = few_sets;
    module.globals = draft_.module().globals;
    for (SymbolId id(0); id.index < module.globals.size(); ++id.index) {
      Global& global = module.globals[id.index];
      for (size_t i = 0; i < few_sets.size(); ++i)
        if (global.attrs == &few_sets[i]) global.attrs = &module.attribute_sets[i];
      if (draft_[id].data != nullptr) global.initializer = InitializerWriter(draft_[id].data->writer).take();
      if (draft_[id].is_internal && !global.defined) fail("'{}' is internal, and has no body", global.name);
      context_.complete(id);
    }
  }

  const Draft& draft_;
  const std::string name_;
  ModuleBuilder context_;
};

}  // namespace

std::unique_ptr<Reader> open_draft(const Draft& draft, std::string_view name, const LayoutChooser& choose_layout) {
  if (choose_layout(draft.module().triple, draft.layout()) != draft.layout())
    fail("the module was built for '{}', which lays out data in another way", draft.module().triple);
  return std::make_unique<DraftReader>(draft, name);
}

}  // namespace tessera::read
