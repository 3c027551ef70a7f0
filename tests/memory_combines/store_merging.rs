//! Consecutive stores.

use super::*;

fn last_store(dag: &SelectionDAG) -> (NodeId, Store) {
    nodes(dag).filter_map(|node| Some((node, dag.as_store(node)?))).last().unwrap()
}

const COPY: &str = "%a = load i16, ptr %q  store i16 %a, ptr %p  %b = load i16, ptr %q2  store i16 %b, ptr %p2";

#[test]
fn constants_in_any_order_and_of_any_type() {
    let dag =
        merged("store float -2.0, ptr %r4  store i8 -1, ptr %r, align 8  store i16 258, ptr %r2  store i8 3, ptr %r1");
    let store = last_store(&dag).1;
    assert_eq!(
        (accesses(&dag).as_str(), dag.unsigned_constant(store.value), store.memory.align()),
        ("store i64", Some(0xc000_0000_0102_03ff), 8)
    );
}

#[test]
fn a_constant_is_cut_to_its_width_in_memory() {
    let mut dag = SelectionDAG::default();
    let (mut chain, start) = (dag.entry_token(Block::ENTRY), dag.node(Opcode::Argument, ValueType::POINTER, &[]));
    for (offset, number) in [(0, 0x1234), (1, 0x5678)] {
        let (value, address) = (dag.constant(ValueType::I32, number), dag.offset_address(start, offset));
        chain = dag.store(Store { chain, value, address, memory_type: ValueType::I8, memory: MemOperand::aligned(1) });
    }
    dag.node(Opcode::Ret, ValueType::CHAIN, &[chain]);
    dag.analyze_control_flow();
    let dag = combined_on(dag, &generous());
    assert_eq!(dag.unsigned_constant(last_store(&dag).1.value), Some(0x7834));
}

#[test]
fn loads_that_alternate_with_stores_they_cannot_alias() {
    assert_eq!(accesses(&merged(COPY)), "load i32, store i32");
}

#[test]
fn loads_that_all_come_first_may_overlap_the_stores() {
    assert_eq!(
        accesses(&merged(
            "%a = load i64, ptr %r  %b = load i64, ptr %r8  store i64 %a, ptr %r4  store i64 %b, ptr %r12"
        )),
        "load v2i64, store v2i64"
    );
}

#[test]
fn addresses_with_the_same_index() {
    let text = "%x = getelementptr i16, ptr %r, i64 %i  %y = getelementptr i8, ptr %x, i64 1  store i8 1, ptr %x  store i8 2, ptr %y";
    assert_eq!(accesses(&merged(text)), "store i16");
    stays(&text.replace("ptr %x, i64 1", "ptr %r1, i64 %i"));
}

#[test]
fn reversed_loads_become_a_rotation_or_a_byte_swap() {
    let has = |dag: &SelectionDAG, opcode: Opcode| nodes(dag).any(|node| dag[node].opcode == opcode);
    let pair = "%a = load i16, ptr %q2  %b = load i16, ptr %q  store i16 %a, ptr %p  store i16 %b, ptr %p2";
    assert!(has(&merged(pair), Opcode::Rotl));
    let bytes: String = [("3", ""), ("2", "1"), ("1", "2"), ("", "3")]
        .map(|(from, to)| format!("%b{to} = load i8, ptr %q{from}  store i8 %b{to}, ptr %p{to} "))
        .concat();
    assert!(has(&merged(&bytes), Opcode::Bswap) && accesses(&merged(&bytes)) == "load i32, store i32");
    assert_unchanged_on(&with_offsets(pair), &table(&[Opcode::MisalignedAccess]));
}

#[test]
fn the_new_store_waits_on_what_any_old_one_did() {
    let dag = merged(
        "%x = load i8, ptr %p  store i8 1, ptr %p  %y = load i8, ptr %p1  store i8 2, ptr %p1  %z = add i8 %x, %y  store i8 %z, ptr %q",
    );
    assert_eq!(accesses(&dag), "load i8, load i8, store i16, store i8");
    let order: Vec<NodeId> = nodes(&dag).filter(|&node| dag[node].opcode.accesses_memory()).collect();
    assert!(
        waits_on(&dag, order[2], order[0]) && waits_on(&dag, order[2], order[1]) && waits_on(&dag, order[3], order[2])
    );
}

#[test]
fn not_with_a_gap_or_an_overlap() {
    stays("store i8 1, ptr %p  store i8 2, ptr %p2");
    stays("store i16 1, ptr %p  store i16 2, ptr %p1");
}

#[test]
fn not_with_different_bases() {
    stays("store i8 1, ptr %p  store i8 2, ptr %q1");
}

