use seldag::openmp::*;
use seldag::{IntCond, Linkage};

use crate::*;

#[test]
fn a_task_has_the_values_of_when_it_was_made() {
    let program = Program::one_of_team(|f, cells| {
        let (buffer, wide) = (f.stack_slot(&CType::I64)?, CType::scalar(I64.vector(2)));
        f.for_range(0, 100, |f, index| {
            write(f, buffer, 0, index)?;
            task(f, &Task::new().private(&CType::I8).firstprivate(buffer, &CType::I64).private(&wide), |f, copies| {
                let misalignment = f.and(copies[2], 15)?;
                let amount = read(f, copies[1], 0).and_then(|copy| f.add(copy, misalignment))?;
                count(f, cells, index, amount).map(drop)
            })
        })
    });
    program.leaves(&[], |_| (0..100).collect());
}

#[test]
fn a_tree_of_tasks_waits_for_its_children() {
    let program = Program::one_of_team(|f, cells| {
        let signature = Signature::new(&[CType::I64], CType::I64);
        let fibonacci = f.module().declare_function("fibonacci", Linkage::Local, &signature)?;
        f.module().define(fibonacci, |f| {
            let (n, results) = (f.argument(0)?, f.stack_slot(&CType::array(&CType::I64, 2))?);
            f.icmp(IntCond::Slt, n, 2).and_then(|is_leaf| f.if_then(is_leaf, |f| f.ret(n)))?;
            let is_small = f.icmp(IntCond::Slt, n, 6)?;
            for side in 0..2 {
                task(f, &Task::new().final_if(is_small), |f, _| {
                    let result = f.sub(n, side + 1).and_then(|less| f.call(fibonacci, &[less]))?;
                    write(f, results, side, result)
                })?;
            }
            taskwait(f)?;
            let (a, b) = (read(f, results, 0)?, read(f, results, 1)?);
            f.add(a, b).and_then(|sum| f.ret(sum))
        })?;
        let result = read(f, cells, 0).and_then(|n| f.call(fibonacci, &[n]))?;
        write(f, cells, 0, result)
    });
    program.leaves(&[18], |_| vec![2584]);
}

#[test]
fn dependences_order_tasks() {
    let program = Program::one_of_team(|f, cells| {
        let on = |kind| Task::new().depend(kind, cells);
        f.for_range(1, 4, |f, digit| task(f, &on(Depend::Out), |f, _| slow_update(f, cells, 0, 10, digit)))?;
        f.for_range(0, 4, |f, _| {
            task(f, &on(Depend::In), |f, _| {
                pause(f, 300).and(read(f, cells, 0)).and_then(|seen| count(f, cells, 1, seen)).map(drop)
            })
        })?;
        f.for_range(0, 5, |f, _| task(f, &on(Depend::MutexInOutSet), |f, _| slow_update(f, cells, 0, 1, 1000)))?;
        f.for_range(0, 4, |f, _| {
            task(f, &on(Depend::InOutSet), |f, _| pause(f, 300).and(count(f, cells, 0, 10_000)).map(drop))
        })?;
        task(f, &on(Depend::In).only_if(false), |f, _| read(f, cells, 0).and_then(|seen| write(f, cells, 2, seen)))?;
        read(f, cells, 2).and_then(|seen| write(f, cells, 3, seen))
    });
    program.leaves(&[], |_| vec![45_123, 4 * 123, 45_123, 45_123]);
}

#[test]
fn the_children_of_a_final_task_run_at_once() {
    let program = Program::one_of_team(|f, cells| {
        let is_final = read(f, cells, 0).and_then(|flag| f.icmp(IntCond::Ne, flag, 0))?;
        task(f, &Task::new().final_if(is_final).only_if(true), |f, _| {
            task(f, &Task::new(), |f, _| {
                pause(f, 500).and(query(f, "in_final")).and_then(|answer| write(f, cells, 1, answer))
            })?;
            f.if_then(is_final, |f| read(f, cells, 1).and_then(|seen| write(f, cells, 2, seen)))
        })
    });
    program.leaves(&[1, 9], |_| vec![1, 1, 1]);
    program.leaves(&[0, 9], |_| vec![0, 0, 0]);
}

#[test]
fn a_group_waits_for_descendants() {
    let program = Program::one_of_team(|f, cells| {
        let grandchild =
            |f: Builder, _: &[Value]| task(f, &Task::new(), |f, _| pause(f, 500).and(count(f, cells, 0, 1)).map(drop));
        taskgroup(f, |f| f.for_range(0, 6, |f, _| task(f, &Task::new(), grandchild)))?;
        count(f, cells, 0, 0).and_then(|done| write(f, cells, 1, done))
    });
    program.leaves(&[], |_| vec![6, 6]);
}
