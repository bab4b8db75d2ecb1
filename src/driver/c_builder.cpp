// include/tessera_builder.h: handles, types, constants and globals.
#include "driver/c_builder.h"

#include <algorithm>
#include <atomic>

#include "driver/targets.h"
#include "jit/host.h"
#include "read/draft/reader.h"
#include "setup/hooks.h"

using namespace tessera;
using read::Draft;
using read::Step;

namespace {

// From TESSERA_VOID on.
constexpr Type kNamedTypes[] = {kVoid, kI1, kI8, kI16, kI32, kI64, kI128, kF32, kF64, read::kPointer, kI8, kI16, kI32};

u64 new_tag() {
  static std::atomic<u32> made;
  return (u64{made++} % UINT32_MAX + 1) << 32;
}

ParamAttrs extension_of(tessera_type type) {
  return {.zero_ext = type == TESSERA_BOOL || (type >= TESSERA_U8 && type <= TESSERA_U32),
          .sign_ext = type >= TESSERA_I8 && type <= TESSERA_I32};
}

const FunctionAttrs* attributes_for(tessera_builder& b, unsigned flags) {
  if ((flags & TESSERA_ALWAYS_INLINE) != 0 && (flags & TESSERA_NO_INLINE) != 0)
    fail("a function cannot be inlined both always and never");
  if (flags == 0) return &b.draft->module().attribute_sets.front();
  for (const auto& [known, attrs] : b.attribute_sets)
    if (known == flags) return attrs;
  FunctionAttrs attrs;
  attrs.hints.always_inline = (flags & TESSERA_ALWAYS_INLINE) != 0;
  attrs.hints.no_inline = (flags & TESSERA_NO_INLINE) != 0;
  attrs.no_return = (flags & TESSERA_NO_RETURN) != 0;
  attrs.returns_twice = (flags & TESSERA_RETURNS_TWICE) != 0;
  attrs.cold = (flags & TESSERA_COLD) != 0;
  return b.attribute_sets.emplace_back(flags, b.draft->keep(attrs)).second;
}

Linkage linkage_for(unsigned flags) { return (flags & TESSERA_INTERNAL) != 0 ? Linkage::Internal : Linkage::External; }

bool are_alike(const read::Signature& a, const read::Signature& b) {
  const auto is_unsigned = [](const read::PlacedAttrs& param) -> bool { return param.attrs.zero_ext; };
  return a.type == b.type && a.result.zero_ext == b.result.zero_ext &&
         std::ranges::equal(a.of_call.params, b.of_call.params, {}, is_unsigned, is_unsigned);
}

}  // namespace

void tessera::check_flags(unsigned flags, unsigned allowed) {
  if ((flags & ~allowed) != 0) fail("the flags {:#x} mean nothing here", flags & ~allowed);
}

std::unique_ptr<Reader> tessera::open_built(const tessera_builder* b, std::string_view name,
                                            const LayoutChooser& choose_layout) {
  if (b == nullptr) fail("there is no builder");
  if (b->error != nullptr) throw Error(b->error, b->is_refusal);
  return read::open_draft(*b->draft, name, choose_layout);
}

tessera_builder::tessera_builder() : tag(new_tag()) {}

void tessera_builder::keep_error(const char* call, const std::exception& cause) noexcept {
  error = "out of memory";
  const auto* own = dynamic_cast<const Error*>(&cause);
  if (own == nullptr) return;
  is_refusal = own->is_refusal();
  try {
    const std::string place =
        draft && draft->has_body()
            ? fmt::format("in function '{}', block {}: ", draft->module()[draft->body().function].name,
                          draft->block().index)
            : "";
    error_text = fmt::format("{}{}: {}", place, call, cause.what());
    error = error_text.c_str();
  } catch (const std::bad_alloc&) {
    is_refusal = false;
  }
}

size_t tessera_builder::index(u64 handle, size_t count, std::string_view what) const {
  const u64 found = handle - tag - 1;
  if (found >= count) fail("a {} is not one that this builder gave", what);
  return found;
}

Type tessera_builder::type(tessera_type handle) const {
  if (handle - TESSERA_VOID < std::size(kNamedTypes)) return kNamedTypes[handle - TESSERA_VOID];
  return types[index(handle, types.size(), "type")].type;
}

const read::Signature& tessera_builder::signature(tessera_type handle) const {
  const Type given = type(handle);
  const read::Signature* found = given.is_composite() ? types[handle - tag - 1].signature : nullptr;
  if (found == nullptr) fail("{} is not a signature", draft->module().type_name(given));
  return *found;
}

