//! Machine instructions as text or as a graph: their order as a chain, and virtual registers as data.

use hashbrown::HashMap;

use super::Dump;
use super::graph::{Card, EdgeKind, Graph};
use crate::emit::Printer;
use crate::isa::Reg;
use crate::machine::{Inst, MachineBlock, MachineFunction};

struct Line {
    text: String,
    result: Option<Reg>,
    sources: Vec<Reg>,
    is_phi: bool,
}

fn lines(dump: &Dump<'_>, function: &MachineFunction, block: &MachineBlock) -> Vec<Line> {
    let print = |inst: &Inst| {
        let mut printer = Printer::new(dump.context, dump.function);
        String::from_utf8_lossy(&printer.instruction(inst).text).trim_end_matches([' ', ',']).to_owned()
    };
    let is_defined = |reg: &Reg| reg.is_virtual();
    let phis = function.phis_of(block).iter().map(|phi| {
        let operands = || function.incoming(block, phi).map(|(_, operand)| operand);
        let show = |operand: Reg| match operand {
            Reg::NONE => "undef".to_owned(),
            _ => function.recipe(operand).map_or_else(
                || format!("%{operand:?}"),
                |recipe| format!("({})", print(&function.recipes[recipe as usize])),
            ),
        };
        let text = format!("%{:?} = phi {}", phi.result, operands().map(show).collect::<Vec<_>>().join(", "));
        Line { text, result: Some(phi.result), sources: operands().filter(is_defined).collect(), is_phi: true }
    });
    let insts = function.insts[block.range()].iter().filter(|inst| inst.marker().is_none()).map(|inst| {
        let info = &dump.context.description.instructions[usize::from(inst.opcode)];
        let tied = if info.is(crate::isa::InstInfo::TIED) && inst.regs[1].is_virtual() {
            format!(" (from %{:?})", inst.regs[1])
        } else {
            String::new()
        };
        let text = if inst.opcode == Inst::UNREACHABLE { "unreachable".to_owned() } else { print(inst) + &tied };
        Line {
            text,
            result: Some(inst.regs[0]).filter(is_defined),
            sources: inst.regs[1..].iter().copied().filter(is_defined).collect(),
            is_phi: false,
        }
    });
    phis.chain(insts).collect()
}

pub fn text(dump: &Dump<'_>, function: &MachineFunction) -> String {
    let block_text = |(number, block): (usize, &MachineBlock)| {
        let body: String = lines(dump, function, block).iter().map(|line| format!("\n  {}", line.text)).collect();
        let targets: Vec<String> = block.successors.iter().map(|edge| format!("b{}", edge.block)).collect();
        format!("b{number}:{body}{}{}\n", if targets.is_empty() { "" } else { " -> " }, targets.join(", "))
    };
    function.blocks.iter().enumerate().map(block_text).collect()
}

pub fn draw(graph: &mut Graph, dump: &Dump<'_>, function: &MachineFunction) {
    let blocks: Vec<Vec<Line>> = function.blocks.iter().map(|block| lines(dump, function, block)).collect();
    let (id, name) = (|block: usize, line: usize| format!("b{block}_{line}"), |reg: &Reg| format!("{reg:?}"));
    let mut definitions = HashMap::new();
    for (number, lines) in blocks.iter().enumerate() {
        graph.open_block(number as u32, &format!("b{number}, frequency {:.2}", function.blocks[number].frequency));
        for (index, line) in lines.iter().enumerate() {
            let operands: Vec<String> = line.sources.iter().map(name).collect();
            let results: Vec<String> = line
                .result
                .iter()
                .map(|reg| format!("{reg:?}: {} bytes", function.virtual_regs[reg.index()].bytes))
                .collect();
            graph.card(&Card {
                id: &id(number, index),
                title: &line.text,
                operands: &operands,
                results: &results,
                colour: if line.is_phi { "honeydew" } else { "white" },
            });
            definitions.extend(line.result.map(|reg| (reg, id(number, index))));
        }
        graph.close_block();
    }
    for (number, lines) in blocks.iter().enumerate() {
        for (index, line) in lines.iter().enumerate() {
            for (port, definition) in
                line.sources.iter().enumerate().filter_map(|(port, reg)| Some((port, definitions.get(reg)?)))
            {
                graph.edge(
                    format_args!("{definition}:r0:s"),
                    format_args!("{}:o{port}:n", id(number, index)),
                    if line.is_phi { EdgeKind::Incoming } else { EdgeKind::Data },
                );
            }
            if index > 0 {
                graph.edge(id(number, index - 1), id(number, index), EdgeKind::Chain);
            }
        }
        function.blocks[number]
            .successors
            .iter()
            .for_each(|edge| graph.edge(id(number, lines.len() - 1), id(edge.block as usize, 0), EdgeKind::Control));
    }
}
