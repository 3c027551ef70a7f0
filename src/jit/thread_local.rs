//! The thread-local variables of loaded code, which no dynamic linker knows of.
//!
//! A thread gets its copy of the module's template when it first asks, and finds it again by a key of the C library.
//! All copies are freed with the code. An imported variable is asked of the dynamic linker each time.

use std::alloc::{self, Layout};
use std::ffi::CString;
use std::ops::Range;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use super::system::Library;
use crate::error::{Error, Result, bail};

pub struct ThreadStorage {
    key: libc::pthread_key_t,
    template: Range<u64>,
    layout: Layout,
    /// The address of each thread's copy.
    copies: Mutex<Vec<usize>>,
    #[expect(clippy::vec_box, reason = "the code holds their addresses")]
    variables: Vec<Box<Variable>>,
}

pub enum Variable {
    /// The address of its `ThreadStorage`, and its offset in a copy.
    Own {
        storage: usize,
        offset: usize,
    },
    Imported(CString),
}

impl ThreadStorage {
    pub fn new(template: Range<u64>, align: u64) -> Result<Box<Self>> {
        let layout = Layout::from_size_align((template.end - template.start).max(1) as usize, align as usize);
        let (layout, mut key) = (layout.map_err(|cause| Error::new(cause.to_string()))?, 0);
        // SAFETY: `key` is there to be written.
        if unsafe { libc::pthread_key_create(&mut key, None) } != 0 {
            bail!("too many modules with thread-local variables are loaded");
        }
        Ok(Box::new(Self { key, template, layout, copies: Mutex::default(), variables: Vec::new() }))
    }

    /// Returns what `thread_address` takes for it. One without an offset is imported.
    pub fn add_variable(&mut self, offset: Option<u64>, name: &[u8]) -> u64 {
        let variable = Box::new(match offset {
            Some(offset) => Variable::Own { storage: ptr::from_ref(self).expose_provenance(), offset: offset as usize },
            None => Variable::Imported(CString::new(name).unwrap_or_default()),
        });
        ptr::from_ref(&**self.variables.push_mut(variable)).expose_provenance() as u64
    }

    fn own_copy(&self) -> *mut u8 {
        // SAFETY: the key is live, the layout is not empty, and the template is mapped for as long as the code is.
        unsafe {
            let mut copy = libc::pthread_getspecific(self.key).cast::<u8>();
            if copy.is_null() {
                copy = alloc::alloc(self.layout);
                if copy.is_null() || libc::pthread_setspecific(self.key, copy.cast()) != 0 {
                    alloc::handle_alloc_error(self.layout);
                }
                let Range { start, end } = self.template;
                copy.copy_from_nonoverlapping(ptr::with_exposed_provenance(start as usize), (end - start) as usize);
                self.copies.lock().unwrap_or_else(PoisonError::into_inner).push(copy.expose_provenance());
            }
            copy
        }
    }
}

impl Drop for ThreadStorage {
    fn drop(&mut self) {
        // SAFETY: no code that uses the key or the copies is left, and each copy was allocated with this layout.
        unsafe {
            libc::pthread_key_delete(self.key);
            for &copy in self.copies.get_mut().unwrap_or_else(PoisonError::into_inner).iter() {
                alloc::dealloc(ptr::with_exposed_provenance_mut(copy), self.layout);
            }
        }
    }
}

/// What loaded code calls.
pub extern "C" fn thread_address(variable: &Variable) -> *mut u8 {
    match variable {
        // SAFETY: the storage owns the variable.
        &Variable::Own { storage, offset } => {
            unsafe { &*ptr::with_exposed_provenance::<ThreadStorage>(storage) }.own_copy().wrapping_add(offset)
        }
        Variable::Imported(name) => ptr::with_exposed_provenance_mut(Library::PROCESS.find(name).unwrap_or(0)),
    }
}
