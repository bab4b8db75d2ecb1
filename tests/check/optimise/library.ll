; Library calls and float arithmetic on constants.
; RUN: %tessera -optimize -verify-machineinstrs -print-after=optimize %s -o %t.s 2>&1 | FileCheck %s
target triple = "x86_64-linux-gnu"

@abc = constant [4 x i8] c"abc\00"
@abd = constant [4 x i8] c"ab\F0\00"
@open = constant [2 x i8] c"ab"
@variable = global [4 x i8] c"abc\00"

declare void @see(...)
declare i64 @strlen(ptr)
declare i64 @strnlen(ptr, i64)
declare i32 @strcmp(ptr, ptr)
declare i32 @strncmp(ptr, ptr, i64)
declare i32 @memcmp(ptr, ptr, i64)
declare ptr @strchr(ptr, i32)
declare ptr @memchr(ptr, i32, i64)
declare double @sqrt(double)
declare ptr @__memcpy_chk(ptr, ptr, i64, i64)
declare ptr @__memmove_chk(ptr, ptr, i64, i64)
declare ptr @__memset_chk(ptr, i32, i64, i64)

; CHECK-LABEL: *** strings
; CHECK: call @see, i64 2, i32 -1, i32 0, i32 0, i32 1
define void @strings() {
  %a = call i64 @strnlen(ptr @open, i64 2)
  %b = call i32 @strcmp(ptr @abc, ptr @abd)
  %c = call i32 @strcmp(ptr @abc, ptr @abc)
  %d = call i32 @strncmp(ptr @abc, ptr @abd, i64 2)
  %e = call i32 @memcmp(ptr @abd, ptr @abc, i64 4)
  call void (...) @see(i64 %a, i32 %b, i32 %c, i32 %d, i32 %e)
  ret void
}

; CHECK-LABEL: *** searches
; CHECK: [[END:%[0-9]+]]: ptr = offset @abc +3
; CHECK: call @see, [[END]], ptr 0, @abc, ptr 0
define void @searches() {
  %a = call ptr @strchr(ptr @abc, i32 0)
  %b = call ptr @strchr(ptr @abc, i32 100)
  %c = call ptr @memchr(ptr @abc, i32 353, i64 9)
  %d = call ptr @memchr(ptr @abc, i32 99, i64 2)
  call void (...) @see(ptr %a, ptr %b, ptr %c, ptr %d)
  ret void
}

; CHECK-LABEL: *** floats
; CHECK: call @see, double 0x3ff6a09e667f3bcd, i32 14, i1 1
define void @floats() {
  %root = call double @sqrt(double 2.0)
  %tenfold = fmul double %root, 10.0
  %whole = fptosi double %tenfold to i32
  %is_less = fcmp olt double %root, %tenfold
  call void (...) @see(double %root, i32 %whole, i1 %is_less)
  ret void
}

define internal i64 @freestanding() "no-builtins" {
  %n = call i64 @strlen(ptr @abc)
  ret i64 %n
}

; CHECK-LABEL: *** unknown
; CHECK: call @strlen, @open
; CHECK: call @strlen, @variable
; CHECK: call @strlen, @abc
; CHECK: call @sqrt
define void @unknown() {
  call i64 @strlen(ptr @open)
  call i64 @strlen(ptr @variable)
  call i64 @freestanding()
  call double @sqrt(double -1.0)
  ret void
}

; CHECK-LABEL: *** fortified
; CHECK: i32 = load %p1
; CHECK: @llvm.memmove
; CHECK: @llvm.memset
; CHECK: call @__memcpy_chk, %p0, %p1, i64 9, i64 8
; CHECK: call @__memcpy_chk, %p0, %p1, %p2, i64 8
; CHECK: return %p0
define ptr @fortified(ptr %to, ptr %from, i64 %size) {
  %same = call ptr @__memcpy_chk(ptr %to, ptr %from, i64 4, i64 4)
  call ptr @__memmove_chk(ptr %to, ptr %from, i64 %size, i64 -1)
  call ptr @__memset_chk(ptr %to, i32 7, i64 %size, i64 -1)
  call ptr @__memcpy_chk(ptr %to, ptr %from, i64 9, i64 8)
  call ptr @__memcpy_chk(ptr %to, ptr %from, i64 %size, i64 8)
  ret ptr %same
}
