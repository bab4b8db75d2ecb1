; RUN: %tessera -mtriple=thumbv7-linux-gnueabihf -mattr=+neon -verify-machineinstrs %s -o - | FileCheck %s
; RUN: %tessera -mtriple=aarch64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s --check-prefix=A64

; CHECK-LABEL: swap_pairs:
; CHECK: vld2.16 {d24-d27}, [r{{[0-9]+}}]!
; CHECK: vst2.16 {d16-d19}, [r{{[0-9]+}}]!
; CHECK: subs
; A64:   ld2 {v28.8h-v29.8h}, [x{{[0-9]+}}], #32
; A64:   st2 {v24.8h-v25.8h}, [x{{[0-9]+}}], #32
define void @swap_pairs(ptr %to, ptr %from, i32 %n) {
entry:
  br label %loop
loop:
  %left = phi i32 [%n, %entry], [%next, %loop]
  %p = phi ptr [%from, %entry], [%p_next, %loop]
  %q = phi ptr [%to, %entry], [%q_next, %loop]
  %all = load <16 x i16>, ptr %p, align 2
  %even = shufflevector <16 x i16> %all, <16 x i16> poison, <8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14>
  %odd = shufflevector <16 x i16> %all, <16 x i16> poison, <8 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15>
  %sum = add <8 x i16> %even, %odd
  %mixed = shufflevector <8 x i16> %sum, <8 x i16> %even,
    <16 x i32> <i32 0, i32 8, i32 1, i32 9, i32 2, i32 10, i32 3, i32 11, i32 4, i32 12, i32 5, i32 13, i32 6, i32 14, i32 7, i32 15>
  store <16 x i16> %mixed, ptr %q, align 2
  %p_next = getelementptr i8, ptr %p, i32 32
  %q_next = getelementptr i8, ptr %q, i32 32
  %next = add i32 %left, -1
  %done = icmp eq i32 %next, 0
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: aligned:
; CHECK: vld1.8 {d0, d1}, [r0:128]
define <4 x i32> @aligned(ptr %p) {
  %v = load <4 x i32>, ptr %p, align 16
  ret <4 x i32> %v
}
