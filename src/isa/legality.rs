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

    // The rest are for atomic operations.
    /// One selected instruction stands for a loop of load-linked and store-conditional.
    LinkedLoop,
    /// A loop round a compare-exchange.
    CasLoop,
    /// The same if the old value is used, and otherwise one instruction.
    CasLoopIfRead,
    /// Done on the aligned word that holds it.
    MaskedWord,
    /// A compare-exchange in two registers.
    Pair,
    /// A call of a helper that picks the instructions when it runs.
    Outline,
    /// A plain access, with fences round it.
    Fenced,
}

/// What to do about a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeAction {
    Legal,
    /// Hold it in the low bits of wider lanes; or, if it is a soft float, in an integer.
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
/// Wider registers slow some processors down, so they are used only where the program asks for them.
const MAX_RAW_BYTES: u32 = 32;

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
    /// See [`raw_types`](Self::raw_types).
    raw_types: Vec<ValueType>,
    actions: Vec<[[Action; 8]; 64]>,
    /// The instructions that it takes to make the vector unit ready for a type, or an address with an offset ready for it.
    pub vector_setup_cost: u32,
}

impl Legality {
    /// A table in which `types` are legal, and every operation on them is expanded.
    pub fn new(types: impl IntoIterator<Item = ValueType>) -> Self {
        let mut types: Vec<ValueType> = types.into_iter().filter(|&ty| column(ty) % 8 != OTHER).collect();
        types.sort_by_key(|ty| ty.bits());
        let legal_types = types.iter().fold(0, |set, &ty| set | 1 << column(ty));
        let is_raw = |ty: &ValueType| match ty.bytes() {
            _ if !ty.is_vector() => ty.is_int() && ty.bits() >= 8,
            ..16 => ty.lane() == ValueType::I8,
            bytes => ty.lane() == ValueType::I64 && bytes <= MAX_RAW_BYTES,
        };
        let mut raw_types: Vec<ValueType> = types.iter().copied().filter(is_raw).collect();
        raw_types.sort_by_key(|ty| (std::cmp::Reverse(ty.bits()), ty.is_vector()));
        let actions = vec![[[Action::Expand; 8]; 64]; Opcode::ALL.len()];
        Self { legal_types, types, raw_types, actions, vector_setup_cost: 0 }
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
            && (opcode.info().source_operand.is_none()
                || self.is_legal_type(from) && from.is_vector() == ty.is_vector())
    }

    #[inline]
    pub fn is_legal_type(&self, ty: ValueType) -> bool {
        self.legal_types >> column(ty) & 1 != 0
    }

    /// Whether selection takes an atomic node that the table does not simply call legal.
    pub fn is_one_instruction(&self, opcode: Opcode, ty: ValueType) -> bool {
        matches!(self.action(opcode, ty, ty), Action::LinkedLoop | Action::CasLoopIfRead)
    }

    /// Whether one fast instruction loads or stores `ty` at this alignment.
    pub fn allows_access(&self, ty: ValueType, memory: MemOperand) -> bool {
        self.is_legal_type(ty) && (memory.align() >= ty.bytes().into() || self.is_legal(Opcode::MisalignedAccess, ty))
    }

    /// Whether the lanes of a vector in memory can be accessed one by one, as under a mask, at this alignment.
    pub fn allows_lanes(&self, ty: ValueType, memory: MemOperand) -> bool {
        self.allows_access(ty.lane(), memory)
    }

    /// The legal types that plain bytes are moved in, from wide to narrow; of one size, the integer first.
    pub fn raw_types(&self) -> impl Iterator<Item = ValueType> + '_ {
        self.raw_types.iter().copied()
    }

    /// The legal types of `ty`'s kind and shape with wider lanes, narrowest first.
    pub fn wider_types(&self, ty: ValueType) -> impl Iterator<Item = ValueType> + '_ {
        self.types.iter().copied().filter(move |other| {
            other.with_lane(ty) == ty && other.is_int() == ty.is_int() && other.lane_bits() > ty.lane_bits()
        })
    }

    /// The legal vectors of `lane`, from short to long.
    pub fn vectors_of(&self, lane: ValueType) -> impl DoubleEndedIterator<Item = ValueType> + '_ {
        self.types.iter().copied().filter(move |ty| ty.is_vector() && ty.lane() == lane)
    }

    #[inline]
    pub fn type_action(&self, ty: ValueType) -> TypeAction {
        if self.is_legal_type(ty) || ty == ValueType::CHAIN { TypeAction::Legal } else { self.illegal_type_action(ty) }
    }

    fn illegal_type_action(&self, ty: ValueType) -> TypeAction {
        let (bits, lanes) = (ty.lane_bits(), ty.lanes());
        if ty.is_soft() {
            return TypeAction::Promote(ty.as_int());
        } else if !ty.is_vector() {
            return match self.wider_types(ty).next() {
                Some(wider) => TypeAction::Promote(wider),
                None if bits.is_multiple_of(64) => TypeAction::Split { part: ValueType::I64, count: bits / 64 },
                None => TypeAction::Promote(ValueType::int(bits.next_multiple_of(64))),
            };
        }
        let vectors = || self.vectors_of(ty.lane());
        let is_odd = ty.is_int() && bits < 64 && !(bits >= 8 && bits.is_power_of_two());
        match vectors().find(|part| part.lanes() >= lanes).or_else(|| vectors().next_back()) {
            Some(part) if lanes > 1 => TypeAction::Split { part, count: lanes.div_ceil(part.lanes()) },
            None if lanes > 1 && is_odd && self.vectors_of(ValueType::I8).next().is_some() => {
                TypeAction::Promote(Self::with_whole_bytes(ty))
            }
            _ => TypeAction::Split { part: ty.lane(), count: lanes },
        }
    }

    /// The vector that holds one of odd lanes. A mask fills 128 bits, as calling conventions have it.
    pub fn with_whole_bytes(ty: ValueType) -> ValueType {
        let bits = if ty.is_mask() { 128 / ty.lanes().next_power_of_two() } else { ty.lane_bits().next_power_of_two() };
        ty.with_lane(ValueType::int(bits.clamp(8, 64)))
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
