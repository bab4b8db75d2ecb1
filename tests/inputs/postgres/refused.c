/* An extension whose function LLVM compiles and Tessera refuses: its vector is wider than the limit. */
#include <postgres.h>

#include <fmgr.h>

PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(plus_one);

typedef long Wide __attribute__((vector_size(16384), aligned(16)));
Wide wide;

Datum plus_one(PG_FUNCTION_ARGS) {
  *(volatile Wide*)&wide = (Wide){0};
  PG_RETURN_INT32(PG_GETARG_INT32(0) + 1);
}
