//! Relocatable objects: a checked view of one, and an editor that writes a changed copy.

mod carve;
mod editor;
mod object;

pub(crate) use carve::DeadParts;
pub(crate) use editor::Editor;
pub(crate) use object::{Home, Object, Relocation, Section, Symbol};
