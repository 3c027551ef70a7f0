//! On the device, data has a copy of its own. Without one, all constructs work on the host's.

use seldag::openmp::*;

use crate::*;

/// Runs a test on the host device, and again with no device.
fn with_and_without_device(test: impl Fn(bool)) {
    let is_child = is_run_with(&[("OMP_TARGET_OFFLOAD", "disabled")]);
    test(!is_child && cfg!(target_arch = "x86_64"));
}

fn mapping(kind: Map, address: Value) -> Offload {
    Offload::new().map(kind, address, 8)
}

fn append_digit(f: Builder, clauses: &Offload, digit: impl Into<Operand>) -> Result<()> {
    target(f, clauses, |f, mapped| slow_update(f, mapped[0], 0, 10, digit))
}

#[test]
fn a_region_copies_what_its_maps_say() {
    with_and_without_device(|has_device| {
        let program = Program::one_of_team(|f, cells| {
            let (output, both, captured) = (cell(f, cells, 1)?, cell(f, cells, 2)?, read(f, cells, 3)?);
            let clauses = mapping(Map::To, cells).map(Map::From, output, 8).map(Map::ToFrom, both, 8).device(0);
            target(f, &clauses, |f, mapped| {
                read(f, mapped[0], 0).and_then(|input| write(f, mapped[1], 0, input))?;
                write(f, mapped[0], 0, -1).and(slow_update(f, mapped[2], 0, 10, captured))
            })?;
            let on_host = cell(f, cells, 3).map(|address| mapping(Map::To, address).only_if(false))?;
            append_digit(f, &on_host, 5)
        });
        program.leaves(&[7, 0, 3, 4], |_| vec![if has_device { 7 } else { -1 }, 7, 34, 45]);
    });
}

#[test]
fn data_stays_on_the_device_until_it_is_asked_for() {
    with_and_without_device(|has_device| {
        let program = Program::one_of_team(|f, cells| {
            let note = |f: Builder, index: i32| read(f, cells, 0).and_then(|seen| write(f, cells, index, seen));
            target_data(f, &mapping(Map::ToFrom, cells), |f| {
                append_digit(f, &mapping(Map::ToFrom, cells), 2).and(note(f, 1))?;
                target_update(f, &mapping(Map::From, cells)).and(note(f, 2))?;
                write(f, cells, 0, 3).and(target_update(f, &mapping(Map::To, cells)))?;
                append_digit(f, &mapping(Map::Storage, cells), 4)
            })?;
            target_enter(f, &mapping(Map::To, cells))?;
            append_digit(f, &mapping(Map::ToFrom, cells), 5).and(note(f, 3))?;
            target_exit(f, &mapping(Map::From, cells)).and(note(f, 4))?;
            target_enter(f, &mapping(Map::To, cells)).and(target_enter(f, &mapping(Map::Storage, cells)))?;
            target_exit(f, &mapping(Map::Delete, cells))?;
            append_digit(f, &mapping(Map::ToFrom, cells), 6)
        });
        program.leaves(&[1], |_| if has_device { vec![3456, 1, 12, 34, 345] } else { vec![3456, 12, 12, 345, 345] });
    });
}

#[test]
fn deferred_regions_follow_their_dependences() {
    with_and_without_device(|_| {
        let program = Program::one_of_team(|f, cells| {
            let deferred = |kind| mapping(kind, cells).depend(Depend::Out, cells).nowait();
            task(f, &Task::new().depend(Depend::Out, cells), |f, _| slow_update(f, cells, 0, 1, 1))?;
            target_enter(f, &deferred(Map::To))?;
            f.for_range(2, 5, |f, digit| append_digit(f, &deferred(Map::ToFrom), digit))?;
            target_exit(f, &deferred(Map::From))?;
            append_digit(f, &mapping(Map::ToFrom, cells).depend(Depend::Out, cells), 5)?;
            read(f, cells, 0).and_then(|seen| write(f, cells, 1, seen))?;
            append_digit(f, &deferred(Map::ToFrom), 6).and(taskwait(f))?;
            read(f, cells, 0).and_then(|seen| write(f, cells, 2, seen))
        });
        program.leaves(&[], |_| vec![123_456, 12_345, 123_456]);
    });
}

fn team_in_a_region(f: Builder, cells: Value, threads: Value) -> Result<()> {
    target(f, &mapping(Map::ToFrom, cells), |f, mapped| {
        parallel(f, &Parallel::new().num_threads(threads), |f, _| count(f, mapped[0], 0, 1).map(drop))
    })
}

#[test]
fn a_region_can_start_a_team() {
    with_and_without_device(|_| Program::new(team_in_a_region).leaves(&[10], |threads| vec![10 + threads]));
}

#[test]
fn an_object_links_with_the_runtimes() {
    let mut context = Context::new(Options::object()).unwrap();
    let mut module = context.module();
    let built = module.function("main", &Signature::new(&[], CType::I32), |f| {
        let (total, threads) = (f.stack_slot(&CType::I64)?, f.constant(I64, 8)?);
        write(f, total, 0, 30).and(team_in_a_region(f, total, threads))?;
        critical(f, "name", |f| count(f, total, 0, 4).map(drop))?;
        f.load(ValueType::I32, total).and_then(|status| f.ret(status))
    });
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.o"), built.and(module.finish()).unwrap()).unwrap();
    let script = "cc main.o -L/usr/lib/llvm-22/lib -lomp -lomptarget && OMP_TARGET_OFFLOAD=mandatory ./a.out";
    assert_eq!(
        std::process::Command::new("sh").args(["-c", script]).current_dir(&folder).status().unwrap().code(),
        Some(42)
    );
}

#[test]
fn modules_may_come_and_go() {
    for digit in 0..6 {
        let program = Program::new(|f, cells, _| append_digit(f, &mapping(Map::ToFrom, cells), digit));
        program.leaves(&[1], |_| vec![10 + digit]);
    }
}
