//! Builds the DAG of one function, block by block. The readers and the front end are its clients.
//!
//! The builder threads the chain: loads wait on the last side effect, and a side effect waits on the
//! loads since. It lowers what needs the calling convention or new blocks (calls, switches, stack
//! allocation), so that later phases meet neither. Blocks may be filled in any order, each once.
//!
//! A block that the builder adds to carry on a client's block has that block as its *origin*, which
//! is the name by which phis know it.

mod atomic;
mod c_call;
mod c_passing;
mod call;
mod control;
mod exceptions;
mod finish;
mod memory;
mod signature;
mod stack;
mod switch;
mod tail_call;
mod thread_local;
mod variable;
mod variadic;
mod vector;
mod wide_division;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

pub use atomic::Update;
pub use call::CallKind;
pub use finish::Flaw;
pub use signature::{Parameter, Signature};
pub use switch::SwitchCase;
pub use variadic::{Bank, Variadics};

use crate::abi::{self, Assigner};
use crate::dag::{Block, FrameSlot, NodeFlags, NodeId, Opcode, SDValue, SelectionDAG, ValueType};
use crate::isa::Subtarget;
use crate::module::{Module, SymbolId};

/// What a builder remembers until it finishes. It is kept from function to function for its memory.
#[derive(Default)]
pub struct BuilderState {
    pending_loads: Vec<SDValue>,
    origins: SecondaryMap<Block, PackedOption<Block>>,
    /// Each phi, with the end of its entries in `incoming`.
    phis: Vec<(NodeId, usize)>,
    incoming: Vec<(Block, SDValue)>,
    /// Each placeholder, with what it stands for once that is known.
    placeholders: Vec<(SDValue, SDValue)>,
    /// A block of nodes that belong at the end of another.
    edge_constants: Vec<(Block, Block)>,
    switches: Vec<switch::Switch>,
    tail_calls: Vec<(NodeId, CallKind)>,
    /// Indirect jumps, which wait until every label is known: block, chain, address and targets.
    indirect_jumps: Vec<(Block, SDValue, SDValue, Vec<Block>)>,
    results: Vec<Parameter>,
    deferred: Vec<atomic::Deferred>,
    invocations: Vec<exceptions::Invocation>,
    landing_pads: Vec<exceptions::LandingPad>,
    variables: variable::Variables,
    /// The last side effect of the current block.
    root: SDValue,
    /// Where the caller wants the result stored.
    result_address: Option<SDValue>,
    /// For a variadic function: where its named arguments end, and where the other registers are saved.
    variadic: Option<(Assigner, FrameSlot)>,
    /// The size that the area of outgoing arguments will have.
    outgoing_size: Option<SDValue>,
    /// That of the arguments that came on the stack.
    incoming_size: u64,
    /// The block that reports a broken stack guard.
    guard_failure: Option<Block>,
    /// The last call must become a jump, so nothing may come between it and the return.
    is_leaving: bool,
}

pub struct Builder<'a> {
    pub dag: &'a mut SelectionDAG,
    pub subtarget: &'a Subtarget,
    pub module: &'a Module,
    /// Whether to spend time on better code.
    pub optimize: bool,
    pub may_use_jump_tables: bool,
    state: &'a mut BuilderState,
}

impl<'a> Builder<'a> {
    /// Clears `dag`, and starts in its entry block.
    pub fn new(
        dag: &'a mut SelectionDAG,
        state: &'a mut BuilderState,
        subtarget: &'a Subtarget,
        module: &'a Module,
    ) -> Self {
        dag.clear();
        state.pending_loads.clear();
        state.origins.clear();
        state.phis.clear();
        state.incoming.clear();
        state.placeholders.clear();
        state.edge_constants.clear();
        state.switches.clear();
        state.tail_calls.clear();
        state.indirect_jumps.clear();
        state.results.clear();
        state.deferred.clear();
        state.invocations.clear();
        state.landing_pads.clear();
        state.variables.clear();
        state.root = dag.entry_token(Block::ENTRY);
        (state.result_address, state.variadic, state.outgoing_size) = (None, None, None);
        (state.incoming_size, state.guard_failure, state.is_leaving) = (0, None, false);
        Self::reopen(dag, state, subtarget, module)
    }

    /// Goes on where an earlier builder of `dag` stopped, so that the module may grow in between.
    #[inline]
    pub fn reopen(
        dag: &'a mut SelectionDAG,
        state: &'a mut BuilderState,
        subtarget: &'a Subtarget,
        module: &'a Module,
    ) -> Self {
        Self { dag, subtarget, module, optimize: true, may_use_jump_tables: true, state }
    }

    /// Starts filling `block`.
    pub fn switch_to(&mut self, block: Block) {
        self.dag.append_to(block);
        self.state.root = self.dag.entry_token(block);
        self.state.pending_loads.clear();
    }

    fn origin(&self, block: Block) -> Block {
        self.state.origins[block].expand().unwrap_or(block)
    }

    /// A new block that carries on the current one.
    fn continuation(&mut self) -> Block {
        let block = self.dag.add_block();
        self.state.origins[block] = self.origin(self.dag.current_block()).into();
        block
    }

    /// The chain for a side effect: the last one, and every load since.
    #[inline]
    fn flush(&mut self) -> SDValue {
        if !self.state.pending_loads.is_empty() {
            self.state.root = self.dag.token_factor(&self.state.pending_loads);
            self.state.pending_loads.clear();
        }
        self.state.root
    }

    /// A side effect whose operands follow the chain. Unless `ty` is the chain's, it has a value too.
    pub fn effect_with(&mut self, opcode: Opcode, ty: ValueType, operands: &[SDValue], immediate: u32) -> SDValue {
        let operands = [&[self.flush()], operands].concat();
        let value = self.dag.node_with(opcode, ty, &operands, immediate);
        self.state.root = value.node().result((ty != ValueType::CHAIN).into());
        value
    }

    pub fn symbol_address(&mut self, symbol: SymbolId) -> SDValue {
        match self.module.symbols[symbol].thread_model {
            Some(model) => self.thread_local_address(symbol, model),
            None => abi::symbol_address(self.dag, self.module, symbol),
        }
    }

    /// A value that can be used before [`define`](Self::define) says what it is.
    pub fn placeholder(&mut self, ty: ValueType) -> SDValue {
        let value = self.dag.leaf(Opcode::Placeholder, ty, self.state.placeholders.len() as u32, NodeFlags::NONE);
        self.state.placeholders.push((value, value));
        value
    }

    pub fn define(&mut self, placeholder: SDValue, value: SDValue) {
        self.state.placeholders[self.dag[placeholder].immediate as usize].1 = value;
    }

    /// A phi of the current block, with a value for each block that may precede it.
    pub fn phi(&mut self, ty: ValueType, incoming: impl IntoIterator<Item = (Block, SDValue)>) -> SDValue {
        let phi = self.dag.node(Opcode::Phi, ty, &[]);
        self.state.incoming.extend(incoming);
        self.state.phis.push((phi.node(), self.state.incoming.len()));
        phi
    }

    /// Starts making pure nodes for an operand of a phi, before its predecessor need be known.
    pub fn begin_edge_value(&mut self) -> Block {
        let (current, aside) = (self.dag.current_block(), self.dag.add_block());
        self.dag.append_to(aside);
        current
    }

    /// Puts those nodes at the end of `predecessor`, and goes back to the block that the phi is in.
    pub fn end_edge_value(&mut self, predecessor: Block, current: Block) {
        self.state.edge_constants.push((self.dag.current_block(), predecessor));
        self.dag.append_to(current);
    }
}
