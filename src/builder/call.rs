//! The calling convention: receiving arguments, calling and returning.
//!
//! Results that do not fit the result registers go through memory, at an address that the caller
//! passes first and the callee returns.

use smallvec::SmallVec;

use super::{Builder, Parameter, Signature};
use crate::abi::{self, Assigner, Location, Parts};
use crate::dag::{FrameSlot, MemOperand, NodeFlags, Opcode, SDValue, ValueType};
use crate::error::{Error, Result};
use crate::isa::Reg;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Normal,
    /// The callee uses nothing of the caller's frame, so the call may become a jump.
    Tail,
    /// The call must become a jump.
    MustTail,
}

/// A target's way of reaching unnamed arguments.
pub struct Variadics {
    /// The size of a `va_list`.
    pub list_bytes: u64,
    /// Stores the argument registers that are still free into a new slot.
    pub save_registers: fn(&mut Builder<'_>, &Assigner) -> FrameSlot,
    /// Fills in the `va_list` at an address.
    pub start: fn(&mut Builder<'_>, &Assigner, FrameSlot, SDValue),
    /// Advances a `va_list` past a value of a legal type, and returns that value's address.
    pub next: fn(&mut Builder<'_>, SDValue, ValueType) -> SDValue,
}

type Passed = SmallVec<[(Reg, SDValue); 8]>;

/// The type in which `parameter` arrives. A boolean that is not extended comes with seven stray bits.
fn arriving_type(parameter: &Parameter) -> ValueType {
    let is_clean = parameter.extension == Some(crate::dag::Extension::Zero);
    if parameter.ty == ValueType::I1 && !is_clean { ValueType::I8 } else { parameter.ty }
}

impl Builder<'_> {
    fn assigner(&self, for_results: bool) -> Assigner {
        let convention = &self.subtarget.description.convention;
        Assigner::new(self.subtarget.description, if for_results { convention.results } else { convention.arguments })
    }

    fn fits_result_registers(&self, results: &[Parameter]) -> bool {
        let mut assigner = self.assigner(true);
        results.iter().all(|result| {
            let (ty, count) = self.subtarget.legality.registers(result.ty);
            (0..count).all(|_| assigner.register(ty).is_some())
        })
    }

    fn stack_argument(&mut self, area: FrameSlot, offset: u64) -> (SDValue, MemOperand) {
        let start = self.dag.frame_address(area);
        let stack_align = self.subtarget.description.convention.stack_align;
        (self.dag.offset_address(start, offset), MemOperand::aligned(stack_align.into()).offset_by(offset))
    }

    fn by_value_offset(&self, assigner: &mut Assigner, (size, align): (u64, u64)) -> Result<u64> {
        if align > self.subtarget.description.convention.stack_align.into() {
            return Err(Error::unsupported(format_args!("a `byval` argument aligned to {align} bytes")));
        }
        Ok(assigner.stack(size, align))
    }

    /// What `reg` holds when the function is entered.
    pub fn register_argument(&mut self, reg: Reg, ty: ValueType, flags: NodeFlags) -> SDValue {
        self.dag.flagged_node(Opcode::Argument, ty, &[], reg.number() as u32, flags)
    }

    fn receive_argument(&mut self, assigner: &mut Assigner, parameter: &Parameter) -> Result<SDValue> {
        if let Some(layout) = parameter.by_value {
            let offset = self.by_value_offset(assigner, layout)?;
            return Ok(self.stack_argument(FrameSlot::INCOMING, offset).0);
        }
        let (ty, legality) = (arriving_type(parameter), &self.subtarget.legality);
        let layout = legality.registers(ty);
        let flags = if parameter.is_unaliased { NodeFlags::DISTINCT_OBJECT } else { NodeFlags::NONE };
        let mut registers = Parts::new();
        for location in assigner.value(ty, layout) {
            registers.push(match location {
                Location::Register(reg) => self.register_argument(reg, layout.0, flags),
                Location::Stack(offset) => {
                    let (address, memory) = self.stack_argument(FrameSlot::INCOMING, offset);
                    self.load(layout.0, address, memory)
                }
            });
        }
        let value = abi::receive(self.dag, legality, ty, &registers);
        Ok(self.dag.resize(Opcode::Trunc, value, parameter.ty))
    }

    /// Declares the function's signature, before anything else is built, and returns its arguments.
    pub fn arguments(&mut self, signature: &Signature, variadics: &Variadics) -> Result<Vec<SDValue>> {
        let mut assigner = self.assigner(false);
        self.memory.results.clone_from(&signature.results);
        if !self.fits_result_registers(&signature.results) {
            self.result_address = Some(self.receive_argument(&mut assigner, &Parameter::new(ValueType::POINTER))?);
        }
        let mut values = Vec::with_capacity(signature.parameters.len());
        for parameter in &signature.parameters {
            values.push(self.receive_argument(&mut assigner, parameter)?);
            if parameter.is_result_address && signature.results.is_empty() {
                self.result_address = values.last().copied();
            }
        }
        if signature.is_variadic {
            self.variadic = Some((assigner, (variadics.save_registers)(self, &assigner)));
        }
        Ok(values)
    }

    /// `value`, extended as `parameter` asks, in legal registers.
    fn outgoing_parts(&mut self, parameter: &Parameter, mut value: SDValue) -> Parts {
        let wide = self.subtarget.description.convention.extend_to;
        if let Some(extension) = parameter.extension.filter(|_| parameter.ty.is_int() && !parameter.ty.is_vector()) {
            let held_in = self.subtarget.legality.registers(parameter.ty);
            value = self.dag.resize(
                extension.opcode(),
                value,
                ValueType::int(wide.bits().max(held_in.0.bits() * held_in.1)),
            );
        }
        abi::split(self.dag, &self.subtarget.legality, value)
    }

    /// Stores the arguments that go on the stack, and returns the others.
    fn pass_arguments(
        &mut self,
        assigner: &mut Assigner,
        arguments: impl Iterator<Item = (Parameter, SDValue)>,
    ) -> Result<Passed> {
        let mut passed = Passed::new();
        for (parameter, value) in arguments {
            if let Some((size, align)) = parameter.by_value {
                let offset = self.by_value_offset(assigner, (size, align))?;
                let (address, _) = self.stack_argument(FrameSlot::OUTGOING, offset);
                let size = self.dag.constant(ValueType::I64, size.into());
                self.copy_memory(address, value, size, MemOperand::aligned(align), false)?;
                continue;
            }
            let parts = self.outgoing_parts(&parameter, value);
            let locations = assigner.value(parameter.ty, (self.dag.ty(parts[0]), parts.len() as u32));
            for (location, part) in locations.into_iter().zip(parts) {
                match location {
                    Location::Register(reg) => passed.push((reg, part)),
                    Location::Stack(offset) => {
                        let (address, memory) = self.stack_argument(FrameSlot::OUTGOING, offset);
                        self.store(part, address, memory);
                    }
                }
            }
        }
        Ok(passed)
    }

    /// Calls `callee`, and returns one value for each result of `signature`.
    pub fn call(
        &mut self,
        callee: SDValue,
        signature: &Signature,
        arguments: &[SDValue],
        kind: CallKind,
    ) -> Result<Parts> {
        let description = self.subtarget.description;
        let result_align = u64::from(description.convention.stack_align);
        let result_address = (!self.fits_result_registers(&signature.results)).then(|| {
            let size = signature
                .results
                .iter()
                .map(|result| result.offset + u64::from(result.ty.bytes().next_power_of_two()))
                .max();
            self.static_allocation(size.unwrap_or(0), result_align)
        });
        let hidden = result_address.map(|address| (Parameter::new(ValueType::POINTER), address));
        let mut assigner = self.assigner(false);
        let mut passed = self.pass_arguments(
            &mut assigner,
            hidden.into_iter().chain(signature.parameters.iter().copied().zip(arguments.iter().copied())),
        )?;
        if let Some(counter) = description.convention.vector_count.filter(|_| signature.is_variadic) {
            let count = (assigner.taken & !description.classes[0].members).iter().count();
            passed.push((counter, self.dag.constant(ValueType::I32, count as i128)));
        }
        let outgoing = &mut self.dag.slots[FrameSlot::OUTGOING].size;
        *outgoing = assigner.stack_size.next_multiple_of(result_align).max(*outgoing);

        let can_jump = kind != CallKind::Normal && assigner.stack_size == 0 && result_address.is_none();
        let chain = self.flush();
        self.root = abi::transfer(
            self.dag,
            Opcode::Call,
            &[chain, callee],
            &passed,
            if can_jump { NodeFlags::TAIL } else { NodeFlags::NONE },
        );
        if kind == CallKind::MustTail || can_jump && self.optimize {
            self.memory.tail_calls.push((self.root.node(), kind));
        }
        let mut assigner = self.assigner(true);
        let results = signature.results.iter().map(|result| match result_address {
            Some(start) => {
                let address = self.dag.offset_address(start, result.offset);
                self.load(result.ty, address, MemOperand::aligned(result_align).offset_by(result.offset))
            }
            None => self.receive_result(&mut assigner, result),
        });
        Ok(results.collect())
    }

    fn receive_result(&mut self, assigner: &mut Assigner, result: &Parameter) -> SDValue {
        let (ty, legality) = (arriving_type(result), &self.subtarget.legality);
        let (part, count) = legality.registers(ty);
        let registers = (0..count).filter_map(|_| assigner.register(part));
        let parts: Parts = registers
            .map(|reg| self.dag.node_with(Opcode::CallResult, part, &[self.root], reg.number() as u32))
            .collect();
        let value = abi::receive(self.dag, legality, ty, &parts);
        self.dag.resize(Opcode::Trunc, value, result.ty)
    }

    /// Calls a function of the C or compiler runtime by name.
    pub fn call_runtime(&mut self, name: &str, arguments: &[SDValue], result: Option<ValueType>) -> Result<Parts> {
        let parameters = arguments.iter().map(|&argument| Parameter::new(self.dag.ty(argument))).collect();
        let signature =
            Signature { parameters, results: result.map(Parameter::new).into_iter().collect(), is_variadic: false };
        let callee = abi::runtime_address(self.dag, self.module, name)?;
        self.call(callee, &signature, arguments, CallKind::Normal)
    }

    /// Ends the block by returning one value for each result of the signature.
    pub fn ret(&mut self, values: &[SDValue]) -> Result<()> {
        if !values.iter().map(|&value| self.dag.ty(value)).eq(self.memory.results.iter().map(|result| result.ty)) {
            return Err(Error::new("the function returns another type"));
        }
        let (mut passed, mut assigner) = (Passed::new(), self.assigner(true));
        for (index, &value) in values.iter().enumerate() {
            let result = self.memory.results[index];
            if let Some(start) = self.result_address {
                let address = self.dag.offset_address(start, result.offset);
                self.store(value, address, MemOperand::aligned(1));
            } else {
                passed.extend(
                    self.outgoing_parts(&result, value)
                        .into_iter()
                        .filter_map(|part| Some((assigner.register(self.dag.ty(part))?, part))),
                );
            }
        }
        passed.extend(self.result_address.and_then(|address| Some((assigner.register(ValueType::POINTER)?, address))));
        let chain = self.flush();
        abi::transfer(self.dag, Opcode::Ret, &[chain], &passed, NodeFlags::NONE);
        Ok(())
    }
}
