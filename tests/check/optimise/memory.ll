; Allocas become values, loads are forwarded and dead stores go; but not past what must stop them.
; RUN: %tessera -optimize -verify-machineinstrs -print-after=optimize -filetype=null %s 2>&1 | FileCheck %s
; RUN: %tessera -optimize -verify-machineinstrs -print-after=optimize -filetype=null -mtriple=s390x-linux-gnu %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=BIG

@table = constant [3 x i32] [i32 10, i32 20, i32 30]
@replaceable = weak constant i32 1
@filled_outside = externally_initialized constant i32 2
@text = private constant [4 x i8] c"abc\00"
@a = global i32 0
@b = global i32 0
@other_name = alias i32, ptr @a

declare void @opaque(ptr)
declare i32 @looks(ptr) memory(read) nounwind willreturn
declare i64 @strlen(ptr)

; CHECK-LABEL: *** through_copies
; CHECK-NEXT: b0:
; CHECK-NEXT: return %p1
define i32 @through_copies(i32 %x, i32 %y) {
  %one = alloca {i32, i32, [2 x i64]}
  %two = alloca {i32, i32, [2 x i64]}
  call void @llvm.memset.p0.i64(ptr %one, i8 7, i64 24, i1 false)
  %pair = insertvalue {i32, i32} {i32 1, i32 2}, i32 %y, 1
  store {i32, i32} %pair, ptr %one
  call void @llvm.memcpy.p0.p0.i64(ptr %two, ptr %one, i64 24, i1 false)
  %second = getelementptr i8, ptr %two, i64 4
  %r = load i32, ptr %second
  ret i32 %r
}

; CHECK-LABEL: *** first_byte
; CHECK: return i8 4
; BIG-LABEL: *** first_byte
; BIG: return i8 1
define i8 @first_byte() {
  %word = alloca i32
  store i32 u0x01020304, ptr %word
  %r = load i8, ptr %word
  ret i8 %r
}

; CHECK-LABEL: *** constants
; CHECK: load @replaceable
; CHECK: load @filled_outside
; CHECK: add {{.*}}, i32 23
define i32 @constants() {
  %known = load i32, ptr getelementptr (i32, ptr @table, i64 1)
  %length = call i64 @strlen(ptr @text)
  %short = trunc i64 %length to i32
  %w = load i32, ptr @replaceable
  %e = load i32, ptr @filled_outside
  %unknown = add i32 %w, %e
  %both = add i32 %known, %short
  %r = add i32 %unknown, %both
  ret i32 %r
}

; CHECK-LABEL: *** distinct_objects
; CHECK-NOT: load
; CHECK: return i32 1
define i32 @distinct_objects(ptr %p) {
  store i32 1, ptr @a
  store i32 2, ptr @b
  call i32 @looks(ptr %p)
  %r = load i32, ptr @a
  ret i32 %r
}

; CHECK-LABEL: *** an_alias
; CHECK: load @a
define i32 @an_alias() {
  store i32 1, ptr @a
  store i32 2, ptr @other_name
  %r = load i32, ptr @a
  ret i32 %r
}

; CHECK-LABEL: *** an_escaped_alloca
; CHECK: store i32 1
; CHECK: load
define i32 @an_escaped_alloca() {
  %x = alloca i32
  call void @opaque(ptr %x)
  store i32 1, ptr %x
  call void @opaque(ptr null)
  %r = load i32, ptr %x
  ret i32 %r
}

; CHECK-LABEL: *** volatile_accesses
; CHECK: store i32 1
; CHECK: store i32 2
; CHECK-COUNT-2: load
define void @volatile_accesses() {
  %x = alloca i32
  store volatile i32 1, ptr %x
  store volatile i32 2, ptr %x
  load volatile i32, ptr %x
  load volatile i32, ptr %x
  ret void
}

; CHECK-LABEL: *** across_an_acquire
; CHECK: load @a
; CHECK: load @b
; CHECK: load @a
define i32 @across_an_acquire() {
  %before = load i32, ptr @a
  load atomic i32, ptr @b acquire, align 4
  %after = load i32, ptr @a
  %r = sub i32 %after, %before
  ret i32 %r
}

; CHECK-LABEL: *** across_a_release
; CHECK: store i32 1, @a
; CHECK: store i32 2, @b
; CHECK-NOT: store i32 3
; CHECK: store i32 4, @a
define void @across_a_release() {
  store i32 1, ptr @a
  store atomic i32 2, ptr @b release, align 4
  store i32 3, ptr @a
  store i32 4, ptr @a
  ret void
}

; The load of @b moves. The division and the load of %p might trap, and @a changes.
; CHECK-LABEL: *** in_a_loop
; CHECK: load @b
; CHECK: b1(
; CHECK: call @looks
; CHECK-DAG: load %p0
; CHECK-DAG: sdiv
; CHECK-DAG: store
define void @in_a_loop(ptr %p, i32 %d, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %seen = call i32 @looks(ptr %p)
  %x = load i32, ptr @b
  %y = load i32, ptr %p
  %q = sdiv i32 %x, %d
  %some = add i32 %y, %q
  %sum = add i32 %some, %seen
  store i32 %sum, ptr @a
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
