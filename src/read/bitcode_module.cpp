// A bitcode file up to its functions' bodies. Writers order a module's blocks differently, so one pass notes where
// everything is, and the parts are then read in the order that they depend on each other.
#include <tsl/robin_set.h>

#include "read/bitcode_debug.h"
#include "read/formats.h"
#include "read/initializer.h"

namespace tessera::read {
namespace {

constexpr std::string_view kMagic = "BC\xc0\xde", kWrapperMagic = "\xde\xc0\x17\x0b";

std::string_view unwrap(std::string_view input) {
  if (!input.starts_with(kWrapperMagic)) return input;
  const auto word = [&](size_t index) {
    u64 value = 0;
    for (size_t i = 0; i < 4; ++i) value |= u64{static_cast<u8>(input[4 * index + i])} << 8 * i;
    return value;
  };
  if (input.size() < 20 || word(2) + word(3) > input.size() || !input.substr(word(2), word(3)).starts_with(kMagic))
    fail("the bitcode's wrapper is damaged");
  return input.substr(word(2), word(3));
}

Linkage decode_linkage(u64 field) {
  switch (field) {
    case 0: return Linkage::External;
    case 2: return Linkage::Appending;
    case 3: return Linkage::Internal;
    case 7: return Linkage::ExternWeak;
    case 8: return Linkage::Common;
    case 9: return Linkage::Private;
    case 12: return Linkage::AvailableExternally;
    case 1:
    case 10:
    case 16:
    case 17: return Linkage::Weak;
    case 4:
    case 11:
    case 18:
    case 19: return Linkage::LinkOnce;
    default: fail("linkage {} does not exist", field);
  }
}

bool is_odr_linkage(u64 field) { return field == 10 || field == 11 || field == 17 || field == 19; }

template <class Enum>
Enum decode(u64 field, Enum last, std::string_view what) {
  if (field > static_cast<u64>(last)) fail("{} {} does not exist", what, field);
  return static_cast<Enum>(field);
}

class ModuleReader {
 public:
  ModuleReader(BitcodeModule& tables, size_t& position)
      : tables_(tables), context_(tables.context), module_(context_.module), position_(position) {}

  void run(const LayoutChooser& choose_layout) {
    survey(find_module());
    context_.set_layout(layout_, choose_layout);
    if (blocks_[block_id::Types]) read_types(tables_, open(blocks_[block_id::Types]));
    read_attributes(tables_, blocks_[block_id::AttributeGroups], blocks_[block_id::AttributeLists], position_);
    read_globals();
    for (const BlockExtent& block : constant_blocks_) read_constants(open(block), tables_.constants, tables_.arena);
    read_tags();
    tables_.metadata.emplace(tables_.bytes, blocks_[block_id::Metadata], tables_.info_for(blocks_[block_id::Metadata]),
                             nullptr, tables_.arena, position_);
    tables_.shares_loop_align = tables_.mentions_loop_align(blocks_[block_id::Metadata]);
    make_labels();
    Graph graph(arena_);
    Builder builder(context_, graph);
    ConstantPool pool(tables_, builder, SymbolId());
    for (u32 i = 0; i < globals_.size(); ++i) read_references(SymbolId(i), pool, graph);
    for (u32 i = 0; i < globals_.size(); ++i) {
      position_ = globals_[i].position;
      if (module_.globals[i].target) context_.check_target(SymbolId(i));
    }
    read_metadata(pool);
    if (context_.has_debug_metadata()) read_module_debug(tables_, open(blocks_[block_id::Metadata]), pool, position_);
  }

 private:
  struct SavedRecord {
    Record record;
    size_t position;
  };

  Cursor open(const BlockExtent& block) { return tables_.open(block, arena_, position_); }

  BlockExtent find_module() {
    const u64 end = tables_.bytes.size() / 4 * 32;
    BlockExtent found;
    Cursor cursor = open({.start = 32, .end = end, .id = ~0U});
    // What follows the string table is a symbol table or padding.
    while (cursor.bit() < end && cursor.next() == Cursor::Entry::Block) {
      const BlockExtent& block = cursor.inner_block();
      if (block.id == block_id::Module) {
        if (found) unsupported("files with more than one module are not supported");
        found = block;
      } else if (block.id == block_id::Strings && found) {
        if (Cursor strings = open(block); strings.next_record()) strings_ = strings.record().blob;
        break;
      }
    }
    if (!found) fail("the bitcode holds no module");
    return found;
  }

