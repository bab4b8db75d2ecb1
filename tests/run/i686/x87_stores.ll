; A store rounds what the x87 has computed, so it must not be left out.
@tiny = global float 0x3E10000000000000
@kept = global float 0.0

define i32 @main() {
  %variable = alloca float
  %tiny = load volatile float, ptr @tiny
  %sum = fadd float %tiny, 1.0
  store float %sum, ptr %variable
  %local = load float, ptr %variable
  %local_differs = fcmp une float %local, 1.0
  %difference = fsub float 1.0, %tiny
  store float %difference, ptr @kept
  %global = load float, ptr @kept
  %rest = fsub float %global, 1.0
  %global_differs = fcmp une float %rest, 0.0
  %either = or i1 %local_differs, %global_differs
  %status = zext i1 %either to i32
  ret i32 %status
}
