//! Modules that are large in one way each, for checking that cost grows linearly.

use std::fmt::Write;

/// A name, and what makes the module of a size.
pub type Shape = (&'static str, fn(usize) -> String);

pub const SHAPES: [Shape; 9] = [
    ("adjacent byte copies", copies),
    ("scattered stores", scattered),
    ("links in one chain", chain),
    ("values live across calls", live),
    ("if-then diamonds", diamonds),
    ("sparse switch cases", switch),
    ("phis", phis),
    ("functions, half as many", functions),
    ("initializer, 500 bytes each", initializer),
];

fn repeat(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, index| {
        _ = writeln!(text, "{}", line(index));
        text
    })
}

fn function(body: String) -> String {
    format!("declare i64 @other(i64)\ndefine i64 @f(ptr noalias %p, ptr noalias %q, i64 %v0) {{\nb0:\n{body}}}\n")
}

/// Distinct numbers in no order.
fn scatter(index: usize) -> usize {
    index * 7919 % 1_000_003
}

fn copies(count: usize) -> String {
    let copy = |n| {
        format!(
            "%s{n} = getelementptr i8, ptr %q, i64 {n}\n%d{n} = getelementptr i8, ptr %p, i64 {n}\n%c{n} = load i8, ptr %s{n}\nstore i8 %c{n}, ptr %d{n}"
        )
    };
    function(repeat(count, copy) + "ret i64 0\n")
}

fn scattered(count: usize) -> String {
    let store = |n| format!("%d{n} = getelementptr i32, ptr %p, i64 {}\nstore i32 {n}, ptr %d{n}", scatter(n));
    function(repeat(count, store) + "ret i64 0\n")
}

fn chain(count: usize) -> String {
    let link = |n: usize| {
        format!(
            "%v{} = {} i64 %v{n}, {}",
            n + 1,
            ["add", "xor", "mul", "sub"][n % 4],
            if n.is_multiple_of(3) { "%v0".into() } else { (2 * n + 3).to_string() }
        )
    };
    function(repeat(count, link) + &format!("ret i64 %v{count}\n"))
}

fn live(count: usize) -> String {
    let calls = repeat(count, |n| format!("%c{n} = call i64 @other(i64 {n})"));
    function(
        calls + &repeat(count, |n| format!("%v{} = xor i64 %v{n}, %c{n}", n + 1)) + &format!("ret i64 %v{count}\n"),
    )
}

fn diamonds(count: usize) -> String {
    let diamond = |n: usize| {
        let next = n + 1;
        format!(
            "%t{n} = icmp ugt i64 %v{n}, {n}\nbr i1 %t{n}, label %then{n}, label %b{next}\nthen{n}:\n%c{n} = call i64 @other(i64 %v{n})\n\
             br label %b{next}\nb{next}:\n%v{next} = phi i64 [%v{n}, %b{n}], [%c{n}, %then{n}]"
        )
    };
    function(repeat(count, diamond) + &format!("ret i64 %v{count}\n"))
}

fn switch(count: usize) -> String {
    let cases = repeat(count, |n| format!("i64 {}, label %case{n}", scatter(n) * 1000));
    let blocks = repeat(count, |n| format!("case{n}:\n%c{n} = call i64 @other(i64 {n})\nbr label %end"));
    let incoming = repeat(count, |n| format!(", [%c{n}, %case{n}]"));
    function(format!("switch i64 %v0, label %end [{cases}]\n{blocks}end:\n%r = phi i64 [0, %b0]{incoming}ret i64 %r\n"))
}

/// Each takes its neighbour's value round a loop, so that the copies make one long cycle.
fn phis(count: usize) -> String {
    let phis = repeat(count, |n| format!("%h{n} = phi i64 [{n}, %b0], [%h{}, %loop]", (n + 1) % count));
    let sum = repeat(count, |n| format!("%v{} = add i64 %v{n}, %h{n}", n + 1));
    let test = "%c = call i64 @other(i64 %h0)\n%t = icmp eq i64 %c, 0\nbr i1 %t, label %loop, label %end\nend:\n";
    function(format!("br label %loop\nloop:\n{phis}{test}{sum}ret i64 %v{count}\n"))
}

fn functions(count: usize) -> String {
    let callee = |n: usize| (n + 1) % (count / 2);
    repeat(count / 2, |n| {
        format!(
            "define i64 @f{n}(i64 %x) {{\n%c = call i64 @f{}(i64 %x)\n%r = add i64 %c, {n}\nret i64 %r\n}}",
            callee(n)
        )
    })
}

/// Half a string, and half an array of numbers.
fn initializer(count: usize) -> String {
    let (bytes, words) = (count * 250, count * 250 / 8);
    let numbers = repeat(words - 1, |n| format!("i64 {},", scatter(n)));
    format!(
        "@text = global [{bytes} x i8] c\"{}\"\n@words = global [{words} x i64] [{numbers}i64 1]\n",
        "some\\00text ".repeat(bytes / 10)
    )
}
