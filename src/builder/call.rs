//! The calling convention: receiving arguments, calling and returning.
//!
//! Results that do not fit the result registers go through memory, at an address that the caller passes.

use smallvec::SmallVec;

use super::{Builder, Parameter, Signature, Variadics};
use crate::abi::{self, Assigner, Location, Parts};
use crate::dag::{Block, Extended, Extension, FrameSlot, MemOperand, NodeFlags, Opcode, SDValue, ValueType};
use crate::error::{Error, Result};
use crate::isa::{Convention, Legality, Reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Normal,
    /// The callee uses nothing of the caller's frame, so the call may become a jump.
    Tail,
    /// The call must become a jump.
    MustTail,
    /// If the callee unwinds, it lands in this block.
    Invoke(Block),
}

type Passed = SmallVec<[(Reg, SDValue); 8]>;

impl Builder<'_> {
    pub(super) fn assigner(&self, for_results: bool) -> Assigner {
        let convention = &self.subtarget.description.convention;
        Assigner::new(self.subtarget.description, if for_results { convention.results } else { convention.arguments })
    }

    fn convention(&self) -> &'static Convention {
        &self.subtarget.description.convention
    }

    /// Whether an `i32` in a register is sign-extended already.
    pub fn holds_words_signed(&self) -> bool {
        self.convention().extend_to == ValueType::I64
    }

    fn check_types(&self, signature: &Signature) -> Result<()> {
        let mut all = signature.parameters.iter().chain(&signature.results);
        match !self.convention().has(Convention::EXTENDED_FLOATS) && all.any(|each| each.ty == ValueType::F80) {
            true => Err(Error::unsupported("`x86_fp80` on this target")),
            false => Ok(()),
        }
    }

    fn goes_as_lanes(&self, ty: ValueType) -> bool {
        ty.is_vector() && self.convention().has(Convention::VECTORS_AS_LANES)
    }

    /// Whether an unnamed argument of the legal type `ty` is where `va_arg` looks for it.
    pub fn is_passed_whole(&self, ty: ValueType) -> bool {
        !self.goes_as_lanes(ty) && !ty.is_mask() && ty.bytes() <= self.convention().stack_align
    }

    /// The type and number of the registers in which a `ty` is passed.
    fn passed_registers(&self, ty: ValueType) -> (ValueType, u32) {
        if ty == ValueType::F80 {
            return (ty, 1);
        }
        let lanes = if self.goes_as_lanes(ty) { ty.lanes() } else { 1 };
        let (register, count) = self.subtarget.legality.registers(if self.goes_as_lanes(ty) { ty.lane() } else { ty });
        (register, lanes * count)
    }

    fn passed_type(&self, ty: ValueType) -> ValueType {
        if ty.is_mask() && self.subtarget.legality.registers(ty).0.is_mask() && !self.goes_as_lanes(ty) {
            return Legality::with_whole_bytes(ty);
        }
        let ty = abi::carrier(self.convention(), ty);
        let is_short_vector = ty.is_vector() && ty.bits() == 64 && ty.lane_bits() >= 8;
        if is_short_vector && self.convention().has(Convention::SHORT_VECTORS_AS_FLOATS) { ValueType::F64 } else { ty }
    }

    /// The type in which `parameter` arrives. What is not extended comes with stray bits, which
    /// matters for a boolean, and for an `i32` where registers hold that sign-extended.
    fn arriving_type(&self, parameter: &Parameter) -> ValueType {
        match (parameter.ty, parameter.extension) {
            (ValueType::I1, Some(Extension::Zero)) | (ValueType::I32, Some(Extension::Sign)) => parameter.ty,
            (ValueType::I1, _) => ValueType::I8,
            (ty, _)
                if ty.is_int() && !ty.is_vector() && self.subtarget.legality.registers(ty) == (ValueType::I32, 1) =>
            {
                self.convention().extend_to
            }
            (ty, _) => self.passed_type(ty),
        }
    }

    /// The value of type `ty` that arrived in `registers` as type `arrived`.
    fn arrived_value(&mut self, arrived: ValueType, registers: &[SDValue], ty: ValueType) -> SDValue {
        let legality = &self.subtarget.legality;
        let value = if arrived == ValueType::F80 {
            registers[0]
        } else if self.goes_as_lanes(arrived) {
            let each = registers.chunks(registers.len() / arrived.lanes() as usize);
            let lanes: Parts =
                each.map(|registers| abi::receive(self.dag, legality, arrived.lane(), registers)).collect();
            self.dag.build_vector(arrived, &lanes)
        } else {
            abi::receive(self.dag, legality, arrived, registers)
        };
        abi::from_carrier(self.dag, value, ty)
    }

    /// The type that `reg` holds `ty` as: an integer, if a float has overflowed into a general register.
    fn type_in(&self, reg: Reg, ty: ValueType) -> ValueType {
        if self.subtarget.description.classes[0].members.contains(reg) { ty.as_int() } else { ty }
    }

    fn fits_result_registers(&self, results: &[Parameter]) -> bool {
        let mut assigner = self.assigner(true);
        let others = results.iter().filter(|result| result.ty != ValueType::F80);
        results.len() - others.clone().count() <= 2 && { others }.all(|result| {
            let (ty, count) = self.passed_registers(self.passed_type(result.ty));
            (0..count).all(|_| assigner.register(ty).is_some())
        })
    }

    fn stack_argument(&mut self, area: FrameSlot, offset: u64) -> (SDValue, MemOperand) {
        let start = self.dag.frame_address(area);
        let stack_align = self.subtarget.description.convention.stack_align;
        (self.dag.offset_address(start, offset), MemOperand::aligned(stack_align.into()).offset_by(offset))
    }

    /// Takes the registers that `parameter` would get.
    pub(super) fn pass_over(&self, assigner: &mut Assigner, parameter: &Parameter, is_named: bool) {
        if parameter.by_value.is_none() {
            assigner.locate(&parameter.role(is_named), self.passed_registers(self.passed_type(parameter.ty)));
        }
    }

    /// What the stack pointer must be a multiple of at a call, if that is more than usual.
    fn extra_stack_align(&self, signature: &Signature) -> Option<u64> {
        let usual = u64::from(self.convention().stack_align);
        let is_wide = |parameter: &Parameter| {
            parameter.ty.is_vector() || parameter.by_value.is_some_and(|(_, align)| align > usual)
        };
        signature.parameters.iter().any(is_wide).then_some(())?;
        let (mut assigner, mut widest) = (self.assigner(false), usual);
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let (role, layout) = (
                parameter.role(signature.named.is_none_or(|named| index < named)),
                self.passed_registers(self.passed_type(parameter.ty)),
            );
            widest = widest.max(match parameter.by_value {
                Some((_, align)) => align,
                None if matches!(assigner.locate(&role, layout).last(), Some(Location::Stack(_))) => {
                    layout.0.bytes().into()
                }
                None => usual,
            });
        }
        (widest > usual).then_some(widest)
    }

    /// What `reg` holds when the function is entered.
    pub fn register_argument(&mut self, reg: Reg, ty: ValueType, flags: NodeFlags) -> SDValue {
        self.dag.flagged_node(Opcode::Argument, ty, &[], reg.number() as u32, flags)
    }

    fn receive_argument(&mut self, assigner: &mut Assigner, parameter: &Parameter) -> SDValue {
        if let Some((size, align)) = parameter.by_value {
            let offset = assigner.stack(size, align);
            return self.stack_argument(FrameSlot::INCOMING, offset).0;
        }
        let ty = self.arriving_type(parameter);
        let layout = self.passed_registers(ty);
        let flags = if parameter.is_unaliased { NodeFlags::DISTINCT_OBJECT } else { NodeFlags::NONE };
        let mut registers = Parts::new();
        for location in assigner.locate(&parameter.role(true), layout) {
            registers.push(match location {
                Location::Register(reg) => {
                    let held = self.register_argument(reg, self.type_in(reg, layout.0), flags);
                    self.dag.bitcast(held, layout.0)
                }
                Location::Stack(offset) => {
                    let (address, memory) = self.stack_argument(FrameSlot::INCOMING, offset);
                    self.load(layout.0, address, memory)
                }
            });
        }
        self.arrived_value(ty, &registers, parameter.ty)
    }

    /// Declares the function's signature, before anything else is built, and returns its arguments.
    pub fn arguments(&mut self, signature: &Signature, variadics: &Variadics) -> Result<Vec<SDValue>> {
        self.check_types(signature)?;
        let mut assigner = self.assigner(false);
        self.state.results.clone_from(&signature.results);
        if !self.fits_result_registers(&signature.results) {
            self.state.result_address = Some(self.receive_argument(&mut assigner, &Parameter::result_address()));
        }
        let mut values = Vec::with_capacity(signature.parameters.len());
        for parameter in &signature.parameters {
            values.push(self.receive_argument(&mut assigner, parameter));
            if parameter.is_result_address && signature.results.is_empty() {
                self.state.result_address = values.last().copied();
            }
        }
        self.state.incoming_size = assigner.stack_size;
        if signature.named.is_some() {
            self.save_unnamed_arguments(variadics, assigner);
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
        if parameter.ty == ValueType::F80 {
            return Parts::from_slice(&[value]);
        } else if parameter.ty.is_soft() {
            value = abi::to_carrier(self.dag, self.convention(), value);
        }
        let (ty, legality) = (self.passed_type(self.dag.ty(value)), &self.subtarget.legality);
        value =
            if parameter.ty.is_mask() { self.dag.resize(Opcode::Sext, value, ty) } else { self.dag.bitcast(value, ty) };
        if !self.goes_as_lanes(ty) {
            return abi::split(self.dag, legality, value);
        }
        let lanes = (0..ty.lanes()).flat_map(|lane| {
            let lane = self.dag.extract_lane(value, lane);
            abi::split(self.dag, legality, lane)
        });
        lanes.collect()
    }

    /// Stores the arguments that go on the stack in `area`, and returns the others.
    fn pass_arguments(
        &mut self,
        assigner: &mut Assigner,
        arguments: impl Iterator<Item = (Parameter, SDValue)>,
        named: usize,
        area: FrameSlot,
    ) -> Result<Passed> {
        let mut passed = Passed::new();
        for (index, (parameter, value)) in arguments.enumerate() {
            if let Some((size, align)) = parameter.by_value {
                // A sum with the area's address could be shared with one from before the stack pointer moved.
                let address = match assigner.stack(size, align) {
                    offset if offset == 0 || area == FrameSlot::INCOMING => self.stack_argument(area, offset).0,
                    offset => {
                        let bottom = self.save_stack_pointer();
                        self.dag.offset_address(bottom, offset)
                    }
                };
                let size = self.dag.constant(ValueType::I64, size.into());
                self.copy_memory(address, value, size, MemOperand::aligned(align), false)?;
                continue;
            }
            let parts = self.outgoing_parts(&parameter, value);
            let locations =
                assigner.locate(&parameter.role(index < named), (self.dag.ty(parts[0]), parts.len() as u32));
            for (location, part) in locations.into_iter().zip(parts) {
                match location {
                    Location::Register(reg) => {
                        passed.push((reg, self.dag.bitcast(part, self.type_in(reg, self.dag.ty(part)))))
                    }
                    Location::Stack(offset) => {
                        let (address, memory) = self.stack_argument(area, offset);
                        // Halves in an array are packed.
                        self.store(
                            if parameter.ty.is_soft() && parameter.ty.bits() == 16 { value } else { part },
                            address,
                            memory,
                        );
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
        self.check_types(signature)?;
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
        let hidden = result_address.map(|address| (Parameter::result_address(), address));
        let mut arguments = SmallVec::<[SDValue; 8]>::from_slice(arguments);
        let area = if kind == CallKind::MustTail { FrameSlot::INCOMING } else { FrameSlot::OUTGOING };
        if kind == CallKind::MustTail {
            self.prepare_to_leave(signature, &mut arguments)?;
        }
        let old_stack = self.extra_stack_align(signature).filter(|_| area == FrameSlot::OUTGOING).map(|align| {
            let old = self.save_stack_pointer();
            let aligned = self.dag.binary_constant(Opcode::And, old, -i128::from(align));
            self.restore_stack_pointer(aligned);
            old
        });
        let mut assigner = self.assigner(false);
        let mut passed = self.pass_arguments(
            &mut assigner,
            hidden.into_iter().chain(signature.parameters.iter().copied().zip(arguments.iter().copied())),
            signature.named.map_or(usize::MAX, |named| named.saturating_add(hidden.iter().count())),
            area,
        )?;
        if let Some(counter) = description.convention.vector_count.filter(|_| signature.named.is_some()) {
            let count = (assigner.taken & !description.classes[0].members).iter().count();
            passed.push((counter, self.dag.constant(ValueType::I32, count as i128)));
        }
        let size = &mut self.dag.slots[area].size;
        *size = assigner.stack_size.next_multiple_of(result_align).max(*size);

        let can_jump = result_address.is_none()
            && match kind {
                CallKind::MustTail => assigner.stack_size <= self.state.incoming_size,
                CallKind::Tail => assigner.stack_size == 0,
                _ => false,
            };
        let chain = self.flush();
        self.state.root = abi::transfer(
            self.dag,
            if matches!(kind, CallKind::Invoke(_)) { Opcode::Invoke } else { Opcode::Call },
            &[chain, callee],
            &passed,
            if can_jump { NodeFlags::TAIL } else { NodeFlags::NONE },
        );
        if kind == CallKind::MustTail || can_jump && self.optimize {
            self.state.tail_calls.push((self.state.root.node(), kind));
        } else if let CallKind::Invoke(pad) = kind {
            self.leave_invocation(pad);
        }
        let mut assigner = self.assigner(true);
        let results = signature.results.iter().map(|result| match result_address {
            Some(start) => {
                let address = self.dag.offset_address(start, result.offset);
                self.load(result.ty, address, MemOperand::aligned(result_align).offset_by(result.offset))
            }
            None => self.receive_result(&mut assigner, result),
        });
        let results = results.collect();
        old_stack.into_iter().for_each(|old| self.restore_stack_pointer(old));
        Ok(results)
    }

    /// Arguments that are about to be overwritten by those of a `musttail` call are moved out of the way.
    fn prepare_to_leave(&mut self, signature: &Signature, arguments: &mut [SDValue]) -> Result<()> {
        for (argument, parameter) in arguments.iter_mut().zip(&signature.parameters) {
            if let Some((size, align)) = parameter.by_value {
                let (copy, size) =
                    (self.static_allocation(size, align), self.dag.constant(ValueType::I64, size.into()));
                self.copy_memory(copy, std::mem::replace(argument, copy), size, MemOperand::aligned(align), false)?;
            }
        }
        self.state.is_leaving = true;
        self.check_stack_guard()
    }

    fn pass_extended(&mut self, direction: Extended, value: &[SDValue]) -> FrameSlot {
        let (slot, chain) = (abi::extended_slot(self.dag), self.flush());
        self.state.root = abi::extended(self.dag, direction, chain, slot, value);
        slot
    }

    /// What the last side effect left in `reg`.
    pub fn result_in(&mut self, reg: Reg, ty: ValueType) -> SDValue {
        self.dag.node_with(Opcode::CallResult, ty, &[self.state.root], reg.number() as u32)
    }

    /// Statement `index` of the function's inline assembly, which may read and write any memory.
    pub(crate) fn assembly(&mut self, index: usize, passed: &[(Reg, SDValue)]) {
        let leading = [self.flush(), self.dag.constant(ValueType::POINTER, index as i128)];
        self.state.root = abi::transfer(self.dag, Opcode::Assembly, &leading, passed, NodeFlags::NONE);
    }

    fn receive_result(&mut self, assigner: &mut Assigner, result: &Parameter) -> SDValue {
        if result.ty == ValueType::F80 {
            let slot = self.pass_extended(Extended::Pop, &[]);
            let address = self.dag.frame_address(slot);
            return self.load(result.ty, address, MemOperand::aligned(16));
        }
        let ty = self.arriving_type(result);
        let (part, count) = self.passed_registers(ty);
        let registers = (0..count).filter_map(|_| assigner.register(part));
        let parts: Parts = registers.map(|reg| self.result_in(reg, part)).collect();
        self.arrived_value(ty, &parts, result.ty)
    }

    /// Calls a function of the C or compiler runtime by name.
    pub fn call_runtime(&mut self, name: &str, arguments: &[SDValue], result: Option<ValueType>) -> Result<Parts> {
        let parameters = arguments.iter().map(|&argument| Parameter::new(self.dag.ty(argument))).collect();
        let signature =
            Signature { parameters, results: result.map(Parameter::new).into_iter().collect(), named: None };
        let callee = abi::runtime_address(self.dag, self.module, name)?;
        self.call(callee, &signature, arguments, CallKind::Normal)
    }

    /// Ends the block by returning one value for each result of the signature.
    pub fn ret(&mut self, values: &[SDValue]) -> Result<()> {
        if !values.iter().map(|&value| self.dag.ty(value)).eq(self.state.results.iter().map(|result| result.ty)) {
            return Err(Error::new("the function returns another type"));
        }
        if !std::mem::take(&mut self.state.is_leaving) {
            self.check_stack_guard()?;
        }
        let (mut passed, mut assigner) = (Passed::new(), self.assigner(true));
        for (index, &value) in values.iter().enumerate() {
            let result = self.state.results[index];
            if let Some(start) = self.state.result_address {
                let address = self.dag.offset_address(start, result.offset);
                self.store(value, address, MemOperand::aligned(1));
            } else if result.ty != ValueType::F80 {
                passed.extend(
                    self.outgoing_parts(&result, value)
                        .into_iter()
                        .filter_map(|part| Some((assigner.register(self.dag.ty(part))?, part))),
                );
            }
        }
        for &value in values.iter().rev() {
            if self.dag.ty(value) == ValueType::F80 && self.state.result_address.is_none() {
                self.pass_extended(Extended::Push, &[value]);
            }
        }
        let returned = self.state.result_address.filter(|_| self.convention().has(Convention::RETURNS_RESULT_ADDRESS));
        passed.extend(returned.and_then(|address| Some((assigner.register(ValueType::POINTER)?, address))));
        let chain = self.flush();
        abi::transfer(self.dag, Opcode::Ret, &[chain], &passed, NodeFlags::NONE);
        Ok(())
    }
}
