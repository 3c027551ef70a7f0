//! An extension of a masked load.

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
    let text =
        stored(extended("sext"), "%w").replace("masked.load.v4i8.p0(ptr %p, i32 2,", "masked.expandload.v4i8(ptr %p,");
    let load = masked(&combined(&text)).1.load;
    assert!(load.extension.is_some() && load.memory.is_expanding());
}

#[test]
fn not_if_the_table_lacks_that_form() {
    assert_eq!(kind(&combined_on(built(&stored(extended("sext"), "%w")), &table(&[Opcode::MaskedZextLoad]))), None);
    assert_unchanged(&format!("{LOAD} %w = sext <4 x i8> %v to <4 x i16>  store <4 x i16> %w, ptr %q"));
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
    let dag =
        handmade(ValueType::I16.vector(4), Some((Extension::Zero, ValueType::I8.vector(4))), MemOperand::aligned(1));
    assert_eq!(masked(&combined_on(dag, &legality)).1.load.ty, ValueType::I16.vector(4));
}

#[test]
fn not_if_it_is_volatile() {
    let folded = |memory: MemOperand| kind(&combined_on(handmade(ValueType::I8.vector(4), None, memory), &generous()));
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
