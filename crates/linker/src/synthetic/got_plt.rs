//! Allocates the GOT and the PLT. Slots are handed out in order of name, then of file and symbol for local symbols.

use super::kinds::SyntheticSection;
use crate::base::ids::{FileId, Id, IdVec, NameId, SymbolId};
use crate::options::Options;
use crate::resolve::{LinkerDefined, SymbolFlags};
use crate::sections::{LiveMarks, RelocationScanner, SymbolNeeds};
use crate::target::x86_64::properties::GnuProperties;
use crate::target::x86_64::{self, plt};

/// The words at the start of `.got.plt` that belong to the loader.
pub(crate) const LOADER_WORDS: u64 = 3;

/// Stands for the `.got` entry of an IFUNC that has none, because its `.got.plt` slot serves.
const USES_PLT_SLOT: u32 = u32::MAX;

/// The entries of `.got`, `.got.plt` and the PLT.
#[derive(Default)]
pub(crate) struct GotPlt {
    /// Sorted by symbol.
    symbols: Vec<SymbolSlots>,
    /// For each name that has slots, its index in `symbols`.
    index_of_name: IdVec<NameId, u32>,
    pub got: Vec<GotEntry>,
    /// Those that the loader binds come first, so that an IFUNC resolver can call them.
    pub plt: Vec<SymbolId>,
    /// How many PLT entries the loader binds. The rest are for IFUNCs.
    pub bound_count: usize,
    /// The index in `got` of the pair that local dynamic TLS accesses share.
    pub tls_module: u32,
    has_got_plt: bool,
    pub has_ibt: bool,
    pub has_retpolines: bool,
    pub has_static_tls: bool,
}

/// A symbol's indexes in the GOT and in the PLT. Each is valid only if it is needed.
pub(crate) struct SymbolSlots {
    symbol: SymbolId,
    pub needs: SymbolNeeds,
    got: u32,
    tls_gd: u32,
    tls_ie: u32,
    tls_descriptor: u32,
    plt: u32,
}

/// One word of `.got`.
#[derive(Clone, Copy)]
pub(crate) struct GotEntry {
    pub symbol: SymbolId,
    /// Its contents or, if it has a relocation, the addend.
    pub value: GotValue,
    pub relocation: Option<u32>,
    /// Whether the relocation names the symbol.
    pub is_symbolic: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum GotValue {
    Number(u8),
    Address,
    /// The symbol's offset in this module's TLS block.
    BlockOffset,
    /// The symbol's offset from the thread pointer.
    ThreadOffset,
}

/// Where a symbol's slot is.
pub(crate) enum GotSlot {
    /// An index in `.got`.
    Got(usize),
    /// The `.got.plt` slot of the PLT entry with this index.
    Plt(usize),
}

impl GotPlt {
    pub(super) fn new(scanner: RelocationScanner<'_, '_>, marks: &LiveMarks, properties: GnuProperties) -> Self {
        let link = scanner.link;
        let mut got_plt = Self { index_of_name: vec![0; link.names.text.len()].into(), ..Self::default() };
        for name in marks.names_that_need(!(SymbolNeeds::REACHED | SymbolNeeds::COPY)) {
            got_plt.index_of_name[name] = got_plt.symbols.len() as u32;
            got_plt.add_symbol(scanner, SymbolId::Global(name), marks.needs(name));
        }
        for uses in marks.scan.local_needs.chunk_by(|one, next| one.symbol == next.symbol) {
            got_plt.add_symbol(scanner, uses[0].symbol, uses.iter().map(|local| local.needs).collect());
        }
        got_plt.bound_count = got_plt.plt.len();
        for entry in &mut got_plt.symbols {
            if entry.needs.contains(SymbolNeeds::PLT)
                && scanner.target_of(entry.symbol).flags.contains(SymbolFlags::IFUNC)
            {
                entry.plt = got_plt.plt.len() as u32;
                got_plt.plt.push(entry.symbol);
            }
        }
        if marks.scan.needs_tls_module {
            let mut words =
                GotWords { got: &mut got_plt.got, symbol: SymbolId::Local(FileId::INTERNAL, 0), is_symbolic: false };
            got_plt.tls_module = words.add_own_module(link.options);
            words.add(GotValue::Number(0), None);
        }
        let is_base_named =
            link.resolution.linker_defined.iter().any(|symbol| symbol.meaning == LinkerDefined::GotBase);
        got_plt.has_got_plt = !got_plt.plt.is_empty() || marks.scan.needs_got_base || is_base_named;
        got_plt.has_retpolines = link.options.sections.retpoline_plt;
        let is_ibt_asked = link.options.sections.properties.branch_tracking_plt && !got_plt.has_retpolines;
        got_plt.has_ibt = properties.has_branch_tracking() || is_ibt_asked;
        got_plt
    }

