; Jumps are threaded, conditions are remembered, and small loops are unrolled.
; RUN: %tessera -optimize -verify-machineinstrs -print-after=optimize -filetype=null %s 2>&1 | FileCheck %s

declare void @yes()
declare void @no()

; CHECK-LABEL: *** over_a_phi_of_constants
; CHECK: branch %p0
; CHECK-NOT: {{branch|switch}}
; CHECK-LABEL: *** dominated
define i32 @over_a_phi_of_constants(i1 %c, i32 %x) {
  br i1 %c, label %some, label %none
some:
  call void @yes()
  br label %join
none:
  call void @no()
  br label %join
join:
  %tag = phi i32 [1, %some], [0, %none]
  %next = add i32 %x, %tag
  switch i32 %tag, label %second [i32 1, label %first]
first:
  call void @yes()
  ret i32 %next
second:
  call void @no()
  ret i32 %next
}

; A value below 10 is below 20, but may or may not be below 5.
; CHECK: ult %p0, i32 10
; CHECK-NOT: i32 20
; CHECK: ult %p0, i32 5
define i1 @dominated(i32 %x) {
  %small = icmp ult i32 %x, 10
  br i1 %small, label %inside, label %outside
inside:
  call void @yes()
  %sure = icmp slt i32 %x, 20
  %open = icmp ult i32 %x, 5
  %r = and i1 %sure, %open
  ret i1 %r
outside:
  ret i1 false
}

; CHECK-LABEL: *** flags_that_only_one_has
; CHECK: = add %p0, %p1
; CHECK-NOT: add
; CHECK: return
define i32 @flags_that_only_one_has(i32 %x, i32 %y) {
  %first = add nsw i32 %x, %y
  %second = add i32 %y, %x
  %r = mul i32 %first, %second
  ret i32 %r
}

; CHECK-LABEL: *** unrolled
; CHECK-NEXT: b0:
; CHECK-NEXT: return i32 6
define i32 @unrolled() {
entry:
  br label %test
test:
  %i = phi i32 [0, %entry], [%next, %body]
  %sum = phi i32 [0, %entry], [%more, %body]
  %goes_on = icmp slt i32 %i, 4
  br i1 %goes_on, label %body, label %done
body:
  %more = add i32 %sum, %i
  %next = add i32 %i, 1
  br label %test
done:
  ret i32 %sum
}

; CHECK-LABEL: *** endless
; CHECK-NOT: {{return|unreachable}}
; CHECK-LABEL: *** expected
define void @endless() {
  br label %again
again:
  br label %again
}

; CHECK: branch
; CHECK-NEXT: -> b{{.*}} 1
; CHECK-NEXT: -> b{{.*}} 2000
define void @expected(i64 %x) {
  %hint = call i64 @llvm.expect.i64(i64 %x, i64 0)
  %rare = icmp ne i64 %hint, 0
  br i1 %rare, label %first, label %second
first:
  call void @yes()
  ret void
second:
  call void @no()
  ret void
}

; The comparison stays in the inner loop until the outer one hoists its user.
; CHECK-LABEL: *** operand_from_inner_loop
; CHECK: b0:
; CHECK: slt %p0, %p1
; CHECK: b1
define void @operand_from_inner_loop(i32 %a, i32 %b, ptr %out) {
  br label %outer
outer:
  store volatile i32 0, ptr %out
  br label %inner
inner:
  %is_less = icmp slt i32 %a, %b
  store volatile i1 %is_less, ptr %out
  %again = load volatile i1, ptr %out
  br i1 %again, label %inner, label %after
after:
  %wide = zext i1 %is_less to i32
  store volatile i32 %wide, ptr %out
  %more = load volatile i1, ptr %out
  br i1 %more, label %outer, label %done
done:
  ret void
}
