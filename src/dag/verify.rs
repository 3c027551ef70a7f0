//! Checks the invariants that the module's documentation lists, and every node's types.

use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::visit::{Dfs, IntoNodeIdentifiers};

use super::{Block, NodeId, Opcode, OpcodeInfo, SDValue, SelectionDAG, Shape, ValueType};
use crate::error::{Error, Result, bail};

impl SelectionDAG {
    /// Returns the first broken invariant. Control flow must have been analyzed.
    pub fn verify(&self) -> Result<()> {
        let mut positions = SecondaryMap::<NodeId, usize>::new();
        let mut counts = vec![[0; 2]; self.node_bound()];
        for &block in self.blocks() {
            for (position, node) in self.nodes_of(block).enumerate() {
                positions[node] = position;
                self.operands(node)
                    .iter()
                    .for_each(|operand| counts[operand.node().index()][operand.result_number() as usize] += 1);
            }
        }
        let blame = |node: NodeId| {
            move |error: Error| Error::new(format!("invalid DAG: {error}, at `{}`", self.node_text(node)))
        };
        for &block in self.blocks() {
            for node in self.nodes_of(block) {
                self.verify_place(node, block, &positions)
                    .and_then(|()| self.verify_types(node))
                    .map_err(blame(node))?;
            }
        }
        if let Some(node) = self.node_identifiers().find(|&node| counts[node.index()] != self.links[node].use_counts) {
            return Err(blame(node)(Error::new("the use count is wrong")));
        }
        // Every side effect must be something that a terminator waits on.
        let mut search = Dfs::empty(self);
        search.stack.extend(self.blocks().iter().map(|&block| self.last_node(block)));
        let mut is_awaited = SecondaryMap::<NodeId, bool>::new();
        while let Some(node) = search.next(self) {
            is_awaited[node] = true;
        }
        // A library call, or a store to a scratch slot, that stands for a pure operation hangs on its results alone.
        let may_hang = |node: NodeId| match self.as_store(node) {
            Some(store) => {
                let mut bases = std::iter::successors(Some(store.address), |&sum| {
                    self.matching(sum, Opcode::Add).map(|terms| terms[0])
                });
                bases.any(|base| {
                    self[base].opcode == Opcode::FrameAddress
                        && self.slots[super::FrameSlot::from_u32(self[base].immediate)].is_scratch
                })
            }
            None => matches!(self[node].opcode, Opcode::Call | Opcode::Extended),
        };
        match self.node_identifiers().find(|&node| self[node].is_pinned() && !is_awaited[node] && !may_hang(node)) {
            Some(node) => Err(blame(node)(Error::new("no chain leads from the terminator to this side effect"))),
            None => Ok(()),
        }
    }

    /// Whether `operand`'s block dominates the place where operand `index` of `user` is needed.
    #[inline]
    pub(crate) fn reaches(&self, operand: SDValue, user: NodeId, index: usize) -> bool {
        let (source, block) = (&self[operand], self[user].block);
        let needed_in = if self[user].opcode == Opcode::Phi { self[block].predecessors[index] } else { block };
        source.is_leaf() || !source.is_dead() && self.dominates(source.block, needed_in)
    }

    fn verify_place(&self, node: NodeId, block: Block, positions: &SecondaryMap<NodeId, usize>) -> Result<()> {
        let data = &self[node];
        if data.is_dead() || data.is_leaf() || data.block != block {
            bail!("the node does not belong in the list of {block}");
        }
        if data.opcode.is(OpcodeInfo::TERMINATOR) != (node == self.last_node(block)) {
            bail!("a block must end with its only terminator");
        }
        if positions[node] > 0 && self[self.previous(node)].order > data.order {
            bail!("the order number falls");
        }
        if data.opcode == Opcode::Phi && self.operands(node).len() != self[block].predecessors.len() {
            bail!("a phi needs one operand for each predecessor");
        }
        for (index, &operand) in self.operands(node).iter().enumerate() {
            let is_local = !self[operand].is_leaf() && self[operand].block == block;
            let comes_later = is_local && data.opcode != Opcode::Phi && positions[operand.node()] >= positions[node];
            if comes_later
                || !self.reaches(operand, node, index)
                || matches!(self[operand].opcode, Opcode::Placeholder | Opcode::Variable)
            {
                bail!("operand {index} is not defined before its use");
            }
            if self.ty(operand) == ValueType::CHAIN && !is_local {
                bail!("a chain leaves its block");
            }
        }
        Ok(())
    }

