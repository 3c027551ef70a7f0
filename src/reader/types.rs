//! LLVM's types and their layout in memory. A pointer is read as an `i64`.
//!
//! Named types live in the module's table. A type that is spelled out in a function goes in that
//! reader's own table, which carries on the module's numbering.

use hashbrown::HashMap;

use super::lexer::{Lexer, Name, ShortWord};
use crate::dag::ValueType;
use crate::error::{Error, Result};

/// Nearly every type in a function is one of these. Finding it by its second byte takes no branch to mispredict.
const COMMON_TYPES: [(ShortWord, ValueType); 16] = {
    let mut table = [(ShortWord::new(b"ptr"), ValueType::POINTER); 16];
    table[b'1' as usize % 16] = (ShortWord::new(b"i1"), ValueType::I1);
    table[b'8' as usize % 16] = (ShortWord::new(b"i8"), ValueType::I8);
    table[b'3' as usize % 16] = (ShortWord::new(b"i32"), ValueType::I32);
    table[b'6' as usize % 16] = (ShortWord::new(b"i64"), ValueType::I64);
    table
};

pub const MAX_NESTING: u32 = 256;
/// The most scalars that an aggregate may have if it is used as a value. In memory there is no limit.
const MAX_LEAVES: u64 = 1 << 16;
const MAX_SIZE: u64 = 1 << 48;

/// Types that have a layout, but no values yet: each name, with its size, which is also its alignment.
const FOREIGN: [(&str, u64); 7] = [
    ("ppc_fp128", 16),
    ("x86_mmx", 8),
    ("x86_amx", 1024),
    ("token", 1),
    ("metadata", 1),
    ("label", 1),
    ("ptr addrspace", 8),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    Value(ValueType),
    Aggregate(u32),
    /// An index into `FOREIGN`.
    Foreign(u32),
}

#[derive(Clone)]
pub enum Members {
    Array(Type, u64),
    /// Each field's type, its offset, and how many scalars come before it.
    Struct(Box<[(Type, u64, u64)]>),
    Opaque,
}

#[derive(Clone)]
pub struct Aggregate {
    pub members: Members,
    size: u64,
    align: u64,
    leaves: u64,
    depth: u32,
}

#[derive(Clone, Copy)]
enum Named {
    /// Its definition is at this offset.
    Unread(usize),
    BeingRead,
    Read(Type),
}

/// The module's types.
pub struct NamedTypes<'a> {
    aggregates: Vec<Aggregate>,
    names: HashMap<Name<'a>, Named>,
    /// Of integers wider than 64 bits; older data layouts have 8.
    pub wide_align: u64,
}

impl<'a> NamedTypes<'a> {
    pub fn new() -> Self {
        Self { aggregates: Vec::new(), names: HashMap::new(), wide_align: 16 }
    }

    /// Returns whether the name is new.
    pub fn declare(&mut self, name: Name<'a>, offset: usize) -> bool {
        self.names.insert(name, Named::Unread(offset)).is_none()
    }

    /// Reads every definition, each after those that it contains.
    pub fn resolve(&mut self, text: &'a [u8]) -> Result<()> {
        let mut work: Vec<(usize, Name<'a>)> = self
            .names
            .iter()
            .filter_map(
                |(name, state)| if let Named::Unread(offset) = state { Some((*offset, name.clone())) } else { None },
            )
            .collect();
        work.sort_unstable_by_key(|(offset, _)| std::cmp::Reverse(*offset));
        while let Some((offset, name)) = work.pop() {
            if let Some(Named::Read(_)) = self.names.get(&name) {
                continue;
            }
            self.names.insert(name.clone(), Named::BeingRead);
            let (mut types, mut lexer) = (Types::new(self), Lexer::new(text, offset));
            let ty = if lexer.eat_word("opaque") {
                types.add(Members::Opaque, 0, 1, &lexer)?
            } else {
                types.parse(&mut lexer)?
            };
            let Types { mut own, missing, .. } = types;
            if missing.is_empty() {
                self.aggregates.append(&mut own);
                self.names.insert(name, Named::Read(ty));
            } else {
                work.push((offset, name));
                work.extend(missing);
            }
        }
        Ok(())
    }
}

/// The module's types, and those met since.
pub struct Types<'m, 'a> {
    named: &'m NamedTypes<'a>,
    own: Vec<Aggregate>,
    /// Named types that were met before being read.
    missing: Vec<(usize, Name<'a>)>,
}

impl<'m, 'a> Types<'m, 'a> {
    pub fn new(named: &'m NamedTypes<'a>) -> Self {
        Self { named, own: Vec::new(), missing: Vec::new() }
    }

