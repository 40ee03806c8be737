@.str = private constant [2 x i8] c"a\00"
@old = global i8 0

define i32 @f(ptr %p, i32 %n) {
entry:
  %unused = add i32 %n, 1
  br label %next
next:
  %twice = shl i32 %n, 1
  store ptr @.str, ptr %p, align 8
  %v = load i32, ptr %p, align 4
  %sum = add i32 %v, %twice
  ret i32 %sum
}
