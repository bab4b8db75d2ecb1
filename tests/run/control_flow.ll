; Indirect jumps that share destinations, labels that nothing jumps to, split conditions, frozen values, and phis of
; types that take several registers.

@targets = internal constant [3 x ptr] [ptr blockaddress(@machine, %double), ptr blockaddress(@machine, %negate),
                                        ptr blockaddress(@machine, %stop)]
@program = internal constant [5 x i8] [i8 0, i8 1, i8 0, i8 0, i8 2]
@kept = global ptr null

define internal ptr @fetch(i32 %pc) noinline {
  %at = getelementptr i8, ptr @program, i32 %pc
  %code = load i8, ptr %at
  %entry = getelementptr ptr, ptr @targets, i8 %code
  %to = load ptr, ptr %entry
  ret ptr %to
}

; Only the jump in %double leads to %stop, which uses a value from there.
define internal i32 @machine(i32 %start) noinline {
entry:
  %first = call ptr @fetch(i32 0)
  indirectbr ptr %first, [label %double, label %negate]
double:
  %a = phi i32 [%start, %entry], [%doubled, %double], [%negated, %negate]
  %a.pc = phi i32 [1, %entry], [%a.next, %double], [%b.next, %negate]
  %doubled = shl i32 %a, 1
  %a.next = add i32 %a.pc, 1
  %a.to = call ptr @fetch(i32 %a.pc)
  indirectbr ptr %a.to, [label %double, label %negate, label %stop]
negate:
  %b = phi i32 [%start, %entry], [%doubled, %double]
  %b.pc = phi i32 [1, %entry], [%a.next, %double]
  %negated = sub i32 1, %b
  %b.next = add i32 %b.pc, 1
  %b.to = call ptr @fetch(i32 %b.pc)
  indirectbr ptr %b.to, [label %double]
stop:
  ret i32 %doubled
}

define internal i1 @dead_label() noinline {
entry:
  store volatile ptr blockaddress(@dead_label, %dead), ptr @kept
  %address = load volatile ptr, ptr @kept
  %exists = icmp ne ptr %address, null
  br i1 true, label %live, label %dead
dead:
  br label %live
live:
  ret i1 %exists
}

; (a && !(b || c)) || (a == 0 && b && c), as a bit of a truth table.
define internal i32 @conditions(i32 %bits) noinline {
entry:
  %a = trunc i32 %bits to i1
  %b.bit = and i32 %bits, 2
  %b = icmp ne i32 %b.bit, 0
  %c = icmp ugt i32 %bits, 3
  %either = select i1 %b, i1 true, i1 %c
  %neither = xor i1 %either, true
  %left = and i1 %a, %neither
  %both = select i1 %b, i1 %c, i1 false
  %right = select i1 %a, i1 false, i1 %both
  %whole = or i1 %left, %right
  %frozen = freeze i1 %whole
  br i1 %frozen, label %set, label %done
set:
  %bit = shl i32 1, %bits
  br label %done
done:
  %result = phi i32 [0, %entry], [%bit, %set]
  ret i32 %result
}

; Two uses of one frozen value agree, though the sum is poison.
define internal i1 @frozen_overflow(i32 %x, ptr %out) noinline {
  %sum = add nsw i32 %x, 1
  %frozen = freeze i32 %sum
  %address = getelementptr i8, ptr null, i32 %frozen
  store volatile i32 %frozen, ptr %out
  %back = load volatile i32, ptr %out
  %other = getelementptr i8, ptr null, i32 %back
  %same = icmp eq ptr %address, %other
  ret i1 %same
}

; Two values swap on each turn of a loop that has two entries.
define internal i32 @swaps(i32 %turns, i1 %skip) noinline {
entry:
  br i1 %skip, label %second, label %first
first:
  %p = phi {i8, i100} [{i8 1, i100 633825300114114700748351602688}, %entry], [%s, %second]
  %q = phi {i8, i100} [zeroinitializer, %entry], [%r, %second]
  %i = phi i32 [0, %entry], [%next, %second]
  br label %second
second:
  %r = phi {i8, i100} [{i8 5, i100 0}, %entry], [%p, %first]
  %s = phi {i8, i100} [{i8 7, i100 -1}, %entry], [%q, %first]
  %j = phi i32 [0, %entry], [%i, %first]
  %next = add i32 %j, 1
  %more = icmp ult i32 %j, %turns
  br i1 %more, label %first, label %done
done:
  %small = extractvalue {i8, i100} %r, 0
  %large = extractvalue {i8, i100} %r, 1
  %top = lshr i100 %large, 96
  %low = trunc i100 %top to i8
  %sum = add i8 %small, %low
  %result = zext i8 %sum to i32
  ret i32 %result
}

declare void @exit(i32)

define internal void @expect(i32 %status, i32 %found, i32 %wanted) {
  %right = icmp eq i32 %found, %wanted
  br i1 %right, label %good, label %bad
bad:
  call void @exit(i32 %status)
  unreachable
good:
  ret void
}

define i32 @main() {
entry:
  %cell = alloca i32
  %ran = call i32 @machine(i32 3)
  call void @expect(i32 1, i32 %ran, i32 -20)
  %exists = call i1 @dead_label()
  %exists.wide = zext i1 %exists to i32
  call void @expect(i32 2, i32 %exists.wide, i32 1)
  %agrees = call i1 @frozen_overflow(i32 2147483647, ptr %cell)
  %agrees.wide = zext i1 %agrees to i32
  call void @expect(i32 3, i32 %agrees.wide, i32 1)
  %even = call i32 @swaps(i32 4, i1 false)
  call void @expect(i32 4, i32 %even, i32 9)
  %odd = call i32 @swaps(i32 3, i1 true)
  call void @expect(i32 5, i32 %odd, i32 22)
  br label %row
row:
  %bits = phi i32 [0, %entry], [%next, %row]
  %table = phi i32 [0, %entry], [%joined, %row]
  %bit = call i32 @conditions(i32 %bits)
  %joined = or i32 %table, %bit
  %next = add i32 %bits, 1
  %more = icmp ult i32 %next, 8
  br i1 %more, label %row, label %done
done:
  call void @expect(i32 6, i32 %joined, i32 66)
  ret i32 0
}
