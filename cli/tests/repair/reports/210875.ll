; Modelled on llvm/llvm-project#210875: a record is copied by one aggregate load and store.
; -O3 splits the copy into its fields before memcpyopt can make it one memcpy.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%record = type { i64, double, i32, i16, i16 }

define void @copy_record(ptr noalias %to, ptr noalias %from) {
entry:
  %held = alloca %record, align 8
  %read = load %record, ptr %from, align 8
  store %record %read, ptr %held, align 8
  %again = load %record, ptr %held, align 8
  store %record %again, ptr %to, align 8
  ret void
}
