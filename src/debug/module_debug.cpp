// The entries that say where things are: functions, their scopes, variables and calls, and global variables.
#include "debug/module_debug.h"

#include <algorithm>
#include <memory>

#include "debug/declarations.h"
#include "debug/expression.h"
#include "debug/lists.h"
#include "debug/split.h"

namespace tessera::debug {
namespace {

using Kind = DebugNode::Kind;

constexpr u64 kInlined = 1;
constexpr char kCfa[] = {static_cast<char>(op::kCfa), 0};

class UnitWriter {
 public:
  UnitWriter(const Module& module, const DebugNode& unit, bool is_text, object::ObjectFile& file)
      : module_(module),
        unit_(unit),
        version_(dwarf_version(module)),
        is_text_(is_text),
        file_(file),
        split_(file.split_debug.name.empty() ? nullptr : std::make_unique<Split>(file, version_, is_text)),
        tree_(file, version_, split_.get()),
        lines_(file, unit[Link::File], version_),
        declarations_(tree_, lines_),
        ranges_(file, version_, false, version_ >= 5 ? split_.get() : nullptr),
        locations_(file, version_, true, split_.get()),
        bodies_(module.globals.size()),
        declared_(module.globals.size()) {}

  void run(std::span<const PlacedFunction> functions, std::span<const object::SymbolId> symbols) {
    add_globals(symbols);
    for (const DebugNode* unit : module_.debug.units)
      for (const Link list : {Link::Enumerations, Link::Elements, Link::Imports})
        for (const DebugField& item : (*unit)[list].items()) declarations_.entry(*item.node);
    find_abstract(functions);
    for (const PlacedFunction& function : functions)
      bodies_[function.global.index] =
          &instance(*function.debug->subprogram, uses_[function.debug->subprogram] > 1 ? &tree_.unit : nullptr);
    for (const PlacedFunction& function : functions) add_function(function);
    describe_unit();
    split_ ? write_split_units() : write_whole_unit();
    lines_.finish(is_text_);
    ranges_.finish();
    locations_.finish();
  }

 private:
  void describe_unit() {
    Entry& unit = tree_.unit;
    tree_.text(unit, Attribute::Producer, unit_[Link::Producer].text());
    tree_.number(unit, Attribute::Language, unit_[Number::Language], Form::Data2);
    tree_.text(unit, Attribute::Name, unit_[Link::File][Link::Name].text());
  }

  // What a skeleton says in the place of its split unit.
  void locate_unit(EntryTree& tree, ListSection& ranges) {
    tree.text(tree.unit, Attribute::Directory, unit_[Link::File][Link::Directory].text());
    tree.address(tree.unit, Attribute::LineTable, lines_.start(), Form::SectionOffset);
    if (extents_.empty()) return;
    tree.number(tree.unit, Attribute::LowPc, 0, Form::Address);
    ranges.start(tree, tree.unit, {});
    for (const auto& [begin, end] : extents_) ranges.add(begin, end);
    ranges.end();
  }

  void write_whole_unit() {
    locate_unit(tree_, ranges_);
    tree_.write();
  }

  // In DWARF 4 all lists of ranges stay with the skeleton.
  void write_split_units() {
    const bool is_gnu = version_ < 5;
    EntryTree skeleton(file_, version_);
    for (EntryTree* tree : {&tree_, &skeleton})
      tree->text(tree->unit, is_gnu ? Attribute::GnuSplitName : Attribute::SplitName, file_.split_debug.name);
    skeleton.address(skeleton.unit, is_gnu ? Attribute::GnuAddressBase : Attribute::AddressBase, split_->first_address,
                     Form::SectionOffset);
    if (is_gnu) {
      if (!ranges_.is_empty())
        skeleton.address(skeleton.unit, Attribute::GnuRangesBase, ranges_.base(), Form::SectionOffset);
      locate_unit(skeleton, ranges_);
    } else {
      ListSection ranges(file_, version_, false);
      locate_unit(skeleton, ranges);
      ranges.finish();
    }
    skeleton.write(tree_.write());
    split_->finish();
  }

