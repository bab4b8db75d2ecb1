#include "finish/asm/assembler.h"

#include <elf.h>

#include <algorithm>
#include <optional>

#include "finish/asm/assembler_messages.h"
#include "finish/format/format.h"
#include "object/assembly_writer.h"
#include "object/elf/reader.h"
#include "support/error.h"
#include "support/host_machine.h"
#include "support/process.h"

namespace tessera {
namespace {

using object::ElfContents;

constexpr std::string_view kSectionPrefix = ".text.statement";
constexpr size_t kMaxSections = 30000;  // with their relocations, they need no extended numbering

struct Assembled {
  std::optional<std::string> image;
  std::string messages;
};

Assembled run_assembler(std::string_view text, const EmitHooks& hooks, AssemblerArguments arguments) {
  std::vector<std::string> command = {std::string(hooks.facts.assembler), "-o", kCapturedFile};
  command.insert(command.end(), arguments.begin(), arguments.end());
  std::optional<Captured> run = capture_program(command, text);
  // A host whose own assembler is the right one often has it only under the short name.
  const bool is_host = hooks.architecture().facts.elf_machine == kHostMachine && kHostMachine != EM_NONE;
  command[0] = "as";
  if (!run && is_host) run = capture_program(command, text);
  if (!run)
    unsupported("this module's inline assembly is not supported without GNU as, and '{}' is not on the PATH",
                hooks.facts.assembler);
  // The status may be unknown, but an assembler writes the file's header last, and only if all is well.
  const bool has_header = run->written.size() >= 4 && run->written.compare(0, 4, std::string(4, '\0')) != 0;
  const bool succeeded = run->status == 0 && has_header && !has_assembler_error(run->printed);
  return {succeeded ? std::optional(std::move(run->written)) : std::nullopt, std::move(run->printed)};
}

// The statements of a module, each distinct text in a section of its own.
class StatementBatch {
 public:
  explicit StatementBatch(const EmittedModule& emitted)
      : emitted_(emitted),
        source_(fmt::format("{}\n", emitted.hooks.preamble(emitted.module, emitted.options, emitted.features))) {
    for (const EmittedFunction& function : emitted.functions) {
      if (function.pending == nullptr) continue;
      for (const PendingStatement& statement : function.pending->statements) {
        const u32 number = numbers_.size();
        if (numbers_.try_emplace(statement.text, number).second)
          source_ += fmt::format(".section {}{},\"ax\"\n\t{}\n", kSectionPrefix, number, statement.text);
      }
    }
  }

  bool empty() const { return numbers_.empty(); }

  // Returns false unless every statement stands alone: no label shared, and no padding that depends on its place.
  bool assemble(AssemblerArguments arguments) {
    if (numbers_.size() > kMaxSections) return false;
    Assembled assembled = run_assembler(source_, emitted_.hooks.for_statements(), arguments);
    if (!assembled.image || !assembled.messages.empty()) return false;
    image_ = std::move(*assembled.image);
    contents_ = object::read_elf(image_, emitted_.hooks.for_statements().architecture());
    for (u32 i = 0; i < contents_.sections.size(); ++i)
      if (contents_.sections[i].name.starts_with(kSectionPrefix)) sections_.push_back(i);
    const Architecture::Facts& facts = emitted_.hooks.architecture().facts;
    return sections_.size() == numbers_.size() && std::ranges::none_of(contents_.symbols, [&](const auto& symbol) {
             const bool is_marker = !facts.markers[0].empty() &&
                                    (symbol.name.starts_with(facts.markers[0]) || symbol.name == facts.markers[1]);
             return symbol.kind == ElfContents::Symbol::Kind::Defined && !is_marker;
           });
  }

