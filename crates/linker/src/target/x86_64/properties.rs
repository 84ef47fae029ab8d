//! `.note.gnu.property`: the output has a control-flow protection feature only if every object has it.

use crate::base::diagnostics::{Diagnostics, Policy};
use crate::base::elf::{align_up, u32_at};
use crate::base::input::InputName;
use crate::options::{Options, OutputKind};

const NOTE_TYPE: u32 = 5;
const FEATURE_1_AND: u32 = 0xc000_0002;
const BRANCH_TRACKING: u32 = 1;
const SHADOW_STACK: u32 = 2;
const LAM_U48: u32 = 4;
const LAM_U57: u32 = 8;
const MEMORY_SEAL: u32 = 3;
const NEEDED_1: u32 = 0xb000_8000;
const INDIRECT_EXTERN_ACCESS: u32 = 1;
const ISA_1_NEEDED: u32 = 0xc000_8002;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct GnuProperties {
    features: u32,
    /// A bit for each level of the instruction set that the processor must have.
    isa_levels: u32,
    /// Whether a copy of protected data would break the code, so that the loader must refuse one.
    needs_indirect_access: bool,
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
            match u32_at(entries, 0)? {
                FEATURE_1_AND => self.features |= u32_at(entries, 8)?,
                ISA_1_NEEDED => self.isa_levels |= u32_at(entries, 8).unwrap_or(0),
                NEEDED_1 => self.needs_indirect_access |= u32_at(entries, 8)? & INDIRECT_EXTERN_ACCESS != 0,
                _ => {}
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
        let stated = options.sections.properties;
        let mut all_levels = stated.isa_level.map_or(0, |level| 1 << (level.clamp(1, 4) - 1));
        let mut any_needs_indirect_access = false;
        for (file, Self { features, isa_levels, needs_indirect_access }) in objects {
            any_needs_indirect_access |= needs_indirect_access;
            // lld drops these, and then the loader cannot refuse a processor that is too old.
            if options.is_gnu() {
                all_levels |= isa_levels;
            }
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
            if options.sections.force_ibt || stated.branch_tracking || options.sections.force_shadow_stack {
                diagnostics.add_error("-z force-ibt and -z shstk may not be used with -z retpolineplt");
            }
        }
        if options.sections.force_ibt || stated.branch_tracking {
            features |= BRANCH_TRACKING;
        }
        if options.sections.force_shadow_stack {
            features |= SHADOW_STACK;
        }
        if stated.masks_from_bit_48 {
            features |= LAM_U48 | LAM_U57;
        }
        if stated.masks_from_bit_57 {
            features |= LAM_U57;
        }
        // In a program the mark would promise that no object has a copy, which one object cannot say for all.
        let inherits = options.kind == OutputKind::Shared || options.is_relocatable();
        let needs_indirect_access = stated.indirect_extern_access.unwrap_or(inherits && any_needs_indirect_access);
        Self { features, isa_levels: all_levels, needs_indirect_access }
    }

    pub fn has_branch_tracking(self) -> bool {
        self.features & BRANCH_TRACKING != 0
    }

    /// The output's note, if there is anything to say.
    pub fn note(self, options: &Options) -> Option<Vec<u8>> {
        let stated = options.sections.properties;
        // The entries are sorted by type.
        let mut entries = Vec::new();
        if stated.memory_seal && !options.is_relocatable() {
            entries.extend([MEMORY_SEAL, 0]);
        }
        let needs = if self.needs_indirect_access { INDIRECT_EXTERN_ACCESS } else { 0 };
        for (kind, bits) in [(NEEDED_1, needs), (FEATURE_1_AND, self.features), (ISA_1_NEEDED, self.isa_levels)] {
            if bits != 0 {
                entries.extend([kind, 4, bits, 0]);
            }
        }
        if entries.is_empty() {
            return None;
        }
        let header = [4, 4 * entries.len() as u32, NOTE_TYPE, u32::from_le_bytes(*b"GNU\0")];
        Some(header.into_iter().chain(entries).flat_map(u32::to_le_bytes).collect())
    }
}

fn padded(size: u32) -> usize {
    align_up(size.into(), 8) as usize
}
