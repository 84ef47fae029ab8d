//! Text files as editors save them.

use std::borrow::Cow;

/// The contents of a text file without a byte order mark, with UTF-16 turned into UTF-8.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, [u8]> {
    let from_utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        Cow::Owned(String::from_utf16_lossy(&units).into_bytes())
    };
    match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => Cow::Borrowed(rest),
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        [1..=127, 0, 1..=127, 0, ..] => from_utf16(bytes, u16::from_le_bytes),
        [0, 1..=127, 0, 1..=127, ..] => from_utf16(bytes, u16::from_be_bytes),
        _ => Cow::Borrowed(bytes),
    }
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
