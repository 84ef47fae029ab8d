//! Changes to bitcode that keep its size, so that no offset in it goes stale.

use offld_linker::bitstream::{Block, Entry, Record};

use super::codes::{FUNCTION_RECORD, MODULE_BLOCK, STRING_TABLE_BLOCK, SYMBOL_TABLE_BLOCK, VARIABLE_RECORD};

const ASSEMBLY_RECORD: u64 = 4;
const ALIAS_RECORD: u64 = 14;
const METADATA_BLOCK: u64 = 15;
const METADATA_STRINGS_RECORD: u64 = 35;
const SUMMARY_FLAGS_RECORD: u64 = 20;
const THIN_SUMMARY_BLOCK: u64 = 20;
const FULL_SUMMARY_BLOCK: u64 = 24;

/// A module flag that must be equal in all modules that are merged. Clang sets it for full LTO, and seldom for thin.
const SPLIT_FLAG: &[u8] = b"EnableSplitLTOUnit";
/// The same among the flags of a summary.
const SPLIT_BIT: u64 = 8;

/// Where variables, functions and aliases keep these fields. An alias has only the first.
const LINKAGE: usize = 5;
const VARIABLE_SECTION: usize = 7;
const FUNCTION_SECTION: usize = 8;
const VARIABLE_COMDAT: usize = 13;
const FUNCTION_COMDAT: usize = 14;

/// The numbers of LLVM's linkage types.
const EXTERNAL: u64 = 0;
const INTERNAL: u64 = 3;
const COMMON: u64 = 8;
const WEAK: u64 = 16;
const WEAK_ODR: u64 = 17;
const LINK_ONCE: u64 = 18;
const LINK_ONCE_ODR: u64 = 19;

/// What [`relink`] does to a global definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relinking {
    /// Nothing.
    Leave,
    /// It stays even if the module has no use for it.
    Retain,
    /// The same, but it may be replaced, so it is not inlined.
    Weaken,
    /// It gives way to another definition of the name.
    Yield,
    /// It becomes local, unless it has a section of its own choosing or the module's assembly may mention it.
    Internalize,
}

/// A copy of a bitcode file with the linkage of its global definitions changed as `choose` says for their names.
/// `None` if the bitcode is not sound.
pub fn relink(bytes: &[u8], choose: impl Fn(&[u8]) -> Relinking) -> Option<Vec<u8>> {
    let mut copy = bytes.to_vec();
    let mut records = Vec::new();
    for (id, mut block) in Block::of_file(bytes)?.nested_blocks() {
        if id == MODULE_BLOCK {
            records.extend(block.records()?);
        } else if id == SYMBOL_TABLE_BLOCK {
            // The table is stale now. LLVM makes a new one if it does not know the version, which is the first word.
            let Entry::Record(table) = block.next_entry()? else { return None };
            let version = table.blob.get(..4)?.as_ptr().addr() - bytes.as_ptr().addr();
            copy[version..][..4].fill(0);
        } else if id == STRING_TABLE_BLOCK {
            let Entry::Record(strings) = block.next_entry()? else { return None };
            let assembly: Vec<u8> =
                records.iter().filter(|record| record.code == ASSEMBLY_RECORD).flat_map(Record::bytes).collect();
            for record in records.drain(..).filter(is_global_definition) {
                let name = strings.blob.get(record.operands[0] as usize..)?.get(..record.operands[1] as usize)?;
                // This byte tells LLVM not to mangle the name.
                let name = name.strip_prefix(b"\x01").unwrap_or(name);
                let is_pinned = has_section(&record) || memchr::memmem::find(&assembly, name).is_some();
                match choose(name) {
                    Relinking::Internalize if is_pinned => apply(&record, Relinking::Retain, &mut copy)?,
                    relinking => apply(&record, relinking, &mut copy)?,
                }
            }
        }
    }
    Some(copy)
}

