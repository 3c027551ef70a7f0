//! The opcode enum with its table, the other enums, and the library calls.

use super::{flag_set, list};
use crate::model::Model;
use crate::model::node::{Node, Shape};
use crate::syntax::ast::Name;

/// A fieldless enum with `ALL` and `name`.
pub fn enumeration(name: &str, members: &[&Name]) -> String {
    let variants: Vec<String> = members.iter().map(|member| member.camel_case()).collect();
    format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\n#[repr(u8)]\npub enum {name} {{ {} }}\n\
         impl {name} {{\npub const ALL: [Self; {}] = {};\n\
         pub const fn name(self) -> &'static str {{ {}[self as usize] }}\n}}\n",
        variants.join(", "),
        variants.len(),
        list(variants.iter().map(|variant| format!("Self::{variant}"))),
        list(members.iter().map(|member| format!("{:?}", member.text))),
    )
}

fn info(node: &Node) -> String {
    let shapes = |shapes: &[Shape]| list(shapes.iter().map(|shape| format!("Shape::{shape:?}")));
    let key = if node.results[0] == Shape::T { None } else { node.position(Shape::T) };
    format!(
        "OpcodeInfo {{ flags: {}, operands: &{}, variadic: {}, results: &{}, key_operand: {key:?}, source_operand: {:?} }}\n",
        flag_set("OpcodeInfo", &node.flags),
        shapes(&node.operands),
        node.variadic,
        shapes(&node.results),
        node.position(Shape::U),
    )
}

pub fn nodes(model: &Model) -> String {
    let mut text = enumeration("Opcode", &model.nodes.iter().map(|node| &node.name).collect::<Vec<_>>());
    text += &format!("static OPCODES: [OpcodeInfo; {}] = {};\n", model.nodes.len(), list(model.nodes.iter().map(info)));
    for (name, members) in &model.enums {
        text += &enumeration(&name.text, &members.iter().collect::<Vec<_>>());
    }
    text
}

pub fn libcalls(model: &Model) -> String {
    let rows = model.libcalls.iter().filter_map(|call| {
        let (opcode, from) = (model.find_node(&call.cell.operation)?.rust(), call.cell.from.unwrap_or(call.cell.ty));
        Some(format!("({opcode}, {}, {}, {:?})\n", call.cell.ty.rust(), from.rust(), call.symbol.text))
    });
    format!("static LIBCALLS: &[(Opcode, ValueType, ValueType, &str)] = &{};\n", list(rows))
}
