// A whole image for a Cortex-M board under QEMU: a vector table, start-up code, and a handler that counts timer ticks.
// It prints, and leaves, through semihosting.
#include <stdint.h>

typedef struct {
  volatile uint32_t control, reload, current;
} Timer;
#define SYSTICK ((Timer*)0xE000E010)
enum { kTimerOn = 1, kTimerInterrupts = 2, kTimerUsesCoreClock = 4 };

enum { kWriteString = 0x04, kExit = 0x18, kFinished = 0x20026, kFailed = 0x20023 };

// From image.ld.
extern uint32_t stack_top[], data_image[], data_start[], data_end[], bss_end[];

static volatile uint32_t ticks;
static char line[] = "tick 0\n";

static void ask_host(uint32_t operation, uintptr_t argument) {
  register uint32_t r0 __asm__("r0") = operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

__attribute__((interrupt)) static void on_tick(void) { ++ticks; }
__attribute__((interrupt)) static void on_fault(void) { ask_host(kExit, kFailed); }

void reset(void) {
  const uint32_t* from = data_image;
  for (uint32_t* to = data_start; to != bss_end; ++to) *to = to < data_end ? *from++ : 0;

  SYSTICK->reload = 100000;
  SYSTICK->current = 0;
  SYSTICK->control = kTimerOn | kTimerInterrupts | kTimerUsesCoreClock;
  for (uint32_t shown = 1; shown <= 3; ++shown) {
    while (ticks < shown) __builtin_arm_wfi();
    line[5] = (char)('0' + shown);
    ask_host(kWriteString, (uintptr_t)line);
  }
  ask_host(kExit, kFinished);
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* stack;
  void (*handlers[15])(void);
} vectors = {stack_top, {reset, on_fault, on_fault, [14] = on_tick}};
