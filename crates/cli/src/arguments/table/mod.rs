//! Every option that offld knows: implemented, harmless or refused. The parser, `--help` and the manual all read it.
//!
//! A row's usage lists its names, and after `/` those that switch it off. The last name on each side shows the value:
//! `=X` is required and may be the next word, `[=X]` is optional, and `<X>` follows the name directly.
//! A reproducer relocates the values called `FILE`, `DIR` and `OUTPUT`.

mod checks;
mod compatibility;
mod dynamic;
mod inputs;
mod layout;
mod listings;
mod lto;
mod offload;
mod output;
mod process;
mod sections;
mod symbols;

use std::ffi::OsString;
use std::fmt;

use super::Role;
use super::argument::Argument;
use super::draft::Draft;

/// The groups in the order of the manual.
pub(super) const GROUPS: &[Group] = &[
    offload::GROUP,
    output::GROUP,
    inputs::GROUP,
    symbols::GROUP,
    sections::GROUP,
    layout::GROUP,
    dynamic::GROUP,
    checks::GROUP,
    listings::GROUP,
    lto::GROUP,
    process::GROUP,
    compatibility::HARMLESS,
    compatibility::REFUSED,
];

/// Options on one topic.
pub(super) struct Group {
    pub title: &'static str,
    pub options: &'static [Row],
    /// What follows `-z`.
    pub keywords: &'static [Row],
}

pub(super) struct Row {
    usage: &'static str,
    /// What the option does, why ignoring it is harmless, or why it is refused.
    pub help: &'static str,
    effect: Effect,
}

enum Effect {
    Apply(fn(&mut Draft, &Argument<'_>)),
    Ignore,
    Refuse,
}

const fn option(usage: &'static str, help: &'static str, apply: fn(&mut Draft, &Argument<'_>)) -> Row {
    Row { usage, help, effect: Effect::Apply(apply) }
}

const fn harmless(usage: &'static str, reason: &'static str) -> Row {
    Row { usage, help: reason, effect: Effect::Ignore }
}

const fn refused(usage: &'static str, reason: &'static str) -> Row {
    Row { usage, help: reason, effect: Effect::Refuse }
}

impl Row {
    pub fn apply(&self, draft: &mut Draft, argument: &Argument<'_>) {
        match self.effect {
            Effect::Apply(apply) => apply(draft, argument),
            Effect::Ignore => {}
            Effect::Refuse => argument.reject(format!("{} is not supported: {}", argument.spelling, self.help)),
        }
    }

    pub fn has_effect(&self) -> bool {
        matches!(self.effect, Effect::Apply(_))
    }

    pub fn is_refused(&self) -> bool {
        matches!(self.effect, Effect::Refuse)
    }

    /// In a row that only lists unrelated names, each shows its own value.
    pub fn spellings(&'static self, is_keyword: bool) -> impl Iterator<Item = Spelling> {
        let (on, off) = self.usage.split_once('/').unwrap_or((self.usage, ""));
        [(on, true), (off, false)].into_iter().flat_map(move |(side, on)| {
            let shared = side.split_ascii_whitespace().next_back().filter(|_| self.has_effect()).map(split_value);
            side.split_ascii_whitespace().map(move |word| {
                let (written, own_value) = split_value(word);
                let value = shared.map_or(own_value, |(_, value)| value);
                let arity = match value.as_bytes().first() {
                    None => Arity::None,
                    Some(b'[') => Arity::Optional,
                    Some(b'<') => Arity::Joined,
                    Some(_) => Arity::Required,
                };
                Spelling { row: self, name: written.trim_start_matches('-'), written, value, arity, on, is_keyword }
            })
        })
    }
}

fn split_value(word: &str) -> (&str, &str) {
    word.split_at(word.bytes().position(|byte| matches!(byte, b'=' | b'[' | b'<')).unwrap_or(word.len()))
}

/// One name of an option.
#[derive(Clone, Copy)]
pub(super) struct Spelling {
    pub row: &'static Row,
    /// Without dashes.
    pub name: &'static str,
    /// With its customary dashes.
    written: &'static str,
    /// As in the usage, such as `=FILE`.
    value: &'static str,
    pub arity: Arity,
    pub on: bool,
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

pub(super) fn options() -> impl Iterator<Item = Spelling> {
    GROUPS.iter().flat_map(|group| group.options).flat_map(|row| row.spellings(false))
}

pub(super) fn keywords() -> impl Iterator<Item = Spelling> {
    GROUPS.iter().flat_map(|group| group.keywords).flat_map(|row| row.spellings(true))
}

impl Spelling {
    /// `-omagic` writes the file `magic` and `-lto-O2` seeks a library, but for a few names that lld reads as options.
    pub fn takes_one_dash(&self) -> bool {
        !self.name.starts_with(['l', 'o'])
            || matches!(self.name, "library" | "library-path" | "long-plt" | "orphan-handling")
            || self.name.starts_with("offload-")
    }

    pub fn role(&self) -> Option<Role> {
        match self.value.trim_matches(['[', '=', ']']) {
            "FILE" | "DIR" => Some(Role::Input),
            "OUTPUT" => Some(Role::Output),
            _ => None,
        }
    }

    /// The name and a placeholder for the value, as the manual shows them.
    pub fn usage(&self) -> String {
        let is_letter = self.name.len() == 1;
        format!("{self}{}", if is_letter { self.value.replacen('=', " ", 1) } else { self.value.to_owned() })
    }

    /// The words that give this option with `value`.
    pub fn words(&self, value: Option<OsString>) -> Vec<OsString> {
        let mut words: Vec<OsString> = self.is_keyword.then(|| "-z".into()).into_iter().collect();
        let mut word = OsString::from(self.written);
        match value {
            Some(value) if self.name.len() == 1 => return vec![word, value],
            Some(value) => word.extend([if self.arity == Arity::Joined { "" } else { "=" }.into(), value]),
            None => {}
        }
        words.push(word);
        words
    }
}

impl fmt::Display for Spelling {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", if self.is_keyword { "-z " } else { "" }, self.written)
    }
}
