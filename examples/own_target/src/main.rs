//! Legalizes and selects for a processor that seldag does not know. `docs/own_target.md` walks through it.

mod helpers;
mod simulator;

use seldag::selected::Selected;
use seldag::{CType, Context, Linkage, Opcode, Options, Result, Signature, ValueType};

seldag::include_target!("pocket", helpers);

/// The most bits that any of `count` words has set.
fn most_bits(cpu: &str) -> Result<Selected> {
    let mut context =
        Context::for_target(&TARGET, Options { cpu: Some(cpu.into()), verify: true, ..Options::default() })?;
    let mut module = context.module();
    let signature = Signature::new(&[CType::POINTER, CType::I64], CType::I64);
    let symbol = module.declare_function("most_bits", Linkage::Export, &signature)?;
    let mut function = module.build(symbol, |f| {
        let (words, most) = (f.argument(0)?, f.variable(ValueType::I64, 0)?);
        f.for_range(0, f.argument(1)?, |f, index| {
            let address = f.element(words, &CType::I64, index)?;
            let word = f.load(ValueType::I64, address)?;
            let bits = f.operation(Opcode::Ctpop, &[word.into()])?;
            let larger = f.umax(bits, most)?;
            f.set(most, larger)
        })?;
        f.ret(most)
    })?;
    let selected = function.select()?;
    println!("For the {cpu} processor:\n{}", function.dump().text());
    Ok(selected)
}

fn main() -> Result<()> {
    for (cpu, counts_bits) in [("small", false), ("large", true)] {
        let selected = most_bits(cpu)?;
        let mut instructions = selected.blocks.iter().flat_map(|block| &block.instructions);
        assert_eq!(instructions.any(|instruction| instruction.opcode == tables::COUNT), counts_bits);
        assert_eq!(simulator::run(&selected, [8, 3], &[u64::MAX, 7, 0xf0f0_0000_0001, 0x11]), 9);
    }
    Ok(())
}

#[test]
fn both_processors_compute_the_right_answer() -> Result<()> {
    main()
}
