; An alias of a number is an absolute symbol, in an object and through the assembler.
; RUN: %tessera -filetype=obj %s -o %t.o && llvm-readelf -s %t.o | FileCheck %s
; RUN: llvm-as %s -o - | %tessera -o %t.s && x86_64-linux-gnu-as %t.s -o %t.o && llvm-readelf -s %t.o | FileCheck %s
; CHECK-DAG: 00000000ffffffec 0 {{.*}} GLOBAL HIDDEN ABS narrow
; CHECK-DAG: 0000000000000007 0 {{.*}} WEAK DEFAULT ABS seven
; CHECK-DAG: fffffffffffffffe 0 {{.*}} LOCAL DEFAULT ABS wide
target triple = "x86_64-linux-gnu"

@narrow = hidden alias i8, inttoptr (i32 -20 to ptr)
@seven = weak alias i8, inttoptr (i64 7 to ptr)
@wide = internal alias i8, inttoptr (i64 -2 to ptr)
