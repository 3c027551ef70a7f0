//! Dense tables of what a target can do, resolved once for a feature set.
//!
//! A type's column comes from its lane (seven kinds, and "other") and its number of lanes (a scalar,
//! or a power of two up to 64). A conversion's source, or a narrow access's memory, adds its lane.

use super::Features;
use crate::dag::{MemOperand, Opcode, OpcodeInfo, ValueType};

/// What to do about an operation on legal types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Legal,
    /// Do it at a wider type.
    Promote,
    /// Rewrite it by a shared rule, or lane by lane.
    Expand,
    Libcall,
    /// Rewrite it by one of the target's own rules.
    Custom,
}

/// What to do about a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeAction {
    Legal,
    /// Hold it in the low bits of wider lanes.
    Promote(ValueType),
    /// Hold it in `count` values of type `part`, lowest first. A vector's last part may have lanes to spare.
    Split {
        part: ValueType,
        count: u32,
    },
}

pub struct LegalityEntry {
    pub opcode: Opcode,
    pub ty: ValueType,
    pub from: Option<ValueType>,
    pub action: Action,
    pub features: Features,
}

const OTHER: usize = 7;

#[inline]
fn lane_index(ty: ValueType) -> usize {
    const BY_WIDTH: [u8; 128] = {
        let mut table = [OTHER as u8; 128];
        (table[1], table[8], table[16], table[32], table[64]) = (0, 1, 2, 3, 4);
        (table[32 + 7], table[64 + 7]) = (5, 6);
        table
    };
    let bits = ty.lane_bits() as usize;
    // Floats borrow the slots of two odd widths, which integers must then avoid.
    match (ty.is_float(), bits.is_power_of_two()) {
        (is_float, true) => BY_WIDTH.get(bits + 7 * usize::from(is_float)).map_or(OTHER, |&index| index.into()),
        _ => OTHER,
    }
}

#[inline]
fn column(ty: ValueType) -> usize {
    match ty.lanes() {
        _ if !ty.is_vector() => lane_index(ty),
        lanes if lanes.is_power_of_two() && lanes <= 64 => (lanes.trailing_zeros() as usize + 1) * 8 + lane_index(ty),
        _ => OTHER,
    }
}

#[derive(Clone)]
pub struct Legality {
    /// A bit for each column whose type registers hold.
    legal_types: u64,
    /// The legal types, from narrow to wide.
    types: Vec<ValueType>,
    actions: Vec<[[Action; 8]; 64]>,
}

impl Legality {
    /// A table in which `types` are legal, and every operation on them is expanded.
    pub fn new(types: impl IntoIterator<Item = ValueType>) -> Self {
        let mut types: Vec<ValueType> = types.into_iter().filter(|&ty| column(ty) % 8 != OTHER).collect();
        types.sort_by_key(|ty| ty.bits());
        let legal_types = types.iter().fold(0, |set, &ty| set | 1 << column(ty));
        Self { legal_types, types, actions: vec![[[Action::Expand; 8]; 64]; Opcode::ALL.len()] }
    }

    /// `from` is `ty` again, unless the operation has a second type.
    pub fn set(&mut self, opcode: Opcode, ty: ValueType, from: ValueType, action: Action) {
        self.actions[opcode as usize][column(ty)][lane_index(from)] = action;
    }

    #[inline]
    pub fn action(&self, opcode: Opcode, ty: ValueType, from: ValueType) -> Action {
        self.actions[opcode as usize][column(ty)][lane_index(from)]
    }

    #[inline]
    pub fn is_legal(&self, opcode: Opcode, ty: ValueType) -> bool {
        self.is_legal_from(opcode, ty, ty)
    }

    #[inline]
    pub fn is_legal_from(&self, opcode: Opcode, ty: ValueType, from: ValueType) -> bool {
        if opcode.is(OpcodeInfo::STRUCTURAL) {
            return ty == ValueType::CHAIN || self.is_legal_type(ty);
        }
        self.action(opcode, ty, from) == Action::Legal
            && (opcode.info().source_operand.is_none() || self.is_legal_type(from))
    }

    #[inline]
    pub fn is_legal_type(&self, ty: ValueType) -> bool {
        self.legal_types >> column(ty) & 1 != 0
    }

    /// Whether one fast instruction loads or stores `ty` at this alignment.
    pub fn allows_access(&self, ty: ValueType, memory: MemOperand) -> bool {
        self.is_legal_type(ty) && (memory.align() >= ty.bytes().into() || self.is_legal(Opcode::MisalignedAccess, ty))
    }

    /// The legal integer types of whole bytes, and vectors of `i64`, from wide to narrow.
    pub fn raw_types(&self) -> impl Iterator<Item = ValueType> + '_ {
        self.types
            .iter()
            .rev()
            .copied()
            .filter(|ty| ty.is_int() && if ty.is_vector() { ty.lane_bits() == 64 } else { ty.bits() >= 8 })
    }

    /// The legal types of `ty`'s kind and shape with wider lanes, narrowest first.
    pub fn wider_types(&self, ty: ValueType) -> impl Iterator<Item = ValueType> + '_ {
        self.types.iter().copied().filter(move |other| {
            other.with_lane(ty) == ty && other.is_int() == ty.is_int() && other.lane_bits() > ty.lane_bits()
        })
    }

    /// The widest legal vector of `lane`.
    pub fn vector_of(&self, lane: ValueType) -> Option<ValueType> {
        self.types.iter().rev().copied().find(|ty| ty.is_vector() && ty.lane() == lane)
    }

    #[inline]
    pub fn type_action(&self, ty: ValueType) -> TypeAction {
        if self.is_legal_type(ty) || ty == ValueType::CHAIN { TypeAction::Legal } else { self.illegal_type_action(ty) }
    }

    fn illegal_type_action(&self, ty: ValueType) -> TypeAction {
        let (bits, lanes) = (ty.lane_bits(), ty.lanes());
        if !ty.is_vector() {
            return match self.wider_types(ty).next() {
                Some(wider) => TypeAction::Promote(wider),
                None if bits.is_multiple_of(64) => TypeAction::Split { part: ValueType::I64, count: bits / 64 },
                None => TypeAction::Promote(ValueType::int(bits.next_multiple_of(64))),
            };
        }
        match (self.vector_of(ty.lane()), self.vector_of(ValueType::I8)) {
            (Some(part), _) if lanes > 1 => TypeAction::Split { part, count: lanes.div_ceil(part.lanes()) },
            (None, Some(bytes)) if lanes > 1 && ty.is_int() && bits < 64 && !(bits >= 8 && bits.is_power_of_two()) => {
                let wider = if bits == 1 { bytes.bits() / lanes.next_power_of_two() } else { bits.next_power_of_two() };
                TypeAction::Promote(ty.with_lane(ValueType::int(wider.clamp(8, 64))))
            }
            _ => TypeAction::Split { part: ty.lane(), count: lanes },
        }
    }

    /// The type and number of the registers that hold `ty` in the end.
    pub fn registers(&self, ty: ValueType) -> (ValueType, u32) {
        match self.type_action(ty) {
            TypeAction::Legal => (ty, 1),
            TypeAction::Promote(wider) => self.registers(wider),
            TypeAction::Split { part, count } => {
                let (register, each) = self.registers(part);
                (register, each * count)
            }
        }
    }
}
