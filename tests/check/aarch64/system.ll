; RUN: %tessera -mtriple=aarch64-linux-gnu -verify-machineinstrs -filetype=obj %s -o %t.o
; RUN: llvm-objdump -d --no-show-raw-insn --mattr=+all %t.o | FileCheck %s
; RUN: %tessera -mtriple=aarch64-linux-gnu %s -o - | aarch64-linux-gnu-as -o %t.text.o
; RUN: llvm-objdump -d --no-show-raw-insn --mattr=+all %t.text.o | FileCheck %s

; CHECK-LABEL: <registers>:
; CHECK: mrs [[FLAGS:x[0-9]+]], DAIF
; CHECK: msr DAIFSet, #0x2
; CHECK: msr TTBR0_EL1, [[FLAGS]]
; CHECK: mrs {{x[0-9]+}}, CNTVCT_EL0
; CHECK: mrs {{x[0-9]+}}, S3_1_C15_C2_0
; CHECK: adr
; CHECK: mov x18,
; CHECK: mrs {{x[0-9]+}}, FPCR
; CHECK: msr FPSR,
define void @registers() {
  %flags = call i64 @llvm.read_register.i64(metadata !{!"daif"})
  call void @llvm.write_register.i64(metadata !{!"DAIFSet"}, i64 2)
  call void @llvm.write_register.i64(metadata !{!"ttbr0_el1"}, i64 %flags)
  call i64 @llvm.read_register.i64(metadata !{!"3:3:14:0:2"})
  call i64 @llvm.read_register.i64(metadata !{!"S3_1_C15_C2_0"})
  %pc = call i64 @llvm.read_register.i64(metadata !{!"pc"})
  call void @llvm.write_register.i64(metadata !{!"x18\00"}, i64 %pc)
  %control = call i64 @llvm.aarch64.get.fpcr()
  call void @llvm.aarch64.set.fpsr(i64 %control)
  ret void
}

; CHECK-LABEL: <hints>:
; CHECK: prfm pstl3strm, [x0]
; CHECK: prfm plil2keep, [x0]
; CHECK: rprfm pstkeep, x1, [x0]
; CHECK: clrex
; CHECK: hlt #0x10
; CHECK: brk #0xf003
define void @hints(ptr %p, i64 %range) {
  call void @llvm.aarch64.prefetch(ptr %p, i32 1, i32 2, i32 1, i32 1)
  call void @llvm.aarch64.prefetch(ptr %p, i32 0, i32 1, i32 0, i32 0)
  call void @llvm.aarch64.range.prefetch(ptr %p, i32 1, i32 0, i64 %range)
  call void @llvm.aarch64.clrex()
  call void @llvm.aarch64.hlt(i32 16)
  call void @llvm.aarch64.break(i32 61443)
  ret void
}

; CHECK-LABEL: <guarded_stack>:
; CHECK: chkfeat x16
; CHECK: gcspopm
; CHECK: gcsss1
; CHECK: gcsss2
define ptr @guarded_stack(ptr %p, i64 %n) {
  %lacking = call i64 @llvm.aarch64.chkfeat(i64 %n)
  call i64 @llvm.aarch64.gcspopm(i64 %lacking)
  %old = call ptr @llvm.aarch64.gcsss(ptr %p)
  ret ptr %old
}

; CHECK-LABEL: <whole_line>:
; CHECK: ld64b x8, [x0]
; CHECK: st64bv {{x[0-9]+}}, x8, [x0]
define i64 @whole_line(ptr %p) {
  %line = call {i64, i64, i64, i64, i64, i64, i64, i64} @llvm.aarch64.ld64b(ptr %p)
  %w = extractvalue {i64, i64, i64, i64, i64, i64, i64, i64} %line, 7
  %status = call i64 @llvm.aarch64.st64bv(ptr %p, i64 %w, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7)
  ret i64 %status
}

; A test of one bit reaches only 32 KiB.
; CHECK-LABEL: <far>:
; CHECK: tb{{n?}}z
; CHECK-NEXT: b {{.*}} <far+0x9c{{..}}>
define void @far(i1 %c, ptr %p) {
  br i1 %c, label %long, label %done, !prof !{!"branch_weights", i32 99, i32 1}
long:
  call i64 @llvm.aarch64.space(i32 40000, i64 undef)
  br label %done
done:
  store volatile i32 0, ptr %p
  ret void
}
