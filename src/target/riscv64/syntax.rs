//! What reading RISC-V assembly text needs: addresses, the numbered names of registers, and operands
//! of inline assembly.

use super::expand::{append, fits};
use super::tables::*;
use crate::assembler::{Cursor, Dialect, Inline, Scope};
use crate::isa::Reg;
use crate::machine::{Address, Anchor, Inst};

pub static DIALECT: Dialect = Dialect {
    description: &DESCRIPTION,
    comment: "#",
    word_bytes: 4,
    entry_frame_offset: 0,
    address: |cursor, scope| Some((address(cursor, scope)?, None)),
    other_register: |name| {
        let numbered = numbered(name, 'x').or(numbered(name, 'f').map(|number| 32 + number));
        Some((numbered.map(Reg::physical).or((name == "fp").then_some(S0))?, 0))
    },
    containing_register: |name| Some(Reg::physical(V0.number() as u32 + numbered(name, 'v')? / 2)),
    // Control registers.
    named_numbers: &[
        ("fflags", 1),
        ("frm", 2),
        ("fcsr", 3),
        ("vstart", 8),
        ("vxsat", 9),
        ("vxrm", 10),
        ("vcsr", 15),
        ("cycle", 0xc00),
        ("time", 0xc01),
        ("instret", 0xc02),
        ("vl", 0xc20),
        ("vtype", 0xc21),
        ("vlenb", 0xc22),
    ],
    finish,
    from_intel: None,
    inline: Inline {
        registers: &[("rp", 0, 0..32), ("f", 1, 32..64)],
        memory_letters: "A",
        constant_letters: "IJKS",
        spellings: &[],
        memory: "({})",
        immediate_prefix: "",
        set_number: "li {d}, {a}",
        set_flag: "flags {a}",
        jump: "j {a}",
        link_register: Some(RA),
    },
};

fn numbered(name: &str, letter: char) -> Option<u32> {
    name.strip_prefix(letter)?.parse().ok().filter(|&number| number < 32)
}

/// `offset(base)`; or a symbol, of which `@got` means the entry in the table.
fn address(cursor: &mut Cursor<'_>, scope: &Scope<'_>) -> Option<Address> {
    let base = |cursor: &mut Cursor<'_>| {
        cursor.expect("(")?;
        cursor.register(scope).map(|(reg, _)| reg).filter(|&reg| reg <= T6 && cursor.eat(")"))
    };
    let mut address = if base(&mut { *cursor }).is_some() {
        Address::at(Anchor::None)
    } else {
        cursor.expression(scope)?.address()?
    };
    match address.anchor {
        Anchor::Symbol(symbol) if address.displacement == 0 && cursor.eat("@got") => {
            address.anchor = Anchor::Got(symbol)
        }
        Anchor::Symbol(_) => {}
        _ => address.base = base(cursor)?,
    }
    Some(address)
}

fn finish(inst: Inst, code: &mut Vec<Inst>) -> Option<()> {
    let (info, result) = (&DESCRIPTION.instructions[usize::from(inst.opcode)], inst.regs[0]);
    match (inst.opcode, inst.anchor) {
        // What a vector instruction means depends on a shape, which text does not give.
        _ if info.classes.contains(&Some(2)) => return None,
        (LI, _) | (LEA, Anchor::Symbol(_)) => append(code, inst),
        (LEA, Anchor::Got(_)) => code.extend([
            Inst { opcode: AUIPC_GOT, ..inst },
            Inst::unary(LOAD_I64, result, Reg::NONE)
                .with_address(Address { base: result, ..Address::at(Anchor::Previous) }),
        ]),
        (LEA, _) => return None,
        (_, anchor) if info.memory_bytes > 0 && (anchor != Anchor::None || !fits(inst.displacement.into())) => {
            return None;
        }
        _ => code.push(inst),
    }
    Some(())
}
