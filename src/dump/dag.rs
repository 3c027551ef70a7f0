//! A DAG as a graph. Leaves are written into the ports that use them.

use petgraph::visit::IntoNeighbors;

use super::graph::{Card, EdgeKind, Graph};
use crate::dag::{NodeId, Opcode, OpcodeInfo, SelectionDAG, ValueType};
use crate::module::Module;

fn colour(opcode: Opcode) -> &'static str {
    match opcode {
        _ if opcode.accesses_memory() => "lightyellow",
        Opcode::BlockEntry | Opcode::TokenFactor => "aliceblue",
        Opcode::Phi | Opcode::Argument => "honeydew",
        _ if opcode.is(OpcodeInfo::EFFECT) => "mistyrose",
        _ => "white",
    }
}

pub fn draw(graph: &mut Graph, dag: &SelectionDAG, module: &Module) {
    for &block in dag.blocks() {
        graph.open_block(block.as_u32(), &format!("{block}, frequency {:.2}", dag[block].frequency));
        for node in dag.nodes_of(block) {
            let port = |(index, operand): (usize, NodeId)| {
                if dag[operand].is_leaf() { dag.describe(operand, Some(module)) } else { format!("#{index}") }
            };
            let operands: Vec<String> = dag.neighbors(node).enumerate().map(port).collect();
            let results: Vec<String> = dag.result_types(node).map(|ty| ty.to_string()).collect();
            graph.card(&Card {
                id: &node,
                title: &dag.describe(node, Some(module)),
                operands: &operands,
                results: &results,
                colour: colour(dag[node].opcode),
            });
        }
        graph.close_block();
    }
    for &block in dag.blocks() {
        for node in dag.nodes_of(block) {
            for (index, &operand) in
                dag.operands(node).iter().enumerate().filter(|(_, operand)| !dag[**operand].is_leaf())
            {
                let kind = match dag[node].opcode {
                    Opcode::Phi => EdgeKind::Incoming,
                    _ if dag.ty(operand) == ValueType::CHAIN => EdgeKind::Chain,
                    _ => EdgeKind::Data,
                };
                graph.edge(
                    format_args!("{}:r{}:s", operand.node(), operand.result_number()),
                    format_args!("{node}:o{index}:n"),
                    kind,
                );
            }
        }
        for edge in &dag[block].successors {
            graph.edge(dag.last_node(block), dag.entry_token(edge.target).node(), EdgeKind::Control);
        }
    }
}
