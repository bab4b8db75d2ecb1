#include <algorithm>
#include <iterator>
#include <utility>

#include "finish/asm/statement.h"
#include "finish/emit/emit.h"
#include "finish/emit/lists.h"
#include "finish/emit/stack_maps.h"
#include "finish/frame/unwind.h"
#include "finish/unwind/format.h"
#include "machine/inline_asm.h"
#include "support/error.h"

namespace tessera {
namespace {

bool is_compact(const FunctionInfo& info) { return (info.features & info.target.emit->facts.compact) != 0; }

u32 function_align(const FunctionInfo& info) {
  const EmitHooks::Facts& facts = info.target.emit->facts;
  if (is_compact(info)) return std::max(info.global.align, u32{2});
  // Functions in a section of their own may be laid out as an array, so there the stated alignment is exact.
  const bool is_exact = info.global.align != 0 && !info.global.section.empty();
  const bool is_tight = is_exact || info.opt_size || info.min_size;
  return std::max(info.global.align,
                  u32{1} << (is_tight ? facts.least_function_align_log2 : facts.function_align_log2));
}

std::span<const LocalSymbol> keep_locals(const MachineFunction& function, Arena& kept) {
  const std::span<LocalSymbol> locals = kept.copy<LocalSymbol>(function.info.locals);
  for (LocalSymbol& local : locals) {
    local.name = kept.copy(local.name);
    local.bytes = kept.copy(local.bytes);
    if (local.kind != LocalSymbol::Kind::JumpTable) continue;
    // A table whose jump is unreachable has no edges left, and nothing reads it.
    const std::span<const MachineEdge> edges = function.blocks[local.block].edges;
    const std::span<u32> entries = kept.copy(edges.empty() ? std::span<const u32>() : local.entries);
    for (u32& entry : entries) entry = edges[entry].to.index;
    local.entries = entries;
  }
  return locals;
}

[[noreturn]] void refuse_features(const FunctionInfo& info, const Inst& inst) {
  fail("internal error: {} needs the feature '{}', which the function lacks", info.target.inst_name(inst.opcode),
       info.target.feature_names[std::countr_zero(info.target[inst].features & ~info.features)]);
}

// Writes a function to its fragment stream.
class ByteSink {
 public:
  ByteSink(EmitContext& context, Arena& kept)
      : context_(context), hooks_(*context.info.target.emit), kept_(kept), pending_(kept) {
    if (is_compact(context.info)) context.out.content(Content::CompactCode);
  }

  void align(unsigned log2) { context_.out.align(log2); }
  void label(Label label) { context_.out.bind(label); }
  void debug_label(Label label) { context_.out.bind(label); }
  void unwind(const UnwindStep& step) { context_.out.unwind(step); }
  void instruction(const Inst& inst) { hooks_.encode(context_, inst); }
  void code(std::span<const u8> bytes) { context_.out.bytes(bytes); }
  Fragments::Position position() const { return context_.out.position(); }

  void assembly(const Inst& inst, std::string_view text) {
    if (encode_simple_statement(text, context_)) return;
    needs_text_ |= !is_self_contained(text);
    Vec<PendingStatement::Name> names(kept_);
    for (const Operand& operand : inst.operands()) {
      if (operand.kind != Operand::Kind::Symbol && operand.kind != Operand::Kind::Edge) continue;
      std::string name;
      context_.print_name(operand, name);
      names.push_back({kept_.copy(name), context_.referent(operand)});
    }
    const std::string_view mode = hooks_.facts.modes[is_compact(context_.info) ? 1 : 0];
    pending_.push_back(
        {context_.out.position(), kept_.copy(fmt::format("{}\n{}", mode, in_dialect(context_, inst, text))), names});
  }

  void finish(EmittedFunction& result) {
    const FunctionInfo& info = context_.info;
    result.needs_text = needs_text_ || info.options.system.has(System::kRealMode);
    if (pending_.empty()) return relax_function(context_.out, info.module, hooks_, info.arena, kept_, result);
    result.pending = kept_.array(1, PendingCode{kept_stream(), pending_}).data();
  }
  const Fragments* finish_draft(EmittedFunction& /*result*/) { return kept_.array(1, kept_stream()).data(); }

