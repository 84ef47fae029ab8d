//! `.dynamic`.

use super::Table;
use crate::elf::{self, Cursor, DynamicTag};
use crate::ids::{NameId, OutputId, SymbolId};
use crate::image::Image;
use crate::options::{OutputKind, Symbolic};
use crate::outputs::Outputs;
use crate::plan::Plan;
use crate::resolve::init_and_fini;

enum Value {
    Number(u64),
    TableAddress(Table),
    TableSize(Table),
    Address(OutputId),
    Size(OutputId),
    Symbol(NameId),
}

pub(crate) fn size(plan: &Plan<'_>, outputs: &Outputs<'_>) -> u64 {
    16 * (1 + entries(plan, outputs).len() as u64)
}

pub(super) fn write(image: &Image<'_, '_>, buffer: &mut [u8]) {
    let (layout, mut cursor) = (image.layout, Cursor(buffer));
    for (tag, value) in entries(image.plan, image.outputs) {
        cursor.u64(tag.0 as u64);
        cursor.u64(match value {
            Value::Number(number) => number,
            Value::TableAddress(table) => layout.table(table),
            Value::TableSize(table) => layout.table_size(table),
            Value::Address(output) => layout.extents[output].address,
            Value::Size(output) => layout.extents[output].size,
            Value::Symbol(name) => image.address_of(SymbolId::Global(name)),
        });
    }
}

fn entries(plan: &Plan<'_>, outputs: &Outputs<'_>) -> Vec<(DynamicTag, Value)> {
    let (link, tables) = (plan.link, &plan.tables);
    let mut entries: Vec<_> =
        tables.dynamic_symbols.tags.iter().map(|&(tag, offset)| (tag, Value::Number(offset))).collect();
    entries.extend(flag_entries(plan).into_iter().map(|(tag, number)| (tag, Value::Number(number))));

    let mut describe = |table: Table, address: DynamicTag, size: Option<DynamicTag>, numbers: &[(DynamicTag, u64)]| {
        if outputs.of_table(table).is_some() {
            entries.push((address, Value::TableAddress(table)));
            entries.extend(size.map(|tag| (tag, Value::TableSize(table))));
            entries.extend(
                numbers.iter().filter(|(_, number)| *number != 0).map(|&(tag, number)| (tag, Value::Number(number))),
            );
        }
    };
    let ([form, size, entry, count], entry_size) = match link.options.dynamic.implicit_addends {
        true => ([elf::DT_REL, elf::DT_RELSZ, elf::DT_RELENT, elf::DT_RELCOUNT], 16),
        false => ([elf::DT_RELA, elf::DT_RELASZ, elf::DT_RELAENT, elf::DT_RELACOUNT], 24),
    };
    let (relative, versions) = (tables.dynamic_relocations.relative_count as u64, &tables.dynamic_symbols.versions);
    describe(Table::DynamicRelocations, form, Some(size), &[(entry, entry_size), (count, relative)]);
    describe(Table::PackedRelocations, elf::DT_RELR, Some(elf::DT_RELRSZ), &[(elf::DT_RELRENT, 8)]);
    describe(Table::PltRelocations, elf::DT_JMPREL, Some(elf::DT_PLTRELSZ), &[(elf::DT_PLTREL, form.0 as u64)]);
    if outputs.of_table(Table::PltRelocations).is_some() {
        describe(Table::GotPlt, elf::DT_PLTGOT, None, &[]);
    }
    describe(Table::DynamicSymbols, elf::DT_SYMTAB, None, &[(elf::DT_SYMENT, 24)]);
    describe(Table::DynamicStrings, elf::DT_STRTAB, Some(elf::DT_STRSZ), &[]);
    describe(Table::GnuHash, elf::DT_GNU_HASH, None, &[]);
    describe(Table::SysvHash, elf::DT_HASH, None, &[]);
    describe(Table::SymbolVersions, elf::DT_VERSYM, None, &[]);
    describe(Table::VersionDefinitions, elf::DT_VERDEF, None, &[(elf::DT_VERDEFNUM, versions.definition_count.into())]);
    describe(Table::VersionNeeds, elf::DT_VERNEED, None, &[(elf::DT_VERNEEDNUM, versions.need_count.into())]);

    for (name, address, size) in [
        (".preinit_array", elf::DT_PREINIT_ARRAY, elf::DT_PREINIT_ARRAYSZ),
        (".init_array", elf::DT_INIT_ARRAY, elf::DT_INIT_ARRAYSZ),
        (".fini_array", elf::DT_FINI_ARRAY, elf::DT_FINI_ARRAYSZ),
    ] {
        if let Some(output) = outputs.named(name.as_bytes()).filter(|&output| outputs.list[output].is_present) {
            entries.extend([(address, Value::Address(output)), (size, Value::Size(output))]);
        }
    }
    for (tag, name) in [elf::DT_INIT, elf::DT_FINI].into_iter().zip(init_and_fini(link.options)) {
        entries.extend(link.find_defined(name).map(|name| (tag, Value::Symbol(name))));
    }
    entries
}

fn flag_entries(plan: &Plan<'_>) -> Vec<(DynamicTag, u64)> {
    let (options, dynamic) = (plan.link.options, &plan.link.options.dynamic);
    let has_text_relocations = plan.marks.findings.has_text_relocations;
    let bits = |all: &[(bool, u64)]| all.iter().filter(|(is_set, _)| *is_set).fold(0, |bits, (_, bit)| bits | bit);
    let flags = bits(&[
        (options.symbols.symbolic == Symbolic::All, elf::DF_SYMBOLIC.0),
        (dynamic.origin, elf::DF_ORIGIN.0),
        (dynamic.bind_now, elf::DF_BIND_NOW.0),
        (has_text_relocations, elf::DF_TEXTREL.0),
        (plan.tables.slots.has_static_tls, elf::DF_STATIC_TLS.0),
    ]);
    let flags_1 = dynamic.flags_1
        | bits(&[
            (dynamic.origin, elf::DF_1_ORIGIN.0),
            (dynamic.bind_now, elf::DF_1_NOW.0),
            (options.kind == OutputKind::PositionIndependent, elf::DF_1_PIE.0),
        ]);
    let all = [
        (flags != 0, elf::DT_FLAGS, flags),
        (flags_1 != 0, elf::DT_FLAGS_1, flags_1),
        (!options.is_shared() && !dynamic.read_only, elf::DT_DEBUG, 0),
        (has_text_relocations, elf::DT_TEXTREL, 0),
    ];
    all.into_iter().filter(|entry| entry.0).map(|(_, tag, number)| (tag, number)).collect()
}
