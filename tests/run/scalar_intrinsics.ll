; i686 flags: -mcpu=pentium4
; Intrinsics with several results or on vectors, those that pass a value through, and first-class aggregates.
%record = type { i8, [2 x i24], { half, ptr }, i128 }
@first = global %record { i8 1, [2 x i24] [i24 2, i24 -3], { half, ptr } { half 4.0, ptr @first }, i128 -5 }
@second = global %record zeroinitializer
@relative = constant [1 x i32] [i32 sub (i32 ptrtoint (ptr @require to i32), i32 ptrtoint (ptr @relative to i32))]
@bytes = global [16 x i8] c"abcdefghijklmnop", align 16
declare void @abort()

define internal void @require(i1 zeroext %holds) {
  br i1 %holds, label %fine, label %wrong
wrong:
  call void @abort()
  unreachable
fine:
  ret void
}

define void @aggregates(i1 %yes) {
  %loaded = load %record, ptr @first
  %changed = insertvalue %record %loaded, i24 7, 1, 0
  %chosen = select i1 %yes, %record %changed, %record zeroinitializer
  store %record %chosen, ptr @second
  %again = load volatile %record, ptr @second
  %seven = extractvalue %record %again, 1, 0
  %three = extractvalue %record %again, 1, 1
  %sum = add i24 %seven, %three
  %real = uitofp i24 %sum to half
  %four = extractvalue %record %again, 2, 0
  %a = fcmp oeq half %real, %four
  call void @require(i1 %a)
  %five = extractvalue %record %again, 3
  %b = icmp eq i128 %five, -5
  call void @require(i1 %b)
  ret void
}

define void @odd_stores(i52 %value) {
  store i52 %value, ptr getelementptr (i8, ptr @bytes, i32 1), align 1
  %before = load volatile i8, ptr @bytes
  %after = load volatile i8, ptr getelementptr (i8, ptr @bytes, i32 8)
  %distance = sub i8 %after, %before
  %a = icmp eq i8 %distance, 8
  call void @require(i1 %a)
  %back = load volatile i52, ptr getelementptr (i8, ptr @bytes, i32 1), align 1
  %b = icmp eq i52 %back, %value
  call void @require(i1 %b)
  ret void
}

define void @mathematics(<2 x float> %v, double %x, i32 %two) {
  %split = call { <2 x float>, <2 x i32> } @llvm.frexp.v2f32.v2i32(<2 x float> %v)
  %fractions = extractvalue { <2 x float>, <2 x i32> } %split, 0
  %exponents = extractvalue { <2 x float>, <2 x i32> } %split, 1
  %second = extractelement <2 x i32> %exponents, i32 1
  %a = icmp eq i32 %second, 4
  call void @require(i1 %a)
  %joined = call <2 x float> @llvm.ldexp.v2f32.v2i32(<2 x float> %fractions, <2 x i32> %exponents)
  %squares = call <2 x float> @llvm.powi.v2f32.i32(<2 x float> %joined, i32 %two)
  %powers = call <2 x float> @llvm.pow.v2f32(<2 x float> %v, <2 x float> splat (float 2.0))
  %same = fcmp oeq <2 x float> %squares, %powers
  %b = call i1 @llvm.vector.reduce.and.v2i1(<2 x i1> %same)
  call void @require(i1 %b)

  %parts = call { double, double } @llvm.modf.f64(double %x)
  %quarter = extractvalue { double, double } %parts, 0
  %whole = extractvalue { double, double } %parts, 1
  %inverse = call double @llvm.powi.f64.i32(double %quarter, i32 -3)
  %total = fadd double %inverse, %whole
  %c = fcmp oeq double %total, 66.0
  call void @require(i1 %c)

  %zero = fsub double %x, %x
  %both = call { double, double } @llvm.sincos.f64(double %zero)
  %sine = extractvalue { double, double } %both, 0
  %cosine = extractvalue { double, double } %both, 1
  %gap = fsub double %cosine, %sine
  %d = fcmp oeq double %gap, 1.0
  call void @require(i1 %d)
  ret void
}

define void @pointers(ptr %odd) {
  call void @llvm.prefetch.p0(ptr null, i32 1, i32 3, i32 1)
  %aligned = call ptr @llvm.ptrmask.p0.i64(ptr %odd, i64 -16)
  %a = icmp eq ptr %aligned, @bytes
  %expected = call i1 @llvm.expect.i1(i1 %a, i1 false)
  call void @require(i1 %expected)
  %function = call ptr @llvm.load.relative.i32(ptr @relative, i32 0)
  %b = icmp eq ptr %function, @require
  call void @require(i1 %b)
  %slot = alloca ptr
  store volatile ptr %odd, ptr %slot
  %unknown = load volatile ptr, ptr %slot
  %most = call i32 @llvm.objectsize.i32.p0(ptr %unknown, i1 false, i1 true, i1 false)
  %least = call i32 @llvm.objectsize.i32.p0(ptr %unknown, i1 true, i1 true, i1 false)
  %c = icmp ugt i32 %most, %least
  call void @require(i1 %c)
  ret void
}

define i32 @main() {
  call void @aggregates(i1 true)
  call void @odd_stores(i52 -1234567890123)
  call void @mathematics(<2 x float> <float 0.75, float 12.0>, double 2.25, i32 2)
  call void @pointers(ptr getelementptr (i8, ptr @bytes, i32 5))
  ret i32 0
}
