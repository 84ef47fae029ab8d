//! Decides which targets a host link builds, and which device code goes into each.

use std::collections::BTreeSet;

use offld_bundler::TargetId;
use offld_linker::{Diagnostic, Diagnostics, Input, Result};

use super::discover::Carrier;
use crate::repack::Repacker;

/// How many inputs an error names for one cause.
const NAMED_INPUTS: usize = 5;

/// The inputs of one device link.
pub(super) struct TargetInputs<'a> {
    pub target: TargetId,
    pub inputs: Vec<Input<'a>>,
    /// Lines about the inputs that lack this target, for an error about an undefined symbol.
    lacking: String,
}

impl TargetInputs<'_> {
    /// Says in each message of this device link which target it is about, and why a symbol may be missing.
    pub fn qualify(&self, mut diagnostics: Diagnostics, is_partial: bool) -> Diagnostics {
        for Diagnostic { message, .. } in &mut diagnostics.0 {
            if !message.lines().next().is_some_and(|first| first.contains(&self.target.to_string())) {
                *message += &format!("\n>>> in the device code for {}", self.target);
            }
            if message.starts_with("undefined") {
                *message += &self.lacking;
                message
                    .extend(is_partial.then_some("\n>>> -r finishes the device link, so give it all the device code"));
            }
        }
        diagnostics
    }
}

/// The device links, in the order of their targets.
///
/// A static library is often built for more targets than its user, so archive members choose the targets only if no
/// plain object has kernels. `preferred` then narrows them, if it names any of them.
pub(super) fn assign<'a>(
    carriers: &[Carrier<'a>],
    preferred: &[String],
    repacker: &Repacker<'_>,
) -> Result<Vec<TargetInputs<'a>>> {
    let registering = || carriers.iter().filter(|carrier| carrier.registers);
    let mut offered = targets_of(registering().filter(|carrier| carrier.input.name.member.is_none()))?;
    if offered.is_empty() {
        offered = targets_of(registering())?;
        let preferred: Vec<TargetId> = preferred.iter().filter_map(|name| name.parse().ok()).collect();
        let chosen: BTreeSet<_> = preferred.iter().flat_map(|name| name.select(&offered)).collect();
        if !chosen.is_empty() {
            offered = chosen.into_iter().map(|index| offered[index].clone()).collect();
        }
    }
    let kept: Vec<_> = repacker.select(&offered)?.into_iter().map(|index| offered[index].clone()).collect();
    // A member that states a feature narrows the link that it joins.
    let stated = targets_of(registering())?.into_iter().filter(|other| kept.iter().any(|it| it.joins(other)));
    let targets = merge(kept.iter().cloned().chain(stated).collect());

    let mut errors = Diagnostics::default();
    let links = targets.iter().map(|target| gather(target, &targets, carriers, &mut errors)).collect();
    errors.check().map(|()| links)
}

fn targets_of<'c, 'a: 'c>(carriers: impl Iterator<Item = &'c Carrier<'a>>) -> Result<Vec<TargetId>> {
    let mut targets = BTreeSet::new();
    for carrier in carriers {
        for image in &carrier.images {
            let refused = |error| Diagnostics::error(format!("{}: {error}", carrier.input.name));
            targets.insert(image.target.parse().map_err(refused)?);
        }
    }
    Ok(merge(targets))
}

/// Unites the ids that one device would match: `gfx90a` and `gfx90a:xnack+` make one link, for `gfx90a:xnack+`.
fn merge(mut targets: BTreeSet<TargetId>) -> Vec<TargetId> {
    let unite = |one: &TargetId, other: &TargetId| {
        let (sramecc, xnack) = (one.sramecc.or(other.sramecc), one.xnack.or(other.xnack));
        Some(TargetId { processor: one.processor.clone(), sramecc, xnack }).filter(|both| other.joins(both))
    };
    let unions: Vec<_> = targets.iter().flat_map(|one| targets.iter().filter_map(|other| unite(one, other))).collect();
    targets.extend(unions);
    let is_narrowest = |one: &&TargetId| !targets.iter().any(|other| other != *one && one.joins(other));
    targets.iter().filter(is_narrowest).cloned().collect()
}

fn gather<'a>(
    target: &TargetId,
    all: &[TargetId],
    carriers: &[Carrier<'a>],
    errors: &mut Diagnostics,
) -> TargetInputs<'a> {
    let mut inputs = Vec::new();
    let mut lacking = Vec::new();
    for carrier in carriers {
        let before = inputs.len();
        inputs.extend(code_for(carrier, target).map(|bytes| carrier.input.with_bytes(bytes)));
        if inputs.len() == before {
            lacking.push(carrier);
        }
    }
    let describe = |carrier: &&Carrier<'_>| {
        let has: BTreeSet<_> = carrier.images.iter().map(|image| image.target).collect();
        format!("\n>>> {} has no code for {target}, only for {}", carrier.input.name, Vec::from_iter(has).join(", "))
    };
    let with_kernels: String = lacking.iter().filter(|it| it.registers).take(NAMED_INPUTS).map(describe).collect();
    let is_common = |target: &&TargetId| {
        let is_served = |carrier: &Carrier<'_>| !carrier.registers || code_for(carrier, target).next().is_some();
        !is_spirv(target) && carriers.iter().all(is_served)
    };
    let common: Vec<_> = all.iter().filter(is_common).map(TargetId::to_string).collect();
    let alternative =
        if common.is_empty() { String::new() } else { format!(", or link with -Wl,{}", keep_only(&common)) };
    if is_spirv(target) {
        let name = inputs.first().map(|input| input.name.to_string()).unwrap_or_default();
        errors.add_error(format!(
            "{name}: holds unlinked SPIR-V ({target}), which offld does not link\n\
             >>> let clang's own tools link it, with --hip-link{alternative}"
        ));
    } else if !with_kernels.is_empty() {
        errors.add_error(format!(
            "some inputs lack the target {target}, so their kernels could not run on it{with_kernels}\n\
             >>> compile them with --offload-arch={target} too{alternative}"
        ));
    }
    let mut lacking: String = lacking.iter().take(NAMED_INPUTS).map(describe).collect();
    if !lacking.is_empty() {
        lacking += &format!("\n>>> if the definition is there, compile it with --offload-arch={target} too");
    }
    TargetInputs { target: target.clone(), inputs, lacking }
}

fn code_for<'a>(carrier: &Carrier<'a>, target: &TargetId) -> impl Iterator<Item = &'a [u8]> {
    let joins = |text: &str| text.parse::<TargetId>().is_ok_and(|id| id.joins(target));
    carrier.images.iter().filter(move |image| joins(image.target)).map(|image| image.bytes)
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
