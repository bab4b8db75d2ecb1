// The work is done on emitted code, so nothing is compiled twice, and no function's machine code has to be kept.
//
// Code only shrinks, so whatever was in reach stays so. Only instructions are cut out: the labels and unwind steps
// among them stay. A call stands where the last of them stood, so that its return address has the same line, variables
// and landing pad as before. A jump to a shared exit stands where the first did, and that exit has no unwind entry.
#include "finish/outline/outline.h"

#include <algorithm>

#include "finish/outline/repeats.h"
#include "finish/unwind/format.h"
#include "support/error.h"

namespace tessera::outline {
namespace {

// An empty function with the host's features, in which single instructions are encoded or printed.
struct Bench {
  Bench(const EmittedModule& emitted, const Target& target, const EmittedFunction& host, Arena& arena)
      : info(arena, emitted.module, host.symbol, target, emitted.options, *host.draft->policy),
        function(info),
        context(function, emitted.names),
        is_text(emitted.syntax == Syntax::Text) {}

  Inst to_routine(Opcode opcode, std::string_view name) {
    return function.make(opcode, {Operand::symbol(info.add_local({.name = name}))});
  }
  void put(const Inst& inst) {
    if (!is_text) return info.target.emit->encode(context, inst);
    info.target.emit->print(context, inst, text += '\t');
    text += '\n';
    for (const Operand& operand : inst.operands())
      if (operand.kind == Operand::Kind::Symbol) mentioned.push_back(SymbolId(operand.index));
  }
  u8 bytes_of(const Inst& inst) {
    const size_t before = context.out.data().size();
    info.target.emit->encode(context, inst);
    return context.out.data().size() - before;
  }

  FunctionInfo info;
  MachineFunction function;
  EmitContext context;
  bool is_text;
  std::string text;
  Vec<SymbolId> mentioned{info.arena};
};

class Outliner {
 public:
  Outliner(const EmittedModule& emitted, const Target& target, const Vocabulary& vocabulary, Arena& kept)
      : emitted_(emitted),
        target_(target),
        facts_(emitted.hooks.outlining()->facts),
        vocabulary_(vocabulary),
        kept_(kept),
        made_(kept) {}

  std::span<EmittedFunction> run() {
    spell();
    for (const Repeat& repeat : choose_repeats(text_, words_.size())) {
      for (const u32 start : repeat.starts) cuts_.push_back({start, repeat.length, made_.size()});
      add_function(repeat);
      scratch_.reset();
    }
    std::ranges::sort(cuts_, {}, &Cut::start);
    std::span<const Cut> rest = cuts_;
    for (const Host& host : hosts_) {
      const size_t end = host.start + host.function->draft->pieces.size();
      const size_t count = std::ranges::lower_bound(rest, end, {}, &Cut::start) - rest.begin();
      finish(host, rest.first(count));
      rest = rest.subspan(count);
      scratch_.reset();
    }
    return made_;
  }

 private:
  struct Host {
    EmittedFunction* function;
    u32 start;  // in the text
  };
  struct Cut {
    u32 start;
    u32 length;
    u32 callee;
  };

  void spell() {
    std::vector<u32> numbers(vocabulary_.words().size());
    words_.push_back(vocabulary_.words().data());
    for (EmittedFunction& function : emitted_.functions) {
      if (function.draft == nullptr) continue;
      Bench bench(emitted_, target_, function, scratch_);
      const u8 call_bytes = bench.bytes_of(bench.to_routine(facts_.call, "_"));
      const u8 return_bytes = bench.bytes_of({.opcode = facts_.ret});
      text_.push_back({});
      hosts_.push_back({&function, static_cast<u32>(text_.size())});
      for (const Piece& piece : function.draft->pieces) {
        const Word& word = vocabulary_.words()[piece.word];
        if (piece.word != 0 && numbers[piece.word] == 0) {
          numbers[piece.word] = words_.size();
          words_.push_back(&word);
        }
        text_.push_back(
            {numbers[piece.word], word.role, word.bytes, call_bytes, return_bytes, piece.may_call, piece.may_jump});
      }
      scratch_.reset();
    }
  }

  std::string_view new_name() {
    std::string name;
    do name = fmt::format("OUTLINED_FUNCTION_{}", next_number_++);
    while (emitted_.names.find(name));
    return kept_.copy(name);
  }

