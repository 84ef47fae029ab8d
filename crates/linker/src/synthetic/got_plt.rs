//! Allocates the GOT and the PLT. Slots are handed out in order of name, then of file and symbol for local symbols.

use super::kinds::Table;
use crate::base::ids::{FileId, Id, IdVec, NameId, SymbolId};
use crate::options::Options;
use crate::resolve::{Facts, Provided};
use crate::sections::{Marks, Needs, Rules};
use crate::target::x86_64::properties::Properties;
use crate::target::x86_64::{self, plt};

/// The words at the start of `.got.plt` that belong to the loader.
pub(crate) const LOADER_WORDS: u64 = 3;

/// Stands for the `.got` entry of an IFUNC that has none, because its `.got.plt` slot serves.
const USES_PLT_SLOT: u32 = u32::MAX;

/// The entries of `.got`, `.got.plt` and the PLT.
#[derive(Default)]
pub(crate) struct Slots {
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
    pub is_tracked: bool,
    pub has_static_tls: bool,
}

/// A symbol's indexes in the GOT and in the PLT. Each is valid only if it is needed.
pub(crate) struct SymbolSlots {
    symbol: SymbolId,
    pub needs: Needs,
    got: u32,
    tls_pair: u32,
    tls_slot: u32,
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
pub(crate) enum Slot {
    /// An index in `.got`.
    Got(usize),
    /// The `.got.plt` slot of the PLT entry with this index.
    Plt(usize),
}

impl Slots {
    pub(super) fn new(rules: Rules<'_, '_>, marks: &Marks, properties: Properties) -> Self {
        let link = rules.link;
        let mut slots = Self { index_of_name: vec![0; link.names.text.len()].into(), ..Self::default() };
        for name in marks.names_that_need(!(Needs::REACHED | Needs::COPY)) {
            slots.index_of_name[name] = slots.symbols.len() as u32;
            slots.add_symbol(rules, SymbolId::Global(name), marks.needs(name));
        }
        for uses in marks.findings.local_needs.chunk_by(|one, next| one.0 == next.0) {
            let (symbol, _) = uses[0];
            slots.add_symbol(rules, symbol, uses.iter().map(|&(_, needs)| needs).collect());
        }
        slots.bound_count = slots.plt.len();
        for entry in &mut slots.symbols {
            if entry.needs.contains(Needs::PLT) && rules.referent(entry.symbol).facts.contains(Facts::INDIRECT) {
                entry.plt = slots.plt.len() as u32;
                slots.plt.push(entry.symbol);
            }
        }
        if marks.findings.needs_tls_module {
            let mut words =
                GotWords { got: &mut slots.got, symbol: SymbolId::Local(FileId::INTERNAL, 0), is_symbolic: false };
            slots.tls_module = words.add_own_module(link.options);
            words.add(GotValue::Number(0), None);
        }
        let is_base_named = link.resolution.provided.iter().any(|(_, provided)| *provided == Provided::GotBase);
        slots.has_got_plt = !slots.plt.is_empty() || marks.findings.needs_got_base || is_base_named;
        slots.is_tracked = properties.has_branch_tracking();
        slots
    }

