//! What the id of an entry says, and which entries suit a device.

pub(crate) mod entry_id;
pub(crate) mod request;
pub(crate) mod target_id;
