//! What reading x86 assembly text needs: addresses, operands of inline assembly, and Intel's syntax.

use super::address::{YMM_INDEX, ZMM_INDEX};
use super::tables::*;
use crate::assembler::{Cursor, Dialect, Inline, Scope, first_word, operands};
use crate::isa::{Piece, Reg};
use crate::machine::{Address, Anchor, Inst};

pub static DIALECT: Dialect = Dialect {
    description: &DESCRIPTION,
    comment: "#",
    word_bytes: 2,
    entry_frame_offset: 8,
    address,
    other_register: |_| None,
    containing_register: |name| {
        Some([RAX, RCX, RDX, RBX][["ah", "ch", "dh", "bh"].iter().position(|high| *high == name)?])
    },
    named_numbers: &[],
    finish,
    from_intel: Some(from_intel),
    inline: Inline {
        registers: &[
            ("rlqp", 0, 0..16),
            ("R", 0, 0..8),
            ("Q", 0, 0..4),
            ("A", 0, 0..1),
            ("xv", 1, 16..32),
            ("k", 2, 32..40),
        ],
        memory_letters: "",
        constant_letters: "IJKLMNOeZ",
        spellings: &[("b", 0, 0), ("w", 0, 1), ("k", 0, 2), ("q", 0, 3), ("x", 1, 0), ("t", 1, 1), ("g", 1, 2)],
        memory: "({})",
        immediate_prefix: "$",
        set_number: "movq ${a}, {d}",
        set_flag: "set{a} {d:0}; movzbq {d:0}, {d}",
        jump: "jmp {a}",
        link_register: None,
    },
};

const SEGMENTS: [(&str, u8); 2] = [("%fs:", 0x64), ("%gs:", 0x65)];
const SHORT_ADDRESS: u8 = 0x67;

/// `segment:displacement(base,index,scale)`.
fn address(cursor: &mut Cursor<'_>, scope: &Scope<'_>) -> Option<(Address, Option<u8>)> {
    let segment = SEGMENTS.iter().find(|(name, _)| cursor.eat(name)).map(|segment| segment.1);
    let starts_registers = |mut ahead: Cursor<'_>| ahead.eat("(") && (ahead.eat("%") || ahead.eat(","));
    // An operand without a displacement may have been put after `8+`.
    let text = cursor.rest();
    let end = (0..text.len())
        .find(|&at| text.get(at..).is_some_and(|rest| rest.starts_with(',') || starts_registers(Cursor::new(rest))));
    let (written, rest) = text.split_at(end.unwrap_or(text.len()));
    let mut inner = Cursor::new(written.trim_end().trim_end_matches('+'));
    let mut address =
        if written.is_empty() { Address::at(Anchor::None) } else { inner.expression(scope)?.address()? };
    let through_table = inner.eat("@GOTPCREL");
    *cursor = Cursor::new(rest);
    if !inner.rest().is_empty() || written.is_empty() && !starts_registers(*cursor) {
        return None;
    } else if cursor.eat_if_all("(%rip)") {
        let Anchor::Symbol(symbol) = address.anchor else { return None };
        let is_plain = !through_table || address.displacement == 0;
        address.anchor = if through_table { Anchor::Got(symbol) } else { address.anchor };
        return is_plain.then_some((address, segment));
    } else if through_table || segment.is_some() && address.anchor != Anchor::None {
        return None;
    } else if !cursor.eat("(") {
        return Some((address, segment));
    }
    let (base, index) = (cursor.register(scope), if cursor.eat(",") { Some(cursor.register(scope)?) } else { None });
    let scale = if cursor.eat(",") { cursor.constant(scope)? } else { 1 };
    let lanes = index.filter(|(reg, _)| (XMM0..=XMM15).contains(reg));
    let general = || base.into_iter().chain(index.filter(|_| lanes.is_none()));
    let all_are = |spelling: u8| general().all(|(reg, written)| reg <= R15 && written == spelling);
    let is_short = !all_are(3);
    let is_valid = cursor.eat(")") && [1, 2, 4, 8].contains(&scale) && (!is_short || all_are(2) && segment.is_none());
    [address.base, address.index] = [base, index].map(|part| part.map_or(Reg::NONE, |(reg, _)| reg));
    address.scale = scale as u8 | lanes.map_or(0, |(_, spelling)| [0, YMM_INDEX, ZMM_INDEX][usize::from(spelling)]);
    (is_valid && address.index != RSP).then_some((address, segment.or(is_short.then_some(SHORT_ADDRESS))))
}

