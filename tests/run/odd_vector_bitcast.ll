; An integer's first lane is its lowest bits, or its highest on a big-endian target, whatever the number of lanes.
@one = global i16 1
@number = global i64 4886718345

define void @widen(i64 %low, ptr %to) noinline {
  %whole = zext i64 %low to i165
  %lanes = bitcast i165 %whole to <5 x i33>
  %wide = zext <5 x i33> %lanes to <5 x i64>
  store <5 x i64> %wide, ptr %to, align 8
  ret void
}

define i32 @main() {
  %lanes = alloca [5 x i64]
  %number = load volatile i64, ptr @number
  call void @widen(i64 %number, ptr %lanes)
  %first = load volatile i8, ptr @one
  %is_big = icmp eq i8 %first, 0
  %lane = select i1 %is_big, i64 4, i64 0
  %at = getelementptr i64, ptr %lanes, i64 %lane
  %found = load i64, ptr %at
  %wrong = icmp ne i64 %found, %number
  %status = zext i1 %wrong to i32
  ret i32 %status
}
