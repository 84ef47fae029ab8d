//! Computes and stores the values of relocations. Every field is checked against its range.

use std::slice;

use crate::base::elf::{HeaderFields, Rela, RelocationFields, rela};
use crate::base::ids::SectionId;
use crate::base::prefetch;
use crate::layout::Image;
use crate::resolve::SymbolFlags;
use crate::sections::{FileScanner, PlainUses, RelocationAction, RelocationTarget, SymbolNeeds};
use crate::synthetic::SyntheticSection;
use crate::target::x86_64::relax::{Relaxation, RelaxedOperand};
use crate::target::{RelocationExpression, RelocationField, RelocationType};
use crate::write::outcome::{ApplyError, FillOutcome, WriteError};

/// Applies the relocations of one section, or of one record of it.
pub(super) struct RelocationApplier<'r, 'i, 'a> {
    pub image: &'r Image<'i, 'a>,
    pub section: SectionId,
    pub buffer: &'r mut [u8],
    /// The offset in the input section of the buffer's first byte.
    pub start: u64,
    /// The address of that byte.
    pub address: u64,
    pub outcome: &'r mut FillOutcome,
}

impl RelocationApplier<'_, '_, '_> {
    #[inline]
    pub fn apply_all(&mut self, scanner: &FileScanner<'_, '_>, relocations: &[Rela]) {
        let words = scanner.decide_words(self.section.index);
        let mut rest = relocations.iter();
        loop {
            let count = self.apply_plain(scanner, rest.as_slice(), words);
            if cfg!(debug_assertions) {
                self.check_plain(scanner, &rest.as_slice()[..count]);
            }
            let Some(relocation) = rest.nth(count) else { return };
            self.decide_and_apply(scanner, relocation, &mut rest);
        }
    }

    /// Applies relocations until one needs the scanner, or fails. Gives how many that were.
    /// `words` is the scanner's decision on the plain words of this section.
    #[inline(always)]
    fn apply_plain(&mut self, scanner: &FileScanner<'_, '_>, relocations: &[Rela], words: RelocationAction) -> usize {
        let values = self.image.plain_values(scanner.file);
        let Self { start, address, .. } = *self;
        let (image, section) = (self.image, self.section.index);
        let buffer = &mut *self.buffer;
        let mut apply = |index: usize, relocation: &Rela| {
            prefetch::item(relocations, index + 24);
            let usage = scanner.use_of(relocation);
            let value = values.get(relocation.symbol())?.serving(usage)?.wrapping_add_signed(relocation.addend());
            let offset = relocation.offset().wrapping_sub(start);
            if usage != PlainUses::WORD {
                let distance = value.wrapping_sub(address.wrapping_add(offset));
                return RelocationField::Signed32.store(buffer, offset, distance).ok();
            }
            let value = match words {
                RelocationAction::Direct => value,
                RelocationAction::Relative if holds_relative_value(image, scanner, section, relocation) => value,
                RelocationAction::Relative => 0,
                _ => return None,
            };
            RelocationField::Word64.store(buffer, offset, value).ok()
        };
        relocations.iter().enumerate().take_while(|&(index, relocation)| apply(index, relocation).is_some()).count()
    }

    /// Applies relocations again, as the scanner decides, and makes sure that nothing changes.
    fn check_plain(&mut self, scanner: &FileScanner<'_, '_>, relocations: &[Rela]) {
        let offsets = relocations.iter().map(|relocation| relocation.offset().wrapping_sub(self.start) as usize);
        let (Some(first), Some(last)) = (offsets.clone().min(), offsets.max()) else { return };
        let span = first..self.buffer.len().min(last + 8);
        let before = self.buffer[span.clone()].to_vec();
        let was_late = self.outcome.is_late;
        for relocation in relocations {
            self.decide_and_apply(scanner, relocation, &mut [].iter());
        }
        self.outcome.is_late = was_late;
        assert!(self.buffer[span] == before, "a plain use differs from the scanner's decision");
    }

    #[inline(never)]
    fn decide_and_apply(&mut self, scanner: &FileScanner<'_, '_>, relocation: &Rela, rest: &mut slice::Iter<'_, Rela>) {
        scanner.step(
            self.section.index,
            relocation,
            rest,
            #[inline(always)]
            |relocation, kind, target, action| self.apply(scanner, relocation, kind, target, action),
        );
    }

    #[inline(always)]
    pub fn place(&self, relocation: &Rela) -> u64 {
        self.address.wrapping_add(relocation.offset().wrapping_sub(self.start))
    }

    #[inline(always)]
    fn apply(
        &mut self,
        scanner: &FileScanner<'_, '_>,
        relocation: &Rela,
        kind: &RelocationType,
        target: RelocationTarget,
        action: RelocationAction,
    ) {
        let image = self.image;
        let addend = relocation.addend();
        let slot = |need| image.slot_address(target.symbol, need).wrapping_add_signed(addend);
        let value = match action {
            RelocationAction::Direct | RelocationAction::Copy | RelocationAction::CanonicalPlt => {
                return self.apply_direct(relocation, kind, target);
            }
            RelocationAction::Relative if holds_relative_value(image, scanner, self.section.index, relocation) => {
                return self.apply_direct(relocation, kind, target);
            }
            RelocationAction::Relative if image.target_address(target, addend, 0).is_none() => {
                return self.fail(relocation, ApplyError::OutsideTarget);
            }
            RelocationAction::Symbolic if holds_addends(image) => addend as u64,
            RelocationAction::Relative | RelocationAction::Symbolic => 0,
            RelocationAction::Plt => image.call_address(target.symbol).wrapping_add_signed(addend),
            RelocationAction::Got => slot(SymbolNeeds::GOT),
            RelocationAction::TlsGeneralDynamic => slot(SymbolNeeds::TLS_GD),
            RelocationAction::TlsInitialExec => slot(SymbolNeeds::TLS_IE),
            RelocationAction::TlsDescriptor => slot(SymbolNeeds::TLS_DESCRIPTOR),
            RelocationAction::TlsLocalDynamic => image.tls_module_address().wrapping_add_signed(addend),
            RelocationAction::Relax(relaxation) => return self.relax(relocation, target, relaxation),
            // Only `--noinhibit-exec` gets this far.
            RelocationAction::Reject(_) => return,
        };
        self.store(relocation, kind.field, value, self.base_of(kind.formula, target.flags, relocation));
    }

    /// What an expression counts from.
    #[inline(always)]
    fn base_of(&self, expression: RelocationExpression, flags: SymbolFlags, relocation: &Rela) -> u64 {
        let layout = self.image.layout;
        match expression {
            RelocationExpression::Absolute | RelocationExpression::Size => 0,
            RelocationExpression::GotSlotOffset
            | RelocationExpression::GotRelative
            | RelocationExpression::PltGotRelative => layout.synthetic_address(SyntheticSection::GotPlt),
            RelocationExpression::TlsModuleOffset => layout.tls_start,
            RelocationExpression::TlsLocalExec => self.image.thread_pointer_for(flags),
            _ => self.place(relocation),
        }
    }

    #[inline(always)]
    pub fn apply_direct(&mut self, relocation: &Rela, kind: &RelocationType, target: RelocationTarget) {
        let image = self.image;
        let addend = relocation.addend();
        let value = match kind.formula {
            RelocationExpression::Absolute => image.target_address(target, addend, 0),
            RelocationExpression::PcRelative | RelocationExpression::PltPcRelative => {
                image.target_address(target, addend, 4)
            }
            RelocationExpression::None | RelocationExpression::TlsDescriptorCall => return,
            RelocationExpression::GotBasePcRelative => {
                Some(image.layout.synthetic_address(SyntheticSection::GotPlt).wrapping_add_signed(addend))
            }
            RelocationExpression::Size => Some(image.size_of(target.symbol).wrapping_add_signed(addend)),
            _ => image.target_address(target, addend, 0),
        };
        match value {
            Some(value) => {
                self.store(relocation, kind.field, value, self.base_of(kind.formula, target.flags, relocation))
            }
            None => self.fail(relocation, ApplyError::OutsideTarget),
        }
    }

    fn relax(&mut self, relocation: &Rela, target: RelocationTarget, relaxation: Relaxation) {
        let image = self.image;
        let layout = self.image.layout;
        // The test looked at the whole section, and a record of it may not hold the instruction.
        if self.buffer.len() as u64 != image.plan.link.header(self.section).size() {
            return self.fail(relocation, ApplyError::OutsideSection);
        }
        let (field, operand) = relaxation.apply(self.buffer, relocation.offset() as usize);
        let after_field = self.address.wrapping_add(field as u64 + 4);
        // The addend of the old field was 4 short, since that was relative to the end of its instruction.
        let symbol = || image.target_address(target, relocation.addend().wrapping_add(4), 0);
        let (value, base) = match operand {
            RelaxedOperand::None => return,
            RelaxedOperand::Address => (symbol(), after_field),
            RelaxedOperand::Slot => (Some(image.slot_address(target.symbol, SymbolNeeds::TLS_IE)), after_field),
            RelaxedOperand::ThreadOffset => (symbol(), image.thread_pointer_for(target.flags)),
            RelaxedOperand::BlockOffset => (Some(layout.tls_start), layout.thread_pointer),
        };
        let moved = rela(field as u64, relocation.kind(), relocation.symbol() as u32, relocation.addend());
        match value {
            Some(value) => self.store(&moved, RelocationField::Signed32, value, base),
            None => self.fail(relocation, ApplyError::OutsideTarget),
        }
    }

    #[inline(always)]
    pub fn store(&mut self, relocation: &Rela, field: RelocationField, value: u64, base: u64) {
        // A PC-relative target falls a few bytes short of what it means.
        self.outcome.is_late |= value.saturating_add(8) >= self.image.first_late_address;
        let offset = relocation.offset().wrapping_sub(self.start);
        if let Err(cause) = field.store(self.buffer, offset, value.wrapping_sub(base)) {
            self.fail(relocation, ApplyError::from_store(cause, base, value));
        }
    }

    #[cold]
    pub fn fail(&mut self, relocation: &Rela, cause: ApplyError) {
        self.outcome.fail(WriteError::Relocation { section: self.section, relocation: *relocation, cause });
    }
}

/// Whether a word holds the addend of its dynamic relocation, although the loader will overwrite it.
#[inline(always)]
fn holds_addends(image: &Image<'_, '_>) -> bool {
    let dynamic = &image.plan.link.options.dynamic;
    dynamic.apply_relocations || dynamic.implicit_addends
}

/// The same for a relative relocation, which has no other place for it once it is packed.
#[inline(always)]
fn holds_relative_value(image: &Image<'_, '_>, scanner: &FileScanner<'_, '_>, section: u32, relocation: &Rela) -> bool {
    holds_addends(image) || scanner.is_packed(section, relocation)
}
