//! What a link knows of the LLVM that generates its code. The backend finds one.

use std::path::{Path, PathBuf};

/// An installed LLVM. It has a plugin, a compiler or both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Llvm {
    pub prefix: PathBuf,
    /// Its major version, where the names of its files tell.
    pub version: Option<u32>,
    /// The code generator: `LLVMgold.so` where there is one, else clang.
    pub generator: PathBuf,
    pub is_plugin: bool,
    /// Its clang, if it has one.
    pub compiler: Option<PathBuf>,
}

impl Llvm {
    /// The same LLVM with clang as its code generator.
    pub fn as_compiler(&self) -> Option<Self> {
        Some(Self { generator: self.compiler.clone()?, is_plugin: false, ..self.clone() })
    }
}

/// The newest bitcode of a link.
#[derive(Clone, Debug)]
pub(crate) struct NewestBitcode {
    pub file: String,
    /// The major version of the LLVM that wrote it.
    pub version: u32,
}

/// Whether `-plugin` names GCC's.
pub(crate) fn is_gcc_plugin(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains("lto_plugin"))
}

/// The first number in `22.1.8`, `LLVM20.1.5-rust` or `clang-23`.
pub(crate) fn major_version(text: &str) -> Option<u32> {
    text.split(|character: char| !character.is_ascii_digit()).find(|part| !part.is_empty())?.parse().ok()
}

/// The profile runtime for AMDGPU in a resource folder of clang's, if it has one.
pub(crate) fn device_profile_runtime(resources: &Path) -> Option<PathBuf> {
    let place = |triple| resources.join("lib").join(triple).join("libclang_rt.profile.a");
    ["amdgcn-amd-amdhsa", "amdgpu-amd-amdhsa"].into_iter().map(place).find(|path| path.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn producers_give_their_major_version() {
        let versions = ["22.1.8", "19.0.0git", "LLVM20.1.5-rust-1.88.0", "none"].map(major_version);
        assert_eq!(versions, [Some(22), Some(19), Some(20), None]);
    }
}
