//! Separate compilation of device bitcode: when it is right, and what the generator must be told for it.

use std::collections::HashMap;
use std::ffi::OsString;

use offld_amdgpu::{CodeRequest, bitcode_shares_lds};
use offld_linker::OutputKind;

use super::job::{Module, Verdict};
use super::plugin_options::split;
use super::toolchain::Llvm;
use crate::command::LinkCommand;

/// The first LLVM that leaves LDS for the linker to place.
const OBJECT_LINKING_LLVM: u32 = 23;
/// The first LLVM whose kernel for device constructors runs those of other files too.
const SHARED_CONSTRUCTOR_LLVM: u32 = 17;

/// Where calls will cross objects, the option that makes LLVM tell the linker most about each function.
pub(super) fn call_information(
    request: &CodeRequest<'_>,
    options: &[OsString],
    llvm: &Llvm,
    is_split: bool,
    command: &LinkCommand,
) -> Option<OsString> {
    let meets_other_code = is_split || request.has_machine_code;
    if meets_other_code && llvm.version >= Some(OBJECT_LINKING_LLVM) {
        return Some("-amdgpu-enable-object-linking".into());
    }
    let is_parted = llvm.is_plugin && options.iter().any(|it| matches!(split(it).0, "thinlto" | "lto-partitions"));
    let is_linked_later = command.options.kind == OutputKind::Relocatable;
    (meets_other_code || is_parted || is_linked_later).then(|| "-stack-size-section".into())
}

/// Bitcode keeps the names of symbols and the strings of metadata as plain bytes.
pub(super) fn mentions(module: &Module<'_>, name: &str) -> bool {
    memchr::memmem::rfind(&module.bytes, name.as_bytes()).is_some()
}

/// Why this LLVM cannot compile a module correctly by itself.
pub(super) fn obstacle_to_units(module: &Module<'_>, llvm: &Llvm) -> Option<String> {
    let name = &module.name;
    if llvm.version < Some(OBJECT_LINKING_LLVM) && bitcode_shares_lds(&module.bytes) {
        Some(format!(
            "{name} has functions and __shared__ variables, and LDS across files needs LLVM {OBJECT_LINKING_LLVM}"
        ))
    } else if llvm.version < Some(SHARED_CONSTRUCTOR_LLVM)
        && (mentions(module, "llvm.global_ctors") || mentions(module, "llvm.global_dtors"))
    {
        Some(format!("{name} has device constructors or destructors, which need LLVM {SHARED_CONSTRUCTOR_LLVM}"))
    } else {
        None
    }
}

/// Restates the verdicts for modules that are compiled one by one. A name that several of them know stays global in
/// each that defines it, so every file can inline its own copy of a template, and the native link keeps one.
pub(super) fn separate(mut modules: Vec<Module<'_>>) -> Vec<Module<'_>> {
    let mut mentions = HashMap::<_, usize>::new();
    for (name, _) in modules.iter().flat_map(|module| &module.symbols) {
        *mentions.entry(*name).or_default() += 1;
    }
    for (name, verdict) in modules.iter_mut().flat_map(|module| &mut module.symbols) {
        if mentions[name] > 1 && matches!(verdict, Verdict::Internal | Verdict::InOtherModule) {
            *verdict = Verdict::Keep;
        }
    }
    modules
}