#[test]
fn not_of_partial_bytes() {
    stays("store i4 1, ptr %p  store i4 2, ptr %p1");
}

#[test]
fn not_if_volatile_or_atomic() {
    stays("store i8 1, ptr %p  store volatile i8 2, ptr %p1");
    stays("store atomic i8 1, ptr %p unordered, align 1  store i8 2, ptr %p1");
    stays(&COPY.replace("%b = load", "%b = load volatile"));
}

#[test]
fn not_past_a_call_or_a_fence() {
    stays("store i8 1, ptr %r  call void @g()  store i8 2, ptr %r1");
    stays("store i8 1, ptr %r  fence release  store i8 2, ptr %r1");
}

#[test]
fn not_past_an_access_that_may_alias() {
    stays("store i8 1, ptr %r  %x = load i32, ptr %s  store i8 2, ptr %r1  store i32 %x, ptr %p");
    stays("store i8 1, ptr %r  store i64 %i, ptr %s  store i8 2, ptr %r1");
    stays(
        "%a = load i8, ptr %r  %b = load i8, ptr %r1  store i64 %i, ptr %s  store i8 %a, ptr %p  store i8 %b, ptr %p1",
    );
}

#[test]
fn not_if_one_store_feeds_another() {
    let relay = "%a = load i8, ptr %p  store i8 %a, ptr %p1  %b = load i8, ptr %p1  store i8 %b, ptr %p2";
    assert_eq!(accesses(&merged(relay)), "load i8, store i8, store i8");
    stays(&COPY.replace("%q", "%r").replace("%p", "%s"));
}

#[test]
fn not_if_the_search_reaches_its_bound() {
    let loads = |count: u32| {
        (0..count).map(|n| format!("%a{n} = getelementptr i32, ptr %q, i64 {n}  %x{n} = load i32, ptr %a{n}  %y{n} = add i32 %x{n}, 1  store i32 %y{n}, ptr %a{n} ")).collect::<String>()
    };
    assert!(accesses(&merged(&format!("store i8 1, ptr %p {} store i8 2, ptr %p1", loads(10)))).ends_with("store i16"));
    stays(&format!("store i8 1, ptr %p {} store i8 2, ptr %p1", loads(200)));
}

#[test]
fn not_if_a_load_has_another_use() {
    stays(&format!("{COPY} store i16 %a, ptr %p8"));
}

#[test]
fn not_if_the_loads_are_not_consecutive() {
    stays(&COPY.replace("%q2", "%q4"));
}

#[test]
fn not_if_the_wide_type_is_not_legal_at_that_alignment() {
    let strict = table(&[]);
    assert_eq!(
        accesses(&combined_on(built(&with_offsets("store i8 1, ptr %p, align 2  store i8 2, ptr %p1")), &strict)),
        "store i16"
    );
    assert_unchanged_on(&with_offsets("store i8 1, ptr %p  store i8 2, ptr %p1, align 2"), &strict);
    assert_unchanged_on(&with_offsets(&COPY.replace("ptr %p ", "ptr %p, align 4 ")), &strict);
    assert_unchanged_on(
        &with_offsets("store i64 0, ptr %p, align 16  store i64 0, ptr %p8"),
        &Legality::new([ValueType::I64]),
    );
}

#[test]
fn pieces_of_one_value_in_either_order() {
    let pieces = |low: &str, high: &str| {
        format!(
            "%a = trunc i64 %i to i8  %h = lshr i64 %i, 8  %b = trunc i64 %h to i8  store i8 %a, ptr {low}  store i8 %b, ptr {high}"
        )
    };
    assert_eq!(accesses(&merged(&pieces("%r", "%r1"))), "store i16");
    let reversed = merged(&pieces("%r1", "%r"));
    assert_eq!(reversed[last_store(&reversed).1.value].opcode, Opcode::Bswap);
    stays(&pieces("%r", "%r1").replace("%i, 8", "%i, 16"));
}

#[test]
fn not_pieces_that_lost_bits_to_a_truncation() {
    stays(
        "%n = trunc i64 %i to i12  %w = zext i12 %n to i32  %h = lshr i32 %w, 8  %a = trunc i64 %i to i8  %b = trunc i32 %h to i8
        store i8 %a, ptr %r  store i8 %b, ptr %r1",
    );
}

#[test]
fn lanes_of_one_vector() {
    let lanes = "%v = load volatile <2 x i64>, ptr %q  %a = extractelement <2 x i64> %v, i32 0  %b = extractelement <2 x i64> %v, i32 1
        store i64 %a, ptr %r  store i64 %b, ptr %r8";
    assert_eq!(accesses(&merged(lanes)), "load v2i64, store v2i64");
    stays(&lanes.replace("i32 1", "i32 0"));
}