  void survey(const BlockExtent& extent) {
    Cursor cursor = open(extent);
    for (Cursor::Entry entry; (entry = cursor.next()) != Cursor::Entry::End;) {
      if (entry == Cursor::Entry::Record) {
        note_record(cursor.record());
        continue;
      }
      const BlockExtent& block = cursor.inner_block();
      if (block.id == block_id::BlockInfo) {
        tables_.block_info = Cursor(tables_.bytes, block, {}, tables_.arena, position_).read_block_info();
        tables_.block_info_start = block.start;
      } else if (block.id == block_id::Function) {
        bodies_.push_back(block);
      } else if (block.id == block_id::Constants) {
        constant_blocks_.push_back(block);
      } else if (block.id < blocks_.size() && !blocks_[block.id]) {
        blocks_[block.id] = block;
      }
    }
    if (version_ != 2) fail("this bitcode is older than any that is supported, which is from LLVM 14 on");
  }

  void note_record(const Record& record) {
    switch (record.code) {
      case module_code::Version: version_ = record[0]; break;
      case module_code::Triple: module_.triple = text_of(record.fields); break;
      case module_code::DataLayout: layout_ = text_of(record.fields); break;
      case module_code::SourceName: module_.source_name = text_of(record.fields); break;
      case module_code::SectionName: sections_.push_back(text_of(record.fields)); break;
      case module_code::Collector: collectors_.push_back(text_of(record.fields)); break;
      case module_code::Assembly:
        module_.assembly = text_of(record.fields);
        if (!module_.assembly.empty() && !module_.assembly.ends_with('\n')) module_.assembly += '\n';
        break;
      case module_code::Comdat:
        module_.comdats.push_back(
            {std::string(name_in(record)), decode(record[2] - 1, Comdat::Selection::SameSize, "comdat kind")});
        break;
      case module_code::Variable:
      case module_code::Function:
      case module_code::Alias:
      case module_code::Ifunc: globals_.push_back({{record.code, arena_.copy(record.fields)}, position_}); break;
      default: break;
    }
  }

  // Names may overlap in the string table, so their total is limited apart from the file's size.
  std::string_view name_in(const Record& record) {
    if (record[0] > strings_.size() || record[1] > strings_.size() - record[0])
      fail("a name lies outside the string table");
    context_.spend(record[1]);
    return strings_.substr(record[0], record[1]);
  }

  void read_globals() {
    tables_.global_count = globals_.size();
    tables_.bodies.resize(globals_.size());
    module_.globals.resize(globals_.size());
    tsl::robin_set<std::string_view> names(2 * globals_.size());
    size_t bodies_used = 0;
    for (u32 i = 0; i < globals_.size(); ++i) {
      const Record& record = globals_[i].record;
      position_ = globals_[i].position;
      Global& global = module_.globals[i];
      global.name = name_in(record);
      if (!global.name.empty() && !names.insert(global.name).second) fail("'{}' is defined twice", global.name);
      global.linkage = decode_linkage(record[5]);
      global.is_odr = is_odr_linkage(record[5]);
      if (record.code == module_code::Variable)
        read_variable(global, record);
      else if (record.code == module_code::Function)
        read_function(global, record);
      else
        read_alias(global, record);
      context_.complete(SymbolId(i));
      if (global.kind != Global::Kind::Function || !global.defined) continue;
      if (bodies_used == bodies_.size()) fail("the function '{}' has no body", global.name);
      tables_.bodies[i] = bodies_[bodies_used++];
    }
    if (bodies_used != bodies_.size()) fail("the module has more bodies than functions");
  }

  void read_placement(Global& global, u64 align, u64 section, u64 comdat) {
    if (align != 0) global.align = checked_alignment(u64{1} << std::min<u64>(align - 1, 63));
    if (section > sections_.size()) fail("section {} does not exist", section);
    if (section != 0) global.section = sections_[section - 1];
    context_.spend(global.section.size());
    if (comdat > module_.comdats.size()) fail("comdat {} does not exist", comdat);
    if (comdat != 0) global.comdat = comdat - 1;
  }

  static void read_address_use(Global& global, u64 field) {
    global.unnamed_addr = field == 1;
    global.address_matters = field == 0;
  }

  static void check_partition(const Global& global, u64 name_length) {
    if (name_length != 0 && global.defined) refuse_property(global, "partition");
  }

