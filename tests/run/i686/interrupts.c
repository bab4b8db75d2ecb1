// A handler aligns its own stack, keeps every register, and takes an error code off the stack.
// again with: -msse2
struct frame {
  volatile unsigned ip, cs, flags;
};

static volatile unsigned seen;

__attribute__((noinline, no_caller_saved_registers)) void ruin(unsigned code) {
  _Alignas(16) char aligned[16];
  __asm__ volatile("lea %2, %1; and $15, %1; add %1, %0; mov $-1, %%edx"
                   : "+a"(code), "=&c"(seen)
                   : "m"(aligned)
                   : "edx");
  seen = code;
}

__attribute__((interrupt, used, visibility("hidden"))) void faulted(struct frame* frame, unsigned code) {
  frame->ip += 2;
  ruin(code);
}

int main(void) {
  unsigned a = 1, c = 2, d = 3;
  __asm__ volatile("pushfl; push %%cs; call 1f; ud2; jmp 2f; 1: push $42; jmp faulted; 2:"
                   : "+a"(a), "+c"(c), "+d"(d)::"memory");
  return seen != 42 || a != 1 || c != 2 || d != 3;
}
