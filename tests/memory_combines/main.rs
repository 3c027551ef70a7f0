//! The memory combines: where each fires, and each condition that stops it.

mod forwarding;
mod load_merging;
mod masked_extension;
mod narrowing;
mod store_merging;

use std::sync::Mutex;

use seldag::dag::*;
use seldag::isa::{Action, Legality};
use seldag::{Dump, Dumps, FileType, Options};

/// A function of `%p` and `%q`, which do not alias, `%r` and `%s`, which may, and an index `%i`.
fn built(body: &str) -> SelectionDAG {
    let text = format!(
        "define void @f(ptr noalias %p, ptr noalias %q, ptr %r, ptr %s, i64 %i) {{ {body}\n ret void }}
         declare void @g()
         declare <4 x i8> @llvm.masked.load.v4i8.p0(ptr, i32, <4 x i1>, <4 x i8>)
         declare <4 x i8> @llvm.masked.expandload.v4i8(ptr, <4 x i1>, <4 x i8>)"
    );
    let dag = Mutex::new(None);
    let receiver = |dump: &Dump<'_>| {
        if dump.stage.name() == "built" {
            *dag.lock().unwrap() = dump.dag().cloned();
        }
        Ok(())
    };
    let options = Options {
        triple: Some("x86_64-linux-gnu".into()),
        file_type: FileType::Null,
        verify: true,
        dumps: Some(Dumps { only: None, receiver: &receiver }),
        ..Options::default()
    };
    seldag::compile("test.ll", text.as_bytes(), &options).unwrap_or_else(|error| panic!("{error}"));
    dag.into_inner().unwrap().unwrap()
}

const V4I32: ValueType = ValueType::I32.vector(4);
const TYPES: [ValueType; 7] =
    [ValueType::I1, ValueType::I8, ValueType::I16, ValueType::I32, ValueType::I64, ValueType::I64.vector(2), V4I32];

/// A made-up target on which these operations are legal at every type, with bytes as any second type.
fn table(opcodes: &[Opcode]) -> Legality {
    let mut legality = Legality::new(TYPES);
    for (&opcode, ty) in opcodes.iter().flat_map(|opcode| TYPES.map(|ty| (opcode, ty))) {
        legality.set(opcode, ty, if opcode.is(OpcodeInfo::NARROW_MEMORY) { ValueType::I8 } else { ty }, Action::Legal);
    }
    legality
}

fn generous() -> Legality {
    table(&[Opcode::MisalignedAccess, Opcode::Rotl, Opcode::Bswap, Opcode::MaskedSextLoad, Opcode::MaskedZextLoad])
}

fn combined_on(mut dag: SelectionDAG, legality: &Legality) -> SelectionDAG {
    seldag::DAGCombiner::default().run(&mut dag, &Default::default(), legality, false).unwrap();
    dag.verify().unwrap_or_else(|error| panic!("{error}\n{dag}"));
    dag
}

fn combined(body: &str) -> SelectionDAG {
    combined_on(built(body), &generous())
}

fn nodes(dag: &SelectionDAG) -> impl Iterator<Item = NodeId> {
    dag.blocks().iter().flat_map(|&block| dag.nodes_of(block))
}

/// The accesses in order, as `load i32, store i32`.
fn accesses(dag: &SelectionDAG) -> String {
    let each = nodes(dag)
        .filter(|&node| dag[node].opcode.accesses_memory())
        .map(|node| format!("{} {}", dag[node].opcode.name(), dag.source_type(node)));
    each.collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn assert_unchanged_on(body: &str, legality: &Legality) {
    assert_eq!(accesses(&combined_on(built(body), legality)), accesses(&built(body)));
}

#[track_caller]
fn assert_unchanged(body: &str) {
    assert_unchanged_on(body, &generous());
}

fn waits_on(dag: &SelectionDAG, later: NodeId, earlier: NodeId) -> bool {
    let chains = || dag.operands(later).iter().filter(|&&operand| dag.ty(operand) == ValueType::CHAIN);
    later == earlier || chains().any(|chain| waits_on(dag, chain.node(), earlier))
}

/// Names `%p1` for `%p + 1`, and so on for each pointer.
fn with_offsets(body: &str) -> String {
    let pointers = ["p", "q", "r", "s"].into_iter().flat_map(|base| {
        (1..=12).map(move |offset| format!("%{base}{offset} = getelementptr i8, ptr %{base}, i64 {offset}\n"))
    });
    pointers.collect::<String>() + body
}

fn merged(body: &str) -> SelectionDAG {
    combined(&with_offsets(body))
}

#[track_caller]
fn stays(body: &str) {
    assert_unchanged(&with_offsets(body));
}
