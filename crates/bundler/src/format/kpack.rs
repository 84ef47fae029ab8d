//! kpack, the form in which ROCm 7.13 and later ship: code objects in archives beside the library, and a [`Marker`] in
//! the library that leads to them.
//!
//! This module is internal to offld. It is no part of the stable interface, and may change in any release.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use zstd::zstd_safe;

use super::error::{Checked, Error, Result};
use super::fields::{self, Fields};
use super::pieces::{Pieces, total_size};

/// The section of the marker. The runtime needs only the wrappers' pointers to it.
pub const MARKER_SECTION: &str = ".rocm_kpack_ref";
/// How a wrapper starts that points to a marker: the magic number, and version 1.
pub const WRAPPER_HEADER: &[u8; 8] = b"HIPK\x01\0\0\0";
/// Stands for a device's target id in a search path.
pub const TARGET_PLACEHOLDER: &str = "@GFXARCH@";

const MAGIC: &[u8] = b"KPAK";
const VERSION: u32 = 1;
const DATA_OFFSET: u64 = 64;
const ZSTD_SCHEME: &str = "zstd-per-kernel";
const PLAIN_SCHEME: &str = "none";

// The limits of AMD's reader. That on size holds for one code object, and for all zstd frames together.
const MAX_MARKER_SIZE: usize = 64 << 10;
const MAX_FRAMES: usize = 1 << 20;
const MAX_SIZE: u64 = 4 << 30;

/// Tells the runtime where the code objects of a library are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marker {
    /// With the index in a wrapper, it makes the key of that wrapper's entries.
    pub kernel_name: String,
    /// Paths of archives, absolute or from the library's folder.
    pub kpack_search_paths: Vec<String>,
}

impl Marker {
    /// Reads the marker at the start of `bytes`.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let bytes = &bytes[..bytes.len().min(MAX_MARKER_SIZE)];
        rmp_serde::from_slice(bytes).map_err(|error| Error::malformed(0, format!("damaged kpack marker: {error}")))
    }

    /// Its encoding.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let bytes = rmp_serde::to_vec_named(self).map_err(|error| Error::Refused(error.to_string()))?;
        if bytes.len() > MAX_MARKER_SIZE {
            return Err(Error::Refused("the kpack search paths take more than the 64 KiB that HIP reads".to_owned()));
        }
        Ok(bytes)
    }

    /// The key of the entries for the wrapper with this index.
    pub fn key(&self, index: u32) -> String {
        format!("{}#{index}", self.kernel_name)
    }
}

/// One code object as an archive stores it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    /// One zstd frame, or the code object itself.
    pub bytes: Cow<'a, [u8]>,
    /// Which of the two it is.
    pub is_compressed: bool,
    /// The size of the code object.
    pub unpacked_size: u64,
}

impl Frame<'_> {
    /// Compresses a code object. The frame has a checksum, since the archive has none.
    pub fn compress(code_object: &[Cow<'_, [u8]>], level: i32) -> Result<Frame<'static>> {
        let unpacked_size = total_size(code_object);
        let compress = || -> io::Result<Vec<u8>> {
            let mut encoder = zstd::Encoder::new(Vec::new(), level)?;
            encoder.include_checksum(true)?;
            encoder.set_pledged_src_size(Some(unpacked_size))?;
            for piece in code_object {
                encoder.write_all(piece)?;
            }
            encoder.finish()
        };
        let mut bytes = compress().map_err(|error| Error::Refused(format!("cannot compress: {error}")))?;
        bytes.shrink_to_fit();
        Ok(Frame { bytes: bytes.into(), is_compressed: true, unpacked_size })
    }

    /// The code object.
    pub fn unpack(&self) -> Result<Cow<'_, [u8]>> {
        if !self.is_compressed {
            return Ok(Cow::Borrowed(&self.bytes));
        }
        let failure = |cause: &str| Error::Refused(format!("cannot unpack a code object of a kpack archive: {cause}"));
        // Pages are touched only as real content fills them.
        let mut plain = Vec::new();
        plain.try_reserve_exact(self.unpacked_size as usize).map_err(|_| failure("out of memory"))?;
        zstd_safe::decompress(&mut plain, &self.bytes).map_err(|code| failure(zstd_safe::get_error_name(code)))?;
        if plain.len() as u64 != self.unpacked_size {
            return Err(failure("it does not have the size that the table states"));
        }
        Ok(plain.into())
    }

    /// The same frame, without a copy of its bytes.
    pub fn borrowed(&self) -> Frame<'_> {
        Frame { bytes: Cow::Borrowed(&self.bytes), ..*self }
    }
}

