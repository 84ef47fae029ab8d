//! Symbol names as people read them.

/// A C++ or Rust symbol name as its source spells it. Any other name comes back as it is.
pub fn demangle(name: &[u8]) -> String {
    let text = String::from_utf8_lossy(name);
    let (base, version) = text.split_at(text.find('@').unwrap_or(text.len()));
    let demangled = if base.starts_with("_R") {
        rustc_demangle::try_demangle(base).ok().map(|symbol| format!("{symbol:#}"))
    } else if base.starts_with("_Z") {
        cpp_demangle::Symbol::new(base).ok().and_then(|symbol| symbol.demangle().ok()).map(respell_special_name)
    } else {
        None
    };
    demangled.map_or_else(|| text.to_string(), |demangled| demangled + version)
}

/// `cpp_demangle` writes `{vtable(A)}` where version scripts and people expect `vtable for A`.
fn respell_special_name(name: String) -> String {
    for (theirs, ours) in [("{vtable(", "vtable for "), ("{vtt(", "VTT for ")] {
        if let Some(class) = name.strip_prefix(theirs).and_then(|rest| rest.strip_suffix(")}")) {
            return format!("{ours}{class}");
        }
    }
    name
}
