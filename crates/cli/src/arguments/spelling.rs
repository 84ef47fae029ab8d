//! One name of an option, and how it takes its value.

use std::ffi::OsString;
use std::fmt;

/// One name of an option.
#[derive(Clone, Copy)]
pub(super) struct Spelling {
    /// The name without dashes.
    pub name: &'static str,
    /// The name with its customary dashes.
    written: &'static str,
    /// What stands for the value in the table, such as `=FILE`.
    placeholder: &'static str,
    pub arity: Arity,
    /// False for the negative spelling of a switch.
    pub on: bool,
    /// Whether it follows `-z`.
    pub is_keyword: bool,
}

/// Whether and how an option takes a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arity {
    None,
    Required,
    Optional,
    Joined,
}

/// What the link does with a path on its command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PathRole {
    Input,
    Output,
}

impl Spelling {
    pub fn new(written: &'static str, placeholder: &'static str, on: bool, is_keyword: bool) -> Self {
        let arity = match placeholder.as_bytes().first() {
            None => Arity::None,
            Some(b'[') => Arity::Optional,
            Some(b'<') => Arity::Joined,
            Some(_) => Arity::Required,
        };
        Self { name: written.trim_start_matches('-'), written, placeholder, arity, on, is_keyword }
    }

    pub fn is_letter(&self) -> bool {
        self.name.len() == 1
    }

    /// `-omagic` writes the file `magic` and `-lto-O2` seeks a library, but for a few names that lld reads as options.
    pub fn takes_one_dash(&self) -> bool {
        !self.name.starts_with(['l', 'o'])
            || matches!(self.name, "library" | "library-path" | "long-plt" | "orphan-handling")
            || self.name.starts_with("offload-")
    }

    /// `None` if the value is not a path.
    pub fn path_role(&self) -> Option<PathRole> {
        match self.placeholder.trim_matches(['[', '=', ']']) {
            "FILE" | "DIR" => Some(PathRole::Input),
            "OUTPUT" => Some(PathRole::Output),
            _ => None,
        }
    }

    /// The name and the placeholder, as the manual shows them.
    pub fn usage(&self) -> String {
        if self.is_letter() {
            return format!("{self}{}", self.placeholder.replacen('=', " ", 1));
        }
        format!("{self}{}", self.placeholder)
    }

    /// The words that give this option with `value`.
    pub fn words(&self, value: Option<OsString>) -> Vec<OsString> {
        let mut word = OsString::from(self.written);
        if let Some(value) = value {
            if self.is_letter() {
                return vec![word, value];
            }
            if self.arity != Arity::Joined {
                word.push("=");
            }
            word.push(value);
        }
        if self.is_keyword { vec!["-z".into(), word] } else { vec![word] }
    }
}

impl fmt::Display for Spelling {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_keyword {
            formatter.write_str("-z ")?;
        }
        formatter.write_str(self.written)
    }
}
