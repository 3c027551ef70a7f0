//! The shared rules: their proofs, and the Rust that those take on trust.

use num_bigint::BigUint;
use seldag::dag::{FloatCond, IntCond, ValueType};
use seldag::rewrite::helpers;
use tablegen_lite::meaning::Constant::{Number, Type};
use tablegen_lite::prove::Settings;

use crate::interpreter::{Interpreter, MEANINGS, layout};
use crate::tools::{ALL_PLATFORMS, Outcome};
use crate::{Scratch, Suite, phases};

fn proofs(_: &Scratch) -> Outcome {
    let report = MEANINGS.verify(&Settings { is_quick: true, only: None }).map_err(|cause| cause.to_string())?;
    assert!(report.wrong().next().is_none() && report.proved() * 10 >= report.0.len() * 9, "{report}");
    Ok(())
}

/// Compares a helper with its meaning. Each argument and the result come with what makes a `Constant` of them.
macro_rules! agree {
    ($($name:ident),+ ; $arguments:tt => $result:expr) => { $(agree!(one $name $arguments => $result);)+ };
    (one $name:ident ($($argument:expr => $wrap:expr),+) => $result:expr) => {
        let arguments = [$($wrap($argument)),+];
        let found = $result(helpers::$name($($argument),+));
        assert_eq!(MEANINGS.evaluate_helper(stringify!($name), &arguments), Some(found), "{} of {arguments:?}", stringify!($name));
    };
}

fn helpers_do_what_they_mean(_: &Scratch) -> Outcome {
    let (of_type, truth) = (|ty: ValueType| Type(layout(ty)), |holds: bool| Number(holds.into()));
    let floats = [ValueType::F16, ValueType::BF16, ValueType::F32, ValueType::F64, ValueType::F80, ValueType::F128];
    for ty in
        (1..=130).map(ValueType::int).chain(floats).flat_map(|lane| [0, 1, 2, 3, 8].map(|lanes| lane.vector(lanes)))
    {
        agree!(bits, lanes; (ty => of_type) => Number);
        agree!(is_vector, is_int, is_word; (ty => of_type) => truth);
        agree!(library_type, lane_type, bit_type, bool_type, halved; (ty => of_type) => of_type);
        agree!(repeat_byte; (0x33 => Number, ty => of_type) => Number);
        for bits in [16, 32, 64, 128] {
            agree!(int_type, float_type; (ty => of_type, bits => Number) => of_type);
        }
        for power in [-1, 0, 16, 63, 128, 20_000].into_iter().filter(|_| ty.is_float()) {
            agree!(fraction_bits; (ty => of_type) => Number);
            agree!(float_pow2; (power => Number, ty => of_type) => Number);
        }
    }
    for number in (-256..256).chain((8..=64).flat_map(|power| [-1, 0, 1].map(|near| (1i128 << power) + near))) {
        agree!(is_pow2; (number => Number) => truth);
        agree!(log2, trailing_zeros, odd_inverse; (number => Number) => Number);
        agree!(mask; (number.rem_euclid(200) => Number) => Number);
        agree!(min; (number => Number, 7 => Number) => Number);
    }
    let (of_int, of_float) = (|test: IntCond| Number(test as i128), |test: FloatCond| Number(test as i128));
    for test in IntCond::ALL {
        agree!(inverse, swapped, unsigned, signed; (test => of_int) => of_int);
        agree!(is_signed, is_equality; (test => of_int) => truth);
    }
    for test in FloatCond::ALL {
        agree!(float_inverse; (test => of_float) => of_float);
    }
    Ok(())
}

/// Every number of 8 bits; at other widths, those near the ends and near powers of two.
fn numbers(bits: u32) -> Vec<u64> {
    let near = (0..bits)
        .step_by(3)
        .chain([bits - 1])
        .flat_map(|power| [-1, 0, 1].map(|step| (1u64 << power).wrapping_add_signed(step)));
    let edges = near.chain([3, 5, 6, 10, 14, 641, 1_000_003]).flat_map(|number| [number, number.wrapping_neg()]);
    if bits == 8 { (0..256).collect() } else { edges.map(|number| number & u64::MAX >> (64 - bits)).collect() }
}

/// Each body computes an `i64 %r` from `%x`. It must give the same before the combiner and after the legalizer.
fn compare(scratch: &Scratch, bodies: Vec<String>, inputs: &[u64]) -> Outcome {
    let text: String =
        bodies.iter().zip(0..).map(|(body, n)| format!("define i64 @f{n}(i64 %x) {{ {body} ret i64 %r }}\n")).collect();
    let stages = phases::stages(&scratch.platform, &text)?;
    for (body, number) in bodies.iter().zip(0..) {
        for &input in inputs {
            let result = |stage: usize| -> Outcome<Option<BigUint>> {
                Ok(Interpreter::new(&stages[stage].1).call(&format!("f{number}"), &[input])?.map(|lane| lane.bits()))
            };
            assert!(result(0).ok().is_none_or(|before| Ok(before) == result(2)), "{body}, of {input}");
        }
    }
    Ok(())
}

fn division_by_constants(scratch: &Scratch, operation: &str, bits: u32) -> Outcome {
    let [narrow, widen] = if bits == 64 { ["bitcast"; 2] } else { ["trunc", "zext"] };
    let body = |divisor: u64| {
        format!("%n = {narrow} i64 %x to i{bits} %q = {operation} i{bits} %n, {divisor} %r = {widen} i{bits} %q to i64")
    };
    compare(scratch, numbers(bits).into_iter().map(body).collect(), &numbers(bits))
}

fn other_rules_with_helpers(scratch: &Scratch) -> Outcome {
    let offsets = numbers(8).into_iter().map(|byte| i64::from(byte as i8)).chain([-0x8000, 0x7fff]);
    let sums = offsets.map(|offset| format!("%a = add i64 %x, {offset} %y = mul i64 %x, %x %r = add i64 %y, %a"));
    let swaps = [("<8 x i16>", "v8i16"), ("<4 x i32>", "v4i32"), ("<2 x i64>", "v2i64")].map(|(ty, name)| {
        format!(
            "%w = zext i64 %x to i128 %m = mul i128 %w, %w %v = bitcast i128 %m to {ty} %s = call {ty} @llvm.bswap.{name}({ty} %v)
             %h = bitcast {ty} %s to <2 x i64> %r = call i64 @llvm.vector.reduce.add.v2i64(<2 x i64> %h)"
        )
    });
    compare(scratch, sums.chain(swaps).collect(), &numbers(64))
}

pub fn add(suite: &mut Suite) {
    suite.add("rules/proofs", &["z3"], proofs);
    suite.add("rules/helpers", &[], helpers_do_what_they_mean);
    suite.add_on_each(&ALL_PLATFORMS[1..2], "rules/with_helpers", &[], other_rules_with_helpers);
    for (operation, bits) in
        ["udiv", "sdiv"].into_iter().flat_map(|operation| [8, 16, 32, 64].map(|bits| (operation, bits)))
    {
        suite.add(format!("rules/{operation}/{bits}"), &[], move |scratch| {
            division_by_constants(scratch, operation, bits)
        });
    }
}
