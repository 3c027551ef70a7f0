//! Inline and module assembly: text in the GNU assembler's language, as a list of machine instructions.
//!
//! An instruction is matched against the syntax in the target's own table, and then against its
//! aliases. The result is laid out, encoded and printed like any other code.
//!
//! Each text is read twice. [`Declarer`] gives the module its symbols, before the module is shared
//! between threads; [`Assembler`] makes the instructions, once the operands are known.

mod cursor;
mod declare;
mod directive;
mod frame;
mod inline;
mod instruction;
mod source;
mod template;

use hashbrown::HashMap;

pub use cursor::{Cursor, Value};
pub use declare::{Declared, Declarer};
pub use inline::{Constraints, Inline};
pub use instruction::Mnemonics;
pub use source::{first_word, operands};
pub use template::Template;

use crate::error::{Result, bail};
use crate::isa::{Description, Reg};
use crate::machine::{Address, Inst, Listing, Marker, Statement};
use crate::module::{Chunk, Module, SymbolId};
use source::Line;

/// What a target says of its assembly text, beyond its instructions and their aliases.
pub struct Dialect {
    pub description: &'static Description,
    /// What starts a comment to the end of the line.
    pub comment: &'static str,
    /// The size of a `.word`. Where it is two, `.align` counts bytes instead of bits.
    pub word_bytes: u8,
    pub entry_frame_offset: i32,
    /// Reads an address, with any prefix that it puts before the instruction.
    pub address: fn(&mut Cursor<'_>, &Scope<'_>) -> Read<Address>,
    /// A register by a name that its description does not list, and which of its own names that is like.
    pub other_register: fn(&str) -> Option<(Reg, u8)>,
    /// The register that holds the part which a clobber names.
    pub containing_register: fn(&str) -> Option<Reg>,
    /// Names that may stand for an immediate.
    pub named_numbers: &'static [(&'static str, i64)],
    /// Appends a matched instruction, as several if it stands for those; or fails, if it cannot be encoded.
    pub finish: fn(Inst, &mut Vec<Inst>) -> Option<()>,
    /// Rewrites an instruction from Intel's syntax, and gives any size that it states for memory.
    pub from_intel: Option<fn(&str, &Scope<'_>) -> Read<String>>,
    pub inline: Inline,
}

/// A part of an instruction, with any prefix or size that goes with it.
type Read<T> = Option<(T, Option<u8>)>;

/// What the names in a text mean, at one of its lines.
pub struct Scope<'a> {
    dialect: &'static Dialect,
    mnemonics: &'a Mnemonics,
    module: &'a Module,
    /// The definitions of each label that may recur: its line, and its symbol.
    recurring: HashMap<&'a str, Vec<(usize, SymbolId)>>,
    constants: HashMap<String, i64>,
    line: usize,
}

impl<'a> Scope<'a> {
    fn new(mnemonics: &'a Mnemonics, module: &'a Module, lines: &'a [Line], declared: &Declared) -> Self {
        let mut recurring: HashMap<_, Vec<_>> = HashMap::new();
        let labels = lines.iter().enumerate().filter_map(|(number, line)| Some((number, line.recurring_label()?)));
        for ((number, name), &symbol) in labels.zip(&declared.labels) {
            recurring.entry(name).or_default().push((number, symbol));
        }
        Self { dialect: mnemonics.dialect, mnemonics, module, recurring, constants: HashMap::new(), line: 0 }
    }

    /// The nearest label of that name, before or at this line, or else after it.
    fn recurring_label(&self, name: &str, is_forward: bool) -> Option<SymbolId> {
        let all = self.recurring.get(name)?;
        let next = all.partition_point(|&(line, _)| line <= self.line);
        Some(all.get(next.checked_sub(usize::from(!is_forward))?)?.1)
    }

    /// The symbol of the label that this line defines.
    fn label(&self, line: &Line) -> Option<SymbolId> {
        match line.recurring_label() {
            Some(name) => self.recurring_label(name, false),
            None => self.module.find(line.text.as_bytes()),
        }
    }

    /// A register, and which of its names this is.
    pub fn register(&self, name: &str) -> Option<(Reg, u8)> {
        let name = name.to_ascii_lowercase();
        self.mnemonics.registers.get(name.as_str()).copied().or_else(|| (self.dialect.other_register)(&name))
    }
}

