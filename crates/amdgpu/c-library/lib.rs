//! The C interface to [`offld_amdgpu::link_objects`]. `include/offld.h` is its documentation.
#![allow(unsafe_code, reason = "the whole crate is a foreign-function interface")]

use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use offld_amdgpu::{CodeObject, DeviceOptions, Diagnostics, Input, Internalize, link_objects};

/// `offld_input`.
#[repr(C)]
pub struct RawInput {
    name: *const c_char,
    data: *const u8,
    size: usize,
}

/// `offld_options`.
#[repr(C)]
pub struct RawOptions {
    size: usize,
    internalize: c_int,
    exports: *const *const c_char,
    export_count: usize,
}

/// `offld_result`.
pub struct Outcome {
    code: Option<Vec<u8>>,
    messages: CString,
}

/// Links `inputs`.
///
/// # Safety
/// Each pointer, in the structures too, is null or leads to as much as the header says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offld_link(inputs: *const RawInput, count: usize, options: *const RawOptions) -> Box<Outcome> {
    // SAFETY: the caller vouches for the pointers.
    let linked = catch_unwind(AssertUnwindSafe(|| unsafe { link(inputs, count, options) }));
    let (code, messages) = match linked.unwrap_or_else(|_| Err(Diagnostics::error("internal error in offld"))) {
        Ok(object) => (Some(object.bytes), object.warnings),
        Err(errors) => (None, errors),
    };
    Box::new(Outcome { code, messages: CString::new(messages.to_string().replace('\0', "")).unwrap_or_default() })
}

/// The code object, or null.
#[unsafe(no_mangle)]
pub extern "C" fn offld_result_code(result: Option<&Outcome>, size: Option<&mut usize>) -> *const u8 {
    let code = result.and_then(|result| result.code.as_deref());
    if let Some(size) = size {
        *size = code.map_or(0, <[u8]>::len);
    }
    code.map_or(std::ptr::null(), <[u8]>::as_ptr)
}

/// The errors and warnings.
#[unsafe(no_mangle)]
pub extern "C" fn offld_result_messages(result: Option<&Outcome>) -> *const c_char {
    result.map_or(c"", |result| &result.messages).as_ptr()
}

/// Frees a result.
#[unsafe(no_mangle)]
pub extern "C" fn offld_result_free(result: Option<Box<Outcome>>) {
    drop(result);
}

/// # Safety
/// As for [`offld_link`].
unsafe fn link(inputs: *const RawInput, count: usize, options: *const RawOptions) -> Result<CodeObject, Diagnostics> {
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        let mut converted = Vec::new();
        for (index, input) in slice(inputs, count)?.iter().enumerate() {
            let name = text(input.name).map_or(format!("input {index}").into(), |it| OsStr::from_bytes(it).to_owned());
            converted.push(Input::new(name, slice(input.data, input.size)?));
        }
        link_objects(&converted, device_options(options)?)
    }
}

/// # Safety
/// `options` is null, or leads to as many bytes as its first field says.
unsafe fn device_options(options: *const RawOptions) -> Result<DeviceOptions, Diagnostics> {
    let mut device = DeviceOptions::default();
    if options.is_null() {
        return Ok(device);
    }
    // SAFETY: only the first field is read until it has shown that the others are there.
    let options = unsafe { (options.cast::<usize>().read() == size_of::<RawOptions>()).then(|| &*options) };
    let options = options.ok_or_else(|| Diagnostics::error("offld_options.size is not one that this library knows"))?;
    device.internalize = match options.internalize {
        0 => Internalize::None,
        1 => Internalize::Exports,
        2 => Internalize::All,
        other => return Err(Diagnostics::error(format!("offld_options.internalize cannot be {other}"))),
    };
    // SAFETY: the caller vouches for the list and its strings.
    unsafe {
        let exports = slice(options.exports, options.export_count)?;
        device.exports = exports.iter().filter_map(|&glob| text(glob)).map(<[u8]>::to_vec).collect();
    }
    Ok(device)
}

/// # Safety
/// `start` is null, or leads to `count` items that outlive the result.
unsafe fn slice<'a, T>(start: *const T, count: usize) -> Result<&'a [T], Diagnostics> {
    match count {
        0 => Ok(&[]),
        _ if start.is_null() => Err(Diagnostics::error("a pointer is null, but its count is not 0")),
        // SAFETY: the caller vouches for the items.
        _ => Ok(unsafe { std::slice::from_raw_parts(start, count) }),
    }
}

/// # Safety
/// `start` is null, or leads to a C string that outlives the result.
unsafe fn text<'a>(start: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: the caller vouches for the string.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_bytes())
}
