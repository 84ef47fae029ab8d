//! What `offld inspect` finds. These types are its JSON form, which `docs/tools.md` documents field by field.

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
    pub targets: Vec<Target>,
    pub savings: Vec<Saving>,
    pub bundles: Vec<Bundle>,
    pub kernels: Vec<Kernel>,
}

#[derive(Serialize, Default)]
pub(super) struct Target {
    pub target: String,
    pub entries: u64,
    #[serde(flatten)]
    pub contents: Contents,
}

/// `size` is the sum of `code`, `data`, `debug` and `other`.
#[derive(Serialize, Clone, Copy, Default)]
pub(super) struct Contents {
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
pub(super) struct Bundle {
    pub member: Option<String>,
    pub offset: Option<u64>,
    pub form: &'static str,
    pub header_version: Option<u16>,
    pub compression: Option<&'static str>,
    pub size: u64,
    pub unpacked_size: u64,
    pub entries: Vec<Entry>,
}

#[derive(Serialize)]
pub(super) struct Entry {
    pub id: String,
    pub target: String,
    pub kind: &'static str,
    pub code_object_version: Option<u8>,
    #[serde(flatten)]
    pub contents: Contents,
}

#[derive(Serialize)]
pub(super) struct Kernel {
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

impl AddAssign for Contents {
    fn add_assign(&mut self, more: Self) {
        self.size += more.size;
        self.code += more.code;
        self.data += more.data;
        self.debug += more.debug;
        self.other += more.other;
        self.kernels += more.kernels;
    }
}
