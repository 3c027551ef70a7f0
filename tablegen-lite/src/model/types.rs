//! Value types by name: `i32`, `f64`, `v4i32`.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type {
    /// Zero for a scalar.
    pub lanes: u32,
    pub float: bool,
    /// Of one lane.
    pub bits: u32,
}

impl Type {
    pub const BOOL: Type = Type { lanes: 0, float: false, bits: 1 };
    pub const POINTER: Type = Type { lanes: 0, float: false, bits: 64 };

    pub fn parse(name: &str) -> Option<Type> {
        let (prefix, scalar) = name.split_at(name.find(['i', 'f'])?);
        let lanes = if prefix.is_empty() {
            0
        } else {
            prefix.strip_prefix('v')?.parse::<u32>().ok().filter(|n| n.is_power_of_two() && *n <= 64)?
        };
        let ty = Type { lanes, float: scalar.starts_with('f'), bits: scalar[1..].parse().ok()? };
        let widths: &[u32] = if ty.float { &[16, 32, 64, 80, 128] } else { &[1, 8, 16, 32, 64, 128] };
        widths.contains(&ty.bits).then_some(ty)
    }

    pub fn lane(self) -> Type {
        Type { lanes: 0, ..self }
    }

    pub fn bytes(self) -> u32 {
        (self.bits * self.lanes.max(1)).div_ceil(8)
    }

    pub fn rust(self) -> String {
        let scalar = format!("ValueType::{}({})", if self.float { "float" } else { "int" }, self.bits);
        if self.lanes == 0 { scalar } else { format!("{scalar}.vector({})", self.lanes) }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lanes > 0 {
            write!(formatter, "v{}", self.lanes)?;
        }
        write!(formatter, "{}{}", if self.float { 'f' } else { 'i' }, self.bits)
    }
}
