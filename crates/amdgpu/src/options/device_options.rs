//! What a device link is asked to do beyond the engine's options.

use std::collections::HashSet;

use offld_linker::options::Name;

use crate::target::target_id::TargetId;

/// The options that only device links have.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeviceOptions {
    /// `--offload-internalize`.
    pub internalize: Internalize,
    /// `--offload-export`: globs over the symbols that stay global and alive, hidden ones included.
    pub exports: Vec<Name>,
    /// The target to link for. If absent, the inputs decide.
    pub target: Option<TargetId>,
    /// `--offload-gc`: the kernels and variables that live host code can reach. Any other goes, unless device code
    /// refers to it, an export names it, or the runtime uses it unasked.
    pub host_uses: Option<HashSet<Name>>,
    /// `-plugin-opt=-amdgpu-internalize-symbols`: functions in bitcode that are not kernels are not exported.
    /// The option itself is not for LLVM, which would also hide what machine code and exports need.
    pub internalize_bitcode: bool,
}

/// Which functions stay global. Kernels, their descriptors and variables always do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Internalize {
    /// Those that lld would keep.
    #[default]
    None,
    /// Those that an export names. Imports may stay undefined, and garbage is collected.
    Exports,
    /// The same, for an image that must be self-contained: an undefined symbol is an error.
    All,
}
