//! The first reading of a text: its labels, its sections, the symbols that it names, and what it says of them.

use hashbrown::{HashMap, HashSet};

use super::cursor::BY_NUMBER;
use super::source::{self, Line, operands};
use super::{Cursor, Mnemonics, Scope, Value};
use crate::error::{Error, Result, bail};
use crate::module::{Binding, Contents, Extent, Module, SymbolId, SymbolKind, Visibility};

/// The directives that only say something of a symbol.
pub const OF_SYMBOLS: [&str; 10] =
    [".globl", ".global", ".weak", ".local", ".hidden", ".internal", ".protected", ".type", ".size", ".symver"];
pub const ASSIGNMENTS: [&str; 3] = [".set", ".equ", ".equiv"];

/// What the second reading of a text needs of the first.
#[derive(Default)]
pub struct Declared {
    /// Tells this text from the module's others.
    pub number: usize,
    /// Of the labels that may recur, in order.
    pub(super) labels: Vec<SymbolId>,
    /// The nameless symbol that says where each section goes; none for the function's own. It starts in the first.
    pub(super) sections: Vec<Option<SymbolId>>,
    /// Which of them each change of section leads to.
    pub(super) switches: Vec<usize>,
}

/// Reads all of a module's texts in turn.
pub struct Declarer<'a> {
    mnemonics: &'a Mnemonics,
    module: &'a mut Module,
    count: usize,
    /// The symbols whose binding a directive has given, and likewise their type.
    bound: HashSet<SymbolId>,
    typed: HashSet<SymbolId>,
    aliases: Vec<SymbolId>,
}

fn malformed(line: &Line) -> Error {
    Error::new(format!("cannot read the directive `{}`", line.text))
}

impl<'a> Declarer<'a> {
    pub fn new(mnemonics: &'a Mnemonics, module: &'a mut Module) -> Self {
        Self { mnemonics, module, count: 0, bound: HashSet::new(), typed: HashSet::new(), aliases: Vec::new() }
    }

    /// The number that the next text will have.
    pub fn next_number(&self) -> usize {
        self.count
    }

    pub fn declare(&mut self, text: &str, is_inline: bool) -> Result<Declared> {
        let lines = source::lines(text, self.mnemonics.dialect)?;
        let mut declared = Declared { number: self.count, ..Declared::default() };
        self.count += 1;
        self.declare_sections(&lines, is_inline, &mut declared)?;
        for line in &lines {
            if line.recurring_label().is_some() {
                declared.labels.push(self.module.anonymous_symbol(SymbolKind::Label));
            } else if line.is_label {
                self.define(&line.text)?;
            } else if !line.switches_section() && !line.split().0.starts_with(".asci") && line.split().0 != ".string" {
                let is_symbol =
                    |name: &str| !name.starts_with(|first: char| first.is_ascii_digit() || first == BY_NUMBER);
                Cursor::new(line.split().1)
                    .names()
                    .filter(|name| is_symbol(name))
                    .for_each(|name| _ = self.symbol(&name));
            }
        }
        let (mut scope, mut facts) = (Scope::new(self.mnemonics, self.module, &lines, &declared), Vec::new());
        for (number, line) in lines.iter().enumerate() {
            let (directive, rest) = line.split();
            scope.line = number;
            if ASSIGNMENTS.contains(&directive) || directive == ".size" {
                let mut cursor = Cursor::new(rest);
                let name = cursor.name().filter(|_| cursor.eat(",")).ok_or_else(|| malformed(line))?;
                let value =
                    cursor.expression(&scope).filter(|_| cursor.rest().is_empty()).ok_or_else(|| malformed(line))?;
                match value.constant() {
                    Some(number) if directive != ".size" => _ = scope.constants.insert(name.into_owned(), number),
                    _ => facts.push((line, value)),
                }
            } else if OF_SYMBOLS.contains(&directive) {
                facts.push((line, Value::default()));
            }
        }
        drop(scope);
        facts.into_iter().try_for_each(|(line, value)| self.apply(line, value))?;
        Ok(declared)
    }

    /// Returns the aliases that the texts have defined.
    pub fn finish(self) -> Vec<SymbolId> {
        self.aliases
    }

    fn symbol(&mut self, name: &str) -> SymbolId {
        let (is_new, id) = (self.module.find(name.as_bytes()).is_none(), self.module.symbol(name.as_bytes()));
        if is_new && name.starts_with(".L") {
            self.module.symbols[id].binding = Binding::Private;
        }
        id
    }

    fn define(&mut self, name: &str) -> Result<SymbolId> {
        let id = self.symbol(name);
        let symbol = &mut self.module.symbols[id];
        if std::mem::replace(&mut symbol.is_defined, true) {
            bail!("`{name}` is defined twice");
        }
        if !self.bound.contains(&id) {
            symbol.binding = if name.starts_with(".L") { Binding::Private } else { Binding::Internal };
        }
        if !self.typed.contains(&id) {
            symbol.kind = SymbolKind::Label;
        }
        Ok(id)
    }

