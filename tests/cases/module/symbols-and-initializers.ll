; Linkages, aliases, constructors, sections, names in any script, and every kind of constant.

%pair = type { i8, %inner }
%inner = type <{ i16, i32 }>

@0 = private constant [3 x i8] c"a\\\22"
@"größe in m²" = internal global i32 7
@"rax" = global %pair { i8 1, %inner <{ i16 -2, i32 3 }> }
@field = alias i32, getelementptr (%pair, ptr @rax, i32 0, i32 1, i32 1)
@again = internal alias i32, ptr @field
@tentative = common global i64 0, align 8
@missing = extern_weak global i32
@distance = constant i32 trunc (i64 sub (i64 ptrtoint (ptr @0 to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@packed = constant <3 x i12> <i12 1, i12 -1, i12 2>
@wide = constant i200 -340282366920938463463374607431768211457
@pointers = constant <2 x ptr> <ptr null, ptr getelementptr (i8, ptr @0, i64 2)>
@tenth = constant float 0x3FB99999A0000000
@sparse = global { [1000 x i8], i8 } { [1000 x i8] zeroinitializer, i8 9 }
@one = constant i32 10, section "listed"
@two = global i32 20, section "listed"
@__start_listed = external global i32
@order = internal global i32 0
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @late, ptr null }, { i32, ptr, ptr } { i32 200, ptr @early, ptr null }]
@llvm.used = appending global [1 x ptr] [ptr @two], section "llvm.metadata"

define internal void @early() {
  store i32 3, ptr @order
  ret void
}

define private void @late() {
  %old = load i32, ptr @order
  %new = mul i32 %old, 5
  store i32 %new, ptr @order
  ret void
}

declare void @exit(i32)

define internal void @"expect \22equal\22"(i32 %code, i64 %found, i64 %wanted) {
  %"is equal" = icmp eq i64 %found, %wanted
  br i1 %"is equal", label %"fine: yes", label %1
1:
  call void @exit(i32 %code)
  unreachable
"fine: yes":
  ret void
}

define internal void @expect_at(i32 %code, ptr %address, i64 %wanted) {
  %narrow = load i32, ptr %address, align 1
  %found = zext i32 %narrow to i64
  call void @"expect \22equal\22"(i32 %code, i64 %found, i64 %wanted)
  ret void
}

define i32 @main() {
  call void @expect_at(i32 1, ptr @"größe in m²", i64 7)
  call void @expect_at(i32 2, ptr @again, i64 3)
  call void @expect_at(i32 3, ptr @tentative, i64 0)
  call void @"expect \22equal\22"(i32 4, i64 ptrtoint (ptr @missing to i64), i64 0)
  %distance = load i32, ptr @distance
  %text = getelementptr i8, ptr @distance, i32 %distance
  %text.number = ptrtoint ptr %text to i64
  call void @"expect \22equal\22"(i32 5, i64 %text.number, i64 ptrtoint (ptr @0 to i64))
  call void @expect_at(i32 6, ptr @packed, i64 u0x02fff001)
  call void @expect_at(i32 7, ptr getelementptr (i8, ptr @wide, i64 16), i64 u0xfffffffe)
  %last = load ptr, ptr getelementptr (ptr, ptr @pointers, i64 1)
  %quote = load i8, ptr %last
  %quote.wide = zext i8 %quote to i64
  call void @"expect \22equal\22"(i32 8, i64 %quote.wide, i64 34)
  call void @expect_at(i32 9, ptr @tenth, i64 u0x3dcccccd)
  call void @expect_at(i32 10, ptr getelementptr (i8, ptr @sparse, i64 997), i64 u0x09000000)
  call void @expect_at(i32 11, ptr getelementptr (i32, ptr @__start_listed, i64 1), i64 20)
  call void @expect_at(i32 12, ptr @order, i64 15)
  ret i32 0
}
