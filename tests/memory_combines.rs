//! The three central memory combines: where each fires, and each condition that stops it.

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
        if dump.stage == "built" {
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
    seldag::combine::DAGCombiner::default().run(&mut dag, &Default::default(), legality, false);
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

mod masked_extension {
    use super::*;

    const LOAD: &str = "%mask = load <4 x i1>, ptr %s  %pass = load <4 x i8>, ptr %r
        %v = call <4 x i8> @llvm.masked.load.v4i8.p0(ptr %p, i32 2, <4 x i1> %mask, <4 x i8> %pass)";

    fn extended(kind: &str) -> String {
        format!("{LOAD} store i8 0, ptr %p  %w = {kind} <4 x i8> %v to <4 x i32>")
    }

    fn stored(text: String, name: &str) -> String {
        format!("{text} store <4 x i32> {name}, ptr %q")
    }

    fn in_register(kind: &str, bits: u32) -> String {
        let by = format!("splat (i32 {})", 32 - bits);
        stored(format!("{} %up = shl <4 x i32> %w, {by}  %x = ashr <4 x i32> %up, {by}", extended(kind)), "%x")
    }

    fn masked(dag: &SelectionDAG) -> (NodeId, MaskedLoad) {
        nodes(dag).find_map(|node| Some((node, dag.as_masked_load(node)?))).unwrap()
    }

    fn kind(dag: &SelectionDAG) -> Option<Extension> {
        masked(dag).1.load.extension.map(|(kind, _)| kind)
    }

    #[test]
    fn folds_and_extends_the_passthrough_alike() {
        for (name, extension) in [("sext", Extension::Sign), ("zext", Extension::Zero)] {
            let dag = combined(&stored(extended(name), "%w"));
            let (node, MaskedLoad { load, mask, passthrough }) = masked(&dag);
            assert_eq!(
                (load.ty, load.extension, load.memory.align()),
                (V4I32, Some((extension, ValueType::I8.vector(4))), 2)
            );
            assert_eq!((dag[passthrough].opcode, dag[mask].opcode), (extension.opcode(), Opcode::Load));
            let overwrite = nodes(&dag).find(|&other| dag.as_store(other).is_some()).unwrap();
            assert!(waits_on(&dag, overwrite, node));
        }
    }

    #[test]
    fn keeps_the_expanding_flag() {
        let text = stored(extended("sext"), "%w")
            .replace("masked.load.v4i8.p0(ptr %p, i32 2,", "masked.expandload.v4i8(ptr %p,");
        let load = masked(&combined(&text)).1.load;
        assert!(load.extension.is_some() && load.memory.is_expanding());
    }

    #[test]
    fn not_if_the_table_lacks_that_form() {
        assert_eq!(kind(&combined_on(built(&stored(extended("sext"), "%w")), &table(&[Opcode::MaskedZextLoad]))), None);
        assert_unchanged(&format!("{LOAD} %w = sext <4 x i8> %v to <4 x i64>  store <4 x i64> %w, ptr %q"));
    }

    #[test]
    fn not_if_the_narrow_value_has_another_use() {
        assert_unchanged(&(stored(extended("sext"), "%w") + " store <4 x i8> %v, ptr %s"));
    }

    /// A masked load that LLVM IR cannot spell, sign-extended to four `i32`.
    fn handmade(ty: ValueType, extension: Option<(Extension, ValueType)>, memory: MemOperand) -> SelectionDAG {
        let mut dag = SelectionDAG::default();
        let [address, mask, passthrough] =
            [ValueType::POINTER, ty.as_bool(), ty].map(|ty| dag.node(Opcode::Argument, ty, &[]));
        let load = Load { chain: dag.entry_token(Block::ENTRY), address, ty, extension, memory };
        let node = dag.masked_load(MaskedLoad { load, mask, passthrough });
        let wide = dag.node(Opcode::Sext, V4I32, &[node.value()]);
        dag.node(Opcode::Ret, ValueType::CHAIN, &[node.result(1), wide]);
        dag.analyze_control_flow();
        dag
    }

    #[test]
    fn not_if_it_extends_already() {
        let mut legality = generous();
        legality.set(Opcode::MaskedSextLoad, V4I32, ValueType::I16, Action::Legal);
        let dag = handmade(
            ValueType::I16.vector(4),
            Some((Extension::Zero, ValueType::I8.vector(4))),
            MemOperand::aligned(1),
        );
        assert_eq!(masked(&combined_on(dag, &legality)).1.load.ty, ValueType::I16.vector(4));
    }

    #[test]
    fn not_if_it_is_volatile() {
        let folded =
            |memory: MemOperand| kind(&combined_on(handmade(ValueType::I8.vector(4), None, memory), &generous()));
        assert_eq!(
            (folded(MemOperand::aligned(1)), folded(MemOperand::aligned(1).volatile())),
            (Some(Extension::Sign), None)
        );
    }

    #[test]
    fn sign_extension_in_register_changes_the_kind_and_the_passthrough() {
        let dag = combined(&in_register("zext", 8));
        assert_eq!((kind(&dag), dag[masked(&dag).1.passthrough].opcode), (Some(Extension::Sign), Opcode::Sext));
        assert!(nodes(&dag).all(|node| !matches!(dag[node].opcode, Opcode::SextInreg | Opcode::Ashr)));
    }

    #[test]
    fn a_low_mask_changes_the_kind_and_the_passthrough() {
        let dag = combined(&stored(extended("sext") + " %x = and <4 x i32> %w, splat (i32 255)", "%x"));
        assert_eq!((kind(&dag), dag[masked(&dag).1.passthrough].opcode), (Some(Extension::Zero), Opcode::Zext));
    }

    #[test]
    fn not_in_register_from_another_width() {
        assert_eq!(kind(&combined(&in_register("zext", 4))), Some(Extension::Zero));
        assert_eq!(
            kind(&combined(&stored(extended("sext") + " %x = and <4 x i32> %w, splat (i32 127)", "%x"))),
            Some(Extension::Sign)
        );
    }

    #[test]
    fn not_in_register_if_the_wide_value_has_another_use() {
        assert_eq!(kind(&combined(&(in_register("zext", 8) + " store <4 x i32> %w, ptr %s"))), Some(Extension::Zero));
    }

    #[test]
    fn not_in_register_if_the_table_lacks_that_form() {
        assert_eq!(
            kind(&combined_on(built(&in_register("zext", 8)), &table(&[Opcode::MaskedZextLoad]))),
            Some(Extension::Zero)
        );
    }
}

mod store_merging {
    use super::*;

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

    fn last_store(dag: &SelectionDAG) -> (NodeId, Store) {
        nodes(dag).filter_map(|node| Some((node, dag.as_store(node)?))).last().unwrap()
    }

    const COPY: &str = "%a = load i16, ptr %q  store i16 %a, ptr %p  %b = load i16, ptr %q2  store i16 %b, ptr %p2";

    #[test]
    fn constants_in_any_order_and_of_any_type() {
        let dag = merged(
            "store float -2.0, ptr %r4  store i8 -1, ptr %r, align 8  store i16 258, ptr %r2  store i8 3, ptr %r1",
        );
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
            chain =
                dag.store(Store { chain, value, address, memory_type: ValueType::I8, memory: MemOperand::aligned(1) });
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
            waits_on(&dag, order[2], order[0])
                && waits_on(&dag, order[2], order[1])
                && waits_on(&dag, order[3], order[2])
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
        stays("%a = load i8, ptr %p  store i8 %a, ptr %p1  %b = load i8, ptr %p1  store i8 %b, ptr %p2");
        stays(&COPY.replace("%q", "%r").replace("%p", "%s"));
    }

    #[test]
    fn not_if_the_search_reaches_its_bound() {
        let loads = |count: u32| {
            (0..count).map(|n| format!("%a{n} = getelementptr i32, ptr %q, i64 {n}  %x{n} = load i32, ptr %a{n}  %y{n} = add i32 %x{n}, 1  store i32 %y{n}, ptr %a{n} ")).collect::<String>()
        };
        assert!(
            accesses(&merged(&format!("store i8 1, ptr %p {} store i8 2, ptr %p1", loads(10)))).ends_with("store i16")
        );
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
}

mod narrowing {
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
            format!(
                "{LOAD} {between} %j = add i64 %i, 1  %x = extractelement <4 x i32> %v, i64 %j  store i32 %x, ptr %p"
            )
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
}
