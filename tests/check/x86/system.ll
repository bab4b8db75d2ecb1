; RUN: %tessera -mtriple=x86_64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s --check-prefixes=CHECK,LONG
; RUN: %tessera -mtriple=i686-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s --check-prefixes=CHECK,SHORT

; CHECK-LABEL: {{^}}counter:
; CHECK: rdpmc
; LONG: shlq $32,
; LONG: {{orq|addq|leaq}}
; SHORT-NEXT: ret
define i64 @counter(i32 %n) {
  %count = call i64 @llvm.x86.rdpmc(i32 %n)
  ret i64 %count
}

; CHECK-LABEL: {{^}}processor:
; CHECK: rdtscp
; CHECK-NEXT: movl %ecx, %eax
define i32 @processor() {
  %both = call {i64, i32} @llvm.x86.rdtscp()
  %number = extractvalue {i64, i32} %both, 1
  ret i32 %number
}

; Each read is made, though none is used.
; CHECK-LABEL: {{^}}random:
; CHECK-COUNT-2: rdrand
define void @random() {
  call {i32, i32} @llvm.x86.rdrand.32()
  call {i32, i32} @llvm.x86.rdrand.32()
  ret void
}

; The accesses stay within the transaction.
; CHECK-LABEL: {{^}}transaction:
; CHECK: movl $1, (
; CHECK: movl $-1, %eax
; CHECK-NEXT: xbegin .+6
; CHECK: movl $2, (
; CHECK: xend
; CHECK: movl $3, (
define i32 @transaction(ptr %p) {
  store i32 1, ptr %p
  %status = call i32 @llvm.x86.xbegin()
  store i32 2, ptr %p
  call void @llvm.x86.xend()
  store i32 3, ptr %p
  ret i32 %status
}

; What clang made of <mmintrin.h> until version 20.
; CHECK-LABEL: {{^}}old_mmx:
; CHECK: paddsw {{.*}}%xmm
define void @old_mmx(ptr %p) "target-features"="+sse2" {
  %words = load <4 x i16>, ptr %p
  %a = bitcast <4 x i16> %words to x86_mmx
  %sum = call x86_mmx @llvm.x86.mmx.padds.w(x86_mmx %a, x86_mmx %a)
  store x86_mmx %sum, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}interrupts:
; CHECK: int $3
; CHECK: int $128
define void @interrupts() {
  call void @llvm.x86.int(i8 3)
  call void @llvm.x86.int(i8 -128)
  ret void
}
