// "p" is an address, and "m" may name a global or lie in a segment.
static long value = 1234;
static _Thread_local long own = 56;

int main(void) {
  long by_name, by_address, in_thread, self;
  __asm__("movq %P1, %0" : "=r"(by_name) : "p"(&value));
  __asm__("movq %a1, %0" : "=r"(by_address) : "p"(&own), "m"(own));
  __asm__("movq %1, %0" : "=r"(in_thread) : "m"(own));
  __asm__("movq %1, %0" : "=r"(self) : "m"(*(long __seg_fs*)0));
  return by_name != 1234 || by_address != 56 || in_thread != 56 || self != (long)__builtin_thread_pointer();
}
