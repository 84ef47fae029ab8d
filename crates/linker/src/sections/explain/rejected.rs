//! Relocations that no output of this kind could carry out.

use super::describe::{DETAILED, SymbolDescription, defined_in, describe, relocation_name};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::RelocationFields;
use crate::resolve::Facts;
use crate::sections::mark::Refusal;
use crate::sections::scanner::{Fault, Rules};

/// Code built without `-fPIC` has one for nearly every access, and more of them tell nothing new.
const MOST_REPORTED: usize = 1000;

pub(super) fn report(rules: Rules<'_, '_>, refusals: &[Refusal], found: &mut Diagnostics) {
    // A symbol that is undefined has had its error.
    let has_errors = found.has_errors();
    let fresh = refusals.iter().filter(|refusal| !(has_errors && refusal.referent.facts.contains(Facts::MISSING)));
    for (number, refusal) in fresh.take(MOST_REPORTED).enumerate() {
        let site = rules.link.location(refusal.section, refusal.relocation.offset());
        let lines = defined_in(rules.link, refusal.referent.symbol) + &site.lines("referenced by", number < DETAILED);
        found.add(rules.link.options.checks.error_policy(), heading(rules, refusal) + &lines);
    }
}

fn heading(rules: Rules<'_, '_>, refusal: &Refusal) -> String {
    let link = rules.link;
    let kind = relocation_name(rules.target, refusal.relocation.kind());
    let symbol = match describe(link, refusal.referent.symbol) {
        SymbolDescription::Section(name) if refusal.fault.is_none() => {
            return format!("relocation refers to a discarded section: {name}");
        }
        SymbolDescription::Section(_) => SymbolDescription::Unnamed,
        other => other,
    };
    let bare = symbol.bare();
    match refusal.fault {
        None => format!("relocation refers to a symbol in a discarded section: {bare}"),
        Some(Fault::UnknownType) => format!("unknown relocation {kind} against {symbol}"),
        Some(Fault::InvalidSymbol) => {
            format!("relocation {kind} has an invalid symbol index; the file is damaged, so rebuild it")
        }
        Some(Fault::NotPositionIndependent) => {
            format!("relocation {kind} cannot be used against {symbol}; recompile with -fPIC")
        }
        Some(Fault::ReadOnly) => format!(
            "relocation {kind} cannot be used against {symbol}; recompile with -fPIC\n\
             >>> it is in a read-only section; '-Wl,-z,notext' allows text relocations in the output"
        ),
        Some(Fault::RelativeToAbsolute) => {
            format!("relocation {kind} cannot refer to absolute symbol: {bare}\n>>> load it through the GOT")
        }
        Some(Fault::NoCopyRelocations) => {
            format!("unresolvable relocation {kind} against {symbol}; recompile with -fPIC or remove '-z nocopyreloc'")
        }
        Some(Fault::LocalExecInLibrary) if link.options.is_shared() => {
            format!("relocation {kind} against {bare} cannot be used with -shared; recompile with -fPIC")
        }
        Some(Fault::LocalExecInLibrary) => {
            format!("relocation {kind} cannot be used against {symbol}; recompile with -fPIC")
        }
        Some(Fault::ThreadLocalMismatch) => {
            format!(
                "TLS attribute mismatch: {bare}\n\
                 >>> {kind} does not fit its definition: declare it thread-local in all files or in none"
            )
        }
        Some(Fault::UnknownSize) => {
            format!("relocation {kind} needs the size of undefined {symbol}; link with the library that defines it")
        }
        Some(Fault::BadDescriptorCode) => {
            format!("{kind} against {symbol} must be used in leaq x@tlsdesc(%rip), %REG or call *(%rax)")
        }
    }
}