  void add_function(const Repeat& repeat) {
    const EmittedFunction& host = *std::ranges::upper_bound(hosts_, repeat.starts[0], {}, &Host::start)[-1].function;
    const std::span<const Letter> letters = std::span(text_).subspan(repeat.starts[0], repeat.length);
    const Role ending = letters.back().role;
    Bench bench(emitted_, target_, host, scratch_);
    EmittedFunction made{.symbol = host.symbol,
                         .own_name = new_name(),
                         .align = host.is_compact ? 2 : u32{1} << emitted_.hooks.facts.least_function_align_log2,
                         .is_compact = host.is_compact,
                         .is_execute_only = host.is_execute_only,
                         .has_unwind_entry = host.has_unwind_entry && ending != Role::Exit};
    if (made.has_unwind_entry && bench.is_text)
      emitted_.hooks.unwinding().print_start(bench.info, emitted_.names, bench.text);
    if (host.is_compact) bench.context.out.content(Content::CompactCode);
    for (const Letter& letter : letters) {
      const Inst& shared = words_[letter.word]->inst;
      Inst inst = bench.function.make(letter.role == Role::Call ? facts_.jump : shared.opcode, shared.operands());
      inst.flags = shared.flags;
      for (Operand& operand : inst.operands())
        if (operand.kind == Operand::Kind::Symbol && !emitted_.module.is_global(SymbolId(operand.index)))
          operand.index =
              bench.info.add_local(vocabulary_.routines()[operand.index - emitted_.module.globals.size()]).index;
      bench.put(inst);
    }
    if (ending == Role::Plain) bench.put({.opcode = facts_.ret});
    if (made.has_unwind_entry && bench.is_text)
      emitted_.hooks.unwinding().print_end(bench.info, emitted_.names, made, bench.text);
    keep(bench, made);
    made_.push_back(made);
  }

  void keep(const Bench& bench, EmittedFunction& function) {
    function.locals = kept_.copy<LocalSymbol>(bench.info.locals);
    if (!bench.is_text)
      return relax_function(bench.context.out, emitted_.module, emitted_.hooks, scratch_, kept_, function);
    function.text = kept_.copy(bench.text);
    function.mentioned = kept_.copy<SymbolId>(bench.mentioned);
  }

  // In text, the debugger's labels are offsets, and move with what they follow.
  void finish(const Host& host, std::span<const Cut> cuts) {
    EmittedFunction& function = *host.function;
    const Draft& draft = *function.draft;
    Bench bench(emitted_, target_, function, scratch_);
    bench.info.locals.append(function.locals);
    bench.mentioned.append(function.mentioned);
    if (!bench.is_text) bench.context.out.new_labels(draft.stream->label_count());
    const std::span<u32> labels = kept_.copy(function.code.labels);
    u32* next_label = labels.data();
    Fragments::Position copied;
    const auto copy_to = [&](Fragments::Position end) {
      if (!bench.is_text) return bench.context.out.append(*draft.stream, copied, end);
      for (; next_label != labels.data() + labels.size() && *next_label <= end.byte; ++next_label)
        *next_label += bench.text.size() - copied.byte;
      bench.text += function.text.substr(copied.byte, end.byte - copied.byte);
    };
    for (const Cut& cut : cuts) {
      const bool jumps = text_[cut.start + cut.length - 1].role == Role::Exit;
      for (u32 i = 0; i < cut.length; ++i) {
        const Piece& piece = draft.pieces[cut.start - host.start + i];
        copy_to(piece.begin);
        copied = piece.end;
        if (i == (jumps ? 0 : cut.length - 1))
          bench.put(bench.to_routine(jumps ? facts_.jump : facts_.call, made_[cut.callee].own_name));
      }
    }
    copy_to(bench.is_text ? Fragments::Position{static_cast<u32>(function.text.size())} : draft.stream->position());
    function.code.labels = labels;
    keep(bench, function);
  }

  const EmittedModule& emitted_;
  const Target& target_;
  const Hooks::Facts& facts_;
  const Vocabulary& vocabulary_;
  Arena& kept_;
  Arena scratch_;
  std::vector<Letter> text_;
  std::vector<const Word*> words_;  // by the number in a letter
  std::vector<Host> hosts_;
  std::vector<Cut> cuts_;
  Vec<EmittedFunction> made_;
  u32 next_number_ = 0;
};

}  // namespace

std::span<EmittedFunction> finish_drafts(const EmittedModule& emitted, const Target& target,
                                         const Vocabulary& vocabulary, Arena& kept) {
  const auto is_draft = [](const EmittedFunction& function) { return function.draft != nullptr; };
  if (std::ranges::none_of(emitted.functions, is_draft)) return {};
  return Outliner(emitted, target, vocabulary, kept).run();
}

}  // namespace tessera::outline
