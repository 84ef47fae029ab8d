//! Finds and parses the input files. `load` turns the command line into inputs, and `parse` lists their symbols.

mod archive;
mod binary;
mod bitcode_file;
mod dependencies;
mod file;
mod foreign;
mod gcc_bytecode;
mod load;
mod location;
mod object_file;
mod parse;
mod request;
mod search;
mod sequence;
mod shared_file;
mod store;

pub use self::archive::archive_members;
pub(crate) use self::archive::open_archives;
pub use self::file::machine_of;
pub(crate) use self::file::{FileFormat, GlobalSymbol, InputFile, SymbolClass};
pub use self::load::load;
pub(crate) use self::location::Location;
pub(crate) use self::parse::parse_inputs;
pub use self::request::{Request, Search, Source};
pub use self::store::Store;
