; RUN: %tessera -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1 %s -o - | FileCheck %s
; RUN: %tessera -mtriple=aarch64-linux-gnu -mcpu=apple-m1 %s -o - | FileCheck %s
; RUN: %tessera -mtriple=aarch64-linux-gnu -mattr=+v9a,+fullfp16 %s -o - | FileCheck %s
; RUN: not %tessera -mtriple=aarch64-linux-gnu -mcpu=cortex-a72 %s -o - 2>&1 | FileCheck %s --check-prefix=OLD

; CHECK-LABEL: {{^}}dot:
; CHECK: udot v0.4s, v1.16b, v2.16b
; OLD: 'dot': llvm.aarch64.neon.udot.v4i32.v16i8 needs a feature that this function's CPU lacks
define <4 x i32> @dot(<4 x i32> %sum, <16 x i8> %a, <16 x i8> %b) {
  %r = call <4 x i32> @llvm.aarch64.neon.udot.v4i32.v16i8(<4 x i32> %sum, <16 x i8> %a, <16 x i8> %b)
  ret <4 x i32> %r
}

; CHECK-LABEL: {{^}}halves:
; CHECK-NOT: fcvt
; CHECK: fmul v{{[0-9]+}}.8h
; CHECK-NEXT: fmla v{{[0-9]+}}.8h
; CHECK-NOT: fcvt
define <8 x half> @halves(<8 x half> %sum, <8 x half> %a, <8 x half> %b) {
  %square = fmul <8 x half> %a, %a
  %r = call <8 x half> @llvm.fma.v8f16(<8 x half> %square, <8 x half> %b, <8 x half> %sum)
  ret <8 x half> %r
}
