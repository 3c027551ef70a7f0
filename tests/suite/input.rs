//! The reader on input as it really comes: saved in other ways, damaged, or past a limit.

use seldag::{FileType, Options};

use crate::tools::{Outcome, PLATFORMS, files_in, repository};
use crate::{Scratch, Suite};

fn compile(text: &[u8]) -> Outcome<Vec<u8>> {
    compile_for(PLATFORMS[0].triple, text)
}

fn compile_for(triple: &str, text: &[u8]) -> Outcome<Vec<u8>> {
    let options =
        Options { triple: Some(triple.into()), file_type: FileType::Object, verify: true, ..Options::default() };
    seldag::compile("in.ll", text, &options).map(|output| output.bytes).map_err(|error| error.to_string())
}

fn spacing_and_line_ends_change_nothing(_: &Scratch) -> Outcome {
    let text = std::fs::read_to_string(repository("examples/hello.ll")).unwrap();
    let code: Vec<&str> = text.lines().filter(|line| !line.starts_with(';')).collect();
    let variants = [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.trim_end().to_owned(),
        code.join(" "),
        text.replace("\n  ", "\n\t \t").replace(", i32", " ,\n i32"),
        text.replace('\n', " ; } \" { blockaddress(@main, %nowhere) ü\n"),
        text.replace("\n  ", "\n /* } */ "),
    ];
    variants.iter().try_for_each(|variant| {
        compile(variant.as_bytes()).map(|object| assert!(Ok(object) == compile(text.as_bytes()), "{variant}"))
    })
}

fn an_empty_module_is_an_object(_: &Scratch) -> Outcome {
    compile(b"").map(|object| assert!(object.starts_with(b"\x7fELF")))
}

fn limits_and_other_formats_are_named(_: &Scratch) -> Outcome {
    let deep =
        |open: &str, middle: &str, close: &str| format!("{}{middle}{}", open.repeat(100_000), close.repeat(100_000));
    let chain: String = (0..100_000).map(|index| format!("%t{index} = type {{ %t{} }}\n", index + 1)).collect();
    let refusals = [
        (format!("@g = global {} zeroinitializer", deep("[1 x ", "i8", "]")), "nest at most 256"),
        (format!("@g = global i64 {}", deep("add (i64 1, i64 ", "1", ")")), "nest at most 256"),
        (chain + "%t100000 = type { i8 }", "nest at most 256"),
        ("%t = type { %t }".into(), "contains itself"),
        ("@g = global i65537 0".into(), "1 to 65536 bits"),
        ("@g = global <4096 x i8> zeroinitializer".into(), "1 to 2048"),
        ("@g = global [9000000000000000000 x i64] zeroinitializer".into(), "limit"),
        (
            "define void @f() {\n %a = alloca [2000000000 x i8]\n store i8 0, ptr %a\n ret void\n}".into(),
            "frame is larger",
        ),
        ("define void @f(ptr %p) {\n %a = load [99999999 x i8], ptr %p\n ret void\n}".into(), "65536 scalars"),
        ("declare i32 @puts(i8*)".into(), "LLVM 14"),
        ("\x7fELF".into(), "ELF file"),
    ];
    for (text, wanted) in refusals {
        let message = compile(text.as_bytes()).unwrap_err();
        assert!(message.contains(wanted) && message.len() < 600, "{wanted}: {message}");
    }
    assert!(compile(b"BC\xc0\xde").unwrap_err().contains("bitcode"));
    Ok(())
}

