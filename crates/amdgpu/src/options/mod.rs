//! The settings of a device link.

pub(crate) mod device_options;
pub(crate) mod settings;
