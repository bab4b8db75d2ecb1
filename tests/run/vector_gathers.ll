; Gathers and masked accesses touch only the lanes that their masks enable: the others' addresses are not mapped.
; x86_64 again with: -mcpu=x86-64-v3
; x86_64 again with: -mattr=+avx
; s390x again with: -mcpu=z15

@words = global [8 x i32] [i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 16, i32 17]
@doubles = global [4 x double] [double 0.5, double 1.5, double 2.5, double 3.5]
@indices = global <8 x i32> <i32 3, i32 -4, i32 99999999, i32 0, i32 -1, i32 -99999999, i32 2, i32 2>

define internal <8 x i32> @by_index(ptr %base, <8 x i32> %index, <8 x i1> %mask) noinline {
  %p = getelementptr i32, ptr %base, <8 x i32> %index
  %v = call <8 x i32> @llvm.masked.gather.v8i32.v8p0(<8 x ptr> %p, i32 4, <8 x i1> %mask, <8 x i32> %index)
  ret <8 x i32> %v
}

define internal <4 x double> @by_pointer(<4 x ptr> %p, <4 x i1> %mask) noinline {
  %v = call <4 x double> @llvm.masked.gather.v4f64.v4p0(<4 x ptr> %p, i32 8, <4 x i1> %mask, <4 x double> splat (double 9.0))
  ret <4 x double> %v
}

define internal void @copy_some(ptr %to, ptr %from, <8 x i1> %mask) noinline {
  %v = call <8 x i32> @llvm.masked.load.v8i32.p0(ptr %from, i32 4, <8 x i1> %mask, <8 x i32> poison)
  call void @llvm.masked.store.v8i32.p0(<8 x i32> %v, ptr %to, i32 4, <8 x i1> %mask)
  ret void
}

define i32 @main() {
  %index = load volatile <8 x i32>, ptr @indices
  %shifted = add <8 x i32> %index, splat (i32 4)
  %mask = icmp ult <8 x i32> %shifted, splat (i32 8)
  %a = call <8 x i32> @by_index(ptr getelementptr (i32, ptr @words, i32 4), <8 x i32> %index, <8 x i1> %mask)
  %a_wrong = icmp ne <8 x i32> %a, <i32 17, i32 10, i32 99999999, i32 14, i32 13, i32 -99999999, i32 16, i32 16>

  %p = getelementptr double, ptr @doubles, <4 x i32> <i32 3, i32 99999999, i32 0, i32 1>
  %b = call <4 x double> @by_pointer(<4 x ptr> %p, <4 x i1> <i1 1, i1 0, i1 1, i1 1>)
  %b_wrong = fcmp une <4 x double> %b, <double 3.5, double 9.0, double 0.5, double 1.5>

  call void @copy_some(ptr @indices, ptr @words, <8 x i1> %mask)
  %c = load <8 x i32>, ptr @indices
  %c_wrong = icmp ne <8 x i32> %c, <i32 10, i32 11, i32 99999999, i32 13, i32 14, i32 -99999999, i32 16, i32 17>

  %either = or <8 x i1> %a_wrong, %c_wrong
  %first = call i1 @llvm.vector.reduce.or.v8i1(<8 x i1> %either)
  %second = call i1 @llvm.vector.reduce.or.v4i1(<4 x i1> %b_wrong)
  %wrong = or i1 %first, %second
  %status = zext i1 %wrong to i32
  ret i32 %status
}
