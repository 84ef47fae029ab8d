//! Replaces the fat binary of a shared library or a program, from any linker.

mod file;
mod layout;
mod marker;
mod patches;
mod references;
mod spare_header;

use offld_bundler::fat_binary::find_bundles;
use offld_bundler::{Pieces, total_size};
use offld_linker::{Input, Result};

use self::file::{Checked, LinkedFile};
pub(super) use self::marker::{WithMarker, wrapped_keys};
use self::patches::Patches;
use self::references::References;
use super::moves::ascending;
use super::session::FileSession;
use crate::repack::FatBinary;
use crate::repack::kpack::Destination;
use crate::support::errors::damaged;

/// The new file; `None` if its fat binary stays as it is.
pub(super) fn rewrite<'a>(input: &Input<'a>, session: &FileSession<'a>) -> Result<Option<Pieces<'a>>> {
    let failure = |cause| damaged(input, cause);
    let Some(file) = LinkedFile::parse(input.bytes).map_err(failure)? else { return Ok(None) };
    let references = References::find(&file).map_err(failure)?;
    let pointers = ascending(references.wrappers.iter().map(|wrapper| wrapper.bundle));
    let other_references = ascending(references.others.iter().copied());
    let old = FatBinary { input, bytes: file.contents, pointers: &pointers, other_references: &other_references };
    refuse_unseen_readers(&old, session).map_err(failure)?;

    let Some(new) = session.repack(&[old])?.pop().flatten() else { return Ok(None) };
    let mut patches = Patches::default();
    let address = layout::address_for(&file, total_size(&new.pieces)).map_err(failure)?;
    references.update(address, &new.moves, &mut patches);
    layout::replace_fat_binary(&file, new.pieces, patches).map(Some).map_err(failure)
}

/// The file with a kpack marker in place of its fat binary; `None` if it has none.
pub(super) fn with_marker<'a>(
    input: &Input<'a>,
    destination: &Destination,
    session: &FileSession<'a>,
) -> Result<Option<WithMarker<'a>>> {
    let failure = |cause| damaged(input, cause);
    let Some(file) = LinkedFile::parse(input.bytes).map_err(failure)? else { return Ok(None) };
    let references = References::find(&file).map_err(failure)?;
    let pointers = ascending(references.wrappers.iter().map(|wrapper| wrapper.bundle));
    let old = FatBinary { input, bytes: file.contents, pointers: &pointers, other_references: &[] };
    refuse_unseen_readers(&old, session).map_err(failure)?;
    marker::convert(&file, &old, &references, destination, session.store).map(Some)
}

/// The offset in the file of the bundle that each wrapper leads to.
pub(super) fn wrapped_bundles(input: &Input<'_>) -> Result<Vec<u64>> {
    let failure = |cause| damaged(input, cause);
    let Some(file) = LinkedFile::parse(input.bytes).map_err(failure)? else { return Ok(Vec::new()) };
    let wrappers = References::find(&file).map_err(failure)?.wrappers;
    Ok(wrappers.iter().map(|wrapper| file.offsets.start.wrapping_add(wrapper.bundle)).collect())
}

/// Code can reach into the section with no relocation left to show it. What no wrapper leads to is taken to be used so.
fn refuse_unseen_readers(fat_binary: &FatBinary<'_, '_>, session: &FileSession<'_>) -> Checked<()> {
    // Repacking has the message for a section that cannot be split.
    let Ok(bundles) = find_bundles(fat_binary.bytes, fat_binary.pointers, &[]) else { return Ok(()) };
    let unseen = |offset| format!("no wrapper leads to offset {offset:#x} of .hip_fatbin, so code may refer to it");
    let check_gap = |start: usize, end: usize| match fat_binary.bytes[start..end].iter().position(|&byte| byte != 0) {
        Some(distance) => Err(unseen(start + distance)),
        None => Ok(()),
    };
    let mut end = 0;
    for bundle in bundles {
        check_gap(end, bundle.offset)?;
        if fat_binary.pointers.binary_search(&(bundle.offset as u64)).is_err() {
            return Err(unseen(bundle.offset).into());
        }
        end = bundle.end();
    }
    check_gap(end, fat_binary.bytes.len())?;
    session.store.release(fat_binary.bytes);
    Ok(())
}
