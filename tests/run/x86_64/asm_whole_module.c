// Assembly that reaches past its own statement: module-level code, a macro, and a table in another section.
__asm__(
    ".macro add_seven to\n addl $7, \\to\n .endm\n"
    ".globl forty\n forty: movl $40, %eax\n ret");
int forty(void);
extern const int __start_marks[], __stop_marks[];

int main(void) {
  int value = forty();
  __asm__("add_seven %0" : "+r"(value));
  __asm__ volatile(".pushsection marks, \"a\"; .long %c0; .popsection" : : "i"(47));
  return value != __start_marks[0] || __stop_marks - __start_marks != 1;
}
