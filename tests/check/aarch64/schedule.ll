; An in-order core gets the second load before the first one's use.
; RUN: %tessera -verify-machineinstrs -mcpu=cortex-a53 %s -o - | FileCheck %s
target triple = "aarch64-unknown-linux-gnu"

; CHECK-LABEL: {{^}}two_chains:
; CHECK: ldr
; CHECK-NEXT: ldr
; CHECK-NEXT: fmul
; CHECK-NEXT: fmul
define double @two_chains(ptr %p, ptr %q) {
  %a = load double, ptr %p
  %a2 = fmul double %a, %a
  %a4 = fmul double %a2, %a2
  %b = load double, ptr %q
  %b2 = fmul double %b, %b
  %b4 = fmul double %b2, %b2
  %sum = fadd double %a4, %b4
  ret double %sum
}
