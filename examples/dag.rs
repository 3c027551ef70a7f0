//! The first depth of use: build a DAG, combine it with a rule of your own added, legalize it, and read the result.

use seldag::dag::{SDValue, SelectionDAG};
use seldag::{CType, Context, Linkage, Opcode, Options, Signature, Stage, ValueType};

/// `(a | b) - (a & b)` is `a ^ b`.
fn or_minus_and(dag: &mut SelectionDAG, value: SDValue) -> Option<SDValue> {
    let &[either, both] = dag.matching(value, Opcode::Sub)? else { return None };
    let &[a, b] = dag.matching(either, Opcode::Or)? else { return None };
    (dag.matching(both, Opcode::And)? == [a, b]).then(|| dag.binary(Opcode::Xor, a, b))
}

fn main() -> seldag::Result<()> {
    let mut context = Context::new(Options { triple: Some("riscv64-linux-gnu".into()), ..Options::default() })?;
    context.combiner().add("or_minus_and", or_minus_and)?;

    let mut module = context.module();
    let signature = Signature::new(&[CType::POINTER, CType::I64], CType::I64);
    let symbol = module.declare_function("differing_bits", Linkage::Export, &signature)?;
    let mut function = module.build(symbol, |f| {
        let byte = f.load(ValueType::I8, f.argument(0)?)?;
        let (a, b) = (f.zext(byte, ValueType::I64)?, f.argument(1)?);
        let (either, both) = (f.or(a, b)?, f.and(a, b)?);
        let different = f.sub(either, both)?;
        let count = f.operation(Opcode::Ctpop, &[different.into()])?;
        f.ret(count)
    })?;

    for stage in [Stage::Built, Stage::Combined, Stage::Legalized] {
        println!("{}:\n{}", stage.name(), function.run_to(stage)?.dump().text());
    }

    // The extension has gone into the load, and plain RISC-V cannot count bits.
    let dag = function.dag();
    let nodes = || dag.blocks().iter().flat_map(|&block| dag.nodes_of(block));
    let loads: Vec<_> =
        nodes().filter_map(|node| dag.as_load(node)).map(|load| (load.memory_type(), load.ty)).collect();
    assert_eq!(loads, [(ValueType::I8, ValueType::I64)]);
    assert!(nodes().all(|node| dag[node].opcode != Opcode::Ctpop));

    let fired: Vec<_> = context.combiner().rule_counts().filter(|(_, count)| *count > 0).collect();
    println!("rules: {fired:?}");
    assert!(fired.contains(&("or_minus_and", 1)));
    Ok(())
}
