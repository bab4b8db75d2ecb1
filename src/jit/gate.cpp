// A gate's code jumps to its target. A closed gate's target leads to the trampoline, with the gate on the stack or in a
// register that a linker's stub may use too. The trampoline keeps every register that some convention passes an
// argument in or promises to keep, and leaves no frame behind.
#include "jit/gate.h"

#include <sys/auxv.h>

#include <cerrno>
#include <cstring>
#include <string_view>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

extern "C" [[gnu::visibility("hidden")]] void jit_gate_trampoline();

#define TESSERA_TRAMPOLINE(code)                                                                     \
  asm(".pushsection .text\n .balign 16\n .globl jit_gate_trampoline\n .hidden jit_gate_trampoline\n" \
      ".type jit_gate_trampoline, %function\n" code                                                  \
      ".size jit_gate_trampoline, . - jit_gate_trampoline\n"                                         \
      ".popsection")

namespace tessera::jit {
namespace {

class CodeWriter {
 public:
  explicit CodeWriter(Place place) : place_(place) {}

  Address here() const { return place_.address; }
  void bytes(std::string_view text) { place_ = place_ + text.copy(place_.bytes, text.size()); }

  template <class T>
  void put(T value) {
    bytes({reinterpret_cast<const char*>(&value), sizeof value});
  }

