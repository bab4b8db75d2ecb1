; From ARMv8, a sequential load waits for the releasing stores that other compilers make.
; RUN: %tessera -mtriple=armv7-linux-gnueabihf %s -o - | FileCheck %s --check-prefixes=CHECK,V7
; RUN: %tessera -mtriple=armv8a-linux-gnueabihf %s -o - | FileCheck %s --check-prefixes=CHECK,V8,PAIR
; RUN: %tessera -mtriple=thumbv8m.main-none-eabi %s -o - | FileCheck %s --check-prefixes=CHECK,V8M
; RUN: %tessera -mtriple=thumbv8a-linux-gnueabihf %s -o - | arm-linux-gnueabihf-as -o %t.o

; CHECK-LABEL: {{^}}word:
; V7-NOT: dmb
; V8M: dmb
; V7: ldr r0
; V8M-NEXT: ldr r0
; V7-NEXT: dmb
; V8M-NEXT: dmb
; V8: lda r0
; CHECK-NEXT: bx lr
define i32 @word(ptr %p) {
  %r = load atomic i32, ptr %p seq_cst, align 4
  ret i32 %r
}

; CHECK-LABEL: {{^}}pair:
; PAIR: dmb
; PAIR-NEXT: ldrexd
; PAIR-NEXT: dmb
define i64 @pair(ptr %p) {
  %r = load atomic i64, ptr %p seq_cst, align 8
  ret i64 %r
}

; CHECK-LABEL: {{^}}within_one_thread:
; CHECK-NOT: {{dmb|lda|stl}}
; CHECK: bx lr
define i32 @within_one_thread(ptr %p) {
  store atomic i32 1, ptr %p syncscope("singlethread") seq_cst, align 4
  %r = atomicrmw add ptr %p, i32 1 syncscope("singlethread") seq_cst
  ret i32 %r
}
