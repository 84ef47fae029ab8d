//! Machine code as the passes read it: objects, functions, kernels and instructions.

pub(crate) mod decode;
pub(crate) mod descriptor;
pub(crate) mod disassembly;
pub(crate) mod lds_symbols;
pub(crate) mod object;
pub(crate) mod program;
