//! What the shared phases know of a target: the tables that tablegen-lite generates from its description.

mod description;
mod instruction;
mod legality;
mod register;
mod subtarget;

pub use description::{Convention, Description, Features, IntrinsicInfo, Mover, RegClass, RegInfo};
pub use instruction::{InstInfo, Piece, Syntax, SyntaxTable};
pub use legality::{Action, Legality, LegalityEntry, TypeAction};
pub use register::{Reg, RegSet};
pub use subtarget::{RelocationModel, Subtarget};
