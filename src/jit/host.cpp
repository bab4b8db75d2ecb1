#include "jit/host.h"

#include <elf.h>

#include <array>
#include <cstring>

#include "support/error.h"
#include "support/host_machine.h"

namespace tessera::jit {
namespace {

template <class T>
T get(Place place) {
  T value;
  std::memcpy(&value, place.bytes, sizeof value);
  return value;
}

template <class T>
void put(Place place, T value) {
  std::memcpy(place.bytes, &value, sizeof value);
}

// Replaces `bits` bits of an instruction, from the bit `low` up.
template <class Word>
void put_field(Place place, unsigned low, unsigned bits, u64 value) {
  const u64 mask = low_bits(bits) << low;
  put<Word>(place, (get<Word>(place) & ~mask) | (value << low & mask));
}

i64 within(unsigned bits, i64 value) {
  if (!fits_signed(value, bits)) fail("it is out of the code's reach");
  return value;
}

[[noreturn]] void refuse(const Fixup& fixup) { unsupported("the relocation number {} is not supported", fixup.type); }

Address entry(const Fixup& fixup) {
  if (fixup.stub.bytes == nullptr) refuse(fixup);
  put(fixup.stub + 8, fixup.symbol);
  return fixup.stub.address + 8;
}

// `code` jumps to the address that follows it.
Address stub(const Fixup& fixup, const char (&code)[9]) {
  entry(fixup);
  std::memcpy(fixup.stub.bytes, code, 8);
  return fixup.stub.address;
}

Address callee(const Fixup& fixup, const char (&code)[9]) { return fixup.is_far ? stub(fixup, code) : fixup.symbol; }
i64 distance(const Fixup& fixup, Address to) { return to + fixup.addend - fixup.place.address; }

void apply_x86_64(const Fixup& fixup) {
  const auto relative = [&](Address to) { put<i32>(fixup.place, within(32, distance(fixup, to))); };
  switch (fixup.type) {
    case R_X86_64_64: return put<u64>(fixup.place, fixup.symbol + fixup.addend);
    case R_X86_64_PC64: return put<i64>(fixup.place, distance(fixup, fixup.symbol));
    case R_X86_64_PC32: return relative(fixup.symbol);
    case R_X86_64_PLT32: return relative(callee(fixup, "\xFF\x25\x02\0\0\0\xCC\xCC"));  // jmp *2(%rip)
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX: return relative(entry(fixup));
    default: refuse(fixup);
  }
}

void apply_i686(const Fixup& fixup) {
  const auto add = [&](Address amount) { put<u32>(fixup.place, get<u32>(fixup.place) + amount); };
  switch (fixup.type) {
    case R_386_32: return add(fixup.symbol);
    case R_386_PC32:
    case R_386_PLT32: return add(fixup.symbol - fixup.place.address);
    case R_386_GOTPC: return add(fixup.table - fixup.place.address);
    case R_386_GOTOFF: return add(fixup.symbol - fixup.table);
    case R_386_GOT32:
    case R_386_GOT32X: return add(entry(fixup) - fixup.table);
    default: refuse(fixup);
  }
}

void apply_aarch64(const Fixup& fixup) {
  const Address value = fixup.symbol + fixup.addend;
  const auto branch = [&](unsigned low, unsigned bits) {
    const Address to = callee(fixup, "\x50\0\0\x58\0\x02\x1F\xD6");  // ldr x16, .+8; br x16
    put_field<u32>(fixup.place, low, bits, within(bits, distance(fixup, to) >> 2));
  };
  const auto page = [&](Address to) {
    const i64 pages = within(21, (to >> 12) - (fixup.place.address >> 12));
    put_field<u32>(fixup.place, 29, 2, pages);
    put_field<u32>(fixup.place, 5, 19, pages >> 2);
  };
  const auto in_page = [&](Address to, unsigned scale) { put_field<u32>(fixup.place, 10, 12, (to & 0xFFF) >> scale); };
  switch (fixup.type) {
    case R_AARCH64_ABS64: return put<u64>(fixup.place, value);
    case R_AARCH64_PREL64: return put<i64>(fixup.place, distance(fixup, fixup.symbol));
    case R_AARCH64_PREL32: return put<i32>(fixup.place, within(32, distance(fixup, fixup.symbol)));
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26: return branch(0, 26);
    case R_AARCH64_CONDBR19: return branch(5, 19);
    case R_AARCH64_TSTBR14: return branch(5, 14);
    case R_AARCH64_ADR_PREL_PG_HI21: return page(value);
    case R_AARCH64_ADR_GOT_PAGE: return page(entry(fixup));
    case R_AARCH64_LD64_GOT_LO12_NC: return in_page(entry(fixup), 3);
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return in_page(value, 0);
    case R_AARCH64_LDST16_ABS_LO12_NC: return in_page(value, 1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return in_page(value, 2);
    case R_AARCH64_LDST64_ABS_LO12_NC: return in_page(value, 3);
    case R_AARCH64_LDST128_ABS_LO12_NC: return in_page(value, 4);
    default: refuse(fixup);
  }
}

// The stub is Thumb's "bx pc; nop", and then ARM's "ldr pc, [pc, #-4]", which goes on in either mode.
i64 arm_branch_distance(const Fixup& fixup, bool from_thumb) {
  const bool changes_mode = fixup.is_function && (fixup.symbol % 2 != 0) != from_thumb;
  if (!fixup.is_far && !changes_mode) return distance(fixup, fixup.symbol & ~Address{1});
  return distance(fixup, stub(fixup, "\x78\x47\xC0\x46\x04\xF0\x1F\xE5") + (from_thumb ? 0 : 4));
}

void arm_branch(Fixup fixup) {
  const u32 word = get<u32>(fixup.place);
  fixup.addend = sign_extend(word, 24) * 4;
  if (word >> 28 == 0xF) put<u32>(fixup.place, 0xEB000000);  // blx becomes bl
  put_field<u32>(fixup.place, 0, 24, within(24, arm_branch_distance(fixup, false) >> 2));
}

// The offset's bits are sign, i1, i2, ten and eleven. Each i is stored as whether it equals the sign.
void thumb_branch(Fixup fixup) {
  const u32 first = get<u16>(fixup.place), second = get<u16>(fixup.place + 2);
  const auto flipped = [](u64 sign, u64 bit) { return ~(sign ^ bit) & 1; };
  const u32 old_sign = first >> 10 & 1;
  fixup.addend = sign_extend(old_sign << 24 | flipped(old_sign, second >> 13) << 23 |
                                 flipped(old_sign, second >> 11) << 22 | (first & 0x3FF) << 12 | (second & 0x7FF) << 1,
                             25);
  const i64 offset = within(25, arm_branch_distance(fixup, true));
  put_field<u16>(fixup.place, 0, 11, (offset >> 24 & 1) << 10 | (offset >> 12 & 0x3FF));
  put_field<u16>(fixup.place + 2, 0, 14,
                 flipped(offset >> 24, offset >> 23) << 13 | 1 << 12 | flipped(offset >> 24, offset >> 22) << 11 |
                     (offset >> 1 & 0x7FF));
}

void arm_table_distance(Fixup fixup) {
  fixup.addend = sign_extend(get<u32>(fixup.place), 31);
  const i32 offset = fixup.is_far ? arm_branch_distance(fixup, false) : distance(fixup, fixup.symbol);
  put_field<u32>(fixup.place, 0, 31, within(31, offset));
}

void apply_arm(const Fixup& fixup) {
  const auto add = [&](Address amount) { put<u32>(fixup.place, get<u32>(fixup.place) + amount); };
  switch (fixup.type) {
    case R_ARM_TARGET1:
    case R_ARM_ABS32: return add(fixup.symbol);
    case R_ARM_REL32: return add(fixup.symbol - fixup.place.address);
    case R_ARM_PREL31: return arm_table_distance(fixup);
    case R_ARM_TARGET2:
    case R_ARM_GOT_PREL: return add(entry(fixup) - fixup.place.address);
    case R_ARM_CALL:
    case R_ARM_JUMP24: return arm_branch(fixup);
    case R_ARM_THM_PC22:
    case R_ARM_THM_JUMP24: return thumb_branch(fixup);
    default: refuse(fixup);
  }
}

void apply_s390x(const Fixup& fixup) {
  const auto in_halves = [&](Address to) { put<i32>(fixup.place, within(32, distance(fixup, to) >> 1)); };
  switch (fixup.type) {
    case R_390_64: return put<u64>(fixup.place, fixup.symbol + fixup.addend);
    case R_390_PC64: return put<i64>(fixup.place, distance(fixup, fixup.symbol));
    case R_390_PC32: return put<i32>(fixup.place, within(32, distance(fixup, fixup.symbol)));
    case R_390_PC32DBL: return in_halves(fixup.symbol);
    case R_390_PLT32DBL: return in_halves(callee(fixup, "\xC4\x18\0\0\0\x04\x07\xF1"));  // lgrl %r1, .+8; br %r1
    case R_390_GOTENT: return in_halves(entry(fixup));
    default: refuse(fixup);
  }
}

Address riscv_callee(const Fixup& fixup) {
  constexpr u32 kJump[] = {0x00000317, 0xFF833303, 0x00030067};  // auipc t1, 0; ld t1, -8(t1); jr t1
  if (!fixup.is_far) return fixup.symbol;
  const Address code = entry(fixup) + sizeof(Address);
  std::memcpy(fixup.stub.bytes + (code - fixup.stub.address), kJump, sizeof kJump);
  return code;
}

// Scatters a distance over an instruction. Each three numbers are its lowest bit, how many, and where they go.
template <class Word>
void riscv_branch(const Fixup& fixup, unsigned bits, std::initializer_list<std::array<u8, 3>> fields) {
  const i64 offset = within(bits, distance(fixup, fixup.type == R_RISCV_JAL ? riscv_callee(fixup) : fixup.symbol));
  for (const auto [from, count, to] : fields) put_field<Word>(fixup.place, to, count, offset >> from);
}

// All but the first few come only from the assembler, which leaves every distance in code to the linker.
void apply_riscv(const Fixup& fixup) {
  const Address value = fixup.symbol + fixup.addend;
  const auto first_half = [&](Address to) {
    put_field<u32>(fixup.place, 12, 20, within(32, distance(fixup, to) + 0x800) >> 12);
    return distance(fixup, to);
  };
  const auto second_half = [&] {
    if (!fixup.first_halves.contains(value)) fail("it does not follow its auipc");
    return fixup.first_halves[value];
  };
  const auto add = [&]<class Word>(Word amount) { put<Word>(fixup.place, get<Word>(fixup.place) + amount); };
  switch (fixup.type) {
    case R_RISCV_64: return put<u64>(fixup.place, value);
    case R_RISCV_32_PCREL: return put<i32>(fixup.place, within(32, distance(fixup, fixup.symbol)));
    case R_RISCV_CALL:
    case R_RISCV_CALL_PLT: return put_field<u32>(fixup.place + 4, 20, 12, first_half(riscv_callee(fixup)));
    case R_RISCV_PCREL_HI20: fixup.first_halves[fixup.place.address] = first_half(fixup.symbol); return;
    case R_RISCV_GOT_HI20: fixup.first_halves[fixup.place.address] = first_half(entry(fixup)); return;
    case R_RISCV_PCREL_LO12_I: return put_field<u32>(fixup.place, 20, 12, second_half());
    case R_RISCV_PCREL_LO12_S:
      put_field<u32>(fixup.place, 7, 5, second_half());
      return put_field<u32>(fixup.place, 25, 7, second_half() >> 5);
    case R_RISCV_JAL: return riscv_branch<u32>(fixup, 21, {{1, 10, 21}, {11, 1, 20}, {12, 8, 12}, {20, 1, 31}});
    case R_RISCV_BRANCH: return riscv_branch<u32>(fixup, 13, {{1, 4, 8}, {5, 6, 25}, {11, 1, 7}, {12, 1, 31}});
    case R_RISCV_RVC_BRANCH:
      return riscv_branch<u16>(fixup, 9, {{1, 2, 3}, {3, 2, 10}, {5, 1, 2}, {6, 2, 5}, {8, 1, 12}});
    case R_RISCV_RVC_JUMP:
      return riscv_branch<u16>(
          fixup, 12, {{1, 3, 3}, {4, 1, 11}, {5, 1, 2}, {6, 1, 7}, {7, 1, 6}, {8, 2, 9}, {10, 1, 8}, {11, 1, 12}});
    case R_RISCV_ADD32: return add(static_cast<u32>(value));
    case R_RISCV_ADD64: return add(u64{value});
    case R_RISCV_SET6: return put_field<u8>(fixup.place, 0, 6, value);
    case R_RISCV_SET8: return put<u8>(fixup.place, value);
    case R_RISCV_SET16: return put<u16>(fixup.place, value);
    case R_RISCV_SET32: return put<u32>(fixup.place, value);
    case R_RISCV_SUB6: return put_field<u8>(fixup.place, 0, 6, get<u8>(fixup.place) - value);
    case R_RISCV_SUB8: return add(static_cast<u8>(-value));
    case R_RISCV_SUB16: return add(static_cast<u16>(-value));
    case R_RISCV_SUB32: return add(static_cast<u32>(-value));
    case R_RISCV_SUB64: return add(-u64{value});
    case R_RISCV_RELAX: return;
    default: refuse(fixup);
  }
}

// The helpers for outline atomics are in no shared library.
constexpr Host kHosts[] = {{"x86_64-unknown-linux-gnu", "", EM_X86_64, apply_x86_64},
                           {"i686-unknown-linux-gnu", "", EM_386, apply_i686},
                           {"aarch64-unknown-linux-gnu", "-outline-atomics", EM_AARCH64, apply_aarch64},
                           {"armv7-unknown-linux-gnueabihf", "", EM_ARM, apply_arm},
                           {"s390x-unknown-linux-gnu", "", EM_S390, apply_s390x},
                           {"riscv64-unknown-linux-gnu", "", EM_RISCV, apply_riscv}};

}  // namespace

const Host& host() {
  for (const Host& each : kHosts)
    if (each.machine == kHostMachine) return each;
  fail("Tessera cannot make code for this machine");
}

}  // namespace tessera::jit
