; RUN: %tessera -filetype=obj %s -o %t.o
; RUN: llvm-readelf -x objc_imageinfo %t.o | FileCheck %s
; RUN: %tessera %s -o - | as -o %t.o
; RUN: llvm-readelf -x objc_imageinfo %t.o | FileCheck %s

; CHECK: 03000000 42070005
!llvm.module.flags = !{!0, !1, !2, !3, !4, !5}
!0 = !{i32 1, !"Objective-C Image Info Section", !"objc_imageinfo"}
!1 = !{i32 1, !"Objective-C Image Info Version", i32 3}
!2 = !{i32 1, !"Objective-C Garbage Collection", i8 2}
!3 = !{i32 1, !"Objective-C Class Properties", i32 64}
!4 = !{i32 1, !"Swift ABI Version", i32 7}
!5 = !{i32 1, !"Swift Major Version", i8 5}
