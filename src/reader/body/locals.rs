//! What each `%name` of a function stands for. Numbered names, which are nearly all, index a vector.

use indexmap::IndexMap;

use super::Value;
use crate::builder::Builder;
use crate::dag::{Block, SDValue, SelectionDAG};
use crate::error::{Error, Result, bail};
use crate::reader::lexer::Name;
use crate::reader::types::{Type, Types};

/// How far a number may run ahead of the vector and still be put in it.
const MAX_GAP: usize = 1 << 16;

#[derive(Clone, Copy, Default)]
enum Local {
    #[default]
    Unknown,
    Value(Value),
    Block(Block),
    /// Used, but not yet defined.
    AwaitedValue(Value),
    AwaitedBlock(Block),
}

#[derive(Default)]
pub struct Locals<'a> {
    numbered: Vec<Local>,
    /// Its entries lie in the order of their first mention, so that a long function stays in the cache.
    others: IndexMap<Name<'a>, Local, hashbrown::DefaultHashBuilder>,
    /// Whether `others` has a number, which must then be looked for there first.
    has_far_numbers: bool,
    next_number: u32,
    /// Names that were used before their definitions, and where.
    awaited: Vec<(Name<'a>, usize)>,
    /// How many of those are still not defined.
    undefined: usize,
    /// The scalars of aggregates.
    pub fields: Vec<SDValue>,
}

impl<'a> Locals<'a> {
    pub fn clear(&mut self) {
        self.numbered.clear();
        if self.others.capacity() > 1024.max(8 * self.others.len()) {
            self.others = IndexMap::default();
        }
        self.others.clear();
        self.awaited.clear();
        self.fields.clear();
        (self.has_far_numbers, self.next_number, self.undefined) = (false, 0, 0);
    }

    #[inline(always)]
    fn entry(&mut self, name: &Name<'a>) -> &mut Local {
        match *name {
            Name::Number(number)
                if (number as usize) < self.numbered.len() + MAX_GAP
                    && !(self.has_far_numbers && self.others.contains_key(name)) =>
            {
                if number as usize >= self.numbered.len() {
                    self.numbered.resize(number as usize + 16, Local::Unknown);
                }
                &mut self.numbered[number as usize]
            }
            _ => self.other_entry(name),
        }
    }

    fn other_entry(&mut self, name: &Name<'a>) -> &mut Local {
        self.has_far_numbers |= matches!(name, Name::Number(_));
        self.others.entry(name.clone()).or_default()
    }

    #[inline(always)]
    pub fn numbered_scalar(&self, number: u32) -> Option<SDValue> {
        if let Some(Local::Value(Value::Scalar(value))) = self.numbered.get(number as usize) {
            Some(*value)
        } else {
            None
        }
    }

