//! Calls, arguments and returns by a C signature. An aggregate is its address on this side of the call.

use smallvec::SmallVec;

use super::c_passing::{Passing, Piece, in_register};
use super::{Builder, CallKind, Variadics};
use crate::abi::{CType, Parts, Scalar, Signature};
use crate::dag::{Extension, MemOperand, Opcode, SDValue, ValueType};
use crate::error::{Error, Result, bail};

/// The type that C passes in the place of an unnamed argument.
fn promoted(ty: &CType) -> CType {
    match ty.as_scalar() {
        Some(Scalar { ty: ValueType::F32, .. }) => CType::F64,
        Some(Scalar { extension: Some(_), .. }) => CType::I32,
        _ => ty.clone(),
    }
}

impl Builder<'_> {
    fn copy_aggregate(&mut self, ty: &CType, target: SDValue, source: SDValue, may_overlap: bool) -> Result<SDValue> {
        let size = self.dag.constant(ValueType::I64, ty.size().into());
        self.copy_memory(target, source, size, MemOperand::aligned(ty.align()), may_overlap).map(|()| target)
    }

    /// Appends the scalars that stand for `value`.
    fn send(&mut self, ty: &CType, passing: &Passing, value: SDValue, out: &mut SmallVec<[SDValue; 8]>) -> Result<()> {
        match passing {
            Passing::Scalar(scalar) => out.push(self.dag.resize(Opcode::Zext, value, in_register(*scalar))),
            Passing::Pieces(pieces) => out.extend(pieces.iter().map(|piece| {
                let address = self.dag.offset_address(value, piece.offset);
                let loaded =
                    self.load(piece.in_memory, address, MemOperand::aligned(ty.align()).offset_by(piece.offset));
                self.dag.resize(Opcode::Zext, loaded, piece.passed)
            })),
            Passing::OnStack => out.push(value),
            Passing::ByReference => {
                let copy = self.static_allocation(ty.size(), ty.align());
                out.push(self.copy_aggregate(ty, copy, value, false)?);
            }
        }
        Ok(())
    }

    /// The address of a new aggregate that holds `values`.
    fn assemble(&mut self, ty: &CType, pieces: &[Piece], values: impl Iterator<Item = SDValue>) -> SDValue {
        // With room to spare, each piece is stored whole.
        let start = self.static_allocation(ty.size().next_multiple_of(8), ty.align().max(8));
        for (piece, value) in pieces.iter().zip(values) {
            let address = self.dag.offset_address(start, piece.offset);
            self.store(value, address, MemOperand::aligned(8).offset_by(piece.offset));
        }
        start
    }

    /// Takes the scalars that stand for one value.
    fn receive(
        &mut self,
        ty: &CType,
        passing: &Passing,
        scalars: &mut impl Iterator<Item = SDValue>,
    ) -> Option<SDValue> {
        match passing {
            Passing::Scalar(scalar) => Some(self.dag.resize(Opcode::Trunc, scalars.next()?, scalar.ty)),
            Passing::Pieces(pieces) => ty.is_aggregate().then(|| self.assemble(ty, pieces, scalars)),
            Passing::OnStack | Passing::ByReference => scalars.next(),
        }
    }

    /// Declares the function's signature, before anything else is built, and returns its arguments.
    pub fn c_arguments(&mut self, signature: &Signature, variadics: &Variadics) -> Result<Parts> {
        let lowered = self.lower_signature(signature, &[])?;
        let skipped = usize::from(matches!(lowered.result, Passing::ByReference));
        let mut scalars = self.arguments(&lowered.signature, variadics)?.into_iter().skip(skipped);
        let each = signature.parameters.iter().zip(&lowered.parameters);
        Ok(each.filter_map(|(ty, passing)| self.receive(ty, passing, &mut scalars)).collect())
    }

    /// `ty` is the result's type in the function's signature.
    pub fn c_return(&mut self, ty: &CType, value: Option<SDValue>) -> Result<()> {
        let mut scalars = SmallVec::new();
        match (value, self.state.result_address.filter(|_| ty.is_aggregate())) {
            (Some(value), Some(target)) => _ = self.copy_aggregate(ty, target, value, true)?,
            (Some(value), None) => {
                self.send(ty, &self.classify(ty, self.assigner(true), true)?, value, &mut scalars)?
            }
            (None, _) => {}
        }
        self.ret(&scalars)
    }

    /// The last of `arguments` are unnamed, and of the types `unnamed`. They get C's default promotions.
    pub fn c_call(
        &mut self,
        callee: SDValue,
        signature: &Signature,
        arguments: &[SDValue],
        unnamed: &[CType],
        kind: CallKind,
    ) -> Result<Option<SDValue>> {
        let promotions: Vec<CType> = unnamed.iter().map(promoted).collect();
        let lowered = self.lower_signature(signature, &promotions)?;
        let is_by_reference = |passing: &Passing| matches!(passing, Passing::ByReference);
        if kind == CallKind::MustTail
            && (signature.result.is_aggregate() || lowered.parameters.iter().any(is_by_reference))
        {
            bail!("a tail call cannot return an aggregate, or pass one that needs a copy in the caller's frame");
        }
        let result = &signature.result;
        let room = is_by_reference(&lowered.result).then(|| self.static_allocation(result.size(), result.align()));
        let mut scalars: SmallVec<_> = room.into_iter().collect();
        let types = signature.parameters.iter().chain(unnamed);
        for ((ty, passing), mut value) in types.zip(&lowered.parameters).zip(arguments.iter().copied()) {
            if let (Some(own), Passing::Scalar(passed)) = (ty.as_scalar(), passing) {
                value = self.dag.resize(own.extension.map_or(Opcode::Fpext, Extension::opcode), value, passed.ty);
            }
            self.send(ty, passing, value, &mut scalars)?;
        }
        let results = self.call(callee, &lowered.signature, &scalars, kind)?;
        if kind == CallKind::MustTail {
            return self.ret(&results).map(|()| None);
        }
        Ok(room.or_else(|| self.receive(result, &lowered.result, &mut results.into_iter())))
    }

    /// `va_arg`
    pub fn c_unnamed_argument(&mut self, variadics: &Variadics, list: SDValue, ty: &CType) -> Result<SDValue> {
        let passed = promoted(ty);
        let scalar = match self.classify(&passed, self.assigner(false), false)? {
            Passing::Scalar(scalar)
                if scalar.ty.is_vector() && !self.is_passed_whole(scalar.ty) || scalar.ty.bits() > 128 =>
            {
                return Err(Error::unsupported(format_args!("`va_arg` of {}", scalar.ty)));
            }
            Passing::Scalar(scalar) => scalar.ty,
            Passing::ByReference => ValueType::POINTER,
            Passing::OnStack => return Ok(self.next_unnamed(variadics, list, &[], ty.size(), ty.align()).0),
            Passing::Pieces(pieces) => {
                let parts: SmallVec<[_; 4]> = pieces.iter().map(|piece| (piece.offset, piece.passed)).collect();
                let (_, addresses) = self.next_unnamed(variadics, list, &parts, ty.size(), ty.align());
                let load =
                    |(piece, address): (&Piece, SDValue)| self.load(piece.passed, address, MemOperand::aligned(4));
                let values: Parts = pieces.iter().zip(addresses).map(load).collect();
                return Ok(self.assemble(ty, &pieces, values.into_iter()));
            }
        };
        let address = self.next_unnamed_argument(variadics, list, scalar);
        let value = self.load(scalar, address, MemOperand::aligned(8));
        Ok(match ty.as_scalar() {
            Some(Scalar { ty: ValueType::F32, .. }) => self.dag.node(Opcode::Fptrunc, ValueType::F32, &[value]),
            Some(own) => self.dag.resize(Opcode::Trunc, value, own.ty),
            None => value,
        })
    }
}
