//! Places an image in memory, and settles its references.
//!
//! One mapping holds, each from the start of a page: the code, with the unwinding tables and the portals; what is
//! read-only once it is relocated, with the template of the thread-local variables; and what is writable. So
//! everything that the module defines is near. A *portal* serves a symbol that may be far: it has a stub that
//! jumps there, and the symbol's entry of the GOT. The address of an indirect function is that of its stub.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;

use super::relocation::{Field, Route, classify, stub};
use super::system::{Pages, Protection, Reserve, page_size};
use super::thread_local::{ThreadStorage, thread_address};
use crate::abi::JIT_THREAD_ADDRESS;
use crate::emit::image::{Filled, Image, Reference, Spot, Target};
use crate::error::{Error, Result, bail};
use crate::module::{Binding, Contents, Symbol, SymbolId};

/// A stub, the address that it jumps to, and an entry of the GOT.
const PORTAL_BYTES: u64 = 32;
pub const STUB_TARGET: u64 = 16;
const GOT_ENTRY: u64 = 24;
const FRAMES: &[u8] = b".eh_frame";

#[derive(Clone, Copy, PartialEq)]
enum Segment {
    Code,
    ReadOnly,
    Template,
    Writable,
}

fn segment(filled: &Filled<'_>) -> Option<Segment> {
    Some(match filled.section.contents {
        Contents::Code => Segment::Code,
        // Most modules then need just one page.
        Contents::ReadOnly if *filled.section.name == *FRAMES => Segment::Code,
        Contents::Writable if filled.section.name.starts_with(b".data.rel.ro") => Segment::ReadOnly,
        Contents::Writable | Contents::Zeros => Segment::Writable,
        Contents::ThreadData | Contents::ThreadZeros => Segment::Template,
        Contents::Unloaded | Contents::UnloadedNote => return None,
        _ => Segment::ReadOnly,
    })
}

/// A module in memory, none of whose code has run.
pub struct Linked {
    pub pages: Pages,
    pub code: Range<u64>,
    pub symbols: HashMap<Box<[u8]>, u64>,
    pub frames: Option<u64>,
    /// The portal and the resolver of each indirect function.
    pub resolvers: Vec<(u64, u64)>,
    /// In the order in which they are run, and in which they are registered.
    pub initializers: Vec<u64>,
    pub finalizers: Vec<u64>,
    /// It may register functions of its own to be run when it goes.
    pub uses_handle: bool,
    pub thread_storage: Option<Box<ThreadStorage>>,
}

/// Offsets from the first page.
#[derive(Default)]
struct Plan {
    sections: Vec<u64>,
    portals: HashMap<SymbolId, u64>,
    commons: HashMap<SymbolId, u64>,
    code_end: u64,
    template: Range<u64>,
    template_align: u64,
    read_only_end: u64,
    /// Only zeros follow.
    filled_end: u64,
    end: u64,
    align: u64,
}

impl Plan {
    fn take(&mut self, size: u64, align: u64) -> u64 {
        let start = self.end.next_multiple_of(align);
        (self.end, self.align) = (start + size, self.align.max(align));
        start
    }

    fn place(&mut self, image: &Image<'_>, wanted: Segment) {
        for is_zeros in [false, true] {
            let own = |(_, filled): &(usize, &Filled<'_>)| {
                segment(filled) == Some(wanted) && filled.section.contents.is_zeros() == is_zeros
            };
            for (number, filled) in image.sections.iter().enumerate().filter(own) {
                // The unwinder's list ends with a zero.
                self.sections[number] =
                    self.take(filled.size + if *filled.section.name == *FRAMES { 4 } else { 0 }, filled.align);
                self.filled_end = if is_zeros { self.filled_end } else { self.end };
            }
        }
    }

    fn new(image: &Image<'_>) -> Self {
        let (page, module) = (page_size(), image.context.module);
        let mut plan = Self { sections: vec![0; image.sections.len()], ..Self::default() };
        plan.place(image, Segment::Code);
        let referred = image.references.iter().filter_map(|reference| match reference.target {
            Target::Symbol(id) if !module.symbols[id].is_defined => Some(id),
            Target::Indirect(id) => Some(id),
            _ => None,
        });
        let indirect = module.symbols.iter().filter(|(_, symbol)| symbol.is_indirect).map(|(id, _)| id);
        for id in referred.chain(indirect) {
            if !plan.portals.contains_key(&id) {
                let portal = plan.take(PORTAL_BYTES, 16);
                plan.portals.insert(id, portal);
            }
        }
        plan.code_end = plan.take(0, page);
        plan.place(image, Segment::ReadOnly);
        let templates = image.sections.iter().filter(|filled| segment(filled) == Some(Segment::Template));
        plan.template_align = templates.map(|filled| filled.align).max().unwrap_or(1);
        plan.template.start = plan.take(0, plan.template_align);
        plan.place(image, Segment::Template);
        (plan.template.end, plan.read_only_end) = (plan.end, plan.take(0, page));
        plan.place(image, Segment::Writable);
        for &(id, _) in module.variables.iter().filter(|(id, _)| module.symbols[*id].binding == Binding::Common) {
            let offset = plan.take(image.entries[id].size, module.symbols[id].align);
            plan.commons.insert(id, offset);
        }
        plan
    }
}

