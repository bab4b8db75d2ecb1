; RUN: %tessera -verify-machineinstrs %s -o - | FileCheck %s
; RUN: %tessera -filetype=obj %s -o - | llvm-objdump -d --mattr=+zicond - | FileCheck %s --check-prefix=BYTES
target triple = "riscv64-unknown-linux-gnu"

; A word stays extended round a loop, through logic and a selection.
; CHECK-LABEL: {{^}}stays_extended:
; CHECK-NOT: sext.w
; CHECK: ret
define signext i32 @stays_extended(ptr %p, i32 signext %first, i32 signext %limit) {
entry:
  br label %loop
loop:
  %x = phi i32 [ %first, %entry ], [ %next, %loop ]
  %loaded = load volatile i32, ptr %p
  %mixed = xor i32 %x, %loaded
  %is_odd = icmp ult i32 %loaded, 9
  %next = select i1 %is_odd, i32 %mixed, i32 %x
  %goes_on = icmp slt i32 %next, %limit
  br i1 %goes_on, label %loop, label %done
done:
  ret i32 %next
}

; One value that is not spoils it, however late in the loop it comes.
; CHECK-LABEL: {{^}}spoiled:
; CHECK: sext.w
; CHECK: b{{lt|ge}}
define void @spoiled(ptr %p, i32 signext %first, i32 signext %limit) {
entry:
  br label %loop
loop:
  %x = phi i32 [ %first, %entry ], [ %next, %body ]
  %goes_on = icmp slt i32 %x, %limit
  br i1 %goes_on, label %body, label %done
body:
  %wide = load volatile i64, ptr %p
  %low = trunc i64 %wide to i32
  %next = xor i32 %x, %low
  br label %loop
done:
  ret void
}

; CHECK-LABEL: {{^}}born_extended:
; CHECK-NOT: sext.w
; CHECK: ret
define void @born_extended(ptr %p, i32 signext %x, float %real) {
  %updated = atomicrmw add ptr %p, i32 %x monotonic
  %pair = cmpxchg ptr %p, i32 %updated, i32 0 monotonic monotonic
  %found = extractvalue { i32, i1 } %pair, 0
  %rounded = fptoui float %real to i32
  %bits = bitcast float %real to i32
  call void @take(i32 signext %found, i32 signext %rounded, i32 signext %bits)
  ret void
}
declare void @take(i32 signext, i32 signext, i32 signext)

; The same instructions on 64 bits promise nothing about the low word.
; CHECK-LABEL: {{^}}born_wide:
; CHECK-COUNT-3: sext.w
define void @born_wide(ptr %p, double %real) {
  %updated = atomicrmw add ptr %p, i64 1 monotonic
  %rounded = fptosi double %real to i64
  %bits = bitcast double %real to i64
  %a = trunc i64 %updated to i32
  %b = trunc i64 %rounded to i32
  %c = trunc i64 %bits to i32
  call void @take(i32 signext %a, i32 signext %b, i32 signext %c)
  ret void
}

; CHECK-LABEL: {{^}}rounded_in_line:
; CHECK: fcvt.l.d {{.*}}, rdn
; CHECK-NOT: floor
; CHECK: ret
define double @rounded_in_line(double %x) {
  %r = call double @llvm.floor.f64(double %x)
  ret double %r
}

; CHECK-LABEL: {{^}}byte_in_word:
; CHECK-NOT: lbu
; CHECK: lw
; CHECK: lr.w
define void @byte_in_word(ptr %p) {
  %old = atomicrmw add ptr %p, i8 1 monotonic
  ret void
}

; BYTES-LABEL: <intrinsics>:
; BYTES: 0100000f
; BYTES: 28755513
define i32 @intrinsics(i32 %x) "target-features"="+zbb,+zihintpause" {
  call void @llvm.riscv.pause()
  %r = call i32 @llvm.riscv.orc.b.i32(i32 %x)
  ret i32 %r
}

; CHECK-LABEL: {{^}}nothing_promised:
; CHECK: sext.w a0, a0
define signext i32 @nothing_promised(i32 %x) {
  ret i32 %x
}

; CHECK-LABEL: {{^}}extended_by_zeros:
; CHECK: sext.w a0, a0
define signext i32 @extended_by_zeros(i32 zeroext %x) {
  ret i32 %x
}

; The runtime library takes even an unsigned int with its top bit extended.
; CHECK-LABEL: {{^}}unsigned_argument:
; CHECK-NOT: srli
; CHECK: sext.w a0, a0
; CHECK: __floatunsitf
define fp128 @unsigned_argument(i32 %x) {
  %r = uitofp i32 %x to fp128
  ret fp128 %r
}

; CHECK-LABEL: {{^}}boolean_result:
; CHECK: call ask
; CHECK-NEXT: {{^\.L|beq|bne}}
; CHECK-NOT: andi
; CHECK: ret
declare zeroext i1 @ask()
define void @boolean_result(ptr %p) {
  %yes = call zeroext i1 @ask()
  br i1 %yes, label %store, label %done
store:
  store i8 0, ptr %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: {{^}}scaled:
; CHECK: sh2add.uw a0, a1, a0
define ptr @scaled(ptr %p, i32 %i) "target-features"="+zba" {
  %wide = zext i32 %i to i64
  %r = getelementptr i32, ptr %p, i64 %wide
  ret ptr %r
}

; CHECK-LABEL: {{^}}one_bit:
; CHECK: bseti a0, a0, 40
define i64 @one_bit(i64 %x) "target-features"="+zbs" {
  %r = or i64 %x, 1099511627776
  ret i64 %r
}

; BYTES-LABEL: <no_branch>:
; BYTES-DAG: czero.eqz {{a[0-9]}}, a1, a0
; BYTES-DAG: czero.nez {{a[0-9]}}, a2, a0
; BYTES: or a0,
define i64 @no_branch(i64 %c, i64 %a, i64 %b) "target-features"="+zicond" {
  %yes = icmp ne i64 %c, 0
  %r = select i1 %yes, i64 %a, i64 %b
  ret i64 %r
}

; BYTES-LABEL: <uncompressed>:
; BYTES-NEXT: 00b50533 add a0, a0, a1
; BYTES-NEXT: 00008067 ret
define i64 @uncompressed(i64 %a, i64 %b) "target-features"="-c" {
  %r = add i64 %a, %b
  ret i64 %r
}
