#include "ir/print.h"
#include "ir/requests.h"

#include <fmt/core.h>

#include <iterator>
#include <vector>

namespace tessera {
namespace {

template <class... Args>
void append(std::string& out, fmt::format_string<Args...> format, Args&&... args) {
  fmt::vformat_to(std::back_inserter(out), format, fmt::make_format_args(args...));
}

void append_if(std::string& out, bool condition, std::string_view word) {
  if (condition) append(out, " {}", word);
}

template <size_t N, class Enum>
std::string_view name_in(const std::string_view (&names)[N], Enum value) {
  return names[static_cast<size_t>(value)];
}

std::string quoted(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    if (c >= ' ' && c <= '~' && c != '"' && c != '\\')
      out += c;
    else
      append(out, "\\{:02X}", static_cast<u8>(c));
  }
  return out + '"';
}

std::string symbol_name(const Module& module, SymbolId symbol) {
  if (!module.is_global(symbol)) return fmt::format("@local.{}", symbol.index - module.globals.size());
  return module[symbol].name.empty() ? fmt::format("@{}", symbol.index) : '@' + module[symbol].name;
}

std::string displacement(i64 offset) { return offset == 0 ? "" : fmt::format("{:+}", offset); }

std::string attributes(const Module& module, const ParamAttrs& attrs) {
  std::string out;
  append_if(out, attrs.zero_ext, "zeroext");
  append_if(out, attrs.sign_ext, "signext");
  append_if(out, attrs.no_ext, "noext");
  append_if(out, attrs.in_reg, "inreg");
  append_if(out, attrs.sret, "sret");
  append_if(out, attrs.byval, "byval");
  append_if(out, attrs.nest, "nest");
  append_if(out, attrs.returned, "returned");
  constexpr const char* kRoles[] = {"", "swiftself", "swifterror", "swiftasync", "inalloca"};
  append_if(out, attrs.role != ParamAttrs::Role::None, kRoles[static_cast<u8>(attrs.role)]);
  if (attrs.refused != 0) append(out, " {}", numbered_request(Request::Kind::Keyword, attrs.refused)->name);
  if (!attrs.pointee.is_void()) append(out, " pointee({})", module.type_name(attrs.pointee));
  if (attrs.align != 0) append(out, " align({})", attrs.align);
  if (attrs.stack_align != 0) append(out, " alignstack({})", attrs.stack_align);
  return out;
}

std::string attributes(const Module& module, const ParamAttrs& result, std::span<const ParamAttrs> params) {
  std::string out;
  if (const std::string text = attributes(module, result); !text.empty()) append(out, " [result:{}]", text);
  for (size_t i = 0; i < params.size(); ++i)
    if (const std::string text = attributes(module, params[i]); !text.empty()) append(out, " [{}:{}]", i, text);
  return out;
}

std::string attributes(const FunctionAttrs& attrs) {
  std::string out;
  append_if(out, attrs.no_unwind, "nounwind");
  append_if(out, attrs.no_return, "noreturn");
  append_if(out, attrs.uwtable, "uwtable");
  append_if(out, attrs.returns_twice, "returns_twice");
  append_if(out, attrs.non_lazy_bind, "nonlazybind");
  append_if(out, attrs.no_red_zone, "noredzone");
  append_if(out, attrs.no_implicit_float, "noimplicitfloat");
  append_if(out, attrs.naked, "naked");
  append_if(out, attrs.opt_none, "optnone");
  append_if(out, attrs.opt_size, "optsize");
  append_if(out, attrs.min_size, "minsize");
  append_if(out, attrs.cold, "cold");
  append_if(out, attrs.strict_fp, "strictfp");
  append_if(out, attrs.no_cf_check, "nocf_check");
  append_if(out, attrs.shadow_call_stack, "shadowcallstack");
  append_if(out, attrs.return_thunk, "fn_ret_thunk_extern");
  append_if(out, attrs.stack_protector, "ssp");
  append_if(out, attrs.hot, "hot");
  if (attrs.stack_align != 0) append(out, " alignstack({})", attrs.stack_align);
  for (const auto& [key, value] : attrs.strings) append(out, " {}={}", quoted(key), quoted(value));
  return out;
}

class GraphPrinter {
 public:
  GraphPrinter(const Graph& graph, const Module& module, const OpNamer& namer, const LineObserver& observe)
      : graph_(graph),
        module_(module),
        namer_(namer),
        observe_(observe),
        bodies_(graph.blocks.size()),
        numbers_(graph.nodes.size()) {}

