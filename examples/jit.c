/* cc jit.c $(pkg-config --cflags --libs tessera) && ./a.out */
#include <stdio.h>
#include <string.h>
#include <tessera.h>

static const char ir[] =
    "define i64 @sum_of_squares(i64 %a, i64 %b) {\n"
    "  %aa = mul i64 %a, %a\n"
    "  %bb = mul i64 %b, %b\n"
    "  %sum = add i64 %aa, %bb\n"
    "  ret i64 %sum\n"
    "}\n";

int main(void) {
  char* message;
  tessera_jit* jit = tessera_jit_new(NULL, NULL, &message);
  if (jit == NULL || tessera_jit_add(jit, ir, strlen(ir), NULL, &message) == NULL) {
    fprintf(stderr, "%s\n", message);
    return 1;
  }
  tessera_free(message);

  long long (*sum_of_squares)(long long, long long) = tessera_jit_lookup(jit, "sum_of_squares");
  printf("3 * 3 + 4 * 4 = %lld\n", sum_of_squares(3, 4));
  tessera_jit_free(jit);
  return 0;
}
