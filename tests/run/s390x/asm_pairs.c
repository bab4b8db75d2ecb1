// An integer of two words is an even register, with its high word, and the next.
typedef unsigned __int128 pair;
volatile unsigned long seven = 7, large = 1UL << 63;

int main(void) {
  pair divided = 100, product;
  __asm__("dlgr %0, %1" : "+d"(divided) : "d"(seven) : "r0");
  __asm__("lgr %N0, %1; mlgr %0, %2" : "=&d"(product) : "d"(seven), "d"(large));
  register pair named __asm__("r4") = product;
  unsigned long sum;
  __asm__("la %0, 0(%%r4, %%r5); agr %0, %N2" : "=&d"(sum) : "d"(named), "a"(divided));
  return divided != ((pair)2 << 64 | 14) || product != (pair)7 << 63 || sum != 3 + (1UL << 63) + 14;
}
