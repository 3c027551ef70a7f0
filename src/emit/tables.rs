//! What the tables of exceptions and of debug information need to know of a function.

use crate::machine::{Inst, Marker, Site};
use crate::module::{Handlers, Subprogram};

#[derive(Default)]
pub struct Notes {
    /// Present if it has a landing pad, with its call sites in order.
    pub exceptions: Option<Box<(Handlers, Vec<Site>)>>,
    pub subprogram: Option<Box<Subprogram>>,
}

impl Notes {
    pub fn new(code: &[Inst], handlers: &Handlers, subprogram: Option<Subprogram>) -> Self {
        let site = |inst: &Inst| if let Some(Marker::Site(site)) = inst.marker() { Some(site) } else { None };
        let sites: Vec<Site> = handlers.personality.map(|_| code.iter().filter_map(site).collect()).unwrap_or_default();
        Self {
            exceptions: (!sites.is_empty()).then(|| Box::new((handlers.clone(), sites))),
            subprogram: subprogram.map(Box::new),
        }
    }

    pub fn personality(&self) -> Option<crate::module::SymbolId> {
        self.exceptions.as_ref()?.0.personality
    }
}
