//! The `.eh_frame` section: how to find each function's caller from any of its instructions.

use gimli::write::{
    self, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable,
    RelocateWriter, RelocationTarget,
};
use gimli::{Encoding, Format, LittleEndian, Register};
use hashbrown::HashMap;

use super::data::{DataSink, Field, Label};
use super::exceptions::{INDIRECT, RELATIVE};
use super::section::Section;
use super::{Compiled, Context, FunctionCode};
use crate::error::{Error, Result};
use crate::isa::Reg;
use crate::machine::Unwind;
use crate::module::Contents;

/// Takes what gimli writes, and the labels that it leaves room for.
pub struct Recorder {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<write::Relocation>,
    labels: Vec<Label>,
}

impl Default for Recorder {
    fn default() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new(), labels: Vec::new() }
    }
}

impl RelocateWriter for Recorder {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}

impl Recorder {
    /// The number by which gimli knows `label`.
    pub fn name(&mut self, label: Label) -> usize {
        self.labels.push(label);
        self.labels.len() - 1
    }

    fn address(&mut self, label: Label) -> write::Address {
        write::Address::Symbol { symbol: self.name(label), addend: 0 }
    }

    pub fn replay<'a>(self, sink: &mut impl DataSink<'a>) {
        let mut done = 0;
        for relocation in self.relocations {
            if let RelocationTarget::Symbol(index) = relocation.target {
                sink.bytes(&self.bytes.slice()[done..relocation.offset]);
                let label = self.labels[index];
                sink.field(if relocation.eh_pe.is_some() { Field::Relative(label) } else { Field::Address(label) });
                done = relocation.offset + usize::from(relocation.size);
            }
        }
        sink.bytes(&self.bytes.slice()[done..]);
    }
}

/// Adds `changes`, whose offsets count from `start`.
fn describe(context: &Context<'_>, entry: &mut FrameDescriptionEntry, start: u32, changes: &[(u32, Unwind)]) {
    let dwarf = |reg: Reg| Register(context.dwarf_number(reg));
    let mut frame = (context.description.convention.stack_pointer, context.format.entry_frame_offset);
    let mut remembered = Vec::new();
    for &(offset, change) in changes {
        let instruction = match change {
            Unwind::Frame(reg, distance) if std::mem::replace(&mut frame, (reg, distance)).0 == reg => {
                CallFrameInstruction::CfaOffset(distance)
            }
            Unwind::Frame(reg, distance) => CallFrameInstruction::Cfa(dwarf(reg), distance),
            Unwind::Adjust(by) => {
                frame.1 = frame.1.wrapping_add(by);
                CallFrameInstruction::CfaOffset(frame.1)
            }
            Unwind::Saved(reg, distance) => CallFrameInstruction::Offset(dwarf(reg), distance),
            Unwind::Restored(reg) => CallFrameInstruction::Restore(dwarf(reg)),
            Unwind::Undefined(reg) => CallFrameInstruction::Undefined(dwarf(reg)),
            Unwind::ToggleSigned => CallFrameInstruction::NegateRaState,
            Unwind::Remember => {
                remembered.push(frame);
                CallFrameInstruction::RememberState
            }
            Unwind::Restore => {
                frame = remembered.pop().unwrap_or(frame);
                CallFrameInstruction::RestoreState
            }
            Unwind::Begin | Unwind::End => continue,
        };
        entry.add_instruction(offset - start, instruction);
    }
}

fn common_entry(context: &Context<'_>, personality: Option<write::Address>) -> CommonInformationEntry {
    let (description, format) = (context.description, context.format);
    let stack_pointer = Register(description.registers[description.convention.stack_pointer.number()].dwarf);
    let (encoding, return_address) =
        (Encoding { format: Format::Dwarf32, version: 1, address_size: 8 }, Register(format.return_address));
    let mut common = CommonInformationEntry::new(encoding, 1, -8, return_address);
    common.fde_address_encoding = RELATIVE;
    common.personality = personality.map(|address| (INDIRECT, address));
    common.lsda_encoding = personality.map(|_| RELATIVE);
    common.add_instruction(CallFrameInstruction::Cfa(stack_pointer, format.entry_frame_offset));
    if format.entry_frame_offset != 0 {
        common.add_instruction(CallFrameInstruction::Offset(return_address, -format.entry_frame_offset));
    }
    common
}

pub fn write_frames<'a>(
    context: &Context<'a>,
    functions: &[Compiled<FunctionCode>],
    sink: &mut impl DataSink<'a>,
) -> Result<()> {
    let (mut table, mut output, mut commons) = (FrameTable::default(), Recorder::default(), HashMap::new());
    for Compiled { symbol, body, notes } in functions {
        let personality = notes.personality();
        let common = *commons.entry(personality).or_insert_with(|| {
            table.add_cie(common_entry(context, personality.map(|routine| output.address(Label::PointerTo(routine)))))
        });
        let mut add = |label: Label, start: u32, end: u32, changes: &[(u32, Unwind)]| {
            let mut entry = FrameDescriptionEntry::new(output.address(label), end - start);
            entry.lsda = personality.map(|_| output.address(Label::Exceptions(*symbol)));
            describe(context, &mut entry, start, changes);
            table.add_fde(common, entry);
        };
        if !context.is_fragment(*symbol) {
            add(Label::Start(*symbol), 0, body.code.bytes.len() as u32, &body.unwind);
            continue;
        }
        for changes in body.unwind.split_inclusive(|(_, change)| *change == Unwind::End) {
            if let &[(start, Unwind::Begin), .., (end, _)] = changes {
                add(Label::Within(*symbol, start), start, end, changes);
            }
        }
    }
    if table.fde_count() > 0 {
        let mut output = EhFrame(output);
        table.write_eh_frame(&mut output).map_err(|cause| Error::new(cause.to_string()))?;
        sink.enter(Section::named(".eh_frame", Contents::ReadOnly), 8);
        output.0.replay(sink);
    }
    Ok(())
}
