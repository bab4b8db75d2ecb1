// The memory operands of one statement share their base, so that they fit beside many clobbers.
struct {
  int a, b, c, d, sum;
} values = {1, 20, 300, 4000}, *volatile pointer = &values;
int first = 5, second = 60, total;

int main(void) {
  __typeof__(values)* const p = pointer;
  __asm__ volatile("movl %1, %%eax; addl %2, %%eax; addl %3, %%eax; addl %4, %%eax; movl %%eax, %0"
                   : "=m"(p->sum)
                   : "m"(p->a), "m"(p->b), "m"(p->c), "m"(p->d)
                   : "eax", "ecx", "edx", "esi", "edi", "cc");
  __asm__ volatile("movl %1, %%eax; addl %2, %%eax; movl %%eax, %0"
                   : "=m"(total)
                   : "m"(first), "m"(second)
                   : "eax", "ecx", "edx", "esi", "edi", "cc");
  return values.sum != 4321 || total != 65;
}
