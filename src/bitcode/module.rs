//! The module's block: its symbols, and the blocks that they refer to.

use super::attributes::{self, Attributes};
use super::constants::{self, Values};
use super::function::{self, Decoder};
use super::malformed;
use super::metadata::{self, Metadata};
use super::stream::{ABBREVIATIONS_BLOCK, Abbreviations, Entry, Record, Stream};
use super::text::Text;
use super::types::{self, Shape, Types};
use crate::error::{Error, Result};

const VARIABLE: u64 = 7;
const FUNCTION: u64 = 8;
const ALIAS: u64 = 14;
const INDIRECT_FUNCTION: u64 = 18;
/// The order in which LLVM prints them.
const KINDS: [u64; 4] = [VARIABLE, ALIAS, INDIRECT_FUNCTION, FUNCTION];

struct Global {
    code: u64,
    /// Its record, from after its name.
    fields: [u64; 19],
}

#[derive(Default)]
pub struct Module<'a> {
    pub abbreviations: Abbreviations,
    pub types: Types,
    pub attributes: Attributes,
    pub values: Values<'a>,
    pub metadata: Metadata<'a>,
    /// The lines that say what it is for, its assembly text and its comdats.
    header: Text,
    sections: Vec<Vec<u8>>,
    comdats: Vec<&'a [u8]>,
    /// These are the first values.
    globals: Vec<Global>,
    bodies: Vec<Stream<'a>>,
}

pub fn write_convention(text: &mut Text, number: u64) -> &mut Text {
    const KNOWN: [(u64, &str); 10] = [
        (0, ""),
        (8, "fastcc "),
        (9, "coldcc "),
        (14, "preserve_mostcc "),
        (15, "preserve_allcc "),
        (16, "swiftcc "),
        (18, "tailcc "),
        (21, "preserve_nonecc "),
        (78, "x86_64_sysvcc "),
        (79, "win64cc "),
    ];
    match KNOWN.iter().find(|(known, _)| *known == number) {
        Some((_, name)) => text.put(name),
        None => text.put("cc").number(number).put(" "),
    }
}

fn write_linkage(text: &mut Text, [linkage, is_local, visibility, thread_model, unnamed]: [u64; 5]) -> &mut Text {
    let name = match linkage {
        0 => "",
        2 => "appending ",
        3 => "internal ",
        7 => "extern_weak ",
        8 => "common ",
        9 => "private ",
        12 => "available_externally ",
        16..=19 => "weak ",
        _ => "unknown.linkage ",
    };
    let models =
        ["", "thread_local ", "thread_local(localdynamic) ", "thread_local(initialexec) ", "thread_local(localexec) "];
    text.put(name).put_if(is_local != 0, "dso_local ").word(&["", "hidden ", "protected "], visibility);
    text.word(&models, thread_model).put_if(unnamed == 1, "unnamed_addr ")
}

impl<'a> Module<'a> {
    pub fn read(mut block: Stream<'a>, names: &'a [u8]) -> Result<Self> {
        let (mut module, mut record) = (Self::default(), Record::default());
        // Attributes name types, which may come after them; and symbols are numbered before constants.
        let (mut later, mut symbol_names) = (Vec::new(), Vec::new());
        loop {
            match block.next(&mut record, &module.abbreviations)? {
                Entry::End => break,
                Entry::Block(inner) if inner.id == ABBREVIATIONS_BLOCK => {
                    module.abbreviations = inner.into_abbreviations()?
                }
                Entry::Block(inner) if inner.id == function::BLOCK => module.bodies.push(inner),
                Entry::Block(inner) => later.push(inner),
                Entry::Record => {
                    let name = names.get(record.get(0) as usize..).and_then(|rest| rest.get(..record.get(1) as usize));
                    let name = || name.ok_or_else(|| block.damage("a name is not in the table of strings"));
                    if KINDS.contains(&record.code) {
                        symbol_names.push(name()?);
                        module.globals.push(Global {
                            code: record.code,
                            fields: std::array::from_fn(|index| record.get(2 + index)),
                        });
                    } else if record.code == 12 {
                        module.comdats.push(name()?);
                        let kinds = ["", "any", "exactmatch", "largest", "nodeduplicate", "samesize"];
                        module.header.put("$").name(name()?).put(" = comdat ").word(&kinds, record.get(2)).put("\n");
                    } else {
                        module.read_property(&record)?;
                    }
                }
            }
        }
        let order =
            [types::BLOCK, attributes::GROUPS_BLOCK, attributes::LISTS_BLOCK, constants::BLOCK, metadata::BLOCK];
        for id in order {
            if id == constants::BLOCK {
                module.name_symbols(&symbol_names);
            }
            for inner in later.extract_if(.., |inner| inner.id == id) {
                let Self { abbreviations, types, attributes, values, metadata, .. } = &mut module;
                match id {
                    types::BLOCK => types.read(inner, abbreviations)?,
                    attributes::GROUPS_BLOCK => attributes.read_groups(inner, abbreviations, types)?,
                    attributes::LISTS_BLOCK => attributes.read_lists(inner, abbreviations)?,
                    constants::BLOCK => values.read(inner, abbreviations, types)?,
                    _ => metadata.read(inner, abbreviations, values, types)?,
                }
            }
        }
        Ok(module)
    }

