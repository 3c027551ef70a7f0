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
    /// The most lanes that a vector has.
    pub const MAX_LANES: u32 = 2048;

    /// The type of the edges that order side effects.
    pub const CHAIN: Self = Self(OTHER);
    /// A boolean.
    pub const I1: Self = Self::int(1);
    /// An integer of 8 bits.
    pub const I8: Self = Self::int(8);
    /// An integer of 16 bits.
    pub const I16: Self = Self::int(16);
    /// An integer of 32 bits.
    pub const I32: Self = Self::int(32);
    /// An integer of 64 bits.
    pub const I64: Self = Self::int(64);
    /// An integer of 128 bits.
    pub const I128: Self = Self::int(128);
    /// IEEE half precision.
    pub const F16: Self = Self::float(16);
    /// The upper half of an `f32`.
    pub const BF16: Self = Self(16 | FLOAT | OTHER);
    /// IEEE single precision.
    pub const F32: Self = Self::float(32);
    /// IEEE double precision.
    pub const F64: Self = Self::float(64);
    /// The x87's, whose fraction has its leading bit written out.
    pub const F80: Self = Self::float(80);
    /// IEEE quadruple precision.
    pub const F128: Self = Self::float(128);
    /// An address, which is an `i64`.
    pub const POINTER: Self = Self::I64;

    /// An integer of any width up to [`MAX_BITS`](Self::MAX_BITS).
    pub const fn int(bits: u32) -> Self {
        Self(if bits > WIDTH { WIDTH } else { bits })
    }

    pub(crate) const fn float(bits: u32) -> Self {
        Self(Self::int(bits).0 | FLOAT)
    }

    /// A vector of `lanes` of this type's lanes.
    pub const fn vector(self, lanes: u32) -> Self {
        Self(self.0 & !LANES | if lanes > LANES >> LANES_SHIFT { LANES } else { lanes << LANES_SHIFT })
    }

    /// A vector of half as many lanes.
    pub(crate) const fn half(self) -> Self {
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

    /// This shape with `i1` lanes.
    pub const fn as_bool(self) -> Self {
        self.with_lane(Self::I1)
    }

    /// This shape with integer lanes of the same width.
    pub const fn as_int(self) -> Self {
        Self(self.0 & !(FLOAT | OTHER))
    }

    /// One for a scalar.
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { (self.0 & LANES) >> LANES_SHIFT } else { 1 }
    }

    /// The width of a lane.
    pub const fn lane_bits(self) -> u32 {
        self.0 & WIDTH
    }

    /// The width of all lanes together.
    pub const fn bits(self) -> u32 {
        self.lane_bits() * self.lanes()
    }

    /// The bytes that a store of this type writes.
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether it has lanes, even just one.
    pub const fn is_vector(self) -> bool {
        self.0 & LANES != 0
    }

    /// Also true of a vector of floats.
    pub const fn is_float(self) -> bool {
        self.0 & FLOAT != 0
    }

    /// Floats that no register is for. They are held as their bits.
    pub(crate) const fn is_soft(self) -> bool {
        self.is_float() && self.lane_bits() != 32 && self.lane_bits() != 64
    }

    /// Of a float: how many bits lie below the exponent.
    #[doc(hidden)]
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

    /// Whether a value can have this type: it is within the limits, and a float of a known format.
    pub const fn is_valid(self) -> bool {
        let has_format = self.is_int() || self.is_float() && matches!(self.lane_bits(), 16 | 32 | 64 | 80 | 128);
        has_format && self.lane_bits() > 0 && self.bits() <= Self::MAX_BITS && self.lanes() <= Self::MAX_LANES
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
