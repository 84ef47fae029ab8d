//! Linker scripts and version scripts: their syntax trees, and the parsers that make them.

mod expression;
mod inputs;
mod lexer;
mod overwrite;
mod parser;
mod sections;
mod syntax;
mod top_level;
pub(crate) mod versions;

pub(crate) use self::expression::{BinaryOperator, Expression, NameFunction, UnaryOperator};
pub(crate) use self::parser::{ScriptLoader, parse_assignment};
pub use self::syntax::SortKey;
pub(crate) use self::syntax::{
    Assignment, InsertCommand, MemoryRegion, OutputSectionDescription, Script, ScriptCommand, SectionPattern,
};
pub(crate) use self::top_level::parse_script;
pub(crate) use self::versions::{SymbolPattern, VersionNode};
