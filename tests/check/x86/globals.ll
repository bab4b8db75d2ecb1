; RUN: %tessera -relocation-model=static %s -o - | FileCheck %s --check-prefixes=CHECK,STATIC,PROGRAM
; RUN: %tessera -relocation-model=pic %s -o - | FileCheck %s --check-prefixes=CHECK,PIC

target triple = "x86_64-linux-gnu"

@near = internal global [8 x i32] zeroinitializer
@far = external global [8 x i32]
@weak = extern_weak hidden global i32
@own = internal thread_local global i32 0
@foreign = external thread_local global i32

; CHECK-LABEL: indexed:
; STATIC: movl near(,%rdi,4), %eax
; PIC: leaq near(%rip)
define i32 @indexed(i64 %i) {
  %at = getelementptr i32, ptr @near, i64 %i
  %value = load i32, ptr %at
  ret i32 %value
}

; CHECK-LABEL: through_table:
; CHECK: movq far@GOTPCREL(%rip), [[BASE:%r..]]
; CHECK-NEXT: movl 8([[BASE]]), %eax
define i32 @through_table() {
  %value = load i32, ptr getelementptr (i32, ptr @far, i64 2)
  ret i32 %value
}

; CHECK-LABEL: distant_offset:
; CHECK-NOT: near+
; CHECK: 2000000000
define ptr @distant_offset() {
  ret ptr getelementptr (i8, ptr @near, i64 2000000000)
}

; CHECK-LABEL: may_be_null:
; PIC: weak@GOTPCREL(%rip)
define ptr @may_be_null() {
  ret ptr @weak
}

; CHECK-LABEL: own_thread_local:
; PROGRAM: movl %fs:own@TPOFF, %eax
; PIC: leaq own@TLSLD(%rip), %rdi
; PIC-NEXT: callq __tls_get_addr@PLT
; PIC: own@DTPOFF(%rax)
define i32 @own_thread_local() {
  %value = load i32, ptr @own
  ret i32 %value
}

; CHECK-LABEL: foreign_thread_local:
; PROGRAM: movq foreign@GOTTPOFF(%rip), [[OFFSET:%r..]]
; PROGRAM-NEXT: movl %fs:([[OFFSET]]), %eax
; PIC: leaq foreign@TLSGD(%rip), %rdi
define i32 @foreign_thread_local() {
  %value = load i32, ptr @foreign
  ret i32 %value
}

; CHECK-LABEL: callees:
; CHECK: callq lazy@PLT
; CHECK: callq *eager@GOTPCREL(%rip)
; CHECK: callq *16(%r
; CHECK: jmpq *eager@GOTPCREL(%rip)
define void @callees(ptr %table) {
  call void @lazy()
  call void @eager()
  %at = getelementptr ptr, ptr %table, i64 2
  %callee = load ptr, ptr %at
  call void %callee()
  tail call void @eager()
  ret void
}

declare void @lazy()
declare void @eager() nonlazybind
