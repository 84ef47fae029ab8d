//! Makes local, before LLVM reads a module, what no other module mentions and nothing outside the bitcode needs.
//!
//! LLVM reads and merges every global definition, and only then drops the dead ones. A local one it reads only if
//! something refers to it. Where most device functions are dead, as in RCCL, that saves a quarter of the time.

use std::collections::{HashMap, HashSet};

use offld_amdgpu::{Relinking, relink};
use offld_linker::SymbolResolution;

use crate::link::codegen::job::Job;

/// LLVM's passes add calls to runtime functions that no module mentioned, but never to one with a C++ name.
const MANGLED_PREFIX: &[u8] = b"_Z";

pub(super) fn internalize_early(job: &mut Job<'_>) {
    // ThinLTO drops dead code by its summaries, and finds functions in them by their linkage.
    let is_thin = job.recipe.arguments.iter().any(|argument| argument == "thinlto");
    if is_thin || !job.recipe.triple.starts_with("amdg") {
        return;
    }
    let mut mentions = HashMap::<_, usize>::new();
    for (name, _) in job.modules.iter().flat_map(|module| &module.symbols) {
        *mentions.entry(*name).or_default() += 1;
    }
    for module in &mut job.modules {
        let mut private = HashSet::new();
        for &(name, resolution) in &module.symbols {
            if resolution == SymbolResolution::Internal && mentions[name] == 1 && name.starts_with(MANGLED_PREFIX) {
                private.insert(name);
            }
        }
        if private.is_empty() {
            continue;
        }
        let choose = |name: &[u8]| if private.contains(name) { Relinking::Internalize } else { Relinking::Leave };
        // LLVM reports damaged bitcode better than we could.
        if let Some(changed) = relink(&module.bytes, choose) {
            module.bytes = changed.into();
        }
    }
}
