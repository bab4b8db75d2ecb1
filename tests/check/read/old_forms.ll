; What LLVM still reads, though it no longer writes it so.
; RUN: %tessera -filetype=null -print-after=module %s 2>&1 | FileCheck %s --check-prefix=DATA
; RUN: %tessera %s -o - | FileCheck %s
; RUN: %tessera -optimize -verify-machineinstrs %s -o - | FileCheck %s
; RUN: %tessera -mtriple=aarch64 -mattr=+strict-align %s -o - | FileCheck %s --check-prefix=ALIGNED

; DATA: @lanes: {{.*}} = "\01\FF"{{$}}
@lanes = global <2x i8> <i8 1, i8-1>
; DATA: @signed: {{.*}} = "\00\00\00@\80?\A0\BF"{{$}}
@signed = global <{float, [u0x2 x bfloat]}> <{float +2.0e+00, [2 x bfloat] [bfloat 0xR3F80, bfloat -1.25]}>

define internal i32 @""() noinline {
  ret i32 7
}
@first = global ptr @0

; CHECK-LABEL: zeros:
; CHECK: $32, %eax
define i32 @zeros() {
  %count = call i32 @llvm.cttz.i32(i32 0)
  ret i32 %count
}

; CHECK-LABEL: size:
; CHECK: $-1, %rax
define i64 @size(ptr %p) {
  %size = call i64 @llvm.objectsize.i64(ptr %p, i1 false)
  ret i64 %size
}

; ALIGNED-LABEL: copy:
; ALIGNED: ldr x
; ALIGNED-NEXT: str x
; ALIGNED-NEXT: ret
define void @copy(ptr %to, ptr %from) nounwind {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 8, i32 8, i1 false)
  ret void
}

; CHECK-LABEL: never_lands:
; CHECK-NOT: .cfi_personality
; CHECK: call{{.*}}other
define void @never_lands() personality ptr null {
  invoke void @other() to label %done unwind label %pad
pad:
  %caught = landingpad {ptr, i32} catch ptr null
  call void @other()
  br label %done
done:
  ret void
}

; CHECK-LABEL: guarded:
; CHECK: __stack_chk_fail
define i1 @guarded(ptr %guard) sspreq {
  %slot = alloca ptr
  call void @llvm.stackprotector(ptr %guard, ptr %slot)
  %is_member = call i1 @llvm.type.test(ptr %guard, metadata !"any")
  ret i1 %is_member
}

declare void @other()
