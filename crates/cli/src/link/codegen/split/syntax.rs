//! The little of LLVM's assembly language that splitting needs: names, strings and brackets.
//!
//! Instructions are never parsed, so those of a newer LLVM pass through as they are.

use std::ops::Range;

/// What a name stands for, by its first character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sigil {
    /// `@name`.
    Global,
    /// `%name`: a type, or a value of a function. Numbered ones are skipped.
    Percent,
    /// `#12`.
    Attributes,
    /// `!12`.
    Metadata,
}

/// A name in some text, with its sigil and any quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Mention {
    pub sigil: Sigil,
    pub place: Range<usize>,
}

/// The names in `text`, outside of strings and comments.
pub(super) fn mentions(text: &str) -> impl Iterator<Item = Mention> {
    let bytes = text.as_bytes();
    let mut position = 0;
    std::iter::from_fn(move || {
        while position < bytes.len() {
            let start = position;
            position += 1;
            let sigil = match bytes[start] {
                b'@' => Sigil::Global,
                b'%' => Sigil::Percent,
                b'#' => Sigil::Attributes,
                b'!' => Sigil::Metadata,
                b'"' => {
                    position = past(bytes, position, b'"');
                    continue;
                }
                b';' => {
                    position = past(bytes, position, b'\n');
                    continue;
                }
                _ => continue,
            };
            let is_numbered = bytes.get(position).is_some_and(u8::is_ascii_digit);
            position = end_of_name(bytes, position);
            let counts = match sigil {
                Sigil::Global => true,
                Sigil::Percent => !is_numbered,
                Sigil::Attributes | Sigil::Metadata => is_numbered,
            };
            if counts {
                return Some(Mention { sigil, place: start..position });
            }
        }
        None
    })
}

/// The names of one kind in `text`.
pub(super) fn names(text: &str, sigil: Sigil) -> impl Iterator<Item = &str> {
    mentions(text).filter(move |mention| mention.sigil == sigil).map(|mention| &text[mention.place])
}

pub(super) fn is_name_character(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_')
}

/// Where the name ends whose sigil is just before `start`.
pub(super) fn end_of_name(bytes: &[u8], start: usize) -> usize {
    if bytes.get(start) == Some(&b'"') {
        return past(bytes, start + 1, b'"');
    }
    let mut end = start;
    while end < bytes.len() && is_name_character(bytes[end]) {
        end += 1;
    }
    end
}

/// A string holds no quote, since LLVM writes that as `\22`.
fn past(bytes: &[u8], start: usize, wanted: u8) -> usize {
    memchr::memchr(wanted, &bytes[start..]).map_or(bytes.len(), |offset| start + offset + 1)
}

/// The pieces of `text` between each `separator` that is in no brackets and no string.
pub(super) fn pieces(text: &str, separator: u8) -> Vec<&str> {
    let bytes = text.as_bytes();
    let mut pieces = Vec::new();
    let mut depth = 0_usize;
    let mut start = 0;
    let mut position = 0;
    while position < bytes.len() {
        position += 1;
        match bytes[position - 1] {
            b'"' => position = past(bytes, position, b'"'),
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth = depth.saturating_sub(1),
            byte if byte == separator && depth == 0 => {
                pieces.push(text[start..position - 1].trim());
                start = position;
            }
            _ => {}
        }
    }
    pieces.push(text[start..].trim());
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

/// The items between the first `open` and the last `close` of `text`.
pub(super) fn items(text: &str, open: char, close: char) -> Vec<&str> {
    let inner = text.split_once(open).and_then(|(_, rest)| rest.rsplit_once(close));
    inner.map_or_else(Vec::new, |(inner, _)| pieces(inner, b','))
}

/// A name without its sigil and quotes.
pub(super) fn bare(name: &str) -> &str {
    name[1..].trim_matches('"')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_and_comments_hide_names() {
        let text = "%1 = call %struct.a @\"f @x\"(ptr @g, metadata !\"!7\") #2, !dbg !3 ; @no\n c\"@no;\" @0";
        let found: Vec<_> = mentions(text).map(|mention| &text[mention.place]).collect();
        assert_eq!(found, ["%struct.a", "@\"f @x\"", "@g", "#2", "!3", "@0"]);
    }

    #[test]
    fn brackets_and_strings_hide_separators() {
        assert_eq!(pieces("<{ a, b }> c\",(\", align 4", b','), ["<{ a, b }> c\",(\"", "align 4"]);
    }
}
