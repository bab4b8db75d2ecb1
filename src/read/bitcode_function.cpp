// One function's body. An operand is usually written as its distance back from the next value, and is followed by its
// type when that distance shows it to lie ahead.
#include "ir/requests.h"
#include "read/bitcode_debug.h"

namespace tessera::read {
namespace {

class BodyReader {
 public:
  BodyReader(const BitcodeModule& module, SymbolId function, Builder& builder, Arena& kept)
      : module_(module),
        builder_(builder),
        kept_(kept),
        arena_(builder.graph().arena),
        function_(function),
        cursor_(open(module.bodies[function.index])),
        record_(cursor_.record()),
        constants_(module, builder, function),
        first_local_(module.value_count()),
        next_value_(first_local_),
        locals_(arena_),
        operands_(arena_),
        choices_(arena_),
        hintables_(arena_),
        noted_calls_(arena_),
        metadata_(module, metadata_block_, constants_, arena_, builder.position) {
    if (module.context.module.has_debug_info()) debug_.emplace(module, builder, kept);
  }

  void run() {
    Graph& graph = builder_.graph();
    const BlockExtent& extent = module_.bodies[function_.index];
    // Every value takes at least two bits. A typical node takes 50, or twice as many with its place in the source.
    value_limit_ = graph.nodes.size() + (extent.end - extent.start) / 2;
    const size_t estimate = (extent.end - extent.start) / (debug_ ? 96 : 48) + 16;
    locals_.reserve(estimate);
    graph.schedule.reserve(estimate);
    for (u32 parameter = 0; parameter < graph.nodes.size(); ++parameter) define(NodeId(parameter));
    graph.nodes.reserve(estimate);
    graph.calls.reserve(estimate / 16);
    if (debug_) graph.source_map.locations.reserve(estimate);
    for (Cursor::Entry entry; (entry = cursor_.next()) != Cursor::Entry::End;) {
      if (entry == Cursor::Entry::Record)
        read_record();
      else
        note_block(cursor_.inner_block());
    }
    if (graph.blocks.size() != declared_blocks_)
      fail("{} blocks are declared, but {} follow", declared_blocks_, graph.blocks.size());
    for (const auto [symbol, block] : module_.context.labels_in(function_)) builder_.add_label(symbol, BlockRef(block));
    if (!builder_.in_block() && attachments_) read_attachments();
    if (debug_) debug_->finish(attachments_, locals_, first_local_);
    builder_.finish({});
  }

 private:
  // A terminator that may have weights.
  struct Choice {
    u32 instruction;
    BlockId block;
  };
  // A store or a select.
  struct Hintable {
    u32 instruction;
    NodeId node;
  };
  struct NotedCall {
    u32 instruction;
    CallNotes* notes;
  };

  Cursor open(const BlockExtent& block) const { return module_.open(block, arena_, builder_.position); }

  void note_block(const BlockExtent& block) {
    if (block.id == block_id::Metadata) metadata_block_ = block;
    if (block.id == block_id::Metadata && debug_) debug_->read_metadata(open(block), constants_);
    if (block.id == block_id::Attachments) attachments_ = block;
    if (block.id != block_id::Constants) return;
    if (instruction_count_ != 0) fail("a function has constants among its instructions");
    const u32 before = constants_.local_count();
    constants_.read_local(open(block), next_value_);
    next_value_ += constants_.local_count() - before;
    locals_.resize(next_value_ - first_local_);
  }

  // Values.

  void define(NodeId node) {
    const u32 local = next_value_++ - first_local_;
    if (local == locals_.size()) return locals_.push_back(node);
    if (locals_[local]) builder_.define(locals_[local], node);
    locals_[local] = node;
  }

  NodeId known(u32 number) {
    if (number < first_local_) return constants_.get(number);
    NodeId& node = locals_[number - first_local_];
    if (!node) node = constants_.get(number);
    return node;
  }

  NodeId ahead(u32 number, Type type) {
    const u32 local = number - first_local_;
    if (local >= value_limit_) fail("value {} does not exist", number);
    if (local >= locals_.size()) locals_.resize(local + 1);
    if (!locals_[local]) locals_[local] = builder_.placeholder(type);
    builder_.expect_type(locals_[local], type);
    return locals_[local];
  }

  NodeId value(u32 number, Type type) { return number < next_value_ ? known(number) : ahead(number, type); }

