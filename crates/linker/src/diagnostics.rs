//! Errors and warnings, as values.

use std::fmt;

use crate::options::Policy;

/// Whether a diagnostic fails the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It does not.
    Warning,
    /// It does.
    Error,
}

/// One error or warning. As in lld, the lines of a message after the first start with `>>> `.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Error or warning.
    pub severity: Severity,
    /// The text, without the program's name, the severity or a final newline.
    pub message: String,
}

/// Diagnostics in an order that depends on the inputs alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostics(pub Vec<Diagnostic>);

/// The result of a step that can fail a link.
pub type Result<T> = std::result::Result<T, Diagnostics>;

impl Diagnostics {
    /// A single error.
    pub fn error(message: impl Into<String>) -> Self {
        Self(vec![Diagnostic { severity: Severity::Error, message: message.into() }])
    }

    /// Adds an error.
    pub fn add_error(&mut self, message: impl Into<String>) {
        self.0.push(Diagnostic { severity: Severity::Error, message: message.into() });
    }

    /// Adds a warning.
    pub fn add_warning(&mut self, message: impl Into<String>) {
        self.0.push(Diagnostic { severity: Severity::Warning, message: message.into() });
    }

    /// Adds all of `other`.
    pub fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// Whether any of them is an error.
    pub fn has_errors(&self) -> bool {
        self.0.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Fails with everything gathered so far, if that includes an error.
    pub fn check(&mut self) -> Result<()> {
        if self.has_errors() { Err(std::mem::take(self)) } else { Ok(()) }
    }

    /// An error from the system, worded as `strerror` does.
    pub(crate) fn io(what: fmt::Arguments<'_>, error: &std::io::Error) -> Self {
        let cause = error.to_string();
        Self::error(format!("{what}: {}", cause.split(" (os error").next().unwrap_or_default()))
    }

    pub(crate) fn add(&mut self, policy: Policy, message: impl Into<String>) {
        match policy {
            Policy::Ignore => {}
            Policy::Warn => self.add_warning(message),
            Policy::Error => self.add_error(message),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        write!(formatter, "{severity}: {}", self.message)
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|diagnostic| writeln!(formatter, "{diagnostic}"))
    }
}

impl std::error::Error for Diagnostics {}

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
    [("{vtable(", "vtable for "), ("{vtt(", "VTT for ")]
        .iter()
        .find_map(|(theirs, ours)| Some(format!("{ours}{}", name.strip_prefix(theirs)?.strip_suffix(")}")?)))
        .unwrap_or(name)
}
