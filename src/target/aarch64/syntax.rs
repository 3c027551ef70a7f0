//! What reading AArch64 assembly text needs: addresses, operands of inline assembly, and the limits
//! that an instruction's syntax does not show.

use super::address::{POST_INDEXED, PRE_INDEXED, SIGNED_WORD, UNSIGNED_WORD, fits};
use super::encode::logical_fields;
use super::tables::*;
use crate::assembler::{Cursor, Dialect, Inline, Scope};
use crate::isa::{Piece, Reg};
use crate::machine::{Address, Anchor, Inst};

pub static DIALECT: Dialect = Dialect {
    description: &DESCRIPTION,
    comment: "//",
    word_bytes: 4,
    entry_frame_offset: 0,
    address: |cursor, scope| Some((address(cursor, scope)?, None)),
    other_register: |name| {
        Some(([X29, X30, X16, X17][["fp", "lr", "ip0", "ip1"].iter().position(|other| *other == name)?], 1))
    },
    containing_register: |_| None,
    // Conditions, barriers and prefetches.
    named_numbers: &[
        ("cs", 2),
        ("cc", 3),
        ("oshld", 1),
        ("oshst", 2),
        ("osh", 3),
        ("nshld", 5),
        ("nshst", 6),
        ("nsh", 7),
        ("ishld", 9),
        ("ishst", 10),
        ("ish", 11),
        ("ld", 13),
        ("st", 14),
        ("sy", 15),
        ("pldl1keep", 0),
        ("pldl1strm", 1),
        ("pldl2keep", 2),
        ("pldl2strm", 3),
        ("pldl3keep", 4),
        ("pldl3strm", 5),
        ("pstl1keep", 16),
        ("pstl1strm", 17),
        ("pstl2keep", 18),
        ("pstl3keep", 20),
    ],
    finish,
    from_intel: None,
    inline: Inline {
        registers: &[("rp", 0, 0..32), ("w", 1, 32..64), ("x", 1, 32..48), ("y", 1, 32..40)],
        memory_letters: "Q",
        constant_letters: "IJKLMNSZ",
        spellings: &[
            ("", 0, 1),
            ("w", 0, 0),
            ("x", 0, 1),
            ("", 1, 3),
            ("s", 1, 0),
            ("d", 1, 1),
            ("q", 1, 2),
            ("b", 1, 5),
            ("h", 1, 6),
        ],
        memory: "[{}]",
        immediate_prefix: "",
        set_number: "mov {d}, #{a}",
        set_flag: "cset {d:0}, {a}",
        jump: "b {a}",
        link_register: Some(X30),
    },
};

fn is_general(reg: Reg) -> bool {
    reg <= SP || reg == X18
}

fn address(cursor: &mut Cursor<'_>, scope: &Scope<'_>) -> Option<Address> {
    cursor.expect("[")?;
    let (base, _) = cursor.register(scope).filter(|&(reg, spelling)| is_general(reg) && reg != XZR && spelling == 1)?;
    let mut address = Address { base, ..Address::at(Anchor::None) };
    let offset = |cursor: &mut Cursor<'_>| cursor.eat_loosely("#").then(|| cursor.expression(scope))??.address();
    if cursor.eat("]") {
        if cursor.eat(",") {
            address =
                Address { base, scale: POST_INDEXED, ..offset(cursor).filter(|offset| offset.anchor == Anchor::None)? };
        }
        return Some(address);
    }
    cursor.expect(",")?;
    cursor.eat("#");
    if let Some((index, spelling)) = cursor.register(scope) {
        let extension = if cursor.eat(",") { cursor.word().to_ascii_lowercase() } else { "lsl".to_owned() };
        let mark = match (extension.as_str(), spelling) {
            ("lsl", 1) => 0,
            ("uxtw", 0) => UNSIGNED_WORD,
            ("sxtw", 0) => SIGNED_WORD,
            _ => return None,
        };
        let shift = if cursor.rest().starts_with(']') { 0 } else { offset(cursor)?.displacement };
        (is_general(index) && index != SP && (0..=4).contains(&shift)).then_some(())?;
        (address.index, address.scale) = (index, 1 << shift | mark);
    } else {
        let (is_low_part, through_table) = (cursor.eat(":lo12:"), cursor.eat(":got_lo12:"));
        address = Address { base, ..offset(cursor)? };
        match address.anchor {
            Anchor::Symbol(symbol) if through_table && address.displacement == 0 => {
                address.anchor = Anchor::Got(symbol)
            }
            anchor => (!through_table && is_low_part == (anchor != Anchor::None)).then_some(())?,
        }
    }
    cursor.expect("]")?;
    if address.index == Reg::NONE && address.anchor == Anchor::None && cursor.eat("!") {
        address.scale = PRE_INDEXED;
    }
    Some(address)
}

