//! The DAG: one graph for a whole function.
//!
//! Invariants, all checked by [`SelectionDAG::verify`]:
//! - Every node but a leaf has a home block, and a place in that block's list. The list starts with
//!   the block's entry token and ends with its terminator. It is the default schedule: an operand
//!   stands earlier in the list or in a dominating block, and side effects happen in list order.
//! - Chains say which of that order matters. They never leave their block.
//! - Order numbers never fall along a list. A node that is inserted takes its successor's number.
//! - Every value knows how many uses it has, and every node who its users are.
//!
//! Making a node does CSE and constant folding, and nothing else.
//!
//! A DAG comes from [`StagedFunction::dag`](crate::StagedFunction::dag). Index it by a [`NodeId`] or an [`SDValue`] for the
//! [`SDNode`]. It implements `petgraph`'s visit traits, with an edge from each node to each of its operands.

mod block;
mod cfg;
mod constant;
mod construct;
mod fold;
mod frequency;
mod graph;
mod known_bits;
mod location;
mod memory;
mod node;
mod opcode;
mod text;
mod trace;
mod traits;
mod types;
mod uses;
mod vector;
mod verify;
mod walk;

pub use block::{Block, BlockData, Edge};
pub use constant::{low_mask, sign_extend};
pub use graph::{FrameFacts, FrameSlot, SelectionDAG, SlotData};
pub use known_bits::KnownBits;
pub use memory::{Extension, Load, MaskedLoad, MaskedStore, MemOperand, Store};
pub use node::{NodeFlags, NodeId, SDNode, SDValue};
pub use opcode::{Extended, FloatCond, IntCond, Opcode, OpcodeInfo, Ordering, Shape};
#[doc(hidden)]
pub use trace::RuleSource;
pub(crate) use trace::{Rewrite, Trace};
pub use types::ValueType;
pub(crate) use walk::Walk;
