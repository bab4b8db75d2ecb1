; RUN: %tessera -verify-machineinstrs %s -o - | FileCheck %s

target triple = "x86_64-linux-gnu"

; CHECK-LABEL: in_red_zone:
; CHECK-NOT: sub
; CHECK: -{{[0-9]+}}(%rsp)
define void @in_red_zone() nounwind {
  %local = alloca [100 x i8]
  store volatile i8 1, ptr %local
  ret void
}

; CHECK-LABEL: without_red_zone:
; CHECK: subq $104, %rsp
define void @without_red_zone() nounwind noredzone {
  %local = alloca [100 x i8]
  store volatile i8 1, ptr %local
  ret void
}

; CHECK-LABEL: leaf:
; CHECK-NOT: rbp
; CHECK-LABEL: non_leaf:
; CHECK: movq %rsp, %rbp
define void @leaf() nounwind "frame-pointer"="non-leaf" {
  ret void
}
define void @non_leaf() nounwind "frame-pointer"="non-leaf" {
  call void @use(ptr null)
  ret void
}

; CHECK-LABEL: early_exit:
; CHECK-NOT: push
; CHECK: testq %rdi, %rdi
; CHECK: pushq %rbx
define ptr @early_exit(ptr %p) nounwind {
  %is_null = icmp eq ptr %p, null
  br i1 %is_null, label %done, label %work
work:
  call void @use(ptr %p)
  br label %done
done:
  ret ptr %p
}

; CHECK-LABEL: named_probe:
; CHECK: movl ${{[0-9]+}}, %eax
; CHECK-NEXT: callq probe
define void @named_probe() nounwind "probe-stack"="probe" {
  %local = alloca [10000 x i8]
  call void @use(ptr %local)
  ret void
}

; CHECK-LABEL: inline_probes:
; CHECK-COUNT-2: testl %esp, (%rsp)
define void @inline_probes() nounwind "probe-stack"="inline-asm" {
  %local = alloca [10000 x i8]
  call void @use(ptr %local)
  ret void
}

; CHECK-LABEL: huge:
; CHECK: movabsq
; CHECK: movq {{%r.*}}, %rsp
define void @huge() nounwind {
  %local = alloca [5000000000 x i8]
  call void @use(ptr %local)
  ret void
}

; CHECK-LABEL: bare:
; CHECK-NOT: push
; CHECK: hlt
define void @bare() naked nounwind "frame-pointer"="all" {
  call void asm sideeffect "hlt", ""()
  unreachable
}

; CHECK-LABEL: no_tail_calls:
; CHECK: callq use
define void @no_tail_calls() nounwind "disable-tail-calls"="true" {
  tail call void @use(ptr null)
  ret void
}

; CHECK-LABEL: nothing_to_guard:
; CHECK-NOT: %fs
; CHECK-LABEL: always_guarded:
; CHECK: %fs:40
; CHECK: __stack_chk_fail
define void @nothing_to_guard() nounwind sspstrong {
  ret void
}
define void @always_guarded() nounwind sspreq {
  ret void
}

declare void @use(ptr)

; CHECK-LABEL: one_after_another:
; CHECK: subq $1{{...}}, %rsp
define void @one_after_another() nounwind {
  %first = alloca [1000 x i8]
  %second = alloca [1000 x i8]
  call void @llvm.lifetime.start(ptr %first)
  call void @use(ptr %first)
  call void @llvm.lifetime.end(ptr %first)
  call void @llvm.lifetime.start(ptr %second)
  call void @use(ptr %second)
  ret void
}

; CHECK-LABEL: alive_around_a_loop:
; CHECK: subq $2{{...}}, %rsp
define void @alive_around_a_loop() nounwind {
  %first = alloca [1000 x i8]
  %second = alloca [1000 x i8]
  br label %loop
loop:
  call void @llvm.lifetime.start(ptr %first)
  call void @use(ptr %first)
  call void @llvm.lifetime.end(ptr %first)
  call void @llvm.lifetime.start(ptr %second)
  call void @use(ptr %second)
  br label %loop
}

; CHECK-LABEL: passes_on:
; CHECK-NOT: rsp
; CHECK: jmp seven
define void @passes_on(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g) nounwind {
  tail call void @seven(i64 0, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g)
  ret void
}

declare void @llvm.lifetime.start(ptr)
declare void @llvm.lifetime.end(ptr)
declare void @seven(i64, i64, i64, i64, i64, i64, i64)
