//! The GOT and the PLT. Slots are handed out in order of name, then of file and symbol for local symbols.

use super::Table;
use super::dynamic_relocations::Writer;
use crate::elf::Cursor;
use crate::ids::{FileId, Id, IdVec, NameId, SymbolId};
use crate::image::Image;
use crate::mark::{Marks, Needs};
use crate::options::Options;
use crate::relocation::Rules;
use crate::resolve::{Facts, Provided};
use crate::write::Outcome;
use crate::x86_64::{self, Properties, plt};

/// The words at the start of `.got.plt` that belong to the loader.
const LOADER_WORDS: u64 = 3;

#[derive(Default)]
pub(crate) struct Slots {
    /// Sorted by symbol.
    entries: Vec<Entry>,
    /// For each name that has an entry, its index.
    entry_of_name: IdVec<NameId, u32>,
    pub(super) words: Vec<Word>,
    /// Those that the loader binds come first, so that an IFUNC resolver can call them.
    plt: Vec<SymbolId>,
    bound_count: usize,
    tls_module: u32,
    has_got_plt: bool,
    is_tracked: bool,
    pub has_static_tls: bool,
}

/// A symbol's indexes in `words` and in `plt`; each is valid only if it is needed.
pub(crate) struct Entry {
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
pub(super) struct Word {
    pub symbol: SymbolId,
    /// Its contents or, if it has a relocation, the addend.
    pub value: Value,
    pub relocation: Option<u32>,
    /// Whether the relocation names the symbol.
    pub is_symbolic: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Value {
    Number(u8),
    Address,
    BlockOffset,
    ThreadOffset,
}

impl Slots {
    pub(super) fn new(rules: Rules<'_, '_>, marks: &Marks, properties: Properties) -> Self {
        let link = rules.link;
        let mut slots = Self { entry_of_name: vec![0; link.names.text.len()].into(), ..Self::default() };
        let names = marks.names_that_need(!(Needs::REACHED | Needs::COPY));
        let globals = names.into_iter().map(|name| (SymbolId::Global(name), marks.needs(name)));
        let locals = marks.findings.local_needs.chunk_by(|one, next| one.0 == next.0);
        let locals = locals.map(|uses| (uses[0].0, uses.iter().map(|&(_, needs)| needs).collect()));
        let mut indirect = Vec::new();
        for (symbol, needs) in globals.chain(locals) {
            let facts = rules.referent(symbol).facts;
            if let SymbolId::Global(name) = symbol {
                slots.entry_of_name[name] = slots.entries.len() as u32;
            }
            if needs.contains(Needs::PLT) && facts.contains(Facts::INDIRECT) {
                indirect.push(slots.entries.len());
            }
            slots.add(rules, symbol, needs, facts);
        }
        slots.bound_count = slots.plt.len();
        for index in indirect {
            slots.entries[index].plt = slots.plt.len() as u32;
            slots.plt.push(slots.entries[index].symbol);
        }
        if marks.findings.needs_tls_module {
            let nobody = SymbolId::Local(FileId::INTERNAL, 0);
            slots.tls_module = slots.push(nobody, false, &[own_module(link.options), (Value::Number(0), None)]);
        }
        let is_base_named = link.resolution.provided.iter().any(|(_, provided)| *provided == Provided::GotBase);
        slots.has_got_plt = !slots.plt.is_empty() || marks.findings.needs_got_base || is_base_named;
        slots.is_tracked = properties.has_branch_tracking();
        slots
    }

