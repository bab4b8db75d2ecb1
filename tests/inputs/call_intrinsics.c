// Runs each function of a table on the same random slots, and prints a hash of what it leaves in them.
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SLOT_BYTES = 64, SLOTS = 40, MARGIN = 16, ROUNDS = 24 };

struct entry {
  const char *name;
  const char *kinds;  // for each argument: h, f or d for floats, x for small indices, else any bits
  void (*function)(char *);
};
extern const struct entry entries[];

static _Alignas(SLOT_BYTES) char slots[MARGIN + SLOTS][SLOT_BYTES];
static uint64_t state;

static uint64_t next(void) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return state >> 32;
}

// Some rounds have the bytes that saturate, end strings and make lanes equal.
static void fill(char *slot, char kind, int round) {
  static const char edges[] = {0, 0, 0, 1, 3, 0x7f, -128, -1, -1};
  for (int i = 0; i < SLOT_BYTES; i++) slot[i] = round % 2 ? edges[next() % sizeof edges] : (char)next();
  for (int i = 0; i < SLOT_BYTES && kind == 'h'; i += 2) {
    const uint16_t finite = round % 2 ? 0x3c00 + next() % 4 * 0x200 : 0x2800 + next() % 0x3000 + next() % 2 * 0x8000;
    memcpy(slot + i, &finite, 2);
  }
  for (int i = 0; i < SLOT_BYTES && kind != 'i' && kind != 'h'; i += kind == 'f' ? 4 : 8) {
    const double number = round % 2 ? next() % 4 : (next() % 4000) / 8.0 - round % 4 * 100;
    const float single = number;
    const int64_t index = next() % 32;
    memcpy(slot + i, kind == 'f' ? (void *)&single : kind == 'd' ? (void *)&number : (void *)&index, kind == 'f' ? 4 : 8);
  }
}

static sigjmp_buf skipping;
static void skip(int signal) { siglongjmp(skipping, signal); }

int main(void) {
  signal(SIGILL, skip);
  for (const struct entry *entry = entries; entry->name; entry++) {
    if (sigsetjmp(skipping, 1)) {
      printf("%s illegal\n", entry->name);
      continue;
    }
    uint32_t hash = state = 0;
    memset(slots, 0x35, sizeof slots);
    for (int round = 0; round < ROUNDS; round++) {
      const size_t count = strlen(entry->kinds);
      for (size_t i = 0; i < count; i++) fill(slots[MARGIN + 1 + i], entry->kinds[i], round);
      entry->function(slots[MARGIN]);
      for (size_t i = 0; i < (count + 1) * SLOT_BYTES; i++) hash = hash * 31 + slots[MARGIN + i / SLOT_BYTES][i % SLOT_BYTES];
    }
    printf("%s %08x\n", entry->name, hash);
    fflush(stdout);
  }
}
