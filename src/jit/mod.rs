//! Loads a module into this process.
//!
//! `link` places the sections of an image in one mapping and settles their references, `relocation` knows each
//! processor's fields, and `system` is every call to the operating system. No page is ever writable and executable
//! at once: the mapping is filled, and then its code is made executable.

#![allow(unsafe_code, reason = "JIT memory and foreign calls")]

mod code;
mod link;
mod relocation;
mod system;
mod thread_local;

use std::ffi::{CString, OsStr};
use std::io::Write;
use std::sync::Mutex;

use hashbrown::HashMap;

pub use code::Code;

use crate::emit::image::Image;
use crate::emit::{Compiled, Context, FunctionCode};
use crate::error::{Error, Result, bail};
use crate::frontend::{Module, NeededLibrary};
use system::{Library, Reserve};

/// What compiled code calls of its own accord, and the process may not have loaded.
const RUNTIME_LIBRARIES: [&str; 3] = ["libm.so.6", "libgcc_s.so.1", "libatomic.so.1"];

/// Loads modules into this process, and says what their imports stand for.
///
/// An import is looked for among the [`symbol`](Self::symbol)s, then in the [`library`](Self::library)s, then in the process, and
/// last in the maths, GCC and atomic runtime libraries and those that the module [needs](Module::needs_library).
/// It may be at any distance from the code.
#[derive(Default)]
pub struct Jit {
    symbols: HashMap<Box<[u8]>, usize>,
    libraries: Vec<Library>,
    writes_perf_map: bool,
    reserve: Mutex<Reserve>,
}

impl Jit {
    /// A JIT that knows just the symbols of the process.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes imports of `name` stand for `address`: a function of the host, some data, or a symbol of other [`Code`].
    pub fn symbol(&mut self, name: &str, address: *const ()) -> &mut Self {
        self.symbols.insert(name.as_bytes().into(), address.expose_provenance());
        self
    }

    /// Loads a shared library for good, by its path or by a name such as `libz.so.1`, and looks for imports in it.
    ///
    /// # Safety
    /// The library's initializers are run.
    pub unsafe fn library(&mut self, name: impl AsRef<OsStr>) -> Result<&mut Self> {
        // SAFETY: the caller vouches for the library.
        self.libraries.push(unsafe { Library::open(name.as_ref()) }?);
        Ok(self)
    }

    /// Has the functions that are loaded listed in `/tmp/perf-PID.map`, where `perf` looks for their names.
    pub fn perf_map(&mut self, is_wanted: bool) -> &mut Self {
        self.writes_perf_map = is_wanted;
        self
    }

    /// Loads a module from a context with [`Options::jit`](crate::Options::jit).
    ///
    /// # Safety
    /// The functions that it has [run at start](Module::run_at_start) are run now, and those for its exit when the code is dropped.
    /// The libraries that it needs may be loaded.
    pub unsafe fn load(&self, module: Module<'_>) -> Result<Code> {
        let (context, functions, needed) = module.into_code()?;
        // SAFETY: the caller vouches for the module.
        unsafe { self.load_functions(context, functions, needed) }
    }

    /// Compiles and loads LLVM IR, as text or bitcode, whatever the options' file type. `name` is what errors call it.
    ///
    /// # Safety
    /// Its constructors and the resolvers of its indirect functions are run now, and its destructors when the code is dropped.
    #[cfg(feature = "llvm")]
    pub unsafe fn load_ir(&self, name: &str, input: &[u8], options: &crate::Options<'_>) -> Result<Code> {
        use crate::driver::{FileType, Options, Pipeline, Unit};
        Unit::read(name, input, &Options { file_type: FileType::Memory, ..options.clone() }, |mut unit| {
            check_host(&unit.context)?;
            let functions = unit.compile_all(Pipeline::encode)?;
            // SAFETY: the caller vouches for the module.
            unsafe { self.load_functions(unit.context, &functions, &[]) }
        })
    }

    /// # Safety
    /// The module's initializers are run.
    unsafe fn load_functions(
        &self,
        context: Context<'_>,
        functions: &[Compiled<FunctionCode>],
        needed: &[NeededLibrary],
    ) -> Result<Code> {
        check_host(&context)?;
        // SAFETY: the caller vouches for what the module needs.
        let linked =
            link::link(&Image::new(context, functions)?, &self.reserve, &|name| unsafe { self.find(name, needed) })?;
        if self.writes_perf_map {
            let line = |function: &Compiled<FunctionCode>| {
                let name = String::from_utf8_lossy(&context.module.symbols[function.symbol].name)
                    .replace(char::is_control, " ");
                Some(format!(
                    "{:x} {:x} {name}\n",
                    linked.symbols.get(&context.module.symbols[function.symbol].name)?,
                    function.body.code.bytes.len()
                ))
            };
            append_to_perf_map(&functions.iter().filter_map(line).collect::<String>())?;
        }
        // SAFETY: the caller vouches for the module.
        unsafe { Code::start(linked) }
    }

    /// # Safety
    /// The initializers of the `needed` libraries may be run.
    unsafe fn find(&self, name: &[u8], needed: &[NeededLibrary]) -> Result<Option<usize>> {
        if let Some(&address) = self.symbols.get(name) {
            return Ok(Some(address));
        }
        let Ok(name) = CString::new(name) else { return Ok(None) };
        // SAFETY: these are the system's own libraries.
        let runtime = RUNTIME_LIBRARIES.iter().filter_map(|name| unsafe { Library::open(name.as_ref()) }.ok());
        let open = |NeededLibrary { file, advice }: &NeededLibrary| {
            // SAFETY: the caller vouches for the library.
            unsafe { Library::open(file.as_ref()) }.map_err(|error| Error::new(format!("{error}; {advice}")))
        };
        let usual = self.libraries.iter().copied().chain([Library::PROCESS]).chain(runtime).map(Ok);
        usual
            .chain(needed.iter().map(open))
            .find_map(|library| library.map(|library| library.find(&name)).transpose())
            .transpose()
    }
}

fn check_host(context: &Context<'_>) -> Result<()> {
    if context.description.name != std::env::consts::ARCH {
        bail!("code for {} cannot run on this machine, which is {}", context.description.name, std::env::consts::ARCH);
    }
    Ok(())
}

fn append_to_perf_map(lines: &str) -> Result<()> {
    use std::os::unix::fs::OpenOptionsExt;
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let file = std::fs::File::options().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(&path);
    file.and_then(|mut file| file.write_all(lines.as_bytes()))
        .map_err(|cause| Error::new(format!("cannot write {path}: {cause}")))
}
