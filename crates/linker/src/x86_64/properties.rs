//! `.note.gnu.property`: the output has a control-flow protection feature only if every object has it.

use crate::diagnostics::Diagnostics;
use crate::elf::{align_up, u32_at};
use crate::input::InputName;
use crate::options::{Options, Policy};

const NOTE_TYPE: u32 = 5;
const FEATURE_1_AND: u32 = 0xc000_0002;
const BRANCH_TRACKING: u32 = 1;
const SHADOW_STACK: u32 = 2;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Properties {
    features: u32,
}

impl Properties {
    /// Adds what one section says.
    pub fn read(&mut self, mut notes: &[u8]) -> Option<()> {
        let padded = |size: u32| align_up(size.into(), 8) as usize;
        while !notes.is_empty() {
            let (name_size, size, kind) = (u32_at(notes, 0)?, u32_at(notes, 4)?, u32_at(notes, 8)?);
            let start = padded(name_size.checked_add(12)?);
            let mut entries = notes.get(start..)?.get(..size as usize)?;
            while kind == NOTE_TYPE && notes[12..].starts_with(b"GNU\0") && !entries.is_empty() {
                if u32_at(entries, 0)? == FEATURE_1_AND {
                    self.features |= u32_at(entries, 8)?;
                }
                entries = entries.get(8 + padded(u32_at(entries, 4)?)..).unwrap_or_default();
            }
            notes = notes.get(start + padded(size)..).unwrap_or_default();
        }
        Some(())
    }

    pub fn merge<'r>(
        options: &Options,
        objects: impl Iterator<Item = (&'r InputName<'r>, Self)>,
        found: &mut Diagnostics,
    ) -> Self {
        let (report, sections) = (options.checks.cet_report, &options.sections);
        let forced =
            (u32::from(sections.force_ibt) * BRANCH_TRACKING) | (u32::from(sections.force_shadow_stack) * SHADOW_STACK);
        let mut common = None;
        for (file, Self { features }) in objects {
            for (bit, name) in
                [(BRANCH_TRACKING, "IBT"), (SHADOW_STACK, "SHSTK")].into_iter().filter(|it| features & it.0 == 0)
            {
                let (policy, option) = match report {
                    Policy::Ignore if forced & bit == BRANCH_TRACKING => (Policy::Warn, "force-ibt"),
                    Policy::Ignore => continue,
                    _ => (report, "cet-report"),
                };
                found.add(
                    policy,
                    format!("{file}: -z {option}: file does not have GNU_PROPERTY_X86_FEATURE_1_{name} property"),
                );
            }
            common = Some(common.unwrap_or(features) & features);
        }
        Self { features: common.unwrap_or(0) | forced }
    }

    pub fn has_branch_tracking(self) -> bool {
        self.features & BRANCH_TRACKING != 0
    }

    /// The output's note; empty if there is nothing to say.
    pub fn note(self) -> Vec<u8> {
        let words = [4, 16, NOTE_TYPE, u32::from_le_bytes(*b"GNU\0"), FEATURE_1_AND, 4, self.features, 0];
        words.into_iter().flat_map(u32::to_le_bytes).filter(|_| self.features != 0).collect()
    }
}
