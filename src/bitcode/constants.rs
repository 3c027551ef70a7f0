//! Values by their numbers: symbols, constants, and what a function computes.

use num_bigint::{BigInt, Sign};

use super::attributes::skip_range;
use super::malformed;
use super::stream::{Abbreviations, Record, Stream, signed};
use super::text::Text;
use super::types::{self, Shape, Types};
use crate::error::{Error, Result};

pub const BLOCK: u64 = 11;
const MAX_NESTING: u32 = 256;

pub const BINARY: [&str; 13] =
    ["add ", "sub ", "mul ", "udiv ", "sdiv ", "urem ", "srem ", "shl ", "lshr ", "ashr ", "and ", "or ", "xor "];
pub const CASTS: [&str; 14] = [
    "trunc ",
    "zext ",
    "sext ",
    "fptoui ",
    "fptosi ",
    "uitofp ",
    "sitofp ",
    "fptrunc ",
    "fpext ",
    "ptrtoint ",
    "inttoptr ",
    "bitcast ",
    "addrspacecast ",
    "ptrtoaddr ",
];

pub fn write_comparison(text: &mut Text, predicate: u64) -> &mut Text {
    const FLOAT: [&str; 16] = [
        "false ", "oeq ", "ogt ", "oge ", "olt ", "ole ", "one ", "ord ", "uno ", "ueq ", "ugt ", "uge ", "ult ",
        "ule ", "une ", "true ",
    ];
    const INTEGER: [&str; 10] = ["eq ", "ne ", "ugt ", "uge ", "ult ", "ule ", "sgt ", "sge ", "slt ", "sle "];
    if predicate < 32 {
        text.put("fcmp ").word(&FLOAT, predicate)
    } else {
        text.put("icmp ").word(&INTEGER, predicate - 32)
    }
}

#[derive(Clone, Copy)]
enum Form {
    /// It is this range of `words`.
    Written,
    /// It names other constants, which may come later: this range of `fields` is its record's code and fields.
    Composite,
    /// It is `%` and this number.
    Local,
}

#[derive(Clone, Copy)]
struct Value {
    ty: u64,
    form: Form,
    start: usize,
    end: usize,
}

/// The module's values; or a function's, whose numbers carry on from those.
#[derive(Default)]
pub struct Values<'m> {
    outer: Option<&'m Values<'m>>,
    first: usize,
    all: Vec<Value>,
    pub words: Text,
    fields: Vec<u64>,
}

impl<'m> Values<'m> {
    pub fn restart(&mut self, outer: &'m Values<'m>) {
        (self.outer, self.first) = (Some(outer), outer.count());
        self.all.clear();
        self.words.bytes.clear();
        self.fields.clear();
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.first + self.all.len()
    }

    /// Adds a value whose text is what has been put in `words` since `start`.
    pub fn add_written(&mut self, ty: u64, start: usize) {
        self.all.push(Value { ty, form: Form::Written, start, end: self.words.bytes.len() });
    }

    #[inline]
    pub fn add_local(&mut self, ty: u64, name: usize) {
        self.all.push(Value { ty, form: Form::Local, start: name, end: 0 });
    }

    #[inline]
    fn find(&self, number: usize) -> Option<(&Values<'m>, Value)> {
        let owner = self.outer.filter(|_| number < self.first).unwrap_or(self);
        Some((owner, *owner.all.get(number - owner.first)?))
    }

    #[inline]
    pub fn type_of(&self, number: usize) -> Option<u64> {
        self.find(number).map(|(_, value)| value.ty)
    }

    pub fn read(&mut self, mut block: Stream<'_>, shared: &Abbreviations, types: &Types) -> Result<()> {
        let (mut record, mut ty) = (Record::default(), types.find(&Shape::Integer(32)));
        while block.next_record(&mut record, shared)? {
            let start = self.words.bytes.len();
            if record.code == 1 {
                ty = record.get(0);
            } else if write_simple(&record, ty, types, &mut self.words) {
                self.add_written(ty, start);
            } else {
                let start = self.fields.len();
                self.fields.push(record.code);
                self.fields.extend_from_slice(&record.fields);
                self.all.push(Value { ty, form: Form::Composite, start, end: self.fields.len() });
            }
        }
        self.words.pad();
        Ok(())
    }

