; RUN: %tessera -verify-machineinstrs -mtriple=armv7-linux-gnueabihf %s -o - | FileCheck %s --check-prefixes=CHECK,ARM
; RUN: %tessera -verify-machineinstrs -mtriple=thumbv7-linux-gnueabihf -mcpu=cortex-a15 %s -o - \
; RUN:   | FileCheck %s --check-prefixes=CHECK,THUMB

; CHECK-LABEL: {{^}}narrow_where_flags_allow:
; THUMB: cmp r0, r1
; THUMB-NEXT: it lt
; THUMB-NEXT: addlt r3, r2, #5
; THUMB-NEXT: lsls r0, r3, #2
; ARM-NOT: {{it|lsls}}
; ARM: addlt
define i32 @narrow_where_flags_allow(i32 %a, i32 %b, i32 %c, i32 %d) {
  %less = icmp slt i32 %a, %b
  %sum = add i32 %c, 5
  %chosen = select i1 %less, i32 %sum, i32 %d
  %r = shl i32 %chosen, 2
  ret i32 %r
}

; CHECK-LABEL: {{^}}predicated_run:
; THUMB: itt eq
; CHECK: streq r1, [r0]
; CHECK-NEXT: streq r1, [r0, #12]
; CHECK-NOT: {{^	b(eq|ne)}}
; CHECK: bx lr
define void @predicated_run(ptr %p, i32 %v) {
  %is = icmp eq i32 %v, 9
  br i1 %is, label %then, label %done, !prof !{!"branch_weights", i32 1, i32 1}
then:
  store i32 %v, ptr %p
  %q = getelementptr i32, ptr %p, i32 3
  store i32 %v, ptr %q
  br label %done
done:
  ret void
}

; CHECK-LABEL: {{^}}carry_chain:
; CHECK-COUNT-1: adds
; CHECK-NOT: adds
; CHECK-COUNT-3: adcs
; CHECK-NOT: ad{{[cd]}}s
; CHECK: .fnend
define i128 @carry_chain(i128 %a, i128 %b) {
  %r = add i128 %a, %b
  ret i128 %r
}

; CHECK-LABEL: {{^}}compare_two_words:
; CHECK: cmp r0, r2
; CHECK-NEXT: sbcs {{.*}}, r1, r3
define i1 @compare_two_words(i64 %a, i64 %b) {
  %r = icmp slt i64 %a, %b
  ret i1 %r
}

; CHECK-LABEL: {{^}}unsigned_product_sum:
; CHECK: umlal r0, r1, r2, r3
; CHECK-NEXT: bx lr
define i64 @unsigned_product_sum(i64 %sum, i32 %a, i32 %b) {
  %x = zext i32 %a to i64
  %y = zext i32 %b to i64
  %product = mul i64 %x, %y
  %r = add i64 %sum, %product
  ret i64 %r
}

; CHECK-LABEL: {{^}}quotient:
; ARM: bl __aeabi_idiv
; THUMB: sdiv r0, r0, r1
define i32 @quotient(i32 %a, i32 %b) {
  %r = sdiv i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: {{^}}insert_field:
; CHECK: bfi r0, r1, #4, #8
define i32 @insert_field(i32 %a, i32 %b) {
  %kept = and i32 %a, -4081
  %moved = shl i32 %b, 4
  %field = and i32 %moved, 4080
  %r = or i32 %kept, %field
  ret i32 %r
}

; The second float fills the gap before the double.
; CHECK-LABEL: {{^}}back_filled:
; CHECK: vadd.f32 s0, s0, s1
define float @back_filled(float %a, double %b, float %c) {
  %r = fadd float %a, %c
  ret float %r
}

; Only two aligned words may be stored at once.
; CHECK-LABEL: {{^}}double_words:
; CHECK: strd r2, r3, [r0]
; CHECK-NOT: strd
; CHECK: bx lr
define void @double_words(ptr %p, ptr %q, i64 %v) {
  store i64 %v, ptr %p, align 8
  store i64 %v, ptr %q, align 1
  ret void
}

; CHECK-LABEL: {{^}}exclusive_offset:
; THUMB: ldrex r0, [r0, #8]
; ARM: ldrex r0, [r0]
define i32 @exclusive_offset(ptr %p) {
  %q = getelementptr i32, ptr %p, i32 2
  %r = call i32 @llvm.arm.ldrex.p0(ptr elementtype(i32) %q)
  ret i32 %r
}

; CHECK-LABEL: {{^}}ordered:
; CHECK: dmb #11
; CHECK-NEXT: str r1, [r0]
; CHECK-NEXT: dmb #11
; CHECK-NEXT: ldr r0, [r0]
; CHECK-NEXT: bx lr
define i32 @ordered(ptr %p, i32 %v) {
  store atomic i32 %v, ptr %p seq_cst, align 4
  %r = load atomic i32, ptr %p monotonic, align 4
  ret i32 %r
}

@table = dso_local global [20 x i32] zeroinitializer

; CHECK-LABEL: {{^}}static_addresses:
; CHECK: movw r{{[0-3]}}, #:lower16:table
; CHECK-NEXT: movt r{{[0-3]}}, #:upper16:table
define void @static_addresses(ptr %p) {
  store ptr @table, ptr %p
  ret void
}
