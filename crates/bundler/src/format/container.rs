//! LLVM's `OffloadBinary`, versions 1 and 2: the container in which the new driver embeds unlinked device code,
//! and in which a program holds OpenMP's images.

use super::error::{Checked, Error, Result};
use super::fields::{Fields, rest, skip_padding, slice};
use super::pieces::{Pieces, total_size};
use super::plain::{MAX_ENTRIES, MAX_ID_LENGTH};

const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const HEADER_SIZE: u64 = 32;
const ENTRY_SIZE: u64 = 40;
/// The most pairs of a key and a value that an entry may have. Clang writes two or three.
const MAX_STRINGS: u64 = 256;
/// In version 2, the flag of an entry that has strings but no image.
const NO_IMAGE: u32 = 1;
/// The kind of an image that is machine code.
const OBJECT_IMAGE: u16 = 1;
/// That of a container, and of the image in it.
const ALIGNMENT: u64 = 8;

/// The programming model that an image belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffloadKind {
    /// OpenMP.
    OpenMp,
    /// CUDA.
    Cuda,
    /// HIP.
    Hip,
    /// Any other, by its number.
    Other(u16),
}

/// The device code of one source file for one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OffloadImage<'a> {
    /// Its programming model.
    pub offload_kind: OffloadKind,
    /// Such as `amdgcn-amd-amdhsa`.
    pub triple: &'a str,
    /// Its target id; empty if it states none.
    pub target: &'a str,
    /// The image.
    pub bytes: &'a [u8],
}

/// One row of a container's table.
struct ContainerEntry<'a> {
    flags: u32,
    image: OffloadImage<'a>,
}

impl OffloadKind {
    fn from_number(number: u16) -> Self {
        match number {
            1 => Self::OpenMp,
            2 => Self::Cuda,
            // LLVM 21 changed HIP's number from 3 to 4, and kept the container's version.
            3 | 4 => Self::Hip,
            other => Self::Other(other),
        }
    }

    fn number(self) -> u16 {
        match self {
            Self::OpenMp => 1,
            Self::Cuda => 2,
            Self::Hip => 4,
            Self::Other(number) => number,
        }
    }

    /// Its name in the id of a bundle entry.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenMp => "openmp",
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::Other(_) => "unknown",
        }
    }
}

/// Whether `bytes` start like a container.
pub fn is_container(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// A container of version 1, which every LLVM reads, around one image of machine code. The image follows the first piece.
pub fn write_container<'a>(kind: OffloadKind, triple: &str, target: &str, image: Pieces<'a>) -> Pieces<'a> {
    let pairs = [["triple", triple], ["arch", target]];
    let pairs_offset = HEADER_SIZE + ENTRY_SIZE;
    let text_offset = pairs_offset + 16 * pairs.len() as u64;
    let mut text = Vec::new();
    let mut offsets = Vec::new();
    for string in pairs.as_flattened() {
        offsets.push(text_offset + text.len() as u64);
        text.extend(string.bytes().chain([0]));
    }
    let image_offset = (text_offset + text.len() as u64).next_multiple_of(ALIGNMENT);
    let image_size = total_size(&image);
    let size = (image_offset + image_size).next_multiple_of(ALIGNMENT);

    let words = |words: &[u64]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let mut head = [MAGIC, &1u32.to_le_bytes(), &words(&[size, HEADER_SIZE, ENTRY_SIZE])].concat();
    head.extend([OBJECT_IMAGE.to_le_bytes(), kind.number().to_le_bytes()].concat());
    head.extend(0u32.to_le_bytes());
    head.extend(words(&[pairs_offset, pairs.len() as u64, image_offset, image_size]));
    head.extend(words(&offsets));
    head.extend(text);
    head.resize(image_offset as usize, 0);

    let mut pieces = vec![head.into()];
    pieces.extend(image);
    pieces.push(vec![0; (size - image_offset - image_size) as usize].into());
    pieces
}

/// The images of all containers in a section, in order.
pub fn read_containers(section: &[u8]) -> Result<Vec<OffloadImage<'_>>> {
    let mut images = Vec::new();
    let mut end = 0;
    while let Some(offset) = skip_padding(section, end) {
        let size = read_container(&section[offset..], &mut images).map_err(|cause| Error::malformed(offset, cause))?;
        end = offset + size;
    }
    Ok(images)
}

/// Adds the images of the container at the start of `bytes`, and gives its size.
fn read_container<'a>(bytes: &'a [u8], images: &mut Vec<OffloadImage<'a>>) -> Checked<usize> {
    const CUT: &str = "the offload container is cut short in its header";
    let mut header = Fields(bytes.strip_prefix(MAGIC).ok_or("not an offload container")?);
    let version = header.u32().ok_or(CUT)?;
    let size = header.u64().ok_or(CUT)?;
    let table_offset = header.u64().ok_or(CUT)?;
    // Version 1 has the size of its one entry here, and version 2 the number of entries.
    let last_field = header.u64().ok_or(CUT)?;
    let count = match version {
        1 => 1,
        2 => last_field,
        _ => return Err(format!("the offload container has version {version}; versions 1 and 2 are known")),
    };
    if count > MAX_ENTRIES {
        return Err(format!("the offload container claims {count} entries; the limit is {MAX_ENTRIES}"));
    }
    if size < HEADER_SIZE || size > bytes.len() as u64 {
        return Err(format!("the offload container claims {size} bytes, of {}", bytes.len()));
    }
    let container = &bytes[..size as usize];
    let Some(table) = slice(container, table_offset, count * ENTRY_SIZE) else {
        return Err("the offload container's entries lie outside it".into());
    };
    for (index, row) in table.chunks(ENTRY_SIZE as usize).enumerate() {
        let Some(entry) = read_entry(container, version, Fields(row)) else {
            return Err(format!("entry {index} of the offload container has a damaged image or string table"));
        };
        if version == 1 || entry.flags & NO_IMAGE == 0 {
            images.push(entry.image);
        }
    }
    Ok(container.len())
}

fn read_entry<'a>(container: &'a [u8], version: u32, mut row: Fields<'_>) -> Option<ContainerEntry<'a>> {
    // What an image holds is told by its contents, which are more reliable than this field.
    let _image_kind = row.u16()?;
    let offload_kind = OffloadKind::from_number(row.u16()?);
    let flags = row.u32()?;
    let strings_offset = row.u64()?;
    let string_count = row.u64()?;
    let image_offset = row.u64()?;
    let image_size = row.u64()?;
    if string_count > MAX_STRINGS {
        return None;
    }
    let bytes = slice(container, image_offset, image_size)?;
    let mut image = OffloadImage { offload_kind, triple: "", target: "", bytes };
    let mut strings = Fields(rest(container, strings_offset)?);
    for _ in 0..string_count {
        let key_offset = strings.u64()?;
        let value_offset = strings.u64()?;
        let value_size = if version == 1 { None } else { Some(strings.u64()?) };
        let field = match c_string(container, key_offset)? {
            b"triple" => &mut image.triple,
            b"arch" => &mut image.target,
            _ => continue,
        };
        let value = match value_size {
            Some(size) => slice(container, value_offset, size)?,
            None => c_string(container, value_offset)?,
        };
        *field = str::from_utf8(value).ok()?;
    }
    Some(ContainerEntry { flags, image })
}

/// The string at `offset` without its NUL, if that comes soon enough.
fn c_string(container: &[u8], offset: u64) -> Option<&[u8]> {
    let bytes = rest(container, offset)?;
    let length = bytes.iter().take(MAX_ID_LENGTH as usize).position(|&byte| byte == 0)?;
    Some(&bytes[..length])
}
