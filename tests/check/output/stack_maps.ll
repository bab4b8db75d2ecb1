; The bytes that a runtime may patch, and the records, for a linker and for an assembler.
; RUN: %tessera -mtriple=x86_64-linux -filetype=obj %s -o %t.o && llvm-objdump -d %t.o | FileCheck %s --check-prefix=X86
; RUN: llvm-readobj --stackmap %t.o | FileCheck %s
; RUN: %tessera -mtriple=x86_64-w64-mingw32 -filetype=obj %s -o %t.o && llvm-readobj --stackmap %t.o | FileCheck %s
; RUN: %tessera -mtriple=aarch64-linux %s -o - | aarch64-linux-gnu-as -o %t.o
; RUN: llvm-readobj --stackmap %t.o | FileCheck %s
; RUN: %tessera -mtriple=aarch64-linux -filetype=obj %s -o - | llvm-objdump -d - | FileCheck %s --check-prefix=A64
; RUN: %tessera -mtriple=s390x-linux -filetype=obj %s -o - | llvm-objdump -d - | FileCheck %s --check-prefix=Z
; RUN: not %tessera -mtriple=armv7-linux-gnueabihf %s -o - 2>&1 | FileCheck %s --check-prefix=ARM
; RUN: sed 's/i32 20/i32 4/' %s | not %tessera -mtriple=x86_64-linux -o - 2>&1 | FileCheck %s --check-prefix=SHORT

; X86:      movabsq $0x123456789abc, %r11
; X86-NEXT: callq *%r11
; X86-NEXT: 0f 1f 80 00 00 00 00 nop
; A64:      mov x16, #0x123400000000
; A64-NEXT: movk x16, #0x5678, lsl #16
; A64-NEXT: movk x16, #0x9abc
; A64-NEXT: blr x16
; A64-NEXT: nop
; Z:        llilf %r1, 1450744508
; Z-NEXT:   iihf %r1, 4660
; Z-NEXT:   basr %r14, %r1
; ARM:      'far': stack maps, patch points and statepoints are not supported on this target
; SHORT:    'far': a patch point of 4 bytes cannot hold its call, which takes 13

; CHECK:      Version: 3
; CHECK:      Num Constants: 1
; CHECK-NEXT:   #1: 4294967296
; CHECK:      Record ID: 1,
; CHECK-NEXT:   4 locations:
; CHECK-NEXT:     #1: Constant 7, size: 8
; CHECK-NEXT:     #2: ConstantIndex #0 (4294967296), size: 8
; CHECK-NEXT:     #3: Indirect [R#{{6|31}} + {{.*}}], size: 2
; CHECK-NEXT:     #4: ConstantIndex #0 (4294967296), size: 8
define void @far(i16 %x) {
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 1, i32 20,
      ptr inttoptr (i64 20015998343868 to ptr), i32 0, i8 7, i64 4294967296, i16 %x, i64 4294967296)
  ret void
}

; CHECK:      Record ID: 2882400015,
; CHECK-NEXT:   4 locations:
; CHECK:          #3: Constant 1,
; CHECK-NEXT:     #4: Constant 9,
; CHECK:      Record ID: 12,
define i32 @gives_up(ptr %callee) {
  call void %callee() ["deopt"(i32 9)]
  %result = call i32 (...) @llvm.experimental.deoptimize.i32(i32 1) "statepoint-id"="12" ["deopt"()]
  ret i32 %result
}
