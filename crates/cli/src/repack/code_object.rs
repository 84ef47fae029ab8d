//! What the options do to one code object: a build id, stripping, and a copy in the debug directory.

use std::borrow::Cow;
use std::error::Error;

use offld_bundler::{EntryId, Pieces};
use offld_linker::Input;
use offld_linker::objects::ElfObject;

use super::debug_directory::{DebugDirectory, DebugFile};
use crate::options::OffloadOptions;
use crate::support::elf::strip;

/// As long as a SHA-1 hash, which is what packaging tools expect.
const BUILD_ID_SIZE: usize = 20;

/// What to ship for the entry `id` of a bundle; `None` if it stays as it is. An error does not name the file.
pub(super) fn finish<'a>(
    id: &str,
    bytes: &'a [u8],
    options: &OffloadOptions,
    debug_directory: Option<&DebugDirectory<'_>>,
) -> Result<Option<Pieces<'a>>, String> {
    let strips = options.strip_debug || debug_directory.is_some();
    if !(strips || options.build_id) {
        return Ok(None);
    }
    let target = EntryId::parse(id).target;
    // OpenMP's host as a device has a target of this name, and a shared library for a code object.
    if !strip::is_code_object(bytes) && target != "x86_64" {
        return Ok(None);
    }
    let _span = tracing::info_span!("edit a code object", gpu = target).entered();
    let mut stripped = None;
    if strips {
        stripped = strip::strip_debug(bytes).map_err(|cause| format!("cannot strip the code object {id}: {cause}"))?;
    }
    let has_debug_information = stripped.is_some();
    let mut versions = Versions { whole: bytes.into(), shipped: stripped };
    let cannot_identify = |cause| format!("cannot give a build id to the code object {id}: {cause}");
    if options.build_id {
        versions.add_build_id().map_err(cannot_identify)?;
    }
    if let Some(directory) = debug_directory {
        let whole = [Cow::Borrowed(&*versions.whole)];
        let build_id = build_id(&versions.whole).map_err(cannot_identify)?;
        let file = DebugFile { target, bytes: &versions.whole, build_id, has_debug_information };
        directory.add(&file, versions.shipped.as_deref().unwrap_or(&whole))?;
    }
    Ok(versions.shipped)
}

/// A code object with its debug information, and as it is shipped.
struct Versions<'a> {
    whole: Cow<'a, [u8]>,
    /// `None` while that is the original.
    shipped: Option<Pieces<'a>>,
}

impl Versions<'_> {
    /// Gives both the same id, unless they have one. It is a hash of the whole, so it does not depend on stripping.
    fn add_build_id(&mut self) -> Result<(), Box<dyn Error>> {
        if build_id(&self.whole)?.is_some() {
            return Ok(());
        }
        let hash = blake3::hash(&self.whole);
        let id = &hash.as_bytes()[..BUILD_ID_SIZE];
        let shipped = match &self.shipped {
            Some(stripped) => with_build_id(&stripped.concat(), id)?,
            None => with_build_id(&self.whole, id)?,
        };
        self.whole = with_build_id(&self.whole, id)?.into();
        self.shipped = Some(vec![shipped.into()]);
        Ok(())
    }
}

fn build_id(bytes: &[u8]) -> Result<Option<&[u8]>, Box<dyn Error>> {
    let object = ElfObject::parse_sections(&Input::new("", bytes)).map_err(|error| error.cause)?;
    Ok(object.build_id().map_err(|error| error.cause)?)
}

fn with_build_id(bytes: &[u8], id: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let object = ElfObject::parse_sections(&Input::new("", bytes)).map_err(|error| error.cause)?;
    Ok(object.with_build_id(id).map_err(|error| error.cause)?)
}
