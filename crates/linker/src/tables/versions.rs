//! `.gnu.version`, `.gnu.version_d` and `.gnu.version_r`.

use std::os::unix::ffi::OsStrExt;

use super::Table;
use super::dynamic_symbols::{Entry, Strings};
use crate::diagnostics::{Diagnostics, Result};
use crate::elf;
use crate::ids::FileId;
use crate::resolve::{Facts, Resolved};

const UNVERSIONED: u16 = 1;
const LAST_INDEX: usize = 0x7fff;

#[derive(Default)]
pub(crate) struct Versions {
    /// For each dynamic symbol but the null one.
    indexes: Vec<u16>,
    definitions: Vec<u8>,
    needs: Vec<u8>,
    pub definition_count: u32,
    /// The number of libraries that versions are needed of.
    pub need_count: u32,
}

/// The versions that are needed of one library, each with its index.
type Needs<'a> = Vec<(&'a [u8], u16)>;

impl Versions {
    /// `sonames` has each needed library with the offset of its name in `strings`.
    pub(super) fn new(
        link: &Resolved<'_>,
        entries: &[Entry],
        sonames: &[(FileId, u32)],
        strings: &mut Strings,
    ) -> Result<Self> {
        let mut versions = Self::default();
        versions.define(link, strings);
        let (mut needs, mut last) = (vec![Needs::new(); sonames.len()], link.bindings.version_names.len() + 1);
        for entry in entries {
            let (symbol, binding) = (&link.resolution.symbols[entry.name], &link.bindings.of_name[entry.name]);
            let library = if binding.facts.contains(Facts::EXPORTED) || !link.is_imported(entry.name) {
                None
            } else {
                link.files[symbol.file].library()
            };
            let index = library.map(|library| {
                let place = sonames.iter().position(|&(file, _)| file == symbol.file);
                place
                    .zip(library.version_of(symbol.index as usize))
                    .map_or(UNVERSIONED, |(place, version)| need(&mut needs[place], version, &mut last))
            });
            versions.indexes.push(index.unwrap_or(binding.version));
        }
        for (needs, &(file, _)) in needs.iter_mut().zip(sonames).filter(|_| link.options.dynamic.require_relr_version) {
            // An older glibc would skip `.relr.dyn` and crash. With this it refuses the file.
            let is_libc = link.files[file].library().is_some_and(|library| library.soname.starts_with(b"libc.so."));
            if is_libc && needs.iter().any(|(version, _)| version.starts_with(b"GLIBC_2.")) {
                need(needs, b"GLIBC_ABI_DT_RELR", &mut last);
            }
        }
        if last > LAST_INDEX {
            return Err(Diagnostics::error(
                "the output defines and needs more symbol versions than 15 bits can number",
            ));
        }
        versions.require(needs.iter().zip(sonames).filter(|(needs, _)| !needs.is_empty()).collect(), strings);
        Ok(versions)
    }

    fn define(&mut self, link: &Resolved<'_>, strings: &mut Strings) {
        let (options, named) = (link.options, &link.bindings.version_names);
        if named.is_empty() {
            return;
        }
        let base =
            options.dynamic.soname.as_deref().unwrap_or(options.output.file_name().unwrap_or_default().as_bytes());
        self.definition_count = 1 + named.len() as u32;
        for (index, name) in (1..).zip([base].into_iter().chain(named.iter().map(Vec::as_slice))) {
            let flags = if index == 1 { elf::VER_FLG_BASE.0.into() } else { 0 };
            let next = if index == self.definition_count { 0 } else { 28 };
            // A `Verdef` and its one `Verdaux`.
            extend(
                &mut self.definitions,
                [halves(1, flags), halves(index, 1), elf::hash(name), 20, next, strings.add(name), 0],
            );
        }
    }

    fn require(&mut self, libraries: Vec<(&Needs<'_>, &(FileId, u32))>, strings: &mut Strings) {
        self.need_count = libraries.len() as u32;
        for (number, (needs, &(_, soname))) in (1..).zip(libraries) {
            let count = needs.len() as u32;
            // A `Verneed`, then a `Vernaux` for each version.
            extend(
                &mut self.needs,
                [halves(1, count), soname, 16, if number == self.need_count { 0 } else { 16 * (1 + count) }],
            );
            for (number, &(name, index)) in (1..).zip(needs) {
                extend(
                    &mut self.needs,
                    [elf::hash(name), halves(0, index.into()), strings.add(name), if number == count { 0 } else { 16 }],
                );
            }
        }
    }

    pub(super) fn is_needed(&self) -> bool {
        self.definition_count + self.need_count > 0
    }

    pub(super) fn take_contents(&mut self) -> impl Iterator<Item = (Table, Vec<u8>)> + use<> {
        let [definitions, needs] = [&mut self.definitions, &mut self.needs].map(std::mem::take);
        [(Table::VersionDefinitions, definitions), (Table::VersionNeeds, needs)]
            .into_iter()
            .filter(|(_, bytes)| !bytes.is_empty())
    }

    pub(super) fn write_indexes(&self, buffer: &mut [u8]) {
        buffer.as_chunks_mut().0[1..]
            .iter_mut()
            .zip(&self.indexes)
            .for_each(|(bytes, index)| *bytes = index.to_le_bytes());
    }
}

fn need<'a>(needs: &mut Needs<'a>, version: &'a [u8], last: &mut usize) -> u16 {
    needs.iter().find(|(name, _)| *name == version).map(|&(_, index)| index).unwrap_or_else(|| {
        *last += 1;
        needs.push((version, *last as u16));
        *last as u16
    })
}

/// Two 16-bit fields as one word.
fn halves(first: u32, second: u32) -> u32 {
    first | second << 16
}

fn extend<const N: usize>(bytes: &mut Vec<u8>, words: [u32; N]) {
    bytes.extend(words.into_iter().flat_map(u32::to_le_bytes));
}