    fn add(&mut self, rules: Rules<'_, '_>, symbol: SymbolId, needs: Needs, facts: Facts) {
        let (options, is_preemptible) = (rules.link.options, facts.contains(Facts::PREEMPTIBLE));
        let (zero, plt) = (Value::Number(0), self.plt.len() as u32);
        let offset = if is_preemptible { zero } else { Value::BlockOffset };
        let mut push = |need: Needs, words: &[(Value, Option<u32>)]| {
            if needs.contains(need) { self.push(symbol, is_preemptible, words) } else { 0 }
        };
        let got = match () {
            () if is_preemptible => push(Needs::GOT, &[(zero, Some(rules.target.got_slot))]),
            // Such a function's `.got.plt` slot serves.
            () if facts.contains(Facts::INDIRECT) && !needs.contains(Needs::CANONICAL) => u32::MAX,
            () => {
                let moves = options.is_position_independent() && !facts.contains(Facts::ABSOLUTE);
                push(Needs::GOT, &[(Value::Address, moves.then_some(rules.target.relative))])
            }
        };
        let module = if is_preemptible { (zero, Some(x86_64::TLS_MODULE)) } else { own_module(options) };
        let tls_pair = push(Needs::TLS_PAIR, &[module, (offset, is_preemptible.then_some(x86_64::TLS_MODULE_OFFSET))]);
        let is_late = is_preemptible || options.is_shared();
        let tls_slot = push(
            Needs::TLS_SLOT,
            &[if is_late { (offset, Some(x86_64::TLS_POINTER_OFFSET)) } else { (Value::ThreadOffset, None) }],
        );
        let argument = if options.dynamic.implicit_addends { offset } else { zero };
        let tls_descriptor = push(Needs::TLS_DESCRIPTOR, &[(offset, Some(x86_64::TLS_DESCRIPTOR)), (argument, None)]);
        self.has_static_tls |= needs.contains(Needs::TLS_SLOT) && options.is_shared();
        self.plt.extend((needs.contains(Needs::PLT) && is_preemptible).then_some(symbol));
        self.entries.push(Entry { symbol, needs, got, tls_pair, tls_slot, tls_descriptor, plt });
    }

    fn push(&mut self, symbol: SymbolId, is_symbolic: bool, words: &[(Value, Option<u32>)]) -> u32 {
        self.words.extend(words.iter().map(|&(value, relocation)| Word { symbol, value, relocation, is_symbolic }));
        (self.words.len() - words.len()) as u32
    }

    /// The entry of a symbol that has one.
    #[inline]
    pub fn entry(&self, symbol: SymbolId) -> Option<&Entry> {
        let index = match symbol {
            SymbolId::Global(name) => *self.entry_of_name.get(name.index())? as usize,
            SymbolId::Local(..) => self.entries.partition_point(|entry| entry.symbol < symbol),
        };
        self.entries.get(index).filter(|entry| entry.symbol == symbol)
    }

    pub(super) fn size(&self, table: Table, options: &Options) -> u64 {
        let count = self.plt.len() as u64;
        match table {
            Table::Got => 8 * self.words.len() as u64,
            Table::GotPlt if self.has_got_plt => 8 * (LOADER_WORDS + count),
            Table::Plt if count > 0 => plt::ENTRY_SIZE * (1 + count),
            Table::TrackedPlt if self.is_tracked => plt::ENTRY_SIZE * count,
            Table::PltRelocations => table.describe(options).1.entry_size * count,
            _ => 0,
        }
    }

    /// The address of the slot that serves one need of a symbol.
    #[inline]
    pub fn slot_address(&self, image: &Image<'_, '_>, symbol: SymbolId, need: Needs) -> u64 {
        let Some(entry) = self.entry(symbol) else { return 0 };
        let word = match need {
            Needs::TLS_PAIR => entry.tls_pair,
            Needs::TLS_SLOT => entry.tls_slot,
            Needs::TLS_DESCRIPTOR => entry.tls_descriptor,
            _ if entry.got == u32::MAX => return plt_slot(image, entry.plt as usize),
            _ => entry.got,
        };
        word_address(image, word as usize)
    }

    pub fn tls_module_address(&self, image: &Image<'_, '_>) -> u64 {
        word_address(image, self.tls_module as usize)
    }

    /// The table that calls go to.
    pub fn call_table(&self) -> Table {
        if self.is_tracked { Table::TrackedPlt } else { Table::Plt }
    }

