//! Criterion benchmarks, in nodes per second: the combiner on real functions and on DAGs that are dense
//! in each memory combine, and every other phase on real programs.

#[path = "../tests/support/programs.rs"]
mod programs;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/support/tools.rs"]
mod tools;

use std::num::NonZeroUsize;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use criterion::{
    BatchSize, BenchmarkGroup, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main,
    measurement::WallTime,
};
use seldag::DAGCombiner;
use seldag::dag::{Opcode, SelectionDAG, ValueType};
use seldag::isa::{Action, Legality, Subtarget};
use seldag::{Dump, Dumps, FileType, Options, Phase, RelocationModel, Target};

const TRIPLE: &str = "x86_64-linux-gnu";

/// The text of some real programs, if the tools on this machine can make it.
static REAL: LazyLock<Vec<(&str, Vec<u8>)>> = LazyLock::new(|| {
    let texts = programs::PROGRAMS.iter().filter(|program| ["sqlite", "lua", "luau"].contains(&program.name())).map(
        |program| {
            Ok((
                program.name(),
                std::fs::read(program.ir(&tools::PLATFORMS[0], "-O2")?).map_err(|cause| cause.to_string())?,
            ))
        },
    );
    texts
        .filter_map(|text: Result<_, String>| {
            text.inspect_err(|cause| eprintln!("skipping a real program: {cause}")).ok()
        })
        .collect()
});

fn options<'a>() -> Options<'a> {
    Options {
        triple: Some(TRIPLE.into()),
        file_type: FileType::Object,
        relocation_model: RelocationModel::Pic,
        threads: Some(NonZeroUsize::MIN),
        ..Options::default()
    }
}

fn built_dags(text: &[u8]) -> Vec<SelectionDAG> {
    let dags = Mutex::new(Vec::new());
    let receiver = |dump: &Dump<'_>| {
        dags.lock().unwrap().extend(dump.dag().filter(|_| dump.stage.name() == "built").cloned());
        Ok(())
    };
    seldag::compile("bench.ll", text, &Options { dumps: Some(Dumps { only: None, receiver: &receiver }), ..options() })
        .unwrap();
    dags.into_inner().unwrap()
}

/// The default table, with an extending masked load added so that its combine can fire.
fn legality() -> Legality {
    let description = Target::for_triple(Some(TRIPLE)).unwrap().description;
    let mut legality =
        Subtarget::new(description, description.resolve_features(None, "").unwrap(), RelocationModel::Pic).legality;
    legality.set(Opcode::MaskedSextLoad, ValueType::I32.vector(4), ValueType::I8, Action::Legal);
    legality
}

fn measure_combiner(
    group: &mut BenchmarkGroup<'_, WallTime>,
    id: BenchmarkId,
    dags: &[SelectionDAG],
    must_fire: Option<&str>,
) {
    let (module, legality, mut combiner) = (seldag::module::Module::default(), legality(), DAGCombiner::default());
    combiner.run(&mut dags[0].clone(), &module, &legality, false).unwrap();
    assert!(must_fire.is_none_or(|rule| combiner.rule_counts().any(|(name, count)| name == rule && count > 0)));
    group.throughput(Throughput::Elements(dags.iter().map(|dag| dag.node_bound() as u64).sum()));
    group.bench_function(id, |bencher| {
        bencher.iter_batched_ref(
            || dags.to_vec(),
            |dags| dags.iter_mut().for_each(|dag| combiner.run(dag, &module, &legality, false).unwrap()),
            BatchSize::LargeInput,
        );
    });
}

/// Each rule, with the type that `%from#` and `%to#` step by, and the instructions that give it work.
const DENSE: [(&str, &str, &str); 4] = [
    (
        "extend_masked_load",
        "<4 x i32>",
        "%n# = call <4 x i8> @llvm.masked.load.v4i8.p0(ptr %from#, <4 x i1> %mask, <4 x i8> zeroinitializer)  %w# = sext <4 x i8> %n# to <4 x i32>  store <4 x i32> %w#, ptr %to#",
    ),
    ("merge_stores_of_loads", "i8", "%b# = load i8, ptr %from#  store i8 %b#, ptr %to#"),
    ("merge_stores_of_constants", "i16", "store i16 #, ptr %to#"),
    (
        "narrow_vector_load",
        "<4 x i32>",
        "%v# = load <4 x i32>, ptr %from#  %e# = extractelement <4 x i32> %v#, i32 2  store i32 %e#, ptr %to#",
    ),
];

fn dense_dag(step: &str, instructions: &str, copies: usize) -> Vec<SelectionDAG> {
    let one = format!(
        "%from# = getelementptr {step}, ptr %q, i64 #  %to# = getelementptr {step}, ptr %p, i64 #  {instructions}\n"
    );
    let body: String = (0..copies).map(|index| one.replace('#', &index.to_string())).collect();
    let declaration = "declare <4 x i8> @llvm.masked.load.v4i8.p0(ptr, <4 x i1>, <4 x i8>)";
    built_dags(
        format!("{declaration} define void @f(ptr noalias %p, ptr noalias %q, <4 x i1> %mask) {{ {body} ret void }}")
            .as_bytes(),
    )
}

fn combine(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("combine");
    for (rule, step, instructions) in DENSE {
        let nodes_in_a_thousand = dense_dag(step, instructions, 1000)[0].node_bound();
        for nodes in [100, 1_000, 10_000, 100_000] {
            measure_combiner(
                &mut group,
                BenchmarkId::new(rule, nodes),
                &dense_dag(step, instructions, nodes * 1000 / nodes_in_a_thousand),
                Some(rule),
            );
        }
    }
    for (name, text) in REAL.iter() {
        measure_combiner(&mut group, BenchmarkId::new("real", name), &built_dags(text), None);
    }
}

/// A phase runs inside a whole compilation, with the caches that it really meets, and is timed by the driver.
fn phases(criterion: &mut Criterion) {
    for phase in Phase::ALL.into_iter().filter(|phase| !matches!(phase, Phase::Combine | Phase::Inspect)) {
        let mut group = criterion.benchmark_group(phase.name());
        // Only the phase's own share counts towards these times.
        group.sampling_mode(criterion::SamplingMode::Flat).measurement_time(Duration::from_millis(500));
        for (name, text) in REAL.iter() {
            let compile = || seldag::compile(name, text, &options()).unwrap().statistics;
            group.throughput(Throughput::Elements(compile().nodes));
            group.bench_function(*name, |bencher| {
                bencher.iter_custom(|count| (0..count).map(|_| compile().time(phase)).sum())
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(50)).measurement_time(Duration::from_secs(1));
    targets = combine, phases
}
criterion_main!(benches);