    #[inline]
    pub fn write(&self, number: usize, types: &Types, text: &mut Text) -> Result<()> {
        self.write_nested(number, types, text, 0)
    }

    /// With its type. Gives nothing for any other value.
    pub fn write_integer(&self, number: usize, types: &Types, text: &mut Text) -> Option<()> {
        let (_, value) = self.find(number).filter(|(_, value)| matches!(value.form, Form::Written))?;
        matches!(types.shape(value.ty), Shape::Integer(..=64)).then(|| self.write_typed(number, types, text, 0).ok())?
    }

    pub fn write_typed(&self, number: usize, types: &Types, text: &mut Text, depth: u32) -> Result<()> {
        text.put(types.text(self.type_of(number).unwrap_or(u64::MAX))).put(" ");
        self.write_nested(number, types, text, depth)
    }

    #[inline(always)]
    fn write_nested(&self, number: usize, types: &Types, text: &mut Text, depth: u32) -> Result<()> {
        let (owner, value) = self.find(number).ok_or_else(|| malformed("a value is missing"))?;
        match value.form {
            Form::Local => _ = text.local(value.start),
            Form::Written => _ = text.put_padded((&owner.words.bytes[value.start..], value.end - value.start)),
            Form::Composite => {
                self.write_composite(&owner.fields[value.start..value.end], value.ty, types, text, depth + 1)?
            }
        }
        text.check_size()
    }

    fn write_composite(&self, record: &[u64], ty: u64, types: &Types, text: &mut Text, depth: u32) -> Result<()> {
        if depth > MAX_NESTING {
            return Err(Error::new(format!("types and constants nest at most {MAX_NESTING} deep")));
        }
        let list = |text: &mut Text, numbers: &mut dyn Iterator<Item = &u64>| {
            numbers.enumerate().try_for_each(|(index, &number)| {
                self.write_typed(number as usize, types, text.put_if(index > 0, ","), depth)
            })
        };
        let end = match *record {
            [7, ref members @ ..] => match types.shape(ty) {
                Shape::Vector { .. } => list(text.put("<"), &mut members.iter()).map(|()| ">")?,
                Shape::Array(_) => list(text.put("["), &mut members.iter()).map(|()| "]")?,
                _ => list(text.put("{"), &mut members.iter()).map(|()| "}")?,
            },
            [10, opcode, a, b, ..] => list(text.word(&BINARY, opcode).put("("), &mut [a, b].iter()).map(|()| ")")?,
            [11, opcode, _, a] => {
                list(text.word(&CASTS, opcode).put("("), &mut [a].iter())?;
                text.put(" to ").put(types.text(ty));
                ")"
            }
            [code @ (12 | 20 | 24 | 31 | 32), pointee, ref rest @ ..] => {
                let mut fields = rest.iter().copied().skip(usize::from(code > 20));
                if code == 31 {
                    fields.next().and_then(|bits| skip_range(&mut fields, bits));
                }
                text.put("getelementptr(").put(types.text(pointee)).put(",");
                list(text, &mut rest[rest.len() - fields.len()..].iter().skip(1).step_by(2)).map(|()| ")")?
            }
            [13, ref operands @ ..] => list(text.put("select("), &mut operands.iter()).map(|()| ")")?,
            [14, _, vector, _, lane] => list(text.put("extractelement("), &mut [vector, lane].iter()).map(|()| ")")?,
            [15, vector, x, _, lane] => {
                list(text.put("insertelement("), &mut [vector, x, lane].iter()).map(|()| ")")?
            }
            [16, a, b, mask] | [19, _, a, b, mask] => {
                list(text.put("shufflevector("), &mut [a, b, mask].iter()).map(|()| ")")?
            }
            [17, _, a, b, predicate] => {
                list(write_comparison(text, predicate).put("("), &mut [a, b].iter()).map(|()| ")")?
            }
            [21, _, function, block] => {
                self.write_nested(function as usize, types, text.put("blockaddress("), depth)?;
                text.put(",%").number(block);
                ")"
            }
            [code @ (27 | 29), _, symbol] => {
                text.put(if code == 27 { "dso_local_equivalent " } else { "no_cfi " });
                self.write_nested(symbol as usize, types, text, depth).map(|()| "")?
            }
            _ => return Err(Error::unsupported(format_args!("the constant with the code {}", record[0]))),
        };
        text.put(end);
        Ok(())
    }
}

