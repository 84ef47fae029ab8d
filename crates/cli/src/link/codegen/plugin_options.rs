//! Reads options as `LLVMgold.so` spells them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// Options that make the generator's result the link's whole output, and the extension of such a file.
const FINAL_FORMS: [(&str, &str); 2] = [("emit-llvm", "bc"), ("emit-asm", "s")];

/// The name of an option, and what follows its `=`.
pub(crate) fn split(option: &OsStr) -> (&str, &OsStr) {
    let mut parts = option.as_bytes().splitn(2, |byte| *byte == b'=');
    let name = parts.next().and_then(|name| str::from_utf8(name).ok()).unwrap_or_default();
    // LLVM takes its own options with one dash or two.
    let name = if name.starts_with("--") { &name[1..] } else { name };
    (name, OsStr::from_bytes(parts.next().unwrap_or_default()))
}

/// The value of the last option with this name.
pub(crate) fn last_value<'o>(options: &'o [OsString], name: &str) -> Option<&'o OsStr> {
    let (_, value) = options.iter().map(|option| split(option)).rfind(|(other, _)| *other == name)?;
    Some(value)
}

/// If a plugin option asks for bitcode or assembly in place of objects, the extension of that kind of file.
pub(crate) fn final_extension(option: &OsStr) -> Option<&'static str> {
    FINAL_FORMS.iter().find(|(name, _)| option == *name).map(|(_, extension)| *extension)
}
