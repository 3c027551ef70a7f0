use seldag::Ordering::*;
use seldag::openmp::*;

use crate::*;

const ROUNDS: i64 = 20_000;

/// Every thread runs the body for each round, all at once.
fn contended(body: impl Fn(Builder, Value) -> Result<()>) -> Program {
    Program::team(|f, cells| barrier(f).and(f.for_range(0, ROUNDS, |f, _| body(f, cells))))
}

fn bits(number: f64) -> i64 {
    number.to_bits() as i64
}

#[test]
fn no_update_is_lost() {
    let program = contended(|f, cells| {
        let steps: [(Opcode, ValueType, i32); 4] = [
            (Opcode::Sub, I64, 2),
            (Opcode::Add, ValueType::I8, 1),
            (Opcode::Mul, I64, 3),
            (Opcode::Fadd, ValueType::F64, 1),
        ];
        for (index, (opcode, ty, operand)) in (0..).zip(steps) {
            let (address, operand) = (cell(f, cells, index)?, f.constant(ty, operand)?);
            atomic_update(f, opcode, address, operand, Relaxed)?;
        }
        let address = cell(f, cells, 4)?;
        atomic_update_with(f, ValueType::F32, address, AcquireRelease, |f, old| f.fadd(old, 2)).map(drop)
    });
    program.leaves(&[0, 0, 1], |threads| {
        let all = threads * ROUNDS;
        vec![-2 * all, all % 256, 3i64.wrapping_pow(all as u32), bits(all as f64), (2.0 * all as f32).to_bits().into()]
    });
}

#[test]
fn each_capture_sees_another_value() {
    let program = contended(|f, cells| {
        let one = f.constant(I64, 1)?;
        let Updated { old, new } = atomic_update(f, Opcode::Add, cells, one, SequentiallyConsistent)?;
        count(f, cells, 1, old).and(count(f, cells, 2, new))?;
        let address = cell(f, cells, 3)?;
        atomic_update(f, Opcode::Smax, address, new, Relaxed).map(drop)
    });
    program.leaves(&[], |threads| {
        let all = threads * ROUNDS;
        vec![all, all * (all - 1) / 2, all * (all + 1) / 2, all]
    });
}

#[test]
fn a_comparison_succeeds_once_for_each_value() {
    for ty in [I64, ValueType::F64] {
        let program = contended(|f, cells| {
            let seen = atomic_read(f, ty, cells, AcquireRelease)?;
            let next = f.constant(ty, 1).and_then(|one| Operator::Add.apply(f, seen, one))?;
            let (_, is_equal) = atomic_compare(f, cells, seen, next, SequentiallyConsistent)?;
            f.if_then(is_equal, |f| count(f, cells, 1, 1).map(drop))
        });
        program.run(&[], |cells, _| {
            assert!(cells[1] >= ROUNDS);
            assert_eq!(cells[0], if ty.is_float() { bits(cells[1] as f64) } else { cells[1] });
        });
    }
}

#[test]
fn floats_are_compared_as_numbers() {
    let program = Program::team(|f, cells| {
        let expected = cell(f, cells, 1).and_then(|address| f.load(ValueType::F64, address))?;
        let (_, is_equal) = atomic_compare(f, cells, expected, 5.0, Release)?;
        f.if_then(is_equal, |f| count(f, cells, 2, 1).map(drop))
    });
    program.leaves(&[bits(-0.0), 0], |_| vec![bits(5.0), 0, 1]);
    program.leaves(&[bits(f64::NAN); 2], |_| vec![bits(f64::NAN), bits(f64::NAN), 0]);
}

#[test]
fn a_write_publishes_what_came_before() {
    let program = Program::team(|f, cells| {
        masked(f, 0, |f| {
            slow_update(f, cells, 1, 1, 42)?;
            f.constant(I64, 1).and_then(|one| atomic_write(f, one, cells, AcquireRelease))
        })?;
        let is_unset =
            |f: Builder| atomic_read(f, I64, cells, Acquire).and_then(|flag| f.icmp(seldag::IntCond::Eq, flag, 0));
        f.while_loop(is_unset, |f| pause(f, 10))?;
        read(f, cells, 1).and_then(|message| count(f, cells, 2, message)).map(drop)
    });
    program.leaves(&[], |threads| vec![1, 42, 42 * threads]);
}
