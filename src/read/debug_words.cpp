#include "read/debug_words.h"

#include <tsl/robin_map.h>

#include <charconv>

#include "support/arena.h"

namespace tessera::read {
namespace {

// Words with rising numbers, or with rising bits. A dash takes a number and has no name.
struct Run {
  std::string_view prefix;
  u64 first;
  std::string_view words;
  bool doubles = false;
};

constexpr Run kRuns[] = {
    {"", 0, "false true"},
    {"", 0, "NoDebug FullDebug LineTablesOnly DebugDirectivesOnly"},
    {"DIFlag", 0, "Zero Private Protected Public"},
    {"DIFlag", 4,
     "FwdDecl - - Virtual Artificial Explicit Prototyped - ObjectPointer Vector StaticMember LValueReference "
     "RValueReference ExportSymbols - - - BitField NoReturn - TypePassByValue TypePassByReference EnumClass - - - - "
     "AllCallsDescribed",
     true},
    {"DISPFlag", 1, "Virtual PureVirtual LocalToUnit Definition Optimized - - - MainSubprogram Deleted", true},
    {"DW_TAG_", 1,
     "array_type class_type - enumeration_type - - - imported_declaration - - - - member - pointer_type "
     "reference_type - string_type structure_type - subroutine_type typedef union_type - variant - - inheritance - "
     "module ptr_to_member_type set_type subrange_type - - base_type - const_type constant - file_type friend namelist "
     "- packed_type - template_type_parameter template_value_parameter - - variant_part variable volatile_type - "
     "restrict_type interface_type - imported_module unspecified_type - - - - shared_type - rvalue_reference_type "
     "template_alias - - - atomic_type - - - immutable_type"},
    {"DW_TAG_GNU_template_", 0x4106, "template_param parameter_pack"},
    {"DW_ATE_", 1,
     "address boolean complex_float float signed signed_char unsigned unsigned_char imaginary_float packed_decimal "
     "numeric_string edited signed_fixed unsigned_fixed decimal_float UTF UCS ASCII"},
    {"DW_CC_", 1, "normal program nocall pass_by_reference pass_by_value"},
    {"DW_CC_BORLAND_", 0xb0, "safecall stdcall pascal msfastcall msreturn thiscall fastcall"},
    {"DW_CC_LLVM_", 0xc0, "vectorcall Win64 X86_64SysV AAPCS AAPCS_VFP - - - Swift PreserveMost PreserveAll"},
    {"DW_LANG_", 1,
     "C89 C Ada83 C_plus_plus Cobol74 Cobol85 Fortran77 Fortran90 Pascal83 Modula2 Java C99 Ada95 Fortran95 PLI ObjC "
     "ObjC_plus_plus UPC D Python OpenCL Go Modula3 Haskell C_plus_plus_03 C_plus_plus_11 OCaml Rust C11 Swift Julia "
     "Dylan C_plus_plus_14 Fortran03 Fortran08 RenderScript BLISS Kotlin Zig Crystal - C_plus_plus_17 C_plus_plus_20 "
     "C17 Fortran18 Ada2005 Ada2012 HIP Assembly C_sharp Mojo"},
    {"DW_OP_", 6, "deref"},
    {"DW_OP_", 0x10,
     "constu consts dup drop over - swap rot - abs and div minus mod mul neg not or plus plus_uconst shl shr shra xor "
     "- eq ge gt le lt ne"},
    {"DW_OP_", 0x94, "deref_size"},
    {"DW_OP_", 0x9f, "stack_value"},
    {"DW_OP_LLVM_", 0x1000, "fragment convert - - - arg extract_bits_sext extract_bits_zext"},
};

class Words {
 public:
  Words() {
    for (auto [prefix, number, words, doubles] : kRuns) {
      for (; !words.empty(); number += doubles ? number : 1) {
        const std::string_view word = words.substr(0, words.find(' '));
        numbers.emplace(arena_.copy(std::string(prefix).append(word)), number);
        words.remove_prefix(std::min(word.size() + 1, words.size()));
      }
    }
  }

  tsl::robin_map<std::string_view, u64> numbers;

 private:
  Arena arena_;
};

}  // namespace

std::optional<u64> debug_word(std::string_view word) {
  constexpr std::string_view kLiteral = "DW_OP_lit";
  constexpr u64 kFirstLiteral = 0x30;
  static const Words words;
  if (const auto found = words.numbers.find(word); found != words.numbers.end()) return found->second;
  u8 number = 0;
  if (!word.starts_with(kLiteral)) return std::nullopt;
  std::from_chars(word.begin() + kLiteral.size(), word.end(), number);
  return kFirstLiteral + number % 32;
}

}  // namespace tessera::read