/// Register 31 is the stack pointer in some operands, and zero in the others.
fn has_right_registers(inst: &Inst) -> bool {
    let stack_slots: &[u8] = match inst.opcode {
        MOV_I32 | MOV_I64 => return !(inst.regs.contains(&SP) && inst.regs.contains(&XZR)),
        ADD_IMM_I32 | ADD_IMM_I64 | SUB_IMM_I32 | SUB_IMM_I64 | ADD_UPPER_I32 | ADD_UPPER_I64 | SUB_UPPER_I32
        | SUB_UPPER_I64 | ADD_EXTENDED_I32 | ADD_EXTENDED_I64 | SUB_EXTENDED_I32 | SUB_EXTENDED_I64 | ADD_TO_STACK
        | SUB_TO_STACK | ADD_PAGE_OFFSET => &[0, 1],
        ADDS_IMM_I32 | ADDS_IMM_I64 | SUBS_IMM_I32 | SUBS_IMM_I64 | CMP_IMM_I32 | CMP_IMM_I64 | CMN_IMM_I32
        | CMN_IMM_I64 => &[1],
        AND_IMM_I32 | AND_IMM_I64 | ORR_IMM_I32 | ORR_IMM_I64 | EOR_IMM_I32 | EOR_IMM_I64 => &[0],
        MOV_IMM_I32 | MOV_IMM_I64 => return ![SP, XZR].contains(&inst.regs[0]),
        _ => &[],
    };
    let syntax = DESCRIPTION.syntax.of(inst.opcode);
    syntax.clone().zip(syntax.skip(1)).all(|pair| match pair {
        (before, Piece::Register { slot, .. }) => {
            let is_base = matches!(before, Piece::Text(text) if text.ends_with('['));
            inst.regs[usize::from(slot)] != if is_base || stack_slots.contains(&slot) { XZR } else { SP }
        }
        _ => true,
    })
}

fn is_reachable(inst: &Inst, bytes: u8) -> bool {
    let (Address { anchor, index, scale, displacement, .. }, size) = (inst.address(), i32::from(bytes));
    match (anchor, scale) {
        _ if super::merge::is_pair(inst.opcode) => {
            anchor == Anchor::None
                && index == Reg::NONE
                && displacement % size == 0
                && (-64..64).contains(&(displacement / size))
        }
        // SVE has a base and no more.
        _ if !DESCRIPTION.syntax.of(inst.opcode).has_address() => true,
        (Anchor::None, PRE_INDEXED | POST_INDEXED) => (-256..256).contains(&displacement),
        (Anchor::None, _) => [1, bytes].contains(&(scale % UNSIGNED_WORD)) && fits(displacement.into(), bytes.into()),
        (Anchor::Got(_), _) => inst.opcode == LDR_I64,
        _ => true,
    }
}

fn finish(mut inst: Inst, code: &mut Vec<Inst>) -> Option<()> {
    let info = &DESCRIPTION.instructions[usize::from(inst.opcode)];
    let fits_width = info.width == 8 || matches!(inst.imm >> 32, 0 | -1);
    let is_valid = match inst.opcode {
        LEA => false,
        MOV_IMM_I32 | MOV_IMM_I64 => {
            return (fits_width && has_right_registers(&inst)).then(|| super::expand::append(code, inst));
        }
        AND_IMM_I32 | AND_IMM_I64 | ORR_IMM_I32 | ORR_IMM_I64 | EOR_IMM_I32 | EOR_IMM_I64 | TST_IMM_I32
        | TST_IMM_I64 | ANDS_IMM_I32 | ANDS_IMM_I64 => {
            fits_width && logical_fields(inst.imm as u64, 8 * u32::from(info.width)).is_some()
        }
        MOVN_I32 | MOVN_I64 | MOVZ_I32 | MOVZ_I64 | MOVK_I32 | MOVK_I64 => inst.displacement % 16 == 0,
        ADRP_GOT => {
            let Anchor::Symbol(symbol) = inst.anchor else { return None };
            inst.anchor = Anchor::Got(symbol);
            inst.displacement == 0
        }
        _ => info.memory_bytes == 0 || is_reachable(&inst, info.memory_bytes),
    };
    (is_valid && has_right_registers(&inst)).then(|| code.push(inst))
}
