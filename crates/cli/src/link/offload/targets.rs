//! Decides which targets a host link builds, and which device code goes into each.

use std::collections::BTreeSet;
use std::ffi::OsString;

use offld_bundler::{OffloadKind, TargetId};
use offld_linker::{DiagnosticKind, Diagnostics, Input, Result, TypedDiagnostics};

use super::deferred::TargetLine;
use super::device_libraries;
use super::discover::{FatObject, Unlinked};
use super::images::HOST_DEVICE;
use crate::repack::Repacker;

/// How many inputs an error names for one cause.
const NAMED_INPUTS: usize = 5;

/// One device link, before its inputs are gathered.
struct ChosenTarget {
    target: TargetId,
    kinds: Vec<OffloadKind>,
    words: Vec<OsString>,
}

/// The inputs of one device link.
pub(super) struct TargetInputs<'a> {
    pub target: TargetId,
    /// The runtimes that get its result: HIP's, OpenMP's or both.
    pub kinds: Vec<OffloadKind>,
    /// The command line that clang's old driver gave this link, or nothing.
    pub words: Vec<OsString>,
    /// The device code in the host's inputs.
    pub inputs: Vec<Input<'a>>,
    /// Lines about the inputs that lack this target, for an error about an undefined symbol.
    lacking: String,
}

impl TargetInputs<'_> {
    /// Whether clang's old driver wrote the command line of this link.
    pub fn has_clangs_line(&self) -> bool {
        !self.words.is_empty()
    }

    pub fn is_host_device(&self) -> bool {
        self.target.processor == HOST_DEVICE
    }

    /// Says in each message of this device link which target it is about, and why a symbol may be missing.
    pub fn qualify(&self, mut diagnostics: TypedDiagnostics, is_partial: bool) -> Diagnostics {
        let target = self.target.to_string();
        for (kind, diagnostic) in diagnostics.iter_mut() {
            let message = &mut diagnostic.message;
            // A headline that names the target, as in a file's name, need not be told again.
            if !message.lines().next().is_some_and(|headline| headline.contains(&target)) {
                *message += &format!("\n>>> in the device code for {target}");
            }
            if let DiagnosticKind::UndefinedSymbol { name } = kind {
                let remedy = if self.is_host_device() {
                    device_libraries::remedy_on_host_device(name)
                } else {
                    device_libraries::remedy_for(name)
                };
                if let Some(remedy) = remedy {
                    *message += &format!("\n{remedy}");
                }
                *message += &self.lacking;
                if is_partial {
                    *message += "\n>>> -r finishes the device link, so give it all the device code";
                }
            }
        }
        diagnostics.into()
    }
}

/// The device links of a host link: HIP's, then those that only OpenMP needs, and last the host as a device. Where
/// HIP and OpenMP have code for one target, they share one link, as each may call the other's functions.
pub(super) fn assign<'a>(
    unlinked: &Unlinked<'a>,
    preferred: &[String],
    repacker: &Repacker<'_>,
    warnings: &mut Diagnostics,
) -> Result<Vec<TargetInputs<'a>>> {
    let (openmp, hip): (Vec<_>, Vec<_>) =
        unlinked.fat_objects.iter().cloned().partition(|object| object.holds(OffloadKind::OpenMp));
    let preferred: Vec<TargetId> = preferred.iter().filter_map(|name| name.parse().ok()).collect();
    let mut links = Vec::new();
    if let Some(hand_over) = &unlinked.hand_over {
        links = choose_deferred(&hand_over.lines, &hip, warnings)?;
        if unlinked.has_bundle() {
            let offered: Vec<_> = links.iter().map(|link| link.target.clone()).collect();
            let kept = repacker.select(&offered)?;
            links.retain(|link| kept.iter().any(|&index| offered[index] == link.target));
        }
    } else {
        let targets = choose(offer(&hip, &preferred)?, &hip, Some(repacker))?;
        links.extend(targets.into_iter().map(|target| ChosenTarget::new(target, OffloadKind::Hip)));
    }
    if unlinked.has_openmp {
        for target in choose_for_openmp(&openmp, preferred, repacker)? {
            match links.iter_mut().find(|link| link.target == target) {
                Some(link) => link.kinds.push(OffloadKind::OpenMp),
                None => links.push(ChosenTarget::new(target, OffloadKind::OpenMp)),
            }
        }
    }
    links.sort_by_key(|link| link.target.processor == HOST_DEVICE);
    Ok(links.into_iter().map(|link| gather(link, &unlinked.fat_objects)).collect())
}

/// The device links that clang deferred, with no host link.
pub(super) fn assign_deferred<'a>(lines: &[TargetLine], warnings: &mut Diagnostics) -> Result<Vec<TargetInputs<'a>>> {
    Ok(choose_deferred(lines, &[], warnings)?.into_iter().map(|link| gather(link, &[])).collect())
}

impl ChosenTarget {
    fn new(target: TargetId, kind: OffloadKind) -> Self {
        Self { target, kinds: vec![kind], words: Vec::new() }
    }
}

