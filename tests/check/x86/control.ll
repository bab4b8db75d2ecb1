; RUN: %tessera -verify-machineinstrs -relocation-model=pic %s -o - | FileCheck %s
target triple = "x86_64-unknown-linux-gnu"

declare void @use(i32)
declare i32 @next(i32)
declare void @abort() noreturn

; CHECK-LABEL: {{^}}chain:
; CHECK-NOT: {{[[:space:]]set}}
; CHECK: .size
define void @chain(i32 %a, i32 %b) {
  %x = icmp slt i32 %a, 7
  %y = icmp ugt i32 %b, 9
  %both = select i1 %x, i1 %y, i1 false
  br i1 %both, label %yes, label %no
yes:
  call void @use(i32 1)
  br label %no
no:
  ret void
}

; CHECK-LABEL: {{^}}cold_last:
; CHECK: ret
; CHECK: abort
define i32 @cold_last(i32 %a) {
  %bad = icmp ugt i32 %a, 99
  br i1 %bad, label %fail, label %fine
fail:
  call void @abort()
  unreachable
fine:
  ret i32 %a
}

; CHECK-LABEL: {{^}}sunk:
; CHECK-NOT: imul
; CHECK: {{^[[:space:]]+j}}
; CHECK: imul
define i32 @sunk(i32 %a, i32 %b) {
  %product = mul i32 %a, %b
  %wanted = icmp eq i32 %a, 5
  br i1 %wanted, label %yes, label %no
yes:
  ret i32 %product
no:
  ret i32 0
}

; CHECK-LABEL: {{^}}tail_through_join:
; CHECK: jmp next
define i32 @tail_through_join(i32 %a) {
entry:
  %small = icmp ult i32 %a, 3
  br i1 %small, label %done, label %more
more:
  %r = tail call i32 @next(i32 %a)
  br label %done
done:
  %result = phi i32 [1, %entry], [%r, %more]
  ret i32 %result
}

; CHECK-LABEL: {{^}}bit_test:
; CHECK: bt
; CHECK-NOT: jmpq
; CHECK: .size
define void @bit_test(i8 %c) {
  switch i8 %c, label %no [i8 9, label %yes  i8 10, label %yes  i8 13, label %yes  i8 32, label %yes]
yes:
  call void @use(i32 1)
  br label %no
no:
  ret void
}

; CHECK-LABEL: {{^}}exhaustive_table:
; CHECK-NOT: cmp
; CHECK: jmpq *
define i32 @exhaustive_table(i32 %k) {
  switch i32 %k, label %never [i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 4, label %d]
a:
  ret i32 17
b:
  ret i32 3
c:
  ret i32 88
d:
  ret i32 5
never:
  unreachable
}

; CHECK-LABEL: {{^}}swapped_halves:
; CHECK: movzwl (%rdi)
; CHECK-NOT: (%rdi)
; CHECK: movw %{{[a-z]+}}, (%rsi)
; CHECK-NOT: (%rsi)
; CHECK: ret
define i16 @swapped_halves(ptr %p, ptr %q, i16 %x) {
  %p1 = getelementptr i8, ptr %p, i64 1
  %high = load i8, ptr %p
  %low = load i8, ptr %p1
  %high.wide = zext i8 %high to i16
  %low.wide = zext i8 %low to i16
  %shifted = shl i16 %high.wide, 8
  %joined = or disjoint i16 %shifted, %low.wide
  %q1 = getelementptr i8, ptr %q, i64 1
  %x0 = trunc i16 %x to i8
  %upper = lshr i16 %x, 8
  %x1 = trunc i16 %upper to i8
  store i8 %x0, ptr %q
  store i8 %x1, ptr %q1
  ret i16 %joined
}

; Even for size, each step of an interpreter has a jump of its own.
; CHECK-LABEL: {{^}}small_interpreter:
; CHECK-COUNT-3: jmp{{q?}} *
@steps = constant [3 x ptr] [ptr blockaddress(@small_interpreter, %up), ptr blockaddress(@small_interpreter, %twice),
                             ptr blockaddress(@small_interpreter, %done)]
define i32 @small_interpreter(ptr %code) minsize optsize {
entry:
  br label %dispatch
dispatch:
  %at = phi ptr [ %code, %entry ], [ %after, %up ], [ %after, %twice ]
  %value = phi i32 [ 0, %entry ], [ %more, %up ], [ %doubled, %twice ]
  %step = load ptr, ptr %at
  %after = getelementptr i8, ptr %at, i64 8
  indirectbr ptr %step, [label %up, label %twice, label %done]
up:
  %more = add i32 %value, 1
  br label %dispatch
twice:
  %doubled = shl i32 %value, 1
  br label %dispatch
done:
  ret i32 %value
}
