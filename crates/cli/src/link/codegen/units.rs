//! Separate compilation of device bitcode: when it is right, and what the generator must be told for it.

use std::collections::HashMap;
use std::ffi::OsString;

use offld_amdgpu::{CodeRequest, bitcode_shares_lds};
use offld_linker::SymbolResolution;

use super::job::Module;
use super::toolchain::Llvm;

/// The first LLVM that leaves LDS for the linker to place.
const OBJECT_LINKING_LLVM: u32 = 23;
/// The first LLVM whose kernel for device constructors runs those of other files too.
const SHARED_CONSTRUCTOR_LLVM: u32 = 17;

/// Intrinsics that are right only if the compiler places all LDS itself, and what a message calls them.
const NEEDS_PLACED_LDS: [(&str, &str); 6] = [
    ("llvm.amdgcn.groupstaticsize", "asks for the size of its static LDS"),
    ("llvm.amdgcn.s.barrier.init", "has named barriers"),
    ("llvm.amdgcn.s.barrier.join", "has named barriers"),
    ("llvm.amdgcn.s.barrier.signal.var", "has named barriers"),
    ("llvm.amdgcn.s.get.named.barrier.state", "has named barriers"),
    ("llvm.amdgcn.s.wakeup.barrier", "has named barriers"),
];

/// The options that make LLVM tell the linker most about each function. Even full LTO leaves the stack of a call
/// through a pointer for the linker to count.
pub(super) fn call_information(
    request: &CodeRequest<'_>,
    modules: &[Module<'_>],
    llvm: &Llvm,
    is_in_units: bool,
) -> Vec<OsString> {
    let meets_other_code = is_in_units || request.has_machine_code;
    let can_link_objects = llvm.version >= Some(OBJECT_LINKING_LLVM) && request.target.is_some();
    if meets_other_code && can_link_objects && modules.iter().all(|module| needs_placed_lds(module).is_none()) {
        // LLVM makes a template's LDS variable a declaration and leaves it in its COMDAT, which its verifier refuses.
        // Clang compiles source without the verifier too.
        vec!["-amdgpu-enable-object-linking".into(), "disable-verify".into()]
    } else {
        vec!["-stack-size-section".into()]
    }
}

/// Bitcode keeps the names of symbols and the strings of metadata as plain bytes.
pub(super) fn mentions(module: &Module<'_>, name: &str) -> bool {
    memchr::memmem::rfind(&module.bytes, name.as_bytes()).is_some()
}

fn needs_placed_lds(module: &Module<'_>) -> Option<&'static str> {
    NEEDS_PLACED_LDS.iter().find(|(intrinsic, _)| mentions(module, intrinsic)).map(|(_, description)| *description)
}

/// Why the modules cannot be compiled one by one, as far as that shows before they are.
pub(super) fn obstacle_to_units(request: &CodeRequest<'_>, modules: &[Module<'_>], llvm: &Llvm) -> Option<String> {
    if request.target.is_none() {
        return Some("offld does not know the processor".to_owned());
    }
    modules.iter().find_map(|module| Some(format!("{} {}", module.name, obstacle_in(module, llvm)?)))
}

fn obstacle_in(module: &Module<'_>, llvm: &Llvm) -> Option<String> {
    let has_constructors = || mentions(module, "llvm.global_ctors") || mentions(module, "llvm.global_dtors");
    if let Some(description) = needs_placed_lds(module) {
        Some(description.to_owned())
    } else if mentions(module, "__kmpc_target_init") {
        Some("is OpenMP code, whose optimizer needs the device runtime in the same module".to_owned())
    } else if llvm.version < Some(OBJECT_LINKING_LLVM) && bitcode_shares_lds(&module.bytes) {
        Some(format!("has functions and __shared__ variables, and LDS across files needs LLVM {OBJECT_LINKING_LLVM}"))
    } else if llvm.version < Some(SHARED_CONSTRUCTOR_LLVM) && has_constructors() {
        Some(format!("has device constructors or destructors, which need LLVM {SHARED_CONSTRUCTOR_LLVM}"))
    } else {
        None
    }
}

/// Restates the resolutions for modules that are compiled one by one. A name that several of them know stays global in
/// each that defines it, so every file can inline its own copy of a template, and the native link keeps one.
pub(super) fn separate(mut modules: Vec<Module<'_>>) -> Vec<Module<'_>> {
    let mut mentions = HashMap::<_, usize>::new();
    for (name, _) in modules.iter().flat_map(|module| &module.symbols) {
        *mentions.entry(*name).or_default() += 1;
    }
    for (name, resolution) in modules.iter_mut().flat_map(|module| &mut module.symbols) {
        if mentions[name] > 1 && matches!(resolution, SymbolResolution::Internal | SymbolResolution::InOtherModule) {
            *resolution = SymbolResolution::Keep;
        }
    }
    modules
}
