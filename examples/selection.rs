//! The second depth of use: stop after selection, and walk instructions over virtual registers, as an allocator of
//! your own would. This finds each register's first and last position.

use std::collections::BTreeMap;

use seldag::selected::Register;
use seldag::{CType, Context, Linkage, Options, Signature, ValueType};

fn main() -> seldag::Result<()> {
    let mut context = Context::new(Options { triple: Some("aarch64-linux-gnu".into()), ..Options::default() })?;
    let mut module = context.module();
    let signature = Signature::new(&[CType::POINTER, CType::I64], CType::F64);
    let symbol = module.declare_function("sum", Linkage::Export, &signature)?;
    let mut function = module.build(symbol, |f| {
        let (numbers, sum) = (f.argument(0)?, f.variable(ValueType::F64, 0.0)?);
        f.for_range(0, f.argument(1)?, |f, index| {
            let address = f.element(numbers, &CType::F64, index)?;
            let number = f.load(ValueType::F64, address)?;
            let next = f.fadd(sum, number)?;
            f.set(sum, next)
        })?;
        f.ret(sum)
    })?;
    let selected = function.select()?;

    let (mut spans, mut position) = (BTreeMap::<usize, (usize, usize)>::new(), 0);
    for (number, block) in selected.blocks.iter().enumerate() {
        println!("block {number}, to {:?}", block.successors);
        for phi in &block.phis {
            println!("      %v{} = phi {:?}", phi.result, phi.incoming);
            spans.entry(phi.result).or_insert((position, position));
        }
        for instruction in &block.instructions {
            println!("{position:4}  {}", instruction.text);
            for register in instruction.result.iter().chain(&instruction.sources) {
                if let Register::Virtual(number) = *register {
                    spans.entry(number).or_insert((position, position)).1 = position;
                }
            }
            position += 1;
        }
    }
    for (number, (first, last)) in spans {
        let class = &selected.classes[selected.registers[number].class];
        println!("%v{number}: {first} to {last}, in one of {} to {}", class[0], class[class.len() - 1]);
    }

    // The address of the element is part of the load.
    let mut instructions = selected.blocks.iter().flat_map(|block| &block.instructions);
    assert!(instructions.any(|instruction| instruction.mnemonic() == "ldr" && instruction.sources.len() == 2));
    Ok(())
}
