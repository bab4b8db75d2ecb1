; A variadic thunk keeps every argument register across a call, and touches none that its CPU lacks.
; s390x again with: -mcpu=z10
; s390x again with: -mcpu=z15
@text = global [16 x i8] zeroinitializer
@format = constant [8 x i8] c"%d %.1f\00"
@wanted = constant [6 x i8] c"7 2.5\00"
@noise = global double 27.0

declare i32 @sprintf(ptr, ptr, ...)
declare i32 @strcmp(ptr, ptr)
declare double @cbrt(double)

define i32 @thunk(ptr %to, ptr %format, ...) {
  %number = load volatile double, ptr @noise
  %root = call double @cbrt(double %number)
  store volatile double %root, ptr @noise
  %count = musttail call i32 (ptr, ptr, ...) @sprintf(ptr %to, ptr %format, ...)
  ret i32 %count
}

define i32 @main() {
  call i32 (ptr, ptr, ...) @thunk(ptr @text, ptr @format, i32 7, double 2.5)
  %order = call i32 @strcmp(ptr @text, ptr @wanted)
  ret i32 %order
}