  // Global variables.

  struct Part {
    const DebugNode* variable;
    Formula formula;
    object::SymbolId symbol;  // none for a constant
    size_t order;
  };

  void add_globals(std::span<const object::SymbolId> symbols) {
    std::vector<Part> parts;
    const auto add = [&](const DebugNode& node, object::SymbolId symbol) {
      const DebugNode& variable = node[Link::Entity];
      if (variable.kind != Kind::GlobalVariable || declarations_.entry(variable) == nullptr) return;
      const Part part{&variable, Formula(node[Link::Expression]), symbol, parts.size()};
      if (symbol ? file_[symbol].atom || file_[symbol].common_align != 0 : is_constant(part.formula))
        parts.push_back(part);
    };
    for (const auto& [global, node] : module_.debug.attachments) {
      if (node->kind == Kind::Subprogram) declared_[global] = node;
      add(*node, symbols[global]);
    }
    for (const DebugNode* unit : module_.debug.units)
      for (const DebugField& item : (*unit)[Link::Globals].items()) add(*item.node, {});
    std::ranges::sort(parts, {}, [](const Part& part) {
      return std::tuple(part.variable, part.formula.fragment.offset, part.order);
    });
    for (auto first = parts.begin(); first != parts.end();) {
      const auto end =
          std::find_if(first, parts.end(), [&](const Part& part) { return part.variable != first->variable; });
      locate_global(*declarations_.entry(*first->variable), {first, end});
      first = end;
    }
  }

  static bool is_constant(const Formula& formula) {
    return formula.is_value && formula.steps.size() == 2 &&
           (formula.steps[0].number == op::kUnsigned || formula.steps[0].number == op::kSigned);
  }

  void locate_global(Entry& entry, std::span<const Part> parts) {
    if (!parts[0].symbol && parts[0].formula.fragment.is_whole())
      return tree_.number(entry, Attribute::Constant, parts[0].formula.steps[1].number);
    const Architecture::Facts& facts = file_.architecture.facts;
    std::string bytes;
    ExpressionWriter out(bytes, module_.layout);
    Vec<object::Reloc> relocs(tree_.arena);
    for (const Part& part : parts) {
      const auto push = [&](u64) {
        if (!part.symbol) return true;
        const bool is_thread_local = file_[part.symbol].kind == object::Symbol::Kind::ThreadLocal;
        const RelocType type = is_thread_local ? facts.tls_offset.first : 0;
        if (is_thread_local && type == 0) return false;
        if (split_) {
          const bool is_gnu = version_ < 5;
          out.byte(is_thread_local ? (is_gnu ? op::kGnuConstIndex : op::kConstIndex)
                                   : (is_gnu ? op::kGnuAddressIndex : op::kAddressIndex));
          out.unsigned_leb(split_->index_of({part.symbol}, type));
        } else {
          out.byte(!is_thread_local ? op::kAddress : facts.pointer_bytes == 4 ? op::kConst4 : op::kConst8);
          relocs.push_back({.offset = out.size(), .symbol = part.symbol, .type = type, .bytes = facts.pointer_bytes});
          out.integer(0, facts.pointer_bytes);
        }
        if (is_thread_local) out.byte(op::kGnuThreadLocal);
        return true;
      };
      const size_t before = relocs.size();
      if (!out.piece(part.formula.fragment, [&] { return out.steps(part.formula, push); })) relocs.resize(before);
    }
    tree_.expression(entry, Attribute::Location, tree_.arena.copy(bytes), relocs);
  }

  // Functions.

  // A subprogram with code in more than one place has an abstract entry, which each of them refers to.
  void find_abstract(std::span<const PlacedFunction> functions) {
    for (const PlacedFunction& function : functions) {
      for (const Scope& scope : function.debug->scopes) {
        if (scope.node->kind != Kind::Subprogram || scope.ranges.empty()) continue;
        u32& uses = uses_[scope.node];
        const bool was_abstract = uses > 1;
        uses += *scope.inlined_at ? 2 : 1;
        if (uses > 1 && !was_abstract) tree_.number(*declarations_.entry(*scope.node), Attribute::Inline, kInlined);
      }
    }
  }