  static Visibility visibility(u64 field) { return decode(field, Visibility::Protected, "visibility"); }
  static DllStorage dll_storage(u64 field) { return decode(field, DllStorage::Export, "DLL storage class"); }
  static TlsModel tls_model(u64 field) { return decode(field, TlsModel::LocalExec, "TLS model"); }
  unsigned address_space(u64 field) const { return context_.types.pointer(field).address_space(); }

  void read_variable(Global& global, const Record& record) {
    global.type = tables_.type(record[2]);
    if ((record[3] & 2) == 0) fail("a variable does not give its type");
    global.constant = (record[3] & 1) != 0;
    global.address_space = address_space(record[3] >> 2);
    global.defined = record[4] != 0;
    read_placement(global, record[6], record[7], record.or_zero(13));
    global.visibility = visibility(record.or_zero(8));
    global.dll = dll_storage(record.or_zero(12));
    global.tls = tls_model(record.or_zero(9));
    read_address_use(global, record.or_zero(10));
    global.externally_initialized = record.or_zero(11) != 0;
    global.attrs = tables_.attributes(record.or_zero(14)).function;
    global.dso_local = record.or_zero(15) != 0;
    check_partition(global, record.or_zero(17));
    constexpr u64 kTagged = 4, kMediumModel = 4;
    if ((record.or_zero(18) & kTagged) != 0) refuse_property(global, "sanitize_memtag");
    if (const u64 model = record.or_zero(19); model != 0)
      global.reach = model >= kMediumModel ? Reach::Distant : Reach::Near;
  }

  void read_function(Global& global, const Record& record) {
    global.kind = Global::Kind::Function;
    global.type = tables_.signature(record[2]);
    context_.spend(sizeof(ParamAttrs) * module_.composite(global.type).members.size());
    global.convention = checked_convention(record[3]);
    global.defined = record[4] == 0;
    context_.set_attributes(global, tables_.attributes(record[6]));
    read_placement(global, record[7], record[8], record.or_zero(14));
    global.visibility = visibility(record[9]);
    global.dll = dll_storage(record.or_zero(13));
    read_address_use(global, record.or_zero(11));
    if (record.or_zero(12) != 0) refuse_property(global, "prologue data");
    if (const u64 collector = record.or_zero(10)) {
      if (collector > collectors_.size()) fail("collector {} does not exist", collector);
      check_collector(global, collectors_[collector - 1]);
    }
    check_partition(global, record.or_zero(20));
    global.dso_local = record.or_zero(17) != 0;
    global.address_space = address_space(record.or_zero(18));
  }

  void read_alias(Global& global, const Record& record) {
    const bool is_alias = record.code == module_code::Alias;
    global.kind = is_alias ? Global::Kind::Alias : Global::Kind::Ifunc;
    global.defined = true;
    global.type = tables_.type(record[2]);
    global.address_space = address_space(record[3]);
    global.visibility = visibility(record.or_zero(6));
    global.dso_local = record.or_zero(is_alias ? 10 : 7) != 0;
    check_partition(global, record.or_zero(is_alias ? 12 : 9));
    if (!is_alias) return;
    global.dll = dll_storage(record.or_zero(7));
    global.tls = tls_model(record.or_zero(8));
    read_address_use(global, record.or_zero(9));
  }

  void read_tags() {
    if (blocks_[block_id::BundleTags])
      for (Cursor cursor = open(blocks_[block_id::BundleTags]); cursor.next_record();)
        tables_.bundle_tags.push_back(text_of(cursor.record().fields));
    if (blocks_[block_id::MetadataKinds]) read_attachment_kinds(tables_, open(blocks_[block_id::MetadataKinds]));
  }

  void note_block_address(const Record& record, u64 within) {
    if (record[1] >= tables_.global_count) fail("blockaddress does not name a function");
    if (record[1] != within) context_.label(SymbolId(record[1]), record[2]);
  }

  // A function may name a block of another, which must know of it whenever it is compiled.
  void make_labels() {
    for (const ConstantRecord& constant : tables_.constants)
      if (constant.code == constant_code::BlockAddress) note_block_address(constant.record(), tables_.global_count);
    Arena scratch;
    for (u32 i = 0; i < tables_.global_count; ++i) {
      if (!tables_.bodies[i]) continue;
      scratch.reset();
      Cursor body = tables_.open(tables_.bodies[i], scratch, position_);
      if (body.next() != Cursor::Entry::Record || body.next() != Cursor::Entry::Block ||
          body.inner_block().id != block_id::Constants)
        continue;
      for (Cursor cursor = tables_.open(body.inner_block(), scratch, position_); cursor.next_record();)
        if (cursor.record().code == constant_code::BlockAddress) note_block_address(cursor.record(), i);
    }
  }

