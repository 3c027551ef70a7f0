//! Stopping between the phases, and combines of the user's own.

use seldag::dag::{SDValue, SelectionDAG};
use seldag::{Context, FunctionBuilder, Linkage, Opcode, Options, Result, Stage, ValueType};

use crate::{binary, call, context, load};

fn product(f: &mut FunctionBuilder<'_>) -> Result<()> {
    let file = f.module().source_file("product.txt")?;
    f.locate(file, 2, 1)?;
    let product = f.mul(f.argument(0)?, 8)?;
    f.locate(file, 3, 1)?;
    f.ret(product)
}

#[test]
fn every_stage_has_a_text_and_a_graph() {
    let mut context = context(true);
    let mut module = context.module();
    let symbol = module.declare_function("f", Linkage::Export, &binary()).unwrap();
    let mut function = module.build(symbol, product).unwrap();
    for stage in Stage::ALL {
        let dump = function.run_to(stage).unwrap().dump();
        assert_eq!(dump.text().contains("= mul"), stage == Stage::Built);
        assert!(dump.text().contains("ret") && dump.dot().contains(&format!("f: {}", stage.name())));
    }
    function.finish().unwrap();
    assert_eq!(call(&load(module), 5, 0), 40);
}

#[test]
fn a_page_shows_the_lines_of_the_users_source() {
    let mut context = context(true);
    let mut module = context.module();
    let symbol = module.declare_function("f", Linkage::Export, &binary()).unwrap();
    let html = module.build(symbol, product).unwrap().explain("unrelated\nlet p = a <times> 8\nreturn p\n").unwrap();
    assert!(
        html.contains("let p = a &lt;times&gt; 8") && !html.contains("unrelated") && html.contains("<em>mul_pow2</em>")
    );
}

#[test]
fn a_dag_that_the_user_has_changed_is_compiled_or_refused() {
    for (ty, is_valid) in [(ValueType::I64, true), (ValueType::F32, false)] {
        let mut context = context(true);
        let mut module = context.module();
        let symbol = module.declare_function("f", Linkage::Export, &binary()).unwrap();
        let mut function = module.build(symbol, product).unwrap();
        let dag = function.dag_mut().unwrap();
        let mul = dag.nodes_of(dag.blocks()[0]).find(|&node| dag[node].opcode == Opcode::Mul).unwrap();
        dag.insert_before(mul);
        let sum = dag.node(Opcode::Add, ty, &[dag.operands(mul)[0], dag.operands(mul)[1]]);
        dag.replace_node(mul, &[sum]);
        assert_eq!(function.finish().is_ok(), is_valid);
        assert!(!is_valid || call(&load(module), 5, 0) == 13);
    }
}

#[test]
fn a_combine_that_is_wrong_is_named() {
    type Case = (fn(&mut SelectionDAG, SDValue) -> Option<SDValue>, &'static str);
    let rules: [Case; 3] = [
        (
            |dag, value| dag.matching(value, Opcode::Mul).is_some().then(|| dag.constant(ValueType::I8, 0)),
            "it returns i8 for i64",
        ),
        (
            |dag, value| dag.matching(value, Opcode::Mul).is_some().then(|| dag.binary(Opcode::Or, value, value)),
            "it uses the value that it replaces",
        ),
        (
            |dag, value| {
                dag.matching(value, Opcode::Shl)
                    .map(|operands| operands[0])
                    .map(|a| dag.binary_constant(Opcode::Mul, a, 8))
            },
            "it never stops firing",
        ),
    ];
    for (rule, expected) in rules {
        let mut context = context(true);
        context.combiner().add("mine", rule).unwrap();
        assert!(context.combiner().add("mine", rule).is_err());
        let message = context.module().function("f", &binary(), product).unwrap_err().to_string();
        assert!(message.contains("the combine `mine` is wrong") && message.ends_with(expected), "{message}");
        context.combiner().disable("mine").unwrap();
        context.module().function("f", &binary(), product).unwrap();
    }
}

#[test]
fn a_context_moves_between_threads_and_forgets_its_last_module() {
    let object = |context: &mut Context| {
        let mut module = context.module();
        module
            .function("f", &binary(), |f| f.copy_memory(f.argument(0)?, f.argument(1)?, 999).and_then(|()| product(f)))
            .unwrap();
        module.finish().unwrap()
    };
    let mut context = Context::new(Options::object()).unwrap();
    let first = object(&mut context);
    let mut other = context.module();
    let own = other.declare_function("memmove", Linkage::Local, &binary()).unwrap();
    other.define(own, product).unwrap();
    assert_eq!(std::thread::spawn(move || object(&mut context)).join().unwrap(), first);
}

#[test]
fn the_cases_of_a_switch_come_in_the_order_in_which_they_were_built() {
    let mut context = context(true);
    let mut module = context.module();
    let symbol = module.declare_function("f", Linkage::Export, &binary()).unwrap();
    let value_of = |case: i64| case * 7 % 20 * 1000;
    let switch = |f: &mut FunctionBuilder<'_>| {
        let (cases, default): (Vec<_>, _) = ((0..20).map(|case| (value_of(case), f.block())).collect(), f.block());
        f.switch(f.argument(0)?, &cases, default)?;
        let mut blocks = cases.iter().map(|case| case.1).chain([default]).zip(0i64..);
        blocks.try_for_each(|(block, number)| f.switch_to(block).and_then(|()| f.ret(number)))
    };
    let function = module.build(symbol, switch).unwrap();
    let dag = function.dag();
    let returns = dag.blocks().iter().filter_map(|&block| dag.matching(dag.last_node(block).value(), Opcode::Ret));
    assert!(returns.map(|operands| dag.signed_constant(operands[1]).unwrap()).eq(0..=20));
    function.finish().unwrap();
    let code = load(module);
    assert!((0..20).all(|case| call(&code, value_of(case), 0) == case) && call(&code, 1, 0) == 20);
}
