//! `llvm.is.fpclass`. Read as an unsigned integer, each class of float is one range of values.

use crate::dag::{IntCond, Opcode, SDValue, SelectionDAG, ValueType};

/// `classes` has a bit for each of: signalling NaN, quiet NaN, and then infinite, normal, subnormal
/// and zero values, negative ones first and positive ones in the mirrored order.
pub fn is_in_classes(dag: &mut SelectionDAG, value: SDValue, classes: u64) -> SDValue {
    let ty = dag.ty(value);
    let mut bits = dag.bitcast(value, ty.as_int());
    let (sign, normal) = (1i128 << (ty.lane_bits() - 1), 1 << ty.fraction_bits());
    let infinite = sign.wrapping_sub(normal);
    let mut quiet = infinite + normal / 2;
    if ty.lane() == ValueType::F80 {
        (bits, quiet) = (dag.binary_constant(Opcode::And, bits, !(normal / 2)), infinite + normal / 4);
    }
    // The start and end of each range of magnitudes, and its bit when positive and when negative.
    let ranges = [
        (0, 1, [6, 5]),
        (1, normal, [7, 4]),
        (normal, infinite, [8, 3]),
        (infinite, infinite + 1, [9, 2]),
        (infinite + 1, quiet, [0, 0]),
        (quiet, sign, [1, 1]),
    ];
    let mut result = dag.constant(ty.as_bool(), 0);
    for (start, end, places) in ranges {
        for (base, _) in [0, sign].into_iter().zip(places).filter(|(_, place)| classes >> place & 1 != 0) {
            let distance = dag.binary_constant(Opcode::Add, bits, (base + start).wrapping_neg());
            let is_inside = dag.icmp_constant(IntCond::Ult, distance, end.wrapping_sub(start));
            result = dag.binary(Opcode::Or, result, is_inside);
        }
    }
    result
}
