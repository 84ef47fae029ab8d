//! `.note.gnu.property`: the output has a control-flow protection feature only if every object has it.

use crate::base::diagnostics::{Diagnostics, Policy};
use crate::base::elf::{align_up, u32_at};
use crate::base::input::InputName;
use crate::options::Options;

const NOTE_TYPE: u32 = 5;
const FEATURE_1_AND: u32 = 0xc000_0002;
const BRANCH_TRACKING: u32 = 1;
const SHADOW_STACK: u32 = 2;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct GnuProperties {
    features: u32,
}

impl GnuProperties {
    /// Adds what one section says. `None` if it is damaged.
    pub fn read(&mut self, mut notes: &[u8]) -> Option<()> {
        while !notes.is_empty() {
            let name_size = u32_at(notes, 0)?;
            let size = u32_at(notes, 4)?;
            let kind = u32_at(notes, 8)?;
            let start = padded(name_size.checked_add(12)?);
            let description = notes.get(start..)?.get(..size as usize)?;
            if kind == NOTE_TYPE && notes[12..].starts_with(b"GNU\0") {
                self.read_entries(description)?;
            }
            notes = notes.get(start + padded(size)..).unwrap_or_default();
        }
        Some(())
    }

    /// An entry is a type, a size and its data.
    fn read_entries(&mut self, mut entries: &[u8]) -> Option<()> {
        while !entries.is_empty() {
            if u32_at(entries, 0)? == FEATURE_1_AND {
                self.features |= u32_at(entries, 8)?;
            }
            let size = u32_at(entries, 4)?;
            entries = entries.get(8 + padded(size)..).unwrap_or_default();
        }
        Some(())
    }

    pub fn merge<'r>(
        options: &Options,
        objects: impl Iterator<Item = (&'r InputName<'r>, Self)>,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let report = options.checks.cet_report;
        let mut common = None;
        for (file, Self { features }) in objects {
            for (bit, name) in [(BRANCH_TRACKING, "IBT"), (SHADOW_STACK, "SHSTK")] {
                if features & bit != 0 {
                    continue;
                }
                let message = |option: &str| {
                    format!("{file}: -z {option}: file does not have GNU_PROPERTY_X86_FEATURE_1_{name} property")
                };
                if report != Policy::Ignore {
                    diagnostics.add(report, message("cet-report"));
                } else if bit == BRANCH_TRACKING && options.sections.force_ibt {
                    diagnostics.add_warning(message("force-ibt"));
                }
            }
            common = Some(common.unwrap_or(features) & features);
        }
        let mut features = common.unwrap_or(0);
        if options.sections.retpoline_plt {
            // A retpoline returns to where no call came from, and the entries of that PLT are no branch targets.
            features &= !(BRANCH_TRACKING | SHADOW_STACK);
            if options.sections.force_ibt || options.sections.force_shadow_stack {
                diagnostics.add_error("-z force-ibt and -z shstk may not be used with -z retpolineplt");
            }
        }
        if options.sections.force_ibt {
            features |= BRANCH_TRACKING;
        }
        if options.sections.force_shadow_stack {
            features |= SHADOW_STACK;
        }
        Self { features }
    }

    pub fn has_branch_tracking(self) -> bool {
        self.features & BRANCH_TRACKING != 0
    }

    /// The output's note, if there is anything to say.
    pub fn note(self) -> Option<Vec<u8>> {
        if self.features == 0 {
            return None;
        }
        let words = [4, 16, NOTE_TYPE, u32::from_le_bytes(*b"GNU\0"), FEATURE_1_AND, 4, self.features, 0];
        Some(words.into_iter().flat_map(u32::to_le_bytes).collect())
    }
}

fn padded(size: u32) -> usize {
    align_up(size.into(), 8) as usize
}
