//! Intrinsics as nodes. Each function here gives nothing if the arguments have the wrong types.

use super::Body;
use super::instruction::check_domain;
use crate::abi::Parts;
use crate::dag::{IntCond, MemOperand, NodeFlags, Opcode, SDValue, SelectionDAG, ValueType};
use crate::error::{Error, Result};
use crate::reader::intrinsic::Intrinsic;

const POINTER: ValueType = ValueType::POINTER;

impl Body<'_, '_, '_> {
    /// `ty` is the type of the result, or of its first member.
    pub(super) fn build_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[SDValue],
        ty: Option<ValueType>,
    ) -> Result<Option<Parts>> {
        let types: smallvec::SmallVec<[ValueType; 5]> =
            arguments.iter().map(|&argument| self.builder.dag.ty(argument)).collect();
        let Some(ty) = ty else { return Ok(self.build_effect(intrinsic, arguments, &types)?.map(|()| Parts::new())) };
        let dag = &mut *self.builder.dag;
        let value = match (intrinsic, types.as_slice()) {
            (Intrinsic::Overflow(operation, test), &[a, b]) if a == b && a.is_int() => {
                let overflows = test.map_or_else(|| (Opcode::Icmp, IntCond::Ult as u32), |test| (test, 0));
                return Ok(Some(Parts::from_slice(&[
                    dag.node(operation, a, arguments),
                    dag.node_with(overflows.0, a.as_bool(), arguments, overflows.1),
                ])));
            }
            (Intrinsic::Math(name), [first, ..]) if first.is_float() => self.call_for_each_lane(
                &format!("{name}{}", if first.lane_bits() == 32 { "f" } else { "" }),
                arguments,
                ty,
            )?,
            (Intrinsic::PowerOfInteger, &[base, ValueType::I32]) if base.is_float() => {
                self.call_for_each_lane(if base.lane_bits() == 32 { "__powisf2" } else { "__powidf2" }, arguments, ty)?
            }
            (Intrinsic::StackSave, []) => Some(self.builder.save_stack_pointer()),
            (Intrinsic::LoadRelative, &[POINTER, offset]) if offset.is_int() && !offset.is_vector() => {
                let offset = dag.resize(Opcode::Sext, arguments[1], POINTER);
                let address = dag.binary(Opcode::Add, arguments[0], offset);
                let distance = self.builder.load(ValueType::I32, address, MemOperand::aligned(4));
                let distance = self.builder.dag.node(Opcode::Sext, POINTER, &[distance]);
                Some(self.builder.dag.binary(Opcode::Add, arguments[0], distance))
            }
            (Intrinsic::MaskedLoad(spacing), _) => self.masked_load(spacing, arguments),
            (Intrinsic::Lanes(movement), _) => self.move_lanes(movement, arguments, ty),
            (Intrinsic::Deinterleave, &[from]) => return Ok(super::vector::deinterleave(dag, arguments[0], from, ty)),
            (Intrinsic::ActiveLanes, &[a, b]) if a == b && a.is_int() && !a.is_vector() && ty.is_mask() => {
                super::vector::active_lanes(dag, arguments[0], arguments[1], ty)
            }
            (Intrinsic::Reduce(opcode), &[from]) if from.is_vector() && check_domain(opcode, from).is_ok() => {
                Some(self.builder.reduce(opcode, arguments[0]))
            }
            (Intrinsic::Node(opcode @ (Opcode::Fshl | Opcode::Fshr)), &[a, b, amount])
                if a == b && b == amount && a.is_int() && !a.lane_bits().is_power_of_two() =>
            {
                let width = dag.constant(a, a.lane_bits().into());
                let amount = self.builder.binary(Opcode::Urem, arguments[2], width, NodeFlags::NONE);
                Some(self.builder.dag.node(opcode, a, &[arguments[0], arguments[1], amount]))
            }
            (Intrinsic::MultiplyAdd, _) if self.builder.subtarget.legality.is_legal(Opcode::Fma, ty.lane()) => {
                pure_intrinsic(dag, Intrinsic::Node(Opcode::Fma), arguments, &types, ty)
            }
            _ => pure_intrinsic(dag, intrinsic, arguments, &types, ty),
        };
        Ok(value.map(|value| Parts::from_slice(&[value])))
    }

    fn call_for_each_lane(&mut self, name: &str, arguments: &[SDValue], ty: ValueType) -> Result<Option<SDValue>> {
        if arguments
            .iter()
            .any(|&argument| ![ValueType::I1, ty.as_bool()].contains(&self.builder.dag.ty(argument).as_bool()))
        {
            return Ok(None);
        }
        let mut lanes = Vec::new();
        for lane in 0..ty.lanes() {
            let dag = &mut *self.builder.dag;
            let own: Parts = arguments
                .iter()
                .map(|&argument| if dag.ty(argument).is_vector() { dag.extract_lane(argument, lane) } else { argument })
                .collect();
            lanes.push(self.builder.call_runtime(name, &own, Some(ty.lane()))?[0]);
        }
        Ok(Some(if ty.is_vector() { self.builder.dag.build_vector(ty, &lanes) } else { lanes[0] }))
    }

    fn build_effect(&mut self, intrinsic: Intrinsic, arguments: &[SDValue], types: &[ValueType]) -> Result<Option<()>> {
        let parameters = &self.scratch.signature.parameters;
        let block_access = |pointers: usize| {
            let memory =
                MemOperand::aligned(parameters[..pointers].iter().map(|parameter| parameter.align).min().unwrap_or(1));
            if self.builder.dag.is_constant(arguments[3], 0) { memory } else { memory.volatile() }
        };
        let variadics = self.variadics.ok_or_else(|| Error::new("a constant cannot call a function"))?;
        match (intrinsic, types) {
            (Intrinsic::Effect(opcode), _) => self.builder.effect(opcode),
            (Intrinsic::StackRestore, [POINTER]) => self.builder.restore_stack_pointer(arguments[0]),
            (Intrinsic::Copy { may_overlap }, [POINTER, POINTER, ValueType::I32 | ValueType::I64, ValueType::I1]) => {
                let memory = block_access(2);
                self.builder.copy_memory(arguments[0], arguments[1], arguments[2], memory, may_overlap)?;
            }
            (Intrinsic::Fill, [POINTER, ValueType::I8, ValueType::I32 | ValueType::I64, ValueType::I1]) => {
                let memory = block_access(1);
                self.builder.fill_memory(arguments[0], arguments[1], arguments[2], memory)?;
            }
            (Intrinsic::VaStart, [POINTER]) => {
                self.builder.start_unnamed_arguments(variadics, arguments[0])?;
            }
            (Intrinsic::VaCopy, [POINTER, POINTER]) => {
                let size = self.builder.dag.constant(ValueType::I64, variadics.list_bytes.into());
                self.builder.copy_memory(arguments[0], arguments[1], size, MemOperand::aligned(8), true)?;
            }
            (Intrinsic::MaskedStore(spacing), _) => return Ok(self.masked_store(spacing, arguments)),
            _ => return Ok(None),
        }
        Ok(Some(()))
    }
}

