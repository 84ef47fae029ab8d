//! The tool's rules for entry ids: which it refuses, and how it spells them.

use offld_bundler::{EntryId, TargetId};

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
        for (kind, other) in &earlier {
            if *kind == id.kind && other.conflicts_with(&target) {
                return Err(format!("Cannot bundle inputs with conflicting targets: '{other}' and '{target}'"));
            }
        }
        earlier.push((id.kind, target));
    }
    Ok(())
}

/// The ids as they go into a bundle: in today's spelling, unless the caller is an old clang, whose own tool finds
/// an entry only by the very text that it was given. Finished code objects are always spelled as the runtime needs.
pub(super) fn to_write(ids: &[String]) -> Vec<String> {
    let is_old_caller = ids.iter().any(|text| is_old_spelling(text));
    let mut written = Vec::new();
    for text in ids {
        let id = EntryId::parse(text);
        if is_old_caller && id.kind != "hipv4" {
            written.push(text.clone());
        } else {
            written.push(current_spelling(&id));
        }
    }
    written
}

/// Old clangs leave the environment out.
fn is_old_spelling(text: &str) -> bool {
    let target = EntryId::parse(text).target;
    let dashes = text[..text.len() - target.len()].matches('-').count();
    if target.is_empty() { dashes < 4 } else { dashes < 5 }
}

fn current_spelling(id: &EntryId<'_>) -> String {
    let EntryId { kind, mut architecture, vendor, system, mut environment, target } = *id;
    if environment.is_empty() && system != "amdhsa" {
        environment = "unknown";
    }
    if kind == "hipv4" && id.is_amdgpu() && !target.is_empty() {
        architecture = "amdgcn";
    }
    format!("{kind}-{architecture}-{vendor}-{system}-{environment}-{target}")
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
}
