//! Encodes one function.
//!
//! Everything but branches and padding is encoded once. Branches start short and grow until all
//! reach; they never shrink, so this ends. The pieces are then copied into place.

use super::CodeFormat;
use crate::isa::Features;
use crate::machine::{Address, Anchor, Branch, Inst, MachineFunction, Marker, PoolEntry, Unwind};
use crate::module::{Chunk, DataRelocation, Location, SymbolId};

/// After this many rounds every branch is made long, so that time stays linear.
const MAX_ROUNDS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u32,
    pub kind: object::elf::RelocationType,
    pub target: Anchor,
    pub addend: i64,
}

/// What a target's encoder appends to.
#[derive(Clone, Default)]
pub struct CodeBuffer {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Those of the function, in case they allow shorter encodings.
    pub features: Features,
    /// Where the loop inside the instruction that is being encoded starts.
    pub loop_start: usize,
}

impl CodeBuffer {
    /// Asks the linker to put `address` into the bytes that come next.
    pub fn relocate(&mut self, kind: object::elf::RelocationType, address: Address) {
        self.relocations.push(Relocation {
            offset: self.bytes.len() as u32,
            kind,
            target: address.anchor,
            addend: address.displacement.into(),
        });
    }
}

/// A function's machine code. Offsets count from its start.
#[derive(Default)]
pub struct FunctionCode {
    pub code: CodeBuffer,
    pub unwind: Vec<(u32, Unwind)>,
    pub labels: Vec<(SymbolId, u32)>,
    pub pool: Vec<PoolEntry>,
    pub jump_tables: Vec<Vec<u32>>,
    /// The most that any of its labels needs.
    pub align: u32,
    /// Addresses that assembly text has put among the bytes.
    pub addresses: Vec<(u32, DataRelocation)>,
    pub lines: Vec<(u32, Location)>,
    /// The start of each call site; and, if there are any, of each block.
    pub sites: Vec<u32>,
    pub blocks: Vec<u32>,
}

/// A marker, a branch or some data, and where it falls among the other instructions' bytes.
struct Cut {
    inst: u32,
    at: u32,
    size: u32,
    offset: u32,
}

/// Keeps its memory from function to function.
#[derive(Default)]
pub struct CodeEmitter {
    straight: CodeBuffer,
    cuts: Vec<Cut>,
    block_offsets: Vec<u32>,
}

impl CodeEmitter {
    pub fn encode(
        &mut self,
        code: &[Inst],
        function: &MachineFunction,
        features: Features,
        format: &CodeFormat,
        pad: fn(&mut Vec<u8>, usize),
    ) -> FunctionCode {
        self.straight.bytes.clear();
        self.straight.relocations.clear();
        self.straight.features = features;
        self.cuts.clear();
        for (index, inst) in (0..).zip(code) {
            let is_branch = inst.target().is_some();
            if is_branch || matches!(inst.opcode, Inst::MARKER | Inst::DATA) {
                let size = match inst.opcode {
                    Inst::MARKER => 0,
                    Inst::DATA => function.data[inst.displacement as usize].size() as u32,
                    _ => (format.branch_size)(inst, 0, features).into(),
                };
                self.cuts.push(Cut { inst: index, at: self.straight.bytes.len() as u32, size, offset: 0 });
            } else {
                (format.encode)(&mut self.straight, inst);
            }
        }
        self.block_offsets.clear();
        self.block_offsets.resize(function.blocks.len(), 0);
        let mut round = 0;
        while self.grow_branches(code, format, round >= MAX_ROUNDS) {
            round += 1;
        }
        let mut result = self.assemble(code, function, format, pad);
        if !result.sites.is_empty() {
            result.blocks.clone_from(&self.block_offsets);
        }
        let labels =
            function.blocks.iter().zip(&self.block_offsets).filter_map(|(block, &offset)| Some((block.label?, offset)));
        result.labels = labels.chain(function.stray_labels.iter().map(|&label| (label, 0))).collect();
        result.jump_tables = function
            .jump_tables
            .iter()
            .map(|table| table.iter().map(|&block| self.block_offsets[block as usize]).collect())
            .collect();
        result.pool.clone_from(&function.pool);
        result
    }

