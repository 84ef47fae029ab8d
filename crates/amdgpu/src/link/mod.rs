//! A whole device link: the order of the passes, and the entry points.

pub(crate) mod device_link;
pub(crate) mod library;
