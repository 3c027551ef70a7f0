//! A loaded module, from its initializers to its end.

use std::ffi::{c_char, c_int};
use std::ptr;

use super::link::{Linked, STUB_TARGET};
use super::system::{self, Protection};
use crate::error::{Result, bail};

/// A module's code and data in this process. Dropping it runs the module's destructors, and frees all of it.
///
/// Panics and C++ exceptions unwind through its frames; a function that they leave has the ABI `"C-unwind"`.
pub struct Code(Linked);

fn pointer<T>(address: u64) -> *const T {
    ptr::with_exposed_provenance(address as usize)
}

impl Code {
    /// # Safety
    /// The module's resolvers and initializers are run.
    pub(super) unsafe fn start(linked: Linked) -> Result<Self> {
        let mut code = Self(linked);
        let Linked { pages, code: executable, frames, resolvers, initializers, finalizers, .. } = &mut code.0;
        // SAFETY: the tables are whole, and stay until they are deregistered. The addresses are those of functions
        // of these types, for which the caller vouches.
        unsafe {
            frames.iter().for_each(|&frames| system::__register_frame(pointer(frames)));
            for &(portal, resolver) in resolvers.iter() {
                let resolver: extern "C" fn(u64) -> u64 = std::mem::transmute(pointer::<()>(resolver));
                let chosen = resolver(libc::getauxval(libc::AT_HWCAP));
                pages.protect(executable.clone(), Protection::Writable)?;
                pages.bytes(portal + STUB_TARGET..portal + STUB_TARGET + 8).copy_from_slice(&chosen.to_le_bytes());
                pages.protect(executable.clone(), Protection::Executable)?;
            }
            // So they also run if the program exits first.
            for &finalizer in finalizers.iter() {
                system::__cxa_atexit(pointer(finalizer), ptr::null_mut(), pointer(executable.start));
            }
            for &initializer in initializers.iter() {
                type List = *const *const c_char;
                let initializer: extern "C" fn(c_int, List, List) = std::mem::transmute(pointer::<()>(initializer));
                initializer(0, &ptr::null(), &ptr::null());
            }
        }
        Ok(code)
    }

    /// The address of a function or of data that the module defines, unless that is thread-local.
    pub fn address(&self, name: &str) -> Result<*const ()> {
        match self.0.symbols.get(name.as_bytes()) {
            Some(&address) => Ok(pointer(address)),
            None => bail!("the module does not define `{name}`"),
        }
    }

    /// A function that the module defines, as a pointer of the type `F`, such as `extern "C" fn(i64) -> i64`.
    ///
    /// # Safety
    /// `F` matches the function's signature, the function is safe to call in the ways that `F` allows, and it is not
    /// called or still running once this is dropped.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        const { assert!(size_of::<F>() == size_of::<*const ()>(), "`F` must be a function pointer") };
        // SAFETY: the sizes are equal, and the caller vouches for the rest.
        self.address(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: whoever loaded the module vouched for its finalizers, and the tables were registered.
        unsafe {
            if self.0.uses_handle || !self.0.finalizers.is_empty() {
                system::__cxa_finalize(pointer(self.0.code.start));
            }
            self.0.frames.iter().for_each(|&frames| system::__deregister_frame(pointer(frames)));
        }
        self.0.thread_storage = None;
    }
}
