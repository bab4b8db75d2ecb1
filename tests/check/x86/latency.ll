; RUN: %tessera -verify-machineinstrs -relocation-model=pic %s -o - | FileCheck %s
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: {{^}}one_variable:
; CHECK: .p2align
; CHECK-NOT: {{imul|shl|cmp}}
; CHECK: ret
define void @one_variable(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %q = getelementptr inbounds [100 x i8], ptr %p, i64 %i
  store i8 1, ptr %q
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: {{^}}tenth:
; CHECK-NOT: call
; CHECK: ret
define i128 @tenth(i128 %x) {
  %y = udiv i128 %x, 10
  ret i128 %y
}

; CHECK-LABEL: {{^}}signs:
; CHECK-NOT: pcmp
; CHECK: pmovmskb
define i16 @signs(<16 x i8> %x) {
  %negative = icmp slt <16 x i8> %x, zeroinitializer
  %mask = bitcast <16 x i1> %negative to i16
  ret i16 %mask
}

; CHECK-LABEL: {{^}}stream:
; CHECK: movnti
; CHECK: movnt{{ps|dq}}
define void @stream(ptr %p, i64 %x, ptr %q, <4 x float> %y) {
  store i64 %x, ptr %p, !nontemporal !0
  store <4 x float> %y, ptr %q, !nontemporal !0
  ret void
}

@first = internal thread_local global i32 0
@second = internal thread_local global i32 0

; CHECK-LABEL: {{^}}two_thread_locals:
; CHECK: __tls_get_addr
; CHECK-NOT: __tls_get_addr
; CHECK: ret
define void @two_thread_locals(i32 %x) {
  store i32 %x, ptr @first
  store i32 %x, ptr @second
  ret void
}

declare void @one()
declare void @other()
declare void @fail(i32, i32, i32, i32) noreturn

; CHECK-LABEL: {{^}}equal_tails:
; CHECK: call{{.*}}fail
; CHECK-NOT: call{{.*}}fail
define void @equal_tails(i1 %which) {
  br i1 %which, label %left, label %right
left:
  call void @one()
  call void @fail(i32 1, i32 2, i32 3, i32 4)
  unreachable
right:
  call void @other()
  call void @fail(i32 1, i32 2, i32 3, i32 4)
  unreachable
}

; CHECK-LABEL: {{^}}tails_kept_apart:
; CHECK-COUNT-2: call{{.*}}fail
define void @tails_kept_apart(i1 %which) {
  br i1 %which, label %left, label %right
left:
  call void @one()
  call void @fail(i32 1, i32 2, i32 3, i32 4) nomerge
  unreachable
right:
  call void @other()
  call void @fail(i32 1, i32 2, i32 3, i32 4) nomerge
  unreachable
}

!0 = !{i32 1}
