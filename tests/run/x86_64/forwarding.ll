; The va_arg instruction, a variadic thunk, swapped byval arguments, nest, and registers that conventions preserve.

%block = type { [6 x i64] }

define double @take(i64 %first, ...) {
  %list = alloca [3 x i64]
  call void @llvm.va_start(ptr %list)
  br label %loop
loop:
  %left = phi i64 [ %first, %0 ], [ %fewer, %loop ]
  %total = phi double [ 0.0, %0 ], [ %sum, %loop ]
  %small = va_arg ptr %list, i32
  %real = va_arg ptr %list, double
  %wide = va_arg ptr %list, i128
  %long = va_arg ptr %list, x86_fp80
  %vector = va_arg ptr %list, <2 x double>
  %a = sitofp i32 %small to double
  %high = lshr i128 %wide, 64
  %narrow = trunc i128 %high to i32
  %b = sitofp i32 %narrow to double
  %c = fptrunc x86_fp80 %long to double
  %d = extractelement <2 x double> %vector, i32 1
  %ab = fadd double %a, %b
  %cd = fadd double %c, %d
  %abcd = fmul double %ab, %cd
  %term = fadd double %abcd, %real
  %sum = fadd double %total, %term
  %fewer = sub i64 %left, 1
  %more = icmp ne i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret double %sum
}

define double @thunk(i64 %count, ...) {
  %noise = call double @cbrt(double 27.0)
  %plus = add i64 %count, 1
  %result = musttail call double (i64, ...) @take(i64 %plus, ...)
  ret double %result
}

define i64 @difference(ptr byval(%block) %a, ptr byval(%block) %b) {
  %x = load i64, ptr %a
  %y = load i64, ptr %b
  %result = sub i64 %x, %y
  ret i64 %result
}

define i64 @swap(ptr byval(%block) %a, ptr byval(%block) %b) {
  %result = musttail call i64 @difference(ptr byval(%block) %b, ptr byval(%block) %a)
  ret i64 %result
}

define i64 @nested(i64 %a, ptr nest %chain, i64 %b) {
  %r10 = call i64 asm "", "=r,0"(ptr %chain)
  %result = add i64 %r10, %b
  ret i64 %result
}

define preserve_allcc void @gentle() {
  call void asm sideeffect "xor %edi, %edi; xor %eax, %eax; xorps %xmm3, %xmm3", "~{rdi},~{rax},~{xmm3}"()
  ret void
}

@three = constant %block { [6 x i64] [i64 3, i64 0, i64 0, i64 0, i64 0, i64 0] }
@ten = constant %block { [6 x i64] [i64 10, i64 0, i64 0, i64 0, i64 0, i64 0] }

define i32 @main() {
  %sum = call double (i64, ...) @thunk(i64 2,
      i32 1, double 0.5, i128 18446744073709551616, x86_fp80 0xK3FFF8000000000000000, <2 x double> <double 0.0, double 2.0>,
      i32 2, double 0.25, i128 36893488147419103232, x86_fp80 0xK40008000000000000000, <2 x double> <double 0.0, double 3.0>,
      i32 3, double 0.125, i128 55340232221128654848, x86_fp80 0xK40018000000000000000, <2 x double> <double 0.0, double 4.0>)
  %sum.ok = fcmp oeq double %sum, 74.875
  %swapped = call i64 @swap(ptr byval(%block) @three, ptr byval(%block) @ten)
  %swapped.ok = icmp eq i64 %swapped, 7
  %chained = call i64 @nested(i64 1, ptr nest inttoptr (i64 40 to ptr), i64 2)
  %chained.ok = icmp eq i64 %chained, 42
  %integer = call i64 asm sideeffect "mov $$5, $0", "={rdi}"()
  %real = call double asm sideeffect "", "={xmm3},0"(double 1.5)
  call preserve_allcc void @gentle()
  %integer.kept = call i64 asm sideeffect "", "={rdi},0"(i64 %integer)
  %real.kept = call double asm sideeffect "", "={xmm3},0"(double %real)
  %integer.ok = icmp eq i64 %integer.kept, 5
  %real.ok = fcmp oeq double %real.kept, 1.5
  %ok.1 = and i1 %sum.ok, %swapped.ok
  %ok.2 = and i1 %ok.1, %chained.ok
  %ok.3 = and i1 %ok.2, %integer.ok
  %ok = and i1 %ok.3, %real.ok
  %status = select i1 %ok, i32 0, i32 1
  ret i32 %status
}

declare void @llvm.va_start(ptr)
declare double @cbrt(double)
