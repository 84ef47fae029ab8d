//! Decides what each relocation needs. The decision is pure, and both marking and writing ask for it, so the two
//! cannot disagree and no decoded relocation is stored.

use super::input_section::{FileSections, Role, Sections};
use crate::base::elf::{self, Rela, RelocationFields, SymbolFields};
use crate::base::ids::{FileId, NameId, SectionId, SymbolId};
use crate::elf_file::Object;
use crate::options::OutputKind;
use crate::resolve::{Facts, Resolved};
use crate::target::x86_64::relax::{self, OPCODE_ADD, OPCODE_LEA, OPCODE_MOV, Rewrite};
use crate::target::{Field, Formula, RelocationType, Target};

/// A symbol with none of these has one address, at a fixed distance from the code.
const UNUSUAL: Facts = Facts::PREEMPTIBLE.union(Facts::ABSOLUTE).union(Facts::THREAD_LOCAL).union(Facts::INDIRECT);

/// What a relocation refers to.
#[derive(Clone, Copy)]
pub(crate) struct Referent {
    pub symbol: SymbolId,
    pub section: SectionId,
    pub facts: Facts,
}

/// How a relocation is carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// The formula uses the symbol's own address.
    Direct,
    /// The same, once the program has a copy of a library's variable.
    Copy,
    /// The same, once a PLT entry stands for a function's address.
    CanonicalPlt,
    /// The loader adds the load address.
    Relative,
    /// The loader looks the symbol up.
    Symbolic,
    /// The formula uses the symbol's PLT entry.
    Plt,
    /// The formula uses the symbol's GOT slot. The next four use slots too.
    Got,
    TlsPair,
    TlsModule,
    TlsSlot,
    TlsDescriptor,
    Rewrite(Rewrite),
    Refuse(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    UnknownType,
    InvalidSymbol,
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
pub(crate) enum Relaxation {
    All,
    /// For an image over 2 GiB. A static PIE cannot start unless these are rewritten.
    ToCode,
    None,
}

/// All that the decisions depend on.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'r, 'a> {
    pub link: &'r Resolved<'a>,
    pub target: &'r Target,
    pub sections: &'r Sections<'a>,
    pub relaxation: Relaxation,
}

/// The scanner, with the tables of one file at hand.
pub(crate) struct FileRules<'r, 'a> {
    rules: Rules<'r, 'a>,
    pub file: FileId,
    pub object: &'r Object<'a>,
    pub sections: &'r FileSections,
    pub names: &'r [NameId],
    kind: OutputKind,
}

impl<'r, 'a> Rules<'r, 'a> {
    #[inline]
    pub fn referent(&self, symbol: SymbolId) -> Referent {
        match symbol {
            SymbolId::Global(name) => {
                let binding = &self.link.bindings.of_name[name];
                Referent { symbol, section: binding.section, facts: binding.facts }
            }
            SymbolId::Local(file, index) => {
                let rules = self.in_file(file);
                rules.referent(index as usize).unwrap_or_else(|| rules.null_referent())
            }
        }
    }

    #[inline]
    pub fn in_file(&self, file: FileId) -> FileRules<'r, 'a> {
        let object = &self.link.files[file].object;
        // Group signatures follow the symbols, and no relocation may name one.
        let names = &self.link.names.of_file[file][..object.symbols.len() - object.first_global];
        FileRules {
            rules: *self,
            file,
            object,
            sections: &self.sections.of_file[file],
            names,
            kind: self.link.options.kind,
        }
    }
}