  // Fields.

  u64 take() { return record_[field_++]; }
  u64 take_optional() { return record_.or_zero(field_++); }
  bool has_more() const { return field_ < record_.size(); }
  Type take_type() { return module_.type(take()); }
  BlockRef take_block() { return BlockRef(std::min<u64>(take(), ~0U)); }
  u32 take_number() { return next_value_ - take(); }
  NodeId take_value(Type type) { return value(take_number(), type); }
  NodeId take_value() {
    const u32 number = take_number();
    return number < next_value_ ? known(number) : ahead(number, take_type());
  }
  std::span<const u64> take_rest() const { return record_.from(field_); }

  static u64 alignment(u64 field) {
    if (field > 33) fail("an alignment of 2^{} is too large", field - 1);
    return u64{1} << field >> 1;
  }
  Ordering take_ordering() {
    const u64 field = take();
    if (field > static_cast<u64>(Ordering::SeqCst)) fail("{} is not an atomic ordering", field);
    return static_cast<Ordering>(field);
  }
  Access take_access(bool is_volatile, bool is_atomic) {
    if (!is_atomic) return {.is_volatile = is_volatile};
    return {.is_volatile = is_volatile, .ordering = take_ordering(), .single_thread = take() == 0};
  }

  void read_record() {
    using namespace function_code;  // NOLINT(google-build-using-namespace)
    const u64 code = record_.code;
    if (code == Location || code == SameLocation || (code >= BlockAddressUsers && code <= DebugDeclaredValue)) {
      if (debug_) debug_->read_record(record_, next_value_, constants_);
      return;
    }
    if (code == DeclareBlocks) {
      declared_blocks_ = record_[0];
      return builder_.reserve_blocks(std::min<u64>(declared_blocks_, value_limit_ / 16));
    }
    if (code == OperandBundle) return read_bundle();
    if (!builder_.in_block()) block_ = builder_.begin_block();
    field_ = 0;
    if (debug_) debug_->begin_instruction();
    if (const NodeId result = read_instruction()) define(result);
    ++instruction_count_;
  }

  NodeId read_instruction() {
    namespace code = function_code;
    switch (record_.code) {
      case code::Load:
      case code::AtomicLoad: return read_load();
      case code::Store:
      case code::AtomicStore: read_store(); return {};
      case code::Gep: return read_element_pointer();
      case code::Alloca: return read_alloca();
      case code::Call: return read_call();
      case code::Phi: return read_phi();
      case code::Branch: read_branch(); return {};
      case code::Switch: read_switch(); return {};
      case code::IndirectBranch: read_indirect_branch(); return {};
      case code::Invoke: return read_invoke();
      case code::CallBranch: return read_call_branch();
      case code::Return: builder_.return_value(has_more() ? take_value() : NodeId()); return {};
      case code::Resume: builder_.resume(take_value()); return {};
      case code::Unreachable: builder_.unreachable(); return {};
      case code::LandingPad: return read_landing_pad();
      case code::Fence: builder_.fence(take_access(false, true)); return {};
      case code::VaArg: {
        const NodeId list = take_value(take_type());
        return builder_.variadic_argument(list, take_type());
      }
      case code::CleanupReturn: unsupported("'cleanupret' is not supported");
      case code::CatchReturn: unsupported("'catchret' is not supported");
      case code::CatchPad: unsupported("'catchpad' is not supported");
      case code::CleanupPad: unsupported("'cleanuppad' is not supported");
      case code::CatchSwitch: unsupported("'catchswitch' is not supported");
      default: return read_operation(take_value());
    }
  }

