; Which references are left to the linker, and what surrounds a function.
; RUN: %tessera -filetype=obj -relocation-model=pic %s -o %t.o
; RUN: llvm-readelf -r %t.o | FileCheck %s
; RUN: llvm-readelf -SW -p .comment %t.o | FileCheck %s --check-prefix=SECTIONS
; RUN: %tessera -filetype=obj -relocation-model=pic -function-sections %s -o - | llvm-readelf -r - \
; RUN:   | FileCheck %s --check-prefix=APART
target triple = "x86_64-unknown-linux-gnu"

@.str = private unnamed_addr constant [3 x i8] c"hi\00"

define internal void @local() noinline nounwind {
  ret void
}

define weak void @replaceable() nounwind {
  ret void
}

declare void @take(ptr, double)

; CHECK:      '.rela.text' {{.*}} contains 4 entries
; CHECK-DAG:  R_X86_64_PLT32 {{.*}} replaceable - 4
; CHECK-DAG:  R_X86_64_PC32 {{.*}} .L.str - 4
; CHECK-DAG:  R_X86_64_PC32 {{.*}} .LCP
; CHECK-DAG:  R_X86_64_PLT32 {{.*}} take - 4
; CHECK:      '.rela.eh_frame' {{.*}} contains 1 entries
; APART:      .text.local - 4
define void @caller() align 256 {
  call void @local()
  call void @replaceable()
  call void @take(ptr @.str, double 1.25)
  ret void
}

; SECTIONS:     .text PROGBITS {{.*}} AX 0 0 256
; SECTIONS-DAG: .rodata.cst8 PROGBITS {{.*}} 08 AM
; SECTIONS-DAG: .rodata.str1.1 PROGBITS {{.*}} 01 AMS
; SECTIONS-DAG: .note.GNU-stack PROGBITS {{.*}} 00 0 0 1
; SECTIONS:     an example producer
!llvm.ident = !{!0}
!0 = !{!"an example producer"}
