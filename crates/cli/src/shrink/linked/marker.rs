//! Gives a library or a program the kpack form: a marker takes the place of its fat binary.

use offld_bundler::fat_binary::{MovedOffset, Obstacle, find_bundles};
use offld_bundler::kpack::{MARKER_SECTION, Marker};
use offld_bundler::{Pieces, StoredBundle};
use offld_linker::objects::{ElfEditor, ElfObject, FileLayout};
use offld_linker::{Input, Result, Store};

use super::file::{Checked, LinkedFile};
use super::layout;
use super::patches::Patches;
use super::references::References;
use crate::repack::FatBinary;
use crate::repack::kpack::{Destination, wrapper};
use crate::support::errors::{damaged, locate};

/// A file in kpack form, and what has left it.
pub(crate) struct WithMarker<'a> {
    pub contents: Pieces<'a>,
    pub old_fat_binary: &'a [u8],
    pub bundles: Vec<StoredBundle<'a>>,
    /// The number of each wrapper's bundle.
    pub wrapped: Vec<usize>,
}

/// Every bundle of `old` must have a wrapper.
pub(super) fn convert<'a>(
    file: &LinkedFile<'a>,
    old: &FatBinary<'_, 'a>,
    references: &References,
    destination: &Destination,
    store: &'a Store,
) -> Result<WithMarker<'a>> {
    let input = old.input;
    if references.has_other_pointers {
        return Err(damaged(input, "more than wrappers point into .hip_fatbin, so it cannot go to kpack archives"));
    }
    let bundles = find_bundles(old.bytes, old.pointers, &[]).map_err(|obstacle| match obstacle {
        Obstacle::Damaged(error) => locate(input, old.bytes, error),
        Obstacle::Unknown(why) => damaged(input, format!(".hip_fatbin is not understood: {why}")),
    })?;
    store.release(old.bytes);
    let number_of = |bundle| old.pointers.partition_point(|&pointer| pointer < bundle);
    let wrapped: Vec<_> = references.wrappers.iter().map(|found| number_of(found.bundle)).collect();

    let marker = destination.marker()?;
    let replace = || {
        let address = layout::address_for(file, marker.len() as u64)?;
        let patches =
            turn_wrappers(file, references, address, wrapped.iter().map(|&number| destination.index(number)))?;
        layout::replace_fat_binary(file, vec![marker.into()], patches)
    };
    let replaced = store.keep(replace().map_err(|cause| damaged(input, cause))?.concat());
    let contents = rename_section(&input.with_bytes(replaced), file.index.0)?;
    Ok(WithMarker { contents, old_fat_binary: old.bytes, bundles, wrapped })
}

/// Points every wrapper at the `address` of the marker, and gives each its index.
fn turn_wrappers(
    file: &LinkedFile<'_>,
    references: &References,
    address: u64,
    indexes: impl Iterator<Item = u32>,
) -> Checked<Patches> {
    let mut patches = Patches::default();
    references.update(address, &[MovedOffset { old_offset: 0, new_offset: 0 }], &mut patches);
    for (found, index) in references.wrappers.iter().zip(indexes) {
        let index_offset = found.file_offset + wrapper::INDEX_OFFSET as u64;
        if file.word_at(index_offset).is_none() {
            return Err("a wrapper is cut short".into());
        }
        patches.set(found.file_offset, offld_bundler::kpack::WRAPPER_HEADER);
        patches.set_word(index_offset, index.into());
    }
    Ok(patches)
}

/// Gives the marker's section its usual name. That moves only what is not loaded.
fn rename_section<'a>(new: &Input<'a>, section: usize) -> Result<Pieces<'a>> {
    let object = ElfObject::parse_sections(new)?;
    let mut editor = ElfEditor::new(&object);
    editor.rename_section(section, MARKER_SECTION.as_bytes())?;
    Ok(editor.write(FileLayout::AfterLoaded)?)
}

/// The key that each wrapper of a file in kpack form asks for.
pub(crate) fn wrapped_keys(input: &Input<'_>) -> Result<Vec<String>> {
    let read = || -> Checked<Vec<String>> {
        let file = LinkedFile::parse_marker(input.bytes)?.ok_or("it has no marker")?;
        let mut keys = Vec::new();
        for found in References::find(&file)?.wrappers {
            let marker = Marker::read(file.contents.get(found.bundle as usize..).unwrap_or_default())?;
            let index = wrapper::index(&input.bytes[found.file_offset as usize..]).ok_or("a wrapper is cut short")?;
            keys.push(marker.key(index));
        }
        Ok(keys)
    };
    read().map_err(|cause| damaged(input, cause))
}
