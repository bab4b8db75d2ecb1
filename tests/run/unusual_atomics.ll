; i686 flags: -mcpu=pentium4
; Atomics that C cannot spell: wide, misaligned, on floats, and with the newer operations.
; x86_64 flags: -mattr=+cx16
; x86_64 again with: -mattr=+cx16,+avx
; aarch64 again with: -mattr=+lse
; aarch64 again with: -mattr=+lse,+lse2
; aarch64 again with: -mattr=+outline-atomics
; s390x again with: -mcpu=z15
@cell = global [4 x i128] zeroinitializer, align 16
declare void @abort()

define void @require(i1 zeroext %holds) {
  br i1 %holds, label %fine, label %wrong
wrong:
  call void @abort()
  unreachable
fine:
  ret void
}

define void @wide(ptr %p) {
  store atomic i128 18446744073709551615, ptr %p seq_cst, align 16
  %old = atomicrmw add ptr %p, i128 2 seq_cst, align 16
  %missed = cmpxchg ptr %p, i128 1, i128 5 seq_cst seq_cst, align 16
  %hit = cmpxchg ptr %p, i128 18446744073709551617, i128 -3 acq_rel monotonic, align 16
  %last = load atomic i128, ptr %p acquire, align 16
  %seen = extractvalue {i128, i1} %missed, 0
  %missed.ok = extractvalue {i128, i1} %missed, 1
  %hit.ok = extractvalue {i128, i1} %hit, 1
  %a = icmp eq i128 %old, 18446744073709551615
  call void @require(i1 %a)
  %b = icmp eq i128 %seen, 18446744073709551617
  call void @require(i1 %b)
  %c = icmp ugt i1 %hit.ok, %missed.ok
  call void @require(i1 %c)
  %d = icmp eq i128 %last, -3
  call void @require(i1 %d)
  ret void
}

define void @misaligned(ptr %p) {
  store atomic i32 40, ptr %p seq_cst, align 1
  %old = atomicrmw or ptr %p, i32 2 release, align 1
  %new = load atomic i32, ptr %p monotonic, align 1
  %sum = add i32 %old, %new
  %a = icmp eq i32 %sum, 82
  call void @require(i1 %a)
  ret void
}

define void @floats(ptr %p) {
  store atomic half 1.5, ptr %p release, align 2
  atomicrmw fsub ptr %p, half 4.0 monotonic
  atomicrmw fmax ptr %p, half -3.0 monotonic
  %old = atomicrmw xchg ptr %p, half 8.0 monotonic
  atomicrmw fminimum ptr %p, half 6.0 monotonic
  %new = load atomic half, ptr %p unordered, align 2
  %product = fmul half %old, %new
  %a = fcmp oeq half %product, -15.0
  call void @require(i1 %a)
  ret void
}

define void @vectors(ptr %p) {
  store <2 x float> <float 1.0, float 2.0>, ptr %p
  atomicrmw fadd ptr %p, <2 x float> <float 0.5, float 3.0> seq_cst, align 8
  %new = load <2 x float>, ptr %p
  %product = call float @llvm.vector.reduce.fmul.v2f32(float 1.0, <2 x float> %new)
  %a = fcmp oeq float %product, 7.5
  call void @require(i1 %a)
  ret void
}

; 0, 5, 4, 0, 1, 1, 0
define void @wrapping(ptr %p) {
  store i8 0, ptr %p
  atomicrmw udec_wrap ptr %p, i8 5 monotonic
  %five = atomicrmw udec_wrap ptr %p, i8 5 monotonic
  %four = atomicrmw uinc_wrap ptr %p, i8 4 monotonic
  atomicrmw uinc_wrap ptr %p, i8 4 monotonic
  atomicrmw usub_cond ptr %p, i8 2 monotonic
  %one = atomicrmw usub_sat ptr %p, i8 2 monotonic
  %zero = load i8, ptr %p
  %twenty = mul i8 %five, %four
  %more = add i8 %twenty, %one
  %all = add i8 %more, %zero
  %a = icmp eq i8 %all, 21
  call void @require(i1 %a)
  ret void
}

define i32 @main() {
  call void @wide(ptr @cell)
  call void @misaligned(ptr getelementptr (i8, ptr @cell, i32 31))
  call void @floats(ptr @cell)
  call void @vectors(ptr @cell)
  call void @wrapping(ptr @cell)
  ret i32 0
}
