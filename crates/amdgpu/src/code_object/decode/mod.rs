//! Finds out from a function's machine code what the compiler knew and did not write down: the registers that it
//! uses, its stack frame, the size of its waves, and what it calls.

mod examine;
mod flow;
mod frame;
mod hidden_arguments;
mod instruction;
mod lds;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use examine::DecodedFunction;
pub(crate) use flow::{CodeAddress, CodeReference};
pub(crate) use hidden_arguments::{ArgumentPointer, HiddenReads};
pub(crate) use table::InstructionSet;
