//! What the finished bundles of a file would take under each of the options that shrink them.
//!
//! Sizes of plain bundles are worked out. Sizes after compression are measured too, for a small file. For a large
//! one they are estimated from slices of a few bundles, which are drawn with chances in proportion to their size.

use std::borrow::Cow;
use std::collections::BTreeSet;

use offld_bundler::{Compression, EntryId, NewEntry, PAGE_ALIGNMENT, Pieces, TargetId, total_size, write_bundle};

use super::payload::{self, Class};
use super::report::Saving;
use crate::device_code::{Form, Group, Part};
use crate::elf::strip;

/// Up to this many bytes, all bundles are compressed in full.
const EXACT_SIZE: u64 = 96 << 20;
const DRAWS: u64 = 16;
/// The most that is compressed of one drawn bundle.
const SAMPLE_SIZE: u64 = 6 << 20;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Which bundles are compressed to measure them.
pub(super) struct Plan {
    /// For each group, how many bundles of its size it stands for. `None` if all are measured.
    weights: Option<Vec<f64>>,
}

impl Plan {
    pub fn new(groups: &[Group<'_>]) -> Self {
        let size = |group: &Group<'_>| if matches!(group.form, Form::Bundle(_)) { group.sizes().1 } else { 0 };
        let total: u64 = groups.iter().map(size).sum();
        let step = total.div_ceil(DRAWS).max(1);
        let mut end = step / 2;
        let weight = |group| {
            let start = end;
            end += size(group);
            ((end / step - start / step) * step) as f64 / size(group).max(1) as f64
        };
        Self { weights: (total > EXACT_SIZE).then(|| groups.iter().map(weight).collect()) }
    }
}

/// The sizes that one bundle could have.
pub(super) struct Measurement {
    size: u64,
    is_compressed: bool,
    plain: u64,
    plain_stripped: u64,
    /// These two are weighted: only their sums over all bundles mean anything.
    compressed: u64,
    compressed_stripped: u64,
    /// Each entry's id, size, and target if `--offload-arch` can drop it.
    entries: Vec<(String, u64, Option<TargetId>)>,
}

/// Measures the group with this index, if it is a finished bundle.
pub(super) fn measure(group: &Group<'_>, index: usize, parts: &[Part<'_>], plan: &Plan) -> Result<Option<Measurement>> {
    let Form::Bundle(stored) = &group.form else { return Ok(None) };
    let whole = write_bundle(parts.iter().map(|part| NewEntry::new(id_of(part), part.bytes)).collect(), PAGE_ALIGNMENT);
    let stripped = write_bundle(parts.iter().map(stripped_entry).collect::<Result<_>>()?, PAGE_ALIGNMENT);
    let (plain, plain_stripped) = (total_size(&whole), total_size(&stripped));
    let compressed_size = |bundle: &Pieces<'_>, keeps_debug| match plan.weights.as_ref().map(|all| all[index]) {
        None => compressed_size(bundle),
        Some(0.0) => Ok(0),
        Some(weight) => Ok((weight * estimate_ratio(parts, keeps_debug)? * total_size(bundle) as f64) as u64),
    };
    let compressed = compressed_size(&whole, true)?;
    let compressed_stripped = if plain_stripped == plain { compressed } else { compressed_size(&stripped, false)? };
    let target = |part: &Part<'_>| Some(EntryId::parse(&part.id)).filter(EntryId::is_hip)?.target_id();
    Ok(Some(Measurement {
        size: stored.bytes.len() as u64,
        is_compressed: stored.header.is_some(),
        plain,
        plain_stripped,
        compressed,
        compressed_stripped,
        entries: parts.iter().map(|part| (part.id.clone(), part.bytes.len() as u64, target(part))).collect(),
    }))
}

/// The id that a link would compress. That of a plain bundle is no longer, so the padding hides the difference.
fn id_of(part: &Part<'_>) -> String {
    EntryId::for_compressed_bundle(&part.id)
}

fn stripped_entry<'a>(part: &Part<'a>) -> Result<NewEntry<'a>> {
    let stripped = if strip::is_code_object(part.bytes) { strip::strip_debug(part.bytes)? } else { None };
    Ok(NewEntry { id: id_of(part), pieces: stripped.unwrap_or_else(|| vec![part.bytes.into()]) })
}

