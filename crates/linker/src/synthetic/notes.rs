//! The small sections whose contents the options alone decide.

use super::kinds::SyntheticSection;
use crate::base::elf;
use crate::options::{BuildId, Options};
use crate::resolve::Resolved;
use crate::target::x86_64::properties::GnuProperties;

/// Where the id starts in its note.
pub(crate) const BUILD_ID_OFFSET: u64 = 16;

const PACKAGE_NOTE: u32 = 0xcafe_1a7e;

pub(super) fn fixed_contents(link: &Resolved<'_>, properties: GnuProperties) -> Vec<(SyntheticSection, Vec<u8>)> {
    let options = link.options;
    let with_nul = |text: &[u8]| [text, &[0]].concat();
    let mut contents = Vec::new();
    // A static program that names an interpreter crashes at start, and musl's driver always passes one.
    if let Some(interpreter) = &options.dynamic.interpreter
        && link.bindings.is_dynamic
        && !options.is_shared()
    {
        contents.push((SyntheticSection::Interpreter, with_nul(interpreter)));
    }
    if let Some(id) = build_id(options) {
        contents.push((SyntheticSection::BuildId, note(b"GNU\0", elf::NT_GNU_BUILD_ID.0, &id)));
    }
    if let Some(text) = &options.sections.package_metadata
        && !text.is_empty()
    {
        contents.push((SyntheticSection::Package, note(b"FDO\0", PACKAGE_NOTE, &with_nul(text))));
    }
    if let Some(bytes) = properties.note(options) {
        contents.push((SyntheticSection::Properties, bytes));
    }
    if options.is_relocatable() {
        contents.push((SyntheticSection::StackNote, Vec::new()));
    } else {
        contents.push((
            SyntheticSection::Comment,
            with_nul(concat!("Linker: offld ", env!("CARGO_PKG_VERSION")).as_bytes()),
        ));
    }
    contents
}

/// An id that is computed is zero until the rest of the file is written.
fn build_id(options: &Options) -> Option<Vec<u8>> {
    match &options.sections.build_id {
        BuildId::None => None,
        BuildId::Fast(size) | BuildId::Strong(size) => Some(vec![0; *size]),
        BuildId::Given(bytes) => Some(bytes.clone()),
    }
}

fn note(owner: &[u8; 4], kind: u32, description: &[u8]) -> Vec<u8> {
    let mut bytes =
        [4_u32.to_le_bytes(), (description.len() as u32).to_le_bytes(), kind.to_le_bytes(), *owner].concat();
    bytes.extend(description);
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}
