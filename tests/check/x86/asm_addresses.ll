; A global stays a name in the operands of inline assembly, however many other uses it has.
; RUN: %tessera -mtriple=i686-linux-gnu %s -o - | FileCheck %s
; RUN: %tessera -mtriple=i686-linux-gnu -O0 %s -o - | FileCheck %s

@first = dso_local global [4 x i32] zeroinitializer

; CHECK: # first first+8 first %ss:(%e{{..}})
define ptr @f(ptr addrspace(258) %p) {
  %third = getelementptr i32, ptr @first, i32 2
  store volatile i32 1, ptr %third
  call void asm sideeffect "# $0 $1 ${2:P} $3", "*m,*m,p,*m"(ptr elementtype(i32) @first, ptr elementtype(i32) %third,
                                                            ptr @first, ptr addrspace(258) elementtype(i32) %p)
  ret ptr @first
}
