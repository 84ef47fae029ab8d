//! AMDGPU target ids, and the rules by which the runtime chooses among the entries of a bundle.

use std::fmt;
use std::str::FromStr;

use crate::format::error::Error;

/// What stands for a processor in the id of SPIR-V, which the runtime compiles for any device.
const SPIRV: &str = "amdgcnspirv";

/// The first silicon of gfx1250, as the runtime names it when told to. It runs no code for plain `gfx1250` then.
const GFX1250_STRICT: &str = "gfx1250-strict";

/// Each generic processor, and the processors that run its code.
const GENERICS: &[(&str, &[&str])] = &[
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx942", "gfx950"]),
    ("gfx10-1-generic", &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    ("gfx10-3-generic", &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    (
        "gfx11-generic",
        &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153", "gfx1154"],
    ),
    ("gfx11-7-generic", &["gfx1170", "gfx1171", "gfx1172"]),
    ("gfx12-generic", &["gfx1200", "gfx1201"]),
    ("gfx12-5-generic", &["gfx1250", GFX1250_STRICT, "gfx1251"]),
    ("gfx13-generic", &["gfx1310"]),
];

/// How well code suits a device, from the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    Generic,
    LastResort,
}

/// A processor and its feature settings, such as `gfx90a:xnack+`. It displays in the order that the runtime needs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    /// Such as `gfx90a` or `gfx11-generic`.
    pub processor: String,
    /// `None` goes with either setting.
    pub sramecc: Option<bool>,
    /// `None` goes with either setting.
    pub xnack: Option<bool>,
}

impl TargetId {
    /// The indices, ascending, of the `entries` that the runtime may load on a device that this id names.
    ///
    /// An id that leaves a feature open names devices of both settings. On each, the runtime takes code for the
    /// exact processor, else for its generic, else SPIR-V.
    pub fn select(&self, entries: &[TargetId]) -> Vec<usize> {
        let mut chosen = Vec::new();
        for device in self.devices() {
            let Some(best) = entries.iter().filter_map(|entry| entry.rank_on(&device)).min() else { continue };
            for (index, entry) in entries.iter().enumerate() {
                if entry.rank_on(&device) == Some(best) {
                    chosen.push(index);
                }
            }
        }
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    }

    /// Whether code built for this id may join a link for `link`: the processor is the same, and `link` states
    /// every feature that this id states.
    pub fn joins(&self, link: &TargetId) -> bool {
        self.processor == link.processor && self.features_allow(link)
    }

    /// Whether the two may not share a bundle, because one device would match both equally well.
    pub fn conflicts_with(&self, other: &TargetId) -> bool {
        if self.processor != other.processor {
            return false;
        }
        let state_same_features =
            self.sramecc.is_some() == other.sramecc.is_some() && self.xnack.is_some() == other.xnack.is_some();
        self == other || !state_same_features
    }

    /// The devices that this id names: one for each way to set the features that it leaves open.
    fn devices(&self) -> Vec<TargetId> {
        let mut devices = Vec::new();
        for sramecc in [Some(false), Some(true)] {
            for xnack in [Some(false), Some(true)] {
                let device = Self { processor: self.processor.clone(), sramecc, xnack };
                if self.features_allow(&device) {
                    devices.push(device);
                }
            }
        }
        devices
    }

    /// How well code for this id suits `device`; `None` if it does not run there.
    fn rank_on(&self, device: &TargetId) -> Option<Rank> {
        if !self.features_allow(device) {
            return None;
        }
        if self.processor == device.processor {
            return Some(Rank::Exact);
        }
        if self.processor == SPIRV {
            return Some(Rank::LastResort);
        }
        let (_, members) = GENERICS.iter().find(|(generic, _)| *generic == self.processor)?;
        if !members.contains(&device.processor.as_str()) {
            return None;
        }
        // The HSA loader accepts generic code on this device, but HIP is not known to look for it. So SPIR-V stays too.
        if device.processor == GFX1250_STRICT {
            return Some(Rank::LastResort);
        }
        Some(Rank::Generic)
    }

    /// Whether `other` has the same setting for each feature that this id states.
    fn features_allow(&self, other: &TargetId) -> bool {
        (self.sramecc.is_none() || self.sramecc == other.sramecc) && (self.xnack.is_none() || self.xnack == other.xnack)
    }
}

