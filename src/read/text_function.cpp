// One function's body. Values and blocks share one set of names, and those without a name are numbered in order.
#include "ir/requests.h"
#include "read/text.h"

namespace tessera::read {
namespace {

class BodyParser final : public Parser {
 public:
  BodyParser(const TextModule& tables, SymbolId function, Builder& builder, Arena& kept)
      : Parser(tables, builder, tables.bodies[function.index].parameters),
        function_(function),
        names_(arena_, (tables.bodies[function.index].end - tables.bodies[function.index].start) / 64),
        blocks_(arena_),
        early_uses_(arena_),
        arguments_(arena_),
        argument_attrs_(arena_),
        weights_(arena_, 0) {
    if (*tables.bodies[function.index].subprogram) debug_.emplace(*this, builder.graph(), kept);
  }

  void run(std::vector<Statement>* statements) {
    const TextModule::Body& body = tables_.bodies[function_.index];
    name_parameters();
    Graph& graph = builder_.graph();
    graph.marks = module_[function_].marks;
    graph.nodes.reserve((body.end - body.start) / 48);
    graph.schedule.reserve((body.end - body.start) / 64);
    seek(body.start + 1);
    while (!at('}') || builder_.in_block()) {
      const size_t start = lexer_.offset();
      const bool is_label = !builder_.in_block();
      parse_statement();
      if (statements != nullptr)
        statements->push_back(
            {tables_.source.substr(start, lexer_.offset() - start), is_label, static_cast<u32>(graph.schedule.size())});
    }
    const size_t closing = lexer_.offset();
    lexer_.advance();
    if (lexer_.offset() != body.end) fail_here("expected a definition or a declaration");
    for (const auto [symbol, key] : tables_.context.labels_in(function_))
      builder_.add_label(symbol, block_named(tables_.label_names[key]));
    for (const Token& name : early_uses_)
      if (!names_[name].is_defined) fail_at(name, "'%{}' is not defined", name.text);
    builder_.position = closing;
    if (debug_) debug_->finish(*body.subprogram, [this](const Token& name) { return names_[name].value; });
    builder_.finish(blocks_);
  }

 private:
  struct Name {
    NodeId value;
    BlockRef block;
    bool is_defined = false;
  };
  // Gives the result, if any.
  using Handler = NodeId (BodyParser::*)();

  // Names.

  NodeId local_value(const Token& name, Type type) override {
    if (!builder_.in_block()) fail_at(name, "expected a constant");
    Name& entry = names_[name];
    if (entry.block) fail_at(name, "'%{}' is a block, not a value", name.text);
    if (!entry.value) {
      entry.value = builder_.placeholder(type);
      early_uses_.push_back(name);
    } else if (builder_.type_of(entry.value) != type) {
      fail_at(name, "'%{}' has type {}, not {}", name.text, module_.type_name(builder_.type_of(entry.value)),
              module_.type_name(type));
    }
    return entry.value;
  }

  BlockRef block_named(const Token& name) {
    Name& entry = names_[name];
    if (entry.value) fail_at(name, "'%{}' is a value, not a block", name.text);
    if (!entry.block) {
      entry.block = BlockRef(blocks_.size());
      blocks_.push_back({});
      early_uses_.push_back(name);
    }
    return entry.block;
  }

  std::optional<BlockRef> own_block(SymbolId function, const Token& name) override {
    return function == function_ ? std::optional(block_named(name)) : std::nullopt;
  }

  BlockRef parse_label() {
    expect("label");
    return block_named(take(Token::Local, "a block"));
  }

  // The name that is written, or else the next number.
  Token take_name(Token::Kind kind) {
    if (at(kind)) return take(kind, "a name");
    return {.number = next_number_, .start = token().start};
  }

  Name& claim(const Token& name) {
    if (name.number != Token::kNamed) {
      if (name.number < next_number_) fail_at(name, "expected a number of at least {}", next_number_);
      next_number_ = name.number + 1;
    }
    Name& entry = names_[name];
    if (std::exchange(entry.is_defined, true)) fail_at(name, "'%{}' is defined twice", name.text);
    return entry;
  }

