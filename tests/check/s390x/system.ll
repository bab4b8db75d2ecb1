; RUN: %tessera -mtriple=s390x-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

; CHECK-LABEL: {{^}}swap_control:
; CHECK: efpc
; CHECK: sfpc %r2
define i32 @swap_control(i32 %new) {
  %old = call i32 @llvm.s390.efpc()
  call void @llvm.s390.sfpc(i32 %new)
  ret i32 %old
}