    /// Checks a node's operands and result against its opcode's signature.
    pub(crate) fn verify_types(&self, node: NodeId) -> Result<()> {
        let (opcode, ty, operands) = (self[node].opcode, self[node].ty, self.operands(node));
        let info = opcode.info();
        if operands.len() < info.operands.len() || operands.len() > info.operands.len() && !info.variadic {
            bail!("the number of operands is wrong");
        }
        let (key, source) = (self.key_type(node), self.source_type(node));
        let fits = |shape: Shape, found: ValueType| match shape {
            Shape::T => found == key,
            Shape::U => found == source,
            Shape::Lane => found == key.lane() && key.is_vector(),
            Shape::Bool => found == key.as_bool(),
            Shape::Bits => found == key.as_int(),
            Shape::Pointer => found == ValueType::POINTER,
            Shape::Chain => found == ValueType::CHAIN,
            Shape::Any => found != ValueType::CHAIN,
        };
        let rest = match opcode {
            Opcode::TokenFactor => Shape::Chain,
            Opcode::Phi => Shape::T,
            Opcode::BuildVector => Shape::Lane,
            _ => Shape::Any,
        };
        let shapes = info.operands.iter().copied().chain(std::iter::repeat(rest));
        let is_in_domain = if key.is_float() { !opcode.is(OpcodeInfo::INT) } else { !opcode.is(OpcodeInfo::FLOAT) };
        let is_consistent = match opcode {
            Opcode::Select => [ValueType::I1, ty.as_bool()].contains(&self.ty(operands[0])),
            Opcode::Branch => self.ty(operands[1]) == ValueType::I1,
            Opcode::BuildVector => operands.len() == ty.lanes() as usize,
            Opcode::ExtractLane | Opcode::InsertLane => self[node].immediate < key.lanes(),
            Opcode::SextInreg => (1..ty.lane_bits()).contains(&self[node].immediate),
            _ => opcode.converts(source, key),
        };
        if !(fits(info.results[0], ty)
            && shapes.zip(operands).all(|(shape, &operand)| fits(shape, self.ty(operand)))
            && is_in_domain
            && is_consistent)
        {
            bail!("the types do not fit `{}`", opcode.name());
        }
        Ok(())
    }
}

impl Opcode {
    /// Whether a conversion may go from `from` to `to`. True of any other opcode.
    pub(crate) fn converts(self, from: ValueType, to: ValueType) -> bool {
        let (same_shape, widens, narrows) =
            (from.as_bool() == to.as_bool(), from.bits() < to.bits(), from.bits() > to.bits());
        match self {
            Self::Bitcast => from.bits() == to.bits(),
            Self::Zext | Self::Sext | Self::Anyext => same_shape && widens && from.is_int() && to.is_int(),
            Self::Trunc => same_shape && narrows && from.is_int() && to.is_int(),
            Self::Fpext => same_shape && widens && from.is_float() && to.is_float(),
            Self::Fptrunc => same_shape && narrows && from.is_float() && to.is_float(),
            Self::Sitofp | Self::Uitofp => same_shape && from.is_int() && to.is_float(),
            Self::Fptosi | Self::Fptoui | Self::FptosiSat | Self::FptouiSat => {
                same_shape && from.is_float() && to.is_int()
            }
            _ => !self.is(OpcodeInfo::NARROW_MEMORY) || widens,
        }
    }
}
