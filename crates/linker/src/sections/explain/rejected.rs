//! Relocations that no output of this kind could carry out.

use super::describe::{DETAILED, SymbolDescription, defined_in, describe, relocation_name};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::RelocationFields;
use crate::resolve::SymbolFlags;
use crate::sections::mark::RejectedRelocation;
use crate::sections::scanner::{RelocationError, RelocationScanner};

/// Code built without `-fPIC` has one for nearly every access, and more of them tell nothing new.
const MOST_REPORTED: usize = 1000;

pub(super) fn report(
    scanner: RelocationScanner<'_, '_>,
    rejected_relocations: &[RejectedRelocation],
    diagnostics: &mut Diagnostics,
) {
    // A symbol that is undefined has had its error.
    let has_errors = diagnostics.has_errors();
    let fresh = rejected_relocations
        .iter()
        .filter(|rejected| !(has_errors && rejected.target.flags.contains(SymbolFlags::MISSING)));
    for (number, rejected) in fresh.take(MOST_REPORTED).enumerate() {
        let site = scanner.link.location(rejected.section, rejected.relocation.offset());
        let lines = defined_in(scanner.link, rejected.target.symbol) + &site.lines("referenced by", number < DETAILED);
        diagnostics.add(scanner.link.options.checks.error_policy(), heading(scanner, rejected) + &lines);
    }
}

fn heading(scanner: RelocationScanner<'_, '_>, rejected: &RejectedRelocation) -> String {
    let link = scanner.link;
    let kind = relocation_name(scanner.target, rejected.relocation.kind());
    let symbol = match describe(link, rejected.target.symbol) {
        SymbolDescription::Section(name) if rejected.error.is_none() => {
            return format!("relocation refers to a discarded section: {name}");
        }
        SymbolDescription::Section(_) => SymbolDescription::Unnamed,
        other => other,
    };
    let bare = symbol.bare();
    match rejected.error {
        None => format!("relocation refers to a symbol in a discarded section: {bare}"),
        Some(RelocationError::UnknownType) => format!("unknown relocation {kind} against {symbol}"),
        Some(RelocationError::InvalidSymbol) => {
            format!("relocation {kind} has an invalid symbol index; the file is damaged, so rebuild it")
        }
        Some(RelocationError::UndefinedLocal) => {
            format!("undefined symbol: {bare}\n>>> it is local, so only its own file can define it")
        }
        Some(RelocationError::NotPositionIndependent) => {
            format!("relocation {kind} cannot be used against {symbol}; recompile with -fPIC")
        }
        Some(RelocationError::ReadOnly) => format!(
            "relocation {kind} cannot be used against {symbol}; recompile with -fPIC\n\
             >>> it is in a read-only section; '-Wl,-z,notext' allows text relocations in the output"
        ),
        Some(RelocationError::RelativeToAbsolute) => {
            format!("relocation {kind} cannot refer to absolute symbol: {bare}\n>>> load it through the GOT")
        }
        Some(RelocationError::NoCopyRelocations) => {
            format!("unresolvable relocation {kind} against {symbol}; recompile with -fPIC or remove '-z nocopyreloc'")
        }
        Some(RelocationError::LocalExecInLibrary) if link.options.is_shared() => {
            format!("relocation {kind} against {bare} cannot be used with -shared; recompile with -fPIC")
        }
        Some(RelocationError::LocalExecInLibrary) => {
            format!("relocation {kind} cannot be used against {symbol}; recompile with -fPIC")
        }
        Some(RelocationError::ThreadLocalMismatch) => {
            format!(
                "TLS attribute mismatch: {bare}\n\
                 >>> {kind} does not fit its definition: declare it thread-local in all files or in none"
            )
        }
        Some(RelocationError::UnknownSize) => {
            format!("relocation {kind} needs the size of undefined {symbol}; link with the library that defines it")
        }
        Some(RelocationError::BadDescriptorCode) => {
            format!("{kind} against {symbol} must be used in leaq x@tlsdesc(%rip), %REG or call *(%rax)")
        }
    }
}
