//! Reads compressed bundles of versions 1 to 3, without trusting the sizes that they claim.

use std::io::{self, Read};

use flate2::bufread::ZlibDecoder;
use zstd::zstd_safe;

use super::header::{CompressedHeader, CompressionMethod, MAGIC, MAX_UNPACKED_SIZE, header_size};
use crate::format::error::Checked;
use crate::format::fields::Fields;

const CUT: &str = "the compressed bundle is cut short in its header";

/// The largest window that the zstd format allows, and that the runtime accepts.
const MAX_WINDOW_LOG: u32 = 31;

/// Whether `bytes` start with a compressed header of a version or method that came after this program.
pub(crate) fn is_of_unknown_form(bytes: &[u8]) -> bool {
    let mut fields = Fields(bytes.strip_prefix(MAGIC).unwrap_or_default());
    let Some(version) = fields.u16() else { return false };
    let Some(method) = fields.u16() else { return false };
    !(1..=3).contains(&version) || method > CompressionMethod::Zstd as u16
}

/// The header of the compressed bundle at the start of `bytes`, and the size of that bundle.
pub(crate) fn read_header(bytes: &[u8]) -> Checked<(CompressedHeader, usize)> {
    let mut fields = Fields(&bytes[MAGIC.len()..]);
    let version = fields.u16().ok_or(CUT)?;
    if !(1..=3).contains(&version) {
        return Err(format!("the compressed bundle has version {version}; versions 1 to 3 are known"));
    }
    let method = match fields.u16().ok_or(CUT)? {
        0 => CompressionMethod::Zlib,
        1 => CompressionMethod::Zstd,
        other => return Err(format!("the compressed bundle uses method {other}, which is neither zlib nor zstd")),
    };
    let stated_size = if version == 1 { None } else { Some(read_size(&mut fields, version)?) };
    let unpacked_size = read_size(&mut fields, version)?;
    let hash = fields.u64().ok_or(CUT)?;
    let header = CompressedHeader { version, method, unpacked_size, hash };
    if unpacked_size > MAX_UNPACKED_SIZE {
        let limit = MAX_UNPACKED_SIZE >> 30;
        return Err(format!(
            "the compressed bundle claims to unpack to {unpacked_size} bytes; the limit is {limit} GiB"
        ));
    }
    let size = match stated_size {
        Some(size) => size,
        None => (header_size(version) + measure_payload(&header, fields.0)?) as u64,
    };
    if size > bytes.len() as u64 {
        return Err(format!("the compressed bundle is cut short: it claims {size} bytes, of {}", bytes.len()));
    }
    let Some(payload) = bytes.get(header_size(version)..size as usize) else {
        return Err(format!("the compressed bundle claims {size} bytes, less than its header takes"));
    };
    check_unpacked_size(&header, payload)?;
    Ok((header, size as usize))
}

/// Version 3 made the size fields wider.
fn read_size(fields: &mut Fields<'_>, version: u16) -> Checked<u64> {
    let size = if version == 3 { fields.u64() } else { fields.u32().map(u64::from) };
    Ok(size.ok_or(CUT)?)
}

/// Version 1 states no size, so the payload has to say where it ends.
fn measure_payload(header: &CompressedHeader, payload: &[u8]) -> Checked<usize> {
    match header.method {
        CompressionMethod::Zstd => zstd_safe::find_frame_compressed_size(payload).map_err(zstd_damage),
        CompressionMethod::Zlib => {
            let mut decoder = ZlibDecoder::new(payload);
            let mut content = decoder.by_ref().take(header.unpacked_size + 1);
            io::copy(&mut content, &mut io::sink()).map_err(damage)?;
            Ok(decoder.total_in() as usize)
        }
    }
}

/// Refuses an unpacked size that the payload cannot have, before anything is allocated for it.
fn check_unpacked_size(header: &CompressedHeader, payload: &[u8]) -> Checked<()> {
    // Two bits of deflate give at most 258 bytes; a zstd block of four bytes gives at most 128 KiB.
    let best_ratio = if header.method == CompressionMethod::Zlib { 1032 } else { 32_768 };
    let claim = header.unpacked_size;
    if claim / best_ratio > payload.len() as u64 || frame_size(header, payload).is_some_and(|size| size > claim) {
        let size = payload.len();
        return Err(format!("the compressed bundle claims to unpack to {claim} bytes, which its {size} bytes do not"));
    }
    Ok(())
}

/// What the first zstd frame says that it unpacks to.
fn frame_size(header: &CompressedHeader, payload: &[u8]) -> Option<u64> {
    if header.method != CompressionMethod::Zstd {
        return None;
    }
    zstd_safe::get_frame_content_size(payload).ok()?
}

/// The plain bundle inside `stored`, which [`read_header`] has measured.
pub(crate) fn decompress(header: &CompressedHeader, stored: &[u8]) -> Checked<Vec<u8>> {
    let payload = &stored[header_size(header.version)..];
    let claim = header.unpacked_size;
    let mut plain = Vec::new();
    if frame_size(header, payload) == Some(claim) {
        // Decoding in one call saves a window and a copy. Pages are touched only as real content fills them.
        plain
            .try_reserve_exact(claim as usize)
            .map_err(|_| format!("no memory to unpack a bundle of {claim} bytes"))?;
        zstd_safe::decompress(&mut plain, payload).map_err(zstd_damage)?;
    } else {
        // One byte more than the claim is enough to show it false.
        let decoder = decoder(header.method, payload).map_err(damage)?;
        decoder.take(claim + 1).read_to_end(&mut plain).map_err(damage)?;
    }
    if plain.len() as u64 != claim {
        return Err(format!("the compressed bundle does not unpack to the {claim} bytes that it claims"));
    }
    Ok(plain)
}

fn decoder(method: CompressionMethod, payload: &[u8]) -> io::Result<Box<dyn Read + '_>> {
    if method == CompressionMethod::Zlib {
        return Ok(Box::new(ZlibDecoder::new(payload)));
    }
    let mut decoder = zstd::Decoder::with_buffer(payload)?;
    decoder.window_log_max(MAX_WINDOW_LOG)?;
    Ok(Box::new(decoder))
}

fn zstd_damage(code: zstd_safe::ErrorCode) -> String {
    damage(zstd_safe::get_error_name(code))
}

fn damage(cause: impl std::fmt::Display) -> String {
    format!("cannot unpack the compressed bundle: {cause}")
}
