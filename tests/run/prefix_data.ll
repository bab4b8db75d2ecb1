; Prefix data lie just before a function's first instruction, and an alias may point into a variable.
@pair = global [2 x i32] [i32 5, i32 6]
@second = alias i32, getelementptr ([2 x i32], ptr @pair, i32 0, i32 1)

define i32 @described() noinline prefix { i32, i32 } { i32 70, i32 0 } {
  ret i32 1
}

define i32 @main() {
  %place = getelementptr i8, ptr @described, i32 -8
  %prefix = load i32, ptr %place
  %result = call i32 @described()
  %element = load i32, ptr @second
  %part = add i32 %prefix, %result
  %sum = add i32 %part, %element
  %wrong = sub i32 %sum, 77
  ret i32 %wrong
}