    fn add_symbol(&mut self, rules: Rules<'_, '_>, symbol: SymbolId, needs: Needs) {
        let options = rules.link.options;
        let facts = rules.referent(symbol).facts;
        let is_preemptible = facts.contains(Facts::PREEMPTIBLE);
        let zero = GotValue::Number(0);
        let tls_offset = if is_preemptible { zero } else { GotValue::BlockOffset };
        let mut words = GotWords { got: &mut self.got, symbol, is_symbolic: is_preemptible };
        let mut entry = SymbolSlots {
            symbol,
            needs,
            got: 0,
            tls_pair: 0,
            tls_slot: 0,
            tls_descriptor: 0,
            plt: self.plt.len() as u32,
        };

        if !is_preemptible && facts.contains(Facts::INDIRECT) && !needs.contains(Needs::CANONICAL) {
            entry.got = USES_PLT_SLOT;
        } else if needs.contains(Needs::GOT) {
            entry.got = if is_preemptible {
                words.add(zero, Some(rules.target.got_slot))
            } else if options.is_position_independent() && !facts.contains(Facts::ABSOLUTE) {
                words.add(GotValue::Address, Some(rules.target.relative))
            } else {
                words.add(GotValue::Address, None)
            };
        }
        if needs.contains(Needs::TLS_PAIR) {
            if is_preemptible {
                entry.tls_pair = words.add(zero, Some(x86_64::TLS_MODULE));
                words.add(tls_offset, Some(x86_64::TLS_MODULE_OFFSET));
            } else {
                entry.tls_pair = words.add_own_module(options);
                words.add(tls_offset, None);
            }
        }
        if needs.contains(Needs::TLS_SLOT) {
            entry.tls_slot = if is_preemptible || options.is_shared() {
                words.add(tls_offset, Some(x86_64::TLS_POINTER_OFFSET))
            } else {
                words.add(GotValue::ThreadOffset, None)
            };
            self.has_static_tls |= options.is_shared();
        }
        if needs.contains(Needs::TLS_DESCRIPTOR) {
            entry.tls_descriptor = words.add(tls_offset, Some(x86_64::TLS_DESCRIPTOR));
            // With `-z rel` the loader takes a descriptor's addend from its second word.
            words.add(if options.dynamic.implicit_addends { tls_offset } else { zero }, None);
        }
        if needs.contains(Needs::PLT) && is_preemptible {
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
    pub fn slot(&self, symbol: SymbolId, need: Needs) -> Option<Slot> {
        let entry = self.of_symbol(symbol)?;
        let index = match need {
            Needs::TLS_PAIR => entry.tls_pair,
            Needs::TLS_SLOT => entry.tls_slot,
            Needs::TLS_DESCRIPTOR => entry.tls_descriptor,
            _ if entry.got == USES_PLT_SLOT => return Some(Slot::Plt(entry.plt as usize)),
            _ => entry.got,
        };
        Some(Slot::Got(index as usize))
    }

    /// The `.got` entries, with their indexes, whose relocations are of the type `relative`, or else are not.
    pub fn relocated_entries(&self, relative: u32, wants_relative: bool) -> impl Iterator<Item = (usize, &GotEntry)> {
        let is_wanted = move |kind: u32| (kind == relative) == wants_relative;
        self.got.iter().enumerate().filter(move |(_, entry)| entry.relocation.is_some_and(is_wanted))
    }

    pub(super) fn size(&self, table: Table, options: &Options) -> u64 {
        let count = self.plt.len() as u64;
        match table {
            Table::Got => 8 * self.got.len() as u64,
            Table::GotPlt if self.has_got_plt => 8 * (LOADER_WORDS + count),
            Table::Plt if count > 0 => plt::ENTRY_SIZE * (1 + count),
            Table::TrackedPlt if self.is_tracked => plt::ENTRY_SIZE * count,
            Table::PltRelocations => table.shape(options).entry_size * count,
            _ => 0,
        }
    }

    /// The section that calls go to.
    pub fn call_section(&self) -> Table {
        if self.is_tracked { Table::TrackedPlt } else { Table::Plt }
    }

    /// The offset in that section of a symbol's entry.
    #[inline]
    pub fn call_offset(&self, symbol: SymbolId) -> u64 {
        let index = self.of_symbol(symbol).map_or(0, |entry| u64::from(entry.plt));
        // `.plt` starts with a header, and `.plt.sec` does not.
        let headers = if self.is_tracked { 0 } else { 1 };
        plt::ENTRY_SIZE * (headers + index)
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
            self.add(GotValue::Number(0), Some(x86_64::TLS_MODULE))
        } else {
            self.add(GotValue::Number(1), None)
        }
    }
}