fn compressed_size(pieces: &[Cow<'_, [u8]>]) -> Result<u64> {
    Ok(offld_bundler::compress(pieces, &Compression::default())?.len() as u64)
}

/// Compresses the middle of every section. Those of different targets resemble each other as the wholes do.
fn estimate_ratio(parts: &[Part<'_>], keeps_debug: bool) -> Result<f64> {
    let mut sections =
        parts.iter().map(|part| payload::classify(part.bytes)).collect::<object::Result<Vec<_>>>()?.concat();
    sections.retain(|&(class, _)| keeps_debug || class != Class::Debug);
    let share = (SAMPLE_SIZE as f64 / sections.iter().map(|(_, bytes)| bytes.len() as f64).sum::<f64>()).min(1.0);
    let middle = |&(_, bytes): &(_, &'_ [u8])| {
        let length = (bytes.len() as f64 * share) as usize;
        (bytes.len() - length) / 2..(bytes.len() + length) / 2
    };
    let sample: Pieces<'_> = sections.iter().map(|section| section.1[middle(section)].into()).collect();
    Ok(compressed_size(&sample)? as f64 / total_size(&sample).max(1) as f64)
}

/// The options that would save anything, each with the size of the bundles under it.
pub(super) fn list(bundles: &[Measurement], plan: &Plan) -> Vec<Saving> {
    let sum = |size: &dyn Fn(&Measurement) -> u64| bundles.iter().map(size).sum::<u64>();
    let present = sum(&|it| it.size);
    let saving = |options: &str, size: u64, estimate| {
        (size < present).then(|| Saving { options: options.to_owned(), size, saved: present - size, estimate })
    };
    let any_compressed = bundles.iter().any(|it| it.is_compressed);
    let any_plain = bundles.iter().any(|it| !it.is_compressed);
    let any_debug = bundles.iter().any(|it| it.plain_stripped < it.plain);
    let is_sampled = plan.weights.is_some();

    let mut savings = Vec::new();
    if any_plain {
        savings.extend(saving("--offload-compress", sum(&|it| it.compressed), is_sampled));
    }
    if any_debug {
        let stripped = |it: &Measurement| if it.is_compressed { it.compressed_stripped } else { it.plain_stripped };
        savings.extend(saving("--offload-strip-debug", sum(&stripped), is_sampled && any_compressed));
    }
    if any_plain && any_debug {
        let size = sum(&|it| it.compressed_stripped);
        savings.extend(saving("--offload-compress --offload-strip-debug", size, is_sampled));
    }
    for target in selectable_targets(bundles) {
        let size: Option<u64> = bundles.iter().map(|bundle| bundle.size_for(target)).sum();
        savings.extend(size.and_then(|size| saving(&format!("--offload-arch={target}"), size, any_compressed)));
    }
    savings
}

fn selectable_targets(bundles: &[Measurement]) -> Vec<&TargetId> {
    /// More than all of AMD's processors. Each target costs a pass over all entries.
    const MAX_TARGETS: usize = 128;
    let targets = bundles.iter().flat_map(|bundle| &bundle.entries).filter_map(|(_, _, target)| target.as_ref());
    let ordered: BTreeSet<_> = targets.map(|target| (target.processor.len(), target)).collect();
    ordered.into_iter().map(|(_, target)| target).take(MAX_TARGETS).collect()
}

impl Measurement {
    /// The size under `--offload-arch=name`; `None` if the link would be refused.
    fn size_for(&self, name: &TargetId) -> Option<u64> {
        let targets: Vec<_> = self.entries.iter().filter_map(|(_, _, target)| target.clone()).collect();
        let kept: BTreeSet<_> = name.select(&targets).into_iter().map(|index| &targets[index]).collect();
        if kept.is_empty() && !targets.is_empty() {
            return None;
        }
        if targets.iter().all(|target| kept.contains(target)) {
            return Some(self.size);
        }
        let entries = self.entries.iter().filter(|(_, _, target)| target.as_ref().is_none_or(|it| kept.contains(it)));
        let table = write_bundle(entries.clone().map(|(id, _, _)| NewEntry::new(id, Vec::new())).collect(), 1);
        let plain = entries.fold(total_size(&table), |end, (_, size, _)| end.next_multiple_of(PAGE_ALIGNMENT) + size);
        // Targets share much once compressed, so one of many keeps more than its share: about the power 3/4 of it.
        let compressed = self.size as f64 * (plain as f64 / self.plain as f64).powf(0.75);
        Some(if self.is_compressed { compressed as u64 } else { plain })
    }
}
