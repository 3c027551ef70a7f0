//! A part of a load.

use super::*;

const LOAD: &str = "%v = load <4 x i32>, ptr %r, align 16";
const LANE: &str = "%x = extractelement <4 x i32> %v, i32 2  store i32 %x, ptr %p";

fn first_load(dag: &SelectionDAG) -> (NodeId, Load) {
    nodes(dag).find_map(|node| Some((node, dag.as_load(node)?))).unwrap()
}

/// The type, offset and alignment of the first load.
fn placement(dag: &SelectionDAG) -> (String, Option<i64>, u64) {
    let load = first_load(dag).1;
    (
        load.ty.to_string(),
        dag.matching(load.address, Opcode::Add).and_then(|terms| dag.signed_constant(terms[1])),
        load.memory.align(),
    )
}

#[test]
fn an_element_gets_its_own_offset_and_alignment() {
    assert_eq!(placement(&combined(&format!("{LOAD} {LANE}"))), ("i32".into(), Some(8), 8));
}

#[test]
fn a_subvector() {
    let picking = |mask: &str| {
        format!(
            "{LOAD} %x = shufflevector <4 x i32> %v, <4 x i32> poison, <2 x i32> {mask}  store <2 x i32> %x, ptr %p"
        )
    };
    assert_eq!(placement(&combined(&picking("<i32 1, i32 2>"))), ("v2i32".into(), Some(4), 4));
    assert_unchanged(&picking("<i32 1, i32 3>"));
    assert_unchanged(&picking("<i32 3, i32 4>"));
}

#[test]
fn a_shifted_and_truncated_scalar() {
    let shifted = |by: u32| {
        format!(
            "%v = load i64, ptr %r, align 8  %h = lshr i64 %v, {by}  %x = trunc i64 %h to i16  store i16 %x, ptr %p"
        )
    };
    assert_eq!(placement(&combined(&shifted(16))), ("i16".into(), Some(2), 2));
    assert_unchanged(&shifted(12));
    assert_unchanged(&shifted(56));
}

#[test]
fn a_later_store_still_waits_on_it() {
    let dag = combined(&format!("{LOAD} store i64 %i, ptr %s {LANE}"));
    assert_eq!(accesses(&dag), "load i32, store i64, store i32");
    assert!(waits_on(&dag, nodes(&dag).find(|&node| dag.as_store(node).is_some()).unwrap(), first_load(&dag).0));
}

#[test]
fn a_variable_index_is_frozen_and_then_clamped() {
    for (lanes, clamp) in [(4, "and t"), (3, "umin t")] {
        let dag = combined(&format!(
            "%v = load <{lanes} x i32>, ptr %r  %x = extractelement <{lanes} x i32> %v, i64 %i  store i32 %x, ptr %p"
        ));
        let text = dag.to_string();
        assert!(
            text.find("freeze").unwrap() < text.find(clamp).unwrap()
                && text.contains(&format!(", i64 {}\n", lanes - 1)),
            "{text}"
        );
        assert_eq!(placement(&dag), ("i32".into(), None, 4));
    }
}

#[test]
fn not_if_a_store_precedes_the_index() {
    let late = |between: &str| {
        format!("{LOAD} {between} %j = add i64 %i, 1  %x = extractelement <4 x i32> %v, i64 %j  store i32 %x, ptr %p")
    };
    assert_eq!(accesses(&combined(&late(""))), "load i32, store i32");
    assert_unchanged(&late("store i8 0, ptr %s"));
}

#[test]
fn not_if_volatile() {
    assert_unchanged(&format!("{LOAD} {LANE}").replace("load", "load volatile"));
}

#[test]
fn not_if_the_vector_has_another_use() {
    assert_unchanged(&format!("{LOAD} {LANE} store <4 x i32> %v, ptr %q"));
}

#[test]
fn not_if_lanes_are_not_whole_bytes() {
    assert_unchanged("%v = load <8 x i1>, ptr %r  %x = extractelement <8 x i1> %v, i32 3  store i1 %x, ptr %p");
    assert_unchanged("%v = load <4 x i12>, ptr %r  %x = extractelement <4 x i12> %v, i32 2  store i12 %x, ptr %p");
}

#[test]
fn not_if_the_load_extends() {
    let text = format!("%n = load <4 x i8>, ptr %r  %v = sext <4 x i8> %n to <4 x i32> {LANE}");
    assert_eq!(
        accesses(&combined_on(built(&text), &table(&[Opcode::SextLoad, Opcode::MisalignedAccess]))),
        "sext_load v4i8, store i32"
    );
}

#[test]
fn not_if_the_narrow_load_would_be_misaligned() {
    assert_unchanged_on(&format!("%v = load <4 x i32>, ptr %r, align 1 {LANE}"), &table(&[]));
}
