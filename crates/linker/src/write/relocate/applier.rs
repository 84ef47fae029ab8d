//! Computes and stores the values of relocations. Every field is checked against its range.

use std::slice;

use crate::base::elf::{HeaderFields, Rela, RelocationFields, rela};
use crate::base::ids::SectionId;
use crate::base::prefetch;
use crate::layout::Image;
use crate::options::OutputKind;
use crate::resolve::SymbolFlags;
use crate::sections::{FileScanner, RelocationAction, RelocationTarget, SectionRole, SymbolNeeds, is_packable};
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
        let machine = self.image.plan.target;
        let addresses = self.image.plain_addresses(scanner.file);
        let mut rest = relocations.iter();
        while let Some(relocation) = rest.next() {
            prefetch::item(rest.as_slice(), 24);
            let kind = machine.relocation(relocation.kind());
            let address = addresses.get(relocation.symbol()).and_then(|address| address.get());
            // Most relocations are of the first two kinds, of which the scanner would say `Direct` and `Relative`.
            match (address, kind.field) {
                (Some(address), RelocationField::Signed32) if kind.formula.is_relative_to_place() => {
                    let value = address.wrapping_add_signed(relocation.addend());
                    self.store(relocation, RelocationField::Signed32, value, self.place(relocation));
                }
                (Some(_), RelocationField::Word64)
                    if kind.formula == RelocationExpression::Absolute && self.leaves_words_to_loader(scanner) =>
                {
                    self.store(relocation, RelocationField::Word64, 0, 0);
                }
                _ => self.decide_and_apply(scanner, relocation, &mut rest),
            }
        }
    }

    /// Whether each address in the section gets a relative relocation that states its addend.
    #[inline]
    fn leaves_words_to_loader(&self, scanner: &FileScanner<'_, '_>) -> bool {
        let options = self.image.plan.link.options;
        let dynamic = &options.dynamic;
        let role = scanner.sections.sections[self.section.index as usize].role;
        matches!(options.kind, OutputKind::Shared | OutputKind::PositionIndependent)
            && !(dynamic.apply_relocations || dynamic.implicit_addends || dynamic.pack_relative)
            && role.contains(SectionRole::WRITABLE)
            && !role.contains(SectionRole::EH_FRAME)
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
        let dynamic = &image.plan.link.options.dynamic;
        // Whether the word holds its addend, although the loader will overwrite it.
        let is_stored = dynamic.apply_relocations || dynamic.implicit_addends;
        let is_packed =
            || dynamic.pack_relative && is_packable(scanner.object, self.section.index, relocation.offset());
        let value = match action {
            RelocationAction::Direct | RelocationAction::Copy | RelocationAction::CanonicalPlt => {
                return self.apply_direct(relocation, kind, target);
            }
            RelocationAction::Relative if is_stored || is_packed() => {
                return self.apply_direct(relocation, kind, target);
            }
            RelocationAction::Relative if image.address_for(scanner.file, relocation, target).is_none() => {
                return self.fail(relocation, ApplyError::OutsideTarget);
            }
            RelocationAction::Symbolic if is_stored => addend as u64,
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

    #[inline(never)]
    pub fn store_rare(&mut self, relocation: &Rela, field: RelocationField, value: u64) {
        self.store(relocation, field, value, 0);
    }

    #[cold]
    pub fn fail(&mut self, relocation: &Rela, cause: ApplyError) {
        self.outcome.fail(WriteError::Relocation { section: self.section, relocation: *relocation, cause });
    }
}
