; What each kind of instruction becomes in the graph, from text and from bitcode.
; RUN: %tessera -filetype=null -print-after=read -threads=1 %s 2>&1 | FileCheck %s
; RUN: llvm-as %s -o - | %tessera -filetype=null -print-after=read -threads=1 2>&1 | FileCheck %s

%pair = type { i8, [4 x i32] }
@table = global [3 x %pair] zeroinitializer

; CHECK-LABEL: addresses
; CHECK:      %0: ptr = index nsw %p0, %p1 * 20
; CHECK-NEXT: %1: ptr = offset nsw %0 +12
; CHECK-NEXT: %2: ptr = index %1, %p1 * 4
; CHECK-NEXT: %3: ptr = offset %2 +24
; CHECK-NEXT: store ptr offset(@table) +44, %3 align 8 volatile
; CHECK-NEXT: %5: <2 x ptr> = splat %3
; CHECK-NEXT: %6: <2 x ptr> = index %5, %p2 * 2
define <2 x ptr> @addresses(ptr %p, i32 %i, <2 x i64> %v) {
  %a = getelementptr inbounds %pair, ptr %p, i32 %i, i32 1, i32 2
  %b = getelementptr inbounds %pair, ptr %a, i32 1, i32 1, i32 %i
  %same = getelementptr %pair, ptr %b, i32 0, i32 0
  store volatile ptr getelementptr ([3 x %pair], ptr @table, i32 0, i32 2, i32 1), ptr %same
  %c = getelementptr i16, ptr %same, <2 x i64> %v
  ret <2 x ptr> %c
}

; CHECK-LABEL: control
; CHECK:      switch %p0 [i32 1: edge 1 weight 10] [i32 2: edge 0 weight 20] [i32 -3: edge 1 weight 30]
; CHECK-NEXT:   -> b2(i32 7) weight 25
; CHECK-NEXT:   -> b1(%p0) weight 40
; CHECK-NEXT: b1(%[[I:[0-9]+]]: i32):
; CHECK-NEXT:   %[[NEXT:[0-9]+]]: i32 = add nuw nsw %[[I]], i32 1
; CHECK:        -> b1(%[[NEXT]]) weight 2000
; CHECK-NEXT:   -> b2(%[[NEXT]]) weight 1
; CHECK:      b3:
; CHECK-NEXT:   unreachable
define i32 @control(i32 %n) {
entry:
  switch i32 %n, label %done [i32 1, label %loop  i32 2, label %done  i32 -3, label %loop], !prof !0
loop:
  %i = phi i32 [%n, %entry], [%next, %loop], [%n, %entry]
  %next = add nuw nsw i32 %i, 1
  %more = icmp samesign ult i32 %next, 9
  br i1 %more, label %loop, label %done, !prof !{!"branch_weights", !"expected", i32 2000, i32 1}
done:
  %r = phi i32 [7, %entry], [7, %entry], [%next, %loop], [%itself, %dead]
  ret i32 %r
dead:
  %itself = add i32 %itself, 1
  br label %done
}

; CHECK-LABEL: atomics
; CHECK:      %0: i32 = cmpxchg i32 1, i32 2, %p0 align 4 acq_rel
; CHECK-NEXT: %1: i1 = eq %0, i32 1
; CHECK-NEXT: %2: {i32, i1} = parts %0, %1
; CHECK-NEXT: atomic_other i64 5, %p0 umax align 8 volatile seq_cst singlethread
; CHECK-NEXT: load %p0 align 2 acquire
; CHECK-NEXT: fence {{.*}} release
define {i32, i1} @atomics(ptr %p) {
  %x = cmpxchg weak ptr %p, i32 1, i32 2 release acquire
  %y = atomicrmw volatile umax ptr %p, i64 5 syncscope("singlethread") seq_cst
  %z = load atomic i16, ptr %p acquire, align 2
  fence release
  ret {i32, i1} %x
}

; The intrinsics have no declarations.
; CHECK-LABEL: intrinsics
; CHECK:      b0:
; CHECK-NEXT: %0: i32 = ctlz_nonzero %p0
; CHECK-NEXT: %1: i32 = cttz %0
; CHECK-NEXT: %2: float = sqrt nnan nsz %p1
; CHECK-NEXT: %3: {i32, i1} = intrinsic @llvm.sadd.with.overflow.i32, %1, %p0
; CHECK-NEXT: intrinsic @llvm.read_register.i64, metadata "rsp"
; CHECK-NEXT: call @takes, i8 -1, i1 1 {{.*}}[0: signext] [1: zeroext]
define float @intrinsics(i32 %x, float %f) {
  %a = call i32 @llvm.ctlz.i32(i32 %x, i1 true)
  %b = call i32 @llvm.cttz.i32(i32 %a, i1 false)
  call void @llvm.assume(i1 true) ["cold"()]
  %c = call nnan nsz arcp float @llvm.sqrt.f32(float %f)
  %d = call {i32, i1} @llvm.sadd.with.overflow.i32(i32 %b, i32 %x)
  %e = call i64 @llvm.read_register.i64(metadata !1)
  %always = fcmp true float %c, %f
  call void @takes(i8 255, i1 zeroext %always)
  ret float %c
}
declare void @takes(i8 signext, i1)

; CHECK-LABEL: aggregates
; CHECK:      %0: [2 x i8] = extract_value {i16, [2 x i8]} parts(i16 1, [2 x i8] parts(i8 97, i8 98)) #1
; CHECK-NEXT: %1: [2 x i8] = insert_value %0, %p0 #0
; CHECK-NEXT: %2: {i16, [2 x i8]} = insert_value {{.*}}, %1 #1
; CHECK-NEXT: shuffle %p1, <2 x half> splat(half 0x3e00) lanes 3 -1 0
define {i16, [2 x i8]} @aggregates(i8 %x, <2 x half> %v) {
  %a = insertvalue {i16, [2 x i8]} {i16 1, [2 x i8] c"ab"}, i8 %x, 1, 0
  %b = shufflevector <2 x half> %v, <2 x half> splat (half 1.5), <3 x i32> <i32 3, i32 poison, i32 0>
  ret {i16, [2 x i8]} %a
}

!0 = !{!"branch_weights", i32 5, i32 10, i32 20, i32 30}
!1 = !{!"rsp"}
