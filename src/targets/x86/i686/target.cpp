// The 32-bit target, and its relocations.
#include "targets/x86/target.h"

#include "object/byte_writer.h"
#include "support/error.h"
#include "targets/x86/emit.h"
#include "targets/x86/i686/hooks.h"
#include "targets/x86/machine_hooks.h"

namespace tessera::i686 {
namespace {

constexpr u8 kDwarfStackPointer = 4, kDwarfReturnAddress = 8;
constexpr UnwindStep kEntryState[] = {{UnwindStep::Kind::Cfa, kDwarfStackPointer, 4},
                                      {UnwindStep::Kind::Saved, kDwarfReturnAddress, -4}};

class Elf final : public X86Architecture {
 public:
  constexpr Elf()
      : X86Architecture({.elf_machine = EM_386,
                         .unwind_section_type = SHT_PROGBITS,
                         .pointer_bytes = 4,
                         .unwind = {1, -4, kDwarfReturnAddress, kEntryState},
                         .has_addends_in_place = true,
                         .tls_offset = {R_386_TLS_LDO_32, "@dtpoff"},
                         .stub_distance = {R_386_PLT32, "R_386_PLT32"}}) {}

  RelocType data_relocation(unsigned bytes, bool relative) const override {
    if (bytes == 1) return relative ? R_386_PC8 : R_386_8;
    if (bytes == 2) return relative ? R_386_PC16 : R_386_16;
    return bytes != 4 ? R_386_NONE : relative ? R_386_PC32 : R_386_32;
  }

  bool is_distance(RelocType type) const override {
    return type == R_386_PC32 || type == R_386_PLT32 || type == R_386_PC8;
  }

  void apply(RelocType type, u8* field, i64 distance) const override {
    const unsigned bytes = type == R_386_PC8 || type == R_386_8 ? 1 : type == R_386_PC16 || type == R_386_16 ? 2 : 4;
    const i64 sum = sign_extend(object::load_integer(field, bytes, false), 8 * bytes) + distance;
    if (type == R_386_PC8 && !fits_signed(sum, 8)) fail("a distance of {} bytes does not fit in 8 bits", sum);
    object::store_integer(field, sum, bytes, false);
  }

  bool may_use_section(RelocType type) const override {
    return type == R_386_PC32 || type == R_386_PC8 || type == R_386_32 || type == R_386_GOTOFF;
  }
};

class Machine final : public X86Machine {
 public:
  Moves moves_for(u8 bytes, Reg reg) const override {
    return reg >= reg::rax_rdx ? Moves{MOV_PAIR, LOAD_PAIR, STORE_PAIR} : X86Machine::moves_for(bytes, reg);
  }

  void copy_slot(MachineFunction& function, Vec<Inst>& out, SlotId to, SlotId from) const override {
    const u64 bytes = function.info.slots[to].size;
    out.push_back(function.make(bytes == 4 ? FILD_i32 : bytes == 8 ? FILD_i64 : FLD_f80, slot_address(function, from)));
    out.push_back(function.make(bytes == 4   ? FISTP_i32
                                : bytes == 8 ? FISTP_i64
                                             : FSTP_f80,
                                slot_address(function, to)));
  }
};

constexpr TargetPass kPasses[] = {
    kX87Stack, kUpperHalves, kMarks, {"stack-steps", Progress::Final, add_stack_steps}, kHardening,
};

}  // namespace

RelocType relocation(u8 how, bool may_relax, bool /*has_rex*/) {
  switch (how) {
    case variant::abs: return R_386_32;
    case variant::plt: return R_386_PLT32;
    case variant::got_entry: return may_relax ? R_386_GOT32X : R_386_GOT32;
    case variant::gotoff: return R_386_GOTOFF;
    case variant::tpoff: return R_386_TLS_LE;
    case variant::gottpoff: return R_386_TLS_GOTIE;
    case variant::tlsgd: return R_386_TLS_GD;
    case variant::tlsld: return R_386_TLS_LDM;
    case variant::dtpoff: return R_386_TLS_LDO_32;
    default: return R_386_PC32;
  }
}

const Target& target() {
  static constexpr Elf kElf;
  static constexpr X86Emit kEmit(kElf, "i686-linux-gnu-as");
  static const Machine machine;
  static const Target whole = make_target(setup_hooks(), lowering_hooks(), machine, kEmit, kPasses);
  return whole;
}

std::span<const TargetEntry> entries() {
  static constexpr std::string_view kNames[] = {"i686", "i586", "i486", "i386"};
  static constexpr TargetEntry kEntries[] = {{"x86", kNames, target}};
  return kEntries;
}

}  // namespace tessera::i686
