// flags: -funwind-tables -fno-optimize-sibling-calls
// The unwinder must find its way through every kind of frame, also from code that lies after an epilogue.
#include <unwind.h>

enum { kFrames = 5 };
static void* expected[kFrames];
static int found;
static volatile int one = 1;

// The lowest bit of an address may only tell the mode.
static _Unwind_Reason_Code visit(struct _Unwind_Context* context, void* unused) {
  if (found < kFrames && (_Unwind_GetIP(context) | 1) == ((unsigned long)expected[found] | 1)) ++found;
  return _URC_NO_REASON;
}

#define FRAME __attribute__((noinline)) static int
#define RECORD(number) (expected[number] = __builtin_return_address(0))

FRAME innermost(volatile char* buffer) {
  RECORD(0);
  _Unwind_Backtrace(visit, 0);
  return *buffer;
}

FRAME overaligned(void) {
  _Alignas(128) volatile char buffer[70000];
  RECORD(1);
  buffer[0] = 1;
  return innermost(buffer);
}

FRAME dynamic(int size) {
  volatile char buffer[size];
  RECORD(2);
  buffer[0] = overaligned();
  return buffer[0];
}

FRAME saves_registers(int depth) {
  const int a = one, b = one, c = one, d = one, e = one, f = one;
  RECORD(3);
  return dynamic(depth) * a / b * c / d * e / f;
}

FRAME after_epilogue(int early) {
  volatile int kept = one;
  RECORD(4);
  if (__builtin_expect(early, 1)) return kept;
  return saves_registers(kept) + kept;
}

int main(void) { return after_epilogue(one - 1) != 2 || found != kFrames; }
