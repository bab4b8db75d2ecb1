// Handlers are entered as a processor would enter them, and must leave every register as it was.
// again with: -mavx2
// again with: -fstack-clash-protection -fno-omit-frame-pointer

typedef unsigned long word;
struct frame {
  volatile word ip, cs, flags, sp, ss;
};

static volatile word seen_stack, seen_code, seen_flags;

__attribute__((noinline, used)) void ruin(void) {
  _Alignas(16) char aligned[16];
  __asm__ volatile(
      "movaps %%xmm0, %0; pcmpeqd %%xmm3, %%xmm3; pcmpeqd %%xmm15, %%xmm15; mov $-1, %%rax; mov %%rax, %%rcx\n"
      "mov %%rax, %%rsi; mov %%rax, %%r11; sub $128, %%rsp; pushfq; pop %%rdx; add $128, %%rsp"
      : "=m"(aligned), "=d"(seen_flags)::"rax", "rcx", "rsi", "r11", "xmm3", "xmm15");
}

__attribute__((no_caller_saved_registers, noinline)) int careful(int x) {
  ruin();
  return x + 1;
}

__attribute__((interrupt, used)) void plain(struct frame* frame) {
  seen_stack = frame->sp;
  careful(0);
}

// Like the handler of a fault, it skips the instruction that follows.
__attribute__((interrupt, used)) void faulted(struct frame* frame, word code) {
  volatile char large[10000];
  large[code] = 0;
  seen_stack = frame->sp;
  seen_code = code;
  frame->ip += 2;
  careful(0);
}

#define ENTER(handler, push_code, skipped)                                                                             \
  do {                                                                                                                 \
    word sp, a = 1, c = 2, s = 3;                                                                                      \
    register word r11 __asm__("r11") = 4;                                                                              \
    register double x3 __asm__("xmm3") = 5, x15 __asm__("xmm15") = 6;                                                  \
    __asm__ volatile(                                                                                                  \
        "mov %%rsp, %0; sub $128, %%rsp; and $-16, %%rsp; std; mov %%ss, %%edx; push %%rdx\n"                          \
        "push %0; pushfq; mov %%cs, %%edx; push %%rdx; lea 1f(%%rip), %%rdx; push %%rdx\n" push_code "; jmp " #handler \
        "; 1: " skipped "; cld"                                                                                        \
        : "=&b"(sp), "+a"(a), "+c"(c), "+S"(s), "+r"(r11), "+x"(x3), "+x"(x15)::"rdx", "memory");                      \
    if (seen_stack != sp || a != 1 || c != 2 || s != 3 || r11 != 4 || x3 != 5 || x15 != 6) return __LINE__;            \
    if (seen_flags & 1 << 10) return __LINE__;                                                                         \
  } while (0)

int main(void) {
  ENTER(plain, "", "");
  ENTER(faulted, "push $42", "ud2");
  return seen_code != 42 || careful(4) != 5;
}