/// Writes a constant that names no other, if this is one.
fn write_simple(record: &Record<'_>, ty: u64, types: &Types, text: &mut Text) -> bool {
    let (shape, element) = (types.shape(ty), types.member(ty, 0));
    let is_vector = matches!(shape, Shape::Vector { .. });
    match (record.code, shape) {
        (2, Shape::Integer(_)) => write_number(shape, &[0], text),
        (2, Shape::Pointer) => _ = text.put("null"),
        (2, _) => _ = text.put("zeroinitializer"),
        (3, _) => _ = text.put("undef"),
        (26, _) => _ = text.put("poison"),
        (code @ 4..=6, _) => {
            let words: smallvec::SmallVec<[u64; 2]> =
                record.fields.iter().map(|&field| if code == 6 { field } else { signed(field) as u64 }).collect();
            if is_vector {
                write_number(types.shape(element), &words, text.put("splat (").put(types.text(element)).put(" "));
                text.put(")");
            } else {
                write_number(shape, &words, text);
            }
        }
        (code @ (8 | 9), _) => {
            let mut bytes = record.text(0);
            bytes.extend((code == 9).then_some(0));
            text.put("c").string(&bytes);
        }
        (22, _) => {
            let is_splat = is_vector && record.fields.iter().all(|&field| field == record.get(0));
            let ([open, close], count) = if is_splat {
                (["splat (", ")"], 1)
            } else {
                (if is_vector { ["<", ">"] } else { ["[", "]"] }, usize::MAX)
            };
            for (index, &field) in record.fields.iter().take(count).enumerate() {
                write_number(
                    types.shape(element),
                    &[field],
                    text.put(if index == 0 { open } else { "," }).put(types.text(element)).put(" "),
                );
            }
            text.put(close);
        }
        (30, _) => {
            let bytes = record.text(0);
            let (template, rest) =
                bytes.get(3..).and_then(|rest| rest.split_at_checked(record.get(2) as usize)).unwrap_or_default();
            text.put("asm ").flags(&["sideeffect ", "alignstack ", "inteldialect ", "unwind "], record.get(1));
            text.string(template).put(",").string(rest.get(1..).unwrap_or_default());
        }
        _ => return false,
    }
    true
}

fn write_number(shape: &Shape, words: &[u64], text: &mut Text) {
    let [low, high] = [0, 1].map(|index| words.get(index).copied().unwrap_or(0));
    match *shape {
        Shape::Integer(1) => text.put(if low & 1 == 1 { "true" } else { "false" }),
        Shape::Integer(bits @ 2..=64) => text.number(crate::dag::sign_extend(low, bits as u32)),
        Shape::Integer(bits @ ..=0x1_0000) if words.len() <= 0x400 => {
            let number =
                BigInt::from_bytes_le(Sign::Plus, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
            text.format(format_args!(
                "{}",
                if number.bits() == bits { &number - (BigInt::from(1) << bits) } else { number }
            ))
        }
        // Converting would make a signalling NaN quiet.
        Shape::Float(types::FLOAT) if f32::from_bits(low as u32).is_nan() => {
            text.format(format_args!("0x{:X}", low >> 31 << 63 | 0x7ff << 52 | (low & 0x7f_ffff) << 29))
        }
        Shape::Float(types::FLOAT) => {
            text.format(format_args!("0x{:X}", f64::from(f32::from_bits(low as u32)).to_bits()))
        }
        Shape::Float(types::DOUBLE) => text.format(format_args!("0x{low:016X}")),
        Shape::Float(types::HALF) => text.format(format_args!("0xH{low:04X}")),
        Shape::Float(types::BFLOAT) => text.format(format_args!("0xR{low:04X}")),
        Shape::Float(types::EXTENDED) => text.format(format_args!("0xK{low:016X}{high:04X}")),
        Shape::Float(_) => text.format(format_args!("0xL{low:016X}{high:016X}")),
        _ => text.put("unknown"),
    };
}

pub fn is_string(block: u64, code: u64) -> bool {
    block == BLOCK && matches!(code, 8 | 9)
}
