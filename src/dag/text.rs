//! The DAG as text, one node a line: `t7: i32,ch = load align 4 t0, t3`. Leaves are written in place.

use std::fmt::{self, Write};

use super::{
    Extended, FloatCond, FrameSlot, IntCond, NodeFlags, NodeId, Opcode, OpcodeInfo, Ordering, SDValue, SelectionDAG,
    ValueType,
};
use crate::module::{Module, SymbolId};

impl SelectionDAG {
    /// A node's opcode, with its flags and what its immediate says. `module` supplies symbols' names.
    pub fn describe(&self, id: NodeId, module: Option<&Module>) -> String {
        let node = &self[id];
        let immediate = node.immediate;
        let numbers = || self.list(id).iter().map(|&number| (number as i64).to_string()).collect::<Vec<_>>().join(" ");
        let detail = match node.opcode {
            Opcode::Constant if node.ty.lane() == ValueType::F64 => {
                return format!("{:?}", f64::from_bits(node.payload() as u64));
            }
            Opcode::Constant if node.ty.is_soft() => return format!("{:#x}", node.payload()),
            Opcode::Constant if node.ty.is_float() => return format!("{:?}", f32::from_bits(node.payload() as u32)),
            Opcode::Constant => return node.payload().to_string(),
            Opcode::ConstantVector => return format!("<{}>", numbers()),
            Opcode::FrameAddress => return FrameSlot::from_u32(immediate).to_string(),
            Opcode::TableAddress => return format!("table{immediate}"),
            Opcode::GlobalAddress
            | Opcode::GotAddress
            | Opcode::AddThreadOffset
            | Opcode::ThreadOffset
            | Opcode::ThreadAddress
            | Opcode::ThreadDescriptor
            | Opcode::ThreadIndex => {
                let symbol = SymbolId::from_u32(immediate);
                let name = module.map(|module| &module.symbols[symbol].name).filter(|name| !name.is_empty());
                let is_plain = matches!(node.opcode, Opcode::GlobalAddress | Opcode::GotAddress);
                return format!(
                    "{}@{}",
                    if is_plain { String::new() } else { format!("{} ", node.opcode.name()) },
                    name.map_or(symbol.to_string(), |name| String::from_utf8_lossy(name).escape_debug().to_string())
                );
            }
            Opcode::Icmp | Opcode::Vicmp => IntCond::ALL[immediate as usize].name().to_owned(),
            Opcode::Fcmp | Opcode::Vfcmp => FloatCond::ALL[immediate as usize].name().to_owned(),
            Opcode::Fence => Ordering::ALL[immediate as usize].name().to_owned(),
            Opcode::Extended => Extended::ALL[immediate as usize].name().to_owned(),
            Opcode::Shuffle => format!("<{}>", numbers()),
            Opcode::Argument | Opcode::CallResult => format!("r{immediate}"),
            Opcode::Part
            | Opcode::Intrinsic
            | Opcode::EffectIntrinsic
            | Opcode::VoidIntrinsic
            | Opcode::SextInreg
            | Opcode::ExtractLane
            | Opcode::InsertLane
            | Opcode::SlideDown
            | Opcode::PickHalves => immediate.to_string(),
            opcode if opcode.accesses_memory() => self.describe_access(id),
            _ => String::new(),
        };
        let flags =
            [(NodeFlags::EXACT, "exact"), (NodeFlags::DISJOINT, "disjoint"), (NodeFlags::DISTINCT_OBJECT, "noalias")];
        let words = [node.opcode.name(), &detail]
            .into_iter()
            .chain(flags.into_iter().filter(|(flag, _)| node.has(*flag)).map(|(_, name)| name));
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    }

    fn describe_access(&self, node: NodeId) -> String {
        let memory = self.mem_operand(node);
        let words = [
            self[node].opcode.is(OpcodeInfo::NARROW_MEMORY).then(|| self.source_type(node).to_string()),
            memory.is_volatile().then(|| "volatile".to_owned()),
            memory.is_expanding().then(|| "expanding".to_owned()),
            (memory.ordering() != Ordering::NotAtomic).then(|| memory.ordering().name().to_owned()),
            Some(format!("align {}", memory.align())),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// The types of a node's results.
    pub fn result_types(&self, node: NodeId) -> impl Iterator<Item = ValueType> + '_ {
        (0..self[node].opcode.info().results.len() as u32).map(move |number| self.ty(node.result(number)))
    }

    /// A node's line, between its name and its operands.
    pub(crate) fn operation_text(&self, node: NodeId, module: Option<&Module>) -> String {
        let types: Vec<String> = self.result_types(node).map(|ty| ty.to_string()).collect();
        format!(": {} = {} ", types.join(","), self.describe(node, module))
    }

    pub(crate) fn leaf_text(&self, value: SDValue, module: Option<&Module>) -> String {
        format!("{} {}", self.ty(value), self.describe(value.node(), module))
    }

    fn line(&self, node: NodeId, module: Option<&Module>, name: impl Fn(NodeId) -> u32) -> String {
        let operand = |&value: &SDValue| match self[value].is_leaf() {
            true => self.leaf_text(value, module),
            false => format!("{:?}", NodeId::from_u32(name(value.node())).result(value.result_number())),
        };
        let operands: Vec<String> = self.operands(node).iter().map(operand).collect();
        format!("t{}{}{}", name(node), self.operation_text(node, module), operands.join(", ")).trim_end().to_owned()
    }

    /// One node, as a line of the text dump.
    pub fn node_text(&self, node: NodeId) -> String {
        self.line(node, None, NodeId::as_u32)
    }

    /// The whole function. Nodes are numbered as they are listed, so equal DAGs have equal text.
    #[doc(hidden)]
    pub fn text(&self, module: Option<&Module>) -> String {
        let mut names = cranelift_entity::SecondaryMap::new();
        for (name, node) in self.blocks().iter().flat_map(|&block| self.nodes_of(block)).enumerate() {
            names[node] = name as u32;
        }
        let mut text = String::new();
        for &block in self.blocks() {
            text += &format!("{block}:");
            for (index, predecessor) in self[block].predecessors.iter().enumerate() {
                _ = write!(text, "{} {predecessor}", if index == 0 { " ; from" } else { "," });
            }
            for node in self.nodes_of(block) {
                _ = write!(text, "\n  {}", self.line(node, module, |node| names[node]));
            }
            for (index, edge) in self[block].successors.iter().enumerate() {
                _ = write!(text, "{} {}", if index == 0 { " ->" } else { "," }, edge.target);
            }
            text.push('\n');
        }
        text
    }
}

impl fmt::Display for SelectionDAG {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text(None))
    }
}
