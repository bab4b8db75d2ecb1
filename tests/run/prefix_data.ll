; Prefix data lie just before a function's first instruction, and an alias may point into a variable.
@pair = global [2 x i32] [i32 5, i32 6]
@second = alias i32, getelementptr ([2 x i32], ptr @pair, i32 0, i32 1)

define i32 @described() noinline prefix { i32, i32 } { i32 70, i32 0 } {
  ret i32 1
}

; The lowest bit of a function's address may tell its mode.
define ptr @without_mode(ptr %function) {
  %bits = ptrtoint ptr %function to i64
  %even = and i64 %bits, -2
  %start = inttoptr i64 %even to ptr
  ret ptr %start
}

define i32 @main() {
  %start = call ptr @without_mode(ptr @described)
  %place = getelementptr i8, ptr %start, i32 -8
  %prefix = load i32, ptr %place
  %result = call i32 @described()
  %element = load i32, ptr @second
  %part = add i32 %prefix, %result
  %sum = add i32 %part, %element
  %wrong = sub i32 %sum, 77
  ret i32 %wrong
}
