//! Finds the row of the option table that each word of a command line names.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::slice;

use super::argument::Argument;
use super::table::{self, Arity, Spelling};

/// One file or option of a command line.
pub(super) enum Token<'a> {
    File(&'a Path),
    Option(Argument<'a>),
    Warning(String),
    Error(String),
}

pub(super) struct Lexer<'a> {
    words: slice::Iter<'a, OsString>,
    options: Vec<Spelling>,
    keywords: Vec<Spelling>,
}

impl<'a> Lexer<'a> {
    pub fn new(words: &'a [OsString]) -> Self {
        Self { words: words.iter(), options: table::options().collect(), keywords: table::keywords().collect() }
    }

    fn option(&mut self, word: &'a [u8]) -> Token<'a> {
        let Some((spelling, mut value)) = self.look_up(word) else { return Token::Error(self.unknown(word)) };
        if value.is_none() && spelling.arity == Arity::Required {
            value = self.words.next().map(|word| word.as_bytes());
            if value.is_none() {
                return Token::Error(format!("{}: missing argument", word.escape_ascii()));
            }
        }
        match value {
            Some(keyword) if spelling.name == "z" => self.keyword(keyword),
            _ => Token::Option(Argument::new(spelling, value)),
        }
    }

    /// A long name wins over a letter with a joined value, so `-export-dynamic` is not `-e xport-dynamic`.
    fn look_up(&self, word: &'a [u8]) -> Option<(Spelling, Option<&'a [u8]>)> {
        let (two_dashes, body) = word.strip_prefix(b"--").map_or((false, &word[1..]), |body| (true, body));
        let long = self.options.iter().filter(|spelling| spelling.name.len() > 1);
        let long = long.filter(|spelling| two_dashes || spelling.takes_one_dash());
        find_by_name(long, body).or_else(|| {
            let (letter, rest) = body.split_at_checked(1).filter(|_| !two_dashes)?;
            let spelling = *self.options.iter().find(|spelling| spelling.name.as_bytes() == letter)?;
            let value = Some(rest).filter(|rest| !rest.is_empty());
            (value.is_none() || spelling.arity == Arity::Required).then_some((spelling, value))
        })
    }

    fn keyword(&self, keyword: &'a [u8]) -> Token<'a> {
        match find_by_name(self.keywords.iter(), keyword) {
            Some((spelling, value)) if value.is_some() || spelling.arity == Arity::None => {
                Token::Option(Argument::new(spelling, value))
            }
            _ => Token::Warning(format!("unknown -z value: {}", String::from_utf8_lossy(keyword))),
        }
    }

    fn unknown(&self, word: &[u8]) -> String {
        let word = String::from_utf8_lossy(word);
        let (name, value) = word.split_at(word.find('=').unwrap_or(word.len()));
        let name = name.trim_start_matches('-');
        let tolerance = match name.len() {
            4..10 => 1,
            10..64 => 2,
            _ => return format!("unknown argument '{word}'"),
        };
        let candidates = self
            .options
            .iter()
            .filter(|spelling| !spelling.row.is_refused() && spelling.name.len().abs_diff(name.len()) <= tolerance);
        let distances = candidates.map(|spelling| (strsim::osa_distance(name, spelling.name), spelling));
        match distances.min_by_key(|(distance, _)| *distance) {
            Some((distance, nearest)) if distance <= tolerance => {
                let value = if nearest.arity == Arity::None { "" } else { value };
                format!("unknown argument '{word}', did you mean '{nearest}{value}'")
            }
            _ => format!("unknown argument '{word}'"),
        }
    }
}

/// The spelling that is all of `body`, or the part of it before the value, and that value.
fn find_by_name<'a, 's>(
    mut spellings: impl Iterator<Item = &'s Spelling>,
    body: &'a [u8],
) -> Option<(Spelling, Option<&'a [u8]>)> {
    spellings.find_map(|spelling| {
        if spelling.name.as_bytes().first() != body.first() {
            return None;
        }
        match (body.strip_prefix(spelling.name.as_bytes())?, spelling.arity) {
            (value, Arity::Joined) | ([b'=', value @ ..], Arity::Required | Arity::Optional) => {
                Some((*spelling, Some(value)))
            }
            ([], _) => Some((*spelling, None)),
            _ => None,
        }
    })
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let word = self.words.next()?;
        Some(match word.as_bytes() {
            option @ [b'-', _, ..] => self.option(option),
            _ => Token::File(Path::new(word)),
        })
    }
}

/// What the link does with a path on its command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    Output,
}

/// The same command with other paths and without the options named in `left_out`, as one list of words per argument.
pub(crate) fn rewrite_paths(
    words: &[OsString],
    left_out: &[&str],
    rewrite: impl Fn(&Path, Role) -> PathBuf,
) -> Vec<Vec<OsString>> {
    let rewritten = Lexer::new(words).filter_map(|token| match token {
        Token::File(path) => Some(vec![rewrite(path, Role::Input).into()]),
        Token::Option(argument) if !left_out.contains(&argument.spelling.name) => {
            let value = argument.value.map(OsStr::from_bytes).map(|value| match argument.spelling.role() {
                Some(role) => rewrite(Path::new(value), role).into(),
                None => value.to_owned(),
            });
            Some(argument.spelling.words(value))
        }
        _ => None,
    });
    rewritten.collect()
}