    fn read_property(&mut self, record: &Record<'_>) -> Result<()> {
        let start = match record.code {
            1 if record.get(0) != 2 => return Err(Error::unsupported("bitcode in the format of LLVM 4 or older")),
            2 => "target triple = ",
            3 => "target datalayout = ",
            4 => "module asm ",
            16 => "source_filename = ",
            5 => {
                self.sections.push(record.text(0));
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.header.put(start).string(&record.text(0)).put("\n");
        Ok(())
    }

    fn in_printed_order(&self) -> impl Iterator<Item = (usize, &Global)> {
        KINDS
            .into_iter()
            .flat_map(|code| self.globals.iter().enumerate().filter(move |(_, global)| global.code == code))
    }

    fn name_symbols(&mut self, names: &[&[u8]]) {
        let (mut numbers, pointer) = (vec![0; names.len()], self.types.find(&Shape::Pointer));
        let nameless = self.in_printed_order().filter(|(index, _)| names[*index].is_empty());
        nameless.enumerate().for_each(|(number, (index, _))| numbers[index] = number);
        for (name, number) in names.iter().zip(numbers) {
            let (start, words) = (self.values.words.bytes.len(), self.values.words.put("@"));
            _ = if name.is_empty() { words.number(number) } else { words.name(name) };
            self.values.add_written(pointer, start);
        }
    }

    pub fn write(&'a self, text: &mut Text) -> Result<()> {
        text.put(&self.header.bytes).put(&self.types.definitions.bytes).put(&self.attributes.definitions.bytes);
        let (mut bodies, mut decoder) = (self.bodies.iter(), Decoder::new(self, text));
        for (number, global) in self.in_printed_order() {
            match global.code {
                FUNCTION if global.fields[2] != 0 => self.write_header(number, global, None, text)?,
                FUNCTION => {
                    let body = bodies.next().ok_or_else(|| malformed("a function has no body"))?;
                    let first_argument =
                        decoder.read(body.clone(), global.fields[0]).map_err(|error| self.blame(number, error))?;
                    self.write_header(number, global, Some(first_argument), text)?;
                    decoder.write(text);
                }
                VARIABLE => self.write_variable(number, global, text)?,
                _ => self.write_alias(number, global, text)?,
            }
            text.put("\n").check_size()?;
        }
        text.put(&self.metadata.definitions.bytes);
        Ok(())
    }

    fn blame(&self, function: usize, error: Error) -> Error {
        let mut name = Text::default();
        _ = self.values.write(function, &self.types, &mut name);
        error.in_function(name.bytes.get(1..).unwrap_or_default())
    }

    /// Each of the three counts from one.
    fn write_placement(&self, text: &mut Text, comma: &str, [section, comdat, alignment]: [u64; 3]) -> Result<()> {
        let missing = || malformed("a section or a comdat is missing");
        if section != 0 {
            text.put(comma).put("section ").string(self.sections.get(section as usize - 1).ok_or_else(missing)?);
        }
        if comdat != 0 {
            text.put(comma).put("comdat($").name(self.comdats.get(comdat as usize - 1).ok_or_else(missing)?).put(")");
        }
        text.put_if(alignment != 0, comma).alignment("align ", alignment);
        Ok(())
    }

    fn write_variable(&self, number: usize, global: &Global, text: &mut Text) -> Result<()> {
        let [
            ty,
            kind,
            initializer,
            linkage,
            alignment,
            section,
            visibility,
            thread_model,
            unnamed,
            may_change,
            _,
            comdat,
            _,
            is_local,
            _,
            partition,
            sanitizers,
            code_model,
            _,
        ] = global.fields;
        self.values.write(number, &self.types, text)?;
        text.put(" = ").put_if(initializer == 0 && linkage == 0, "external ");
        write_linkage(text, [linkage, is_local, visibility, thread_model, unnamed])
            .put_if(kind >> 2 != 0, "addrspace ");
        text.put_if(may_change != 0, "externally_initialized ").put(if kind & 1 == 1 {
            "constant "
        } else {
            "global "
        });
        text.put(self.types.text(ty)).put(" ");
        if initializer != 0 {
            self.values.write(initializer as usize - 1, &self.types, text)?;
        }
        text.put_if(partition != 0, ", partition")
            .put_if(sanitizers & 4 != 0, ", sanitize_memtag")
            .put_if(code_model != 0, ", code_model");
        self.write_placement(text, ", ", [section, comdat, alignment])
    }

    fn write_alias(&self, number: usize, global: &Global, text: &mut Text) -> Result<()> {
        let [_, _, target, linkage, visibility, other, thread_model, unnamed, is_local, ..] = global.fields;
        self.values.write(number, &self.types, text)?;
        match global.code {
            ALIAS => {
                write_linkage(text.put(" = "), [linkage, is_local, visibility, thread_model, unnamed]).put("alias i8, ")
            }
            _ => write_linkage(text.put(" = "), [linkage, other, visibility, 0, 0]).put("ifunc i8, "),
        };
        self.values.write_typed(target as usize, &self.types, text, 0)
    }

    /// A definition has the number of its first argument.
    fn write_header(
        &self,
        number: usize,
        global: &Global,
        first_argument: Option<usize>,
        text: &mut Text,
    ) -> Result<()> {
        let [
            ty,
            convention,
            _,
            linkage,
            list,
            alignment,
            section,
            visibility,
            collector,
            _,
            prologue,
            _,
            comdat,
            prefix,
            personality,
            is_local,
            space,
            _,
            partition,
        ] = global.fields;
        let Shape::Function { result, parameters, is_variadic } = self.types.shape(ty) else {
            return Err(malformed("a function's type is not that of a function"));
        };
        let attributes = self.attributes.list(list);
        write_linkage(
            text.put(if first_argument.is_some() { "define " } else { "declare " }),
            [linkage, is_local, visibility, 0, 0],
        );
        write_convention(text, convention).put(attributes.result()).put(self.types.text(*result)).put(" ");
        self.values.write(number, &self.types, text)?;
        text.put("(");
        for (index, &parameter) in parameters.iter().enumerate() {
            text.put_if(index > 0, ",").put(self.types.text(parameter)).put(" ").put(attributes.parameter(index));
            first_argument.into_iter().for_each(|first| _ = text.put("%").number(first + index));
        }
        text.put_if(*is_variadic && !parameters.is_empty(), ",")
            .put_if(*is_variadic, "...")
            .put(") ")
            .put(attributes.function());
        self.write_placement(text, " ", [section, comdat, alignment])?;
        let refused = [
            (collector, " gc"),
            (prologue, " prologue"),
            (prefix, " prefix"),
            (space, " addrspace"),
            (partition, " partition"),
        ];
        refused.into_iter().for_each(|(field, word)| _ = text.put_if(field != 0, word));
        if personality != 0 {
            self.values.write_typed(personality as usize - 1, &self.types, text.put(" personality "), 0)?;
        }
        Ok(())
    }
}
