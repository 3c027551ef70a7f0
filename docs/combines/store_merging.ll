define void @store_merging(ptr noalias %to, ptr noalias %from) {
  %first = load i32, ptr %from, align 4
  store i32 %first, ptr %to, align 4
  %from.4 = getelementptr i8, ptr %from, i64 4
  %second = load i32, ptr %from.4, align 4
  %to.4 = getelementptr i8, ptr %to, i64 4
  store i32 %second, ptr %to.4, align 4
  ret void
}
