; Inlining @mix makes the module larger, and only `early-cse` after it folds @entry away. Several
; other passes each gain a little at once, which is where a greedy search spends its steps.

@seed = global i32 0

define i32 @mix() {
  %x = load i32, ptr @seed
  %square = mul i32 %x, %x
  %high = lshr i32 %square, 7
  %mixed = xor i32 %high, %x
  ret i32 %mixed
}

define i32 @entry() {
  store i32 1234, ptr @seed
  %a = call i32 @mix()
  %b = mul i32 %a, %a
  %c = xor i32 %b, %a
  %d = mul i32 %c, %b
  %e = xor i32 %d, %c
  %f = mul i32 %e, %d
  %g = xor i32 %f, %e
  ret i32 %g
}

define i32 @for_sroa(i32 %x, i1 %flag) {
entry:
  %slot = alloca i32
  br i1 %flag, label %yes, label %no
yes:
  call void @use(i32 1)
  store i32 %x, ptr %slot
  br label %exit
no:
  store i32 0, ptr %slot
  br label %exit
exit:
  %y = load i32, ptr %slot
  ret i32 %y
}

define void @for_simplifycfg() {
entry:
  br label %exit
exit:
  ret void
}

define i32 @for_reassociate(i32 %x, i32 %y) {
  %a = add i32 %x, 1
  %b = add i32 %a, %y
  %c = add i32 %b, 2
  ret i32 %c
}

define void @for_dse(ptr %p, ptr noalias %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  store i32 3, ptr %p
  ret void
}

declare void @use(i32)
