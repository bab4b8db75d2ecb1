// For strict_test.py: calls each function of a table on its rows of operands, in each rounding mode.
//
// The first file has, for each function, a line with the number of rows and the sizes of a row and of a result, and
// then the rows. The second file gets each result, followed by a byte for the exceptions.
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

extern void (*const functions[])(const char* operands, char* result);

int main(int count, char** arguments) {
  const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  const int exceptions[] = {FE_INVALID, FE_DIVBYZERO, FE_OVERFLOW, FE_UNDERFLOW, FE_INEXACT};
  static char operands[1024], result[1024];
  FILE *in = fopen(arguments[1], "rb"), *out = fopen(arguments[2], "wb");
  int rows, row_size, result_size;
  for (int function = 0; fscanf(in, "%d %d %d", &rows, &row_size, &result_size) == 3; ++function) {
    getc(in);
    while (rows-- > 0 && fread(operands, row_size, 1, in) == 1) {
      for (int mode = 0; mode < 4; ++mode) {
        fesetround(modes[mode]);
        feclearexcept(FE_ALL_EXCEPT);
        functions[function](operands, result);
        const int raised = fetestexcept(FE_ALL_EXCEPT);
        result[result_size] = 0;
        for (int bit = 0; bit < 5; ++bit) result[result_size] |= ((raised & exceptions[bit]) != 0) << bit;
        fwrite(result, result_size + 1, 1, out);
      }
    }
  }
  return fclose(out);
}