/// The targets that the inputs of one kind ask for.
///
/// A static library is often built for more targets than its user, so archive members choose the targets only if no
/// plain object has kernels. `preferred` then narrows them, if it names any of them.
fn offer(fat_objects: &[FatObject<'_>], preferred: &[TargetId]) -> Result<Vec<TargetId>> {
    let registering = || fat_objects.iter().filter(|object| object.registers);
    let mut offered = targets_of(registering().filter(|object| object.input.name.member.is_none()))?;
    if offered.is_empty() {
        offered = targets_of(registering())?;
        let chosen: BTreeSet<_> = preferred.iter().flat_map(|name| name.select(&offered)).collect();
        if !chosen.is_empty() {
            offered = chosen.into_iter().map(|index| offered[index].clone()).collect();
        }
    }
    Ok(offered)
}

/// Every object that is compiled for OpenMP offload names its targets, whether or not it has target regions.
fn choose_for_openmp(
    fat_objects: &[FatObject<'_>],
    mut preferred: Vec<TargetId>,
    repacker: &Repacker<'_>,
) -> Result<Vec<TargetId>> {
    let loaded = || fat_objects.iter().filter(|object| !object.input.flags.lazy);
    let of_plain_objects = targets_of(loaded().filter(|object| object.input.name.member.is_none()))?;
    preferred.extend_from_slice(&of_plain_objects);
    let mut offered = offer(fat_objects, &preferred)?;
    if offered.is_empty() {
        offered = if of_plain_objects.is_empty() { targets_of(loaded())? } else { of_plain_objects };
    }
    if offered.is_empty()
        && let Some(object) = loaded().next()
    {
        return Err(Diagnostics::error(format!(
            "{}: its OpenMP device code names no processor\n>>> compile it with --offload-arch=TARGET",
            object.input.name
        )));
    }
    // `--offload-arch` is often given to a whole build, and has nothing to choose from in a program without GPU code.
    let has_gpu = offered.iter().any(|target| target.processor != HOST_DEVICE);
    choose(offered, fat_objects, if has_gpu { Some(repacker) } else { None })
}

/// Those of the `offered` targets that `repacker` keeps, in order. Each must have all the kernels.
fn choose(
    mut offered: Vec<TargetId>,
    fat_objects: &[FatObject<'_>],
    repacker: Option<&Repacker<'_>>,
) -> Result<Vec<TargetId>> {
    if let Some(repacker) = repacker {
        offered = repacker.select(&offered)?.into_iter().map(|index| offered[index].clone()).collect();
    }
    // A member that states a feature narrows the link that it joins.
    let mut stated = targets_of(fat_objects.iter().filter(|object| object.registers))?;
    stated.retain(|other| offered.iter().any(|target| target.joins(other)));
    let targets = merge(offered.into_iter().chain(stated).collect());

    let mut errors = Diagnostics::default();
    for target in &targets {
        check(target, &targets, fat_objects, &mut errors);
    }
    errors.check()?;
    Ok(targets)
}

/// The device links that clang deferred, in its order, with the code in the host's inputs that clang did not see.
///
/// LLVM's tools accept an input that lacks a target, so here that is only a warning. One that lacks every target
/// brings its own.
fn choose_deferred(
    lines: &[TargetLine],
    fat_objects: &[FatObject<'_>],
    warnings: &mut Diagnostics,
) -> Result<Vec<ChosenTarget>> {
    let mut links = Vec::new();
    for line in lines {
        let target: TargetId = line.target.parse().map_err(|error| Diagnostics::error(format!("{error}")))?;
        if let Some(message) = missing_kernels(&target, fat_objects) {
            warnings.add_warning(message);
        }
        links.push(ChosenTarget { target, kinds: vec![OffloadKind::Hip], words: line.words.clone() });
    }
    let is_served = |object: &FatObject<'_>| links.iter().any(|link| has_code_for(object, &link.target));
    let unserved = targets_of(fat_objects.iter().filter(|object| object.registers && !is_served(object)))?;
    for target in unserved {
        if !is_spirv(&target) && !links.iter().any(|link| link.target.conflicts_with(&target)) {
            links.push(ChosenTarget::new(target, OffloadKind::Hip));
        }
    }
    Ok(links)
}

fn targets_of<'c, 'a: 'c>(fat_objects: impl Iterator<Item = &'c FatObject<'a>>) -> Result<Vec<TargetId>> {
    let mut targets = BTreeSet::new();
    for object in fat_objects {
        for image in object.images.iter().filter(|image| !image.suits_every_gpu()) {
            let refused = |error| Diagnostics::error(format!("{}: {error}", object.input.name));
            targets.insert(image.target.parse().map_err(refused)?);
        }
    }
    Ok(merge(targets))
}

/// Unites the ids that one device would match: `gfx90a` and `gfx90a:xnack+` make one link, for `gfx90a:xnack+`.
fn merge(mut targets: BTreeSet<TargetId>) -> Vec<TargetId> {
    let unite = |one: &TargetId, other: &TargetId| {
        let both = TargetId {
            processor: one.processor.clone(),
            sramecc: one.sramecc.or(other.sramecc),
            xnack: one.xnack.or(other.xnack),
        };
        if other.joins(&both) { Some(both) } else { None }
    };
    let unions: Vec<_> = targets.iter().flat_map(|one| targets.iter().filter_map(|other| unite(one, other))).collect();
    targets.extend(unions);
    let is_narrowest = |one: &&TargetId| !targets.iter().any(|other| other != *one && one.joins(other));
    targets.iter().filter(is_narrowest).cloned().collect()
}

/// Code of another kind than the link is for counts as a library.
fn gather<'a>(link: ChosenTarget, fat_objects: &[FatObject<'a>]) -> TargetInputs<'a> {
    let ChosenTarget { target, kinds, words } = link;
    let is_wanted = |object: &&FatObject<'_>| kinds.iter().any(|kind| object.holds(*kind));
    let mut inputs = Vec::new();
    for object in fat_objects {
        for image in object.images.iter().filter(|image| image.joins(&target)) {
            let mut input = object.input.with_bytes(image.bytes);
            input.flags.lazy |= !is_wanted(&object);
            inputs.push(input);
        }
    }
    // LLVM 19's device runtime is among the host's inputs, and is not the user's to compile.
    let may_define = |object: &&FatObject<'_>| is_wanted(object) && !device_libraries::is_runtime(&object.input);
    let mut lacking = describe_lacking(&target, fat_objects.iter().filter(may_define));
    if !lacking.is_empty() {
        lacking += &format!("\n>>> if the definition is there, compile it with {} too", compiler_option(&target));
    }
    TargetInputs { target, kinds, words, inputs, lacking }
}

