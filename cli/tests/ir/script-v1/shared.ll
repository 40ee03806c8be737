@vtable = constant i8 0, !type !0

declare i1 @llvm.type.test(ptr, metadata)

define i1 @f(ptr %p) {
  %t = call i1 @llvm.type.test(ptr %p, metadata !1)
  ret i1 %t
}

define i1 @g(ptr %p) {
  ret i1 true
}

!0 = !{i64 0, !1}
!1 = distinct !{}