 private:
  Place place_;
};

// Each write_gate returns the target of the closed gate.
#if defined(__x86_64__) || defined(__i386__)

bool has_wide_registers() {
  static const bool has_xsave = [] {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_OSXSAVE) != 0;
  }();
  return has_xsave;
}

Address write_gate(CodeWriter out, Address gate, Address) {
  const auto with_member = [&](std::string_view opcode, size_t index) {
    out.bytes(opcode);
    out.put<u32>(gate + index * sizeof(Address) - (sizeof(Address) == 8 ? out.here() + sizeof(u32) : 0));
  };
  with_member("\xFF\x25", 0);  // jmp *target_
  const Address closed = out.here();
  with_member("\xFF\x35", 1);  // push self_
  with_member("\xFF\x25", 2);  // jmp *trampoline_
  return closed;
}

#endif
#if defined(__x86_64__)

// xsave's mask takes the x87, SSE, AVX and AVX-512 state, which ends at 2,688 bytes. Its header must start as zeros.
TESSERA_TRAMPOLINE(R"(
jit_gate_trampoline:
  .cfi_startproc
  .cfi_def_cfa_offset 16
  push %rbp
  .cfi_def_cfa_offset 24
  .cfi_offset %rbp, -24
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  .irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
  push %\r
  .endr
  sub $2688, %rsp
  and $-64, %rsp
  mov 8(%rbp), %rdi
  cmpq $0, 32(%rdi)
  je 1f
  xor %edx, %edx
  .irp at, 512, 520, 528, 536, 544, 552, 560, 568
  mov %rdx, \at(%rsp)
  .endr
  mov $0xE7, %eax
  xsave (%rsp)
  call *24(%rdi)
  mov %rax, 8(%rbp)
  mov $0xE7, %eax
  xor %edx, %edx
  xrstor (%rsp)
  jmp 2f
1:
  fxsave (%rsp)
  call *24(%rdi)
  mov %rax, 8(%rbp)
  fxrstor (%rsp)
2:
  lea -72(%rbp), %rsp
  .irp r, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp
  pop %\r
  .endr
  .cfi_def_cfa %rsp, 16
  .cfi_restore %rbp
  ret
  .cfi_endproc
)");

#elif defined(__i386__)

// xsave's mask takes the x87, SSE, AVX and AVX-512 state, which ends at 2,688 bytes. Its header must start as zeros.
TESSERA_TRAMPOLINE(R"(
jit_gate_trampoline:
  .cfi_startproc
  .cfi_def_cfa_offset 8
  push %ebp
  .cfi_def_cfa_offset 12
  .cfi_offset %ebp, -12
  mov %esp, %ebp
  .cfi_def_cfa_register %ebp
  push %eax
  push %ecx
  push %edx
  sub $2752, %esp
  and $-64, %esp
  mov 4(%ebp), %ecx
  mov %ecx, (%esp)
  cmpl $0, 16(%ecx)
  je 1f
  xor %edx, %edx
  .irp at, 0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60
  mov %edx, 576+\at(%esp)
  .endr
  mov $0xE7, %eax
  xsave 64(%esp)
  call *12(%ecx)
  mov %eax, 4(%ebp)
  mov $0xE7, %eax
  xor %edx, %edx
  xrstor 64(%esp)
  jmp 2f
1:
  fxsave 64(%esp)
  call *12(%ecx)
  mov %eax, 4(%ebp)
  fxrstor 64(%esp)
2:
  lea -12(%ebp), %esp
  pop %edx
  pop %ecx
  pop %eax
  pop %ebp
  .cfi_def_cfa %esp, 8
  .cfi_restore %ebp
  ret
  .cfi_endproc
)");

#elif defined(__AARCH64EL__)

bool has_wide_registers() { return false; }

Address write_gate(CodeWriter out, Address gate, Address trampoline) {
  out.put<u32>(0x58000091);  // ldr x17, .+16
  out.put<u32>(0xC8DFFE30);  // ldar x16, [x17]
  out.put<u32>(0xD61F0200);  // br x16
  out.put<u32>(0);
  out.put(gate);
  return trampoline;
}

TESSERA_TRAMPOLINE(R"(
jit_gate_trampoline:
  .cfi_startproc
  hint 34  // bti c
  stp x29, x30, [sp, -160]!
  .cfi_def_cfa_offset 160
  .cfi_offset x29, -160
  .cfi_offset x30, -152
  mov x29, sp
  .cfi_def_cfa_register x29
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  str x\n, [x29, 16 + 8 * \n]
  .endr
  str x18, [x29, 144]
  sub sp, sp, 512
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  str q\n, [sp, 16 * \n]
  .endr
  mov x0, x17
  ldr x16, [x17, 24]
  blr x16
  mov x16, x0
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  ldr q\n, [sp, 16 * \n]
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  ldr x\n, [x29, 16 + 8 * \n]
  .endr
  ldr x18, [x29, 144]
  mov sp, x29
  ldp x29, x30, [sp], 160
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  isb
  br x16
  .cfi_endproc
)");

#elif defined(__ARM_PCS_VFP)

bool has_wide_registers() { return false; }

Address write_gate(CodeWriter out, Address gate, Address trampoline) {
  out.put<u32>(0xE59FC000);  // ldr ip, .+8
  out.put<u32>(0xE59CF000);  // ldr pc, [ip]
  out.put(gate);
  return trampoline;
}

TESSERA_TRAMPOLINE(R"(
  .syntax unified
  .arm
jit_gate_trampoline:
  .fnstart
  .save {r0-r4, lr}
  push {r0-r4, lr}
  .pad #64
  vpush {d0-d7}
  mov r0, ip
  ldr ip, [ip, #12]
  blx ip
  mov ip, r0
  vpop {d0-d7}
  pop {r0-r4, lr}
  bx ip
  .fnend
)");

#elif defined(__s390x__)

bool has_wide_registers() { return (getauxval(AT_HWCAP) & HWCAP_S390_VX) != 0; }

Address write_gate(CodeWriter out, Address gate, Address trampoline) {
  const i64 distance = gate - out.here();
  out.put<u16>(0xC010);  // larl %r1, gate
  out.put<i32>(distance / 2);
  out.put<u32>(0xB9040001);  // lgr %r0, %r1
  out.put<u32>(0xE3101000);  // lg %r1, 0(%r1)
  out.put<u16>(0x0004);
  out.put<u16>(0x07F1);  // br %r1
  return trampoline;
}

TESSERA_TRAMPOLINE(R"(
  .machine push
  .machine z13
jit_gate_trampoline:
  .cfi_startproc
  stmg %r2, %r5, 16(%r15)
  stmg %r13, %r15, 104(%r15)
  .cfi_offset %r13, -56
  .cfi_offset %r14, -48
  .cfi_offset %r15, -40
  aghi %r15, -480
  .cfi_def_cfa_offset 640
  lgr %r13, %r0
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  std %f\n, 160+8*\n(%r15)
  .endr
  ltg %r1, 32(%r13)
  je 1f
  vstm %v16, %v31, 224(%r15)
1:
  lgr %r2, %r13
  lg %r1, 24(%r13)
  basr %r14, %r1
  ltg %r1, 32(%r13)
  je 2f
  vlm %v16, %v31, 224(%r15)
2:
  lgr %r1, %r2
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  ld %f\n, 160+8*\n(%r15)
  .endr
  lmg %r2, %r5, 496(%r15)
  lmg %r13, %r15, 584(%r15)
  .cfi_def_cfa_offset 160
  .cfi_restore %r13
  .cfi_restore %r14
  .cfi_restore %r15
  br %r1
  .cfi_endproc
  .machine pop
)");

#elif defined(__riscv_float_abi_double) && __riscv_xlen == 64

bool has_wide_registers() { return false; }

Address write_gate(CodeWriter out, Address gate, Address trampoline) {
  out.put<u32>(0x00000297);  // auipc t0, 0
  out.put<u32>(0x0182B283);  // ld t0, 24(t0)
  out.put<u32>(0x0002B303);  // ld t1, 0(t0)
  out.put<u32>(0x0230000F);  // fence r, rw
  out.put<u32>(0x00030067);  // jr t1
  out.put<u32>(0);
  out.put(gate);
  return trampoline;
}

TESSERA_TRAMPOLINE(R"(
  .macro jit_gate_each whole, double
  .set .Lat, 0
  .irp r, ra, a0, a1, a2, a3, a4, a5, a6, a7, t2, t3, t4, t5, t6
  \whole \r, .Lat(sp)
  .set .Lat, .Lat + 8
  .endr
  .irp r, a0, a1, a2, a3, a4, a5, a6, a7, t0, t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11
  \double f\r, .Lat(sp)
  .set .Lat, .Lat + 8
  .endr
  .endm
jit_gate_trampoline:
  .cfi_startproc
  addi sp, sp, -272
  .cfi_def_cfa_offset 272
  jit_gate_each sd, fsd
  .cfi_offset ra, -272
  mv a0, t0
  ld t1, 24(t0)
  jalr t1
  mv t1, a0
  jit_gate_each ld, fld
  addi sp, sp, 272
  .cfi_def_cfa_offset 0
  .cfi_restore ra
  jr t1
  .cfi_endproc
)");

#else  // host() refuses the machine before any gate is made

bool has_wide_registers() { return false; }
Address write_gate(CodeWriter, Address, Address trampoline) { return trampoline; }
TESSERA_TRAMPOLINE("jit_gate_trampoline:\n");

#endif

}  // namespace

Gate::Gate(Place code, Asker ask, void* context)
    : trampoline_(reinterpret_cast<Address>(jit_gate_trampoline)),
      has_wide_registers_(has_wide_registers()),
      closed_(write_gate(CodeWriter(code), reinterpret_cast<Address>(self_), trampoline_)),
      ask_(ask),
      context_(context) {
  open_to(0);
}

Address Gate::ask_for_call(Gate& gate) {
  const int error = errno;
  const Address target = gate.ask();
  errno = error;
  return target;
}

}  // namespace tessera::jit
