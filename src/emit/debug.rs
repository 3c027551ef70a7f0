//! DWARF 4 for a debugger: one unit with an entry for each function, and the table of lines.
//!
//! In assembly text the assembler makes that table, from directives among the instructions.

use gimli::leb128::write::Leb128;
use gimli::write::{Address, DebugLine, LineProgram, LineString};
use gimli::{DwAt, DwForm, DwTag, Encoding, Format, LineEncoding};

use super::data::{DataSink, Field, Label};
use super::section::Section;
use super::unwind::Recorder;
use super::{Compiled, Context, FunctionCode};
use crate::error::{Error, Result};
use crate::module::Contents;

const VERSION: u16 = 4;
pub const LINES: &str = ".debug_line";
const RANGES: &str = ".debug_ranges";
const ABBREVIATIONS: &str = ".debug_abbrev";

/// The two kinds of entry, which are numbered from one. Only the first has children.
const ENTRIES: [(DwTag, [(DwAt, DwForm); 7]); 2] = [
    (
        gimli::DW_TAG_compile_unit,
        [
            (gimli::DW_AT_producer, gimli::DW_FORM_string),
            (gimli::DW_AT_name, gimli::DW_FORM_string),
            (gimli::DW_AT_comp_dir, gimli::DW_FORM_string),
            (gimli::DW_AT_language, gimli::DW_FORM_data2),
            (gimli::DW_AT_low_pc, gimli::DW_FORM_addr),
            (gimli::DW_AT_stmt_list, gimli::DW_FORM_sec_offset),
            (gimli::DW_AT_ranges, gimli::DW_FORM_sec_offset),
        ],
    ),
    (
        gimli::DW_TAG_subprogram,
        [
            (gimli::DW_AT_name, gimli::DW_FORM_string),
            (gimli::DW_AT_linkage_name, gimli::DW_FORM_string),
            (gimli::DW_AT_decl_file, gimli::DW_FORM_udata),
            (gimli::DW_AT_decl_line, gimli::DW_FORM_udata),
            (gimli::DW_AT_external, gimli::DW_FORM_flag),
            (gimli::DW_AT_low_pc, gimli::DW_FORM_addr),
            (gimli::DW_AT_high_pc, gimli::DW_FORM_data4),
        ],
    ),
];

pub fn start_section<'a>(name: &'static str, sink: &mut impl DataSink<'a>) {
    sink.enter(Section::named(name, Contents::Unloaded), 1);
    sink.mark(Label::Section(name));
}

pub fn is_described<T>(functions: &[Compiled<T>]) -> bool {
    functions.iter().any(|function| function.notes.subprogram.is_some())
}

/// The section of lines must have been started.
pub fn write_entries<'a, T>(context: &Context<'a>, functions: &[Compiled<T>], sink: &mut impl DataSink<'a>) {
    let described = || functions.iter().filter_map(|each| Some((each.symbol, each.notes.subprogram.as_deref()?)));
    let Some((_, first)) = described().next() else { return };
    let number = |number: u32| Leb128::unsigned(number.into());

    start_section(ABBREVIATIONS, sink);
    for ((tag, attributes), code) in ENTRIES.into_iter().zip(1..) {
        let pairs = attributes.map(|(attribute, form)| [attribute.0 as u8, form.0 as u8]);
        sink.bytes([&[code, tag.0 as u8, u8::from(code == 1)], pairs.as_flattened(), &[0, 0]].concat());
    }
    sink.bytes([0]);

    start_section(RANGES, sink);
    for label in described().flat_map(|(function, _)| [Label::Start(function), Label::End(function)]) {
        sink.field(Field::Address(label));
    }
    sink.bytes([0; 16]);

    let file = &context.module.source_files[first.unit_file as usize];
    let language = first.language.to_le_bytes();
    let unit = [b"\x01seldag\0", &file.name[..], b"\0", &file.directory, b"\0", &language, &[0; 8]].concat();
    let entries: Vec<Vec<u8>> = described()
        .map(|(function, subprogram)| {
            let (symbol, location) = (context.symbol(function), subprogram.location);
            let (file, line, is_external) = (number(location.file + 1), number(location.line), !symbol.is_internal());
            [
                b"\x02",
                &subprogram.name[..],
                b"\0",
                &symbol.name,
                b"\0",
                file.bytes(),
                line.bytes(),
                &[is_external.into()],
            ]
            .concat()
        })
        .collect();
    let length = 7 + unit.len() + 8 + entries.iter().map(|entry| entry.len() + 12).sum::<usize>() + 1;
    start_section(".debug_info", sink);
    sink.bytes([&(length as u32).to_le_bytes()[..], &VERSION.to_le_bytes()].concat());
    sink.field(Field::Offset(Label::Section(ABBREVIATIONS)));
    sink.bytes([&[8], &unit[..]].concat());
    sink.field(Field::Offset(Label::Section(LINES)));
    sink.field(Field::Offset(Label::Section(RANGES)));
    for ((function, _), entry) in described().zip(entries) {
        sink.bytes(entry);
        sink.field(Field::Address(Label::Start(function)));
        sink.field(Field::Distance(Label::Start(function), Label::End(function)));
    }
    sink.bytes([0]);
}

pub fn write_lines<'a>(
    context: &Context<'a>,
    functions: &[Compiled<FunctionCode>],
    sink: &mut impl DataSink<'a>,
) -> Result<()> {
    let encoding = Encoding { format: Format::Dwarf32, version: VERSION, address_size: 8 };
    let unused = || LineString::String(b".".to_vec());
    let mut program = LineProgram::new(encoding, LineEncoding::default(), unused(), None, unused(), None);
    let directory = program.default_directory();
    let files = context.module.source_files.iter();
    let files: Vec<_> = files.map(|file| program.add_file(LineString::String(file.path()), directory, None)).collect();
    let mut output = Recorder::default();
    for function in functions {
        let Some(subprogram) = &function.notes.subprogram else { continue };
        program.begin_sequence(Some(Address::Symbol { symbol: output.name(Label::Start(function.symbol)), addend: 0 }));
        for (index, &(offset, location)) in [(0, subprogram.location)].iter().chain(&function.body.lines).enumerate() {
            let row = program.row();
            (row.address_offset, row.file, row.prologue_end) =
                (offset.into(), files[location.file as usize], index == 1);
            (row.line, row.column) = (location.line.into(), location.column.into());
            program.generate_row();
        }
        program.end_sequence(function.body.code.bytes.len() as u64);
    }
    let mut output = DebugLine(output);
    program
        .write(&mut output, encoding, &mut Default::default(), &mut Default::default())
        .map_err(|cause| Error::new(cause.to_string()))?;
    start_section(LINES, sink);
    output.0.replay(sink);
    Ok(())
}
