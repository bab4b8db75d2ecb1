// A narrow value whose top bit is set must compare equal to itself, however a library extends it.
#define EXCHANGES(type, value)                                                                                     \
  ({                                                                                                               \
    static type cell = value;                                                                                      \
    type expected = value;                                                                                         \
    __atomic_compare_exchange_n(&cell, &expected, 5, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) && cell == 5 &&        \
        __atomic_exchange_n(&cell, value, __ATOMIC_ACQ_REL) == 5 && __atomic_fetch_nand(&cell, value, 0) == value; \
  })

int main(void) { return !(EXCHANGES(unsigned char, 200) && EXCHANGES(unsigned short, 50000)); }
