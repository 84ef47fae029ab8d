//! The symbols by which host code knows the bundle.

/// How the names start by which the old driver's objects know the bundle, and the runtime's handle for it.
pub(super) const BUNDLE_SYMBOL: &[u8] = b"__hip_fatbin";
pub(super) const HANDLE_SYMBOL: &[u8] = b"__hip_gpubin_handle";