  void define(const Token& name, NodeId value) {
    Name& entry = claim(name);
    if (entry.block) fail_at(name, "'%{}' was used earlier as a block", name.text);
    if (entry.value) builder_.define(entry.value, value);
    entry.value = value;
  }

  void name_parameters() {
    u32 count = 0;
    expect('(');
    parse_list(')', [&] {
      if (accept("...")) return;
      parse_type();
      parse_param_attributes();
      define(take_name(Token::Local), NodeId(count++));
    });
  }

  // Statements.

  void parse_record(std::optional<DebugRecord::Kind> kind) { kind&& debug_ ? debug_->parse_record(*kind) : skip(); }

  void parse_statement() {
    if (at(Token::DebugRecord)) {
      const std::string_view word = take(Token::DebugRecord, "a record").text;
      if (!at('(')) fail_here("expected '('");
      return parse_record(word.starts_with("dbg_") ? record_named(word.substr(4)) : std::nullopt);
    }
    if (!builder_.in_block()) {
      if (accept("uselistorder")) {
        while (!at('{')) skip();
        return skip();
      }
      const Token name = take_name(Token::Label);
      claim(name);
      const BlockRef block = block_named(name);
      blocks_[block.index] = block_ = builder_.begin_block();
      return;
    }
    const size_t start = builder_.position = lexer_.offset();
    const bool is_named = at(Token::Local);
    const Token name = take_name(Token::Local);
    if (is_named) expect('=');
    if (debug_) debug_->begin_instruction();
    const u32 scheduled = builder_.graph().schedule.size();
    const NodeId result = parse_instruction();
    const NodeId last = builder_.graph().schedule.size() > scheduled ? builder_.graph().schedule.back() : NodeId();
    builder_.position = start;
    if (result) define(name, result);
    if (is_named && !result) fail("an instruction without a result cannot have a name");
    CallNotes* const notes = builder_.take_notes();
    while (accept(',')) parse_attachment(last, notes);
  }

  NodeId parse_instruction() {
    static const Keywords<Handler> handlers = {{"load", &BodyParser::parse_load},
                                               {"store", &BodyParser::parse_store},
                                               {"alloca", &BodyParser::parse_alloca},
                                               {"fence", &BodyParser::parse_fence},
                                               {"cmpxchg", &BodyParser::parse_compare_exchange},
                                               {"atomicrmw", &BodyParser::parse_atomic_update},
                                               {"va_arg", &BodyParser::parse_variadic_argument},
                                               {"call", &BodyParser::parse_call<CallInfo::Tail::No>},
                                               {"tail", &BodyParser::parse_marked_call<CallInfo::Tail::May>},
                                               {"musttail", &BodyParser::parse_marked_call<CallInfo::Tail::Must>},
                                               {"notail", &BodyParser::parse_marked_call<CallInfo::Tail::Never>},
                                               {"invoke", &BodyParser::parse_invoke},
                                               {"callbr", &BodyParser::parse_call_branch},
                                               {"landingpad", &BodyParser::parse_landing_pad},
                                               {"phi", &BodyParser::parse_phi},
                                               {"br", &BodyParser::parse_branch},
                                               {"switch", &BodyParser::parse_switch},
                                               {"indirectbr", &BodyParser::parse_indirect_branch},
                                               {"ret", &BodyParser::parse_return},
                                               {"resume", &BodyParser::parse_resume},
                                               {"unreachable", &BodyParser::parse_unreachable}};
    if (const Handler* handler = accept_one_of(handlers)) return (this->**handler)();
    if (const Operation* operation = accept_operation()) return parse_operation(*operation, false);
    if (at(Token::Word) && (token().text.starts_with("catch") || token().text.starts_with("cleanup")))
      unsupported_here("'{}' is not supported", token().text);
    fail_here("{}",
              at('}') || at(Token::Label) ? "the block before this has no terminator" : "expected an instruction");
  }