tessera_type tessera_builder::handle(Type type) {
  const Type* named = std::ranges::find(kNamedTypes, type);
  if (named != std::end(kNamedTypes)) return TESSERA_VOID + (named - kNamedTypes);
  const auto [entry, is_new] = type_handles.try_emplace(type.raw(), handle(types.size()));
  if (is_new) types.push_back({type});
  return entry->second;
}

u64 tessera_builder::offset_of(tessera_type aggregate, u64 member) {
  const Type given = type(aggregate);
  if (!draft->types().is_aggregate(given) || member >= draft->module().composite(given).count)
    fail("{} has no member {}", draft->module().type_name(given), member);
  return draft->module().member_offset(given, member);
}

read::StepId tessera_builder::step(tessera_value value) const {
  const StepId id(index(value.id, draft->steps().size(), "value"));
  if (!draft->steps()[id].checked) fail("an operand is of an instruction that has no result");
  return id;
}

SymbolId tessera_builder::symbol(tessera_value value) const {
  const Step& found = draft->steps()[step(value)];
  if (found.kind != Step::Kind::Address) fail("the value is neither a function nor a global variable");
  return SymbolId(found.imm);
}

u32 tessera_builder::own(Local local, std::string_view what) const {
  if (local.body != &draft->body())
    fail("the {} belongs to the function '{}'", what, draft->module()[local.body->function].name);
  return local.index;
}

read::BlockRef tessera_builder::block(tessera_block handle) const {
  return read::BlockRef(own(blocks[index(handle.id, blocks.size(), "block")], "block"));
}

tessera_value tessera_builder::add(const Step& made, std::initializer_list<tessera_value> operands) {
  StepId few[Node::kInline];
  std::ranges::transform(operands, few, [this](tessera_value value) { return step(value); });
  return {handle(draft->add(made, {few, operands.size()}).index)};
}

tessera_builder* tessera_builder_new(const char* triple) {
  auto* b = new (std::nothrow) tessera_builder;
  if (b == nullptr) return nullptr;
  try {
    const std::string_view chosen = triple != nullptr && *triple != 0 ? triple : jit::host().triple;
    constexpr size_t kUsualCount = 16;
    b->types.reserve(kUsualCount);
    b->blocks.reserve(kUsualCount);
    b->variables.reserve(kUsualCount);
    b->draft.emplace(chosen, find_target(chosen, "").setup->facts.data_layout);
  } catch (const std::exception& error) {
    b->keep_error(__func__, error);
  }
  return b;
}

void tessera_builder_free(tessera_builder* b) { delete b; }

const char* tessera_builder_error(const tessera_builder* b) { return b != nullptr ? b->error : "there is no builder"; }

tessera_type tessera_vector_type(tessera_builder* b, tessera_type element, size_t lanes) {
  return attempt(b, __func__, [&](Draft& draft) { return b->handle(draft.types().vector(lanes, b->type(element))); });
}

tessera_type tessera_array_type(tessera_builder* b, tessera_type element, uint64_t count) {
  return attempt(b, __func__, [&](Draft& draft) { return b->handle(draft.types().array(count, b->type(element))); });
}

tessera_type tessera_struct_type(tessera_builder* b, const tessera_type* members, size_t count) {
  return attempt(b, __func__, [&](Draft& draft) {
    Vec<Type> types(draft.arena());
    for (const tessera_type member : given_array(members, count)) types.push_back(b->type(member));
    return b->handle(draft.types().structure(types, false));
  });
}

tessera_type tessera_signature(tessera_builder* b, tessera_type result, const tessera_type* parameters, size_t count,
                               int is_variadic) {
  return attempt(b, __func__, [&](Draft& draft) {
    Vec<Type> types(draft.arena(), {b->type(result)});
    Vec<read::PlacedAttrs> extended(draft.arena());
    for (const tessera_type parameter : given_array(parameters, count)) {
      if (const ParamAttrs attrs = extension_of(parameter); !read::is_empty(attrs))
        extended.push_back({types.size() - 1, attrs});
      types.push_back(b->type(parameter));
    }
    const Type type = draft.types().function(types, is_variadic != 0);
    const read::Signature made{type, extension_of(result), {.params = extended}};
    b->types.push_back({type, draft.arena().array(1, made).data()});
    return b->handle(b->types.size() - 1);
  });
}

tessera_type tessera_type_of(tessera_builder* b, tessera_value value) {
  return attempt(b, __func__, [&](Draft& draft) {
    return b->handle(draft.steps()[read::StepId(b->index(value.id, draft.steps().size(), "value"))].result);
  });
}

