//! The memory allocator.

/// Makes the allocator return large blocks to the system when they are freed. Otherwise glibc
/// raises its threshold and keeps such blocks for every thread that has opened the index, which
/// makes a long `watch` use five times as much memory.
#[cfg_attr(all(target_os = "linux", target_env = "gnu"), expect(unsafe_code))]
pub fn return_large_blocks() {
    // SAFETY: the call takes two integers, and is made before any thread is started.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
    }
}
