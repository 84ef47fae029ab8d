//! What `offld inspect` finds. These types are its JSON form, which `docs/tools.md` documents field by field.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::Serialize;

/// Rises when a field goes or changes its meaning. New fields do not change it.
pub(super) const REPORT_VERSION: u32 = 1;

#[derive(Serialize)]
pub(super) struct Report {
    pub version: u32,
    pub file: String,
    pub file_size: u64,
    pub device_size: u64,
    pub targets: Vec<TargetReport>,
    pub savings: Vec<Saving>,
    pub bundles: Vec<BundleReport>,
    pub kernels: Vec<KernelReport>,
}

#[derive(Serialize, Clone, Default)]
pub(super) struct TargetReport {
    pub target: String,
    pub entries: u64,
    #[serde(flatten)]
    pub contents: ContentSizes,
}

/// `size` is the sum of `code`, `data`, `debug` and `other`.
#[derive(Serialize, Clone, Copy, Default)]
pub(super) struct ContentSizes {
    pub size: u64,
    pub code: u64,
    pub data: u64,
    pub debug: u64,
    pub other: u64,
    pub kernels: u64,
}

#[derive(Serialize)]
pub(super) struct Saving {
    pub options: String,
    pub size: u64,
    pub saved: u64,
    pub estimate: bool,
}

#[derive(Serialize)]
pub(super) struct BundleReport {
    pub member: Option<String>,
    pub offset: Option<u64>,
    pub form: BundleForm,
    pub header_version: Option<u16>,
    pub compression: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub size: u64,
    pub unpacked_size: u64,
    pub entries: Vec<EntryReport>,
}

/// In the order in which the summary counts them.
#[derive(Serialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub(super) enum BundleForm {
    Bare,
    Compressed,
    Containers,
    Kpack,
    Plain,
    Sections,
}

#[derive(Serialize)]
pub(super) struct EntryReport {
    pub id: String,
    pub target: String,
    pub kind: &'static str,
    pub code_object_version: Option<u8>,
    #[serde(flatten)]
    pub contents: ContentSizes,
}

#[derive(Serialize)]
pub(super) struct KernelReport {
    pub name: String,
    pub target: String,
    pub bundle: usize,
    pub code_size: u64,
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub scratch: u32,
    pub dynamic_stack: bool,
    pub lds: u32,
    pub wavefront_size: u32,
}

impl TargetReport {
    pub fn of_entry(entry: &EntryReport) -> Self {
        Self { target: entry.target.clone(), entries: 1, contents: entry.contents }
    }
}

pub(super) fn total_by_target(shares: impl Iterator<Item = TargetReport>) -> Vec<TargetReport> {
    let mut targets: BTreeMap<_, TargetReport> = BTreeMap::new();
    for share in shares {
        // Shorter names first, so that gfx900 comes before gfx1030.
        let name_length = share.target.find([':', '-']).unwrap_or(share.target.len());
        let total = targets.entry((name_length, share.target.clone())).or_default();
        total.target = share.target;
        total.entries += share.entries;
        total.contents += share.contents;
    }
    targets.into_values().collect()
}

impl AddAssign for ContentSizes {
    fn add_assign(&mut self, more: Self) {
        self.size += more.size;
        self.code += more.code;
        self.data += more.data;
        self.debug += more.debug;
        self.other += more.other;
        self.kernels += more.kernels;
    }
}
