; RUN: %tessera -verify-machineinstrs %s -o - | FileCheck %s
target triple = "s390x-unknown-linux-gnu"

; CHECK-LABEL: {{^}}displacements:
; CHECK: l %r{{[0-9]+}}, 4095(%r2)
; CHECK: ay %r{{[0-9]+}}, 4096(%r2)
define i32 @displacements(ptr %p) {
  %near = getelementptr i8, ptr %p, i64 4095
  %far = getelementptr i8, ptr %p, i64 4096
  %a = load volatile i32, ptr %near, align 1
  %b = load i32, ptr %far, align 1
  %r = add i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: {{^}}reversed:
; CHECK: strvg %r3, 0(%r2)
; CHECK-NEXT: br %r14
define void @reversed(ptr %p, i64 %v) {
  %swapped = call i64 @llvm.bswap.i64(i64 %v)
  store i64 %swapped, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}unmasked_count:
; CHECK-NOT: {{nil|risbg}}
; CHECK: sllg %r2, %r2, 0(%r3)
define i64 @unmasked_count(i64 %a, i64 %n) {
  %count = and i64 %n, 63
  %r = shl i64 %a, %count
  ret i64 %r
}

; CHECK-LABEL: {{^}}one_divide:
; CHECK: dsgr
; CHECK-NOT: dsg
; CHECK: br %r14
define i64 @one_divide(i64 %a, i64 %b) {
  %q = sdiv i64 %a, %b
  %r = srem i64 %a, %b
  %s = xor i64 %q, %r
  ret i64 %s
}

; CHECK-LABEL: {{^}}choice_on_z10:
; CHECK-NOT: loc
; CHECK: br %r14
define i64 @choice_on_z10(i64 %a, i64 %b) {
  %low = icmp ult i64 %a, 1000
  %r = select i1 %low, i64 %a, i64 %b
  ret i64 %r
}

; CHECK-LABEL: {{^}}choice_on_z196:
; CHECK: locgr
define i64 @choice_on_z196(i64 %a, i64 %b) "target-cpu"="z196" {
  %low = icmp ult i64 %a, 1000
  %r = select i1 %low, i64 %a, i64 %b
  ret i64 %r
}

declare i32 @memcmp(ptr, ptr, i64)
; CHECK-LABEL: {{^}}blocks:
; CHECK: mvc 0(256,%r2), 0(%r3)
; CHECK: mvc 256(44,%r2), 256(%r3)
; CHECK: xc 0(100,%r3), 0(%r3)
; CHECK: clc 0(200,%r3), 0(%r2)
define i32 @blocks(ptr %a, ptr %b) {
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %b, i64 300, i1 false)
  call void @llvm.memset.p0.i64(ptr %b, i8 0, i64 100, i1 false)
  %r = call i32 @memcmp(ptr %a, ptr %b, i64 200)
  ret i32 %r
}

; CHECK-LABEL: {{^}}byte_update:
; CHECK: cs %r
define i8 @byte_update(ptr %p) "target-cpu"="z196" {
  %r = atomicrmw add ptr %p, i8 1 seq_cst
  ret i8 %r
}
