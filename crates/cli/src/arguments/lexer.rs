//! Finds the row of the option table that each word of a command line names.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::slice;

use offld_linker::options::Flavor;

use super::argument::Argument;
use super::flavor::flavor_of_words;
use super::spelling::{Arity, PathRole, Spelling};
use super::table::{self, OptionRow, RowSpelling};

/// One file or option of a command line.
pub(super) enum Token<'a> {
    File(&'a Path),
    Option(&'static OptionRow, Argument<'a>),
    Warning(String),
    Error(String),
}

pub(super) struct Lexer<'a> {
    words: slice::Iter<'a, OsString>,
    options: Vec<RowSpelling>,
    keywords: Vec<RowSpelling>,
    pub flavor: Flavor,
}

/// The option that a word names, and the value that is part of that word.
struct OptionMatch<'a> {
    row: &'static OptionRow,
    spelling: Spelling,
    value: Option<&'a [u8]>,
}

impl<'a> Lexer<'a> {
    pub fn new(words: &'a [OsString]) -> Self {
        Self {
            words: words.iter(),
            options: table::options(),
            keywords: table::keywords(),
            flavor: flavor_of_words(words),
        }
    }

    fn option(&mut self, word: &'a [u8]) -> Token<'a> {
        let Some(OptionMatch { row, spelling, mut value }) = self.look_up(word).or_else(|| self.find_abbreviated(word))
        else {
            return Token::Error(self.unknown(word));
        };
        if value.is_none() && spelling.arity == Arity::Required {
            let Some(next) = self.words.next() else {
                return Token::Error(format!("{}: missing argument", word.escape_ascii()));
            };
            value = Some(next.as_bytes());
        }
        match value {
            Some(keyword) if spelling.name == "z" => self.keyword(keyword),
            _ => Token::Option(row, Argument::new(spelling, value)),
        }
    }

    /// A long name wins over a letter with a joined value, so `-export-dynamic` is not `-e xport-dynamic`.
    fn look_up(&self, word: &'a [u8]) -> Option<OptionMatch<'a>> {
        let long = self.options.iter().filter(|option| !option.spelling.is_letter());
        if let Some(body) = word.strip_prefix(b"--") {
            return find_by_name(long, body);
        }
        let body = &word[1..];
        let long = long.filter(|option| option.spelling.takes_one_dash());
        find_by_name(long, body).or_else(|| self.find_by_letter(body))
    }

    /// GNU ld takes the start of a long name for that name, if it starts no other option's.
    fn find_abbreviated(&self, word: &'a [u8]) -> Option<OptionMatch<'a>> {
        if self.flavor != Flavor::Gnu {
            return None;
        }
        let body = word.strip_prefix(b"--").unwrap_or(&word[1..]);
        let mut parts = body.splitn(2, |&byte| byte == b'=');
        let start = parts.next()?;
        let value = parts.next();
        let mut candidates = self.options.iter().filter(|option| option.spelling.name.as_bytes().starts_with(start));
        let &RowSpelling { row, spelling } = candidates.next()?;
        let is_alias =
            |other: &RowSpelling| row.has_effect() && std::ptr::eq(other.row, row) && other.spelling.on == spelling.on;
        if !candidates.all(is_alias) || (value.is_some() && spelling.arity == Arity::None) {
            return None;
        }
        Some(OptionMatch { row, spelling, value })
    }

    /// gold's `--threads` has no value, and asks for what offld does anyway.
    fn is_bare_threads(&self, word: &OsString) -> bool {
        let is_number = |next: &OsString| next.as_bytes().iter().all(u8::is_ascii_digit);
        self.flavor == Flavor::Gnu && word == "--threads" && !self.words.as_slice().first().is_some_and(is_number)
    }

    fn find_by_letter(&self, body: &'a [u8]) -> Option<OptionMatch<'a>> {
        let (letter, rest) = body.split_at_checked(1)?;
        let &RowSpelling { row, spelling } = self.options.iter().find(|it| it.spelling.name.as_bytes() == letter)?;
        if rest.is_empty() {
            Some(OptionMatch { row, spelling, value: None })
        } else if spelling.arity == Arity::Required {
            Some(OptionMatch { row, spelling, value: Some(rest) })
        } else {
            None
        }
    }

    fn keyword(&self, keyword: &'a [u8]) -> Token<'a> {
        match find_by_name(self.keywords.iter(), keyword) {
            Some(OptionMatch { row, spelling, value }) if value.is_some() || spelling.arity == Arity::None => {
                Token::Option(row, Argument::new(spelling, value))
            }
            _ => Token::Warning(format!("unknown -z value: {}", String::from_utf8_lossy(keyword))),
        }
    }

    fn unknown(&self, word: &[u8]) -> String {
        let word = String::from_utf8_lossy(word);
        let (name, value) = word.split_at(word.find('=').unwrap_or(word.len()));
        let Some(nearest) = self.nearest(name.trim_start_matches('-')) else {
            return format!("unknown argument '{word}'");
        };
        let value = if nearest.arity == Arity::None { "" } else { value };
        format!("unknown argument '{word}', did you mean '{nearest}{value}'")
    }

    /// The option that a mistyped `name` probably means. The longer it is, the more letters may be wrong.
    fn nearest(&self, name: &str) -> Option<Spelling> {
        let tolerance = match name.len() {
            4..10 => 1,
            10..64 => 2,
            _ => return None,
        };
        let distance = |spelling: &Spelling| strsim::osa_distance(name, spelling.name);
        let accepted = self.options.iter().filter(|option| !option.row.is_refused()).map(|option| option.spelling);
        let candidates = accepted.filter(|spelling| spelling.name.len().abs_diff(name.len()) <= tolerance);
        let nearest = candidates.min_by_key(distance)?;
        if distance(&nearest) <= tolerance { Some(nearest) } else { None }
    }
}

/// The option whose name is all of `body`, or the part of it before the value.
fn find_by_name<'a, 's>(options: impl Iterator<Item = &'s RowSpelling>, body: &'a [u8]) -> Option<OptionMatch<'a>> {
    for option in options {
        let name = option.spelling.name.as_bytes();
        // The first letter rules out most names without a call of `memcmp`.
        if name.first() != body.first() {
            continue;
        }
        let Some(rest) = body.strip_prefix(name) else { continue };
        let value = match option.spelling.arity {
            Arity::Joined => Some(rest),
            Arity::Required | Arity::Optional if rest.starts_with(b"=") => Some(&rest[1..]),
            _ if rest.is_empty() => None,
            _ => continue,
        };
        return Some(OptionMatch { row: option.row, spelling: option.spelling, value });
    }
    None
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let mut word = self.words.next()?;
        while self.is_bare_threads(word) {
            word = self.words.next()?;
        }
        Some(match word.as_bytes() {
            option @ [b'-', _, ..] => self.option(option),
            _ => Token::File(Path::new(word)),
        })
    }
}

/// The same command with other paths and without the options named in `left_out`, as one list of words per argument.
pub(crate) fn rewrite_paths(
    words: &[OsString],
    left_out: &[&str],
    rewrite: impl Fn(&Path, PathRole) -> PathBuf,
) -> Vec<Vec<OsString>> {
    let mut arguments = Vec::new();
    for token in Lexer::new(words) {
        match token {
            Token::File(path) => arguments.push(vec![rewrite(path, PathRole::Input).into()]),
            Token::Option(_, argument) if !left_out.contains(&argument.spelling.name) => {
                let value = argument.value.map(OsStr::from_bytes).map(|value| match argument.spelling.path_role() {
                    Some(role) => rewrite(Path::new(value), role).into(),
                    None => value.to_owned(),
                });
                arguments.push(argument.spelling.words(value));
            }
            _ => {}
        }
    }
    arguments
}
