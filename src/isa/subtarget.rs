//! A target with one choice of features.

use super::{Description, Features, Legality};

/// How code finds the addresses of symbols.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RelocationModel {
    /// The program is linked at a fixed address.
    #[default]
    Static,
    /// The code runs at any address.
    Pic,
}

pub struct Subtarget {
    pub description: &'static Description,
    pub features: Features,
    pub legality: Legality,
    pub relocation_model: RelocationModel,
    /// Atomic operations may be plain ones.
    pub is_single_threaded: bool,
    /// No dynamic linker will see the code, so thread-local variables are reached through a call.
    pub is_for_jit: bool,
}

impl Subtarget {
    pub fn new(description: &'static Description, features: Features, relocation_model: RelocationModel) -> Self {
        let types = description.classes.iter().flat_map(|class| class.types.iter().zip(class.type_features));
        let mut legality = Legality::new(types.filter(|(_, needed)| features.contains(**needed)).map(|(ty, _)| *ty));
        legality.vector_setup_cost = description.vector_setup_cost;
        for entry in description.legality.iter().filter(|entry| features.contains(entry.features)) {
            legality.set(entry.opcode, entry.ty, entry.from.unwrap_or(entry.ty), entry.action);
        }
        Self { description, features, legality, relocation_model, is_single_threaded: false, is_for_jit: false }
    }
}
