//! Lists the global symbols and COMDAT groups of LLVM bitcode.

use super::file::{BytecodeSymbol, FileFormat, GlobalSymbol, InputFile, SymbolClass};
use crate::base::dedupe::StringBatch;
use crate::base::elf::Visibility;
use crate::base::input::Input;
use crate::bitcode::{LtoSymbol, LtoSymbolTable};
use crate::elf_file::{ParseResult, damaged};

pub(super) fn parse<'a>(input: Input<'a>, batch: &mut StringBatch) -> ParseResult<InputFile<'a>> {
    let table = LtoSymbolTable::find(input.bytes)?;
    table.check_version()?;
    let Some((comdats, lto_symbols)) = table.comdats().zip(table.global_symbols()) else {
        return Err(damaged("bad bitcode symbol table"));
    };
    // For each COMDAT, its number as `GlobalSymbol::group` has it.
    let mut groups = Vec::new();
    let mut signature_names = Vec::new();
    for comdat in comdats {
        if comdat.is_deduplicated {
            signature_names.push(comdat.name);
            groups.push(signature_names.len() as u32);
        } else {
            groups.push(0);
        }
    }
    let mut symbols = Vec::new();
    let mut globals = Vec::new();
    for symbol in lto_symbols {
        let group = groups.get(symbol.comdat).copied().unwrap_or(0);
        globals.push(GlobalSymbol {
            group,
            ..GlobalSymbol::new(symbol.name, class_of(&symbol), symbol.visibility, batch)
        });
        symbols.push(BytecodeSymbol { name: symbol.name, common_size: symbol.common_size });
    }
    let mut signatures = Vec::new();
    for name in signature_names {
        signatures.push(globals.len() as u32);
        globals.push(GlobalSymbol::new(name, SymbolClass::Mention, Visibility::Default, batch));
        symbols.push(BytecodeSymbol { name, common_size: 0 });
    }
    Ok(InputFile { globals, signatures, ..InputFile::new(input, FileFormat::Bitcode(symbols)) })
}

fn class_of(symbol: &LtoSymbol<'_>) -> SymbolClass {
    match symbol {
        LtoSymbol { is_undefined: true, is_weak: true, .. } => SymbolClass::WeakUndefined,
        LtoSymbol { is_undefined: true, .. } => SymbolClass::Undefined,
        LtoSymbol { is_common: true, .. } => SymbolClass::Common,
        LtoSymbol { is_weak: true, .. } => SymbolClass::WeakDefined,
        _ => SymbolClass::Defined,
    }
}