/// Each is the body of `i32 @f(i32 %x, i1 %c, ptr %p)`, and breaks one of LLVM's rules.
const INVALID: [&str; 23] = [
    "%a = add i32 %a, 1  ret i32 %a",
    "%a = add i32 %b, 1  %b = add i32 %x, 1  ret i32 %a",
    "br i1 %c, label %a, label %b  a: %v = add i32 %x, 1  br label %b  b: ret i32 %v",
    "br i1 %c, label %a, label %b  a: %v = add i32 %x, 1  br label %b  b: %r = phi i32 [%v, %a], [%v, %0]  ret i32 %r",
    "br i1 %c, label %a, label %b  a: br label %b  b: %r = phi i32 [1, %a]  ret i32 %r",
    "br i1 %c, label %b, label %b  b: %r = phi i32 [1, %0], [2, %0]  ret i32 %r",
    "br label %b  b: %a = load volatile i32, ptr %p  %r = phi i32 [1, %0]  ret i32 %r",
    "br label %b  b: %r = phi i32 [%p, %0]  ret i32 %r",
    "e: br label %e",
    "ret i64 1",
    "ret void",
    "br i32 %x, label %b, label %b  b: ret i32 0",
    "switch i32 %x, label %b [i32 1, label %b  i32 1, label %d]  b: ret i32 0  d: ret i32 1",
    "switch i32 %x, label %b [i32 %x, label %b]  b: ret i32 0",
    "%r = load i32, i32 %x  ret i32 %r",
    "%r = zext i32 %x to i32  ret i32 %r",
    "%r = call i32 @llvm.ctpop.i32(i32 %x, i32 %x, i32 %x)  ret i32 %r",
    "%r = call i32 @llvm.smax.i32(i32 %x, i1 %c)  ret i32 %r",
    "call void @llvm.memset.p0.i64(ptr %p, i32 %x)  ret i32 0",
    "%r = invoke i32 @f(i32 1, i1 %c, ptr %p) to label %a unwind label %b  a: ret i32 0  b: landingpad { ptr, i32 } cleanup  ret i32 %r",
    "%r = invoke i32 @f(i32 1, i1 %c, ptr %p) to label %a unwind label %b  a: ret i32 0  b: ret i32 1",
    "br label %b  b: %e = landingpad { ptr, i32 } cleanup  ret i32 1",
    "%r = atomicrmw fadd ptr %p, i32 %x monotonic  ret i32 %r",
];

fn invalid_ir_is_refused(_: &Scratch) -> Outcome {
    let module = |body: &str| format!("define i32 @f(i32 %x, i1 %c, ptr %p) personality ptr @f {{\n{body}\n}}");
    compile(module("ret i32 %x").as_bytes())?;
    let is_refused = |body: &&str| {
        compile(module(body).as_bytes()).is_err_and(|message| message.starts_with("in.ll:2:") && !is_internal(&message))
    };
    assert_eq!(INVALID.into_iter().filter(|body| !is_refused(body)).collect::<Vec<_>>(), [""; 0]);
    Ok(())
}

fn is_internal(message: &str) -> bool {
    ["invalid DAG", "invalid register", "no instruction"].iter().any(|sign| message.contains(sign))
}

/// Drops, repeats and swaps tokens of valid modules. The result is an error with a place, or a DAG that verifies.
fn damage_never_panics(scratch: &Scratch) -> Outcome {
    let triple = scratch.platform.triple;
    let rounds: usize = std::env::var("SELDAG_DAMAGE_ROUNDS").map_or(80, |rounds| rounds.parse().unwrap());
    let folders = ["tests/files", "tests/cases"].into_iter().flat_map(|root| files_in(&repository(root)));
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    for path in folders
        .flat_map(|folder| files_in(&folder))
        .filter(|path| path.extension().is_some_and(|extension| extension == "ll"))
    {
        let text: String = std::fs::read_to_string(&path)
            .unwrap()
            .lines()
            .filter(|line| !line.starts_with(';'))
            .take(400)
            .flat_map(|line| [line, "\n"])
            .collect();
        let tokens: Vec<&str> = text.split_inclusive([' ', '\n', '(', ')', ',']).collect();
        for _ in 0..rounds {
            let (mut damaged, place) = (tokens.clone(), below(tokens.len()));
            // A token of the same kind often gets past the syntax, to the checks behind it.
            let alike = (0..20).map(|_| tokens[below(tokens.len())]).find(|other| {
                other.bytes().next() == tokens[place].bytes().next()
                    && other.bytes().last() == tokens[place].bytes().last()
            });
            match below(8) {
                0 => drop(damaged.remove(place)),
                1 => damaged.truncate(place),
                2 => damaged.insert(place, tokens[below(tokens.len())]),
                _ => damaged[place] = alike.unwrap_or("i1 "),
            }
            let damaged = damaged.concat();
            let result = std::panic::catch_unwind(|| compile_for(triple, damaged.as_bytes()))
                .map_err(|_| format!("a panic on:\n{damaged}"))?;
            assert!(
                result.as_ref().err().is_none_or(|message| message.starts_with("in.ll:") && !is_internal(message)),
                "{result:?}\n{damaged}"
            );
        }
    }
    Ok(())
}

pub fn add(suite: &mut Suite) {
    suite.add("input/spacing", &[], spacing_and_line_ends_change_nothing);
    suite.add("input/empty", &[], an_empty_module_is_an_object);
    suite.add("input/invalid", &[], invalid_ir_is_refused);
    suite.add("input/limits", &[], limits_and_other_formats_are_named);
    suite.add_everywhere("input/damage", &[], damage_never_panics);
}
