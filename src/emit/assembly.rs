//! Writes a module as text for the GNU assembler.

use cranelift_entity::EntityRef;
use hashbrown::HashSet;

use super::data::{DataSink, Field, Label, write_data};
use super::exceptions::{INDIRECT, RELATIVE, write_exception_tables};
use super::printer::{is_nameless, is_writable};
use super::section::Section;
use super::{Compiled, Context, Notes, Printer, debug};
use crate::error::{Result, bail};
use crate::isa::Reg;
use crate::machine::{Anchor, Inst, MachineFunction, Marker, Unwind};
use crate::module::{Binding, Chunk, Contents, Extent, Location, SymbolId, Visibility};

impl<'a> DataSink<'a> for Printer<'a> {
    fn enter(&mut self, section: Section<'a>, align: u64) {
        let flags: String = section.flags().map(|(_, letter)| letter).collect();
        self.str("\t.section ").string(&section.name).show(format_args!(",\"{flags}\",@{}", section.kind().1));
        if section.contents == Contents::Strings {
            self.str(",1");
        }
        if let Some(group) = section.comdat {
            let name = &self.context.module.symbols[group].name;
            self.str(",").name(name).str(",comdat");
        }
        self.str("\n").align(align);
    }

    fn define(&mut self, symbol: SymbolId, size: u64) {
        self.label(symbol);
        if !is_nameless(self.context.symbol(symbol)) {
            self.str("\t.size ").symbol(symbol).str(", ").show(size).str("\n");
        }
    }

    fn define_common(&mut self, symbol: SymbolId, size: u64) {
        let align = self.context.symbol(symbol).align;
        self.declare(symbol).str("\t.comm ").symbol(symbol).str(", ").show(size).str(", ").show(align).str("\n");
    }

    fn define_alias(&mut self, symbol: SymbolId, target: SymbolId, offset: i64) {
        if self.context.symbol(symbol).is_indirect {
            self.str("\t.type ").symbol(symbol).str(", @gnu_indirect_function\n");
        }
        self.declare(symbol).str("\t.set ").symbol(symbol).str(", ").symbol(target).addend(offset).str("\n");
        if self.context.binds_to_own_definition(symbol) {
            self.str("\t.set ").own_definition(symbol).str(", ").symbol(target).addend(offset).str("\n");
        }
    }

    fn chunk(&mut self, chunk: &Chunk) {
        match *chunk {
            Chunk::Bytes(ref bytes) => self.bytes(bytes),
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

    fn bytes(&mut self, bytes: impl AsRef<[u8]>) {
        bytes.as_ref().chunks(64).for_each(|line| _ = self.str("\t.ascii ").string(line).str("\n"));
    }

    fn mark(&mut self, label: Label) {
        self.place(label).str(":\n");
    }

    fn field(&mut self, field: Field) {
        match field {
            Field::Address(label) => self.word(8).place(label),
            Field::Offset(label) => self.word(4).place(label),
            Field::Relative(label) => self.word(4).place(label).str("-."),
            Field::Distance(from, to) => self.word(4).place(to).str("-").place(from),
        }
        .str("\n");
    }
}

impl Printer<'_> {
    fn align(&mut self, align: u64) {
        if align > 1 {
            self.str("\t.p2align ").show(align.ilog2()).str("\n");
        }
    }

    fn place(&mut self, label: Label) -> &mut Self {
        let (kind, symbol, number) = match label {
            Label::Start(function) => ("start", function, 0),
            Label::End(function) => ("end", function, 0),
            Label::Block(function, block) => ("block", function, block),
            Label::Site(function, site) => ("site", function, site),
            Label::Exceptions(function) => ("exceptions", function, 0),
            Label::PointerTo(symbol) => ("pointer", symbol, 0),
            Label::Within(function, offset) => return self.place(Label::Start(function)).addend(offset.into()),
            Label::Section(name) => return self.str(".L").str(name),
        };
        self.show(format_args!(".L{kind}{}_{number}", symbol.as_u32()))
    }

    fn location(&mut self, Location { file, line, column }: Location, remark: &str) -> &mut Self {
        self.show(format_args!("\t.loc {} {line} {column}{remark}\n", file + 1))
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

    fn label(&mut self, id: SymbolId) {
        if !is_nameless(self.context.symbol(id)) {
            let kind = self.context.symbol_type(id).1;
            match self.context.symbol(id).extent {
                Some(Extent::Bytes(bytes)) => self.str("\t.size ").symbol(id).show(format_args!(", {bytes}\n")),
                Some(Extent::UpTo(end)) => {
                    self.str("\t.size ").symbol(id).str(", ").symbol(end).str("-").symbol(id).str("\n")
                }
                None => self,
            };
            self.declare(id).str("\t.type ").symbol(id).str(", @").str(kind).str("\n");
        }
        self.symbol(id).str(":\n");
        if self.context.binds_to_own_definition(id) {
            self.own_definition(id).str(":\n");
        }
    }

    fn unwind(&mut self, change: Unwind) -> &mut Self {
        let context = self.context;
        let dwarf = |reg: Reg| context.dwarf_number(reg);
        match change {
            Unwind::Frame(reg, offset) => self.show(format_args!("\t.cfi_def_cfa {}, {offset}\n", dwarf(reg))),
            Unwind::Saved(reg, offset) => self.show(format_args!("\t.cfi_offset {}, {offset}\n", dwarf(reg))),
            Unwind::Remember => self.str("\t.cfi_remember_state\n"),
            Unwind::Restore => self.str("\t.cfi_restore_state\n"),
            Unwind::Adjust(by) => self.show(format_args!("\t.cfi_adjust_cfa_offset {by}\n")),
            Unwind::Restored(reg) => self.show(format_args!("\t.cfi_restore {}\n", dwarf(reg))),
            Unwind::Undefined(reg) => self.show(format_args!("\t.cfi_undefined {}\n", dwarf(reg))),
            Unwind::ToggleSigned => self.str("\t.cfi_negate_ra_state\n"),
            Unwind::Begin => self.str("\t.cfi_startproc\n"),
            Unwind::End => self.str("\t.cfi_endproc\n"),
        }
    }

    fn start_function(&mut self, notes: &Notes) {
        self.label(self.function);
        if notes.exceptions.is_some() || notes.subprogram.is_some() {
            self.mark(Label::Start(self.function));
        }
        self.unwind(Unwind::Begin);
        if let Some(routine) = notes.personality() {
            let table = Label::Exceptions(self.function);
            self.show(format_args!("\t.cfi_personality {}, ", INDIRECT.0)).place(Label::PointerTo(routine)).str("\n");
            self.show(format_args!("\t.cfi_lsda {}, ", RELATIVE.0)).place(table).str("\n");
        }
        notes.subprogram.iter().for_each(|subprogram| _ = self.location(subprogram.location, ""));
    }

    fn end_function(&mut self, notes: &Notes) {
        let symbol = self.function;
        if notes.exceptions.is_some() || notes.subprogram.is_some() {
            self.mark(Label::End(symbol));
        }
        self.unwind(Unwind::End).str("\t.size ").symbol(symbol).str(", .-").symbol(symbol).str("\n");
    }

    fn code(&mut self, code: &[Inst], function: &MachineFunction) {
        let (mut sites, mut remark) = (0.., " prologue_end");
        for inst in code {
            match inst.marker() {
                Some(Marker::Label { block, align }) => {
                    self.align(align.into());
                    function.blocks[block as usize].label.into_iter().for_each(|label| self.label(label));
                    self.mark(Label::Block(self.function, block));
                }
                Some(Marker::Unwind(change)) => _ = self.unwind(change),
                Some(Marker::Site(_)) => self.mark(Label::Site(self.function, sites.next().unwrap_or(0))),
                Some(Marker::Line(entry)) => {
                    _ = self.location(function.locations[entry as usize], std::mem::take(&mut remark))
                }
                None if inst.opcode == Inst::DATA => self.chunk(&function.data[inst.displacement as usize]),
                None => _ = self.str("\t").instruction(inst).str("\n"),
            }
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
    notes: &Notes,
) -> FunctionText {
    let mut printer = Printer::new(context, symbol);
    if context.is_fragment(symbol) {
        printer.enter(context.code_section(symbol), 1);
        printer.code(code, function);
    } else {
        printer.enter(context.code_section(symbol), context.format.function_align.max(context.symbol(symbol).align));
        function.stray_labels.iter().for_each(|&label| printer.label(label));
        printer.start_function(notes);
        printer.code(code, function);
        printer.end_function(notes);
        printer.constants(function);
    }
    printer.str("\n");
    let named = code
        .iter()
        .filter_map(|inst| if let Anchor::Symbol(id) | Anchor::Got(id) = inst.anchor { Some(id) } else { None });
    FunctionText { text: printer.text, named: named.filter(|&id| !context.symbol(id).is_defined).collect() }
}

pub fn write_assembly(context: Context<'_>, functions: &[Compiled<FunctionText>]) -> Result<Vec<u8>> {
    let module = context.module;
    if let Some(symbol) = module.symbols.values().find(|symbol| !is_nameless(symbol) && !is_writable(&symbol.name)) {
        bail!("the name `{}` cannot be written as assembly text; write an object instead", symbol.name.escape_ascii());
    }
    let (mut printer, is_described) = (Printer::new(context, SymbolId::new(0)), debug::is_described(functions));
    printer.str(&(context.format.identify)(context.features).directives);
    if !module.source_name.is_empty() && !module.source_name.contains(&0) {
        printer.str("\t.file ").string(&module.source_name).str("\n");
    }
    for (file, number) in module.source_files.iter().zip(1..).filter(|_| is_described) {
        printer.show(format_args!("\t.file {number} ")).string(&file.path()).str("\n");
    }
    functions.iter().for_each(|function| printer.text.extend_from_slice(&function.body.text));
    write_data(&context, &mut printer)?;
    write_exception_tables(&context, functions, &mut printer);
    if is_described {
        debug::start_section(debug::LINES, &mut printer);
        debug::write_entries(&context, functions, &mut printer);
    }
    for (id, name) in &module.versions {
        printer.str("\t.symver ").symbol(*id).str(", ").text.extend(name.iter().chain(b"\n"));
    }
    let in_data = module
        .variables
        .iter()
        .flat_map(|(_, data)| data.chunks())
        .filter_map(|chunk| if let Chunk::Address(address) = chunk { Some(address.symbol) } else { None });
    let named: HashSet<SymbolId> =
        functions.iter().flat_map(|function| function.body.named.iter().copied()).chain(in_data).collect();
    for id in module.symbols.keys().filter(|id| !context.symbol(*id).is_defined && named.contains(id)) {
        printer.declare(id);
    }
    printer.str("\t.section .note.GNU-stack,\"\",@progbits\n");
    Ok(printer.text)
}
