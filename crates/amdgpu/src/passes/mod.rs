//! The passes over machine code. They decide what stays and what each kernel needs, and then rewrite the objects.

pub(crate) mod exports;
pub(crate) mod liveness;
pub(crate) mod note;
pub(crate) mod relocatable;
pub(crate) mod resources;
pub(crate) mod rewrite;