  void read_references(SymbolId symbol, ConstantPool& pool, const Graph& graph) {
    const Record& record = globals_[symbol.index].record;
    position_ = globals_[symbol.index].position;
    Global& global = module_.globals[symbol.index];
    if (global.kind == Global::Kind::Variable) {
      if (global.defined) global.initializer = read_initializer(tables_, pool, graph, record[4] - 1, global.type);
    } else if (global.kind == Global::Kind::Function) {
      if (const u64 prefix = record.or_zero(15)) {
        const Type type = graph[pool.get(prefix - 1)].type;
        global.initializer = read_initializer(tables_, pool, graph, prefix - 1, type);
        global.initializer.bytes.resize(module_.alloc_size(type));
      }
      if (const u64 personality = record.or_zero(16))
        set_personality(global, graph, pool.get(personality - 1), module_);
    } else {
      context_.set_target(global, graph, pool.get(record[4]));
    }
  }

  void read_metadata(const ConstantPool& pool) {
    const MetadataIndex& metadata = *tables_.metadata;
    const BlockExtent none;
    AttachmentReader attachments(tables_, none, pool, arena_, position_);
    for (const auto& [name, nodes] : metadata.names())
      if (MetadataReader::wants_named(name))
        attachments.reader().read_named(name, attachments.items(nodes, 0), module_);
    for (const std::span<const u64> record : metadata.attachments()) {
      if (record.empty() || record[0] >= tables_.global_count) fail("metadata is attached to no global");
      Global& global = module_.globals[record[0]];
      if (global.kind != Global::Kind::Function)
        global.marks = attachments.read_marks(record.subspan(1), global.marks, context_.arena);
    }
  }

  BitcodeModule& tables_;
  ModuleBuilder& context_;
  Module& module_;
  size_t& position_;
  Arena arena_;
  std::string_view strings_;
  u64 version_ = 0;
  std::string layout_;
  std::vector<std::string> sections_;
  std::vector<std::string> collectors_;
  std::vector<SavedRecord> globals_;
  std::array<BlockExtent, 32> blocks_;  // the first of each kind
  std::vector<BlockExtent> constant_blocks_;
  std::vector<BlockExtent> bodies_;
};

class BitcodeReader final : public Reader {
 public:
  BitcodeReader(std::string_view input, std::string_view name, const LayoutChooser& choose_layout) : name_(name) {
    size_t position = 0;
    try {
      tables_.bytes = unwrap(input);
      start_ = tables_.bytes.data() - input.data();
      ModuleReader(tables_, position).run(choose_layout);
    } catch (const Error& error) {
      report(position, "", error);
    }
  }

  const Module& module() const override { return tables_.context.module; }
  Module& module() override { return tables_.context.module; }

  void read_function(SymbolId function, Graph& graph, Arena& kept) const override {
    Builder builder(tables_.context, graph);
    builder.position = tables_.bodies[function.index].start / 8;
    try {
      builder.begin_function(function);
      read_body(tables_, function, builder, kept);
    } catch (const Error& error) {
      report(builder.position, in_function(module(), function), error);
    }
  }

  size_t function_size(SymbolId function) const override {
    const BlockExtent& body = tables_.bodies[function.index];
    return (body.end - body.start) / 8;
  }

  std::string place(size_t position) const override { return fmt::format("{}: byte {}", name_, start_ + position); }

 private:
  [[noreturn]] void report(size_t position, std::string_view owner, const Error& error) const {
    throw InputError(fmt::format("{}: error: {}{}", place(position), owner, error.what()), error.is_refusal());
  }

  std::string name_;
  size_t start_ = 0;  // past any wrapper
  BitcodeModule tables_;
};

}  // namespace

bool is_bitcode(std::string_view input) { return input.starts_with(kMagic) || input.starts_with(kWrapperMagic); }

std::unique_ptr<Reader> open_bitcode(std::string_view input, std::string_view name,
                                     const LayoutChooser& choose_layout) {
  return std::make_unique<BitcodeReader>(input, name, choose_layout);
}

}  // namespace tessera::read