/// The code of one wrapper for one target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArchiveEntry<'a> {
    /// See [`Marker::key`].
    pub key: String,
    /// A target id, with no triple.
    pub target: String,
    /// The code object.
    pub frame: Frame<'a>,
    /// The files that offld stored it for, relative to the archive. Other writers record none.
    pub outputs: BTreeSet<String>,
}

/// The MessagePack map at the end of an archive.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Table {
    format_version: u32,
    group_name: String,
    gfx_arch_family: String,
    gfx_arches: BTreeSet<String>,
    /// By key, then by target.
    toc: BTreeMap<String, BTreeMap<String, TableEntry>>,
    compression_scheme: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    zstd_offset: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    zstd_size: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blobs: Vec<Blob>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct TableEntry {
    r#type: String,
    ordinal: usize,
    original_size: u64,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    offld_outputs: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Blob {
    offset: u64,
    size: u64,
}

/// Whether `bytes` start like an archive.
pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// The entries of an archive, sorted by key and target. No code object is read.
pub fn read_archive(bytes: &[u8]) -> Result<Vec<ArchiveEntry<'_>>> {
    read_entries(bytes).map_err(|cause| Error::malformed(0, format!("cannot read the kpack archive: {cause}")))
}

fn read_entries(bytes: &[u8]) -> Checked<Vec<ArchiveEntry<'_>>> {
    let table = read_table(bytes)?;
    let is_compressed = match table.compression_scheme.as_deref() {
        Some(ZSTD_SCHEME) => true,
        Some(PLAIN_SCHEME) | None => false,
        Some(other) => return Err(format!("its compression scheme {other:?} is unknown")),
    };
    let stored = if is_compressed { zstd_frames(bytes, &table) } else { blobs(bytes, &table) };
    let stored = stored.ok_or("its data is cut short")?;
    let mut entries = Vec::new();
    for (key, by_target) in table.toc {
        for (target, entry) in by_target {
            let bytes = *stored.get(entry.ordinal).ok_or_else(|| format!("{key:?} has no data"))?;
            let unpacked_size = if is_compressed { entry.original_size } else { bytes.len() as u64 };
            if unpacked_size > MAX_SIZE {
                return Err(format!("{key:?} claims {unpacked_size} bytes; the limit is 4 GiB"));
            }
            let frame = Frame { bytes: bytes.into(), is_compressed, unpacked_size };
            entries.push(ArchiveEntry { key: key.clone(), target, frame, outputs: entry.offld_outputs });
        }
    }
    Ok(entries)
}

fn read_table(bytes: &[u8]) -> Checked<Table> {
    const CUT: &str = "it is cut short";
    let mut header = Fields(bytes.strip_prefix(MAGIC).ok_or("it does not start with KPAK")?);
    let version = header.u32().ok_or(CUT)?;
    if version != VERSION {
        return Err(format!("it has version {version}; version {VERSION} is known"));
    }
    let table = fields::rest(bytes, header.u64().ok_or(CUT)?).ok_or(CUT)?;
    let mut decoder = rmp_serde::Deserializer::from_read_ref(table);
    // Skipping an unknown value takes stack for each level of it.
    decoder.set_max_depth(32);
    Table::deserialize(&mut decoder).map_err(|error| format!("its table is damaged: {error}"))
}

fn zstd_frames<'a>(bytes: &'a [u8], table: &Table) -> Option<Vec<&'a [u8]>> {
    let mut data = Fields(fields::slice(bytes, table.zstd_offset?, table.zstd_size?)?);
    let mut frames = Vec::new();
    for _ in 0..data.u32()? {
        let size = data.u32()?;
        frames.push(data.bytes(size.into())?);
    }
    Some(frames)
}

fn blobs<'a>(bytes: &'a [u8], table: &Table) -> Option<Vec<&'a [u8]>> {
    table.blobs.iter().map(|blob| fields::slice(bytes, blob.offset, blob.size)).collect()
}

