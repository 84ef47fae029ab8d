//! The section table of an ELF file.

use object::Pod;
use object::read::elf::FileHeader;

use super::error::{ParseError, ParseResult, damaged};
use crate::base::elf::{self, FileHeader64, HeaderFields, LE, SectionHeader};

#[derive(Clone, Copy, Default)]
pub(crate) struct SectionTable<'a> {
    bytes: &'a [u8],
    pub headers: &'a [SectionHeader],
    names: &'a [u8],
}

impl<'a> SectionTable<'a> {
    pub fn parse(bytes: &'a [u8]) -> ParseResult<(&'a FileHeader64<LE>, Self)> {
        if bytes.len() > 5 && bytes[4..6] != [elf::ELFCLASS64.0, elf::ELFDATA2LSB.0] {
            return Err(ParseError::new("is incompatible with the output: it is not 64-bit little-endian ELF"));
        }
        let header = FileHeader64::<LE>::parse(bytes).map_err(damaged)?;
        let mut table = Self { bytes, headers: header.section_headers(LE, bytes).map_err(damaged)?, names: &[] };
        if !table.headers.is_empty() {
            table.names = table.strings_in(header.shstrndx(LE, bytes).map_err(damaged)? as usize)?;
        }
        Ok((header, table))
    }

    /// The bytes of a section as they are in the file, if they are all there.
    #[inline]
    pub fn try_contents(&self, header: &SectionHeader) -> Option<&'a [u8]> {
        if header.kind() == elf::SHT_NOBITS {
            return Some(&[]);
        }
        self.bytes.get(header.sh_offset.get(LE) as usize..)?.get(..header.size() as usize)
    }

    /// The same, for a section whose range was checked when the file was parsed.
    #[inline]
    pub fn raw_contents(&self, header: &SectionHeader) -> &'a [u8] {
        self.try_contents(header).unwrap_or_default()
    }

    /// Contents by their offset in the file, for callers that noted it so as not to read the header again.
    #[inline]
    pub fn records_at<T: Pod>(&self, offset: u32, count: usize) -> &'a [T] {
        let rest = self.bytes.get(offset as usize..).unwrap_or_default();
        object::slice_from_bytes(rest, count).map_or(&[], |(records, _)| records)
    }

    #[inline]
    pub fn checked_contents(&self, index: usize) -> ParseResult<&'a [u8]> {
        let contents = self.headers.get(index).and_then(|header| self.try_contents(header));
        contents.ok_or_else(|| damaged(format_args!("section {index} is missing or ends outside the file")))
    }

    /// The contents of a string table. Its last NUL shows that its end is there.
    pub(super) fn strings_in(&self, index: usize) -> ParseResult<&'a [u8]> {
        match self.checked_contents(index)? {
            strings @ ([] | [.., 0]) => Ok(strings),
            _ => Err(damaged(format_args!("string table {index} does not end with NUL"))),
        }
    }

    #[inline]
    pub fn has_name(&self, header: &SectionHeader) -> bool {
        (header.sh_name.get(LE) as usize) < self.names.len().max(1)
    }

    #[inline]
    pub fn name(&self, header: &SectionHeader) -> &'a [u8] {
        elf::string_at(self.names, header.sh_name.get(LE) as usize)
    }

    /// The name and all that follows it in the string table, for callers that only look at its start.
    #[inline]
    pub fn unterminated_name(&self, header: &SectionHeader) -> &'a [u8] {
        self.names.get(header.sh_name.get(LE) as usize..).unwrap_or_default()
    }

    /// The indexes of the sections with this name.
    pub fn named<'s>(&'s self, name: &'s [u8]) -> impl Iterator<Item = usize> + 's {
        let is_named =
            move |header| self.unterminated_name(header).strip_prefix(name).is_some_and(|rest| rest.starts_with(&[0]));
        self.headers.iter().enumerate().filter(move |(_, header)| is_named(header)).map(|(index, _)| index)
    }
}
