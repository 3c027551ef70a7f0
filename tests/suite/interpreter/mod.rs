//! A reference interpreter for DAGs at any stage, with memory, faults and poison.
//!
//! A node that computes a value does what its `means` item in the DSL says. This module adds what those
//! cannot say: control flow, memory, and the parts that registers hold.
//!
//! Before legalization poison is tracked, and what the analyses claim of each value is checked. After it,
//! poison is whatever bits it happens to have, as on a machine.

mod access;
mod call;
mod memory;

use std::collections::HashMap;
use std::sync::LazyLock;

use num_bigint::BigUint;
use seldag::Dump;
use seldag::dag::{Block, NodeFlags, NodeId, Opcode, SDValue, SelectionDAG, ValueType};
use seldag::isa::{Description, Legality, TypeAction};
use tablegen_lite::meaning::{Lane, Layout, Node, Value};

pub use memory::Memory;

use crate::tools::{Outcome, repository};

pub static MEANINGS: LazyLock<tablegen_lite::Description> =
    LazyLock::new(|| tablegen_lite::Description::load(&repository("targets/common/common.tdl")).unwrap());

const MAX_STEPS: u64 = 10_000_000;

/// A module's functions at one stage.
#[derive(Default)]
pub struct Program {
    pub functions: HashMap<String, SelectionDAG>,
    /// Each symbol's name, with its bytes if it is a constant.
    symbols: Vec<(String, Option<Vec<u8>>)>,
    target: Option<(&'static Description, Legality)>,
    is_legalized: bool,
}

impl Program {
    pub fn add(&mut self, dump: &Dump<'_>) {
        let (Some(dag), module) = (dump.dag(), dump.module()) else { return };
        self.functions.insert(dump.function_name(), dag.clone());
        if self.target.is_none() {
            let bytes = |id| module.final_contents(id).and_then(|data| data.bytes_at(0, data.size() as usize));
            self.symbols = module
                .symbols
                .iter()
                .map(|(id, symbol)| (String::from_utf8_lossy(&symbol.name).into_owned(), bytes(id)))
                .collect();
            self.target = Some((dump.subtarget.description, dump.subtarget.legality.clone()));
            self.is_legalized = !["built", "combined"].contains(&dump.stage.name());
        }
    }
}

pub fn layout(ty: ValueType) -> Layout {
    let fraction = if ty.is_float() { ty.fraction_bits() } else { 0 };
    Layout { lanes: if ty.is_vector() { ty.lanes() } else { 0 }, bits: ty.lane_bits(), fraction }
}

fn number(lane: &Lane) -> u64 {
    lane.bits().iter_u64_digits().next().unwrap_or(0)
}

fn defined(lane: &Lane, what: &str) -> Outcome<u64> {
    if lane.is_poison() { Err(format!("{what} is poison")) } else { Ok(number(lane)) }
}

fn splat(ty: ValueType, bits: BigUint) -> Value {
    Value { layout: layout(ty), lanes: vec![Lane::new(ty.lane_bits(), bits, false); ty.lanes() as usize] }
}

pub struct Interpreter<'p> {
    program: &'p Program,
    description: &'static Description,
    legality: &'p Legality,
    pub memory: Memory,
    constants: HashMap<u32, u64>,
    steps: u64,
}

/// One call of one function.
struct Frame<'p> {
    dag: &'p SelectionDAG,
    values: Vec<Option<Value>>,
    /// What the caller passed, and what each call gave back.
    arguments: call::Registers,
    results: HashMap<NodeId, call::Registers>,
    slots: Vec<u64>,
    tables: Vec<u64>,
    stack_pointer: u64,
}

impl<'p> Interpreter<'p> {
    pub fn new(program: &'p Program) -> Self {
        let (description, legality) = program.target.as_ref().unwrap();
        Self { program, description, legality, memory: Memory::default(), constants: HashMap::new(), steps: 0 }
    }

    /// Bits that nothing may rely on.
    fn stray(&mut self, bits: u32, is_poison: bool) -> Lane {
        self.steps += 1;
        let noise = BigUint::from(self.steps.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 7);
        Lane::new(bits, noise, is_poison && !self.program.is_legalized)
    }

