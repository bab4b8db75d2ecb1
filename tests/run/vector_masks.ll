; Vectors of i1 and of odd widths, masked accesses, and the intrinsics that rearrange lanes.
; Nothing here depends on the byte order.
; x86_64 again with: -mcpu=x86-64-v3
; x86_64 again with: -mattr=+avx
; s390x again with: -mcpu=z15
; s390x again with: -mcpu=z13

@numbers = global [8 x i32] [i32 5, i32 -3, i32 8, i32 0, i32 -7, i32 2, i32 9, i32 -1], align 16
@scratch = global [8 x i32] zeroinitializer, align 16
@far = global i32 1000

declare void @abort()

define void @expect(<8 x i32> %found, <8 x i32> %wanted) noinline {
  %differs = icmp ne <8 x i32> %found, %wanted
  %any = call i1 @llvm.vector.reduce.or(<8 x i1> %differs)
  br i1 %any, label %bad, label %good
bad:
  call void @abort()
  unreachable
good:
  ret void
}

; A mask made in wide lanes crosses an edge and meets one made in narrow lanes.
define void @masks(<8 x i32> %x, i1 %invert) noinline {
entry:
  %negative = icmp slt <8 x i32> %x, zeroinitializer
  br i1 %invert, label %flip, label %join
flip:
  %flipped = xor <8 x i1> %negative, splat (i1 true)
  br label %join
join:
  %mask = phi <8 x i1> [%negative, %entry], [%flipped, %flip]
  %bytes = trunc <8 x i32> %x to <8 x i8>
  %odd = trunc <8 x i8> %bytes to <8 x i1>
  %both = and <8 x i1> %mask, %odd
  store volatile <8 x i1> %both, ptr @scratch
  %again = load volatile <8 x i1>, ptr @scratch
  %wide = sext <8 x i1> %again to <8 x i32>
  call void @expect(<8 x i32> %wide, <8 x i32> <i32 -1, i32 0, i32 0, i32 0, i32 0, i32 0, i32 -1, i32 0>)
  %first = call i32 @llvm.experimental.cttz.elts.i32.v8i1(<8 x i1> %negative, i1 false)
  %active = call <8 x i1> @llvm.get.active.lane.mask.v8i1.i32(i32 %first, i32 4)
  %steps = call <8 x i32> @llvm.stepvector.v8i32()
  %chosen = select <8 x i1> %active, <8 x i32> %x, <8 x i32> %steps
  call void @expect(<8 x i32> %chosen, <8 x i32> <i32 5, i32 -3, i32 8, i32 3, i32 4, i32 5, i32 6, i32 7>)
  ret void
}

define void @odd_widths(<8 x i32> %x) noinline {
  %narrow = trunc <8 x i32> %x to <8 x i3>
  %tripled = mul <8 x i3> %narrow, splat (i3 3)
  store volatile <8 x i3> %tripled, ptr @scratch
  %again = load volatile <8 x i3>, ptr @scratch
  %halved = ashr <8 x i3> %again, splat (i3 1)
  %wide = sext <8 x i3> %halved to <8 x i32>
  call void @expect(<8 x i32> %wide, <8 x i32> <i32 -1, i32 -1, i32 0, i32 0, i32 1, i32 -1, i32 1, i32 -2>)
  %long = sext <8 x i32> %x to <8 x i128>
  %square = mul <8 x i128> %long, %long
  %short = trunc <8 x i128> %square to <8 x i32>
  call void @expect(<8 x i32> %short, <8 x i32> <i32 25, i32 9, i32 64, i32 0, i32 49, i32 4, i32 81, i32 1>)
  ret void
}

