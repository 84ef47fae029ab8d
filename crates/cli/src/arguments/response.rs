//! Response files: `@file` stands for the words in that file.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{io, iter, slice};

use offld_linker::{Diagnostics, Result, decode_text};

use super::text;

const DEPTH_LIMIT: usize = 64;
// Files that each name the next one twice would otherwise expand for ever.
const FILE_LIMIT: usize = 1 << 16;
const WORD_LIMIT: usize = 1 << 21;
const BYTE_LIMIT: usize = 1 << 28;

/// Replaces each `@file` by the words in the file. As in lld, one that names no file stays as it is.
pub(crate) fn expand_response_files(words: &[OsString]) -> Result<Vec<OsString>> {
    let mut expansion =
        ResponseExpansion { windows_quoting: wants_windows_quoting(words), ..ResponseExpansion::default() };
    for word in words {
        expansion.add(word.clone())?;
    }
    Ok(expansion.words)
}

/// The last `--rsp-quoting` decides, and it is needed before the command line can be parsed.
fn wants_windows_quoting(words: &[OsString]) -> bool {
    let style = words.iter().enumerate().rev().find_map(|(index, word)| {
        match word.to_str()?.trim_start_matches('-').strip_prefix("rsp-quoting")? {
            "" => words.get(index + 1)?.to_str(),
            joined => joined.strip_prefix('='),
        }
    });
    style == Some("windows")
}

#[derive(Default)]
struct ResponseExpansion {
    windows_quoting: bool,
    words: Vec<OsString>,
    /// The files that are being expanded, from the outermost.
    open_files: Vec<FileIdentity>,
    files_read: usize,
    bytes_read: usize,
}

#[derive(PartialEq)]
struct FileIdentity {
    device: u64,
    inode: u64,
}

