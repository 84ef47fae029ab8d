//! Every option that offld knows: implemented, harmless or refused. The parser, `--help` and the manual all read it.

mod checks;
mod compatibility;
mod distribution;
mod dynamic;
mod gnu;
mod inputs;
mod layout;
mod listings;
mod lto;
mod offload;
mod output;
mod process;
mod row;
mod sections;
mod symbols;

use self::row::OptionGroup;
pub(super) use self::row::{OptionRow, RowSpelling};

/// The groups in the order of the manual.
pub(super) const GROUPS: &[OptionGroup] = &[
    offload::GROUP,
    output::GROUP,
    inputs::GROUP,
    symbols::GROUP,
    sections::GROUP,
    layout::GROUP,
    dynamic::GROUP,
    checks::GROUP,
    listings::GROUP,
    lto::GROUP,
    distribution::GROUP,
    process::GROUP,
    gnu::GROUP,
    compatibility::HARMLESS,
    compatibility::REFUSED,
];

pub(super) fn options() -> Vec<RowSpelling> {
    let mut spellings = Vec::new();
    for row in GROUPS.iter().flat_map(|group| group.options) {
        row.add_spellings(false, &mut spellings);
    }
    spellings
}

/// What may follow `-z`.
pub(super) fn keywords() -> Vec<RowSpelling> {
    let mut spellings = Vec::new();
    for row in GROUPS.iter().flat_map(|group| group.keywords) {
        row.add_spellings(true, &mut spellings);
    }
    spellings
}
