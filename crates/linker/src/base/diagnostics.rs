//! Errors and warnings, as values.

use std::fmt;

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

    /// The error `WHAT: CAUSE`, with the system's cause worded as `strerror` does.
    pub fn io(what: impl fmt::Display, error: &std::io::Error) -> Self {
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

/// What a check does when it finds something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// Nothing.
    #[default]
    Ignore,
    /// Gives a warning.
    Warn,
    /// Fails the link.
    Error,
}

impl std::error::Error for Diagnostics {}