  void parse_attachment(NodeId last, CallNotes* notes) {
    const std::string_view kind = take(Token::Metadata, "a metadata attachment").text;
    if (debug_ && kind == "dbg") return debug_->parse_location();
    if (last && Builder::is_hint(kind)) builder_.set_hint(last, kind);
    const bool is_select = last && builder_.graph()[last].op == Op::Select;
    if ((is_select || !builder_.in_block()) && kind == "prof") {
      const MetadataItem node = parse_metadata();
      const u64 key = node.tuple.value_or(0);
      if (!weights_.contains(key)) weights_.emplace(key, metadata_reader().weights(node));
      if (is_select) return builder_.set_weights(last, weights_.at(key));
      builder_.set_weights(block_, weights_.at(key));
    } else if (notes != nullptr && kind == "srcloc") {
      notes->sources = metadata_reader().numbers(parse_metadata());
    } else if (tables_.aligns_loops && kind == "llvm.loop") {
      u32& align = builder_.graph().loop_align;
      align = std::max(align, metadata_reader().loop_align(parse_metadata()));
    } else {
      if (kind != std::exchange(last_kind_, kind)) check_request(Request::Kind::Attachment, kind);
      if (token().number == Token::kNamed || !accept(Token::Metadata)) parse_metadata();
    }
  }

  // Memory.

  NodeId parse_next_value() {
    expect(',');
    return parse_typed_value();
  }

  u64 take_alignment() {
    const Token number = token();
    const u64 align = take_unsigned();
    if (!std::has_single_bit(align)) fail_at(number, "an alignment of {} is not a power of two", align);
    return align;
  }

  u64 parse_alignment() {
    if (!accept_comma()) return 0;
    expect("align");
    return take_alignment();
  }

  Ordering parse_ordering() {
    static const Keywords<Ordering> names = {{"unordered", Ordering::Unordered}, {"monotonic", Ordering::Monotonic},
                                             {"acquire", Ordering::Acquire},     {"release", Ordering::Release},
                                             {"acq_rel", Ordering::AcqRel},      {"seq_cst", Ordering::SeqCst}};
    const Ordering* ordering = accept_one_of(names);
    if (ordering == nullptr) fail_here("expected an atomic ordering");
    return *ordering;
  }

  Access parse_access(bool is_volatile, bool is_atomic) {
    Access access{.is_volatile = is_volatile};
    if (!is_atomic) return access;
    if (accept("syncscope")) {
      expect('(');
      access.single_thread = take_string() == "singlethread";
      expect(')');
    }
    access.ordering = parse_ordering();
    return access;
  }

  NodeId parse_load() {
    const bool is_atomic = accept("atomic"), is_volatile = accept("volatile");
    const Type type = parse_type();
    const NodeId address = parse_next_value();
    const Access access = parse_access(is_volatile, is_atomic);
    return builder_.load(type, address, parse_alignment(), access);
  }

  NodeId parse_store() {
    const bool is_atomic = accept("atomic"), is_volatile = accept("volatile");
    const NodeId value = parse_typed_value();
    const NodeId address = parse_next_value();
    const Access access = parse_access(is_volatile, is_atomic);
    builder_.store(value, address, parse_alignment(), access);
    return {};
  }

  NodeId parse_alloca() {
    const bool holds_arguments = accept("inalloca");
    accept("swifterror");
    const Type element = parse_type();
    NodeId count;
    u64 align = 0;
    while (accept_comma()) {
      if (accept("align")) {
        align = take_alignment();
      } else if (at("addrspace")) {
        if (parse_address_space() != 0) unsupported("an alloca outside address space 0 is not supported");
      } else {
        if (count || align != 0) fail_here("expected 'align'");
        count = parse_typed_value();
      }
    }
    return builder_.allocate(element, count ? count : builder_.scalar(kI32, 1), align, holds_arguments);
  }

  NodeId parse_fence() {
    builder_.fence(parse_access(false, true));
    return {};
  }

  NodeId parse_compare_exchange() {
    accept("weak");
    const bool is_volatile = accept("volatile");
    const NodeId address = parse_typed_value();
    const NodeId expected = parse_next_value();
    const NodeId desired = parse_next_value();
    const Access access = parse_access(is_volatile, true);
    const Ordering failure = parse_ordering();
    return builder_.compare_exchange(address, expected, desired, parse_alignment(), access, failure);
  }

