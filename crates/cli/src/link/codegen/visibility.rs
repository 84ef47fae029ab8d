//! Carries the visibility of names across LTO.
//!
//! A name has the strictest visibility of all its declarations and definitions. LLVM keeps only the definition's, and
//! drops a declaration that the optimized code does not use. So what resolution found is written into its objects.

use std::collections::{HashMap, HashSet};

use object::elf;
use offld_linker::objects::{ElfEditor, ElfObject, Symbol, SymbolSection};
use offld_linker::options::Visibility;
use offld_linker::{Input, Result, Store, SymbolView};

use crate::support::elf::edited;

/// Gives the `generated` objects the visibility of `symbols`, which are those that the bitcode mentions.
pub(crate) fn impose<'a>(generated: &mut [Input<'a>], symbols: &[SymbolView<'_>], store: &'a Store) -> Result<()> {
    let restricted = || symbols.iter().filter(|symbol| symbol.visibility != Visibility::Default);
    let strictest: HashMap<_, _> = restricted().map(|symbol| (symbol.name, symbol.visibility)).collect();
    if strictest.is_empty() {
        return Ok(());
    }
    let mut mentioned = HashSet::new();
    let count = generated.len();
    for (index, input) in generated.iter_mut().enumerate() {
        let object = ElfObject::parse(input)?;
        let mut editor = ElfEditor::new(&object);
        for (symbol_index, symbol) in object.symbols()?.iter().enumerate().filter(|(_, symbol)| !symbol.is_local()) {
            let Some((&name, &wanted)) = strictest.get_key_value(symbol.name) else { continue };
            mentioned.insert(name);
            if symbol.is_visible() && symbol.visibility() != wanted {
                editor.symbols_mut()?[symbol_index].set_visibility(wanted);
            }
        }
        // The last object declares what machine code still has and the generated code has lost.
        if index + 1 == count {
            for symbol in restricted().filter(|symbol| symbol.used_outside_bitcode) {
                if mentioned.insert(symbol.name) {
                    declare_weak(&mut editor, symbol)?;
                }
            }
        }
        *input = edited(editor, store)?;
    }
    Ok(())
}

fn declare_weak(editor: &mut ElfEditor<'_, '_>, symbol: &SymbolView<'_>) -> Result<()> {
    let mut declaration = Symbol::new(elf::STB_WEAK, elf::STT_NOTYPE, SymbolSection::Undefined);
    declaration.set_visibility(symbol.visibility);
    let index = editor.add_symbol(declaration)?;
    Ok(editor.rename_symbol(index, symbol.name)?)
}
