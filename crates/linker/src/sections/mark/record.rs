//! Asks the scanner about one relocation, and records what that needs of its symbol and of the output.

use std::slice;
use std::sync::atomic::Ordering::Relaxed;

use super::results::{
    LocalNeed, RejectedRelocation, RelativeCount, SymbolNeeds, SymbolicRelocation, UndefinedReference,
};
use super::worker::MarkWorker;
use crate::base::elf::{self, Rela, RelocationFields, Sym, SymbolFields};
use crate::base::ids::{FileId, SectionId, SymbolId};
use crate::resolve::SymbolFlags;
use crate::sections::scanner::{FileScanner, RelocationAction, RelocationError, RelocationTarget};
use crate::target::RelocationExpression;
use crate::target::x86_64::relax::Relaxation;

impl MarkWorker<'_, '_, '_, '_> {
    #[inline(never)]
    pub(super) fn decide(
        &mut self,
        scanner: &FileScanner<'_, '_>,
        relocation: &Rela,
        rest: &mut slice::Iter<'_, Rela>,
        relative: &mut RelativeCount,
    ) {
        let section = relative.section;
        scanner.step(
            section.index,
            relocation,
            rest,
            #[inline(always)]
            |relocation, kind, target, action| {
                let ignore = self.marker.ignore;
                if ignore.is_some_and(|ignore| ignore(section.file, section.index as usize, relocation.offset())) {
                    return;
                }
                let needs = match action {
                    RelocationAction::Direct => SymbolNeeds::empty(),
                    RelocationAction::Plt => SymbolNeeds::PLT,
                    RelocationAction::Relative => {
                        self.count_relative(scanner, relocation, relative);
                        SymbolNeeds::empty()
                    }
                    _ => self.needs_of(section, relocation, target, action),
                };
                self.scan.needs_got_base |= kind.formula.uses_got_base();
                self.record(section, relocation, target, needs);
            },
        );
    }

    #[inline(always)]
    pub(super) fn count_relative(&self, scanner: &FileScanner<'_, '_>, relocation: &Rela, count: &mut RelativeCount) {
        if scanner.is_packed(count.section.index, relocation) {
            count.packed += 1;
        } else {
            count.plain += 1;
        }
    }

    /// What a relocation needs of its symbol. What it needs of the output as a whole is recorded here.
    fn needs_of(
        &mut self,
        section: SectionId,
        relocation: &Rela,
        target: RelocationTarget,
        action: RelocationAction,
    ) -> SymbolNeeds {
        match action {
            RelocationAction::Got => return SymbolNeeds::GOT,
            RelocationAction::Copy => return SymbolNeeds::COPY,
            RelocationAction::CanonicalPlt => return SymbolNeeds::PLT | SymbolNeeds::CANONICAL,
            RelocationAction::TlsGeneralDynamic => return SymbolNeeds::TLS_GD,
            RelocationAction::TlsDescriptor => return SymbolNeeds::TLS_DESCRIPTOR,
            RelocationAction::TlsInitialExec
            | RelocationAction::Relax(Relaxation::DynamicToInitialExec(_) | Relaxation::DescriptorToInitialExec) => {
                return SymbolNeeds::TLS_IE;
            }
            RelocationAction::TlsLocalDynamic => self.scan.needs_tls_module = true,
            RelocationAction::Symbolic => {
                if let SymbolId::Global(name) = target.symbol {
                    let machine = self.marker.scanner.target;
                    let is_size = machine.relocation(relocation.kind()).formula == RelocationExpression::Size;
                    let kind = if is_size { relocation.kind() } else { machine.absolute };
                    let word = SymbolicRelocation {
                        name,
                        section,
                        offset: relocation.offset(),
                        addend: relocation.addend(),
                        kind,
                    };
                    self.scan.symbolic.push(word);
                }
            }
            RelocationAction::Reject(error) => {
                self.scan.rejected_relocations.push(RejectedRelocation {
                    section,
                    relocation: *relocation,
                    target,
                    error: Some(error),
                });
            }
            _ => {}
        }
        SymbolNeeds::empty()
    }

    /// Whether a local symbol has a name and no definition, as after `.local` alone. Nothing can define it.
    #[cold]
    fn is_undefined(&self, file: FileId, index: u32) -> bool {
        let scanner = self.marker.scanner;
        let object = &scanner.link.files[file].object;
        let is_undefined =
            |symbol: &Sym| symbol.raw_section() == elf::SHN_UNDEF && !object.symbol_name(symbol).is_empty();
        scanner.target.is_host() && object.symbols.get(index as usize).is_some_and(is_undefined)
    }

    /// Records what a relocation needs of its target, and keeps the target's section.
    #[inline(always)]
    fn record(&mut self, section: SectionId, relocation: &Rela, target: RelocationTarget, mut needs: SymbolNeeds) {
        if target.flags.contains(SymbolFlags::IFUNC) {
            // Calls and GOT loads can use what the resolver returns. Any other use needs one fixed address.
            needs |= if needs.is_empty() { SymbolNeeds::PLT | SymbolNeeds::CANONICAL } else { SymbolNeeds::PLT };
        }
        let is_present = match target.symbol {
            SymbolId::Local(file, index) => {
                if !needs.is_empty() {
                    self.scan.local_needs.push(LocalNeed { symbol: target.symbol, needs });
                }
                if target.section.is_some() {
                    self.marker.use_piece(target.section, || {
                        let symbol = &self.marker.scanner.link.files[file].object.symbols[index as usize];
                        let addend = if symbol.kind() == elf::STT_SECTION { relocation.addend() } else { 0 };
                        symbol.value().wrapping_add_signed(addend)
                    });
                } else if self.is_undefined(file, index) {
                    let error = Some(RelocationError::UndefinedLocal);
                    self.scan.rejected_relocations.push(RejectedRelocation {
                        section,
                        relocation: *relocation,
                        target,
                        error,
                    });
                }
                target.section.is_none() || self.reach(target.section)
            }
            SymbolId::Global(name) => {
                if target.flags.contains(SymbolFlags::MISSING) {
                    self.scan.missing.push(UndefinedReference { name, section, offset: relocation.offset() });
                }
                let known = &self.marker.needs[name];
                let needs = (needs | SymbolNeeds::REACHED).bits();
                if known.load(Relaxed) & needs == needs {
                    return;
                }
                if target.section.is_some() {
                    let link = self.marker.scanner.link;
                    self.marker.use_piece(target.section, || link.definition(name).map_or(0, Sym::value));
                }
                let is_present = target.section.is_none() || self.reach(target.section);
                if is_present {
                    let all = SymbolNeeds::from_bits_retain(known.fetch_or(needs, Relaxed) | needs);
                    self.marker.settle(name, target.flags, all);
                }
                is_present
            }
        };
        if !is_present {
            self.scan.rejected_relocations.push(RejectedRelocation {
                section,
                relocation: *relocation,
                target,
                error: None,
            });
        }
    }
}
