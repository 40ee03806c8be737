; Gives each of the common passes something to do.
target triple = "x86_64-pc-linux-gnu"

define i32 @square(i32 %x) {
  %y = mul i32 %x, %x
  %z = xor i32 %y, 5
  ret i32 %z
}

define i32 @scalars(i32 %n) {
entry:
  %slot = alloca i32
  store i32 %n, ptr %slot
  %loaded = load i32, ptr %slot
  %five = add i32 2, 3
  %unused = sub i32 %n, 9
  %first = shl i32 %loaded, %five
  %again = shl i32 %loaded, %five
  %sum = mul i32 %first, %again
  br i1 true, label %call, label %never
never:
  ret i32 0
call:
  %result = call i32 @square(i32 %sum)
  ret i32 %result
}

define void @fill(ptr noalias %out, i64 %n, i32 %k) {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %exit
body:
  %step = mul i32 %k, 3
  %place = getelementptr inbounds i32, ptr %out, i64 %i
  %old = load i32, ptr %place
  %new = add i32 %old, %step
  store i32 %new, ptr %place
  %next = add nsw i64 %i, 1
  br label %test, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}
