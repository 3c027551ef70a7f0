//! Wrong rules are planted beside the shared ones, and each must fail with a counterexample.

use tablegen_lite::Description;
use tablegen_lite::prove::{Settings, Verdict};

/// Each rule, and part of what must be said against it.
const PLANTED: [(&str, &str); 9] = [
    // Only for the lowest number.
    ("icmp(slt, sub(a, b), 0) => icmp(slt, a, b)", "a = "),
    // Only where the arm that is not chosen is poison.
    ("select<i1>(a<i1>, 0, b) => and(xor(a, -1), b)", "b is poison"),
    // Only without `exact`.
    ("shl(lshr(x, n), n) => x", "n = "),
    // Only at a width that is no power of two.
    ("shl(x, and(n, uconst c)) if c == bits(T) - 1 && bits(T) > 2 => shl(x, urem(n, bits(T)))", "at i7"),
    // The right side may divide by zero.
    ("mul(x, y) => mul(udiv(y, y), mul(x, y))", "y = 0b0"),
    // Only past 64 bits, where `mask` stops.
    ("xor(sub(0, x), -1) => add(x, mask(bits(T)))", "at i128"),
    ("fadd(x, fsub(y, y)) => x", "y = "),
    // The top of an `anyext` may be anything.
    ("zext(ctpop(x)) => anyext<T>(ctpop(x))", "choice"),
    ("trunc(abs(x)) => zext<T>(x)", "`zext` does not work"),
];

fn verdicts(rules: &str) -> Option<Vec<Verdict>> {
    let (folder, common) = (
        std::path::Path::new(env!("CARGO_TARGET_TMPDIR")),
        concat!(env!("CARGO_MANIFEST_DIR"), "/../targets/common/common.tdl"),
    );
    std::fs::write(folder.join("planted.tdl"), format!("version 1\ninclude {common:?}\n{rules}")).unwrap();
    let settings = Settings { is_quick: true, only: Some("combine planted".into()) };
    match Description::load(&folder.join("planted.tdl")).unwrap().verify(&settings) {
        Err(_) if std::env::var_os("SELDAG_REQUIRE_TOOLS").is_none() => None,
        report => Some(report.unwrap().0.into_iter().map(|(_, verdict)| verdict).collect()),
    }
}

#[test]
fn wrong_rules_get_counterexamples() {
    let right = "combine planted_right: shl(exact lshr(x, n), n) if bits(T) < 32 => x\n";
    let wrong: String =
        PLANTED.iter().zip(0..).map(|((rule, _), number)| format!("combine planted_{number}: {rule}\n")).collect();
    let Some(verdicts) = verdicts(&format!("{right}{wrong}")) else { return eprintln!("z3 is not installed") };
    assert_eq!((verdicts.len(), &verdicts[0]), (PLANTED.len() + 1, &Verdict::Proved));
    for ((rule, wanted), verdict) in PLANTED.iter().zip(&verdicts[1..]) {
        assert!(matches!(verdict, Verdict::Wrong(example) if example.contains(wanted)), "{rule}: {verdict:?}");
    }
}
