; An aggregate that is undefined, in whole or in part, may go wherever a value may, and spoils nothing beside it.
%Inner = type { i8, <2 x float> }
%Outer = type { i64, [2 x %Inner], double }
@cell = global %Outer zeroinitializer

define [2 x i64] @gives_nothing() noinline {
  ret [2 x i64] poison
}

define %Outer @gives_nothing_in_memory() noinline {
  ret %Outer undef
}

define { i32, %Inner } @takes([2 x i64] %a, i32 %kept, %Outer %b) noinline {
  %r = insertvalue { i32, %Inner } poison, i32 %kept, 0
  ret { i32, %Inner } %r
}

define i32 @main(i32 %count) {
entry:
  %a = call [2 x i64] @gives_nothing()
  %b = call %Outer @gives_nothing_in_memory()
  store volatile %Outer undef, ptr @cell
  %is_one = icmp eq i32 %count, 1
  %first = call { i32, %Inner } @takes([2 x i64] poison, i32 40, %Outer { i64 1, [2 x %Inner] undef, double 2.0 })
  %chosen = select i1 %is_one, { i32, %Inner } %first, { i32, %Inner } poison
  br i1 %is_one, label %more, label %done
more:
  %frozen = freeze %Outer poison
  %second = call { i32, %Inner } @takes([2 x i64] %a, i32 2, %Outer %frozen)
  br label %done
done:
  %joined = phi { i32, %Inner } [ undef, %entry ], [ %second, %more ]
  %x = extractvalue { i32, %Inner } %chosen, 0
  %y = extractvalue { i32, %Inner } %joined, 0
  %sum = add i32 %x, %y
  %wrong = sub i32 %sum, 42
  ret i32 %wrong
}
