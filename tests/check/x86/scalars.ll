; The instructions for wide integers, divisions by constants, floats, small copies and atomics.
; RUN: %tessera -verify-machineinstrs -relocation-model=pic %s -o - | FileCheck %s --implicit-check-not=call
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: {{^}}wide_sum:
; CHECK: addq
; CHECK-NEXT: adcq
define i128 @wide_sum(i128 %a, i128 %b) {
  %r = add i128 %a, %b
  ret i128 %r
}

; CHECK-LABEL: {{^}}wide_difference:
; CHECK: subq
; CHECK-NEXT: sbbq
define i128 @wide_difference(i128 %a, i128 %b) {
  %r = sub i128 %a, %b
  ret i128 %r
}

; CHECK-LABEL: {{^}}wide_order:
; CHECK: cmpq
; CHECK-NEXT: sbbq
; CHECK-NEXT: setl
define i1 @wide_order(i128 %a, i128 %b) {
  %r = icmp sgt i128 %a, %b
  ret i1 %r
}

; CHECK-LABEL: {{^}}signed_product:
; CHECK: imulq %r{{[sd]i$}}
; CHECK-NEXT: retq
define i128 @signed_product(i64 %a, i64 %b) {
  %x = sext i64 %a to i128
  %y = sext i64 %b to i128
  %r = mul i128 %x, %y
  ret i128 %r
}

; CHECK-LABEL: {{^}}wide_quotient:
; CHECK: {{callq|jmp}} __divti3
define i128 @wide_quotient(i128 %a, i128 %b) {
  %r = sdiv i128 %a, %b
  ret i128 %r
}

; CHECK-LABEL: {{^}}tenth:
; CHECK: movabsq $-3689348814741910323
; CHECK: mulq
; CHECK: shrq $3
define i64 @tenth(i64 %a) {
  %r = udiv i64 %a, 10
  ret i64 %r
}

; CHECK-LABEL: {{^}}tenth_in_little_code:
; CHECK: divq
define i64 @tenth_in_little_code(i64 %a) minsize {
  %r = udiv i64 %a, 10
  ret i64 %r
}

; CHECK-LABEL: {{^}}multiply_and_subtract:
; CHECK-NOT: xorps
; CHECK: mulsd (%rdi), %xmm0
; CHECK-NEXT: subsd %xmm1, %xmm0
define double @multiply_and_subtract(double %a, ptr %p, double %c) {
  %b = load double, ptr %p
  %n = fneg double %c
  %r = call double @llvm.fmuladd.f64(double %a, double %b, double %n)
  ret double %r
}

; CHECK-LABEL: {{^}}lesser:
; CHECK: minss %xmm1, %xmm0
; CHECK-NEXT: retq
define float @lesser(float %a, float %b) {
  %less = fcmp olt float %a, %b
  %r = select i1 %less, float %a, float %b
  ret float %r
}

; CHECK-LABEL: {{^}}overlapping_tail:
; CHECK: movups (%rsi)
; CHECK: movq 15(%rsi)
; CHECK-NEXT: movq {{.*}}, 15(%rdi)
; CHECK-NEXT: retq
define void @overlapping_tail(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 23, i1 false)
  ret void
}

; CHECK-LABEL: {{^}}never_a_routine:
; CHECK: movb
define void @never_a_routine(ptr %to, ptr %from) {
  call void @llvm.memcpy.inline.p0.p0.i64(ptr %to, ptr %from, i64 100000, i1 false)
  ret void
}

; CHECK-LABEL: {{^}}fill_a_segment:
; CHECK: movb {{.*}}%gs:
define void @fill_a_segment(ptr addrspace(256) %to, i64 %size) {
  call void @llvm.memset.p256.i64(ptr addrspace(256) %to, i8 1, i64 %size, i1 false)
  ret void
}

; CHECK-LABEL: {{^}}unused_old_value:
; CHECK: lock orl $4, (%rdi)
; CHECK-NEXT: retq
define void @unused_old_value(ptr %p) {
  atomicrmw or ptr %p, i32 4 seq_cst
  ret void
}

; CHECK-LABEL: {{^}}one_fence_of_three:
; CHECK: lock orl $0, (%rsp)
; CHECK-NEXT: retq
define void @one_fence_of_three() {
  fence seq_cst
  fence acq_rel
  fence syncscope("singlethread") seq_cst
  ret void
}

; CHECK-LABEL: {{^}}wide_load_without_cx16:
; CHECK: callq __atomic_load
define i128 @wide_load_without_cx16(ptr %p) {
  %r = load atomic i128, ptr %p acquire, align 16
  ret i128 %r
}

; CHECK-LABEL: {{^}}hints:
; CHECK: prefetchnta 8(%rdi)
; CHECK-NEXT: prefetcht0 8(%rdi)
; CHECK: rdtsc
; CHECK: ud1l 200(%eax), %eax
define void @hints(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  call void @llvm.prefetch.p0(ptr %q, i32 0, i32 0, i32 1)
  call void @llvm.prefetch.p0(ptr %q, i32 1, i32 3, i32 1)
  call i64 @llvm.readcyclecounter()
  call void @llvm.ubsantrap(i8 200)
  unreachable
}
