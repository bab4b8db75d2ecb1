; RUN: %tessera -mtriple=aarch64-linux-gnu -mattr=+lse2 %s -o - | FileCheck %s
; RUN: %tessera -mtriple=aarch64-linux-gnu -mattr=+v8.4a %s -o - | FileCheck %s
; RUN: %tessera -mtriple=aarch64-linux-gnu -mcpu=neoverse-v1 %s -o - | FileCheck %s
; RUN: %tessera -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1 %s -o - | FileCheck %s --check-prefix=EARLIER

; CHECK-LABEL: {{^}}load:
; CHECK: dmb #11
; CHECK-NEXT: ldp
; CHECK-NEXT: dmb #9
; EARLIER: ldaxp
define i128 @load(ptr %p) noimplicitfloat {
  %r = load atomic i128, ptr %p seq_cst, align 16
  ret i128 %r
}

; CHECK-LABEL: {{^}}store:
; CHECK: dmb #11
; CHECK-NEXT: stp x2, x3, [x0]
; CHECK-NEXT: ret
; EARLIER: stlxp
define void @store(ptr %p, i128 %v) {
  store atomic i128 %v, ptr %p release, align 16
  ret void
}
