; gvn forwards the store only if globals-aa is cached, and so knows that %p cannot point at @count.
@count = internal global i32 0

define i32 @twice(ptr %p) {
  %old = load i32, ptr @count
  %new = add i32 %old, 1
  store i32 %new, ptr @count
  store i32 0, ptr %p
  %again = load i32, ptr @count
  ret i32 %again
}
