//! Options for what the dynamic loader is told.

use object::elf;
use offld_linker::options::HashStyle;

use super::inputs;
use super::row::{OptionGroup, OptionRow, option};
use crate::arguments::argument::Argument;
use crate::arguments::state::ParseState;

pub(super) const GROUP: OptionGroup = OptionGroup { title: "Dynamic linking", options: OPTIONS, keywords: KEYWORDS };

#[rustfmt::skip]
const OPTIONS: &[OptionRow] = &[
    option("-h -soname=NAME", "The name by which others depend on this library",
        |link, given| link.command.options.dynamic.soname = given.name_if_any()),
    option("-I --dynamic-linker=PATH / --no-dynamic-linker", "The program's interpreter",
        |link, given| link.command.options.dynamic.interpreter = given.name_if_any()),
    option("-R -rpath=PATH", "Have the loader look for libraries here. As ld, -R with a file is --just-symbols",
        add_run_path),
    option("--enable-new-dtags / --disable-new-dtags", "Write DT_RUNPATH (default) and not DT_RPATH",
        |link, given| link.command.options.dynamic.old_tags = !given.on),
    option("-f --auxiliary=NAME", "Add DT_AUXILIARY",
        |link, given| link.command.options.dynamic.auxiliary.push(given.name())),
    option("-F --filter=NAME", "Add DT_FILTER",
        |link, given| link.command.options.dynamic.filters.push(given.name())),
    option("--hash-style=STYLE", "Write the symbol hash table sysv, gnu or both (default)",
        |link, given| link.command.options.dynamic.hash_style =
            given.choice("", &[("both", HashStyle::Both), ("gnu", HashStyle::Gnu), ("sysv", HashStyle::Sysv)])),
    option("--pack-dyn-relocs=FORMAT", "Pack relative relocations: none or relr",
        |link, given| link.pending.relr = is_relr(given)),
    option("--apply-dynamic-relocs / --no-apply-dynamic-relocs", "Also store addends in the relocated words",
        |link, given| link.command.options.dynamic.apply_relocations = given.on),
];

#[rustfmt::skip]
const KEYWORDS: &[OptionRow] = &[
    option("now / lazy", "Bind all functions at load time",
        |link, given| link.command.options.dynamic.bind_now = given.on),
    option("origin", "Say that the output uses $ORIGIN",
        |link, _| link.command.options.dynamic.origin = true),
    option("global", "Let libraries that are loaded later see its symbols",
        |link, _| link.command.options.dynamic.flags_1 |= elf::DF_1_GLOBAL.0),
    option("initfirst", "Initialize it before the others",
        |link, _| link.command.options.dynamic.flags_1 |= elf::DF_1_INITFIRST.0),
    option("interpose", "Search it before all but the program",
        |link, _| link.command.options.dynamic.flags_1 |= elf::DF_1_INTERPOSE.0),
    option("nodefaultlib", "Do not search the default folders for its dependencies",
        |link, _| link.command.options.dynamic.flags_1 |= elf::DF_1_NODEFLIB.0),
    option("nodelete", "Never unload it",
        |link, _| link.command.options.dynamic.flags_1 |= elf::DF_1_NODELETE.0),
    option("nodlopen", "Let dlopen refuse it",
        |link, _| link.command.options.dynamic.flags_1 |= elf::DF_1_NOOPEN.0),
    option("nodump", "Let dldump refuse it",
        |link, _| link.command.options.dynamic.flags_1 |= elf::DF_1_NODUMP.0),
    option("text / notext textoff", "Refuse dynamic relocations in read-only segments (default)",
        |link, given| {
            link.command.options.dynamic.text_relocations = !given.on;
            link.command.options.dynamic.text_relocations_if_needed = false;
        }),
    option("copyreloc / nocopyreloc", "Allow copy relocations (default)",
        |link, given| link.command.options.dynamic.no_copy_relocations = !given.on),
    option("rodynamic", "Make .dynamic read-only",
        |link, _| link.command.options.dynamic.read_only = true),
    option("rela / rel", "Keep the addends of dynamic relocations in their entries (default)",
        |link, given| link.command.options.dynamic.implicit_addends = !given.on),
    option("pack-relative-relocs / nopack-relative-relocs", "Pack relative relocations, and require a glibc that can",
        |link, given| link.command.options.dynamic.require_relr_version = given.on),
];

fn add_run_path(link: &mut ParseState, given: &Argument<'_>) {
    if link.is_gnu() && given.spelling.is_letter() && given.path().is_file() {
        return inputs::just_symbols(link, given);
    }
    link.command.options.dynamic.run_paths.push(given.name());
}

fn is_relr(given: &Argument<'_>) -> bool {
    match given.bytes() {
        b"android" | b"android+relr" => given.unsupported("only Android's loader reads it; use relr"),
        _ => given.choice("format", &[("none", false), ("relr", true)]),
    }
}
