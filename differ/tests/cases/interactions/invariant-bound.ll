target datalayout = "n32:64"
define void @clear(ptr %p, i64 %n) {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %step ]
  %last = sub nsw i64 %n, 1
  %more = icmp slt i64 %i, %last
  br i1 %more, label %step, label %done
step:
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 0, ptr %at
  %next = add nsw i64 %i, 1
  br label %test
done:
  ret void
}
