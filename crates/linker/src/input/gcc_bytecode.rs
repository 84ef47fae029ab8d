//! The symbols of an object with GCC's LTO bytecode, from its `.gnu.lto_.symtab` sections.
//!
//! An entry is a name and a COMDAT key, both ended by NUL, then a kind, a visibility, a 64-bit size and a 32-bit slot.

use hashbrown::HashSet;

use super::file::{BytecodeSymbol, FileFormat, GlobalSymbol, InputFile, SymbolClass};
use crate::base::dedupe::StringBatch;
use crate::base::elf::{self, HeaderFields, Visibility};
use crate::base::input::Input;
use crate::elf_file::{ObjectFile, ParseError, ParseResult, damaged};

pub(super) fn parse<'a>(input: &Input<'a>, tables: &[&'a [u8]], batch: &mut StringBatch) -> ParseResult<InputFile<'a>> {
    let mut symbols = Vec::new();
    let mut globals = Vec::new();
    for mut table in tables.iter().copied() {
        while !table.is_empty() {
            let (symbol, class, visibility) = entry(&mut table).ok_or_else(|| damaged("bad LTO symbol table"))?;
            globals.push(GlobalSymbol::new(symbol.name, class, visibility, batch));
            symbols.push(symbol);
        }
    }
    Ok(InputFile { globals, ..InputFile::new(input.clone(), FileFormat::GccBytecode(symbols)) })
}

/// `-r` without a plugin can join bytecode and unrelated machine code, which LTO would then drop.
pub(super) fn check_has_no_other_code(object: &ObjectFile<'_>, tables: &[&[u8]]) -> ParseResult<()> {
    let mut listed = HashSet::new();
    for mut table in tables.iter().copied() {
        while let Some((symbol, class, _)) = entry(&mut table) {
            if class.is_definition() {
                listed.insert(symbol.name);
            }
        }
    }
    for (index, symbol) in object.symbols.iter().enumerate().skip(object.first_global) {
        let name = object.symbol_name(symbol);
        if object.headers[object.section_of(index, symbol)].has(elf::SHF_ALLOC) && !listed.contains(name) {
            return Err(ParseError::new(format!(
                "holds both GCC's LTO bytecode and machine code for '{}', which LTO would drop; make it with gcc -r, not ld -r",
                elf::show(name)
            )));
        }
    }
    Ok(())
}

/// Takes the next entry off a table.
fn entry<'a>(table: &mut &'a [u8]) -> Option<(BytecodeSymbol<'a>, SymbolClass, Visibility)> {
    let name = elf::string_at(table, 0);
    let key = elf::string_at(table, name.len() + 1);
    table.split_off(..name.len() + key.len() + 2)?;
    let fields = table.split_off(..14)?;
    let classes = [
        SymbolClass::Defined,
        SymbolClass::WeakDefined,
        SymbolClass::Undefined,
        SymbolClass::WeakUndefined,
        SymbolClass::Common,
    ];
    let class = match *classes.get(usize::from(fields[0]))? {
        // GCC merges its groups itself, so their symbols only need to be allowed to repeat.
        SymbolClass::Defined if !key.is_empty() => SymbolClass::WeakDefined,
        class => class,
    };
    let visibilities = [Visibility::Default, Visibility::Protected, Visibility::Internal, Visibility::Hidden];
    let symbol = BytecodeSymbol { name, common_size: elf::u64_at(fields, 2)? };
    Some((symbol, class, *visibilities.get(usize::from(fields[1]))?))
}
