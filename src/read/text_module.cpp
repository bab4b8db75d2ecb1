// A text module up to its functions' bodies. Anything may be named before it is defined, so one quick pass notes where
// each top-level entity is, and the entities are then parsed in the order that they depend on each other.
#include "read/formats.h"
#include "read/text.h"

namespace tessera::read {
namespace {

class ModuleParser final : public Parser {
 public:
  ModuleParser(TextModule& tables, Builder& builder)
      : Parser(tables, builder, 0), out_(tables), context_(tables.context), comdats_(arena_) {}

  void run(const LayoutChooser& choose_layout) {
    while (!at(Token::End)) survey_entity();
    builder_.position = layout_offset_;
    context_.set_layout(layout_, choose_layout);
    for (const Entity& entity : type_entities_) resolve_type(entity);
    for (const Entity& entity : group_entities_) parse_attribute_group(entity);
    out_.bodies.resize(global_entities_.size());
    for_each_mention("blockaddress", [&](SymbolId symbol, size_t) { return make_labels(symbol); });
    for (u32 i = 0; i < global_entities_.size(); ++i) parse_global(SymbolId(i));
    for (u32 i = 0; i < global_entities_.size(); ++i) {
      builder_.position = global_entities_[i].start;
      if (module_.globals[i].target) context_.check_target(SymbolId(i));
    }
    for_each_mention("@llvm.", [&](SymbolId symbol, size_t offset) { return declare_intrinsics(symbol, offset); });
    parse_named_metadata();
    if (context_.has_debug_metadata()) parse_debug_info();
  }

 private:
  struct Entity {
    Token name;
    size_t start = 0;
    size_t rest = 0;  // past the name and `=`, or past `define` or `declare`
    size_t end = 0;
  };

  Global& global(SymbolId symbol) { return context_.module.globals[symbol.index]; }

  // The first pass.

  bool at_entity() const {
    if (at(Token::Local) || at(Token::Global) || at(Token::Comdat) || at(Token::Metadata)) return lexer_.peek() == '=';
    return at(Token::End) || at('^') || at("define") || at("declare") || at("attributes") || at("module") ||
           at("source_filename") || at("uselistorder") || at("uselistorder_bb") ||
           (at("target") && lexer_.peek() != '(');
  }

  Entity skip_entity(const Token& name, size_t start, size_t rest) {
    while (!at_entity()) skip();
    return {name, start, rest, lexer_.offset()};
  }

  void survey_entity() {
    const Token first = token();
    const size_t start = builder_.position = lexer_.offset();
    if (accept(Token::Metadata)) return survey_metadata(first);
    if (accept(Token::Comdat)) return parse_comdat(first);
    if (accept(Token::Global)) {
      expect('=');
      add_global(skip_entity(first, start, lexer_.offset()));
    } else if (accept("define") || accept("declare")) {
      survey_function(start, first.text == "define");
    } else if (accept(Token::Local)) {
      survey_type(first, start);
    } else if (accept("attributes")) {
      const Token name = take(Token::AttributeGroup, "an attribute group");
      expect('=');
      group_entities_.push_back(skip_entity(name, start, lexer_.offset()));
    } else if (accept('^') || accept("uselistorder") || accept("uselistorder_bb")) {
      skip_entity(first, start, start);
    } else {
      parse_property();
    }
  }

  void parse_property() {
    Module& module = context_.module;
    if (accept("module")) {
      expect("asm");
      module.assembly += take_string();
      if (!module.assembly.empty() && !module.assembly.ends_with('\n')) module.assembly += '\n';
      return;
    }
    std::string* property = &module.source_name;
    if (accept("target")) {
      property = accept("triple") ? &module.triple : &layout_;
      if (property == &layout_) {
        layout_offset_ = builder_.position;
        expect("datalayout");
      }
    } else if (!accept("source_filename")) {
      fail_here("expected a definition or a declaration");
    }
    expect('=');
    *property = take_string();
  }

  void survey_metadata(const Token& name) {
    expect('=');
    if (name.number != Token::kNamed) metadata_entities_.push_back({name, lexer_.offset(), lexer_.offset()});
    const std::optional<u64> tuple = parse_metadata().tuple;
    if (!tuple) return;
    out_.tuples[name] = *tuple;
    if (name.number == Token::kNamed && MetadataReader::wants_named(name.text)) named_metadata_.push_back(name);
    const std::string_view text = tables_.source.substr(*tuple, lexer_.offset() - *tuple);
    out_.aligns_loops |= text.find(kLoopAlign) != std::string_view::npos;
  }

