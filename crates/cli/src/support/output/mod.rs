//! Writes a file so that its path holds the old contents or all of the new, whatever happens to the process.
//!
//! The new file has no name until it is whole. A rename then replaces the directory entry and not the old file, so a
//! running program, a mapped input and the target of a symbolic link are all left as they were. Only a bind
//! mount cannot be replaced that way, and gets a copy.

mod file;
mod in_place;
mod naming;
mod paths;
mod replacement;
mod reuse;
mod shield;
mod whole;

pub(crate) use self::file::OutputFile;
pub(crate) use self::naming::FileMode;
pub(crate) use self::replacement::{Original, ReplacementFile};
pub(crate) use self::whole::{file_name_part, overwrite, replace, write_file, write_into_directory};
