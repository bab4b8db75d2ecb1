; Constants of half and bfloat fold, each in its own format and with one rounding.
; RUN: %tessera -optimize %s -o - | FileCheck %s
; RUN: llvm-as %s -o - | %tessera -optimize | FileCheck %s

; 256 + 3 is 260 as a bfloat, and 259 as a half.
; CHECK-LABEL: sums:
; CHECK: movw $17282, (%rdi)
; CHECK-NEXT: movw $23564, (%rdi)
define void @sums(ptr %p) nounwind {
  %a = fadd bfloat 256.0, 3.0
  store volatile bfloat %a, ptr %p
  %b = fadd half 256.0, 3.0
  store volatile half %b, ptr %p
  ret void
}

; Through a float, each would become a tie and go down.
; CHECK-LABEL: conversions:
; CHECK: movw $16257, (%rdi)
; CHECK-NEXT: movw $20097, (%rdi)
define void @conversions(ptr %p) nounwind {
  %a = fptrunc double 0x3FF0100000000001 to bfloat
  store volatile bfloat %a, ptr %p
  %b = sitofp i32 1077936129 to bfloat
  store volatile bfloat %b, ptr %p
  ret void
}
