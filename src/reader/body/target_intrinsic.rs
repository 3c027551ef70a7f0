//! The intrinsics that a target's description lists.

use super::Body;
use crate::abi::{self, Parts};
use crate::dag::{Opcode, SDValue, ValueType};
use crate::error::{Error, Result};
use crate::isa::IntrinsicInfo;

impl IntrinsicInfo {
    /// Whether `name` is its name, with or without types after it.
    pub(super) fn is_named(&self, name: &str) -> bool {
        name == self.name || name.starts_with(self.name) && crate::reader::intrinsic::without_types(name) == self.name
    }
}

impl Body<'_, '_, '_> {
    /// `name` is without `llvm.`. A description gives two integer results as the lanes of a vector.
    pub(super) fn build_target_intrinsic(
        &mut self,
        name: &str,
        arguments: &[SDValue],
        results: &[ValueType],
    ) -> Result<Parts> {
        if results.len() != 2 || results.iter().any(|ty| !ty.is_int() || ty.is_vector()) {
            return self.build_listed(name, arguments, results.first().copied());
        }
        let (both, dag) =
            (self.build_listed(name, arguments, Some(ValueType::I64.vector(2)))?[0], &mut *self.builder.dag);
        let each = results.iter().zip(0..).map(|(&ty, lane)| {
            let value = dag.extract_lane(both, lane);
            dag.resize(Opcode::Zext, value, ty)
        });
        Ok(each.collect())
    }

    /// Takes the first of that name whose types fit.
    fn build_listed(&mut self, name: &str, arguments: &[SDValue], result: Option<ValueType>) -> Result<Parts> {
        let (subtarget, dag) = (self.builder.subtarget, &*self.builder.dag);
        let takes = |(&(ty, is_immediate), &argument): (&(ValueType, bool), &SDValue)| {
            if is_immediate { dag.unsigned_constant(argument).is_some() } else { dag.ty(argument) == ty }
        };
        let fitting = (0..).zip(subtarget.description.intrinsics).filter(|(_, each)| {
            each.is_named(name)
                && each.result == result
                && each.parameters.len() == arguments.len()
                && each.parameters.iter().zip(arguments).all(takes)
        });
        let fitting: Vec<(u32, &IntrinsicInfo)> = fitting.collect();
        let Some(&(number, info)) = fitting.iter().find(|(_, each)| subtarget.features.contains(each.features)) else {
            return Err(
                match fitting
                    .first()
                    .and_then(|(_, each)| subtarget.description.missing_feature(each.features, subtarget.features))
                {
                    Some(feature) => Error::new(format!("the intrinsic `llvm.{name}` needs the feature `{feature}`")),
                    None => Error::unsupported(format_args!("the intrinsic `llvm.{name}` on these types")),
                },
            );
        };
        // A short vector is worked on in the low lanes of a whole register.
        let legality = &subtarget.legality;
        let held = |body: &mut Self, value: SDValue| match body.builder.dag.ty(value) {
            ty if ty.is_vector() && ty.lanes() == 1 => body.builder.dag.subvector(value, 0, 2),
            _ => value,
        };
        let mut operands = Parts::new();
        for &argument in arguments {
            let argument = held(self, argument);
            operands.extend(abi::split(self.builder.dag, legality, argument));
        }
        let Some(ty) = result else {
            self.builder.effect_with(Opcode::VoidIntrinsic, ValueType::CHAIN, &operands, number);
            return Ok(Parts::new());
        };
        let wide = if ty.is_vector() { ty.vector(ty.lanes().max(2)) } else { ty };
        let register = match info.has_effect {
            true => self.builder.effect_with(Opcode::EffectIntrinsic, legality.registers(wide).0, &operands, number),
            false => self.builder.dag.node_with(Opcode::Intrinsic, legality.registers(wide).0, &operands, number),
        };
        let value = abi::join(self.builder.dag, legality, wide, &[register]);
        Ok(Parts::from_slice(&[if wide == ty { value } else { self.builder.dag.subvector(value, 0, 1) }]))
    }
}
