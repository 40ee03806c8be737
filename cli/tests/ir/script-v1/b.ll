@text = private constant [2 x i8] c"b\00"

declare void @g()

define i32 @f(ptr %p, i32 %n) #0 {
  store ptr @text, ptr %p, align 8
  %1 = load i32, ptr %p, align 4, !range !0
  %2 = shl i32 %n, 1
  %3 = add i32 %1, %2
  call void @g()
  ret i32 %3
}

attributes #0 = { nounwind }
!0 = !{i32 0, i32 9}
