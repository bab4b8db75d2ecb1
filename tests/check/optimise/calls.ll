; What is inlined, what is learnt from a callee, and what a front end leaves for an optimiser to answer.
; RUN: %tessera -optimize -verify-machineinstrs -print-after=optimize %s -o %t.s 2>&1 | FileCheck %s
; RUN: FileCheck %s --check-prefix=KEPT --input-file=%t.s --implicit-check-not=unused --implicit-check-not=borrowed
target triple = "x86_64-linux-gnu"

@unused_variable = internal global ptr @unused_function
define internal i32 @unused_function() { ret i32 0 }
define available_externally i32 @borrowed() { ret i32 1 }
define linkonce_odr i32 @unused_once_inlined() { ret i32 2 }

declare i32 @__gxx_personality_v0(...)
declare i32 @setjmp(ptr) returns_twice
declare void @opaque(ptr)
declare void @never_defined()

; KEPT: inlined:
; CHECK-LABEL: *** inlined
; CHECK-NEXT: b0:
; CHECK-NEXT: return i32 3
define i32 @inlined() {
  %a = call i32 @borrowed()
  %b = call i32 @unused_once_inlined()
  %r = add i32 %a, %b
  ret i32 %r
}

define weak i32 @replaceable() { ret i32 1 }
define internal i32 @kept_apart() noinline { ret i32 1 }
define internal i32 @untouched() noinline optnone { ret i32 1 }
define internal i32 @needs_avx() "target-features"="+avx" { ret i32 1 }
define internal i32 @strict() strictfp { ret i32 1 }
define internal i32 @plain() { ret i32 1 }
define internal i32 @jumps_back(ptr %p) {
  %r = call i32 @setjmp(ptr %p)
  ret i32 %r
}
define internal ptr @asks_for_caller() {
  %r = call ptr @llvm.returnaddress(i32 0)
  ret ptr %r
}
define internal i32 @must_jump() {
  %r = musttail call i32 @replaceable()
  ret i32 %r
}

; CHECK-LABEL: *** not_inlined
; CHECK: call @replaceable
; CHECK: call @kept_apart
; CHECK: call @untouched
; CHECK: call @needs_avx
; CHECK: call @strict
; CHECK: call @plain
; CHECK: call @jumps_back
; CHECK: call @asks_for_caller
; CHECK: call @must_jump
define void @not_inlined(ptr %p) {
  call i32 @replaceable()
  call i32 @kept_apart()
  call i32 @untouched()
  call i32 @needs_avx()
  call i32 @strict()
  call i32 @plain() noinline
  call i32 @jumps_back(ptr %p)
  call ptr @asks_for_caller()
  call i32 @must_jump()
  ret void
}

define internal void @required(i64 %n) alwaysinline {
  %room = alloca i8, i64 %n
  call void @opaque(ptr %room)
  ret void
}

; CHECK-LABEL: *** even_under_optnone
; CHECK: llvm.stacksave
; CHECK: alloca
; CHECK: call @opaque
; CHECK: llvm.stackrestore
define void @even_under_optnone(i64 %n) noinline optnone {
  call void @required(i64 %n)
  ret void
}

define i32 @exact_and_harmless() noinline { ret i32 1 }
define linkonce_odr i32 @only_equivalent() noinline { ret i32 1 }

; The linker may choose a copy of the second that was not optimised.
; CHECK-LABEL: *** learnt
; CHECK: call @exact_and_harmless
; CHECK-NOT: continue
; CHECK: call @only_equivalent
; CHECK-NEXT: continue
define void @learnt() personality ptr @__gxx_personality_v0 {
  invoke i32 @exact_and_harmless() to label %second unwind label %pad
second:
  invoke i32 @only_equivalent() to label %done unwind label %pad
pad:
  landingpad {ptr, i32} catch ptr null
  call void @opaque(ptr null)
  ret void
done:
  ret void
}

define internal i64 @questions(ptr %p, i32 %x) alwaysinline {
  %size = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  %r = select i1 %known, i64 %size, i64 7
  ret i64 %r
}

; CHECK-LABEL: *** answered_in_the_caller
; CHECK: return i64 30
define i64 @answered_in_the_caller() {
  %buffer = alloca [32 x i8]
  %inside = getelementptr i8, ptr %buffer, i64 2
  %r = call i64 @questions(ptr %inside, i32 5)
  ret i64 %r
}

; CHECK-LABEL: *** never_answered
; CHECK: return i64 7
define i64 @never_answered(ptr %p, i32 %x) {
  %r = call i64 @questions(ptr %p, i32 %x)
  ret i64 %r
}
