//! Mutable variables, turned into SSA once all control flow is known.
//!
//! While blocks are built, a variable's last value in each is noted, and a read that comes before any
//! write in its block is a `variable` leaf. Then each variable is settled on its own. Phis may be needed in
//! the iterated dominance frontier of its writes (Cytron et al.); a block sees the nearest of those
//! sites that dominates it; and a phi is made only if a read sees it. Before any write a variable is zero.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::finish::NOT_DOMINATED;
use super::{Builder, Flaw};
use crate::dag::{Block, NodeFlags, NodeId, Opcode, SDValue, SelectionDAG, ValueType};

/// A read or a write, in a list of those of one variable.
#[derive(Clone, Copy)]
struct Access {
    block: Block,
    value: SDValue,
    earlier: Option<u32>,
}

struct Variable {
    ty: ValueType,
    last_read: Option<u32>,
    last_write: Option<u32>,
}

#[derive(Default)]
pub(super) struct Variables {
    list: Vec<Variable>,
    reads: Vec<Access>,
    writes: Vec<Access>,
    frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    sites: Sites,
    /// For each read.
    meanings: Vec<SDValue>,
    operands: Vec<SDValue>,
}

/// A block in which the variable that is being settled gets a new value.
#[derive(Clone, Copy)]
struct Site {
    block: Block,
    is_join: bool,
    phi: Option<NodeId>,
    written: Option<SDValue>,
}

#[derive(Default)]
struct Sites {
    list: Vec<Site>,
    by_block: SecondaryMap<Block, Option<u32>>,
    /// Runs of the dominator tree's preorder: where each starts, and the nearest site above it.
    runs: Vec<(u32, Option<Block>)>,
    incomplete_phis: Vec<NodeId>,
    /// The span of each in that preorder, and those that are round the current one.
    spans: Vec<(u32, u32, Block)>,
    open: Vec<(u32, Block)>,
}

fn chain(all: &[Access], last: Option<u32>) -> impl Iterator<Item = usize> {
    std::iter::successors(last, |&index| all[index as usize].earlier).map(|index| index as usize)
}

impl Variables {
    pub fn clear(&mut self) {
        self.list.clear();
        self.reads.clear();
        self.writes.clear();
    }

    pub fn written_values(&self) -> impl Iterator<Item = SDValue> {
        self.writes.iter().map(|write| write.value)
    }

    fn find_frontiers(&mut self, dag: &SelectionDAG) {
        self.frontiers.clear();
        for &join in dag.blocks().iter().filter(|&&block| dag[block].predecessors.len() > 1) {
            for mut runner in dag[join].predecessors.iter().copied() {
                while runner != dag[join].dominator && self.frontiers[runner].last() != Some(&join) {
                    self.frontiers[runner].push(join);
                    runner = dag[runner].dominator;
                }
            }
        }
    }

    fn find_sites(&mut self, dag: &SelectionDAG, variable: usize) {
        let sites = &mut self.sites;
        sites.list.drain(..).for_each(|site| sites.by_block[site.block] = None);
        for write in chain(&self.writes, self.list[variable].last_write).map(|index| self.writes[index]) {
            if dag[write.block].is_reachable() {
                sites.entry(write.block).written = Some(write.value);
            }
        }
        let mut next = 0;
        while let Some(&Site { block, .. }) = sites.list.get(next) {
            self.frontiers[block].iter().for_each(|&join| sites.entry(join).is_join = true);
            next += 1;
        }
        sites.find_runs(dag);
    }
}

impl Sites {
    fn entry(&mut self, block: Block) -> &mut Site {
        let index = *self.by_block[block].get_or_insert_with(|| {
            self.list.push(Site { block, is_join: false, phi: None, written: None });
            self.list.len() as u32 - 1
        });
        &mut self.list[index as usize]
    }

    fn find_runs(&mut self, dag: &SelectionDAG) {
        self.spans.clear();
        self.spans.extend(
            self.list.iter().map(|site| (dag[site.block].dominated.0, dag[site.block].dominated.1, site.block)),
        );
        self.spans.sort_unstable_by_key(|span| span.0);
        self.runs.clear();
        self.runs.push((0, None));
        for index in 0..=self.spans.len() {
            let span = self.spans.get(index);
            while let Some((end, _)) = self.open.pop_if(|(end, _)| span.is_none_or(|span| *end <= span.0)) {
                self.runs.push((end, self.open.last().map(|outer| outer.1)));
            }
            if let Some(&(start, end, block)) = span {
                self.runs.push((start, Some(block)));
                self.open.push((end, block));
            }
        }
    }

    fn phi_in(&mut self, dag: &mut SelectionDAG, block: Block, ty: ValueType) -> SDValue {
        let phi = self.entry(block).phi.unwrap_or_else(|| {
            let phi = dag.prepend_phi(block, ty);
            self.incomplete_phis.push(phi);
            phi
        });
        self.entry(block).phi.insert(phi).value()
    }

    fn at_end(&mut self, dag: &mut SelectionDAG, block: Block, ty: ValueType) -> SDValue {
        let run = self.runs.partition_point(|run| run.0 <= dag[block].dominated.0) - 1;
        match self.runs[run].1 {
            Some(site) => self.entry(site).written.unwrap_or_else(|| self.phi_in(dag, site, ty)),
            None => dag.constant(ty, 0),
        }
    }