  std::string run() {
    collect_bodies();
    u32 count = 0;
    for (u32 b = 0; b < bodies_.size(); ++b) {
      for (const NodeId phi : graph_[BlockId(b)].phis) numbers_[phi.index] = NodeId(count++);
      for (const NodeId id : bodies_[b])
        if (!graph_[id].type.is_void() || graph_[id].has(kIsPinned)) numbers_[id.index] = NodeId(count++);
    }
    for (u32 b = 0; b < bodies_.size(); ++b) print_block(BlockId(b));
    for (const BlockLabel& label : graph_.labels)
      append(out_, "label {} = b{}\n", symbol_name(module_, label.symbol), label.block.index);
    return std::move(out_);
  }

 private:
  void collect_bodies() {
    if (!graph_.schedule.empty()) {
      for (u32 b = 0; b < bodies_.size(); ++b) {
        const Nodes body = graph_.body(BlockId(b));
        bodies_[b].assign(body.begin(), body.end());
      }
      return;
    }
    for (u32 i = 0; i < graph_.nodes.size(); ++i) {
      const Node& node = graph_[NodeId(i)];
      if (node.block && node.op != Op::Phi) bodies_[node.block.index].emplace_back(i);
    }
  }

  void print_block(BlockId id) {
    const Block& block = graph_[id];
    if (bodies_[id.index].empty() && block.phis.empty() && block.edges.empty()) return;
    append(out_, "b{}", id.index);
    for (size_t i = 0; i < block.phis.size(); ++i) {
      const NodeId phi = block.phis[i];
      append(out_, "{}%{}: {}", i == 0 ? "(" : ", ", numbers_[phi.index].index, module_.type_name(graph_[phi].type));
    }
    out_ += block.phis.empty() ? ":\n" : "):\n";
    for (const NodeId node : bodies_[id.index]) print_statement(node);
    for (const Edge& edge : block.edges) {
      append(out_, "  -> b{}", edge.to.index);
      if (!edge.args.empty()) print_parenthesised(edge.args, 0);
      if (edge.weight != 0) append(out_, " weight {:g}", edge.weight);
      out_ += '\n';
    }
  }

  void print_statement(NodeId id) {
    const Node& node = graph_[id];
    if (observe_) observe_(id, out_.size());
    out_ += "  ";
    // A lowered call is void, but its results name it.
    const bool ends_block = node.op < Op::FirstTarget && kOpTraits[static_cast<size_t>(node.op)] == kEnds;
    if (!node.type.is_void())
      append(out_, "%{}: {} = ", numbers_[id.index].index, module_.type_name(node.type));
    else if (numbers_[id.index] && !ends_block && node.op != Op::Store)
      append(out_, "%{} = ", numbers_[id.index].index);
    print_operation(node);
    if (!graph_.args(node).empty()) out_ += ' ';
    print_operands(graph_.args(node), 0);
    print_immediate(node);
    out_ += '\n';
  }

  void print_operation(const Node& node) {
    const size_t op = static_cast<size_t>(node.op);
    if (node.op < Op::FirstTarget)
      out_ += kOpNames[op];
    else
      out_ += namer_ ? std::string(namer_(node.op)) : fmt::format("target.{}", op);
    const bool on_floats = (node.type.is_float() && node.op != Op::UiToFp) || is_float_compare(node.op);
    append_if(out_, node.has(kNoUnsignedWrap), on_floats ? "nnan" : "nuw");
    append_if(out_, node.has(kNoSignedWrap), on_floats ? "nsz" : "nsw");
    append_if(out_, node.has(kReassociate), "reassoc");
  }

