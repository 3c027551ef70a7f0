//! The program on a small description, and on that description with one fault at a time.

use std::path::Path;
use std::process::Command;

const TOY: &str = include_str!("toy.tdl");

fn run(name: &str, text: &str, arguments: &[&str]) -> Result<String, String> {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.tdl"));
    std::fs::write(&path, text).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_tablegen-lite")).args(arguments).arg(path).output().unwrap();
    match output.status.code() {
        Some(0) => Ok(String::from_utf8(output.stdout).unwrap()),
        Some(1) => Err(String::from_utf8(output.stderr).unwrap()),
        _ => panic!("{output:?}"),
    }
}

#[test]
fn accepts_a_description_however_it_is_saved() {
    for text in [TOY.to_owned(), format!("\u{feff}{}", TOY.replace('\n', "\r\n")), TOY.replace(' ', "\t ")] {
        assert!(run("saved", &text, &["check"]).unwrap().ends_with("ok\n"));
    }
}

#[test]
fn prints_the_table_of_a_feature_set() {
    let row = |arguments: &[&str]| {
        run("table", TOY, &[&["legality"], arguments].concat())
            .map(|table| table.lines().find(|line| line.starts_with("| ctpop")).unwrap().to_owned())
    };
    assert_eq!(row(&[]).unwrap(), "| ctpop | expand | expand |  |");
    for arguments in [["-mattr=+count"], ["-mattr=+fast"], ["-mcpu=large"]] {
        assert_eq!(row(&arguments).unwrap(), "| ctpop | expand | legal |  |");
    }
    assert_eq!(row(&["-mcpu=large", "-mattr=-count"]), row(&[]));
    assert!(row(&["-mattr=+slow"]).unwrap_err().contains("count, fast"));
}

#[test]
fn a_type_may_need_a_set_of_features() {
    let text = TOY
        .replace("cpu small", "features all [count fast]  types wide v4i32 if all\ncpu small")
        .replace("types f64,", "types [f64 wide],")
        .replace("for T in [i64, f64]", "for T in [i64, f64, v4i32]");
    let has_column = |cpu: &str| run("gated", &text, &["legality", cpu]).unwrap().contains("v4i32");
    assert_eq!((has_column("-mcpu=small"), has_column("-mcpu=large")), (false, true));
}

#[test]
fn each_fault_is_reported_at_its_line() {
    let deep = format!("combine deep: add(x, 1) => {}x{}", "(".repeat(5000), ")".repeat(5000));
    // A line to add, the line that it goes before, and the message.
    let faults = [
        ("combine a: sub(x, x) => 0", "target", "unknown node `sub`"),
        ("combine a: add(x) => x", "target", "takes 2 operands, not 1"),
        ("combine a: add(x, 1) => y", "target", "unknown variable `y`"),
        ("combine a: zext(x) => x", "target", "need not have the type"),
        ("combine a: add<i32>(x<i64>, 1) => x", "target", "expected i64, found i32"),
        ("combine a: add<f64>(x, 1) => x", "target", "does not work on f64"),
        ("combine a: add(x, const c) if c => x", "target", "expected bool, found int"),
        ("combine a: add(x, y) if is_pow2(y) => x", "target", "expected int, found value"),
        ("combine a: add(mul(x, y), 0) => x", "target", "shadowed"),
        ("combine add_zero: add(x, 1) => x", "target", "two rules are named"),
        (&deep, "target", "nest at most"),
        ("include \"absent.tdl\"", "target", "cannot read"),
        ("version 2", "target", "reads version 1"),
        ("node add(T) -> T", "target", "declared twice"),
        ("for A B in [1 2, 3] { }", "target", "1 entries, not 2"),
        ("legalize ctpop i32 legal", "action", "no `select` rule matches"),
        ("legalize ctpop i64 legal", "action", "no `select` rule matches"),
        ("legalize zext i64 legal", "action", "needs a `from` type"),
        ("legalize mul i32 libcall", "action", "no `libcall`"),
        ("legalize add i64 legal if turbo", "action", "unknown feature `turbo`"),
        ("inst bad(a: v4i32) \"bad\" = word(0)", "select add<T: words>(a, b)", "no register class holds v4i32"),
        ("inst bad(a: i64) \"bad {b}\" = word(0)", "select add<T: words>(a, b)", "`b` is not an operand"),
        ("select add<i32>(a, 5) => add_imm<i32>(a, 5000)", "select add<T: words>(a, b)", "between -2048 and 2047"),
        ("select fneg<f64>(a) => count(a)", "select ctpop", "expected a register that holds i64, found f64"),
        ("select add<i64>(a, mul(b, c)) => add<i64>(a, b)", "select ctpop", "shadowed"),
    ];
    for (line, before, message) in faults {
        let offset = TOY.find(&format!("\n{before}")).unwrap() + 1;
        let error = run("fault", &format!("{}{line}\n{}", &TOY[..offset], &TOY[offset..]), &["check"]).unwrap_err();
        assert!(
            error.contains(message) && error.contains(&format!("fault.tdl:{}:", TOY[..offset].lines().count() + 1)),
            "{line:.80}: {error:.500}"
        );
    }
}