    /// `value` is that of the directive's expression, if it has one.
    fn apply(&mut self, line: &Line, value: Value) -> Result<()> {
        let (directive, rest) = line.split();
        let is_list = !matches!(directive, ".type" | ".size" | ".symver") && !ASSIGNMENTS.contains(&directive);
        for operand in operands(rest).take(if is_list { usize::MAX } else { 1 }) {
            let name = Cursor::new(operand).name().ok_or_else(|| malformed(line))?;
            if name.starts_with(BY_NUMBER) {
                return Err(Error::unsupported(format_args!("`{directive}` on an operand")));
            }
            let (id, second) = (self.symbol(&name), operands(rest).nth(1));
            let symbol = &mut self.module.symbols[id];
            match (directive, value) {
                (".globl" | ".global", _) if symbol.binding == Binding::Weak && self.bound.contains(&id) => {}
                (".globl" | ".global", _) => symbol.binding = Binding::Global,
                (".weak", _) => symbol.binding = Binding::Weak,
                (".local", _) => symbol.binding = Binding::Internal,
                (".hidden" | ".internal", _) => symbol.visibility = Visibility::Hidden,
                (".protected", _) => symbol.visibility = Visibility::Protected,
                (".type", _) => {
                    let kind = match Cursor::new(rest).names().last().as_deref() {
                        Some("function" | "STT_FUNC") => SymbolKind::Function,
                        Some("object" | "STT_OBJECT") => SymbolKind::Variable,
                        Some("notype" | "STT_NOTYPE") => SymbolKind::Label,
                        _ => return Err(Error::unsupported(format_args!("`{}`", line.text))),
                    };
                    if symbol.kind == SymbolKind::Label || !symbol.is_defined {
                        symbol.kind = kind;
                    }
                    self.typed.insert(id);
                }
                (".symver", _) if operands(rest).count() == 2 => {
                    self.module.versions.extend(second.map(|name| (id, name.trim_matches('"').into())))
                }
                (".size", Value { symbol: None, minus: None, number }) => {
                    symbol.extent = Some(Extent::Bytes(number as u64))
                }
                (".size", Value { symbol: Some(end), minus, number: 0 }) if minus == Some(id) => {
                    symbol.extent = Some(Extent::UpTo(end))
                }
                (_, Value { symbol: Some(target), minus: None, number }) if directive != ".size" => {
                    self.define(&name)?;
                    self.module.symbols[id].kind = SymbolKind::Alias { target, offset: number };
                    self.aliases.push(id);
                }
                _ => return Err(Error::unsupported(format_args!("`{}`", line.text))),
            }
            self.bound.extend(matches!(directive, ".globl" | ".global" | ".weak").then_some(id));
        }
        Ok(())
    }

    fn declare_sections(&mut self, lines: &[Line], is_inline: bool, declared: &mut Declared) -> Result<()> {
        let mut names = HashMap::<_, _>::from_iter([(".text".to_owned(), 0)]);
        declared.sections.push((!is_inline).then(|| self.section(".text", &[])).transpose()?);
        let ((mut current, mut previous), mut pushed) = ((0, 0), Vec::new());
        for line in lines.iter().filter(|line| line.switches_section()) {
            let (directive, rest) = line.split();
            pushed.extend((directive == ".pushsection").then_some((current, previous)));
            (current, previous) = match directive {
                ".previous" => (previous, current),
                ".popsection" => pushed.pop().ok_or_else(|| Error::new("`.popsection` has no `.pushsection`"))?,
                _ => {
                    let mut written: Vec<&str> = operands(rest).map(|operand| operand.trim_matches('"')).collect();
                    if !directive.ends_with("section") {
                        written.insert(0, directive);
                    }
                    let (name, attributes) = written.split_first().ok_or_else(|| malformed(line))?;
                    if !names.contains_key(*name) {
                        names.insert((*name).to_owned(), declared.sections.len());
                        declared.sections.push(Some(self.section(name, attributes)?));
                    }
                    (names[*name], current)
                }
            };
            declared.switches.push(current);
        }
        if is_inline && current != 0 {
            bail!("inline assembly must end in the section that it starts in");
        }
        Ok(())
    }

    /// `attributes` are the flags, the type, and what the flags ask for.
    fn section(&mut self, name: &str, attributes: &[&str]) -> Result<SymbolId> {
        let is_named =
            |prefix: &str| name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let usual =
            [(".text", "ax"), (".data", "aw"), (".rodata", "a")].into_iter().find(|(prefix, _)| is_named(prefix));
        let flags = attributes.first().copied().or(usual.map(|(_, flags)| flags)).unwrap_or_default();
        let kind = attributes.get(1).map_or("", |kind| kind.trim_start_matches(['@', '%']));
        let contents = match Contents::by_name(name.as_bytes()) {
            Some(Contents::Note) if !flags.contains('a') => Contents::UnloadedNote,
            Some(contents) => contents,
            None if kind == "nobits" => Contents::Zeros,
            None if flags.contains('x') => Contents::Code,
            None if flags.contains('w') => Contents::Writable,
            None if flags.contains('a') => Contents::ReadOnly,
            None => Contents::Unloaded,
        };
        let is_known =
            flags.chars().all(|flag| "awxMSGR?".contains(flag)) && !(flags.contains('w') && flags.contains('x'));
        if !is_known || matches!(contents, Contents::ThreadData | Contents::ThreadZeros) || name.contains('\0') {
            return Err(Error::unsupported(format_args!("the section `{name}` with the flags `{flags}`")));
        }
        let group = attributes.get(2 + usize::from(flags.contains('M'))).filter(|_| flags.contains('G'));
        let (comdat, id) = (group.map(|group| self.symbol(group)), self.module.anonymous_symbol(SymbolKind::Label));
        let symbol = &mut self.module.symbols[id];
        // Nothing is merged, so such data must not share a name with a section that is.
        symbol.section =
            Some(if flags.contains('M') && is_named(".rodata") { ".rodata" } else { name }.as_bytes().into());
        (symbol.contents, symbol.comdat, symbol.is_retained) = (Some(contents), comdat, flags.contains('R'));
        Ok(id)
    }
}
