//! The `.eh_frame` section: how to find each function's caller from any of its instructions.

use gimli::write::{
    self, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable,
    RelocateWriter, RelocationTarget,
};
use gimli::{Encoding, Format, LittleEndian, Register};
use object::write::SectionId;

use super::elf::{Reference, Spot, Target};
use super::{Context, FunctionCode};
use crate::error::{Error, Result};
use crate::isa::Reg;
use crate::machine::Unwind;
use crate::module::SymbolId;

struct Recorder {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<write::Relocation>,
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

/// The contents of `section`. `starts` are the places of `functions`.
pub fn frame_table(
    context: &Context<'_>,
    functions: &[(SymbolId, FunctionCode)],
    starts: &[Spot],
    section: SectionId,
    references: &mut Vec<Reference>,
) -> Result<Vec<u8>> {
    let (description, format) = (context.description, context.format);
    let dwarf = |reg: Reg| Register(description.registers[reg.number()].dwarf);
    let (stack_pointer, return_address) = (description.convention.stack_pointer, Register(format.return_address));
    let mut common = CommonInformationEntry::new(
        Encoding { format: Format::Dwarf32, version: 1, address_size: 8 },
        1,
        -8,
        return_address,
    );
    common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    common.add_instruction(CallFrameInstruction::Cfa(dwarf(stack_pointer), format.entry_frame_offset));
    if format.entry_frame_offset != 0 {
        common.add_instruction(CallFrameInstruction::Offset(return_address, -format.entry_frame_offset));
    }
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for (index, (_, function)) in functions.iter().enumerate() {
        let mut entry = FrameDescriptionEntry::new(
            write::Address::Symbol { symbol: index, addend: 0 },
            function.code.bytes.len() as u32,
        );
        let (mut base, mut remembered) = (stack_pointer, stack_pointer);
        for &(offset, change) in &function.unwind {
            let instruction = match change {
                Unwind::Frame(reg, distance) if std::mem::replace(&mut base, reg) == reg => {
                    CallFrameInstruction::CfaOffset(distance)
                }
                Unwind::Frame(reg, distance) => CallFrameInstruction::Cfa(dwarf(reg), distance),
                Unwind::Saved(reg, distance) => CallFrameInstruction::Offset(dwarf(reg), distance),
                Unwind::Remember => {
                    remembered = base;
                    CallFrameInstruction::RememberState
                }
                Unwind::Restore => {
                    base = remembered;
                    CallFrameInstruction::RestoreState
                }
            };
            entry.add_instruction(offset, instruction);
        }
        table.add_fde(common, entry);
    }
    let mut output = EhFrame(Recorder { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
    table.write_eh_frame(&mut output).map_err(|cause| Error::new(cause.to_string()))?;
    for relocation in output.0.relocations {
        if let RelocationTarget::Symbol(index) = relocation.target {
            references.push(Reference {
                place: (section, relocation.offset as u64),
                kind: format.relative[0],
                target: Target::Spot(starts[index]),
                minus: None,
                addend: 0,
            });
        }
    }
    Ok(output.0.bytes.into_vec())
}
