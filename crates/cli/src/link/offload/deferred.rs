//! The records by which the device links of clang's old driver move from its `lld` steps to a later step.
//!
//! Clang runs `lld` for each target, bundles the results, assembles an object that embeds the bundle, and starts the
//! host linker. An `lld` step may write a [`DeferredLink`] in place of a code object. The bundler step then either
//! runs all of them, or puts a [`HandOver`] in the object that clang assembles. That object defines no bundle, so no
//! host link can ship a record as one. The records name clang's temporary files, and last only as long as those do.

use std::ffi::OsString;
use std::fmt::Write;

use offld_linker::objects::ElfObject;
use offld_linker::{Diagnostics, FileView, Input, Resolved, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::options::OffloadOptions;
use crate::support::elf::Header;
use crate::support::errors::damaged;

const LINK_MAGIC: &[u8] = b"offld deferred link 1\n";
const HAND_OVER_MAGIC: &[u8] = b"offld hand-over 1\n";
/// Starts the section that holds a hand-over.
const HAND_OVER_SYMBOL: &str = "__offld_hand_over";

/// What an `lld` step leaves for the bundler step.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct DeferredLink {
    /// Its command line, with response files expanded.
    pub words: Vec<OsString>,
    /// Whether the bundle goes to offld's host link and nowhere else.
    pub is_for_host_link: bool,
}

/// The command line for one target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TargetLine {
    pub target: String,
    pub words: Vec<OsString>,
}

/// What the bundler step leaves for the host link.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct HandOver {
    /// In the order of the bundle.
    pub lines: Vec<TargetLine>,
    /// The names that clang meant to give to the bundle and its handle.
    pub symbols: Vec<String>,
    /// The zstd level, if clang asked for compression.
    pub compression_level: Option<i32>,
    pub bundle_version: Option<u16>,
}

impl DeferredLink {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        encode(LINK_MAGIC, self)
    }

    /// `None` if the file is anything else.
    pub fn read(input: &Input<'_>) -> Result<Option<Self>> {
        if !input.bytes.starts_with(LINK_MAGIC) {
            return Ok(None);
        }
        decode(LINK_MAGIC, input.bytes, input).map(Some)
    }
}

impl HandOver {
    /// The source of the object that carries it.
    pub fn to_assembly(&self) -> Result<String> {
        let mut text = format!(
            ".section .offld.hand_over,\"e\",@progbits\n\
             .globl {HAND_OVER_SYMBOL}\n\
             .hidden {HAND_OVER_SYMBOL}\n\
             {HAND_OVER_SYMBOL}:\n"
        );
        for byte in encode(HAND_OVER_MAGIC, self)? {
            let _ = writeln!(text, ".byte {byte}");
        }
        Ok(text + ".section .note.GNU-stack,\"\",@progbits\n")
    }

    /// The hand-over in a host link, and the file that holds it.
    pub(super) fn find<'a>(resolved: &Resolved<'a>, files: &[FileView<'a>]) -> Result<Option<(Self, Input<'a>)>> {
        let symbol = resolved.symbol(HAND_OVER_SYMBOL.as_bytes());
        let Some((id, index)) = symbol.and_then(|symbol| symbol.definition) else { return Ok(None) };
        let Some(file) = files.iter().find(|file| file.id == id && !file.input.flags.lazy) else { return Ok(None) };
        let object = ElfObject::parse(&file.input)?;
        let Some(section) = object.symbol(index)?.section.index() else { return Ok(None) };
        let bytes = object.contents(object.section(section)?)?;
        Ok(Some((decode(HAND_OVER_MAGIC, bytes, &file.input)?, file.input.clone())))
    }

    /// A guess that needs no parsing: the assembler puts the object's only data right after its header.
    pub fn seems_to_be_in(input: &Input<'_>) -> bool {
        input.bytes.get(size_of::<Header>()..).is_some_and(|rest| rest.starts_with(HAND_OVER_MAGIC))
    }

    /// Adds the compression that clang asked for, where the host link's own options leave it open.
    pub(super) fn complete(&self, options: &mut OffloadOptions) {
        if self.compression_level.is_some() {
            options.compress.get_or_insert(true);
            options.compression_level = options.compression_level.or(self.compression_level);
            options.bundle_version = options.bundle_version.or(self.bundle_version);
        }
    }
}

fn encode(magic: &[u8], record: &impl Serialize) -> Result<Vec<u8>> {
    let encoded = postcard::to_extend(record, magic.to_vec());
    encoded.map_err(|error| Diagnostics::error(format!("cannot record a deferred device link: {error}")))
}

fn decode<T: DeserializeOwned>(magic: &[u8], bytes: &[u8], input: &Input<'_>) -> Result<T> {
    let record = bytes.strip_prefix(magic).and_then(|rest| postcard::from_bytes(rest).ok());
    record.ok_or_else(|| damaged(input, "its record of a deferred device link is damaged; run the link again"))
}