    fn at_start(&mut self, dag: &mut SelectionDAG, block: Block, ty: ValueType) -> SDValue {
        match self.by_block[block] {
            Some(site) if self.list[site as usize].is_join => self.phi_in(dag, block, ty),
            _ if block == Block::ENTRY => dag.constant(ty, 0),
            _ => self.at_end(dag, dag[block].dominator, ty),
        }
    }
}

impl Builder<'_> {
    /// Returns its number.
    pub fn add_variable(&mut self, ty: ValueType) -> u32 {
        self.state.variables.list.push(Variable { ty, last_read: None, last_write: None });
        self.state.variables.list.len() as u32 - 1
    }

    #[inline]
    pub fn read_variable(&mut self, number: u32) -> SDValue {
        let (block, Variables { list, reads, writes, .. }) = (self.dag.current_block(), &mut self.state.variables);
        let variable = &mut list[number as usize];
        let here = |all: &[Access], last: Option<u32>| Some(all[last? as usize]).filter(|each| each.block == block);
        if let Some(access) = here(writes, variable.last_write).or_else(|| here(reads, variable.last_read)) {
            return access.value;
        }
        let value = self.dag.leaf(Opcode::Variable, variable.ty, reads.len() as u32, NodeFlags::NONE);
        reads.push(Access { block, value, earlier: variable.last_read.replace(reads.len() as u32) });
        value
    }

    #[inline]
    pub fn write_variable(&mut self, number: u32, value: SDValue) {
        let (block, Variables { list, writes, .. }) = (self.dag.current_block(), &mut self.state.variables);
        let last = &mut list[number as usize].last_write;
        match last.map(|index| &mut writes[index as usize]).filter(|write| write.block == block) {
            Some(write) => write.value = value,
            None => writes.push(Access { block, value, earlier: last.replace(writes.len() as u32) }),
        }
    }

    /// Checks what is written and what was read, which the check of blocks takes for leaves or never sees.
    fn check_variables(&mut self) -> Result<(), Flaw> {
        for index in 0..self.state.variables.writes.len() {
            self.state.variables.writes[index].value = self.resolved(self.state.variables.writes[index].value);
        }
        let (dag, Variables { reads, writes, .. }) = (&*self.dag, &self.state.variables);
        let home = |value: SDValue| match dag[value].opcode {
            Opcode::Variable => reads[dag[value].immediate as usize].block,
            _ => dag[value].block,
        };
        let flaw = |node: NodeId| Err(Flaw { node, cause: NOT_DOMINATED });
        let is_unsound =
            |write: &&Access| dag[write.block].is_reachable() && !dag.dominates(home(write.value), write.block);
        if let Some(write) = writes.iter().find(is_unsound) {
            return flaw(dag.last_node(write.block));
        }
        let mut uses = reads.iter().flat_map(|read| dag.users(read.value).map(|(user, _)| (read.block, user)));
        let is_stray = |&(block, user): &(Block, NodeId)| {
            dag[user].opcode != Opcode::Phi && !dag.dominates(block, dag[user].block)
        };
        uses.find(is_stray).map_or(Ok(()), |(_, user)| flaw(user))
    }

    /// Control flow must have been analyzed.
    pub(super) fn resolve_variables(&mut self) -> Result<(), Flaw> {
        if self.state.variables.reads.is_empty() {
            return Ok(());
        }
        self.check_variables()?;
        let (dag, variables) = (&mut *self.dag, &mut self.state.variables);
        variables.find_frontiers(dag);
        let mut meanings = std::mem::take(&mut variables.meanings);
        meanings.clear();
        meanings.extend(variables.reads.iter().map(|read| read.value));
        for number in 0..variables.list.len() {
            let Variable { ty, last_read: last @ Some(_), .. } = variables.list[number] else { continue };
            variables.find_sites(dag, number);
            for index in chain(&variables.reads, last) {
                let block = variables.reads[index].block;
                if dag[block].is_reachable() {
                    meanings[index] = variables.sites.at_start(dag, block, ty);
                }
            }
            while let Some(phi) = variables.sites.incomplete_phis.pop() {
                let block = dag[phi].block;
                variables.operands.clear();
                for index in 0..dag[block].predecessors.len() {
                    variables.operands.push(variables.sites.at_end(dag, dag[block].predecessors[index], ty));
                }
                dag.set_phi_operands(phi, &variables.operands);
            }
        }
        // A read may mean another, in a block that dominates its own. One that is never run means itself.
        let other_read = |dag: &SelectionDAG, meanings: &[SDValue], index: usize| {
            let meaning = &dag[meanings[index]];
            Some(meaning.immediate as usize).filter(|&other| meaning.opcode == Opcode::Variable && other != index)
        };
        for index in 0..meanings.len() {
            let last =
                std::iter::successors(Some(index), |&each| other_read(dag, &meanings, each)).last().unwrap_or(index);
            let mut each = index;
            while let Some(next) = other_read(dag, &meanings, each) {
                (meanings[each], each) = (meanings[last], next);
            }
        }
        variables.reads.iter().zip(&meanings).for_each(|(read, &meaning)| dag.replace_all_uses(read.value, meaning));
        variables.meanings = meanings;
        Ok(())
    }
}