struct Linker<'a> {
    image: &'a Image<'a>,
    plan: Plan,
    base: u64,
    pages: Pages,
    /// The addresses of what the module does not define.
    imports: HashMap<SymbolId, u64>,
}

impl Linker<'_> {
    fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.image.context.module.symbols[id]
    }

    fn spot(&self, (section, offset): Spot) -> u64 {
        self.base + self.plan.sections[section] + offset
    }

    fn portal(&self, id: SymbolId) -> Option<u64> {
        self.plan.portals.get(&id).map(|offset| self.base + offset)
    }

    fn definition(&self, id: SymbolId) -> Option<u64> {
        self.image.entries[id]
            .spot
            .map(|spot| self.spot(spot))
            .or_else(|| Some(self.base + self.plan.commons.get(&id)?))
    }

    /// A weak symbol that is missing, and a label that nothing reaches, are null.
    fn address(&self, id: SymbolId) -> u64 {
        let own = if self.symbol(id).is_indirect { self.portal(id) } else { self.definition(id) };
        own.or_else(|| self.imports.get(&id).copied()).unwrap_or(0)
    }

    /// The bounds of a named section, which a linker defines as `__start_NAME` and `__stop_NAME`.
    fn section_bound(&self, name: &[u8]) -> Option<u64> {
        let (start, stop) = (name.strip_prefix(b"__start_"), name.strip_prefix(b"__stop_"));
        let named =
            self.image.sections.iter().enumerate().filter(|(_, filled)| start.or(stop) == Some(&*filled.section.name));
        let bounds = named.map(|(number, filled)| self.spot((number, if start.is_some() { 0 } else { filled.size })));
        if start.is_some() { bounds.min() } else { bounds.max() }
    }

    fn find_imports(&mut self, find: &dyn Fn(&[u8]) -> Result<Option<usize>>) -> Result<()> {
        let mut missing = Vec::new();
        for &id in self.plan.portals.keys() {
            let symbol = self.symbol(id);
            let found = match &*symbol.name {
                _ if symbol.is_defined || symbol.is_internal() => continue,
                b"__dso_handle" => Some(self.base),
                name if name == JIT_THREAD_ADDRESS.as_bytes() => Some(thread_address as *const () as u64),
                name if let Some(bound) = self.section_bound(name) => Some(bound),
                name => find(name)?.map(|address| address as u64),
            };
            match found {
                Some(address) => _ = self.imports.insert(id, address),
                None if symbol.binding == Binding::Weak => {}
                None => missing.push(format!("`{}`", String::from_utf8_lossy(&symbol.name))),
            }
        }
        if !missing.is_empty() {
            missing.sort_unstable();
            bail!("nothing that is loaded defines {}", missing.join(", "));
        }
        Ok(())
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        self.pages.bytes(address..address + bytes.len() as u64).copy_from_slice(bytes);
    }

    /// For a thread-local variable, the GOT holds what `thread_address` takes.
    fn fill_portals(&mut self) -> Result<Option<Box<ThreadStorage>>> {
        let (mut storage, template) = (None, self.base + self.plan.template.start..self.base + self.plan.template.end);
        let code = stub(self.image.context.format.architecture).map(u32::to_le_bytes);
        for (id, portal) in self.plan.portals.iter().map(|(&id, offset)| (id, self.base + offset)).collect::<Vec<_>>() {
            let mut address = self.address(id);
            if self.symbol(id).thread_model.is_some() {
                let storage = match &mut storage {
                    Some(storage) => storage,
                    none => none.insert(ThreadStorage::new(template.clone(), self.plan.template_align)?),
                };
                address =
                    storage.add_variable(self.definition(id).map(|own| own - template.start), &self.symbol(id).name);
            }
            self.write(portal, code.as_flattened());
            self.write(portal + STUB_TARGET, [address.to_le_bytes(); 2].as_flattened());
        }
        Ok(storage)
    }

    /// `upper` is the place and the target of the last `auipc`.
    fn settle(
        &mut self,
        Reference { place, kind, target, minus, addend }: Reference,
        upper: &mut (u64, u64),
    ) -> Result<()> {
        let symbol = if let Target::Symbol(id) | Target::Indirect(id) = target { Some(id) } else { None };
        let name = |this: &Self| {
            symbol.map_or("a label".into(), |id| format!("`{}`", String::from_utf8_lossy(&this.symbol(id).name)))
        };
        let Some((route, field)) = classify(self.image.context.format.architecture, kind) else {
            return Err(Error::unsupported(format_args!(
                "in the JIT, a relocation of type {} against {}",
                kind.0,
                name(self)
            )));
        };
        let (place, portal) = (self.spot(place), symbol.and_then(|id| self.portal(id)));
        let address = match target {
            Target::Symbol(id) | Target::Indirect(id) => {
                portal.filter(|_| route == Route::Got).map_or(self.address(id), |portal| portal + GOT_ENTRY)
            }
            Target::Spot(spot) | Target::Label(spot) => self.spot(spot),
        };
        if !matches!(field, Field::LowerI | Field::LowerS) {
            *upper = (minus.map_or(place, |id| self.address(id)), address.wrapping_add_signed(addend));
        }
        let by_stub = || field.bits(place, portal.filter(|_| route == Route::Call)?.wrapping_add_signed(addend));
        let Some(bits) = field.bits(upper.0, upper.1).or_else(by_stub) else {
            bail!("{} is beyond the reach of a direct reference to it", name(self))
        };
        self.pages
            .bytes(place..place + field.size())
            .iter_mut()
            .zip(bits.to_le_bytes())
            .for_each(|(byte, bits)| *byte |= bits);
        Ok(())
    }

    /// The functions that the sections of this kind list, by priority.
    fn listed_functions(&mut self, kinds: &[Contents]) -> Vec<u64> {
        let image = self.image;
        let mut lists: Vec<_> =
            image.sections.iter().enumerate().filter(|(_, filled)| kinds.contains(&filled.section.contents)).collect();
        let has_priority = |name: &[u8]| name.last().is_some_and(u8::is_ascii_digit);
        lists.sort_by_key(|(_, Filled { section, .. })| {
            (section.contents != kinds[0], !has_priority(&section.name), &section.name)
        });
        let mut functions = Vec::new();
        for (number, filled) in lists {
            let start = self.spot((number, 0));
            functions.extend(
                self.pages.bytes(start..start + filled.size).as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)),
            );
        }
        functions
    }
}

