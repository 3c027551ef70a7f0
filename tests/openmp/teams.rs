use seldag::IntCond;
use seldag::openmp::*;

use crate::*;

#[test]
fn each_thread_runs_the_body_once_with_captured_values() {
    let program = Program::new(|f, cells, threads| {
        let (scale, shared) = (f.variable(ValueType::F64, 2.5)?, f.stack_slot(&CType::I64)?);
        write(f, shared, 0, 0)?;
        parallel(f, &Parallel::new().num_threads(threads), |f, _| {
            let (own, size) = (number(f)?, thread_count(f)?);
            let amount = f.sitofp(size, ValueType::F64).and_then(|size| f.fmul(size, scale))?;
            let amount = f.fptosi(amount, I64)?;
            count(f, cells, own, amount).and(count(f, shared, 0, 1)).map(drop)
        })?;
        read(f, shared, 0).and_then(|total| write(f, cells, 8, total))
    });
    program.leaves(&[], |threads| {
        (0..8).map(|own| if own < threads { threads * 5 / 2 } else { 0 }).chain([threads]).collect()
    });
}

#[test]
fn private_copies_belong_to_one_thread() {
    let program = Program::new(|f, cells, threads| {
        let clauses = Parallel::new()
            .num_threads(threads)
            .private(&CType::I64)
            .firstprivate(cells, &CType::array(&CType::I64, 2));
        parallel(f, &clauses, |f, copies| {
            let own = number(f)?;
            write(f, cells, 1, 0)?;
            write(f, copies[0], 0, own)?;
            count(f, copies[1], 1, own)?;
            barrier(f)?;
            let (first, second) = (read(f, copies[0], 0)?, read(f, copies[1], 1)?);
            f.add(first, second).and_then(|sum| count(f, cells, 2, sum)).map(drop)
        })
    });
    program.leaves(&[5, 100], |threads| vec![5, 0, (0..threads).map(|own| 100 + 2 * own).sum()]);
}

#[test]
fn a_false_condition_gives_one_thread() {
    let program = Program::new(|f, cells, threads| {
        let is_wanted = read(f, cells, 0).and_then(|flag| f.icmp(IntCond::Ne, flag, 0))?;
        parallel(f, &Parallel::new().num_threads(threads).only_if(is_wanted), |f, _| {
            query(f, "get_level").and_then(|level| count(f, cells, 1, level)).map(drop)
        })
    });
    program.leaves(&[0], |_| vec![0, 1]);
    program.leaves(&[1], |threads| vec![1, threads]);
}

#[test]
fn proc_bind_places_the_threads() {
    if !is_run_with(&[("OMP_PLACES", "threads"), ("OMP_PROC_BIND", "true")]) {
        return;
    }
    for binding in [ProcBind::Primary, ProcBind::Close, ProcBind::Spread] {
        let program = Program::new(|f, cells, threads| {
            let home = query(f, "get_num_places")
                .and_then(|places| write(f, cells, 0, places))
                .and(query(f, "get_place_num"))?;
            parallel(f, &Parallel::new().num_threads(threads).proc_bind(binding), |f, _| {
                let is_away = query(f, "get_place_num").and_then(|place| f.icmp(IntCond::Ne, place, home))?;
                f.if_then(is_away, |f| count(f, cells, 1, 1).map(drop))
            })
        });
        program.run(&[], |cells, threads| {
            assert_eq!(cells[1] > 0, binding != ProcBind::Primary && threads > 1 && cells[0] > 1, "{binding:?}")
        });
    }
}

#[test]
fn teams_nest() {
    if !is_run_with(&[("OMP_MAX_ACTIVE_LEVELS", "2")]) {
        return;
    }
    let program = Program::team(|f, cells| {
        let outer = number(f).and_then(|outer| f.mul(outer, 3))?;
        parallel(f, &Parallel::new().num_threads(3), |f, _| {
            number(f).and_then(|inner| f.add(outer, inner)).and_then(|index| count(f, cells, index, 1)).map(drop)
        })
    });
    program.leaves(&[], |threads| (0..25).map(|index| (index < 3 * threads).into()).collect());
}

#[test]
fn nobody_passes_a_barrier_early() {
    let program = Program::team(|f, cells| {
        masked(f, 0, |f| pause(f, 2000))?;
        count(f, cells, 0, 1)?;
        barrier(f)?;
        count(f, cells, 0, 0).and_then(|arrived| count(f, cells, 1, arrived)).map(drop)
    });
    program.leaves(&[], |threads| vec![threads, threads * threads]);
}

#[test]
fn critical_sections_of_one_name_exclude_each_other() {
    let program = Program::team(|f, cells| {
        f.for_range(0, 5, |f, _| {
            critical(f, "", |f| slow_update(f, cells, 0, 1, 1))?;
            critical(f, "λ (x)", |f| critical(f, "", |f| slow_update(f, cells, 0, 1, 2)))
        })
    });
    program.leaves(&[], |threads| vec![15 * threads]);
}

#[test]
fn masked_picks_one_thread() {
    let program = Program::team(|f, cells| {
        let mark = number(f).and_then(|own| f.add(own, 10))?;
        [0, 1, 7]
            .into_iter()
            .enumerate()
            .try_for_each(|(index, filter)| masked(f, filter, |f| count(f, cells, index as u32, mark).map(drop)))
    });
    program.leaves(&[], |threads| [0, 1, 7].map(|filter| if filter < threads { filter + 10 } else { 0 }).into());
}

#[test]
fn each_section_runs_once() {
    let program = Program::team(|f, cells| {
        sections(f, 0, Wait::Nowait, |_, _| unreachable!())?;
        sections(f, 3, Wait::Barrier, |f, index| slow_update(f, cells, index as i32, 1, index + 1))?;
        read(f, cells, 2).and_then(|last| count(f, cells, 3, last)).map(drop)
    });
    program.leaves(&[], |threads| vec![1, 2, 3, 3 * threads]);
}

#[test]
fn single_runs_once_and_shares_its_result() {
    let pair = CType::array(&CType::I64, 2);
    let program = Program::team(|f, cells| {
        single(f, Wait::Nowait, |f| count(f, cells, 0, 1).map(drop))?;
        single(f, Wait::Barrier, |f| slow_update(f, cells, 1, 1, 1))?;
        read(f, cells, 1).and_then(|seen| count(f, cells, 2, seen))?;
        let (first, second) = (f.stack_slot(&CType::I64)?, f.stack_slot(&pair)?);
        write(f, first, 0, 0).and(write(f, second, 1, 0))?;
        single_copyprivate(f, &[(first, &CType::I64), (second, &pair)], |f| {
            count(f, cells, 3, 1).and(write(f, first, 0, 7)).and(write(f, second, 1, 11))
        })?;
        let (first, second) = (read(f, first, 0)?, read(f, second, 1)?);
        f.mul(first, second).and_then(|product| count(f, cells, 4, product)).map(drop)
    });
    program.leaves(&[], |threads| vec![1, 1, threads, 1, 77 * threads]);
}
