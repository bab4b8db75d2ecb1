; Prints the primes below 50.

@heading = private unnamed_addr constant [17 x i8] c"Primes below 50:\00"
@number = private unnamed_addr constant [4 x i8] c" %d\00"

declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)

define internal i1 @is_prime(i32 %n) {
entry:
  br label %test

test:
  %divisor = phi i32 [ 2, %entry ], [ %next, %divide ]
  %square = mul i32 %divisor, %divisor
  %past_root = icmp ugt i32 %square, %n
  br i1 %past_root, label %done, label %divide

divide:
  %remainder = urem i32 %n, %divisor
  %divides = icmp eq i32 %remainder, 0
  %next = add i32 %divisor, 1
  br i1 %divides, label %done, label %test

done:
  ret i1 %past_root
}

define i32 @main() {
entry:
  call i32 (ptr, ...) @printf(ptr @heading)
  br label %test

test:
  %n = phi i32 [ 2, %entry ], [ %next, %step ]
  %prime = call i1 @is_prime(i32 %n)
  br i1 %prime, label %print, label %step

print:
  call i32 (ptr, ...) @printf(ptr @number, i32 %n)
  br label %step

step:
  %next = add i32 %n, 1
  %more = icmp ult i32 %next, 50
  br i1 %more, label %test, label %done

done:
  call i32 @putchar(i32 10)
  ret i32 0
}

; These make position-independent code the default, which is what the system's linker expects.
!llvm.module.flags = !{!0, !1}
!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 7, !"PIE Level", i32 2}
