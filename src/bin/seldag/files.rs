//! Reading the input, and writing outputs whole or not at all. `-` is a standard stream.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::path::Path;

use nix::sys::signal::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ, SigSet, SigmaskHow};

pub type Text = Box<dyn Deref<Target = [u8]>>;

fn read_all(mut source: impl Read) -> io::Result<Text> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    Ok(Box::new(bytes))
}

fn read_file(path: &Path) -> io::Result<Text> {
    let file = File::open(path)?;
    if !file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0) {
        return read_all(file);
    }
    // SAFETY: the mapping is only read, and this program replaces files instead of changing them. As
    // with any compiler, the input must not be changed by another program while it is compiled.
    #[allow(unsafe_code)]
    let mapped = unsafe { memmap2::MmapOptions::new().populate().map(&file) }?;
    Ok(Box::new(mapped))
}

/// What errors call an input.
pub fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy() }
}

pub fn read(path: &Path) -> Result<Text, String> {
    if path == Path::new("-") { read_all(io::stdin()) } else { read_file(path) }
        .map_err(|cause| format!("cannot read {}: {cause}", path.display()))
}

/// Fills a new file beside `path`, and renames it into place.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe cannot be replaced.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let path = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    // An interrupt waits until the new file is in place or gone.
    let before =
        SigSet::from_iter([SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ]).thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let written = write_beside(&path, bytes, existing);
    before.thread_set_mask()?;
    written
}

fn write_beside(path: &Path, bytes: &[u8], existing: Option<fs::Metadata>) -> io::Result<()> {
    // Made as any new file is, so that the umask decides its permissions.
    let mut file = tempfile::Builder::new()
        .prefix(".seldag")
        .make_in(path.parent().unwrap_or(path), |name| File::create_new(name))?;
    file.write_all(bytes)?;
    existing.map_or(Ok(()), |metadata| file.as_file().set_permissions(metadata.permissions()))?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<(), String> {
    let written = if path == Path::new("-") {
        io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
    } else {
        replace(path, bytes)
    };
    written.map_err(|cause| format!("cannot write {}: {cause}", path.display()))
}
