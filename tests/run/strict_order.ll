; A constrained operation is done once for each call, in its place: it is not folded, shared, moved or dropped.
; thumb1 left out: its library always rounds to nearest

@one = global double 1.0
@three = global double 3.0
@nan = global double 0x7FF8000000000000
@never = global i1 false

define void @require(i1 %holds) {
  br i1 %holds, label %good, label %bad
good:
  ret void
bad:
  call void @abort()
  unreachable
}

; Also clears the flags.
define i1 @has_raised() strictfp {
  %flags = call i32 @fetestexcept(i32 -1) strictfp
  call i32 @feclearexcept(i32 %flags) strictfp
  %any = icmp ne i32 %flags, 0
  ret i1 %any
}

define void @require_raised(i1 %wanted) strictfp {
  %raised = call i1 @has_raised() strictfp
  %same = icmp eq i1 %raised, %wanted
  call void @require(i1 %same) strictfp
  ret void
}

define void @require_next(double %low, double %high) {
  %low.bits = bitcast double %low to i64
  %high.bits = bitcast double %high to i64
  %next = add i64 %low.bits, 1
  %is = icmp eq i64 %next, %high.bits
  call void @require(i1 %is)
  ret void
}

; No call lies between the two quotients, and both are used only later, in a block that seldom runs.
define void @not_shared_or_sunk(double %a, double %b, i1 %skips) strictfp {
  call void @llvm.set.rounding(i32 3) strictfp
  %low = call double @llvm.experimental.constrained.fdiv.f64(double %a, double %b, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  call void @llvm.set.rounding(i32 2) strictfp
  %high = call double @llvm.experimental.constrained.fdiv.f64(double %a, double %b, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  call void @llvm.set.rounding(i32 1) strictfp
  br i1 %skips, label %done, label %check, !prof !{!"branch_weights", i32 100, i32 1}
check:
  call void @require_next(double %low, double %high) strictfp
  br label %done
done:
  ret void
}

define void @not_folded() strictfp {
  call void @llvm.set.rounding(i32 3) strictfp
  %low = call double @llvm.experimental.constrained.sitofp.f64.i64(i64 9007199254740993, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %zero = call double @llvm.experimental.constrained.fsub.f64(double %low, double %low, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call void @llvm.set.rounding(i32 2) strictfp
  %high = call double @llvm.experimental.constrained.sitofp.f64.i64(i64 9007199254740993, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call void @llvm.set.rounding(i32 1) strictfp
  call void @require_next(double %low, double %high) strictfp
  %zero.bits = bitcast double %zero to i64
  %is_negative = icmp slt i64 %zero.bits, 0
  call void @require(i1 %is_negative) strictfp
  ret void
}

define void @not_dropped(double %a, double %b, double %nan) strictfp {
  call double @llvm.experimental.constrained.fdiv.f64(double %a, double %b, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call void @require_raised(i1 true) strictfp
  call i32 @llvm.experimental.constrained.fptosi.i32.f64(double 0.5, metadata !"fpexcept.strict") strictfp
  call void @require_raised(i1 true) strictfp
  %first = call i1 @llvm.experimental.constrained.fcmps.f64(double %a, double %nan, metadata !"olt", metadata !"fpexcept.strict") strictfp
  call void @require_raised(i1 true) strictfp
  ; A use of the first does not compare again.
  %chosen = select i1 %first, double %a, double %b
  store volatile double %chosen, ptr @three
  call void @require_raised(i1 false) strictfp
  ret void
}

define void @not_hoisted(double %a, double %b) strictfp {
entry:
  br label %loop
loop:
  %count = phi i32 [0, %entry], [%next, %latch]
  %divides = load volatile i1, ptr @never
  br i1 %divides, label %divide, label %latch
divide:
  %quotient = call double @llvm.experimental.constrained.fdiv.f64(double %a, double %b, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  br label %latch
latch:
  %value = phi double [%quotient, %divide], [%a, %loop]
  store volatile double %value, ptr @one
  %next = add i32 %count, 1
  %more = icmp ult i32 %next, 10
  br i1 %more, label %loop, label %done
done:
  call void @require_raised(i1 false) strictfp
  ret void
}

; The lanes that are poison lie over ones that would be inexact.
define void @no_unused_lanes(ptr %p) strictfp {
  store volatile <4 x float> <float 4.0, float 3.0, float 3.0, float 3.0>, ptr %p, align 4
  %all = load volatile <4 x float>, ptr %p, align 4
  %first = shufflevector <4 x float> %all, <4 x float> poison, <4 x i32> <i32 0, i32 poison, i32 poison, i32 poison>
  %root = call <4 x float> @llvm.experimental.constrained.sqrt.v4f32(<4 x float> %first, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  store volatile <4 x float> %root, ptr %p, align 4
  call void @require_raised(i1 false) strictfp
  ret void
}

define i32 @main() strictfp {
  %cell = alloca <4 x float>
  %one = load volatile double, ptr @one
  %three = load volatile double, ptr @three
  %nan = load volatile double, ptr @nan
  call void @not_shared_or_sunk(double %one, double %three, i1 false) strictfp
  call void @not_folded() strictfp
  call void @require_raised(i1 true) strictfp
  call void @not_dropped(double %one, double %three, double %nan) strictfp
  call void @not_hoisted(double %one, double %three) strictfp
  call void @no_unused_lanes(ptr %cell) strictfp
  ret i32 0
}

declare void @abort()
declare i32 @fetestexcept(i32)
declare i32 @feclearexcept(i32)
declare void @llvm.set.rounding(i32)
declare double @llvm.experimental.constrained.fsub.f64(double, double, metadata, metadata)
declare double @llvm.experimental.constrained.fdiv.f64(double, double, metadata, metadata)
declare <4 x float> @llvm.experimental.constrained.sqrt.v4f32(<4 x float>, metadata, metadata)
declare double @llvm.experimental.constrained.sitofp.f64.i64(i64, metadata, metadata)
declare i32 @llvm.experimental.constrained.fptosi.i32.f64(double, metadata)
declare i1 @llvm.experimental.constrained.fcmps.f64(double, double, metadata, metadata)
