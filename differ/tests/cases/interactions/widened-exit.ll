target datalayout = "n32:64"
declare void @use(ptr)
declare i1 @stops(ptr)
define i32 @f(ptr %p, i32 %start) {
entry:
  call void @use(ptr %p)
  br label %loop
loop:
  %i = phi i32 [ %start, %entry ], [ %next, %step ]
  %wide = sext i32 %i to i64
  %at = getelementptr i32, ptr %p, i64 %wide
  %stop = call i1 @stops(ptr %at)
  br i1 %stop, label %found, label %step
step:
  %next = add nsw i32 %i, 1
  %more = call i1 @stops(ptr %p)
  br i1 %more, label %loop, label %done
found:
  br label %end
done:
  call void @use(ptr %p)
  br label %end
end:
  %result = phi i32 [ %i, %found ], [ -1, %done ]
  ret i32 %result
}
