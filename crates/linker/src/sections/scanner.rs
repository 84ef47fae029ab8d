//! Decides what each relocation needs. The decision is pure, and both marking and writing ask for it, so the two
//! cannot disagree and no decoded relocation is stored. For the cases in `plain_uses`, both know the answer.

use std::slice;

use super::input_section::{FileSections, InputSections, SectionRole};
use super::plain_uses::{PlainUses, UNUSUAL};
use crate::base::elf::{self, Rela, RelocationFields, SymbolFields};
use crate::base::ids::{FileId, NameId, SectionId, SymbolId};
use crate::base::prefetch;
use crate::elf_file::ObjectFile;
use crate::options::OutputKind;
use crate::resolve::{Resolved, SymbolFlags};
use crate::target::x86_64::relax::{self, OPCODE_ADD, OPCODE_LEA, OPCODE_MOV, Relaxation};
use crate::target::{RelocationExpression, RelocationField, RelocationType, Target};

/// What a relocation refers to.
#[derive(Clone, Copy)]
pub(crate) struct RelocationTarget {
    pub symbol: SymbolId,
    pub section: SectionId,
    pub flags: SymbolFlags,
}

/// How a relocation is carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RelocationAction {
    /// The expression uses the symbol's own address.
    Direct,
    /// The same, once the program has a copy of a library's variable.
    Copy,
    /// The same, once a PLT entry stands for a function's address.
    CanonicalPlt,
    /// The loader adds the load address.
    Relative,
    /// The loader looks the symbol up.
    Symbolic,
    /// The expression uses the symbol's PLT entry.
    Plt,
    /// The expression uses the symbol's GOT slot. The next four use slots too.
    Got,
    TlsGeneralDynamic,
    TlsLocalDynamic,
    TlsInitialExec,
    TlsDescriptor,
    Relax(Relaxation),
    Reject(RelocationError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RelocationError {
    UnknownType,
    InvalidSymbol,
    UndefinedLocal,
    NotPositionIndependent,
    ReadOnly,
    RelativeToAbsolute,
    NoCopyRelocations,
    LocalExecInLibrary,
    ThreadLocalMismatch,
    BadDescriptorCode,
    UnknownSize,
}

/// Which GOT loads may become direct references, which reach only 2 GiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GotRelaxation {
    All,
    /// For an image over 2 GiB. A static PIE cannot start unless these are rewritten.
    ToCode,
    None,
}

/// All that the decisions depend on.
#[derive(Clone, Copy)]
pub(crate) struct RelocationScanner<'r, 'a> {
    pub link: &'r Resolved<'a>,
    pub target: &'r Target,
    pub sections: &'r InputSections<'a>,
    pub got_relaxation: GotRelaxation,
}

/// The scanner, with the tables of one file at hand.
pub(crate) struct FileScanner<'r, 'a> {
    scanner: RelocationScanner<'r, 'a>,
    pub file: FileId,
    pub object: &'r ObjectFile<'a>,
    pub sections: &'r FileSections,
    pub names: &'r [NameId],
    kind: OutputKind,
}

impl<'r, 'a> RelocationScanner<'r, 'a> {
    #[inline]
    pub fn target_of(&self, symbol: SymbolId) -> RelocationTarget {
        match symbol {
            SymbolId::Global(name) => {
                let binding = &self.link.bindings.of_name[name];
                RelocationTarget { symbol, section: binding.section, flags: binding.flags }
            }
            SymbolId::Local(file, index) => {
                let scanner = self.in_file(file);
                scanner.target_of(index as usize).unwrap_or_else(|| scanner.null_target())
            }
        }
    }

    /// Starts to load what is known of some sections, and then the first of their relocations.
    #[inline]
    pub fn prefetch(&self, sections: impl Iterator<Item = SectionId> + Clone) {
        for section in sections.clone() {
            prefetch::value(&self.sections[section]);
        }
        for section in sections {
            self.prefetch_relocations(section);
        }
    }

    #[inline]
    pub fn prefetch_relocations(&self, section: SectionId) {
        let object = &self.link.files[section.file].object;
        let relocations = self.sections.of_file[section.file].relocations(object, section.index as usize);
        prefetch::start_of(object::bytes_of_slice(relocations), 6);
    }

    #[inline]
    pub fn in_file(&self, file: FileId) -> FileScanner<'r, 'a> {
        let object = &self.link.files[file].object;
        // Group signatures follow the symbols, and no relocation may name one.
        let names = &self.link.names.of_file[file][..object.symbols.len() - object.first_global];
        FileScanner {
            scanner: *self,
            file,
            object,
            sections: &self.sections.of_file[file],
            names,
            kind: self.link.options.kind,
        }
    }
}

