//! Options that say which symbols exist and which are exported.

use offld_linker::Source;
use offld_linker::options::{Discard, Symbolic, Visibility};

use super::row::{OptionGroup, OptionRow, option};
use crate::arguments::state::TextKind;

pub(super) const GROUP: OptionGroup = OptionGroup { title: "Symbols", options: OPTIONS, keywords: KEYWORDS };

#[rustfmt::skip]
const OPTIONS: &[OptionRow] = &[
    option("-e --entry=SYMBOL", "Start the program at this symbol or address (default: _start)",
        |link, given| link.command.options.symbols.entry = Some(given.name())),
    option("-init=SYMBOL", "Call this function at load time (default: _init)",
        |link, given| link.command.options.symbols.init = Some(given.name())),
    option("-fini=SYMBOL", "Call this function at unload time (default: _fini)",
        |link, given| link.command.options.symbols.fini = Some(given.name())),
    option("-u --undefined=SYMBOL", "Load the archive member that defines SYMBOL, and keep it",
        |link, given| link.command.options.symbols.undefined.push(given.name())),
    option("--undefined-glob=GLOB", "The same for all symbols that match",
        |link, given| link.command.options.symbols.undefined_globs.push(given.name())),
    option("--require-defined=SYMBOL", "Like -u, and fail if nothing defines it",
        |link, given| link.command.options.symbols.required.push(given.name())),
    option("--defsym=SYMBOL=EXPRESSION", "Define a symbol",
        |link, given| link.request(Source::Assignment(given.name()))),
    option("--wrap=SYMBOL", "Send uses of SYMBOL to __wrap_SYMBOL, and uses of __real_SYMBOL to SYMBOL",
        |link, given| link.command.options.symbols.wrap.push(given.name())),
    option("-E --export-dynamic / --no-export-dynamic", "Export all global symbols of a program",
        |link, given| link.command.options.symbols.export_dynamic = given.on),
    option("--export-dynamic-symbol=GLOB", "Export these symbols, and let others preempt them",
        |link, given| link.command.options.symbols.export_globs.push(given.name())),
    option("--export-dynamic-symbol-list=FILE", "The same for the patterns in a file",
        |link, given| link.request_text(TextKind::ExportList, given.path())),
    option("--dynamic-list=FILE", "The same, and bind all other symbols within a shared library",
        |link, given| link.request_text(TextKind::DynamicList, given.path())),
    option("--version-script=FILE", "Read which symbols are exported, and their versions",
        |link, given| link.request_text(TextKind::VersionScript, given.path())),
    option("--exclude-libs=LIST", "Export nothing from these archives, or from ALL",
        |link, given| link.command.options.symbols.exclude_libs
            .extend(given.bytes().split(|byte| b",:".contains(byte)).map(<[u8]>::to_vec))),
    option("-Bsymbolic / -Bno-symbolic", "Bind a shared library's references to its own definitions",
        |link, given| link.command.options.symbols.symbolic = if given.on { Symbolic::All } else { Symbolic::None }),
    option("-Bsymbolic-functions", "The same for functions only",
        |link, _| link.command.options.symbols.symbolic = Symbolic::Functions),
    option("-Bsymbolic-non-weak", "The same for definitions that are not weak",
        |link, _| link.command.options.symbols.symbolic = Symbolic::NonWeak),
    option("-Bsymbolic-non-weak-functions", "The same for functions that are not weak",
        |link, _| link.command.options.symbols.symbolic = Symbolic::NonWeakFunctions),
    option("--allow-multiple-definition / --no-allow-multiple-definition", "Take the first of several definitions",
        |link, given| link.command.options.symbols.allow_multiple_definition = given.on),
    option("--fortran-common / --no-fortran-common", "Load archive members whose definitions replace common symbols",
        |link, given| link.command.options.symbols.fortran_common = given.on),
    option("--gnu-unique / --no-gnu-unique", "Keep the binding STB_GNU_UNIQUE (default)",
        |link, given| link.command.options.symbols.no_gnu_unique = !given.on),
    option("-x --discard-all", "Leave all local symbols out of the symbol table",
        |link, _| link.command.options.symbols.discard = Discard::All),
    option("-X --discard-locals", "Leave out the local symbols that start with .L",
        |link, _| link.command.options.symbols.discard = Discard::Temporary),
    option("--discard-none", "Keep all local symbols",
        |link, _| link.command.options.symbols.discard = Discard::None),
    option("--retain-symbols-file=FILE", "Make all but the listed symbols local",
        |link, given| link.request_text(TextKind::RetainedSymbols, given.path())),
];

#[rustfmt::skip]
const KEYWORDS: &[OptionRow] = &[
    option("muldefs", "The same as --allow-multiple-definition",
        |link, _| link.command.options.symbols.allow_multiple_definition = true),
    option("dynamic-undefined-weak / nodynamic-undefined-weak", "Leave undefined weak symbols to the loader",
        |link, given| link.command.options.symbols.dynamic_undefined_weak = Some(given.on)),
    option("start-stop-visibility start_stop_visibility=VISIBILITY", "For __start_ and __stop_ (default: protected)",
        |link, given| link.command.options.symbols.start_stop_visibility = Some(given.choice("value", &[
            ("default", Visibility::Default), ("protected", Visibility::Protected),
            ("hidden", Visibility::Hidden), ("internal", Visibility::Internal)]))),
];
