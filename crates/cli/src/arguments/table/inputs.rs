//! Options that name input files, say where to find them, or apply to the files that follow.

use offld_linker::Source;

use super::{Argument, Draft, Group, Row, option, output};
use crate::arguments::draft::TextKind;

pub(super) const GROUP: Group = Group { title: "Input", options: OPTIONS, keywords: &[] };

#[rustfmt::skip]
const OPTIONS: &[Row] = &[
    option("-l --library=NAME", "Link libNAME.so or libNAME.a; with :NAME, the file of that name",
        |link, given| link.request(Source::Library(given.word()))),
    option("-L --library-path=DIR", "Look for libraries here",
        |link, given| link.command.search.directories.push(given.path())),
    option("-T --script=FILE", "Read a linker script",
        |link, given| link.request(Source::Script(given.path()))),
    option("-dT --default-script=FILE", "Read this linker script if there is no -T",
        |link, given| link.request(Source::DefaultScript(given.path()))),
    option("--just-symbols=FILE", "Take the symbols of a file, at their addresses, and nothing else",
        just_symbols),
    option("-b --format=FORMAT", "Read the files that follow as elf or as binary data",
        |link, given| link.position.binary = output::is_binary(given)),
    option("-Bstatic -static -dn -non_shared / -Bdynamic -dy -call_shared", "Let the -l that follow find only archives",
        |link, given| link.position.static_only = given.on),
    option("--as-needed / --no-as-needed", "Depend on the shared libraries that follow only if they are used",
        |link, given| link.position.flags.as_needed = given.on),
    option("--whole-archive / --no-whole-archive", "Load all members of the archives that follow",
        |link, given| link.position.flags.whole_archive = given.on),
    option("--push-state / --pop-state", "Save and restore --as-needed, -Bstatic and --whole-archive",
        save_or_restore),
    option("--start-group -( / --end-group -)", "Let archives refer to each other without --warn-backrefs objecting",
        |link, given| enclose(link, given, false)),
    option("--start-lib / --end-lib", "Treat the objects between as the members of an archive",
        |link, given| enclose(link, given, true)),
    option("--sysroot=DIR", "The root for paths that start with = and for the scripts below it",
        |link, given| link.command.search.sysroot = given.path_if_any()),
    option("--chroot=DIR", "Put DIR before every absolute input path",
        |link, given| link.command.search.chroot = Some(given.path())),
    option("-nostdlib", "Look for libraries only in the folders of -L",
        |link, _| link.command.search.fixed_directories = true),
    option("--dependent-libraries / --no-dependent-libraries", "Link the libraries that objects ask for (default)",
        |link, given| link.command.search.no_dependent_libraries = !given.on),
    option("--remap-inputs=GLOB=PATH", "Read PATH in place of the inputs that match",
        |link, given| link.remap(given.bytes(), "--remap-inputs")),
    option("--remap-inputs-file=FILE", "Read such rules from a file, one on each line",
        |link, given| link.pending.texts.push((TextKind::Remappings, given.path()))),
];

fn just_symbols(link: &mut Draft, given: &Argument<'_>) {
    link.position.flags.just_symbols = true;
    link.request(Source::File(given.path()));
    link.position.flags.just_symbols = false;
}

fn save_or_restore(link: &mut Draft, given: &Argument<'_>) {
    let position = &mut link.position;
    if given.on {
        return position.saved.push((position.flags, position.static_only));
    }
    let Some((flags, static_only)) = position.saved.pop() else {
        return given.reject("unbalanced --push-state/--pop-state");
    };
    position.flags.as_needed = flags.as_needed;
    position.flags.whole_archive = flags.whole_archive;
    position.static_only = static_only;
}

/// Opens or closes a group. The objects of `--start-lib` are a group too.
fn enclose(link: &mut Draft, given: &Argument<'_>, is_library: bool) {
    let position = &mut link.position;
    let kind = if is_library { "lib" } else { "group" };
    match (given.on, position.in_group, position.flags.lazy) {
        (true, true, false) if is_library => given.reject("may not nest --start-lib in --start-group"),
        (true, true, _) => given.reject(format!("nested --start-{kind}")),
        (false, open, lazy) if !open || lazy != is_library => given.reject(format!("stray --end-{kind}")),
        _ => {
            position.in_group = given.on;
            position.flags.lazy = given.on && is_library;
            position.flags.group += 1;
        }
    }
}
