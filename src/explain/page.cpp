#include "explain/page.h"

#include <map>
#include <set>

#include "explain/page_parts.h"
#include "machine/rule_texts.h"
#include "machine/target.h"
#include "support/error.h"
#include "support/process.h"

namespace tessera::explain {
namespace {

constexpr size_t kMostDrawn = 400;  // dot's time grows much faster than the graph
constexpr size_t kLongestLabel = 60;
constexpr std::string_view kKindNames[] = {"graph", "tiled", "code"};
constexpr std::string_view kColours[] = {"#ffd6a5", "#caffbf", "#9bf6ff", "#bdb2ff", "#ffc6ff", "#ffadad", "#a0c4ff"};

// For HTML, and for dot, which reads the same entities.
std::string escaped(std::string_view text) {
  std::string out;
  for (const char each : text) {
    const bool is_markup = std::string_view("<>&\"'\\").find(each) != std::string_view::npos;
    out += is_markup ? fmt::format("&#{};", int{each}) : std::string(1, each == '\t' ? ' ' : each);
  }
  return out;
}

// dot takes only UTF-8, and gives a backslash a meaning even as an entity.
std::string label_of(std::string_view text) {
  text.remove_prefix(text.find_first_not_of(' '));
  std::string plain;
  for (const char each : text.substr(0, kLongestLabel))
    plain.append(each == '\\' ? 2 : 1, each >= ' ' && each <= '~' ? each : '?');
  return escaped(plain) + (text.size() > kLongestLabel ? "..." : "");
}

class PageWriter {
 public:
  std::string write(std::string_view title, std::span<const Account> accounts, const Target& target) {
    out_ = fmt::format("<!doctype html>\n<meta charset=utf-8>\n<title>{}</title>\n<style>{}</style>\n", escaped(title),
                       kStyle);
    out_ += "<header><select aria-label=Function>";
    for (const Account& account : accounts) out_ += fmt::format("<option>{}</option>", escaped(account.name));
    out_ += "</select><nav></nav></header>\n";
    for (const Account& account : accounts) write_function(account);
    out_ += "<footer></footer>\n";
    const std::string texts = unpack_rule_texts(target.rule_texts);
    const char* text = texts.c_str();
    for (u16 number = 1; const auto& [rule, opcode] : causes_) {
      for (; number < rule; ++number) text += std::string_view(text).size() + 1;
      out_ += fmt::format("<pre hidden id=r{}-{}><b>{}</b> {}</pre>\n", rule, opcode, target.inst_name(opcode),
                          escaped(text));
    }
    for (const auto& [note, number] : notes_)
      out_ += fmt::format("<pre hidden id=n{}>{}</pre>\n", number, escaped(note));
    return out_ + fmt::format("<script>{}</script>\n", kScript);
  }

 private:
  // What the script knows of a line.
  std::string classes(const Line& line) {
    const Links& links = line.links;
    std::string names = links.is_spill ? "item spill" : "item";
    for (const u32 value : links.values) names += fmt::format(" v{}", value);
    for (const NodeId tile : links.tiles) names += fmt::format(" t{}", tile.index);
    for (const auto& [rule, opcode] : links.causes) names += fmt::format(" r{}-{}", rule, opcode);
    causes_.insert(links.causes.begin(), links.causes.end());
    if (!links.note.empty()) names += fmt::format(" n{}", notes_.try_emplace(links.note, notes_.size()).first->second);
    return names;
  }

  std::string_view colour(const Line& line) {
    const bool is_argument = line.links.values.empty() && line.links.causes.empty();
    if (line.links.tiles.empty() || is_argument) return "white";
    return kColours[tiles_.try_emplace(line.links.tiles.front(), tiles_.size()).first->second % std::size(kColours)];
  }

  void write_function(const Account& account) {
    tiles_.clear();
    out_ += "<main hidden>\n";
    for (const Column& column : account.columns) {
      out_ +=
          fmt::format("<section class={}><h2>{}</h2>\n", kKindNames[static_cast<size_t>(column.kind)], column.title);
      for (const Line& line : column.lines)
        out_ += fmt::format("<p class='{}' style='border-color:{}'>{}</p>\n", classes(line), colour(line),
                            escaped(line.text));
      out_ += "</section>\n";
      if (column.kind == Column::Kind::Tiled)
        out_ += fmt::format("<section class='tiled picture'><h2>tiles</h2>{}</section>\n", picture(account));
    }
    out_ += "</main>\n";
  }

  std::string picture(const Account& account) {
    if (account.graph.size() > kMostDrawn) return fmt::format("A graph of over {} nodes is not drawn.", kMostDrawn);
    std::string dot =
        "digraph \"\" { ranksep=.22 nodesep=.1 pack=4 packmode=array_u1 edge [arrowsize=.5]\n"
        "node [shape=box style=filled fontname=monospace fontsize=9 height=.2 margin=\".06,.03\"]\n";
    for (size_t i = 0; const Box& box : account.graph) {
      dot += fmt::format("{} [label=\"{}\" class=\"{}\" fillcolor=\"{}\"]\n", i, label_of(box.line.text),
                         classes(box.line), colour(box.line));
      for (const u32 operand : box.operands) dot += fmt::format("{} -> {}\n", operand, i);
      ++i;
    }
    const std::optional<Captured> drawn = capture_program({"dot", "-Tsvg", "-o", kCapturedFile}, dot + "}\n");
    if (!drawn) fail("-explain needs Graphviz's dot on the PATH");
    const size_t start = drawn->written.find("<svg");
    if (drawn->status != 0 || start == std::string::npos)
      fail("dot cannot draw '{}': {}", account.name, drawn->printed);
    return drawn->written.substr(start);
  }

  std::string out_;
  std::set<Cause> causes_;
  std::map<std::string, size_t> notes_;
  std::map<NodeId, size_t> tiles_;  // numbered in order, so that neighbours differ in colour
};

}  // namespace

std::string write_page(std::string_view title, std::span<const Account> accounts, const Target& target) {
  return PageWriter().write(title, accounts, target);
}

}  // namespace tessera::explain