impl<'r> FileScanner<'r, '_> {
    #[inline]
    pub fn relocations(&self, section: u32) -> &'r [Rela] {
        self.sections.relocations(self.object, section as usize)
    }

    #[inline(always)]
    pub fn target_of(&self, index: usize) -> Option<RelocationTarget> {
        if let Some(global) = index.checked_sub(self.object.first_global) {
            let Some(&name) = self.names.get(global) else {
                // An object without a symbol table may still name symbol 0.
                return if index == 0 { Some(self.null_target()) } else { None };
            };
            let binding = &self.scanner.link.bindings.of_name[name];
            return Some(RelocationTarget {
                symbol: SymbolId::Global(name),
                section: binding.section,
                flags: binding.flags,
            });
        }
        let symbol = &self.object.symbols[index];
        let section = self.object.section_of(index, symbol);
        let flags = match symbol.kind() {
            _ if section == 0 => SymbolFlags::ABSOLUTE,
            elf::STT_SECTION if self.sections.sections[section].role.contains(SectionRole::THREAD_LOCAL) => {
                SymbolFlags::THREAD_LOCAL
            }
            kind => SymbolFlags::of_type(kind),
        };
        Some(RelocationTarget {
            symbol: SymbolId::Local(self.file, index as u32),
            section: SectionId::new(self.file, section),
            flags,
        })
    }

    fn null_target(&self) -> RelocationTarget {
        RelocationTarget {
            symbol: SymbolId::Local(self.file, 0),
            section: SectionId::default(),
            flags: SymbolFlags::ABSOLUTE,
        }
    }

    /// The one plain use that a relocation makes of its symbol, or none.
    #[inline(always)]
    pub fn use_of(&self, relocation: &Rela) -> PlainUses {
        self.scanner.sections.uses.of(relocation)
    }

    /// Decides on every [`PlainUses::WORD`] in a section whose symbol is not [`UNUSUAL`].
    #[inline]
    pub fn decide_words(&self, section: u32) -> RelocationAction {
        const WORD: RelocationType = RelocationType::new("", RelocationExpression::Absolute, RelocationField::Word64);
        self.decide_address(&WORD, SymbolFlags::empty(), self.sections.sections[section as usize].role)
    }

    /// Whether a relative relocation goes to `.relr.dyn`, which can hold only even addresses.
    #[inline(always)]
    pub fn is_packed(&self, section: u32, relocation: &Rela) -> bool {
        self.scanner.link.options.dynamic.pack_relative
            && self.object.alignment(&self.object.headers[section as usize]) >= 2
            && relocation.offset().is_multiple_of(2)
    }

    /// Decides on one relocation. If its relaxation does away with the next, that is taken from `rest`.
    #[inline(always)]
    pub fn step(
        &self,
        section: u32,
        relocation: &Rela,
        rest: &mut slice::Iter<'_, Rela>,
        visit: impl FnOnce(&Rela, &RelocationType, RelocationTarget, RelocationAction),
    ) {
        let kind = self.scanner.target.relocation(relocation.kind());
        let (target, action) = match self.target_of(relocation.symbol()) {
            // Most relocations are these. With a constant action, `visit` shrinks to a few instructions.
            Some(target) if kind.formula.is_relative_to_place() && !target.flags.intersects(UNUSUAL) => {
                return visit(relocation, kind, target, RelocationAction::Direct);
            }
            Some(target) => (target, self.decide(kind, &target, section, relocation, rest.as_slice())),
            None => (self.null_target(), RelocationAction::Reject(RelocationError::InvalidSymbol)),
        };
        visit(relocation, kind, target, action);
        if matches!(action, RelocationAction::Relax(relaxation) if relaxation.takes_next()) {
            rest.next();
        }
    }

    /// `rest` holds the later relocations of the section.
    #[inline(always)]
    fn decide(
        &self,
        kind: &RelocationType,
        target: &RelocationTarget,
        section: u32,
        relocation: &Rela,
        rest: &[Rela],
    ) -> RelocationAction {
        let role = self.sections.sections[section as usize].role;
        // Few decisions need it, and its header is seldom in the cache.
        let code = || self.object.raw_contents(&self.object.headers[section as usize]);
        let flags = target.flags;
        match kind.formula {
            RelocationExpression::PltPcRelative | RelocationExpression::PltGotRelative => {
                if flags.intersects(SymbolFlags::PREEMPTIBLE | SymbolFlags::IFUNC) {
                    RelocationAction::Plt
                } else if flags.contains(SymbolFlags::ABSOLUTE) {
                    self.decide_address(kind, flags, role)
                } else {
                    RelocationAction::Direct
                }
            }
            RelocationExpression::Absolute | RelocationExpression::PcRelative | RelocationExpression::GotRelative => {
                self.decide_address(kind, flags, role)
            }
            RelocationExpression::GotPcRelative
            | RelocationExpression::GotSlotOffset
            | RelocationExpression::RelaxableGotPcRelative
                if flags.contains(SymbolFlags::THREAD_LOCAL) =>
            {
                RelocationAction::Reject(RelocationError::ThreadLocalMismatch)
            }
            RelocationExpression::RelaxableGotPcRelative if self.is_in_reach(target) => {
                relax::for_got_load(code(), relocation).map_or(RelocationAction::Got, RelocationAction::Relax)
            }
            // LLVM's plugin never marks a load as relaxable.
            RelocationExpression::GotPcRelative
                if self.scanner.link.files[self.file].input.flags.generated
                    && relocation.kind() == relax::R_X86_64_GOTPCREL
                    && role.contains(SectionRole::CODE)
                    && self.is_in_reach(target) =>
            {
                relax::for_got_load(code(), relocation).map_or(RelocationAction::Got, RelocationAction::Relax)
            }
            RelocationExpression::GotPcRelative
            | RelocationExpression::GotSlotOffset
            | RelocationExpression::RelaxableGotPcRelative => RelocationAction::Got,
            RelocationExpression::Size if flags.contains(SymbolFlags::UNDEFINED | SymbolFlags::PREEMPTIBLE) => {
                RelocationAction::Reject(RelocationError::UnknownSize)
            }
            // The definition that the loader finds may have another size.
            RelocationExpression::Size
                if flags.contains(SymbolFlags::PREEMPTIBLE) && role.contains(SectionRole::WRITABLE) =>
            {
                RelocationAction::Symbolic
            }
            RelocationExpression::None | RelocationExpression::GotBasePcRelative | RelocationExpression::Size => {
                RelocationAction::Direct
            }
            RelocationExpression::Unknown => RelocationAction::Reject(RelocationError::UnknownType),
            expression => self.decide_thread_local(expression, flags, code(), relocation, rest.first()),
        }
    }

    /// Whether a GOT load of a symbol may become a direct reference.
    #[inline]
    fn is_in_reach(&self, target: &RelocationTarget) -> bool {
        if target.flags.intersects(SymbolFlags::PREEMPTIBLE | SymbolFlags::IFUNC | SymbolFlags::ABSOLUTE) {
            return false;
        }
        let role =
            if target.section.is_some() { self.scanner.sections[target.section].role } else { SectionRole::empty() };
        match self.scanner.got_relaxation {
            GotRelaxation::All => !role.contains(SectionRole::TAIL),
            GotRelaxation::ToCode => role.contains(SectionRole::CODE),
            GotRelaxation::None => false,
        }
    }

    /// For a relocation that needs the symbol's own address.
    #[inline(always)]
    fn decide_address(&self, kind: &RelocationType, flags: SymbolFlags, role: SectionRole) -> RelocationAction {
        let is_absolute = kind.formula == RelocationExpression::Absolute;
        let is_pic = matches!(self.kind, OutputKind::Shared | OutputKind::PositionIndependent);
        if flags.intersects(SymbolFlags::PREEMPTIBLE | SymbolFlags::ABSOLUTE | SymbolFlags::THREAD_LOCAL) {
            self.decide_unusual_address(kind, flags, role, is_pic)
        } else if is_absolute && is_pic {
            self.leave_to_loader(kind, role, RelocationAction::Relative)
        } else {
            RelocationAction::Direct
        }
    }

    /// Gives `action` if a dynamic relocation can do the job: that takes a whole word which the loader may write.
    #[inline]
    fn leave_to_loader(&self, kind: &RelocationType, role: SectionRole, action: RelocationAction) -> RelocationAction {
        let options = self.scanner.link.options;
        let may_write =
            role.contains(SectionRole::WRITABLE) || options.dynamic.text_relocations || options.layout.omagic;
        if kind.formula != RelocationExpression::Absolute
            || kind.field != RelocationField::Word64
            || role.contains(SectionRole::EH_FRAME)
        {
            RelocationAction::Reject(RelocationError::NotPositionIndependent)
        } else if may_write || options.dynamic.text_relocations_if_needed {
            action
        } else {
            RelocationAction::Reject(RelocationError::ReadOnly)
        }
    }

    /// For a symbol that is preemptible, absolute or thread-local.
    fn decide_unusual_address(
        &self,
        kind: &RelocationType,
        flags: SymbolFlags,
        role: SectionRole,
        is_pic: bool,
    ) -> RelocationAction {
        let is_absolute = kind.formula == RelocationExpression::Absolute;
        if flags.contains(SymbolFlags::THREAD_LOCAL) {
            return RelocationAction::Reject(RelocationError::ThreadLocalMismatch);
        }
        if !flags.contains(SymbolFlags::PREEMPTIBLE) {
            // Code tests a weak symbol before it calls it, and a script may mean its number as an address.
            let is_right =
                is_absolute || !is_pic || flags.intersects(SymbolFlags::UNDEFINED | SymbolFlags::LINKER_DEFINED);
            return if is_right {
                RelocationAction::Direct
            } else {
                RelocationAction::Reject(RelocationError::RelativeToAbsolute)
            };
        }
        if flags.contains(SymbolFlags::UNDEFINED) && !is_pic {
            return RelocationAction::Direct;
        }
        let by_loader = self.leave_to_loader(kind, role, RelocationAction::Symbolic);
        // Where the loader cannot help, a program may give a library's symbol an address of its own.
        let can_stand_in = self.kind != OutputKind::Shared
            && flags.contains(SymbolFlags::IMPORTED)
            && self.scanner.target.is_host()
            && !(is_absolute && is_pic);
        let is_last_resort =
            self.scanner.link.options.dynamic.text_relocations_if_needed && !role.contains(SectionRole::WRITABLE);
        if (by_loader == RelocationAction::Symbolic && !is_last_resort) || !can_stand_in {
            by_loader
        } else if flags.contains(SymbolFlags::FUNCTION) {
            RelocationAction::CanonicalPlt
        } else if !self.scanner.link.options.dynamic.no_copy_relocations {
            RelocationAction::Copy
        } else if by_loader == RelocationAction::Symbolic {
            by_loader
        } else {
            RelocationAction::Reject(RelocationError::NoCopyRelocations)
        }
    }

    fn decide_thread_local(
        &self,
        expression: RelocationExpression,
        flags: SymbolFlags,
        code: &[u8],
        relocation: &Rela,
        next: Option<&Rela>,
    ) -> RelocationAction {
        let is_program = self.kind != OutputKind::Shared;
        let is_own = !flags.contains(SymbolFlags::PREEMPTIBLE);
        // Only a program knows where its TLS block is.
        let sequence =
            |is_padded| if is_program { relax::dynamic_sequence(code, relocation, next, is_padded) } else { None };
        match expression {
            RelocationExpression::TlsLocalDynamic => match sequence(false) {
                Some(length) => RelocationAction::Relax(Relaxation::ModuleToLocalExec(length)),
                None => RelocationAction::TlsLocalDynamic,
            },
            _ if !flags.intersects(SymbolFlags::THREAD_LOCAL | SymbolFlags::UNDEFINED) => {
                RelocationAction::Reject(RelocationError::ThreadLocalMismatch)
            }
            RelocationExpression::TlsGeneralDynamic => match sequence(true) {
                Some(length) if is_own => RelocationAction::Relax(Relaxation::DynamicToLocalExec(length)),
                Some(length) => RelocationAction::Relax(Relaxation::DynamicToInitialExec(length)),
                None => RelocationAction::TlsGeneralDynamic,
            },
            RelocationExpression::TlsInitialExec
                if is_program && is_own && relax::takes_immediate(code, relocation, &[OPCODE_MOV, OPCODE_ADD]) =>
            {
                RelocationAction::Relax(Relaxation::SlotToLocalExec)
            }
            RelocationExpression::TlsInitialExec => RelocationAction::TlsInitialExec,
            RelocationExpression::TlsLocalExec if !is_program || flags.contains(SymbolFlags::IMPORTED) => {
                RelocationAction::Reject(RelocationError::LocalExecInLibrary)
            }
            RelocationExpression::TlsDescriptor if !is_program => RelocationAction::TlsDescriptor,
            RelocationExpression::TlsDescriptor
                if is_own && relax::takes_immediate(code, relocation, &[OPCODE_LEA]) =>
            {
                RelocationAction::Relax(Relaxation::SlotToLocalExec)
            }
            RelocationExpression::TlsDescriptor if relax::is_address_load(code, relocation) => {
                RelocationAction::Relax(Relaxation::DescriptorToInitialExec)
            }
            RelocationExpression::TlsDescriptorCall if is_program && relax::is_descriptor_call(code, relocation) => {
                RelocationAction::Relax(Relaxation::DropCall)
            }
            RelocationExpression::TlsDescriptor | RelocationExpression::TlsDescriptorCall if is_program => {
                RelocationAction::Reject(RelocationError::BadDescriptorCode)
            }
            _ => RelocationAction::Direct,
        }
    }
}
