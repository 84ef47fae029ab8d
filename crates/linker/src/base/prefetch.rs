//! Brings memory into the cache before it is needed. A large link spends most of its time waiting for it.
#![allow(unsafe_code)]

const CACHE_LINE: usize = 64;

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

/// The same for a table that is about to be read in no order, unless it would push all else out of the cache.
#[inline]
pub(crate) fn all<T>(items: &[T]) {
    const LARGEST: usize = 128 << 10;
    if size_of_val(items) <= LARGEST {
        items.iter().step_by((CACHE_LINE / size_of::<T>()).max(1)).for_each(value);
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

/// Reads a byte of each page, so that the kernel maps them all now.
pub(crate) fn pages(bytes: &[u8]) {
    const PAGE: usize = 4096;
    std::hint::black_box(bytes.iter().step_by(PAGE).chain(bytes.last()).fold(0, |sum, byte| sum ^ byte));
}
