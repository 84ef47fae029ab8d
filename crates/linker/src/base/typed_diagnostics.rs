//! Diagnostics together with what they are about, so that a caller who adds to them need not read their text.

use std::fmt;

use super::diagnostics::{Diagnostic, Diagnostics, Policy, Result};
use super::elf::Name;

/// What a diagnostic is about, as far as callers have a use for that.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiagnosticKind {
    /// An object or a shared library uses a symbol that nothing defines.
    UndefinedSymbol {
        /// As the files spell it, and so not demangled.
        name: Name,
    },
    /// Anything else.
    Other,
}

/// [`Diagnostics`] with their kinds. Each converts into the other, and plain ones are of [`DiagnosticKind::Other`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypedDiagnostics {
    pub(crate) plain: Diagnostics,
    /// Parallel to `plain`, but it may end early. Passes that give no kinds just add to `plain`.
    pub(crate) kinds: Vec<DiagnosticKind>,
}

/// The result of a step whose errors have kinds.
pub type TypedResult<T> = std::result::Result<T, TypedDiagnostics>;

impl TypedDiagnostics {
    /// Adds a diagnostic, unless the policy is to ignore it.
    pub fn add(&mut self, policy: Policy, kind: DiagnosticKind, message: impl Into<String>) {
        if policy != Policy::Ignore {
            self.complete_kinds();
            self.kinds.push(kind);
            self.plain.add(policy, message);
        }
    }

    /// Adds all of `other`.
    pub fn append(&mut self, other: Self) {
        self.complete_kinds();
        self.kinds.extend(other.kinds);
        self.plain.append(other.plain);
    }

    /// Each diagnostic with its kind, so that lines can be added to it.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&DiagnosticKind, &mut Diagnostic)> {
        self.complete_kinds();
        self.kinds.iter().zip(&mut self.plain.0)
    }

    /// Fails with everything gathered so far, if that includes an error.
    pub fn check(&mut self) -> TypedResult<()> {
        if self.plain.has_errors() { Err(std::mem::take(self)) } else { Ok(()) }
    }

    /// Runs a pass that adds plain diagnostics. If it fails with those gathered so far, they keep their kinds.
    pub(crate) fn run_plain<T>(&mut self, pass: impl FnOnce(&mut Diagnostics) -> Result<T>) -> TypedResult<T> {
        pass(&mut self.plain).map_err(|errors| {
            // `Diagnostics::check` takes the list. A pass that fails in another way leaves it.
            let kinds = if self.plain.0.is_empty() { std::mem::take(&mut self.kinds) } else { Vec::new() };
            Self { plain: errors, kinds }
        })
    }

    fn complete_kinds(&mut self) {
        self.kinds.resize(self.plain.0.len(), DiagnosticKind::Other);
    }
}

impl From<Diagnostics> for TypedDiagnostics {
    fn from(plain: Diagnostics) -> Self {
        Self { plain, kinds: Vec::new() }
    }
}

impl From<TypedDiagnostics> for Diagnostics {
    fn from(typed: TypedDiagnostics) -> Self {
        typed.plain
    }
}

impl fmt::Display for TypedDiagnostics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.plain.fmt(formatter)
    }
}

impl std::error::Error for TypedDiagnostics {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_stay_with_their_diagnostics() {
        let undefined = DiagnosticKind::UndefinedSymbol { name: b"f".to_vec() };
        let mut later = TypedDiagnostics::default();
        later.add(Policy::Ignore, DiagnosticKind::Other, "ignored");
        later.add(Policy::Warn, undefined.clone(), "second");
        let mut all = TypedDiagnostics::from(Diagnostics::error("first"));
        all.append(later);
        let failing_pass = |plain: &mut Diagnostics| {
            plain.add_error("third");
            plain.check()
        };
        let mut errors = all.run_plain(failing_pass).unwrap_err();
        let seen: Vec<_> = errors.iter_mut().map(|(kind, diagnostic)| (kind, &diagnostic.message[..])).collect();
        assert_eq!(
            seen,
            [(&DiagnosticKind::Other, "first"), (&undefined, "second"), (&DiagnosticKind::Other, "third")]
        );
    }
}
