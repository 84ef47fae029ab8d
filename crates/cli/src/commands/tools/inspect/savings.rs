//! What the finished bundles of a file would take under each of the options that shrink them.
//!
//! Sizes of plain bundles are worked out. Sizes after compression are measured too, for a small file. For a large
//! one they are estimated from slices of a few bundles, which are drawn with chances in proportion to their size.

use std::borrow::Cow;
use std::collections::BTreeSet;

use offld_bundler::{Compression, EntryId, NewBundleEntry, PAGE_ALIGNMENT, Pieces, TargetId, total_size, write_bundle};

use super::payload::{self, SectionClass};
use super::report::Saving;
use crate::repack::device_code::{DeviceCode, Packaging, Part};
use crate::repack::droppable_target;
use crate::support::elf::strip;

/// Up to this many bytes, all bundles are compressed in full.
const EXACT_SIZE: u64 = 96 << 20;
/// How many times a bundle is drawn for an estimate.
const DRAWS: u64 = 16;
/// The most that is compressed of one drawn bundle.
const SAMPLE_SIZE: u64 = 6 << 20;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Which bundles are compressed to measure them.
pub(super) struct SamplingPlan {
    /// For each group, how many bundles of its size it stands for. `None` if all are measured.
    weights: Option<Vec<f64>>,
}

impl SamplingPlan {
    pub fn new(groups: &[DeviceCode<'_>]) -> Self {
        let sizes: Vec<_> = groups.iter().map(size_if_bundle).collect();
        let total: u64 = sizes.iter().sum();
        if total <= EXACT_SIZE {
            return Self { weights: None };
        }
        // With all bundles laid end to end, there is a draw every `step` bytes, from half a step on.
        let step = total.div_ceil(DRAWS);
        let mut start = step / 2;
        let mut weights = Vec::new();
        for size in sizes {
            let end = start + size;
            let draws = end / step - start / step;
            weights.push((draws * step) as f64 / size.max(1) as f64);
            start = end;
        }
        Self { weights: Some(weights) }
    }

    /// What the `bundle` of the group with this index adds to the compressed size of all.
    fn compressed_share(
        &self,
        index: usize,
        bundle: &Pieces<'_>,
        parts: &[Part<'_>],
        keeps_debug: bool,
    ) -> Result<u64> {
        let Some(weights) = &self.weights else { return compressed_size(bundle) };
        if weights[index] == 0.0 {
            return Ok(0);
        }
        let ratio = estimate_ratio(parts, keeps_debug)?;
        Ok((weights[index] * ratio * total_size(bundle) as f64) as u64)
    }
}

fn size_if_bundle(group: &DeviceCode<'_>) -> u64 {
    if matches!(group.packaging, Packaging::Bundle(_)) { group.unpacked_size() } else { 0 }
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
    entries: Vec<MeasuredEntry>,
}

struct MeasuredEntry {
    id: String,
    size: u64,
    /// `None` if `--offload-arch` never drops the entry.
    target: Option<TargetId>,
}

/// Measures the group with this index, if it is a finished bundle.
pub(super) fn measure(
    group: &DeviceCode<'_>,
    index: usize,
    parts: &[Part<'_>],
    plan: &SamplingPlan,
) -> Result<Option<Measurement>> {
    let Packaging::Bundle(stored) = &group.packaging else { return Ok(None) };
    let whole = write_bundle(parts.iter().map(whole_entry).collect(), PAGE_ALIGNMENT);
    let stripped = write_bundle(parts.iter().map(stripped_entry).collect::<Result<_>>()?, PAGE_ALIGNMENT);
    let plain = total_size(&whole);
    let plain_stripped = total_size(&stripped);
    let compressed = plan.compressed_share(index, &whole, parts, true)?;
    let has_debug = plain_stripped != plain;
    let compressed_stripped =
        if has_debug { plan.compressed_share(index, &stripped, parts, false)? } else { compressed };
    let mut entries = Vec::new();
    for part in parts {
        let target = droppable_target(&part.id);
        entries.push(MeasuredEntry { id: part.id.clone(), size: part.bytes.len() as u64, target });
    }
    Ok(Some(Measurement {
        size: stored.bytes.len() as u64,
        is_compressed: stored.header.is_some(),
        plain,
        plain_stripped,
        compressed,
        compressed_stripped,
        entries,
    }))
}

fn whole_entry<'a>(part: &Part<'a>) -> NewBundleEntry<'a> {
    // This is the id that a link would compress. In a plain bundle, the padding after the table hides the difference.
    NewBundleEntry::new(EntryId::for_compressed_bundle(&part.id), part.bytes)
}

fn stripped_entry<'a>(part: &Part<'a>) -> Result<NewBundleEntry<'a>> {
    let mut entry = whole_entry(part);
    if strip::is_code_object(part.bytes)
        && let Some(pieces) = strip::strip_debug(part.bytes)?
    {
        entry.pieces = pieces;
    }
    Ok(entry)
}

