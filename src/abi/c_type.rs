//! C's types and function signatures, as far as a calling convention cares.

use std::sync::Arc;

use crate::dag::{Extension, ValueType};

/// No convention looks inside an aggregate that is larger.
const MAX_INSPECTED_BYTES: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub ty: ValueType,
    /// How the sender widens it.
    pub extension: Option<Extension>,
    pub is_pointer: bool,
}

#[derive(Debug, PartialEq, Eq)]
struct Aggregate {
    size: u64,
    align: u64,
    offsets: Vec<u64>,
    /// Every scalar inside with its offset, if it is small.
    scalars: Vec<(u64, Scalar)>,
    has_union: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Void,
    Scalar(Scalar),
    Aggregate(Arc<Aggregate>),
}

/// A type of C, from which the back end works out how a value is laid out and passed.
///
/// A scalar is a [`Value`](crate::Value) of its [`value_type`](Self::value_type). A struct, a union or an array is
/// always handled by its address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CType(Kind);

impl CType {
    /// The result of a function that has none.
    pub const VOID: Self = Self(Kind::Void);
    /// `bool`, whose values are `i1`.
    pub const BOOL: Self = Self::scalar(ValueType::I1);
    /// `int8_t`
    pub const I8: Self = Self::scalar(ValueType::I8);
    /// `uint8_t`
    pub const U8: Self = Self::extended(ValueType::I8, Some(Extension::Zero));
    /// `int16_t`
    pub const I16: Self = Self::scalar(ValueType::I16);
    /// `uint16_t`
    pub const U16: Self = Self::extended(ValueType::I16, Some(Extension::Zero));
    /// `int32_t` or `uint32_t`, which are passed alike.
    pub const I32: Self = Self::scalar(ValueType::I32);
    /// `int64_t` or `uint64_t`
    pub const I64: Self = Self::scalar(ValueType::I64);
    /// `float`
    pub const F32: Self = Self::scalar(ValueType::F32);
    /// `double`
    pub const F64: Self = Self::scalar(ValueType::F64);
    /// Any pointer. Its values are `i64`, but RISC-V passes a struct with a pointer unlike one with an integer.
    pub const POINTER: Self = Self(Kind::Scalar(Scalar { ty: ValueType::POINTER, extension: None, is_pointer: true }));

    const fn extended(ty: ValueType, extension: Option<Extension>) -> Self {
        Self(Kind::Scalar(Scalar { ty, extension, is_pointer: false }))
    }

    /// Any other integer, float or vector. A narrow integer is signed.
    pub const fn scalar(ty: ValueType) -> Self {
        let extension = match ty.bits() {
            _ if !ty.is_int() || ty.is_vector() => None,
            1 => Some(Extension::Zero),
            ..=32 => Some(Extension::Sign),
            _ => None,
        };
        Self::extended(ty, extension)
    }

    /// A struct, with each field at the next multiple of its alignment.
    pub fn structure(fields: &[CType]) -> Self {
        let mut end = 0u64;
        let offsets = fields.iter().map(|field| {
            let offset = round_up(end, field.align());
            end = offset.saturating_add(field.size());
            offset
        });
        Self::of_members(fields, offsets.collect(), false)
    }

    /// A union.
    pub fn union(members: &[CType]) -> Self {
        Self::of_members(members, vec![0; members.len()], true)
    }

    /// An array. As an argument or a result it is passed by value, like a struct that holds it.
    pub fn array(element: &CType, length: u64) -> Self {
        let size = element.size().saturating_mul(length);
        let inspected = if (1..=MAX_INSPECTED_BYTES).contains(&size) { length } else { 0 };
        let scalars = (0..inspected).flat_map(|index| element.scalars_at(index * element.size())).collect();
        let (align, has_union) = (element.align(), element.has_union());
        Self(Kind::Aggregate(Arc::new(Aggregate { size, align, offsets: Vec::new(), scalars, has_union })))
    }

    fn of_members(members: &[CType], offsets: Vec<u64>, is_union: bool) -> Self {
        let align = members.iter().map(CType::align).max().unwrap_or(1);
        let placed = || members.iter().zip(&offsets);
        let size =
            round_up(placed().map(|(member, offset)| offset.saturating_add(member.size())).max().unwrap_or(0), align);
        let mut scalars = Vec::new();
        for scalar in
            placed().filter(|_| size <= MAX_INSPECTED_BYTES).flat_map(|(member, &offset)| member.scalars_at(offset))
        {
            scalars.extend((!scalars.contains(&scalar)).then_some(scalar));
        }
        let has_union = is_union && size > 0 || members.iter().any(CType::has_union);
        Self(Kind::Aggregate(Arc::new(Aggregate { size, align, offsets, scalars, has_union })))
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        match &self.0 {
            Kind::Void => 0,
            Kind::Scalar(scalar) => scalar.ty.bytes().next_power_of_two().into(),
            Kind::Aggregate(aggregate) => aggregate.size,
        }
    }

    /// Its alignment in bytes.
    pub fn align(&self) -> u64 {
        match &self.0 {
            Kind::Aggregate(aggregate) => aggregate.align,
            _ => self.size().clamp(1, 16),
        }
    }

    /// Where each field of a struct or a union starts. Other types have none.
    pub fn offsets(&self) -> &[u64] {
        if let Kind::Aggregate(aggregate) = &self.0 { &aggregate.offsets } else { &[] }
    }

    /// The type of the value that stands for it: a pointer for an aggregate, and none for `void`.
    pub fn value_type(&self) -> Option<ValueType> {
        (self.0 != Kind::Void).then(|| self.as_scalar().map_or(ValueType::POINTER, |scalar| scalar.ty))
    }

    /// Whether it is a struct, a union or an array.
    pub fn is_aggregate(&self) -> bool {
        matches!(self.0, Kind::Aggregate(_))
    }

    pub(crate) fn as_scalar(&self) -> Option<Scalar> {
        if let Kind::Scalar(scalar) = self.0 { Some(scalar) } else { None }
    }

    /// Those inside an aggregate of at most 64 bytes, with their offsets.
    pub(crate) fn scalars(&self) -> &[(u64, Scalar)] {
        if let Kind::Aggregate(aggregate) = &self.0 { &aggregate.scalars } else { &[] }
    }

    fn scalars_at(&self, start: u64) -> impl Iterator<Item = (u64, Scalar)> {
        let inside = self.scalars().iter().map(move |&(offset, scalar)| (start + offset, scalar));
        self.as_scalar().map(|scalar| (start, scalar)).into_iter().chain(inside)
    }

    pub(crate) fn has_union(&self) -> bool {
        matches!(&self.0, Kind::Aggregate(aggregate) if aggregate.has_union)
    }
}

/// A size that overflows is refused where the type is used.
fn round_up(size: u64, align: u64) -> u64 {
    size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}

/// What a function takes and returns, by the target's C calling convention.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub(crate) parameters: Arc<[CType]>,
    pub(crate) result: CType,
    pub(crate) is_variadic: bool,
}

impl Signature {
    /// A function with just these parameters.
    pub fn new(parameters: &[CType], result: CType) -> Self {
        Self { parameters: parameters.into(), result, is_variadic: false }
    }

    /// A function such as `printf`, which takes more arguments after these.
    pub fn variadic(parameters: &[CType], result: CType) -> Self {
        Self { is_variadic: true, ..Self::new(parameters, result) }
    }
}
