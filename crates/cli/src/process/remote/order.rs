//! The two files by which a job travels: the order that goes to a worker, and the reply.
//!
//! The offld that reads them is a copy of the one that wrote them, so they have no version.

use std::io;

use serde::{Deserialize, Serialize};

use crate::link::codegen::Generated;

/// A job, with no path of the machine that made it. Its files are beside it, named by their contents.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Order {
    /// The job, whose modules are empty.
    pub job: Vec<u8>,
    /// The file of each module.
    pub modules: Vec<String>,
    /// The arguments of the job whose value is such a file, by their places.
    pub file_arguments: Vec<usize>,
    /// The clang that the worker starts.
    pub compiler: String,
    /// What it must print first for `--version`.
    pub version: String,
    /// Tells the builds of LLVM apart in the keys of a remote cache.
    pub toolchain: String,
    /// The job's program is the plugin beside that clang.
    pub needs_plugin: bool,
}

/// What follows the objects in a reply.
#[derive(Serialize, Deserialize)]
struct Trailer {
    sizes: Vec<usize>,
    warnings: String,
    remarks: String,
}

/// The stem of the name of a file with these contents.
pub(super) fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

/// A reply starts with the objects, so a tool takes it for the first. Then come a trailer, the trailer's offset, and
/// a checksum. That covers the order too, so the reply to another is as wrong as a damaged one.
pub(super) fn write_reply(order: &[u8], generated: Generated) -> io::Result<Vec<u8>> {
    let Generated { objects, warnings, remarks } = generated;
    let trailer = Trailer { sizes: objects.iter().map(Vec::len).collect(), warnings, remarks };
    let mut reply = objects.concat();
    let offset = reply.len() as u64;
    reply.extend(postcard::to_stdvec(&trailer).map_err(io::Error::other)?);
    reply.extend(offset.to_le_bytes());
    reply.extend(checksum(order, &reply).as_bytes());
    Ok(reply)
}

/// `None` unless `reply` is whole, and answers `order`.
pub(super) fn read_reply(order: &[u8], reply: &[u8]) -> Option<Generated> {
    let (checked, sum) = reply.split_last_chunk()?;
    if checksum(order, checked) != *sum {
        return None;
    }
    let (body, offset) = checked.split_last_chunk()?;
    let (mut rest, trailer) = body.split_at_checked(usize::try_from(u64::from_le_bytes(*offset)).ok()?)?;
    let Trailer { sizes, warnings, remarks } = postcard::from_bytes(trailer).ok()?;
    let mut objects = Vec::new();
    for size in sizes {
        objects.push(rest.split_off(..size)?.to_vec());
    }
    Some(Generated { objects, warnings, remarks })
}

fn checksum(order: &[u8], reply: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(blake3::hash(order).as_bytes(), reply)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_reply_to_the_same_order_is_read() {
        let objects = vec![b"one".to_vec(), b"second".to_vec()];
        let generated = Generated { objects: objects.clone(), warnings: "w".into(), remarks: "r".into() };
        let reply = write_reply(b"order", generated).unwrap();
        let read = read_reply(b"order", &reply).unwrap();
        assert_eq!((read.objects, &read.warnings[..], &read.remarks[..]), (objects, "w", "r"));
        assert!(read_reply(b"other", &reply).is_none());
        for place in 0..reply.len() {
            let mut damaged = reply.clone();
            damaged[place] ^= 1;
            assert!(read_reply(b"order", &damaged).is_none());
            assert!(read_reply(b"order", &reply[..place]).is_none());
        }
    }
}