    /// A point to return to with [`forget_since`](Self::forget_since).
    pub fn mark(&self) -> usize {
        self.own.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        self.own.truncate(mark);
    }

    /// Whether two types are the same scalar, or aggregates of one size with as many scalars.
    pub fn are_alike(&self, a: Type, b: Type) -> bool {
        a == b
            || matches!((a, b), (Type::Aggregate(_), Type::Aggregate(_)))
                && (self.size(a), self.leaf_count(a)) == (self.size(b), self.leaf_count(b))
    }

    #[inline]
    pub fn aggregate(&self, index: u32) -> &Aggregate {
        self.named
            .aggregates
            .get(index as usize)
            .unwrap_or_else(|| &self.own[index as usize - self.named.aggregates.len()])
    }

    pub fn align(&self, ty: Type) -> u64 {
        match ty {
            Type::Void => 1,
            Type::Value(ty) if ty.is_vector() || ty.is_float() || ty.bits() <= 64 => {
                ty.bytes().next_power_of_two().into()
            }
            Type::Value(_) => self.named.wide_align,
            Type::Aggregate(index) => self.aggregate(index).align,
            Type::Foreign(index) => FOREIGN[index as usize].1,
        }
    }

    /// The distance between neighbours in an array.
    #[inline]
    pub fn size(&self, ty: Type) -> u64 {
        match ty {
            Type::Void => 0,
            Type::Value(value) => u64::from(value.bytes()).next_multiple_of(self.align(ty)),
            Type::Aggregate(index) => self.aggregate(index).size,
            Type::Foreign(index) => FOREIGN[index as usize].1,
        }
    }

    pub fn leaf_count(&self, ty: Type) -> u64 {
        match ty {
            Type::Void => 0,
            Type::Aggregate(index) => self.aggregate(index).leaves,
            _ => 1,
        }
    }

    /// Member `index` of an aggregate: its type, its offset, and how many scalars come before it.
    #[inline]
    pub fn member(&self, ty: Type, index: u64) -> Option<(Type, u64, u64)> {
        let Type::Aggregate(aggregate) = ty else { return None };
        match &self.aggregate(aggregate).members {
            Members::Array(element, count) => (index < *count)
                .then(|| (*element, index * self.size(*element), index.saturating_mul(self.leaf_count(*element)))),
            Members::Struct(fields) => fields.get(index as usize).copied(),
            Members::Opaque => None,
        }
    }

    /// The scalars of `ty` in order, with their offsets.
    pub fn leaves(&self, ty: Type) -> Result<smallvec::SmallVec<[(ValueType, u64); 2]>> {
        if self.leaf_count(ty) > MAX_LEAVES {
            return Err(Error::new(format!("a value has more than the limit of {MAX_LEAVES} scalars")));
        }
        let mut leaves = smallvec::SmallVec::new();
        self.visit_leaves(ty, 0, &mut |leaf, offset| leaves.push((leaf, offset)))?;
        Ok(leaves)
    }

    fn visit_leaves(&self, ty: Type, start: u64, visit: &mut impl FnMut(ValueType, u64)) -> Result<()> {
        match ty {
            _ if self.leaf_count(ty) == 0 => {}
            Type::Aggregate(_) => (0..)
                .map_while(|index| self.member(ty, index))
                .try_for_each(|(member, offset, _)| self.visit_leaves(member, start + offset, visit))?,
            _ => visit(self.value_type(ty)?, start),
        }
        Ok(())
    }

    #[inline]
    pub fn value_type(&self, ty: Type) -> Result<ValueType> {
        match ty {
            Type::Value(ty) => Ok(ty),
            Type::Foreign(index) => {
                Err(Error::unsupported(format_args!("a value of type `{}`", FOREIGN[index as usize].0)))
            }
            _ => Err(Error::new("expected an integer, a float, a pointer or a vector")),
        }
    }

