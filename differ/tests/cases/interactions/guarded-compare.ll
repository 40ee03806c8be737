declare void @use(i32)
define void @f(i1 %flag, ptr %p, i32 %x) {
entry:
  %sum = add i32 %x, 1
  %again = add i32 %x, 1
  call void @use(i32 %sum)
  call void @use(i32 %again)
  br i1 %flag, label %test, label %join
test:
  %early = icmp ne ptr %p, null
  br i1 %early, label %work, label %join
work:
  call void @use(i32 1)
  br label %join
join:
  %late = icmp ne ptr %p, null
  br i1 %late, label %more, label %done
more:
  call void @use(i32 2)
  br label %done
done:
  ret void
}
