//! Brings memory into the cache before it is needed. A large link spends most of its time waiting for it.
#![allow(unsafe_code)]

const CACHE_LINE: usize = 64;

/// Reads scattered bytes only to bring them into the cache. In this tight loop the misses overlap; among the branches
/// of the code that needs the bytes, each would be waited for alone.
#[inline]
pub(crate) fn touch(bytes: impl Iterator<Item = u8>) {
    std::hint::black_box(bytes.fold(0, |sum, byte| sum ^ byte));
}

/// Starts to load the line in which a value begins, and does not wait for it.
#[inline(always)]
pub(crate) fn value<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unused_unsafe)]
    // SAFETY: a prefetch changes no state that a program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
    let _ = value;
}

/// The same for the item at an index, if there is one. The processor's own look-ahead stops at the end of each page.
#[inline(always)]
pub(crate) fn item<T>(items: &[T], index: usize) {
    if let Some(item) = items.get(index) {
        value(item);
    }
}

/// The same for the first `lines` lines of a slice. The processor follows on by itself.
#[inline(always)]
pub(crate) fn start_of(bytes: &[u8], lines: usize) {
    let start = &bytes[..bytes.len().min(lines * CACHE_LINE)];
    for line in start.chunks(CACHE_LINE) {
        value(&line[0]);
    }
    if let Some(last) = start.last() {
        value(last);
    }
}
