//! The options of GNU ld that lld lacks or ignores.

use object::elf;
use offld_linker::options::{CommonOrder, Text};

use super::row::{OptionGroup, OptionRow, option};
use crate::arguments::argument::Argument;
use crate::arguments::state::{ParseState, StackWarning};
use crate::options::Query;

pub(super) const GROUP: OptionGroup = OptionGroup { title: "From GNU ld", options: OPTIONS, keywords: KEYWORDS };

#[rustfmt::skip]
const OPTIONS: &[OptionRow] = &[
    option("-d -dc -dp", "As ld: give common symbols their space with -r too",
        |link, _| link.command.options.symbols.define_commons = link.is_gnu()),
    option("--sort-common[=ORDER]", "As ld: sort common symbols by alignment, descending (default) or ascending",
        sort_common),
    option("-rpath-link=PATH", "As ld: look here first for the libraries that other libraries need",
        |link, given| link.command.search.dependency_directories.extend(std::env::split_paths(&given.word()))),
    option("--copy-dt-needed-entries --add-needed / --no-copy-dt-needed-entries --no-add-needed",
        "Take symbols also from what the libraries that follow need",
        |link, given| link.position.flags.copy_needed = given.on),
    option("-Y=PATH", "Look for libraries here after the folders of -L",
        add_default_directories),
    option("-a=KEYWORD", "archive is -Bstatic; shared and default are -Bdynamic",
        |link, given| link.position.static_only =
            given.choice("keyword", &[("archive", true), ("shared", false), ("default", false)])),
    option("-Ur", "The same as -r",
        |link, _| link.pending.relocatable = true),
    option("--default-symver", "Give exports that have no version one that is named after the library",
        |link, _| link.command.options.symbols.default_version = true),
    option("--dynamic-list-data", "A dynamic list of all variables",
        |link, _| link.command.options.symbols.lists_all_data = true),
    option("--dynamic-list-cpp-new", "A dynamic list of the operators new and delete",
        |link, given| add_dynamic_list(link, given, "{ _Znw*; _Zna*; _Zdl*; _Zda*; };")),
    option("--dynamic-list-cpp-typeinfo", "A dynamic list of C++ type information",
        |link, given| add_dynamic_list(link, given, "{ _ZTI*; _ZTS*; };")),
    option("--gc-keep-exported", "Keep the sections of all symbols that are not hidden",
        |link, _| link.command.options.sections.keep_visible = true),
    option("--ignore-unresolved-symbol=SYMBOL", "Let this symbol stay undefined",
        |link, given| link.command.options.checks.may_stay_undefined.push(given.name())),
    option("--audit=NAME", "Add DT_AUDIT",
        |link, given| link.command.options.dynamic.auditors.push(given.name())),
    option("-P --depaudit=NAME", "Add DT_DEPAUDIT",
        |link, given| link.command.options.dynamic.dependency_auditors.push(given.name())),
    option("-Bgroup", "Set DF_1_GROUP, and report all undefined symbols",
        |link, _| {
            link.command.options.dynamic.flags_1 |= elf::DF_1_GROUP.0;
            link.pending.report_in_objects = Some(true);
            link.pending.report_in_libraries = Some(true);
        }),
    option("--spare-dynamic-tags=N", "Leave room for N more entries in .dynamic",
        |link, given| link.command.options.dynamic.spare_tags = given.number()),
    option("--warn-execstack / --no-warn-execstack", "As ld: warn of any executable stack",
        |link, given| link.pending.stack_warning = if given.on { StackWarning::Always } else { StackWarning::Never }),
    option("--warn-execstack-objects", "Warn only if an object makes it so (default)",
        |link, _| link.pending.stack_warning = StackWarning::ForObjects),
    option("--error-execstack / --no-error-execstack", "Make that warning an error",
        |link, given| link.pending.stack_is_error = given.on),
    option("--warn-rwx-segments / --no-warn-rwx-segments", "As ld: warn of a segment that is writable and executable",
        |link, given| link.pending.warn_writable_code = Some(given.on)),
    option("--error-rwx-segments / --no-error-rwx-segments", "Refuse such a segment, unless that warning is off",
        |link, given| link.pending.writable_code_is_error = given.on),
    option("--print-output-format", "Print elf64-x86-64",
        |link, _| link.ask(Query::OutputFormat)),
    option("--print-sysroot", "Print the sysroot and exit",
        |link, _| link.ask(Query::Sysroot)),
    option("--target-help", "The same as --help",
        |link, _| link.ask(Query::Help)),
];

#[rustfmt::skip]
const KEYWORDS: &[OptionRow] = &[
    option("globalaudit", "Let the program's auditors see all libraries",
        |link, _| link.command.options.dynamic.flags_1 |= elf::DF_1_GLOBAUDIT.0),
    option("loadfltr", "Load the libraries of -F and -f at once",
        |link, _| link.command.options.dynamic.flags_1 |= elf::DF_1_LOADFLTR.0),
    option("unique / nounique", "Load the library at most once, whatever namespaces there are",
        |link, given| link.command.options.dynamic.unique = given.on),
    option("ibt", "Mark the output for indirect branch tracking",
        |link, _| link.command.options.sections.properties.branch_tracking = true),
    option("ibtplt", "Write a PLT that suits indirect branch tracking",
        |link, _| link.command.options.sections.properties.branch_tracking_plt = true),
    option("lam-u48", "Mark the output for linear address masking from bit 48",
        |link, _| link.command.options.sections.properties.masks_from_bit_48 = true),
    option("lam-u57", "The same from bit 57",
        |link, _| link.command.options.sections.properties.masks_from_bit_57 = true),
    option("x86-64-baseline x86-64-v2 x86-64-v3 x86-64-v4", "Have the loader refuse a processor below this level",
        |link, given| link.command.options.sections.properties.isa_level = Some(isa_level(given))),
    option("indirect-extern-access / noindirect-extern-access", "Mark the output as needing no copy relocations",
        |link, given| {
            link.command.options.sections.properties.indirect_extern_access = Some(given.on);
            link.command.options.dynamic.no_copy_relocations |= given.on;
        }),
    option("memory-seal / nomemory-seal", "Ask the loader to seal the output's memory",
        |link, given| link.command.options.sections.properties.memory_seal = given.on),
];

fn sort_common(link: &mut ParseState, given: &Argument<'_>) {
    if !link.is_gnu() {
        return;
    }
    let orders = [("descending", CommonOrder::Descending), ("ascending", CommonOrder::Ascending)];
    let order = if given.value.is_some() { given.choice("order", &orders) } else { CommonOrder::Descending };
    link.command.options.symbols.common_order = Some(order);
}

fn add_default_directories(link: &mut ParseState, given: &Argument<'_>) {
    let text = given.text();
    let list = text.strip_prefix("P,").unwrap_or(&text);
    link.command.search.default_directories.splice(0..0, std::env::split_paths(list));
}

fn add_dynamic_list(link: &mut ParseState, given: &Argument<'_>, list: &str) {
    link.command.options.symbols.dynamic_lists.push(Text { name: given.spelling.to_string(), bytes: list.into() });
}

fn isa_level(given: &Argument<'_>) -> u8 {
    match given.spelling.name {
        "x86-64-v2" => 2,
        "x86-64-v3" => 3,
        "x86-64-v4" => 4,
        _ => 1,
    }
}
