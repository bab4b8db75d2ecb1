// Globals that need the linker's or the loader's help.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())

static char order[8];
static void note(char step) { order[strlen(order)] = step; }
__attribute__((constructor)) static void third(void) { note(getpid() ? 'c' : 0); }
__attribute__((constructor(1000))) static void second(void) { note(getpid() ? 'b' : 0); }
__attribute__((constructor(200))) static void first(void) { note(getpid() ? 'a' : 0); }
__attribute__((destructor(200))) static void last(void) { _exit(strcmp(order, "abcmd") != 0); }
__attribute__((destructor)) static void before_last(void) { note('d'); }

static int implementation(int value) { return value + 1; }
static void* resolve(void) { return implementation; }
static int chosen(int) __attribute__((ifunc("resolve")));

int original = 3;
extern int other_name __attribute__((alias("original")));
extern int absent __attribute__((weak));
__attribute__((common)) long shared_block[4];
__attribute__((aligned(4096))) char page[3] = {1};

__attribute__((section("entries"), used)) static const short entry_one = 1;
__attribute__((section("entries"), used)) static const short entry_two = 2;
extern const short __start_entries[], __stop_entries[];

const char* const words[] = {"tail", &"long tail"[5], "long tail"};

__attribute__((noinline)) static int dispatch(int which) {
  static const int distances[] = {&&one - &&one, &&two - &&one};
  goto*(&&one + distances[which]);
one:
  return 1;
two:
  return 2;
}

int main(void) {
  volatile int one = 1;
  char* volatile page_address = page;
  CHECK(chosen(one) == 2);
  *(volatile int*)&other_name = 4;
  CHECK(*(volatile int*)&original == 4);
  CHECK(&absent == NULL && shared_block[one] == 0);
  CHECK((unsigned long)page_address % 4096 == 0 && page_address[0] == 1);
  CHECK(__stop_entries - __start_entries == 2 && __start_entries[0] + __start_entries[1] == 3);
  CHECK(strcmp(words[one], words[one - 1]) == 0 && strlen(words[one + 1]) == 9);
  CHECK(dispatch(one) == 2 && dispatch(one - 1) == 1);
  note('m');
  return 1;  // the last destructor gives the verdict
}
