//! Opens archives. Their symbol index is not used: members are parsed in parallel, and an index can be stale.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use object::read::archive::ArchiveFile;

use super::store::Store;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::input::{Input, InputFlags, InputName};

/// The members of an archive in memory, lazy unless it is a whole archive. Any other input comes back alone.
pub fn archive_members<'a>(input: &Input<'a>) -> Result<Vec<Input<'a>>> {
    if is_archive(input.bytes) { members(input, None) } else { Ok(vec![input.clone()]) }
}

impl Store {
    /// All members of an archive. Those of a thin one are opened. Any other input is refused.
    pub fn members<'a>(&'a self, archive: &Input<'a>) -> Result<Vec<Input<'a>>> {
        members(archive, Some(self))
    }
}

pub(super) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(b"!<arch>\n") || bytes.starts_with(b"!<thin>\n")
}

/// A thin archive needs a store to open its members in.
fn members<'a>(archive: &Input<'a>, store: Option<&'a Store>) -> Result<Vec<Input<'a>>> {
    let damaged = |error: object::Error| {
        Diagnostics::error(format!("{}: the archive is cut short or damaged ({error}); rebuild it", archive.name))
    };
    let flags = InputFlags { lazy: !archive.flags.whole_archive, ..archive.flags };
    let file = ArchiveFile::parse(archive.bytes).map_err(damaged)?;
    let mut inputs = Vec::new();
    for member in file.members() {
        let member = member.map_err(damaged)?;
        let name = InputName { path: archive.name.path.clone(), member: Some(Cow::Borrowed(member.name())) };
        let contents = if member.is_thin() {
            open_thin_member(archive, member.name(), store)?
        } else {
            archive.with_bytes(member.data(archive.bytes).map_err(damaged)?)
        };
        inputs.push(Input { name, flags, ..contents });
    }
    // An archive that was cut between two members is well formed, but its index still points at what is gone.
    let last_indexed = last_offset(archive.bytes);
    if last_indexed.is_some_and(|offset| offset >= archive.bytes.len()) {
        return Err(Diagnostics::error(format!("{}: the archive is cut short; rebuild it", archive.name)));
    }
    Ok(inputs)
}

fn open_thin_member<'a>(archive: &Input<'a>, name: &[u8], store: Option<&'a Store>) -> Result<Input<'a>> {
    let Some(store) = store else {
        return Err(Diagnostics::error(format!("{}: a thin archive cannot be read in memory", archive.name)));
    };
    let path = archive.name.path.with_file_name(OsStr::from_bytes(name));
    store.open(&path).map_err(|error| {
        Diagnostics::io(format_args!("{}: cannot open thin member {}", archive.name, path.display()), &error)
    })
}

/// The offset of the member that the last entry of a GNU symbol index names.
fn last_offset(archive: &[u8]) -> Option<usize> {
    // The index is the first member and is called `/`. It starts with a count, and then has that many offsets.
    const INDEX_START: usize = 68;
    let word = |offset: usize| Some(u32::from_be_bytes(*archive.get(offset..)?.first_chunk()?) as usize);
    let count = word(INDEX_START)?;
    if count == 0 || !archive[8..].starts_with(b"/ ") {
        return None;
    }
    word(INDEX_START + 4 * count)
}

/// `inputs` with any archives among them replaced by their members.
pub(crate) fn open_archives<'i, 'a>(inputs: &'i [Input<'a>]) -> Result<Cow<'i, [Input<'a>]>> {
    // Members are not looked at, as that would fault in a page of each on one thread.
    if !inputs.iter().any(|input| input.name.member.is_none() && is_archive(input.bytes)) {
        return Ok(Cow::Borrowed(inputs));
    }
    Ok(Cow::Owned(inputs.iter().map(archive_members).collect::<Result<Vec<_>>>()?.concat()))
}
