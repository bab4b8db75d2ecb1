; Each name gives the instruction that llc makes for it.
; RUN: %tessera -mtriple=armv7ve-linux-gnueabihf -filetype=obj %s -o %t.o
; RUN: llvm-objdump -d --mattr=+virtualization %t.o | FileCheck %s
; RUN: llc -mtriple=armv7ve-linux-gnueabihf -filetype=obj %s -o %t.o
; RUN: llvm-objdump -d --mattr=+virtualization %t.o | FileCheck %s
; RUN: %tessera -mtriple=thumbv7ve-linux-gnueabihf -filetype=obj %s -o %t.o
; RUN: llvm-objdump -d --mattr=+virtualization %t.o | FileCheck %s

; CHECK: mrs {{.*}}, spsr
; CHECK: msr SPSR_fc,
; CHECK: msr CPSR_xc,
; CHECK: msr APSR_nzcvqg,
; CHECK: mrs {{.*}}, lr_irq
; CHECK: msr SPSR_hyp,
; CHECK: vmrs {{.*}}, mvfr0
; CHECK: vmsr fpexc,
; CHECK: mrc p15, #0x4, {{.*}}, c12, c1, #0x5
; CHECK: mrrc p15, #0x1, {{.*}}, c14
; CHECK: mcrr p15, #0x2, {{.*}}, c14
; CHECK: mcr p14, #0x0, {{.*}}, c7, c5, #0x4
define void @named() {
  %status = call i32 @llvm.read_volatile_register.i32(metadata !{!"spsr"})
  call void @llvm.write_register.i32(metadata !{!"spsr_cf"}, i32 %status)
  call void @llvm.write_register.i32(metadata !{!"CPSR_cx"}, i32 %status)
  call void @llvm.write_register.i32(metadata !{!"apsr_nzcvqg"}, i32 %status)
  %banked = call i32 @llvm.read_volatile_register.i32(metadata !{!"lr_irq"})
  call void @llvm.write_register.i32(metadata !{!"spsr_hyp"}, i32 %banked)
  %unit = call i32 @llvm.read_volatile_register.i32(metadata !{!"mvfr0"})
  call void @llvm.write_register.i32(metadata !{!"fpexc"}, i32 %unit)
  %word = call i32 @llvm.read_volatile_register.i32(metadata !{!"cp15:4:c12:c1:5"})
  %pair = call i64 @llvm.read_volatile_register.i64(metadata !{!"cp15:1:c14"})
  call void @llvm.write_register.i64(metadata !{!"cp15:2:c14"}, i64 %pair)
  call void @llvm.arm.mcr(i32 14, i32 0, i32 %word, i32 7, i32 5, i32 4)
  ret void
}