  void parse_comdat(const Token& name) {
    using Selection = Comdat::Selection;
    static const Keywords<Selection> selections = {{"any", Selection::Any},
                                                   {"exactmatch", Selection::ExactMatch},
                                                   {"largest", Selection::Largest},
                                                   {"nodeduplicate", Selection::NoDeduplicate},
                                                   {"samesize", Selection::SameSize}};
    expect('=');
    expect("comdat");
    const Selection* selection = accept_one_of(selections);
    if (selection == nullptr) fail_here("expected a comdat's selection kind");
    if (comdats_.find(name, arena_) != nullptr) fail_at(name, "'${}' is defined twice", name.text);
    comdats_[name] = module_.comdats.size();
    context_.module.comdats.push_back({std::string(unescape(name, arena_)), *selection});
  }

  void survey_type(const Token& name, size_t start) {
    expect('=');
    expect("type");
    TextModule::NamedType*& entry = out_.types[name];
    if (entry != nullptr) fail_at(name, "the type '%{}' is defined twice", name.text);
    entry = out_.arena.array<TextModule::NamedType>(1, {.offset = lexer_.offset()}).data();
    type_entities_.push_back(skip_entity(name, start, lexer_.offset()));
  }

  void survey_function(size_t start, bool is_defined) {
    const size_t rest = lexer_.offset();
    while (!at(Token::Global) && !at_entity()) skip();
    const Token name = take(Token::Global, "a function's name");
    Global& function = add_global(skip_entity(name, start, rest));
    function.kind = Global::Kind::Function;
    function.defined = is_defined;
  }

  Global& add_global(Entity entity) {
    if (entity.name.text.empty()) entity.name.number = next_number_;
    if (entity.name.number != Token::kNamed) next_number_ = entity.name.number + 1;
    SymbolId& symbol = out_.globals[entity.name];
    if (symbol) fail_at(entity.name, "'@{}' is defined twice", entity.name.text);
    symbol = SymbolId(global_entities_.size());
    global_entities_.push_back(entity);
    Global& added = context_.module.globals.emplace_back();
    if (entity.name.number == Token::kNamed) added.name = unescape(entity.name, arena_);
    return added;
  }

  // What bodies need from the module, found without parsing them.

  // Calls `visit` with each global whose text holds `text`, and the place. It gives true to hear no more of that
  // global.
  template <class Visit>
  void for_each_mention(std::string_view text, Visit visit) {
    for (u32 i = 0; i < global_entities_.size(); ++i) {
      const char* const source = tables_.source.data();
      const Entity& entity = global_entities_[i];
      for (size_t offset = entity.rest; offset < entity.end; ++offset) {
        const void* found = memmem(source + offset, entity.end - offset, text.data(), text.size());
        if (found == nullptr) break;
        offset = static_cast<const char*>(found) - source;
        if (visit(SymbolId(i), offset)) break;
      }
    }
  }

  bool make_labels(SymbolId user) {
    const Entity& entity = global_entities_[user.index];
    for (seek(entity.rest); lexer_.offset() < entity.end;) {
      builder_.position = lexer_.offset();
      if (!accept("blockaddress")) {
        lexer_.advance();
        continue;
      }
      const auto [function, name] = parse_block_address();
      if (function == user && module_[user].defined) continue;
      if (out_.label_keys.find(name, arena_) == nullptr) {
        out_.label_keys[name] = out_.label_names.size();
        out_.label_names.push_back(name);
      }
      context_.label(function, out_.label_keys[name]);
    }
    return true;
  }

  // From LLVM 19 on, a call may stand for an intrinsic's declaration.
  bool declare_intrinsics(SymbolId function, size_t mention) {
    if (module_[function].kind != Global::Kind::Function) return true;
    seek(mention);
    if (tables_.globals.find(token(), arena_) != nullptr) return false;
    const Entity& entity = global_entities_[function.index];
    for (seek(entity.rest); lexer_.offset() < entity.end;) {
      builder_.position = lexer_.offset();
      if (accept("call"))
        declare_callee();
      else
        lexer_.advance();
    }
    return true;
  }