impl<'r> FileRules<'r, '_> {
    #[inline]
    pub fn relocations(&self, section: u32) -> &'r [Rela] {
        self.sections.relocations(self.object, section as usize)
    }

    #[inline(always)]
    pub fn referent(&self, index: usize) -> Option<Referent> {
        if let Some(global) = index.checked_sub(self.object.first_global) {
            let Some(&name) = self.names.get(global) else {
                // An object without a symbol table may still name symbol 0.
                return if index == 0 { Some(self.null_referent()) } else { None };
            };
            let binding = &self.rules.link.bindings.of_name[name];
            return Some(Referent { symbol: SymbolId::Global(name), section: binding.section, facts: binding.facts });
        }
        let symbol = &self.object.symbols[index];
        let section = self.object.section_of(index, symbol);
        let facts = match symbol.kind() {
            _ if section == 0 => Facts::ABSOLUTE,
            elf::STT_SECTION if self.sections.sections[section].role.contains(Role::THREAD_LOCAL) => {
                Facts::THREAD_LOCAL
            }
            kind => Facts::of_type(kind),
        };
        Some(Referent {
            symbol: SymbolId::Local(self.file, index as u32),
            section: SectionId::new(self.file, section),
            facts,
        })
    }

    fn null_referent(&self) -> Referent {
        Referent { symbol: SymbolId::Local(self.file, 0), section: SectionId::default(), facts: Facts::ABSOLUTE }
    }

    /// Decides on some relocations of an allocated section, in order.
    #[inline(always)]
    pub fn walk(
        &self,
        section: u32,
        relocations: &[Rela],
        mut visit: impl FnMut(&Rela, &RelocationType, Referent, Action),
    ) {
        let role = self.sections.sections[section as usize].role;
        let code = self.object.raw_contents(&self.object.headers[section as usize]);
        let mut relocations = relocations.iter();
        while let Some(relocation) = relocations.next() {
            let kind = self.rules.target.relocation(relocation.kind());
            let (referent, action) = match self.referent(relocation.symbol()) {
                // Most relocations are these. With a constant action, `visit` shrinks to a few instructions.
                Some(referent)
                    if matches!(kind.formula, Formula::PcRelative | Formula::PltPcRelative)
                        && !referent.facts.intersects(UNUSUAL) =>
                {
                    visit(relocation, kind, referent, Action::Direct);
                    continue;
                }
                Some(referent) => {
                    (referent, self.decide(kind, &referent, role, code, relocation, relocations.as_slice()))
                }
                None => (self.null_referent(), Action::Refuse(Fault::InvalidSymbol)),
            };
            visit(relocation, kind, referent, action);
            if matches!(action, Action::Rewrite(rewrite) if rewrite.takes_next()) {
                relocations.next();
            }
        }
    }

    #[inline(always)]
    fn decide(
        &self,
        kind: &RelocationType,
        to: &Referent,
        role: Role,
        code: &[u8],
        this: &Rela,
        rest: &[Rela],
    ) -> Action {
        let facts = to.facts;
        match kind.formula {
            Formula::PltPcRelative | Formula::PltGotRelative => {
                if facts.intersects(Facts::PREEMPTIBLE | Facts::INDIRECT) { Action::Plt } else { Action::Direct }
            }
            Formula::Absolute | Formula::PcRelative | Formula::GotRelative => self.decide_address(kind, facts, role),
            Formula::GotPcRelative | Formula::GotSlotOffset | Formula::RelaxableGotPcRelative
                if facts.contains(Facts::THREAD_LOCAL) =>
            {
                Action::Refuse(Fault::ThreadLocalMismatch)
            }
            Formula::RelaxableGotPcRelative if self.is_in_reach(to) => {
                relax::for_got_load(code, this).map_or(Action::Got, Action::Rewrite)
            }
            Formula::GotPcRelative | Formula::GotSlotOffset | Formula::RelaxableGotPcRelative => Action::Got,
            Formula::Size if facts.contains(Facts::UNDEFINED | Facts::PREEMPTIBLE) => {
                Action::Refuse(Fault::UnknownSize)
            }
            Formula::None | Formula::GotBasePcRelative | Formula::Size => Action::Direct,
            Formula::Unknown => Action::Refuse(Fault::UnknownType),
            formula => self.decide_thread_local(formula, facts, code, this, rest.first()),
        }
    }

    /// Whether a GOT load of a symbol may become a direct reference.
    #[inline]
    fn is_in_reach(&self, to: &Referent) -> bool {
        if to.facts.intersects(Facts::PREEMPTIBLE | Facts::INDIRECT | Facts::ABSOLUTE) {
            return false;
        }
        let role = if to.section.is_some() { self.rules.sections[to.section].role } else { Role::empty() };
        match self.rules.relaxation {
            Relaxation::All => !role.contains(Role::TAIL),
            Relaxation::ToCode => role.contains(Role::CODE),
            Relaxation::None => false,
        }
    }

    /// For a relocation that needs the symbol's own address.
    #[inline(always)]
    fn decide_address(&self, kind: &RelocationType, facts: Facts, role: Role) -> Action {
        let is_absolute = kind.formula == Formula::Absolute;
        let moves = matches!(self.kind, OutputKind::Shared | OutputKind::PositionIndependent);
        if facts.intersects(Facts::PREEMPTIBLE | Facts::ABSOLUTE | Facts::THREAD_LOCAL) {
            self.decide_unusual_address(kind, facts, role, moves)
        } else if is_absolute && moves {
            self.leave_to_loader(kind, role, Action::Relative)
        } else {
            Action::Direct
        }
    }

    #[inline]
    fn leave_to_loader(&self, kind: &RelocationType, role: Role, action: Action) -> Action {
        let options = self.rules.link.options;
        let may_write = role.contains(Role::WRITABLE) || options.dynamic.text_relocations || options.layout.omagic;
        if kind.formula != Formula::Absolute || kind.field != Field::Word64 || role.contains(Role::UNWIND) {
            Action::Refuse(Fault::NotPositionIndependent)
        } else if may_write {
            action
        } else {
            Action::Refuse(Fault::ReadOnly)
        }
    }

    fn decide_unusual_address(&self, kind: &RelocationType, facts: Facts, role: Role, moves: bool) -> Action {
        let is_absolute = kind.formula == Formula::Absolute;
        if facts.contains(Facts::THREAD_LOCAL) {
            return Action::Refuse(Fault::ThreadLocalMismatch);
        }
        if !facts.contains(Facts::PREEMPTIBLE) {
            // Code tests a weak symbol before it calls it, and a script may mean its number as an address.
            let is_right = is_absolute || !moves || facts.intersects(Facts::UNDEFINED | Facts::PROVIDED);
            return if is_right { Action::Direct } else { Action::Refuse(Fault::RelativeToAbsolute) };
        }
        if facts.contains(Facts::UNDEFINED) && !moves {
            return Action::Direct;
        }
        let by_loader = self.leave_to_loader(kind, role, Action::Symbolic);
        // Where the loader cannot help, a program may give a library's symbol an address of its own.
        let can_stand_in = self.kind != OutputKind::Shared
            && facts.contains(Facts::IMPORTED)
            && self.rules.target.is_host()
            && !(is_absolute && moves);
        if by_loader == Action::Symbolic || !can_stand_in {
            by_loader
        } else if facts.contains(Facts::FUNCTION) {
            Action::CanonicalPlt
        } else if self.rules.link.options.dynamic.no_copy_relocations {
            Action::Refuse(Fault::NoCopyRelocations)
        } else {
            Action::Copy
        }
    }

    fn decide_thread_local(
        &self,
        formula: Formula,
        facts: Facts,
        code: &[u8],
        this: &Rela,
        next: Option<&Rela>,
    ) -> Action {
        let is_program = self.kind != OutputKind::Shared;
        let is_own = !facts.contains(Facts::PREEMPTIBLE);
        // Only a program knows where its TLS block is.
        let sequence = |is_padded| if is_program { relax::dynamic_sequence(code, this, next, is_padded) } else { None };
        match formula {
            Formula::TlsLocalDynamic => match sequence(false) {
                Some(length) => Action::Rewrite(Rewrite::ModuleToLocalExec(length)),
                None => Action::TlsModule,
            },
            _ if !facts.intersects(Facts::THREAD_LOCAL | Facts::UNDEFINED) => {
                Action::Refuse(Fault::ThreadLocalMismatch)
            }
            Formula::TlsGeneralDynamic => match sequence(true) {
                Some(length) if is_own => Action::Rewrite(Rewrite::DynamicToLocalExec(length)),
                Some(length) => Action::Rewrite(Rewrite::DynamicToInitialExec(length)),
                None => Action::TlsPair,
            },
            Formula::TlsInitialExec
                if is_program && is_own && relax::takes_immediate(code, this, &[OPCODE_MOV, OPCODE_ADD]) =>
            {
                Action::Rewrite(Rewrite::SlotToLocalExec)
            }
            Formula::TlsInitialExec => Action::TlsSlot,
            Formula::TlsLocalExec if !is_program || facts.contains(Facts::IMPORTED) => {
                Action::Refuse(Fault::LocalExecInLibrary)
            }
            Formula::TlsDescriptor if !is_program => Action::TlsDescriptor,
            Formula::TlsDescriptor if is_own && relax::takes_immediate(code, this, &[OPCODE_LEA]) => {
                Action::Rewrite(Rewrite::SlotToLocalExec)
            }
            Formula::TlsDescriptor if relax::is_address_load(code, this) => {
                Action::Rewrite(Rewrite::DescriptorToInitialExec)
            }
            Formula::TlsDescriptorCall if is_program && relax::is_descriptor_call(code, this) => {
                Action::Rewrite(Rewrite::DropCall)
            }
            Formula::TlsDescriptor | Formula::TlsDescriptorCall if is_program => {
                Action::Refuse(Fault::BadDescriptorCode)
            }
            _ => Action::Direct,
        }
    }
}

/// Whether `.relr.dyn` can hold a relative relocation at this offset of a section.
#[inline]
pub(crate) fn is_packable(object: &Object<'_>, section: u32, offset: u64) -> bool {
    object.extent(&object.headers[section as usize]).1 >= 2 && offset.is_multiple_of(2)
}