fn compressed_size(pieces: &[Cow<'_, [u8]>]) -> Result<u64> {
    Ok(offld_bundler::compress(pieces, &Compression::default())?.len() as u64)
}

/// Compresses the middle of every section. Those of different targets resemble each other as the wholes do.
fn estimate_ratio(parts: &[Part<'_>], keeps_debug: bool) -> Result<f64> {
    let mut sections = Vec::new();
    for part in parts {
        sections.extend(payload::classify(part.bytes)?);
    }
    if !keeps_debug {
        sections.retain(|section| section.class != SectionClass::Debug);
    }
    let total: usize = sections.iter().map(|section| section.bytes.len()).sum();
    let share = (SAMPLE_SIZE as f64 / total as f64).min(1.0);
    let mut sample = Pieces::new();
    for section in sections {
        let size = section.bytes.len();
        let sampled = (size as f64 * share) as usize;
        let middle = (size - sampled) / 2..(size + sampled) / 2;
        sample.push(section.bytes[middle].into());
    }
    Ok(compressed_size(&sample)? as f64 / total_size(&sample).max(1) as f64)
}

/// The options that would save anything, each with the size of the bundles under it.
pub(super) fn list(bundles: &[Measurement], plan: &SamplingPlan) -> Vec<Saving> {
    let present: u64 = bundles.iter().map(|bundle| bundle.size).sum();
    let any_compressed = bundles.iter().any(|bundle| bundle.is_compressed);
    let any_plain = bundles.iter().any(|bundle| !bundle.is_compressed);
    let any_debug = bundles.iter().any(|bundle| bundle.plain_stripped < bundle.plain);
    let is_sampled = plan.weights.is_some();

    let mut savings = Vec::new();
    let mut offer = |options: &str, size: u64, estimate: bool| {
        if size < present {
            savings.push(Saving { options: options.to_owned(), size, saved: present - size, estimate });
        }
    };
    if any_plain {
        let size = bundles.iter().map(|bundle| bundle.compressed).sum();
        offer("--offload-compress", size, is_sampled);
    }
    if any_debug {
        let size = bundles.iter().map(Measurement::stripped_size).sum();
        offer("--offload-strip-debug", size, is_sampled && any_compressed);
    }
    if any_plain && any_debug {
        let size = bundles.iter().map(|bundle| bundle.compressed_stripped).sum();
        offer("--offload-compress --offload-strip-debug", size, is_sampled);
    }
    for target in selectable_targets(bundles) {
        if let Some(size) = bundles.iter().map(|bundle| bundle.size_for(target)).sum() {
            offer(&format!("--offload-arch={target}"), size, any_compressed);
        }
    }
    savings
}

fn selectable_targets(bundles: &[Measurement]) -> Vec<&TargetId> {
    /// More than all of AMD's processors. Each target costs a pass over all entries.
    const MAX_TARGETS: usize = 128;
    let distinct: BTreeSet<_> = bundles.iter().flat_map(Measurement::targets).collect();
    let mut targets = Vec::from_iter(distinct);
    // Shorter names first, so that gfx900 comes before gfx1030.
    targets.sort_by_key(|target| target.processor.len());
    targets.truncate(MAX_TARGETS);
    targets
}

impl Measurement {
    fn targets(&self) -> impl Iterator<Item = &TargetId> {
        self.entries.iter().filter_map(|entry| entry.target.as_ref())
    }

    /// The size under `--offload-strip-debug`, which leaves a bundle in its form.
    fn stripped_size(&self) -> u64 {
        if self.is_compressed { self.compressed_stripped } else { self.plain_stripped }
    }

    /// The size under `--offload-arch=name`; `None` if the link would be refused.
    fn size_for(&self, name: &TargetId) -> Option<u64> {
        let targets: Vec<_> = self.targets().cloned().collect();
        let kept: BTreeSet<_> = name.select(&targets).into_iter().map(|index| &targets[index]).collect();
        if kept.is_empty() && !targets.is_empty() {
            return None;
        }
        if targets.iter().all(|target| kept.contains(target)) {
            return Some(self.size);
        }
        let stays = |entry: &&MeasuredEntry| entry.target.as_ref().is_none_or(|target| kept.contains(target));
        let entries: Vec<_> = self.entries.iter().filter(stays).collect();
        let plain = plain_size(&entries);
        if !self.is_compressed {
            return Some(plain);
        }
        // Targets share much once compressed, so one of many keeps more than its share: about the power 3/4 of it.
        let share = plain as f64 / self.plain as f64;
        // The power 0.75. `powf` would make every link load libm.
        Some((self.size as f64 * share.sqrt() * share.sqrt().sqrt()) as u64)
    }
}

fn plain_size(entries: &[&MeasuredEntry]) -> u64 {
    let empty_entries = entries.iter().map(|entry| NewBundleEntry::new(&entry.id, Vec::new())).collect();
    let mut size = total_size(&write_bundle(empty_entries, 1));
    for entry in entries {
        size = size.next_multiple_of(PAGE_ALIGNMENT) + entry.size;
    }
    size
}
