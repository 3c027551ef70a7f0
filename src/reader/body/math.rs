//! Intrinsics that are calls of libm, lane by lane. Floats of 16 bits go there as `float`s.

use super::Body;
use crate::abi::Parts;
use crate::dag::{MemOperand, Opcode, SDValue, ValueType};
use crate::error::Result;
use crate::reader::intrinsic::math_name;

/// The type in which libm works on `ty`.
fn working_type(ty: ValueType) -> ValueType {
    if ty.is_float() && ty.lane_bits() == 16 { ty.with_lane(ValueType::F32) } else { ty }
}

impl Body<'_, '_, '_> {
    /// `each` takes a lane of every argument, and gives a lane of every result.
    fn for_each_lane(
        &mut self,
        arguments: &[SDValue],
        mut each: impl FnMut(&mut Self, &[SDValue]) -> Result<Parts>,
    ) -> Result<Parts> {
        let (shape, mut rows) = (self.builder.dag.ty(arguments[0]), Vec::new());
        for lane in 0..shape.lanes() {
            let dag = &mut *self.builder.dag;
            let own = |&argument: &SDValue| {
                if dag.ty(argument).is_vector() { dag.extract_lane(argument, lane) } else { argument }
            };
            let own: Parts = arguments.iter().map(own).collect();
            rows.push(each(self, &own)?);
        }
        let dag = &mut *self.builder.dag;
        let column = |index: usize| {
            let lanes: Vec<SDValue> = rows.iter().map(|row| row[index]).collect();
            if shape.is_vector() { dag.build_vector(shape.with_lane(dag.ty(lanes[0])), &lanes) } else { lanes[0] }
        };
        Ok((0..rows[0].len()).map(column).collect())
    }

    pub(super) fn call_for_each_lane(&mut self, name: &str, arguments: &[SDValue], ty: ValueType) -> Result<SDValue> {
        Ok(self.for_each_lane(arguments, |body, own| body.builder.call_runtime(name, own, Some(ty.lane())))?[0])
    }

    fn convert_float(&mut self, value: SDValue, ty: ValueType) -> SDValue {
        match self.builder.dag.ty(value).lane_bits().cmp(&ty.lane_bits()) {
            std::cmp::Ordering::Equal => value,
            order => self.builder.dag.node(if order.is_lt() { Opcode::Fpext } else { Opcode::Fptrunc }, ty, &[value]),
        }
    }

    fn widen(&mut self, value: SDValue) -> SDValue {
        self.convert_float(value, working_type(self.builder.dag.ty(value)))
    }

    /// Gives nothing if the arguments differ in shape.
    pub(super) fn call_math(&mut self, name: &str, arguments: &[SDValue], ty: ValueType) -> Result<Option<SDValue>> {
        let shapes: Vec<ValueType> = arguments.iter().map(|&each| self.builder.dag.ty(each).as_bool()).collect();
        if shapes[0] != ty.as_bool() || shapes.iter().any(|&shape| shape != shapes[0] && shape.is_vector()) {
            return Ok(None);
        }
        let arguments: Parts = arguments.iter().map(|&argument| self.widen(argument)).collect();
        let name = math_name(name, self.builder.dag.ty(arguments[0]));
        let result = self.call_for_each_lane(&name, &arguments, working_type(ty))?;
        Ok(Some(self.convert_float(result, ty)))
    }

    /// `frexp`, `modf` or `sincos`, which write one or both of their two results through pointers.
    pub(super) fn split_float(&mut self, name: &str, value: SDValue) -> Result<Parts> {
        let (ty, wide) = (self.builder.dag.ty(value), self.widen(value));
        let lane = working_type(ty).lane();
        let (returned, written) = match name {
            "frexp" => (Some(lane), vec![ValueType::I32]),
            "modf" => (Some(lane), vec![lane]),
            _ => (None, vec![lane; 2]),
        };
        let (name, slots) =
            (math_name(name, lane), Vec::from_iter(written.iter().map(|_| self.builder.static_allocation(16, 16))));
        let results = self.for_each_lane(&[wide], |body, own| {
            let mut results = body.builder.call_runtime(&name, &[own, &slots].concat(), returned)?;
            results.extend(
                written.iter().zip(&slots).map(|(&ty, &slot)| body.builder.load(ty, slot, MemOperand::aligned(16))),
            );
            Ok(results)
        })?;
        let narrowed =
            |result| if self.builder.dag.ty(result).is_float() { self.convert_float(result, ty) } else { result };
        Ok(results.into_iter().map(narrowed).collect())
    }
}
