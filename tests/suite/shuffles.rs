//! Shuffles with the regularities that the legalizer looks for, and without, must move the right bytes.

use std::fmt::Write;

use crate::Suite;

const COUNT: usize = 900;

/// For each lane of the result, one of the two vectors' lanes, or none.
fn lanes(random: &mut fastrand::Rng, count: usize) -> Vec<Option<usize>> {
    let span = count << random.u32(..2);
    let (kind, start, stride, other) =
        (random.u32(..8), random.usize(..span), random.usize(1..5), random.usize(..2) * count / 2);
    let (gaps, changed) = (random.u32(..3) == 0, random.usize(..3 * count));
    let lane = |place: usize| {
        let lane = match kind {
            _ if place == changed => random.usize(..span),
            0 => start + place * stride,
            1 => place ^ start,
            2 => place + start,
            3 => random.usize(..count / 2) + [0, count + other][random.usize(..2)],
            4 => (place & !1) + start % 2 + place % 2 * count,
            5 => place + random.usize(..2) * count,
            6 => (place & !3) + random.usize(..4),
            _ => random.usize(..span),
        };
        (!gaps || random.bool()).then_some(lane % span)
    };
    (0..count).map(lane).collect()
}

/// Its `main` prints the number of each shuffle that is wrong. Each byte of the input holds its own offset, plus 100.
fn module() -> String {
    let (mut random, mut functions, mut calls) = (fastrand::Rng::with_seed(1), String::new(), String::new());
    for number in 0..COUNT {
        let (bytes, size) = (1 << random.u32(..3), [8, 16, 16, 16, 32][random.usize(..5)]);
        let (count, has_zeros) = (size / bytes, random.u32(..8) == 0);
        let (lanes, ty) = (lanes(&mut random, count), format!("<{count} x i{}>", 8 * bytes));
        let list: Vec<String> =
            lanes.iter().map(|lane| lane.map_or("i32 poison".into(), |lane| format!("i32 {lane}"))).collect();
        let (list, second) = (list.join(", "), if has_zeros { "zeroinitializer" } else { "%b" });
        let expected = lanes.iter().flat_map(|lane| {
            (0..bytes).map(move |byte| {
                lane.map_or(1, |lane| if has_zeros && lane >= count { 0 } else { 100 + lane * bytes + byte })
            })
        });
        let expected: String = expected.map(|byte| format!("\\{byte:02x}")).collect();
        _ = writeln!(
            functions,
            "@expected{number} = constant [{size} x i8] c\"{expected}\"
             define void @shuffle{number}(ptr %in, ptr %out) {{
               %a = load {ty}, ptr %in, align 1
               %next = getelementptr i8, ptr %in, i64 {size}
               %b = load {ty}, ptr %next, align 1
               %r = shufflevector {ty} %a, {ty} {second}, <{count} x i32> <{list}>
               store {ty} %r, ptr %out, align 1
               ret void
             }}"
        );
        _ = writeln!(calls, "call void @check(i32 {number}, ptr @shuffle{number}, ptr @expected{number}, i32 {size})");
    }
    format!("{functions}declare void @check(i32, ptr, ptr, i32)\ndefine i32 @main() {{\n{calls}ret i32 0\n}}")
}

/// An expected byte of 1 stands for any.
const CHECK: &str = r#"
#include <stdio.h>
void check(int number, void shuffle(void *, void *), unsigned char *expected, int size) {
  unsigned char in[64], out[32];
  for (int i = 0; i < 64; i++) in[i] = 100 + i;
  shuffle(in, out);
  for (int i = 0; i < size; i++)
    if (expected[i] != 1 && expected[i] != out[i]) printf("shuffle%d, byte %d\n", number, i);
}"#;

pub fn add(suite: &mut Suite) {
    suite.add_on_all_features("shuffles", &["gcc"], |scratch| {
        let (input, check) = (scratch.file("shuffles.ll", module()), scratch.file("check.c", CHECK));
        for level in ["-O0", "-O2"] {
            assert_eq!(scratch.execute(&input, &[level, "--verify", "-filetype=obj"], &[&check])?, "");
        }
        Ok(())
    });
}
