// A little of everything that the readers must take from each version of clang.
struct Node {
  struct List* list;
  void (*visit)(struct Node);
  int value;
};
struct List {
  struct Node first;
} list;
struct Node node = {&list};
long double extended = 1.5L;
__int128 wide = -5;
_Thread_local int counter;
_Atomic long shared;

int dispatch(int i) {
  static void* const targets[] = {&&one, &&two};
  goto* targets[i];
one:
  return ++counter;
two:
  return shared++;
}
int also_dispatch(int) __attribute__((alias("dispatch")));

const char* name(int i) {
  switch (i) {
    case 0: return "none";
    case 1: return "one";
    case 2: return "two";
    case 3: return "three";
    default: return "many";
  }
}

int sum(int count, ...) {
  __builtin_va_list values;
  __builtin_va_start(values, count);
  int total = 0;
  while (count-- > 0) total += __builtin_va_arg(values, int);
  __builtin_va_end(values);
  if (__builtin_expect(total < 0, 0)) node.visit(node);
  return total;
}

void scale(float* restrict values, int count) {
  for (int i = 0; i < count; ++i) values[i] = __builtin_fabsf(values[i]) * 0.1f;
  __asm__ volatile("" : "+r"(count));
}

int main(void) {
  float values[9] = {[8] = -10};
  scale(values, 9);
  return !(dispatch(0) == 1 && also_dispatch(1) == 0 && *name(3) == 't' && sum(2, 3, 4) == 7 && values[8] == 1);
}
