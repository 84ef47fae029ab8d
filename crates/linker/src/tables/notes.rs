//! The small sections whose contents the options alone decide.

use super::Table;
use crate::elf;
use crate::options::{BuildId, Options};
use crate::resolve::Resolved;
use crate::x86_64::Properties;

/// Where the id starts in its note.
pub(crate) const BUILD_ID_OFFSET: u64 = 16;

const PACKAGE_NOTE: u32 = 0xcafe_1a7e;

pub(super) fn fixed_contents(link: &Resolved<'_>, properties: Properties) -> Vec<(Table, Vec<u8>)> {
    let options = link.options;
    let terminated = |text: &Vec<u8>| [&text[..], &[0]].concat();
    // A static program that names an interpreter crashes at start, and musl's driver always passes one.
    let interpreter = options.dynamic.interpreter.as_ref().filter(|_| link.bindings.is_dynamic && !options.is_shared());
    let package = options.sections.package_metadata.as_ref().filter(|text| !text.is_empty());
    let signature = concat!("Linker: offld ", env!("CARGO_PKG_VERSION"), "\0").as_bytes().to_vec();
    let all = [
        (Table::Interpreter, interpreter.map(terminated)),
        (Table::BuildId, build_id(options).map(|id| note(b"GNU\0", elf::NT_GNU_BUILD_ID.0, &id))),
        (Table::Package, package.map(|text| note(b"FDO\0", PACKAGE_NOTE, &terminated(text)))),
        (Table::Properties, Some(properties.note()).filter(|note| !note.is_empty())),
        (Table::Comment, (!options.is_relocatable()).then_some(signature)),
        (Table::StackNote, options.is_relocatable().then(Vec::new)),
    ];
    all.into_iter().filter_map(|(table, contents)| Some((table, contents?))).collect()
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
