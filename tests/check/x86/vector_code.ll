; Vectors stay in their registers, and the usual operations take few instructions.
; RUN: %tessera -mtriple=x86_64-linux-gnu %s -o - | FileCheck %s --implicit-check-not=rsp

; CHECK-LABEL: one_shuffle:
; CHECK: pshufd $99, %xmm0, %xmm0
; CHECK-NEXT: ret
define <4 x float> @one_shuffle(<4 x float> %a) {
  %r = shufflevector <4 x float> %a, <4 x float> poison, <4 x i32> <i32 3, i32 0, i32 2, i32 1>
  ret <4 x float> %r
}

; Only the eight bytes of a short vector are touched.
; CHECK-LABEL: short_vector:
; CHECK: movq (%rdi), %xmm
; CHECK-NEXT: addps
; CHECK-NEXT: movq %xmm{{[0-9]+}}, (%rdi)
define void @short_vector(ptr %p, <2 x float> %b) {
  %a = load <2 x float>, ptr %p, align 16
  %r = fadd <2 x float> %a, %b
  store <2 x float> %r, ptr %p, align 16
  ret void
}

; CHECK-LABEL: only_aligned_loads_fold:
; CHECK-DAG: movups (%rsi), %xmm
; CHECK-DAG: psubd (%rdi), %xmm
define <4 x i32> @only_aligned_loads_fold(ptr %p, ptr %q, <4 x i32> %x) {
  %a = load <4 x i32>, ptr %p, align 16
  %first = sub <4 x i32> %x, %a
  %b = load <4 x i32>, ptr %q, align 4
  %second = sub <4 x i32> %first, %b
  ret <4 x i32> %second
}

; CHECK-LABEL: mask_to_bits:
; CHECK: pcmpeqb %xmm1, %xmm0
; CHECK-NEXT: pmovmskb %xmm0, %eax
define i16 @mask_to_bits(<16 x i8> %a, <16 x i8> %b) {
  %equal = icmp eq <16 x i8> %a, %b
  %r = bitcast <16 x i1> %equal to i16
  ret i16 %r
}

; CHECK-LABEL: lane_of_a_splat:
; CHECK-NOT: xmm
; CHECK: ret
define i32 @lane_of_a_splat(i32 %x) {
  %one = insertelement <8 x i32> poison, i32 %x, i32 0
  %all = shufflevector <8 x i32> %one, <8 x i32> poison, <8 x i32> zeroinitializer
  %r = extractelement <8 x i32> %all, i32 6
  ret i32 %r
}

; CHECK-LABEL: divide_by_a_constant:
; CHECK-NOT: div
; CHECK: pmulhuw
define <8 x i16> @divide_by_a_constant(<8 x i16> %a) {
  %r = udiv <8 x i16> %a, splat (i16 10)
  ret <8 x i16> %r
}

; CHECK-LABEL: saturate:
; CHECK: packssdw %xmm1, %xmm0
; CHECK-NEXT: ret
define <8 x i16> @saturate(<8 x i32> %a) {
  %low = call <8 x i32> @llvm.smax.v8i32(<8 x i32> %a, <8 x i32> splat (i32 -32768))
  %high = call <8 x i32> @llvm.smin.v8i32(<8 x i32> %low, <8 x i32> splat (i32 32767))
  %r = trunc <8 x i32> %high to <8 x i16>
  ret <8 x i16> %r
}

declare <8 x i32> @llvm.smax.v8i32(<8 x i32>, <8 x i32>)
declare <8 x i32> @llvm.smin.v8i32(<8 x i32>, <8 x i32>)
