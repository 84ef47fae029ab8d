//! `--offload-kpack-dir`: code objects go to one archive for each target, and the output keeps only a marker.
//!
//! `destination` names the archives and the entries of one output. `update` puts those entries into archives that other
//! outputs may share. `files` finds the archives of a name, and `wrapper` turns a wrapper towards the marker.

mod destination;
mod files;
mod update;
pub(crate) mod wrapper;

pub(crate) use self::destination::{Destination, check_options};
pub(crate) use self::files::archives_matching;
pub(crate) use self::update::{ArchiveUpdate, Durability, PackedCodeObject};
