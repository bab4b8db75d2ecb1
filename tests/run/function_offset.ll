; An odd offset from a function's address is a sum, though the low bit of a Thumb function's is already set.
define internal void @f() {
  ret void
}

@address = global ptr @f

define i32 @main() {
  %base = load volatile ptr, ptr @address
  %wanted = getelementptr i8, ptr %base, i32 5
  %computed = getelementptr i8, ptr @f, i32 5
  %first = icmp ne ptr %wanted, %computed
  %second = icmp ne ptr %wanted, getelementptr (i8, ptr @f, i32 5)
  %wrong = or i1 %first, %second
  %status = zext i1 %wrong to i32
  ret i32 %status
}
