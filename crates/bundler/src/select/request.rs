//! Which entries of a bundle answer a request for an id, by the rules of `clang-offload-bundler`.

use super::entry_id::EntryId;

/// An id that is asked of a bundle.
#[derive(Clone, Copy, Debug)]
pub struct EntryRequest<'a> {
    wanted: EntryId<'a>,
    hip_openmp_compatible: bool,
}

impl<'a> EntryRequest<'a> {
    /// With `hip_openmp_compatible`, HIP and OpenMP entries answer for each other.
    pub fn new(id: &'a str, hip_openmp_compatible: bool) -> Self {
        Self { wanted: EntryId::parse(id), hip_openmp_compatible }
    }

    /// Whether the entry with this id suits the request.
    pub fn accepts(&self, id: &str) -> bool {
        let stored = EntryId::parse(id);
        let wanted = &self.wanted;
        let kinds_agree = stored.kind == wanted.kind || (self.counts_as_hip(&stored) && self.counts_as_hip(wanted));
        // Clangs differ on the vendor and environment of one host, and a bundle has only one.
        let systems_agree = stored.is_host() || (stored.vendor == wanted.vendor && stored.system == wanted.system);
        let targets_agree = match (stored.target_id(), wanted.target_id()) {
            (Some(stored), Some(wanted)) => stored.joins(&wanted),
            _ => stored.target == wanted.target,
        };
        // The targets say which processor it is, however the two triples spell it.
        let architectures_agree = stored.architecture == wanted.architecture
            || (stored.is_amdgpu() && wanted.is_amdgpu() && !stored.target.is_empty());
        kinds_agree && architectures_agree && systems_agree && targets_agree
    }

    /// The index among `ids` of the entry for the very target and kind if there is one, else of the first that suits.
    pub fn best_match<'i>(&self, ids: impl IntoIterator<Item = &'i str>) -> Option<usize> {
        let suitable = ids.into_iter().enumerate().filter(|(_, id)| self.accepts(id));
        let (index, _) = suitable.min_by_key(|(_, id)| {
            let stored = EntryId::parse(id);
            let is_other_target = stored.target_id() != self.wanted.target_id();
            let is_other_kind = stored.kind != self.wanted.kind;
            (is_other_target, is_other_kind)
        })?;
        Some(index)
    }

    fn counts_as_hip(&self, id: &EntryId<'_>) -> bool {
        id.is_hip() || (self.hip_openmp_compatible && id.kind == "openmp")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(kind: &str, target: &str) -> String {
        format!("{kind}-amdgcn-amd-amdhsa--{target}")
    }

    #[test]
    fn an_entry_suits_a_request_that_states_all_its_features() {
        assert!(EntryRequest::new(&id("hip", "gfx90a:xnack+"), false).accepts(&id("hipv4", "gfx90a")));
        assert!(!EntryRequest::new(&id("hip", "gfx90a"), false).accepts(&id("hip", "gfx90a:xnack+")));
        assert!(!EntryRequest::new(&id("hip", "gfx90a"), false).accepts(&id("openmp", "gfx90a")));
        assert!(EntryRequest::new(&id("hip", "gfx90a"), true).accepts(&id("openmp", "gfx90a")));
    }

    #[test]
    fn the_very_target_beats_the_very_kind() {
        let ids = [id("hip", "gfx900"), id("hip", "gfx90a"), id("hipv4", "gfx90a:xnack+")];
        let best = |target| EntryRequest::new(&id("hip", target), false).best_match(ids.iter().map(String::as_str));
        assert_eq!(best("gfx90a:xnack+"), Some(2));
        assert_eq!(best("gfx90a:xnack-"), Some(1));
        assert_eq!(best("gfx1100"), None);
    }
}
