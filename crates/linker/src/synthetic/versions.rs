//! Plans `.gnu.version`, and makes `.gnu.version_d` and `.gnu.version_r`.

use super::dynamic_entry::{DynamicSymbol, NeededLibrary, StringTable};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf;
use crate::base::ids::{IdVec, NameId};
use crate::resolve::{Resolved, SymbolFlags};

const UNVERSIONED: u16 = 1;
const LAST_INDEX: usize = 0x7fff;

const VERDEF_SIZE: u32 = 20;
const VERDAUX_SIZE: u32 = 8;
const VERNEED_SIZE: u32 = 16;
const VERNAUX_SIZE: u32 = 16;

#[derive(Default)]
pub(crate) struct SymbolVersions {
    /// For each dynamic symbol but the null one.
    pub indexes: Vec<u16>,
    /// The contents of `.gnu.version_d`.
    pub(super) definitions: Vec<u8>,
    /// The offset in `.dynstr` of each defined version's name, from the base version on.
    name_offsets: Vec<u32>,
    /// The contents of `.gnu.version_r`.
    pub(super) needs: Vec<u8>,
    pub definition_count: u32,
    /// The number of libraries that versions are needed of.
    pub need_count: u32,
}

/// A version that is needed of a library.
#[derive(Clone)]
struct NeededVersion<'a> {
    name: &'a [u8],
    index: u16,
}

impl SymbolVersions {
    pub(super) fn new(
        link: &Resolved<'_>,
        entries: &[DynamicSymbol],
        index_of_name: &IdVec<NameId, u32>,
        libraries: &[NeededLibrary],
        strings: &mut StringTable,
    ) -> Result<Self> {
        let mut versions = Self { indexes: vec![0; entries.len()], ..Self::default() };
        versions.write_definitions(link, strings);
        let mut needed = vec![Vec::new(); libraries.len()];
        let mut last_index = link.bindings.version_names.len() + 1;
        for entry in entries {
            let symbol = &link.resolution.symbols[entry.name];
            let binding = &link.bindings.of_name[entry.name];
            let is_imported = !binding.flags.contains(SymbolFlags::EXPORTED) && link.is_imported(entry.name);
            let index = if is_imported && let Some(library) = link.files[symbol.file].library() {
                let position = libraries.iter().position(|library| library.file == symbol.file);
                match (position, library.version_of(symbol.index as usize)) {
                    (Some(position), Some(version)) => need(&mut needed[position], version, &mut last_index),
                    _ => UNVERSIONED,
                }
            } else {
                binding.version
            };
            versions.indexes[index_of_name[entry.name] as usize - 1] = index;
        }
        if link.options.dynamic.require_relr_version {
            // An older glibc would skip `.relr.dyn` and crash. With this it refuses the file.
            for (needed, library) in needed.iter_mut().zip(libraries) {
                let is_libc =
                    link.files[library.file].library().is_some_and(|file| file.soname.starts_with(b"libc.so."));
                if is_libc && needed.iter().any(|version| version.name.starts_with(b"GLIBC_2.")) {
                    need(needed, b"GLIBC_ABI_DT_RELR", &mut last_index);
                }
            }
        }
        if last_index > LAST_INDEX {
            return Err(Diagnostics::error(
                "the output defines and needs more symbol versions than 15 bits can number",
            ));
        }
        versions.write_needs(libraries, &needed, strings);
        Ok(versions)
    }

    /// Writes a `Verdef` for each version, with a `Verdaux` for its name and one for each parent.
    /// The first is the base version, which names the file.
    fn write_definitions(&mut self, link: &Resolved<'_>, strings: &mut StringTable) {
        let named = &link.bindings.version_names;
        if named.is_empty() {
            return;
        }
        let base = link.options.base_version();
        self.definition_count = 1 + named.len() as u32;
        for (index, name) in (1..).zip([base].into_iter().chain(named.iter().map(Vec::as_slice))) {
            let flags = if index == 1 { elf::VER_FLG_BASE.0.into() } else { 0 };
            let parents = if index == 1 { &[][..] } else { &link.bindings.version_parents[index as usize - 2] };
            let count = 1 + parents.len() as u32;
            let next = if index == self.definition_count { 0 } else { VERDEF_SIZE + count * VERDAUX_SIZE };
            // vd_version and vd_flags, vd_ndx and vd_cnt, vd_hash, vd_aux, vd_next
            append_words(
                &mut self.definitions,
                &[halves(1, flags), halves(index, count), elf::hash(name), VERDEF_SIZE, next],
            );
            for (number, name) in (1..).zip([name].into_iter().chain(parents.iter().map(Vec::as_slice))) {
                let next = if number == count { 0 } else { VERDAUX_SIZE };
                let offset = strings.add(name);
                if number == 1 {
                    self.name_offsets.push(offset);
                }
                // vda_name, vda_next
                append_words(&mut self.definitions, &[offset, next]);
            }
        }
    }

    /// Writes a `Verneed` for each library of which versions are needed, with a `Vernaux` for each version.
    fn write_needs(
        &mut self,
        libraries: &[NeededLibrary],
        needed: &[Vec<NeededVersion<'_>>],
        strings: &mut StringTable,
    ) {
        let in_use: Vec<_> = libraries.iter().zip(needed).filter(|(_, versions)| !versions.is_empty()).collect();
        self.need_count = in_use.len() as u32;
        for (number, (library, versions)) in (1..).zip(in_use) {
            let count = versions.len() as u32;
            let next = if number == self.need_count { 0 } else { VERNEED_SIZE + count * VERNAUX_SIZE };
            // vn_version and vn_cnt, vn_file, vn_aux, vn_next
            append_words(&mut self.needs, &[halves(1, count), library.soname, VERNEED_SIZE, next]);
            for (number, &NeededVersion { name, index }) in (1..).zip(versions) {
                let next = if number == count { 0 } else { VERNAUX_SIZE };
                // vna_hash, vna_flags and vna_other, vna_name, vna_next
                append_words(&mut self.needs, &[elf::hash(name), halves(0, index.into()), strings.add(name), next]);
            }
        }
    }

    /// If a symbol has the name of its version, the offset of that version's string. Only if the two share it does
    /// readelf print `V1`, as for GNU ld's libraries, and not `V1@@V1`.
    pub fn shared_name(&self, link: &Resolved<'_>, entry: &DynamicSymbol) -> Option<u32> {
        let position = usize::from(link.bindings.of_name[entry.name].version).checked_sub(2)?;
        let version = link.bindings.version_names.get(position)?;
        if version == entry.text(link) { Some(self.name_offsets[position + 1]) } else { None }
    }

    pub(super) fn is_needed(&self) -> bool {
        self.definition_count + self.need_count > 0
    }
}

/// The index of a version among those needed of one library. A new one gets the next index.
fn need<'a>(needed: &mut Vec<NeededVersion<'a>>, name: &'a [u8], last_index: &mut usize) -> u16 {
    if let Some(known) = needed.iter().find(|version| version.name == name) {
        return known.index;
    }
    *last_index += 1;
    let index = *last_index as u16;
    needed.push(NeededVersion { name, index });
    index
}

/// Two 16-bit fields as one word.
fn halves(first: u32, second: u32) -> u32 {
    first | second << 16
}

fn append_words(bytes: &mut Vec<u8>, words: &[u32]) {
    bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
}
