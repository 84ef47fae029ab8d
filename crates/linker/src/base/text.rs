//! Text files as editors save them.

use std::borrow::Cow;

/// The contents of a text file without a byte order mark, with UTF-16 turned into UTF-8.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, [u8]> {
    let (encoding, text) = match (encoding_rs::Encoding::for_bom(bytes), bytes) {
        (Some((encoding, mark_length)), _) => (encoding, &bytes[mark_length..]),
        // UTF-16 without a mark, which starts with two ASCII characters.
        (None, [1..=127, 0, 1..=127, 0, ..]) => (encoding_rs::UTF_16LE, bytes),
        (None, [0, 1..=127, 0, 1..=127, ..]) => (encoding_rs::UTF_16BE, bytes),
        (None, _) => (encoding_rs::UTF_8, bytes),
    };
    // Names need not be valid UTF-8, so those bytes are left as they are.
    if encoding == encoding_rs::UTF_8 {
        return Cow::Borrowed(text);
    }
    let whole_units = &text[..text.len() / 2 * 2];
    let (decoded, _had_errors) = encoding.decode_without_bom_handling(whole_units);
    Cow::Owned(decoded.into_owned().into_bytes())
}

/// The trimmed lines of a list of names, less blank ones and `#` comments.
pub(crate) fn listed_names(bytes: &[u8]) -> Vec<Vec<u8>> {
    let text = decode_text(bytes);
    let lines = text.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty() && !line.starts_with(b"#")).map(<[u8]>::to_vec).collect()
}

/// A text file that has been read already.
#[derive(Clone, Debug, Default)]
pub struct Text {
    /// What errors call it.
    pub name: String,
    /// Its contents, as they are on disk.
    pub bytes: Vec<u8>,
}

#[cfg(test)]
mod tests {
    use super::listed_names;

    #[test]
    fn a_list_reads_the_same_however_it_was_saved() {
        let utf16: Vec<u8> = "\u{feff}a\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [b"a\nb\n", "\u{feff}a\r\n\r\n# c\r\n b ".as_bytes(), &utf16, &utf16[2..]] {
            assert_eq!(listed_names(saved), [b"a", b"b"]);
        }
    }
}