    fn compute(
        &mut self,
        opcode: Opcode,
        types: [ValueType; 2],
        immediate: u32,
        flags: &[&str],
        operands: &[Value],
    ) -> Outcome<Value> {
        let node = Node { name: opcode.name(), types: types.map(layout), immediate, flags, operands };
        let mut value =
            MEANINGS.evaluate(&node, self.steps).map_err(|cause| cause.to_string())?.ok_or("undefined behaviour")?;
        for lane in value.lanes.iter_mut().filter(|lane| self.program.is_legalized && lane.is_poison()) {
            *lane = Lane::new(value.layout.bits, lane.bits(), false);
        }
        Ok(value)
    }

    fn convert(&mut self, opcode: Opcode, value: Value, from: ValueType, to: ValueType) -> Outcome<Value> {
        if from.lane_bits() == to.lane_bits() {
            Ok(value.reinterpret(layout(to)))
        } else {
            self.compute(opcode, [to, from], 0, &[], &[value])
        }
    }

    fn value(&mut self, frame: &Frame<'p>, value: SDValue) -> Outcome<Value> {
        let (dag, node) = (frame.dag, &frame.dag[value]);
        let address = match node.opcode {
            Opcode::Constant | Opcode::ConstantVector => {
                let word = |lane: u32| Value {
                    layout: Layout::int(64),
                    lanes: vec![Lane::new(64, (dag.constant_lane(value, lane).unwrap() as u64).into(), false)],
                };
                let resize = if node.ty.lane_bits() < 64 { Opcode::Trunc } else { Opcode::Sext };
                let lanes = (0..node.ty.lanes()).map(|lane| {
                    Ok(self.convert(resize, word(lane), ValueType::I64, node.ty.lane().as_int())?.lanes.remove(0))
                });
                return Ok(Value { layout: layout(node.ty), lanes: lanes.collect::<Outcome<_>>()? });
            }
            Opcode::Undef => {
                return Ok(Value {
                    layout: layout(node.ty),
                    lanes: (0..node.ty.lanes()).map(|_| self.stray(node.ty.lane_bits(), true)).collect(),
                });
            }
            Opcode::FrameAddress if node.immediate == 1 => frame.stack_pointer,
            Opcode::FrameAddress => frame.slots[node.immediate as usize],
            Opcode::TableAddress => frame.tables[node.immediate as usize],
            Opcode::GlobalAddress | Opcode::GotAddress => match &self.program.symbols[node.immediate as usize].1 {
                Some(bytes) => *self.constants.entry(node.immediate).or_insert_with(|| self.memory.add(bytes)),
                None => node.immediate.into(),
            },
            _ => {
                return frame.values[value.node().as_u32() as usize]
                    .clone()
                    .ok_or(format!("{value:?} has no value yet"));
            }
        };
        Ok(splat(ValueType::POINTER, address.into()))
    }

    /// The registers that hold a value.
    fn split(&mut self, value: Value, ty: ValueType) -> Outcome<Vec<Value>> {
        match self.legality.type_action(ty) {
            TypeAction::Legal => Ok(vec![value]),
            TypeAction::Promote(wide) => {
                let held = self.convert(if ty.is_mask() { Opcode::Sext } else { Opcode::Anyext }, value, ty, wide)?;
                self.split(held, wide)
            }
            TypeAction::Split { part, count } => {
                let mut lanes =
                    if ty.is_vector() { value.lanes } else { value.reinterpret(layout(part.vector(count))).lanes };
                lanes.resize_with((count * part.lanes()) as usize, || self.stray(part.lane_bits(), false));
                let parts = lanes
                    .chunks(part.lanes() as usize)
                    .map(|lanes| self.split(Value { layout: layout(part), lanes: lanes.to_vec() }, part));
                Ok(parts.collect::<Outcome<Vec<_>>>()?.concat())
            }
        }
    }

    fn join(&mut self, parts: Vec<Value>, ty: ValueType) -> Outcome<Value> {
        let mut lanes: Vec<Lane> = parts.iter().flat_map(|part| part.lanes.clone()).collect();
        match self.legality.type_action(ty) {
            TypeAction::Promote(wide) => self.convert(Opcode::Trunc, Value { layout: layout(wide), lanes }, wide, ty),
            _ if ty.is_vector() => {
                Ok(Value { layout: layout(ty), lanes: lanes.drain(..ty.lanes() as usize).collect() })
            }
            _ => Ok(Value { layout: Layout { lanes: lanes.len() as u32, ..parts[0].layout }, lanes }
                .reinterpret(layout(ty))),
        }
    }

