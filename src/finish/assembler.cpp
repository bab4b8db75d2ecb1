#include "finish/assembler.h"

#include <elf.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "object/assembly_writer.h"
#include "object/elf_reader.h"
#include "support/error.h"
#include "support/files.h"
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

Assembled run_assembler(std::string_view text, const EmitHooks& hooks) {
  const TemporaryDirectory directory;
  const std::string source = directory.file("module.s"), image = directory.file("module.o"),
                    messages = directory.file("messages");
  write_file(source, text);
  // A host whose own assembler is the right one often has it only under the short name.
  const bool is_host = hooks.architecture().facts.elf_machine == kHostMachine && kHostMachine != EM_NONE;
  for (const std::string_view program : {hooks.facts.assembler, std::string_view("as")}) {
    if (program == "as" && !is_host)
      unsupported("this module's inline assembly needs GNU as, but '{}' is not on the PATH", hooks.facts.assembler);
    const std::optional<int> status = run_program({std::string(program), "-o", image}, source, messages);
    if (!status) continue;
    return {*status == 0 ? std::optional(std::string(InputFile(image).bytes())) : std::nullopt,
            std::string(InputFile(messages).bytes())};
  }
  unsupported("this module's inline assembly needs GNU as, but neither '{}' nor 'as' is on the PATH",
              hooks.facts.assembler);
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
  bool assemble() {
    if (numbers_.size() > kMaxSections) return false;
    Assembled assembled = run_assembler(source_, emitted_.hooks.for_statements());
    if (!assembled.image || !assembled.messages.empty()) return false;
    image_ = std::move(*assembled.image);
    contents_ = object::read_elf(image_, emitted_.hooks.for_statements().architecture());
    for (u32 i = 0; i < contents_.sections.size(); ++i)
      if (contents_.sections[i].name.starts_with(kSectionPrefix)) sections_.push_back(i);
    const Architecture::Facts& facts = emitted_.hooks.architecture().facts;
    return sections_.size() == numbers_.size() && std::ranges::none_of(contents_.symbols, [&](const auto& symbol) {
             const bool is_marker =
                 !symbol.name.empty() && (symbol.name == facts.markers[0] || symbol.name == facts.markers[1]);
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
    relax_function(stream, emitted_.module, emitted_.hooks.architecture(), scratch, kept, function);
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

// Rewrites the assembler's messages, which name lines of a text that nobody sees, to name functions.
class MessageLocator {
 public:
  MessageLocator(const object::ObjectFile& file, const object::AssemblyText& source) : file_(file), source_(source) {
    for (size_t start = 0; start < source.text.size(); start = source.text.find('\n', start) + 1)
      line_starts_.push_back(start);
  }

  std::vector<std::string> locate_all(std::string_view messages) const {
    constexpr size_t kMaxMessages = 20;
    std::vector<std::string> located;
    while (!messages.empty() && located.size() < kMaxMessages) {
      const std::string_view message = messages.substr(0, messages.find('\n'));
      messages.remove_prefix(std::min(message.size() + 1, messages.size()));
      if (!message.ends_with("Assembler messages:")) located.push_back(locate(message));
    }
    return located;
  }

 private:
  // A message that has a place reads "FILE:LINE: Error: ...".
  std::string locate(std::string_view message) const {
    const std::string_view after_file = message.substr(message.find(':') + 1);
    size_t line = 0;
    const char* rest = std::from_chars(after_file.begin(), after_file.end(), line).ptr;
    if (line == 0 || line > line_starts_.size()) return fmt::format("the assembler says: {}", message);
    const size_t offset = line_starts_[line - 1];
    std::string_view text = std::string_view(source_.text).substr(offset);
    text = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    return fmt::format("{}: the assembler says of \"{}\"{}", owner(offset), text,
                       std::string_view(rest, after_file.end()));
  }

  std::string owner(size_t offset) const {
    const auto next = std::ranges::upper_bound(source_.atom_starts, offset);
    if (next == source_.atom_starts.begin()) return "in module-level assembly";
    const object::Atom& atom = file_.atoms[next - source_.atom_starts.begin() - 1];
    if (!atom.symbol) return fmt::format("in section '{}'", file_[atom.section].name);
    const object::Symbol& symbol = file_[atom.symbol];
    return fmt::format("in {} '{}'", symbol.kind == object::Symbol::Kind::Function ? "function" : "global",
                       symbol.name);
  }

  const object::ObjectFile& file_;
  const object::AssemblyText& source_;
  std::vector<size_t> line_starts_;
};

}  // namespace

bool assemble_statements(const EmittedModule& emitted, Arena& kept) {
  if (std::ranges::any_of(emitted.functions, &EmittedFunction::needs_text)) return false;
  StatementBatch batch(emitted);
  if (batch.empty()) return true;
  if (!batch.assemble()) return false;
  Arena scratch;
  for (EmittedFunction& function : emitted.functions) {
    if (function.pending != nullptr && !batch.splice(function, scratch, kept)) return false;
    scratch.reset();
  }
  return true;
}

std::string assemble_module(const object::ObjectFile& file, const EmitHooks& hooks,
                            std::vector<std::string>& warnings) {
  const object::AssemblyText source = object::write_assembly(file);
  Assembled assembled = run_assembler(source.text, hooks);
  std::vector<std::string> messages;
  if (!assembled.messages.empty()) messages = MessageLocator(file, source).locate_all(assembled.messages);
  if (!assembled.image) {
    std::string report = messages.empty() ? "the assembler failed" : "";
    for (const std::string& message : messages) report.append(report.empty() ? "" : "\n").append(message);
    throw Error(report);
  }
  if (!hooks.architecture().facts.is_coff) object::check_elf_machine(*assembled.image, hooks.architecture());
  warnings.insert(warnings.end(), messages.begin(), messages.end());
  return std::move(*assembled.image);
}

}  // namespace tessera