    #[inline(always)]
    pub fn parse(&mut self, lexer: &mut Lexer<'a>) -> Result<Type> {
        let start = *lexer;
        let (word, ty) = COMMON_TYPES[usize::from(lexer.peek_second()) % COMMON_TYPES.len()];
        if !lexer.eat_short_word(word) {
            return self.parse_nested(lexer, 0);
        }
        if lexer.peek() == b'*' || lexer.peek() == b'a' && lexer.at_word("addrspace") {
            *lexer = start;
            return self.parse_nested(lexer, 0);
        }
        Ok(Type::Value(ty))
    }

    /// A type that values can have, and that is no aggregate.
    #[inline(always)]
    pub fn parse_value_type(&mut self, lexer: &mut Lexer<'a>) -> Result<ValueType> {
        let start = lexer.offset;
        let ty = self.parse(lexer)?;
        self.value_type(ty).map_err(|error| error.at(start))
    }

    fn parse_nested(&mut self, lexer: &mut Lexer<'a>, depth: u32) -> Result<Type> {
        if depth > MAX_NESTING {
            return Err(too_deep(lexer));
        }
        let start = *lexer;
        let ty = match lexer.peek() {
            b'%' => self.parse_name(lexer)?,
            b'[' => {
                lexer.advance(1);
                let (count, element) = self.parse_count_and_element(lexer, b']', depth)?;
                self.add(
                    Members::Array(element, count),
                    self.size(element).saturating_mul(count),
                    self.align(element),
                    &start,
                )?
            }
            b'{' => self.parse_struct(lexer, false, depth)?,
            b'<' => {
                lexer.advance(1);
                if lexer.peek() == b'{' {
                    self.parse_struct(lexer, true, depth)?
                } else {
                    self.parse_vector(lexer, depth)?
                }
            }
            _ => parse_scalar(lexer)?,
        };
        if lexer.peek() == b'*' {
            return Err(typed_pointer(&start));
        }
        Ok(ty)
    }

    fn parse_name(&mut self, lexer: &mut Lexer<'a>) -> Result<Type> {
        let start = *lexer;
        let name = lexer.name(b'%')?;
        match self.named.names.get(&name) {
            Some(Named::Read(ty)) => Ok(*ty),
            Some(Named::Unread(offset)) => {
                self.missing.push((*offset, name));
                Ok(Type::Value(ValueType::I8))
            }
            // Only a pointer to itself can name it, which is reported next.
            Some(Named::BeingRead) if lexer.peek() == b'*' => Ok(Type::Void),
            Some(Named::BeingRead) => Err(start.error(format!("the type `%{name}` contains itself"))),
            None => Err(start.error(format!("the type `%{name}` is not defined"))),
        }
    }

    fn parse_member(&mut self, lexer: &mut Lexer<'a>, depth: u32) -> Result<Type> {
        let start = *lexer;
        Some(self.parse_nested(lexer, depth + 1)?)
            .filter(|&ty| ty != Type::Void)
            .ok_or_else(|| start.expected("a type with a size"))
    }

    fn parse_count_and_element(&mut self, lexer: &mut Lexer<'a>, close: u8, depth: u32) -> Result<(u64, Type)> {
        let count = lexer.number()?;
        lexer.expect_word("x")?;
        let element = self.parse_member(lexer, depth)?;
        lexer.expect(close).map(|()| (count, element))
    }

    fn parse_vector(&mut self, lexer: &mut Lexer<'a>, depth: u32) -> Result<Type> {
        let start = *lexer;
        if lexer.at_word("vscale") {
            return Err(Error::unsupported("a scalable vector").at(start.offset));
        }
        let (lanes, lane) = self.parse_count_and_element(lexer, b'>', depth)?;
        let lane = self.value_type(lane).map_err(|error| error.at(start.offset))?;
        if lane.is_vector()
            || !(1..=ValueType::MAX_LANES.into()).contains(&lanes)
            || lanes as u32 * lane.bits() > ValueType::MAX_BITS
        {
            return Err(start.error(format!(
                "a vector has 1 to {} scalar lanes, and at most {} bits",
                ValueType::MAX_LANES,
                ValueType::MAX_BITS
            )));
        }
        Ok(Type::Value(lane.vector(lanes as u32)))
    }