/// Refuses a target that cannot be linked, or on which some kernels would be missing. `all` are the link's targets.
fn check(target: &TargetId, all: &[TargetId], fat_objects: &[FatObject<'_>], errors: &mut Diagnostics) {
    let message = if is_spirv(target) {
        let holder = fat_objects.iter().find(|object| has_code_for(object, target));
        let name = holder.map(|object| object.input.name.to_string()).unwrap_or_default();
        format!(
            "{name}: holds unlinked SPIR-V ({target}), which offld does not link\n\
             >>> let clang's own tools link it, with --hip-link"
        )
    } else if let Some(message) = missing_kernels(target, fat_objects) {
        message
    } else {
        return;
    };
    let is_common = |target: &&TargetId| !is_spirv(target) && missing_kernels(target, fat_objects).is_none();
    let common: Vec<_> = all.iter().filter(is_common).map(TargetId::to_string).collect();
    if common.is_empty() {
        errors.add_error(message);
    } else {
        errors.add_error(format!("{message}, or link with -Wl,{}", keep_only(&common)));
    }
}

/// The message about inputs that have kernels but lack `target`, if there are any.
fn missing_kernels(target: &TargetId, fat_objects: &[FatObject<'_>]) -> Option<String> {
    let lacking = describe_lacking(target, fat_objects.iter().filter(|object| object.registers));
    if lacking.is_empty() {
        return None;
    }
    Some(format!(
        "some inputs lack the target {target}, so their kernels could not run on it{lacking}\n\
         >>> compile them with {} too",
        compiler_option(target)
    ))
}

/// A line for each of the first few fat objects that lack `target`.
fn describe_lacking<'c, 'a: 'c>(target: &TargetId, fat_objects: impl Iterator<Item = &'c FatObject<'a>>) -> String {
    let describe = |object: &FatObject<'_>| {
        let has: BTreeSet<_> = object.images.iter().map(|image| image.target).collect();
        format!("\n>>> {} has no code for {target}, only for {}", object.input.name, Vec::from_iter(has).join(", "))
    };
    fat_objects.filter(|object| !has_code_for(object, target)).take(NAMED_INPUTS).map(describe).collect()
}

/// What makes clang compile for `target`.
fn compiler_option(target: &TargetId) -> String {
    if target.processor == HOST_DEVICE {
        return "-fopenmp-targets=x86_64-pc-linux-gnu".to_owned();
    }
    format!("--offload-arch={target}")
}

fn has_code_for(object: &FatObject<'_>, target: &TargetId) -> bool {
    object.images.iter().any(|image| image.joins(target))
}

fn is_spirv(target: &TargetId) -> bool {
    target.processor.contains("spirv")
}

/// One option for each target, as `-Wl` would split a list at its commas.
fn keep_only(targets: &[String]) -> String {
    targets.iter().map(|target| format!("--offload-arch={target}")).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(targets: &str) -> String {
        let merged = merge(targets.split(' ').map(|text| text.parse().unwrap()).collect());
        merged.iter().map(TargetId::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn targets_that_one_device_would_match_become_one() {
        assert_eq!(merged("gfx90a gfx90a:xnack+ gfx900"), "gfx900 gfx90a:xnack+");
        assert_eq!(merged("gfx90a gfx90a:xnack+ gfx90a:xnack-"), "gfx90a:xnack- gfx90a:xnack+");
        assert_eq!(merged("gfx90a:sramecc+ gfx90a:xnack-"), "gfx90a:sramecc+:xnack-");
    }
}
