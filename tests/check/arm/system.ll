; RUN: for mode in armv8 thumbv8; do \
; RUN:   %tessera -mtriple=$mode-linux-gnueabihf -verify-machineinstrs -filetype=obj %s -o %t.o && \
; RUN:   llvm-objdump -d --no-show-raw-insn %t.o | FileCheck %s || exit 1; done

; CHECK-LABEL: <hints>:
; CHECK: sevl
; CHECK: csdb
; CHECK: dbg #0x3
; CHECK: udf #0x7
define void @hints() {
  call void @llvm.arm.hint(i32 5)
  call void @llvm.arm.hint(i32 20)
  call void @llvm.arm.dbg(i32 3)
  call void @llvm.arm.undefined(i32 7)
  ret void
}

; CHECK-LABEL: <profiled>:
; CHECK: {{push|str}} {{.?}}r0
; CHECK-NEXT: bl
define void @profiled() "instrument-function-entry-inlined"="llvm.arm.gnu.eabi.mcount" {
  ret void
}

; The constant cannot wait for the end of the function.
; CHECK-LABEL: <far>:
; CHECK: vldr
; CHECK: .word 0x3ff3c083
; CHECK: bx lr
define void @far(ptr %p) {
  %x = load volatile double, ptr %p
  %y = fmul double %x, 1.2345
  store volatile double %y, ptr %p
  call i32 @llvm.arm.space(i32 5000, i32 undef)
  ret void
}
