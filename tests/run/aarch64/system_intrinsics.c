// Exclusive accesses and system registers, through clang's builtins.
#include <arm_acle.h>
#include <stdint.h>

#define ADD(place, amount, load, store) \
  while (store(load(&(place)) + (amount), &(place))) {}

static struct {
  uint8_t byte, beside;
  uint16_t half;
  uint32_t word;
  uint64_t whole;
  unsigned __int128 pair;
} cells = {250, 7, 65530, 0xfffffffa, 1ull << 40, UINT64_MAX};

static int exclusives_work(void) {
  ADD(cells.byte, 10, __builtin_arm_ldrex, __builtin_arm_strex);
  ADD(cells.half, 11, __builtin_arm_ldaex, __builtin_arm_stlex);
  ADD(cells.word, 12, __builtin_arm_ldrex, __builtin_arm_stlex);
  ADD(cells.whole, 13, __builtin_arm_ldaex, __builtin_arm_strex);
  ADD(cells.pair, 15, __builtin_arm_ldrex, __builtin_arm_strex);
  ADD(cells.pair, 1, __builtin_arm_ldaex, __builtin_arm_stlex);
  __builtin_arm_ldrex(&cells.word);
  __builtin_arm_clrex();
  return __builtin_arm_strex(99, &cells.word) == 1 && cells.byte == 4 && cells.beside == 7 && cells.half == 5 &&
         cells.word == 6 && cells.whole == (1ull << 40) + 13 && cells.pair == ((unsigned __int128)1 << 64) + 15;
}

static int registers_work(void) {
  const uint64_t upwards = 1 << 22, old = __arm_rsr64("fpcr");
  __arm_wsr64("fpcr", old | upwards);
  const int rounding = __builtin_flt_rounds();
  __arm_wsr64("3:3:4:4:0", old);
  return rounding == 2 && __builtin_flt_rounds() == 1 && __arm_rsrp("tpidr_el0") == __builtin_thread_pointer();
}

int main(void) { return !exclusives_work() || !registers_work(); }
