// A whole image for mps2-an505. Secure code calls non-secure code, which calls back in. It leaves through semihosting,
// with the number of the first check that fails.
#include <arm_cmse.h>

#define DEVICE(address) (*(volatile unsigned*)(address))
enum { kSecret = 0x5EC2E7, kOpenStart = 0x200000, kOpenEnd = 0x400000, kGateways = 0x10100000 };

// What non-secure code found in r0 to r12: as it was called, and as its own call came back.
static volatile unsigned (*const found)[13] = (void*)0x300000;
static volatile int secret = kSecret;

static void leave(int status) {
  const int block[] = {0x20026, status};
  register int operation __asm__("r0") = 0x20;
  register const int* argument __asm__("r1") = block;
  __asm__ volatile("bkpt 0xab" : : "r"(operation), "r"(argument) : "memory");
}

static void fault(void) { leave(100); }

__attribute__((cmse_nonsecure_entry)) int gateway(unsigned char narrow) {
  __asm__ volatile("mov r1, %0; mov r2, %0; mov r3, %0; mov r12, %0" : : "l"(secret) : "r1", "r2", "r3", "r12");
  return narrow + 1;
}

// It calls the first gateway. It extends neither its argument nor its result, and spoils every register that it should
// keep.
__asm__(
    ".pushsection .open, \"ax\"; .thumb_func; .globl intruder; intruder:\n"
    "push {r0, lr}; ldr r0, =0x300004; stm r0!, {r1-r7}\n"
    "mov r1, r8; mov r2, r9; mov r3, r10; mov r4, r11; mov r5, r12; stm r0!, {r1-r5}\n"
    "ldr r0, =0xAB0007; ldr r4, =0x10100001; blx r4\n"
    "ldr r5, =0x300034; mov r4, r12; stm r5!, {r0-r4}\n"
    "movs r4, #0; movs r5, #0; movs r6, #0; movs r7, #0; mov r8, r4; mov r9, r4; mov r10, r4; mov r11, r4\n"
    "ldr r0, =0xCD0009; pop {r1, pc}; .ltorg; .popsection");
typedef unsigned char __attribute__((cmse_nonsecure_call)) Open(int);
unsigned char intruder(int);

static void open_memory(void) {
  const unsigned regions[2][2] = {{kOpenStart, kOpenEnd - 32 | 1}, {kGateways, kGateways | 3}};
  for (int i = 0; i < 2; ++i)
    DEVICE(0xE000EDD8) = i, DEVICE(0xE000EDDC) = regions[i][0], DEVICE(0xE000EDE0) = regions[i][1];
  DEVICE(0xE000EDD0) = 1;
  DEVICE(0x50080014) = 1;  // the board lets code memory hold gateways
  // The upper half of the first SRAM, in the words of its protection controller.
  const unsigned words = DEVICE(0x58007010) + 1;
  for (unsigned word = words / 2; word < words; ++word) DEVICE(0x58007018) = word, DEVICE(0x5800701C) = ~0U;
  __builtin_arm_wsr("msp_ns", 0x380000);
  __builtin_arm_isb(15);
}

__attribute__((noinline)) static int check(void) {
  open_memory();
  if (cmse_TT((void*)kOpenStart).flags.secure || !cmse_TT((void*)&secret).flags.secure) return 1;
  Open* volatile open = (Open*)intruder;
  const int a = secret, b = secret, c = secret, d = secret;
  if (open(5) + 1000 != 1009) return 2;
  if (a != kSecret || b != kSecret || c != kSecret || d != kSecret) return 3;
  for (int i = 1; i < 13; ++i)
    if (found[0][i] != ((unsigned)intruder & ~1U)) return 4;
  if (found[1][0] != 8) return 5;
  for (int i = 1; i < 5; ++i)
    if (found[1][i] < kOpenStart || found[1][i] >= kOpenEnd) return 6;
  return 0;
}

void reset(void) {
#ifdef __ARM_FP
  DEVICE(0xE000ED88) |= 15 << 20;
  __builtin_arm_isb(15);
#endif
  leave(check());
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))0x38008000, reset, fault, fault, fault, fault, fault, fault};
