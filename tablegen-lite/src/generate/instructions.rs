//! One instruction definition as three things: its table row, its assembly syntax and its encoder.

use std::collections::HashMap;

use super::machine::register_set;
use super::scope::{Kind, Scope, Stage, Term, Ty};
use super::{flag_set, list};
use crate::model::Model;
use crate::model::instruction::{Instruction, Operand, OperandKind};
use crate::source::Checked;

/// Opcodes below this one are the pseudo-instructions that all targets share.
const FIRST_OPCODE: &str = "Inst::FIRST_TARGET_OPCODE";

/// `chosen` picks a register's name, which the operand's size does otherwise; or it spells an enum's members.
fn operand_piece(model: &Model, operand: &Operand, chosen: Option<&str>) -> String {
    let spelling = |ty| {
        let sizes = model.machine.class_of(ty).map_or(&[][..], |class| &model.machine.classes[class].sizes);
        chosen
            .and_then(|number| number.parse().ok())
            .or(sizes.iter().position(|&size| size >= i128::from(ty.bytes())))
            .unwrap_or(0)
    };
    match &operand.kind {
        OperandKind::Register { ty, slot } => {
            format!("Piece::Register {{ slot: {slot}, spelling: {} }}", spelling(*ty))
        }
        OperandKind::Fixed { ty, register } => {
            let name = model.machine.registers[*register].spellings.get(spelling(*ty));
            format!("Piece::Text({:?})", name.map_or("", |name| &name.text))
        }
        OperandKind::Address { .. } => "Piece::Address".to_owned(),
        OperandKind::Immediate { min, max, is_second } => {
            format!("Piece::Immediate {{ min: {min}, max: {}, is_second: {is_second} }}", max.min(&i64::MAX.into()))
        }
        OperandKind::Condition(name) => {
            let mut spellings = chosen.map(|all| all.split(','));
            let spelled = model
                .members(&name.text)
                .unwrap_or_default()
                .iter()
                .map(|member| format!("{:?}", spellings.as_mut().and_then(Iterator::next).unwrap_or(&member.text)));
            format!("Piece::Condition(&{})", list(spelled))
        }
        OperandKind::Shape => "Piece::Text(\"\")".to_owned(),
        OperandKind::Label => "Piece::Label".to_owned(),
        OperandKind::Symbol => "Piece::Symbol".to_owned(),
    }
}

fn text_piece(text: &str) -> String {
    format!("Piece::Text({:?})", text.replace("}}", "}"))
}

fn syntax(model: &Model, instruction: &Instruction) -> Checked<Vec<String>> {
    let template = &instruction.syntax;
    let mut pieces = Vec::new();
    let mut rest = template.text.as_str();
    while let Some((before, after)) = rest.split_once('{') {
        // A brace that is doubled stands for itself.
        if let Some(after) = after.strip_prefix('{') {
            pieces.push(text_piece(&format!("{before}{{")));
            rest = after;
            continue;
        }
        let (name, after) = after.split_once('}').ok_or_else(|| template.span.fault("a `{` is not closed"))?;
        pieces.push(text_piece(before));
        let (name, chosen) = name.split_once(':').map_or((name, None), |(name, chosen)| (name, Some(chosen)));
        let operand = instruction.outputs.iter().chain(&instruction.operands).find(|operand| operand.name.text == name);
        pieces.push(match (operand, &instruction.family) {
            (Some(operand), _) => operand_piece(model, operand, chosen),
            (None, Some((variable, ty))) if variable == name => {
                let suffix = model.machine.suffixes.iter().find(|(other, _)| other == ty);
                format!(
                    "Piece::Text({:?})",
                    suffix.ok_or_else(|| template.span.fault(format!("the target lists no suffix for {ty}")))?.1
                )
            }
            _ => return template.span.fail(format!("`{name}` is not an operand")),
        });
        rest = after;
    }
    pieces.push(text_piece(rest));
    pieces.retain(|piece| piece != "Piece::Text(\"\")");
    Ok(pieces)
}

