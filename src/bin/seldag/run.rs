//! `seldag run`: loads a module into this process, and lets its `main` be the program.

#![allow(unsafe_code, reason = "running the user's code is what is asked")]

use std::convert::Infallible;
use std::ffi::{CString, c_char, c_int};

use nix::libc;
use seldag::Jit;

use crate::arguments::Run;
use crate::files;

type List = *const *const c_char;

// The C library has these in its static part, where the dynamic linker does not find them.
unsafe extern "C" {
    fn atexit(function: extern "C" fn()) -> c_int;
    fn at_quick_exit(function: extern "C" fn()) -> c_int;
    static environ: List;
}

pub fn run(request: &Run) -> Result<Infallible, String> {
    let (text, name, mut jit) = (files::read(&request.input)?, files::name(&request.input), Jit::new());
    jit.perf_map(request.perf_map).symbol("atexit", atexit as _).symbol("at_quick_exit", at_quick_exit as _);
    jit.symbol("pthread_atfork", libc::pthread_atfork as _);
    let words = [request.input.as_os_str()].into_iter().chain(request.arguments.iter().map(AsRef::as_ref));
    let words: Vec<CString> = words.filter_map(|word| CString::new(word.as_encoded_bytes()).ok()).collect();
    let arguments: Vec<*const c_char> = words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect();
    // SAFETY: the user asks for this code and these libraries to run. The code is never dropped.
    let attempt = || -> seldag::Result<Infallible> {
        unsafe {
            // Rust's runtime ignores this signal, which a C program does not expect.
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            request.libraries.iter().try_for_each(|library| jit.library(library).map(drop))?;
            let code = std::mem::ManuallyDrop::new(jit.load_ir(&name, &text, &request.options)?);
            drop(text);
            let main: extern "C" fn(c_int, List, List) -> c_int = code.function("main")?;
            libc::exit(main(words.len() as c_int, arguments.as_ptr(), environ))
        }
    };
    attempt().map_err(|error| error.to_string())
}