  // The instructions whose records start with an operand.
  NodeId read_operation(NodeId first) {
    namespace code = function_code;
    const Type type = builder_.type_of(first);
    switch (record_.code) {
      case code::Binary: {
        const NodeId second = take_value(type);
        const u64 opcode = take();
        return build_binary(builder_, opcode, first, second, take_optional());
      }
      case code::Cast: {
        const Type to = take_type();
        const u64 opcode = take();
        return build_cast(builder_, opcode, first, to, take_optional());
      }
      case code::Compare: {
        const NodeId second = take_value(type);
        const u64 predicate = take();
        return builder_.compare(predicate, first, second, decode_fast_math(take_optional()));
      }
      case code::Select: {
        const NodeId second = take_value(type);
        const NodeId condition = take_value();
        const NodeId chosen = builder_.select(condition, first, second, decode_fast_math(take_optional()));
        hintables_.push_back({instruction_count_, chosen});
        return chosen;
      }
      case code::Negate:
        if (take() != 0) fail("a unary operation is not fneg");
        return builder_.negate(first, decode_fast_math(take_optional()));
      case code::Freeze: return builder_.freeze(first);
      case code::ExtractValue: return builder_.extract_value(first, take_rest());
      case code::InsertValue: {
        const NodeId member = take_value();
        return builder_.insert_value(first, member, take_rest());
      }
      case code::ExtractElement: return builder_.extract_lane(first, take_value());
      case code::InsertElement: {
        if (!type.is_vector()) fail("insertelement needs a vector");
        const NodeId element = take_value(type.element());
        return builder_.insert_lane(first, element, take_value());
      }
      case code::Shuffle: {
        const NodeId second = take_value(type);
        return builder_.shuffle(first, second, take_value());
      }
      case code::CmpXchg: return read_compare_exchange(first);
      case code::AtomicUpdate: return read_atomic_update(first);
      default: unsupported("instructions with code {} are not supported", record_.code);
    }
  }

  // Memory.

  NodeId read_load() {
    const NodeId address = take_value();
    const Type type = take_type();
    const u64 align = alignment(take());
    return builder_.load(type, address, align, take_access(take() != 0, record_.code == function_code::AtomicLoad));
  }

  void read_store() {
    const NodeId address = take_value();
    const NodeId stored = take_value();
    const u64 align = alignment(take());
    builder_.store(stored, address, align, take_access(take() != 0, record_.code == function_code::AtomicStore));
    hintables_.push_back({instruction_count_, builder_.graph().schedule.back()});
  }

  NodeId read_element_pointer() {
    const bool in_bounds = (take() & 1) != 0;
    const Type element = take_type();
    const NodeId base = take_value();
    operands_.clear();
    while (has_more()) operands_.push_back(take_value());
    return builder_.element_pointer(element, base, operands_, in_bounds);
  }

  NodeId read_alloca() {
    constexpr u64 kInAlloca = 1 << 5, kHasElementType = 1 << 6;
    const u64 bits = record_[3];
    if ((bits & kHasElementType) == 0) fail("an alloca does not give its type");
    if (record_.or_zero(4) != 0) unsupported("an alloca outside address space 0 is not supported");
    return builder_.allocate(module_.type(record_[0]), value(record_[2], module_.type(record_[1])),
                             alignment((bits & 31) | (bits >> 8 & 7) << 5), (bits & kInAlloca) != 0);
  }

  NodeId read_compare_exchange(NodeId address) {
    const NodeId expected = take_value();
    const NodeId desired = take_value(builder_.type_of(expected));
    const Access access = take_access(take() != 0, true);
    const Ordering failure = take_ordering();
    take();  // whether it is weak
    return builder_.compare_exchange(address, expected, desired, alignment(take_optional()), access, failure);
  }

  NodeId read_atomic_update(NodeId address) {
    const NodeId operand = take_value();
    const u64 kind = take();
    const Access access = take_access(take() != 0, true);
    return builder_.atomic_update(kind, address, operand, alignment(take_optional()), access);
  }

  // Calls.

  InlineAsm inline_assembly(const Record& record) const {
    const auto text_at = [&](size_t index) {
      if (record[index] > record.from(index + 1).size()) record.too_short();
      return arena_.copy(text_of(record.from(index + 1).first(record[index])));
    };
    const std::string_view text = text_at(2);
    const u64 flags = record[1];
    return {text, text_at(3 + text.size()), (flags & 1) != 0, (flags & 2) != 0, (flags & 4) != 0};
  }

  void read_bundle() {
    field_ = 0;
    const u64 tag = take();
    const std::string_view name = tag < module_.bundle_tags.size() ? module_.bundle_tags[tag] : std::string_view();
    Vec<NodeId> values(arena_);
    while (Bundles::is_known(name) && has_more()) values.push_back(take_value());
    if (Bundles::is_known(name))
      bundles_.add(name, values);
    else
      bundle_ = tag;
  }

