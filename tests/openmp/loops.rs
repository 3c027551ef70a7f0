use seldag::IntCond;
use seldag::openmp::*;

use crate::*;

/// Where the log starts. Before it are the bounds, and its length.
const LOG: usize = 4;

fn schedules() -> [Schedule; 7] {
    use Schedule::*;
    [
        Static,
        StaticChunked(3.into()),
        StaticChunked(i64::MAX.into()),
        Dynamic(1.into()),
        Dynamic(7.into()),
        Guided(2.into()),
        Runtime,
    ]
}

fn log(f: Builder, cells: Value, value: Value) -> Result<()> {
    let index = count(f, cells, 3, 1).and_then(|length| f.add(length, LOG as u64))?;
    let index = f.umin(index, CELLS as u64 - 1)?;
    f.sext(value, I64).and_then(|value| write(f, cells, index, value))
}

fn logged(cells: &[i64]) -> Vec<i64> {
    cells[LOG..LOG + cells[3] as usize].to_vec()
}

fn sorted(mut values: Vec<i64>) -> Vec<i64> {
    values.sort_unstable();
    values
}

fn check_counters(schedule: Schedule, bits: u32, is_unsigned: bool, is_inclusive: bool) {
    let program = Program::team(|f, cells| {
        let [start, end, step] =
            [0, 1, 2].map(|index| read(f, cells, index).and_then(|word| f.trunc(word, ValueType::int(bits))));
        let range = Range::new(start?, end?).step(step?);
        let range = if is_unsigned { range.unsigned() } else { range };
        let range = if is_inclusive { range.inclusive() } else { range };
        workshare(f, &Loop::new(range).schedule(schedule).nowait(), |f, counters| log(f, cells, counters[0]))
    });
    let half = 1i128 << (bits - 1);
    let (least, most) = if is_unsigned { (0, 2 * half - 1) } else { (-half, half - 1) };
    for (start, end, step) in [
        (0, 100, 1),
        (5, 5, 1),
        (9, 3, 2),
        (3, 9, -2),
        (3, 9, 0),
        (1, 4, 1),
        (200, 3, -7),
        (most - 20, most, 3),
        (least + 20, least, -4),
        (least, most, half / 8),
        (most, least, -half),
    ] {
        let is_inside = |counter: &i128| {
            step != 0 && ((end - counter).signum() == step.signum() || is_inclusive && *counter == end)
        };
        let counters = (0..).map(|trip| start + trip * step).take_while(is_inside);
        let expected = sorted(counters.map(|counter| (counter << (128 - bits) >> (128 - bits)) as i64).collect());
        program.run(&[start as i64, end as i64, step as i64], |cells, threads| {
            assert_eq!(
                sorted(logged(cells)),
                expected,
                "{start}..{end} by {step}, i{bits}, {schedule:?}, {threads} threads"
            )
        });
    }
}

#[test]
fn every_iteration_runs_once() {
    for schedule in schedules() {
        for kind in 0..8 {
            check_counters(schedule, 32 << (kind & 1), kind & 2 != 0, kind & 4 != 0);
        }
    }
}

/// The number of the thread that ran each of 48 iterations, of which the first is slow.
fn owners(schedule: Schedule) -> Program {
    Program::team(|f, cells| {
        workshare(f, &Loop::new(Range::new(0, 48)).schedule(schedule), |f, counters| {
            f.icmp(IntCond::Eq, counters[0], 0).and_then(|is_first| f.if_then(is_first, |f| pause(f, 1000)))?;
            number(f).and_then(|own| write(f, cells, counters[0], own))
        })
    })
}

#[test]
fn static_schedules_give_each_thread_its_own_share() {
    owners(Schedule::Static).leaves(&[], |threads| (0..48).map(|index| index / (48 / threads)).collect());
    owners(Schedule::StaticChunked(5.into())).leaves(&[], |threads| (0..48).map(|index| index / 5 % threads).collect());
}

#[test]
fn the_runtime_schedule_is_the_environments() {
    if is_run_with(&[("OMP_SCHEDULE", "static,4")]) {
        owners(Schedule::Runtime).leaves(&[], |threads| (0..48).map(|index| index / 4 % threads).collect());
    }
}

#[test]
fn dynamic_chunks_stay_together() {
    owners(Schedule::Dynamic(6.into()))
        .run(&[], |cells, _| assert!(cells[..48].chunks(6).all(|chunk| chunk == [chunk[0]; 6])));
}

#[test]
fn more_iterations_than_32_bits_count() {
    let trips = (1i64 << 32) + 5;
    let program = Program::new(|f, cells, _| {
        let all = Loop::new(Range::new(0, trips)).schedule(Schedule::Guided(1.into()));
        parallel_for(f, &all, &[Reduction::new(Operator::Add, I64, cells)], |f, counters, sums| {
            f.add(sums[0], counters[0]).and_then(|sum| f.set(sums[0], sum))
        })
    });
    assert_eq!(call(&program.0[1], &[], 0)[0], (i128::from(trips) * i128::from(trips - 1) / 2) as i64);
}

#[test]
fn a_loop_ends_with_a_barrier() {
    for schedule in schedules() {
        let program = Program::team(|f, cells| {
            workshare(f, &Loop::new(Range::new(0, 3)).schedule(schedule), |f, _| {
                pause(f, 500).and(count(f, cells, 0, 1)).map(drop)
            })?;
            count(f, cells, 0, 0).and_then(|done| count(f, cells, 1, done)).map(drop)
        });
        program.leaves(&[], |threads| vec![3, 3 * threads]);
    }
}

#[test]
fn ordered_regions_run_in_order() {
    for schedule in schedules() {
        let program = Program::team(|f, cells| {
            workshare(f, &Loop::new(Range::new(60, 0).step(-2)).schedule(schedule).ordered(), |f, counters| {
                let has_region = f.urem(counters[0], 3).and_then(|rest| f.icmp(IntCond::Ne, rest, 0))?;
                f.if_then(has_region, |f| pause(f, 20).and(ordered(f, |f| log(f, cells, counters[0]))))
            })
        });
        let expected: Vec<i64> = (1..=60).rev().step_by(2).filter(|counter| counter % 3 != 0).collect();
        program.run(&[], |cells, _| assert_eq!(logged(cells), expected, "{schedule:?}"));
    }
}

#[test]
fn collapsed_loops_cover_every_combination() {
    for schedule in schedules() {
        let program = Program::team(|f, cells| {
            let middle = read(f, cells, 0).and_then(|end| f.trunc(end, ValueType::I32))?;
            let nest =
                Loop::new(Range::new(1, 4)).collapse(Range::new(0, middle).step(2)).collapse(Range::new(9, 2).step(-3));
            workshare(f, &nest.schedule(schedule), |f, counters| {
                let digit = |sum: Value, &counter: &Value| {
                    let (shifted, digit) = (f.mul(sum, 10)?, f.sext(counter, I64)?);
                    f.add(shifted, digit)
                };
                counters[1..].iter().try_fold(counters[0], digit).and_then(|digits| log(f, cells, digits))
            })
        });
        for end in [0, 7] {
            let pairs = (1..4).flat_map(|a| (0..end).step_by(2).map(move |b| 100 * a + 10 * b));
            let expected: Vec<i64> = pairs.flat_map(|pair| [3, 6, 9].map(|c| pair + c)).collect();
            program.run(&[end], |cells, _| assert_eq!(sorted(logged(cells)), expected));
        }
    }
}