  void print_operands(Nodes operands, unsigned depth) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (i != 0) out_ += ", ";
      print_operand(operands[i], depth);
    }
  }

  void print_parenthesised(Nodes operands, unsigned depth) {
    out_ += '(';
    print_operands(operands, depth);
    out_ += ')';
  }

  void print_operand(NodeId id, unsigned depth) {
    if (!id) return append(out_, "none");
    if (numbers_[id.index]) return append(out_, "%{}", numbers_[id.index].index);
    const Node& node = graph_[id];
    if (node.block || depth > kMaxNesting) return append(out_, "unplaced.{}", id.index);
    if (node.op == Op::Address) return append(out_, "{}", place_name(node));
    if (node.op == Op::Parameter) return append(out_, "%p{}", node.imm);
    append(out_, "{} ", module_.type_name(node.type));
    if (node.op == Op::Const) return append(out_, "{}", constant_text(node));
    print_operation(node);
    if (!graph_.args(node).empty()) print_parenthesised(graph_.args(node), depth + 1);
    print_immediate(node);
  }

  std::string place_name(const Node& node) const {
    if (node.op == Op::Slot) return fmt::format("s{}{}", node.slot().id.index, displacement(node.slot().offset));
    return symbol_name(module_, node.symbol().id) + displacement(node.symbol().offset);
  }

  std::string constant_text(const Node& node) const {
    if (node.type.is_float()) return fmt::format("{:#x}", node.unsigned_imm());
    if (node.type.kind() == Type::Kind::Other && node.imm >= 0) return quoted(graph_.strings[node.imm]);
    return std::to_string(node.type == kI1 ? node.imm & 1 : node.imm);
  }

  void print_immediate(const Node& node) {
    const u64 index = node.imm;
    if (node.op >= Op::Load && node.op <= Op::AtomicStore) return print_access(node.access());
    switch (node.op) {
      case Op::Const: return append(out_, " {}", constant_text(node));
      case Op::Address:
      case Op::Slot: return append(out_, " {}", place_name(node));
      case Op::BlockAddress: return append(out_, " b{}", index);
      case Op::Offset: return append(out_, " {:+}", node.imm);
      case Op::Index: return append(out_, " * {}", node.imm);
      case Op::Alloca:
        return append(out_, " * {} align {}", graph_.allocas[index].element_size, graph_.allocas[index].align);
      case Op::Shuffle:
        if (index >= graph_.masks.size()) break;
        out_ += " lanes";
        for (const i32 lane : graph_.masks[index]) append(out_, " {}", lane);
        return;
      case Op::Switch:
        if (index >= graph_.switches.size()) break;
        for (const SwitchCase& entry : graph_.switches[index]) print_case(entry);
        return;
      case Op::Call:
      case Op::Intrinsic:
      case Op::InlineAsm:
        if (index < graph_.calls.size()) return print_call(graph_.calls[index], node.op);
        [[fallthrough]];
      case Op::ExtractValue:
      case Op::InsertValue:
      case Op::Math:
      case Op::Argument:
      case Op::Result: return append(out_, " #{}", node.imm);
      default: break;
    }
    if (node.imm != 0) append(out_, " #{}", node.imm);
  }

  void print_case(const SwitchCase& entry) {
    out_ += " [";
    print_operand(entry.value, 0);
    append(out_, ": edge {}", entry.edge);
    if (entry.weight != 0) append(out_, " weight {:g}", entry.weight);
    out_ += ']';
  }

  void print_access(Access access) {
    constexpr std::string_view kOrderings[] = {"",        "unordered", "monotonic", "acquire",
                                               "release", "acq_rel",   "seq_cst"};
    constexpr std::string_view kUpdates[] = {"",          "nand",      "max",       "min",     "umax",     "umin",
                                             "fadd",      "fsub",      "fmax",      "fmin",    "fmaximum", "fminimum",
                                             "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat"};
    append_if(out_, access.update != AtomicUpdate::None, name_in(kUpdates, access.update));
    append(out_, " align {}", access.align());
    append_if(out_, access.is_volatile, "volatile");
    append_if(out_, access.ordering != Ordering::NotAtomic, name_in(kOrderings, access.ordering));
    append_if(out_, access.single_thread, "singlethread");
    append_if(out_, access.invariant != 0, "invariant");
    append_if(out_, access.non_temporal != 0, "nontemporal");
    if (access.address_space != 0) append(out_, " addrspace({})", access.address_space);
  }

  void print_call(const CallInfo& call, Op op) {
    if (op == Op::InlineAsm) append(out_, " {} {}", quoted(call.assembly.text), quoted(call.assembly.constraints));
    append_if(out_, call.assembly.side_effects, "sideeffect");
    append_if(out_, call.assembly.align_stack, "alignstack");
    append_if(out_, call.assembly.intel_dialect, "inteldialect");
    if (call.convention != CallingConv::C) append(out_, " cc{}", static_cast<unsigned>(call.convention));
    append_if(out_, call.tail != CallInfo::Tail::No, call.tail == CallInfo::Tail::Must ? "musttail" : "tail");
    append_if(out_, call.signature.is_composite() && module_.composite(call.signature).variadic, "variadic");
    append_if(out_, call.no_return, "noreturn");
    append_if(out_, call.no_unwind, "nounwind");
    append_if(out_, call.returns_twice, "returns_twice");
    append_if(out_, call.cold, "cold");
    out_ += attributes(module_, call.result, call.params);
  }

  const Graph& graph_;
  const Module& module_;
  const OpNamer& namer_;
  const LineObserver& observe_;
  std::vector<std::vector<NodeId>> bodies_;
  std::vector<NodeId> numbers_;
  std::string out_;
};