pub fn link(
    image: &Image<'_>,
    reserve: &Mutex<Reserve>,
    find: &dyn Fn(&[u8]) -> Result<Option<usize>>,
) -> Result<Linked> {
    let (plan, page, module) = (Plan::new(image), page_size(), image.context.module);
    let size = plan.end.max(1) + (plan.align - page);
    let pages = reserve
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .take(size.next_multiple_of(page), size <= 2 * plan.filled_end + 3 * page)?;
    let base = pages.start().next_multiple_of(plan.align);
    let mut linker = Linker { image, plan, base, pages, imports: HashMap::new() };
    linker.find_imports(find)?;
    let is_loaded = |number: usize| segment(&image.sections[number]).is_some();
    for (number, filled) in image.sections.iter().enumerate().filter(|(number, _)| is_loaded(*number)) {
        linker.write(linker.spot((number, 0)), &filled.bytes);
    }
    let (thread_storage, mut upper) = (linker.fill_portals()?, (0, 0));
    image
        .references
        .iter()
        .filter(|reference| is_loaded(reference.place.0))
        .try_for_each(|&reference| linker.settle(reference, &mut upper))?;

    let named = module
        .symbols
        .iter()
        .filter(|(_, symbol)| symbol.is_defined && symbol.binding != Binding::Private && symbol.thread_model.is_none());
    let indirect = linker.plan.portals.keys().filter(|&&id| module.symbols[id].is_indirect);
    let mut resolvers: Vec<_> = indirect.filter_map(|&id| linker.portal(id).zip(linker.definition(id))).collect();
    resolvers.sort_unstable();
    let (code, read_only_end) = (base..base + linker.plan.code_end, base + linker.plan.read_only_end);
    let mut linked = Linked {
        symbols: named.map(|(id, symbol)| (symbol.name.clone(), linker.address(id))).collect(),
        frames: image
            .sections
            .iter()
            .position(|filled| *filled.section.name == *FRAMES)
            .map(|number| linker.spot((number, 0))),
        resolvers,
        initializers: linker.listed_functions(&[Contents::EarlyInitializers, Contents::Initializers]),
        finalizers: linker.listed_functions(&[Contents::Finalizers]),
        uses_handle: linker.imports.values().any(|&address| address == base),
        thread_storage,
        code: code.clone(),
        pages: linker.pages,
    };
    linked.pages.protect(code.end..read_only_end, Protection::ReadOnly)?;
    linked.pages.protect(code, Protection::Executable).map(|()| linked)
}
