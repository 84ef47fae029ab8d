//! lld's command line, turned into a link's description and the settings of the process around it.
//!
//! `response` expands `@file`, and `lexer` finds each word's row in `table`. The rows change a `state`, which `finish`
//! checks as a whole. `manual` renders the same table as `--help` and as documents.

mod argument;
mod finish;
mod flavor;
mod lexer;
pub(crate) mod manual;
mod parse;
mod response;
mod spelling;
mod state;
mod table;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use self::flavor::{GNU_FLAVOR, default_script, flavor_of_name};
pub(crate) use self::lexer::rewrite_paths;
pub(crate) use self::parse::{parse, parse_device_line, parse_link};
pub(crate) use self::response::{expand_response_files, quote, split_words};
pub(crate) use self::spelling::PathRole;
pub(crate) use crate::options::{Invocation, Query, Settings};
