//! The tool's rules for entry ids: how it spells them, and which entry answers a request.

use offld_bundler::{EntryId, TargetId};

use crate::repack::device_code::Part;

const KINDS: [&str; 7] = ["host", "hip", "hipv4", "hcc", "openmp", "cuda", "sycl"];

/// Refuses a list of targets that clang's tool would refuse for its meaning.
pub(super) fn check(ids: &[String], is_bundling: bool) -> Result<(), String> {
    let parsed: Vec<_> = ids.iter().map(|id| EntryId::parse(id)).collect();
    for (index, (text, id)) in ids.iter().zip(&parsed).enumerate() {
        if !KINDS.contains(&id.kind) {
            return Err(format!("invalid target '{text}', unknown offloading kind '{}'", id.kind));
        }
        if id.architecture.is_empty() || text.contains(char::is_control) {
            return Err(format!("invalid target '{text}'; write it like hipv4-amdgcn-amd-amdhsa--gfx90a"));
        }
        if parsed[..index].contains(id) {
            return Err(format!("Duplicate targets are not allowed: {text}"));
        }
    }
    if !is_bundling {
        return Ok(());
    }
    match parsed.iter().filter(|id| id.is_host()).count() {
        0 if parsed.iter().all(EntryId::is_hip) => {}
        1 => {}
        hosts => return Err(format!("expecting exactly one host target but got {hosts}")),
    }
    refuse_conflicts(ids.iter().map(String::as_str))
}

/// Refuses two entries of one kind between which a runtime could not choose.
pub(super) fn refuse_conflicts<'i>(ids: impl Iterator<Item = &'i str>) -> Result<(), String> {
    let mut earlier: Vec<(&str, TargetId)> = Vec::new();
    for id in ids.map(EntryId::parse) {
        let Some(target) = id.target_id() else { continue };
        if let Some((_, other)) = earlier.iter().find(|(kind, other)| *kind == id.kind && other.conflicts_with(&target))
        {
            return Err(format!("Cannot bundle inputs with conflicting targets: '{other}' and '{target}'"));
        }
        earlier.push((id.kind, target));
    }
    Ok(())
}

/// The ids as they go into a bundle: in today's spelling, unless the caller is an old clang, whose own tool finds
/// an entry only by the very text that it was given. Finished code objects are always spelled as the runtime needs.
pub(super) fn to_write(ids: &[String]) -> Vec<String> {
    let is_old_spelling = |text: &String| {
        let id = EntryId::parse(text);
        text[..text.len() - id.target.len()].matches('-').count() < if id.target.is_empty() { 4 } else { 5 }
    };
    let is_old_caller = ids.iter().any(is_old_spelling);
    let spell = |text: &String| match EntryId::parse(text) {
        id if is_old_caller && id.kind != "hipv4" => text.clone(),
        EntryId { kind, architecture, vendor, system, environment, target } => {
            let environment = if environment.is_empty() && system != "amdhsa" { "unknown" } else { environment };
            let is_code_object = kind == "hipv4" && is_amdgpu(architecture) && !target.is_empty();
            let architecture = if is_code_object { "amdgcn" } else { architecture };
            format!("{kind}-{architecture}-{vendor}-{system}-{environment}-{target}")
        }
    };
    ids.iter().map(spell).collect()
}

/// Whether the entry `stored` may answer a request for `wanted`. With `mixes_kinds`, HIP and OpenMP are alike.
pub(super) fn suits(stored: &str, wanted: &str, mixes_kinds: bool) -> bool {
    let (stored, wanted) = (EntryId::parse(stored), EntryId::parse(wanted));
    let is_hip = |id: &EntryId<'_>| id.is_hip() || (mixes_kinds && id.kind == "openmp");
    let kinds_agree = stored.kind == wanted.kind || (is_hip(&stored) && is_hip(&wanted));
    // Clangs differ on the vendor and environment of one host, and a bundle has only one.
    let systems_agree = stored.is_host() || (stored.vendor, stored.system) == (wanted.vendor, wanted.system);
    let targets_agree = match (stored.target_id(), wanted.target_id()) {
        (Some(stored), Some(wanted)) => stored.joins(&wanted),
        _ => stored.target == wanted.target,
    };
    // The targets say which processor it is, however the two triples spell it.
    let architectures_agree = stored.architecture == wanted.architecture
        || (is_amdgpu(stored.architecture) && is_amdgpu(wanted.architecture) && !stored.target.is_empty());
    kinds_agree && architectures_agree && systems_agree && targets_agree
}

/// Newer compilers write `amdgpu`, and may add the processor's version, as in `amdgpu11.00`.
fn is_amdgpu(architecture: &str) -> bool {
    architecture == "amdgcn" || architecture.starts_with("amdgpu")
}

/// The entry for `wanted`: one for the very target and kind if there is one, else the first that suits.
pub(super) fn best_match<'p, 'a>(parts: &'p [Part<'a>], wanted: &str, mixes_kinds: bool) -> Option<&'p Part<'a>> {
    let distance = |part: &&Part<'_>| {
        let (stored, wanted) = (EntryId::parse(&part.id), EntryId::parse(wanted));
        (stored.target_id() != wanted.target_id(), stored.kind != wanted.kind)
    };
    parts.iter().filter(|part| suits(&part.id, wanted, mixes_kinds)).min_by_key(distance)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(ids: &str) -> String {
        to_write(&ids.split(',').map(String::from).collect::<Vec<_>>()).join(",")
    }

    #[test]
    fn ids_are_spelled_as_the_callers_own_tool_would() {
        let clang_22 = "host-x86_64-pc-linux-gnu,hip-amdgcn-amd-amdhsa-unknown-gfx90a:xnack-";
        assert_eq!(written(clang_22), "host-x86_64-pc-linux-gnu-,hip-amdgcn-amd-amdhsa--gfx90a:xnack-");
        for clang_15 in [
            "hip-amdgcn-amd-amdhsa-gfx90a,host-x86_64-pc-linux-gnu",
            "host-x86_64-unknown-linux,hipv4-amdgcn-amd-amdhsa--gfx90a",
        ] {
            assert_eq!(written(clang_15), clang_15);
        }
        assert_eq!(written("hipv4-amdgcn-amd-amdhsa-gfx9-generic"), "hipv4-amdgcn-amd-amdhsa--gfx9-generic");
    }

    #[test]
    fn an_entry_suits_a_request_that_states_all_its_features() {
        let id = |kind: &str, target: &str| format!("{kind}-amdgcn-amd-amdhsa--{target}");
        assert!(suits(&id("hipv4", "gfx90a"), &id("hip", "gfx90a:xnack+"), false));
        assert!(!suits(&id("hip", "gfx90a:xnack+"), &id("hip", "gfx90a"), false));
        assert!(!suits(&id("openmp", "gfx90a"), &id("hip", "gfx90a"), false));
        assert!(suits(&id("openmp", "gfx90a"), &id("hip", "gfx90a"), true));
    }
}
