// A load gives what its memory held where it stands, whatever is stored or called before its value is used.
// i686 again with: -march=pentium4
#define APART __attribute__((noinline))

#define CASES(T, name)                                                                             \
  T name##_cell;                                                                                   \
  APART void name##_bump(void) { *(volatile T*)&name##_cell += 10; }                               \
  APART T name##_increment(T* p) { return (*p)++; }                                                \
  APART void name##_swap(T* p, T* q) {                                                             \
    const T old = *p;                                                                              \
    *p = *q;                                                                                       \
    *q = old;                                                                                      \
  }                                                                                                \
  APART T name##_before(void) {                                                                    \
    const T old = name##_cell;                                                                     \
    name##_bump();                                                                                 \
    return old;                                                                                    \
  }                                                                                                \
  APART long double name##_widened(T* p, T* q) {                                                   \
    const T old = *p;                                                                              \
    *q = 0;                                                                                        \
    return (long double)old + 1;                                                                   \
  }                                                                                                \
  APART int name##_compared(T* p, T* q) {                                                          \
    const T old = *p;                                                                              \
    *q = 9;                                                                                        \
    return old < 5;                                                                                \
  }                                                                                                \
  APART T name##_last(T a, T b, T c, T d, T e, T f, T g, T h, T i, T j) { return a + 2 * i - j; }  \
  APART T name##_turned(T a, T b, T c, T d, T e, T f, T g, T h, T i, T j) {                        \
    return name##_last(j, a, b, c, d, e, f, g, h, i);                                              \
  }                                                                                                \
  static int name##_fails(void) {                                                                  \
    volatile T one = 1;                                                                            \
    T x = one, y = x++;                                                                            \
    if (x != 2 || y != 1 || name##_increment(&x) != 2) return 1;                                   \
    name##_swap(&x, &y);                                                                           \
    if (x != 1 || y != 3 || name##_before() != 0 || name##_widened(&y, &y) != 4) return 1;         \
    return !name##_compared(&x, &x) || name##_turned(one, 2, 3, 4, 5, 6, 7, 8, 9, 20 * one) != 27; \
  }

CASES(short, narrow)
CASES(int, word)
CASES(long long, wide)
CASES(float, single)
CASES(double, twice)
CASES(long double, extended)

// A lane of an argument on the stack has a load of its own, which must come before the tail call replaces the argument.
typedef int Lanes __attribute__((vector_size(16)));
#define EIGHT(x) x##0, x##1, x##2, x##3, x##4, x##5, x##6, x##7
APART int lanes_last(EIGHT(Lanes v), Lanes w, int n) { return w[1] + n; }
APART int lanes_turned(EIGHT(Lanes v), Lanes w, int n) { return lanes_last(EIGHT(v), v0, w[1]); }

int main(void) {
  volatile Lanes v = {1, 2, 3, 4}, w = {10, 20, 30, 40};
  return narrow_fails() || word_fails() || wide_fails() || single_fails() || twice_fails() || extended_fails() ||
         lanes_turned(v, v, v, v, v, v, v, v, w, 0) != 22;
}
