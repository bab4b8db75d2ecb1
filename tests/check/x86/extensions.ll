; RUN: for cpu in alderlake sapphirerapids znver5; do \
; RUN:   %tessera -mtriple=x86_64-linux-gnu -mcpu=$cpu %s -o - | FileCheck %s || exit 1; done
; RUN: not %tessera -mtriple=x86_64-linux-gnu -mcpu=skylake %s -o - 2>&1 | FileCheck %s --check-prefix=OLD

; The form for 128 bits is there, but not this one.
; CHECK: vaesenc %ymm1, %ymm0, %ymm0
; OLD: 'round': llvm.x86.aesni.aesenc.256 needs a feature that this function's CPU lacks
define <4 x i64> @round(<4 x i64> %a, <4 x i64> %key) {
  %r = call <4 x i64> @llvm.x86.aesni.aesenc.256(<4 x i64> %a, <4 x i64> %key)
  ret <4 x i64> %r
}

; Until version 21, LLVM gave the bytes as words.
; CHECK: {vex} vpdpbusd (%rdi), %xmm1, %xmm0
define <4 x i32> @dot(<4 x i32> %sum, <4 x i32> %a, ptr %p) {
  %b = load <4 x i32>, ptr %p, align 1
  %r = call <4 x i32> @llvm.x86.avx512.vpdpbusd.128(<4 x i32> %sum, <4 x i32> %a, <4 x i32> %b)
  ret <4 x i32> %r
}
