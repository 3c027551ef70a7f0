//! Machine instructions as text or as a graph: their order as a chain, and virtual registers as data.

use hashbrown::HashMap;

use super::Dump;
use super::graph::{Card, EdgeKind, Graph};
use crate::emit::Printer;
use crate::isa::Reg;
use crate::machine::{Anchor, Inst, MachineBlock, MachineFunction, Marker};

pub struct Line {
    pub text: String,
    pub result: Option<Reg>,
    /// Under a trace, the node that it comes from.
    pub origin: u32,
    sources: Vec<Reg>,
    is_phi: bool,
}

pub fn lines(dump: &Dump<'_>, function: &MachineFunction, block: &MachineBlock) -> Vec<Line> {
    let print = |inst: &Inst| dump.instruction_text(inst);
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
        Line {
            text,
            result: Some(phi.result),
            origin: phi.line,
            sources: operands().filter(is_defined).collect(),
            is_phi: true,
        }
    });
    let insts = function.insts[block.range()].iter().filter(|inst| inst.marker().is_none()).map(|inst| {
        let info = &dump.context.description.instructions[usize::from(inst.opcode)];
        let tied = if info.is(crate::isa::InstInfo::TIED) && inst.regs[1].is_virtual() {
            format!(" (from %{:?})", inst.regs[1])
        } else {
            String::new()
        };
        let text = print(inst) + &tied;
        Line {
            text,
            origin: inst.line,
            result: Some(inst.regs[0]).filter(is_defined),
            sources: inst.regs[1..].iter().copied().filter(is_defined).collect(),
            is_phi: false,
        }
    });
    phis.chain(insts).collect()
}

impl Dump<'_> {
    pub(crate) fn instruction_text(&self, inst: &Inst) -> String {
        let mut printer = Printer::new(self.context, self.function);
        let text = if inst.opcode == Inst::UNREACHABLE { b"unreachable" } else { &printer.instruction(inst).text[..] };
        String::from_utf8_lossy(text).trim_end_matches([' ', ',']).to_owned()
    }
}

/// The labels, instructions and data of laid-out code, each with its origin.
pub fn listing(dump: &Dump<'_>, function: &MachineFunction, code: &[Inst]) -> impl Iterator<Item = (String, u32)> {
    code.iter().filter_map(move |inst| {
        let text = match inst.marker() {
            Some(Marker::Label { block, .. }) => format!(
                "{}:",
                String::from_utf8_lossy(&Printer::new(dump.context, dump.function).anchor(Anchor::Block(block)).text)
            ),
            Some(_) => return None,
            None if inst.opcode == Inst::DATA => {
                format!("  ({} bytes of data)", function.data[inst.displacement as usize].size())
            }
            None => format!("  {}", dump.instruction_text(inst)),
        };
        Some((text, inst.line))
    })
}

pub fn draw_listing(graph: &mut Graph, dump: &Dump<'_>, function: &MachineFunction, code: &[Inst]) {
    for (index, (text, _)) in listing(dump, function, code).enumerate() {
        graph.card(&Card { id: &index, title: text.trim(), operands: &[], results: &[], colour: "white" });
        index.checked_sub(1).into_iter().for_each(|previous| graph.edge(previous, index, EdgeKind::Chain));
    }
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
