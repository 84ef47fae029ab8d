//! Reads the `NT_AMDGPU_METADATA` notes, which list a code object's kernels for the runtime.

use object::LittleEndian;
use object::elf::{FileHeader64, SHT_NOTE};
use object::read::elf::{FileHeader, NoteIterator, SectionHeader};
use offld_linker::{Diagnostics, Result};

use super::message_pack::{EncodedValue, Malformed};

pub(crate) const NOTE_OWNER: &[u8] = b"AMDGPU";
pub(crate) const NOTE_TYPE: u32 = 32;
pub(crate) const KERNELS: &[u8] = b"amdhsa.kernels";
pub(crate) const PRINTF: &[u8] = b"amdhsa.printf";
pub(crate) const TARGET: &[u8] = b"amdhsa.target";
pub(crate) const VERSION: &[u8] = b"amdhsa.version";
pub(crate) const MALFORMED: &str = "the AMDGPU metadata note is malformed";

/// What the metadata says of one kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelMetadata<'a> {
    /// The name by which the runtime finds it, which is that of its function.
    pub name: &'a [u8],
    /// The symbol of its descriptor.
    pub symbol: &'a [u8],
    /// Vector registers, accumulation registers included.
    pub vgprs: u32,
    /// Accumulation registers.
    pub agprs: u32,
    /// Scalar registers.
    pub sgprs: u32,
    /// Bytes of stack for each work-item.
    pub scratch: u32,
    /// Whether the stack may grow past `scratch`.
    pub dynamic_stack: bool,
    /// Bytes of local data share for each workgroup.
    pub lds: u32,
    /// 32 or 64.
    pub wavefront_size: u32,
    /// The most work-items that it may be launched with in one workgroup.
    pub max_workgroup_size: u32,
    /// Whether the runtime launches it unasked, to run constructors or destructors.
    pub is_init_or_fini: bool,
    /// The vector registers that its own code spills.
    pub(crate) spilled_vgprs: u32,
}

/// The kernels of an AMDGPU object or code object. Only its section headers and notes are read.
/// An error does not name the file.
pub fn read_kernels(bytes: &[u8]) -> Result<Vec<KernelMetadata<'_>>> {
    let invalid = |error: object::Error| Diagnostics::error(format!("invalid code object: {error}"));
    let header = FileHeader64::<LittleEndian>::parse(bytes).map_err(invalid)?;
    let mut kernels = Vec::new();
    for section in header.section_headers(LittleEndian, bytes).map_err(invalid)? {
        if section.sh_type(LittleEndian) == SHT_NOTE {
            let contents = section.data(LittleEndian, bytes).map_err(invalid)?;
            let notes = SectionNotes::read(contents, section.sh_addralign(LittleEndian));
            kernels.extend(notes.and_then(|notes| notes.kernels()).map_err(|Malformed| Diagnostics::error(MALFORMED))?);
        }
    }
    Ok(kernels)
}

/// The contents of one note section.
#[derive(Default)]
pub(crate) struct SectionNotes<'a> {
    /// The MessagePack document of each metadata note, not yet checked.
    pub documents: Vec<&'a [u8]>,
    pub others: Vec<OtherNote<'a>>,
}

/// A note that is not metadata.
pub(crate) struct OtherNote<'a> {
    pub owner: &'a [u8],
    pub kind: u32,
    pub contents: &'a [u8],
}

impl<'a> SectionNotes<'a> {
    pub fn read(contents: &'a [u8], alignment: u64) -> std::result::Result<Self, Malformed> {
        let mut notes = Self::default();
        let alignment = if alignment == 8 { 8 } else { 4 };
        let iterator = NoteIterator::<FileHeader64<LittleEndian>>::new(LittleEndian, alignment, contents);
        for note in iterator.map_err(|_| Malformed)? {
            let note = note.map_err(|_| Malformed)?;
            let owner = note.name();
            let kind = note.n_type(LittleEndian).0;
            if owner == NOTE_OWNER && kind == NOTE_TYPE {
                notes.documents.push(note.desc());
            } else {
                notes.others.push(OtherNote { owner, kind, contents: note.desc() });
            }
        }
        Ok(notes)
    }

    fn kernels(&self) -> std::result::Result<Vec<KernelMetadata<'a>>, Malformed> {
        let mut kernels = Vec::new();
        for document in &self.documents {
            kernels.extend(MetadataDocument::read(document)?.kernels.iter().map(|entry| entry.metadata));
        }
        Ok(kernels)
    }
}

/// One metadata note.
pub(crate) struct MetadataDocument<'a> {
    /// Every top-level entry, the list of kernels included.
    pub entries: Vec<(&'a [u8], EncodedValue<'a>)>,
    pub kernels: Vec<KernelEntry<'a>>,
}

/// One item of `amdhsa.kernels`.
#[derive(Clone, Copy)]
pub(crate) struct KernelEntry<'a> {
    pub encoded: EncodedValue<'a>,
    pub metadata: KernelMetadata<'a>,
}

impl<'a> MetadataDocument<'a> {
    pub fn read(bytes: &'a [u8]) -> std::result::Result<Self, Malformed> {
        let entries = EncodedValue(bytes).entries()?;
        let mut kernels = Vec::new();
        if let Some((_, list)) = entries.iter().find(|(key, _)| *key == KERNELS) {
            for item in list.items()? {
                kernels.push(KernelEntry::read(item)?);
            }
        }
        Ok(Self { entries, kernels })
    }
}

impl<'a> KernelEntry<'a> {
    fn read(encoded: EncodedValue<'a>) -> std::result::Result<Self, Malformed> {
        let mut metadata = KernelMetadata::default();
        for (key, value) in encoded.entries()? {
            let number = || value.number().and_then(|number| u32::try_from(number).ok()).ok_or(Malformed);
            match key {
                b".name" => metadata.name = value.text().ok_or(Malformed)?,
                b".symbol" => metadata.symbol = value.text().ok_or(Malformed)?,
                b".vgpr_count" => metadata.vgprs = number()?,
                b".agpr_count" => metadata.agprs = number()?,
                b".sgpr_count" => metadata.sgprs = number()?,
                b".vgpr_spill_count" => metadata.spilled_vgprs = number().unwrap_or(u32::MAX),
                b".private_segment_fixed_size" => metadata.scratch = number()?,
                b".uses_dynamic_stack" => metadata.dynamic_stack = value.boolean() == Some(true),
                b".group_segment_fixed_size" => metadata.lds = number()?,
                b".wavefront_size" => metadata.wavefront_size = number()?,
                b".max_flat_workgroup_size" => metadata.max_workgroup_size = number()?,
                b".kind" => metadata.is_init_or_fini = matches!(value.text(), Some(b"init" | b"fini")),
                _ => {}
            }
        }
        Ok(Self { encoded, metadata })
    }
}