impl FromStr for TargetId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = || Error::Refused(format!("invalid target id '{text}'; write it like gfx90a:sramecc+:xnack-"));
        let mut parts = text.split(':');
        let processor = parts.next().unwrap_or_default();
        let is_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
        if processor.is_empty() || !processor.bytes().all(is_name) {
            return Err(invalid());
        }
        let mut id = Self { processor: processor.to_owned(), sramecc: None, xnack: None };
        for part in parts {
            let feature = match part {
                "sramecc+" | "sramecc-" => &mut id.sramecc,
                "xnack+" | "xnack-" => &mut id.xnack,
                _ => return Err(invalid()),
            };
            if feature.is_some() {
                return Err(invalid());
            }
            *feature = Some(part.ends_with('+'));
        }
        Ok(id)
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.processor)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(formatter, ":{name}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(text: &str) -> TargetId {
        text.parse().unwrap()
    }

    fn selected(name: &str, entries: &str) -> String {
        let entries: Vec<_> = entries.split(' ').map(id).collect();
        id(name).select(&entries).iter().map(|&index| entries[index].to_string()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn features_come_out_in_the_runtimes_order() {
        assert_eq!(id("gfx90a:xnack-:sramecc+").to_string(), "gfx90a:sramecc+:xnack-");
        for bad in ["", ":xnack+", "gfx90a:xnack", "gfx90a:xnack+:xnack-", "gfx90a:cumode+", "../gfx90a"] {
            assert!(bad.parse::<TargetId>().is_err(), "{bad}");
        }
    }

    #[test]
    fn an_open_feature_matches_either_setting() {
        assert_eq!(selected("gfx90a", "gfx908 gfx90a:xnack+ gfx90a:xnack-"), "gfx90a:xnack+ gfx90a:xnack-");
        assert_eq!(selected("gfx90a:xnack-", "gfx90a:xnack+ gfx90a:xnack-"), "gfx90a:xnack-");
        assert_eq!(selected("gfx90a:sramecc+:xnack-", "gfx90a"), "gfx90a");
        assert_eq!(selected("gfx90a:sramecc+", "gfx90a:sramecc-"), "");
    }

    #[test]
    fn a_generic_stays_only_where_a_device_needs_it() {
        assert_eq!(selected("gfx1100", "gfx11-generic gfx1100 amdgcnspirv"), "gfx1100");
        assert_eq!(selected("gfx1101", "gfx11-generic gfx1100 amdgcnspirv"), "gfx11-generic");
        assert_eq!(selected("gfx906", "gfx9-generic gfx906:xnack-"), "gfx9-generic gfx906:xnack-");
        assert_eq!(selected("gfx11-generic", "gfx11-generic gfx1100"), "gfx11-generic");
        assert_eq!(selected("gfx1154", "gfx11-generic gfx1153"), "gfx11-generic");
        assert_eq!(selected("gfx90a", "gfx9-generic"), "");
        assert_eq!(selected("gfx90a", "gfx9-generic amdgcnspirv"), "amdgcnspirv");
    }

    #[test]
    fn strict_gfx1250_is_a_processor_of_its_own() {
        assert_eq!(selected("gfx1250-strict", "gfx1250 gfx1250-strict gfx12-5-generic"), "gfx1250-strict");
        assert_eq!(selected("gfx1250", "gfx1250-strict gfx12-5-generic amdgcnspirv"), "gfx12-5-generic");
        assert_eq!(selected("gfx1250-strict", "gfx1250 gfx12-5-generic amdgcnspirv"), "gfx12-5-generic amdgcnspirv");
        assert!(!id("gfx1250").conflicts_with(&id("gfx1250-strict")));
    }

    #[test]
    fn one_bundle_states_a_feature_always_or_never() {
        assert!(id("gfx90a").conflicts_with(&id("gfx90a:xnack+")));
        assert!(id("gfx90a").conflicts_with(&id("gfx90a")));
        assert!(!id("gfx90a:xnack-").conflicts_with(&id("gfx90a:xnack+")));
        assert!(id("gfx90a").joins(&id("gfx90a:xnack+")));
        assert!(!id("gfx90a:xnack+").joins(&id("gfx90a")));
    }
}
