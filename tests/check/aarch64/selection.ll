; RUN: %tessera -verify-machineinstrs -relocation-model=pic %s -o - | FileCheck %s
target triple = "aarch64-unknown-linux-gnu"

; CHECK-LABEL: {{^}}insert_field:
; CHECK: bfi w0, w1, #4, #8
; CHECK-NEXT: ret
define i32 @insert_field(i32 %a, i32 %b) {
  %kept = and i32 %a, -4081
  %moved = shl i32 %b, 4
  %field = and i32 %moved, 4080
  %r = or i32 %kept, %field
  ret i32 %r
}

; CHECK-LABEL: {{^}}negated_product:
; CHECK: mneg x0, x{{[01]}}, x{{[01]}}
define i64 @negated_product(i64 %a, i64 %b) {
  %product = mul i64 %a, %b
  %r = sub i64 0, %product
  ret i64 %r
}

; CHECK-LABEL: {{^}}extended_index:
; CHECK: ldr x0, [x0, w1, sxtw #3]
; CHECK-NEXT: ret
define i64 @extended_index(ptr %p, i32 %i) {
  %at = getelementptr i64, ptr %p, i32 %i
  %r = load i64, ptr %at
  ret i64 %r
}

; CHECK-LABEL: {{^}}neighbours:
; CHECK: ldp {{x[0-9]+, x[0-9]+}}, [x0]
define i64 @neighbours(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  %a = load i64, ptr %p
  %b = load i64, ptr %q
  %r = sub i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: {{^}}volatile_neighbours:
; CHECK-NOT: ldp
; CHECK: ret
define i64 @volatile_neighbours(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  %a = load volatile i64, ptr %p
  %b = load volatile i64, ptr %q
  %r = sub i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: {{^}}two_conditions:
; CHECK: cmp
; CHECK-NEXT: ccmp
; CHECK-NEXT: csel
define i64 @two_conditions(i64 %a, i64 %b) {
  %low = icmp slt i64 %a, %b
  %odd = icmp ne i64 %b, 7
  %both = and i1 %low, %odd
  %r = select i1 %both, i64 %a, i64 %b
  ret i64 %r
}

; CHECK-LABEL: {{^}}ordered_accesses:
; CHECK-NOT: dmb
; CHECK: stlr
; CHECK-NEXT: ldar
; CHECK-NEXT: ret
define i32 @ordered_accesses(ptr %p, i32 %v) {
  store atomic i32 %v, ptr %p seq_cst, align 4
  %r = load atomic i32, ptr %p seq_cst, align 4
  ret i32 %r
}

; CHECK-LABEL: {{^}}exclusive:
; CHECK: ldaxr
; CHECK: stxr
define i32 @exclusive(ptr %p) {
  %r = atomicrmw add ptr %p, i32 5 acquire
  ret i32 %r
}

; CHECK-LABEL: {{^}}outlined:
; CHECK: __aarch64_ldadd4_rel
define i32 @outlined(ptr %p) "target-features"="+outline-atomics" {
  %r = atomicrmw add ptr %p, i32 5 release
  ret i32 %r
}

; CHECK-LABEL: {{^}}in_one_instruction:
; CHECK: ldaddal
define i32 @in_one_instruction(ptr %p) "target-features"="+lse,+outline-atomics" {
  %r = atomicrmw add ptr %p, i32 5 seq_cst
  ret i32 %r
}

@far = external thread_local global i32
; CHECK-LABEL: {{^}}descriptor:
; CHECK: .tlsdesccall far
define ptr @descriptor() {
  ret ptr @far
}

declare i32 @bcmp(ptr, ptr, i64)
; CHECK-LABEL: {{^}}compared_in_line:
; CHECK-NOT: bcmp
; CHECK: ret
define i32 @compared_in_line(ptr %a, ptr %b) {
  %r = call i32 @bcmp(ptr %a, ptr %b, i64 12)
  ret i32 %r
}

; RUN: llvm-as %s -o - | %tessera -o - | FileCheck %s --check-prefix=OWN
; OWN-LABEL: {{^}}not_the_librarys:
; OWN: bl bcmp
; CHECK-LABEL: {{^}}not_the_librarys:
; CHECK: bl bcmp
define i32 @not_the_librarys(ptr %a, ptr %b) {
  %r = call i32 @bcmp(ptr %a, ptr %b, i64 12) nobuiltin
  ret i32 %r
}
