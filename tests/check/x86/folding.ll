; When a load may move into the instruction that uses it, and when it may not.
; RUN: %tessera -verify-machineinstrs %s -o - | FileCheck %s
target triple = "x86_64-unknown-linux-gnu"

declare void @other()

; CHECK-LABEL: {{^}}folded:
; CHECK: imulq (%rdi),
define i64 @folded(ptr %p, i64 %x) {
  %v = load i64, ptr %p
  %r = mul i64 %v, %x
  ret i64 %r
}

; CHECK-LABEL: {{^}}store_between:
; CHECK: movq (%rdi),
; CHECK: movq $0, (%rdx)
define i64 @store_between(ptr %p, i64 %x, ptr %q) {
  %v = load i64, ptr %p
  store i64 0, ptr %q
  %r = mul i64 %v, %x
  ret i64 %r
}

; CHECK-LABEL: {{^}}volatile_keeps_its_width:
; CHECK: movq (%rdi),
define i1 @volatile_keeps_its_width(ptr %p) {
  %v = load volatile i64, ptr %p
  %m = and i64 %v, 256
  %r = icmp eq i64 %m, 0
  ret i1 %r
}

; CHECK-LABEL: {{^}}one_byte_is_tested:
; CHECK: testb $1, 1(%rdi)
define i1 @one_byte_is_tested(ptr %p) {
  %v = load i64, ptr %p
  %m = and i64 %v, 256
  %r = icmp eq i64 %m, 0
  ret i1 %r
}

; CHECK-LABEL: {{^}}update_sets_the_flags:
; CHECK: {{(decq|addq \$-1,)}} (%rdi)
; CHECK-NOT: {{test|cmp}}
; CHECK: j{{n?e}}
define void @update_sets_the_flags(ptr %p) {
  %v = load i64, ptr %p
  %w = add i64 %v, -1
  store i64 %w, ptr %p
  %last = icmp eq i64 %w, 0
  br i1 %last, label %free, label %done
free:
  call void @other()
  br label %done
done:
  ret void
}

; CHECK-LABEL: {{^}}shared_immediate:
; CHECK: movl $305419896, %[[R:e..]]
; CHECK-NEXT: movl %[[R]], (%rdi)
; CHECK-NEXT: movl %[[R]], (%rsi)
define void @shared_immediate(ptr %p, ptr %q) minsize {
  store i32 305419896, ptr %p
  store i32 305419896, ptr %q
  ret void
}

; CHECK-LABEL: {{^}}one_pointer_in_two_spaces:
; CHECK: movl %gs:(%rdi), [[VALUE:%e..]]
; CHECK-NOT: %gs
; CHECK: ret
define void @one_pointer_in_two_spaces(i64 %at, i32 %x) {
  %from = inttoptr i64 %at to ptr addrspace(256)
  %to = inttoptr i64 %at to ptr
  %v = load i32, ptr addrspace(256) %from
  %r = sub i32 %v, %x
  store i32 %r, ptr %to
  ret void
}

; CHECK-LABEL: {{^}}high_space_is_flat:
; CHECK: movl (%rdi), %eax
define i32 @high_space_is_flat(ptr addrspace(300) %p) {
  %v = load i32, ptr addrspace(300) %p
  ret i32 %v
}
