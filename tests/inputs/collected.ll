; A program for collector.cc. LLVM's pass rewrite-statepoints-for-gc makes statepoints of its calls.
; An object is {left, right, number}.

declare ptr addrspace(1) @allocate()
declare void @collect_and_throw()
declare i64 @inspect(i64, i64, i64, i64, i64, i64, i64, i64, i64, double)
declare i32 @__gxx_personality_v0(...)

define ptr addrspace(1) @tree(i64 %depth) noinline uwtable gc "statepoint-example" {
  %is_leaf = icmp eq i64 %depth, 0
  br i1 %is_leaf, label %none, label %some
none:
  ret ptr addrspace(1) null
some:
  %less = sub i64 %depth, 1
  %left = call ptr addrspace(1) @tree(i64 %less)
  %node = call ptr addrspace(1) @allocate()
  store ptr addrspace(1) %left, ptr addrspace(1) %node
  ; A derived pointer, which lives across a call.
  %right_field = getelementptr i8, ptr addrspace(1) %node, i64 8
  %right = call ptr addrspace(1) @tree(i64 %less)
  store ptr addrspace(1) %right, ptr addrspace(1) %right_field
  %field = getelementptr i8, ptr addrspace(1) %node, i64 16
  store i64 %depth, ptr addrspace(1) %field
  ret ptr addrspace(1) %node
}

; A pointer into the middle of an object goes round a loop, in a frame of no fixed size.
define i64 @walk(ptr addrspace(1) %node, i64 %count) noinline uwtable gc "statepoint-example" {
entry:
  %room = alloca i64, i64 %count
  store volatile i64 0, ptr %room
  br label %loop
loop:
  %inside = phi ptr addrspace(1) [%node, %entry], [%next, %loop]
  %turn = phi i64 [0, %entry], [%more, %loop]
  %next = getelementptr i8, ptr addrspace(1) %inside, i64 8
  call ptr addrspace(1) @allocate()
  %more = add i64 %turn, 1
  %again = icmp ult i64 %more, %count
  br i1 %again, label %loop, label %done
done:
  %number = load i64, ptr addrspace(1) %next
  ret i64 %number
}

define ptr addrspace(1) @survive(ptr addrspace(1) %a, ptr addrspace(1) %b) noinline uwtable gc "statepoint-example"
    personality ptr @__gxx_personality_v0 {
  %one = insertelement <2 x ptr addrspace(1)> zeroinitializer, ptr addrspace(1) %a, i32 0
  %both = insertelement <2 x ptr addrspace(1)> %one, ptr addrspace(1) %b, i32 1
  invoke void @collect_and_throw() to label %wrong unwind label %caught
wrong:
  ret ptr addrspace(1) %a
caught:
  landingpad token catch ptr null
  %second = extractelement <2 x ptr addrspace(1)> %both, i32 1
  ret ptr addrspace(1) %second
}

define i64 @with_state(ptr addrspace(1) %node, i64 %x, double %real) noinline uwtable gc "statepoint-example" {
  %narrow = trunc i64 %x to i32
  %sum = call i64 @inspect(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 %x, double %real)
      "statepoint-id"="77" ["deopt"(i32 -5, i64 81985529216486895, i32 %narrow, double %real, ptr addrspace(1) %node)]
  %field = getelementptr i8, ptr addrspace(1) %node, i64 16
  %number = load i64, ptr addrspace(1) %field
  %all = add i64 %sum, %number
  ret i64 %all
}