impl ResponseExpansion {
    fn add(&mut self, word: OsString) -> Result<()> {
        let Some(name) = word.as_bytes().strip_prefix(b"@") else {
            self.words.push(word);
            return Ok(());
        };
        let path = Path::new(OsStr::from_bytes(name));
        let failure = |error| Diagnostics::io(format_args!("response file {}", path.display()), &error);
        match File::open(path) {
            Ok(file) => {
                for word in self.enter(&file).map_err(failure)? {
                    self.add(word)?;
                }
                self.open_files.pop();
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => self.words.push(word),
            Err(error) => return Err(failure(error)),
        }
        Ok(())
    }

    /// Counts the file as open, and gives its words.
    fn enter(&mut self, file: &File) -> io::Result<Vec<OsString>> {
        let metadata = file.metadata()?;
        let identity = FileIdentity { device: metadata.dev(), inode: metadata.ino() };
        if self.open_files.contains(&identity) {
            return Err(io::Error::other("recursive expansion: it includes itself"));
        }
        if self.open_files.len() == DEPTH_LIMIT {
            return Err(io::Error::other(format!("nested too deeply: the limit is {DEPTH_LIMIT} levels")));
        }
        let bytes = text::read(file)?;
        self.open_files.push(identity);
        self.files_read += 1;
        self.bytes_read += bytes.len();
        if self.files_read > FILE_LIMIT || self.bytes_read > BYTE_LIMIT {
            let megabytes = BYTE_LIMIT >> 20;
            return Err(io::Error::other(format!("past the limit of {FILE_LIMIT} files and {megabytes} MiB in all")));
        }
        let room = WORD_LIMIT.saturating_sub(self.words.len());
        split(&decode_text(&bytes), self.windows_quoting, room).map_err(io::Error::other)
    }
}

/// Splits text into words as in a response file: at white space, with `'`, `"` and `\` to protect it.
pub(crate) fn split_words(text: &[u8]) -> std::result::Result<Vec<OsString>, String> {
    split(text, false, WORD_LIMIT)
}

type Cursor<'a> = iter::Peekable<iter::Copied<slice::Iter<'a, u8>>>;

fn split(text: &[u8], windows_quoting: bool, room: usize) -> std::result::Result<Vec<OsString>, String> {
    if text.contains(&0) {
        return Err("it holds NUL bytes, so it is not text in UTF-8 or UTF-16".into());
    }
    let mut cursor = text.iter().copied().peekable();
    let mut words = Vec::new();
    loop {
        while cursor.next_if(u8::is_ascii_whitespace).is_some() {}
        if cursor.peek().is_none() {
            return Ok(words);
        }
        if words.len() == room {
            return Err(format!("past the limit of {WORD_LIMIT} arguments"));
        }
        let start = text.len() - cursor.len();
        let word = if windows_quoting { windows_word(&mut cursor) } else { posix_word(&mut cursor) };
        let Some(word) = word else {
            let line = 1 + memchr::memchr_iter(b'\n', &text[..start]).count();
            return Err(format!("the quotation mark on line {line} is never closed"));
        };
        let only_joins_lines = word.is_empty() && text[start] == b'\\';
        if !only_joins_lines {
            words.push(OsString::from_vec(word));
        }
    }
}

/// `None` if a quotation does not end.
fn posix_word(cursor: &mut Cursor<'_>) -> Option<Vec<u8>> {
    let mut word = Vec::new();
    let mut open_quote = None;
    while let Some(byte) = cursor.next_if(|byte| open_quote.is_some() || !byte.is_ascii_whitespace()) {
        match byte {
            b'\\' => match cursor.next() {
                Some(b'\r') if cursor.next_if_eq(&b'\n').is_some() => {}
                Some(b'\n') if open_quote.is_none() => {}
                escaped => word.push(escaped.unwrap_or(b'\\')),
            },
            b'"' | b'\'' if open_quote.is_none() => open_quote = Some(byte),
            _ if open_quote == Some(byte) => open_quote = None,
            _ => word.push(byte),
        }
    }
    if open_quote.is_some() { None } else { Some(word) }
}

/// On Windows a backslash is special only in a run that ends at a quotation mark.
fn windows_word(cursor: &mut Cursor<'_>) -> Option<Vec<u8>> {
    let mut word = Vec::new();
    let mut quoted = false;
    while let Some(byte) = cursor.next_if(|byte| quoted || !byte.is_ascii_whitespace()) {
        match byte {
            b'\\' => {
                let run = 1 + iter::from_fn(|| cursor.next_if_eq(&b'\\')).count();
                let before_quote = cursor.peek() == Some(&b'"');
                word.extend(iter::repeat_n(b'\\', if before_quote { run / 2 } else { run }));
                if before_quote && run % 2 == 1 {
                    word.extend(cursor.next());
                }
            }
            b'"' if quoted && cursor.next_if_eq(&b'"').is_some() => word.push(b'"'),
            b'"' => quoted = !quoted,
            _ => word.push(byte),
        }
    }
    if quoted { None } else { Some(word) }
}

/// `word` as it must be written in a response file.
pub(crate) fn quote(word: &OsStr) -> Vec<u8> {
    let bytes = word.as_bytes();
    if !bytes.is_empty() && !bytes.iter().any(|byte| byte.is_ascii_whitespace() || b"\"'\\".contains(byte)) {
        return bytes.to_vec();
    }
    let mut quoted = vec![b'"'];
    for &byte in bytes {
        if matches!(byte, b'"' | b'\\') {
            quoted.push(b'\\');
        }
        quoted.push(byte);
    }
    quoted.push(b'"');
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn posix_quoting() {
        let words = split_words(b"a\\ b 'c \"d'\r\n\r\n\"e\\\"\"f \"\" \\\r\n g \\\n\th").unwrap();
        assert_eq!(words, ["a b", "c \"d", "e\"f", "", "g", "h"]);
    }

    #[test]
    fn windows_quoting() {
        let words = split(br#"dir\a.o "b c\\" d\"e it's "f""g""#, true, 9).unwrap();
        assert_eq!(words, [r"dir\a.o", r"b c\", "d\"e", "it's", "f\"g"]);
    }

    #[test]
    fn an_open_quotation_names_its_line() {
        assert_eq!(split_words(b"a\nb 'c\nd").unwrap_err(), "the quotation mark on line 2 is never closed");
    }

    #[test]
    fn every_short_word_survives_quoting() {
        const ALPHABET: &[u8] = b"a \n\r\"'\\\xff";
        for code in 0..ALPHABET.len().pow(4) {
            let word: Vec<u8> = (0..4).map(|place| ALPHABET[code >> (3 * place) & 7]).collect();
            let word = OsString::from_vec(word);
            assert_eq!(split_words(&quote(&word)).unwrap(), [word]);
        }
    }
}
