; An exception leaves a function whose stack arguments are not those that the catching frame, or one between, passed.

@_ZTIi = external constant ptr
declare ptr @__cxa_allocate_exception(i32)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare i32 @__gxx_personality_v0(...)

%large = type [20 x i32]
@numbers = global %large [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13,
                          i32 14, i32 15, i32 16, i32 17, i32 18, i32 19, i32 20]

define tailcc i32 @thrower(i1 %throws, ptr byval(%large) %many) noinline {
  %last = getelementptr i32, ptr %many, i32 19
  %number = load i32, ptr %last
  br i1 %throws, label %throw, label %return
throw:
  %exception = call ptr @__cxa_allocate_exception(i32 4)
  store i32 %number, ptr %exception
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
return:
  ret i32 %number
}

define tailcc i32 @grows(i1 %throws) noinline {
  %result = tail call tailcc i32 @thrower(i1 %throws, ptr byval(%large) @numbers)
  ret i32 %result
}

define i32 @between(i1 %throws) noinline {
  %result = call tailcc i32 @grows(i1 %throws)
  %more = add i32 %result, 1
  ret i32 %more
}

define i32 @catches(i1 %throws, i1 %directly) noinline personality ptr @__gxx_personality_v0 {
  %kept = alloca i32
  store volatile i32 100, ptr %kept
  %before = call ptr @llvm.stacksave.p0()
  br i1 %directly, label %near, label %far
near:
  %first = invoke tailcc i32 @grows(i1 %throws) to label %done unwind label %pad
far:
  %second = invoke i32 @between(i1 %throws) to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } catch ptr null
  %exception = extractvalue { ptr, i32 } %caught, 0
  %object = call ptr @__cxa_begin_catch(ptr %exception)
  %thrown = load i32, ptr %object
  %twice = shl i32 %thrown, 1
  call void @__cxa_end_catch()
  br label %done
done:
  %result = phi i32 [%first, %near], [%second, %far], [%twice, %pad]
  %after = call ptr @llvm.stacksave.p0()
  %same = icmp eq ptr %before, %after
  %found = load volatile i32, ptr %kept
  %sum = add i32 %result, %found
  %checked = select i1 %same, i32 %sum, i32 0
  ret i32 %checked
}

define i32 @main() {
  %a = call i32 @catches(i1 false, i1 true)
  %b = call i32 @catches(i1 false, i1 false)
  %c = call i32 @catches(i1 true, i1 true)
  %d = call i32 @catches(i1 true, i1 false)
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %sum = add i32 %ab, %cd
  %wrong = icmp ne i32 %sum, 521
  %status = zext i1 %wrong to i32
  ret i32 %status
}
