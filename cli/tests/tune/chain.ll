; It takes four passes, one of them `inline`, to fold @twice away.

define internal i32 @pick(i32 %mode, ptr %p) {
entry:
  %slot = alloca i32
  store i32 %mode, ptr %slot
  %m = load i32, ptr %slot
  %plain = icmp eq i32 %m, 0
  br i1 %plain, label %fast, label %slow
fast:
  %v = load i32, ptr %p
  br label %done
slow:
  %w = call i32 @opaque(ptr %p)
  br label %done
done:
  %r = phi i32 [ %v, %fast ], [ %w, %slow ]
  ret i32 %r
}

define i32 @twice(ptr %p, i32 %x) {
entry:
  %cell = alloca i32
  store i32 %x, ptr %cell
  %a = call i32 @pick(i32 0, ptr %p)
  %b = call i32 @pick(i32 0, ptr %p)
  %y = load i32, ptr %cell
  %sum = add i32 %a, %y
  %less = sub i32 %sum, %b
  br label %exit
exit:
  ret i32 %less
}

define i32 @other(ptr %p) {
  %a = call i32 @pick(i32 1, ptr %p)
  ret i32 %a
}

declare i32 @opaque(ptr)
