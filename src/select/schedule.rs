//! Scheduling. Source order stands, and a pure node moves only for one of two reasons:
//! - all its users are in or under a block that runs less often, so it sinks there;
//! - it is a step of an induction variable, and waits until the old value is no longer needed, so
//!   that both can share a register.
//!
//! A `freeze` of a computed boolean or vector goes: selection computes those alike wherever it folds them.

use crate::dag::{Block, NodeId, Opcode, OpcodeInfo, SelectionDAG, ValueType};

/// Nodes with more users than this stay where they are.
const MAX_USERS: u32 = 8;
/// A node climbs at most this far up the dominator tree in search of a block for all its users.
const MAX_CLIMB: u32 = 64;

pub fn schedule(dag: &mut SelectionDAG) {
    for index in (0..dag.blocks().len()).rev() {
        let block = dag.blocks()[index];
        let entry = dag.entry_token(block).node();
        let mut node = dag.previous(dag.last_node(block));
        while node != entry {
            let previous = dag.previous(node);
            if let Some(&[value]) = dag.matching(node.value(), Opcode::Freeze)
                && !dag[value].is_leaf()
                && (dag.ty(value) == ValueType::I1 || dag.ty(value).is_vector())
            {
                if dag.use_count(node.value()) > 0 {
                    dag.replace_node(node, &[value]);
                }
            } else if dag[node].opcode.is(OpcodeInfo::LANEWISE) && dag.use_count(node.value()) <= MAX_USERS {
                if let Some(place) = sinking_place(dag, node) {
                    dag.move_before(node, place);
                } else if let Some(place) = place_for_step(dag, node) {
                    dag.move_before(node, place);
                }
            }
            node = previous;
        }
    }
}

/// The block in which operand `index` of `user` is needed.
fn block_of_use(dag: &SelectionDAG, user: NodeId, index: usize) -> Block {
    let block = dag[user].block;
    if dag[user].opcode == Opcode::Phi { dag[block].predecessors[index] } else { block }
}

fn sinking_place(dag: &SelectionDAG, node: NodeId) -> Option<NodeId> {
    let home = dag[node].block;
    let mut uses = dag.users(node.value()).map(|(user, index)| block_of_use(dag, user, index));
    let mut target = uses.next().filter(|&block| block != home)?;
    for block in uses {
        target = std::iter::successors(Some(target), |&block| Some(dag[block].dominator))
            .take(MAX_CLIMB as usize)
            .find(|&above| dag.dominates(above, block))
            .filter(|&above| above != home)?;
    }
    // Sinking a node of two live operands trades one register for two, which only a cold block repays.
    let operands = dag.operands(node).iter().filter(|&&operand| !dag[operand].is_leaf()).count();
    let gain = if operands > 1 { 0.5 } else { 1.001 };
    let is_better =
        dag[target].frequency <= gain * dag[home].frequency && dag[target].loop_depth <= dag[home].loop_depth;
    let folds_load =
        dag.operands(node).iter().any(|&operand| dag[operand].opcode == Opcode::Load && dag.has_one_use(operand));
    // A comparison is done again at each branch in any case.
    (is_better && !folds_load && !matches!(dag[node].opcode, Opcode::Icmp | Opcode::Fcmp))
        .then(|| first_after_phis(dag, target))
}

fn first_after_phis(dag: &SelectionDAG, block: Block) -> NodeId {
    dag.nodes_of(block)
        .skip(1)
        .take(MAX_CLIMB as usize)
        .find(|&node| dag[node].opcode != Opcode::Phi)
        .unwrap_or(dag.next(dag.entry_token(block).node()))
}

/// For `phi + constant` that feeds the same phi: just before its first user in the block.
fn place_for_step(dag: &SelectionDAG, node: NodeId) -> Option<NodeId> {
    let &[counter, step] = dag.matching(node.value(), Opcode::Add)? else { return None };
    let block = dag[node].block;
    (dag[counter].opcode == Opcode::Phi
        && dag[step].is_leaf()
        && dag.users(node.value()).any(|(user, _)| user == counter.node()))
    .then_some(())?;
    let is_user = |other: NodeId| dag[other].opcode != Opcode::Phi && dag.operands(other).contains(&node.value());
    let later = std::iter::successors(Some(dag.next(node)), |&other| Some(dag.next(other)));
    later
        .take(MAX_CLIMB as usize)
        .find(|&other| is_user(other) || other == dag.last_node(block))
        .filter(|&place| place != dag.next(node))
}
