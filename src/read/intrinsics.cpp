#include "read/intrinsics.h"

#include <tsl/robin_map.h>

#include "read/types.h"

namespace tessera::read {
namespace {

// A signature is a letter for the result, a colon, and a letter for each parameter; `|` separates alternatives, of
// which all but the first are those of older versions of LLVM.
//   I, F  the overloaded integer or float type, scalar or vector: the same type wherever the letter stands
//   J     any integer type with the lanes of the overloaded type
//   B     i1 with those lanes       E  the overloaded type's element      O  the struct {I, B}
//   V     an overloaded vector      P  pointers with its lanes            R  the struct {F, J}
//   i     a scalar integer          c  a constant scalar integer          w  i32          y  i8
//   a     an alignment, which is now an attribute of the pointers
//   p     a pointer                 m  metadata                           v  void         *  anything
struct Family {
  std::string_view names;
  std::string_view signature;
};

constexpr Family kOthers[] = {
    {"memcpy memmove memcpy.inline", "v:ppic|v:ppiac"},
    {"memset memset.inline", "v:pyic|v:pyiac"},
    {"lifetime.start lifetime.end", "v:p|v:cp"},
    {"invariant.start", "p:cp"},
    {"invariant.end", "v:pcp"},
    {"sadd.with.overflow uadd.with.overflow ssub.with.overflow usub.with.overflow smul.with.overflow "
     "umul.with.overflow",
     "O:II"},
    {"smul.fix umul.fix smul.fix.sat umul.fix.sat sdiv.fix udiv.fix sdiv.fix.sat udiv.fix.sat", "I:IIc"},
    {"expect", "I:II"},
    {"expect.with.probability", "I:II*"},
    {"sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10 canonicalize arithmetic.fence", "F:F"},
    {"pow atan2", "F:FF"},
    {"powi", "F:Fi"},
    {"ldexp", "F:FJ"},
    {"frexp", "R:F"},
    {"is.fpclass", "B:Fc"},
    {"is.constant", "B:*"},
    {"objectsize", "i:pccc|i:pcc|i:pc"},
    {"vector.reduce.add vector.reduce.mul vector.reduce.and vector.reduce.or vector.reduce.xor vector.reduce.smin "
     "vector.reduce.smax vector.reduce.umin vector.reduce.umax",
     "E:I"},
    {"vector.reduce.fmin vector.reduce.fmax vector.reduce.fminimum vector.reduce.fmaximum", "E:F"},
    {"vector.reduce.fadd vector.reduce.fmul", "E:EF"},
    {"vector.reverse experimental.vector.reverse", "V:V"},
    {"masked.load", "V:pBV|V:pcBV"},
    {"masked.store", "v:VpB|v:VpcB"},
    {"masked.gather", "V:PBV|V:PcBV"},
    {"masked.scatter", "v:VPB|v:VPcB"},
    {"masked.expandload", "V:pBV"},
    {"masked.compressstore", "v:VpB"},
    {"va_start va_end stackrestore eh.sjlj.longjmp", "v:p"},
    {"va_copy clear_cache stackprotector", "v:pp"},
    {"stacksave addressofreturnaddress sponentry thread.pointer stackguard", "p:"},
    {"returnaddress frameaddress", "p:c"},
    {"threadlocal.address launder.invariant.group strip.invariant.group adjust.trampoline", "p:p"},
    {"init.trampoline", "v:ppp"},
    {"load.relative", "p:pi"},
    {"prefetch", "v:pccc"},
    {"eh.sjlj.setjmp eh.typeid.for", "w:p"},
    {"get.rounding flt.rounds", "w:"},
    {"set.rounding", "v:w"},
    {"get.fpenv get.fpmode readcyclecounter readsteadycounter", "i:"},
    {"set.fpenv set.fpmode", "v:i"},
    {"reset.fpenv reset.fpmode", "v:"},
    {"ubsantrap", "v:c"},
    {"read_register read_volatile_register", "i:m"},
    {"write_register", "v:mi"},
};

struct Entry {
  Op op;
  std::string_view signature;
};

constexpr std::pair<std::string_view, Entry> kOperations[] = {
    {"abs", {Op::Abs, "I:Ic"}},
    {"smin", {Op::SMin, "I:II"}},
    {"smax", {Op::SMax, "I:II"}},
    {"umin", {Op::UMin, "I:II"}},
    {"umax", {Op::UMax, "I:II"}},
    {"ctlz", {Op::Ctlz, "I:Ic|I:I"}},
    {"cttz", {Op::Cttz, "I:Ic|I:I"}},
    {"ctpop", {Op::Ctpop, "I:I"}},
    {"bswap", {Op::Bswap, "I:I"}},
    {"bitreverse", {Op::BitReverse, "I:I"}},
    {"fshl", {Op::Fshl, "I:III"}},
    {"fshr", {Op::Fshr, "I:III"}},
    {"sadd.sat", {Op::SAddSat, "I:II"}},
    {"uadd.sat", {Op::UAddSat, "I:II"}},
    {"ssub.sat", {Op::SSubSat, "I:II"}},
    {"usub.sat", {Op::USubSat, "I:II"}},
    {"sshl.sat", {Op::SShlSat, "I:II"}},
    {"ushl.sat", {Op::UShlSat, "I:II"}},
    {"scmp", {Op::SCmp, "J:II"}},
    {"ucmp", {Op::UCmp, "J:II"}},
    {"fabs", {Op::FAbs, "F:F"}},
    {"copysign", {Op::CopySign, "F:FF"}},
    {"sqrt", {Op::Sqrt, "F:F"}},
    {"fma", {Op::Fma, "F:FFF"}},
    {"fmuladd", {Op::FMulAdd, "F:FFF"}},
    {"minnum", {Op::MinNum, "F:FF"}},
    {"maxnum", {Op::MaxNum, "F:FF"}},
    {"minimum", {Op::Minimum, "F:FF"}},
    {"maximum", {Op::Maximum, "F:FF"}},
    {"minimumnum", {Op::MinimumNum, "F:FF"}},
    {"maximumnum", {Op::MaximumNum, "F:FF"}},
    {"floor", {Op::Floor, "F:F"}},
    {"ceil", {Op::Ceil, "F:F"}},
    {"trunc", {Op::FTrunc, "F:F"}},
    {"round", {Op::Round, "F:F"}},
    {"roundeven", {Op::RoundEven, "F:F"}},
    {"rint", {Op::Rint, "F:F"}},
    {"nearbyint", {Op::NearbyInt, "F:F"}},
    {"lrint", {Op::LRint, "J:F"}},
    {"llrint", {Op::LRint, "J:F"}},
    {"lround", {Op::LRound, "J:F"}},
    {"llround", {Op::LRound, "J:F"}},
    {"fptosi.sat", {Op::FpToSiSat, "J:F"}},
    {"fptoui.sat", {Op::FpToUiSat, "J:F"}},
    {"trap", {Op::Trap, "v:"}},
    {"debugtrap", {Op::DebugTrap, "v:"}},
};

const tsl::robin_map<std::string_view, Entry>& known_intrinsics() {
  static const auto table = [] {
    tsl::robin_map<std::string_view, Entry> entries(std::begin(kOperations), std::end(kOperations), 512);
    for (auto [names, signature] : kOthers) {
      while (!names.empty()) {
        const std::string_view name = names.substr(0, names.find(' '));
        entries.emplace(name, Entry{Op::Intrinsic, signature});
        names.remove_prefix(std::min(name.size() + 1, names.size()));
      }
    }
    return entries;
  }();
  return table;
}

bool starts_with_type(std::string_view text) {
  for (const std::string_view prefix : {"i", "f", "v", "p", "a", "bf", "nxv", "ppcf"})
    if (text.starts_with(prefix) && text.size() > prefix.size() && std::isdigit(static_cast<u8>(text[prefix.size()])))
      return true;
  return (!text.empty() && std::isdigit(static_cast<u8>(text[0]))) || text.starts_with("s_") || text.starts_with("sl_");
}

// The name without "llvm." and without the types that follow an overloaded name.
std::string_view base_name(std::string_view name) {
  name.remove_prefix(std::string_view("llvm.").size());
  size_t dot = name.find('.');
  while (dot != std::string_view::npos && !starts_with_type(name.substr(dot + 1))) dot = name.find('.', dot + 1);
  return name.substr(0, dot);
}

bool has_no_code(std::string_view name) {
  return name.starts_with("dbg.") || name == "assume" || name == "experimental.noalias.scope.decl" ||
         name == "donothing" || name == "sideeffect" || name == "pseudoprobe" || name == "var.annotation" ||
         name == "fake.use" || name == "stackprotectorcheck";
}

bool matches(char letter, Type type, Type overloaded, const Module& module) {
  const bool same_lanes = type.lanes() == overloaded.lanes();
  switch (letter) {
    case 'I': return type == overloaded && type.is_integer();
    case 'F': return type == overloaded && type.is_float();
    case 'V': return type == overloaded && type.is_vector();
    case 'J': return same_lanes && type.is_integer();
    case 'P': return same_lanes && type.is_pointer();
    case 'B': return type == overloaded.with_element(kI1);
    case 'E': return overloaded.is_vector() && type == overloaded.element();
    case 'O':
    case 'R': {
      if (!type.is_composite()) return false;
      const CompositeType& pair = module.composite(type);
      return pair.kind == CompositeType::Kind::Struct && pair.count == 2 && pair.members[0] == overloaded &&
             matches(letter == 'O' ? 'B' : 'J', pair.members[1], overloaded, module);
    }
    case 'i':
    case 'a':
    case 'c': return type.is_integer() && !type.is_vector();
    case 'w': return type == kI32;
    case 'y': return type == kI8;
    case 'p': return type.is_pointer() && !type.is_vector();
    case 'm': return type == kMetadata;
    case 'v': return type.is_void();
    default: return true;
  }
}

// Gives the arguments that must be constants, or nothing if the signature does not fit.
std::optional<u16> fit(std::string_view pattern, const CompositeType& signature, const Module& module) {
  const std::span<const Type> types = signature.members;
  if (signature.variadic || pattern.size() != types.size() + 1) return std::nullopt;
  const auto letter = [&](size_t index) { return pattern[index == 0 ? 0 : index + 1]; };
  Type overloaded;
  for (size_t i = 0; i < types.size(); ++i)
    if (letter(i) == 'I' || letter(i) == 'F' || letter(i) == 'V') overloaded = types[i];
  u16 constants = 0;
  for (size_t i = 0; i < types.size(); ++i) {
    if (!matches(letter(i), types[i], overloaded, module)) return std::nullopt;
    if (letter(i) == 'c' || letter(i) == 'a') constants |= 1 << (i - 1);
  }
  return constants;
}

bool has_valid_width(Op op, Type result) {
  if (op == Op::Bswap) return result.bits() % 16 == 0;
  return (op != Op::SCmp && op != Op::UCmp) || result.bits() >= 2;
}

}  // namespace

std::optional<DebugRecord::Kind> record_named(std::string_view word) {
  constexpr std::string_view kWords[] = {"value", "declare", "assign", "label"};
  const auto* found = std::ranges::find(kWords, word);
  return found == std::end(kWords) ? std::nullopt : std::optional(static_cast<DebugRecord::Kind>(found - kWords));
}

IntrinsicInfo classify_intrinsic(const Global& function, const Module& module) {
  using Kind = IntrinsicInfo::Kind;
  if (!function.is_intrinsic()) return {};
  const std::string_view name = base_name(function.name);
  const CompositeType& signature = module.composite(function.type);
  if (has_no_code(name))
    return {.kind = signature.members[0].is_void() ? Kind::Dropped : Kind::Malformed,
            .record = name.starts_with("dbg.") ? record_named(name.substr(4)) : std::nullopt};
  const auto found = known_intrinsics().find(name);
  // A value of an unsupported type gets a better message where it is made.
  const bool has_unsupported_type = !signature.unsupported.is_void() && signature.unsupported != kMetadata;
  if (found == known_intrinsics().end() || has_unsupported_type) return {Kind::Other};
  for (auto [op, patterns] = found->second; !patterns.empty();) {
    const std::string_view pattern = patterns.substr(0, patterns.find('|'));
    patterns.remove_prefix(std::min(pattern.size() + 1, patterns.size()));
    const std::optional<u16> constants = fit(pattern, signature, module);
    if (!constants || !has_valid_width(op, signature.members[0])) continue;
    return {op == Op::Intrinsic ? Kind::Other : Kind::Operation, op, *constants, {}, pattern.ends_with("ac")};
  }
  return {Kind::Malformed};
}

}  // namespace tessera::read