/// The size of the vector of indices that a gather or a scatter has.
pub fn index_bytes(inst: &Inst) -> Option<u8> {
    let info = &DESCRIPTION.instructions[usize::from(inst.opcode)];
    let Some(Piece::Text(name)) = DESCRIPTION.syntax.of(inst.opcode).next() else { return None };
    Some(match name.strip_prefix("vpgather").or(name.strip_prefix("vpscatter"))? {
        "qd " => 2 * info.width,
        "dq " => 16,
        _ => info.width,
    })
}

fn finish(inst: Inst, code: &mut Vec<Inst>) -> Option<()> {
    let info = &DESCRIPTION.instructions[usize::from(inst.opcode)];
    let has_lanes = (info.memory_bytes > 0 || DESCRIPTION.syntax.of(inst.opcode).has_address())
        && (XMM0..=XMM15).contains(&inst.regs[Inst::INDEX]);
    (index_bytes(&inst) == has_lanes.then(|| 16 << (inst.scale / YMM_INDEX))).then(|| code.push(inst))
}

const SIZES: [(&str, u8); 8] = [
    ("byte", 1),
    ("word", 2),
    ("dword", 4),
    ("qword", 8),
    ("tbyte", 10),
    ("xmmword", 16),
    ("ymmword", 32),
    ("zmmword", 64),
];

fn from_intel(text: &str, scope: &Scope<'_>) -> Option<(String, Option<u8>)> {
    let (mut mnemonic, mut rest) = first_word(text);
    let mut converted = String::new();
    if ["lock", "rep", "repe", "repz", "repne", "repnz", "notrack"].contains(&&*mnemonic.to_ascii_lowercase()) {
        converted = format!("{mnemonic} ");
        (mnemonic, rest) = first_word(rest);
    }
    let is_branch = mnemonic.starts_with(['j', 'J']) || mnemonic.eq_ignore_ascii_case("call");
    let (mut all, mut size) = (Vec::new(), None);
    for operand in operands(rest) {
        let (mut cursor, mut ahead) = (Cursor::new(operand), Cursor::new(operand));
        let word = ahead.word();
        let stated = SIZES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).filter(|_| ahead.eat("ptr"));
        if let Some(&(_, bytes)) = stated {
            (cursor, size) = (ahead, Some(bytes));
        }
        let (operand, star) = (cursor.rest(), if is_branch { "*" } else { "" });
        all.push(match cursor {
            _ if scope.register(&format!("%{word}")).is_some() => format!("{star}%{}", operand.replace("{k", "{%k")),
            _ if stated.is_some() || operand.contains('[') => format!("{star}{}", memory_from_intel(operand, scope)?),
            _ if is_branch => operand.to_owned(),
            _ if cursor.eat("offset ") => format!("${}", cursor.rest()),
            _ if { cursor }.constant(scope).is_some() => format!("${operand}"),
            _ => operand.to_owned(),
        });
    }
    all.reverse();
    // The x87 has its own suffixes.
    let suffix = if size == Some(10) { "t" } else { "" };
    Some((format!("{converted}{mnemonic}{suffix} {}", all.join(", ")), size))
}

/// `segment:symbol[base + index*scale + displacement]`, with the terms in any order.
fn memory_from_intel(text: &str, scope: &Scope<'_>) -> Option<String> {
    let (segment, text) =
        text.split_once(':').map_or((String::new(), text), |(segment, rest)| (format!("%{}:", segment.trim()), rest));
    let (inside, decoration) = text.rsplit_once(']').unwrap_or((text, ""));
    let sum = inside.replace(']', "").replace('[', "+").replace('-', "+-");
    let (mut base, mut index, mut terms) = (None, None, Vec::new());
    let register =
        |name: &str| Some(format!("%{}", name.trim())).filter(|name| name == "%rip" || scope.register(name).is_some());
    for term in sum.split('+').map(str::trim).filter(|term| !term.is_empty()) {
        let scaled = term.split_once('*').and_then(|(a, b)| register(a).zip(Some(b)).or(register(b).zip(Some(a))));
        let is_new = match (register(term), scaled) {
            (Some(reg), _) if base.is_none() && !reg.contains("mm") => base.replace(reg).is_none(),
            (Some(reg), _) => index.replace(format!(",{reg},1")).is_none(),
            (_, Some((reg, scale))) => index.replace(format!(",{reg},{scale}")).is_none(),
            _ => {
                terms.push(term);
                true
            }
        };
        is_new.then_some(())?;
    }
    let registers = base.unwrap_or_default() + &index.unwrap_or_default();
    let registers = if registers.is_empty() { registers } else { format!("({registers})") };
    Some(format!("{segment}{}{registers}{}", terms.join("+"), decoration.replace("{k", "{%k")))
}
