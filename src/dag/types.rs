//! The types of values: integers of any width, floats, and vectors of them. A pointer is an `i64`.

use std::fmt;

/// A type, packed as the width of a lane, a count of lanes (zero for a scalar) and two kind bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ValueType(u32);

const LANES_SHIFT: u32 = 18;
const WIDTH: u32 = (1 << LANES_SHIFT) - 1;
const LANES: u32 = 0xfff << LANES_SHIFT;
const FLOAT: u32 = 1 << 30;
/// Alone, it is a chain; with `FLOAT`, a `bfloat`.
const OTHER: u32 = 1 << 31;

impl ValueType {
    /// The widest integer or vector, in bits.
    pub const MAX_BITS: u32 = 1 << 16;
    pub const MAX_LANES: u32 = 2048;

    pub const CHAIN: Self = Self(OTHER);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const I128: Self = Self::int(128);
    pub const F16: Self = Self::float(16);
    /// The upper half of an `f32`.
    pub const BF16: Self = Self(16 | FLOAT | OTHER);
    pub const F32: Self = Self::float(32);
    pub const F64: Self = Self::float(64);
    /// The x87's, whose fraction has its leading bit written out.
    pub const F80: Self = Self::float(80);
    pub const F128: Self = Self::float(128);
    pub const POINTER: Self = Self::I64;

    pub const fn int(bits: u32) -> Self {
        Self(bits & WIDTH)
    }

    pub const fn float(bits: u32) -> Self {
        Self(bits & WIDTH | FLOAT)
    }

    /// A vector of `lanes` of this type's lanes.
    pub const fn vector(self, lanes: u32) -> Self {
        Self(self.0 & !LANES | lanes << LANES_SHIFT & LANES)
    }

    /// A vector of half as many lanes.
    pub const fn half(self) -> Self {
        self.vector(self.lanes() / 2)
    }

    /// The type of one lane; a scalar's is itself.
    pub const fn lane(self) -> Self {
        Self(self.0 & !LANES)
    }

    /// This shape with lanes of another type.
    pub const fn with_lane(self, lane: Self) -> Self {
        Self(self.0 & LANES | lane.lane().0)
    }

    pub const fn as_bool(self) -> Self {
        self.with_lane(Self::I1)
    }

    pub const fn as_int(self) -> Self {
        Self(self.0 & !(FLOAT | OTHER))
    }

    /// One for a scalar.
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { (self.0 & LANES) >> LANES_SHIFT } else { 1 }
    }

    pub const fn lane_bits(self) -> u32 {
        self.0 & WIDTH
    }

    pub const fn bits(self) -> u32 {
        self.lane_bits() * self.lanes()
    }

    /// The bytes that a store of this type writes.
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub const fn is_vector(self) -> bool {
        self.0 & LANES != 0
    }

    /// Also true of a vector of floats.
    pub const fn is_float(self) -> bool {
        self.0 & FLOAT != 0
    }

    /// Floats that no register is for. They are held as their bits.
    pub const fn is_soft(self) -> bool {
        self.is_float() && self.lane_bits() != 32 && self.lane_bits() != 64
    }

    /// Of a float: how many bits lie below the exponent.
    pub const fn fraction_bits(self) -> u32 {
        match self.lane_bits() {
            16 if self.0 & OTHER != 0 => 7,
            16 => 10,
            32 => 23,
            64 => 52,
            80 => 64,
            _ => 112,
        }
    }

    /// Also true of a vector of integers.
    pub const fn is_int(self) -> bool {
        self.0 < FLOAT
    }

    /// A vector of `i1`.
    pub const fn is_mask(self) -> bool {
        self.is_vector() && self.lane_bits() == 1
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::CHAIN {
            return formatter.write_str("ch");
        }
        if self.is_vector() {
            write!(formatter, "v{}", self.lanes())?;
        }
        let kind = ["i", "f", "", "bf"][self.0 as usize / FLOAT as usize];
        write!(formatter, "{kind}{}", self.lane_bits())
    }
}

impl fmt::Debug for ValueType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
