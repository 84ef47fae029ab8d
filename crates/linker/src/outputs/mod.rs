//! Output sections: what each holds and in what order they stand. Nothing here has an address yet.

mod gather;
mod order;
mod output;
mod relocations;
mod sort;

use hashbrown::HashMap;

use self::gather::Contents;
pub(crate) use self::order::is_relro;
pub(crate) use self::output::{Item, Member, Output, Relation, Relocated, Shape, Source, Step};
use crate::diagnostics::{Diagnostics, Result};
use crate::elf::{self, HeaderFields, SectionFlags, show};
use crate::ids::{BinId, Id, IdVec, OutputId, SectionId};
use crate::options::Policy;
use crate::plan::Plan;
use crate::script::{Command, Expression, OutputRule};
use crate::sections::{Bin, Distinction};
use crate::tables::{self, SymbolTable, Table};

pub(crate) struct Outputs<'a> {
    pub list: IdVec<OutputId, Output<'a>>,
    /// The order of layout, and of the section headers.
    pub steps: Vec<Step<'a>>,
    pub of_bin: IdVec<BinId, Option<OutputId>>,
    of_table: HashMap<Table, OutputId>,
    /// For `-r`: by the `SHT_GROUP` input section, in which gcc may define the signature.
    of_group: HashMap<SectionId, OutputId>,
    by_name: HashMap<&'a [u8], OutputId>,
    /// The values of the scripts' `BYTE` to `QUAD`.
    pub data: Vec<&'a Expression>,
    /// The contents of `.shstrtab`.
    pub names: Vec<u8>,
    /// `.hip_fatbin`, if it is the last section in memory.
    pub tail: Option<OutputId>,
}

impl<'a> Outputs<'a> {
    pub fn new(plan: &Plan<'a>, found: &mut Diagnostics) -> Result<(Self, SymbolTable)> {
        let span = tracing::info_span!("gather").entered();
        let mut bins = gather::run(plan, found);
        sort::run(plan, &mut bins, found);
        let mut outputs = Self {
            list: IdVec::default(),
            steps: Vec::new(),
            of_bin: vec![None; bins.len()].into(),
            of_table: HashMap::new(),
            of_group: HashMap::new(),
            by_name: HashMap::new(),
            data: Vec::new(),
            names: Vec::new(),
            tail: None,
        };
        plan.link.options.script.outputs.iter().for_each(|rule| outputs.add_described(plan, rule, &mut bins));
        outputs.add_orphans(plan, bins, found);
        outputs.settle_shapes(plan);
        order::run(plan, &mut outputs, found);
        relocations::add(plan, &mut outputs);
        drop(span);
        let symbols = SymbolTable::new(plan, &outputs)?;
        outputs.add_last_tables(plan, &symbols)?;
        found.check().map(|()| (outputs, symbols))
    }

    pub fn of_table(&self, table: Table) -> Option<OutputId> {
        self.of_table.get(&table).copied()
    }

    /// `None` for no section, and for one that is not kept.
    #[inline]
    pub fn of_section(&self, plan: &Plan<'_>, section: SectionId) -> Option<OutputId> {
        if section.is_some() && plan.is_kept(section) {
            self.of_bin[plan.sections[section].bin]
        } else {
            self.of_group.get(&section).copied()
        }
    }

    pub fn named(&self, name: &[u8]) -> Option<OutputId> {
        self.by_name.get(name).copied()
    }

    /// The sections that are present.
    pub fn in_order(&self) -> impl DoubleEndedIterator<Item = OutputId> {
        let all = self.steps.iter().filter_map(|step| if let Step::Output(id) = step { Some(*id) } else { None });
        all.filter(|&id| self.list[id].is_present)
    }

    pub fn allocated(&self) -> impl DoubleEndedIterator<Item = OutputId> {
        self.in_order().filter(|&id| self.list[id].is_allocated())
    }

    /// Sets the size of a table that has one part.
    pub fn resize(&mut self, table: Table, size: u64) {
        if let Some(output) = self.of_table(table) {
            self.list[output]
                .members_mut()
                .filter(|member| member.source == Source::Table(table, 0))
                .for_each(|it| it.size = size);
        }
    }

    /// The ids of these sections equal the indexes of their rules.
    fn add_described(&mut self, plan: &Plan<'a>, rule: &'a OutputRule, bins: &mut IdVec<BinId, Contents>) {
        let blank = Shape { kind: elf::SHT_PROGBITS, flags: elf::SHF_ALLOC, alignment: 1, entry_size: 0 };
        let id = self.list.add(Output { rule: Some(rule), ..Output::new(&rule.name[..], blank) });
        for command in rule.commands.iter().filter(|_| !rule.is_discard()) {
            match command {
                Command::Inputs(index) => {
                    self.fill(id, BinId::new(*index), std::mem::take(&mut bins[BinId::new(*index)]))
                }
                Command::Data(width, value) => {
                    let member = Member::new(Source::Data(self.data.len() as u32), (*width).into(), 1);
                    self.data.push(value);
                    self.list[id].items.push(Item::Members(vec![member]));
                    self.list[id].is_present = true;
                }
                _ => {
                    let assignments = &plan.link.options.script.assignments;
                    self.list[id].is_present |=
                        matches!(command, Command::Assign(index) if assignments[*index].is_to_dot());
                    self.list[id].items.push(Item::Command(command));
                }
            }
        }
        if !rule.is_discard() && self.named(&rule.name).is_none_or(|earlier| !self.list[earlier].is_present) {
            self.by_name.insert(&rule.name, id);
        }
    }