    fn distance(&self, cut: &Cut, inst: &Inst) -> i64 {
        i64::from(self.block_offsets[inst.target().unwrap_or(0) as usize]) - i64::from(cut.offset)
    }

    /// Places everything at its present size, and returns whether a branch then had to grow.
    fn grow_branches(&mut self, code: &[Inst], format: &CodeFormat, make_all_long: bool) -> bool {
        let mut added = 0;
        for cut in &mut self.cuts {
            cut.offset = cut.at + added;
            if let Some(Marker::Label { block, align }) = code[cut.inst as usize].marker() {
                cut.size = cut.offset.wrapping_neg() & (align - 1);
                self.block_offsets[block as usize] = cut.offset + cut.size;
            }
            added += cut.size;
        }
        let mut has_grown = false;
        for index in 0..self.cuts.len() {
            let (cut, inst) = (&self.cuts[index], &code[self.cuts[index].inst as usize]);
            if inst.target().is_some() {
                let size = (format.branch_size)(
                    inst,
                    if make_all_long { i32::MAX.into() } else { self.distance(cut, inst) },
                    self.straight.features,
                );
                let size = cut.size.max(size.into());
                has_grown |= size > std::mem::replace(&mut self.cuts[index].size, size);
            }
        }
        has_grown
    }

    fn assemble(
        &self,
        code: &[Inst],
        function: &MachineFunction,
        format: &CodeFormat,
        pad: fn(&mut Vec<u8>, usize),
    ) -> FunctionCode {
        let mut result = FunctionCode::default();
        let out = &mut result.code;
        out.features = self.straight.features;
        out.bytes
            .reserve_exact(self.straight.bytes.len() + self.cuts.iter().map(|cut| cut.size as usize).sum::<usize>());
        out.relocations.reserve_exact(self.straight.relocations.len());
        let (mut copied, mut relocations) = (0, self.straight.relocations.iter().peekable());
        let mut copy_up_to = |out: &mut CodeBuffer, end: u32| {
            let shift = out.bytes.len() as u32 - copied;
            while let Some(relocation) = relocations.next_if(|relocation| relocation.offset < end) {
                out.relocations.push(Relocation { offset: relocation.offset + shift, ..*relocation });
            }
            out.bytes.extend_from_slice(&self.straight.bytes[copied as usize..end as usize]);
            copied = end;
        };
        for cut in &self.cuts {
            let inst = &code[cut.inst as usize];
            match inst.marker() {
                Some(Marker::Unwind(change)) => result.unwind.push((cut.offset, change)),
                Some(Marker::Site(_)) => result.sites.push(cut.offset),
                Some(Marker::Line(entry)) => result.lines.push((cut.offset, function.locations[entry as usize])),
                Some(Marker::Label { align: 1, .. }) => {}
                Some(Marker::Label { align, .. }) => {
                    result.align = align.max(result.align);
                    copy_up_to(out, cut.at);
                    pad(&mut out.bytes, cut.size as usize);
                }
                None if inst.opcode == Inst::DATA => {
                    copy_up_to(out, cut.at);
                    match &function.data[inst.displacement as usize] {
                        Chunk::Bytes(bytes) => out.bytes.extend_from_slice(bytes),
                        Chunk::Address(address) => result.addresses.push((cut.offset, *address)),
                        Chunk::Zeros(_) => {}
                    }
                    out.bytes.resize((cut.offset + cut.size) as usize, 0);
                }
                None => {
                    copy_up_to(out, cut.at);
                    (format.encode)(
                        out,
                        &inst.placed(Branch { distance: self.distance(cut, inst), size: cut.size as u8 }),
                    );
                }
            }
        }
        copy_up_to(out, self.straight.bytes.len() as u32);
        result
    }
}