void print_initializer(std::string& out, const Module& module, const Initializer& initializer) {
  std::string_view bytes(reinterpret_cast<const char*>(initializer.bytes.data()), initializer.bytes.size());
  while (bytes.ends_with('\0')) bytes.remove_suffix(1);
  if (!bytes.empty()) append(out, " = {}", quoted(bytes));
  for (const DataReloc& reloc : initializer.relocs)
    append(out, " [{} bytes at {}: {}{}{}]", reloc.bytes, reloc.offset, symbol_name(module, reloc.symbol),
           reloc.minus ? '-' + symbol_name(module, reloc.minus) : "", displacement(reloc.addend));
}

void print_global(std::string& out, const Module& module, SymbolId id) {
  constexpr std::string_view kKinds[] = {"function", "variable", "alias", "ifunc", "label"};
  constexpr std::string_view kLinkages[] = {"external",  "extern_weak", "available_externally",
                                            "linkonce",  "weak",        "common",
                                            "appending", "internal",    "private"};
  constexpr std::string_view kVisibilities[] = {"", "hidden", "protected"};
  constexpr std::string_view kTlsModels[] = {"", "thread_local", "localdynamic", "initialexec", "localexec"};
  constexpr std::string_view kSelections[] = {"any", "exactmatch", "largest", "nodeduplicate", "samesize"};
  const Global& global = module[id];
  append(out, "{} {}: {} {}", name_in(kKinds, global.kind), symbol_name(module, id), module.type_name(global.type),
         name_in(kLinkages, global.linkage));
  append_if(out, !global.defined, "declared");
  append_if(out, global.visibility != Visibility::Default, name_in(kVisibilities, global.visibility));
  append_if(out, global.tls != TlsModel::None, name_in(kTlsModels, global.tls));
  append_if(out, global.dso_local, "dso_local");
  append_if(out, global.constant, "constant");
  append_if(out, global.unnamed_addr, "unnamed_addr");
  if (global.align != 0) append(out, " align {}", global.align);
  if (global.address_space != 0) append(out, " addrspace({})", global.address_space);
  if (!global.section.empty()) append(out, " section {}", quoted(global.section));
  if (global.comdat) {
    const Comdat& comdat = module.comdats[*global.comdat];
    append(out, " comdat {} {}", quoted(comdat.name), name_in(kSelections, comdat.selection));
  }
  if (global.target) append(out, " of {}{}", symbol_name(module, global.target), displacement(global.target_offset));
  if (global.convention != CallingConv::C) append(out, " cc{}", static_cast<unsigned>(global.convention));
  out += attributes(module, global.result_attrs, global.param_attrs);
  if (global.attrs != nullptr) out += attributes(*global.attrs);
  if (global.personality) append(out, " personality {}", symbol_name(module, global.personality));
  print_initializer(out, module, global.initializer);
  out += '\n';
}

}  // namespace

std::string print_graph(const Graph& graph, const Module& module, const OpNamer& name_target_op,
                        const LineObserver& observe) {
  return GraphPrinter(graph, module, name_target_op, observe).run();
}

std::string print_module(const Module& module) {
  std::string out = fmt::format("triple {}\n", quoted(module.triple));
  if (!module.assembly.empty()) append(out, "assembly {}\n", quoted(module.assembly));
  for (const auto& [name, value] : module.flags) append(out, "flag {} = {}\n", quoted(name), value);
  for (const auto& [name, value] : module.string_flags) append(out, "flag {} = {}\n", quoted(name), quoted(value));
  for (const std::string& ident : module.idents) append(out, "ident {}\n", quoted(ident));
  for (u32 i = 0; i < module.globals.size(); ++i) print_global(out, module, SymbolId(i));
  return out;
}

}  // namespace tessera