    /// The offset in that table of a symbol's entry.
    #[inline]
    pub fn call_offset(&self, symbol: SymbolId) -> u64 {
        plt::ENTRY_SIZE * (self.entry(symbol).map_or(0, |entry| u64::from(entry.plt)) + u64::from(!self.is_tracked))
    }

    pub(super) fn write_got(&self, image: &Image<'_, '_>, buffer: &mut [u8]) {
        let (options, mut cursor) = (&image.plan.link.options.dynamic, Cursor(buffer));
        for word in &self.words {
            let is_packed = options.pack_relative && word.relocation == Some(image.plan.target.relative);
            let is_stored =
                word.relocation.is_none() || is_packed || options.apply_relocations || options.implicit_addends;
            cursor.u64(if is_stored { word.evaluate(image) } else { 0 });
        }
    }

    pub(super) fn write_got_plt(&self, image: &Image<'_, '_>, buffer: &mut [u8]) {
        let mut cursor = Cursor(buffer);
        [image.layout.table(Table::Dynamic), 0, 0].into_iter().for_each(|word| cursor.u64(word));
        for (index, &symbol) in self.plt.iter().enumerate() {
            let unbound = lazy_entry(image, index) + plt::binding_offset(self.is_tracked);
            cursor.u64(if index < self.bound_count { unbound } else { image.defined_address(symbol) });
        }
    }

    pub(super) fn write_plt(&self, image: &Image<'_, '_>, table: Table, buffer: &mut [u8], outcome: &mut Outcome) {
        let start = image.layout.table(table);
        let entry = |index: usize| match table {
            Table::Plt => {
                let slot = (!self.is_tracked).then(|| plt_slot(image, index));
                plt::lazy_entry(lazy_entry(image, index), slot, index as u32, start)
            }
            _ => plt::tracked_entry(start + plt::ENTRY_SIZE * index as u64, plt_slot(image, index)),
        };
        let header = (table == Table::Plt).then(|| plt::header(start, image.layout.table(Table::GotPlt)));
        match header.into_iter().chain((0..self.plt.len()).map(entry)).collect::<Option<Vec<_>>>() {
            Some(entries) => buffer.copy_from_slice(&entries.concat()),
            None => outcome.fail_to_reach("the PLT cannot reach .got.plt", start, image.layout.table(Table::GotPlt)),
        }
    }

    pub(super) fn write_plt_relocations(&self, image: &Image<'_, '_>, buffer: &mut [u8]) {
        let mut writer = Writer::new(image, buffer);
        for (index, &symbol) in self.plt.iter().enumerate() {
            if index < self.bound_count {
                writer.put(plt_slot(image, index), x86_64::JUMP_SLOT, Some(symbol), 0);
            } else {
                writer.put(plt_slot(image, index), x86_64::INDIRECT, None, image.defined_address(symbol));
            }
        }
    }
}

impl Word {
    pub fn evaluate(&self, image: &Image<'_, '_>) -> u64 {
        match self.value {
            Value::Number(number) => number.into(),
            Value::Address => image.address_of(self.symbol),
            Value::BlockOffset => image.address_of(self.symbol).wrapping_sub(image.layout.tls_start),
            Value::ThreadOffset => image
                .address_of(self.symbol)
                .wrapping_sub(image.thread_pointer_for(image.plan.rules().referent(self.symbol).facts)),
        }
    }
}

/// A program is always module 1.
fn own_module(options: &Options) -> (Value, Option<u32>) {
    if options.is_shared() { (Value::Number(0), Some(x86_64::TLS_MODULE)) } else { (Value::Number(1), None) }
}

#[inline]
pub(super) fn word_address(image: &Image<'_, '_>, index: usize) -> u64 {
    image.layout.table(Table::Got) + 8 * index as u64
}

fn plt_slot(image: &Image<'_, '_>, index: usize) -> u64 {
    image.layout.table(Table::GotPlt) + 8 * (LOADER_WORDS + index as u64)
}

fn lazy_entry(image: &Image<'_, '_>, index: usize) -> u64 {
    image.layout.table(Table::Plt) + plt::ENTRY_SIZE * (1 + index as u64)
}