  // With a parent, a new entry that refers to the node's own.
  Entry& instance(const DebugNode& node, Entry* parent) {
    Entry& declared = *declarations_.entry(node);
    if (parent == nullptr) return declared;
    const bool is_call = declared.tag == tag::kSubprogram && parent != &tree_.unit;
    Entry& made = tree_.add(*parent, is_call ? u16{tag::kInlinedCall} : declared.tag);
    tree_.link(made, Attribute::Origin, &declared);
    return made;
  }

  Address address_of(Point point) {
    if (!is_text_) return {function_->start, i64{function_->labels[point.label()]} + point.offset()};
    object::SymbolId& symbol = label_symbols_[point.label()];
    const u32 number = function_->debug->first_label + point.label();
    if (!symbol) symbol = file_.add(object::Symbol{file_.arena.copy(function_->label_prefix + std::to_string(number))});
    return {symbol, point.offset()};
  }

  void add_function(const PlacedFunction& function) {
    const FunctionDebug& debug = *function.debug;
    function_ = &function;
    if (is_text_) {
      label_symbols_.assign(debug.is_wanted.size(), {});
      std::string_view& text = file_.atoms[function.atom.index].text;
      text = lines_.annotate(debug, text, function.labels);
    } else {
      lines_.add(debug, function.start, function.labels);
    }
    Entry& body = *bodies_[function.global.index];
    const auto [begin, end] = extents_.emplace_back(address_of(Point()), address_of(debug.end));
    tree_.extent(body, begin, end);
    tree_.expression(body, Attribute::FrameBase, kCfa);
    add_scopes(debug, body);
    if (!debug.subprogram->has(debug_flag::kDescribesCalls)) return;
    tree_.flag(body, version_ >= 5 ? Attribute::AllCalls : Attribute::GnuAllCalls);
    for (const Call& call : debug.calls) add_call(call, body);
  }

  // Variables come before the scopes within their own, and a block that declares nothing is left out.
  void add_scopes(const FunctionDebug& debug, Entry& body) {
    struct Made {
      Entry* entry = nullptr;
      bool is_wanted = false;
      std::vector<const Variable*> variables;
    };
    std::vector<Made> made(debug.scopes.size());
    for (const Variable& variable : debug.variables) made[variable.scope].variables.push_back(&variable);
    for (size_t i = made.size(); i-- > 0;) {
      const Scope& scope = debug.scopes[i];
      made[i].is_wanted |=
          !scope.ranges.empty() &&
          (scope.node->kind == Kind::Subprogram || !made[i].variables.empty() || declarations_.has_entry(*scope.node));
      made[scope.parent].is_wanted |= made[i].is_wanted;
    }
    for (size_t i = 0; i < made.size(); ++i) {
      const Scope& scope = debug.scopes[i];
      const bool is_copy = *scope.inlined_at || uses_[debug.subprogram] > 1;
      if (!made[i].is_wanted) continue;
      Entry& entry =
          *(made[i].entry = i == 0 ? &body : &instance(*scope.node, is_copy ? made[scope.parent].entry : nullptr));
      if (i != 0) locate_scope(scope, entry);
      for (const Variable* variable : made[i].variables) {
        Entry& own = instance(*variable->node, is_copy ? &entry : nullptr);
        locate_variable(*variable, own);
        if (variable == made[i].variables[0] && variable->node->has(debug_flag::kObjectPointer))
          tree_.link(entry, Attribute::ObjectPointer, &own);
      }
      const std::span<const DebugField> types = (*scope.node)[Link::Type][Link::Elements].items();
      if (i == 0 && types.size() > 1 && !*types.back().node) tree_.add(entry, tag::kMoreParameters);
    }
  }

