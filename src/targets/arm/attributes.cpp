// The build attributes, from which a linker learns which instructions it may use and which objects go together.
#include <fmt/core.h>

#include "object/byte_writer.h"
#include "targets/arm/hooks.h"
#include "targets/arm/operands.h"

namespace tessera::arm {
namespace {

using namespace feature;

enum Tag : u8 {
  kFile = 1,
  kCpuArch = 6,
  kProfile = 7,
  kArmUse = 8,
  kThumbUse = 9,
  kFloatArch = 10,
  kSimdArch = 12,
  kR9Use = 14,
  kGotUse = 17,
  kWideCharacter = 18,
  kDenormals = 20,
  kNumberModel = 23,
  kAlignNeeded = 24,
  kAlignPreserved = 25,
  kEnumSize = 26,
  kHardFloatUse = 27,
  kFloatArguments = 28,
  kUnalignedAccess = 34,
  kHalfExtension = 36,
  kHalfFormat = 38,
  kDivideUse = 44,
};

// The first row whose features are all there is taken.
struct Named {
  Features needs;
  std::string_view name;  // for the assembler
  u8 number;
};
constexpr Named kArchitectures[] = {{v8m, "armv8-m.main", 17},
                                    {baseline, "armv8-m.base", 16},
                                    {mclass | thumb1, "armv6s-m", 12},
                                    {mclass | dsp, "armv7e-m", 13},
                                    {mclass, "armv7-m", 10},
                                    {v8 | rclass, "armv8-r", 15},
                                    {v8, "armv8-a", 14},
                                    {rclass, "armv7-r", 10},
                                    {virtualization, "armv7ve", 10},
                                    {v7, "armv7-a", 10},
                                    {v6t2, "armv6t2", 8},
                                    {v6k, "armv6k", 9},
                                    {0, "armv6", 6}};
constexpr Named kUnits[] = {{fp_armv8 | crypto, "crypto-neon-fp-armv8", 7},
                            {fp_armv8 | neon, "neon-fp-armv8", 7},
                            {fp_armv8 | d32, "fp-armv8", 7},
                            {fp_armv8 | fp64, "fpv5-d16", 8},
                            {fp_armv8, "fpv5-sp-d16", 8},
                            {vfp4 | neon, "neon-vfpv4", 5},
                            {vfp4 | d32, "vfpv4", 5},
                            {vfp4 | fp64, "vfpv4-d16", 6},
                            {vfp4, "fpv4-sp-d16", 6},
                            {neon | fp16, "neon-fp16", 3},
                            {neon, "neon", 3},
                            {d32 | fp16, "vfpv3-fp16", 3},
                            {d32, "vfpv3", 3},
                            {vfp3 | fp64 | fp16, "vfpv3-d16-fp16", 4},
                            {vfp3 | fp64, "vfpv3-d16", 4},
                            {vfp3 | fp16, "vfpv3xd-fp16", 4},
                            {vfp3, "vfpv3xd", 4},
                            {fpregs, "vfpv2", 2},
                            {0, "softvfp", 0}};
constexpr Named kExtensions[] = {{divides, "idiv", 0}, {mp, "mp", 0}, {trustzone, "sec", 0}, {crc, "crc", 0}};

const Named& first_of(std::span<const Named> rows, Features features) {
  return *std::ranges::find_if(rows, [&](const Named& row) { return (row.needs & ~features) == 0; });
}

// By rising tag. A zero is the same as none.
std::vector<std::pair<Tag, u8>> list_attributes(const Module& module, const CodeOptions& options, Features features) {
  const auto has = [&](Features wanted) { return (features & wanted) == wanted; };
  const i64 enum_size = module.flag("min_enum_size");
  std::vector<std::pair<Tag, u8>> all = {
      {kCpuArch, first_of(kArchitectures, features).number},
      {kProfile, has(mclass)   ? 'M'
                 : has(rclass) ? 'R'
                 : has(v7)     ? 'A'
                               : 0},
      {kArmUse, has(mclass) ? 0 : 1},
      {kThumbUse, has(v8m) || has(baseline) ? 3
                  : has(v6t2)               ? 2
                                            : 1},
      {kFloatArch, first_of(kUnits, features).number},
      {kSimdArch, !has(neon)      ? 0
                  : has(fp_armv8) ? 3
                  : has(vfp4)     ? 2
                                  : 1},
      {kR9Use, has(reserve_r9) ? 3 : 0},
      {kGotUse, options.relocation == Relocation::Static ? 1 : 2},
      {kWideCharacter, module.flag("wchar_size")},
      {kDenormals, 1},
      {kNumberModel, 3},
      {kAlignNeeded, 1},
      {kAlignPreserved, 1},
      {kEnumSize, enum_size == 0   ? 0
                  : enum_size == 1 ? 1
                                   : 2},
      {kHardFloatUse, has(vfp) && !has(fp64) ? 1 : 0},
      {kFloatArguments, has(hard_float) ? 1 : 0},
      {kUnalignedAccess, has(strict_align) ? 0 : 1},
      {kHalfExtension, has(fp16) ? 1 : 0},
      {kHalfFormat, 1},
      {kDivideUse, has(divides) && !has(mclass) && !has(v8) ? 2 : 0},
  };
  std::erase_if(all, [](const auto& attribute) { return attribute.second == 0; });
  return all;
}

}  // namespace

std::string attribute_directives(const Module& module, const CodeOptions& options, Features features) {
  std::string text = fmt::format(".syntax unified\n\t.arch\t{}\n\t.fpu\t{}", first_of(kArchitectures, features).name,
                                 first_of(kUnits, features).name);
  for (const Named& extension : kExtensions)
    if ((features & (extension.needs | mclass | v7)) == (extension.needs | v7))
      text += fmt::format("\n\t.arch_extension\t{}", extension.name);
  if ((features & (v8m | dsp)) == (v8m | dsp)) text += "\n\t.arch_extension\tdsp";
  for (const auto& [tag, value] : list_attributes(module, options, features))
    text += fmt::format("\n\t.eabi_attribute\t{}, {}", static_cast<u8>(tag), value);
  // Module-level assembly is in the mode of the triple.
  return text + (options.triple.starts_with("thumb") || (features & mclass) != 0 ? "\n\t.thumb" : "");
}

void add_attributes(const Module& module, const CodeOptions& options, Features features, object::ObjectFile& file) {
  constexpr std::string_view kVendor("aeabi", sizeof "aeabi");
  const auto attributes = list_attributes(module, options, features);
  const size_t part_bytes = 5 + 2 * attributes.size();
  std::string bytes = "A";
  object::ByteWriter out(bytes, false);
  out.integer(4 + kVendor.size() + part_bytes, 4);
  out.bytes(kVendor);
  out.byte(kFile);
  out.integer(part_bytes, 4);
  for (const auto& [tag, value] : attributes) out.integer(tag | (value & 0x7f) << 8, 2);
  file.add(object::Atom{file.section({".ARM.attributes", object::Section::Kind::Attributes}),
                        1,
                        {},
                        bytes.size(),
                        file.arena.copy(object::as_bytes(bytes))});
}

}  // namespace tessera::arm
