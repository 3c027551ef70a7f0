; An access that is never reached may claim any alignment, and the program must still link.
@bytes = dso_local global [16 x i8] zeroinitializer, align 8
@first = dso_local global i8 1, align 2
@odd = dso_local global [9 x i8] c"123456789", align 1
@never = global i1 false

define i32 @main() {
  %go = load volatile i1, ptr @never
  br i1 %go, label %unreached, label %done
unreached:
  %a = load volatile i32, ptr getelementptr (i8, ptr @bytes, i64 1), align 4
  store volatile i32 %a, ptr @odd, align 4
  ret i32 1
done:
  ret i32 0
}