  void declare_callee() {
    parse_flags();
    parse_convention();
    parse_param_attributes();
    parse_address_space();
    Type signature = parse_type();
    const Token name = token();
    if (!accept(Token::Global) || !name.text.starts_with("llvm.") || tables_.globals.find(name, arena_) != nullptr)
      return;
    if (!types_.is(signature, CompositeType::Kind::Function)) {
      Vec<Type> members(arena_, {signature});
      expect('(');
      parse_list(')', [&] {
        members.push_back(parse_type());
        skip_item();
      });
      signature = types_.function(members, false);
    }
    const SymbolId symbol(module_.globals.size());
    if (!out_.undeclared.emplace(TextModule::undeclared_key(name, signature), symbol).second) return;
    context_.module.globals.push_back(
        {.name = std::string(name.text), .kind = Global::Kind::Function, .type = signature});
    context_.set_attributes(global(symbol), {});
    context_.complete(symbol);
  }

  // The second pass.

  void begin(const Entity& entity) {
    builder_.position = entity.start;
    seek(entity.rest);
  }

  void expect_end(const Entity& entity) const {
    if (lexer_.offset() != entity.end) fail_here("expected a definition or a declaration");
  }

  void resolve_type(const Entity& entity) {
    begin(entity);
    named_type(entity.name);
    seek(out_.types[entity.name]->offset);
    expect_end(entity);
  }

  const FunctionAttrs* parse_lasting_attributes() {
    FunctionAttrs storage;
    const FunctionAttrs* attrs = parse_function_attributes(storage);
    if (attrs != &storage) return attrs;
    for (const auto& [key, value] : storage.strings) context_.spend(64 + key.size() + value.size());
    return &context_.module.attribute_sets.emplace_back(std::move(storage));
  }

  void parse_attribute_group(const Entity& entity) {
    begin(entity);
    expect('{');
    const FunctionAttrs* attrs = parse_lasting_attributes();
    if (!accept('}')) fail_here("expected an attribute");
    expect_end(entity);
    out_.attribute_groups[entity.name] = attrs != nullptr ? attrs : context_.no_attributes();
  }

  // Gives whether a linkage is written.
  bool parse_linkage(Global& global) {
    static const Keywords<Linkage> linkages = {{"external", Linkage::External},
                                               {"extern_weak", Linkage::ExternWeak},
                                               {"available_externally", Linkage::AvailableExternally},
                                               {"linkonce", Linkage::LinkOnce},
                                               {"linkonce_odr", Linkage::LinkOnce},
                                               {"weak", Linkage::Weak},
                                               {"weak_odr", Linkage::Weak},
                                               {"common", Linkage::Common},
                                               {"appending", Linkage::Appending},
                                               {"internal", Linkage::Internal},
                                               {"private", Linkage::Private}};
    global.is_odr = at("linkonce_odr") || at("weak_odr");
    const Linkage* linkage = accept_one_of(linkages);
    if (linkage != nullptr) global.linkage = *linkage;
    global.dso_local = !accept("dso_preemptable") && accept("dso_local");
    if (accept("hidden"))
      global.visibility = Visibility::Hidden;
    else if (accept("protected"))
      global.visibility = Visibility::Protected;
    else
      accept("default");
    global.dll = accept("dllimport") ? DllStorage::Import : accept("dllexport") ? DllStorage::Export : DllStorage::None;
    return linkage != nullptr;
  }

  void parse_address_properties(Global& global) {
    global.unnamed_addr = accept("unnamed_addr");
    global.address_matters = !global.unnamed_addr && !accept("local_unnamed_addr");
    global.address_space = parse_address_space();
  }

  TlsModel parse_tls_model() {
    static const Keywords<TlsModel> models = {{"localdynamic", TlsModel::LocalDynamic},
                                              {"initialexec", TlsModel::InitialExec},
                                              {"localexec", TlsModel::LocalExec}};
    if (!accept("thread_local")) return TlsModel::None;
    if (!accept('(')) return TlsModel::GeneralDynamic;
    const TlsModel* model = accept_one_of(models);
    if (model == nullptr) fail_here("expected a TLS model");
    expect(')');
    return *model;
  }

  void parse_attachment(Global& global) {
    const std::string_view kind = take(Token::Metadata, "a metadata attachment").text;
    if (kind == "dbg") debug_attachments_.emplace_back(&global - module_.globals.data(), lexer_.offset());
    const MetadataItem node = parse_metadata();
    if (global.kind == Global::Kind::Function && !global.defined) return;
    if (MetadataReader::wants_attachment(kind))
      metadata_reader().read_attachment(kind, node, context_.arena, context_.marks_of(global));
  }