    /// What has no name takes the next number.
    #[inline]
    pub fn name_or_next(&mut self, name: Option<Name<'a>>) -> Name<'a> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            self.next_number = number.wrapping_add(1);
        }
        name
    }

    pub fn aggregate(&mut self, scalars: impl IntoIterator<Item = SDValue>) -> Value {
        let start = self.fields.len();
        self.fields.extend(scalars);
        Value::Aggregate(start as u32, (self.fields.len() - start) as u32)
    }

    /// A value of type `ty` from its scalars.
    pub fn pack(&mut self, ty: Type, scalars: impl IntoIterator<Item = SDValue>) -> Value {
        match ty {
            Type::Aggregate(_) => self.aggregate(scalars),
            _ => scalars.into_iter().next().map_or(Value::Void, Value::Scalar),
        }
    }

    #[inline]
    pub fn scalars<'s>(&'s self, value: &'s Value) -> &'s [SDValue] {
        match value {
            Value::Void => &[],
            Value::Scalar(scalar) => std::slice::from_ref(scalar),
            Value::Aggregate(start, count) => &self.fields[*start as usize..][..*count as usize],
        }
    }

    #[inline]
    pub fn define(&mut self, name: &Name<'a>, value: Value, builder: &mut Builder<'_>) -> Result<()> {
        match std::mem::replace(self.entry(name), Local::Value(value)) {
            Local::Unknown => Ok(()),
            Local::AwaitedValue(awaited) => {
                self.undefined -= 1;
                let (placeholders, scalars) = (self.scalars(&awaited), self.scalars(&value));
                if !placeholders
                    .iter()
                    .map(|&each| builder.dag.ty(each))
                    .eq(scalars.iter().map(|&each| builder.dag.ty(each)))
                {
                    bail!("`%{name}` was used with another type");
                }
                placeholders
                    .iter()
                    .zip(scalars)
                    .for_each(|(&placeholder, &scalar)| builder.define(placeholder, scalar));
                Ok(())
            }
            Local::AwaitedBlock(_) => bail!("`%{name}` was used as a block"),
            _ => bail!("`%{name}` is defined twice"),
        }
    }

    pub fn read(
        &mut self,
        name: &Name<'a>,
        ty: Type,
        offset: usize,
        types: &Types<'_, 'a>,
        builder: &mut Builder<'_>,
    ) -> Result<Value> {
        match (*self.entry(name), ty) {
            (Local::Value(Value::Scalar(value)) | Local::AwaitedValue(Value::Scalar(value)), Type::Value(ty))
                if builder.dag.ty(value) == ty =>
            {
                Ok(Value::Scalar(value))
            }
            (
                Local::Value(value @ Value::Aggregate(..)) | Local::AwaitedValue(value @ Value::Aggregate(..)),
                Type::Aggregate(_),
            ) if types
                .leaves(ty)?
                .iter()
                .map(|leaf| leaf.0)
                .eq(self.scalars(&value).iter().map(|&each| builder.dag.ty(each))) =>
            {
                Ok(value)
            }
            (Local::Unknown, _) => {
                let value = self.pack(ty, types.leaves(ty)?.iter().map(|&(leaf, _)| builder.placeholder(leaf)));
                *self.entry(name) = Local::AwaitedValue(value);
                self.expect(name, offset);
                Ok(value)
            }
            (Local::Block(_) | Local::AwaitedBlock(_), _) => bail!("`%{name}` is a block, not a value"),
            _ => bail!("`%{name}` has another type"),
        }
    }

    #[inline]
    fn expect(&mut self, name: &Name<'a>, offset: usize) {
        self.awaited.push((name.clone(), offset));
        self.undefined += 1;
    }

    #[inline]
    pub fn block(&mut self, name: &Name<'a>, offset: usize, dag: &mut SelectionDAG) -> Result<Block> {
        let entry = self.entry(name);
        match *entry {
            Local::Block(block) | Local::AwaitedBlock(block) => Ok(block),
            Local::Unknown => {
                let block = dag.add_block();
                *entry = Local::AwaitedBlock(block);
                self.expect(name, offset);
                Ok(block)
            }
            _ => bail!("`%{name}` is a value, not a block"),
        }
    }

    #[inline]
    pub fn define_block(&mut self, name: &Name<'a>, is_entry: bool, dag: &mut SelectionDAG) -> Result<Block> {
        let entry = self.entry(name);
        let was_awaited = matches!(entry, Local::AwaitedBlock(_));
        let block = match *entry {
            Local::Unknown if is_entry => Block::ENTRY,
            Local::Unknown => dag.add_block(),
            Local::AwaitedBlock(block) => block,
            Local::AwaitedValue(_) => bail!("`%{name}` was used as a value"),
            _ => bail!("`%{name}` is defined twice"),
        };
        *entry = Local::Block(block);
        self.undefined -= usize::from(was_awaited);
        Ok(block)
    }

    pub fn first_scalar(&mut self, name: &Name<'a>) -> Option<SDValue> {
        let Local::Value(value) = *self.entry(name) else { return None };
        self.scalars(&value).first().copied()
    }

    pub fn find_block(&mut self, name: &Name<'a>) -> Option<Block> {
        if let Local::Block(block) = *self.entry(name) { Some(block) } else { None }
    }

    pub fn check_all_defined(&mut self) -> Result<()> {
        if self.undefined == 0 {
            return Ok(());
        }
        let mut awaited = std::mem::take(&mut self.awaited).into_iter();
        let missing =
            awaited.find(|(name, _)| matches!(self.entry(name), Local::AwaitedValue(_) | Local::AwaitedBlock(_)));
        missing.map_or(Ok(()), |(name, offset)| Err(Error::new(format!("`%{name}` is never defined")).at(offset)))
    }
}
