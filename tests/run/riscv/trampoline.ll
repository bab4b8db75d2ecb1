; A trampoline on the stack calls a function with its chain.
define internal i32 @nested(ptr nest %chain, i32 %x) {
  %kept = load i32, ptr %chain
  %sum = add i32 %kept, %x
  ret i32 %sum
}

define i32 @main() {
  %kept = alloca i32
  %code = alloca [32 x i8], align 16
  store i32 40, ptr %kept
  call void @llvm.init.trampoline(ptr %code, ptr @nested, ptr %kept)
  %function = call ptr @llvm.adjust.trampoline(ptr %code)
  %sum = call i32 %function(i32 2)
  %status = sub i32 %sum, 42
  ret i32 %status
}
