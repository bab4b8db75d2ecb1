// The text reader's tables for a whole module, and the parser of what both globals and function bodies are made of:
// types, attributes, constants and metadata.
#pragma once

#include "ir/statement.h"
#include "read/builder.h"
#include "read/initializer.h"
#include "read/lexer.h"
#include "read/metadata.h"

namespace tessera::read {

// Finds things by the name or the number in a token.
template <class T>
class NameTable {
 public:
  explicit NameTable(Arena& arena, size_t buckets = 0) : arena_(arena), named_(arena, 0), numbered_(arena, buckets) {}

  // Adds a default entry if there is none. The reference lapses with the next addition.
  T& operator[](const Token& name) {
    return name.number != Token::kNamed ? numbered_[name.number] : named_[unescape(name, arena_)];
  }
  // `scratch` is the calling thread's own.
  const T* find(const Token& name, Arena& scratch) const {
    const auto in = [](const auto& map, auto key) {
      const auto found = map.find(key);
      return found == map.end() ? nullptr : &found->second;
    };
    return name.number != Token::kNamed ? in(numbered_, name.number) : in(named_, unescape(name, scratch));
  }

 private:
  Arena& arena_;
  ArenaMap<std::string_view, T> named_;
  ArenaMap<u32, T> numbered_;
};

struct TextModule {
  struct NamedType {
    size_t offset = 0;  // where its definition starts, and once it is resolved, where that ends
    bool started = false;
    std::optional<Type> type;
  };
  // From the opening brace to whatever follows the closing one.
  struct Body {
    size_t parameters = 0;
    size_t start = 0;
    size_t end = 0;
    const DebugNode* subprogram = &kNoDebugNode;
  };

  std::string_view source;
  Arena arena;
  ModuleBuilder context;
  NameTable<NamedType*> types{arena};  // all are resolved before any body is read
  NameTable<SymbolId> globals{arena};
  NameTable<const FunctionAttrs*> attribute_groups{arena};
  NameTable<size_t> tuples{arena};  // where each metadata tuple's brace is
  NameTable<DebugNode*> debug_nodes{arena};
  // Intrinsics that are called without a declaration, by name and signature.
  tsl::robin_map<std::string, SymbolId> undeclared;
  // The blocks that a blockaddress names from outside their function. A block's key is its index here.
  std::vector<Token> label_names;
  NameTable<u32> label_keys{arena};
  std::vector<Body> bodies;  // by symbol
  bool aligns_loops = false;

  static std::string undeclared_key(const Token& name, Type signature) {
    return fmt::format("{} {}", name.text, signature.raw());
  }
};

// How an instruction or a constant expression that computes a value is spelled.
struct Operation {
  enum class Form : u8 {
    Binary,
    Cast,
    Negate,
    Freeze,
    IntegerCompare,
    FloatCompare,
    Select,
    ElementPointer,
    ExtractValue,
    InsertValue,
    ExtractLane,
    InsertLane,
    Shuffle,
  };
  Form form;
  Op op = Op::Undef;
  CastKind cast = CastKind::Trunc;
};

template <class T>
using Keywords = tsl::robin_map<std::string_view, T>;

class Parser {
 public:
  Parser(const TextModule& tables, Builder& builder, size_t offset);
  virtual ~Parser() = default;

  // Tokens.
  const Token& token() const { return lexer_.token(); }
  Lexer& lexer() { return lexer_; }
  void seek(size_t offset) { lexer_ = Lexer(tables_.source, offset, builder_.position); }
  bool at(u16 kind) const { return token().kind == kind; }
  bool at(std::string_view word) const { return at(Token::Word) && token().text == word; }
  template <class What>
  bool accept(const What& what) {
    if (!at(what)) return false;
    lexer_.advance();
    return true;
  }
  template <class T>
  const T* accept_one_of(const Keywords<T>& keywords) {
    if (!at(Token::Word)) return nullptr;
    const auto found = keywords.find(token().text);
    if (found == keywords.end()) return nullptr;
    lexer_.advance();
    return &found->second;
  }
  // Takes a comma, unless it leads to a metadata attachment.
  bool accept_comma() { return at(',') && lexer_.peek() != '!' && accept(','); }
  void expect(char punctuation) {
    if (!accept(punctuation)) fail_here("expected '{}'", punctuation);
  }
  void expect(std::string_view word) {
    if (!accept(word)) fail_here("expected '{}'", word);
  }
  Token take(Token::Kind kind, std::string_view what);
  std::string_view take_string() { return unescape(take(Token::String, "a string"), arena_); }
  u64 take_unsigned();
  // Over one token, or a whole bracketed group.
  void skip();
  // To the comma or the bracket that ends the current item of a list. Gives the global that it ends in, if any.
  SymbolId skip_item();
  template <class Each>
  void parse_list(char close, Each each) {
    if (accept(close)) return;
    do each();
    while (accept(','));
    expect(close);
  }
  template <class... Args>
  [[noreturn]] void fail_here(fmt::format_string<Args...> format, Args&&... args) const {
    fail_at(token(), format, std::forward<Args>(args)...);
  }
  template <class... Args>
  [[noreturn]] void unsupported_here(fmt::format_string<Args...> format, Args&&... args) const {
    builder_.position = token().start - tables_.source.data();
    unsupported(format, std::forward<Args>(args)...);
  }
  template <class... Args>
  [[noreturn]] void fail_at(const Token& place, fmt::format_string<Args...> format, Args&&... args) const {
    builder_.position = place.start - tables_.source.data();
    fail(format, std::forward<Args>(args)...);
  }

