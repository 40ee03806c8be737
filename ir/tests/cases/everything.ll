; One of each construct that the parser must find its way through. LLVM 19 accepts it.
source_filename = "everything.c"
target triple = "x86_64-pc-linux-gnu"
module asm "nop"
module asm "nop; nop"

%0 = type { i32, %"pair<é>" }
%"pair<é>" = type <{ i8, [2 x i16] }>
%x = type { ptr }

$shared = comdat any

@text = private constant [5 x i8] c"a;\22{\00"
@0 = private constant ptr @text
@targets = internal constant [2 x ptr] [ptr blockaddress(@jumps, %1), ptr blockaddress(@jumps, %two)]
@offset = global i64 add (i64 ptrtoint (ptr getelementptr inbounds (i8, ptr @text, i64 1) to i64), i64 4)
@other = alias i32 (%0), ptr @shared

declare i32 @personality(...)
declare void @may_throw(ptr) #0
declare target("x") @extension(target("x") %value)

define linkonce_odr i32 @shared(%0) comdat prefix { i8, i8 } { i8 1, i8 2 } {
  %x = alloca %x
  %2 = extractvalue %0 %0, 0
  add i32 %2, %2
  call i32 @personality(ptr %x, ptr @0)
  atomicrmw add ptr %x, i32 %3 seq_cst
  ret i32 %4
}

define void @jumps(ptr %to, i32 %n) {
  indirectbr ptr %to, [label %1, label %two]
1:
  switch i32 %n, label %two [
    i32 0, label %"the end"
    i32 1, label %1
  ], !llvm.loop !0
two:
  %pair = phi [2 x i32] [ zeroinitializer, %0 ], [ [i32 1, i32 2], %1 ]
  callbr void asm "jmp ${0:l}", "!i"()
          to label %"the end" [label %1]
"the end": store i32 0, ptr %to, !alias.scope !2 ret void
}

define void @throws() personality ptr @personality !prof !{!"function_entry_count", i64 1} {
  invoke void @may_throw(ptr @targets) [ "deopt"(i32 1) ]
          to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
  resume { ptr, i32 } %caught
done:
  ret void
}

define void @funclets() personality ptr @personality {
  invoke void @may_throw(ptr null) to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %pad = catchpad within %switch [ptr null, i32 64]
  call void @may_throw(ptr null) [ "funclet"(token %pad) ]
  catchret from %pad to label %done
done:
  ret void
}

attributes #0 = { cold memory(argmem: read) "key"="value" }

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
!2 = !{!3}
!3 = distinct !{!3, !4}
!4 = distinct !{!4}
