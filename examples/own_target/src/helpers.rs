//! What the rules of `pocket.tdl` call.

use seldag::dag::SDValue;
pub use seldag::helpers::*;

/// A register, and an offset of eight bits.
pub fn at(cx: &mut Selector<'_>, address: SDValue) -> Address {
    cx.base_and_offset(address, None, |offset| i8::try_from(offset).is_ok())
}
