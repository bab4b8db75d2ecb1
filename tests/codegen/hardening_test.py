"""What kernels and hardened programs ask of their code."""

import re

from harness.programs import ProgramTest, instructions
from harness.targets import AARCH64, I686, X86
from harness.tools import TESSERA, run

# Every kind of indirect branch, and an exception through some of them.
BRANCHES = """
#define KEPT extern "C" __attribute__((noinline))
KEPT int twice(int x) { if (x == 99) throw 7; return 2 * x; }
KEPT long sum(long a, long b, long c, long d, long e, long f, long g) { return a + b + c + d + e + f + g; }
int (*volatile pointer)(int) = twice;
long (*wide[2])(long, long, long, long, long, long, long) = {sum, sum};
KEPT int forward(int x) { return pointer(x + 1); }
KEPT long forward_many(long a, long b, long c, long d, long e, long f, long g) {
  return wide[a & 1](b, a, c, d, e, f, g);
}
KEPT int choose(int n) {
  switch (n) {
    case 0: return pointer(3) + 1;
    case 1: return pointer(4) * 3;
    case 2: return pointer(5);
    case 3: return pointer(6) - 7;
    case 4: return pointer(7) ^ 9;
    case 5: return pointer(8) << 2;
  }
  return 0;
}
KEPT int interpret(const char* code) {
  static const void* const steps[] = {&&stop, &&add, &&shift};
  static const int distances[] = {(int)((char*)&&stop - (char*)&&add), 0, (int)((char*)&&shift - (char*)&&add)};
  int x = 0;
  goto *((char*)&&add + distances[(int)*code++]);
add: x += 3; goto *steps[(int)*code++];
shift: x <<= 1; goto *steps[(int)*code++];
stop: return x;
}
KEPT long double half(long double x) { return x / 2; }
int main() {
  try { forward(98); return 1; } catch (int thrown) { if (thrown != 7) return 2; }
  return choose(0) != 7 || choose(2) != 10 || choose(5) != 64 || forward(4) != 10 || half(5) != 2.5 ||
         forward_many(1, 2, 3, 4, 5, 6, 7) != 28 || interpret("\\1\\2\\1") != 9;
}
"""
CHECKED = """
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>
int fits(int x) { return x + 1; }
long differs(long x, long y) { return x; }
int (*volatile pointer)(int) = fits;
__attribute__((noinline)) int forward(int x) { return pointer(x); }
volatile int status = 1;
void trapped(int number, siginfo_t* where, void* context) {
#ifdef __x86_64__
  extern const int first_trap[], last_trap[];
  const int* entry = first_trap;
  while (entry < last_trap && (char*)entry + *entry != where->si_addr) ++entry;
  if (entry == last_trap) _exit(4);
#endif
  _exit(status);
}
int main(void) {
  const struct sigaction action = {.sa_sigaction = trapped, .sa_flags = SA_SIGINFO};
  sigaction(SIGILL, &action, 0), sigaction(SIGTRAP, &action, 0);
  if (pointer(1) != 2 || forward(2) != 3) return 2;
  status = 0, pointer = (int (*)(int))differs;
  CALL(1);
  return 3;
}
"""
TRAPS = "SECTIONS { .kcfi_traps : { first_trap = .; KEEP(*(.kcfi_traps)) last_trap = .; } } INSERT AFTER .rodata"
INTEGERS = """
#include <stdarg.h>
struct block { long words[9]; } from = {{1, 2, 3, 4, 5, 0xff0f}}, to;
#define KEPT __attribute__((noinline))
KEPT void move(struct block* a, struct block* b) { *a = *b; *b = (struct block){0}; }
KEPT int bits(int n, ...) {
  va_list list;
  int total = 0;
  va_start(list, n);
  while (n--) total += __builtin_popcountl(va_arg(list, long));
  va_end(list);
  return total;
}
typedef int four __attribute__((vector_size(16)));
four lanes = {1, 2, 3, 4};
KEPT void square(four* x) { *x *= *x; }
long long shared = 5;
int main(void) {
  move(&to, &from), square(&lanes);
  __atomic_store_n(&shared, __atomic_load_n(&shared, __ATOMIC_ACQUIRE) + 1, __ATOMIC_RELEASE);
  return bits(9, to.words[5], to.words[2], from.words[5], 0L, 0L, 0L, 0L, 0L, 1L) != 15 || lanes[3] != 16 ||
         shared != 6;
}
"""
EVERY_CPU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", "max"]


def matching(pattern: str, lines: list[str]) -> list[str]:
    return [line for line in lines if re.search(pattern, line)]


