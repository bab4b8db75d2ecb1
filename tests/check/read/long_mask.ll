; A shuffle's mask may be wider than any other vector.
; RUN: %tessera -O0 %s -o - | FileCheck %s
; RUN: llvm-as %s -o - | %tessera | FileCheck %s

; CHECK: 4080(%rdi)
define void @fill(ptr %p, i8 %x) {
  %first = insertelement <4096 x i8> poison, i8 %x, i32 0
  %all = shufflevector <4096 x i8> %first, <4096 x i8> poison, <4096 x i32> zeroinitializer
  store <4096 x i8> %all, ptr %p
  ret void
}