fn row(model: &Model, instruction: &Instruction) -> String {
    let fixed = |operands: &[Operand]| -> Vec<usize> {
        operands
            .iter()
            .filter_map(
                |operand| if let OperandKind::Fixed { register, .. } = operand.kind { Some(register) } else { None },
            )
            .collect()
    };
    let mut classes = [None; 5];
    let (mut memory_bytes, mut memory_twin, mut width) = (0, None, None);
    for operand in instruction.outputs.iter().chain(&instruction.operands) {
        match operand.kind {
            OperandKind::Register { ty, slot } => {
                width = width.max(Some(ty.bytes()).filter(|_| width.is_none() || ty.lanes > 0));
                classes[slot] = model.machine.class_of(ty);
                memory_twin = memory_twin.or(operand.either.then_some(slot));
            }
            OperandKind::Address { bytes } => memory_bytes = bytes,
            _ => {}
        }
    }
    format!(
        "InstInfo {{ flags: {}, fixed_uses: {}, fixed_defs: {}, classes: {classes:?}, width: {}, memory_bytes: {memory_bytes}, \
         foldable_slot: {memory_twin:?} }}\n",
        flag_set("InstInfo", &instruction.flags),
        register_set(&fixed(&instruction.operands)),
        register_set(&[fixed(&instruction.outputs), instruction.clobbers.clone()].concat()),
        width.unwrap_or(0),
    )
}

/// The name and the syntax of each pseudo-instruction, in the order of their opcodes.
fn pseudo_instructions() -> [(&'static str, Vec<String>); 5] {
    let register = |slot: u8| format!("Piece::Register {{ slot: {slot}, spelling: u8::MAX }}");
    [
        ("COPY", vec![text_piece("copy "), register(1), text_piece(", "), register(0)]),
        ("MARKER", vec![]),
        ("UNREACHABLE", vec![]),
        ("ASSEMBLY", vec![text_piece("assembly")]),
        ("DATA", vec![]),
    ]
}

fn syntax_table(syntaxes: &[Vec<String>]) -> String {
    let (mut distinct, mut places, mut indices, mut starts) = (Vec::new(), HashMap::new(), Vec::new(), vec![0]);
    for syntax in syntaxes {
        for piece in syntax {
            indices.push(*places.entry(piece).or_insert_with(|| {
                distinct.push(piece);
                distinct.len() - 1
            }));
        }
        starts.push(indices.len());
    }
    format!("SyntaxTable {{ pieces: &{}, indices: &{indices:?}, starts: &{starts:?} }}", list(distinct))
}

pub fn tables(model: &Model) -> Checked<String> {
    let mut text = String::new();
    let pseudo = pseudo_instructions().map(|(name, syntax)| (format!("InstInfo::{name}"), syntax));
    let (mut rows, mut syntaxes): (Vec<_>, Vec<_>) = pseudo.into_iter().unzip();
    for (index, instruction) in model.instructions.iter().enumerate() {
        text += &format!("pub const {}: u16 = {FIRST_OPCODE} + {index};\n", instruction.constant());
        rows.push(row(model, instruction));
        syntaxes.push(syntax(model, instruction)?);
    }
    text += &format!("static INSTRUCTIONS: &[InstInfo] = &{};\n", list(rows));
    Ok(text + &format!("const SYNTAX: SyntaxTable = {};\n", syntax_table(&syntaxes)))
}

pub fn encoder(model: &Model) -> Checked<String> {
    let mut text = "pub fn encode(cx: &mut CodeBuffer, inst: &Inst) {\nmatch inst.opcode {\n".to_owned();
    for instruction in &model.instructions {
        let mut scope = Scope::new(model, Stage::Encode);
        if let Some((variable, ty)) = &instruction.family {
            scope.types.insert(variable.clone(), Ty::Known(*ty));
        }
        for operand in instruction.outputs.iter().chain(&instruction.operands) {
            let (code, kind) = match &operand.kind {
                OperandKind::Register { ty, slot } => (format!("inst.regs[{slot}]"), Kind::Register(*ty)),
                OperandKind::Fixed { ty, register } => (format!("Reg::physical({register})"), Kind::Register(*ty)),
                OperandKind::Address { .. } | OperandKind::Symbol => ("inst.address()".to_owned(), Kind::Address),
                OperandKind::Immediate { is_second, .. } => {
                    (format!("i128::from(inst.{})", if *is_second { "displacement" } else { "imm" }), Kind::Int)
                }
                OperandKind::Condition(_) => ("i128::from(inst.cond)".to_owned(), Kind::Int),
                OperandKind::Shape => ("inst.shape".to_owned(), Kind::Type(Ty::Computed("inst.shape".to_owned()))),
                OperandKind::Label => ("inst.branch()".to_owned(), Kind::Label),
            };
            scope.bind(&operand.name, Term { code, kind })?;
        }
        scope.steps(&instruction.encoding, None)?;
        text += &format!("{} => {{\n{}}}\n", instruction.constant(), scope.body);
    }
    Ok(text + "_ => {}\n}\n}\n")
}
