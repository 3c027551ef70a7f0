//! The 16-bit form of an instruction, from its 32-bit one. Where two would do, it is the one that
//! assemblers choose.

use super::encode::field;

const STACK: u32 = 2;

/// The three-bit name of one of x8 to x15.
fn short(register: u32) -> Option<u32> {
    (8..16).contains(&register).then(|| register - 8)
}

/// Whether `offset` is a multiple of `step` from zero up to `steps` of them.
fn is_scaled(offset: i64, step: i64, steps: i64) -> bool {
    offset % step == 0 && (0..steps * step).contains(&offset)
}

/// The form with one register and a six-bit immediate.
fn with_immediate(code: u32, register: u32, value: i64) -> u32 {
    code | register << 7 | field(value, 5, 5, 12) | field(value, 4, 0, 2)
}

/// `kind` is 1 for a double, 2 for a word and 3 for a doubleword.
fn access(kind: u32, is_store: bool, data: u32, base: u32, offset: i64) -> Option<u32> {
    let (code, is_word) = ((kind | u32::from(is_store) << 2) << 13, kind == 2);
    let (step, part) = (if is_word { 4 } else { 8 }, |high: u32, low: u32, at: u32| field(offset, high, low, at));
    if base != STACK {
        let rest = if is_word { part(2, 2, 6) | part(6, 6, 5) } else { part(7, 6, 5) };
        return Some(code | part(5, 3, 10) | short(base)? << 7 | rest | short(data)? << 2)
            .filter(|_| is_scaled(offset, step, 32));
    }
    let fields = match (is_store, is_word) {
        (false, true) => part(5, 5, 12) | data << 7 | part(4, 2, 4) | part(7, 6, 2),
        (false, false) => part(5, 5, 12) | data << 7 | part(4, 3, 5) | part(8, 6, 2),
        (true, true) => part(5, 2, 9) | part(7, 6, 7) | data << 2,
        (true, false) => part(5, 3, 10) | part(8, 6, 7) | data << 2,
    };
    is_scaled(offset, step, 64).then_some(code | 2 | fields)
}

fn add_immediate(result: u32, source: u32, value: i64) -> Option<u32> {
    let (is_small, part) = ((-32..32).contains(&value), |high: u32, low: u32, at: u32| field(value, high, low, at));
    Some(match short(result) {
        Some(result) if source == STACK && value != 0 && is_scaled(value, 4, 256) => {
            part(5, 4, 11) | part(9, 6, 7) | part(2, 2, 6) | part(3, 3, 5) | result << 2
        }
        _ if source == result && value != 0 && is_small => with_immediate(0x0001, result, value),
        _ if source == 0 && is_small => with_immediate(0x4001, result, value),
        _ if (result, source) == (STACK, STACK) && value != 0 && is_scaled(value + 512, 16, 64) => {
            0x6101 | part(9, 9, 12) | part(4, 4, 6) | part(6, 6, 5) | part(8, 7, 3) | part(5, 5, 2)
        }
        _ if value == 0 => 0x8002 | result << 7 | source << 2,
        _ => return None,
    })
}

pub fn compress(word: u32) -> Option<u32> {
    let (result, function, first, second) = (word >> 7 & 31, word >> 12 & 7, word >> 15 & 31, word >> 20 & 31);
    let value = i64::from(word as i32 >> 20);
    let (is_small, is_in_place) = ((-32..32).contains(&value), result == first);
    // The source that is not also the result; for a commutative operation, either may be.
    let other =
        |commutes: bool| if is_in_place { Some(second) } else { (commutes && result == second).then_some(first) };
    let arithmetic = |code: u32, commutes: bool| Some(code | short(result)? << 7 | short(other(commutes)?)? << 2);
    match (word & 0x7f, function, word >> 25) {
        (0x03, 2 | 3, _) => access(function, false, result, first, value),
        (0x07, 3, _) => access(1, false, result, first, value),
        (0x23, 2 | 3, _) => access(function, true, second, first, value & !31 | i64::from(result)),
        (0x27, 3, _) => access(1, true, second, first, value & !31 | i64::from(result)),
        (0x13, 0, _) => add_immediate(result, first, value),
        (0x1b, 0, _) if is_small && (is_in_place || first == 0) => {
            Some(with_immediate(if is_in_place { 0x2001 } else { 0x4001 }, result, value))
        }
        (0x13, 1, 0 | 1) if is_in_place && value != 0 => Some(with_immediate(0x0002, result, value)),
        (0x13, 5, 0 | 1 | 0x20 | 0x21) if is_in_place && value & 63 != 0 => {
            Some(with_immediate(0x8001 | word >> 30 << 10, short(result)?, value))
        }
        (0x13, 7, _) if is_in_place && is_small => Some(with_immediate(0x8801, short(result)?, value)),
        (0x37, ..) => Some(i64::from(word as i32 >> 12))
            .filter(|upper| *upper != 0 && (-32..32).contains(upper) && result != STACK)
            .map(|upper| with_immediate(0x6001, result, upper)),
        (0x33, 0, 0) if (first == 0) != (second == 0) => Some(0x8002 | result << 7 | (first | second) << 2),
        (0x33, 0, 0) => Some(0x9002 | result << 7 | other(true)? << 2),
        (0x33, 0, 0x20) => arithmetic(0x8c01, false),
        (0x33, 4 | 6 | 7, 0) => arithmetic(0x8c01 | function.saturating_sub(4).max(1) << 5, true),
        (0x3b, 0, 0x20) => arithmetic(0x9c01, false),
        (0x3b, 0, 0) => arithmetic(0x9c21, true),
        (0x67, 0, _) if value == 0 && result <= 1 && first != 0 => Some(0x8002 | result << 12 | first << 7),
        _ if word == 0x0010_0073 => Some(0x9002),
        _ if word == 0xc000_1073 => Some(0),
        _ => None,
    }
}
