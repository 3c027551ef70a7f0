//! Writes a module as text for the GNU assembler.

use cranelift_entity::EntityRef;
use hashbrown::HashSet;

use super::data::{DataSink, write_data};
use super::printer::{is_nameless, is_writable};
use super::section::Section;
use super::{Context, Printer};
use crate::error::{Result, bail};
use crate::isa::Reg;
use crate::machine::{Anchor, Inst, MachineFunction, Marker, Unwind};
use crate::module::{Binding, Chunk, SymbolId, Visibility};

impl<'a> DataSink<'a> for Printer<'a> {
    fn enter(&mut self, section: Section<'a>, align: u64) {
        let (_, kind, flags) = section.contents.attributes();
        self.str("\t.section ")
            .string(&section.name)
            .str(",\"")
            .str(flags)
            .str(if section.comdat.is_some() { "G\",@" } else { "\",@" })
            .str(kind);
        if let Some(group) = section.comdat {
            let name = &self.context.module.symbols[group].name;
            self.str(",").name(name).str(",comdat");
        }
        self.str("\n").align(align);
    }

    fn define(&mut self, symbol: SymbolId, size: u64) {
        self.label(symbol, "object");
        if !is_nameless(self.context.symbol(symbol)) {
            self.str("\t.size ").symbol(symbol).str(", ").show(size).str("\n");
        }
    }

    fn define_common(&mut self, symbol: SymbolId, size: u64) {
        let align = self.context.symbol(symbol).align;
        self.declare(symbol).str("\t.comm ").symbol(symbol).str(", ").show(size).str(", ").show(align).str("\n");
    }

    fn define_alias(&mut self, symbol: SymbolId, target: SymbolId, offset: i64) {
        self.declare(symbol).str("\t.set ").symbol(symbol).str(", ").symbol(target).addend(offset).str("\n");
        if self.context.binds_to_own_definition(symbol) {
            self.str("\t.set ").own_definition(symbol).str(", ").symbol(target).addend(offset).str("\n");
        }
    }

    fn chunk(&mut self, chunk: &Chunk) {
        match *chunk {
            Chunk::Bytes(ref bytes) => {
                bytes.chunks(64).for_each(|line| _ = self.str("\t.ascii ").string(line).str("\n"))
            }
            Chunk::Zeros(count) => _ = self.str("\t.zero ").show(count).str("\n"),
            Chunk::Address(address) => {
                self.word(address.bytes);
                match address.minus {
                    Some(minus) => self.direct_reference(address.symbol).str("-").direct_reference(minus),
                    None => self.symbol(address.symbol),
                };
                self.addend(address.addend).str("\n");
            }
        }
    }
}

impl Printer<'_> {
    fn align(&mut self, align: u64) {
        if align > 1 {
            self.str("\t.p2align ").show(align.ilog2()).str("\n");
        }
    }

    fn word(&mut self, bytes: u8) -> &mut Self {
        self.str(if bytes == 4 { "\t.long " } else { "\t.quad " })
    }

    fn declare(&mut self, id: SymbolId) -> &mut Self {
        let symbol = &self.context.module.symbols[id];
        let directives = [
            (symbol.binding == Binding::Global && symbol.is_defined, "\t.globl "),
            (symbol.binding == Binding::Weak, "\t.weak "),
            (symbol.visibility == Visibility::Hidden, "\t.hidden "),
            (symbol.visibility == Visibility::Protected, "\t.protected "),
        ];
        directives
            .into_iter()
            .filter(|(applies, _)| *applies)
            .fold(self, |printer, (_, directive)| printer.str(directive).symbol(id).str("\n"))
    }

    fn label(&mut self, id: SymbolId, kind: &str) {
        if !is_nameless(self.context.symbol(id)) {
            self.declare(id).str("\t.type ").symbol(id).str(", @").str(kind).str("\n");
        }
        self.symbol(id).str(":\n");
        if self.context.binds_to_own_definition(id) {
            self.own_definition(id).str(":\n");
        }
    }

    fn unwind(&mut self, change: Unwind) -> &mut Self {
        let description = self.context.description;
        let dwarf = |reg: Reg| description.registers[reg.number()].dwarf;
        match change {
            Unwind::Frame(reg, offset) => self.show(format_args!("\t.cfi_def_cfa {}, {offset}\n", dwarf(reg))),
            Unwind::Saved(reg, offset) => self.show(format_args!("\t.cfi_offset {}, {offset}\n", dwarf(reg))),
            Unwind::Remember => self.str("\t.cfi_remember_state\n"),
            Unwind::Restore => self.str("\t.cfi_restore_state\n"),
        }
    }

    fn constants(&mut self, function: &MachineFunction) {
        let (section, bytes) = (self.context.constant_section(self.function), self.context.table_entry_bytes());
        for (index, entry) in (0..).zip(&function.pool) {
            self.enter(section.clone(), entry.len() as u64);
            self.anchor(Anchor::Pool(index)).str(":\n").chunk(&Chunk::Bytes(entry.to_vec()));
        }
        for (index, table) in (0..).zip(&function.jump_tables) {
            self.enter(section.clone(), bytes.into());
            self.anchor(Anchor::Table(index)).str(":\n");
            for &block in table {
                self.word(bytes).local_label("block", block);
                if bytes == 4 {
                    self.str("-").anchor(Anchor::Table(index));
                }
                self.str("\n");
            }
        }
    }
}