    fn execute(&mut self, frame: &mut Frame<'p>, node: NodeId) -> Outcome<Option<Value>> {
        let (dag, data) = (frame.dag, &frame.dag[node]);
        let values = dag.operands(node).iter().filter(|&&operand| dag.ty(operand) != ValueType::CHAIN);
        let mut operands: Vec<Value> = values.map(|&operand| self.value(frame, operand)).collect::<Outcome<_>>()?;
        let lanes = |operands: Vec<Value>| operands.into_iter().flat_map(|value| value.lanes).collect::<Vec<_>>();
        Ok(Some(match data.opcode {
            Opcode::BlockEntry | Opcode::TokenFactor | Opcode::Fence => return Ok(None),
            opcode if opcode.accesses_memory() => return self.access(dag, node, operands),
            Opcode::Argument => self.receive(&frame.arguments, data.immediate, data.ty)?,
            Opcode::CallResult => {
                self.receive(&frame.results[&dag.operand(node.value(), 0).node()], data.immediate, data.ty)?
            }
            Opcode::Call => {
                let results = self.call_node(frame, node, operands)?;
                frame.results.insert(node, results);
                return Ok(None);
            }
            Opcode::ReadStackPointer => splat(ValueType::POINTER, frame.stack_pointer.into()),
            Opcode::WriteStackPointer => {
                frame.stack_pointer = number(&operands[0].lanes[0]);
                return Ok(None);
            }
            Opcode::Part => self.split(operands.remove(0), dag.source_type(node))?.swap_remove(data.immediate as usize),
            Opcode::Join => self.join(operands, data.ty)?,
            Opcode::BuildVector => Value { layout: layout(data.ty), lanes: lanes(operands) },
            Opcode::Shuffle => {
                let both = lanes(operands);
                let pick = |&lane: &u64| {
                    both.get(lane as usize).cloned().unwrap_or_else(|| self.stray(data.ty.lane_bits(), true))
                };
                Value { layout: layout(data.ty), lanes: dag.list(node).iter().map(pick).collect() }
            }
            opcode => {
                let flags = [(NodeFlags::EXACT, "exact"), (NodeFlags::DISJOINT, "disjoint")];
                let flags: Vec<&str> =
                    flags.into_iter().filter(|(flag, _)| data.has(*flag)).map(|(_, name)| name).collect();
                self.compute(opcode, [dag.key_type(node), dag.source_type(node)], data.immediate, &flags, &operands)?
            }
        }))
    }

    fn check_analyses(&self, dag: &SelectionDAG, node: NodeId, value: &Value) -> Outcome {
        if self.program.is_legalized || value.layout.fraction > 0 || value.layout.bits > 64 {
            return Ok(());
        }
        let (known, sign_bits, unused) =
            (dag.known_bits(node.value()), dag.sign_bits(node.value()), 64 - value.layout.bits);
        let is_right = |bits: u64| {
            let top = (bits << unused) as i64 >> (64 - sign_bits);
            bits & known.zeros == 0 && !bits & known.ones == 0 && matches!(top, 0 | -1)
        };
        let holds = value.lanes.iter().all(|lane| lane.is_poison() || is_right(number(lane)));
        holds.then_some(()).ok_or(format!("{known:?} and {sign_bits} sign bits are not true of it"))
    }

    /// Runs a block up to its terminator, having come from `previous`.
    fn run_block(&mut self, frame: &mut Frame<'p>, block: Block, previous: Block) -> Outcome {
        let dag = frame.dag;
        let (edge, is_phi) = (dag[block].predecessors.iter().position(|&other| other == previous), |node: &NodeId| {
            dag[*node].opcode == Opcode::Phi
        });
        let incoming = dag
            .nodes_of(block)
            .filter(is_phi)
            .map(|phi| Ok((phi, self.value(frame, dag.operands(phi)[edge.unwrap()])?)));
        for (phi, value) in incoming.collect::<Outcome<Vec<_>>>()? {
            frame.values[phi.as_u32() as usize] = Some(value);
        }
        // A node that nothing uses is never selected.
        for node in
            dag.nodes_of(block).filter(|node| !is_phi(node) && *node != dag.last_node(block) && !dag.is_unused(*node))
        {
            self.steps += 1;
            let value = self.execute(frame, node).and_then(|value| {
                value.iter().try_for_each(|value| self.check_analyses(dag, node, value)).map(|()| value)
            });
            frame.values[node.as_u32() as usize] =
                value.map_err(|cause| format!("{cause}, at `{}`", dag.node_text(node)))?;
        }
        (self.steps < MAX_STEPS).then_some(()).ok_or("it does not end".to_owned())
    }
}