  // What may follow both a variable and a function's signature.
  bool accept_placement(Global& global, const Entity& entity) {
    if (accept("section")) {
      global.section = take_string();
    } else if (accept("align")) {
      global.align = checked_alignment(take_unsigned());
    } else if (accept("comdat")) {
      Token name = entity.name;
      if (accept('(')) {
        name = take(Token::Comdat, "a comdat");
        expect(')');
      }
      const u32* comdat = comdats_.find(name, arena_);
      if (comdat == nullptr) fail_at(name, "the comdat '${}' is not defined", name.text);
      global.comdat = *comdat;
    } else if (accept("partition")) {
      if (!take_string().empty() && global.defined) refuse_property(global, "partition");
    } else if (accept("code_model")) {
      const std::string_view model = take_string();
      global.reach = model == "medium" || model == "large" ? Reach::Distant : Reach::Near;
    } else if (accept("gc")) {
      check_collector(global, take_string());
    } else if (accept("sanitize_memtag")) {
      refuse_property(global, "sanitize_memtag");
    } else if (lexer_.offset() < entity.end && at(Token::Metadata)) {
      parse_attachment(global);
    } else {
      return accept("no_sanitize_address") || accept("no_sanitize_hwaddress") || accept("sanitize_address_dyninit");
    }
    return true;
  }

  Initializer parse_data(Type type) {
    InitializerWriter writer(context_, builder_.graph());
    parse_initializer(type, 0, writer);
    return writer.take();
  }

  void parse_alias(Global& alias) {
    alias.defined = true;
    alias.type = parse_type();
    expect(',');
    // A constant expression gives its own type.
    const Operation* operation = accept_operation();
    const NodeId target = operation != nullptr ? parse_operation(*operation, true) : parse_typed_value();
    context_.set_target(alias, builder_.graph(), target);
    alias.address_space = builder_.type_of(target).address_space();
  }

  void parse_variable(Global& variable, const Entity& entity) {
    const bool has_linkage = parse_linkage(variable);
    variable.tls = parse_tls_model();
    parse_address_properties(variable);
    variable.externally_initialized = accept("externally_initialized");
    if (at("alias") || at("ifunc")) {
      variable.kind = take(Token::Word, "a word").text == "alias" ? Global::Kind::Alias : Global::Kind::Ifunc;
      parse_alias(variable);
    } else {
      variable.constant = accept("constant");
      if (!variable.constant) expect("global");
      variable.type = parse_type();
      variable.defined =
          !has_linkage || (variable.linkage != Linkage::External && variable.linkage != Linkage::ExternWeak);
      if (variable.defined) variable.initializer = parse_data(variable.type);
    }
    while (accept(','))
      if (!accept_placement(variable, entity)) fail_here("expected a property of a global");
    variable.attrs = parse_lasting_attributes();
    expect_end(entity);
  }

  void parse_signature(Global& function, TextModule::Body& body) {
    AttributeList attributes{.result = parse_param_attributes()};
    Vec<Type> members(arena_, {parse_type()});
    take(Token::Global, "a function's name");
    body.parameters = lexer_.offset();
    Vec<PlacedAttrs> params(arena_);
    bool variadic = false;
    expect('(');
    parse_list(')', [&] {
      if (variadic) fail_here("expected ')'");
      variadic = accept("...");
      if (variadic) return;
      members.push_back(parse_type());
      if (const ParamAttrs attrs = parse_param_attributes(); !is_empty(attrs))
        params.push_back({members.size() - 2, attrs});
      accept(Token::Local);
    });
    function.type = types_.function(members, variadic);
    parse_address_properties(function);
    attributes.function = parse_lasting_attributes();
    attributes.params = params;
    context_.set_attributes(function, attributes);
  }

  void parse_function(Global& function, const Entity& entity, TextModule::Body& body) {
    while (at(Token::Metadata)) parse_attachment(function);
    parse_linkage(function);
    function.convention = checked_convention(parse_convention());
    parse_signature(function, body);
    while (lexer_.offset() < entity.end) {
      if (accept_placement(function, entity)) continue;
      if (at("prologue")) refuse_property(function, "prologue data");
      if (accept("prefix")) {
        const Type type = parse_type();
        builder_.undefined(type);  // which checks it
        function.initializer = parse_data(type);
        function.initializer.bytes.resize(module_.alloc_size(type));
      } else if (accept("personality")) {
        set_personality(function, builder_.graph(), parse_typed_value(), module_);
      } else if (const FunctionAttrs* more = parse_lasting_attributes()) {
        FunctionAttrs& joined = context_.module.attribute_sets.emplace_back(*function.attrs);
        join(joined, *more);
        context_.spend(64 * joined.strings.size());
        function.attrs = &joined;
      } else {
        break;
      }
    }
    if (!function.defined) return expect_end(entity);
    if (!at('{')) fail_here("expected an attribute or '{{'");
    body.start = lexer_.offset();
    body.end = entity.end;
    if (body.start >= body.end) fail_here("a function's body is out of place");
  }

