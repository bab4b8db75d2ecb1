#include "read/attribute_list.h"

#include <array>
#include "ir/requests.h"
#include "support/error.h"

namespace tessera::read {
namespace {

// Null for a harmless keyword.
const Request* refused_keyword(Attribute attribute) {
  static const auto table = [] {
    std::array<const Request*, static_cast<size_t>(Attribute::LastKnown) + 1> by_number{};
    for (const Request& request : requests_of(Request::Kind::Keyword))
      if (request.is_refused()) by_number[request.number] = &request;
    return by_number;
  }();
  const auto number = static_cast<u32>(attribute);
  if (number >= table.size()) unsupported("attribute number {}, which LLVM 22 does not have, is not supported", number);
  return table[number];
}

void note(FunctionAttrs& attrs, const Request* request) {
  if (request == nullptr || !request->is_refused()) return;
  attrs.refused_in_body = request;
  if (request->treatment == Request::Treatment::Refused) attrs.refused_in_call = request;
}

}  // namespace

u32 checked_alignment(u64 bytes) {
  if (!std::has_single_bit(bytes)) fail("an alignment of {} is not a power of two", bytes);
  if (!fits_unsigned(bytes, 31)) unsupported("an alignment of {} is above the limit of 2^30", bytes);
  return bytes;
}

void apply(ParamAttrs& attrs, Attribute attribute, u64 number, Type type) {
  switch (attribute) {
    case Attribute::ZeroExt: attrs.zero_ext = true; break;
    case Attribute::SignExt: attrs.sign_ext = true; break;
    case Attribute::NoExt: attrs.no_ext = true; break;
    case Attribute::InReg: attrs.in_reg = true; break;
    case Attribute::Nest: attrs.nest = true; break;
    case Attribute::Returned: attrs.returned = true; break;
    case Attribute::SwiftSelf: attrs.role = ParamAttrs::Role::SwiftSelf; break;
    case Attribute::SwiftError: attrs.role = ParamAttrs::Role::SwiftError; break;
    case Attribute::SwiftAsync: attrs.role = ParamAttrs::Role::SwiftAsync; break;
    // An alignment too large to hold is still a true promise at a smaller one.
    case Attribute::Align:
      attrs.align = checked_alignment(std::has_single_bit(number) ? common_align(number, 1 << 30) : number);
      break;
    case Attribute::AlignStack: attrs.stack_align = checked_alignment(number); break;
    case Attribute::Sret:
    case Attribute::ByVal:
    case Attribute::InAlloca:
    case Attribute::ElementType:
      if (attribute == Attribute::InAlloca) attrs.role = ParamAttrs::Role::InAlloca;
      if (attribute == Attribute::Sret) attrs.sret = true;
      if (attribute == Attribute::ByVal) attrs.byval = true;
      attrs.pointee = type;
      break;
    case Attribute::Harmless: break;
    default:
      if (const Request* request = refused_keyword(attribute)) attrs.refused = request->number;
  }
}

void apply(FunctionAttrs& attrs, Attribute attribute, u64 number) {
  switch (attribute) {
    case Attribute::NoUnwind: attrs.no_unwind = true; break;
    case Attribute::NoReturn: attrs.no_return = true; break;
    case Attribute::UwTable: attrs.uwtable = true; break;
    case Attribute::ReturnsTwice: attrs.returns_twice = true; break;
    case Attribute::NoBuiltin: attrs.no_builtin = true; break;
    case Attribute::NonLazyBind: attrs.non_lazy_bind = true; break;
    case Attribute::NoRedZone: attrs.no_red_zone = true; break;
    case Attribute::NoImplicitFloat: attrs.no_implicit_float = true; break;
    case Attribute::Naked: attrs.naked = true; break;
    case Attribute::OptNone: attrs.opt_none = true; break;
    case Attribute::OptSize: attrs.opt_size = true; break;
    case Attribute::MinSize: attrs.min_size = true; break;
    case Attribute::Cold: attrs.cold = true; break;
    case Attribute::StrictFp: attrs.strict_fp = true; break;
    case Attribute::NoCfCheck: attrs.no_cf_check = true; break;
    case Attribute::ShadowCallStack: attrs.shadow_call_stack = true; break;
    case Attribute::ReturnThunk: attrs.return_thunk = true; break;
    case Attribute::AlignStack: attrs.stack_align = checked_alignment(number); break;
    case Attribute::SspReq: attrs.always_protected = true; [[fallthrough]];
    case Attribute::Ssp:
    case Attribute::SspStrong: attrs.stack_protector = true; break;
    case Attribute::Hot: attrs.hot = true; break;
    case Attribute::AlwaysInline: attrs.hints.always_inline = true; break;
    case Attribute::InlineHint: attrs.hints.inline_hint = true; break;
    case Attribute::NoInline: attrs.hints.no_inline = true; break;
    case Attribute::NoMerge: attrs.hints.no_merge = true; break;
    case Attribute::NoDuplicate: attrs.hints.no_duplicate = true; break;
    case Attribute::WillReturn: attrs.hints.will_return = true; break;
    case Attribute::NullPointerIsValid: attrs.null_is_valid = true; break;
    case Attribute::ReadNone: attrs.hints.never_reads = true; [[fallthrough]];
    case Attribute::ReadOnly: attrs.hints.never_writes = true; break;
    case Attribute::Memory:
      attrs.hints.never_reads = (number & kMemoryReads) == 0;
      attrs.hints.never_writes = (number & kMemoryWrites) == 0;
      break;
    default: note(attrs, refused_keyword(attribute));
  }
}

void apply(FunctionAttrs& attrs, std::string key, std::string value) {
  if (!is_off(value)) note(attrs, find_request(Request::Kind::String, key));
  attrs.forbids_calls |= key == "dontcall-error" || key == "dontcall-warn";
  attrs.names_trap |= key == "trap-func-name" && !value.empty();
  attrs.non_secure |= key == "cmse_nonsecure_call";
  attrs.keeps_all_registers |= key == "no_caller_saved_registers";
  attrs.keeps_no_registers |= key == "no_callee_saved_registers";
  attrs.strings.emplace_back(std::move(key), std::move(value));
}

void join(ParamAttrs& into, const ParamAttrs& more) {
  if (!into.zero_ext && !into.sign_ext) {
    into.zero_ext = more.zero_ext;
    into.sign_ext = more.sign_ext;
  }
  into.no_ext |= more.no_ext;
  into.in_reg |= more.in_reg;
  into.sret |= more.sret;
  into.byval |= more.byval;
  into.nest |= more.nest;
  into.returned |= more.returned;
  if (into.role == ParamAttrs::Role::None) into.role = more.role;
  if (into.refused == 0) into.refused = more.refused;
  if (into.align == 0) into.align = more.align;
  if (into.stack_align == 0) into.stack_align = more.stack_align;
  if (into.pointee.is_void()) into.pointee = more.pointee;
}

void join(FunctionAttrs& into, const FunctionAttrs& more) {
  into.hints.join(more.hints);
  into.null_is_valid |= more.null_is_valid;
  into.no_unwind |= more.no_unwind;
  into.no_return |= more.no_return;
  into.uwtable |= more.uwtable;
  into.returns_twice |= more.returns_twice;
  into.no_builtin |= more.no_builtin;
  into.non_lazy_bind |= more.non_lazy_bind;
  into.no_red_zone |= more.no_red_zone;
  into.no_implicit_float |= more.no_implicit_float;
  into.naked |= more.naked;
  into.opt_none |= more.opt_none;
  into.opt_size |= more.opt_size;
  into.min_size |= more.min_size;
  into.cold |= more.cold;
  into.strict_fp |= more.strict_fp;
  into.no_cf_check |= more.no_cf_check;
  into.shadow_call_stack |= more.shadow_call_stack;
  into.return_thunk |= more.return_thunk;
  into.stack_protector |= more.stack_protector;
  into.always_protected |= more.always_protected;
  into.hot |= more.hot;
  into.forbids_calls |= more.forbids_calls;
  into.names_trap |= more.names_trap;
  into.non_secure |= more.non_secure;
  into.keeps_all_registers |= more.keeps_all_registers;
  into.keeps_no_registers |= more.keeps_no_registers;
  note(into, more.refused_in_body);
  note(into, more.refused_in_call);
  if (into.stack_align == 0) into.stack_align = more.stack_align;
  into.strings.insert(into.strings.end(), more.strings.begin(), more.strings.end());
}

bool is_empty(const ParamAttrs& attrs) {
  return !(attrs.zero_ext || attrs.sign_ext || attrs.no_ext || attrs.in_reg || attrs.sret || attrs.byval ||
           attrs.nest || attrs.returned) &&
         attrs.role == ParamAttrs::Role::None && attrs.refused == 0 && attrs.align == 0 && attrs.stack_align == 0 &&
         attrs.pointee.is_void();
}

}  // namespace tessera::read
