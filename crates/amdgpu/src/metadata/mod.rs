//! The metadata note, which tells the runtime about each kernel.

pub(crate) mod document;
pub(crate) mod hidden_arguments;
pub(crate) mod message_pack;
