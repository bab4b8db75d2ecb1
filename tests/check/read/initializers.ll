; Initialisers become bytes and relocations, the same from text and from bitcode.
; RUN: %tessera -filetype=null -print-after=module %s 2>&1 | FileCheck %s
; RUN: llvm-as %s -o - | %tessera -filetype=null -print-after=module 2>&1 | FileCheck %s

; CHECK: @padded: {{.*}} = "\01\00\00\00\02\00\00\00\03\04\00\05"{{$}}
@padded = global {i8, i32, <{i8, i16}>, i8} {i8 1, i32 2, <{i8, i16}> <{i8 3, i16 4}>, i8 5}
; CHECK: @odd: {{.*}} = "\FF\FF\01\00\00\00\00\00\00\00\00\00\00\00\00\00\FE\FF\FF\FF\FF\FF\FF\FF\01"{{$}}
@odd = global {i17, i65} {i17 -1, i65 -2}
; CHECK: @wide: {{.*}} = "\00\00\00\00\00\00\00\80"{{$}}
@wide = global i128 9223372036854775808
; CHECK: @hexadecimal: {{.*}} = "\F8\00\F8\FF"{{$}}
@hexadecimal = global [2 x i16] [i16 u0xF8, i16 s0x8]
; CHECK: @packed_lanes: {{.*}} = "!C"{{$}}
@packed_lanes = global <4 x i4> <i4 1, i4 2, i4 3, i4 4>
; The least subnormal, a signalling NaN and minus zero.
; CHECK: @floats: {{.*}} = "\01\00\00\00\01\00\80\7F\00\00\00\80"{{$}}
@floats = global [3 x float] [float 0x36A0000000000000, float 0x7FF0000020000000, float -0.0e+00]
; CHECK: @extended: {{.*}} = "\01\00\00\00\00\00\00\C0\FF?"{{$}}
@extended = global x86_fp80 0xK3FFFC000000000000001
; CHECK: @quad: {{.*}} = "\01\00\00\00\00\00\00\00\00\00\00\00\00\00\FF?"{{$}}
@quad = global fp128 0xL00000000000000013FFF000000000000
; CHECK: @escapes: {{.*}} = "a\5Cb\22;"{{$}}
@escapes = global [6 x i8] c"a\\b\22;\00"
; CHECK: @pointers: {{.*}} [8 bytes at 0: @wide+12] [8 bytes at 16: @jumps]
@pointers = global [3 x ptr] [ptr getelementptr (i32, ptr @wide, i64 3), ptr null, ptr no_cfi @jumps]
; CHECK: @relative: {{.*}} [4 bytes at 0: @jumps-@relative]
@relative = global i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @jumps to i64), i64 ptrtoint (ptr @relative to i64)) to i32)
; CHECK: @labelled: {{.*}} [8 bytes at 0: @[[LABEL:[0-9]+]]]
@labelled = global ptr blockaddress(@jumps, %there)
; CHECK: alias @inside: {{.*}} of @padded+4
@inside = alias i32, getelementptr (i8, ptr @padded, i64 4)

define void @jumps(ptr %to) {
  indirectbr ptr %to, [label %there, label %elsewhere, label %there]
there:
  ret void
elsewhere:
  ret void
}

; CHECK: label @[[LABEL]]: {{.*}} of @jumps
; CHECK: label @{{[0-9]+}}: {{.*}} of @jumps
define ptr @names_a_foreign_block() {
  ret ptr blockaddress(@jumps, %elsewhere)
}
