//! What the JIT asks of the operating system, the C library and the unwinder.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::ptr;

use crate::error::{Error, Result, bail};

unsafe extern "C" {
    pub fn __register_frame(frames: *const u8);
    pub fn __deregister_frame(frames: *const u8);
    pub fn __cxa_atexit(function: *const c_void, argument: *mut c_void, owner: *const u8) -> c_int;
    pub fn __cxa_finalize(owner: *const u8);
}

pub fn page_size() -> u64 {
    // SAFETY: it only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// Zeroed pages, which are writable until they are protected, and are given back when it is dropped.
#[derive(Default)]
pub struct Pages(Range<u64>);

/// Pages that are mapped ahead for small modules, because one call for many is much cheaper than a call for each.
#[derive(Default)]
pub struct Reserve {
    spare: Pages,
    /// The size of the next batch. It grows, so that a JIT that loads one module maps no more than that.
    batch: u64,
}

impl Reserve {
    const MAX_BATCH: u64 = 256 << 10;

    /// `size` is a whole number of pages. If they are all `soon_filled`, they are made present at once.
    pub fn take(&mut self, size: u64, soon_filled: bool) -> Result<Pages> {
        if size > Self::MAX_BATCH / 4 {
            return Pages::new(size, soon_filled);
        }
        if self.spare.0.end - self.spare.0.start < size {
            self.spare = Pages::new(self.batch.max(size), true)?;
            self.batch = Self::MAX_BATCH.min(2 * self.batch.max(size));
        }
        self.spare.0.start += size;
        Ok(Pages(self.spare.0.start - size..self.spare.0.start))
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            let all = self.bytes(self.0.clone());
            // SAFETY: nothing else owns these pages.
            unsafe { libc::munmap(all.as_mut_ptr().cast(), all.len()) };
        }
    }
}

#[derive(Clone, Copy)]
pub enum Protection {
    Executable,
    ReadOnly,
    Writable,
}

impl Pages {
    fn new(size: u64, is_present: bool) -> Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | if is_present { libc::MAP_POPULATE } else { 0 };
        // SAFETY: a new mapping at an address of the system's choice disturbs nothing.
        match unsafe { libc::mmap(ptr::null_mut(), size as usize, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) } {
            libc::MAP_FAILED => bail!("cannot map {size} bytes: {}", std::io::Error::last_os_error()),
            start => Ok(Self(start.expose_provenance() as u64..start.addr() as u64 + size)),
        }
    }

    pub fn start(&self) -> u64 {
        self.0.start
    }

    /// Nothing may be written to a page that is protected.
    pub fn bytes(&mut self, Range { start, end }: Range<u64>) -> &mut [u8] {
        assert!(self.0.start <= start && start <= end && end <= self.0.end);
        // SAFETY: the range is mapped, and is this value's alone.
        unsafe {
            std::slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(start as usize), (end - start) as usize)
        }
    }

    pub fn protect(&mut self, addresses: Range<u64>, protection: Protection) -> Result<()> {
        let bytes = self.bytes(addresses);
        let access = match protection {
            Protection::Executable => libc::PROT_EXEC,
            Protection::ReadOnly => 0,
            Protection::Writable => libc::PROT_WRITE,
        };
        // SAFETY: the pages are this mapping's, and stay readable.
        if !bytes.is_empty()
            && unsafe { libc::mprotect(bytes.as_mut_ptr().cast(), bytes.len(), libc::PROT_READ | access) } != 0
        {
            bail!("cannot protect the code's memory: {}", std::io::Error::last_os_error());
        }
        if let Protection::Executable = protection {
            flush_instruction_cache(bytes);
        }
        Ok(())
    }
}

/// On x86-64 the hardware does this.
fn flush_instruction_cache(code: &[u8]) {
    let Range { start, end } = code.as_ptr_range();
    std::cfg_select! {
        target_arch = "aarch64" => {
            unsafe extern "C" {
                fn __clear_cache(start: *const u8, end: *const u8);
            }
            // SAFETY: the range is mapped.
            unsafe { __clear_cache(start, end) };
        }
        target_arch = "riscv64" => {
            unsafe extern "C" {
                fn __riscv_flush_icache(start: *const u8, end: *const u8, flags: usize) -> c_int;
            }
            // SAFETY: the range is mapped. Without flags, it is done for every thread.
            unsafe { __riscv_flush_icache(start, end, 0) };
        }
        _ => { _ = (start, end); }
    }
}

/// A shared library that is never closed, by the address of its handle.
#[derive(Clone, Copy)]
pub struct Library(usize);

impl Library {
    /// The program and everything that it has loaded for all to see.
    pub const PROCESS: Self = Self(0);

    /// # Safety
    /// The library's initializers are run.
    pub unsafe fn open(name: &OsStr) -> Result<Self> {
        let refusal = |cause: &dyn std::fmt::Display| Error::new(format!("cannot load {}: {cause}", name.display()));
        let path = CString::new(name.as_encoded_bytes()).map_err(|cause| refusal(&cause))?;
        // SAFETY: the path ends with a zero, and after a failure this thread has a message.
        unsafe {
            match libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) {
                handle if handle.is_null() => Err(refusal(&CStr::from_ptr(libc::dlerror()).to_string_lossy())),
                handle => Ok(Self(handle.expose_provenance())),
            }
        }
    }

    /// For a thread-local variable, the address of this thread's copy.
    pub fn find(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle is open, or is the null pointer that stands for the process.
        let address = unsafe { libc::dlsym(ptr::with_exposed_provenance_mut(self.0), name.as_ptr()) };
        (!address.is_null()).then(|| address.expose_provenance())
    }
}
