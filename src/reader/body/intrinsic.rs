//! Intrinsics as nodes. Each function here gives nothing if the arguments have the wrong types.

use super::Body;
use super::instruction::check_domain;
use crate::abi::{self, Parts};
use crate::dag::{IntCond, MemOperand, NodeFlags, Opcode, SDValue, SelectionDAG, ValueType};
use crate::error::{Error, Result};
use crate::reader::intrinsic::Intrinsic;
use crate::reader::types::Type;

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
            (Intrinsic::Math(name), [first, ..]) if first.is_float() => self.call_math(name, arguments, ty)?,
            (Intrinsic::Split(name), &[from]) if from == ty && ty.is_float() => {
                return self.split_float(name, arguments[0]).map(Some);
            }
            // Only a call that the builder makes can pass an `f80`.
            (Intrinsic::Node(opcode), _)
                if ty.lane() == ValueType::F80
                    && opcode != Opcode::Fsqrt
                    && types.iter().all(|&each| each == ty)
                    && let Some(name) = abi::libcall_name(opcode, ty.lane(), ty.lane()) =>
            {
                Some(self.call_for_each_lane(name, arguments, ty)?)
            }
            (Intrinsic::Carry(opcode), &[ValueType::I8, a, b]) if a == b && a.is_int() && !a.is_vector() => {
                return Ok(Some(with_carry(dag, opcode, arguments)));
            }
            (Intrinsic::LoadGroup(count, grouping), [.., POINTER]) => {
                return Ok(self.load_group(arguments, ty, count.into(), grouping));
            }
            (Intrinsic::StackSave, []) => Some(self.builder.save_stack_pointer()),
            (Intrinsic::ThreadPointer, []) => Some(self.builder.thread_pointer()),
            (Intrinsic::TypeNumber, [POINTER]) => {
                let caught = self.caught(arguments[0])?;
                let number = self.builder.dag.handlers.type_number(caught);
                Some(self.builder.dag.constant(ValueType::I32, number.into()))
            }
            (Intrinsic::AddressOfReturnAddress, []) => Some(self.builder.address_of_return_address(0)),
            (Intrinsic::FrameAddress | Intrinsic::ReturnAddress, [ValueType::I32]) => {
                let depth = dag.unsigned_constant(arguments[0]).and_then(|depth| u8::try_from(depth).ok());
                depth.map(|depth| match intrinsic {
                    Intrinsic::FrameAddress => self.builder.frame_address(depth),
                    _ => self.builder.return_address(depth),
                })
            }
            (Intrinsic::LoadRelative, &[POINTER, offset]) if offset.is_int() && !offset.is_vector() => {
                let offset = dag.resize(Opcode::Sext, arguments[1], POINTER);
                let address = dag.binary(Opcode::Add, arguments[0], offset);
                let distance = self.builder.load(ValueType::I32, address, MemOperand::aligned(4));
                let distance = self.builder.dag.node(Opcode::Sext, POINTER, &[distance]);
                Some(self.builder.dag.binary(Opcode::Add, arguments[0], distance))
            }
            (Intrinsic::MaskedLoad(spacing), _) => self.masked_load(spacing, arguments),
            (Intrinsic::FirstLane, [from, _])
                if from.is_vector() && from.is_int() && ty.is_int() && !ty.is_vector() =>
            {
                Some(self.first_lane(arguments[0], ty))
            }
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

    fn build_effect(&mut self, intrinsic: Intrinsic, arguments: &[SDValue], types: &[ValueType]) -> Result<Option<()>> {
        let parameters = &self.scratch.signature.parameters;
        let block_access = |pointers: usize| {
            let memory =
                MemOperand::aligned(parameters[..pointers].iter().map(|parameter| parameter.align).min().unwrap_or(1));
            if self.builder.dag.is_constant(arguments[3], 0) { memory } else { memory.volatile() }
        };
        let variadics = self.variadics.ok_or_else(|| Error::new("a constant cannot call a function"))?;
        match (intrinsic, types) {
            (Intrinsic::Effect(opcode), _) => _ = self.builder.effect_with(opcode, ValueType::CHAIN, &[], 0),
            (Intrinsic::Runtime(name), _) => _ = self.builder.call_runtime(name, arguments, None)?,
            (Intrinsic::StackRestore, [POINTER]) => self.builder.restore_stack_pointer(arguments[0]),
            (Intrinsic::Copy { may_overlap }, [POINTER, POINTER, ValueType::I32 | ValueType::I64, ValueType::I1]) => {
                let memory = block_access(2);
                self.builder.copy_memory(arguments[0], arguments[1], arguments[2], memory, may_overlap)?;
            }
            (Intrinsic::Inline, [POINTER, source @ (POINTER | ValueType::I8), _, ValueType::I1]) => {
                let memory = block_access(if *source == POINTER { 2 } else { 1 });
                let Some(size) = self.builder.dag.unsigned_constant(arguments[2]) else { return Ok(None) };
                self.builder.write_block_in_place(arguments[0], arguments[1], size, memory)?;
            }
            (Intrinsic::Pattern, &[POINTER, _, count, ValueType::I1]) if count.is_int() && !count.is_vector() => {
                let (memory, stride) = (block_access(1), self.scratch.types.size(Type::Value(types[1])));
                self.builder.fill_with_pattern(arguments[0], arguments[1], stride, arguments[2], memory)?;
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
            (Intrinsic::StoreGroup(grouping), [.., POINTER]) => {
                return Ok(self.store_group(arguments, grouping));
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
        (Intrinsic::Canonicalize, &[value]) if first_are(1, Opcode::Fmul) => {
            dag.binary_constant(Opcode::Fmul, value, crate::rewrite::helpers::float_pow2(0, ty))
        }
        (Intrinsic::Constant(number), _) => dag.constant(ty, number.into()),
        (Intrinsic::ObjectSize, &[_, wants_minimum, ..]) if ty.is_int() => {
            dag.constant(ty, if dag.is_constant(wants_minimum, 0) { -1 } else { 0 })
        }
        (Intrinsic::Node(opcode @ (Opcode::FptosiSat | Opcode::FptouiSat)), &[_]) if opcode.converts(types[0], ty) => {
            dag.node(opcode, ty, arguments)
        }
        (Intrinsic::Node(Opcode::Bswap), _) if !ty.lane_bits().is_multiple_of(16) => return None,
        (Intrinsic::Node(opcode), _)
            if opcode.info().source_operand.is_none()
                && first_are(opcode.info().operands.len(), opcode)
                && arguments.len() == opcode.info().operands.len() + usize::from(opcode == Opcode::Abs) =>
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

/// A carry, and two values: the carry that comes out, and their sum or difference.
fn with_carry(dag: &mut SelectionDAG, opcode: Opcode, arguments: &[SDValue]) -> Parts {
    let is_set = dag.icmp_constant(IntCond::Ne, arguments[0], 0);
    let (carry, mut result) = (dag.node(Opcode::Zext, dag.ty(arguments[1]), &[is_set]), arguments[1]);
    let [first, second] = [arguments[2], carry].map(|operand| {
        let before = std::mem::replace(&mut result, operand);
        result = dag.binary(opcode, before, operand);
        dag.icmp(IntCond::Ult, if opcode == Opcode::Add { result } else { before }, operand)
    });
    let either = dag.binary(Opcode::Or, first, second);
    Parts::from_slice(&[dag.node(Opcode::Zext, ValueType::I8, &[either]), result])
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