 private:
  Fragments kept_stream() const {
    Fragments stream(kept_, context_.out.label_count());
    stream.reserve(context_.out.position());
    stream.append(context_.out, {}, context_.out.position());
    return stream;
  }

  EmitContext& context_;
  const EmitHooks& hooks_;
  Arena& kept_;
  Vec<PendingStatement> pending_;
  bool needs_text_ = false;
};

// Writes a function as assembly.
class TextSink {
 public:
  TextSink(EmitContext& context, const SymbolNames& names, Arena& kept)
      : context_(context),
        unwinding_(context.info.target.emit->unwinding()),
        names_(names),
        kept_(kept),
        mentioned_(context.info.arena),
        offsets_(context.info.arena),
        statements_(kept) {
    unwinding_.print_start(context.info, names, text_);
  }

  void align(unsigned log2) { fmt::format_to(std::back_inserter(text_), "\t.p2align\t{}\n", log2); }
  void label(Label label) {
    context_.print_label(label, text_);
    text_ += ":\n";
  }
  void debug_label(Label which) {
    label(which);
    offsets_.resize(which.index + 1, text_.size());
  }
  void unwind(const UnwindStep& step) { unwinding_.facts.print_step(step, text_); }

  void instruction(const Inst& inst) {
    note_symbols(inst);
    text_ += '\t';
    context_.info.target.emit->print(context_, inst, text_);
    text_ += '\n';
  }

  void code(std::span<const u8> bytes) {
    constexpr size_t kInLine = 16;
    for (size_t i = 0; i < bytes.size(); ++i)
      fmt::format_to(std::back_inserter(text_), "{}{:#x}{}", i % kInLine == 0 ? "\t.byte\t" : ",", bytes[i],
                     (i + 1) % kInLine == 0 || i + 1 == bytes.size() ? "\n" : "");
  }

  void assembly(const Inst& inst, std::string_view text) {
    note_symbols(inst);
    if (text.empty()) return;
    fmt::format_to(std::back_inserter(text_), "\t{}{}{}\n\t{}\n", context_.info.target.emit->facts.comment,
                   kStatementMark, statements_.size(), in_dialect(context_, inst, text));
    statements_.push_back(statement_of(context_.info, inst).notes);
    statements_.back().sources = kept_.copy(statements_.back().sources);
  }

  void finish(EmittedFunction& result) {
    unwinding_.print_end(context_.info, names_, result, text_);
    for (const BlockLabel& label : result.labels) {
      text_.append("\t.set\t").append(names_[label.symbol]).append(", ");
      context_.print_label(Label(label.block.index), text_);
      text_ += '\n';
    }
    result.code.labels = kept_.copy<u32>(offsets_);
    result.text = kept_.copy(text_);
    result.mentioned = kept_.copy<SymbolId>(mentioned_);
    result.statements = statements_;
  }
  const Fragments* finish_draft(EmittedFunction& result) { return finish(result), nullptr; }
  Fragments::Position position() const { return {static_cast<u32>(text_.size())}; }

 private:
  void note_symbols(const Inst& inst) {
    for (const Operand& operand : inst.operands())
      if (operand.kind == Operand::Kind::Symbol) mentioned_.push_back(SymbolId(operand.index));
  }

  EmitContext& context_;
  const UnwindFormat& unwinding_;
  const SymbolNames& names_;
  Arena& kept_;
  Vec<SymbolId> mentioned_;
  Vec<u32> offsets_;
  Vec<CallNotes> statements_;
  std::string text_;
};

// Also notes where each instruction is, so that it can be cut out again.
template <class Sink>
class Drafting : public Sink {
 public:
  Drafting(Sink sink, const MachineFunction& function, outline::Vocabulary& vocabulary, Arena& kept)
      : Sink(std::move(sink)), function_(function), vocabulary_(vocabulary), kept_(kept) {}

  void label(Label label) {
    Sink::label(label);
    insts_.push_back(nullptr);
    extents_.push_back({});
  }
  void instruction(const Inst& inst) {
    const Fragments::Position begin = Sink::position();
    Sink::instruction(inst);
    insts_.push_back(&inst);
    extents_.push_back({begin, Sink::position()});
  }

