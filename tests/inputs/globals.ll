; A global of every kind. symbols_test.py compares their symbols and sections with llc's.
target triple = "x86_64-unknown-linux-gnu"

$shared = comdat any
$nameless = comdat any
$apart = comdat nodeduplicate

@data = global i32 1
@zero = global i64 0
@constant = constant i16 3
@zero_constant = constant [40 x i8] zeroinitializer
@internal = internal global i32 2
@internal_zero = internal global [100 x i8] zeroinitializer
@weak = weak global i32 4
@linkonce = linkonce_odr constant i32 5
@common = common global [3 x i64] zeroinitializer, align 32
@hidden = hidden global i8 6
@protected = protected global i8 7
@elsewhere = available_externally global i32 8
@maybe = extern_weak global i32
@hidden_import = external hidden global i32
@unused_import = external global i32
@"\01verbatim" = global i32 9

@tls = thread_local global i32 10
@tls_zero = thread_local global i64 0

@string = unnamed_addr constant [4 x i8] c"abc\00"
@wide_string = unnamed_addr constant [3 x i32] [i32 97, i32 98, i32 0]
@two_strings = unnamed_addr constant [5 x i8] c"a\00bc\00"
@unterminated = unnamed_addr constant [3 x i8] c"abc"
@eight = unnamed_addr constant double 1.5
@overaligned = constant double 1.5, align 64
@pointers = constant [5 x ptr] [ptr @internal, ptr @maybe, ptr @hidden_import, ptr @elsewhere, ptr @internal_zero]
@distance = dso_local constant i32
  trunc (i64 sub (i64 ptrtoint (ptr @hidden to i64), i64 ptrtoint (ptr @distance to i64)) to i32)

@shared = linkonce_odr global i32 11, comdat
@companion = linkonce_odr constant i32 12, comdat($shared)
@member = weak_odr global i32 0, comdat($nameless)
@apart = global i32 13, comdat

@in_own = global i32 0, section "own"
@in_own_constant = constant i32 14, section "own_constants"
@in_bss = global i32 0, section ".bss.explicit"
@in_tbss = thread_local global i32 0, section ".tbss.explicit"
@in_note = constant [3 x i32] zeroinitializer, section ".note.example"
@in_init = global ptr @function, section ".init_array.00099"

@retained = internal global i32 15
@llvm.used = appending global [2 x ptr] [ptr @retained, ptr @retained_function], section "llvm.metadata"
@llvm.compiler.used = appending global [1 x ptr] [ptr @internal], section "llvm.metadata"
@llvm.global_ctors = appending global [3 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @function, ptr null },
  { i32, ptr, ptr } { i32 200, ptr @local_function, ptr null },
  { i32, ptr, ptr } { i32 300, ptr @function, ptr @shared }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 0, ptr @function, ptr null }]

@data_alias = alias i32, ptr @data
@weak_alias = weak hidden alias void (), ptr @function
@chained_alias = alias void (), ptr @local_alias
@local_alias = internal alias void (), ptr @local_function
@tls_alias = thread_local alias i32, ptr @tls
@chosen = ifunc void (), ptr @resolver

define void @function() {
  ret void
}

define internal void @local_function() {
  ret void
}

define internal void @retained_function() {
  ret void
}

define linkonce_odr hidden void @inline_function() comdat($shared) {
  ret void
}

define void @placed_function() section "own_code" {
  ret void
}

define available_externally void @defined_elsewhere() {
  ret void
}

define internal ptr @resolver() {
  ret ptr @local_function
}

!llvm.ident = !{!0}
!0 = !{!"an example producer"}
