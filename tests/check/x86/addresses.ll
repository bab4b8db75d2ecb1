; RUN: %tessera -verify-machineinstrs -relocation-model=pic %s -o - | FileCheck %s
target triple = "x86_64-unknown-linux-gnu"

@table = internal global [64 x i32] zeroinitializer

; CHECK-LABEL: {{^}}scaled:
; CHECK: movl 40(%rdi,%rsi,4), %eax
define i32 @scaled(ptr %p, i64 %i) {
  %j = add i64 %i, 10
  %q = getelementptr i32, ptr %p, i64 %j
  %v = load i32, ptr %q
  ret i32 %v
}

; CHECK-LABEL: {{^}}largest_offset:
; CHECK: movl 2147483647(%rdi), %eax
define i32 @largest_offset(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 2147483647
  %v = load i32, ptr %q
  ret i32 %v
}

; CHECK-LABEL: {{^}}offset_past_the_field:
; CHECK-NOT: 2147483648(
; CHECK: ret
define i32 @offset_past_the_field(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 2147483648
  %v = load i32, ptr %q
  ret i32 %v
}

; CHECK-LABEL: {{^}}global_element:
; CHECK: movl table+12(%rip), %eax
define i32 @global_element() {
  %v = load i32, ptr getelementptr (i32, ptr @table, i64 3)
  ret i32 %v
}

; CHECK-LABEL: {{^}}segments:
; CHECK-DAG: %gs:8(%rdi)
; CHECK-DAG: %fs:40
define i64 @segments(ptr addrspace(256) %p) {
  %q = getelementptr i8, ptr addrspace(256) %p, i64 8
  %a = load i64, ptr addrspace(256) %q
  %b = load i64, ptr addrspace(257) inttoptr (i64 40 to ptr addrspace(257))
  %c = add i64 %a, %b
  ret i64 %c
}

; CHECK-LABEL: {{^}}mask_becomes_scale:
; CHECK: shrq $12, %rsi
; CHECK-NEXT: movq (%rdi,%rsi,8), %rax
define i64 @mask_becomes_scale(ptr %p, i64 %x) {
  %s = lshr i64 %x, 9
  %m = and i64 %s, 36028797018963960
  %q = getelementptr i8, ptr %p, i64 %m
  %v = load i64, ptr %q
  ret i64 %v
}

; CHECK-LABEL: {{^}}across_blocks:
; CHECK-NOT: lea
; CHECK: movl $1, 8(%rdi,%rsi,4)
define void @across_blocks(ptr %p, i64 %i, i1 zeroext %c) {
  %q = getelementptr i32, ptr %p, i64 %i
  %r = getelementptr i8, ptr %q, i64 8
  br i1 %c, label %write, label %done
write:
  store i32 1, ptr %r
  br label %done
done:
  ret void
}

; CHECK-LABEL: {{^}}arithmetic:
; CHECK: leal 7(%rdi,%rsi,8), %eax
define i32 @arithmetic(i32 %a, i32 %b) {
  %s = shl i32 %b, 3
  %t = add i32 %a, %s
  %u = add i32 %t, 7
  ret i32 %u
}
