//! What a run cannot show of atomic operations: their fences, and that nothing in a load-linked loop
//! touches memory.

use crate::tools::{Outcome, PLATFORMS, repository, run};
use crate::{Scratch, Suite};

/// An operation, and its instructions on x86-64, AArch64 and RISC-V, without those that only move or compute.
const ORDERINGS: [(&str, [&str; 3]); 14] = [
    ("%v = load atomic i32, ptr %p monotonic, align 4", ["movl", "ldr", "lw"]),
    ("%v = load atomic i32, ptr %p acquire, align 4", ["movl", "ldar", "lw; fence r, rw"]),
    ("%v = load atomic i32, ptr %p seq_cst, align 4", ["movl", "ldar", "fence rw, rw; lw; fence r, rw"]),
    ("store atomic i32 %x, ptr %p monotonic, align 4", ["movl", "str", "sw"]),
    ("store atomic i32 %x, ptr %p release, align 4", ["movl", "stlr", "fence rw, w; sw"]),
    ("store atomic i32 %x, ptr %p seq_cst, align 4", ["xchgl", "stlr", "fence rw, w; sw; fence rw, rw"]),
    ("fence acquire", ["", "dmb ishld", "fence r, rw"]),
    ("fence release", ["", "dmb ish", "fence rw, w"]),
    ("fence seq_cst", ["mfence", "dmb ish", "fence rw, rw"]),
    ("fence syncscope(\"singlethread\") seq_cst", ["", "", ""]),
    ("%v = atomicrmw add ptr %p, i32 %x monotonic", ["lock; addl", "ldxr; stxr", "amoadd.w"]),
    ("%v = atomicrmw add ptr %p, i32 %x acq_rel", ["lock; addl", "ldaxr; stlxr", "amoadd.w.aqrl"]),
    ("%v = cmpxchg ptr %p, i32 0, i32 %x release acquire", ["lock; cmpxchgl", "ldaxr; stlxr", "lr.w.aq; sc.w.rl"]),
    ("%v = cmpxchg ptr %p, i32 0, i32 %x seq_cst seq_cst", ["lock; cmpxchgl", "ldaxr; stlxr", "lr.w.aqrl; sc.w.rl"]),
];

fn statements(scratch: &Scratch, input: &std::path::Path, options: &[&str]) -> Outcome<Vec<String>> {
    let text = std::fs::read_to_string(scratch.compile(input, options, "out")?).unwrap();
    Ok(text
        .split(['\n', ';'])
        .map(|line| {
            line.trim().trim_start_matches(|letter: char| letter.is_ascii_digit() || ": ".contains(letter)).to_owned()
        })
        .collect())
}

fn accesses_memory(statement: &str) -> bool {
    statement.contains(['(', '['])
}

fn fences(scratch: &Scratch) -> Outcome {
    let column = PLATFORMS.iter().position(|platform| platform.name == scratch.platform.name).unwrap();
    for (operation, expected) in ORDERINGS {
        let input = scratch.file("in.ll", format!("define void @f(ptr %p, i32 %x) {{\n{operation}\nret void\n}}"));
        let all = statements(scratch, &input, &[])?;
        let shown = all.iter().filter_map(|statement| match statement.split(' ').next()? {
            "lock" | "fence" | "dmb" | "mfence" => Some(statement.as_str()),
            mnemonic => accesses_memory(statement).then_some(mnemonic),
        });
        assert_eq!(shown.collect::<Vec<_>>().join("; "), expected[column], "{operation}");
        let plain = statements(scratch, &input, &["-thread-model=single"])?.concat();
        assert!(
            !["fence", "dmb", "cmpxchg", "xr ", "amo", "lr.", "ldar"].iter().any(|part| plain.contains(part)),
            "{plain}"
        );
    }
    Ok(())
}

fn linked_loops(scratch: &Scratch) -> Outcome {
    let (input, source) =
        (scratch.path("in.ll"), repository("tests/cases/atomics/retry-loop-under-register-pressure.c"));
    run(scratch.platform.clang("-O2").args(["-mno-outline-atomics", "-S", "-o"]).arg(&input).arg(source))?;
    let starts = |statement: &str, with: &[&str]| with.iter().any(|start| statement.starts_with(start));
    for level in ["-O0", "-O2"] {
        let (all, mut loops) = (statements(scratch, &input, &[level])?, 0);
        let mut all = all.iter();
        while all.any(|statement| starts(statement, &["ldx", "ldax", "lr."])) {
            let inside: Vec<&String> =
                all.by_ref().take_while(|statement| !starts(statement, &["stx", "stlx", "sc."])).collect();
            assert!(inside.len() < 14 && !inside.iter().any(|statement| accesses_memory(statement)), "{inside:?}");
            loops += 1;
        }
        assert!(loops > 0);
    }
    Ok(())
}

pub fn add(suite: &mut Suite) {
    suite.add_everywhere("atomics/fences", &[], fences);
    suite.add_on_each(&PLATFORMS[1..], "atomics/linked_loops", &["clang-22"], linked_loops);
}
