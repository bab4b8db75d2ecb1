#include "read/draft/draft.h"

namespace tessera::read {

Draft::Draft(std::string_view triple, std::string_view layout) : layout_(arena_.copy(layout)) {
  constexpr size_t kUsualSteps = 128, kUsualBlocks = 16;
  context_.module.triple = triple;
  context_.module.layout = DataLayout::parse(layout);
  steps_.reserve(kUsualSteps);
  checked_.nodes.reserve(kUsualSteps);
  checked_.schedule.reserve(kUsualSteps);
  checker_.reserve_blocks(kUsualBlocks);
}

SymbolId Draft::find(std::string_view name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? SymbolId() : found->second;
}

StepId Draft::declare(Global global, const Signature* signature) {
  const SymbolId id(symbols_.size());
  Symbol symbol{.signature = signature, .is_internal = global.linkage != Linkage::External};
  if (global.name.empty() && !symbol.is_internal) fail("only what is internal can have no name");
  if (!global.name.empty() && !names_.try_emplace(arena_.copy(std::string_view(global.name)), id).second)
    fail("'{}' is already declared in another way", global.name);
  if (signature != nullptr) {
    global.linkage = Linkage::External;
    context_.set_attributes(global, {.function = global.attrs});
  } else if (global.name.starts_with("llvm.")) {
    unsupported("the variable '{}' is not supported in a built module", global.name);
  } else if (global.defined) {
    symbol.data = &data_.emplace_back(Data{{context_, checked_}});
  }
  context_.module.globals.push_back(std::move(global));
  context_.complete(id);
  symbol.address = add({.kind = Step::Kind::Address, .imm = id.index});
  symbols_.push_back(symbol);
  return symbol.address;
}

InitializerWriter& Draft::writer_for(SymbolId variable, u64 offset, u64 size) {
  Data* data = symbols_[variable.index].data;
  const Global& global = module()[variable];
  if (data == nullptr) fail("'{}' is not a variable of this module", global.name);
  const u64 room = module().alloc_size(global.type);
  if (offset > room || size > room - offset)
    fail("'{}' has {} bytes, and no room for {} at offset {}", global.name, room, size, offset);
  if (offset < data->end) fail("'{}' is already filled up to offset {}", global.name, data->end);
  data->end = offset + size;
  return data->writer;
}

void Draft::put(SymbolId variable, u64 offset, std::string_view bytes) {
  writer_for(variable, offset, bytes.size()).write_bytes(offset, bytes);
}

void Draft::put(SymbolId variable, u64 offset, StepId constant) {
  const Step& step = steps_[constant];
  if (!step.is_constant()) fail("the value is not a constant");
  if (step.kind == Step::Kind::Address && module()[SymbolId(step.imm)].tls != TlsModel::None)
    fail("the address of a thread-local variable is not the same in all threads");
  writer_for(variable, offset, module().store_size(step.result)).write(offset, step.checked);
}

void Draft::begin(SymbolId function) {
  Symbol& symbol = symbols_[function.index];
  Global& global = context_.module.globals[function.index];
  if (global.defined) fail("'{}' is defined twice", global.name);
  global.defined = true;
  global.result_attrs = symbol.signature->result;
  if (symbol.is_internal) global.linkage = Linkage::Internal;
  context_.complete(function);
  symbol.body = arena_.array(1, Body{function, {arena_, 2}, Vec<Type>(arena_)}).data();
  move_to(*symbol.body, BlockRef(1));
}

void Draft::move_to(Body& body, BlockRef block) {
  block_ = block;
  if (std::exchange(body_, &body) != &body) checker_.begin_function(body.function);
}

Draft::Body& Draft::body() const {
  if (body_ == nullptr) fail("no function has been begun");
  return *body_;
}

u32 Draft::add_variable(Type type) {
  checker_.undefined(type);  // which checks it
  body().variables.push_back(type);
  return body_->variables.size() - 1;
}

void Draft::append(StepId id) {
  Step& step = steps_[id];
  const bool is_prologue = step.kind == Step::Kind::Parameter || step.kind == Step::Kind::Slot;
  step.function = body().function;
  step.block = is_prologue ? BlockRef(0) : block_;
  step.number = body_->step_count++;
  Block& block = body_->blocks[step.block];
  if (block.last && steps_[block.last].is_terminator()) fail("the block has already ended");
  (block.last ? steps_[block.last].next : block.first) = id;
  block.last = id;
}

StepId Draft::add(const Step& step, std::span<const StepId> operands) {
  const StepId id = steps_.add(step);
  Step& added = steps_[id];
  if (!operands.empty()) added.operands = arena_.copy(operands);
  if (!step.targets.empty()) added.targets = arena_.copy(step.targets);
  if (!step.is_constant()) append(id);
  operands_.clear();
  for (const StepId operand : operands) {
    const Step& source = steps_[operand];
    if (source.function && source.function != added.function)
      fail("an operand belongs to the function '{}'", module()[source.function].name);
    operands_.push_back(source.checked);
  }
  if (!checker_.in_block()) checker_.begin_block();
  added.checked = take_step(checker_, step, operands_);
  if (added.checked) added.result = checker_.type_of(added.checked);
  return id;
}

}  // namespace tessera::read
