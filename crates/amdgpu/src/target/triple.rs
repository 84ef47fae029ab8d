//! Triples that name a processor or a family of them, as `amdgpu11.00-amd-amdhsa` and `amdgpu9.4-amd-amdhsa` do.

use std::fmt;

use super::target_id::TargetId;

/// The version in such a triple. A minor part of two digits names a processor, and a shorter one a family.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subarchitecture<'a> {
    major: &'a str,
    minor: &'a str,
}

impl<'a> Subarchitecture<'a> {
    pub fn of_triple(triple: &'a str) -> Option<Self> {
        let version = triple.split('-').next()?.strip_prefix("amdgpu")?;
        let (major, minor) = version.split_once('.').unwrap_or((version, ""));
        if major.is_empty() { None } else { Some(Self { major, minor }) }
    }

    /// The one processor that it names.
    pub fn processor(self) -> Option<TargetId> {
        if self.minor.len() == 2 { TargetId::parse(&format!("gfx{}{}", self.major, self.minor)) } else { None }
    }

    /// The generic processor of the family that it names.
    pub fn generic(self) -> Option<TargetId> {
        let Self { major, minor } = self;
        let separator = if minor.is_empty() { "" } else { "-" };
        TargetId::parse(&format!("gfx{major}{separator}{minor}-generic"))
    }

    /// Whether `processor` is the one that it names, or has the major version of its family. LLVM knows the finer
    /// rules for families, and refuses a processor by them.
    pub fn includes(self, processor: &str) -> bool {
        let Some(rest) = processor.strip_prefix("gfx").and_then(|name| name.strip_prefix(self.major)) else {
            return false;
        };
        if self.minor.len() == 2 {
            return rest == self.minor;
        }
        // The minor version and the stepping, or the rest of a generic name.
        rest.split('-').next().is_some_and(|digits| matches!(digits.len(), 0 | 2))
    }
}

impl fmt::Display for Subarchitecture<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.minor.is_empty() { "" } else { "." };
        write!(formatter, "amdgpu{}{separator}{}", self.major, self.minor)
    }
}

/// Whether an AMDGPU triple is one for `processor`. `amdgcn-amd-amdhsa` is for all, and `amdgpu11-amd-amdhsa` for some.
pub fn triple_includes(triple: &str, processor: &str) -> bool {
    Subarchitecture::of_triple(triple).is_none_or(|named| named.includes(processor))
}

impl TargetId {
    /// The processor that a triple such as `amdgpu11.00-amd-amdhsa` names, or the generic one of the family that it
    /// names. `None` for `amdgcn-amd-amdhsa`, and for a processor that is unknown.
    pub fn of_triple(triple: &str) -> Option<Self> {
        let named = Subarchitecture::of_triple(triple)?;
        named.processor().or(named.generic())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triple_gives_the_processor_that_clang_23_compiles_for() {
        let named = |architecture: &str| {
            TargetId::of_triple(&format!("{architecture}-amd-amdhsa")).map(|target| target.processor())
        };
        assert_eq!(named("amdgpu11.00"), Some("gfx1100"));
        assert_eq!(named("amdgpu9.0a"), Some("gfx90a"));
        assert_eq!(named("amdgpu9.4"), Some("gfx9-4-generic"));
        assert_eq!(named("amdgpu12"), Some("gfx12-generic"));
        assert_eq!([named("amdgpu"), named("amdgcn")], [None, None]);
    }

    #[test]
    fn a_family_includes_the_processors_of_its_major_version() {
        let family = Subarchitecture::of_triple("amdgpu11-amd-amdhsa").unwrap();
        let includes = |name| family.includes(name);
        assert_eq!(["gfx1151", "gfx11-generic", "gfx1200", "gfx90a"].map(includes), [true, true, false, false]);
    }
}
