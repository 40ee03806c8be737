; licm hoists the condition, and only then can the loop be unswitched.
declare void @left()
declare void @right()

define void @walk(i32 %n, i32 %mode) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  %ratio = udiv i32 %n, %mode
  %fast = icmp eq i32 %ratio, 3
  br i1 %fast, label %a, label %b
a:
  call void @left()
  br label %latch
b:
  call void @right()
  br label %latch
latch:
  %i.next = add i32 %i, 1
  %more = icmp slt i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