uint64_t tessera_size_of(tessera_builder* b, tessera_type type) {
  return attempt(b, __func__, [&](Draft& draft) {
    if (!draft.types().is_sized(b->type(type))) fail("{} has no size", draft.module().type_name(b->type(type)));
    return draft.module().alloc_size(b->type(type));
  });
}

uint64_t tessera_offset_of(tessera_builder* b, tessera_type aggregate, uint64_t member) {
  return attempt(b, __func__, [&](Draft&) { return b->offset_of(aggregate, member); });
}

tessera_value tessera_integer(tessera_builder* b, tessera_type type, int64_t number) {
  return attempt(b, __func__, [&](Draft&) {
    return b->add({.kind = Step::Kind::Integer, .type = b->type(type), .imm = static_cast<u64>(number)});
  });
}

tessera_value tessera_float(tessera_builder* b, tessera_type type, double number) {
  return attempt(b, __func__, [&](Draft& draft) {
    const Type given = b->type(type);
    if (!given.is_float()) fail("{} is not a float", draft.module().type_name(given));
    const u64 bits = given.bits() == 32 ? std::bit_cast<u32>(static_cast<float>(number)) : std::bit_cast<u64>(number);
    return b->add({.kind = Step::Kind::Float, .type = given, .imm = bits});
  });
}

tessera_value tessera_zero(tessera_builder* b, tessera_type type) {
  return attempt(b, __func__, [&](Draft&) { return b->add({.kind = Step::Kind::Zero, .type = b->type(type)}); });
}

tessera_value tessera_string(tessera_builder* b, const char* text) {
  return attempt(b, __func__, [&](Draft& draft) {
    if (text == nullptr) fail("the text is null");
    const std::string_view bytes = text;
    const Global string{.linkage = Linkage::Private,
                        .defined = true,
                        .constant = true,
                        .unnamed_addr = true,
                        .address_matters = false,
                        .align = 1,
                        .type = draft.types().array(bytes.size() + 1, kI8)};
    const tessera_value address{b->handle(draft.declare(string, nullptr).index)};
    draft.put(b->symbol(address), 0, bytes);
    return address;
  });
}

tessera_value tessera_function(tessera_builder* b, const char* name, tessera_type signature, unsigned flags) {
  return attempt(b, __func__, [&](Draft& draft) -> tessera_value {
    check_flags(flags, TESSERA_INTERNAL | TESSERA_ALWAYS_INLINE | TESSERA_NO_INLINE | TESSERA_NO_RETURN | TESSERA_COLD |
                           TESSERA_RETURNS_TWICE);
    const read::Signature& given = b->signature(signature);
    Global function{.name = name != nullptr ? name : "",
                    .kind = Global::Kind::Function,
                    .linkage = linkage_for(flags),
                    .type = given.type,
                    .attrs = attributes_for(*b, flags & ~TESSERA_INTERNAL)};
    const SymbolId earlier = draft.find(function.name);
    const bool is_repeat = earlier && draft.module()[earlier].attrs == function.attrs &&
                           draft[earlier].is_internal == (function.linkage == Linkage::Internal) &&
                           are_alike(*draft[earlier].signature, given);
    return {b->handle((is_repeat ? draft[earlier].address : draft.declare(std::move(function), &given)).index)};
  });
}

tessera_value tessera_global(tessera_builder* b, const char* name, tessera_type type, unsigned flags) {
  return attempt(b, __func__, [&](Draft& draft) -> tessera_value {
    check_flags(flags, TESSERA_INTERNAL | TESSERA_IMPORTED | TESSERA_READ_ONLY | TESSERA_THREAD_LOCAL);
    Global variable{.name = name != nullptr ? name : "",
                    .linkage = linkage_for(flags),
                    .tls = (flags & TESSERA_THREAD_LOCAL) != 0 ? TlsModel::GeneralDynamic : TlsModel::None,
                    .defined = (flags & TESSERA_IMPORTED) == 0,
                    .constant = (flags & TESSERA_READ_ONLY) != 0,
                    .type = b->type(type)};
    return {b->handle(draft.declare(std::move(variable), nullptr).index)};
  });
}

void tessera_put_bytes(tessera_builder* b, tessera_value global, uint64_t offset, const void* bytes, size_t size) {
  attempt(b, __func__, [&](Draft& draft) {
    const std::span<const char> given = given_array(static_cast<const char*>(bytes), size);
    draft.put(b->symbol(global), offset, std::string_view(given.data(), given.size()));
  });
}

void tessera_put_constant(tessera_builder* b, tessera_value global, uint64_t offset, tessera_value constant) {
  attempt(b, __func__, [&](Draft& draft) { draft.put(b->symbol(global), offset, b->step(constant)); });
}
