; The functions in which three past miscompiles showed. faults_test.py puts each back into the code.
target triple = "x86_64-unknown-linux-gnu"

declare void @use(i32)
declare void @keep(ptr, ptr)

define x86_fp80 @load_then_store(ptr %from, ptr %to) {
  %old = load x86_fp80, ptr %from
  store i64 0, ptr %to
  ret x86_fp80 %old
}

define i32 @frozen_phi(i1 %known, i32 %value) {
entry:
  br i1 %known, label %given, label %both
given:
  call void @use(i32 0)
  br label %both
both:
  %either = phi i32 [undef, %entry], [%value, %given]
  %frozen = freeze i32 %either
  call void @use(i32 %frozen)
  ret i32 %frozen
}

define i32 @base_pointer(ptr %pair, i128 %new, i64 %size) "target-features"="+cx16" {
  %aligned = alloca i32, align 64
  %grown = alloca i8, i64 %size
  call void @keep(ptr %aligned, ptr %grown)
  %swapped = cmpxchg ptr %pair, i128 0, i128 %new seq_cst seq_cst
  %result = load i32, ptr %aligned
  ret i32 %result
}