  void finish(EmittedFunction& result) {
    const std::span<outline::Piece> pieces = vocabulary_.read(function_, insts_, kept_);
    for (size_t i = 0; i < pieces.size(); ++i) pieces[i].begin = extents_[i][0], pieces[i].end = extents_[i][1];
    result.draft = kept_.array(1, outline::Draft{&function_.info.policy, pieces, Sink::finish_draft(result)}).data();
  }

 private:
  const MachineFunction& function_;
  outline::Vocabulary& vocabulary_;
  Arena& kept_;
  Vec<const Inst*> insts_{function_.info.arena};
  Vec<std::array<Fragments::Position, 2>> extents_{function_.info.arena};
};

// Binds those of the labels between instructions that the debug information refers to.
class DebugLabels {
 public:
  explicit DebugLabels(const debug::FunctionDebug* debug) : debug_(debug) {}

  template <class Sink>
  void pass(Sink& sink) {
    if (debug_ != nullptr && debug_->is_wanted[next_++]) sink.debug_label(Label(debug_->first_label + next_ - 1));
  }

 private:
  const debug::FunctionDebug* debug_;
  u32 next_ = 0;
};

const StackMap* map_of(const FunctionInfo& info, const Inst& inst) {
  return inst.site != 0 ? info.sites[inst.site - 1].map : nullptr;
}

// What is noted of places in the code.
struct Places {
  Arena& kept;
  Vec<ListedPlace> listed{kept};
  Vec<MappedPlace> mapped{kept};
};

template <class Sink>
[[gnu::noinline]] void emit_mapped(EmitContext& context, const Inst& call, Places& places, Sink& sink) {
  const StackMap& map = *map_of(context.info, call);
  const Label label = context.out.new_label();
  places.mapped.push_back(keep_map(context.info, map, label, places.kept));
  if (!map.is_statepoint) sink.label(label);
  EmitContext measured(context.function);
  if (map.keeps_call) {
    sink.instruction(call);
    context.info.target.emit->encode(measured, call);
  }
  sink.code(patch_area(context.info, map, measured.out.data().size()));
  if (map.is_statepoint) sink.label(label);
}

// No fewer than the function takes with near branches. Inline assembly with a directive may make any number.
u64 most_bytes(EmitContext& context) {
  constexpr u64 kMostPerCharacter = 4;
  u64 bytes = 0;
  for (const BlockId id : context.function.order) {
    context.block = id;
    bytes += low_bits(context.function.blocks[id].align_log2);
    for (const Inst& inst : context.function.blocks[id].insts) {
      if (inst.opcode >= kFirstOpcode || inst.opcode == kJump) context.info.target.emit->encode(context, inst);
      if (const StackMap* map = map_of(context.info, inst)) bytes += map->bytes;
      if (inst.opcode != kInlineAsm) continue;
      const std::string_view text = statement_of(context.info, inst).text;
      bytes += text.find('.') == std::string_view::npos ? kMostPerCharacter * text.size() : kMaxFunctionBytes;
    }
  }
  for (const Fragments::Mark& mark : context.out.marks())
    if (mark.kind == Fragments::Mark::Kind::Branch) bytes += mark.forms->near.size;
  return bytes + context.out.data().size();
}

bool has_unwind_steps(const MachineBlock& block) {
  return std::ranges::any_of(block.insts,
                             [](const Inst& inst) { return inst.opcode == kUnwind && inst.flags != Inst::kPassing; });
}

// Whether the block's unwind steps are an epilogue's, which the blocks after it must not inherit.
bool has_own_epilogue(const Target& target, const MachineBlock& block) {
  const auto leaves = [&](const Inst& inst) { return target[inst].is(InstInfo::kLeaves); };
  const std::span<const Inst> insts = block.insts;
  return block.edges.empty() && std::any_of(insts.rbegin(), insts.rend(), leaves) && has_unwind_steps(block);
}

template <class Sink>
void note_call(EmitContext& context, const LandingPad* pad, ExceptionTableBuilder& exceptions, Sink& sink) {
  const Label landing_pad = pad != nullptr ? context.label(Operand::edge(1)) : Label();
  if (const Label start = exceptions.add(context.out, pad, landing_pad)) sink.label(start);
}

template <class Sink>
void emit_instructions(EmitContext& context, bool unwinds, u32& statements, ExceptionTableBuilder* exceptions,
                       DebugLabels& points, Places& places, Sink& sink) {
  const FunctionInfo& info = context.info;
  const std::span<const InstInfo> insts = info.target.insts;
  const Features missing = ~info.features;
  for (const Inst& inst : context.function.blocks[context.block].insts) {
    if (inst.opcode >= kFirstOpcode || inst.opcode == kJump) [[likely]] {
      if ((insts[inst.opcode].features & missing) != 0) refuse_features(info, inst);
      if (inst.site != 0 && exceptions != nullptr && !insts[inst.opcode].is(InstInfo::kLeaves))
        note_call(context, info.sites[inst.site - 1].landing_pad, *exceptions, sink);
      points.pass(sink);
      if (map_of(info, inst) == nullptr) [[likely]] {
        sink.instruction(inst);
      } else {
        emit_mapped(context, inst, places, sink);
      }
      points.pass(sink);
    } else if (inst.opcode == kUnwind) {
      if (unwinds) sink.unwind(unwind::step_of(inst));
    } else if (inst.opcode == kInlineAsm) {
      points.pass(sink);
      sink.assembly(inst, expand_statement(context, inst, statements++));
      points.pass(sink);
    } else if (inst.opcode == kListed) {
      places.listed.push_back({static_cast<CodeList>(inst[0].imm), context.out.new_label()});
      if (is_sled(places.listed.back().list)) sink.align(1);  // its first two bytes are patched at once
      sink.label(places.listed.back().label);
    } else {
      TESSERA_CHECK(inst.opcode != kCopy);
    }
  }
}

// An unreachable block's address may still be taken, though nothing may jump there.
template <class Sink>
void label_unreachable_blocks(const EmittedFunction& result, std::span<bool> is_placed, Sink& sink) {
  const auto place = [&](BlockId block) {
    if (!std::exchange(is_placed[block.index], true)) sink.label(Label(block.index));
  };
  for (const BlockLabel& label : result.labels) place(label.block);
  for (const LocalSymbol& local : result.locals)
    if (local.kind == LocalSymbol::Kind::Label) place(local.block);
}

template <class Sink>
void emit_blocks(EmitContext& context, Sink sink, Arena& kept, EmittedFunction& result) {
  const MachineFunction& function = context.function;
  const std::span<bool> is_placed = context.info.arena.array<bool>(function.blocks.size());
  u32 statements = 0;
  const UnwindFormat& unwinding = context.info.target.emit->unwinding();
  const bool unwinds = unwinding.wants_steps(context.info);
  DebugLabels points(result.debug);
  Places places{kept};
  const bool changes_state = unwinds && !function.steps_out_of_frame.empty();
  bool is_frameless = true;
  std::optional<ExceptionTableBuilder> exceptions;
  if (has_invokes(context.info))
    note_call(context, nullptr, exceptions.emplace(function.info, unwinding.facts.has_word_filters), sink);
  for (const BlockId id : function.order) {
    const MachineBlock& block = function.blocks[id];
    context.block = id;
    is_placed[id.index] = true;
    if (block.align_log2 != 0) sink.align(block.align_log2);
    sink.label(Label(id.index));
    if (changes_state && std::exchange(is_frameless, block.starts_frameless) != block.starts_frameless)
      for (const Inst& step : is_frameless ? function.steps_out_of_frame : function.steps_into_frame)
        sink.unwind(unwind::step_of(step));
    const bool brackets = unwinds && unwinding.facts.follows_epilogues && id != function.order.back() &&
                          has_own_epilogue(context.info.target, block);
    if (brackets) sink.unwind({UnwindStep::Kind::RememberState});
    emit_instructions(context, unwinds, statements, exceptions ? &*exceptions : nullptr, points, places, sink);
    if (brackets) sink.unwind({UnwindStep::Kind::RestoreState});
    if (changes_state && !brackets && has_unwind_steps(block)) is_frameless = false;
  }
  points.pass(sink);
  result.listed = places.listed;
  result.mapped = places.mapped;
  label_unreachable_blocks(result, is_placed, sink);
  if (exceptions) {
    result.exceptions = exceptions->finish(context.out.new_label(), kept);
    sink.label(result.exceptions.end);
  }
  sink.finish(result);
}

}  // namespace

bool EmitContext::is_preemptible(const Operand& operand) const {
  if (operand.kind == Operand::Kind::Edge) return false;
  const SymbolId id(operand.index);
  return info.module.is_global(id) ? !info.module[id].dso_local : info.local(id).kind == LocalSymbol::Kind::External;
}

void EmitContext::print_name(const Operand& operand, std::string& text) const {
  if (operand.kind == Operand::Kind::Edge) return print_label(label(operand), text);
  names_->print(info, SymbolId(operand.index), text);
}

void EmitContext::print_label(Label label, std::string& text) const {
  SymbolNames::print_block(info.symbol, label.index, text);
}

EmittedFunction emit_function(const MachineFunction& function, const SymbolNames& names, Syntax syntax, Arena& kept,
                              outline::Vocabulary* vocabulary) {
  const FunctionInfo& info = function.info;
  EmittedFunction result{.symbol = info.symbol,
                         .align = function_align(info),
                         .marks = info.notes().marks,
                         .is_compact = is_compact(info),
                         .is_execute_only = (info.features & info.target.emit->facts.execute_only) != 0,
                         .is_secure_entry = info.policy.entrance == Entrance::NonSecureCall,
                         .runs_code_on_stack = info.notes().runs_code_on_stack,
                         .has_unwind_entry = needs_unwind_entry(info.global),
                         .signs_with_second_key = info.policy.hardening.signs_with_second_key,
                         .locals = keep_locals(function, kept),
                         .labels = kept.copy<BlockLabel>(info.labels),
                         .numbered_labels = kept.copy<BlockLabel>(info.numbered_labels),
                         .forbidden_calls = kept.copy<ForbiddenCall>(info.notes().forbidden_calls),
                         .frame_bytes = function.frame_bytes,
                         .has_dynamic_stack = info.frame().has_dynamic_stack,
                         .frame_limit = info.policy.frame_limit};
  result.preface = make_preface(info, result.align, kept);
  if (info.notes().marks->entry_count)
    for (const BlockId id : function.order)
      result.most_frequency = std::max(result.most_frequency, function.blocks[id].frequency);
  if (result.has_unwind_entry) result.unwind_summary = info.target.emit->unwinding().summarise(function, kept);
  EmitContext context(function, names);
  if (info.debug != nullptr) {
    debug::FunctionDebug& described = debug::describe_function(function, kept);
    described.first_label = context.out.new_labels(described.is_wanted.size()).index;
    result.debug = &described;
  }
  const auto emit = [&](auto sink) {
    if (vocabulary == nullptr || !info.min_size || !outline::may_outline_from(info))
      return emit_blocks(context, std::move(sink), kept, result);
    emit_blocks(context, Drafting(std::move(sink), function, *vocabulary, kept), kept, result);
  };
  if (syntax == Syntax::Bytes) {
    emit(ByteSink(context, kept));
  } else {
    const u32 reach = info.target.emit->facts.text_branch_reach;
    context.is_long = reach != 0 && most_bytes(context) >= reach;
    emit(TextSink(context, names, kept));
  }
  return result;
}

u32 prefix_bytes(const Module& module, const EmittedFunction& function) {
  return module[function.symbol].initializer.bytes.size() + function.preface.bytes.size();
}

void relax_function(const Fragments& stream, const Module& module, const EmitHooks& hooks, Arena& scratch, Arena& kept,
                    EmittedFunction& function) {
  function.code = object::relax(stream, hooks.architecture(), hooks.unwinding().facts.encode_step,
                                prefix_bytes(module, function), scratch, kept);
  function.align = std::max(function.align, function.code.align);
  const auto is_table = [](const LocalSymbol& local) { return local.kind == LocalSymbol::Kind::JumpTable; };
  const bool needs_labels = function.debug != nullptr || !function.labels.empty() || !function.listed.empty() ||
                            !function.mapped.empty() || !function.exceptions.is_empty() ||
                            std::ranges::any_of(function.locals, is_table);
  function.code.labels = kept.copy(needs_labels ? function.code.labels : std::span<const u32>());
}

}  // namespace tessera
