// flags: -fasynchronous-unwind-tables -fstack-clash-protection
// Steps through functions one instruction at a time, and at each must unwind to the caller with its registers intact.
#define _GNU_SOURCE
#include <signal.h>
#include <unwind.h>

#define APART __attribute__((noinline)) static

#ifdef __x86_64__
enum { kRbx = 3, kSecond = 12 };
#define SECOND "r12"
#define SECOND_WORD "r12d"
#define STACK "rsp"
#define OTHERS "rsi", "r8", "r9", "r10", "r11",
#else
enum { kRbx = 3, kSecond = 6 };
#define SECOND "esi"
#define SECOND_WORD "esi"
#define STACK "esp"
#define OTHERS
#define REG_RIP REG_EIP
#endif
extern char traced_return[];
static volatile long one = 1, steps, failures;
static int reached;

static _Unwind_Reason_Code visit(struct _Unwind_Context* context, void* unused) {
  if ((char*)_Unwind_GetIP(context) != traced_return) return _URC_NO_REASON;
  reached = _Unwind_GetGR(context, kRbx) == 111 && _Unwind_GetGR(context, kSecond) == 222;
  return _URC_END_OF_STACK;
}

// QEMU enters handlers with the stack misaligned.
__attribute__((force_align_arg_pointer)) static void on_step(int signal, siginfo_t* info, void* context) {
  static int inside;
  const char* at = (char*)((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
  if (at == traced_return - 2 || at == traced_return) inside = at != traced_return;
  if (!inside || at == traced_return - 2) return;
  reached = 0;
  _Unwind_Backtrace(visit, 0);
  ++steps;
  failures += !reached;
}

APART long touch(volatile char* bytes) { return bytes[0] = one; }
APART long saves(long x) {
  if (x == 0) return 3;
  const long a = touch((char*)&one), b = touch((char*)&one);
  if (x == 1) return a - b;
  return a * x + b * touch((char*)&one);
}
APART long probed(void) {
  char bytes[40000];
  return touch(bytes);
}
APART long realigned(long x) {
  _Alignas(64) char bytes[64];
  return touch(bytes) + touch(__builtin_alloca(x)) + x;
}
APART long leaf(long x) {
  volatile char bytes[300];
  return bytes[x] = x;
}
APART long all(void) { return saves(one - 1) + saves(one) + probed() + realigned(one) + leaf(one) ? saves(one + 1) : 0; }

int main(void) {
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, 0);
  long (*function)(void) = all;
  __asm__ volatile(
      "mov $111, %%ebx; mov $222, %%" SECOND_WORD "; pushf; orw $0x100, (%%" STACK "); popf; nop; call *%0\n"
      "traced_return: pushf; andw $~0x100, (%%" STACK "); popf"
      : "+a"(function)
      :
      : "ebx", SECOND, "ecx", "edx", "edi", OTHERS "memory");
  return steps < 100 || failures != 0;
}
