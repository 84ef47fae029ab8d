//! Compressed sections, and relocations in other forms than `SHT_RELA`.

use std::borrow::Cow;

use object::read::elf::CrelIterator;

use super::error::{ParseError, ParseResult, damaged};
use super::object_file::ObjectFile;
use crate::base::elf::{self, CompressionHeader64, HeaderFields, LE, Rel64, Rela, RelocationFields, SectionHeader};
use crate::target::Target;

/// The most that one input section may unpack to.
const MAXIMUM_UNPACKED: u64 = 16 << 30;

impl<'a> ObjectFile<'a> {
    #[inline]
    fn compression(&self, header: &SectionHeader) -> Option<&'a CompressionHeader64<LE>> {
        if header.has(elf::SHF_COMPRESSED) { elf::record_at(self.raw_contents(header), 0) } else { None }
    }

    #[inline]
    pub fn unpacked_size(&self, header: &SectionHeader) -> u64 {
        self.compression(header).map_or(header.size(), |packed| packed.ch_size.get(LE))
    }

    /// The alignment of a section once unpacked. It is never 0.
    #[inline]
    pub fn alignment(&self, header: &SectionHeader) -> u64 {
        self.compression(header).map_or(header.sh_addralign.get(LE), |packed| packed.ch_addralign.get(LE)).max(1)
    }

    /// Refuses a compression header that cannot be true, before anything is allocated for it.
    pub fn check_compression(&self, header: &SectionHeader) -> ParseResult<()> {
        let name = elf::show(self.name(header));
        let packed = match self.compression(header) {
            Some(packed) if !header.has(elf::SHF_ALLOC) => packed,
            _ => return Err(damaged(format_args!("corrupted compressed section {name}"))),
        };
        let best_ratio = match packed.ch_type.get(LE) {
            elf::ELFCOMPRESS_ZLIB => 1032,
            elf::ELFCOMPRESS_ZSTD => 32768,
            other => {
                return Err(ParseError::new(format!("section {name} has unsupported compression type ({})", other.0)));
            }
        };
        let size = self.unpacked_size(header);
        let alignment = self.alignment(header);
        if size > MAXIMUM_UNPACKED {
            return Err(ParseError::new(format!(
                "compressed section {name} claims {size} bytes; the limit is {} GiB",
                MAXIMUM_UNPACKED >> 30
            )));
        }
        if size > header.size() * best_ratio || !alignment.is_power_of_two() || alignment >> 32 != 0 {
            return Err(damaged(format_args!("compressed section {name} claims {size} bytes aligned to {alignment}")));
        }
        Ok(())
    }

    /// The unpacked contents of a section.
    pub fn contents(&self, header: &SectionHeader) -> ParseResult<Cow<'a, [u8]>> {
        if !header.has(elf::SHF_COMPRESSED) {
            return Ok(Cow::Borrowed(self.raw_contents(header)));
        }
        self.check_compression(header)?;
        let mut bytes = vec![0; self.unpacked_size(header) as usize];
        self.copy_contents(header, &mut bytes)?;
        Ok(Cow::Owned(bytes))
    }

    /// Unpacks a section into a buffer of its size.
    #[inline]
    pub fn copy_contents(&self, header: &SectionHeader, buffer: &mut [u8]) -> ParseResult<()> {
        let raw = self.raw_contents(header);
        match self.compression(header) {
            None if header.kind() == elf::SHT_NOBITS => buffer.fill(0),
            None => buffer.copy_from_slice(raw),
            Some(packed) => {
                if decompress(packed, &raw[size_of_val(packed)..], buffer) != Some(buffer.len()) {
                    return Err(damaged("decompress failed").in_section(self.name(header)));
                }
            }
        }
        Ok(())
    }
}

fn decompress(header: &CompressionHeader64<LE>, packed: &[u8], buffer: &mut [u8]) -> Option<usize> {
    if header.ch_type.get(LE) == elf::ELFCOMPRESS_ZSTD {
        return zstd::bulk::decompress_to_buffer(packed, buffer).ok();
    }
    let mut stream = flate2::Decompress::new(true);
    let status = stream.decompress(packed, buffer, flate2::FlushDecompress::Finish).ok()?;
    if status == flate2::Status::StreamEnd { Some(stream.total_out() as usize) } else { None }
}

/// The relocations of a `SHT_RELA`, `SHT_CREL` or `SHT_REL` section. The last states no addends, so they are 0.
pub(super) fn stated_relocations<'a>(object: &ObjectFile<'a>, header: &SectionHeader) -> ParseResult<Cow<'a, [Rela]>> {
    let bytes = object.raw_contents(header);
    match header.kind() {
        elf::SHT_RELA => Ok(Cow::Borrowed(elf::records(bytes))),
        elf::SHT_CREL => {
            let mut relocations = Vec::new();
            for entry in CrelIterator::new(bytes).map_err(damaged)? {
                let entry = entry.map_err(damaged)?;
                relocations.push(elf::rela(entry.r_offset, entry.r_type.0, entry.r_sym, entry.r_addend));
            }
            Ok(Cow::Owned(relocations))
        }
        _ => Ok(elf::records::<Rel64<LE>>(bytes).iter().copied().map(Rela::from).collect()),
    }
}

/// The same, with the addends that `SHT_REL` leaves in the relocated section.
pub(crate) fn decode_relocations<'a>(
    object: &ObjectFile<'a>,
    header: &SectionHeader,
    target: &Target,
) -> ParseResult<Cow<'a, [Rela]>> {
    let mut relocations = stated_relocations(object, header)?;
    if header.kind() == elf::SHT_REL {
        let relocated = object.headers.get(header.info()).ok_or_else(|| damaged("invalid relocated section"))?;
        let contents = object.contents(relocated)?;
        for relocation in relocations.to_mut() {
            let addend = target.relocation(relocation.kind()).field.load(&contents, relocation.offset());
            relocation.r_addend.set(LE, addend);
        }
    }
    Ok(relocations)
}