  void locate_scope(const Scope& scope, Entry& entry) {
    if (scope.ranges.size() == 1) {
      tree_.extent(entry, address_of(scope.ranges[0].begin), address_of(scope.ranges[0].end));
    } else {
      ranges_.start(tree_, entry, function_->start);
      for (const auto [begin, end] : scope.ranges) ranges_.add(address_of(begin), address_of(end));
      ranges_.end();
    }
    if (entry.tag != tag::kInlinedCall) return;
    const DebugNode& call = *scope.inlined_at;
    tree_.number(entry, Attribute::CallFile, lines_.number_of(call[Link::Scope][Link::File]));
    tree_.number(entry, Attribute::CallLine, call[Number::Line]);
    tree_.unless_zero(entry, Attribute::CallColumn, call[Number::Column]);
  }

  void locate_variable(const Variable& variable, Entry& entry) {
    if (variable.ranges.empty()) return tree_.expression(entry, Attribute::Location, variable.home);
    if (entry.tag == tag::kLabel)
      return tree_.address(entry, Attribute::LowPc, address_of(variable.ranges[0].range.begin));
    locations_.start(tree_, entry, function_->start);
    for (const auto& [range, expression] : variable.ranges)
      locations_.add(address_of(range.begin), address_of(range.end), expression);
    locations_.end();
  }

  void add_call(const Call& call, Entry& body) {
    const Entry* callee = call.callee ? bodies_[call.callee.index] : nullptr;
    if (call.callee && declared_[call.callee.index] != nullptr && callee == nullptr)
      callee = declarations_.entry(*declared_[call.callee.index]);
    if (callee == nullptr && !call.is_tail_call) return;
    const bool is_gnu = version_ < 5;
    Entry& site = tree_.add(body, is_gnu ? tag::kGnuCallSite : tag::kCallSite);
    tree_.address(site, is_gnu ? Attribute::LowPc : Attribute::ReturnPc, address_of(call.returns_to));
    tree_.link(site, is_gnu ? Attribute::Origin : Attribute::Callee, callee);
    tree_.flag(site, is_gnu ? Attribute::GnuTailCall : Attribute::TailCall, call.is_tail_call);
    for (const auto& [reg, value] : call.arguments) {
      Entry& argument = tree_.add(site, is_gnu ? tag::kGnuCallArgument : tag::kCallArgument);
      std::string place;
      ExpressionWriter(place, module_.layout).in_register(reg);
      tree_.expression(argument, Attribute::Location, tree_.arena.copy(place));
      tree_.expression(argument, is_gnu ? Attribute::GnuCallValue : Attribute::CallValue, value);
    }
  }

  const Module& module_;
  const DebugNode& unit_;
  unsigned version_;
  bool is_text_;
  object::ObjectFile& file_;
  std::unique_ptr<Split> split_;  // if it is split
  EntryTree tree_;
  LineTable lines_;
  Declarations declarations_;
  ListSection ranges_;
  ListSection locations_;
  std::vector<Entry*> bodies_;                            // by global
  std::vector<const DebugNode*> declared_;                // likewise
  tsl::robin_map<const DebugNode*, u32, NodeHash> uses_;  // of a subprogram: over one if it is abstract
  std::vector<std::pair<Address, Address>> extents_;
  const PlacedFunction* function_ = nullptr;
  std::vector<object::SymbolId> label_symbols_;
};

}  // namespace

const DebugNode* primary_unit(const Module& module) {
  const auto found =
      std::ranges::find_if(module.debug.units, [](const DebugNode* unit) { return (*unit)[Number::Emission] != 0; });
  return found != module.debug.units.end() ? *found : nullptr;
}

void write_debug(const Module& module, std::span<const PlacedFunction> functions,
                 std::span<const object::SymbolId> symbols, bool is_text, object::ObjectFile& file) {
  if (const DebugNode* unit = primary_unit(module)) UnitWriter(module, *unit, is_text, file).run(functions, symbols);
}

}  // namespace tessera::debug
