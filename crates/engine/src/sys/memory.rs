//! The memory allocator.

/// Makes large blocks go back to the system when they are freed. glibc would otherwise learn to keep them, a set for
/// each thread that ever opened the index, which comes to five times the memory in a long `watch`.
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), expect(unsafe_code))]
pub fn return_large_blocks() {
    // SAFETY: the call takes two integers, and is made before any thread is started.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
    }
}
