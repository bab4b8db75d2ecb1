; An atomic load of two words does not write where the CPU has a plain one, so it works on constants.
; x86_64 flags: -mattr=+cx16,+avx
; aarch64 flags: -mattr=+lse,+lse2
; i686 again with: -mcpu=pentium4
; s390x again with: -mcpu=z15
; As a double, the low word is a signalling NaN.
@wide = constant i128 u0x0102030405060708FFF0000000000001, align 16
@long = constant i64 u0xFFF0000000000001, align 8
@cell = global i128 0, align 16

define i1 @copies_long(ptr %p) {
  %relaxed = load atomic i64, ptr %p monotonic, align 8
  store atomic i64 %relaxed, ptr @cell release, align 8
  %copy = load atomic i64, ptr @cell acquire, align 8
  %ordered = load atomic i64, ptr %p seq_cst, align 8
  %a = icmp eq i64 %copy, u0xFFF0000000000001
  %b = icmp eq i64 %ordered, %copy
  %both = and i1 %a, %b
  ret i1 %both
}

define i1 @copies_wide(ptr %p) {
  %relaxed = load atomic i128, ptr %p monotonic, align 16
  store atomic i128 %relaxed, ptr @cell release, align 16
  %copy = load i128, ptr @cell
  %ordered = load atomic i128, ptr %p seq_cst, align 16
  %a = icmp eq i128 %copy, u0x0102030405060708FFF0000000000001
  %b = icmp eq i128 %ordered, %copy
  %both = and i1 %a, %b
  ret i1 %both
}

define i32 @main() {
  %long = call i1 @copies_long(ptr @long)
  %wide = call i1 @copies_wide(ptr @wide)
  %both = and i1 %long, %wide
  %status = select i1 %both, i32 0, i32 1
  ret i32 %status
}