fn pure_intrinsic(
    dag: &mut SelectionDAG,
    intrinsic: Intrinsic,
    arguments: &[SDValue],
    types: &[ValueType],
    ty: ValueType,
) -> Option<SDValue> {
    let first_are = |count: usize, opcode: Opcode| {
        types.get(..count).is_some_and(|types| types.iter().all(|&each| each == ty)) && check_domain(opcode, ty).is_ok()
    };
    Some(match (intrinsic, arguments) {
        (Intrinsic::Identity, &[value, ..]) => value,
        (Intrinsic::Constant(number), _) => dag.constant(ty, number.into()),
        (Intrinsic::ObjectSize, &[_, wants_minimum, ..]) if ty.is_int() => {
            dag.constant(ty, if dag.is_constant(wants_minimum, 0) { -1 } else { 0 })
        }
        (Intrinsic::Node(opcode @ (Opcode::FptosiSat | Opcode::FptouiSat)), &[_]) if opcode.converts(types[0], ty) => {
            dag.node(opcode, ty, arguments)
        }
        (Intrinsic::Node(Opcode::Bswap), _) if !ty.lane_bits().is_multiple_of(16) => return None,
        (Intrinsic::Node(opcode), _)
            if opcode.info().source_operand.is_none() && first_are(opcode.info().operands.len(), opcode) =>
        {
            dag.node(opcode, ty, &arguments[..opcode.info().operands.len()])
        }
        (Intrinsic::Count(any, nonzero), &[value, excludes_zero]) if first_are(1, any) => {
            dag.node(if dag.is_constant(excludes_zero, 1) { nonzero } else { any }, ty, &[value])
        }
        (Intrinsic::PointerMask, &[address, mask]) if first_are(2, Opcode::And) => {
            dag.binary(Opcode::And, address, mask)
        }
        (Intrinsic::MultiplyAdd, &[a, b, c]) if first_are(3, Opcode::Fmul) => {
            let product = dag.binary(Opcode::Fmul, a, b);
            dag.binary(Opcode::Fadd, product, c)
        }
        (Intrinsic::FloatClass, &[value, classes]) if types[0].is_float() => {
            super::float_class::is_in_classes(dag, value, dag.unsigned_constant(classes)?)
        }
        (Intrinsic::ThreeWay(is_signed), &[a, b])
            if types[0] == types[1] && types[0].is_int() && Opcode::Zext.converts(types[0].as_bool(), ty) =>
        {
            let [above, below] = [IntCond::Ugt, IntCond::Ult].map(|condition| {
                let holds = dag.icmp(if is_signed { condition.signed() } else { condition }, a, b);
                dag.node(Opcode::Zext, ty, &[holds])
            });
            dag.binary(Opcode::Sub, above, below)
        }
        (Intrinsic::ShiftSaturating(is_signed), &[value, amount]) if first_are(2, Opcode::Shl) => {
            saturating_shift(dag, value, amount, is_signed)
        }
        (Intrinsic::ReduceInOrder(opcode), &[start, vector])
            if types[1].is_vector() && types[1].lane() == ty && first_are(1, opcode) =>
        {
            (0..types[1].lanes()).fold(start, |total, lane| {
                let lane = dag.extract_lane(vector, lane);
                dag.binary(opcode, total, lane)
            })
        }
        _ => return None,
    })
}

/// The shift has lost nothing if shifting back restores the value.
fn saturating_shift(dag: &mut SelectionDAG, value: SDValue, amount: SDValue, is_signed: bool) -> SDValue {
    let (ty, shifted) = (dag.ty(value), dag.binary(Opcode::Shl, value, amount));
    let restored = dag.binary(if is_signed { Opcode::Ashr } else { Opcode::Lshr }, shifted, amount);
    let (is_exact, mut limit) = (dag.icmp(IntCond::Eq, restored, value), dag.constant(ty, -1));
    if is_signed {
        let (highest, sign) = (
            dag.binary_constant(Opcode::Lshr, limit, (ty.lane_bits() > 1).into()),
            dag.binary_constant(Opcode::Ashr, value, (ty.lane_bits() - 1).into()),
        );
        limit = dag.binary(Opcode::Xor, highest, sign);
    }
    dag.select(is_exact, shifted, limit)
}
