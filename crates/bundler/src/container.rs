//! LLVM's `OffloadBinary`, versions 1 and 2: the container in which the new driver embeds unlinked device code.

use crate::error::Checked;
use crate::fields::{Fields, skip_padding, slice};
use crate::plain::{MAX_ENTRIES, MAX_ID_LENGTH};
use crate::{Error, Result};

/// The section of a host object that holds containers.
pub const CONTAINER_SECTION: &str = ".llvm.offloading";

const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const HEADER_SIZE: u64 = 32;
const ENTRY_SIZE: u64 = 40;
/// The most pairs of a key and a value that an entry may have. Clang writes two or three.
const MAX_STRINGS: u64 = 256;
/// In version 2, the flag of an entry that has strings but no image.
const NO_IMAGE: u32 = 1;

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
pub struct Image<'a> {
    /// Its programming model.
    pub offload_kind: OffloadKind,
    /// Such as `amdgcn-amd-amdhsa`.
    pub triple: &'a str,
    /// Its target id; empty if it states none.
    pub target: &'a str,
    /// The image.
    pub bytes: &'a [u8],
}

impl OffloadKind {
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

/// The images of all containers in a section, in order.
pub fn read_containers(section: &[u8]) -> Result<Vec<Image<'_>>> {
    let (mut images, mut end) = (Vec::new(), 0);
    while let Some(offset) = skip_padding(section, end) {
        end = offset + read_container(&section[offset..], &mut images).map_err(Error::at(offset))?;
    }
    Ok(images)
}

/// Adds the images of the container at the start of `bytes`, and gives its size.
fn read_container<'a>(bytes: &'a [u8], images: &mut Vec<Image<'a>>) -> Checked<usize> {
    const CUT: &str = "the offload container is cut short in its header";
    let mut header = Fields(bytes.strip_prefix(MAGIC).ok_or("not an offload container")?);
    let version = header.u32().ok_or(CUT)?;
    let (size, table, last_field) = (header.u64().ok_or(CUT)?, header.u64().ok_or(CUT)?, header.u64().ok_or(CUT)?);
    let count = match version {
        1 => 1,
        2 if last_field <= MAX_ENTRIES => last_field,
        2 => return Err(format!("the offload container claims {last_field} entries; the limit is {MAX_ENTRIES}")),
        _ => return Err(format!("the offload container has version {version}; versions 1 and 2 are known")),
    };
    let container = slice(bytes, 0, size)
        .filter(|_| size >= HEADER_SIZE)
        .ok_or_else(|| format!("the offload container claims {size} bytes, of {}", bytes.len()))?;
    let table = slice(container, table, count * ENTRY_SIZE).ok_or("the offload container's entries lie outside it")?;
    for (index, entry) in table.chunks(ENTRY_SIZE as usize).enumerate() {
        let (flags, image) = read_entry(container, version, Fields(entry))
            .ok_or_else(|| format!("entry {index} of the offload container has a damaged image or string table"))?;
        if version == 1 || flags & NO_IMAGE == 0 {
            images.push(image);
        }
    }
    Ok(container.len())
}

fn read_entry<'a>(container: &'a [u8], version: u32, mut entry: Fields<'_>) -> Option<(u32, Image<'a>)> {
    // What an image holds is told by its contents, which are more reliable than this field.
    let _image_kind = entry.u16()?;
    let offload_kind = match entry.u16()? {
        1 => OffloadKind::OpenMp,
        2 => OffloadKind::Cuda,
        // LLVM 21 changed HIP's number from 3 to 4, and kept the container's version.
        3 | 4 => OffloadKind::Hip,
        other => OffloadKind::Other(other),
    };
    let flags = entry.u32()?;
    let (strings, string_count) = (entry.u64()?, entry.u64().filter(|&count| count <= MAX_STRINGS)?);
    let bytes = slice(container, entry.u64()?, entry.u64()?)?;
    let mut image = Image { offload_kind, triple: "", target: "", bytes };
    let mut strings = Fields(container.get(usize::try_from(strings).ok()?..)?);
    for _ in 0..string_count {
        let (key, value) = (strings.u64()?, strings.u64()?);
        let length = if version == 1 { None } else { Some(strings.u64()?) };
        let field = match terminated(container, key)? {
            b"triple" => &mut image.triple,
            b"arch" => &mut image.target,
            _ => continue,
        };
        let value = length.map_or_else(|| terminated(container, value), |length| slice(container, value, length))?;
        *field = str::from_utf8(value).ok()?;
    }
    Some((flags, image))
}

fn terminated(container: &[u8], offset: u64) -> Option<&[u8]> {
    let rest = container.get(usize::try_from(offset).ok()?..)?;
    Some(&rest[..rest.iter().take(MAX_ID_LENGTH as usize).position(|&byte| byte == 0)?])
}
