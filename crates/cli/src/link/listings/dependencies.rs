//! `--dependency-file`: a rule that make and ninja read.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

/// Each input also gets an empty rule, so that make does not stop when one is deleted.
pub(super) fn rule(output: &Path, inputs: &[PathBuf]) -> Vec<u8> {
    let mut inputs: Vec<Vec<u8>> = inputs.iter().map(|path| escape(&without_dots(path))).collect();
    // make reads `=` as an assignment in the first word of a line, and in the first after the colon.
    inputs.sort_by_key(|input| input.contains(&b'='));
    let without_equals = |name: &[u8]| Vec::from_iter(name.iter().map(|&byte| if byte == b'=' { b'?' } else { byte }));
    if let Some(first) = inputs.first_mut() {
        *first = without_equals(first);
    }
    let mut text = escape(output);
    text.push(b':');
    for input in &inputs {
        text.extend(b" \\\n ".iter().chain(input));
    }
    text.push(b'\n');
    for input in inputs.iter().filter(|input| !input.contains(&b'=')) {
        text.extend(b"\n".iter().chain(input).chain(b":\n"));
    }
    text
}

/// `..` stays, as it may follow a symbolic link.
fn without_dots(path: &Path) -> PathBuf {
    path.components().filter(|component| *component != Component::CurDir).collect()
}

fn escape(path: &Path) -> Vec<u8> {
    let mut escaped = Vec::new();
    let mut backslashes = 0;
    for &byte in path.as_os_str().as_bytes() {
        // No quoting hides these from make, but its wildcard matches them. ninja finds no such file, and links again.
        let byte = if b";|\r\n".contains(&byte) { b'?' } else { byte };
        match byte {
            // Backslashes stand for themselves, except before a blank.
            b' ' | b'\t' => escaped.resize(escaped.len() + backslashes + 1, b'\\'),
            b'#' | b':' => escaped.push(b'\\'),
            b'$' => escaped.push(b'$'),
            _ => {}
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
        escaped.push(byte);
    }
    escaped.resize(escaped.len() + backslashes, b'\\');
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_characters_are_escaped() {
        let text = rule(Path::new("a b"), &["./x#$.o".into(), r"d/../y\ :.o".into()]);
        let (x, y) = (r"x\#$$.o", r"d/../y\\\ \:.o");
        assert_eq!(String::from_utf8(text).unwrap(), format!("a\\ b: \\\n {x} \\\n {y}\n\n{x}:\n\n{y}:\n"));
    }
}