/// An archive of `entries`, whose frames must be all compressed or all plain. Equal frames are stored once.
pub fn write_archive<'e>(name: &str, entries: &'e [ArchiveEntry<'_>]) -> Result<Pieces<'e>> {
    let is_compressed = entries.iter().any(|entry| entry.frame.is_compressed);
    let mut table = Table { format_version: VERSION, group_name: name.to_owned(), ..Table::default() };
    let mut frames: Vec<&[u8]> = Vec::new();
    let mut ordinals = HashMap::new();
    for ArchiveEntry { key, target, frame, outputs } in entries {
        if frame.is_compressed != is_compressed {
            return Err(Error::Refused("a kpack archive cannot mix compressed and plain code objects".to_owned()));
        }
        if frame.unpacked_size > MAX_SIZE {
            return Err(Error::Refused(format!("the code object {key} is larger than the 4 GiB that HIP reads")));
        }
        let ordinal = *ordinals.entry(&*frame.bytes).or_insert_with(|| {
            frames.push(&frame.bytes);
            frames.len() - 1
        });
        let entry = TableEntry {
            r#type: "hsaco".to_owned(),
            ordinal,
            original_size: frame.unpacked_size,
            offld_outputs: outputs.clone(),
        };
        table.toc.entry(key.clone()).or_default().insert(target.clone(), entry);
        table.gfx_arches.insert(target.clone());
    }
    table.gfx_arch_family = table.gfx_arches.first().cloned().unwrap_or_default();
    let data = if is_compressed { lay_out_frames(&frames, &mut table)? } else { lay_out_blobs(&frames, &mut table) };

    let table_offset = DATA_OFFSET + total_size(&data);
    let mut header = [MAGIC, &VERSION.to_le_bytes(), &table_offset.to_le_bytes()].concat();
    header.resize(DATA_OFFSET as usize, 0);
    let table = rmp_serde::to_vec_named(&table).map_err(|error| Error::Refused(error.to_string()))?;
    let mut pieces = vec![header.into()];
    pieces.extend(data);
    pieces.push(table.into());
    Ok(pieces)
}

fn lay_out_frames<'a>(frames: &[&'a [u8]], table: &mut Table) -> Result<Pieces<'a>> {
    let length = |value: usize| Cow::Owned((value as u32).to_le_bytes().to_vec());
    let mut data = vec![length(frames.len())];
    for &frame in frames {
        data.push(length(frame.len()));
        data.push(frame.into());
    }
    let size = total_size(&data);
    if frames.len() > MAX_FRAMES || size > MAX_SIZE {
        return Err(Error::Refused(format!(
            "HIP reads at most {MAX_FRAMES} code objects and 4 GiB from one kpack archive; spread them over more names"
        )));
    }
    table.compression_scheme = Some(ZSTD_SCHEME.to_owned());
    table.zstd_offset = Some(DATA_OFFSET);
    table.zstd_size = Some(size);
    Ok(data)
}

fn lay_out_blobs<'a>(blobs: &[&'a [u8]], table: &mut Table) -> Pieces<'a> {
    let mut offset = DATA_OFFSET;
    for blob in blobs {
        let size = blob.len() as u64;
        table.blobs.push(Blob { offset, size });
        offset += size;
    }
    table.compression_scheme = Some(PLAIN_SCHEME.to_owned());
    blobs.iter().map(|&blob| blob.into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(is_compressed: bool) -> Vec<ArchiveEntry<'static>> {
        let mut entries = Vec::new();
        for (key, code) in [("a#0", &b"same"[..]), ("a#1", b"other"), ("b#0", b"same")] {
            let mut frame = Frame { bytes: code.into(), is_compressed, unpacked_size: code.len() as u64 };
            if is_compressed {
                frame = Frame::compress(&[code.into()], 3).unwrap();
            }
            let outputs = BTreeSet::from(["../a.so".to_owned()]);
            entries.push(ArchiveEntry { key: key.to_owned(), target: "gfx90a:xnack-".to_owned(), frame, outputs });
        }
        entries
    }

    #[test]
    fn both_schemes_come_back_and_store_equal_code_once() {
        for is_compressed in [false, true] {
            let entries = entries(is_compressed);
            let bytes = write_archive("a", &entries).unwrap().concat();
            let read = read_archive(&bytes).unwrap();
            assert_eq!(read, entries);
            assert_eq!(read[0].frame.bytes.as_ptr(), read[2].frame.bytes.as_ptr());
            assert_eq!(&*read[1].frame.unpack().unwrap(), b"other");
        }
    }

    #[test]
    fn damage_is_an_error_and_never_gives_other_code() {
        let whole = write_archive("a", &entries(true)).unwrap().concat();
        for at in 0..whole.len() {
            assert!(read_archive(&whole[..at]).is_err());
            let mut damaged = whole.clone();
            damaged[at] ^= 0x55;
            for entry in read_archive(&damaged).unwrap_or_default() {
                if let Ok(code) = entry.frame.unpack() {
                    assert!(*code == *b"same" || *code == *b"other");
                }
            }
        }
    }

    #[test]
    fn a_marker_is_a_map_that_needs_no_length() {
        let marker = Marker { kernel_name: "n".to_owned(), kpack_search_paths: vec!["p".to_owned()] };
        let bytes = marker.to_bytes().unwrap();
        assert_eq!(bytes, b"\x82\xabkernel_name\xa1n\xb2kpack_search_paths\x91\xa1p");
        assert_eq!(Marker::read(&[&bytes[..], b"more"].concat()).unwrap(), marker);
    }
}
