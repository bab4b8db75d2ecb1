// A whole image for a Cortex-M board. It leaves through semihosting, with the number of the first check that fails.
#define READ __builtin_arm_rsr
#define WRITE __builtin_arm_wsr

enum { kStackTop = 0x20008000, kSupervisorCall = 11 };

static volatile int* const seen = (volatile int*)0x20000000;

static void leave(int status) {
  const int block[] = {0x20026, status};
  register int operation __asm__("r0") = 0x20;
  register const int* argument __asm__("r1") = block;
  __asm__ volatile("bkpt 0xab" : : "r"(operation), "r"(argument) : "memory");
}

static void fault(void) { leave(100 + READ("ipsr")); }
static void supervisor(void) { *seen = READ("ipsr"); }

__attribute__((noinline)) static double mix(float a, double b, long long c, int d) { return a < b ? a * b + c / d : 0; }
__attribute__((noinline)) static int unaligned(const void* at) {
  int value;
  __builtin_memcpy(&value, at, sizeof value);
  return value;
}

__attribute__((noinline)) static int check(void) {
  WRITE("primask", 1);
  if (READ("primask") != 1) return 1;
  WRITE("primask", 0);
  WRITE("basepri", 0x40);
  WRITE("basepri_max", 0x80);
  if (READ("basepri") != 0x40) return 2;
  WRITE("basepri", 0);
  WRITE("psp", 0x20004000);
  if (READ("psp") != 0x20004000 || READ("msp") > kStackTop || READ("msp") < kStackTop - 256) return 3;
  if (READ("ipsr") != 0 || READ("faultmask") != 0 || (READ("control") & 3) != 0) return 4;
  __asm__ volatile("svc 0" ::: "memory");
  if (*seen != kSupervisorCall || __atomic_add_fetch(seen, 1, __ATOMIC_SEQ_CST) != 12) return 5;
  if (mix(*seen, *seen + 0.5, 10000000000LL * *seen, *seen - 7) != 24000000150.0 || 100 % *seen != 4) return 6;
  seen[1] = 0x44332211;
#ifndef __ARM_FEATURE_UNALIGNED
  *(volatile int*)0xE000ED14 |= 8;  // makes an unaligned access a fault
#endif
  return unaligned((const char*)seen + *seen - 9) != 0x33221100 ? 7 : 0;
}

void reset(void) {
#ifdef __ARM_FP
  *(volatile int*)0xE000ED88 |= 15 << 20;
  __builtin_arm_isb(15);
#endif
  leave(check());
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))kStackTop, reset, fault, fault, fault, fault, fault, [kSupervisorCall] = supervisor};
