; RUN: %tessera -verify-machineinstrs %s -o - | FileCheck %s
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: {{^}}one_divide:
; CHECK: idivl
; CHECK-NOT: idiv
; CHECK: ret
define i32 @one_divide(i32 %a, i32 %b) {
  %q = sdiv i32 %a, %b
  %r = srem i32 %a, %b
  %s = xor i32 %q, %r
  ret i32 %s
}

; CHECK-LABEL: {{^}}one_multiply:
; CHECK-NOT: imul
; CHECK: mulq
; CHECK-NOT: mul
; CHECK: ret
define i128 @one_multiply(i64 %a, i64 %b) {
  %x = zext i64 %a to i128
  %y = zext i64 %b to i128
  %p = mul i128 %x, %y
  ret i128 %p
}

; CHECK-LABEL: {{^}}carry:
; CHECK: addq
; CHECK-NOT: {{addq|lea|set}}
; CHECK: adcq
define i128 @carry(i128 %a, i128 %b) {
  %s = add i128 %a, %b
  ret i128 %s
}

; CHECK-LABEL: {{^}}upper_half_is_already_zero:
; CHECK: leal (%rdi,%rsi,1), %eax
; CHECK-NEXT: ret
define i64 @upper_half_is_already_zero(i32 %a, i32 %b) {
  %s = add i32 %a, %b
  %w = zext i32 %s to i64
  ret i64 %w
}

; CHECK-LABEL: {{^}}upper_half_is_unknown:
; CHECK: movl %edi, %eax
define i64 @upper_half_is_unknown(i32 %a) {
  %w = zext i32 %a to i64
  ret i64 %w
}

; CHECK-LABEL: {{^}}without_bmi:
; CHECK-NOT: and
; CHECK: shlq %cl,
define i64 @without_bmi(i64 %a, i64 %n) {
  %m = and i64 %n, 63
  %s = shl i64 %a, %m
  ret i64 %s
}

; CHECK-LABEL: {{^}}with_bmi:
; CHECK: shlxq %rsi, %rdi, %rax
define i64 @with_bmi(i64 %a, i64 %n) "target-features"="+bmi2" {
  %m = and i64 %n, 63
  %s = shl i64 %a, %m
  ret i64 %s
}
