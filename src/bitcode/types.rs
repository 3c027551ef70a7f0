//! The table of types. Every aggregate gets a number for its name, so that no type's text is long.

use hashbrown::HashMap;

use super::stream::{Abbreviations, Record, Stream};
use super::text::{PADDING, Text};
use crate::error::{Error, Result};

pub const BLOCK: u64 = 17;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shape {
    Void,
    Integer(u64),
    /// With the code of its record.
    Float(u64),
    Pointer,
    Metadata,
    Vector {
        lanes: u64,
        lane: u64,
    },
    Array(u64),
    Struct(Box<[u64]>),
    Function {
        result: u64,
        parameters: Box<[u64]>,
        is_variadic: bool,
    },
    Other,
}

pub const FLOAT: u64 = 3;
pub const DOUBLE: u64 = 4;
pub const HALF: u64 = 10;
pub const EXTENDED: u64 = 13;
pub const BFLOAT: u64 = 23;

#[derive(Default)]
pub struct Types {
    all: Vec<(Shape, Box<[u8]>)>,
    by_shape: HashMap<Shape, u64>,
    pub boolean: u64,
    pub definitions: Text,
}

impl Types {
    #[inline]
    pub fn shape(&self, ty: u64) -> &Shape {
        self.all.get(ty as usize).map_or(&Shape::Other, |entry| &entry.0)
    }

    #[inline]
    pub fn text(&self, ty: u64) -> &[u8] {
        let (bytes, length) = self.padded(ty);
        &bytes[..length]
    }

    /// The text with its padding, and its length without.
    #[inline]
    pub fn padded(&self, ty: u64) -> (&[u8], usize) {
        self.all.get(ty as usize).map_or((b"unknown", 7), |(_, bytes)| (bytes, bytes.len() - PADDING))
    }

    /// The table has the type of every value, even where no record spells it.
    pub fn find(&self, shape: &Shape) -> u64 {
        self.by_shape.get(shape).copied().unwrap_or(u64::MAX)
    }

    pub fn member(&self, ty: u64, index: u64) -> u64 {
        match self.shape(ty) {
            Shape::Vector { lane: element, .. } | Shape::Array(element) => *element,
            Shape::Struct(fields) => fields.get(index as usize).copied().unwrap_or(u64::MAX),
            _ => u64::MAX,
        }
    }

    /// `lane`, or as many of it as `like` has lanes.
    #[inline]
    pub fn with_lanes_of(&self, like: u64, lane: u64) -> u64 {
        match *self.shape(like) {
            Shape::Vector { lanes, .. } => self.find(&Shape::Vector { lanes, lane }),
            _ => lane,
        }
    }

    pub fn read(&mut self, mut block: Stream<'_>, shared: &Abbreviations) -> Result<()> {
        let mut record = Record::default();
        while block.next_record(&mut record, shared)? {
            let mut text = Text::default();
            let shape = match record.code {
                // The number of entries, and a name.
                1 | 19 => continue,
                8 => {
                    return Err(Error::new(
                        "typed pointers are not supported: this bitcode was made without opaque ones",
                    ));
                }
                6 | 11 | 18 | 20 => {
                    text.put("%").number(self.all.len());
                    self.define(&record)
                }
                _ => self.scalar(&record, &mut text).ok_or_else(|| block.damage("a type is unknown"))?,
            };
            // Of structs, only a literal one without packing is ever looked for.
            if record.code != 20 && (record.code != 18 || record.get(0) == 0) {
                self.by_shape.entry(shape.clone()).or_insert(self.all.len() as u64);
            }
            text.pad();
            self.all.push((shape, text.into_word()));
        }
        self.boolean = self.find(&Shape::Integer(1));
        Ok(())
    }

    fn define(&mut self, record: &Record<'_>) -> Shape {
        let mut text = std::mem::take(&mut self.definitions);
        text.put("%").number(self.all.len()).put(" = type ");
        let (is_packed, fields) = (record.get(0) != 0, record.from(1));
        let shape = match record.code {
            6 => {
                text.put("opaque");
                Shape::Other
            }
            11 => {
                text.put("[").number(record.get(0)).put(" x ").put(self.text(record.get(1))).put("]");
                Shape::Array(record.get(1))
            }
            _ => {
                text.put_if(is_packed, "<").put("{");
                fields
                    .iter()
                    .enumerate()
                    .for_each(|(index, &field)| _ = text.put_if(index > 0, ",").put(self.text(field)));
                text.put("}").put_if(is_packed, ">");
                Shape::Struct(fields.into())
            }
        };
        text.put("\n");
        self.definitions = text;
        shape
    }

    fn scalar(&self, record: &Record<'_>, text: &mut Text) -> Option<Shape> {
        let (name, shape) = match record.code {
            2 => ("void", Shape::Void),
            FLOAT => ("float", Shape::Float(FLOAT)),
            DOUBLE => ("double", Shape::Float(DOUBLE)),
            HALF => ("half", Shape::Float(HALF)),
            BFLOAT => ("bfloat", Shape::Float(BFLOAT)),
            EXTENDED => ("x86_fp80", Shape::Float(EXTENDED)),
            14 => ("fp128", Shape::Float(14)),
            15 => ("ppc_fp128", Shape::Float(15)),
            5 => ("label", Shape::Other),
            16 => ("metadata", Shape::Metadata),
            17 => ("x86_mmx", Shape::Other),
            22 => ("token", Shape::Other),
            24 => ("x86_amx", Shape::Other),
            26 => ("target(\"\")", Shape::Other),
            25 if record.get(0) == 0 => ("ptr", Shape::Pointer),
            25 => {
                text.put("ptr addrspace(").number(record.get(0));
                (")", Shape::Other)
            }
            7 => {
                text.put("i").number(record.get(0));
                ("", Shape::Integer(record.get(0)))
            }
            12 if !matches!(self.shape(record.get(1)), Shape::Vector { .. }) => {
                let (lanes, lane) = (record.get(0), record.get(1));
                text.put("<").put_if(record.get(2) != 0, "vscale x ").number(lanes).put(" x ").put(self.text(lane));
                (">", Shape::Vector { lanes, lane })
            }
            21 => {
                let (result, parameters) = (record.get(1), record.from(2).into());
                ("function", Shape::Function { result, parameters, is_variadic: record.get(0) != 0 })
            }
            _ => return None,
        };
        text.put(name);
        Some(shape)
    }
}
