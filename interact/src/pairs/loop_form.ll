; A loop with no preheader and no exit block of its own, and a critical edge that is no part of it.
; The calls leave a pass nothing else to do.

declare i32 @step(i32) noduplicate

define i32 @sample(i1 %enter, i1 %skip) {
entry:
  %start = call i32 @step(i32 0)
  br i1 %enter, label %loop, label %exit
loop:
  %value = phi i32 [ %start, %entry ], [ %next, %loop ]
  %next = call i32 @step(i32 %value)
  %again = icmp eq i32 %next, 1
  br i1 %again, label %loop, label %exit
exit:
  %result = phi i32 [ %start, %entry ], [ %next, %loop ]
  %more = call i32 @step(i32 %result)
  br i1 %skip, label %end, label %tail
tail:
  %last = call i32 @step(i32 %more)
  br label %end
end:
  ret i32 %more
}