/// Turns one text into listings, one for each of its sections.
pub struct Assembler<'a> {
    scope: Scope<'a>,
    declared: &'a Declared,
    /// In the order of `declared.sections`.
    listings: Vec<Listing>,
    section: usize,
    /// The section and the block of each label.
    places: HashMap<SymbolId, (usize, u32)>,
    frame: frame::Frame,
    is_intel: bool,
    may_call: bool,
    /// How many more statements `.rept` may make, and how many more bytes of data there may be.
    budget: usize,
}

const MAX_WORK: usize = 1 << 24;

impl<'a> Assembler<'a> {
    /// Assembles a text of which `declared` has been told. The statement's own listing is that of the function.
    pub fn run(
        mnemonics: &Mnemonics,
        module: &Module,
        declared: &Declared,
        text: &str,
        is_intel: bool,
    ) -> Result<Statement> {
        let lines = source::lines(text, mnemonics.dialect)?;
        let mut assembler = Assembler {
            scope: Scope::new(mnemonics, module, &lines, declared),
            declared,
            listings: vec![Listing::default(); declared.sections.len()],
            section: 0,
            places: HashMap::new(),
            frame: frame::Frame::default(),
            is_intel,
            may_call: false,
            budget: MAX_WORK,
        };
        assembler.place_labels(&lines)?;
        assembler.assemble_lines(&lines, 0, 0)?;
        assembler.frame.check_closed()?;
        let mut statement = Statement { may_call: assembler.may_call, ..Statement::default() };
        for (&section, listing) in declared.sections.iter().zip(assembler.listings) {
            match section {
                None => statement.listing = listing,
                Some(_) if listing.code.is_empty() => {}
                Some(section) => statement.fragments.push((section, listing)),
            }
        }
        Ok(statement)
    }

    /// Each line, with the section that it is in.
    fn sections_of<'l>(&self, lines: &'l [Line]) -> impl Iterator<Item = (&'l Line, usize)> + use<'l, 'a> {
        let (mut switches, mut section) = (self.declared.switches.iter(), 0);
        lines.iter().map(move |line| {
            if line.switches_section() {
                section = switches.next().copied().unwrap_or(section);
            }
            (line, section)
        })
    }

    fn place_labels(&mut self, lines: &[Line]) -> Result<()> {
        for (number, (line, section)) in self.sections_of(lines).enumerate().filter(|(_, (line, _))| line.is_label) {
            self.scope.line = number;
            let Some(symbol) = self.scope.label(line) else { bail!("the label `{}` depends on an operand", line.text) };
            let labels = &mut self.listings[section].labels;
            self.places.insert(symbol, (section, labels.len() as u32));
            labels.push(Some(symbol));
        }
        Ok(())
    }

    /// `lines` start at line `first` of the text, inside `depth` repeats.
    fn assemble_lines(&mut self, lines: &[Line], first: usize, depth: u32) -> Result<()> {
        let mut all = self.sections_of(lines).enumerate();
        while let Some((index, (line, section))) = all.next() {
            self.scope.line = first + index;
            self.spend(1)?;
            if depth == 0 {
                self.section = section;
            } else if line.is_label || line.switches_section() || depth > source::MAX_NESTING {
                bail!("`.rept` cannot hold a label, a change of section or more than {} levels", source::MAX_NESTING);
            }
            if line.is_label {
                let block =
                    self.scope.label(line).and_then(|symbol| self.places.get(&symbol)).map_or(0, |place| place.1);
                self.push(Inst::marking(Marker::Label { block, align: 1 }));
            } else if let (".rept", count) = line.split() {
                let body = source::repeated(&lines[index + 1..])?;
                for _ in 0..self.whole_number(count)? {
                    self.spend(1)?;
                    self.assemble_lines(body, first + index + 1, depth + 1)?;
                }
                all.nth(body.len());
            } else {
                self.assemble_statement(&line.text)?;
            }
        }
        Ok(())
    }

    fn spend(&mut self, amount: usize) -> Result<()> {
        match self.budget.checked_sub(amount) {
            Some(rest) => self.budget = rest,
            None => bail!("the assembly text makes more than the limit of {MAX_WORK} statements and bytes"),
        }
        Ok(())
    }

    fn push(&mut self, inst: Inst) {
        self.listings[self.section].code.push(inst);
    }

    fn push_data(&mut self, chunk: Chunk) {
        let listing = &mut self.listings[self.section];
        listing.code.push(Inst { displacement: listing.data.len() as i32, ..Inst::new(Inst::DATA) });
        listing.data.push(chunk);
    }
}
