; LLVM 14's typed pointers are all `ptr`, and casts between them vanish.
; RUN: %tessera -filetype=null -print-after=read %s 2>&1 | FileCheck %s
; RUN: llvm-as-14 %s -o - | %tessera -filetype=null -print-after=read 2>&1 | FileCheck %s

; Each of these mentions the other by value, but under a pointer.
%node = type { { %list }*, void (%node)*, i32 }
%list = type { %node, i8 addrspace(256)* }
@head = global %node zeroinitializer

; CHECK:      %0: ptr = offset %p0 +24
; CHECK-NEXT: %1: ptr addrspace(256) = load %0 align 8
; CHECK-NEXT: %2: i8 = load %1 align 1 addrspace(256)
; CHECK-NEXT: call @sink, @head, %2
define void @f(%list* %l) {
  %field = getelementptr %list, %list* %l, i64 0, i32 1
  %p = load i8 addrspace(256)*, i8 addrspace(256)** %field
  %c = load i8, i8 addrspace(256)* %p
  %raw = bitcast %node* @head to i8*
  call void bitcast (void ()* @sink to void (i8*, i8)*)(i8* %raw, i8 %c)
  ret void
}
declare void @sink()
