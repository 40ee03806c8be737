; Unrolling folds @"sum of \22four\22" to a constant and makes @calls larger: no one pipeline suits both.

define void @calls() noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @use(i32 %i)
  call void @use(i32 7)
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 12
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

declare void @use(i32)

define i32 @"sum of \22four\22"() minsize optsize {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %more = add i32 %sum, %i
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 4
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %more
}
