//! Acting as GNU ld: the names that ask for it, and the defaults that it brings.

use std::ffi::OsString;

use offld_linker::Options;
use offld_linker::options::Flavor;

use super::state::ParseState;

/// The word that stands for GNU ld's name on a command line, so that a reproducer keeps it.
pub(crate) const GNU_FLAVOR: &str = "-flavor=bfd";

/// Where GNU ld's default script has libraries looked for. The `=` stands for the sysroot.
const DEFAULT_DIRECTORIES: [&str; 9] = [
    "=/usr/local/lib/x86_64-linux-gnu",
    "=/lib/x86_64-linux-gnu",
    "=/usr/lib/x86_64-linux-gnu",
    "=/usr/local/lib64",
    "=/lib64",
    "=/usr/lib64",
    "=/usr/local/lib",
    "=/lib",
    "=/usr/lib",
];

/// The flavor for a program's file name, which may have a triple in front.
pub(crate) fn flavor_of_name(name: &str) -> Flavor {
    match name.rsplit('-').next() {
        Some("ld" | "ld.bfd" | "ld.gold") => Flavor::Gnu,
        _ => Flavor::Lld,
    }
}

pub(super) fn flavor_of_words(words: &[OsString]) -> Flavor {
    let is_split = words.windows(2).any(|pair| pair[0] == "-flavor" && pair[1] == "bfd");
    if is_split || words.iter().any(|word| word == GNU_FLAVOR) { Flavor::Gnu } else { Flavor::Lld }
}

/// Sets what GNU ld does if no option speaks. The engine has the rules that no option changes.
pub(super) fn seed_gnu_defaults(state: &mut ParseState) {
    let Options { flavor, symbols, sections, layout, dynamic, checks, .. } = &mut state.command.options;
    *flavor = Flavor::Gnu;
    symbols.fortran_common = true;
    sections.keep_start_stop = true;
    layout.stack_on_request = true;
    dynamic.text_relocations_if_needed = true;
    checks.allow_undefined_version = true;
    state.command.search.default_directories = DEFAULT_DIRECTORIES.map(Into::into).to_vec();
}

/// What `--verbose` prints as GNU ld. Builds cut the script out between the two rules, edit it, and pass it to `-T`.
pub(crate) fn default_script(options: &Options) -> String {
    let rule = "=".repeat(50);
    let directories = DEFAULT_DIRECTORIES.map(|directory| format!("SEARCH_DIR(\"{directory}\");")).join(" ");
    let is_fixed = options.kind == offld_linker::OutputKind::Executable;
    let base = options.layout.image_base.unwrap_or(if is_fixed { 0x40_0000 } else { 0 });
    let mut script = include_str!("default_script.ld")
        .replace("@DIRECTORIES@", &directories)
        .replace("@BASE@", &format!("{base:#x}"));
    if options.kind == offld_linker::OutputKind::Relocatable {
        script = "/* Each section keeps its name. */\nSECTIONS\n{\n}\n".to_owned();
    }
    format!("using internal linker script:\n{rule}\n{script}\n{rule}\n")
}
