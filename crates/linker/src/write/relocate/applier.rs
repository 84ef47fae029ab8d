//! Computes and stores the values of relocations. Every field is checked against its range.

use crate::base::elf::{HeaderFields, Rela, RelocationFields, rela};
use crate::base::ids::SectionId;
use crate::layout::Image;
use crate::resolve::Facts;
use crate::sections::{Action, FileRules, Needs, Referent, is_packable};
use crate::synthetic::Table;
use crate::target::x86_64::relax::{Operand, Rewrite};
use crate::target::{Field, Formula, RelocationType};
use crate::write::outcome::{Cause, Outcome, Problem};

/// Applies the relocations of one section, or of one record of it.
pub(super) struct Applier<'r, 'i, 'a> {
    pub image: &'r Image<'i, 'a>,
    pub section: SectionId,
    pub buffer: &'r mut [u8],
    /// The offset in the input section of the buffer's first byte.
    pub start: u64,
    /// The address of that byte.
    pub address: u64,
    pub outcome: &'r mut Outcome,
}

impl Applier<'_, '_, '_> {
    #[inline(never)]
    pub fn apply_all(&mut self, rules: &FileRules<'_, '_>, relocations: &[Rela]) {
        rules.walk(
            self.section.index,
            relocations,
            #[inline(always)]
            |relocation, kind, referent, action| self.apply(rules, relocation, kind, referent, action),
        );
    }

    #[inline(always)]
    pub fn place(&self, relocation: &Rela) -> u64 {
        self.address.wrapping_add(relocation.offset().wrapping_sub(self.start))
    }

    #[inline(always)]
    fn apply(
        &mut self,
        rules: &FileRules<'_, '_>,
        relocation: &Rela,
        kind: &RelocationType,
        referent: Referent,
        action: Action,
    ) {
        let image = self.image;
        let addend = relocation.addend();
        let slot = |need| image.slot_address(referent.symbol, need).wrapping_add_signed(addend);
        let dynamic = &image.plan.link.options.dynamic;
        // Whether the word holds its addend, although the loader will overwrite it.
        let is_stored = dynamic.apply_relocations || dynamic.implicit_addends;
        let is_packed = || dynamic.pack_relative && is_packable(rules.object, self.section.index, relocation.offset());
        let target = match action {
            Action::Direct | Action::Copy | Action::CanonicalPlt => {
                return self.apply_direct(relocation, kind, referent);
            }
            Action::Relative if is_stored || is_packed() => {
                return self.apply_direct(relocation, kind, referent);
            }
            Action::Relative if image.target_of(referent, addend, 0).is_none() => {
                return self.fail(relocation, Cause::OutsideTarget);
            }
            Action::Symbolic if is_stored => addend as u64,
            Action::Relative | Action::Symbolic => 0,
            Action::Plt => image.call_address(referent.symbol).wrapping_add_signed(addend),
            Action::Got => slot(Needs::GOT),
            Action::TlsPair => slot(Needs::TLS_PAIR),
            Action::TlsSlot => slot(Needs::TLS_SLOT),
            Action::TlsDescriptor => slot(Needs::TLS_DESCRIPTOR),
            Action::TlsModule => image.tls_module_address().wrapping_add_signed(addend),
            Action::Rewrite(rewrite) => return self.rewrite(relocation, referent, rewrite),
            // Only `--noinhibit-exec` gets this far.
            Action::Refuse(_) => return,
        };
        self.store(relocation, kind.field, target, self.base_of(kind.formula, referent.facts, relocation));
    }

    /// What a formula counts from.
    #[inline(always)]
    fn base_of(&self, formula: Formula, facts: Facts, relocation: &Rela) -> u64 {
        let layout = self.image.layout;
        match formula {
            Formula::Absolute | Formula::Size => 0,
            Formula::GotSlotOffset | Formula::GotRelative | Formula::PltGotRelative => layout.table(Table::GotPlt),
            Formula::TlsModuleOffset => layout.tls_start,
            Formula::TlsLocalExec => self.image.thread_pointer_for(facts),
            _ => self.place(relocation),
        }
    }

    #[inline(always)]
    pub fn apply_direct(&mut self, relocation: &Rela, kind: &RelocationType, referent: Referent) {
        let image = self.image;
        let addend = relocation.addend();
        let target = match kind.formula {
            Formula::Absolute => image.target_of(referent, addend, 0),
            Formula::PcRelative | Formula::PltPcRelative => image.target_of(referent, addend, 4),
            Formula::None | Formula::TlsDescriptorCall => return,
            Formula::GotBasePcRelative => Some(image.layout.table(Table::GotPlt).wrapping_add_signed(addend)),
            Formula::Size => Some(image.size_of(referent.symbol).wrapping_add_signed(addend)),
            _ => image.target_of(referent, addend, 0),
        };
        match target {
            Some(target) => {
                self.store(relocation, kind.field, target, self.base_of(kind.formula, referent.facts, relocation))
            }
            None => self.fail(relocation, Cause::OutsideTarget),
        }
    }

    fn rewrite(&mut self, relocation: &Rela, referent: Referent, rewrite: Rewrite) {
        let image = self.image;
        let layout = self.image.layout;
        // The test looked at the whole section, and a record of it may not hold the instruction.
        if self.buffer.len() as u64 != image.plan.link.header(self.section).size() {
            return self.fail(relocation, Cause::OutsideSection);
        }
        let (field, operand) = rewrite.apply(self.buffer, relocation.offset() as usize);
        let after_field = self.address.wrapping_add(field as u64 + 4);
        // The addend of the old field was 4 short, since that was relative to the end of its instruction.
        let symbol = || image.target_of(referent, relocation.addend().wrapping_add(4), 0);
        let (target, base) = match operand {
            Operand::None => return,
            Operand::Address => (symbol(), after_field),
            Operand::Slot => (Some(image.slot_address(referent.symbol, Needs::TLS_SLOT)), after_field),
            Operand::ThreadOffset => (symbol(), image.thread_pointer_for(referent.facts)),
            Operand::BlockOffset => (Some(layout.tls_start), layout.thread_pointer),
        };
        let moved = rela(field as u64, relocation.kind(), relocation.symbol() as u32, relocation.addend());
        match target {
            Some(target) => self.store(&moved, Field::Signed32, target, base),
            None => self.fail(relocation, Cause::OutsideTarget),
        }
    }

    #[inline(always)]
    pub fn store(&mut self, relocation: &Rela, field: Field, target: u64, base: u64) {
        // A PC-relative target falls a few bytes short of what it means.
        self.outcome.is_late |= target.saturating_add(8) >= self.image.first_late_address;
        let offset = relocation.offset().wrapping_sub(self.start);
        if let Err(cause) = field.store(self.buffer, offset, target.wrapping_sub(base)) {
            self.fail(relocation, Cause::from_store(cause, base, target));
        }
    }

    #[cold]
    pub fn fail(&mut self, relocation: &Rela, cause: Cause) {
        self.outcome.fail(Problem::Relocation { section: self.section, relocation: *relocation, cause });
    }
}
