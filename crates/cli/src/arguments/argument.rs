//! One option as it was given, and the ways to read its value.

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use offld_linker::options::Name;

use super::spelling::Spelling;

/// A reader that meets a bad value records why and returns a stand-in, so that a row of the table is one assignment.
pub(super) struct Argument<'a> {
    pub spelling: Spelling,
    /// False for the negative spelling of a switch.
    pub on: bool,
    pub value: Option<&'a [u8]>,
    error: OnceCell<String>,
}

impl<'a> Argument<'a> {
    pub fn new(spelling: Spelling, value: Option<&'a [u8]>) -> Self {
        Self { spelling, on: spelling.on, value, error: OnceCell::new() }
    }

    pub fn into_error(self) -> Option<String> {
        self.error.into_inner()
    }

    /// Records an error, unless there is one already.
    pub fn reject<T: Default>(&self, message: impl Into<String>) -> T {
        self.error.get_or_init(|| message.into());
        T::default()
    }

    /// Rejects the value for not being what `expected` describes.
    pub fn expected<T: Default>(&self, expected: impl Display) -> T {
        self.reject(format!("{}: expected {expected}, but got '{}'", self.spelling, self.text()))
    }

    /// Rejects a value that lld knows and offld does not implement.
    pub fn unsupported<T: Default>(&self, reason: &str) -> T {
        self.reject(format!("{}={} is not supported: {reason}", self.spelling, self.text()))
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.value.unwrap_or_default()
    }

    pub fn name(&self) -> Name {
        self.bytes().to_vec()
    }

    /// An empty value takes the option back.
    pub fn name_if_any(&self) -> Option<Name> {
        if self.bytes().is_empty() { None } else { Some(self.name()) }
    }

    pub fn word(&self) -> OsString {
        OsStr::from_bytes(self.bytes()).to_owned()
    }

    pub fn path(&self) -> PathBuf {
        self.word().into()
    }

    /// An empty value takes the option back.
    pub fn path_if_any(&self) -> Option<PathBuf> {
        if self.bytes().is_empty() { None } else { Some(self.path()) }
    }

    /// The path of a listing, which is standard output if there is no value.
    pub fn destination(&self) -> PathBuf {
        if self.value.is_some() { self.path() } else { "-".into() }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    /// The parts of `left=right`, split at the first `=`.
    pub fn pair(&self) -> Option<(&'a [u8], &'a [u8])> {
        let index = memchr::memchr(b'=', self.bytes())?;
        Some((&self.bytes()[..index], &self.bytes()[index + 1..]))
    }

    /// One of `choices`. lld's messages call the value by several nouns, such as `mode` and `style`.
    pub fn choice<T: Clone>(&self, noun: &str, choices: &[(&str, T)]) -> T {
        if let Some((_, found)) = choices.iter().find(|(name, _)| name.as_bytes() == self.bytes()) {
            return found.clone();
        }
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        let names = names.join(", ");
        let equals = if self.spelling.is_keyword { "=" } else { "" };
        let subject = format!("{}{equals} {noun}", self.spelling);
        self.reject::<()>(format!("unknown {}: {}\n>>> the choices are {names}", subject.trim_end(), self.text()));
        let (_, stand_in) = &choices[0];
        stand_in.clone()
    }

    /// A number in C's notation.
    pub fn number<T: TryFrom<u64> + Default>(&self) -> T {
        if let Some(number) = parse_number(self.bytes())
            && let Ok(number) = number.try_into()
        {
            return number;
        }
        if self.spelling.is_keyword {
            return self.reject(format!("invalid {}: {}", self.spelling.name, self.text()));
        }
        self.reject(format!("{}: number expected, but got '{}'", self.spelling, self.text()))
    }

    pub fn positive(&self) -> usize {
        match parse_number(self.bytes()) {
            Some(number) if number > 0 => number as usize,
            _ => self.expected("a positive integer"),
        }
    }

    pub fn within(&self, range: RangeInclusive<i32>) -> i32 {
        match self.text().parse() {
            Ok(number) if range.contains(&number) => number,
            _ => self.expected(format!("an integer from {} to {}", range.start(), range.end())),
        }
    }

    /// A count of bytes, such as `4096`, `512M` or `2GiB`.
    pub fn size(&self) -> u64 {
        parse_size(&self.text()).unwrap_or_else(|| self.expected("a size such as 500M or 8G"))
    }
}

/// Decimal, hexadecimal after `0x`, binary after `0b`, or octal after `0`.
pub(super) fn parse_number(bytes: &[u8]) -> Option<u64> {
    match bytes {
        [b'0', b'x' | b'X', digits @ ..] => parse_digits(digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => parse_digits(digits, 2),
        [b'0', ..] => parse_digits(bytes, 8),
        _ => parse_digits(bytes, 10),
    }
}

pub(super) fn parse_digits(digits: &[u8], radix: u32) -> Option<u64> {
    // Rust's parser would take a sign.
    if digits.starts_with(b"+") {
        return None;
    }
    u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

fn parse_size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit.to_ascii_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        "t" | "tb" | "tib" => 40,
        _ => return None,
    };
    let size = number.parse::<f64>().ok()? * (1u64 << shift) as f64;
    if (0.0..u64::MAX as f64).contains(&size) { Some(size as u64) } else { None }
}