  bool splice(EmittedFunction& function, Arena& scratch, Arena& kept) const {
    const Fragments& original = function.pending->stream;
    Fragments stream(scratch, original.label_count());
    Vec<LocalSymbol> locals(kept);
    locals.append(function.locals);
    Fragments::Position copied;
    for (const PendingStatement& statement : function.pending->statements) {
      stream.append(original, copied, statement.position);
      copied = statement.position;
      const u64 align = function.is_compact ? 2 : 1U << emitted_.hooks.facts.least_function_align_log2;
      if (contents_.sections[sections_[numbers_.at(statement.text)]].align > align ||
          !insert(statement, stream, locals, kept))
        return false;
    }
    stream.append(original, copied, original.position());
    function.locals = locals;
    relax_function(stream, emitted_.module, emitted_.hooks, scratch, kept, function);
    return true;
  }

 private:
  bool insert(const PendingStatement& statement, Fragments& stream, Vec<LocalSymbol>& locals, Arena& kept) const {
    const u32 number = sections_[numbers_.at(statement.text)];
    const ElfContents::Section& section = contents_.sections[number];
    const Label start = stream.new_label();
    stream.bind(start);
    size_t copied = 0;
    for (const ElfContents::Reloc& reloc : section.relocs) {
      const ElfContents::Symbol& symbol = contents_.symbols[reloc.symbol];
      const bool is_own = symbol.kind == ElfContents::Symbol::Kind::Section && symbol.section == number;
      const std::optional<Referent> referent =
          is_own ? Referent::label(start) : resolve(symbol, statement, locals, kept);
      if (!referent) return false;
      stream.bytes(section.bytes.subspan(copied, reloc.offset - copied));
      stream.fixup(reloc.type, *referent, reloc.addend);
      copied = reloc.offset;
    }
    stream.bytes(section.bytes.subspan(copied));
    return true;
  }

  std::optional<Referent> resolve(const ElfContents::Symbol& symbol, const PendingStatement& statement,
                                  Vec<LocalSymbol>& locals, Arena& kept) const {
    if (symbol.kind == ElfContents::Symbol::Kind::Section || symbol.name.empty()) return std::nullopt;
    for (const PendingStatement::Name& name : statement.names)
      if (name.text == symbol.name) return name.referent;
    if (const SymbolId global = emitted_.names.find(symbol.name)) return Referent::symbol(global.index);
    if (symbol.name.starts_with(".L") || symbol.is_thread_local) return std::nullopt;
    locals.push_back({.kind = LocalSymbol::Kind::External, .name = kept.copy(symbol.name)});
    return Referent::symbol(emitted_.module.globals.size() + locals.size() - 1);
  }

  const EmittedModule& emitted_;
  tsl::robin_map<std::string_view, u32> numbers_;
  std::string source_;
  std::string image_;
  ElfContents contents_;
  std::vector<u32> sections_;  // by a statement's number
};

}  // namespace

bool assemble_statements(const EmittedModule& emitted, AssemblerArguments arguments, Arena& kept) {
  if (std::ranges::any_of(emitted.functions, &EmittedFunction::needs_text)) return false;
  StatementBatch batch(emitted);
  if (batch.empty()) return true;
  if (!batch.assemble(arguments)) return false;
  Arena scratch;
  for (EmittedFunction& function : emitted.functions) {
    if (function.pending != nullptr && !batch.splice(function, scratch, kept)) return false;
    scratch.reset();
  }
  return true;
}

std::string assemble_module(const EmittedModule& emitted, const object::ObjectFile& file, AssemblerArguments arguments,
                            std::vector<Diagnostic>& diagnostics) {
  const ObjectFormat& format = emitted.hooks.format();
  std::vector<std::string> all(arguments.begin(), arguments.end());
  format.add_assembler_arguments(file, all);
  const object::AssemblyText source = format.write_text(file);
  Assembled assembled = run_assembler(source.text, emitted.hooks, all);
  locate_assembler_messages(assembled.messages, !assembled.image, emitted, file, source, diagnostics);
  if (!assembled.image) return {};
  format.check_assembled(*assembled.image, emitted.hooks.architecture());
  return std::move(*assembled.image);
}

}  // namespace tessera
