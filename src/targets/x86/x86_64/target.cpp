// The two targets of 64-bit mode, and their relocations. Those of COFF are made from ELF's as the file is written.
#include "targets/x86/target.h"

#include "object/byte_writer.h"
#include "object/unwind/windows.h"
#include "support/error.h"
#include "targets/x86/emit.h"
#include "targets/x86/machine_hooks.h"
#include "targets/x86/x86_64/abis.h"
#include "targets/x86/x86_64/epilogues.h"

namespace tessera::x86 {
namespace {

constexpr u16 kDwarfStackPointer = 7;
constexpr u8 kDwarfReturnAddress = 16;
constexpr UnwindStep kEntryState[] = {{UnwindStep::Kind::Cfa, kDwarfStackPointer, 8},
                                      {UnwindStep::Kind::Saved, kDwarfReturnAddress, -8}};

class LongArchitecture final : public X86Architecture {
 public:
  using X86Architecture::X86Architecture;

  RelocType data_relocation(unsigned bytes, bool relative) const override {
    switch (bytes) {
      case 1: return relative ? R_X86_64_PC8 : R_X86_64_8;
      case 2: return relative ? R_X86_64_PC16 : R_X86_64_16;
      case 4: return relative ? R_X86_64_PC32 : R_X86_64_32;
      case 8: return relative ? R_X86_64_PC64 : R_X86_64_64;
      default: return R_X86_64_NONE;
    }
  }

  bool is_distance(RelocType type) const override {
    return type == R_X86_64_PC32 || type == R_X86_64_PLT32 || type == R_X86_64_PC8;
  }

  void apply(RelocType type, u8* field, i64 distance) const override {
    const unsigned bits = type == R_X86_64_PC8 ? 8 : 32;
    if (!fits_signed(distance, bits)) fail("a distance of {} bytes does not fit in {} bits", distance, bits);
    if (bits == 8) {
      *field = distance;
    } else {
      object::store_integer(field, distance, 4, false);
    }
  }

  bool may_use_section(RelocType type) const override {
    return is_distance(type) || type == R_X86_64_64 || type == R_X86_64_32 || type == R_X86_64_32S ||
           type == R_X86_64_PC64 || type == object::kImageRelative;
  }
};

constexpr LongArchitecture kElf({.elf_machine = EM_X86_64,
                                 .unwind_section_type = SHT_X86_64_UNWIND,
                                 .pointer_bytes = 8,
                                 .unwind = {1, -8, kDwarfReturnAddress, kEntryState},
                                 .has_large_sections = true,
                                 .tls_offset = {R_X86_64_DTPOFF64, "@dtpoff"},
                                 .stub_distance = {R_X86_64_PLT32, "R_X86_64_PLT32"}});
constexpr LongArchitecture kCoff({.pointer_bytes = 8});
constexpr X86Emit kLinuxEmit(kElf, "x86_64-linux-gnu-as");

class WindowsEmit final : public X86Emit {
 public:
  using X86Emit::X86Emit;
  // Its unwinder must find a function's epilogue within the function.
  const outline::Hooks* outlining() const override { return nullptr; }

  const ObjectFormat& format() const override { return coff_format(); }
  const UnwindFormat& unwinding() const override { return windows_unwinding(); }
  const EmitHooks& for_statements() const override { return kLinuxEmit; }
};

const X86Machine kMachine;

const Target& windows_target() {
  static constexpr WindowsEmit kEmit(kCoff, "x86_64-w64-mingw32-as");
  static constexpr TargetPass kPasses[] = {
      kX87Stack, kUpperHalves, kMarks, {"epilogues", Progress::Ordered, set_epilogues_apart}};
  static const Target whole = make_target(windows_setup(), windows_lowering(), kMachine, kEmit, kPasses);
  return whole;
}

}  // namespace

RelocType relocation(u8 how, bool may_relax, bool has_rex) {
  switch (how) {
    case variant::abs: return R_X86_64_32S;
    case variant::plt: return R_X86_64_PLT32;
    case variant::gotpcrel:
      return !may_relax ? R_X86_64_GOTPCREL : has_rex ? R_X86_64_REX_GOTPCRELX : R_X86_64_GOTPCRELX;
    case variant::tpoff: return R_X86_64_TPOFF32;
    case variant::gottpoff: return R_X86_64_GOTTPOFF;
    case variant::tlsgd: return R_X86_64_TLSGD;
    case variant::tlsld: return R_X86_64_TLSLD;
    case variant::dtpoff: return R_X86_64_DTPOFF32;
    case variant::tlsdesc: return R_X86_64_GOTPC32_TLSDESC;
    case variant::tlscall: return R_X86_64_TLSDESC_CALL;
    case variant::abs64: return R_X86_64_64;
    case variant::pc64: return R_X86_64_PC64;
    case variant::gotpc64: return R_X86_64_GOTPC64;
    case variant::got64: return R_X86_64_GOT64;
    default: return R_X86_64_PC32;
  }
}

const Target& target() {
  static constexpr TargetPass kPasses[] = {kX87Stack, kUpperHalves, kMarks, kHardening};
  static const Target whole = make_target(system_v_setup(), system_v_lowering(), kMachine, kLinuxEmit, kPasses);
  return whole;
}

std::span<const TargetEntry> entries() {
  static constexpr std::string_view kNames[] = {"x86_64", "amd64"};
  static constexpr TargetEntry kEntries[] = {{"x86-64", kNames, target, windows_target}};
  return kEntries;
}

}  // namespace tessera::x86
