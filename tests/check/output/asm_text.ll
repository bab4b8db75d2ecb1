; How the operands of inline assembly are spelled.
; RUN: %tessera %s -o - | FileCheck %s
target triple = "x86_64-unknown-linux-gnu"

@array = dso_local global [4 x i64] zeroinitializer

; CHECK-LABEL: registers:
; CHECK: # %ecx %cl %ch %cx %ecx %rcx rcx (%r9) *%r9 %r9b %xmm3 %ymm3 %zmm3
define void @registers(i32 %a, ptr %b, double %c) {
  call void asm sideeffect "# $0 ${0:b} ${0:h} ${0:w} ${0:k} ${0:q} ${0:V} ${1:a} ${1:A} ${1:b} ${2} ${2:t} ${2:g}",
    "{cx},{r9},{xmm3}"(i32 %a, ptr %b, double %c)
  ret void
}

; CHECK-LABEL: constants:
; CHECK: # $5 5 -5 $array+8 array+8 array+8(%rip) $ # .L
define void @constants() {
  call void asm sideeffect "# $0 ${0:c} ${0:n} $1 ${1:P} ${1:a} $$ ${:comment} ${:private}",
    "i,i"(i32 5, ptr getelementptr (i8, ptr @array, i64 8))
  ret void
}

; CHECK-LABEL: memory:
; CHECK:      # (%rdi) 8(%rdi) att
; CHECK:      .intel_syntax noprefix; # [rdi+0] rdi 3 intel
; CHECK-NEXT: .att_syntax
define void @memory(ptr %p) {
  call void asm sideeffect "# $0 ${0:H} $(att$|intel$)", "*m"(ptr elementtype(i64) %p)
  call void asm sideeffect inteldialect "# $0 $1 $2 $(att$|intel$)", "*m,{di},i"(ptr elementtype(i64) %p, ptr %p, i32 3)
  ret void
}

; CHECK-LABEL: unique:
; CHECK:     # [[FIRST:[0-9]+]] [[FIRST]]!
; CHECK-NOT: # [[FIRST]]!
define void @unique() {
  call void asm sideeffect "# ${:uid} ${:uid}!", ""()
  call void asm sideeffect "# ${:uid}!", ""()
  ret void
}
