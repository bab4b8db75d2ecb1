; RUN: %tessera -mtriple=x86_64-linux-gnu -mcpu=x86-64-v3 -verify-machineinstrs %s -o - | FileCheck %s
; RUN: %tessera -mtriple=x86_64-linux-gnu -mcpu=x86-64-v4 -verify-machineinstrs %s -o - | FileCheck %s

declare void @other()
declare void @takes(<8 x float>)
declare void @variadic(i32, ...)

; CHECK-LABEL: clears_before_leaving:
; CHECK:      vpaddd {{.*}}%ymm
; CHECK:      vzeroupper
; CHECK-NEXT: callq other
; CHECK-NOT:  vzeroupper
; CHECK:      retq
define void @clears_before_leaving(ptr %p) {
  %v = load <16 x i32>, ptr %p
  %r = add <16 x i32> %v, %v
  store <16 x i32> %r, ptr %p
  call void @other()
  ret void
}

; CHECK-LABEL: keeps_arguments:
; CHECK-NOT: vzeroupper
; CHECK:     jmp takes
define void @keeps_arguments(<8 x float> %v) {
  %r = fadd <8 x float> %v, %v
  tail call void @takes(<8 x float> %r)
  ret void
}

; CHECK-LABEL: unnamed_on_the_stack:
; CHECK: andq $-32, %rsp
; CHECK: vmovups %ymm0, (%rsp)
define void @unnamed_on_the_stack(<8 x float> %v) {
  call void (i32, ...) @variadic(i32 1, <8 x float> %v)
  ret void
}

; CHECK-LABEL: gather_addressing:
; CHECK: vpgatherdd %xmm{{[0-9]+}}, (%rdi,%xmm{{[0-9]+}},4)
define <4 x i32> @gather_addressing(ptr %base, <4 x i32> %index, <4 x i1> %mask) {
  %p = getelementptr i32, ptr %base, <4 x i32> %index
  %v = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> %p, i32 4, <4 x i1> %mask, <4 x i32> poison)
  ret <4 x i32> %v
}

; Lanes that are wider than any of a register's go one by one.
; CHECK-LABEL: passes_wide_lanes:
; CHECK: movq %rcx, %rax
define i64 @passes_wide_lanes(i64 %first, <2 x i100> %lanes) {
  %lane = extractelement <2 x i100> %lanes, i32 1
  %low = trunc i100 %lane to i64
  ret i64 %low
}