/// A copy of bitcode that was written for ThinLTO, marked for full LTO. `None` for any other bitcode.
pub fn thin_to_full(bytes: &[u8]) -> Option<Vec<u8>> {
    let (_, module) = Block::of_file(bytes)?.nested_blocks().find(|(id, _)| *id == MODULE_BLOCK)?;
    let (_, mut summary) = module.clone().nested_blocks().find(|(id, _)| *id == THIN_SUMMARY_BLOCK)?;
    let mut copy = bytes.to_vec();
    summary.id?.write(FULL_SUMMARY_BLOCK, &mut copy)?;
    let flags = find_record(&mut summary, SUMMARY_FLAGS_RECORD).and_then(|record| record.operands.first().copied());
    // Under another name, the flag of a module that is not split no longer conflicts with that of one that is.
    if flags.is_some_and(|flags| flags & SPLIT_BIT == 0)
        && let Some(name) = metadata_string(module, SPLIT_FLAG)
    {
        copy[name.as_ptr().addr() - bytes.as_ptr().addr()].make_ascii_lowercase();
    }
    Some(copy)
}

fn find_record<'a>(block: &mut Block<'a>, code: u64) -> Option<Record<'a>> {
    loop {
        match block.next_entry()? {
            Entry::Record(record) if record.code == code => return Some(record),
            Entry::End => return None,
            _ => {}
        }
    }
}

/// Where a module keeps the string of metadata that equals `wanted`.
fn metadata_string<'a>(module: Block<'a>, wanted: &[u8]) -> Option<&'a [u8]> {
    let (_, mut metadata) = module.nested_blocks().find(|(id, _)| *id == METADATA_BLOCK)?;
    let record = find_record(&mut metadata, METADATA_STRINGS_RECORD)?;
    let &[count, lengths_size] = &record.operands[..] else { return None };
    let (lengths, mut text) = record.blob.split_at_checked(usize::try_from(lengths_size).ok()?)?;
    let mut lengths = Block::of_numbers(lengths);
    for _ in 0..count {
        let string = text.split_off(..usize::try_from(lengths.variable(6)?).ok()?)?;
        if string == wanted {
            return Some(string);
        }
    }
    None
}

fn is_global_definition(record: &Record<'_>) -> bool {
    let &[_, _, _, _, body, linkage, ..] = &record.operands[..] else { return false };
    let is_defined = match record.code {
        VARIABLE_RECORD => body != 0,
        FUNCTION_RECORD => body == 0,
        code => code == ALIAS_RECORD,
    };
    is_defined && matches!(linkage, EXTERNAL | COMMON | WEAK..=LINK_ONCE_ODR)
}

fn has_section(record: &Record<'_>) -> bool {
    let field = if record.code == VARIABLE_RECORD { VARIABLE_SECTION } else { FUNCTION_SECTION };
    record.code != ALIAS_RECORD && record.operands.get(field).is_some_and(|section| *section != 0)
}

fn apply(record: &Record<'_>, relinking: Relinking, bytes: &mut [u8]) -> Option<()> {
    let linkage = match (relinking, record.operands[LINKAGE]) {
        (Relinking::Internalize, _) => INTERNAL,
        (Relinking::Retain, LINK_ONCE) | (Relinking::Weaken, EXTERNAL | WEAK..=LINK_ONCE_ODR) => WEAK,
        (Relinking::Retain, LINK_ONCE_ODR) => WEAK_ODR,
        (Relinking::Yield, EXTERNAL | WEAK) => LINK_ONCE,
        (Relinking::Yield, WEAK_ODR) => LINK_ONCE_ODR,
        _ => return Some(()),
    };
    // In a group, a local definition could be discarded for another file's group of the same name.
    let comdat = if record.code == VARIABLE_RECORD { VARIABLE_COMDAT } else { FUNCTION_COMDAT };
    if linkage == INTERNAL
        && record.code != ALIAS_RECORD
        && let Some(comdat) = record.fields.get(comdat)
    {
        comdat.write(0, bytes)?;
    }
    record.fields.get(LINKAGE)?.write(linkage, bytes)
}
