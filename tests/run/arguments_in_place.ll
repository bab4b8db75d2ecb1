; The callee finds an inalloca argument at the very address where its caller built it.
; s390x left out: its stack arguments do not start at the stack pointer

%pair = type { ptr, i32 }

define i32 @callee(ptr inalloca(%pair) %p) noinline {
  %self = load ptr, ptr %p
  %field = getelementptr %pair, ptr %p, i32 0, i32 1
  %number = load i32, ptr %field
  %same = icmp eq ptr %self, %p
  %result = select i1 %same, i32 %number, i32 -1
  ret i32 %result
}

define i32 @thunk(ptr inalloca(%pair) %p) noinline {
  %result = musttail call i32 @callee(ptr inalloca(%pair) %p)
  ret i32 %result
}

define i32 @main() {
  %kept = alloca i32
  store volatile i32 42, ptr %kept
  %stack = call ptr @llvm.stacksave.p0()
  %p = alloca inalloca %pair
  store ptr %p, ptr %p
  %field = getelementptr %pair, ptr %p, i32 0, i32 1
  store i32 42, ptr %field
  %result = call i32 @thunk(ptr inalloca(%pair) %p)
  call void @llvm.stackrestore.p0(ptr %stack)
  %expected = load volatile i32, ptr %kept
  %status = sub i32 %result, %expected
  ret i32 %status
}
