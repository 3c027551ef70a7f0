//! The `.cfi_` directives, which say how to unwind.

use super::{Cursor, Scope};
use crate::error::{Error, Result, bail};
use crate::isa::Reg;
use crate::machine::Unwind;

/// The canonical frame address. Inline assembly does not know it until it has set it.
#[derive(Default)]
pub struct Frame {
    address: Option<(Reg, i32)>,
    remembered: Vec<Option<(Reg, i32)>>,
    is_open: bool,
}

/// A register by its name or its DWARF number. No register stands for x86's return address.
fn register(cursor: &mut Cursor<'_>, scope: &Scope<'_>) -> Option<Reg> {
    cursor.eat("%");
    let (word, registers) = (cursor.word(), scope.dialect.description.registers);
    let by_number = |number: u16| registers.iter().rposition(|info| info.dwarf == number);
    match word.parse() {
        Ok(number) if let Some(index) = by_number(number) => Some(Reg::physical(index as u32)),
        _ if matches!(word, "rip" | "16") => Some(Reg::NONE),
        _ => scope.register(word).or_else(|| scope.register(&format!("%{word}"))).map(|(reg, _)| reg),
    }
}

impl Frame {
    /// `is_fragment` says that the directive is outside any compiled function.
    pub fn read(&mut self, name: &str, operands: &str, scope: &Scope<'_>, is_fragment: bool) -> Result<Option<Unwind>> {
        if name == "sections" {
            return Ok(None);
        }
        let is_in_place = if name == "startproc" { is_fragment && !self.is_open } else { is_fragment == self.is_open };
        if !is_in_place || name == "endproc" && !is_fragment {
            bail!("`.cfi_{name}` is out of place");
        }
        let mut cursor = Cursor::new(operands);
        match self.change(name, &mut cursor, scope).filter(|_| cursor.rest().is_empty()) {
            Some(change) => Ok(Some(change)),
            None => Err(Error::unsupported(format_args!("the directive `.cfi_{name} {operands}` in this place"))),
        }
    }

    fn change(&mut self, name: &str, cursor: &mut Cursor<'_>, scope: &Scope<'_>) -> Option<Unwind> {
        let number = |cursor: &mut Cursor<'_>| {
            cursor.eat(",");
            cursor.constant(scope).filter(|number| number.abs_diff(0) < 1 << 30).map(|number| number as i32)
        };
        let change = match name {
            "startproc" => {
                let stack_pointer = scope.dialect.description.convention.stack_pointer;
                (self.address, self.is_open) = (Some((stack_pointer, scope.dialect.entry_frame_offset)), true);
                Unwind::Begin
            }
            "endproc" => {
                *self = Self::default();
                Unwind::End
            }
            "def_cfa" => Unwind::Frame(register(cursor, scope)?, number(cursor)?),
            "def_cfa_offset" => Unwind::Frame(self.address?.0, number(cursor)?),
            "def_cfa_register" => Unwind::Frame(register(cursor, scope)?, self.address?.1),
            "adjust_cfa_offset" => Unwind::Adjust(number(cursor)?),
            "offset" => Unwind::Saved(register(cursor, scope)?, number(cursor)?),
            "rel_offset" => Unwind::Saved(register(cursor, scope)?, number(cursor)?.checked_sub(self.address?.1)?),
            "restore" => Unwind::Restored(register(cursor, scope)?),
            "undefined" => Unwind::Undefined(register(cursor, scope)?),
            "negate_ra_state" => Unwind::ToggleSigned,
            "remember_state" => {
                self.remembered.push(self.address);
                Unwind::Remember
            }
            "restore_state" => {
                self.address = self.remembered.pop()?;
                Unwind::Restore
            }
            _ => return None,
        };
        match change {
            Unwind::Frame(reg, offset) => self.address = Some((reg, offset)),
            Unwind::Adjust(by) => self.address = self.address.map(|(reg, offset)| (reg, offset.wrapping_add(by))),
            Unwind::Saved(_, offset) if offset % 8 != 0 => return None,
            _ => {}
        }
        Some(change)
    }

    pub fn check_closed(&self) -> Result<()> {
        if self.is_open {
            bail!("`.cfi_startproc` has no `.cfi_endproc`");
        }
        Ok(())
    }
}
