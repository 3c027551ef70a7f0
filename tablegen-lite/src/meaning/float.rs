//! IEEE 754 operations on the bits of floats: computed, and spelled for the solver. Rounding is to nearest.

use num_bigint::{BigInt, BigUint};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::Layout;
use super::term::{as_signed, wrap};

/// Each primitive's name, how many operands it has, and how SMT-LIB starts it.
pub const PRIMITIVES: [(&str, usize, &str); 14] = [
    ("ieee_add", 2, "fp.add RNE"),
    ("ieee_mul", 2, "fp.mul RNE"),
    ("ieee_div", 2, "fp.div RNE"),
    ("ieee_fma", 3, "fp.fma RNE"),
    ("ieee_sqrt", 1, "fp.sqrt RNE"),
    ("ieee_floor", 1, "fp.roundToIntegral RTN"),
    ("ieee_ceil", 1, "fp.roundToIntegral RTP"),
    ("ieee_trunc", 1, "fp.roundToIntegral RTZ"),
    ("ieee_nearest", 1, "fp.roundToIntegral RNE"),
    ("ieee_less", 2, "fp.lt"),
    // SMT-LIB has another remainder than C's.
    ("ieee_fmod", 2, ""),
    // These take the type of their result. An integer is signed, and a float is cut towards zero.
    ("ieee_convert", 1, ""),
    ("ieee_from_int", 1, ""),
    ("ieee_to_int", 1, ""),
];

/// The bits of a NaN result are not specified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatOperation {
    pub name: &'static str,
    pub from: Layout,
    pub to: Layout,
}

/// Evaluates `$body` with `$F` as the type of such floats.
macro_rules! with_format {
    ($layout:expr, $F:ident => $body:expr) => {
        match $layout.fraction {
            7 => {
                type $F = BFloat;
                $body
            }
            10 => {
                type $F = Half;
                $body
            }
            23 => {
                type $F = Single;
                $body
            }
            52 => {
                type $F = Double;
                $body
            }
            64 => {
                type $F = X87DoubleExtended;
                $body
            }
            _ => {
                type $F = Quad;
                $body
            }
        }
    };
}

fn convert<A: FloatConvert<B>, B: Float>(float: A) -> B {
    float.convert(&mut false).value
}

/// `number` times two to the `power`. Bits far below the last of `F` matter only by whether any is set.
fn from_int<F: Float>(number: BigInt, power: i32) -> F
where
    Quad: FloatConvert<F>,
{
    let (size, dropped) = (number.magnitude(), number.bits().saturating_sub(F::PRECISION as u64 + 3));
    let top = u128::try_from(size >> dropped).unwrap_or(0)
        | u128::from(size.trailing_zeros().is_some_and(|zeros| zeros < dropped));
    let float: F = convert(Quad::from_u128(top).value.scalbn(dropped as i32 + power));
    if number < BigInt::ZERO { -float } else { float }
}

fn to_int(float: Quad) -> BigInt {
    let dropped = if float.is_finite_non_zero() { (float.ilogb() - 120).max(0) } else { 0 };
    BigInt::from(float.scalbn(-dropped).to_i128(128).value) << dropped
}

/// The root of the fraction as an integer, with a last bit that says whether it is exact.
fn square_root<F: Float + FloatConvert<Quad>>(float: F) -> F
where
    Quad: FloatConvert<F>,
{
    if !float.is_finite_non_zero() || float.is_negative() {
        return if float.is_negative() && !float.is_zero() { F::NAN } else { float };
    }
    let half = float.ilogb().div_euclid(2);
    let square = to_int(convert::<F, Quad>(float).scalbn(240 - 2 * half));
    let root = square.sqrt();
    from_int::<F>(&root * 2 + u8::from(&root * &root != square), half - 121)
}

impl FloatOperation {
    pub fn compute(self, operands: &[&BigUint], from_bits: u32, width: u32) -> BigUint {
        let raw = |index: usize| u128::try_from(operands[index]).unwrap_or(0);
        let exact = || with_format!(self.from, F => convert::<F, Quad>(F::from_bits(raw(0))));
        match self.name {
            "ieee_from_int" => {
                with_format!(self.to, F => from_int::<F>(as_signed(operands[0], from_bits), 0).to_bits()).into()
            }
            "ieee_to_int" => wrap(to_int(exact()), width),
            "ieee_convert" => with_format!(self.to, F => convert::<Quad, F>(exact()).to_bits()).into(),
            name => with_format!(self.from, F => arithmetic(name, |index| F::from_bits(raw(index)))).into(),
        }
    }

    /// Nothing, if the solver lacks the operation. The solver's `f80` has no leading bit.
    pub fn spell(self, operands: &[String]) -> Option<String> {
        let format = |layout: Layout| {
            format!(
                "(_ to_fp {} {})",
                layout.bits - 1 - layout.fraction,
                layout.fraction + u32::from(layout.bits != 80)
            )
        };
        let float = |bits: &String| match self.from.bits {
            80 => format!("({} (concat ((_ extract 79 64) {bits}) ((_ extract 62 0) {bits})))", format(self.from)),
            _ => format!("({} {bits})", format(self.from)),
        };
        let floats = operands.iter().map(float).collect::<Vec<_>>().join(" ");
        let start = PRIMITIVES.iter().find(|row| row.0 == self.name)?.2;
        let result = match self.name {
            "ieee_fmod" => return None,
            "ieee_less" => return Some(format!("(ite ({start} {floats}) #b1 #b0)")),
            "ieee_to_int" => return Some(format!("((_ fp.to_sbv {}) RTZ {floats})", self.to.bits)),
            "ieee_convert" => format!("({} RNE {floats})", format(self.to)),
            "ieee_from_int" => format!("({} RNE {})", format(self.to), operands[0]),
            _ => format!("({start} {floats})"),
        };
        let packed = match self.to.bits {
            80 => {
                "(concat ((_ extract 78 63) b) (ite (= ((_ extract 77 63) b) (_ bv0 15)) #b0 #b1) ((_ extract 62 0) b))"
            }
            _ => "b",
        };
        Some(format!("(let ((b (fp.to_ieee_bv {result}))) {packed})"))
    }
}

fn arithmetic<F: Float + FloatConvert<Quad>>(name: &str, operand: impl Fn(usize) -> F) -> u128
where
    Quad: FloatConvert<F>,
{
    let a = operand(0);
    let result = match name {
        "ieee_less" => return (a < operand(1)).into(),
        "ieee_sqrt" => return square_root(a).to_bits(),
        "ieee_add" => a + operand(1),
        "ieee_mul" => a * operand(1),
        "ieee_div" => a / operand(1),
        "ieee_fmod" => a % operand(1),
        "ieee_fma" => a.mul_add(operand(1), operand(2)),
        "ieee_floor" => a.round_to_integral(Round::TowardNegative),
        "ieee_ceil" => a.round_to_integral(Round::TowardPositive),
        "ieee_trunc" => a.round_to_integral(Round::TowardZero),
        _ => a.round_to_integral(Round::NearestTiesToEven),
    };
    result.value.to_bits()
}