; The lanes that are off have null pointers.
define void @masked(<8 x i32> %x) noinline {
  %positive = icmp sgt <8 x i32> %x, zeroinitializer
  %loaded = call <8 x i32> @llvm.masked.load.v8i32.p0(ptr align 4 @numbers, <8 x i1> %positive, <8 x i32> splat (i32 4))
  call void @expect(<8 x i32> %loaded, <8 x i32> <i32 5, i32 4, i32 8, i32 4, i32 4, i32 2, i32 9, i32 4>)
  %places = getelementptr i32, ptr @numbers, <8 x i32> <i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  %safe = select <8 x i1> %positive, <8 x ptr> %places, <8 x ptr> zeroinitializer
  %gathered = call <8 x i32> @llvm.masked.gather.v8i32.v8p0(<8 x ptr> align 4 %safe, <8 x i1> %positive, <8 x i32> %x)
  call void @expect(<8 x i32> %gathered, <8 x i32> <i32 -1, i32 -3, i32 2, i32 0, i32 -7, i32 8, i32 -3, i32 -1>)
  store <8 x i32> splat (i32 1), ptr @scratch, align 16
  call void @llvm.masked.compressstore.v8i32(<8 x i32> %x, ptr @scratch, <8 x i1> %positive)
  call void @llvm.masked.store.v8i32.p0(<8 x i32> %x, ptr align 4 @scratch, <8 x i1> <i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1>)
  %stored = load <8 x i32>, ptr @scratch, align 16
  call void @expect(<8 x i32> %stored, <8 x i32> <i32 5, i32 8, i32 2, i32 9, i32 1, i32 1, i32 1, i32 -1>)
  %expanded = call <8 x i32> @llvm.masked.expandload.v8i32(ptr @numbers, <8 x i1> %positive, <8 x i32> zeroinitializer)
  call void @expect(<8 x i32> %expanded, <8 x i32> <i32 5, i32 0, i32 -3, i32 0, i32 0, i32 8, i32 0, i32 0>)
  %packed = call <8 x i32> @llvm.experimental.vector.compress.v8i32(<8 x i32> %x, <8 x i1> %positive, <8 x i32> %x)
  call void @expect(<8 x i32> %packed, <8 x i32> <i32 5, i32 8, i32 2, i32 9, i32 -7, i32 2, i32 9, i32 -1>)
  ret void
}

define void @rearranged(<8 x i32> %x) noinline {
  %reversed = call <8 x i32> @llvm.vector.reverse.v8i32(<8 x i32> %x)
  %part = call <2 x i32> @llvm.vector.extract.v2i32.v8i32(<8 x i32> %reversed, i64 2)
  %inserted = call <8 x i32> @llvm.vector.insert.v8i32.v2i32(<8 x i32> %x, <2 x i32> %part, i64 6)
  call void @expect(<8 x i32> %inserted, <8 x i32> <i32 5, i32 -3, i32 8, i32 0, i32 -7, i32 2, i32 2, i32 -7>)
  %halves = call {<4 x i32>, <4 x i32>} @llvm.vector.deinterleave2.v8i32(<8 x i32> %x)
  %even = extractvalue {<4 x i32>, <4 x i32>} %halves, 0
  %odd = extractvalue {<4 x i32>, <4 x i32>} %halves, 1
  %swapped = call <8 x i32> @llvm.vector.interleave2.v8i32(<4 x i32> %odd, <4 x i32> %even)
  call void @expect(<8 x i32> %swapped, <8 x i32> <i32 -3, i32 5, i32 0, i32 8, i32 2, i32 -7, i32 -1, i32 9>)
  ret void
}

define void @whole_vectors(<8 x i32> %x, i1 %first) noinline {
  store atomic <2 x float> <float 1.0, float 2.0>, ptr @scratch seq_cst, align 8
  %old = atomicrmw fadd ptr @scratch, <2 x float> <float 4.0, float 8.0> seq_cst, align 8
  %new = load atomic <2 x float>, ptr @scratch acquire, align 8
  %floats = shufflevector <2 x float> %old, <2 x float> %new, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 3, i32 2, i32 1, i32 0>
  %integers = fptosi <8 x float> %floats to <8 x i32>
  %chosen = select i1 %first, <8 x i32> %integers, <8 x i32> %x
  call void @expect(<8 x i32> %chosen, <8 x i32> <i32 1, i32 2, i32 5, i32 10, i32 10, i32 5, i32 2, i32 1>)
  ret void
}

; The result is poison, but the write must stay inside the vector's own slot.
define <5 x i32> @index_past_the_end(<5 x i32> %x, i32 %index) noinline {
  %scaled = mul i32 %index, 1000000
  %changed = insertelement <5 x i32> %x, i32 0, i32 %scaled
  ret <5 x i32> %changed
}

define i32 @main() {
  %x = load volatile <8 x i32>, ptr @numbers, align 16
  call void @masks(<8 x i32> %x, i1 true)
  call void @odd_widths(<8 x i32> %x)
  call void @masked(<8 x i32> %x)
  call void @rearranged(<8 x i32> %x)
  call void @whole_vectors(<8 x i32> %x, i1 true)
  %index = load volatile i32, ptr @far
  %ignored = call <5 x i32> @index_past_the_end(<5 x i32> zeroinitializer, i32 %index)
  ret i32 0
}
