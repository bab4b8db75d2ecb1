; Vectors of bfloat are computed on whole, and round as scalars do.
@a = global <4 x bfloat> <bfloat 256.0, bfloat 256.0, bfloat -1.5, bfloat 0xR0001>
@b = global <4 x bfloat> <bfloat 1.0, bfloat 3.0, bfloat 0xR3F81, bfloat 0xR0001>
@integers = global <4 x i32> <i32 1077936129, i32 -1077936129, i32 1077936128, i32 0>
@doubles = global <4 x double> <double 0x3FF0100000000001, double 0x3FF0100000000000, double 1.0e300, double -0.0>
@shared = global bfloat 256.0

declare void @abort()
define void @check(i1 %holds) {
  br i1 %holds, label %good, label %bad
bad:
  call void @abort()
  unreachable
good:
  ret void
}

define <4 x bfloat> @add(bfloat %unused, <4 x bfloat> %a, <4 x bfloat> %b) noinline {
  %sum = fadd <4 x bfloat> %a, %b
  ret <4 x bfloat> %sum
}

define i32 @main() {
  %a = load volatile <4 x bfloat>, ptr @a
  %b = load volatile <4 x bfloat>, ptr @b
  %sum = call <4 x bfloat> @add(bfloat 1.0, <4 x bfloat> %a, <4 x bfloat> %b)
  %sum.bits = bitcast <4 x bfloat> %sum to <4 x i16>
  %same0 = icmp eq <4 x i16> %sum.bits, <i16 u0x4380, i16 u0x4382, i16 u0xBEFC, i16 u0x0002>
  %all0 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %same0)
  call void @check(i1 %all0)

  %fused = call <4 x bfloat> @llvm.fma.v4bf16(<4 x bfloat> %a, <4 x bfloat> %b, <4 x bfloat> splat (bfloat 0xR0080))
  %fused.bits = bitcast <4 x bfloat> %fused to <4 x i16>
  %same1 = icmp eq <4 x i16> %fused.bits, <i16 u0x4380, i16 u0x4440, i16 u0xBFC1, i16 u0x0080>
  %all1 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %same1)
  call void @check(i1 %all1)

  %less = fcmp olt <4 x bfloat> %a, %b
  %minus = fneg <4 x bfloat> %a
  %chosen = select <4 x i1> %less, <4 x bfloat> %minus, <4 x bfloat> %b
  %chosen.bits = bitcast <4 x bfloat> %chosen to <4 x i16>
  %same2 = icmp eq <4 x i16> %chosen.bits, <i16 u0x3F80, i16 u0x4040, i16 u0x3FC0, i16 u0x0001>
  %all2 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %same2)
  call void @check(i1 %all2)

  %whole = fptosi <4 x bfloat> %a to <4 x i32>
  %same3 = icmp eq <4 x i32> %whole, <i32 256, i32 256, i32 -1, i32 0>
  %all3 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %same3)
  call void @check(i1 %all3)

  %integers = load volatile <4 x i32>, ptr @integers
  %converted = sitofp <4 x i32> %integers to <4 x bfloat>
  %converted.bits = bitcast <4 x bfloat> %converted to <4 x i16>
  %same4 = icmp eq <4 x i16> %converted.bits, <i16 u0x4E81, i16 u0xCE81, i16 u0x4E80, i16 u0x0000>
  %all4 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %same4)
  call void @check(i1 %all4)

  %doubles = load volatile <4 x double>, ptr @doubles
  %narrow = fptrunc <4 x double> %doubles to <4 x bfloat>
  %narrow.bits = bitcast <4 x bfloat> %narrow to <4 x i16>
  %same5 = icmp eq <4 x i16> %narrow.bits, <i16 u0x3F81, i16 u0x3F80, i16 u0x7F80, i16 u0x8000>
  %all5 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %same5)
  call void @check(i1 %all5)

  %old = atomicrmw fadd ptr @shared, bfloat 3.0 seq_cst
  %new = load atomic bfloat, ptr @shared seq_cst, align 2
  %total = call bfloat @llvm.vector.reduce.fadd.v4bf16(bfloat 0.0, <4 x bfloat> %b)
  %half = bitcast bfloat %old to half
  %halves = bitcast <4 x bfloat> %b to <4 x half>
  %with.half = insertelement <4 x half> %halves, half %half, i32 0
  %back = bitcast <4 x half> %with.half to <4 x bfloat>
  %with.new = insertelement <4 x bfloat> %back, bfloat %new, i32 1
  %mixed = insertelement <4 x bfloat> %with.new, bfloat %total, i32 2
  %mixed.bits = bitcast <4 x bfloat> %mixed to <4 x i16>
  %same6 = icmp eq <4 x i16> %mixed.bits, <i16 u0x4380, i16 u0x4382, i16 u0x40A0, i16 u0x0001>
  %all6 = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %same6)
  call void @check(i1 %all6)

  ret i32 0
}
