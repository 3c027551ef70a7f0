//! How a C struct crosses a call: the classification of the three ABIs, chosen by the convention's traits.
//!
//! Without any such trait, an aggregate of up to 16 bytes goes as integers, and a larger one by reference.

use smallvec::{SmallVec, smallvec};

use super::{Builder, Parameter, Signature};
use crate::abi::{self, Assigner, CType, Scalar};
use crate::dag::ValueType;
use crate::error::{Error, Result};
use crate::isa::Convention;

/// A part of an aggregate that travels as one scalar.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub offset: u64,
    /// No more than the aggregate has, so that nothing past its end is touched.
    pub in_memory: ValueType,
    pub passed: ValueType,
}

pub(super) type Pieces = SmallVec<[Piece; 4]>;

pub(super) enum Passing {
    Scalar(Scalar),
    /// None, for `void` and an empty struct.
    Pieces(Pieces),
    /// Its bytes are among the stack arguments.
    OnStack,
    /// The address of a copy, or of room for the result.
    ByReference,
}

/// A C signature as scalars, and how each of its types became those.
pub(super) struct Lowered {
    pub signature: Signature,
    pub parameters: SmallVec<[Passing; 6]>,
    pub result: Passing,
}

fn whole(offset: u64, ty: ValueType) -> Piece {
    Piece { offset, in_memory: ty, passed: ty }
}

fn integer_word(ty: &CType, offset: u64) -> Piece {
    Piece { offset, in_memory: ValueType::int(8 * (ty.size() - offset).min(8) as u32), passed: ValueType::I64 }
}

/// System V: each eight bytes go as a float if they hold nothing else.
fn by_eightbytes(ty: &CType) -> Pieces {
    let holds_floats = |start: u64| {
        let overlaps =
            |(offset, scalar): &&(u64, Scalar)| *offset < start + 8 && offset + u64::from(scalar.ty.bytes()) > start;
        ty.scalars().iter().filter(overlaps).all(|(_, scalar)| scalar.ty.is_float())
    };
    let piece = |offset: u64| match holds_floats(offset) {
        true => whole(offset, if ty.size() - offset < 8 { ValueType::F32 } else { ValueType::F64 }),
        false => integer_word(ty, offset),
    };
    (0..ty.size()).step_by(8).map(piece).collect()
}

/// AAPCS64: up to four floats of one type.
fn homogeneous(ty: &CType) -> Option<Pieces> {
    let float = ty.scalars().first().map(|(_, scalar)| scalar.ty).filter(|first| first.is_float())?;
    let is_uniform = ty.scalars().iter().all(|(_, scalar)| scalar.ty == float);
    let bytes = float.bytes() as usize;
    (is_uniform && ty.size() <= 4 * bytes as u64)
        .then(|| (0..ty.size()).step_by(bytes).map(|offset| whole(offset, float)).collect())
}

/// RISC-V: one or two floats, or a float and an integer.
fn flattened(ty: &CType) -> Option<Pieces> {
    let scalars = ty.scalars();
    let is_flat = scalars.len() <= 2
        && !ty.has_union()
        && scalars.iter().any(|(_, scalar)| scalar.ty.is_float())
        && scalars.iter().all(|(_, scalar)| !scalar.is_pointer && scalar.ty.bits() <= 64);
    is_flat.then(|| scalars.iter().map(|&(offset, scalar)| whole(offset, in_register(scalar))).collect())
}

/// A `bool` crosses a call as the byte that it is in memory.
pub(super) fn in_register(scalar: Scalar) -> ValueType {
    if scalar.ty == ValueType::I1 { ValueType::I8 } else { scalar.ty }
}

fn fits(mut assigner: Assigner, pieces: &[Piece]) -> bool {
    pieces.iter().all(|piece| assigner.register(piece.passed).is_some())
}