    fn add_symbol(&mut self, scanner: RelocationScanner<'_, '_>, symbol: SymbolId, needs: SymbolNeeds) {
        let options = scanner.link.options;
        let flags = scanner.target_of(symbol).flags;
        let is_preemptible = flags.contains(SymbolFlags::PREEMPTIBLE);
        let zero = GotValue::Number(0);
        let tls_offset = if is_preemptible { zero } else { GotValue::BlockOffset };
        let mut words = GotWords { got: &mut self.got, symbol, is_symbolic: is_preemptible };
        let mut entry =
            SymbolSlots { symbol, needs, got: 0, tls_gd: 0, tls_ie: 0, tls_descriptor: 0, plt: self.plt.len() as u32 };

        if !is_preemptible && flags.contains(SymbolFlags::IFUNC) && !needs.contains(SymbolNeeds::CANONICAL) {
            entry.got = USES_PLT_SLOT;
        } else if needs.contains(SymbolNeeds::GOT) {
            entry.got = if is_preemptible {
                words.add(zero, Some(scanner.target.got_slot))
            } else if options.is_position_independent() && !flags.contains(SymbolFlags::ABSOLUTE) {
                words.add(GotValue::Address, Some(scanner.target.relative))
            } else {
                words.add(GotValue::Address, None)
            };
        }
        if needs.contains(SymbolNeeds::TLS_GD) {
            if is_preemptible {
                entry.tls_gd = words.add(zero, Some(x86_64::R_X86_64_DTPMOD64));
                words.add(tls_offset, Some(x86_64::R_X86_64_DTPOFF64));
            } else {
                entry.tls_gd = words.add_own_module(options);
                words.add(tls_offset, None);
            }
        }
        if needs.contains(SymbolNeeds::TLS_IE) {
            entry.tls_ie = if is_preemptible || options.is_shared() {
                words.add(tls_offset, Some(x86_64::R_X86_64_TPOFF64))
            } else {
                words.add(GotValue::ThreadOffset, None)
            };
            self.has_static_tls |= options.is_shared();
        }
        if needs.contains(SymbolNeeds::TLS_DESCRIPTOR) {
            entry.tls_descriptor = words.add(tls_offset, Some(x86_64::R_X86_64_TLSDESC));
            // With `-z rel` the loader takes a descriptor's addend from its second word.
            words.add(if options.dynamic.implicit_addends { tls_offset } else { zero }, None);
        }
        if needs.contains(SymbolNeeds::PLT) && is_preemptible {
            self.plt.push(symbol);
        }
        self.symbols.push(entry);
    }

    /// The slots of a symbol that has any.
    #[inline]
    pub fn of_symbol(&self, symbol: SymbolId) -> Option<&SymbolSlots> {
        let index = match symbol {
            SymbolId::Global(name) => *self.index_of_name.get(name.index())? as usize,
            SymbolId::Local(..) => self.symbols.partition_point(|entry| entry.symbol < symbol),
        };
        self.symbols.get(index).filter(|entry| entry.symbol == symbol)
    }

    /// The slot that serves one need of a symbol.
    #[inline]
    pub fn slot(&self, symbol: SymbolId, need: SymbolNeeds) -> Option<GotSlot> {
        let entry = self.of_symbol(symbol)?;
        let index = match need {
            SymbolNeeds::TLS_GD => entry.tls_gd,
            SymbolNeeds::TLS_IE => entry.tls_ie,
            SymbolNeeds::TLS_DESCRIPTOR => entry.tls_descriptor,
            _ if entry.got == USES_PLT_SLOT => return Some(GotSlot::Plt(entry.plt as usize)),
            _ => entry.got,
        };
        Some(GotSlot::Got(index as usize))
    }

    /// The `.got` entries, with their indexes, whose relocations are of the type `relative`, or else are not.
    pub fn relocated_entries(&self, relative: u32, wants_relative: bool) -> impl Iterator<Item = (usize, &GotEntry)> {
        let is_wanted = move |kind: u32| (kind == relative) == wants_relative;
        self.got.iter().enumerate().filter(move |(_, entry)| entry.relocation.is_some_and(is_wanted))
    }

    pub(super) fn size(&self, synthetic: SyntheticSection, options: &Options) -> u64 {
        let count = self.plt.len() as u64;
        match synthetic {
            SyntheticSection::Got => 8 * self.got.len() as u64,
            SyntheticSection::GotPlt if self.has_got_plt => 8 * (LOADER_WORDS + count),
            SyntheticSection::Plt if count > 0 => self.entry_size() * (1 + count),
            SyntheticSection::PltSec if self.has_ibt => plt::ENTRY_SIZE * count,
            SyntheticSection::PltRelocations => synthetic.attributes(options).entry_size * count,
            _ => 0,
        }
    }

    /// The size of an entry of the PLT, and of its header.
    #[inline]
    pub fn entry_size(&self) -> u64 {
        if self.has_retpolines { plt::RETPOLINE_ENTRY_SIZE } else { plt::ENTRY_SIZE }
    }

    /// The section that calls go to.
    pub fn call_section(&self) -> SyntheticSection {
        if self.has_ibt { SyntheticSection::PltSec } else { SyntheticSection::Plt }
    }

    /// The offset in that section of a symbol's entry.
    #[inline]
    pub fn call_offset(&self, symbol: SymbolId) -> u64 {
        let index = self.of_symbol(symbol).map_or(0, |entry| u64::from(entry.plt));
        // `.plt` starts with a header, and `.plt.sec` does not.
        let headers = if self.has_ibt { 0 } else { 1 };
        self.entry_size() * (headers + index)
    }
}

/// Appends the words of one symbol to `.got`.
struct GotWords<'g> {
    got: &'g mut Vec<GotEntry>,
    symbol: SymbolId,
    is_symbolic: bool,
}

impl GotWords<'_> {
    /// Gives the index of the new word.
    fn add(&mut self, value: GotValue, relocation: Option<u32>) -> u32 {
        self.got.push(GotEntry { symbol: self.symbol, value, relocation, is_symbolic: self.is_symbolic });
        self.got.len() as u32 - 1
    }

    /// Adds the TLS module id of the output itself. A program is always module 1.
    fn add_own_module(&mut self, options: &Options) -> u32 {
        if options.is_shared() {
            self.add(GotValue::Number(0), Some(x86_64::R_X86_64_DTPMOD64))
        } else {
            self.add(GotValue::Number(1), None)
        }
    }
}
