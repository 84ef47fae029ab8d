//! Carries the visibility of names across LTO.
//!
//! A name has the strictest visibility of all its declarations and definitions. LLVM keeps only the definition's, and
//! drops a declaration that the optimized code does not use. So what resolution found is written into its objects.

use std::collections::{HashMap, HashSet};

use object::elf;
use offld_linker::options::Visibility;
use offld_linker::{Input, Result, Store, SymbolView};

use crate::support::elf::{Editor, Object};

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
        let object = Object::parse(input)?;
        let mut editor = Editor::new(&object);
        for symbol in object.symbols.iter().filter(|symbol| symbol.st_bind() != elf::STB_LOCAL) {
            let Some((&name, &wanted)) = strictest.get_key_value(object.symbol_name(symbol)) else { continue };
            mentioned.insert(name);
            let is_looser = [elf::STV_DEFAULT, elf::STV_PROTECTED].contains(&symbol.st_visibility());
            if is_looser && symbol.st_visibility() != encoded(wanted) {
                editor.change(symbol, |symbol| symbol.st_other = symbol.st_other.with_visibility(encoded(wanted)));
            }
        }
        // The last object declares what machine code still has and the generated code has lost.
        if index + 1 == count {
            for symbol in restricted().filter(|symbol| symbol.used_outside_bitcode) {
                if mentioned.insert(symbol.name) {
                    editor.declare_weak(symbol.name, encoded(symbol.visibility))?;
                }
            }
        }
        *input = editor.finish(store)?;
    }
    Ok(())
}

fn encoded(visibility: Visibility) -> elf::SymbolVisibility {
    match visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Protected => elf::STV_PROTECTED,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Internal => elf::STV_INTERNAL,
    }
}
