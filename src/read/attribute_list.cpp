#include "read/attribute_list.h"

#include "support/error.h"

namespace tessera::read {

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
    // An alignment too large to hold is still a true promise at a smaller one.
    case Attribute::Align:
      attrs.align = checked_alignment(std::has_single_bit(number) ? common_align(number, 1 << 30) : number);
      break;
    case Attribute::AlignStack: attrs.stack_align = checked_alignment(number); break;
    case Attribute::Sret:
    case Attribute::ByVal:
    case Attribute::ElementType:
      if (attribute == Attribute::Sret) attrs.sret = true;
      if (attribute == Attribute::ByVal) attrs.byval = true;
      attrs.pointee = type;
      break;
    case Attribute::InAlloca:
    case Attribute::Preallocated:
    case Attribute::SwiftSelf:
    case Attribute::SwiftError:
    case Attribute::SwiftAsync: attrs.exotic = true; break;
    default: break;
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
    case Attribute::AlignStack: attrs.stack_align = checked_alignment(number); break;
    case Attribute::SspReq: attrs.always_protected = true; [[fallthrough]];
    case Attribute::Ssp:
    case Attribute::SspStrong: attrs.stack_protector = true; break;
    case Attribute::SafeStack:
    case Attribute::ShadowCallStack:
    case Attribute::ReturnThunk:
    case Attribute::SpeculativeLoadHardening: attrs.other_protection = true; break;
    default: break;
  }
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
  into.exotic |= more.exotic;
  if (into.align == 0) into.align = more.align;
  if (into.stack_align == 0) into.stack_align = more.stack_align;
  if (into.pointee.is_void()) into.pointee = more.pointee;
}

void join(FunctionAttrs& into, const FunctionAttrs& more) {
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
  into.stack_protector |= more.stack_protector;
  into.always_protected |= more.always_protected;
  into.other_protection |= more.other_protection;
  if (into.stack_align == 0) into.stack_align = more.stack_align;
  into.strings.insert(into.strings.end(), more.strings.begin(), more.strings.end());
}

bool is_empty(const ParamAttrs& attrs) {
  return !(attrs.zero_ext || attrs.sign_ext || attrs.no_ext || attrs.in_reg || attrs.sret || attrs.byval ||
           attrs.nest || attrs.returned || attrs.exotic) &&
         attrs.align == 0 && attrs.stack_align == 0 && attrs.pointee.is_void();
}

}  // namespace tessera::read