  NodeId parse_atomic_update() {
    static constexpr std::string_view kKinds[kAtomicUpdateKinds] = {
        "xchg", "add",       "sub",       "and",       "nand",     "or",       "xor",
        "max",  "min",       "umax",      "umin",      "fadd",     "fsub",     "fmax",
        "fmin", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum"};
    const bool is_volatile = accept("volatile");
    u64 kind = 0;
    while (!accept(kKinds[kind]))
      if (++kind == kAtomicUpdateKinds) fail_here("expected an atomicrmw operation");
    const NodeId address = parse_typed_value();
    const NodeId value = parse_next_value();
    const Access access = parse_access(is_volatile, true);
    return builder_.atomic_update(kind, address, value, parse_alignment(), access);
  }

  NodeId parse_variadic_argument() {
    const NodeId list = parse_typed_value();
    expect(',');
    return builder_.variadic_argument(list, parse_type());
  }

  // Calls.

  InlineAsm parse_inline_assembly() {
    InlineAsm assembly{.side_effects = accept("sideeffect"),
                       .align_stack = accept("alignstack"),
                       .intel_dialect = accept("inteldialect")};
    accept("unwind");
    assembly.text = take_string();
    expect(',');
    assembly.constraints = take_string();
    return assembly;
  }

  NodeId parse_metadata_argument() {
    if (!at(Token::Metadata) && !at('!')) {
      skip_item();
      return builder_.metadata(std::nullopt);
    }
    return builder_.metadata(metadata_reader().sole_string(parse_metadata()));
  }

  void parse_arguments() {
    arguments_.clear();
    argument_attrs_.clear();
    expect('(');
    parse_list(')', [&] {
      if (accept("...")) return;
      const Type type = parse_type();
      if (const ParamAttrs attrs = parse_param_attributes(); !is_empty(attrs))
        argument_attrs_.push_back({arguments_.size(), attrs});
      arguments_.push_back(type == kMetadata ? parse_metadata_argument() : parse_value(type));
    });
  }

  // The signature of a call that gives only its result's type. It is nearly always the callee's own.
  Type signature_from_arguments(Type result, SymbolId callee) {
    Vec<Type> members(arena_);
    members.reserve(arguments_.size() + 1);
    members.push_back(result);
    for (const NodeId argument : arguments_) members.push_back(builder_.type_of(argument));
    if (callee && module_[callee].kind == Global::Kind::Function) {
      const CompositeType& declared = module_.composite(module_[callee].type);
      if (!declared.variadic && std::ranges::equal(declared.members, members)) return module_[callee].type;
    }
    return types_.function(members, false);
  }

  SymbolId undeclared_intrinsic(const Token& name, Type signature) const {
    const auto found = tables_.undeclared.find(TextModule::undeclared_key(name, signature));
    return found != tables_.undeclared.end() ? found->second : global_named(name);
  }

  bool is_dropped(SymbolId callee) const {
    return callee && tables_.context.intrinsic(callee).kind == IntrinsicInfo::Kind::Dropped;
  }

  void parse_bundles(CallSite& site) {
    do {
      if (!Bundles::is_known(token().text))
        unsupported_here("the operand bundle \"{}\" is not supported", token().text);
      const std::string_view tag = take(Token::String, "an operand bundle").text;
      Vec<NodeId> values(arena_);
      expect('(');
      parse_list(')', [&] { values.push_back(parse_typed_value()); });
      site.bundles.add(tag, values);
    } while (accept(','));
  }

  template <CallInfo::Tail kTail>
  NodeId parse_call() {
    CallSite site{.tail = kTail, .flags = parse_flags()};
    site.convention = parse_convention();
    AttributeList attributes{.result = parse_param_attributes()};
    const Type pointer = Type::pointer(parse_address_space());
    const Type type = parse_type();
    const Token name = token();
    SymbolId callee;
    if (accept(Token::Global)) {
      if (const SymbolId* symbol = tables_.globals.find(name, arena_)) callee = *symbol;
    } else if (accept("asm")) {
      site.assembly = parse_inline_assembly();
    } else {
      site.callee = parse_value(pointer);
    }
    if (is_dropped(callee) && at('(')) {
      parse_record(tables_.context.intrinsic(callee).record);
    } else {
      parse_arguments();
      site.signature = types_.is(type, CompositeType::Kind::Function) ? type : signature_from_arguments(type, callee);
    }
    if (name.kind == Token::Global && !callee) callee = undeclared_intrinsic(name, site.signature);
    attributes.function = parse_function_attributes(call_attrs_);
    if (accept('[')) {
      if (!is_dropped(callee)) parse_bundles(site);
      while (!accept(']')) skip();
    }
    if (is_dropped(callee)) return {};
    if (callee) site.callee = builder_.address(callee, pointer);
    attributes.params = argument_attrs_;
    site.attributes = &attributes;
    site.arguments = arguments_;
    return builder_.call(site);
  }

  template <CallInfo::Tail kTail>
  NodeId parse_marked_call() {
    expect("call");
    return parse_call<kTail>();
  }

  NodeId parse_invoke() {
    const NodeId result = parse_call<CallInfo::Tail::No>();
    expect("to");
    const BlockRef normal = parse_label();
    expect("unwind");
    builder_.continue_after_invoke(result, normal, parse_label());
    return result;
  }

  NodeId parse_call_branch() {
    const NodeId result = parse_call<CallInfo::Tail::No>();
    expect("to");
    Vec<BlockRef> targets(arena_, {parse_label()});
    expect('[');
    parse_list(']', [&] { targets.push_back(parse_label()); });
    builder_.continue_after_call(targets);
    return result;
  }

  NodeId parse_landing_pad() {
    const Type type = parse_type();
    const bool is_cleanup = accept("cleanup");
    Vec<NodeId> clauses(arena_);
    while (accept("catch") || accept("filter")) clauses.push_back(parse_typed_value());
    return builder_.landing_pad(type, is_cleanup, clauses);
  }

  // Control flow.

  NodeId parse_phi() {
    parse_flags();
    const Type type = parse_type();
    const NodeId phi = builder_.phi(type);
    if (!at('[')) return phi;
    do {
      expect('[');
      const NodeId value = parse_value(type);
      expect(',');
      builder_.add_incoming(value, block_named(take(Token::Local, "a block")));
      expect(']');
    } while (accept_comma());
    return phi;
  }

  NodeId parse_branch() {
    if (at("label")) {
      builder_.jump(parse_label());
      return {};
    }
    const NodeId condition = parse_typed_value();
    expect(',');
    const BlockRef if_true = parse_label();
    expect(',');
    builder_.branch(condition, if_true, parse_label());
    return {};
  }

  NodeId parse_switch() {
    const NodeId value = parse_typed_value();
    expect(',');
    const BlockRef otherwise = parse_label();
    Vec<CaseTarget> cases(arena_);
    for (expect('['); !accept(']');) {
      const NodeId constant = parse_typed_value();
      expect(',');
      cases.push_back({constant, parse_label()});
    }
    builder_.multiway(value, otherwise, cases);
    return {};
  }

  NodeId parse_indirect_branch() {
    const NodeId address = parse_typed_value();
    expect(',');
    expect('[');
    Vec<BlockRef> targets(arena_);
    parse_list(']', [&] { targets.push_back(parse_label()); });
    builder_.indirect_jump(address, targets);
    return {};
  }

  NodeId parse_return() {
    const Type type = parse_type();
    builder_.return_value(type.is_void() ? NodeId() : parse_value(type));
    return {};
  }

  NodeId parse_resume() {
    builder_.resume(parse_typed_value());
    return {};
  }

  NodeId parse_unreachable() {
    builder_.unreachable();
    return {};
  }

  SymbolId function_;
  NameTable<Name> names_;
  u32 next_number_ = 0;
  Vec<BlockId> blocks_;    // by BlockRef
  Vec<Token> early_uses_;  // the first mention of each name that was not defined by then
  BlockId block_;          // the latest to begin
  Vec<NodeId> arguments_;
  Vec<PlacedAttrs> argument_attrs_;
  FunctionAttrs call_attrs_;
  ArenaMap<u64, std::span<const float>> weights_;  // by the place of their tuple
  std::string_view last_kind_ = "tbaa";            // of attachment that is known not to be refused
  std::optional<BodyDebugParser> debug_;
};

}  // namespace

void read_body(const TextModule& tables, SymbolId function, Builder& builder, Arena& kept,
               std::vector<Statement>* statements) {
  BodyParser(tables, function, builder, kept).run(statements);
}

}  // namespace tessera::read
