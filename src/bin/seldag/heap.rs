//! Backs the C library's heap with large pages, when the input is large enough to fill some.
//!
//! Faults on small pages cost a twentieth of a long compilation, but clearing one large page costs a
//! tenth of the shortest. All of this is advice, and nothing depends on its being taken.

const LARGE_PAGE: usize = 2 << 20;
const LEAST_INPUT: usize = 128 << 10;
/// How much heap is made ready. It is address space, which costs nothing until it is touched.
const ROOM_PER_BYTE: usize = 64;
const MOST_ROOM: usize = 2 << 30;

pub fn prepare_for(input_bytes: usize) {
    if input_bytes < LEAST_INPUT {
        return;
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: foreign calls that tune the allocator, and that leave all contents as they are. No other thread runs.
    unsafe {
        let start = libc::sbrk(0).addr().next_multiple_of(LARGE_PAGE);
        // All blocks come from the heap, which never shrinks.
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, -1);
        libc::free(std::hint::black_box(libc::malloc(input_bytes.saturating_mul(ROOM_PER_BYTE).min(MOST_ROOM))));
        libc::madvise(start as *mut _, libc::sbrk(0).addr().saturating_sub(start), libc::MADV_HUGEPAGE);
    }
}
