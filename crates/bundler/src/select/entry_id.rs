//! The ids of bundle entries: `KIND-ARCHITECTURE-VENDOR-SYSTEM-ENVIRONMENT-TARGET`, and the shorter spellings.

use super::target_id::TargetId;

/// The id of the empty entry that comes first in a finished bundle.
pub const HOST_ENTRY_ID: &str = "host-x86_64-unknown-linux-gnu-";

/// How the names of targets start, which tells them from environments.
const TARGET_PREFIXES: [&str; 3] = ["gfx", "sm_", "amdgcnspirv"];

/// The parts of an entry id. A part that the id leaves out is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryId<'a> {
    /// `host`, `hip`, `hipv4`, `openmp`, `cuda` and so on.
    pub kind: &'a str,
    /// Such as `amdgcn`, `spirv64` or `x86_64`.
    pub architecture: &'a str,
    /// Such as `amd`.
    pub vendor: &'a str,
    /// Such as `amdhsa`.
    pub system: &'a str,
    /// Such as `gnu`; empty also where the id says `unknown`.
    pub environment: &'a str,
    /// The processor with its features, as the id spells them.
    pub target: &'a str,
}

impl<'a> EntryId<'a> {
    /// Splits an id in any spelling that a clang has written.
    pub fn parse(text: &'a str) -> Self {
        let mut parts = text.splitn(5, '-');
        let kind = parts.next().unwrap_or_default();
        let architecture = parts.next().unwrap_or_default();
        let vendor = parts.next().unwrap_or_default();
        let system = parts.next().unwrap_or_default();
        let rest = parts.next().unwrap_or_default();
        // Old clangs leave the environment out, and targets have dashes of their own.
        let (environment, target) = if TARGET_PREFIXES.iter().any(|prefix| rest.starts_with(prefix)) {
            ("", rest)
        } else {
            rest.split_once('-').unwrap_or((rest, ""))
        };
        let environment = if environment == "unknown" { "" } else { environment };
        Self { kind, architecture, vendor, system, environment, target: target.trim_start_matches('-') }
    }

    /// The id of a finished HIP code object, in the one spelling that every runtime finds.
    pub fn for_code_object(target: &TargetId) -> String {
        format!("hipv4-amdgcn-amd-amdhsa--{target}")
    }

    /// Spells an id so that it can go into a compressed bundle. Most ids come back as they are.
    ///
    /// The runtime gives a compressed bundle to LLVM's unbundler, which is stricter than its reader of plain bundles.
    /// Since LLVM 21 it refuses the whole bundle if one id has fewer than five parts, and takes the fifth part for the
    /// environment even if it is a target. It has never known the kind `hcc`.
    pub fn for_compressed_bundle(text: &str) -> String {
        let EntryId { kind, architecture, vendor, system, environment, target } = EntryId::parse(text);
        let parts = text.split('-').count();
        let fifth_part_is_target = !target.is_empty() && text.splitn(5, '-').nth(4) == Some(target);
        if parts >= 5 && !fifth_part_is_target && kind != "hcc" {
            return text.to_owned();
        }
        let kind = if kind == "hcc" { "hip" } else { kind };
        format!("{kind}-{architecture}-{vendor}-{system}-{environment}-{target}")
    }

    /// Whether it stands for the host's code.
    pub fn is_host(&self) -> bool {
        self.kind == "host"
    }

    /// Whether it is of a kind that the HIP runtime loads.
    pub fn is_hip(&self) -> bool {
        matches!(self.kind, "hip" | "hipv4" | "hcc")
    }

    /// Whether it is for an AMD GPU. Newer compilers write `amdgpu`, and may add a version, as in `amdgpu11.00`.
    pub fn is_amdgpu(&self) -> bool {
        self.architecture == "amdgcn" || self.architecture.starts_with("amdgpu")
    }

    /// Its target, if it names a well-formed one.
    pub fn target_id(&self) -> Option<TargetId> {
        self.target.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_device_spelling_gives_the_same_parts() {
        for target in ["gfx90a", "gfx90a:sramecc-:xnack-", "gfx1250-strict", "gfx9-4-generic", "gfx10-1-generic:xnack-"]
        {
            let expected = format!("hip-amdgcn-amd-amdhsa--{target}");
            for separator in ["-", "--", "-unknown-"] {
                let text = format!("hip-amdgcn-amd-amdhsa{separator}{target}");
                let id = EntryId::parse(&text);
                assert_eq!(id, EntryId::parse(&expected));
                assert!(id.is_hip() && !id.is_host());
                assert_eq!(id.target_id().unwrap().to_string(), target);
            }
        }
    }

    #[test]
    fn a_host_entry_has_no_target() {
        for ending in ["", "--", "-gnu", "-gnu-"] {
            let text = format!("host-x86_64-unknown-linux{ending}");
            let id = EntryId::parse(&text);
            assert_eq!((id.is_host(), id.system, id.target), (true, "linux", ""));
        }
    }

    #[test]
    fn only_ids_that_the_unbundler_misreads_are_respelled() {
        for (old, new) in [
            ("host-x86_64-unknown-linux", "host-x86_64-unknown-linux--"),
            ("host", "host-----"),
            ("hipv4-amdgcn-amd-amdhsa-gfx90a:xnack-", "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-"),
            ("hip-amdgcn-amd-amdhsa-gfx9-4-generic", "hip-amdgcn-amd-amdhsa--gfx9-4-generic"),
            ("hip-amdgcn-amd-amdhsa-gfx1250-strict", "hip-amdgcn-amd-amdhsa--gfx1250-strict"),
            ("hcc-amdgcn-amd-amdhsa--gfx900", "hip-amdgcn-amd-amdhsa--gfx900"),
        ] {
            assert_eq!(EntryId::for_compressed_bundle(old), new);
            assert_eq!(EntryId::for_compressed_bundle(new), new);
        }
        for id in [HOST_ENTRY_ID, "host-x86_64-pc-linux-gnu", "hip-spirv64-amd-amdhsa-unknown-amdgcnspirv"] {
            assert_eq!(EntryId::for_compressed_bundle(id), id);
        }
    }
}
