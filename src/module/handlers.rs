//! What one function's landing pads catch, in the form of the Itanium C++ ABI's exception tables.

use gimli::leb128::write::Leb128;
use hashbrown::HashMap;

use super::SymbolId;

/// A type of exception; without one, any.
pub type Caught = Option<SymbolId>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Clause {
    Catch(Caught),
    /// The pad is for what is none of these.
    Filter(Vec<Caught>),
    Cleanup,
}

#[derive(Clone, Default)]
pub struct Handlers {
    pub personality: Option<SymbolId>,
    /// The first has the number one.
    pub types: Vec<Caught>,
    /// Lists of the numbers of types, each ending with a zero.
    pub filters: Vec<u8>,
    /// Records of a clause and of the distance to the next.
    pub actions: Vec<u8>,
    numbers: HashMap<Caught, u32>,
    known: HashMap<Vec<Clause>, u32>,
}

impl Handlers {
    pub fn clear(&mut self) {
        if self.personality.is_some() || !self.types.is_empty() {
            *self = Self::default();
        }
    }

    /// The selector that a landing pad gets when it catches `ty`.
    pub fn type_number(&mut self, ty: Caught) -> u32 {
        *self.numbers.entry(ty).or_insert_with(|| {
            self.types.push(ty);
            self.types.len() as u32
        })
    }

    /// What a call site names `clauses` by: one more than the offset of their first record, or zero for a mere cleanup.
    pub fn action(&mut self, clauses: Vec<Clause>) -> u32 {
        if clauses.iter().all(|clause| *clause == Clause::Cleanup) {
            return 0;
        }
        if let Some(&action) = self.known.get(&clauses) {
            return action;
        }
        let action = self.actions.len() as u32 + 1;
        for (index, clause) in clauses.iter().enumerate() {
            let selector = match clause {
                Clause::Catch(ty) => self.type_number(*ty).into(),
                Clause::Filter(types) => self.add_filter(types),
                Clause::Cleanup => 0,
            };
            self.actions.extend_from_slice(Leb128::signed(selector).bytes());
            self.actions.push(u8::from(index + 1 < clauses.len()));
        }
        self.known.insert(clauses, action);
        action
    }

    fn add_filter(&mut self, types: &[Caught]) -> i64 {
        let start = self.filters.len() as i64;
        for &ty in types {
            let number = self.type_number(ty);
            self.filters.extend_from_slice(Leb128::unsigned(number.into()).bytes());
        }
        self.filters.push(0);
        -1 - start
    }
}