  // From the signature on, every kind of call is alike.
  NodeId finish_call(CallSite& site) {
    const std::optional<u64> bundle = std::exchange(bundle_, std::nullopt);
    site.bundles = std::exchange(bundles_, {});
    site.signature = module_.signature(take());
    const u32 callee = next_value_ - record_[field_];
    if (callee < module_.global_count &&
        module_.context.intrinsic(SymbolId(callee)).kind == IntrinsicInfo::Kind::Dropped &&
        module_.context.module[SymbolId(callee)].type == site.signature) {
      if (const auto record = module_.context.intrinsic(SymbolId(callee)).record; record && debug_)
        debug_->read_intrinsic(*record, record_.from(field_ + 1), next_value_);
      return {};
    }
    if (bundle)
      unsupported("the operand bundle \"{}\" is not supported",
                  *bundle < module_.bundle_tags.size() ? module_.bundle_tags[*bundle] : "");
    if (const ConstantRecord* constant = constants_.find(callee);
        constant != nullptr && constant->code == constant_code::InlineAsm) {
      site.assembly = inline_assembly(constant->record());
      ++field_;
    } else {
      site.callee = take_value();
    }
    operands_.clear();
    const std::span<const Type> members = module_.context.module.composite(site.signature).members;
    for (const Type type : members.subspan(1))
      operands_.push_back(type == kMetadata ? metadata_operand(take_number()) : take_value(type));
    while (has_more()) operands_.push_back(take_value());
    site.arguments = operands_;
    const NodeId result = builder_.call(site);
    if (CallNotes* notes = builder_.take_notes()) noted_calls_.push_back({instruction_count_, notes});
    return result;
  }

  NodeId read_call() {
    constexpr u64 kTail = 1, kMustTail = 1 << 14, kNoTail = 1 << 16, kHasFlags = 1 << 17;
    CallSite site{.attributes = &module_.attributes(take())};
    const u64 bits = take();
    site.convention = bits >> 1 & 1023;
    if ((bits & kTail) != 0) site.tail = CallInfo::Tail::May;
    if ((bits & kMustTail) != 0) site.tail = CallInfo::Tail::Must;
    if ((bits & kNoTail) != 0) site.tail = CallInfo::Tail::Never;
    if ((bits & kHasFlags) != 0) site.flags = decode_fast_math(take());
    return finish_call(site);
  }

  NodeId read_landing_pad() {
    const Type type = take_type();
    const bool is_cleanup = take() != 0;
    Vec<NodeId> clauses(builder_.graph().arena);
    for (u64 left = take(); left != 0; --left) {
      take();  // whether it is a filter, which its type also says
      clauses.push_back(take_value());
    }
    return builder_.landing_pad(type, is_cleanup, clauses);
  }

  NodeId read_invoke() {
    CallSite site{.attributes = &module_.attributes(take()), .convention = take() & 1023};
    const BlockRef normal = take_block();
    const BlockRef unwind = take_block();
    const NodeId result = finish_call(site);
    builder_.continue_after_invoke(result, normal, unwind);
    note_choice();
    return result;
  }

  NodeId read_call_branch() {
    CallSite site{.attributes = &module_.attributes(take()), .convention = take() >> 1 & 1023};
    Vec<BlockRef> targets(arena_, {take_block()});
    for (u64 count = take(); count != 0; --count) targets.push_back(take_block());
    const NodeId result = finish_call(site);
    builder_.continue_after_call(targets);
    note_choice();
    return result;
  }

  // Control flow.

  void note_choice() { choices_.push_back({instruction_count_, block_}); }

  NodeId read_phi() {
    const Type type = take_type();
    const NodeId phi = builder_.phi(type);
    while (field_ + 1 < record_.size()) {
      const NodeId incoming = value(next_value_ - decode_signed(take()), type);
      builder_.add_incoming(incoming, take_block());
    }
    return phi;
  }

  void read_branch() {
    const BlockRef if_true = take_block();
    if (!has_more()) return builder_.jump(if_true);
    const BlockRef if_false = take_block();
    builder_.branch(take_value(kI1), if_true, if_false);
    note_choice();
  }

  void read_switch() {
    const NodeId chooser = take_value(take_type());
    const BlockRef otherwise = take_block();
    Vec<CaseTarget> cases(arena_);
    cases.reserve(record_.size() / 2);
    while (has_more()) cases.push_back({constants_.get(take()), take_block()});
    builder_.multiway(chooser, otherwise, cases);
    note_choice();
  }