  void parse_global(SymbolId symbol) {
    const Entity& entity = global_entities_[symbol.index];
    begin(entity);
    if (global(symbol).kind == Global::Kind::Function)
      parse_function(global(symbol), entity, out_.bodies[symbol.index]);
    else
      parse_variable(global(symbol), entity);
    builder_.position = entity.start;
    context_.complete(symbol);
  }

  void parse_named_metadata() {
    for (const Token& name : named_metadata_) {
      builder_.position = out_.tuples[name];
      metadata_reader().read_named(name.text, tuple_at(out_.tuples[name]), context_.module);
    }
  }

  void parse_debug_info() {
    const size_t* units = tables_.tuples.find({.text = "llvm.dbg.cu"}, arena_);
    if (units == nullptr) return;
    const std::span<DebugNode> nodes = out_.arena.array<DebugNode>(metadata_entities_.size());
    for (size_t i = 0; i < nodes.size(); ++i) out_.debug_nodes[metadata_entities_[i].name] = &nodes[i];
    for (size_t i = 0; i < nodes.size(); ++i) {
      begin(metadata_entities_[i]);
      if (!at(Token::Metadata) || token().number == Token::kNamed) nodes[i] = parse_debug_contents(out_.arena);
    }
    seek(*units + 1);
    parse_list('}', [&] { context_.add_debug_unit(parse_debug_node(out_.arena)); });
    for (const auto& [symbol, offset] : debug_attachments_) {
      seek(offset);
      const DebugNode& node = parse_debug_node(out_.arena);
      if (module_[symbol].kind == Global::Kind::Function && module_[symbol].defined)
        out_.bodies[symbol.index].subprogram = &node;
      else
        context_.module.debug.attachments.push_back({symbol.index, &node});
    }
  }

  TextModule& out_;
  ModuleBuilder& context_;
  std::string layout_;
  size_t layout_offset_ = 0;
  NameTable<u32> comdats_;
  std::vector<Entity> type_entities_;
  std::vector<Entity> group_entities_;
  std::vector<Entity> metadata_entities_;
  std::vector<Token> named_metadata_;
  std::vector<std::pair<SymbolId, size_t>> debug_attachments_;  // with the place of the node
  std::vector<Entity> global_entities_;                         // by symbol
  u32 next_number_ = 0;                                         // that a global with an empty name takes
};

class TextReader final : public Reader {
 public:
  TextReader(std::string_view input, std::string_view name, const LayoutChooser& choose_layout) : name_(name) {
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    tables_.source = input.substr(input.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    Arena arena;
    Graph graph(arena);
    Builder builder(tables_.context, graph);
    try {
      ModuleParser(tables_, builder).run(choose_layout);
    } catch (const Error& error) {
      throw InputError(describe_fault(name_, tables_.source, builder.position, error.what()), error.is_refusal());
    }
  }

  const Module& module() const override { return tables_.context.module; }
  Module& module() override { return tables_.context.module; }

  void read_function(SymbolId function, Graph& graph, Arena& kept) const override {
    Builder builder(tables_.context, graph);
    builder.position = tables_.bodies[function.index].parameters;
    try {
      builder.begin_function(function);
      read_body(tables_, function, builder, kept);
    } catch (const Error& error) {
      throw InputError(
          describe_fault(name_, tables_.source, builder.position, in_function(module(), function) + error.what()),
          error.is_refusal());
    }
  }

  std::string place(size_t position) const override { return place_in(name_, tables_.source, position); }

  std::vector<Statement> statements(SymbolId function) const override {
    Arena arena;
    Graph graph(arena);
    Builder builder(tables_.context, graph);
    builder.begin_function(function);
    std::vector<Statement> all;
    read_body(tables_, function, builder, arena, &all);
    return all;
  }

  size_t function_size(SymbolId function) const override {
    return tables_.bodies[function.index].end - tables_.bodies[function.index].start;
  }

 private:
  std::string name_;
  TextModule tables_;
};

}  // namespace

std::unique_ptr<Reader> open_text(std::string_view input, std::string_view name, const LayoutChooser& choose_layout) {
  return std::make_unique<TextReader>(input, name, choose_layout);
}

}  // namespace tessera::read