/// One function as text, with the symbols that it names.
pub struct FunctionText {
    text: Vec<u8>,
    named: Vec<SymbolId>,
}

pub fn function_text(
    context: Context<'_>,
    symbol: SymbolId,
    code: &[Inst],
    function: &MachineFunction,
) -> FunctionText {
    let mut printer = Printer::new(context, symbol);
    printer.enter(context.code_section(symbol), context.format.function_align.max(context.symbol(symbol).align));
    printer.label(symbol, "function");
    function.stray_labels.iter().for_each(|&label| printer.label(label, ""));
    printer.str("\t.cfi_startproc\n");
    for inst in code {
        match inst.marker() {
            Some(Marker::Label { block, align }) => {
                printer.align(align.into());
                function.blocks[block as usize].label.into_iter().for_each(|label| printer.label(label, ""));
                printer.local_label("block", block).str(":\n")
            }
            Some(Marker::Unwind(change)) => printer.unwind(change),
            None => printer.str("\t").instruction(inst).str("\n"),
        };
    }
    printer.str("\t.cfi_endproc\n\t.size ").symbol(symbol).str(", .-").symbol(symbol).str("\n").constants(function);
    printer.str("\n");
    let named = code
        .iter()
        .filter_map(|inst| if let Anchor::Symbol(id) | Anchor::Got(id) = inst.anchor { Some(id) } else { None });
    FunctionText { text: printer.text, named: named.filter(|&id| !context.symbol(id).is_defined).collect() }
}

pub fn write_assembly(context: Context<'_>, functions: &[(SymbolId, FunctionText)]) -> Result<Vec<u8>> {
    let module = context.module;
    if let Some(symbol) = module.symbols.values().find(|symbol| !is_nameless(symbol) && !is_writable(&symbol.name)) {
        bail!("the name `{}` cannot be written as assembly text; write an object instead", symbol.name.escape_ascii());
    }
    let mut printer = Printer::new(context, SymbolId::new(0));
    printer.str(&(context.format.identify)(context.features).directives);
    if !module.source_name.is_empty() && !module.source_name.contains(&0) {
        printer.str("\t.file ").string(&module.source_name).str("\n");
    }
    functions.iter().for_each(|(_, function)| printer.text.extend_from_slice(&function.text));
    write_data(&context, &mut printer)?;
    let in_data = module
        .variables
        .iter()
        .flat_map(|(_, data)| data.chunks())
        .filter_map(|chunk| if let Chunk::Address(address) = chunk { Some(address.symbol) } else { None });
    let named: HashSet<SymbolId> =
        functions.iter().flat_map(|(_, function)| function.named.iter().copied()).chain(in_data).collect();
    for id in module.symbols.keys().filter(|id| !context.symbol(*id).is_defined && named.contains(id)) {
        printer.declare(id);
    }
    printer.str("\t.section .note.GNU-stack,\"\",@progbits\n");
    Ok(printer.text)
}