  void read_indirect_branch() {
    const NodeId address = take_value(take_type());
    Vec<BlockRef> targets(arena_);
    while (has_more()) targets.push_back(take_block());
    builder_.indirect_jump(address, targets);
    note_choice();
  }

  // Metadata.

  NodeId metadata_operand(u32 number) {
    return builder_.metadata(metadata_.reader().sole_string(metadata_.item(number)));
  }

  // Null if `list`, which is in the order of the instructions, has nothing for this one.
  template <class Entry>
  static const Entry* entry_for(const Vec<Entry>& list, u64 instruction) {
    const Entry* found = std::ranges::lower_bound(list, instruction, {}, &Entry::instruction);
    return found != list.end() && found->instruction == instruction ? found : nullptr;
  }

  // A record is pairs of a kind and a node: the function's own, or after its number an instruction's.
  void read_attachments() {
    Graph& graph = builder_.graph();
    for (Cursor cursor = open(attachments_); cursor.next_record();) {
      const std::span<const u64> fields = cursor.record().fields;
      if (fields.size() % 2 == 0) {
        graph.marks = metadata_.read_marks(fields, graph.marks, kept_);
        continue;
      }
      for (size_t i = 1; i < fields.size(); i += 2)
        if (const AttachmentKind& kind = module_.attachment_kind(fields[i]); kind.use != AttachmentKind::Use::None)
          read_attachment(fields[0], kind, fields[i + 1]);
    }
  }

  std::span<const float> weights(u64 node) {
    if (!weights_.contains(node)) weights_.emplace(node, metadata_.reader().weights({.tuple = node}));
    return weights_.at(node);
  }

  void read_attachment(u64 instruction, const AttachmentKind& kind, u64 node) {
    switch (kind.use) {
      case AttachmentKind::Use::Profile:
        if (const Choice* choice = entry_for(choices_, instruction)) builder_.set_weights(choice->block, weights(node));
        if (const Hintable* made = entry_for(hintables_, instruction)) builder_.set_weights(made->node, weights(node));
        break;
      case AttachmentKind::Use::Hint:
        if (const Hintable* made = entry_for(hintables_, instruction)) builder_.set_hint(made->node, kind.name);
        if (const Choice* choice = entry_for(choices_, instruction))
          builder_.set_hint(builder_.graph().terminator(choice->block), kind.name);
        break;
      case AttachmentKind::Use::Loop:
        if (!aligns_loops_) aligns_loops_ = module_.shares_loop_align || module_.mentions_loop_align(metadata_block_);
        if (u32& align = builder_.graph().loop_align; *aligns_loops_)
          align = std::max(align, metadata_.reader().loop_align({.tuple = node}));
        break;
      case AttachmentKind::Use::Source:
        if (const NotedCall* call = entry_for(noted_calls_, instruction))
          call->notes->sources = metadata_.reader().numbers({.tuple = node});
        break;
      default: check_request(Request::Kind::Attachment, kind.name);
    }
  }

  const BitcodeModule& module_;
  Builder& builder_;
  Arena& kept_;
  Arena& arena_;
  SymbolId function_;
  Cursor cursor_;
  const Record& record_;
  size_t field_ = 0;
  ConstantPool constants_;
  u32 first_local_;
  u32 next_value_;
  u64 value_limit_ = 0;
  Vec<NodeId> locals_;  // none for a constant not yet made; past next_value_, placeholders
  Vec<NodeId> operands_;
  u64 declared_blocks_ = 0;
  BlockId block_;
  u32 instruction_count_ = 0;
  // For the next call.
  std::optional<u64> bundle_;  // one that is refused
  Bundles bundles_;
  Vec<Choice> choices_;
  Vec<Hintable> hintables_;
  Vec<NotedCall> noted_calls_;
  BlockExtent metadata_block_;
  BlockExtent attachments_;
  AttachmentReader metadata_;
  ArenaMap<u64, std::span<const float>> weights_{arena_, 0};  // by node
  std::optional<bool> aligns_loops_;
  std::optional<BodyDebugReader> debug_;
};

}  // namespace

void read_body(const BitcodeModule& module, SymbolId function, Builder& builder, Arena& kept) {
  BodyReader(module, function, builder, kept).run();
}

}  // namespace tessera::read
