; Blocks in any order, an irreducible loop, two indirect branches to one label, aggregates in phis
; and in memory-returned results, `va_arg`, and a tail call that would overflow the stack as a call.

define i32 @irreducible(i1 %first, i32 %n) {
  br i1 %first, label %a, label %b
out:
  ret i32 %y.next
dead:
  %self = add i32 %self, 1
  br label %b
b:
  %y = phi i32 [ 100, %0 ], [ %x.next, %a ], [ %self, %dead ]
  %y.next = add i32 %y, 3
  %more = icmp ult i32 %y.next, %n
  br i1 %more, label %a, label %out
a:
  %x = phi i32 [ 0, %0 ], [ %y.next, %b ]
  %x.next = shl i32 %x, 1
  br label %b
}

@labels = constant [2 x ptr] [ptr blockaddress(@threaded, %loop), ptr blockaddress(@threaded, %done)]

define i32 @threaded(i64 %start, i32 %n) {
entry:
  %slot = getelementptr ptr, ptr @labels, i64 %start
  %first = load ptr, ptr %slot
  indirectbr ptr %first, [label %loop, label %done]
loop:
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %sum.next = add i32 %sum, %left
  %left.next = sub i32 %left, 1
  %is.last = icmp eq i32 %left.next, 0
  %next = select i1 %is.last, ptr blockaddress(@threaded, %done), ptr blockaddress(@threaded, %loop)
  indirectbr ptr %next, [label %loop, label %done]
done:
  %result = phi i32 [ -1, %entry ], [ %sum.next, %loop ]
  ret i32 %result
}

%big = type { i8, [4 x i64], double }

define %big @choose(i1 %which, %big %given) {
  br i1 %which, label %change, label %join
change:
  %changed = insertvalue %big %given, i64 77, 1, 2
  br label %join
join:
  %result = phi %big [ %changed, %change ], [ { i8 1, [4 x i64] [i64 1, i64 2, i64 3, i64 4], double 5.0 }, %0 ]
  ret %big %result
}

define i64 @sum(i32 %pairs, ...) {
entry:
  %list = alloca [4 x i64]
  call void @llvm.va_start(ptr %list)
  br label %loop
loop:
  %left = phi i32 [ %pairs, %entry ], [ %left.next, %loop ]
  %total = phi i64 [ 0, %entry ], [ %total.next, %loop ]
  %whole = va_arg ptr %list, i64
  %real = va_arg ptr %list, double
  %rounded = fptosi double %real to i64
  %product = mul i64 %whole, %rounded
  %total.next = add i64 %total, %product
  %left.next = add i32 %left, -1
  %more = icmp ne i32 %left.next, 0
  br i1 %more, label %loop, label %exit
exit:
  ret i64 %total.next
}

define i32 @countdown(i32 %n, i32 %total) {
  %is.zero = icmp eq i32 %n, 0
  br i1 %is.zero, label %stop, label %again
stop:
  ret i32 %total
again:
  %m = sub i32 %n, 1
  %more = add i32 %total, 2
  %result = musttail call i32 @countdown(i32 %m, i32 %more)
  ret i32 %result
}

declare void @llvm.va_start(ptr)

define i32 @main() {
  %a = call i32 @irreducible(i1 true, i32 40)
  %b = call i32 @irreducible(i1 false, i32 40)
  %c = call i32 @threaded(i64 0, i32 10)
  %d = call i32 @threaded(i64 1, i32 10)
  %first = call %big @choose(i1 false, %big zeroinitializer)
  %second = call %big @choose(i1 true, %big %first)
  %e = extractvalue %big %second, 1, 2
  %f = extractvalue %big %second, 1, 3
  %g = call i64 (i32, ...) @sum(i32 9, i64 1, double 1.0, i64 2, double 2.0, i64 3, double 3.0, i64 4, double 4.0, i64 5, double 5.0, i64 6, double 6.0, i64 7, double 7.0, i64 8, double 8.0, i64 9, double 9.0)
  %h = call i32 @countdown(i32 10000000, i32 0)
  %v0 = insertelement <8 x i32> poison, i32 %a, i32 0
  %v1 = insertelement <8 x i32> %v0, i32 %b, i32 1
  %v2 = insertelement <8 x i32> %v1, i32 %c, i32 2
  %v3 = insertelement <8 x i32> %v2, i32 %d, i32 3
  %e32 = trunc i64 %e to i32
  %f32 = trunc i64 %f to i32
  %g32 = trunc i64 %g to i32
  %v4 = insertelement <8 x i32> %v3, i32 %e32, i32 4
  %v5 = insertelement <8 x i32> %v4, i32 %f32, i32 5
  %v6 = insertelement <8 x i32> %v5, i32 %g32, i32 6
  %v7 = insertelement <8 x i32> %v6, i32 %h, i32 7
  %wrong = icmp ne <8 x i32> %v7, <i32 45, i32 103, i32 55, i32 -1, i32 77, i32 4, i32 285, i32 20000000>
  %bits = bitcast <8 x i1> %wrong to i8
  %code = zext i8 %bits to i32
  ret i32 %code
}

define signext i32 @extended_countdown(i32 %n, i32 %total) {
  %result = musttail call signext i32 @extended_countdown(i32 %n, i32 %total)
  ret i32 %result
}