class HardeningTest(ProgramTest):
    def test_external_thunks_leave_no_indirect_branch_or_return(self) -> None:
        for target, names in ((X86, ["r11"]), (I686, "eax ecx edx esi edi ebx ebp".split())):
            thunks = self.write("thunks.s", ".globl __x86_return_thunk; __x86_return_thunk: ret\n" + "".join(
                f".globl __x86_indirect_thunk_{name}; __x86_indirect_thunk_{name}: jmp *%{name}\n" for name in names))
            flags = "-mretpoline-external-thunk -mfunction-return=thunk-extern -mindirect-branch-cs-prefix -fno-plt"
            for code in self.objects(target, BRANCHES, flags, language="c++"):
                self.assertEqual(matching(r"(call|jmp)\w? \*|^ret", instructions(code)), [])
                self.link_and_run(target, code, thunks, "-lstdc++", "-znoexecstack")

    def test_retpolines_need_no_other_code(self) -> None:
        for target in (X86, I686):
            for code in self.objects(target, BRANCHES, "-mretpoline", language="c++"):
                self.assertEqual(matching(r"(call|jmp)\w? \*", instructions(code)), [])
                self.link_and_run(target, code, "-lstdc++")

    def test_a_fence_follows_each_return_and_indirect_jump(self) -> None:
        for target, branch, fence in ((X86, r"^ret|^jmpq \*", "int3"), (I686, r"^ret|^jmpl \*", "int3"),
                                      (AARCH64, r"^ret|^br |^blr ", "dsb sy")):
            for code in self.objects(target, BRANCHES, "-mharden-sls=all", language="c++"):
                lines = instructions(code)
                self.assertEqual({after for line, after in zip(lines, lines[1:] + [""]) if re.search(branch, line)},
                                 {fence})
                self.link_and_run(target, code, "-lstdc++")

    def test_a_call_of_the_wrong_type_traps(self) -> None:
        script = self.write("traps.ld", TRAPS)
        for target, flags in ((X86, "-DCALL=pointer"), (X86, "-DCALL=forward -mretpoline -fcf-protection"),
                              (X86, "-DCALL=pointer -fpatchable-function-entry=5,3"), (AARCH64, "-DCALL=pointer"),
                              (AARCH64, "-DCALL=forward -mbranch-protection=bti -fpatchable-function-entry=3,1")):
            for code in self.objects(target, CHECKED, f"-fsanitize=kcfi {flags}"):
                self.link_and_run(target, code, "-T", script)

    def test_scratch_registers_are_cleared(self) -> None:
        callee = "long combine(long a, long b, double c) { return a * b + (long)c; }"
        callers = {
            X86: 'asm volatile("mov $1, %%r9d; call combine; movq %%xmm0, %%rcx; or %%rcx, %%rdi; or %%rsi, %%rdi;"'
                 '"mov %%r9, %%rdx" : "=a"(result), "=D"(used), "=d"(unused) : "D"(6L), "S"(7L), "x"(8.0)'
                 ': "rcx", "r8", "r9", "r10", "r11");',
            AARCH64: 'asm volatile("mov x0, 6; mov x1, 7; fmov d0, 8.0; mov x5, 1; bl combine; mov %0, x0;"'
                     '"fmov x0, d0; orr %1, x0, x1; mov %2, x5" : "=r"(result), "=r"(used), "=r"(unused) :: "x0", "x1",'
                     + ",".join(f'"x{n}"' for n in (*range(2, 18), 30)) + ");"}
        for target, call in callers.items():
            caller = self.write("caller.c", '#include <stdio.h>\nint main(void) { long result, used, unused;'
                                + call + 'printf("%ld %d %ld", result, used != 0, unused); }')
            for which, expected in (("all", "50 0 0"), ("used", "50 0 1"), ("all-gpr", "50 1 0")):
                for code in self.objects(target, callee, f"-fzero-call-used-regs={which}"):
                    self.assertEqual(self.link_and_run(target, code, caller), expected)
        for target in (X86, I686, AARCH64):
            for code in self.objects(target, BRANCHES, "-fzero-call-used-regs=all", language="c++"):
                self.link_and_run(target, code, "-lstdc++")

    def test_the_shadow_call_stack_outlasts_a_changed_return_address(self) -> None:
        source = """
            __attribute__((noinline)) void change(void* volatile* record) { record[1] = 0; }
            int victim(void) { change(__builtin_frame_address(0)); return 42; }"""
        caller = self.write("caller.c", """
            int victim(void);
            void* shadow[8];
            int main(void) { asm volatile("mov x18, %0" :: "r"(shadow)); return victim() != 42 || !shadow[0]; }""")
        for code in self.objects(AARCH64, source, "-fsanitize=shadow-call-stack -ffixed-x18"):
            self.assertIn("DW_CFA_val_expression: W18 DW_OP_breg18 W18-8", run("llvm-dwarfdump", "--eh-frame", code))
            self.link_and_run(AARCH64, code, caller, "-ffixed-x18")

    def test_exceptions_pass_frames_that_are_signed_with_the_second_key(self) -> None:
        for code in self.objects(AARCH64, BRANCHES, "-mbranch-protection=pac-ret+b-key", language="c++"):
            self.assertEqual(set(matching("^(pac|aut)", instructions(code))), {"pacibsp", "autibsp"})
            self.link_and_run(AARCH64, code, "-lstdc++", runner=EVERY_CPU)

    def test_the_guard_can_be_found_from_a_system_register(self) -> None:
        for name in ("sp_el0", "tpidr_el1"):
            module = self.write("guard.ll", "define void @f() sspreq { ret void }\n!llvm.module.flags = !{!0, !1, !2}\n"
                                '!0 = !{i32 1, !"stack-protector-guard", !"sysreg"}\n'
                                f'!1 = !{{i32 1, !"stack-protector-guard-reg", !"{name}"}}\n'
                                '!2 = !{i32 1, !"stack-protector-guard-offset", i32 1144}')
            for code in self.objects(AARCH64, module.read_text(), "-Wno-override-module", language="ir"):
                lines = instructions(code)
                self.assertEqual([len(matching(each, lines)) for each in (f"mrs .*{name.upper()}", "#0x478")], [2, 2])

    def test_code_can_do_without_float_and_vector_registers(self) -> None:
        for target, flags, forbidden in ((X86, "-mgeneral-regs-only", r"^f|%[xy]?mm"), (X86, "-mno-sse", r"%[xy]?mm"),
                                         (I686, "-msoft-float -mno-80387", r"^f|%[xy]?mm"),
                                         (AARCH64, "-mgeneral-regs-only", r"[ {][bhsdqv]\d+\b")):
            for code in self.objects(target, INTEGERS, flags):
                self.assertEqual(matching(forbidden, instructions(code)), [])
                self.link_and_run(target, code)

    def test_soft_floats_are_passed_as_llc_passes_them(self) -> None:
        callee = self.write("callee.ll", "define {double, float} @swap(i32 %n, float %a, double %b) {\n"
                                         " %x = insertvalue {double, float} poison, double %b, 0\n %c = fneg float %a\n"
                                         " %y = insertvalue {double, float} %x, float %c, 1\n ret {double, float} %y }")
        caller = self.write("caller.ll", """
            declare {double, float} @swap(i32, float, double)
            define i32 @main() {
              %both = call {double, float} @swap(i32 0, float 1.5, double 2.5)
              %b = extractvalue {double, float} %both, 0
              %a = extractvalue {double, float} %both, 1
              %b_bits = bitcast double %b to i64
              %a_bits = bitcast float %a to i32
              %b_wrong = icmp ne i64 %b_bits, u0x4004000000000000
              %a_wrong = icmp ne i32 %a_bits, u0xBFC00000
              %wrong = or i1 %a_wrong, %b_wrong
              %status = zext i1 %wrong to i32
              ret i32 %status
            }""")
        for target, features in ((X86, "+soft-float"), (I686, "+soft-float"), (AARCH64, "-fp-armv8")):
            for tools in ((str(TESSERA), "llc"), ("llc", str(TESSERA))):
                for tool, module in zip(tools, (callee, caller)):
                    run(tool, f"-mtriple={target.triple}", f"-mattr={features}", "-relocation-model=pic",
                        "-filetype=obj", module, "-o", module.with_suffix(".o"))
                self.link_and_run(target, callee.with_suffix(".o"), caller.with_suffix(".o"))

    def test_a_stack_that_is_less_aligned_is_realigned_only_for_what_needs_it(self) -> None:
        source = """
            typedef float four __attribute__((vector_size(16)));
            four value = {1, 2, 3, 4};
            __attribute__((noinline)) void touch(volatile void* p) { asm volatile("" :: "r"(p) : "memory"); }
            __attribute__((noinline)) int spills(void) { four kept = value * value; touch(0); value += kept; return 0; }
            __attribute__((noinline)) int holds(void) { _Alignas(16) char x; touch(&x); volatile long at = (long)&x;
                                                        return at & 15; }
            int plain(void) { return spills() | holds(); }"""
        caller = self.write("caller.s", ".globl main; main: call plain; push %rax; call plain; or (%rsp), %eax;"
                                        "pop %rcx; ret")
        for code in self.objects(X86, source, "-mstack-alignment=8"):
            self.assertEqual(len(matching(r"^andq .*%rsp", instructions(code))), 2)
            self.link_and_run(X86, code, caller, "-znoexecstack")

    def test_real_mode_code_suits_the_i386(self) -> None:
        source = "int f(int a, int b, int c) { return __builtin_bswap32(a < b ? b : c); }"
        for code in self.objects(I686, source, "-m16 -march=i386 -msoft-float -mno-80387 -fno-pic"):
            text = run("objdump", "-d", "-mi8086", code)
            self.assertRegex(text, r"\(%e[sb]p\)(.|\n)*66 c3\s+retl")
            self.assertNotRegex(text, "cmov|bswap|bad")
