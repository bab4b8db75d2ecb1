; llvm.vp.*: a lane that the mask or the length leaves out does not trap.
@a = global <4 x i32> <i32 -12, i32 5, i32 21, i32 9>
@b = global <4 x i32> <i32 4, i32 0, i32 7, i32 0>
@mask = global <4 x i32> <i32 1, i32 0, i32 1, i32 1>
@length = global i32 3

declare void @abort()
define void @check(i1 %holds) {
  br i1 %holds, label %good, label %bad
bad:
  call void @abort()
  unreachable
good:
  ret void
}

define i32 @main() {
  %a = load volatile <4 x i32>, ptr @a
  %b = load volatile <4 x i32>, ptr @b
  %lanes = load volatile <4 x i32>, ptr @mask
  %mask = trunc <4 x i32> %lanes to <4 x i1>
  %n = load volatile i32, ptr @length
  %quotient = call <4 x i32> @llvm.vp.sdiv.v4i32(<4 x i32> %a, <4 x i32> %b, <4 x i1> %mask, i32 %n)
  %size = call <4 x i32> @llvm.vp.abs.v4i32(<4 x i32> %quotient, i1 false, <4 x i1> %mask, i32 %n)
  %real = call <4 x float> @llvm.vp.sitofp.v4f32.v4i32(<4 x i32> %size, <4 x i1> %mask, i32 %n)
  %square = call <4 x float> @llvm.vp.fmul.v4f32(<4 x float> %real, <4 x float> %real, <4 x i1> %mask, i32 %n)
  %whole = call <4 x i32> @llvm.vp.fptosi.v4i32.v4f32(<4 x float> %square, <4 x i1> %mask, i32 %n)
  %sum = call <4 x i32> @llvm.vp.sadd.sat.v4i32(<4 x i32> %whole, <4 x i32> %b, <4 x i1> %mask, i32 %n)
  %merged = call <4 x i32> @llvm.vp.merge.v4i32(<4 x i1> %mask, <4 x i32> %sum, <4 x i32> %a, i32 %n)
  %same0 = icmp eq <4 x i32> %merged, <i32 13, i32 5, i32 16, i32 9>
  %all0 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %same0)
  call void @check(i1 %all0)

  ret i32 0
}
