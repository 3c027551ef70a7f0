//! What the linker, the loader and the unwinder see of an object.

use crate::tools::{Outcome, command, run};
use crate::{Scratch, Suite};

const LIBRARY: &str = r#"
$shared = comdat any
@count = global i32 40
@pinned = dso_local global i32 1
@table = constant [2 x ptr] [ptr @count, ptr @pinned]

define linkonce_odr i32 @shared(i32 %x) comdat {
  switch i32 %x, label %d [ i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %a ]
a: ret i32 1
b: ret i32 5
c: ret i32 7
d: ret i32 9
}

define weak i32 @NAME() {
  %p = load ptr, ptr @table
  %a = load i32, ptr %p
  %b = load i32, ptr @pinned
  %c = call i32 @shared(i32 3)
  %s = add i32 %a, %b
  %t = add i32 %s, %c
  ret i32 %t
}
"#;

/// Two copies of a comdat merge, and the program's own definition of a variable overrides the library's.
fn shared_library(scratch: &Scratch) -> Outcome {
    let library = scratch.path("library.so");
    for kind in ["-filetype=obj", "-filetype=asm"] {
        let compile = |name: &str| {
            scratch.compile(
                &scratch.file("in.ll", LIBRARY.replace("NAME", name)),
                &["-relocation-model=pic", kind],
                name,
            )
        };
        scratch.platform.link(
            &[&compile("first")?, &compile("second")?],
            &library,
            &["-shared", "-Wl,-z,text,--allow-multiple-definition"],
        )?;
        let main = scratch.file(
            "main.c",
            "int count = 100, first(void), second(void);\nint main(void) { printf(\"%d %d\", first(), second()); }",
        );
        assert_eq!(scratch.link_and_run(&[&main, &library], &["-pie"])?, "102 102");
        let headers = run(command("readelf", ["-lW"]).arg(&library))?;
        assert!(headers.lines().any(|line| line.contains("GNU_STACK") && line.contains(" RW ")), "{headers}");
    }
    Ok(())
}

const FRAMES: &str = r#"
declare i64 @depth(ptr)

define i64 @saving(i64 %n, i64 %a, i64 %b) {
  %buffer = alloca [200 x i8]
  %early = icmp eq i64 %n, 0
  br i1 %early, label %out, label %deeper, !prof !{!"branch_weights", i32 9000, i32 1}
out:
  %d = call i64 @depth(ptr %buffer)
  %e = add i64 %d, %a
  %f = sub i64 %e, %b
  ret i64 %f
deeper:
  %r = call i64 @growing(i64 %n)
  %s = add i64 %r, %a
  %t = sub i64 %s, %b
  ret i64 %t
}

define i64 @growing(i64 %n) {
  %buffer = alloca i64, i64 %n
  store volatile i64 0, ptr %buffer
  %m = sub i64 %n, 1
  %r = call i64 @saving(i64 %m, i64 %n, i64 %n)
  ret i64 %r
}
"#;

const COUNT_FRAMES: &str = r#"
#include <execinfo.h>
#include <stdio.h>
long saving(long, long, long);
long depth(void *unused) { void *frames[64]; return backtrace(frames, 64); }
int main(void) { printf("%ld", saving(3, 0, 0) - saving(0, 0, 0)); }
"#;

/// The unwinder gets through frames with saved registers, with a moving stack pointer, and past an epilogue.
fn unwinding(scratch: &Scratch) -> Outcome {
    let (input, main) = (scratch.file("in.ll", FRAMES), scratch.path("main.o"));
    run(command(scratch.platform.gcc, ["-c", "-fPIC", "-funwind-tables", "-o"])
        .arg(&main)
        .arg(scratch.file("main.c", COUNT_FRAMES)))?;
    crate::CONFIGURATIONS.iter().try_for_each(|options| {
        scratch.execute(&input, options, &[&main]).map(|printed| assert_eq!(printed, "6", "{options:?}"))
    })
}

pub fn add(suite: &mut Suite) {
    suite.add_everywhere("linking/shared_library", &["gcc"], shared_library);
    suite.add_everywhere("linking/unwinding", &["gcc"], unwinding);
}
