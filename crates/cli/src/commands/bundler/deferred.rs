//! Bundling, when some inputs are device links that clang's `lld` steps have deferred.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use offld_bundler::EntryId;
use offld_linker::{Input, Result, Store};

use super::arguments::BundlerArguments;
use crate::commands::linker;
use crate::link::offload::{DeferredLink, HandOver, TargetLine};
use crate::support::errors::cannot;
use crate::support::output;

/// The deferred links among the inputs.
pub(super) struct DeferredInputs {
    /// The index of each among the inputs.
    input_indices: Vec<usize>,
    lines: Vec<TargetLine>,
    /// Whether the host link can make the whole bundle.
    is_for_host_link: bool,
}

impl DeferredInputs {
    pub fn find(arguments: &BundlerArguments, inputs: &[Input<'_>]) -> Result<Option<Self>> {
        let mut found = Self { input_indices: Vec::new(), lines: Vec::new(), is_for_host_link: true };
        for (index, (id, input)) in arguments.targets.iter().zip(inputs).enumerate() {
            let id = EntryId::parse(id);
            match DeferredLink::read(input)? {
                Some(link) => {
                    found.is_for_host_link &= link.is_for_host_link && id.kind == "hipv4";
                    found.input_indices.push(index);
                    found.lines.push(TargetLine { target: id.target.to_owned(), words: link.words });
                }
                None => found.is_for_host_link &= id.is_host(),
            }
        }
        Ok(if found.lines.is_empty() { None } else { Some(found) })
    }

    /// Leaves the links to the host link, if that can be done. Says whether it was.
    ///
    /// The bundle itself cannot carry them: from clang 19 on, it is embedded only if clang finds a reference to it, and
    /// clang does not look into objects with host LTO. So we replace the assembly file that would embed it.
    pub fn hand_over(&self, arguments: &BundlerArguments) -> Result<bool> {
        if !self.is_for_host_link {
            return Ok(false);
        }
        let bundle = &arguments.outputs[0];
        let Some(assembly) = assembly_file_for(bundle) else { return Ok(false) };
        let text = fs::read(&assembly).map_err(|error| cannot("open", &assembly, &error))?;
        let text = String::from_utf8_lossy(&text);
        let symbols = text.lines().filter_map(|line| line.trim().strip_prefix(".globl "));
        let compression = arguments.compression()?;
        let hand_over = HandOver {
            lines: self.lines.clone(),
            symbols: symbols.map(str::to_owned).collect(),
            compression_level: compression.map(|settings| settings.level),
            bundle_version: compression.and_then(|settings| settings.version),
        };
        output::write_file(&assembly, hand_over.to_assembly()?.as_bytes())?;
        Ok(true)
    }

    /// Runs the links, and puts each code object in the place of its record.
    pub fn link<'a>(&self, inputs: &mut [Input<'a>], bundle: &Path, store: &'a Store) -> Result<()> {
        for (&index, code_object) in self.input_indices.iter().zip(linker::link_deferred(&self.lines, bundle)?) {
            inputs[index] = inputs[index].with_bytes(store.keep(code_object));
        }
        Ok(())
    }
}

/// Clang names the two files `STEM-RANDOM.hipfb` and `STEM-RANDOM.mcin`, after a temporary object `STEM.o`.
fn assembly_file_for(bundle: &Path) -> Option<PathBuf> {
    let name = bundle.file_stem()?.as_bytes();
    let stem = &name[..=name.iter().rposition(|byte| *byte == b'-')?];
    let is_sibling = |path: &PathBuf| {
        let other = path.file_stem().unwrap_or_default().as_bytes();
        path.extension() == Some(OsStr::new("mcin")) && other.starts_with(stem) && other.len() == name.len()
    };
    let entries = fs::read_dir(bundle.parent()?).ok()?;
    let mut siblings: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(is_sibling).collect();
    if siblings.len() == 1 { siblings.pop() } else { None }
}