    fn fill(&mut self, output: OutputId, bin: BinId, contents: Contents) {
        self.of_bin[bin] = Some(output);
        self.of_table.extend(contents.tables.iter().map(|&table| (table, output)));
        self.list[output].add(contents);
    }

    fn add_orphans(&mut self, plan: &Plan<'a>, bins: IdVec<BinId, Contents>, found: &mut Diagnostics) {
        let options = plan.link.options;
        let all = bins.ids().zip(plan.sections.bins.list()).zip(bins);
        let mut orphans: Vec<_> = all.filter(|(_, contents)| contents.shape.is_some()).collect();
        orphans.sort_unstable_by_key(|(_, contents)| contents.position);
        for ((id, bin), contents) in orphans {
            let (Bin::Named(name, distinction), Some(shape)) = (bin, contents.shape) else { continue };
            if options.script.has_sections && options.checks.orphans != Policy::Ignore {
                for section in contents.runs.iter().flatten().filter_map(|member| member.source.section(plan)) {
                    found.add(
                        options.checks.orphans,
                        format!("{} is being placed in '{}'", plan.link.describe(section), show(name)),
                    );
                }
            }
            let described =
                self.named(name).filter(|&output| self.list[output].rule.is_some() && distinction == Distinction::None);
            let output = described.unwrap_or_else(|| self.list.add(Output::new(name, shape)));
            self.by_name.entry(name).or_insert(output);
            self.fill(output, id, contents);
        }
    }

    /// Applies what scripts and options say over what the members do.
    fn settle_shapes(&mut self, plan: &Plan<'a>) {
        let options = plan.link.options;
        let keeps_groups = options.is_relocatable() && !options.sections.force_group_allocation;
        let mut inherited = elf::SHF_ALLOC;
        for output in self.list.iter_mut() {
            let followed = |member: &Member| {
                let Source::Section(section) = member.source else { return None };
                let header = plan.link.header(section);
                header.has(elf::SHF_LINK_ORDER).then(|| SectionId::new(section.file, header.link()))
            };
            let first = output.members().next().map(|member| member.source);
            let leader = output.has(elf::SHF_LINK_ORDER).then(|| output.members().find_map(followed)).flatten();
            output.relation = match first {
                Some(Source::Table(table, _)) => Relation::Table(table),
                _ => leader.map_or(Relation::None, Relation::Follows),
            };
            let shape = &mut output.shape;
            if output.position == gather::Position::Nowhere {
                // Like its neighbour, so that it starts no segment of its own.
                shape.flags = inherited;
            }
            inherited = shape.flags & (elf::SHF_ALLOC | elf::SHF_WRITE);
            shape.flags.remove(if options.is_relocatable() { SectionFlags(0) } else { elf::SHF_GNU_RETAIN });
            shape.flags.remove(if keeps_groups { elf::SHF_COMPRESSED } else { elf::SHF_COMPRESSED | elf::SHF_GROUP });
            match &output.name[..] {
                b".init_array" => shape.kind = elf::SHT_INIT_ARRAY,
                b".fini_array" => shape.kind = elf::SHT_FINI_ARRAY,
                _ => {}
            }
            if let Some(rule) = output.rule {
                shape.kind = rule.kind.unwrap_or(shape.kind);
                shape.flags.remove(if rule.is_unallocated { elf::SHF_ALLOC } else { SectionFlags(0) });
            }
        }
    }

    /// Makes an output section of one table, without a place in the order.
    fn add_table(&mut self, plan: &Plan<'a>, table: Table, sizes: Vec<u64>) -> OutputId {
        let (name, shape) = table.describe(plan.link.options);
        let members = (0..).zip(sizes).map(|(part, size)| Member::new(Source::Table(table, part), size, 1)).collect();
        let items = vec![Item::Members(members)];
        let id = self.list.add(Output {
            items,
            relation: Relation::Table(table),
            is_present: true,
            ..Output::new(name, shape)
        });
        self.of_table.insert(table, id);
        id
    }

    /// Adds the tables that describe the others, and numbers and names all sections.
    fn add_last_tables(&mut self, plan: &Plan<'a>, symbols: &SymbolTable) -> Result<()> {
        let has_index = plan.link.options.sections.gdb_index && self.named(b".debug_info").is_some();
        let needs_long_indexes = self.in_order().count() + 8 >= usize::from(elf::SHN_LORESERVE);
        for (table, sizes) in [
            (Table::GdbIndex, if has_index { vec![0] } else { Vec::new() }),
            (Table::Symbols, symbols.part_sizes(Table::Symbols)),
            (
                Table::SymbolSectionIndexes,
                if needs_long_indexes { symbols.part_sizes(Table::SymbolSectionIndexes) } else { Vec::new() },
            ),
            (Table::SectionNames, if plan.link.options.layout.no_section_headers { Vec::new() } else { vec![0] }),
            (Table::Strings, symbols.part_sizes(Table::Strings)),
        ] {
            if !sizes.is_empty() {
                let id = self.add_table(plan, table, sizes);
                self.steps.push(Step::Output(id));
            }
        }
        self.names.push(0);
        for (index, id) in (1..).zip(self.in_order().collect::<Vec<_>>()) {
            let output = &mut self.list[id];
            output.index = index;
            output.name_offset = u32::try_from(self.names.len())
                .map_err(|_| Diagnostics::error("the names of the sections pass 4 GiB"))?;
            self.names.extend(output.name.iter().chain(&[0]));
        }
        self.resize(Table::SectionNames, self.names.len() as u64);
        self.resize(Table::Dynamic, tables::dynamic::size(plan, self));
        Ok(())
    }
}
