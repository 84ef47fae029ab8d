//! The symbols by which host code knows the device code.

/// How the names start by which the old driver's objects know the bundle, and the runtime's handle for it.
pub(super) const BUNDLE_SYMBOL: &[u8] = b"__hip_fatbin";
pub(super) const HANDLE_SYMBOL: &[u8] = b"__hip_gpubin_handle";

/// The function that takes OpenMP's images.
pub(super) const REGISTER_OPENMP: &[u8] = b"__tgt_register_lib";
