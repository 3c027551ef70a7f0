//! The opcode enum with its table, the other enums, and the library calls.

use super::{flag_set, list};
use crate::model::Model;
use crate::model::node::{Node, Shape};
use crate::source::Sources;
use crate::syntax::ast::Name;

/// A fieldless enum with `ALL` and `name`. `describe` gives the documentation of a member.
pub fn enumeration(name: &str, summary: &str, members: &[&Name], describe: impl Fn(&Name) -> String) -> String {
    let variants = members.iter().map(|member| format!("#[doc = {:?}]\n{},\n", describe(member), member.camel_case()));
    format!(
        "#[doc = {summary:?}]\n#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\n#[repr(u8)]\npub enum {name} {{ {} }}\n\
         impl {name} {{\n/// Every member, in order.\npub const ALL: [Self; {}] = {};\n\
         /// Its name in dumps and in tablegen-lite.\n#[inline]\npub const fn name(self) -> &'static str {{ (const {{ &{} }})[self as usize] }}\n}}\n",
        variants.collect::<String>(),
        members.len(),
        list(members.iter().map(|member| format!("Self::{}", member.camel_case()))),
        list(members.iter().map(|member| format!("{:?}", member.text))),
    )
}

pub fn declared_enumeration(name: &Name, members: &[Name]) -> String {
    let summary =
        "An immediate of nodes or instructions. Conditions and orderings mean what LLVM's of the same name mean.";
    enumeration(&name.text, summary, &members.iter().collect::<Vec<_>>(), |member| format!("`{}`", member.text))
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

pub fn nodes(model: &Model, sources: &Sources) -> String {
    let names: Vec<&Name> = model.nodes.iter().map(|node| &node.name).collect();
    let summary =
        "What a node does. Each is shown with its declaration, and means what LLVM's operation of that name means.";
    let mut text = enumeration("Opcode", summary, &names, |name| {
        format!("`{}`\n```text\n{}\n```", name.text, sources.lines(name.span))
    });
    text += &format!("static OPCODES: [OpcodeInfo; {}] = {};\n", model.nodes.len(), list(model.nodes.iter().map(info)));
    for (name, members) in &model.enums {
        text += &declared_enumeration(name, members);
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