  // Types.
  Type parse_type();
  Type named_type(const Token& name);
  unsigned parse_address_space();

  // Attributes.
  u64 parse_convention();
  ParamAttrs parse_param_attributes();
  // Null if there are none. Unless they are one group, they are put in `storage`.
  const FunctionAttrs* parse_function_attributes(FunctionAttrs& storage);
  u8 parse_flags();

  // Values.
  NodeId parse_value(Type type);
  NodeId parse_typed_value() { return parse_value(parse_type()); }
  void parse_initializer(Type type, u64 offset, InitializerWriter& writer);
  SymbolId global_named(const Token& name) const;
  // After the word "blockaddress": the function and the block's name.
  std::pair<SymbolId, Token> parse_block_address();

  // Metadata.
  MetadataItem parse_metadata();
  Vec<MetadataItem> tuple_at(size_t offset);  // a MetadataItem's handle for a tuple is its place
  MetadataReader metadata_reader();
  // A node's number, or its contents, which go in `kept`.
  const DebugNode& parse_debug_node(Arena& kept);
  DebugNode parse_debug_contents(Arena& kept);

 protected:
  virtual NodeId local_value(const Token& name, Type type);
  virtual std::optional<BlockRef> own_block(SymbolId function, const Token& name);
  // Null if the current word names no such operation.
  const Operation* accept_operation();
  NodeId parse_operation(const Operation& operation, bool is_constant);

  const TextModule& tables_;
  const Module& module_;
  TypeTable& types_;
  Builder& builder_;
  Arena& arena_;
  Lexer lexer_;

 private:
  // Bounds the recursion over types and constants.
  class Nested {
   public:
    explicit Nested(Parser& parser) : depth_(parser.depth_) {
      if (++depth_ > kMaxNesting)
        parser.unsupported_here("this is nested more deeply than the limit of {}", kMaxNesting);
    }
    Nested(const Nested&) = delete;
    ~Nested() { --depth_; }

   private:
    unsigned& depth_;
  };

  std::optional<Type> simple_type() const;
  Type parse_base_type();
  Vec<Type> parse_members(bool packed);
  Type parse_function_type(Type result);
  bool skip_pointee();
  void parse_attribute_argument(Attribute attribute, u64& number, Type& type);

  NodeId parse_constant(Type type);
  NodeId parse_word_constant(Type type);
  NodeId parse_integer(Type type);
  NodeId parse_float(Type type);
  template <class Each>
  void parse_members_of(Type type, Each each);
  std::string_view parse_characters(Type type);
  NodeId parse_element_pointer(u8 flags, bool is_constant);
  NodeId parse_operands(const Operation& operation, u64 predicate, u8 flags, bool is_constant);
  Vec<u64> parse_path();

  DebugNode parse_specialised_node(Arena& kept);
  DebugNode parse_debug_constant();
  u64 parse_debug_number();

  unsigned depth_ = 0;
  bool in_type_definition_ = false;
};

// Fills in the source map of the function that `parser` is reading.
class BodyDebugParser {
 public:
  BodyDebugParser(Parser& parser, Graph& graph, Arena& kept)
      : parser_(parser), graph_(graph), arena_(graph.arena), kept_(kept), names_(arena_) {}

  void begin_instruction() {
    first_node_ = graph_.schedule.size();
    is_intrinsic_ = false;
  }
  // From the bracket of a record, or of the intrinsic that stands for one.
  void parse_record(DebugRecord::Kind kind);
  void parse_location();
  void finish(const DebugNode& subprogram, const std::function<NodeId(const Token&)>& value_named);

 private:
  std::span<DebugOperand> parse_operands();

  Parser& parser_;
  Graph& graph_;
  Arena& arena_;
  Arena& kept_;
  Vec<Token> names_;  // until the function ends, an operand's node is an index here
  u32 first_node_ = 0;
  bool is_intrinsic_ = false;  // so that the latest record takes the next location
};

void read_body(const TextModule& tables, SymbolId function, Builder& builder, Arena& kept,
               std::vector<Statement>* statements = nullptr);

}  // namespace tessera::read
