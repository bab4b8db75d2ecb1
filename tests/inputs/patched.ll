; Patch points and a stack map for collector.cc.

declare i64 @look_back(i64)

define i64 @patched(i64 %a, i64 %b) noinline uwtable {
  %kept = mul i64 %a, 1000
  %copy = call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 5, i32 16, ptr null, i32 2,
                                                                                       i64 %a, i64 %b)
  %sum = add i64 %kept, %copy
  ret i64 %sum
}

define i64 @mapped(i64 %a) noinline uwtable {
  %variable = alloca i64
  store i64 11, ptr %variable
  %twice = shl i64 %a, 1
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 6, i32 8, i64 %twice)
  %found = call i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 7, i32 20, ptr @look_back, i32 1,
                                                                               i64 %a, i64 %twice, ptr %variable)
  ret i64 %found
}
