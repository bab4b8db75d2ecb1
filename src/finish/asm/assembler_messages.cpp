#include "finish/asm/assembler_messages.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace tessera {
namespace {

constexpr size_t kMaxMessages = 20;
constexpr std::string_view kOwnText = "{standard input}:";

class MessageLocator {
 public:
  MessageLocator(const EmittedModule& emitted, const object::ObjectFile& file, const object::AssemblyText& source)
      : emitted_(emitted), file_(file), source_(source), text_(source.text) {
    for (size_t start = 0; start < text_.size(); start = text_.find('\n', start) + 1) line_starts_.push_back(start);
  }

  // A message that has a place reads "FILE:LINE: Error: ...".
  Diagnostic locate(std::string_view message) const {
    Diagnostic found{.kind = Diagnostic::Kind::Assembly, .text = fmt::format("the assembler says: {}", message)};
    if (!message.starts_with(kOwnText)) return found;
    size_t line = 0;
    const char* rest = std::from_chars(message.begin() + kOwnText.size(), message.end(), line).ptr;
    if (line == 0 || line > line_starts_.size()) return found;
    const size_t offset = line_starts_[line - 1];
    std::string_view text = text_.substr(offset, text_.find('\n', offset) - offset);
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    found.text = fmt::format("the assembler says of \"{}\"{}", text, std::string_view(rest, message.end()));
    add_owner(offset, found);
    return found;
  }

 private:
  void add_owner(size_t offset, Diagnostic& found) const {
    const auto next = std::ranges::upper_bound(source_.atom_starts, offset);
    const auto within = [&](std::string_view owner) { found.text = fmt::format("in {}: {}", owner, found.text); };
    if (next == source_.atom_starts.begin()) return within("module-level assembly");
    const object::Atom& atom = file_.atoms[next - source_.atom_starts.begin() - 1];
    if (!atom.symbol) return within(fmt::format("section '{}'", file_[atom.section].name));
    const auto function = std::ranges::find(emitted_.functions, SymbolId(atom.symbol.index), &EmittedFunction::symbol);
    if (function == emitted_.functions.end()) return within(fmt::format("global '{}'", file_[atom.symbol].name));
    const std::string& name = emitted_.module[function->symbol].name;
    found.function = name.empty() ? file_[atom.symbol].name : name;
    add_statement(*function, text_.substr(next[-1], offset - next[-1]), found);
  }

  // `before` is the function's text up to the line. The latest statement counts, since it may cause errors after
  // itself.
  void add_statement(const EmittedFunction& function, std::string_view before, Diagnostic& found) const {
    const std::string mark = fmt::format("\n\t{}{}", emitted_.hooks.facts.comment, kStatementMark);
    const size_t at = before.rfind(mark);
    if (at == std::string_view::npos) return;
    before.remove_prefix(at + mark.size());
    size_t number = function.statements.size();
    std::from_chars(before.begin(), before.end(), number);
    if (number >= function.statements.size()) return;
    const CallNotes& notes = function.statements[number];
    const size_t line = std::ranges::count(before, '\n') - 1;
    found.position = notes.position;
    if (!notes.sources.empty()) found.source = notes.sources[line < notes.sources.size() ? line : 0];
  }

  const EmittedModule& emitted_;
  const object::ObjectFile& file_;
  const object::AssemblyText& source_;
  std::string_view text_;
  std::vector<size_t> line_starts_;
};

}  // namespace

bool has_assembler_error(std::string_view messages) {
  return messages.find(": Error: ") != std::string_view::npos ||
         messages.find("Fatal error: ") != std::string_view::npos;
}

void locate_assembler_messages(std::string_view messages, bool failed, const EmittedModule& emitted,
                               const object::ObjectFile& file, const object::AssemblyText& source,
                               std::vector<Diagnostic>& diagnostics) {
  if (messages.empty() && !failed) return;
  const MessageLocator locator(emitted, file, source);
  const size_t first = diagnostics.size();
  bool has_error = false;
  while (!messages.empty() && diagnostics.size() < first + kMaxMessages) {
    const std::string_view message = messages.substr(0, messages.find('\n'));
    messages.remove_prefix(std::min(message.size() + 1, messages.size()));
    if (message.ends_with("Assembler messages:")) continue;
    diagnostics.push_back(locator.locate(message));
    has_error |= diagnostics.back().is_error = failed && message.find(": Warning: ") == std::string_view::npos;
  }
  if (failed && !has_error)
    diagnostics.push_back({.kind = Diagnostic::Kind::Assembly, .is_error = true, .text = "the assembler failed"});
}

}  // namespace tessera