    fn parse_struct(&mut self, lexer: &mut Lexer<'a>, is_packed: bool, depth: u32) -> Result<Type> {
        let (start, mut fields) = (*lexer, Vec::new());
        let (mut size, mut align, mut leaves) = (0u64, 1, 0u64);
        lexer.expect(b'{')?;
        lexer.list(b'}', |lexer| {
            let field = self.parse_member(lexer, depth)?;
            let field_align = if is_packed { 1 } else { self.align(field) };
            let offset = size.next_multiple_of(field_align);
            fields.push((field, offset, leaves));
            (size, align, leaves) = (
                (offset + self.size(field)).min(2 * MAX_SIZE),
                align.max(field_align),
                leaves.saturating_add(self.leaf_count(field)),
            );
            Ok(())
        })?;
        if is_packed {
            lexer.expect(b'>')?;
        }
        self.add(Members::Struct(fields.into()), size.next_multiple_of(align), align, &start)
    }

    fn add(&mut self, members: Members, size: u64, align: u64, start: &Lexer<'a>) -> Result<Type> {
        let depth_of = |ty: Type| if let Type::Aggregate(index) = ty { self.aggregate(index).depth } else { 0 };
        let (leaves, depth) = match &members {
            Members::Array(element, count) => (self.leaf_count(*element).saturating_mul(*count), depth_of(*element)),
            Members::Struct(fields) => fields.iter().fold((0u64, 0), |(leaves, depth), field| {
                (leaves.saturating_add(self.leaf_count(field.0)), depth.max(depth_of(field.0)))
            }),
            Members::Opaque => (0, 0),
        };
        if depth >= MAX_NESTING {
            return Err(too_deep(start));
        }
        if size > MAX_SIZE {
            return Err(start.error(format!("this type is larger than the limit of {MAX_SIZE} bytes")));
        }
        self.own.push(Aggregate { members, size, align, leaves, depth: depth + 1 });
        Ok(Type::Aggregate((self.named.aggregates.len() + self.own.len() - 1) as u32))
    }
}

pub fn typed_pointer(lexer: &Lexer<'_>) -> Error {
    lexer.error("typed pointers are not supported: this is IR from LLVM 14 or older; use `ptr`")
}

pub fn too_deep(lexer: &Lexer<'_>) -> Error {
    lexer.error(format!("types and constants nest at most {MAX_NESTING} deep"))
}

fn parse_scalar(lexer: &mut Lexer<'_>) -> Result<Type> {
    let start = *lexer;
    let foreign = |name: &[u8]| {
        FOREIGN.iter().position(|(known, _)| known.as_bytes() == name).map(|index| Type::Foreign(index as u32))
    };
    let ty = match lexer.word() {
        b"void" => Some(Type::Void),
        b"float" => Some(Type::Value(ValueType::F32)),
        b"double" => Some(Type::Value(ValueType::F64)),
        b"half" => Some(Type::Value(ValueType::F16)),
        b"bfloat" => Some(Type::Value(ValueType::BF16)),
        b"x86_fp80" => Some(Type::Value(ValueType::F80)),
        b"fp128" => Some(Type::Value(ValueType::F128)),
        b"ptr" if address_space(lexer)? == 0 => Some(Type::Value(ValueType::POINTER)),
        b"ptr" => foreign(b"ptr addrspace"),
        b"target" => return Err(Error::unsupported("a target extension type").at(start.offset)),
        [b'i', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => {
            let bits =
                digits.iter().fold(0u32, |bits, digit| bits.saturating_mul(10).saturating_add((digit - b'0').into()));
            if !(1..=ValueType::MAX_BITS).contains(&bits) {
                return Err(start.error(format!("an integer has 1 to {} bits", ValueType::MAX_BITS)));
            }
            Some(Type::Value(ValueType::int(bits)))
        }
        other => foreign(other),
    };
    ty.ok_or_else(|| start.expected("a type"))
}

/// An optional `addrspace(N)`.
pub fn address_space(lexer: &mut Lexer<'_>) -> Result<u64> {
    if !lexer.eat_word("addrspace") {
        return Ok(0);
    }
    lexer.expect(b'(')?;
    let space = lexer.number()?;
    lexer.expect(b')').map(|()| space)
}