impl Builder<'_> {
    /// `assigner` has given out the registers of the earlier arguments.
    pub(super) fn classify(&self, ty: &CType, assigner: Assigner, is_named: bool) -> Result<Passing> {
        if let Some(scalar) = ty.as_scalar() {
            return Ok(Passing::Scalar(scalar));
        }
        let is_unusual = |ty: ValueType| ty.is_vector() || ty.is_soft() || ty.bits() > 128;
        if let Some((_, scalar)) = ty.scalars().iter().find(|(_, scalar)| is_unusual(scalar.ty)) {
            return Err(Error::unsupported(format_args!(
                "passing by value a small aggregate that holds a {}",
                scalar.ty
            )));
        }
        let has = |flag: u16| self.subtarget.description.convention.has(flag);
        if has(Convention::STRUCTS_BY_EIGHTBYTES) {
            let pieces = (ty.size() <= 16).then(|| by_eightbytes(ty)).filter(|pieces| fits(assigner, pieces));
            return Ok(pieces.map_or(Passing::OnStack, Passing::Pieces));
        }
        let as_floats = match () {
            () if has(Convention::HOMOGENEOUS_STRUCTS) => homogeneous(ty),
            () if has(Convention::FLATTENED_STRUCTS) && is_named => {
                flattened(ty).filter(|pieces| fits(assigner, pieces))
            }
            () => None,
        };
        Ok(match as_floats {
            Some(pieces) => Passing::Pieces(pieces),
            None if ty.size() > 16 => Passing::ByReference,
            None if ty.size() == 16 && ty.align() == 16 => Passing::Pieces(smallvec![whole(0, ValueType::I128)]),
            None => Passing::Pieces((0..ty.size()).step_by(8).map(|offset| integer_word(ty, offset)).collect()),
        })
    }

    /// `unnamed` are the types of the further arguments of a variadic call.
    pub(super) fn lower_signature(&self, signature: &abi::Signature, unnamed: &[CType]) -> Result<Lowered> {
        let result = match self.classify(&signature.result, self.assigner(true), true)? {
            Passing::OnStack => Passing::ByReference,
            passing => passing,
        };
        let mut lowered = Lowered { signature: Signature::default(), parameters: SmallVec::new(), result };
        let Signature { parameters, results, named } = &mut lowered.signature;
        match &lowered.result {
            Passing::ByReference => parameters.push(Parameter::result_address()),
            passing => add_parameters(results, &signature.result, passing),
        }
        let (mut assigner, mut located, mut named_count) = (self.assigner(false), 0, parameters.len());
        for (index, ty) in signature.parameters.iter().chain(unnamed).enumerate() {
            // Only an aggregate asks which registers are left.
            while ty.is_aggregate() && located < parameters.len() {
                self.pass_over(&mut assigner, &parameters[located], located < named_count);
                located += 1;
            }
            let is_named = index < signature.parameters.len();
            let passing = self.classify(ty, assigner, is_named)?;
            add_parameters(parameters, ty, &passing);
            lowered.parameters.push(passing);
            named_count = if is_named { parameters.len() } else { named_count };
        }
        *named = signature.is_variadic.then_some(named_count);
        Ok(lowered)
    }
}

fn add_parameters(list: &mut Vec<Parameter>, ty: &CType, passing: &Passing) {
    let pointer = Parameter::new(ValueType::POINTER);
    match passing {
        Passing::Scalar(scalar) => {
            list.push(Parameter { extension: scalar.extension, ..Parameter::new(in_register(*scalar)) })
        }
        Passing::Pieces(pieces) => list.extend(pieces.iter().map(|piece| Parameter {
            array_length: if piece.offset == 0 && pieces.len() > 1 { pieces.len() as u32 } else { 0 },
            ..Parameter::new(piece.passed)
        })),
        Passing::OnStack => list.push(Parameter { by_value: Some((ty.size(), ty.align())), ..pointer }),
        Passing::ByReference => list.push(pointer),
    }
}
